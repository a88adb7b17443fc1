//! A host's time, in and out of communication calls.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use proftool_trace::{Batch, Coverage, Definitions, EventKind, LocationId, LocationKind, Pass, RegionKind};

use super::RankBreakdown;
use crate::sieve::Sieve;
use crate::steps::{StepSpan, Steps};

pub(crate) struct HostPass<'a> {
    definitions: &'a Definitions,
    steps: &'a Steps,
    calls: Sieve,
}

/// The communication of one thread.
pub(crate) struct HostState<'a> {
    location: LocationId,
    steps: &'a [StepSpan],
    /// The open communication calls, and when the outermost began.
    depth: u32,
    since: i64,
    times: RankBreakdown,
}

impl<'a> HostPass<'a> {
    pub(super) fn new(definitions: &'a Definitions, steps: &'a Steps) -> Self {
        Self { definitions, steps, calls: Sieve::new(definitions, &[RegionKind::Communication], false) }
    }
}

impl<'a> Pass for HostPass<'a> {
    type State = Option<HostState<'a>>;
    type Output = Vec<(LocationId, RankBreakdown)>;

    fn begin(&self, location: LocationId) -> Self::State {
        let definition = &self.definitions[location];
        let rank = definition.rank.filter(|_| definition.kind == LocationKind::Thread)?;
        let times = RankBreakdown { rank, ..RankBreakdown::default() };
        Some(HostState { location, steps: self.steps.of(rank), depth: 0, since: 0, times })
    }

    fn consume(&self, state: &mut Self::State, batch: &Batch) {
        let Some(HostState { steps, depth, since, times, .. }) = state else { return };
        self.calls.for_each(batch, |event| {
            if matches!(event.kind, EventKind::Enter(_)) {
                *since = if *depth == 0 { event.time } else { *since };
                *depth += 1;
            } else {
                *depth -= 1;
                if *depth == 0 {
                    times.book(steps, *since..event.time, |activity, ns| activity.communication_ns += ns);
                }
            }
        });
    }

    fn finish(&self, state: Self::State) -> Self::Output {
        state.map(|state| (state.location, state.times)).into_iter().collect()
    }

    fn merge(&self, mut left: Self::Output, right: Self::Output) -> Self::Output {
        left.extend(right);
        left
    }
}

/// A rank is represented by the thread that communicates most or, if none does, that runs longest.
pub(super) fn ranks(
    definitions: &Definitions,
    threads: Vec<(LocationId, RankBreakdown)>,
    steps: &Steps,
    coverage: &Coverage,
) -> Vec<RankBreakdown> {
    let spans: BTreeMap<_, _> =
        coverage.locations.iter().filter_map(|at| Some((at.location, at.span?))).collect();
    let mut threads: Vec<_> = threads
        .into_iter()
        .filter_map(|(location, mut times)| {
            let &(first, last) = spans.get(&location)?;
            times.book(steps.of(definitions[location].rank?), first..last, |activity, ns| {
                activity.span_ns = ns;
                activity.compute_ns = ns.saturating_sub(activity.communication_ns);
            });
            Some(times)
        })
        .collect();
    threads.sort_by_key(|times| (times.rank, Reverse((times.total.communication_ns, times.total.span_ns))));
    threads.dedup_by_key(|times| times.rank);
    threads
}
