//! Sorts any number of small records in fixed memory, through a temporary file.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

/// The size of a run that is sorted in memory.
const RUN_BYTES: usize = 4 << 20;
/// What the runs of a merge share for reading ahead.
const MERGE_BYTES: usize = 1 << 20;

/// Sorted runs of records of `N` words, in a file that has no name.
pub(super) struct Sorter<const N: usize> {
    /// The file, and the positions of the records of each run.
    runs: Mutex<(File, Vec<Range<u64>>)>,
}

impl<const N: usize> Sorter<N> {
    const RECORD_BYTES: usize = size_of::<[u64; N]>();

    pub(super) fn new(folder: &Path) -> io::Result<Self> {
        Ok(Self { runs: Mutex::new((tempfile::tempfile_in(folder)?, Vec::new())) })
    }

    /// Adds a record to a buffer of the caller's, and stores that when it is full.
    #[inline]
    pub(super) fn push(&self, buffer: &mut Vec<[u64; N]>, record: [u64; N]) -> io::Result<()> {
        buffer.push(record);
        if buffer.len() < RUN_BYTES / Self::RECORD_BYTES { Ok(()) } else { self.store(buffer) }
    }

    /// Stores a buffer as a run, and empties it.
    pub(super) fn store(&self, buffer: &mut Vec<[u64; N]>) -> io::Result<()> {
        if buffer.is_empty() {
            return Ok(());
        }
        // Records with one first word mostly come in order, which a stable sort keeps and then finds.
        buffer.sort_by_key(|record| record[0]);
        buffer.chunk_by_mut(|one, other| one[0] == other[0]).for_each(<[_]>::sort);
        let (file, runs) = &mut *self.runs.lock().unwrap_or_else(PoisonError::into_inner);
        let first = file.seek(SeekFrom::End(0))? / Self::RECORD_BYTES as u64;
        file.write_all(bytemuck::cast_slice(buffer.as_flattened()))?;
        runs.push(first..first + buffer.len() as u64);
        buffer.clear();
        Ok(())
    }

    /// All stored records.
    pub(super) fn sorted(&self) -> io::Result<Sorted<'_, N>> {
        self.merge(self.runs())
    }

    /// The stored records whose first word is in `keys`.
    pub(super) fn sorted_within(&self, keys: Range<u64>) -> io::Result<Sorted<'_, N>> {
        let narrow = |run: Range<u64>| Ok(self.search(run.clone(), keys.start)?..self.search(run, keys.end)?);
        self.merge(self.runs().into_iter().map(narrow).collect::<io::Result<_>>()?)
    }

    fn runs(&self) -> Vec<Range<u64>> {
        self.runs.lock().unwrap_or_else(PoisonError::into_inner).1.clone()
    }

    /// The position of the first record of `run` that starts with `key` or more.
    fn search(&self, mut run: Range<u64>, key: u64) -> io::Result<u64> {
        let mut record = [[0; N]];
        let mut is_below = |position| self.read(position, &mut record).map(|()| record[0][0] < key);
        // Most runs hold nothing of the keys.
        if !is_below(run.start)? {
            return Ok(run.start);
        }
        if is_below(run.end - 1)? {
            return Ok(run.end);
        }
        while !run.is_empty() {
            let middle = run.start.midpoint(run.end);
            run = if is_below(middle)? { middle + 1..run.end } else { run.start..middle };
        }
        Ok(run.start)
    }

    fn read(&self, position: u64, records: &mut [[u64; N]]) -> io::Result<()> {
        let (file, _) = &mut *self.runs.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(position * Self::RECORD_BYTES as u64))?;
        file.read_exact(bytemuck::cast_slice_mut(records.as_flattened_mut()))
    }

    fn merge(&self, mut runs: Vec<Range<u64>>) -> io::Result<Sorted<'_, N>> {
        runs.retain(|run| !run.is_empty());
        let read_ahead = (MERGE_BYTES / Self::RECORD_BYTES / runs.len().max(1)).clamp(16, 1024) as u64;
        let mut runs: Vec<_> = runs.into_iter().map(|unread| Run { unread, ahead: Vec::new() }).collect();
        let mut heads = BinaryHeap::new();
        for (index, run) in runs.iter_mut().enumerate() {
            heads.extend(run.pop(self, read_ahead)?.map(|record| Reverse((record, index))));
        }
        Ok(Sorted { sorter: self, runs, heads, read_ahead })
    }
}

struct Run<const N: usize> {
    unread: Range<u64>,
    /// The next records, the first last.
    ahead: Vec<[u64; N]>,
}

impl<const N: usize> Run<N> {
    #[inline]
    fn pop(&mut self, sorter: &Sorter<N>, read_ahead: u64) -> io::Result<Option<[u64; N]>> {
        if self.ahead.is_empty() && !self.unread.is_empty() {
            let count = read_ahead.min(self.unread.end - self.unread.start);
            self.ahead.resize(count as usize, [0; N]);
            sorter.read(self.unread.start, &mut self.ahead)?;
            self.ahead.reverse();
            self.unread.start += count;
        }
        Ok(self.ahead.pop())
    }
}

pub(super) struct Sorted<'a, const N: usize> {
    sorter: &'a Sorter<N>,
    runs: Vec<Run<N>>,
    heads: BinaryHeap<Reverse<([u64; N], usize)>>,
    read_ahead: u64,
}

impl<const N: usize> Sorted<'_, N> {
    /// Takes the least record, if there is one and it is wanted.
    #[inline]
    pub(super) fn next_if(
        &mut self,
        is_wanted: impl FnOnce(&[u64; N]) -> bool,
    ) -> io::Result<Option<[u64; N]>> {
        let Some(mut head) = self.heads.peek_mut().filter(|head| is_wanted(&head.0.0)) else {
            return Ok(None);
        };
        let Reverse((record, run)) = *head;
        match self.runs[run].pop(self.sorter, self.read_ahead)? {
            Some(next) => head.0.0 = next,
            None => _ = PeekMut::pop(head),
        }
        Ok(Some(record))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_merge_whole_or_by_key() {
        let sorter = Sorter::new(&std::env::temp_dir()).unwrap();
        let mut records: Vec<_> = (0..20_000u64).map(|index| [index * 7919 % 101, index]).collect();
        records.chunks(6000).for_each(|run| sorter.store(&mut run.to_vec()).unwrap());
        records.sort_unstable();
        let drain = |mut sorted: Sorted<'_, 2>| {
            Vec::from_iter(std::iter::from_fn(|| sorted.next_if(|_| true).unwrap()))
        };
        assert!(drain(sorter.sorted().unwrap()) == records);
        for keys in [0..1, 40..43, 100..200, 101..102] {
            let expected: Vec<_> =
                records.iter().copied().filter(|record| keys.contains(&record[0])).collect();
            assert!(drain(sorter.sorted_within(keys).unwrap()) == expected);
        }
    }
}
