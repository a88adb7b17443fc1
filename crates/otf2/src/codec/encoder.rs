//! Writes the integers, strings and lists of a record.

use super::{ByteOrder, ESCAPE, Field};

/// Appends the fields of one record.
pub(crate) struct Encoder<'a> {
    /// What was written, then spare room. Writing into room keeps `end` in a register, where pushing
    /// would store and load the vector's length for every field.
    buffer: &'a mut Vec<u8>,
    pub(crate) end: usize,
    order: ByteOrder,
    /// Why the format cannot hold what was given, if it cannot.
    pub(crate) refusal: Option<&'static str>,
}

impl<'a> Encoder<'a> {
    /// Appends after the first `end` bytes of `buffer`.
    #[inline(always)]
    pub(crate) fn new(buffer: &'a mut Vec<u8>, end: usize, order: ByteOrder) -> Self {
        Self { buffer, end, order, refusal: None }
    }

    /// What `encode` appends, or why the format cannot hold it.
    pub(crate) fn bytes(
        order: ByteOrder,
        encode: impl FnOnce(&mut Encoder<'_>),
    ) -> Result<Vec<u8>, &'static str> {
        let mut bytes = Vec::new();
        let mut output = Encoder::new(&mut bytes, 0, order);
        encode(&mut output);
        let Encoder { end, refusal, .. } = output;
        bytes.truncate(end);
        refusal.map_or(Ok(bytes), Err)
    }

    /// Gives `room` bytes to write to, of which the first `used` are kept.
    #[inline(always)]
    fn append(&mut self, room: usize, used: usize) -> &mut [u8] {
        let start = self.end;
        if self.buffer.len() < start + room {
            grow(self.buffer, start + room);
        }
        self.end += used;
        &mut self.buffer[start..start + room]
    }

    #[inline(always)]
    pub(crate) fn raw(&mut self, bytes: &[u8]) {
        self.append(bytes.len(), bytes.len()).copy_from_slice(bytes);
    }

    #[inline(always)]
    pub(crate) fn byte(&mut self, byte: u8) {
        self.raw(&[byte]);
    }

    /// The `size` low bytes of `value`. A whole word is cheaper than a copy of varying length.
    #[inline(always)]
    pub(crate) fn fixed(&mut self, value: u64, size: usize) {
        let word = self.low_bytes_first(value, size);
        self.append(8, size).copy_from_slice(&word);
    }

    /// A byte, then the `size` low bytes of `value`.
    #[inline(always)]
    pub(crate) fn prefixed(&mut self, prefix: u8, value: u64, size: usize) {
        let word = self.low_bytes_first(value, size);
        let room = self.append(9, 1 + size);
        room[0] = prefix;
        room[1..].copy_from_slice(&word);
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
        self.append(2, 1 + usize::from(has_length)).copy_from_slice(&[kind, ESCAPE]);
        let start = self.end;
        fields(self);
        match self.end - start {
            _ if !has_length => {}
            length if length < ESCAPE.into() => self.buffer[start - 1] = length as u8,
            length => {
                self.fixed(length as u64, 8);
                self.buffer[start..self.end].rotate_right(8);
            }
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
        self.raw(text);
        self.byte(0);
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
        self.byte(list.len() as u8);
        list.iter().for_each(|entry| entry.encode(self));
    }
}

#[cold]
#[inline(never)]
fn grow(buffer: &mut Vec<u8>, length: usize) {
    buffer.resize(length.next_multiple_of(4096), 0);
}
