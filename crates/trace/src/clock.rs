//! Turns ticks into nanoseconds.

use std::num::NonZeroU64;

const NS_PER_SECOND: u64 = 1_000_000_000;
/// About 146 years. The difference of any two times then fits an `i64`.
const MAX_NS: i128 = (1 << 62) - 1;

/// Converts a clock's ticks to nanoseconds from its origin, exactly and rounding down.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    origin: u64,
    ticks_per_second: u64,
    /// Nanoseconds per tick: a whole part, and the two words of a binary fraction that is rounded up.
    /// Its error is too small to reach the next nanosecond within 2^64 ticks.
    whole: u64,
    fraction: [u64; 2],
    /// The ticks below which the product cannot overflow.
    fast_limit: u64,
}

impl Clock {
    /// A clock that reads `origin` at time zero.
    pub fn new(ticks_per_second: NonZeroU64, origin: u64) -> Self {
        let ticks_per_second = ticks_per_second.get();
        let whole = NS_PER_SECOND / ticks_per_second;
        let (rate, remainder) =
            (u128::from(ticks_per_second), u128::from(NS_PER_SECOND % ticks_per_second) << 64);
        let fraction = [(remainder / rate) as u64, ((remainder % rate) << 64).div_ceil(rate) as u64];
        let fast_limit = (MAX_NS as u64 / (whole + 1)).min(u64::MAX - origin);
        Self { origin, ticks_per_second, whole, fraction, fast_limit }
    }

    /// The nanoseconds from the origin to `ticks`, limited to about 146 years either way.
    #[inline(always)]
    pub fn ns(&self, ticks: u64) -> i64 {
        let elapsed = ticks.wrapping_sub(self.origin);
        if elapsed >= self.fast_limit {
            return self.ns_by_division(ticks);
        }
        if self.fraction == [0; 2] {
            return (elapsed * self.whole) as i64;
        }
        // A 128-bit division would cost more than decoding the event.
        let scaled = |word: u64| u128::from(word) * u128::from(elapsed);
        let (high, low) = (scaled(self.fraction[0]), scaled(self.fraction[1]));
        (elapsed * self.whole + ((high + (low >> 64)) >> 64) as u64) as i64
    }

    #[cold]
    fn ns_by_division(&self, ticks: u64) -> i64 {
        let scaled = (i128::from(ticks) - i128::from(self.origin)) * i128::from(NS_PER_SECOND);
        scaled.div_euclid(self.ticks_per_second.into()).clamp(-MAX_NS, MAX_NS) as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clock(ticks_per_second: u64, origin: u64) -> Clock {
        Clock::new(NonZeroU64::new(ticks_per_second).unwrap(), origin)
    }

    #[test]
    fn known_times() {
        assert_eq!(clock(1_000_000, 5).ns(7), 2_000);
        assert_eq!(clock(3_000_000_000, 0).ns(3_000_000_000), 1_000_000_000);
        assert_eq!(clock(3_000_000_000, 10).ns(9), -1);
        assert_eq!(clock(1, 0).ns(u64::MAX), MAX_NS as i64);
    }

    #[test]
    fn multiplication_agrees_with_division() {
        let rates =
            [1, 3, 1_000, 999_999_999, 1_000_000_000, 2_095_191_439, 10u64.pow(12), u64::MAX / 2, u64::MAX];
        for rate in rates {
            for origin in [0, 7_396_895_680_097_484, u64::MAX - 5] {
                let clock = clock(rate, origin);
                let powers = (0..40).map(|exponent| 3u64.pow(exponent));
                for elapsed in
                    powers.flat_map(|power| [power, power.wrapping_mul(rate), power.wrapping_neg()])
                {
                    let ticks = origin.wrapping_add(elapsed);
                    assert_eq!(clock.ns(ticks), clock.ns_by_division(ticks), "{rate} {origin} {ticks}");
                }
            }
        }
    }
}
