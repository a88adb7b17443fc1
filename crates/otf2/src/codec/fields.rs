//! How each type of field is encoded, in both directions.

use super::{Decoder, ESCAPE, Encoder};
use crate::{MetricValue, StringRef};

/// A type with a usual encoding.
pub(crate) trait Field<'a>: Sized {
    fn decode(input: &mut Decoder<'a>) -> Self;
    fn encode(&self, output: &mut Encoder<'_>);
}

/// An encoding that a record table picks with `as`, in place of the type's usual one.
pub(crate) trait Encoding<'a, T> {
    fn decode(input: &mut Decoder<'a>) -> T;
    fn encode(value: &T, output: &mut Encoder<'_>);
}

/// The type's own [`Field`] encoding.
pub(crate) struct Usual;

impl<'a, T: Field<'a>> Encoding<'a, T> for Usual {
    #[inline(always)]
    fn decode(input: &mut Decoder<'a>) -> T {
        T::decode(input)
    }

    #[inline(always)]
    fn encode(value: &T, output: &mut Encoder<'_>) {
        value.encode(output);
    }
}

/// A time of eight bytes, to which the location's clock correction applies.
pub(crate) struct Time;

impl Encoding<'_, u64> for Time {
    #[inline(always)]
    fn decode(input: &mut Decoder<'_>) -> u64 {
        let raw = input.fixed(8);
        input.corrections.time(raw)
    }

    fn encode(value: &u64, output: &mut Encoder<'_>) {
        output.fixed(*value, 8);
    }
}

/// A list whose count is one byte.
pub(crate) struct Short;

impl<'a, T: Field<'a>> Encoding<'a, Vec<T>> for Short {
    fn decode(input: &mut Decoder<'a>) -> Vec<T> {
        let count = u8::decode(input);
        input.list(count.into())
    }

    fn encode(value: &Vec<T>, output: &mut Encoder<'_>) {
        output.short_list(value);
    }
}

/// Declares the usual encodings of scalars as pairs of expressions.
macro_rules! scalars {
    ($($ty:ty: |$input:ident| $decode:expr, |$value:ident, $output:ident| $encode:expr;)*) => {$(
        impl Field<'_> for $ty {
            #[inline(always)]
            fn decode($input: &mut Decoder<'_>) -> Self {
                $decode
            }

            #[inline(always)]
            fn encode(&self, $output: &mut Encoder<'_>) {
                let $value = *self;
                $encode
            }
        }
    )*};
}

scalars! {
    u8: |input| input.take(1).first().copied().unwrap_or(0), |value, output| output.byte(value);
    i8: |input| u8::decode(input) as i8, |value, output| output.byte(value as u8);
    u16: |input| input.fixed(2) as u16, |value, output| output.fixed(value.into(), 2);
    i16: |input| input.fixed(2) as i16, |value, output| output.fixed(value as u64, 2);
    u32: |input| input.compressed(4) as u32, |value, output| match value {
        u32::MAX => output.byte(ESCAPE),
        _ => output.compressed(value.into()),
    };
    u64: |input| input.compressed(8), |value, output| match value {
        u64::MAX => output.byte(ESCAPE),
        _ => output.compressed(value),
    };
    // Negative numbers take their full width, -1 included.
    i32: |input| input.compressed(4) as i32, |value, output| output.compressed((value as u32).into());
    i64: |input| input.compressed(8) as i64, |value, output| output.compressed(value as u64);
    f32: |input| f32::from_bits(input.fixed(4) as u32), |value, output| output.fixed(value.to_bits().into(), 4);
    f64: |input| f64::from_bits(input.fixed(8)), |value, output| output.fixed(value.to_bits(), 8);
}

impl<'a, A: Field<'a>, B: Field<'a>> Field<'a> for (A, B) {
    #[inline(always)]
    fn decode(input: &mut Decoder<'a>) -> Self {
        (A::decode(input), B::decode(input))
    }

    fn encode(&self, output: &mut Encoder<'_>) {
        self.0.encode(output);
        self.1.encode(output);
    }
}

impl<'a, T: Field<'a>> Field<'a> for Vec<T> {
    fn decode(input: &mut Decoder<'a>) -> Self {
        let count = u32::decode(input);
        input.list(count.into())
    }

    fn encode(&self, output: &mut Encoder<'_>) {
        output.list(self);
    }
}

impl<'a> Field<'a> for &'a [StringRef] {
    #[inline(always)]
    fn decode(input: &mut Decoder<'a>) -> Self {
        let count = u32::decode(input);
        let Some(lists) = input.lists.take() else { return &[] };
        input.list_into(count.into(), &mut lists.strings);
        &lists.strings
    }

    fn encode(&self, output: &mut Encoder<'_>) {
        output.list(self);
    }
}

impl<'a> Field<'a> for &'a [MetricValue] {
    #[inline(always)]
    fn decode(input: &mut Decoder<'a>) -> Self {
        let count = u8::decode(input);
        let Some(lists) = input.lists.take() else { return &[] };
        input.list_into(count.into(), &mut lists.metric_values);
        &lists.metric_values
    }

    #[inline(always)]
    fn encode(&self, output: &mut Encoder<'_>) {
        output.short_list(self);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::{ByteOrder, Fault};

    fn decode<'a, T: Field<'a>>(bytes: &'a [u8], order: ByteOrder) -> Result<T, Fault> {
        let mut input = Decoder::new(bytes, bytes.len(), order);
        let value = T::decode(&mut input);
        input.finish().map(|()| value)
    }

    fn encode<'a>(value: impl Field<'a>, order: ByteOrder) -> Vec<u8> {
        Encoder::bytes(order, |output| value.encode(output)).unwrap()
    }

    #[test]
    fn compressed_integers_have_the_specified_bytes() {
        let cases: [(u32, &[u8], &[u8]); 4] = [
            (0, &[0], &[0]),
            (3, &[1, 3], &[1, 3]),
            (1024, &[2, 0, 4], &[2, 4, 0]),
            (u32::MAX, &[0xFF], &[0xFF]),
        ];
        for (value, little, big) in cases {
            for (bytes, order) in [(little, ByteOrder::Little), (big, ByteOrder::Big)] {
                assert_eq!(encode(value, order), bytes);
                assert_eq!(decode(bytes, order), Ok(value));
            }
        }
    }

    #[test]
    fn minus_one_takes_its_full_width() {
        assert_eq!(encode(-1i32, ByteOrder::Little), [4, 0xFF, 0xFF, 0xFF, 0xFF]);
        assert_eq!(encode(-1i64, ByteOrder::Little).len(), 9);
    }

    #[test]
    fn longer_forms_than_needed_are_accepted() {
        assert_eq!(decode(&[1, 0], ByteOrder::Little), Ok(0u32));
        assert_eq!(decode(&[4, 7, 0, 0, 0], ByteOrder::Little), Ok(7u32));
    }

    #[test]
    fn impossible_sizes_and_counts_are_faults() {
        let little = ByteOrder::Little;
        assert_eq!(decode::<u32>(&[5, 1, 2, 3, 4, 5], little), Err(Fault::IntegerSize(5)));
        assert_eq!(decode::<u64>(&[8, 1], little), Err(Fault::Overrun));
        assert_eq!(decode::<Vec<u64>>(&[4, 0, 0, 0, 0x7F, 0], little), Err(Fault::ListLength));
    }

    #[test]
    fn a_field_may_not_reach_into_the_next_record() {
        let mut input = Decoder::new(&[2, 1, 2, 0, 0, 0, 0, 0, 0, 0], 2, ByteOrder::Little);
        u32::decode(&mut input);
        assert_eq!(input.finish(), Err(Fault::Overrun));
    }
}
