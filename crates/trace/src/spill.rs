//! Sequences of bytes that move to a temporary file when memory runs out.

use std::borrow::Cow;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use crate::Error;
use crate::spill_file::SpillFile;

/// An analysis keeps one part in so many of the whole budget in memory. A parser that sorts needs the rest.
const PARTS_OF_BUDGET: u64 = 2;
/// The tables of an analysis may take as much again, and this much more.
const TABLE_SLACK: u64 = 96 << 20;

/// A budget of memory, and the file that takes what does not fit.
///
/// The file is in the system's temporary folder (`TMPDIR`) and has no name, so it is gone however
/// the process ends. A block that is dropped gives its memory back, and the last one on disk frees the file.
#[derive(Debug)]
pub struct Spill {
    budget: u64,
    /// What has been counted for tables, and the most that they may take.
    table_bytes: AtomicU64,
    table_limit: u64,
    room: Arc<AtomicU64>,
    file: Mutex<Weak<SpillFile>>,
}

/// Bytes that a [`Spill`] keeps, in memory or on disk.
#[derive(Debug)]
pub struct Block(Place);

#[derive(Debug)]
enum Place {
    Memory { bytes: Box<[u8]>, room: Arc<AtomicU64> },
    File { file: Arc<SpillFile>, offset: u64, length: usize },
}

impl Block {
    /// The bytes, unless they are on disk and need [`Spill::load`].
    #[inline]
    pub fn in_memory(&self) -> Option<&[u8]> {
        match &self.0 {
            Place::Memory { bytes, .. } => Some(bytes),
            Place::File { .. } => None,
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Place::Memory { bytes, room } = &self.0 {
            room.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        }
    }
}

impl Spill {
    /// Keeps up to `budget` bytes in memory at a time.
    pub fn new(budget: u64) -> Self {
        let (room, file) = (Arc::new(budget.into()), Mutex::default());
        Self { budget, table_bytes: 0.into(), table_limit: u64::MAX, room, file }
    }

    /// The spill of an analysis that shares `whole_budget` with its parser.
    pub(crate) fn within(whole_budget: u64, limits_tables: bool) -> Self {
        let budget = whole_budget / PARTS_OF_BUDGET;
        Self { table_limit: if limits_tables { budget + TABLE_SLACK } else { u64::MAX }, ..Self::new(budget) }
    }

    /// The bytes that it keeps in memory at most.
    pub fn budget(&self) -> u64 {
        self.budget
    }

    /// Counts a table that cannot move to disk. It fails past the limit of a [strict](crate::Context::limit_memory)
    /// budget. `rows` is a noun in the plural.
    pub fn count_table(&self, count: usize, rows: &'static str, bytes_each: u64) -> Result<(), Error> {
        let bytes = count as u64 * bytes_each;
        let missing_bytes =
            (self.table_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes).saturating_sub(self.table_limit);
        match missing_bytes {
            0 => Ok(()),
            _ => Err(Error::TablesTooLarge {
                count,
                rows,
                budget: (self.budget + missing_bytes) * PARTS_OF_BUDGET,
            }),
        }
    }

    /// Keeps a copy of `bytes`.
    pub fn store(&self, bytes: &[u8]) -> Result<Block, Error> {
        let take = |room: u64| room.checked_sub(bytes.len() as u64);
        if self.room.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take).is_ok() {
            return Ok(Block(Place::Memory { bytes: bytes.into(), room: self.room.clone() }));
        }
        let file = self.shared_file().map_err(failure)?;
        let offset = file.append(bytes).map_err(failure)?;
        Ok(Block(Place::File { file, offset, length: bytes.len() }))
    }

    /// The bytes of a block that this spill stored.
    pub fn load<'a>(&self, block: &'a Block) -> Result<Cow<'a, [u8]>, Error> {
        match &block.0 {
            Place::Memory { bytes, .. } => Ok(Cow::Borrowed(bytes)),
            Place::File { file, offset, length } => {
                file.read(*offset, *length).map(Cow::Owned).map_err(failure)
            }
        }
    }

    /// The file of the blocks that are on disk, or a new one if none is.
    fn shared_file(&self) -> io::Result<Arc<SpillFile>> {
        let mut current = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(file) = current.upgrade() {
            return Ok(file);
        }
        let file = Arc::new(SpillFile::new()?);
        *current = Arc::downgrade(&file);
        Ok(file)
    }
}

fn failure(cause: io::Error) -> Error {
    Error::Spill { folder: std::env::temp_dir(), cause }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_past_the_budget_come_back_from_disk() {
        let spill = Spill::new(5);
        let texts = ["abc", "defg", "hi", "jklmn"];
        let blocks = texts.map(|text| spill.store(text.as_bytes()).unwrap());
        assert_eq!(blocks.each_ref().map(|block| block.in_memory().is_some()), [true, false, true, false]);
        assert_eq!(blocks.each_ref().map(|block| spill.load(block).unwrap()), texts.map(str::as_bytes));
    }

    #[test]
    fn dropped_blocks_give_back_their_memory_and_their_file() {
        let spill = Spill::new(5);
        drop([spill.store(b"abcde").unwrap(), spill.store(b"on disk").unwrap()]);
        assert!(spill.file.lock().unwrap().upgrade().is_none());
        let [first, second] = [b"fghij", b"klmno"].map(|bytes| spill.store(bytes).unwrap());
        assert_eq!((first.in_memory(), second.in_memory()), (Some(&b"fghij"[..]), None));
        assert_eq!(*spill.load(&second).unwrap(), *b"klmno");
    }
}
