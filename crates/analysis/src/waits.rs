//! Who waits for whom, and why.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use proftool_trace::{Error, LocationId, Outcome, PathId, RegionId, Selection, Source, Spill};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::causes::{self, Blame};
use crate::dependencies::{Graph, WaitKind, overlap_ns};
use crate::devices::{self, DeviceLoad};
use crate::steps::{Steps, step_at};
use crate::study::study;
use crate::sums::{self, Sums};
use crate::times::total;
use crate::traffic::TrafficPass;
use crate::unmeasured::{Unmeasured, unmeasured};
use crate::window::Windows;
use crate::workload::Workload;

/// The waiting in a run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Waits {
    /// The selected ranks, in order.
    pub ranks: Vec<RankWaits>,
    /// Where that waiting, and that of any other rank, began on the selected ranks. The costliest first.
    pub causes: Vec<WaitCause>,
    /// What the hosts did while their whole devices were idle, the costliest first. A run whose hosts pass the
    /// messages has none.
    pub idle_causes: Vec<WaitCause>,
    /// The waiting that this input cannot show.
    pub unmeasured: Vec<Unmeasured>,
    /// The messages of the whole trace whose two ends were found.
    pub matched_messages: u64,
    /// The collectives of the whole trace whose traced members were all found.
    pub matched_collectives: u64,
}

/// The waiting that one rank suffered and caused.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RankWaits {
    /// The world rank.
    pub rank: u32,
    /// Numbers the pipeline stages, from 0. Only ranks of one stage are blamed for each other's waiting.
    pub stage: u32,
    /// What it suffered, added over its locations.
    pub times: WaitTimes,
    /// The same, by region and step.
    pub regions: Vec<RegionWaits>,
    /// The same, by call path.
    pub paths: Vec<PathWaits>,
    /// The waiting of other ranks that ended when this one arrived.
    pub caused_ns: u64,
    /// The waiting of other ranks that began with this one, by the region that they waited in. It leaves
    /// out what this rank only passed on, and includes what others passed on from it. Start-up is left out, and
    /// so is the waiting of other pipeline stages and of ranks with no work of their own.
    pub delays: Vec<Delay>,
    /// What was added to its times to bring its clock into line.
    pub clock_offset_ns: i64,
}

/// The waiting of one rank in one region and step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RegionWaits {
    /// The call or kernel.
    pub region: Option<RegionId>,
    /// The training step in which the waits began.
    pub step: Option<u64>,
    /// The waiting.
    pub times: WaitTimes,
}

/// The waiting of one rank on one call path.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PathWaits {
    /// The regions, outermost first.
    pub path: Vec<RegionId>,
    /// The waiting.
    pub times: WaitTimes,
}

/// A call path on which one rank spent more than those that then waited for it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WaitCause {
    /// The world rank.
    pub rank: u32,
    /// The regions, outermost first. There are none for time outside any region, or for start-up.
    pub path: Vec<RegionId>,
    /// Whether it is no work, but that the rank or its tracer started later than the others, or lagged at the end.
    pub is_start_up: bool,
    /// Whether what waited is the rank's own device.
    pub is_of_device: bool,
    /// The waiting of the ranks and threads that waited for it.
    pub direct_ns: u64,
    /// The same, with the waiting that those passed on.
    pub total_ns: u64,
}

/// Time spent waiting, by what for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WaitTimes {
    /// For a send to begin.
    pub late_sender_ns: u64,
    /// For a receive to be posted.
    pub late_receiver_ns: u64,
    /// For other ranks to enter a collective.
    pub collective_ns: u64,
    /// For other threads of the rank to reach a barrier.
    pub thread_barrier_ns: u64,
    /// For another thread of the rank to give up a lock or leave a critical section.
    pub lock_ns: u64,
}

/// The waiting in one region that began with one rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Delay {
    /// The call or kernel that the others waited in.
    pub region: Option<RegionId>,
    /// Their waiting, added up.
    pub waited_ns: u64,
    /// The part of it that reached them through other ranks.
    pub passed_on_ns: u64,
    /// How many ranks waited for it directly.
    pub waiters: u32,
    /// The wall time in which any of those waited.
    pub cost_ns: u64,
    /// How often it was late.
    pub times: u64,
    /// The longest single wait.
    pub worst_ns: u64,
    /// When that began.
    pub worst_at_ns: i64,
}

/// A stretch in which a location could not go on until another did something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Wait {
    /// The location that waited.
    pub location: LocationId,
    /// From when, on its own clock.
    pub start_ns: i64,
    /// Until when.
    pub end_ns: i64,
    /// The location that it waited for.
    pub cause: LocationId,
    /// When that did what was waited for, on its own clock.
    pub cause_ns: i64,
}

impl WaitTimes {
    /// The waiting for other ranks, which leaves out that between threads.
    pub fn for_ranks_ns(&self) -> u64 {
        total([self.late_sender_ns, self.late_receiver_ns, self.collective_ns])
    }

    fn add(&mut self, kind: WaitKind, wait_ns: u64) {
        let sum = match kind {
            WaitKind::LateSender => &mut self.late_sender_ns,
            WaitKind::LateReceiver => &mut self.late_receiver_ns,
            WaitKind::Collective => &mut self.collective_ns,
            WaitKind::ThreadBarrier => &mut self.thread_barrier_ns,
            WaitKind::Lock => &mut self.lock_ns,
            _ => return,
        };
        *sum = sum.saturating_add(wait_ns);
    }
}

impl std::ops::AddAssign for WaitTimes {
    fn add_assign(&mut self, other: Self) {
        self.add(WaitKind::LateSender, other.late_sender_ns);
        self.add(WaitKind::LateReceiver, other.late_receiver_ns);
        self.add(WaitKind::Collective, other.collective_ns);
        self.add(WaitKind::ThreadBarrier, other.thread_barrier_ns);
        self.add(WaitKind::Lock, other.lock_ns);
    }
}

impl RankWaits {
    /// The waiting of other ranks that began with this one.
    pub fn originated_ns(&self) -> u64 {
        total(self.delays.iter().map(|delay| delay.waited_ns))
    }
}

/// Finds who waits for whom, and why. Calls that do not fit in the memory of `spill` go to disk.
///
/// Partners can lie outside any selection, so all of the trace is matched, and the waits within the
/// selection are counted. `progress` is as for [`run`](proftool_trace::run).
pub fn waits(
    source: &dyn Source,
    selection: &Selection,
    spill: &Spill,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<Waits>, Error> {
    let definitions = source.definitions();
    if !sums::has_waits(definitions) {
        definitions.require_events()?;
    }
    study(source, selection, None::<TrafficPass>, spill, progress, |_, study| {
        if let Some(sums) = Sums::new(definitions, study.coverage) {
            return Ok(sums.waits(definitions));
        }
        let (graph, windows) = (study.graph, &study.windows);
        let workload = Workload::new(graph, windows);
        let blame = causes::analyse(graph, windows, &workload)?;
        Ok(Waits::new(graph, windows, &workload, &blame, &devices::analyse(graph, windows, &workload)))
    })
}

/// What the waits of one track add up to.
#[derive(Default)]
struct TrackWaits {
    suffered: FxHashMap<(PathId, Option<u64>), WaitTimes>,
    /// By the track that was waited for.
    caused_ns: FxHashMap<u32, u64>,
}

impl TrackWaits {
    fn new(graph: &Graph<'_>, number: u32, windows: &Windows, steps: &Steps) -> Self {
        let (track, window) = (graph.track(number), windows.of(number));
        let (steps, mut sums) = (steps.of(graph.plan.ranks[track.rank as usize].number), Self::default());
        for wait in track.waits.iter().filter(|wait| wait.kind.is_loss()) {
            let ns @ 1.. = overlap_ns(&(wait.start..wait.end), window) else { continue };
            let step = step_at(steps, track.clock.own(wait.start.max(window.start)));
            sums.suffered.entry((track.call(wait.call).path(), step)).or_default().add(wait.kind, ns);
            let caused_ns = sums.caused_ns.entry(wait.cause.track).or_default();
            *caused_ns = caused_ns.saturating_add(ns);
        }
        sums
    }
}

impl Waits {
    /// What is added to the times of a rank to bring its clock into line.
    pub fn clock_offset_ns(&self, rank: Option<u32>) -> i64 {
        let found = self.ranks.binary_search_by_key(&rank, |row| Some(row.rank));
        found.map_or(0, |index| self.ranks[index].clock_offset_ns)
    }

    pub(crate) fn new(
        graph: &Graph<'_>,
        windows: &Windows,
        workload: &Workload,
        blame: &Blame,
        devices: &[DeviceLoad],
    ) -> Self {
        let steps = Steps::new(graph.definitions);
        let tracks = (0..graph.tracks.len() as u32).into_par_iter();
        let tracks: Vec<_> = tracks.map(|track| TrackWaits::new(graph, track, windows, &steps)).collect();
        let mut ranks =
            Vec::<RankWaits>::from_iter(graph.plan.ranks.iter().zip(blame.delays()).map(|(rank, delays)| {
                let mut by_region: BTreeMap<_, WaitTimes> = BTreeMap::new();
                let (mut by_path, mut times) = (BTreeMap::<_, WaitTimes>::new(), WaitTimes::default());
                for (&(path, step), &waited) in
                    tracks[rank.tracks.clone()].iter().flat_map(|track| &track.suffered)
                {
                    *by_region.entry((graph.paths.region(path), step)).or_default() += waited;
                    *by_path.entry(graph.regions_of(path)).or_default() += waited;
                    times += waited;
                }
                RankWaits {
                    rank: rank.number,
                    stage: rank.stage,
                    times,
                    regions: by_region
                        .into_iter()
                        .map(|((region, step), times)| RegionWaits { region, step, times })
                        .collect(),
                    paths: by_path.into_iter().map(|(path, times)| PathWaits { path, times }).collect(),
                    caused_ns: 0,
                    delays,
                    clock_offset_ns: graph.tracks[rank.tracks.clone()]
                        .first()
                        .map_or(0, |track| track.clock.offset),
                }
            }));
        for (waiter, sums) in graph.tracks.iter().zip(&tracks) {
            let causes = sums.caused_ns.iter().map(|(&track, &ns)| (graph.track(track).rank, ns));
            for (rank, ns) in causes.filter(|&(rank, _)| rank != waiter.rank) {
                ranks[rank as usize].caused_ns = ranks[rank as usize].caused_ns.saturating_add(ns);
            }
        }
        Self {
            ranks: (0..)
                .zip(ranks)
                .filter(|&(index, _)| windows.has_rank(index))
                .map(|(_, row)| row)
                .collect(),
            causes: list_causes(graph, windows, blame),
            idle_causes: list_idle_causes(graph, devices),
            unmeasured: unmeasured(graph, windows, workload, devices),
            matched_messages: graph.matched_messages(),
            matched_collectives: graph.meetings.count(graph, |_| true),
        }
    }
}

fn list_causes(graph: &Graph<'_>, windows: &Windows, blame: &Blame) -> Vec<WaitCause> {
    let mut sums: FxHashMap<(u32, Option<PathId>), [u64; 2]> = FxHashMap::default();
    for (place, charge) in
        blame.charges.iter().filter(|(place, _)| windows.has_rank(graph.track(place.track).rank))
    {
        let [direct_ns, total_ns] = sums.entry((graph.track(place.track).rank, place.path)).or_default();
        *direct_ns = direct_ns.saturating_add(charge.direct_ns.round() as u64);
        *total_ns = total_ns.saturating_add(charge.total_ns.round() as u64);
    }
    let cause = |((rank, path), [direct_ns, total_ns]): ((u32, Option<PathId>), [u64; 2])| WaitCause {
        rank: graph.plan.ranks[rank as usize].number,
        path: path.map(|path| graph.regions_of(path)).unwrap_or_default(),
        is_start_up: path.is_none(),
        is_of_device: false,
        direct_ns,
        total_ns,
    };
    let mut causes = Vec::from_iter(sums.into_iter().filter(|(_, [_, total_ns])| *total_ns > 0).map(cause));
    causes.sort_unstable_by(|a, b| {
        (Reverse(a.total_ns), a.rank, &a.path, a.is_start_up).cmp(&(
            Reverse(b.total_ns),
            b.rank,
            &b.path,
            b.is_start_up,
        ))
    });
    causes
}

fn list_idle_causes(graph: &Graph<'_>, devices: &[DeviceLoad]) -> Vec<WaitCause> {
    if crate::breakdown::passes_messages(graph.definitions) {
        return Vec::new();
    }
    let mut causes = Vec::from_iter(devices.iter().flat_map(|device| {
        device.starved.iter().map(|(&path, &ns)| WaitCause {
            rank: graph.plan.ranks[device.rank as usize].number,
            path: graph.regions_of(path),
            is_start_up: false,
            is_of_device: true,
            direct_ns: ns,
            total_ns: ns,
        })
    }));
    causes.sort_unstable_by(|a, b| (b.total_ns, a.rank, &a.path).cmp(&(a.total_ns, b.rank, &b.path)));
    causes
}
