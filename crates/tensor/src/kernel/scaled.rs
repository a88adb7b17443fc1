//! Sums whose terms would overflow or underflow an `f64`, as the squares of 1e200 and 1e-200 do.

use std::ops::AddAssign;

/// 2 to the power 600.
const STEP: f64 = f64::from_bits((1023 + 600) << 52);

/// `value` times `STEP` to the power `steps`.
#[derive(Clone, Copy, Default)]
pub(super) struct Scaled {
    pub(super) value: f64,
    pub(super) steps: i32,
}

/// The steps to divide out of values up to `largest` before they are squared.
pub(super) fn steps_for(largest: f64) -> i32 {
    i32::from(largest > 1e140) - i32::from(largest > 0.0 && largest < 1e-140)
}

/// `value` times `STEP` to the power `steps`.
pub(super) fn shift(value: f64, steps: i32) -> f64 {
    (0..steps.abs()).fold(value, |value, _| if steps > 0 { value * STEP } else { value / STEP })
}

impl Scaled {
    pub(super) fn plain(value: f64) -> Self {
        Self { value, steps: 0 }
    }

    /// The sum of the products of finite values.
    pub(super) fn dot(left: &[f64], right: &[f64]) -> Self {
        let steps =
            |values: &[f64]| steps_for(values.iter().fold(0.0, |largest, value| value.abs().max(largest)));
        let (left_steps, right_steps) = (steps(left), steps(right));
        let (left_factor, right_factor) = (shift(1.0, -left_steps), shift(1.0, -right_steps));
        let value =
            left.iter().zip(right).map(|(left, right)| (left * left_factor) * (right * right_factor)).sum();
        Self { value, steps: left_steps + right_steps }
    }

    /// The square root of a sum of squares.
    pub(super) fn root(self) -> Self {
        Self { value: self.value.sqrt(), steps: self.steps / 2 }
    }

    pub(super) fn over(self, divisor: Self) -> Self {
        Self { value: self.value / divisor.value, steps: self.steps - divisor.steps }
    }

    pub(super) fn get(self) -> f64 {
        shift(self.value, self.steps)
    }
}

impl AddAssign for Scaled {
    fn add_assign(&mut self, other: Self) {
        if self.steps == other.steps {
            self.value += other.value;
        } else if self.value == 0.0 {
            *self = other;
        } else if other.value != 0.0 {
            let steps = self.steps.max(other.steps);
            *self = Self {
                value: shift(self.value, self.steps - steps) + shift(other.value, other.steps - steps),
                steps,
            };
        }
    }
}
