//! A host's time, in and out of communication calls.

use std::collections::BTreeMap;

use proftool_trace::{
    Batch, Coverage, Definitions, Error, EventKind, LocationId, LocationKind, Pass, RegionKind, Spill,
};

use super::RankBreakdown;
use crate::sieve::Sieve;
use crate::steps::{StepSpan, Steps};
use crate::tape::{MergedTapes, Tape, TapeWriter};

pub(crate) struct HostPass<'a> {
    definitions: &'a Definitions,
    steps: &'a Steps,
    spill: &'a Spill,
    calls: Sieve,
    /// How many threads each rank has.
    threads: BTreeMap<u32, usize>,
}

/// The communication of one thread.
pub(crate) struct HostState<'a> {
    location: LocationId,
    steps: &'a [StepSpan],
    /// The open communication calls, and when the outermost began.
    depth: u32,
    since: i64,
    times: RankBreakdown,
    /// Where a rank has several threads, their calls may overlap, and are kept to be added up together.
    calls: Option<TapeWriter<'a>>,
}

/// A thread's calls: added up in `times`, or else each with its start and length in `calls`.
pub(crate) struct HostThread {
    location: LocationId,
    times: RankBreakdown,
    calls: Result<Tape, Error>,
}

impl<'a> HostPass<'a> {
    pub(super) fn new(definitions: &'a Definitions, steps: &'a Steps, spill: &'a Spill) -> Self {
        let mut threads = BTreeMap::new();
        let all = definitions.locations().iter().filter(|location| location.kind == LocationKind::Thread);
        all.filter_map(|thread| thread.rank).for_each(|rank| *threads.entry(rank).or_default() += 1);
        Self {
            definitions,
            steps,
            spill,
            calls: Sieve::new(definitions, &[RegionKind::Communication], false),
            threads,
        }
    }
}

impl<'a> Pass for HostPass<'a> {
    type State = Option<HostState<'a>>;
    type Output = Vec<HostThread>;

    fn begin(&self, location: LocationId) -> Self::State {
        let definition = &self.definitions[location];
        let rank = definition.rank.filter(|_| definition.kind == LocationKind::Thread)?;
        let times = RankBreakdown { rank, ..RankBreakdown::default() };
        let calls = (self.threads[&rank] > 1).then(|| TapeWriter::new(self.spill));
        Some(HostState { location, steps: self.steps.of(rank), depth: 0, since: 0, times, calls })
    }

    fn consume(&self, state: &mut Self::State, batch: &Batch) {
        let Some(HostState { steps, depth, since, times, calls, .. }) = state else { return };
        self.calls.for_each(batch, |event| {
            if matches!(event.kind, EventKind::Enter(_)) {
                *since = if *depth == 0 { event.time } else { *since };
                *depth += 1;
                return;
            }
            *depth -= 1;
            match (*depth, &mut *calls) {
                (0, Some(calls)) => {
                    calls.begin_record(*since);
                    calls.put(event.time.abs_diff(*since));
                }
                (0, None) => {
                    times.book(steps, *since..event.time, |activity, ns| activity.communication_ns += ns)
                }
                _ => {}
            }
        });
    }

    fn finish(&self, state: Self::State) -> Self::Output {
        Vec::from_iter(state.map(|HostState { location, times, calls, .. }| HostThread {
            location,
            times,
            calls: calls.map_or(Ok(Tape::default()), TapeWriter::finish),
        }))
    }

    fn merge(&self, mut left: Self::Output, right: Self::Output) -> Self::Output {
        left.extend(right);
        left
    }
}

/// The threads of one rank.
#[derive(Default)]
struct Host {
    times: RankBreakdown,
    calls: Vec<Tape>,
    /// The first and last time of each.
    spans: Vec<(i64, i64)>,
}

/// A rank communicates while any of its threads does. One that never does is represented by its longest thread.
pub(super) fn ranks(
    threads: Vec<HostThread>,
    steps: &Steps,
    coverage: &Coverage,
    spill: &Spill,
) -> Result<Vec<RankBreakdown>, Error> {
    let spans: BTreeMap<_, _> =
        coverage.locations.iter().filter_map(|at| Some((at.location, at.span?))).collect();
    let mut hosts = BTreeMap::<u32, Host>::new();
    for HostThread { location, times, calls } in threads {
        let Some(&span) = spans.get(&location) else { continue };
        let host = hosts.entry(times.rank).or_insert_with(|| Host { times, ..Host::default() });
        host.calls.push(calls?);
        host.spans.push(span);
    }
    hosts.into_iter().map(|(rank, host)| host.add_up(steps.of(rank), spill)).collect()
}

impl Host {
    fn add_up(self, steps: &[StepSpan], spill: &Spill) -> Result<RankBreakdown, Error> {
        let Self { mut times, calls, spans } = self;
        let (mut calls, mut counted_until) = (MergedTapes::new(&calls, spill)?, i64::MIN);
        while let Some((start, _, call)) = calls.next_record()? {
            let end = start.wrapping_add_unsigned(call.get());
            if end > counted_until {
                times.book(steps, start.max(counted_until)..end, |activity, ns| {
                    activity.communication_ns += ns
                });
                counted_until = end;
            }
        }
        let span = if times.total.communication_ns > 0 {
            spans.into_iter().reduce(|all, own| (all.0.min(own.0), all.1.max(own.1)))
        } else {
            spans.into_iter().rev().max_by_key(|&(first, last)| last.abs_diff(first))
        };
        let (first, last) = span.unwrap_or_default();
        times.book(steps, first..last, |activity, ns| {
            activity.span_ns = ns;
            activity.compute_ns = ns.saturating_sub(activity.communication_ns);
        });
        Ok(times)
    }
}
