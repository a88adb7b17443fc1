//! Time that all ranks lose alike: to files, to loading data, or to the number of their messages.
//!
//! Each cost is that of the rank at the lower quartile. What a few ranks lose beyond it makes them late.

use proftool_trace::PathId;

use super::{Draft, Evidence, Finding, FindingKind};
use crate::dependencies::{PathFacts, RankIndex};
use crate::devices::DeviceLoad;
use crate::replay::Change;
use crate::times::total;

/// The least cost of each, as a share of the run.
const MIN_COST: f64 = 0.1;
/// Networks move about this much in the time that a message takes to start, so a smaller one is mostly latency.
const MAX_SMALL_BYTES: u64 = 8 << 10;
/// With fewer messages from a rank, there is little to put together.
const MIN_MESSAGES_PER_RANK: u64 = 100;

/// What a rank's main thread spends on some paths.
struct Spending {
    rank: RankIndex,
    ns: u64,
    paths: Vec<(PathId, u64)>,
}

fn typical(evidence: &Evidence<'_>, time: impl Fn(usize) -> Vec<(PathId, u64)>) -> Option<Spending> {
    let spending = |rank| {
        let paths = time(evidence.workload.main_thread(evidence.graph, rank)?);
        Some(Spending { rank, ns: total(paths.iter().map(|&(_, ns)| ns)), paths })
    };
    let mut ranks = Vec::from_iter(
        evidence.ranks().filter(|&rank| !evidence.workload.rank(rank).is_server).filter_map(spending),
    );
    ranks.sort_by_key(|spending| spending.ns);
    let quartile = ranks.len().checked_sub(1)? / 4;
    Some(ranks.swap_remove(quartile))
}

fn draft(
    evidence: &Evidence<'_>,
    kind: FindingKind,
    spending: Spending,
    cost_ns: u64,
    fix: Change,
) -> Option<Draft> {
    let causes = evidence.causes(spending.paths.into_iter().filter(|&(_, ns)| ns >= spending.ns / 20), &[]);
    let region = causes.first().and_then(|cause| cause.path.last().copied());
    let rank = (evidence.ranks().count() == 1).then(|| evidence.number(spending.rank));
    let finding = Finding { rank, region, causes, ..Finding::new(kind, cost_ns) };
    evidence.is_material(cost_ns, MIN_COST).then_some(Draft { finding, fix: Some(fix) })
}

/// A device can hide its host's time. With launches its idle time is judged gap by gap, and without them in all.
fn bound_by(evidence: &Evidence<'_>, kind: FindingKind, counts: fn(PathFacts) -> bool) -> Option<Draft> {
    let (graph, breakdown) = (evidence.graph, &evidence.summary.breakdown);
    if breakdown.is_of_devices && evidence.devices.iter().any(DeviceLoad::has_launches) {
        return None;
    }
    let counts = |path| counts(graph.facts(path)) && !graph.facts(path).in_start_up;
    let of_thread = |track: usize| {
        evidence.workload.tracks[track]
            .paths
            .iter()
            .filter(|(path, _)| counts(*path))
            .map(|&(path, time)| (path, time.ns))
            .collect()
    };
    let spending = typical(evidence, of_thread).filter(|spending| spending.ns > 0)?;
    let device = breakdown
        .ranks
        .iter()
        .find(|row| breakdown.is_of_devices && row.rank == evidence.number(spending.rank));
    let busy_ns = device.map_or(0, |row| row.total.span_ns.saturating_sub(row.total.idle_ns));
    let cost_ns = spending.ns.min(evidence.summary.run_ns.saturating_sub(busy_ns));
    let mut fix = Change::default();
    fix.scale(
        0..graph.tracks.len(),
        graph.all_paths().filter(|&path| counts(path)).map(|path| (path, 0.0)).collect(),
    );
    draft(evidence, kind, spending, cost_ns, fix)
}

fn small_messages(evidence: &Evidence<'_>) -> Option<Draft> {
    let (graph, traffic) = (evidence.graph, evidence.summary.traffic);
    let mean_bytes = traffic.bytes.checked_div(traffic.messages).filter(|&bytes| bytes < MAX_SMALL_BYTES)?;
    if traffic.messages < MIN_MESSAGES_PER_RANK * evidence.ranks().count() as u64 {
        return None;
    }
    let of_thread = |track: usize| {
        let paths = evidence.workload.tracks[track]
            .paths
            .iter()
            .filter(|(path, _)| graph.facts(*path).is_communication);
        paths.map(|&(path, time)| (path, time.messaging_ns)).collect()
    };
    let spending = typical(evidence, of_thread)?;
    let mut fix = Change::default();
    fix.remove_transfers(graph, evidence.workload);
    let (kind, cost_ns) =
        (FindingKind::SmallMessages { messages: traffic.messages, mean_bytes }, spending.ns);
    draft(evidence, kind, spending, cost_ns, fix)
}

pub(super) fn find(evidence: &Evidence<'_>) -> impl Iterator<Item = Draft> {
    let files = bound_by(evidence, FindingKind::IoBound, |path| path.in_io && !path.in_input);
    [files, bound_by(evidence, FindingKind::InputBound, |path| path.in_input), small_messages(evidence)]
        .into_iter()
        .flatten()
}
