//! Walks the fields of protobuf messages in a file, without holding the messages.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::path::Path;

const BUFFER_SIZE: usize = 64 << 10;
const MAX_VARINT_BYTES: u32 = 10;

pub(super) enum Value {
    Number(u64),
    /// Where the content is in the file.
    Bytes(Range<u64>),
}

pub(super) struct Fields {
    file: BufReader<File>,
    position: u64,
    pub(super) length: u64,
    scratch: Vec<u8>,
}

impl Fields {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let file = proftool_input::file(path)?;
        let length = file.metadata()?.len();
        Ok(Self {
            file: BufReader::with_capacity(BUFFER_SIZE, file),
            position: 0,
            length,
            scratch: Vec::new(),
        })
    }

    /// Takes the first field, with its number, off what is left of a message.
    #[inline]
    pub(super) fn next(&mut self, rest: &mut Range<u64>) -> io::Result<Option<(u64, Value)>> {
        if rest.is_empty() {
            return Ok(None);
        }
        self.go_to(rest.start)?;
        let key = self.varint()?;
        let (number, length) = match key & 7 {
            0 => (Some(self.varint()?), 0),
            1 => (None, 8),
            2 => (None, self.varint()?),
            5 => (None, 4),
            _ => return Err(damage(rest.start, "this is no field of protobuf")),
        };
        let content = self.position..self.position.saturating_add(length);
        if content.end > rest.end {
            let error =
                damage(rest.start, format!("a part of {length} bytes begins, which goes past the end"));
            return Err(if rest.end == self.length {
                io::Error::new(io::ErrorKind::UnexpectedEof, error)
            } else {
                error
            });
        }
        rest.start = content.end;
        Ok(Some((key >> 3, number.map_or(Value::Bytes(content), Value::Number))))
    }

    /// Adds a message's fields to `message`.
    #[inline]
    pub(super) fn merge(&mut self, at: Range<u64>, message: &mut impl prost::Message) -> io::Result<()> {
        let start = at.start;
        self.with_bytes(at, |bytes| message.merge(bytes))?.map_err(|cause| damage(start, cause))
    }

    pub(super) fn decode<M: prost::Message + Default>(&mut self, at: Range<u64>) -> io::Result<M> {
        let mut message = M::default();
        self.merge(at, &mut message).map(|()| message)
    }

    pub(super) fn text(&mut self, at: Range<u64>) -> io::Result<String> {
        self.with_bytes(at, |bytes| String::from_utf8_lossy(bytes).into_owned())
    }

    #[inline]
    fn with_bytes<T>(&mut self, at: Range<u64>, read: impl FnOnce(&[u8]) -> T) -> io::Result<T> {
        self.go_to(at.start)?;
        let length = (at.end - at.start) as usize;
        if let Some(bytes) = self.file.buffer().get(..length) {
            return Ok(read(bytes));
        }
        self.scratch.resize(length, 0);
        self.file.read_exact(&mut self.scratch)?;
        self.position = at.end;
        Ok(read(&self.scratch))
    }

    #[inline]
    fn go_to(&mut self, position: u64) -> io::Result<()> {
        self.file.seek_relative(position.wrapping_sub(std::mem::replace(&mut self.position, position)) as i64)
    }

    #[inline]
    fn varint(&mut self) -> io::Result<u64> {
        let mut value = 0;
        for index in 0..MAX_VARINT_BYTES {
            let &byte = self.file.fill_buf()?.first().ok_or(io::ErrorKind::UnexpectedEof)?;
            self.file.consume(1);
            self.position += 1;
            value |= u64::from(byte & 0x7f) << (7 * index);
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(damage(self.position, "a number has no end"))
    }
}

fn damage(position: u64, cause: impl std::fmt::Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("at byte {position}: {cause}"))
}
