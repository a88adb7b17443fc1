//! Makes findings of late ranks: one for each group that is slow in the same way.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::culprits::{self, Culprit, Surplus};
use super::peers::Peers;
use super::{Draft, Evidence, Excess, Finding, FindingKind, Slowness, median};
use crate::Delay;
use crate::dependencies::RankIndex;
use crate::replay::{Change, Factors};
use crate::times::total;

/// A rank that is late only once is left out beside one that costs this many times as much.
const MAX_COST_TO_ONE_OFF: u64 = 5;
/// Ranks are slow together if each costs at least this share of what the first does. Fixing the first alone
/// would then win less than a fifth of its cost.
const MIN_SHARE_OF_FIRST: f64 = 0.8;
/// Smaller causes of a rank's lateness are not named.
const MIN_CAUSE_SHARE: f64 = 0.02;

pub(super) fn find(evidence: &Evidence<'_>, peers: &Peers) -> Vec<Draft> {
    let groups = group(evidence, culprits::find(evidence, peers));
    let least_one_off_ns = groups.first().map_or(0, |group| group[0].cost_ns) / MAX_COST_TO_ONE_OFF;
    let is_small_one_off = |draft: &Draft| match &draft.finding.kind {
        FindingKind::LateRank { delays, .. } => {
            total(delays.iter().map(|delay| delay.times)) == 1 && draft.finding.cost_ns < least_one_off_ns
        }
        _ => false,
    };
    let drafts = groups.iter().filter_map(|group| draft(evidence, peers, group));
    drafts.filter(|draft| !is_small_one_off(draft)).collect()
}

/// The culprits come in the order of their costs, and so do the groups.
fn group(evidence: &Evidence<'_>, culprits: Vec<Culprit>) -> Vec<Vec<Culprit>> {
    let (mut groups, mut open_groups) = (Vec::<Vec<Culprit>>::new(), FxHashMap::default());
    for culprit in culprits {
        let key = |surplus: Option<&Surplus>| {
            (evidence.stage(culprit.rank), surplus.map(|surplus| evidence.graph.paths.region(surplus.path)))
        };
        let own = key(culprit.main_surplus().filter(|_| culprit.slowness.is_none()));
        // Which of two like causes is the larger can differ from rank to rank.
        let least_ns = culprit.surpluses.first().map_or(0, |first| first.cost_ns / 2);
        let like_causes = culprit.surpluses.iter().take_while(|surplus| surplus.cost_ns >= least_ns);
        let is_like = |&index: &usize| {
            let first = &groups[index][0];
            culprit.cost_ns as f64 >= MIN_SHARE_OF_FIRST * first.cost_ns as f64
                && !(culprit.is_erratic || first.is_erratic)
        };
        let keys = std::iter::once(own).chain(like_causes.map(Some).map(key));
        match keys.filter_map(|key| open_groups.get(&key).copied()).find(is_like) {
            Some(index) => groups[index].push(culprit),
            None => {
                open_groups.extend([own, key(culprit.main_surplus())].map(|key| (key, groups.len())));
                groups.push(vec![culprit]);
            }
        }
    }
    groups
}

/// Gives a rank its peers' pace. A sample of the waits misses paths of one that is slow on hundreds.
fn factors(evidence: &Evidence<'_>, culprit: &Culprit) -> Factors {
    match culprit.slowness {
        Some(Slowness { own_ns, peers_ns }) => {
            let paths = evidence.workload.rank(culprit.rank).paths.keys();
            paths.map(|&path| (path, peers_ns as f64 / own_ns as f64)).collect()
        }
        None => culprit.surpluses.iter().map(|it| (it.path, it.usual_ns as f64 / it.own_ns as f64)).collect(),
    }
}

/// Where a rank, one of so many `slow` ones, spends more than its peers, if its totals show that.
fn excess(evidence: &Evidence<'_>, peers: &Peers, culprit: &Culprit, slow: usize) -> Option<Excess> {
    let path = culprit.main_surplus()?.path;
    let (own_ns, peers_ns) = match culprit.caller.filter(|caller| caller.path == path) {
        Some(caller) => (caller.own_ns, caller.usual_ns),
        None => (
            evidence.workload.rank(culprit.rank).time_ns(path),
            peers.median_of_others(culprit.rank, path, slow),
        ),
    };
    let excess = Excess { region: evidence.graph.paths.region(path)?, own_ns, peers_ns };
    (own_ns > peers_ns && culprit.is_explained_by(own_ns - peers_ns)).then_some(excess)
}

fn draft(evidence: &Evidence<'_>, peers: &Peers, group: &[Culprit]) -> Option<Draft> {
    let (graph, cost_ns) = (evidence.graph, group[0].cost_ns);
    let first = group.iter().rev().max_by(|a, b| a.fault_ns.total_cmp(&b.fault_ns))?;
    let ranks = Vec::from_iter(group.iter().map(|culprit| culprit.rank));
    let mut fix = Change::default();
    group.iter().for_each(|culprit| fix.scale_rank(graph, culprit.rank, factors(evidence, culprit)));

    let is_inside = |surplus: &Surplus| {
        first.caller.is_some_and(|caller| graph.with_callers(surplus.path).any(|path| path == caller.path))
    };
    let named = first.caller.iter().chain(first.surpluses.iter().filter(|surplus| !is_inside(surplus)));
    let named = named.filter(|surplus| surplus.cost_ns as f64 >= MIN_CAUSE_SHARE * cost_ns as f64);
    let causes = evidence.causes(named.map(|surplus| (surplus.path, surplus.cost_ns)), &ranks);
    let (excess, delays) =
        (excess(evidence, peers, first, group.len()), merged_delays(evidence, &ranks, cost_ns));
    let at_fault = first.main_surplus().or(first.slowness.and(first.surpluses.first()));
    let region = at_fault.and_then(|surplus| graph.paths.region(surplus.path));
    let region = region.or(delays.first().and_then(|delay| delay.region));

    let explains = |&ns: &u64| group[0].is_explained_by(ns);
    let late_start_ns =
        first.starts_late.then(|| late_start(evidence, first.rank)).flatten().filter(explains);
    let kind = if !delays.is_empty() && explains(&total(delays.iter().map(|delay| delay.cost_ns))) {
        FindingKind::LateRank {
            delays,
            excess: excess.filter(|_| first.slowness.is_none()),
            slowness: first.slowness,
            extra_host_wait_ns: extra_host_wait(evidence, first.rank).filter(explains),
            late_start_ns,
            also_late: evidence.numbers(ranks.iter().copied().filter(|&rank| rank != first.rank)),
        }
    } else {
        FindingKind::HiddenRank { excess: excess? }
    };
    let finding = Finding { region, causes, ..evidence.finding_on(kind, first.rank, &ranks, cost_ns) };
    let is_fixable = late_start_ns.is_none() && !first.surpluses.is_empty();
    Some(Draft { finding, fix: is_fixable.then_some(fix) })
}

/// Where others wait for these ranks, the costliest first. Calls with a trifle of the cost are left out.
fn merged_delays(evidence: &Evidence<'_>, ranks: &[RankIndex], cost_ns: u64) -> Vec<Delay> {
    let mut by_region: BTreeMap<_, Delay> = BTreeMap::new();
    for delay in
        ranks.iter().filter_map(|&rank| evidence.waits_of(evidence.number(rank))).flat_map(|row| &row.delays)
    {
        let sum = by_region.entry(delay.region).or_insert(Delay { region: delay.region, ..Delay::default() });
        sum.waited_ns = sum.waited_ns.saturating_add(delay.waited_ns);
        sum.passed_on_ns = sum.passed_on_ns.saturating_add(delay.passed_on_ns);
        sum.cost_ns = sum.cost_ns.saturating_add(delay.cost_ns);
        (sum.waiters, sum.times) = (sum.waiters.max(delay.waiters), sum.times + delay.times);
        (sum.worst_ns, sum.worst_at_ns) =
            (sum.worst_ns, sum.worst_at_ns).max((delay.worst_ns, delay.worst_at_ns));
    }
    let mut delays = Vec::from_iter(
        by_region.into_values().filter(|delay| delay.cost_ns as f64 >= MIN_CAUSE_SHARE * cost_ns as f64),
    );
    delays.sort_by_key(|delay| Reverse(delay.cost_ns));
    delays
}

fn late_start(evidence: &Evidence<'_>, rank: RankIndex) -> Option<u64> {
    Some(evidence.graph.ready_time(rank)?.abs_diff(evidence.windows.run.start))
}

fn extra_host_wait(evidence: &Evidence<'_>, late: RankIndex) -> Option<u64> {
    let (rows, number) = (&evidence.summary.breakdown.ranks, evidence.number(late));
    let own = rows[rows.binary_search_by_key(&number, |row| row.rank).ok()?].total.host_wait_ns;
    if own == 0 {
        return None;
    }
    let peers = rows
        .iter()
        .filter(|row| row.rank != number && evidence.stage_of(row.rank) == evidence.stage_of(number));
    own.checked_sub(median(peers.map(|row| row.total.host_wait_ns))?)
}
