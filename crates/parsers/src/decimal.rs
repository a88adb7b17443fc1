//! Decimal text as whole numbers. A float would lose the nanoseconds of a time since 1970.

/// A number as it is written, such as `-12.5e3`.
pub(crate) struct Decimal<'a> {
    pub(crate) sign: Option<u8>,
    whole: &'a [u8],
    fraction: &'a [u8],
    exponent: i16,
}

impl<'a> Decimal<'a> {
    /// `mark` comes before the fraction: a point, or in some languages a comma.
    #[inline]
    pub(crate) fn parse(text: &'a [u8], mark: u8) -> Option<Self> {
        let split_digits =
            |text: &'a [u8]| text.split_at(text.iter().take_while(|it| it.is_ascii_digit()).count());
        let sign = text.first().copied().filter(|byte| matches!(byte, b'+' | b'-'));
        let (whole, rest) = split_digits(&text[usize::from(sign.is_some())..]);
        let (fraction, rest) = rest.strip_prefix(&[mark]).map_or((&[][..], rest), split_digits);
        let exponent = match rest {
            [] => 0,
            [b'e' | b'E', exponent @ ..] => str::from_utf8(exponent).ok()?.parse().ok()?,
            _ => return None,
        };
        (whole.len() + fraction.len() > 0).then_some(Self { sign, whole, fraction, exponent })
    }

    /// Whether an exponent stands in for the last whole digits, as in `6.16881E+13`.
    pub(crate) fn lacks_whole_digits(&self) -> bool {
        i64::from(self.exponent) > self.fraction.len() as i64
    }

    /// The number times ten to the `power`, less its fraction. `None` if that is too large.
    #[inline]
    pub(crate) fn scaled(&self, power: i32) -> Option<i128> {
        let count = (self.whole.len() as i64 + i64::from(self.exponent) + i64::from(power)).max(0);
        let digits = self.whole.iter().chain(self.fraction).chain(std::iter::repeat(&b'0'));
        let append = |sum: u128, digit: &u8| sum.checked_mul(10)?.checked_add((digit - b'0').into());
        let size = i128::try_from(digits.take(count as usize).try_fold(0, append)?).ok()?;
        Some(if self.sign == Some(b'-') { -size } else { size })
    }
}
