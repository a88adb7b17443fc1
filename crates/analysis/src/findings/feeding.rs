//! Why devices lack work, and what busy ones spend their time on.
//!
//! Each cost is that of the rank that loses least. What one rank loses beyond that makes it late.

use std::cmp::Reverse;

use proftool_trace::{PathId, RegionKind, Role};
use rustc_hash::{FxHashMap, FxHashSet};

use super::operators::Operators;
use super::{Draft, Evidence, Finding, FindingKind, Starvation};
use crate::dependencies::PathFacts;
use crate::devices::DeviceLoad;
use crate::replay::Change;
use crate::times::total;

/// The least cost of each fault, as a share of the run.
const MIN_COST: f64 = 0.1;
/// With fewer gaps, there is little to put together.
const MIN_SMALL_LAUNCHES: u64 = 10;
/// A device that computes for this share of the run is what limits it, more than all else together.
const MIN_COMPUTE_FOR_HOTSPOT: f64 = 0.5;

/// What a host does while its device is idle, where that has a remedy of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Chore {
    Input,
    Files,
    GarbageCollection,
    Compilation,
}

impl Chore {
    const ALL: [Self; 4] = [Self::Input, Self::Files, Self::GarbageCollection, Self::Compilation];

    fn of(path: PathFacts) -> Option<Self> {
        match path {
            PathFacts { in_collector: true, .. } => Some(Self::GarbageCollection),
            PathFacts { in_compiler: true, .. } => Some(Self::Compilation),
            PathFacts { in_input: true, .. } => Some(Self::Input),
            _ => path.in_io.then_some(Self::Files),
        }
    }
}

pub(super) fn find(evidence: &Evidence<'_>) -> Vec<Draft> {
    let mut reported = Vec::new();
    let mut drafts = Vec::from_iter(
        Chore::ALL
            .into_iter()
            .filter_map(|chore| for_chore(evidence, chore).inspect(|_| reported.push(chore))),
    );
    let sync = host_sync(evidence);
    drafts.extend(starvation(evidence, &reported, sync.as_ref().map_or(0, |draft| draft.finding.cost_ns)));
    drafts.extend([sync, copy_bound(evidence), hotspot(evidence)].into_iter().flatten());
    drafts
}

/// The device with the least of a cost, if that is material.
fn least<'a>(evidence: &Evidence<'a>, cost: impl Fn(&DeviceLoad) -> u64) -> Option<(&'a DeviceLoad, u64)> {
    let least = evidence.devices.iter().map(|device| (device, cost(device))).min_by_key(|&(_, ns)| ns);
    least.filter(|&(_, ns)| evidence.is_material(ns, MIN_COST))
}

fn only_rank(evidence: &Evidence<'_>) -> Option<u32> {
    let [only] = evidence.devices else { return None };
    Some(evidence.number(only.rank))
}

fn draft(
    evidence: &Evidence<'_>,
    kind: FindingKind,
    cost_ns: u64,
    places: &Operators<'_>,
    fix: Change,
) -> Draft {
    let causes = places.causes(only_rank(evidence));
    let region = causes.first().and_then(|cause| cause.path.last().copied());
    Draft {
        finding: Finding { region, causes, ..Finding::new(kind, cost_ns).on_rank(only_rank(evidence)) },
        fix: Some(fix),
    }
}

/// The hosts spend no time on these paths.
fn without_host_work(evidence: &Evidence<'_>, counts: impl Fn(PathId) -> bool) -> Change {
    let (graph, mut fix) = (evidence.graph, Change::default());
    let threads = (0..graph.tracks.len()).filter(|&track| !graph.tracks[track].facts.is_stream);
    fix.scale(threads, graph.all_paths().filter(|&path| counts(path)).map(|path| (path, 0.0)).collect());
    fix
}

fn starved_device(evidence: &Evidence<'_>, why: Starvation, places: &Operators<'_>) -> FindingKind {
    let busy_ns = total(evidence.devices.iter().map(|device| device.busy_ns));
    let busy = busy_ns as f64 / (evidence.summary.run_ns.max(1) as f64 * evidence.devices.len() as f64);
    FindingKind::StarvedDevice { busy: busy.min(1.0), why, operators: places.leaders(only_rank(evidence)) }
}

fn for_chore(evidence: &Evidence<'_>, chore: Chore) -> Option<Draft> {
    // Where hosts pass the messages, their own time in these is judged.
    if matches!(chore, Chore::Input | Chore::Files) && !evidence.summary.breakdown.is_of_devices {
        return None;
    }
    let counts = |path| Chore::of(evidence.graph.facts(path)) == Some(chore);
    let rows = |device: &DeviceLoad| {
        let all = device.starved.iter().chain(&device.before_first);
        Vec::from_iter(all.map(|(&path, &ns)| (path, ns)).filter(|&(path, _)| counts(path)))
    };
    let (device, cost_ns) = least(evidence, |device| total(rows(device).into_iter().map(|(_, ns)| ns)))?;
    let mut places = Operators::new(evidence);
    rows(device).into_iter().for_each(|(path, ns)| places.add_to_outermost(path, ns));
    let kind = match chore {
        Chore::Input => FindingKind::InputBound,
        Chore::Files => FindingKind::IoBound,
        Chore::GarbageCollection => starved_device(evidence, Starvation::GarbageCollection, &places),
        Chore::Compilation => starved_device(evidence, Starvation::Compilation, &places),
    };
    Some(draft(evidence, kind, cost_ns, &places, without_host_work(evidence, counts)))
}

/// The idle time that no other finding has. `sync_ns` of it would be hidden if the host did not synchronise.
fn starvation(evidence: &Evidence<'_>, reported: &[Chore], sync_ns: u64) -> Option<Draft> {
    let (graph, definitions) = (evidence.graph, evidence.definitions);
    let counts = |path| Chore::of(graph.facts(path)).is_none_or(|chore| !reported.contains(&chore));
    let time_ns = |device: &DeviceLoad, counts: &dyn Fn(PathId) -> bool| {
        total(device.starved.iter().filter(|(path, _)| counts(**path)).map(|(_, &ns)| ns))
    };
    let (device, cost_ns) = least(evidence, |device| time_ns(device, &counts))?;
    if !evidence.is_material(cost_ns.saturating_sub(sync_ns), MIN_COST) {
        return None;
    }
    let is_unrecorded =
        |path| graph.paths.region(path).is_none_or(|region| definitions[region].role == Role::Step);
    let is_runtime =
        |path| graph.paths.region(path).is_some_and(|region| definitions[region].kind == RegionKind::Runtime);
    let why = match device.short_gaps {
        gaps if gaps.count >= MIN_SMALL_LAUNCHES && gaps.ns >= cost_ns / 2 => {
            small_launches(evidence, device)
        }
        _ if time_ns(device, &is_unrecorded) >= cost_ns / 2 => Starvation::Unknown,
        _ if time_ns(device, &is_runtime) >= cost_ns / 2 => Starvation::SlowRuntime,
        _ => Starvation::HostWork,
    };
    let mut places = Operators::new(evidence);
    for (&path, &ns) in device.starved.iter().filter(|(path, _)| counts(**path)) {
        match why {
            Starvation::SlowRuntime => places.add_whole(path, ns),
            _ => places.add_to_outermost(path, ns),
        }
    }
    let delays = FxHashSet::from_iter(evidence.devices.iter().flat_map(|device| device.starved.keys()));
    let mut fix = without_host_work(evidence, |path| counts(path) && delays.contains(&path));
    if why == Starvation::SlowRuntime {
        // A replay has the time from a launch to its kernel in the stream's gap.
        let streams = (0..graph.tracks.len()).filter(|&track| graph.tracks[track].facts.is_stream);
        fix.scale(streams, [(PathId::ROOT, 0.0)].into_iter().collect());
    }
    Some(draft(evidence, starved_device(evidence, why, &places), cost_ns, &places, fix))
}

fn small_launches(evidence: &Evidence<'_>, device: &DeviceLoad) -> Starvation {
    let mut modules = Operators::new(evidence);
    device.kernels.iter().for_each(|(origin, tally)| modules.add_to_module(origin, tally.count));
    let rank = evidence.number(device.rank);
    let computing = evidence.summary.breakdown.ranks.iter().find(|row| row.rank == rank);
    Starvation::SmallLaunches {
        kernels: total(device.kernels.values().map(|tally| tally.count)),
        steps: computing.map_or(0, |row| row.steps.values().filter(|step| step.compute_ns > 0).count())
            as u64,
        median_ns: device.median_kernel_ns(),
        modules: modules.leaders(None).into_iter().map(|module| (module.path[0], module.cost_ns)).collect(),
    }
}

fn host_sync(evidence: &Evidence<'_>) -> Option<Draft> {
    let (device, cost_ns) = least(evidence, |device| total(device.syncs.values().map(|sync| sync.idle_ns)))?;
    let (mut places, mut calls, mut blocked_ns) = (Operators::new(evidence), 0, 0u64);
    for (&path, sync) in device.syncs.iter().filter(|(_, sync)| sync.idle_ns > 0) {
        places.add_to_outermost(path, sync.idle_ns);
        (calls, blocked_ns) = (calls + sync.blocked.count, blocked_ns.saturating_add(sync.blocked.ns));
    }
    let mut fix = Change::default();
    fix.has_no_device_waits = true;
    Some(draft(evidence, FindingKind::HostSync { calls, blocked_ns }, cost_ns, &places, fix))
}

fn copy_bound(evidence: &Evidence<'_>) -> Option<Draft> {
    let (graph, definitions) = (evidence.graph, evidence.definitions);
    let (device, cost_ns) = least(evidence, |device| total(device.exposed_copies.values().copied()))?;
    let (mut places, mut by_copy) = (Operators::new(evidence), FxHashMap::<_, u64>::default());
    for (origin, &ns) in &device.exposed_copies {
        places
            .add_to_outermost(if origin.launch == PathId::ROOT { origin.kernel } else { origin.launch }, ns);
        *by_copy.entry(graph.paths.region(origin.kernel)?).or_default() += ns;
    }
    let (copy, _) = by_copy.into_iter().min_by_key(|&(copy, ns)| (Reverse(ns), copy))?;
    let origins = evidence.devices.iter().flat_map(|device| device.exposed_copies.keys());
    let is_call = |&path: &PathId| {
        graph.paths.region(path).is_some_and(|id| definitions[id].kind == RegionKind::Runtime)
    };
    let paths =
        origins.flat_map(|origin| Some(origin.launch).filter(is_call).into_iter().chain([origin.kernel]));
    let mut fix = Change::default();
    fix.scale(0..graph.tracks.len(), paths.map(|path| (path, 0.0)).collect());
    Some(draft(evidence, FindingKind::CopyBound { copy }, cost_ns, &places, fix))
}

/// Of the median device. The cost is the costliest operator's time, and the gain what is won if it takes none.
fn hotspot(evidence: &Evidence<'_>) -> Option<Draft> {
    let mut devices = Vec::from_iter(evidence.devices.iter().filter(|device| device.compute_ns > 0));
    devices.sort_by_key(|device| device.compute_ns);
    let device = devices.get(devices.len().checked_sub(1)? / 2)?;
    if !evidence.is_material(device.compute_ns, MIN_COMPUTE_FOR_HOTSPOT) {
        return None;
    }
    let (graph, mut places) = (evidence.graph, Operators::new(evidence));
    device.kernels.iter().for_each(|(origin, tally)| places.add_to_innermost(origin, tally.ns));
    let operators = places.leaders(only_rank(evidence));
    let costliest = operators.first()?;
    let (operator, cost_ns) = (*costliest.path.last()?, costliest.cost_ns.min(device.compute_ns));

    // A replay knows a kernel by its name, so one that other operators launch too keeps their share.
    let mut shares: FxHashMap<PathId, (f64, f64)> = FxHashMap::default();
    for (origin, tally) in &device.kernels {
        let (others_ns, all_ns) = shares.entry(origin.kernel).or_default();
        let is_its =
            [origin.launch, origin.kernel].iter().any(|&path| graph.regions_of(path).contains(&operator));
        (*others_ns, *all_ns) =
            (*others_ns + if is_its { 0.0 } else { tally.ns as f64 }, *all_ns + tally.ns as f64);
    }
    let mut fix = Change::default();
    let streams = (0..graph.tracks.len()).filter(|&track| graph.tracks[track].facts.is_stream);
    fix.scale(
        streams,
        shares.into_iter().map(|(path, (others_ns, all_ns))| (path, others_ns / all_ns)).collect(),
    );

    let kernels_ns = total(device.kernels.values().map(|tally| tally.ns));
    let unlaunched = device.kernels.iter().filter(|(origin, _)| origin.launch == PathId::ROOT);
    let unlaunched_ns = if device.has_launches() { total(unlaunched.map(|(_, tally)| tally.ns)) } else { 0 };
    let kind = FindingKind::Hotspot { compute_ns: device.compute_ns, kernels_ns, unlaunched_ns };
    let mut draft = draft(evidence, kind, cost_ns, &places, fix);
    draft.finding = Finding { region: Some(operator), causes: operators, ..draft.finding.on_rank(None) };
    // Launches that are told from the times alone tie a kernel too closely to its host.
    draft.fix =
        draft.fix.filter(|_| graph.tracks_of(device.rank).iter().any(|track| track.facts.has_launches));
    Some(draft)
}
