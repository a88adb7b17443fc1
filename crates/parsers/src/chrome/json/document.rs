//! Follows a file from its first byte to its last: what is around the events, and the seams between
//! chunks.

use proftool_annex::json::{ANNEX, PROBLEMS};
use proftool_trace::ProblemKind;

use super::event::{Batch, Event, MAX_VALUE_SIZE};
use super::scan::Scanner;
use crate::chrome::problems::{
    BYTE_ORDER_MARK, MALFORMED_EVENT, MALFORMED_VALUE, OVERSIZED_VALUE, UNCLOSED_ARRAY,
};
use crate::problems::TRUNCATED_FILE;

/// The members of the outer object that a [`Consumer`] gets. The others are skipped, whatever their size.
const HEADER_KEYS: [&[u8]; 7] = [
    ANNEX.as_bytes(),
    PROBLEMS.as_bytes(),
    b"baseTimeNanoseconds",
    b"distributedInfo",
    b"schemaVersion",
    b"host_name",
    b"beginningOfTime",
];

/// Takes what a file holds, in the order of the file. Offsets count from its first byte, unpacked.
pub(in crate::chrome) trait Consumer: Send {
    /// Takes events whose fields are in `bytes`, which start at `offset`.
    fn events(&mut self, _events: &[Event], _bytes: &[u8], _offset: u64) {}
    fn header(&mut self, key: &[u8], value: &[u8], offset: u64);
    fn problem(&mut self, _kind: ProblemKind, _offset: u64) {}
}

#[derive(Default)]
pub(in crate::chrome) struct Document {
    /// Whether the array of events has begun.
    pub(in crate::chrome) has_events: bool,
    is_in_events: bool,
    /// The open objects and arrays, but for that of the events.
    depth: u64,
    /// That depth around the events.
    events_depth: u64,
    follows_comma: bool,
    /// Whether the file was reported as cut off.
    pub(in crate::chrome) is_cut: bool,
    /// The bytes that are not yet understood, and their offset.
    pending: Vec<u8>,
    offset: u64,
    /// The size of `pending` that is worth another try. Doubling it keeps the time for a long value linear.
    retry_size: usize,
}

impl Document {
    /// Takes the next bytes of the file.
    pub(in crate::chrome) fn consume(&mut self, bytes: &[u8], consumer: &mut impl Consumer) {
        self.pending.extend_from_slice(bytes);
        if self.pending.len() >= self.retry_size.min(MAX_VALUE_SIZE) {
            self.read_pending(false, consumer);
        }
    }

    /// The same, given what they hold if they start between two events.
    pub(super) fn consume_parsed(&mut self, bytes: &[u8], guess: &Batch, consumer: &mut impl Consumer) {
        let is_right = self.is_in_events && self.pending.is_empty();
        let used = if is_right { self.accept(bytes, guess, consumer) } else { 0 };
        self.consume(&bytes[used..], consumer);
    }

    pub(in crate::chrome) fn finish(&mut self, consumer: &mut impl Consumer) {
        self.read_pending(true, consumer);
        let end = self.offset + self.pending.len() as u64;
        match (self.is_cut, self.is_in_events, self.depth) {
            (false, true, 0) => consumer.problem(UNCLOSED_ARRAY, end),
            (false, _, 1..) => {
                self.is_cut = true;
                consumer.problem(TRUNCATED_FILE, end);
            }
            _ => {}
        }
    }

    fn read_pending(&mut self, is_last: bool, consumer: &mut impl Consumer) {
        let (mut pending, mut used, mut batch) = (std::mem::take(&mut self.pending), 0, Batch::default());
        loop {
            let (bytes, was_in_events) = (&pending[used..], self.is_in_events);
            used += if was_in_events {
                batch.parse(bytes, is_last);
                self.accept(bytes, &batch, consumer)
            } else {
                self.read_outside(bytes, is_last, consumer)
            };
            if self.is_in_events == was_in_events {
                break;
            }
        }
        pending.drain(..used);
        if pending.len() >= MAX_VALUE_SIZE {
            consumer.problem(OVERSIZED_VALUE, self.offset);
            self.offset += std::mem::take(&mut pending).len() as u64;
        }
        (self.retry_size, self.pending) = (2 * pending.len(), pending);
    }

    fn accept(&mut self, bytes: &[u8], batch: &Batch, consumer: &mut impl Consumer) -> usize {
        consumer.events(&batch.events, bytes, self.offset);
        for &(at, kind) in &batch.problems {
            self.is_cut |= kind == TRUNCATED_FILE;
            consumer.problem(kind, self.offset + at as u64);
        }
        self.is_in_events = !batch.is_array_closed;
        self.offset += batch.end as u64;
        batch.end
    }

    /// Reads up to the first event, token by token, so that damage here costs no events.
    fn read_outside(&mut self, bytes: &[u8], is_last: bool, consumer: &mut impl Consumer) -> usize {
        let mut scanner = Scanner::new(bytes, 0);
        if self.offset == 0 && bytes.starts_with("\u{feff}".as_bytes()) {
            consumer.problem(BYTE_ORDER_MARK, 0);
        }
        while let Some(byte) = scanner.peek().filter(|_| !self.is_in_events) {
            let start = scanner.at;
            scanner.at += 1;
            match byte {
                b'[' if self.depth == 0 => self.is_in_events = true,
                // A stray bracket seemed to close the array, and the events go on.
                b'{' if self.has_events && self.follows_comma && self.depth <= 1 => {
                    (self.is_in_events, self.depth, scanner.at) = (true, self.events_depth, start);
                    consumer.problem(MALFORMED_EVENT, self.offset + start as u64);
                }
                b'[' | b'{' => self.depth += 1,
                b']' | b'}' => self.depth = self.depth.saturating_sub(1),
                b'"' => {
                    scanner.at = start;
                    if self.read_string(&mut scanner, consumer).is_none() {
                        scanner.at = if is_last { bytes.len() } else { start };
                        break;
                    }
                }
                _ => {}
            }
            self.follows_comma = byte == b',';
        }
        if self.is_in_events {
            (self.has_events, self.events_depth) = (true, self.depth);
        }
        self.offset += scanner.at as u64;
        scanner.at
    }

    /// Reads a string and, if it is a key of interest, its value. `None` if the bytes run out.
    fn read_string(&mut self, scanner: &mut Scanner<'_>, consumer: &mut impl Consumer) -> Option<()> {
        let key = scanner.string()?;
        let closing_quote = scanner.at - 1;
        match scanner.peek()? {
            b':' if self.depth == 1 => scanner.at += 1,
            b':' | b',' | b']' | b'}' => return Some(()),
            // The string was not closed where it should be, so this quote opens the next one.
            _ => {
                scanner.at = closing_quote;
                return Some(());
            }
        }
        let start = scanner.peek().map(|_| scanner.at)?;
        if key == b"traceEvents" {
            self.is_in_events = scanner.take(b'[').is_some();
        } else if HEADER_KEYS.contains(&key) {
            let (is_valid, offset) = (scanner.value().is_some(), self.offset + start as u64);
            scanner.rest().first()?;
            if is_valid {
                consumer.header(key, &scanner.bytes[start..scanner.at], offset);
            } else {
                consumer.problem(MALFORMED_VALUE, offset);
                scanner.at = start;
            }
        }
        Some(())
    }
}
