//! The chain of work that decides how long a run takes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use proftool_trace::{
    Batch, Coverage, Definitions, Error, EventKind, LocationId, LocationKind, Outcome, Pass, RegionId,
    Selection, Source, Spill, Wants, run,
};
use rustc_hash::FxHashMap;

use crate::times::total;
use crate::{Wait, Waits, summary_with_timeline};

/// The regions on the critical path.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CriticalPath {
    /// The longest first.
    pub regions: Vec<PathRegion>,
    /// The path itself, from the start of the run to its end.
    pub segments: Vec<Segment>,
    /// The time in which the path is on its way from one location to another, as from a launch to its kernel.
    pub latency_ns: u64,
}

/// The time that the critical path spends in one region on one rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PathRegion {
    /// The innermost region, or `None` for the time outside all.
    pub region: Option<RegionId>,
    /// The world rank.
    pub rank: Option<u32>,
    /// Whether it runs on an accelerator.
    pub is_on_device: bool,
    /// The exclusive time.
    pub time_ns: u64,
}

/// A stretch of the critical path on one location, on that location's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Segment {
    /// Where it is.
    pub location: LocationId,
    /// From when.
    pub start_ns: i64,
    /// Until when.
    pub end_ns: i64,
}

impl CriticalPath {
    /// Its whole length.
    pub fn length_ns(&self) -> u64 {
        total(self.regions.iter().map(|row| row.time_ns).chain([self.latency_ns]))
    }
}

/// Finds the critical path, in two reads. Every wait is kept in memory, in 32 bytes.
///
/// `spill` is as for [`waits`](crate::waits), and `progress` as for [`run`].
pub fn critical_path(
    source: &dyn Source,
    selection: &Selection,
    spill: &Spill,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<CriticalPath>, Error> {
    let definitions = source.definitions();
    let mut outcome = summary_with_timeline(source, selection, spill, progress)?;
    let segments = std::mem::take(&mut outcome.output.timeline.critical_path);
    let latency_ns = outcome.output.timeline.latency_ns;

    let mut by_location = vec![Vec::new(); definitions.locations().len()];
    segments.iter().for_each(|segment| by_location[segment.location.index()].push(*segment));
    let mut sums: BTreeMap<_, u64> = BTreeMap::new();
    for (location, region, ns) in run(source, selection, &PathPass(&by_location), progress)?.output {
        let location = &definitions[location];
        let sum = sums.entry((location.rank, location.kind == LocationKind::Stream, region)).or_default();
        *sum = sum.saturating_add(ns);
    }
    let row = |((rank, is_on_device, region), time_ns)| PathRegion { region, rank, is_on_device, time_ns };
    let mut regions: Vec<_> = sums.into_iter().map(row).filter(|row| row.time_ns > 0).collect();
    regions.sort_by_key(|row| (Reverse(row.time_ns), row.region.map(|region| &definitions[region].name)));
    Ok(outcome.map(|_, _| CriticalPath { regions, segments, latency_ns }))
}

/// Goes back from the end of the run, and at the end of each wait changes to what was waited for.
///
/// `waits` is sorted by location and end. Gives the segments in order, and the time between them.
pub(crate) fn walk(
    definitions: &Definitions,
    coverage: &Coverage,
    ranks: &Waits,
    waits: &[Wait],
) -> (Vec<Segment>, u64) {
    let works = |location: LocationId| {
        matches!(definitions[location].kind, LocationKind::Thread | LocationKind::Stream)
    };
    let covered = coverage.locations.iter().filter(|at| works(at.location));
    let mut spans: BTreeMap<_, _> = covered.filter_map(|at| Some((at.location, at.span?))).collect();
    let offset = |location: LocationId| ranks.clock_offset_ns(definitions[location].rank);
    let main_threads = main_threads(definitions);

    let last =
        spans.iter().rev().max_by_key(|&(&location, &(_, last))| last.saturating_add(offset(location)));
    let mut here = last.map(|(&location, &(_, last))| (location, last));
    let (mut segments, mut latency_ns) = (Vec::new(), 0u64);
    // Each wait is used once, so the walk ends even where clocks contradict each other.
    let mut unused_before: FxHashMap<LocationId, usize> = FxHashMap::default();
    while let Some((location, time)) = here.take() {
        let Some(&(first, unwalked_until)) = spans.get(&location) else { break };
        let end_ns = time.clamp(first, unwalked_until);
        let limit = unused_before.entry(location).or_insert(waits.len());
        let mut earlier = waits
            [..waits[..*limit].partition_point(|wait| (wait.location, wait.end_ns) <= (location, end_ns))]
            .iter()
            .enumerate()
            .rev()
            .take_while(|(_, wait)| wait.location == location);
        let start_ns = match earlier.find(|(_, wait)| spans.contains_key(&wait.cause)) {
            Some((index, wait)) => {
                *limit = index;
                here = Some((wait.cause, wait.cause_ns));
                let arrival =
                    wait.cause_ns.saturating_add(offset(wait.cause)).saturating_sub(offset(location));
                latency_ns = latency_ns.saturating_add(wait.end_ns.abs_diff(arrival.min(wait.end_ns)));
                wait.end_ns.max(first)
            }
            None => {
                let main = main_threads.get(&definitions[location].rank);
                let began_earlier =
                    |main: &&LocationId| spans.get(main).is_some_and(|&(began, _)| began < first);
                here = main.filter(began_earlier).map(|&main| (main, first));
                first
            }
        };
        spans.insert(location, (first, start_ns));
        segments.extend((start_ns < end_ns).then_some(Segment { location, start_ns, end_ns }));
    }
    segments.reverse();
    (segments, latency_ns)
}

/// The first thread of each rank.
fn main_threads(definitions: &Definitions) -> FxHashMap<Option<u32>, LocationId> {
    let threads =
        definitions.locations().iter().enumerate().rev().filter(|(_, at)| at.kind == LocationKind::Thread);
    threads.map(|(index, at)| (at.rank, LocationId::from_index(index))).collect()
}

/// Finds where a team's workers begin: until then they wait for the main thread to fork.
pub(crate) struct ForkPass<'a> {
    definitions: &'a Definitions,
    main_threads: FxHashMap<Option<u32>, LocationId>,
}

pub(crate) struct ForkState {
    depth: usize,
    /// The wait that ends with the outermost open region, in case that turns out to be a team's.
    candidate: Wait,
    waits: Vec<Wait>,
}

impl<'a> ForkPass<'a> {
    pub(crate) fn new(definitions: &'a Definitions) -> Self {
        Self { definitions, main_threads: main_threads(definitions) }
    }
}

impl Pass for ForkPass<'_> {
    type State = Option<ForkState>;
    type Output = Vec<Wait>;

    fn wants(&self) -> Wants {
        Wants::MESSAGES
    }

    fn begin(&self, location: LocationId) -> Self::State {
        let cause =
            *self.main_threads.get(&self.definitions[location].rank).filter(|&&main| main != location)?;
        let candidate = Wait { location, start_ns: i64::MAX, end_ns: 0, cause, cause_ns: 0 };
        Some(ForkState { depth: 0, candidate, waits: Vec::new() })
    }

    fn consume(&self, state: &mut Self::State, batch: &Batch) {
        let Some(ForkState { depth, candidate, waits }) = state else { return };
        for event in batch.events() {
            match event.kind {
                EventKind::Enter(_) => {
                    if *depth == 0 {
                        let start_ns = candidate.start_ns.min(event.time);
                        *candidate =
                            Wait { start_ns, end_ns: event.time, cause_ns: event.time, ..*candidate };
                    }
                    *depth += 1;
                }
                EventKind::Leave(_) => {
                    *depth -= 1;
                    candidate.start_ns = if *depth == 0 { event.time } else { candidate.start_ns };
                }
                EventKind::Collective(index)
                    if *depth > 1
                        && self.definitions[batch.collectives()[index as usize].group].is_team
                        && waits.last() != Some(candidate) =>
                {
                    waits.push(*candidate);
                }
                _ => {}
            }
        }
    }

    fn finish(&self, state: Self::State) -> Vec<Wait> {
        state.map(|state| state.waits).unwrap_or_default()
    }

    fn merge(&self, mut left: Vec<Wait>, right: Vec<Wait>) -> Vec<Wait> {
        left.extend(right);
        left
    }
}

/// Charges the segments, which are listed by location, to the regions that run in them.
struct PathPass<'a>(&'a [Vec<Segment>]);

struct PathState<'a> {
    location: LocationId,
    /// Those that reach past `now`.
    segments: &'a [Segment],
    now: i64,
    open: Vec<RegionId>,
    sums: FxHashMap<Option<RegionId>, u64>,
}

impl PathState<'_> {
    fn advance(&mut self, time: i64) {
        while let Some(segment) = self.segments.first().filter(|segment| segment.start_ns < time) {
            let ns = segment.end_ns.min(time).abs_diff(segment.start_ns.max(self.now));
            *self.sums.entry(self.open.last().copied()).or_default() += ns;
            if segment.end_ns > time {
                break;
            }
            self.segments = &self.segments[1..];
        }
        self.now = time;
    }
}

impl<'a> Pass for PathPass<'a> {
    type State = PathState<'a>;
    type Output = Vec<(LocationId, Option<RegionId>, u64)>;

    fn begin(&self, location: LocationId) -> PathState<'a> {
        let segments = &self.0[location.index()];
        PathState { location, segments, now: i64::MIN, open: Vec::new(), sums: FxHashMap::default() }
    }

    fn consume(&self, state: &mut PathState<'a>, batch: &Batch) {
        for event in batch.events() {
            state.advance(event.time);
            match event.kind {
                EventKind::Enter(region) => state.open.push(region),
                EventKind::Leave(_) => _ = state.open.pop(),
                _ => {}
            }
        }
    }

    fn finish(&self, mut state: PathState<'a>) -> Self::Output {
        state.advance(i64::MAX);
        state.sums.into_iter().map(|(region, ns)| (state.location, region, ns)).collect()
    }

    fn merge(&self, mut left: Self::Output, right: Self::Output) -> Self::Output {
        left.extend(right);
        left
    }
}
