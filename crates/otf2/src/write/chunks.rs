//! Packs records into the chunks of one file.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::path::PathBuf;

use crate::codec::{CHUNK_HEADER_SIZE, Encoder, tag};
use crate::record::Record;
use crate::{Attribute, ByteOrder, Error, Result};

const FILE_ENDING: [u8; 2] = [tag::END_OF_FILE, tag::END_OF_BUFFER];

/// A chunked file being written. It is open only while it is flushed, so any number can coexist.
#[derive(Debug)]
pub(crate) struct Chunks {
    /// Full chunks that are not on disk yet, then the current one up to `end`, then spare room.
    buffer: Vec<u8>,
    end: usize,
    /// Where in the buffer records must end, to leave room for the end marker.
    limit: usize,
    chunk_start: usize,
    chunk_size: usize,
    pub(crate) order: ByteOrder,
    /// The time of the last record of this chunk, or 0.
    stamped: u64,
    /// The events so far. Chunk headers count nothing else.
    pub(crate) events: u64,
    bytes_on_disk: u64,
    path: PathBuf,
}

impl Chunks {
    pub(crate) fn new(path: PathBuf, chunk_size: u64, order: ByteOrder) -> Self {
        let mut chunks = Self {
            buffer: Vec::new(),
            end: 0,
            limit: 0,
            chunk_start: 0,
            chunk_size: chunk_size as usize,
            order,
            stamped: 0,
            events: 0,
            bytes_on_disk: 0,
            path,
        };
        chunks.start_chunk();
        chunks
    }

    /// Adds what `encode` appends, if it is valid and fits the current chunk.
    #[inline(always)]
    fn try_add(&mut self, encode: impl FnOnce(&mut Encoder<'_>)) -> bool {
        let mut output = Encoder::new(&mut self.buffer, self.end, self.order);
        encode(&mut output);
        let is_added = output.refusal.is_none() && output.end <= self.limit;
        if is_added {
            self.end = output.end;
        }
        is_added
    }

    /// Like `try_add`, for an event or a snapshot record, with a timestamp if it needs one.
    #[inline(always)]
    pub(crate) fn try_add_timed(&mut self, time: u64, encode: impl FnOnce(&mut Encoder<'_>)) -> bool {
        let needs_stamp = time != self.stamped || time == 0;
        let is_added = self.try_add(
            #[inline(always)]
            |output| {
                if needs_stamp {
                    output.prefixed(tag::TIMESTAMP, time, 8);
                }
                encode(output);
            },
        );
        if is_added {
            self.stamped = time;
            self.events += 1;
        }
        is_added
    }

    /// Adds a record, with a time in the files that have them. When the chunk is full it is flushed.
    pub(crate) fn add(&mut self, time: Option<u64>, encode: impl Fn(&mut Encoder<'_>)) -> Result<()> {
        while !match time {
            Some(time) => self.try_add_timed(time, &encode),
            None => self.try_add(&encode),
        } {
            check_record(self.chunk_size as u64, time.is_some(), &encode)?;
            self.next_chunk();
            self.flush()?;
        }
        Ok(())
    }

    pub(crate) fn add_record(&mut self, record: &impl Record) -> Result<()> {
        self.add(None, |output| encode_record(record, output))
    }

    /// The bytes in memory once the current chunk is full.
    pub(crate) fn buffered(&self) -> u64 {
        (self.chunk_start + self.chunk_size) as u64
    }

    pub(crate) fn next_chunk(&mut self) {
        self.close_header();
        self.append(&vec![tag::END_OF_CHUNK; self.chunk_start + self.chunk_size - self.end]);
        self.start_chunk();
    }

    fn start_chunk(&mut self) {
        self.chunk_start = self.end;
        self.limit = self.chunk_start + self.chunk_size - FILE_ENDING.len();
        self.stamped = 0;
        self.append(&[tag::CHUNK_HEADER, self.order.mark()]);
        self.append(&self.order.u64_bytes(self.events + 1));
        self.append(&[0; 8]);
    }

    fn append(&mut self, bytes: &[u8]) {
        let mut output = Encoder::new(&mut self.buffer, self.end, self.order);
        output.raw(bytes);
        self.end = output.end;
    }

    fn close_header(&mut self) {
        let header = &mut self.buffer[self.chunk_start..][..CHUNK_HEADER_SIZE];
        header[CHUNK_HEADER_SIZE - 8..].copy_from_slice(&self.order.u64_bytes(self.events));
    }

    /// Writes the full chunks. After a failure they are still in memory, and it can be tried again.
    pub(crate) fn flush(&mut self) -> Result<()> {
        let write = || {
            let mut file = File::options().write(true).create(true).truncate(false).open(&self.path)?;
            file.seek(SeekFrom::Start(self.bytes_on_disk))?;
            file.write_all(&self.buffer[..self.chunk_start])?;
            proftool_staging::close(file)
        };
        write().map_err(Error::io(&self.path))?;
        self.buffer.copy_within(self.chunk_start..self.end, 0);
        self.end -= self.chunk_start;
        self.bytes_on_disk += self.chunk_start as u64;
        self.limit -= self.chunk_start;
        self.chunk_start = 0;
        Ok(())
    }

    /// Ends the file and writes all that is left. Nothing may be added after this.
    pub(crate) fn finish(&mut self) -> Result<()> {
        self.close_header();
        self.append(&FILE_ENDING);
        (self.chunk_start, self.limit) = (self.end, self.end);
        self.flush()
    }
}

/// Fails unless what `encode` appends is valid and fits an empty chunk. Gives the room then left.
pub(crate) fn check_record(
    chunk_size: u64,
    is_timed: bool,
    encode: impl FnOnce(&mut Encoder<'_>),
) -> Result<u64> {
    let bytes =
        Encoder::bytes(ByteOrder::Little, encode).map_err(|reason| Error::InvalidRecord { reason })?;
    let size = (bytes.len() + if is_timed { crate::codec::TIMESTAMP_SIZE } else { 0 }) as u64;
    let room = chunk_size - (CHUNK_HEADER_SIZE + FILE_ENDING.len()) as u64;
    room.checked_sub(size).ok_or(Error::RecordTooLarge { size, chunk_size })
}

pub(crate) fn encode_record(record: &impl Record, output: &mut Encoder<'_>) {
    output.record(record.kind(), true, |output| record.encode(output));
}

#[inline(always)]
pub(crate) fn encode_attributes(attributes: &[Attribute], output: &mut Encoder<'_>) {
    if !attributes.is_empty() {
        output.record(tag::ATTRIBUTE_LIST, true, |output| output.list(attributes));
    }
}
