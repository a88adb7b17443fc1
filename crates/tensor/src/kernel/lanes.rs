//! The inner loops. Each keeps its sums in independent lanes, which the compiler maps to vectors, and is
//! compiled once more for AVX2, to be chosen at run time. Both versions give the same bits.

use std::ops::{Add, Div, Mul, Sub};

use multiversion::multiversion;

/// `f32` or `f64`.
pub(super) trait Float:
    Copy
    + PartialOrd
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    const ZERO: Self;
    const INFINITY: Self;
    const EPSILON: Self;
    fn of(value: f64) -> Self;
    fn abs(self) -> Self;
    fn is_nan(self) -> bool;
}

macro_rules! float {
    ($($type:ty),*) => {$(
        impl Float for $type {
            const ZERO: Self = 0.0;
            const INFINITY: Self = <$type>::INFINITY;
            const EPSILON: Self = <$type>::EPSILON;
            #[inline(always)]
            fn of(value: f64) -> Self { value as Self }
            #[inline(always)]
            fn abs(self) -> Self { <$type>::abs(self) }
            #[inline(always)]
            fn is_nan(self) -> bool { <$type>::is_nan(self) }
        }
    )*};
}
float!(f32, f64);

/// The relative errors that msprobe counts elements under.
pub(super) const THRESHOLDS: [f64; 2] = [0.001, 0.005];

/// Unlike `max`, this is one instruction.
#[inline(always)]
fn greater<T: Float>(kept: T, other: T) -> T {
    if kept > other { kept } else { other }
}

#[inline(always)]
fn lesser<T: Float>(kept: T, other: T) -> T {
    if kept < other { kept } else { other }
}

/// Runs `$body` for each element of slices of one length, with `$lane` cycling through `$lanes`.
macro_rules! in_lanes {
    ($lanes:expr, |$lane:ident, $($values:ident),+| $body:block) => {{
        $(let $values = $values.as_chunks::<$lanes>();)+
        let rows = [$($values.0.len()),+].into_iter().min().unwrap_or(0);
        for row in 0..rows {
            for $lane in 0..$lanes {
                $(let $values = $values.0[row][$lane];)+
                $body
            }
        }
        for $lane in 0..[$($values.1.len()),+].into_iter().min().unwrap_or(0) {
            $(let $values = $values.1[$lane];)+
            $body
        }
    }};
}

/// The sum and the sum of squares. The latter is finite only if every value is.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn sums<T: Float>(values: &[T]) -> [f64; 2] {
    let (mut sum, mut squares) = ([0.0; 16], [0.0; 16]);
    in_lanes!(16, |lane, values| {
        let value: f64 = values.into();
        sum[lane] += value;
        squares[lane] += value * value;
    });
    [total(&sum), total(&squares)]
}

/// The least and the greatest of finite values, and the number of zeros.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn extremes<T: Float>(values: &[T]) -> (f64, f64, u32) {
    let (mut least, mut greatest, mut zeros) = ([T::INFINITY; 32], [T::ZERO - T::INFINITY; 32], [0; 32]);
    in_lanes!(32, |lane, values| {
        least[lane] = lesser(least[lane], values);
        greatest[lane] = greater(greatest[lane], values);
        zeros[lane] += u32::from(values == T::ZERO);
    });
    (smallest(&least), largest(&greatest), zeros.iter().sum())
}

/// The numbers of NaNs, and of positive and negative infinities.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn non_finite<T: Float>(values: &[T]) -> [u32; 3] {
    let mut counts = [0; 3];
    for &value in values {
        counts[0] += u32::from(value.is_nan());
        counts[1] += u32::from(value == T::INFINITY);
        counts[2] += u32::from(value == T::ZERO - T::INFINITY);
    }
    counts
}

/// Copies two sides, with 0 in both wherever either is not finite. Counts the positions where they
/// disagree on that, and of those the ones where `new` is NaN, and infinite.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn keep_finite<T: Float>(
    base: &[T],
    new: &[T],
    base_out: &mut [T],
    new_out: &mut [T],
) -> [u32; 3] {
    let mut counts = [0; 3];
    for ((&base, &new), (base_out, new_out)) in base.iter().zip(new).zip(base_out.iter_mut().zip(new_out)) {
        let is_finite = (base.abs() < T::INFINITY) & (new.abs() < T::INFINITY);
        (*base_out, *new_out) = if is_finite { (base, new) } else { (T::ZERO, T::ZERO) };
        let is_mismatch = is_non_finite_mismatch(base, new);
        counts[0] += u32::from(is_mismatch);
        counts[1] += u32::from(is_mismatch & new.is_nan());
        counts[2] += u32::from(is_mismatch & (new.abs() == T::INFINITY));
    }
    counts
}

/// Whether one side is not finite and the other is not the same.
#[inline(always)]
pub(super) fn is_non_finite_mismatch<T: Float>(base: T, new: T) -> bool {
    !((base.abs() < T::INFINITY) & (new.abs() < T::INFINITY) | (base == new) | base.is_nan() & new.is_nan())
}

/// The sums of `base²`, `new²`, `base * new` and `(new - base)²`.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn products<T: Float>(base: &[T], new: &[T]) -> [f64; 4] {
    let (mut bases, mut news, mut dot, mut errors) = ([0.0; 8], [0.0; 8], [0.0; 8], [0.0; 8]);
    in_lanes!(8, |lane, base, new| {
        let (base, new): (f64, f64) = (base.into(), new.into());
        bases[lane] += base * base;
        news[lane] += new * new;
        dot[lane] += base * new;
        errors[lane] += (new - base) * (new - base);
    });
    [total(&bases), total(&news), total(&dot), total(&errors)]
}

/// The sum of `base²`, without the values of at least `mask` in size that are the same in `new`.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn unmasked_squares<T: Float>(base: &[T], new: &[T], mask: f64) -> f64 {
    let (mut squares, mask) = ([0.0; 16], T::of(mask));
    in_lanes!(16, |lane, base, new| {
        let value: f64 = if (base == new) & (base.abs() >= mask) { T::ZERO } else { base }.into();
        squares[lane] += value * value;
    });
    total(&squares)
}

/// The largest errors of some elements, and how many are small.
pub(super) struct Errors {
    pub(super) absolute: f64,
    pub(super) relative: f64,
    /// Of `|new - base| - rtol * |base|`.
    pub(super) excess: f64,
    /// The elements under each of [`THRESHOLDS`].
    pub(super) under: [u32; 2],
}

/// The errors of finite values.
#[multiversion(targets("x86_64+avx2"))]
pub(super) fn errors<T: Float>(base: &[T], new: &[T], rtol: f64) -> Errors {
    let (rtol, thresholds) = (T::of(rtol), THRESHOLDS.map(T::of));
    let (mut absolute, mut relative, mut excess) = ([T::ZERO; 8], [T::ZERO; 8], [T::ZERO; 8]);
    let (mut under_first, mut under_second) = ([0; 8], [0; 8]);
    in_lanes!(8, |lane, base, new| {
        let (error, size) = ((new - base).abs(), base.abs());
        let ratio = error / if size == T::ZERO { T::EPSILON } else { size };
        absolute[lane] = greater(absolute[lane], error);
        relative[lane] = greater(relative[lane], ratio);
        excess[lane] = greater(excess[lane], error - rtol * size);
        under_first[lane] += u32::from(ratio < thresholds[0]);
        under_second[lane] += u32::from(ratio < thresholds[1]);
    });
    let under = [under_first.iter().sum(), under_second.iter().sum()];
    Errors { absolute: largest(&absolute), relative: largest(&relative), excess: largest(&excess), under }
}

// The reductions stay out of line: inlined, they lead the compiler to split the lanes into scalars.

#[inline(never)]
fn total<const N: usize>(lanes: &[f64; N]) -> f64 {
    halve(*lanes, |left, right| left + right)
}

#[inline(never)]
fn largest<T: Float, const N: usize>(lanes: &[T; N]) -> f64 {
    halve(*lanes, greater).into()
}

#[inline(never)]
fn smallest<T: Float, const N: usize>(lanes: &[T; N]) -> f64 {
    halve(*lanes, lesser).into()
}

#[inline(always)]
fn halve<T: Copy, const N: usize>(mut lanes: [T; N], combine: impl Fn(T, T) -> T) -> T {
    for level in (0..N.ilog2()).rev() {
        for lane in 0..1 << level {
            lanes[lane] = combine(lanes[lane], lanes[lane + (1 << level)]);
        }
    }
    lanes[0]
}
