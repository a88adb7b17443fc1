//! Waiting that no particular rank is to blame for.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use proftool_trace::{Error, PathId, RegionId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Draft, Evidence, Finding, FindingKind, MIN_EXCESS, MIN_MEAN_WAITING, mean, median};
use crate::causes::Waiters;
use crate::dependencies::RankIndex;
use crate::replay::{Change, estimate};
use crate::times::total;

/// The least mean waiting with no pattern, as a share of the run.
const MIN_SCATTERED: f64 = 0.15;
/// A path moves between ranks if none of them has more than this share of its cost.
const MAX_SHARE_OF_ONE: f64 = 0.75;
/// Even tasks leave the mean worker idle for half a task at the end, and uneven ones for one or two.
const MIN_TASKS_IDLE: u64 = 3;

/// The waiting that begins with ranks that no finding names, added over the ranks that wait.
#[derive(Default)]
struct Unexplained {
    ns: u64,
    chained_ns: u64,
    by_path: FxHashMap<PathId, BTreeMap<RankIndex, u64>>,
}

pub(super) fn find(evidence: &Evidence<'_>, known: &[Draft]) -> Result<Vec<Draft>, Error> {
    let Evidence { graph, workload, .. } = evidence;
    let named = FxHashSet::from_iter(
        known
            .iter()
            .filter(|draft| draft.finding.kind.name() == "late_rank")
            .flat_map(|draft| &draft.finding.ranks),
    );
    let mut left = Unexplained::default();
    for (place, charge) in evidence.charges(Waiters::Ranks) {
        let rank = graph.track(place.track).rank;
        let Some(path) = place.path.filter(|_| !named.contains(&evidence.number(rank))) else { continue };
        left.ns = left.ns.saturating_add(charge.fault_ns as u64);
        left.chained_ns = left.chained_ns.saturating_add(charge.chained_ns as u64);
        let sum = left.by_path.entry(path).or_default().entry(rank).or_default();
        *sum = sum.saturating_add(charge.fault_ns as u64);
    }
    let workers = Vec::from_iter(
        (0..graph.plan.ranks.len() as RankIndex).filter(|&rank| !workload.rank(rank).is_server),
    );
    let count = workers.len().max(1) as u64;
    // Threads of one rank can wait side by side, and the rank loses that time only once.
    let mean_ns = (left.ns / count).min(mean(workers.iter().map(|&rank| workload.rank(rank).waited_ns)));
    // A chain that drains for the last time does so in shutting down.
    let finished = evidence
        .blame
        .charges
        .iter()
        .filter(|(place, _)| place.waiters == Waiters::Finished && named.is_empty());
    let with_drain_ns =
        mean_ns.saturating_add(total(finished.map(|(_, charge)| charge.fault_ns as u64)) / count);
    let mut paths = Vec::from_iter(
        left.by_path.iter().map(|(&path, ranks)| (path, total(ranks.values().copied()) / count)),
    );
    paths.sort_by_cached_key(|&(path, ns)| (Reverse(ns), graph.regions_of(path)));
    // With only some ranks selected, the others' part in the waiting is not known.
    let is_whole = evidence.ranks().count() == graph.plan.ranks.len();
    if !is_whole || !evidence.is_material(with_drain_ns, MIN_MEAN_WAITING) {
        return Ok(Vec::new());
    }
    if let Some(task) = workload.has_servers.then(|| long_task(evidence, &workers, with_drain_ns)).flatten() {
        return Ok(vec![task.into()]);
    }
    let Some(&(top, top_ns)) = paths.first() else { return Ok(Vec::new()) };
    let times = || workers.iter().filter_map(|&rank| workload.rank(rank).paths.get(&top));
    if workload.has_servers && times().any(|time| with_drain_ns <= time.longest_ns) {
        return Ok(Vec::new());
    }

    // Waiting that is still there when every rank takes the same time in every round is built into the program.
    let mut balance = Change::default();
    balance.balance(graph, workload);
    let mut bubble_ns = 0;
    if 4 * left.chained_ns >= left.ns {
        let waited = estimate(graph, &balance)?.waited_ns;
        let of_rank = |&rank: &RankIndex| {
            graph.plan.ranks[rank as usize].tracks.clone().map(|track| waited[track]).max().unwrap_or(0)
        };
        bubble_ns = mean(workers.iter().map(of_rank)).min(with_drain_ns);
    }
    let causes = |cost_ns: u64| {
        let scaled = |&(path, ns): &(PathId, u64)| {
            (path, (ns as f64 * cost_ns as f64 * count as f64 / left.ns as f64) as u64)
        };
        evidence.causes(paths.iter().map(scaled).filter(|&(_, ns)| ns >= cost_ns / 20), &[])
    };
    let finding =
        |kind, region, cost_ns| Finding { region, causes: causes(cost_ns), ..Finding::new(kind, cost_ns) };
    let (region, waited_in) = (graph.paths.region(top), costliest_call(evidence));

    let mut drafts = Vec::new();
    if evidence.is_material(bubble_ns, MIN_MEAN_WAITING) {
        drafts.push(finding(FindingKind::PipelineBubble { waited_in }, region, bubble_ns).into());
    }
    let (uneven_ns, by_rank) = (mean_ns.saturating_sub(bubble_ns), &left.by_path[&top]);
    let Some((&worst, &worst_ns)) = by_rank.iter().rev().max_by_key(|&(_, ns)| ns) else { return Ok(drafts) };
    let worst_share = worst_ns as f64 / total(by_rank.values().copied()).max(1) as f64;
    let is_moving = graph.facts(top).is_work && worst_share <= MAX_SHARE_OF_ONE;
    // Work always varies a little.
    let is_jitter =
        (top_ns as f64) < MIN_EXCESS * mean(Vec::from_iter(times().map(|time| time.ns)).into_iter()) as f64;
    if let Some(kind) =
        light_ranks(evidence, &workers).filter(|_| evidence.is_material(uneven_ns, MIN_MEAN_WAITING))
    {
        drafts.push(Draft { finding: finding(kind, region, uneven_ns), fix: Some(balance) });
    } else if is_moving && !is_jitter && evidence.is_material(uneven_ns, MIN_MEAN_WAITING) {
        let slow_ranks = by_rank.values().filter(|&&ns| ns >= worst_ns / 10).count();
        let finding = finding(FindingKind::MovingImbalance { slow_ranks, waited_in }, region, uneven_ns);
        drafts.push(Draft { finding, fix: Some(balance) });
    } else if evidence.is_material(uneven_ns, MIN_SCATTERED) {
        let of_worst = total(left.by_path.values().filter_map(|ranks| ranks.get(&worst).copied()));
        let (worst_rank, worst_share) = (evidence.number(worst), of_worst as f64 / left.ns as f64);
        let kind = FindingKind::ScatteredWaiting { worst_rank, worst_share, late_together: Vec::new() };
        drafts.push(finding(kind, waited_in, uneven_ns).into());
    }
    Ok(drafts)
}

/// The last task of a farm always ends after the others. That is a fault only if it is far longer than they are.
fn long_task(evidence: &Evidence<'_>, workers: &[RankIndex], cost_ns: u64) -> Option<Finding> {
    let loads = || workers.iter().map(|&rank| &evidence.workload.rank(rank).paths);
    let longest_ns = loads().flatten().map(|(_, time)| time.longest_ns).max().filter(|&ns| ns >= cost_ns)?;
    let longest = loads().flatten().filter(|(_, time)| time.longest_ns == longest_ns);
    let path = longest.map(|(&path, _)| path).min_by_key(|&path| evidence.graph.regions_of(path))?;
    let times = || loads().filter_map(|paths| paths.get(&path));
    let usual_ns =
        total(times().map(|time| time.ns)).checked_div(total(times().map(|time| time.stretches.into())))?;
    let kind = FindingKind::LongTask { longest_ns, usual_ns };
    let (region, causes) =
        (evidence.graph.paths.region(path), evidence.causes([(path, cost_ns)].into_iter(), &[]));
    // The others then idle for longer than any usual task could make them.
    (cost_ns / MIN_TASKS_IDLE > usual_ns).then_some(Finding { region, causes, ..Finding::new(kind, cost_ns) })
}

/// If most waiting is that of a few ranks with less work, the others only seem to take turns at being late.
fn light_ranks(evidence: &Evidence<'_>, workers: &[RankIndex]) -> Option<FindingKind> {
    let load = |&rank: &RankIndex| evidence.workload.rank(rank);
    let peers_ns = median(workers.iter().map(|rank| load(rank).work_ns))?;
    let spare_ns = |rank: &RankIndex| peers_ns.saturating_sub(load(rank).work_ns);
    let light = Vec::from_iter(
        workers.iter().copied().filter(|rank| spare_ns(rank) as f64 >= MIN_EXCESS * peers_ns as f64),
    );
    let explained_ns = total(light.iter().map(|rank| spare_ns(rank).min(load(rank).waited_ns)));
    let is_one_stage = workers.iter().all(|&rank| evidence.stage(rank) == evidence.stage(workers[0]));
    (is_one_stage && explained_ns > total(workers.iter().map(|rank| load(rank).waited_ns)) / 2).then(|| {
        let own_ns = mean(light.iter().map(|rank| load(rank).work_ns));
        FindingKind::LightRanks { ranks: evidence.numbers(light), own_ns, peers_ns }
    })
}

/// The call in which ranks wait longest.
fn costliest_call(evidence: &Evidence<'_>) -> Option<RegionId> {
    let mut by_region: BTreeMap<_, u64> = BTreeMap::new();
    for delay in evidence.summary.waits.ranks.iter().flat_map(|row| &row.delays) {
        let sum = by_region.entry(delay.region).or_default();
        *sum = sum.saturating_add(delay.waited_ns);
    }
    by_region.into_iter().max_by_key(|&(_, ns)| ns)?.0
}
