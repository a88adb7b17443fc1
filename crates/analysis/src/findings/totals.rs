//! What each rank's totals show, whether or not its calls were traced.

use std::collections::{BTreeMap, BTreeSet};

use super::{Draft, Evidence, Finding, FindingKind, mean, median};
use crate::{Activity, RankBreakdown};

/// The least cost of either finding, as a share of the run.
const MIN_COST: f64 = 0.05;
/// A late rank communicates for at most this share of the time that the next rank does.
const MAX_SHARE_OF_NEXT: f64 = 0.75;

fn stages<'a>(evidence: &'a Evidence<'_>) -> impl Iterator<Item = Vec<&'a RankBreakdown>> {
    let mut stages: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for row in &evidence.summary.breakdown.ranks {
        stages.entry(evidence.stage_of(row.rank)).or_default().push(row);
    }
    stages.into_values()
}

/// A pipeline runs at the pace of its heaviest stage.
pub(super) fn stage_imbalance(evidence: &Evidence<'_>) -> Option<Finding> {
    let with_compute = |stage: Vec<&RankBreakdown>| {
        Some((
            median(stage.iter().map(|row| row.total.compute_ns))?,
            stage.iter().map(|row| row.rank).collect(),
        ))
    };
    let mut stages: Vec<(u64, Vec<u32>)> = stages(evidence).filter_map(with_compute).collect();
    stages.sort();
    let (mean_ns, lightest_ns) = (mean(stages.iter().map(|stage| stage.0)), stages.first()?.0);
    let (compute_ns, ranks) = stages.pop()?;
    let (cost_ns, kind) =
        (compute_ns - mean_ns, FindingKind::StageImbalance { ranks, compute_ns, lightest_ns });
    evidence.is_material(cost_ns, MIN_COST).then(|| Finding::new(kind, cost_ns))
}

/// Where there is only the vendor's table, the rank that the others wait for is the one that hardly waits.
pub(super) fn least_waiting(evidence: &Evidence<'_>, known: &[Draft]) -> Vec<Finding> {
    let reported = BTreeSet::from_iter(evidence.definitions.reported_times.iter().map(|row| row.rank));
    let finding = |mut stage: Vec<&RankBreakdown>| {
        stage.sort_by_key(|row| row.total.communication_ns);
        let (late, peers) = stage.split_first()?;
        let usual = |time: fn(&Activity) -> u64| median(peers.iter().map(|row| time(&row.total)));
        let extra = |time: fn(&Activity) -> u64| Some(time(&late.total).saturating_sub(usual(time)?));
        let (own_ns, next_ns) = (late.total.communication_ns, peers.first()?.total.communication_ns);
        let cost_ns = usual(|time| time.communication_ns)? - own_ns;
        let (extra_compute_ns, extra_idle_ns) = (extra(|time| time.compute_ns)?, extra(|time| time.idle_ns)?);
        let is_late = own_ns as f64 <= MAX_SHARE_OF_NEXT * next_ns as f64
            && extra_compute_ns.saturating_add(extra_idle_ns) > cost_ns / 2
            && evidence.is_material(cost_ns, MIN_COST);
        let is_new = reported.contains(&late.rank)
            && known.iter().all(|other| !other.finding.ranks.contains(&late.rank));
        let kind = FindingKind::LeastWaiting { communication_ns: own_ns, extra_compute_ns, extra_idle_ns };
        (is_late && is_new).then(|| Finding::new(kind, cost_ns).on_rank(Some(late.rank)))
    };
    match evidence.summary.waits.matched_collectives {
        0 => stages(evidence).filter_map(finding).collect(),
        _ => Vec::new(),
    }
}
