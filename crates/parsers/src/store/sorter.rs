//! An external merge sort of records, in many buckets at once.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use proftool_trace::{Block, Error, Spill, Wants};

use super::record::{Head, Reader, Writer};
use crate::Options;
use crate::meaning::Patterns;

/// How much a sorter grows between two looks at the budget, and so the least size of a run.
const CLAIM_SIZE: usize = 256 << 10;
/// Keeps the offsets into a bucket's extras within 32 bits.
const MAX_HELD: usize = 2 << 30;

/// The memory and the temporary files that the stores of one run share.
pub(crate) struct Budget {
    pub(super) wants: Wants,
    pub(super) is_shard: bool,
    pub(super) communication: Patterns,
    pub(super) cancellation: proftool_trace::Cancellation,
    /// Sealed locations, which take a quarter of the memory.
    pub(super) sealed: Spill,
    /// Sorted runs, which exist only because memory ran out.
    runs: Spill,
    /// Unsorted records take another quarter, and sorting them needs as much again.
    unsorted_limit: usize,
    unsorted: AtomicUsize,
}

impl Budget {
    pub(crate) fn new(options: &Options) -> Arc<Self> {
        let quarter = options.memory_budget / 4;
        Arc::new(Self {
            wants: options.wants,
            is_shard: options.shard.is_some(),
            communication: Patterns::new(&options.communication),
            cancellation: options.cancellation.clone(),
            sealed: Spill::new(quarter),
            runs: Spill::new(0),
            unsorted_limit: quarter.try_into().unwrap_or(usize::MAX),
            unsorted: AtomicUsize::new(0),
        })
    }
}

pub(super) struct Sorter {
    budget: Arc<Budget>,
    buckets: Vec<Bucket>,
    held: usize,
    /// The part of `held` that the budget knows of.
    claimed: usize,
    /// Kept for [`finish`](Self::finish), so that adding a record cannot fail.
    failure: Option<Error>,
}

#[derive(Default)]
pub(super) struct Bucket {
    /// Each head, with the bounds of its extras.
    entries: Vec<(Head, u32, u32)>,
    extras: Vec<u8>,
    runs: Vec<Vec<Block>>,
    /// The greatest end.
    pub(super) last: Option<i64>,
}

impl Sorter {
    pub(super) fn new(budget: &Arc<Budget>) -> Self {
        Self { budget: Arc::clone(budget), buckets: Vec::new(), held: 0, claimed: 0, failure: None }
    }

    #[inline]
    pub(super) fn push(&mut self, bucket: u32, head: Head, write_extras: impl FnOnce(&mut Vec<u8>)) {
        if bucket as usize >= self.buckets.len() {
            self.buckets.resize_with(bucket as usize + 1, Bucket::default);
        }
        let Bucket { entries, extras, last, .. } = &mut self.buckets[bucket as usize];
        *last = (*last).max(Some(head.end));
        let first = extras.len();
        write_extras(extras);
        entries.push((head, first as u32, extras.len() as u32));
        self.held += size_of::<(Head, u32, u32)>() + extras.len() - first;
        if self.held - self.claimed >= CLAIM_SIZE {
            self.claim();
        }
    }

    pub(super) fn last(&self, bucket: u32) -> Option<i64> {
        self.buckets.get(bucket as usize)?.last
    }

    /// The buckets up to the last that has records. They count against the budget until released.
    pub(super) fn finish(&mut self) -> Result<Vec<Bucket>, Error> {
        self.failure.take().map_or_else(|| Ok(std::mem::take(&mut self.buckets)), Err)
    }

    #[cold]
    fn claim(&mut self) {
        let Budget { unsorted, unsorted_limit, .. } = &*self.budget;
        let growth = self.held - std::mem::replace(&mut self.claimed, self.held);
        let total = unsorted.fetch_add(growth, Ordering::Relaxed) + growth;
        // A sorter that holds little would only write tiny runs, and free nothing.
        let fair_share = unsorted_limit / (4 * rayon::current_num_threads());
        if (total > *unsorted_limit && self.held >= fair_share) || self.held > MAX_HELD {
            let spilled = self.buckets.iter_mut().try_for_each(|bucket| bucket.spill(&self.budget.runs));
            self.failure = self.failure.take().or(spilled.err());
            self.release();
        }
    }

    pub(super) fn release(&mut self) {
        self.budget.unsorted.fetch_sub(self.claimed, Ordering::Relaxed);
        (self.held, self.claimed) = (0, 0);
    }
}

impl Drop for Sorter {
    fn drop(&mut self) {
        self.release();
    }
}

impl Bucket {
    /// Gives the records in order, and those that tie in the order in which they were added.
    pub(super) fn drain(
        mut self,
        budget: &Budget,
        mut consume: impl FnMut(&Head, &[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        budget.cancellation.check()?;
        if self.runs.is_empty() {
            return self.drain_memory(consume);
        }
        self.spill(&budget.runs)?;
        let mut readers: Vec<_> = self.runs.iter().map(|run| Reader::new(&budget.runs, run)).collect();
        let mut heads = readers.iter_mut().map(Reader::next).collect::<Result<Vec<_>, _>>()?;
        let mut queue: BinaryHeap<_> = heads
            .iter()
            .enumerate()
            .filter_map(|(run, head)| Some(Reverse(((*head)?.order(), run))))
            .collect();
        while let Some(mut first) = queue.peek_mut() {
            let run = first.0.1;
            heads[run].iter().try_for_each(|head| consume(head, readers[run].extras()))?;
            heads[run] = readers[run].next()?;
            match heads[run] {
                Some(head) => first.0.0 = head.order(),
                None => drop(PeekMut::pop(first)),
            }
        }
        Ok(())
    }

    fn spill(&mut self, spill: &Spill) -> Result<(), Error> {
        if !self.entries.is_empty() {
            let mut writer = Writer::default();
            self.drain_memory(|head, extras| writer.write(spill, head, extras))?;
            self.runs.push(writer.finish(spill)?);
        }
        Ok(())
    }

    fn drain_memory(
        &mut self,
        mut consume: impl FnMut(&Head, &[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (mut entries, extras) = (std::mem::take(&mut self.entries), std::mem::take(&mut self.extras));
        entries.sort_by_key(|(head, ..)| head.order());
        entries
            .iter()
            .try_for_each(|(head, first, last)| consume(head, &extras[*first as usize..*last as usize]))
    }
}
