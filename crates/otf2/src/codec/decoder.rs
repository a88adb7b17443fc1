//! Reads the integers, strings and lists of a record.

use byteorder::{BigEndian, ByteOrder as _, LittleEndian};

use super::{ByteOrder, ESCAPE, Field};
use crate::read::Corrections;
use crate::{MetricValue, StringRef};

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
    pub(super) fn take(&mut self, count: usize) -> &'a [u8] {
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
    pub(super) fn compressed(&mut self, width: u8) -> u64 {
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
