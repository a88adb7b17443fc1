//! Floats of a byte or less, as tables of their values.

use std::sync::LazyLock;

use half::f16;

use crate::Dtype;

type Table = LazyLock<[f32; 256]>;

static E5M2: Table =
    LazyLock::new(|| std::array::from_fn(|byte| f16::from_bits((byte as u16) << 8).to_f32()));
static E4M3: Table = LazyLock::new(|| finite::<4, 3>(7, &[0x7f, 0xff]));
static E4M3_FNUZ: Table = LazyLock::new(|| finite::<4, 3>(8, &[0x80]));
static E5M2_FNUZ: Table = LazyLock::new(|| finite::<5, 2>(16, &[0x80]));
static E2M3: Table = LazyLock::new(|| finite::<2, 3>(1, &[]));
static E3M2: Table = LazyLock::new(|| finite::<3, 2>(3, &[]));
static E2M1: Table = LazyLock::new(|| finite::<2, 1>(1, &[]));
static E8M0: Table = LazyLock::new(|| {
    std::array::from_fn(|byte| if byte == 0xff { f32::NAN } else { 2f64.powi(byte as i32 - 127) as f32 })
});

/// The value of each byte, if the type is such a float.
pub(super) fn table(dtype: Dtype) -> Option<&'static [f32; 256]> {
    Some(match dtype {
        Dtype::Float8E5M2 => &E5M2,
        Dtype::Float8E4M3 => &E4M3,
        Dtype::Float8E4M3Fnuz => &E4M3_FNUZ,
        Dtype::Float8E5M2Fnuz => &E5M2_FNUZ,
        Dtype::Float8E8M0 => &E8M0,
        Dtype::Float6E2M3 => &E2M3,
        Dtype::Float6E3M2 => &E3M2,
        Dtype::Float4E2M1 => &E2M1,
        _ => return None,
    })
}

/// A type without infinities, of a sign and so many bits of exponent and mantissa.
fn finite<const EXPONENT: usize, const MANTISSA: usize>(bias: i32, nans: &[usize]) -> [f32; 256] {
    std::array::from_fn(|byte| {
        let (exponent, mantissa) = ((byte >> MANTISSA) % (1 << EXPONENT), byte % (1 << MANTISSA));
        let leading_one = if exponent == 0 { 0 } else { 1 << MANTISSA };
        let magnitude =
            (leading_one + mantissa) as f32 * 2f32.powi(exponent.max(1) as i32 - bias - MANTISSA as i32);
        match byte >> (EXPONENT + MANTISSA) {
            _ if nans.contains(&byte) => f32::NAN,
            0 => magnitude,
            _ => -magnitude,
        }
    })
}
