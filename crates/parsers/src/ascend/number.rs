//! Decimal text as whole numbers, with no digit lost to floating point.

use crate::decimal::Decimal;

/// Times stay below this, so that sums and differences of two fit an `i64`.
pub(super) const MAX_NS: i64 = (1 << 62) - 1;

/// The device's clock runs at 100 MHz.
pub(super) const NS_PER_TICK: u64 = 10;

/// Why text gave no number.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Fault {
    NotANumber,
    /// Written as `6.16881E+13`, with its last whole digits gone.
    Rounded,
}

/// `text` times ten to the `power`, rounded to the nearest whole number. It has no sign.
pub(super) fn scaled(text: &[u8], power: i32, decimal_mark: u8) -> Result<i64, Fault> {
    let number =
        Decimal::parse(text, decimal_mark).filter(|it| it.sign.is_none()).ok_or(Fault::NotANumber)?;
    if number.lacks_whole_digits() {
        return Err(Fault::Rounded);
    }
    // One digit more than is kept decides the rounding.
    let value = number.scaled(power + 1).and_then(|tenths| i64::try_from(tenths.saturating_add(5) / 10).ok());
    value.filter(|&value| value <= MAX_NS).ok_or(Fault::NotANumber)
}

/// The significant digits that a spreadsheet keeps. It writes zeros for the others.
const SPREADSHEET_DIGITS: u32 = 15;
/// A true number ends in a zero one time in ten, so this many do by chance in one table of 10,000.
const ROUNDED_AS_PROOF: u64 = 4;

/// A tally of the numbers with more whole digits than a spreadsheet keeps, such as microseconds since 1970.
#[derive(Clone, Copy, Default)]
pub(super) struct LongNumbers {
    count: u64,
    has_later_digit: bool,
}

impl LongNumbers {
    /// Adds a number that was [`scaled`] by `power`.
    pub(super) fn with(self, value: i64, power: i32) -> Self {
        if self.has_later_digit {
            return self;
        }
        let later_digits =
            value.checked_ilog10().map_or(0, |log| (log + 1).saturating_sub(SPREADSHEET_DIGITS));
        match later_digits as i32 > power.max(0) {
            true => Self { count: self.count + 1, has_later_digit: value % 10_i64.pow(later_digits) != 0 },
            false => self,
        }
    }

    pub(super) fn are_rounded(self) -> bool {
        self.count >= ROUNDED_AS_PROOF && !self.has_later_digit
    }
}

/// Microseconds as nanoseconds. The parts are scaled apart, as a time since the epoch fills the mantissa.
pub(super) fn ns_of_us(us: f64) -> i64 {
    let whole = (us as i64).clamp(0, MAX_NS / 1000 - 1);
    whole * 1000 + ((us - whole as f64).clamp(0.0, 1.0) * 1e3 + 0.5) as i64
}

/// Ticks of 10 ns as nanoseconds.
pub(super) fn ns_of_ticks(ticks: u64) -> i64 {
    ticks.saturating_mul(NS_PER_TICK).min(MAX_NS as u64) as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_digit_of_an_epoch_time_is_kept() {
        let ns = |text: &str| scaled(text.as_bytes(), 3, b'.');
        assert_eq!(ns("1764246877073569.641"), Ok(1_764_246_877_073_569_641));
        assert_eq!([ns("496.8508"), ns("4e-05"), ns("5e-4"), ns(".5")], [496_851, 0, 1, 500].map(Ok));
        assert_eq!(ns("6.1688106196804E+13"), Ok(61_688_106_196_804_000));
        assert_eq!(ns("6.16881E+13"), Err(Fault::Rounded));
        for bad in ["", ".", "N/A", "-1", "1,5", "1.2.3", "1e", "99999999999999999999"] {
            assert_eq!(ns(bad), Err(Fault::NotANumber), "{bad}");
        }
        assert_eq!(ns_of_us(1_764_246_877_076_689.8), 1_764_246_877_076_689_750);
    }
}
