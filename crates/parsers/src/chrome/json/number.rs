//! Decimal text to integers, with no float in between.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use crate::decimal::{Decimal, POWERS, digits};

/// Parts of a nanosecond that a time keeps until its span's end is known.
const PARTS: i64 = 1_000_000;
/// The decimals of a microsecond that make one such part.
const PART_DECIMALS: usize = 9;
/// About 146 years, so that the sum of two times cannot overflow.
const MAX_NS: i64 = (1 << 62) - 2;

/// A time or duration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Time {
    ns: i64,
    /// From 0 up to [`PARTS`].
    parts: i64,
}

impl Time {
    /// The nearest nanosecond.
    pub(super) fn rounded(self) -> i64 {
        self.ns + i64::from(self.parts >= PARTS / 2)
    }

    /// The nearest nanosecond to the exact sum, so that spans which nest in the text still do.
    pub(super) fn plus(self, duration: Self) -> Option<i64> {
        (duration.ns >= 0).then(|| self.ns + duration.ns + (self.parts + duration.parts + PARTS / 2) / PARTS)
    }

    /// The usual form, digits with up to nine decimals, and its length.
    #[inline(always)]
    pub(super) fn from_prefix(text: &[u8]) -> Option<(Self, usize)> {
        let (whole, mut length @ 1..=16) = digits(text) else { return None };
        let mut fraction = 0;
        if text.get(length) == Some(&b'.') {
            let (decimals, count) = digits(&text[length + 1..]);
            fraction = (decimals.wrapping_mul(POWERS[PART_DECIMALS.checked_sub(count)?])) as i64;
            length += 1 + count;
        }
        let is_usual = whole < MAX_NS as u64 / 1000 && !matches!(text.get(length), Some(b'e' | b'E'));
        is_usual
            .then(|| (Self { ns: whole as i64 * 1000 + fraction / PARTS, parts: fraction % PARTS }, length))
    }

    /// Microseconds in any form that JSON has.
    pub(super) fn parse(text: &[u8]) -> Option<Self> {
        let text = text.trim_ascii();
        if let Some((time, _)) = Self::from_prefix(text).filter(|&(_, length)| length == text.len()) {
            return Some(time);
        }
        let parts = Decimal::parse(text, b'.')?.scaled(PART_DECIMALS as i32)?;
        let ns =
            i64::try_from(parts.div_euclid(PARTS.into())).ok().filter(|ns| (-MAX_NS..MAX_NS).contains(ns))?;
        Some(Self { ns, parts: parts.rem_euclid(PARTS.into()) as i64 })
    }
}

/// A file that went through a table of floats has `7.0` for 7.
fn without_zero_fraction(text: &[u8]) -> &[u8] {
    text.strip_suffix(b".0").unwrap_or(text)
}

/// A whole number that is not negative, in quotes or not.
pub(in crate::chrome) fn integer(value: &[u8]) -> Option<u64> {
    str::from_utf8(without_zero_fraction(super::unquote(value))).ok()?.trim().parse().ok()
}

/// A number that stands for a process, thread or flow: its own value if it is one, quoted or not,
/// and else a hash.
pub(in crate::chrome) fn identifier(text: &[u8]) -> u64 {
    let hexadecimal = || u64::from_str_radix(str::from_utf8(text.strip_prefix(b"0x")?).ok()?, 16).ok();
    let whole = without_zero_fraction(text);
    match digits(whole) {
        (value, length @ 1..=19) if length == whole.len() => value,
        _ => hexadecimal().unwrap_or_else(|| FxBuildHasher.hash_one(text)),
    }
}

/// The whole number that `text` starts with, after any white space and quote.
#[inline]
pub(in crate::chrome) fn leading_integer(text: &[u8]) -> Option<u64> {
    let text = text.trim_ascii_start();
    let (value, length) = digits(text.strip_prefix(b"\"").unwrap_or(text));
    (length > 0).then_some(value)
}
