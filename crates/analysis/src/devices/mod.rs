//! What each rank's device works on, and why it is idle.
//!
//! This is the delay analysis for a waiter that does nothing else: all that the host does between the moment at
//! which the device runs dry and the next launch is a delay. A single stream may simply have no work, so only
//! the gaps of a whole device count.

mod host;
mod kernels;

use std::collections::BTreeMap;
use std::ops::Range;

use proftool_trace::{PathId, RegionKind, Role};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::Wait;
use crate::dependencies::{Graph, RankIndex, overlap_ns};
use crate::window::Windows;
use crate::workload::Workload;
use host::Synchronisation;
use kernels::{Kernel, Launch, for_each_kernel};

/// An idle device starts a kernel within this time of its launch. It is usually a tenth of it.
const MAX_LAUNCH_LATENCY_NS: i64 = 100_000;
/// A framework gets from one operator's launch to the next within this, even while it is being profiled.
const MAX_SHORT_GAP_NS: u64 = 1_000_000;
/// Staging is a copy within the host. It is slower than the transfer after it, but by less than this.
const MAX_STAGING_TO_TRANSFER: u64 = 20;
/// Lengths that agree in their first eight bits are counted together, so the median is within 1%.
const LENGTH_BITS: u32 = 8;

#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub(crate) count: u64,
    pub(crate) ns: u64,
}

impl Tally {
    fn add(&mut self, ns: u64) {
        (self.count, self.ns) = (self.count + 1, self.ns.saturating_add(ns));
    }
}

/// A kernel or a copy, as launched from one place.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Origin {
    pub(crate) kernel: PathId,
    /// The root, if the launch was not recorded.
    pub(crate) launch: PathId,
    /// For a launch of the backward pass, its forward operator. Otherwise the root.
    pub(crate) forward: PathId,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct SyncCost {
    pub(crate) blocked: Tally,
    /// The later idle time that the host would have had work queued for, had it not waited.
    pub(crate) idle_ns: u64,
}

/// The device of one rank, or the busiest of several.
#[derive(Default)]
pub(crate) struct DeviceLoad {
    pub(crate) rank: RankIndex,
    /// With anything running, and with a compute kernel running.
    pub(crate) busy_ns: u64,
    pub(crate) compute_ns: u64,
    pub(crate) kernels: FxHashMap<Origin, Tally>,
    /// How many of those have each length, and one such length.
    lengths: BTreeMap<u64, Tally>,
    /// The time in which a copy ran alone, or the driver prepared it for an idle device.
    pub(crate) exposed_copies: FxHashMap<Origin, u64>,
    /// The idle time, by what the host did meanwhile.
    pub(crate) starved: FxHashMap<PathId, u64>,
    /// The same before the first kernel. Much of that is the profiler's start.
    pub(crate) before_first: FxHashMap<PathId, u64>,
    pub(crate) short_gaps: Tally,
    pub(crate) syncs: FxHashMap<PathId, SyncCost>,
    /// The idle time long after the next work had been launched.
    pub(crate) unexplained_ns: u64,
    /// The longest stretch in which it had nothing to run, on its rank's own clock.
    pub(crate) longest_gap: Option<Wait>,
}

impl DeviceLoad {
    pub(crate) fn has_launches(&self) -> bool {
        self.kernels.keys().any(|origin| origin.launch != PathId::ROOT)
    }

    pub(crate) fn median_kernel_ns(&self) -> u64 {
        let mut left = self.lengths.values().map(|length| length.count).sum::<u64>().div_ceil(2);
        let middle = self.lengths.values().find(|length| {
            left = left.saturating_sub(length.count);
            left == 0
        });
        middle.map_or(0, |length| length.ns / length.count)
    }
}

/// The devices of the selected ranks that did anything, in order.
pub(crate) fn analyse(graph: &Graph<'_>, windows: &Windows, workload: &Workload) -> Vec<DeviceLoad> {
    let busiest = |rank: RankIndex| {
        let mut devices: BTreeMap<_, Vec<u32>> = BTreeMap::new();
        for number in graph.plan.ranks[rank as usize].tracks.clone() {
            let track = &graph.tracks[number];
            if track.facts.is_stream {
                devices.entry(graph.definitions[track.location].device).or_default().push(number as u32);
            }
        }
        let sweep = |streams: Vec<u32>| {
            let window = windows.of(streams[0]);
            let main = workload.main_thread(graph, rank).map_or(streams[0], |main| main as u32);
            let mut sweep = Sweep::new(graph, rank, main, window.start.max(windows.run.start)..window.end);
            for_each_kernel(graph, &streams, |kernel| sweep.begin(kernel));
            sweep.finish()
        };
        devices.into_values().map(sweep).filter(|load| load.busy_ns > 0).max_by_key(|load| load.busy_ns)
    };
    let ranks = (0..graph.plan.ranks.len() as RankIndex).into_par_iter();
    ranks.filter(|&rank| windows.has_rank(rank)).filter_map(busiest).collect()
}

struct Sweep<'g> {
    graph: &'g Graph<'g>,
    main: u32,
    window: Range<i64>,
    /// The last start or end of a kernel.
    now: Option<i64>,
    running: Vec<Kernel>,
    syncs: std::iter::Peekable<std::vec::IntoIter<Synchronisation>>,
    /// How far ahead the host would be but for each earlier synchronisation, the latest last.
    lost_leads: Vec<(PathId, u64)>,
    /// The idle stretches in which work had been launched, and may have stood in a queue on the host.
    queued: Vec<Range<i64>>,
    load: DeviceLoad,
}

fn add(sums: &mut FxHashMap<PathId, u64>, path: PathId, ns: u64) {
    if ns > 0 {
        let sum = sums.entry(path).or_default();
        *sum = sum.saturating_add(ns);
    }
}

impl Kernel {
    /// Whether the driver may have taken that long to get the host's memory ready for this copy.
    fn may_be_staged_since(&self, launched: i64) -> bool {
        let transfer_ns = self.time.end.abs_diff(self.time.start);
        self.time.start.abs_diff(launched) <= transfer_ns.saturating_mul(MAX_STAGING_TO_TRANSFER)
    }

    fn origin(&self) -> Origin {
        let [launch, forward] =
            self.launch.map_or([PathId::ROOT; 2], |launch| [launch.call.path(), launch.forward]);
        Origin { kernel: self.path, launch, forward }
    }
}

impl<'g> Sweep<'g> {
    fn new(graph: &'g Graph<'g>, rank: RankIndex, main: u32, window: Range<i64>) -> Self {
        let (mut syncs, mut load) =
            (host::synchronisations(graph, rank), DeviceLoad { rank, ..Default::default() });
        syncs.retain(|sync| window.contains(&sync.time.end));
        for sync in &syncs {
            load.syncs.entry(sync.path).or_default().blocked.add(overlap_ns(&sync.time, &window));
        }
        let (syncs, (now, running, lost_leads, queued)) = (syncs.into_iter().peekable(), Default::default());
        Self { graph, main, window, now, running, syncs, lost_leads, queued, load }
    }

    fn cut(&self, time: Range<i64>) -> Range<i64> {
        time.start.max(self.window.start)..time.end.min(self.window.end)
    }

    fn begin(&mut self, kernel: Kernel) {
        let start = kernel.time.start;
        self.run_until(start);
        match (self.now, kernel.launch) {
            (Some(dry), Some(launch)) if dry < start => self.explain(dry, &kernel, launch),
            (None, Some(Launch { track, call, .. })) => {
                let began = *self.graph.track(self.main).span().start();
                let (within, sums) = (self.cut(began..call.enter.min(start)), &mut self.load.before_first);
                host::follow(self.graph, track, self.main, within, |path, ns| add(sums, path, ns));
                if start.saturating_sub(call.leave) > MAX_LAUNCH_LATENCY_NS {
                    self.queued.push(self.cut(call.leave..start));
                }
            }
            _ => {}
        }
        if let (RegionKind::Work, ns @ 1..) = (kernel.kind, overlap_ns(&kernel.time, &self.window)) {
            self.load.kernels.entry(kernel.origin()).or_default().add(ns);
            let dropped = ns.ilog2().saturating_sub(LENGTH_BITS - 1);
            self.load.lengths.entry(ns >> dropped << dropped).or_default().add(ns);
        }
        self.now = Some(start);
        self.running.push(kernel);
    }

    /// Goes on to `time`, or to the earlier moment at which nothing runs any more.
    fn run_until(&mut self, time: i64) {
        while let Some((now, end)) = self.now.zip(self.running.iter().map(|kernel| kernel.time.end).min()) {
            let next = end.min(time).max(now);
            let ns = overlap_ns(&(now..next), &self.window);
            self.load.busy_ns += ns;
            if self.running.iter().any(|kernel| kernel.kind == RegionKind::Work) {
                self.load.compute_ns += ns;
            } else if self.running.iter().all(|kernel| kernel.kind == RegionKind::Memory) {
                *self.load.exposed_copies.entry(self.running[0].origin()).or_default() += ns;
            }
            self.now = Some(next);
            self.running.retain(|kernel| kernel.time.end > next);
            if next >= time {
                break;
            }
        }
    }

    /// Finds the causes of the gap from `dry` to the start of `kernel`.
    fn explain(&mut self, dry: i64, kernel: &Kernel, Launch { track, call, .. }: Launch) {
        let start = kernel.time.start;
        let launched = call.enter.clamp(dry, start);
        if launched == dry && start.saturating_sub(dry) <= MAX_LAUNCH_LATENCY_NS {
            return;
        }
        let (within, mut starved_ns) = (self.cut(dry..launched), 0u64);
        host::follow(self.graph, track, self.main, within, |path, ns| {
            add(&mut self.load.starved, path, ns);
            starved_ns = starved_ns.saturating_add(ns);
        });
        let is_slow = start.saturating_sub(launched) > MAX_LAUNCH_LATENCY_NS;
        let explained_until = match kernel.role {
            _ if !is_slow => start,
            Role::Copy { is_to_host: false, .. }
                if call.leave > launched && kernel.may_be_staged_since(launched) =>
            {
                let staged = call.leave.min(start);
                *self.load.exposed_copies.entry(kernel.origin()).or_default() +=
                    overlap_ns(&(launched..staged), &self.window);
                return self.queued.push(self.cut(staged..start));
            }
            // A call that blocks on a copy waits for the device, which then has work that the trace lacks.
            _ if kernel.kind == RegionKind::Memory => launched,
            _ => call.leave.clamp(launched, start),
        };
        let launching_ns = overlap_ns(&(launched..explained_until), &self.window);
        add(&mut self.load.starved, call.path(), launching_ns);
        self.note_gap(dry..explained_until, kernel, track, launched);
        if explained_until < start {
            self.queued.push(self.cut(explained_until..start));
        }
        starved_ns = starved_ns.saturating_add(launching_ns);
        if (1..=MAX_SHORT_GAP_NS).contains(&starved_ns) {
            self.load.short_gaps.add(starved_ns);
        }
        self.charge_synchronisations(launched, starved_ns);
    }

    fn note_gap(&mut self, gap: Range<i64>, kernel: &Kernel, launcher: u32, launched: i64) {
        let (gap, launcher) = (self.cut(gap), self.graph.track(launcher));
        if gap.end.saturating_sub(gap.start)
            > self.load.longest_gap.map_or(0, |it| it.end_ns.saturating_sub(it.start_ns))
        {
            let [start_ns, end_ns, cause_ns] =
                [gap.start, gap.end, launched.min(gap.end)].map(|time| launcher.clock.own(time));
            self.load.longest_gap =
                Some(Wait { location: kernel.stream, start_ns, end_ns, cause: launcher.location, cause_ns });
        }
    }

    /// A host that had not waited would be ahead by that time, and the device would not be idle for as long.
    fn charge_synchronisations(&mut self, until: i64, mut idle_ns: u64) {
        while let Some(sync) = self.syncs.next_if(|sync| sync.time.end <= until) {
            self.lost_leads.push((sync.path, overlap_ns(&sync.time, &self.window)));
        }
        while let Some((path, lead_ns)) = self.lost_leads.last_mut().filter(|_| idle_ns > 0) {
            let ns = idle_ns.min(*lead_ns);
            self.load.syncs.entry(*path).or_default().idle_ns += ns;
            (idle_ns, *lead_ns) = (idle_ns - ns, *lead_ns - ns);
            self.lost_leads.pop_if(|(_, lead_ns)| *lead_ns == 0);
        }
    }

    fn finish(mut self) -> DeviceLoad {
        self.run_until(i64::MAX);
        let Self { graph, mut queued, mut load, .. } = self;
        queued.retain(|stretch| !stretch.is_empty());
        load.unexplained_ns = queued.iter().map(|stretch| stretch.end.abs_diff(stretch.start)).sum();
        if load.unexplained_ns > 0 && graph.all_paths().any(|path| graph.facts(path).in_dispatch) {
            for track in graph.tracks_of(load.rank).iter().filter(|track| !track.facts.is_stream) {
                host::dispatching(graph, track, &queued, |path, ns| {
                    let ns = ns.min(load.unexplained_ns);
                    add(&mut load.starved, path, ns);
                    load.unexplained_ns -= ns;
                });
            }
        }
        load
    }
}
