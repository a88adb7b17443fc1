//! The longest calls of a lane. A caller is never shorter than its callee, so they nest without gaps.

use std::cmp::Reverse;

use proftool_trace::RegionId;
use serde::Serialize;

use crate::trace::regions::Regions;

/// Deeper calls are in the strip alone.
const MAX_DEPTH: usize = 128;

/// By start, callers first: the time since the previous start, the length, the depth and the region.
#[derive(Serialize)]
pub(super) struct Calls(Vec<[u64; 4]>);

impl Calls {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }
}

pub(super) struct LongestCalls {
    limit: usize,
    /// Up to twice the limit.
    kept: Vec<Call>,
    /// A shorter call cannot be among the longest.
    least_ns: u64,
    count: u64,
}

/// The order of the fields is that of priority.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Call {
    length_ns: Reverse<u64>,
    depth: u32,
    start: i64,
    region: RegionId,
}

impl LongestCalls {
    pub(super) fn new(limit: u64) -> Self {
        Self { limit: limit.max(1) as usize, kept: Vec::new(), least_ns: 0, count: 0 }
    }

    #[inline]
    pub(super) fn add(&mut self, region: RegionId, depth: usize, start: i64, end: i64) {
        self.count += 1;
        let length_ns = end.abs_diff(start);
        if length_ns >= self.least_ns && depth < MAX_DEPTH {
            self.kept.push(Call { length_ns: Reverse(length_ns), depth: depth as u32, start, region });
            if self.kept.len() == 2 * self.limit {
                self.prune();
            }
        }
    }

    fn prune(&mut self) {
        if self.kept.len() > self.limit {
            self.least_ns = self.kept.select_nth_unstable(self.limit).1.length_ns.0;
            self.kept.truncate(self.limit);
        }
    }

    /// All calls, kept or not.
    pub(super) fn count(&self) -> u64 {
        self.count
    }

    pub(super) fn finish(mut self, place: impl Fn(i64) -> u64, regions: &Regions) -> Calls {
        self.prune();
        // At one start and depth, calls of no length come before the one that lasts.
        self.kept.sort_unstable_by_key(|call| (call.start, call.depth, call.length_ns.0, call.region));
        let mut previous = 0;
        let encode = |call: &Call| {
            let start = place(call.start);
            let gap = start - std::mem::replace(&mut previous, start);
            [gap, call.length_ns.0, call.depth.into(), regions.position(call.region).into()]
        };
        Calls(self.kept.iter().map(encode).collect())
    }
}
