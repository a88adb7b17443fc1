//! Ranks that others wait for.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use proftool_trace::RegionId;

use super::{Evidence, Finding, FindingKind, balance, mean, median};
use crate::times::total;
use crate::{Delay, RankWaits};

/// The least cost of a late rank, as a share of the run.
const MIN_LATENESS: f64 = 0.05;
/// Under jitter every rank is sometimes last and mostly waits. A late one costs the others this many
/// times what it waits in the same call.
const MIN_COST_TO_OWN_WAIT: u64 = 2;
/// A rank that is late only once is left out beside one that costs this many times as much.
const MAX_COST_TO_ONE_OFF: u64 = 5;
/// The least mean waiting that no finding explains, as a share of the run.
const MIN_SCATTERED: f64 = 0.15;
/// A rank hardly waits in a collective if the median rank waits this many times as long.
const MIN_MEDIAN_TO_OWN_WAIT: u64 = 5;

pub(super) fn late_ranks(evidence: &Evidence<'_>) -> Vec<Finding> {
    let finding = |row: &RankWaits| {
        let mut own_waits: BTreeMap<_, u64> = BTreeMap::new();
        for waits in &row.regions {
            let sum = own_waits.entry(waits.region).or_default();
            *sum = sum.saturating_add(waits.times.for_ranks_ns());
        }
        let is_beyond_jitter = |delay: &&Delay| {
            delay.cost_ns / MIN_COST_TO_OWN_WAIT > own_waits.get(&delay.region).copied().unwrap_or(0)
                && !evidence.is_start_up(delay.region)
        };
        let mut delays: Vec<_> = row.delays.iter().filter(is_beyond_jitter).copied().collect();
        delays.sort_by_key(|delay| Reverse(delay.cost_ns));
        // Ranks may wait for it in several calls at the same time.
        let costs = || delays.iter().map(|delay| delay.cost_ns);
        let cost_ns = total(costs()).min(row.holds_up_ns.max(costs().max()?));
        if !evidence.is_material(cost_ns, MIN_LATENESS) {
            return None;
        }
        // Something that explains less than a quarter of the cost is no explanation.
        let excess =
            balance::largest_excess(evidence, row.rank).filter(|&(_, wall_ns)| wall_ns >= cost_ns / 4);
        let excess = excess.map(|(excess, _)| excess);
        let extra_host_wait_ns = extra_host_wait(evidence, row).filter(|&ns| ns >= cost_ns / 4);
        let late_start_ns = late_start(evidence, row).filter(|&ns| ns >= cost_ns / 4);
        let mut also_late = hardly_waiting(evidence, delays[0].region, row.stage);
        // Where it waits like any other rank, those that do not are late for reasons of their own.
        match also_late.binary_search(&row.rank) {
            Ok(index) => _ = also_late.remove(index),
            Err(_) => also_late.clear(),
        }
        Some(Finding {
            rank: Some(row.rank),
            region: excess.map(|excess| excess.region).or(delays[0].region),
            cost_ns,
            kind: FindingKind::LateRank { delays, excess, extra_host_wait_ns, late_start_ns, also_late },
        })
    };
    let mut findings: Vec<_> = evidence.summary.waits.ranks.iter().filter_map(finding).collect();
    let least_one_off_ns =
        findings.iter().map(|finding| finding.cost_ns).max().unwrap_or(0) / MAX_COST_TO_ONE_OFF;
    findings.retain(|finding| match &finding.kind {
        FindingKind::LateRank { delays, .. } if delays.iter().map(|delay| delay.times).sum::<u64>() == 1 => {
            finding.cost_ns >= least_one_off_ns
        }
        _ => true,
    });
    findings
}

/// The ranks of a stage that take part in a collective call and hardly wait there, while most do.
fn hardly_waiting(evidence: &Evidence<'_>, call: Option<RegionId>, stage: u32) -> Vec<u32> {
    let summary = evidence.summary;
    let profile = summary.profile.regions.iter().find(|row| Some(row.region) == call);
    let callers = profile.map_or(&[][..], |row| &row.ranks);
    let is_caller = |rank| callers.binary_search_by_key(&Some(rank), |caller| caller.rank).is_ok();
    let waiting = |row: &RankWaits| {
        total(row.regions.iter().filter(|waits| waits.region == call).map(|waits| waits.times.collective_ns))
    };
    let members = || summary.waits.ranks.iter().filter(|row| row.stage == stage && is_caller(row.rank));
    let most_ns = median(members().map(waiting)).unwrap_or(0) / MIN_MEDIAN_TO_OWN_WAIT;
    members().filter(|row| waiting(row) < most_ns).map(|row| row.rank).collect()
}

fn late_start(evidence: &Evidence<'_>, late: &RankWaits) -> Option<u64> {
    let peers = evidence.spans.iter().filter(|&(&rank, _)| evidence.stage_of(rank) == Some(late.stage));
    Some(evidence.spans.get(&late.rank)?.0.abs_diff(peers.map(|(_, &(first, _))| first).min()?))
}

fn extra_host_wait(evidence: &Evidence<'_>, late: &RankWaits) -> Option<u64> {
    let rows = &evidence.summary.breakdown.ranks;
    let own = rows.iter().find(|row| row.rank == late.rank)?;
    let peers =
        rows.iter().filter(|row| row.rank != late.rank && evidence.stage_of(row.rank) == Some(late.stage));
    own.total.host_wait_ns.checked_sub(median(peers.map(|row| row.total.host_wait_ns))?)
}

pub(super) fn scattered_waiting(evidence: &Evidence<'_>, known: &[Finding]) -> Option<Finding> {
    let ranks = &evidence.summary.waits.ranks;
    let is_named = |row: &&RankWaits| known.iter().any(|finding| finding.rank == Some(row.rank));
    let counts = |delay: &&Delay| !evidence.is_start_up(delay.region);
    let originated = |row: &RankWaits| total(row.delays.iter().filter(counts).map(|delay| delay.waited_ns));
    let unexplained = || ranks.iter().filter(|row| !is_named(row));
    let cost_ns = mean(ranks.iter().map(|row| if is_named(&row) { 0 } else { originated(row) }));
    if !evidence.is_material(cost_ns, MIN_SCATTERED) {
        return None;
    }
    let mut by_region: BTreeMap<_, u64> = BTreeMap::new();
    for delay in unexplained().flat_map(|row| &row.delays).filter(counts) {
        let sum = by_region.entry(delay.region).or_default();
        *sum = sum.saturating_add(delay.waited_ns);
    }
    let worst = unexplained().rev().max_by_key(|row| originated(row))?;
    let worst_share = originated(worst) as f64 / total(by_region.values().copied()) as f64;
    let region = by_region.into_iter().max_by_key(|&(_, ns)| ns)?.0;
    let late_together = hardly_waiting(evidence, region, worst.stage);
    let kind = FindingKind::ScatteredWaiting { worst_rank: worst.rank, worst_share, late_together };
    Some(Finding { kind, rank: None, region, cost_ns })
}
