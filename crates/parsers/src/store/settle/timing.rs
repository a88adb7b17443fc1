//! What the times of two ranks' calls say about whether they are the same collectives.
//!
//! No member can leave a collective before the last has come, and all leave it at about the same time.

use crate::store::Part;
use crate::store::record::Head;

/// Devices leave one collective within a few microseconds, and a host's clock places them about as well.
pub(super) const TOGETHER_NS: u64 = 10_000;
/// Enough calls for a steady median.
pub(super) const SAMPLE_SIZE: usize = 256;
/// Fewer rounds than this show no pattern.
pub(super) const MIN_ROUNDS: usize = 3;

/// The time in a call or a kernel, on the clock of the run.
#[derive(Clone, Copy)]
pub(super) struct Stay {
    pub(super) start: i64,
    pub(super) end: i64,
}

impl Stay {
    pub(super) fn new(head: &Head, part: &Part) -> Self {
        Self {
            start: head.start.saturating_add(part.offset_ns),
            end: head.end.saturating_add(part.offset_ns),
        }
    }

    pub(super) fn length(self) -> u64 {
        self.end.abs_diff(self.start)
    }

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.start.max(other.start) <= self.end.min(other.end).saturating_add_unsigned(TOGETHER_NS)
    }
}

/// The position of the item that ends nearest to `time`. The items are in the order of their ends.
pub(super) fn nearest_end<T>(items: &[T], time: i64, end: impl Fn(&T) -> i64) -> Option<usize> {
    let after = items.partition_point(|item| end(item) < time);
    (after.saturating_sub(1)..items.len().min(after + 1)).min_by_key(|&at| end(&items[at]).abs_diff(time))
}

/// The median of some times, and their median distance from it.
#[derive(Clone, Copy)]
pub(super) struct Spread {
    pub(super) median: i64,
    pub(super) scatter: u64,
}

impl Spread {
    fn new(times: impl Iterator<Item = i64>) -> Self {
        let mut times = Vec::from_iter(times.take(SAMPLE_SIZE));
        times.sort_unstable();
        let median = times.get(times.len() / 2).copied().unwrap_or(0);
        times.sort_unstable_by_key(|time| time.abs_diff(median));
        Self { median, scatter: times.get(times.len() / 2).map_or(0, |time| time.abs_diff(median)) }
    }

    /// Of the time by which the second rank leaves after the first, when calls are paired in order.
    pub(super) fn of_lags(first: &[Stay], second: &[Stay]) -> Self {
        Self::new(first.iter().zip(second).map(|(first, second)| second.end.saturating_sub(first.end)))
    }

    /// Of the time from the end of one call to the end of the next.
    pub(super) fn of_rounds(stays: &[Stay]) -> Self {
        Self::of_lags(stays, stays.get(1..).unwrap_or_default())
    }
}
