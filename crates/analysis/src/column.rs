//! Long lists of small rows that are read in any order, and move to disk when memory runs out.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use bytemuck::{CheckedBitPattern, NoUninit};
use proftool_trace::{Block, Error, Spill};

/// A block is then a few KiB, which is about the least that a disk reads.
pub(crate) const ROWS_PER_BLOCK: usize = 256;
/// About 12 MiB for each thread. The analyses move through time, so they need a block or two of each location.
const CACHED_BLOCKS: usize = 2048;

/// Tells the columns apart in the cache.
static NEXT_ID: AtomicU64 = AtomicU64::new(1);

thread_local! {
    static CACHE: RefCell<Vec<CachedBlock>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Default)]
struct CachedBlock {
    column: u64,
    number: usize,
    bytes: Vec<u8>,
}

/// Where columns keep their rows. It remembers the first failure, so that a loop over rows need not check each.
pub(crate) struct Shelf<'a> {
    spill: &'a Spill,
    failure: Mutex<Option<Error>>,
}

impl<'a> Shelf<'a> {
    pub(crate) fn new(spill: &'a Spill) -> Self {
        Self { spill, failure: Mutex::new(None) }
    }

    pub(crate) fn budget(&self) -> usize {
        self.spill.budget().try_into().unwrap_or(usize::MAX)
    }

    /// Call this after each stage. Rows that were lost read as their default.
    pub(crate) fn check(&self) -> Result<(), Error> {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(Ok(()), Err)
    }

    fn keep_failure<T>(&self, result: Result<T, Error>) -> Option<T> {
        let keep =
            |error| _ = self.failure.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
        result.map_err(keep).ok()
    }
}

pub(crate) struct Column<'a, T> {
    shelf: &'a Shelf<'a>,
    id: u64,
    blocks: Vec<Option<Block>>,
    /// The rows that do not fill a block yet.
    tail: Vec<T>,
    len: usize,
}

impl<'a, T: NoUninit + CheckedBitPattern + Default> Column<'a, T> {
    pub(crate) fn new(shelf: &'a Shelf<'a>) -> Self {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self { shelf, id, blocks: Vec::new(), tail: Vec::new(), len: 0 }
    }

    pub(crate) fn of(shelf: &'a Shelf<'a>, rows: &[T]) -> Self {
        let mut column = Self { len: rows.len(), ..Self::new(shelf) };
        rows.chunks(ROWS_PER_BLOCK).for_each(|rows| column.blocks.push(store(shelf, rows)));
        column
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn push(&mut self, row: T) {
        self.tail.push(row);
        self.len += 1;
        if self.tail.len() == ROWS_PER_BLOCK {
            self.blocks.push(store(self.shelf, &self.tail));
            self.tail.clear();
        }
    }

    /// Lets the last rows count towards the budget too. Nothing may be pushed afterwards.
    pub(crate) fn sealed(mut self) -> Self {
        let tail = std::mem::take(&mut self.tail);
        self.blocks.extend((!tail.is_empty()).then(|| store(self.shelf, &tail)));
        self
    }

    #[inline(always)]
    pub(crate) fn get(&self, index: usize) -> T {
        let (number, row) = (index / ROWS_PER_BLOCK, index % ROWS_PER_BLOCK);
        match self.blocks.get(number) {
            Some(Some(block)) => match block.in_memory() {
                Some(bytes) => read(bytes, row),
                None => self.get_from_disk(block, number, row),
            },
            _ => self.tail.get(row).copied().unwrap_or_default(),
        }
    }

    #[inline]
    pub(crate) fn iter(&self) -> Rows<'_, 'a, T> {
        self.iter_from(0)
    }

    #[inline]
    pub(crate) fn iter_from(&self, first: usize) -> Rows<'_, 'a, T> {
        Rows { column: self, bytes: &[], beyond: first }
    }

    /// The rows of a block that is in memory, from `index` on.
    #[inline(always)]
    fn bytes_from(&self, index: usize) -> Option<&[u8]> {
        let bytes = self.blocks.get(index / ROWS_PER_BLOCK)?.as_ref()?.in_memory()?;
        bytes.get(index % ROWS_PER_BLOCK * size_of::<T>()..)
    }

    /// Quick for a few rows, which mostly lie in one block.
    #[inline(always)]
    pub(crate) fn for_each_in(&self, rows: Range<usize>, mut visit: impl FnMut(T)) {
        match self.bytes_from(rows.start).and_then(|bytes| bytes.get(..rows.len() * size_of::<T>())) {
            Some(bytes) => bytes.chunks_exact(size_of::<T>()).for_each(|row| visit(read(row, 0))),
            None => rows.for_each(|index| visit(self.get(index))),
        }
    }

    /// The number of rows for which `is_before` holds, which must all come first. It is quick if that is
    /// `at_most` or a little less.
    #[inline]
    pub(crate) fn count_before(&self, at_most: usize, is_before: impl Fn(T) -> bool) -> usize {
        let (mut low, mut high, mut stride) = (at_most, at_most, 1);
        while low > 0 && !is_before(self.get(low - 1)) {
            (high, low, stride) = (low - 1, low.saturating_sub(stride), 2 * stride);
        }
        while low < high {
            let middle = low.midpoint(high);
            if is_before(self.get(middle)) { low = middle + 1 } else { high = middle }
        }
        low
    }

    #[inline(never)]
    fn get_from_disk(&self, block: &Block, number: usize, row: usize) -> T {
        CACHE.with_borrow_mut(|cache| {
            cache.resize_with(CACHED_BLOCKS, CachedBlock::default);
            // An odd factor keeps neighbouring columns from taking each other's places.
            let cached = &mut cache[(self.id as usize).wrapping_mul(37).wrapping_add(number) % CACHED_BLOCKS];
            if (cached.column, cached.number) != (self.id, number) {
                let bytes = self.shelf.keep_failure(self.shelf.spill.load(block)).unwrap_or_default();
                *cached = CachedBlock { column: self.id, number, bytes: bytes.into_owned() };
            }
            read(&cached.bytes, row)
        })
    }
}

/// The rows of a column, in order.
pub(crate) struct Rows<'c, 'a, T> {
    column: &'c Column<'a, T>,
    /// The next rows, as far as their block goes, and the index of the row after those.
    bytes: &'c [u8],
    beyond: usize,
}

impl<T: NoUninit + CheckedBitPattern + Default> Rows<'_, '_, T> {
    #[inline(always)]
    fn peek(&mut self) -> Option<T> {
        if self.bytes.is_empty() { self.peek_beyond() } else { Some(read(self.bytes, 0)) }
    }

    #[inline(never)]
    fn peek_beyond(&mut self) -> Option<T> {
        let row = (self.beyond < self.column.len).then(|| self.column.get(self.beyond))?;
        self.bytes = self.column.bytes_from(self.beyond).unwrap_or_default();
        self.beyond += self.bytes.len() / size_of::<T>();
        Some(row)
    }

    #[inline(always)]
    pub(crate) fn next_if(&mut self, is_wanted: impl FnOnce(&T) -> bool) -> Option<T> {
        let row = self.peek().filter(is_wanted)?;
        match self.bytes.get(size_of::<T>()..) {
            Some(rest) => self.bytes = rest,
            None => self.beyond += 1,
        }
        Some(row)
    }
}

impl<T: NoUninit + CheckedBitPattern + Default> Iterator for Rows<'_, '_, T> {
    type Item = T;

    #[inline(always)]
    fn next(&mut self) -> Option<T> {
        self.next_if(|_| true)
    }
}

fn store<T: NoUninit>(shelf: &Shelf<'_>, rows: &[T]) -> Option<Block> {
    shelf.keep_failure(shelf.spill.store(bytemuck::cast_slice(rows)))
}

#[inline(always)]
fn read<T: CheckedBitPattern + Default>(bytes: &[u8], row: usize) -> T {
    let bytes = bytes.get(row * size_of::<T>()..(row + 1) * size_of::<T>());
    bytes.and_then(|bytes| bytemuck::checked::try_pod_read_unaligned(bytes).ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_come_back_from_memory_and_from_disk() {
        let spill = Spill::new(3000);
        let shelf = Shelf::new(&spill);
        let mut column = Column::new(&shelf);
        (0..1000u64).for_each(|row| column.push(3 * row));
        assert_eq!(column.get(999), 2997);
        let column = column.sealed();
        for first in [0, 250, 256, 999, 1000] {
            assert!(column.iter_from(first).eq((first as u64..1000).map(|row| 3 * row)));
        }
        let mut across_blocks = Vec::new();
        column.for_each_in(254..258, |row| across_blocks.push(row));
        assert_eq!(across_blocks, [762, 765, 768, 771]);
        for limit in [0, 1, 3, 4, 1500, 2997, 2998] {
            assert_eq!(column.count_before(1000, |row| row < limit), limit.div_ceil(3) as usize);
        }
        shelf.check().unwrap();
    }
}
