//! Sequences of bytes that move to a temporary file when memory runs out.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::Error;

/// A budget of memory, and the file that takes what does not fit.
///
/// The file is in the system's temporary folder (`TMPDIR`) and has no name, so it is gone however
/// the process ends.
#[derive(Debug)]
pub struct Spill {
    room: AtomicU64,
    file: Mutex<Option<File>>,
}

/// Bytes that a [`Spill`] keeps, in memory or on disk.
#[derive(Debug)]
pub struct Block(Place);

#[derive(Debug)]
enum Place {
    Memory(Box<[u8]>),
    File { offset: u64, length: usize },
}

impl Block {
    /// The bytes, unless they are on disk and need [`Spill::load`].
    #[inline]
    pub fn in_memory(&self) -> Option<&[u8]> {
        match &self.0 {
            Place::Memory(bytes) => Some(bytes),
            Place::File { .. } => None,
        }
    }
}

impl Spill {
    /// Keeps the first `budget` bytes in memory.
    pub fn new(budget: u64) -> Self {
        Self { room: AtomicU64::new(budget), file: Mutex::new(None) }
    }

    /// Keeps a copy of `bytes`.
    pub fn store(&self, bytes: &[u8]) -> Result<Block, Error> {
        let take = |room: u64| room.checked_sub(bytes.len() as u64);
        if self.room.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take).is_ok() {
            return Ok(Block(Place::Memory(bytes.into())));
        }
        self.with_file(|file| {
            let offset = file.seek(SeekFrom::End(0))?;
            file.write_all(bytes)?;
            Ok(Block(Place::File { offset, length: bytes.len() }))
        })
    }

    /// The bytes of a block that this spill stored.
    pub fn load<'a>(&self, block: &'a Block) -> Result<Cow<'a, [u8]>, Error> {
        match block.0 {
            Place::Memory(ref bytes) => Ok(Cow::Borrowed(bytes)),
            Place::File { offset, length } => self.with_file(|file| {
                let mut bytes = vec![0; length];
                file.seek(SeekFrom::Start(offset))?;
                file.read_exact(&mut bytes)?;
                Ok(Cow::Owned(bytes))
            }),
        }
    }

    fn with_file<T>(&self, work: impl FnOnce(&mut File) -> io::Result<T>) -> Result<T, Error> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let result = match &mut *file {
            Some(file) => work(file),
            None => tempfile::tempfile().and_then(|new| work(file.insert(new))),
        };
        result.map_err(|cause| Error::Spill { folder: std::env::temp_dir(), cause })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_past_the_budget_come_back_from_disk() {
        let spill = Spill::new(5);
        let texts = ["abc", "defg", "hi", "jklmn"];
        let blocks = texts.map(|text| spill.store(text.as_bytes()).unwrap());
        assert_eq!(
            blocks.each_ref().map(|block| matches!(block.0, Place::Memory(_))),
            [true, false, true, false]
        );
        assert_eq!(blocks.each_ref().map(|block| spill.load(block).unwrap()), texts.map(str::as_bytes));
    }
}
