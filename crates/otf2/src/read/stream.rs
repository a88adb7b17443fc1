//! Splits a chunked file into records, through a small window.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;

use crate::codec::{CHUNK_HEADER_SIZE, Decoder, ESCAPE, Fault, tag};
use crate::{ByteOrder, Error, Result};

/// How a stream reads its file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    /// The bytes fetched at a time. The window grows only for a record that is larger.
    pub(crate) window: usize,
    /// Whether the file stays open between fetches.
    pub(crate) keep_open: bool,
}

impl Access {
    /// Small enough to be decoded from the L2 cache, large enough to make system calls rare.
    pub(crate) const ALONE: Self = Self { window: 128 << 10, keep_open: true };

    /// For `count` streams read side by side, within 32 MiB and 64 open files.
    pub(crate) fn shared(count: usize) -> Self {
        Self { window: ((32 << 20) / count.max(1)).clamp(1 << 10, 32 << 10), keep_open: count <= 64 }
    }
}

/// A record in the window. It is valid until the stream moves on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame {
    pub(crate) kind: u8,
    header_size: u8,
    start: usize,
    length: usize,
}

/// A position in a chunked file.
///
/// Chunks decode independently, so after an error in the framing the stream goes on with the next.
#[derive(Debug)]
pub(crate) struct Stream {
    /// Bytes of the current chunk only, so a record that crosses a chunk cannot be read.
    window: Vec<u8>,
    position: usize,
    pub(crate) order: ByteOrder,
    /// The events that the chunk's header promises and that were not read yet.
    pub(crate) events_due: i64,
    window_offset: u64,
    /// Where the next chunk starts.
    chunk_end: u64,
    chunk_size: u64,
    state: State,
    path: PathBuf,
    file: Option<File>,
    file_size: u64,
    access: Access,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    InChunk,
    BetweenChunks,
    AfterDamage,
    Ended,
}

impl Stream {
    pub(crate) fn open(path: PathBuf, chunk_size: u64, access: Access) -> Result<Self> {
        let file = proftool_input::file(&path).map_err(Error::io(&path))?;
        let file_size = file.metadata().map_err(Error::io(&path))?.len();
        Ok(Self {
            window: Vec::new(),
            position: 0,
            order: ByteOrder::Little,
            events_due: 0,
            window_offset: 0,
            chunk_end: 0,
            chunk_size,
            state: State::BetweenChunks,
            path,
            file: access.keep_open.then_some(file),
            file_size,
            access,
        })
    }

    /// The position in the file.
    pub(crate) fn offset(&self) -> u64 {
        self.window_offset + self.position as u64
    }

    /// The next `N` bytes, if they are at hand.
    #[inline(always)]
    pub(crate) fn peek<const N: usize>(&self) -> Option<&[u8; N]> {
        self.window.get(self.position..)?.first_chunk()
    }

    /// The bytes at hand, or none in a big-endian chunk.
    #[inline(always)]
    pub(crate) fn little_endian_window(&self) -> &[u8] {
        self.window.get(self.position..).filter(|_| self.order == ByteOrder::Little).unwrap_or(&[])
    }

    #[inline(always)]
    pub(crate) fn skip(&mut self, count: usize) {
        self.position += count;
    }

    /// Moves to the next record and gives its type byte, or `None` at the end of the file.
    pub(crate) fn next_kind(&mut self) -> Result<Option<u8>> {
        loop {
            match self.state {
                State::Ended => return Ok(None),
                State::AfterDamage if self.chunk_end >= self.file_size => return Ok(None),
                State::BetweenChunks | State::AfterDamage => self.enter_chunk()?,
                State::InChunk => match self.require(1)?[0] {
                    tag::END_OF_CHUNK => self.leave_chunk(State::BetweenChunks)?,
                    tag::END_OF_FILE => self.leave_chunk(State::Ended)?,
                    kind @ ..=tag::LAST_RESERVED => {
                        return Err(self.damaged(format_args!("{kind} is not a record type")));
                    }
                    kind => return Ok(Some(kind)),
                },
            }
        }
    }

    fn enter_chunk(&mut self) -> Result<()> {
        self.window_offset = self.chunk_end;
        self.chunk_end += self.chunk_size;
        let header = self.require(CHUNK_HEADER_SIZE)?;
        let (tag::CHUNK_HEADER, Some(order)) = (header[0], ByteOrder::from_mark(header[1])) else {
            return Err(self.damaged("no chunk header where a chunk must start"));
        };
        let (first, last) = (order.read_u64(&header[2..]), order.read_u64(&header[10..]));
        self.events_due = last.saturating_add(1).saturating_sub(first).min(self.chunk_size) as i64;
        self.order = order;
        self.state = State::InChunk;
        self.skip(CHUNK_HEADER_SIZE);
        Ok(())
    }

    fn leave_chunk(&mut self, next: State) -> Result<()> {
        // Zeroed blocks, as a crashed file system leaves, would otherwise pass for padding.
        if self.events_due > 0 {
            let missing = self.events_due;
            return Err(self.damaged(format_args!("the chunk ends {missing} events before its header says")));
        }
        if next == State::Ended && self.chunk_end < self.file_size {
            return Err(self.damaged("an end marker, with more chunks after it"));
        }
        self.drop_window(next);
        Ok(())
    }

    fn drop_window(&mut self, next: State) {
        self.window_offset = self.offset();
        self.window.clear();
        self.position = 0;
        self.state = next;
        if next == State::Ended {
            (self.window, self.file) = (Vec::new(), None);
        }
    }

    /// Takes the record at the current position. `is_bare` tells the types that have no length.
    #[inline(always)]
    pub(crate) fn frame(&mut self, is_bare: impl Fn(u8) -> bool) -> Result<Frame> {
        let header = self.require(2)?;
        let (kind, size) = (header[0], header[1]);
        let (header_size, length) = match (is_bare(kind), size) {
            (true, ESCAPE) => (1, 1),
            (true, ..=8) => (1, 1 + usize::from(size)),
            (true, _) => return Err(self.damaged(Fault::IntegerSize(size))),
            (false, ESCAPE) => (10, self.long_length()?),
            (false, _) => (2, size.into()),
        };
        self.require(usize::from(header_size) + length)?;
        let start = self.position + usize::from(header_size);
        self.position = start + length;
        Ok(Frame { kind, header_size, start, length })
    }

    fn long_length(&mut self) -> Result<usize> {
        let order = self.order;
        let length = order.read_u64(&self.require(10)?[2..]);
        Ok(length.min(self.chunk_size) as usize)
    }

    #[inline(always)]
    pub(crate) fn decoder(&self, frame: Frame) -> Decoder<'_> {
        Decoder::new(&self.window[frame.start..], frame.length, self.order)
    }

    /// A record's fields as they are on disk.
    pub(crate) fn raw_fields(&self, frame: Frame) -> &[u8] {
        &self.window[frame.start..][..frame.length]
    }

    /// The next `count` bytes or more.
    #[inline(always)]
    pub(crate) fn require(&mut self, count: usize) -> Result<&[u8]> {
        if self.window.len() - self.position < count {
            self.fetch(count)?;
        }
        Ok(&self.window[self.position..])
    }

    #[cold]
    fn fetch(&mut self, count: usize) -> Result<()> {
        let offset = self.offset();
        if offset + count as u64 > self.chunk_end {
            return Err(self.damaged("a record runs past the end of its chunk"));
        }
        if offset + count as u64 > self.file_size {
            self.drop_window(State::Ended);
            return Err(Error::Truncated { path: self.path.clone(), offset: self.file_size });
        }
        let kept = self.window.len() - self.position;
        self.window.copy_within(self.position.., 0);
        (self.window_offset, self.position) = (offset, 0);
        let available = self.chunk_end.min(self.file_size) - offset;
        self.window.resize(count.max(self.access.window).min(available as usize), 0);
        self.read_window_from(kept).map_err(|cause| {
            self.drop_window(State::Ended);
            Error::Io { path: self.path.clone(), cause }
        })
    }

    fn read_window_from(&mut self, start: usize) -> io::Result<()> {
        let mut file = self.file.take().map_or_else(|| proftool_input::file(&self.path), Ok)?;
        file.seek(SeekFrom::Start(self.window_offset + start as u64))?;
        file.read_exact(&mut self.window[start..])?;
        self.file = self.access.keep_open.then_some(file);
        Ok(())
    }

    /// Reports broken framing at the current position, and gives up the rest of the chunk.
    #[cold]
    pub(crate) fn damaged(&mut self, cause: impl Display) -> Error {
        self.drop_window(State::AfterDamage);
        Error::Damaged { path: self.path.clone(), offset: self.offset(), cause: cause.to_string() }
    }

    /// Reports a record whose fields are wrong. The next record can still be read.
    #[cold]
    pub(crate) fn bad_record(&self, frame: Frame, cause: impl Display) -> Error {
        Error::Damaged {
            path: self.path.clone(),
            offset: self.window_offset + (frame.start - usize::from(frame.header_size)) as u64,
            cause: format!("record of type {}: {cause}", frame.kind),
        }
    }
}
