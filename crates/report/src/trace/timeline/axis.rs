//! One axis of time for ranks whose clocks may disagree.

use std::collections::BTreeMap;

use proftool_analysis::Summary;
use proftool_trace::{Definitions, Outcome};

/// With more steps, only every so many are marked.
const MAX_STEPS: usize = 5_000;

/// Its 0 is the first moment of the run.
pub(in crate::trace) struct Axis {
    offsets: BTreeMap<u32, i64>,
    first: i64,
    last: i64,
    steps: BTreeMap<u64, [u64; 2]>,
}

impl Axis {
    pub(in crate::trace) fn new(definitions: &Definitions, summary: &Outcome<Summary>) -> Self {
        let offsets = summary.output.waits.ranks.iter().map(|row| (row.rank, row.clock_offset_ns)).collect();
        let mut axis = Self { offsets, first: 0, last: 0, steps: BTreeMap::new() };
        let spans = summary.coverage.locations.iter().filter_map(|covered| {
            let (offset, (first, last)) = (axis.offset(definitions[covered.location].rank), covered.span?);
            Some((first.saturating_add(offset), last.saturating_add(offset)))
        });
        (axis.first, axis.last) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();

        let ranks = summary.coverage.ranks(definitions);
        for step in definitions.steps.iter().filter(|step| step.rank.is_none_or(|rank| ranks.contains(&rank)))
        {
            let [start, end] = [step.span.start(), step.span.end()].map(|&ns| axis.place(step.rank, ns));
            if start < end {
                let span = axis.steps.entry(step.number).or_insert([start, end]);
                *span = [span[0].min(start), span[1].max(end)];
            }
        }
        axis
    }

    /// Where a time on a rank's own clock is.
    pub(in crate::trace) fn place(&self, rank: Option<u32>, ns: i64) -> u64 {
        ns.saturating_add(self.offset(rank)).clamp(self.first, self.last).abs_diff(self.first)
    }

    pub(in crate::trace) fn step(&self, number: u64) -> Option<[u64; 2]> {
        self.steps.get(&number).copied()
    }

    pub(super) fn offset(&self, rank: Option<u32>) -> i64 {
        rank.and_then(|rank| self.offsets.get(&rank)).copied().unwrap_or(0)
    }

    pub(super) fn origin(&self) -> i64 {
        self.first
    }

    pub(super) fn duration(&self) -> u64 {
        self.last.abs_diff(self.first)
    }

    pub(super) fn steps(&self) -> Vec<[u64; 3]> {
        let marked = self.steps.iter().step_by(self.steps.len().div_ceil(MAX_STEPS).max(1));
        marked.map(|(&number, &[start, end])| [number, start, end]).collect()
    }
}
