//! Turns aligned bytes into floats.

use bytemuck::{Pod, cast_slice};
use half::f16;
use half::slice::HalfFloatSliceExt;
use multiversion::multiversion;

use super::{Scratch, small_floats};
use crate::Dtype;

/// The values of a narrow type.
pub(super) fn narrow<'a>(dtype: Dtype, bytes: &'a [u8], out: &'a mut Vec<f32>) -> &'a [f32] {
    if let Some(table) = small_floats::table(dtype) {
        return convert(bytes, out, |byte: u8| table[usize::from(byte)]);
    }
    match dtype {
        Dtype::Bool => convert(bytes, out, |byte: u8| f32::from(byte.min(1))),
        Dtype::Int8 => convert::<i8, _>(bytes, out, f32::from),
        Dtype::UInt8 => convert::<u8, _>(bytes, out, f32::from),
        Dtype::Int16 => convert::<i16, _>(bytes, out, f32::from),
        Dtype::UInt16 => convert::<u16, _>(bytes, out, f32::from),
        Dtype::BFloat16 => convert(bytes, out, |bits: u16| f32::from_bits(u32::from(bits) << 16)),
        Dtype::Float16 => {
            out.resize(bytes.len() / 2, 0.0);
            widen_halves(cast_slice(bytes), out);
            out
        }
        _ => cast_slice(bytes),
    }
}

/// The values of any type. A complex number gives its magnitude.
pub(super) fn wide<'a>(dtype: Dtype, bytes: &'a [u8], scratch: &'a mut Scratch) -> &'a [f64] {
    let out = &mut scratch.wide;
    match dtype {
        Dtype::Float64 => cast_slice(bytes),
        Dtype::Int32 => convert::<i32, _>(bytes, out, f64::from),
        Dtype::UInt32 => convert::<u32, _>(bytes, out, f64::from),
        Dtype::Int64 => convert(bytes, out, |value: i64| value as f64),
        Dtype::UInt64 => convert(bytes, out, |value: u64| value as f64),
        Dtype::Float128 => convert(bytes, out, extended),
        Dtype::Complex64 => convert(bytes, out, |parts: [f32; 2]| magnitude(parts.map(f64::from))),
        Dtype::Complex128 => convert(bytes, out, magnitude),
        _ => convert::<f32, _>(cast_slice(narrow(dtype, bytes, &mut scratch.narrow)), out, f64::from),
    }
}

/// The real and imaginary parts of any type.
pub(super) fn complex(dtype: Dtype, bytes: &[u8], scratch: &mut Scratch) -> Vec<[f64; 2]> {
    match dtype {
        Dtype::Complex64 => {
            cast_slice::<_, [f32; 2]>(bytes).iter().map(|parts| parts.map(f64::from)).collect()
        }
        Dtype::Complex128 => cast_slice(bytes).to_vec(),
        _ => wide(dtype, bytes, scratch).iter().map(|&real| [real, 0.0]).collect(),
    }
}

/// The values of a 64-bit integer type, which an `f64` would round.
pub(super) fn long_integers(dtype: Dtype, bytes: &[u8]) -> Option<impl Iterator<Item = i128>> {
    let is_signed = dtype == Dtype::Int64;
    let value = move |&bits: &u64| if is_signed { (bits as i64).into() } else { bits.into() };
    (is_signed || dtype == Dtype::UInt64).then(|| cast_slice(bytes).iter().map(value))
}

/// Unlike `hypot`, this keeps a NaN whose other part is infinite.
pub(super) fn magnitude([real, imaginary]: [f64; 2]) -> f64 {
    match imaginary {
        0.0 => real.abs(),
        _ if real.is_nan() || imaginary.is_nan() => f64::NAN,
        _ => real.hypot(imaginary),
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn convert<'a, T: Pod, U: Copy + Default>(
    bytes: &[u8],
    out: &'a mut Vec<U>,
    value: impl Fn(T) -> U,
) -> &'a [U] {
    let elements: &[T] = cast_slice(bytes);
    out.resize(elements.len(), U::default());
    for (out, &element) in out.iter_mut().zip(elements) {
        *out = value(element);
    }
    out
}

/// The `half` crate makes a call for every eight values, which takes longer than all the statistics.
#[allow(unsafe_code)]
fn widen_halves(halves: &[f16], out: &mut [f32]) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("f16c") {
        #[target_feature(enable = "f16c")]
        fn in_eights(halves: &[[f16; 8]], out: &mut [[f32; 8]]) {
            for (out, &halves) in out.iter_mut().zip(halves) {
                *out = bytemuck::cast(std::arch::x86_64::_mm256_cvtph_ps(bytemuck::cast(halves)));
            }
        }
        let ((eights, rest), (out, out_rest)) = (halves.as_chunks(), out.as_chunks_mut());
        // SAFETY: the function needs only F16C, which the processor was just seen to have.
        unsafe { in_eights(eights, out) };
        return rest.convert_to_f32_slice(out_rest);
    }
    halves.convert_to_f32_slice(out);
}

/// An x87 number: a 64-bit mantissa with its leading bit, 15 bits of exponent, and the sign.
fn extended([mantissa, rest]: [u64; 2]) -> f64 {
    let magnitude = match (rest & 0x7fff) as i32 {
        0x7fff if mantissa << 1 == 0 => f64::INFINITY,
        0x7fff => f64::NAN,
        biased => {
            // In two halves, since the whole power can be out of range when the product is not.
            let exponent = (biased - 16383 - 63).clamp(-2000, 2000);
            mantissa as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
        }
    };
    if rest & 0x8000 == 0 { magnitude } else { -magnitude }
}
