//! Right-aligned numbers, eight digits at a time. Every line of events has two, and they were most of its cost.

const GROUP: u64 = 100_000_000;
const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
const BLANKS: u64 = u64::from_le_bytes([b' '; 8]);

/// The most that a `u64` has.
pub(super) const MAX_DIGITS: usize = 20;

/// The value of each of the eight digits of `number` in a byte, the first in the lowest.
#[inline(always)]
fn split(number: u64) -> u64 {
    // Each step halves all parts at once. The multiplications and shifts divide by 100 and by 10.
    let fours = (number / 10_000) | ((number % 10_000) << 32);
    let hundreds = ((fours * 10_486) >> 20) & 0x0000_007f_0000_007f;
    let twos = hundreds | ((fours - 100 * hundreds) << 16);
    let tens = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    tens | ((twos - 10 * tens) << 8)
}

/// With blanks in place of leading zeros.
#[inline(always)]
fn leading_group(number: u64) -> [u8; 8] {
    let digits = split(number);
    let shown = u64::MAX << ((digits | (1 << 56)).trailing_zeros() & !7);
    (digits | BLANKS | (ZEROS & shown)).to_le_bytes()
}

/// Writes `number` at the end of a field of blanks.
#[inline(always)]
pub(super) fn write_right_aligned(field: &mut [u8; MAX_DIGITS], number: u64) {
    let (high, low) = (number / GROUP, number % GROUP);
    if high == 0 {
        return field[12..].copy_from_slice(&leading_group(low));
    }
    field[12..].copy_from_slice(&(split(low) | ZEROS).to_le_bytes());
    if high < GROUP {
        return field[4..12].copy_from_slice(&leading_group(high));
    }
    field[4..12].copy_from_slice(&(split(high % GROUP) | ZEROS).to_le_bytes());
    field[..4].copy_from_slice(&leading_group(high / GROUP)[4..]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_as_the_standard_library_formats_them() {
        let powers = (0..20)
            .flat_map(|exponent| [10u64.pow(exponent) - 1, 10u64.pow(exponent), 7u64.pow(exponent + 3)]);
        for number in powers.chain((0..10_000).map(|part| part * 10_001)).chain([u64::MAX]) {
            let mut field = [b' '; MAX_DIGITS];
            write_right_aligned(&mut field, number);
            assert_eq!(field, format!("{number:20}").as_bytes());
        }
    }
}
