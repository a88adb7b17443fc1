//! A sequence of numbers that is written once, read in order, and may be spilled to disk.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};

use proftool_trace::{Block, Error, Spill};

/// A replay holds one block of every location, so 10,000 of them take 80 MiB.
const BLOCK_SIZE: usize = 8 << 10;
/// In place of a number that needs more than 32 bits, which follows. Fixed widths cost no branch misses.
const WIDE: u32 = u32::MAX;

/// Blocks of whole records.
#[derive(Default)]
pub(crate) struct Tape(Vec<Block>);

pub(crate) struct TapeWriter<'a> {
    spill: &'a Spill,
    blocks: Result<Vec<Block>, Error>,
    bytes: Vec<u8>,
    time: i64,
}

impl<'a> TapeWriter<'a> {
    pub(crate) fn new(spill: &'a Spill) -> Self {
        Self { spill, blocks: Ok(Vec::new()), bytes: Vec::new(), time: 0 }
    }

    /// Starts a record. Times that rise take the least room.
    #[inline]
    pub(crate) fn begin_record(&mut self, time: i64) {
        if self.bytes.len() >= BLOCK_SIZE {
            self.store_block();
        }
        self.put(time.wrapping_sub(self.time) as u64);
        self.time = time;
    }

    #[inline]
    pub(crate) fn put(&mut self, number: u64) {
        let narrow = number.min(WIDE.into()) as u32;
        self.bytes.extend_from_slice(&narrow.to_ne_bytes());
        if narrow == WIDE {
            self.bytes.extend_from_slice(&number.to_ne_bytes());
        }
    }

    pub(crate) fn finish(mut self) -> Result<Tape, Error> {
        if !self.bytes.is_empty() {
            self.store_block();
        }
        self.blocks.map(Tape)
    }

    fn store_block(&mut self) {
        if let Ok(blocks) = &mut self.blocks {
            match self.spill.store(&self.bytes) {
                Ok(block) => blocks.push(block),
                Err(error) => self.blocks = Err(error),
            }
        }
        self.bytes.clear();
    }
}

pub(crate) struct TapeReader<'a> {
    spill: &'a Spill,
    blocks: std::slice::Iter<'a, Block>,
    bytes: Cow<'a, [u8]>,
    position: usize,
    time: i64,
}

impl<'a> TapeReader<'a> {
    pub(crate) fn new(tape: &'a Tape, spill: &'a Spill) -> Self {
        Self { spill, blocks: tape.0.iter(), bytes: Cow::Borrowed(&[]), position: 0, time: 0 }
    }

    /// The time of the next record. The one before must have been read whole.
    #[inline]
    pub(crate) fn next_record(&mut self) -> Result<Option<i64>, Error> {
        if self.position >= self.bytes.len() {
            let Some(block) = self.blocks.next() else { return Ok(None) };
            (self.bytes, self.position) = (self.spill.load(block)?, 0);
        }
        self.time = self.time.wrapping_add(self.get() as i64);
        Ok(Some(self.time))
    }

    #[inline]
    pub(crate) fn get(&mut self) -> u64 {
        match u32::from_ne_bytes(self.take()) {
            WIDE => u64::from_ne_bytes(self.take()),
            narrow => narrow.into(),
        }
    }

    #[inline]
    fn take<const N: usize>(&mut self) -> [u8; N] {
        let bytes = self.bytes.get(self.position..).and_then(<[u8]>::first_chunk).copied();
        self.position += N;
        bytes.unwrap_or([0; N])
    }
}

/// Reads several tapes as one, in the order of their records' times. The earlier tape wins a tie.
pub(crate) struct MergedTapes<'a> {
    readers: Vec<TapeReader<'a>>,
    waiting: BinaryHeap<Reverse<(i64, usize)>>,
    /// The tape of the record that was handed out last.
    current: Option<usize>,
}

impl<'a> MergedTapes<'a> {
    pub(crate) fn new(tapes: impl IntoIterator<Item = &'a Tape>, spill: &'a Spill) -> Result<Self, Error> {
        let mut readers: Vec<_> = tapes.into_iter().map(|tape| TapeReader::new(tape, spill)).collect();
        let mut waiting = BinaryHeap::new();
        for (index, reader) in readers.iter_mut().enumerate() {
            waiting.extend(reader.next_record()?.map(|time| Reverse((time, index))));
        }
        Ok(Self { readers, waiting, current: None })
    }

    /// The next record's time, the position of its tape, and the reader of its numbers.
    #[inline(always)]
    pub(crate) fn next_record(&mut self) -> Result<Option<(i64, usize, &mut TapeReader<'a>)>, Error> {
        let mut next = None;
        if let Some(index) = self.current {
            next = self.readers[index].next_record()?.map(|time| (time, index));
        }
        match (&mut next, self.waiting.peek_mut()) {
            (Some(next), Some(mut first)) if first.0 < *next => std::mem::swap(next, &mut first.0),
            (None, Some(first)) => next = Some(PeekMut::pop(first).0),
            _ => {}
        }
        self.current = next.map(|(_, index)| index);
        Ok(next.map(|(time, index)| (time, index, &mut self.readers[index])))
    }
}
