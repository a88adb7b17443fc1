//! Work that is spread unevenly over ranks, in a trace that does not show who waits for it.

use std::collections::BTreeMap;

use proftool_trace::{LocationKind, Region, RegionId, RegionKind, Role};
use rustc_hash::FxHashSet;

use super::{Cause, Draft, Evidence, Excess, Finding, FindingKind, MIN_EXCESS, median};
use crate::sums::regions_of;
use crate::{RankProfile, RegionProfile};

/// The least cost of an imbalance, as a share of the run.
const MIN_IMBALANCE: f64 = 0.05;

fn work<'a>(evidence: &'a Evidence<'_>) -> impl DoubleEndedIterator<Item = &'a RegionProfile> {
    let is_work = |region: &Region| {
        !matches!(region.kind, RegionKind::Communication | RegionKind::Wait)
            && !matches!(region.role, Role::Idle | Role::Lock | Role::Critical | Role::ShutDown)
    };
    evidence.summary.profile.regions.iter().filter(move |row| is_work(&evidence.definitions[row.region]))
}

/// The other ranks of the same stage that were recorded as fully, in order.
fn peers_of(evidence: &Evidence<'_>, rank: u32) -> Vec<u32> {
    let definitions = evidence.definitions;
    let threads = definitions.locations().iter().filter(|location| location.kind == LocationKind::Thread);
    let has_host = FxHashSet::from_iter(threads.filter_map(|location| location.rank));
    let lacks_kernels = FxHashSet::from_iter(definitions.reported_times.iter().map(|row| row.rank));
    let class = |rank| (evidence.stage_of(rank), has_host.contains(&rank));
    let is_peer = |&peer: &u32| peer != rank && class(peer) == class(rank) && !lacks_kernels.contains(&peer);
    evidence.summary.profile.ranks.iter().copied().filter(is_peer).collect()
}

fn excess(row: &RegionProfile, own: &RankProfile, peers: &[u32]) -> Option<(Excess, u64)> {
    let time_of = |&peer: &u32| {
        let found = row.ranks.binary_search_by_key(&Some(peer), |other| other.rank);
        found.map_or(0, |index| row.ranks[index].times.exclusive_ns)
    };
    let (own_ns, peers_ns) = (own.times.exclusive_ns, median(peers.iter().map(time_of))?);
    // A rank's threads run side by side, so their added times overstate the wall time.
    let wall_ns = own_ns.checked_sub(peers_ns)? / own.locations as u64;
    Some((Excess { region: row.region, own_ns, peers_ns }, wall_ns))
}

/// Judges from totals where the trace does not show who waits for whom: it cannot be matched, or the
/// waiting is in calls that have no partner, as with polling or one-sided communication.
pub(super) fn imbalances(evidence: &Evidence<'_>, known: &[Draft]) -> Vec<Draft> {
    let waits = &evidence.summary.waits;
    let is_damaged = evidence.problems.iter().any(|problem| problem.kind.is_grave);
    let is_matched = waits.matched_messages + waits.matched_collectives > 0 && !is_damaged;
    if is_matched && evidence.summary.breakdown.is_of_devices {
        return Vec::new();
    }
    let mut by_rank: BTreeMap<u32, Finding> = BTreeMap::new();
    for row in work(evidence) {
        let slowest =
            row.ranks.iter().rev().filter(|own| own.rank.is_some()).max_by_key(|own| own.times.exclusive_ns);
        let Some(own) = slowest.filter(|own| evidence.is_material(own.times.exclusive_ns, MIN_IMBALANCE))
        else {
            continue;
        };
        let Some(rank) = own.rank.filter(|_| {
            !known.iter().any(|draft| own.rank.is_some_and(|rank| draft.finding.ranks.contains(&rank)))
        }) else {
            continue;
        };
        let peers = peers_of(evidence, rank);
        let Some((excess, cost_ns)) = excess(row, own, &peers) else { continue };
        let extra = |time| extra_on_peers(evidence, rank, &peers, time).filter(|&ns| ns > cost_ns / 2);
        let extra_communication_ns = extra(|communication_ns, _| communication_ns);
        let peers_wait_unseen = extra_communication_ns.is_some() && extra(u64::saturating_sub).is_some();
        // Processes that are not peers run different code, and comparing that would say nothing.
        if evidence.is_material(cost_ns, MIN_IMBALANCE)
            && excess.own_ns as f64 >= (1.0 + MIN_EXCESS) * excess.peers_ns as f64
            && (evidence.definitions.has_peer_ranks || excess.peers_ns > 0)
            && (!is_matched || peers_wait_unseen)
            && by_rank.get(&rank).is_none_or(|other| other.cost_ns < cost_ns)
        {
            let kind = FindingKind::Imbalance { excess, extra_communication_ns };
            let causes =
                vec![Cause { path: costliest_path(evidence, rank, row.region), rank: Some(rank), cost_ns }];
            by_rank.insert(
                rank,
                Finding {
                    region: Some(row.region),
                    causes,
                    ..Finding::new(kind, cost_ns).on_rank(Some(rank))
                },
            );
        }
    }
    by_rank.into_values().map(Draft::from).collect()
}

fn costliest_path(evidence: &Evidence<'_>, rank: u32, region: RegionId) -> Vec<RegionId> {
    let paths = evidence.index(rank).into_iter().flat_map(|rank| &evidence.workload.rank(rank).paths);
    let paths = paths.filter(|&(&path, _)| evidence.graph.paths.region(path) == Some(region));
    let traced = paths.map(|(&path, time)| (time.ns, evidence.graph.regions_of(path)));
    let threads = evidence.sums.and_then(|sums| sums.0.get(&rank)).into_iter().flat_map(|load| &load.threads);
    let summed = threads.flat_map(|thread| evidence.definitions.call_profile.times(thread.location));
    let summed =
        summed.filter(|it| it.1 == region).map(|(path, _, ns)| (ns, regions_of(evidence.definitions, path)));
    traced.chain(summed).max().map_or(vec![region], |(_, path)| path)
}

/// By how much a rank's median peer exceeds it in a `time` that follows from their communication and waiting.
fn extra_on_peers(
    evidence: &Evidence<'_>,
    rank: u32,
    peers: &[u32],
    time: fn(u64, u64) -> u64,
) -> Option<u64> {
    let rows = &evidence.summary.breakdown.ranks;
    let time_of = |rank| {
        let row = &rows[rows.binary_search_by_key(&rank, |row| row.rank).ok()?];
        Some(time(row.total.communication_ns, evidence.waiting_ns(rank)))
    };
    median(peers.iter().copied().filter_map(time_of))?.checked_sub(time_of(rank)?)
}
