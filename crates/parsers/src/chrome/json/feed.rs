//! Reads one file on several threads.
//!
//! The bytes are cut where an event seems to start, and the chunks are parsed side by side. The
//! [`Document`] then takes them in order, and parses a chunk again if the one before it did not end
//! between two events. The result is that of reading the file from start to end.

use std::io::{self, Read};

use rayon::prelude::*;

use super::event::Batch;
use super::repair::last_event_start;
use super::{Consumer, Document};

/// Chosen with `cargo xtask bench chrome`: smaller rounds wait more for their last chunk.
const CHUNK_SIZE: usize = 128 << 10;
const CHUNKS_PER_ROUND: usize = 12;

#[derive(Default)]
struct Chunk {
    bytes: Vec<u8>,
    batch: Batch,
}

/// Gives all of `input` to `consumer`. After an error, that is all that came before it.
pub(in crate::chrome) fn feed(
    input: impl Read + Send,
    consumer: &mut impl Consumer,
) -> (Document, io::Result<()>) {
    feed_in_chunks(input, CHUNK_SIZE, consumer)
}

pub(super) fn feed_in_chunks(
    input: impl Read + Send,
    chunk_size: usize,
    consumer: &mut impl Consumer,
) -> (Document, io::Result<()>) {
    let mut cutter = Cutter { input, chunk_size, tail: Vec::new(), end: None };
    let mut document = Document::default();
    let [mut empty, mut filled, mut parsed]: [Vec<Chunk>; 3] = Default::default();
    while cutter.end.is_none() || !filled.is_empty() || !parsed.is_empty() {
        let parse = |chunk: &mut Chunk| chunk.batch.parse(&chunk.bytes, false);
        rayon::join(
            || {
                rayon::join(
                    || parsed.iter().for_each(|it| document.consume_parsed(&it.bytes, &it.batch, consumer)),
                    || filled.par_iter_mut().with_max_len(1).for_each(parse),
                )
            },
            || cutter.fill(&mut empty),
        );
        (empty, filled, parsed) = (parsed, empty, filled);
    }
    document.finish(consumer);
    (document, cutter.end.unwrap_or(Ok(())))
}

struct Cutter<R> {
    input: R,
    chunk_size: usize,
    /// The bytes after the last cut.
    tail: Vec<u8>,
    end: Option<io::Result<()>>,
}

impl<R: Read> Cutter<R> {
    fn fill(&mut self, chunks: &mut Vec<Chunk>) {
        let mut count = 0;
        while count < CHUNKS_PER_ROUND && self.end.is_none() {
            if count == chunks.len() {
                chunks.push(Chunk::default());
            }
            self.next(&mut chunks[count].bytes);
            count += 1;
        }
        chunks.truncate(count);
    }

    fn next(&mut self, bytes: &mut Vec<u8>) {
        // Not cleared first, so that a buffer which is used again is not zeroed again.
        let mut length = self.tail.len();
        bytes.resize(length + self.chunk_size, 0);
        bytes[..length].copy_from_slice(&self.tail);
        while length < bytes.len() && self.end.is_none() {
            match self.input.read(&mut bytes[length..]) {
                Ok(0) => self.end = Some(Ok(())),
                Ok(count) => length += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => self.end = Some(Err(error)),
            }
        }
        let cut = if self.end.is_some() { length } else { last_event_start(bytes).unwrap_or(length) };
        self.tail.clear();
        self.tail.extend_from_slice(&bytes[cut..length]);
        bytes.truncate(cut);
    }
}
