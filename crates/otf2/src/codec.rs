//! The primitive encodings, in both directions.

use byteorder::{BigEndian, ByteOrder as _, LittleEndian};

use crate::read::Corrections;
use crate::{MetricValue, StringRef};

/// Type bytes that frame the records of a file.
pub(crate) mod tag {
    pub(crate) const END_OF_CHUNK: u8 = 0;
    pub(crate) const END_OF_BUFFER: u8 = 1;
    pub(crate) const END_OF_FILE: u8 = 2;
    pub(crate) const CHUNK_HEADER: u8 = 3;
    /// No record has this type or a lower one.
    pub(crate) const LAST_RESERVED: u8 = 4;
    pub(crate) const TIMESTAMP: u8 = 5;
    pub(crate) const ATTRIBUTE_LIST: u8 = 6;
}

pub(crate) const CHUNK_HEADER_SIZE: usize = 18;
pub(crate) const TIMESTAMP_SIZE: usize = 9;
pub(crate) const CHUNK_SIZES: std::ops::RangeInclusive<u64> = 256 << 10..=16 << 20;
pub(crate) const THUMBNAIL_CHUNK_SIZE: u64 = 1 << 20;
/// As a size byte, all bits set; as a length byte, eight bytes of length follow.
pub(crate) const ESCAPE: u8 = 0xFF;

/// The byte order of a file's integers. Each file of an archive states its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ByteOrder {
    /// Least significant byte first.
    #[default]
    Little,
    /// Most significant byte first.
    Big,
}

impl ByteOrder {
    pub(crate) fn mark(self) -> u8 {
        match self {
            Self::Little => 0x42,
            Self::Big => 0x23,
        }
    }

    pub(crate) fn from_mark(mark: u8) -> Option<Self> {
        [Self::Little, Self::Big].into_iter().find(|order| order.mark() == mark)
    }

    #[inline(always)]
    pub(crate) fn read_u64(self, bytes: &[u8]) -> u64 {
        match self {
            Self::Little => LittleEndian::read_u64(bytes),
            Self::Big => BigEndian::read_u64(bytes),
        }
    }

    #[inline(always)]
    pub(crate) fn u64_bytes(self, value: u64) -> [u8; 8] {
        match self {
            Self::Little => value.to_le_bytes(),
            Self::Big => value.to_be_bytes(),
        }
    }
}

/// Why the fields of a record cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Fault {
    #[error("its fields run past its end")]
    Overrun,
    #[error("an integer claims {0} bytes, more than its type has")]
    IntegerSize(u8),
    #[error("a list claims more entries than the record has bytes")]
    ListLength,
    #[error("the mapping mode {0} is neither dense (0) nor sparse (1)")]
    MappingMode(u8),
}

/// Storage that the lists inside an event borrow, so that reading allocates nothing.
#[derive(Debug, Default)]
pub(crate) struct Lists {
    pub(crate) metric_values: Vec<MetricValue>,
    pub(crate) strings: Vec<StringRef>,
}

/// Reads the fields of one record.
///
/// A failed read gives zero and is remembered for [`finish`](Self::finish), which keeps error
/// branches out of the per-field code. All that events use is inlined, so that the decoder never
/// leaves the registers.
pub(crate) struct Decoder<'a> {
    /// May reach past the record, so that an integer is one wide load whatever its size.
    rest: &'a [u8],
    bytes_past_record: usize,
    order: ByteOrder,
    fault: Option<Fault>,
    pub(crate) corrections: &'a Corrections,
    pub(crate) lists: Option<&'a mut Lists>,
}

impl<'a> Decoder<'a> {
    /// Decodes the first `length` of `bytes`.
    #[inline(always)]
    pub(crate) fn new(bytes: &'a [u8], length: usize, order: ByteOrder) -> Self {
        Self {
            rest: bytes,
            bytes_past_record: bytes.len() - length,
            order,
            fault: None,
            corrections: Corrections::none(),
            lists: None,
        }
    }

    #[inline(always)]
    pub(crate) fn remaining(&self) -> usize {
        self.rest.len().saturating_sub(self.bytes_past_record)
    }

    #[inline(always)]
    pub(crate) fn finish(&self) -> Result<(), Fault> {
        match self.fault {
            Some(fault) => Err(fault),
            None if self.rest.len() < self.bytes_past_record => Err(Fault::Overrun),
            None => Ok(()),
        }
    }

    #[inline(always)]
    pub(crate) fn fail(&mut self, fault: Fault) {
        self.fault.get_or_insert(fault);
    }

    #[inline(always)]
    fn take(&mut self, count: usize) -> &'a [u8] {
        let (taken, rest) = self.rest.split_at_checked(count).unwrap_or_else(|| {
            self.fail(Fault::Overrun);
            (&[], &[])
        });
        self.rest = rest;
        taken
    }

    #[inline(always)]
    pub(crate) fn take_remaining(&mut self) -> &'a [u8] {
        self.take(self.remaining())
    }

    /// An integer of `size` bytes, at most eight.
    #[inline(always)]
    pub(crate) fn fixed(&mut self, size: usize) -> u64 {
        read_uint(self.take(size), self.order)
    }

    /// A size byte and that many bytes, at most `width`.
    #[inline(always)]
    fn compressed(&mut self, width: u8) -> u64 {
        if let Some(&[size, ref word @ ..]) = self.rest.first_chunk::<9>()
            && size <= width
            && self.order == ByteOrder::Little
        {
            self.rest = &self.rest[1 + usize::from(size)..];
            return u64::from_le_bytes(*word) & LOW_BYTES[usize::from(size)];
        }
        match u8::decode(self) {
            size if size <= width => self.fixed(size.into()),
            ESCAPE => u64::MAX,
            size => {
                self.fail(Fault::IntegerSize(size));
                0
            }
        }
    }

    pub(crate) fn text(&mut self) -> &'a [u8] {
        let length = memchr::memchr(0, self.rest).unwrap_or(self.rest.len());
        let text = self.take(length);
        self.take(1);
        text
    }

    /// Checks a count from the file before it sizes anything: every entry takes a byte or more.
    #[inline(always)]
    pub(crate) fn checked_count(&mut self, count: u64) -> usize {
        if count > self.remaining() as u64 {
            self.fail(Fault::ListLength);
            return 0;
        }
        count as usize
    }

    #[inline(always)]
    pub(crate) fn list_into<T: Field<'a>>(&mut self, count: u64, list: &mut Vec<T>) {
        list.clear();
        let count = self.checked_count(count);
        for _ in 0..count {
            list.push(T::decode(self));
        }
    }

    pub(crate) fn list<T: Field<'a>>(&mut self, count: u64) -> Vec<T> {
        let mut list = Vec::new();
        self.list_into(count, &mut list);
        list
    }
}

#[inline(never)]
fn read_uint(bytes: &[u8], order: ByteOrder) -> u64 {
    match (bytes.len(), order) {
        (0, _) => 0,
        (size, ByteOrder::Little) => LittleEndian::read_uint(bytes, size),
        (size, ByteOrder::Big) => BigEndian::read_uint(bytes, size),
    }
}

/// Masks that keep the n low bytes of a word.
pub(crate) const LOW_BYTES: [u64; 9] = {
    let mut masks = [0; 9];
    let mut size = 1;
    while size < masks.len() {
        masks[size] = u64::MAX >> (64 - 8 * size);
        size += 1;
    }
    masks
};

/// Appends the fields of one record.
pub(crate) struct Encoder<'a> {
    pub(crate) bytes: &'a mut Vec<u8>,
    order: ByteOrder,
    /// Why the format cannot hold what was given, if it cannot.
    pub(crate) refusal: Option<&'static str>,
}

impl<'a> Encoder<'a> {
    #[inline(always)]
    pub(crate) fn new(bytes: &'a mut Vec<u8>, order: ByteOrder) -> Self {
        Self { bytes, order, refusal: None }
    }

    /// The `size` low bytes of `value`.
    #[inline(always)]
    pub(crate) fn fixed(&mut self, value: u64, size: usize) {
        // A whole word and a cut are cheaper than a copy of varying length.
        let end = self.bytes.len() + size;
        self.bytes.extend_from_slice(&self.low_bytes_first(value, size));
        self.bytes.truncate(end);
    }

    /// A byte, then the `size` low bytes of `value`.
    #[inline(always)]
    pub(crate) fn prefixed(&mut self, prefix: u8, value: u64, size: usize) {
        let mut bytes = [prefix; 9];
        bytes[1..].copy_from_slice(&self.low_bytes_first(value, size));
        let end = self.bytes.len() + 1 + size;
        self.bytes.extend_from_slice(&bytes);
        self.bytes.truncate(end);
    }

    #[inline(always)]
    fn low_bytes_first(&self, value: u64, size: usize) -> [u8; 8] {
        match self.order {
            ByteOrder::Little => value.to_le_bytes(),
            ByteOrder::Big => value.unbounded_shl(64 - 8 * size as u32).to_be_bytes(),
        }
    }

    /// A record: its type, the length of what `fields` appends, and that.
    #[inline(always)]
    pub(crate) fn record(&mut self, kind: u8, has_length: bool, fields: impl FnOnce(&mut Self)) {
        let start = self.bytes.len() + 1 + usize::from(has_length);
        self.bytes.extend_from_slice(&[kind, ESCAPE]);
        self.bytes.truncate(start);
        fields(self);
        match self.bytes.len() - start {
            _ if !has_length => {}
            length if length < ESCAPE.into() => self.bytes[start - 1] = length as u8,
            length => drop(self.bytes.splice(start..start, self.order.u64_bytes(length as u64))),
        }
    }

    #[inline(always)]
    pub(crate) fn compressed(&mut self, value: u64) {
        let size = (71 - value.leading_zeros()) as u8 / 8;
        self.prefixed(size, value, size.into());
    }

    pub(crate) fn text(&mut self, text: &[u8]) {
        if text.contains(&0) {
            self.refusal = Some("a string holds a NUL byte");
        }
        self.bytes.extend_from_slice(text);
        self.bytes.push(0);
    }

    #[inline(always)]
    pub(crate) fn list<'b, T: Field<'b>>(&mut self, list: &[T]) {
        self.compressed(list.len() as u64);
        list.iter().for_each(|entry| entry.encode(self));
    }

    #[inline(always)]
    pub(crate) fn short_list<'b, T: Field<'b>>(&mut self, list: &[T]) {
        if list.len() > u8::MAX.into() {
            self.refusal = Some("a list has more than 255 entries");
        }
        self.bytes.push(list.len() as u8);
        list.iter().for_each(|entry| entry.encode(self));
    }
}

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
    u8: |input| input.take(1).first().copied().unwrap_or(0), |value, output| output.bytes.push(value);
    i8: |input| u8::decode(input) as i8, |value, output| output.bytes.push(value as u8);
    u16: |input| input.fixed(2) as u16, |value, output| output.fixed(value.into(), 2);
    i16: |input| input.fixed(2) as i16, |value, output| output.fixed(value as u64, 2);
    u32: |input| input.compressed(4) as u32, |value, output| match value {
        u32::MAX => output.bytes.push(ESCAPE),
        _ => output.compressed(value.into()),
    };
    u64: |input| input.compressed(8), |value, output| match value {
        u64::MAX => output.bytes.push(ESCAPE),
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

    fn decode<'a, T: Field<'a>>(bytes: &'a [u8], order: ByteOrder) -> Result<T, Fault> {
        let mut input = Decoder::new(bytes, bytes.len(), order);
        let value = T::decode(&mut input);
        input.finish().map(|()| value)
    }

    fn encode<'a>(value: impl Field<'a>, order: ByteOrder) -> Vec<u8> {
        let mut bytes = Vec::new();
        value.encode(&mut Encoder::new(&mut bytes, order));
        bytes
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
