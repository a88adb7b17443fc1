//! Which training step a moment belongs to.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use proftool_trace::Definitions;

/// A step's number and its time. Those of one rank are in order and do not overlap.
pub(crate) type StepSpan = (u64, Range<i64>);

pub(crate) struct Steps(BTreeMap<Option<u32>, Vec<StepSpan>>);

impl Steps {
    /// A device is still at work on one step when its host begins the next. That time is the earlier step's.
    pub(crate) fn new(definitions: &Definitions) -> Self {
        let mut by_rank: BTreeMap<_, Vec<StepSpan>> = BTreeMap::new();
        for step in &definitions.steps {
            by_rank.entry(step.rank).or_default().push((step.number, *step.span.start()..*step.span.end()));
        }
        for steps in by_rank.values_mut() {
            steps.sort_by_key(|(_, span)| span.start);
            let mut taken_until = i64::MIN;
            for (_, span) in steps {
                span.start = span.start.max(taken_until);
                span.end = span.end.max(span.start);
                taken_until = span.end;
            }
        }
        Self(by_rank)
    }

    pub(crate) fn of(&self, rank: u32) -> &[StepSpan] {
        self.0.get(&Some(rank)).or(self.0.get(&None)).map_or(&[], Vec::as_slice)
    }
}

/// A step that holds for all ranks counts once for each.
pub(crate) fn count_on_all_ranks(definitions: &Definitions) -> usize {
    let rank_count = BTreeSet::from_iter(definitions.locations().iter().filter_map(|at| at.rank)).len();
    definitions.steps.iter().map(|step| if step.rank.is_some() { 1 } else { rank_count }).sum()
}

#[inline]
pub(crate) fn step_at(steps: &[StepSpan], time: i64) -> Option<u64> {
    let (number, span) = steps.get(steps.partition_point(|(_, span)| span.end <= time))?;
    span.contains(&time).then_some(*number)
}

/// The steps that a stretch of time reaches into, each with the nanoseconds that it has there.
#[inline]
pub(crate) fn split(steps: &[StepSpan], stretch: Range<i64>) -> impl Iterator<Item = (u64, u64)> {
    let later = &steps[steps.partition_point(|(_, span)| span.end <= stretch.start)..];
    later.iter().take_while(move |(_, span)| span.start < stretch.end).map(move |(number, span)| {
        (*number, span.end.min(stretch.end).abs_diff(span.start.max(stretch.start)))
    })
}
