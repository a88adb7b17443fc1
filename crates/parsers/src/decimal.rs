//! Decimal text as whole numbers. A float would lose the nanoseconds of a time since 1970.

pub(crate) const POWERS: [u64; 10] =
    [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000, 1_000_000_000];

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

/// The value of the digits that `text` starts with, which wraps past 19 of them, and their number.
#[inline(always)]
pub(crate) fn digits(text: &[u8]) -> (u64, usize) {
    let (mut value, mut length) = (0u64, 0);
    // Eight bytes at a time, with no branch on each digit.
    while let Some(&word) = text[length..].first_chunk() {
        let word = u64::from_le_bytes(word) ^ 0x3030_3030_3030_3030;
        let others = (word.wrapping_add(0x7676_7676_7676_7676) | word) & 0x8080_8080_8080_8080;
        let count = others.trailing_zeros() as usize / 8;
        let word = word.unbounded_shl(64 - 8 * count as u32);
        let pairs = (word.wrapping_mul(10) + (word >> 8)) & 0x00ff_00ff_00ff_00ff;
        let quads = (pairs.wrapping_mul(100) + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
        let all = (quads.wrapping_mul(10_000) + (quads >> 32)) & 0xffff_ffff;
        (value, length) = (value.wrapping_mul(POWERS[count]).wrapping_add(all), length + count);
        if count < 8 {
            return (value, length);
        }
    }
    while let Some(digit @ b'0'..=b'9') = text.get(length) {
        (value, length) = (value.wrapping_mul(10).wrapping_add((digit - b'0').into()), length + 1);
    }
    (value, length)
}
