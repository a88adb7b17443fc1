//! The chain of work that decides how long a run takes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use proftool_trace::{
    Batch, Error, EventKind, LocationId, LocationKind, Outcome, Pass, RegionId, Selection, Source, Spill, run,
};
use rustc_hash::FxHashMap;

use crate::Wait;
use crate::dependencies::{Graph, WaitKind, WaitState};
use crate::study::{Study, study};
use crate::times::total;
use crate::traffic::TrafficPass;
use crate::workload::Workload;

/// The regions on the critical path.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CriticalPath {
    /// The longest first.
    pub regions: Vec<PathRegion>,
    /// The same, added up over the ranks.
    pub totals: Vec<PathTotal>,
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

/// The time that the critical path spends in one region, on whichever rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PathTotal {
    /// The innermost region, or `None` for the time outside all.
    pub region: Option<RegionId>,
    /// The exclusive time.
    pub time_ns: u64,
    /// How much more that is than the mean rank spends there, apart from waiting. Even work would win it.
    pub imbalance_ns: u64,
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

/// Finds the critical path, in two reads.
///
/// `spill` is as for [`waits`](crate::waits), and `progress` as for [`run`].
pub fn critical_path(
    source: &dyn Source,
    selection: &Selection,
    spill: &Spill,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<CriticalPath>, Error> {
    let definitions = source.definitions();
    definitions.require_events()?;
    study(source, selection, None::<TrafficPass>, spill, progress, |_, study| {
        let (segments, latency_ns) = walk(&study);
        let mut by_location = vec![Vec::new(); definitions.locations().len()];
        for (segment, caller) in segments.iter().zip(callers_of(study.graph, &segments)) {
            by_location[segment.location.index()].push((*segment, caller));
        }
        let mut sums: BTreeMap<_, u64> = BTreeMap::new();
        for (location, region, ns) in run(source, study.selection, &PathPass(&by_location), progress)?.output
        {
            let location = &definitions[location];
            let sum = sums.entry((location.rank, location.kind == LocationKind::Stream, region)).or_default();
            *sum = sum.saturating_add(ns);
        }
        let row =
            |((rank, is_on_device, region), time_ns)| PathRegion { region, rank, is_on_device, time_ns };
        let mut regions: Vec<_> = sums.into_iter().map(row).filter(|row| row.time_ns > 0).collect();
        regions.sort_by_key(|row| (Reverse(row.time_ns), row.region.map(|region| &definitions[region].name)));
        Ok(CriticalPath { totals: add_up(&regions, &study), regions, segments, latency_ns })
    })
}

/// For each segment of a thread, the region in which another thread of its rank waits for it, as `backward()` waits
/// for the thread of the backward pass. What it does outside any region of its own is that region's.
fn callers_of(graph: &Graph<'_>, segments: &[Segment]) -> Vec<Option<RegionId>> {
    let threads = (0..).zip(&graph.tracks).filter(|(_, track)| !track.facts.is_stream);
    let threads = FxHashMap::from_iter(threads.map(|(number, track)| (track.location, number)));
    let caller = |segment: &Segment| {
        let own = graph.track(*threads.get(&segment.location)?);
        let middle = own.clock.correct(segment.start_ns.midpoint(segment.end_ns));
        let others = graph.tracks_of(own.rank).iter().filter(|other| other.location != own.location);
        others.filter(|other| other.facts.has_worked && !other.facts.is_stream).find_map(|other| {
            let begun = other.waits.count_before(other.waits.len(), |wait| wait.start <= middle);
            let wait = other.waits.get(begun.checked_sub(1)?);
            let is_for_it = wait.kind == WaitKind::HandOff
                && wait.end >= middle
                && graph.track(wait.cause.track).location == own.location;
            graph.paths.region(other.call(wait.call).path()).filter(|_| is_for_it)
        })
    };
    segments.iter().map(caller).collect()
}

fn add_up(regions: &[PathRegion], study: &Study<'_>) -> Vec<PathTotal> {
    let (graph, workload) = (study.graph, Workload::new(study.graph, &study.windows));
    let ranks =
        Vec::from_iter((0..).zip(&graph.plan.ranks).filter(|&(index, _)| study.windows.has_rank(index)));
    let mut mean_ns: FxHashMap<Option<RegionId>, u64> = FxHashMap::default();
    for (_, rank) in &ranks {
        // Of a rank's threads that run a region, the mean one counts.
        let mut of_rank: FxHashMap<_, (u64, BTreeSet<usize>)> = FxHashMap::default();
        for track in rank.tracks.clone() {
            for (path, time) in &workload.tracks[track].paths {
                let (ns, tracks) = of_rank.entry(graph.paths.region(*path)).or_default();
                *ns = ns.saturating_add(time.ns);
                tracks.extend(Some(track).filter(|&track| !graph.tracks[track].facts.is_stream));
            }
        }
        for (region, (ns, tracks)) in of_rank {
            *mean_ns.entry(region).or_default() += ns / (tracks.len().max(1) * ranks.len()) as u64;
        }
    }
    let mut sums: BTreeMap<_, u64> = BTreeMap::new();
    regions.iter().for_each(|row| *sums.entry(row.region).or_default() += row.time_ns);
    // Start-up is outside the run, and has no mean to compare with.
    let imbalance =
        |region, time_ns: u64| mean_ns.get(&region).map_or(0, |&mean_ns| time_ns.saturating_sub(mean_ns));
    let row = |(region, time_ns)| PathTotal { region, time_ns, imbalance_ns: imbalance(region, time_ns) };
    let mut totals = Vec::from_iter(sums.into_iter().map(row));
    totals.sort_by_key(|row| Reverse(row.time_ns));
    totals
}

/// When the cause of a wait came, but no later than the wait's end: clocks may still contradict each other.
fn cause_time(graph: &Graph<'_>, wait: &WaitState) -> i64 {
    graph.track(wait.cause.track).call(wait.cause.call).enter.min(wait.end)
}

/// The waits within the selection, by location and end.
pub(crate) fn list_waits(study: &Study<'_>) -> Vec<Wait> {
    let (graph, mut waits) = (study.graph, Vec::new());
    for (number, track) in (0..).zip(&graph.tracks) {
        let window = study.windows.of(number);
        for wait in track.waits.iter() {
            let (cause, came) = (graph.track(wait.cause.track), cause_time(graph, &wait));
            // Before a location's first event, nothing says since when it has waited.
            let start = if wait.length_ns() == 0 { came } else { wait.start };
            let (start, end) = (start.max(window.start), wait.end.min(window.end));
            waits.extend((start < end).then(|| Wait {
                location: track.location,
                start_ns: track.clock.own(start),
                end_ns: track.clock.own(end),
                cause: cause.location,
                cause_ns: cause.clock.own(came.min(end)),
            }));
        }
    }
    waits.sort_by_key(|wait| (wait.location, wait.end_ns));
    waits
}

/// Goes back from the end of the run, and at the end of each wait changes to what was waited for.
///
/// Gives the segments in order, and the time between them.
pub(crate) fn walk(study: &Study<'_>) -> (Vec<Segment>, u64) {
    let graph = study.graph;
    // What is left to walk of each selected track. Nothing is walked twice, even where clocks contradict each other.
    let mut unwalked = BTreeMap::from_iter(study.spans());
    let mut unused = Vec::from_iter(graph.tracks.iter().map(|track| track.waits.len()));
    let last = |tracks: &mut dyn Iterator<Item = u32>| {
        tracks
            .filter_map(|track| Some((unwalked.get(&track)?.end, Reverse(track))))
            .max()
            .map(|(time, Reverse(track))| (track, time))
    };
    let mut here =
        last(&mut graph.closing_tracks().into_iter()).or_else(|| last(&mut unwalked.keys().copied()));
    let (mut segments, mut latency_ns) = (Vec::new(), 0u64);
    while let Some((number, time)) = here.take() {
        let (track, span, unused) =
            (graph.track(number), unwalked[&number].clone(), &mut unused[number as usize]);
        let end = time.clamp(span.start, span.end);
        let began = track.waits.count_before(*unused, |wait| wait.start < end || wait.end <= end);
        let mut earlier = (0..began)
            .rev()
            .map(|index| (index, track.waits.get(index)))
            .take_while(|(_, wait)| wait.end >= span.start);
        let start = match earlier.find(|(_, wait)| unwalked.contains_key(&wait.cause.track)) {
            Some((index, wait)) => {
                let (start, came) = (wait.end.min(end), cause_time(graph, &wait).min(end));
                (*unused, here) = (index, Some((wait.cause.track, came)));
                latency_ns = latency_ns
                    .saturating_add(start.abs_diff(came.max(unwalked[&wait.cause.track].start).min(start)));
                start
            }
            None => {
                // With no record of what started it, a thread or a stream is put down to its rank's first thread.
                let first = graph.plan.ranks[track.rank as usize].tracks.start as u32;
                let began_earlier = unwalked.get(&first).is_some_and(|first| first.start < span.start);
                here = (began_earlier && !graph.track(first).facts.is_stream).then_some((first, span.start));
                span.start
            }
        };
        unwalked.insert(number, span.start..start);
        let (start_ns, end_ns) = (track.clock.own(start), track.clock.own(end));
        segments.extend((start_ns < end_ns).then_some(Segment {
            location: track.location,
            start_ns,
            end_ns,
        }));
    }
    segments.reverse();
    (segments, latency_ns)
}

/// Charges the segments, which are listed by location, to the regions that run in them, or else to their callers.
struct PathPass<'a>(&'a [Vec<(Segment, Option<RegionId>)>]);

struct PathState<'a> {
    location: LocationId,
    /// Those that reach past `now`.
    segments: &'a [(Segment, Option<RegionId>)],
    now: i64,
    open: Vec<RegionId>,
    sums: FxHashMap<Option<RegionId>, u64>,
}

impl PathState<'_> {
    fn advance(&mut self, time: i64) {
        while let Some(&(segment, caller)) =
            self.segments.first().filter(|(segment, _)| segment.start_ns < time)
        {
            let ns = segment.end_ns.min(time).abs_diff(segment.start_ns.max(self.now));
            *self.sums.entry(self.open.last().copied().or(caller)).or_default() += ns;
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
