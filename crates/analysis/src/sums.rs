//! What a profile with no events says: each rank's time, and the waiting that Scalasca has found.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use proftool_trace::{
    Coverage, Definitions, LocationId, LocationKind, Measure, PathId, RegionId, RegionKind, Role, Selection,
};

use crate::counters::{CounterSums, SCALE};
use crate::times::total;
use crate::{
    Activity, Breakdown, Delay, DeviceBreakdown, Efficiency, PathWaits, RankBreakdown, RankWaits,
    RegionWaits, Unmeasured, WaitCause, WaitTimes, Waits,
};

/// The time of one thread or stream.
#[derive(Clone, Copy)]
pub(crate) struct Load {
    pub(crate) location: LocationId,
    all_ns: u64,
    communication_ns: u64,
    start_up_ns: u64,
    work_ns: u64,
    memory_ns: u64,
}

#[derive(Default)]
pub(crate) struct RankLoad {
    /// The main thread is the first.
    pub(crate) threads: Vec<Load>,
    streams: Vec<Load>,
}

/// The selected ranks.
pub(crate) struct Sums(pub(crate) BTreeMap<u32, RankLoad>);

impl Load {
    fn new(definitions: &Definitions, location: LocationId) -> Self {
        let mut load =
            Self { location, all_ns: 0, communication_ns: 0, start_up_ns: 0, work_ns: 0, memory_ns: 0 };
        for (_, region, ns) in definitions.call_profile.times(location) {
            let (kind, role) = (definitions[region].kind, definitions[region].role);
            for (sum, counts) in [
                (&mut load.all_ns, true),
                (&mut load.communication_ns, kind == RegionKind::Communication),
                (&mut load.start_up_ns, role == Role::StartUp),
                (&mut load.work_ns, kind == RegionKind::Work),
                (&mut load.memory_ns, kind == RegionKind::Memory),
            ] {
                *sum = sum.saturating_add(if counts { ns } else { 0 });
            }
        }
        load
    }
}

impl RankLoad {
    /// Sums do not say whether the calls of two threads overlap, so the thread with the most stands for the rank.
    fn most(&self, time: fn(&Load) -> u64) -> u64 {
        self.threads.iter().map(time).max().unwrap_or(0)
    }

    fn host(&self) -> Activity {
        let (span_ns, communication_ns) = (self.most(|it| it.all_ns), self.most(|it| it.communication_ns));
        Activity { span_ns, communication_ns, compute_ns: span_ns - communication_ns, ..Activity::default() }
    }

    /// The streams are taken not to overlap.
    fn device(&self) -> Option<Activity> {
        let sum = |time: fn(&Load) -> u64| total(self.streams.iter().map(time));
        let (compute_ns, memory_ns) = (sum(|it| it.work_ns), sum(|it| it.memory_ns));
        let busy_ns = compute_ns.saturating_add(memory_ns);
        let span_ns = self.host().span_ns.max(busy_ns);
        (busy_ns > 0).then(|| Activity {
            span_ns,
            compute_ns,
            memory_ns,
            idle_ns: span_ns - busy_ns,
            ..Activity::default()
        })
    }
}

impl Sums {
    /// Nothing for an input with events.
    pub(crate) fn new(definitions: &Definitions, coverage: &Coverage) -> Option<Self> {
        definitions.require_events().err()?;
        let mut ranks = BTreeMap::<u32, RankLoad>::new();
        for location in coverage.locations.iter().map(|covered| covered.location) {
            let Some(rank) = definitions[location].rank.map(|rank| ranks.entry(rank).or_default()) else {
                continue;
            };
            match definitions[location].kind {
                LocationKind::Thread => rank.threads.push(Load::new(definitions, location)),
                LocationKind::Stream => rank.streams.push(Load::new(definitions, location)),
                _ => {}
            }
        }
        Some(Self(ranks))
    }

    /// The longest time of any rank after its start-up.
    pub(crate) fn run_ns(&self) -> u64 {
        self.0.values().map(|rank| rank.most(|it| it.all_ns - it.start_up_ns)).max().unwrap_or(0)
    }

    pub(crate) fn breakdown(&self) -> Breakdown {
        let ranks = Vec::from_iter(self.0.iter().map(|(&rank, load)| RankBreakdown {
            rank,
            total: load.host(),
            ..Default::default()
        }));
        let device = |(&rank, load): (&u32, &RankLoad)| {
            Some(DeviceBreakdown { rank, device: None, total: load.device()? })
        };
        let devices = Vec::from_iter(self.0.iter().filter_map(device));
        let teams = || self.0.values().filter(|rank| rank.threads.len() > 1);
        let available_ns =
            total(teams().map(|rank| rank.host().compute_ns.saturating_mul(rank.threads.len() as u64)));
        let useful_ns = total(teams().flat_map(|rank| &rank.threads).map(|thread| thread.work_ns));
        let threads = (available_ns > 0).then(|| (useful_ns as f64 / available_ns as f64).min(1.0));
        let of_hosts = Vec::from_iter(ranks.iter().map(|row| row.total.compute_ns));
        let of_devices = Vec::from_iter(devices.iter().map(|row| row.total.compute_ns));
        Breakdown {
            is_of_devices: false,
            efficiency: Efficiency::new(&of_hosts, self.run_ns()).map(|it| Efficiency { threads, ..it }),
            device_efficiency: Efficiency::new(&of_devices, self.run_ns()).map(|it| it.parallel),
            ranks,
            devices,
        }
    }

    pub(crate) fn waits(&self, definitions: &Definitions) -> Waits {
        if !has_waits(definitions) {
            let communicates =
                self.0.len() > 1 || self.0.values().any(|rank| rank.host().communication_ns > 0);
            return Waits {
                unmeasured: Vec::from_iter(communicates.then_some(Unmeasured::Ranks)),
                ..Waits::default()
            };
        }
        let mut paths = BTreeMap::<(u32, PathId), (WaitTimes, [u64; 2])>::new();
        for (measure, values) in definitions.call_profile.measures() {
            for &(location, path, ns) in values {
                let Some(rank) = definitions[location].rank.filter(|rank| self.0.contains_key(rank)) else {
                    continue;
                };
                let (times, [direct_ns, passed_on_ns]) = paths.entry((rank, path)).or_default();
                let sum = match measure {
                    Measure::LateSender => &mut times.late_sender_ns,
                    Measure::LateReceiver => &mut times.late_receiver_ns,
                    Measure::CollectiveWait => &mut times.collective_ns,
                    Measure::ThreadBarrier => &mut times.thread_barrier_ns,
                    Measure::Lock => &mut times.lock_ns,
                    Measure::Delay => direct_ns,
                    Measure::PassedOnDelay => passed_on_ns,
                    _ => continue,
                };
                *sum = sum.saturating_add(ns);
            }
        }
        let mut ranks =
            BTreeMap::from_iter(self.0.keys().map(|&rank| (rank, RankWaits { rank, ..Default::default() })));
        let mut causes = Vec::new();
        for ((rank, path), (times, [direct_ns, passed_on_ns])) in paths {
            let (row, path) = (ranks.entry(rank).or_default(), regions_of(definitions, path));
            let total_ns = direct_ns.saturating_add(passed_on_ns);
            if times != WaitTimes::default() {
                row.times += times;
                row.regions.push(RegionWaits { region: path.last().copied(), step: None, times });
                row.paths.push(PathWaits { path: path.clone(), times });
            }
            if total_ns > 0 {
                row.caused_ns = row.caused_ns.saturating_add(direct_ns);
                row.delays.push(Delay { waited_ns: total_ns, passed_on_ns, ..Delay::default() });
                causes.push(WaitCause {
                    rank,
                    path,
                    is_start_up: false,
                    is_of_device: false,
                    direct_ns,
                    total_ns,
                });
            }
        }
        causes.sort_by_key(|cause| Reverse(cause.total_ns));
        Waits { ranks: ranks.into_values().collect(), causes, ..Waits::default() }
    }
}

pub(crate) fn has_waits(definitions: &Definitions) -> bool {
    definitions.call_profile.measures().any(|(measure, _)| !matches!(measure, Measure::Counter(_)))
}

/// Outermost first.
pub(crate) fn regions_of(definitions: &Definitions, path: PathId) -> Vec<RegionId> {
    let mut regions = Vec::from_iter(definitions.call_profile.regions(path));
    regions.reverse();
    regions
}

pub(crate) fn add_counters(definitions: &Definitions, selection: &Selection, sums: &mut CounterSums) {
    for (measure, values) in definitions.call_profile.measures() {
        let Measure::Counter(counter) = measure else { continue };
        for &(location, path, value) in values.iter().filter(|it| selection.has_rank(definitions[it.0].rank))
        {
            let (value, own) =
                (i128::from(value) * SCALE as i128, definitions.call_profile.regions(path).next());
            for region in BTreeSet::from_iter(definitions.call_profile.regions(path)) {
                let [inclusive, exclusive] =
                    sums.entry((region, definitions[location].rank, counter)).or_default();
                *inclusive += value;
                *exclusive += if Some(region) == own { value } else { 0 };
            }
        }
    }
}
