//! Ranks that others wait for, because they do more than their peers in most intervals.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use proftool_trace::PathId;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::peers::{Peers, Usual};
use super::{Draft, Evidence, Excess, Finding, FindingKind, MIN_EXCESS, Slowness, median};
use crate::Delay;
use crate::causes::{Charge, Waiters};
use crate::dependencies::RankIndex;
use crate::replay::{Change, Factors};
use crate::times::total;
use crate::workload::PathTime;

/// The least cost of a late rank, as a share of the run.
const MIN_LATENESS: f64 = 0.05;
/// Under jitter every rank is sometimes last and mostly waits. A late one costs the others this many
/// times what it waits itself.
const MIN_COST_TO_OWN_WAIT: f64 = 2.0;
/// Fewer times than this are no habit.
const MIN_TIMES: f64 = 3.0;
/// A rank that is late only once is left out beside one that costs this many times as much.
const MAX_COST_TO_ONE_OFF: u64 = 5;
/// Ranks are slow together if each costs at least this share of what the first does. Fixing the first alone
/// would then win less than a fifth of its cost.
const MIN_SHARE_OF_FIRST: f64 = 0.8;
/// Smaller causes of a rank's lateness are not named.
const MIN_CAUSE_SHARE: f64 = 0.02;

/// A path on which a rank spends more than its peers.
#[derive(Clone, Copy)]
struct Surplus {
    path: PathId,
    own_ns: u64,
    /// The lower quartile of its peers' time, and the wall time that the difference costs.
    usual_ns: u64,
    cost_ns: u64,
}

struct Culprit {
    rank: RankIndex,
    /// The costliest first.
    surpluses: Vec<Surplus>,
    /// Where no single path explains the cost, a function that does with all that it calls.
    caller: Option<Surplus>,
    cost_ns: u64,
}

impl Culprit {
    /// Something that explains less than a quarter of the cost is no explanation.
    fn is_explained_by(&self, ns: u64) -> bool {
        ns >= self.cost_ns / 4
    }

    fn main_surplus(&self) -> Option<&Surplus> {
        self.caller.iter().chain(self.surpluses.first()).find(|surplus| self.is_explained_by(surplus.cost_ns))
    }
}

struct Judge<'a> {
    evidence: &'a Evidence<'a>,
    peers: &'a Peers,
    /// For each rank, what its delays cost other ranks, by path. With no path it is a late start.
    charges: Vec<FxHashMap<Option<PathId>, Charge>>,
    /// For each stage, the waiting that its ranks cause.
    stage_fault_ns: BTreeMap<u32, f64>,
}

pub(super) fn find(evidence: &Evidence<'_>, peers: &Peers) -> Vec<Draft> {
    let judge = Judge::new(evidence, peers);
    let mut culprits = Vec::from_par_iter(
        Vec::from_iter(evidence.ranks())
            .into_par_iter()
            .filter_map(|rank| judge.steady(rank).or_else(|| judge.dominant(rank))),
    );
    let hidden = judge.hidden(&culprits);
    culprits.extend(hidden);
    culprits.sort_by_key(|culprit| (Reverse(culprit.cost_ns), culprit.rank));

    let mut groups: Vec<Vec<Culprit>> = Vec::new();
    let mut open_groups = FxHashMap::default();
    for culprit in culprits {
        let region = culprit.main_surplus().map(|surplus| evidence.graph.paths.region(surplus.path));
        let key = (evidence.stage(culprit.rank), region);
        let is_like =
            |&&index: &&usize| culprit.cost_ns as f64 >= MIN_SHARE_OF_FIRST * groups[index][0].cost_ns as f64;
        match open_groups.get(&key).filter(is_like) {
            Some(&index) => groups[index].push(culprit),
            None => {
                open_groups.insert(key, groups.len());
                groups.push(vec![culprit]);
            }
        }
    }
    let least_one_off_ns = groups.first().map_or(0, |group| group[0].cost_ns) / MAX_COST_TO_ONE_OFF;
    let is_small_one_off = |draft: &Draft| match &draft.finding.kind {
        FindingKind::LateRank { delays, .. } => {
            total(delays.iter().map(|delay| delay.times)) == 1 && draft.finding.cost_ns < least_one_off_ns
        }
        _ => false,
    };
    groups
        .into_iter()
        .filter_map(|group| judge.draft(group))
        .filter(|draft| !is_small_one_off(draft))
        .collect()
}

impl<'a> Judge<'a> {
    fn new(evidence: &'a Evidence<'a>, peers: &'a Peers) -> Self {
        let graph = evidence.graph;
        let (mut charges, mut stage_fault_ns) =
            (vec![FxHashMap::default(); graph.plan.ranks.len()], BTreeMap::new());
        for (place, charge) in evidence.charges(Waiters::Ranks) {
            let rank = graph.track(place.track).rank;
            *stage_fault_ns.entry(evidence.stage(rank)).or_default() += charge.fault_ns.round();
            // Threads of one rank rarely share a path. If they do, the costliest stands for them.
            let known: &mut Charge = charges[rank as usize].entry(place.path).or_insert(*charge);
            *known = if charge.fault_ns > known.fault_ns { *charge } else { *known };
        }
        Self { evidence, peers, charges, stage_fault_ns }
    }

    fn charge(&self, rank: RankIndex, path: PathId) -> Charge {
        self.charges[rank as usize].get(&Some(path)).copied().unwrap_or_default()
    }

    fn fault_ns(&self, rank: RankIndex) -> f64 {
        self.charges[rank as usize].values().map(|charge| charge.fault_ns.round()).sum()
    }

    fn culprit(&self, rank: RankIndex, mut surpluses: Vec<Surplus>, cost_ns: u64) -> Option<Culprit> {
        if !self.evidence.is_material(cost_ns, MIN_LATENESS) {
            return None;
        }
        surpluses.retain(|surplus| surplus.cost_ns > 0);
        surpluses.sort_by_cached_key(|surplus| {
            (Reverse(surplus.cost_ns), self.evidence.graph.regions_of(surplus.path))
        });
        let culprit = Culprit { rank, surpluses, caller: None, cost_ns };
        let caller = culprit.main_surplus().is_none().then(|| self.caller_of(&culprit)).flatten();
        Some(Culprit { caller, ..culprit })
    }

    /// Saving a checkpoint is hundreds of short calls. A function around most of the peers' work too says nothing.
    fn caller_of(&self, culprit: &Culprit) -> Option<Surplus> {
        let (graph, rank) = (self.evidence.graph, culprit.rank);
        let (path, cost_ns) =
            graph.holder_of_most(culprit.surpluses.iter().map(|it| (it.path, it.cost_ns)))?;
        let (mut own_ns, mut usual_ns) = (0u64, 0u64);
        for (&inner, time) in &self.evidence.workload.rank(rank).paths {
            if graph.with_callers(inner).any(|caller| caller == path) {
                own_ns = own_ns.saturating_add(time.ns);
                usual_ns = usual_ns.saturating_add(self.peers.median_of_others(rank, inner, 1));
            }
        }
        let cost_ns = cost_ns.min(culprit.cost_ns);
        (usual_ns <= self.peers.class(rank)?.work_ns / 2).then_some(Surplus {
            path,
            own_ns,
            usual_ns,
            cost_ns,
        })
    }

    /// A rank whose surplus is there in most of the intervals in which those paths hold up the run. It need never
    /// be the last to arrive, so this finds all the ranks of a slow node.
    fn steady(&self, rank: RankIndex) -> Option<Culprit> {
        let (blame, stage) = (self.evidence.blame, self.evidence.stage(rank));
        let surplus = |(&path, time): (&PathId, &PathTime)| {
            let wall_ns = blame.path_walls.get(&(stage, path))?.ns;
            let usual_ns = self.baseline(rank, path, time)?;
            let (extra_ns, own) = (time.ns - usual_ns, self.charge(rank, path).wall);
            // Groups that never meet lose time to one path at different times, so each rank is also judged alone.
            let suffered_ns = blame.suffered_ns.get(&(rank, path)).copied().unwrap_or(0.0);
            let is_habit = own.times() >= MIN_TIMES.max(f64::from(time.stretches) / 2.0)
                && own.ns >= MIN_COST_TO_OWN_WAIT * suffered_ns;
            (2.0 * extra_ns as f64 >= wall_ns || is_habit).then_some(Surplus {
                path,
                own_ns: time.ns,
                usual_ns,
                cost_ns: extra_ns.min(wall_ns as u64),
            })
        };
        let surpluses = Vec::from_iter(self.evidence.workload.rank(rank).paths.iter().filter_map(surplus));
        let cost_ns = total(surpluses.iter().map(|surplus| surplus.cost_ns));
        // A rank can also be late for reasons that its totals do not show.
        let is_alone = cost_ns > 0 && self.is_dominant(rank);
        self.culprit(
            rank,
            surpluses,
            if is_alone { cost_ns.max(blame.rank_walls[rank as usize].ns as u64) } else { cost_ns },
        )
        .filter(|culprit| 2 * cost_ns >= culprit.cost_ns)
    }

    /// What a rank's time on a path is measured against, if it is clearly more than that.
    fn baseline(&self, rank: RankIndex, path: PathId, time: &PathTime) -> Option<u64> {
        let (class, usual) = (self.peers.class(rank)?, self.peers.usual(rank, path)?);
        if 2 * usual.runners <= class.size && self.is_extra_work(rank, path, time, usual) {
            return Some(0);
        }
        let extra_ns = time.ns.checked_sub(usual.low_ns)?;
        // A farm deals out whole tasks, so one worker always ends up to one task after the others.
        let is_last_task = self.evidence.workload.has_servers && extra_ns <= time.longest_ns;
        (extra_ns > 0 && extra_ns as f64 >= MIN_EXCESS * usual.low_ns as f64 && !is_last_task)
            .then_some(usual.low_ns)
    }

    /// Work that most ranks do not do may be a rank's own role, as in a pipeline. It is extra if the rank is busier
    /// for it, or if most of the others wait for it at once.
    fn is_extra_work(&self, rank: RankIndex, path: PathId, time: &PathTime, usual: &Usual) -> bool {
        let (Some(class), charge) = (self.peers.class(rank), self.charge(rank, path)) else { return false };
        let exceeds =
            |usual_ns| self.evidence.workload.rank(rank).work_ns.saturating_sub(usual_ns) >= time.ns / 2;
        // Being busier than only the lightest ranks is a fault if they do wait for this one.
        let is_awaited = 2.0 * charge.wall.ns >= time.ns as f64;
        let is_busier = exceeds(class.median_work_ns) || (exceeds(class.work_ns) && is_awaited);
        // Ranks with another role have work of their own, so that only a part of this work is extra.
        let more_ns = self.evidence.workload.rank(rank).work_ns.saturating_sub(class.median_work_ns) as f64;
        let wall = self.evidence.blame.path_walls.get(&(self.evidence.stage(rank), path));
        let has_heavier_role = more_ns >= MIN_EXCESS * class.median_work_ns as f64
            && wall.is_some_and(|wall| 2.0 * more_ns >= wall.ns && 2.0 * wall.ns >= more_ns);
        let waiters = charge.direct_fault_ns / charge.wall.ns.max(1.0);
        is_busier
            || has_heavier_role
            || (2 * usual.runners < class.size && waiters > (class.size - 1) as f64 / 2.0 + 0.25)
    }

    /// In a farm, whoever gets the last task looks late, and never waits.
    fn is_beyond_jitter(&self, rank: RankIndex) -> bool {
        let lateness_ns = self.evidence.lateness_beyond_jitter_ns(rank, MIN_COST_TO_OWN_WAIT);
        2.0 * lateness_ns as f64 > self.evidence.blame.rank_walls[rank as usize].ns
            && !self.evidence.workload.has_servers
    }

    fn is_dominant(&self, rank: RankIndex) -> bool {
        2.0 * self.fault_ns(rank)
            >= self.stage_fault_ns.get(&self.evidence.stage(rank)).copied().unwrap_or(0.0)
            && self.is_beyond_jitter(rank)
    }

    /// Whether a rank keeps on being late for one that has no other sender and less to do. Where a tracer records no
    /// functions, that is all that shows of a slow producer beside a slower rank.
    fn starves_its_partner(&self, rank: RankIndex) -> bool {
        let Evidence { graph, blame, workload, .. } = self.evidence;
        let wall = blame.rank_walls[rank as usize];
        let mut delays =
            self.evidence.waits_of(self.evidence.number(rank)).into_iter().flat_map(|row| &row.delays);
        let is_starved = |partner: RankIndex| {
            let spare_ns = workload.rank(rank).work_ns.saturating_sub(workload.rank(partner).work_ns);
            2.0 * spare_ns as f64 >= wall.ns && graph.sender_count(partner) == 1
        };
        self.evidence.is_material(wall.ns as u64, MIN_LATENESS)
            && delays.any(|delay| delay.times as f64 >= MIN_TIMES)
            && self.is_beyond_jitter(rank)
            && blame.partners[rank as usize].iter().copied().any(is_starved)
    }

    /// A rank with which most of the waiting begins, and that hardly waits itself, whatever its totals are.
    fn dominant(&self, rank: RankIndex) -> Option<Culprit> {
        let (load, charges) = (self.evidence.workload.rank(rank), &self.charges[rank as usize]);
        let chained_ns: f64 = charges.values().map(|charge| charge.chained_ns.round()).sum();
        let has_equal_work = self.peers.class(rank).is_some_and(|class| {
            load.work_ns.abs_diff(class.median_work_ns) as f64 <= MIN_EXCESS * class.median_work_ns as f64
        });
        // The head of a chain of equal work never waits either.
        let is_head_of_chain = 2.0 * chained_ns > self.fault_ns(rank) && has_equal_work;
        if (!self.is_dominant(rank) || is_head_of_chain) && !self.starves_its_partner(rank) {
            return None;
        }
        let surplus = |(path, charge): (&Option<PathId>, &Charge)| {
            let (path, cost_ns) = ((*path)?, charge.wall.ns as u64);
            let own_ns = load.time_ns(path).max(cost_ns);
            Some(Surplus { path, own_ns, usual_ns: own_ns - cost_ns, cost_ns })
        };
        self.culprit(
            rank,
            charges.iter().filter_map(surplus).collect(),
            self.evidence.blame.rank_walls[rank as usize].ns as u64,
        )
    }

    /// Ranks that are slow too, but hide behind a slower one: they do more than their peers, and wait that much less.
    fn hidden(&self, known: &[Culprit]) -> Vec<Culprit> {
        let mut explained_ns: BTreeMap<u32, f64> = BTreeMap::new();
        let mut is_known = vec![false; self.charges.len()];
        for culprit in known {
            // A rank with work of its own kind may deal out the others' work, so that their totals differ by chance.
            if culprit.surpluses.first().is_some_and(|surplus| surplus.usual_ns > 0) {
                *explained_ns.entry(self.evidence.stage(culprit.rank)).or_default() +=
                    self.fault_ns(culprit.rank);
            }
            is_known[culprit.rank as usize] = true;
        }
        // Where much waiting is unexplained, totals differ by chance.
        explained_ns
            .retain(|stage, ns| 4.0 * *ns >= 3.0 * self.stage_fault_ns.get(stage).copied().unwrap_or(0.0));
        let hidden = |rank: RankIndex| {
            let (load, class) = (self.evidence.workload.rank(rank), self.peers.class(rank)?);
            let surplus = |(&path, time): (&PathId, &PathTime)| {
                let usual_ns = self.baseline(rank, path, time).filter(|&ns| ns > 0)?;
                Some(Surplus { path, own_ns: time.ns, usual_ns, cost_ns: time.ns - usual_ns })
            };
            let is_large = |surplus: &Surplus| self.evidence.is_material(surplus.cost_ns, MIN_LATENESS);
            let surpluses = Vec::from_iter(load.paths.iter().filter_map(surplus).filter(is_large));
            let (extra_ns, spared_ns) = (
                total(surpluses.iter().map(|at| at.cost_ns)),
                class.waited_ns.saturating_sub(load.waited_ns),
            );
            self.culprit(rank, surpluses, extra_ns.min(spared_ns)).filter(|_| 2 * spared_ns >= extra_ns)
        };
        let is_suspect = |&rank: &RankIndex| {
            !is_known[rank as usize] && explained_ns.contains_key(&self.evidence.stage(rank))
        };
        Vec::from_iter(self.evidence.ranks().filter(is_suspect)).into_par_iter().filter_map(hidden).collect()
    }

    /// A slow processor, or a larger share of the data, makes a rank a little late in each of many regions.
    fn slowness(&self, culprit: &Culprit) -> Option<Slowness> {
        let (own_ns, peers_ns) =
            (self.evidence.workload.rank(culprit.rank).work_ns, self.peers.class(culprit.rank)?.work_ns);
        let extra_ns = own_ns.saturating_sub(peers_ns);
        let is_clear = extra_ns as f64 >= MIN_EXCESS * peers_ns as f64 && culprit.is_explained_by(extra_ns);
        // Beside a device, a rank's longest track may be its host, whose time says little.
        (is_clear
            && peers_ns > 0
            && culprit.main_surplus().is_none()
            && !self.evidence.summary.breakdown.is_of_devices)
            .then_some(Slowness { own_ns, peers_ns })
    }

    /// Gives a rank its peers' pace. A sample of the waits misses paths of one that is slow on hundreds.
    fn fix(&self, culprit: &Culprit) -> Factors {
        match self.slowness(culprit) {
            Some(Slowness { own_ns, peers_ns }) => {
                let paths = self.evidence.workload.rank(culprit.rank).paths.keys();
                paths.map(|&path| (path, peers_ns as f64 / own_ns as f64)).collect()
            }
            None => {
                culprit.surpluses.iter().map(|it| (it.path, it.usual_ns as f64 / it.own_ns as f64)).collect()
            }
        }
    }

    fn draft(&self, group: Vec<Culprit>) -> Option<Draft> {
        let evidence = self.evidence;
        let (graph, cost_ns) = (evidence.graph, group[0].cost_ns);
        let first =
            group.iter().rev().max_by(|a, b| self.fault_ns(a.rank).total_cmp(&self.fault_ns(b.rank)))?;
        let ranks = Vec::from_iter(group.iter().map(|culprit| culprit.rank));
        let mut fix = Change::default();
        for culprit in &group {
            fix.scale_rank(graph, culprit.rank, self.fix(culprit));
        }
        let is_inside = |surplus: &Surplus| {
            first
                .caller
                .is_some_and(|caller| graph.with_callers(surplus.path).any(|path| path == caller.path))
        };
        let named = first.caller.iter().chain(first.surpluses.iter().filter(|surplus| !is_inside(surplus)));
        let named = named.filter(|surplus| surplus.cost_ns as f64 >= MIN_CAUSE_SHARE * cost_ns as f64);
        let causes = evidence.causes(named.map(|surplus| (surplus.path, surplus.cost_ns)), &ranks);
        let explains = |&ns: &u64| group[0].is_explained_by(ns);
        let excess = first.main_surplus().and_then(|&Surplus { path, .. }| {
            let (own_ns, peers_ns) = match first.caller {
                Some(caller) => (caller.own_ns, caller.usual_ns),
                None => (
                    evidence.workload.rank(first.rank).time_ns(path),
                    self.peers.median_of_others(first.rank, path, group.len()),
                ),
            };
            Some(Excess { region: graph.paths.region(path)?, own_ns, peers_ns }).filter(|_| own_ns > peers_ns)
        });
        let delays = merged_delays(evidence, &ranks, cost_ns);
        let region = excess.map(|excess| excess.region).or(delays.first().and_then(|delay| delay.region));
        let late_start_ns =
            self.charges[first.rank as usize].get(&None).and_then(|_| late_start(evidence, first.rank));
        let kind = match excess {
            _ if total(delays.iter().map(|delay| delay.cost_ns)) >= cost_ns / 4 && !delays.is_empty() => {
                FindingKind::LateRank {
                    delays,
                    excess,
                    slowness: self.slowness(first).filter(|_| excess.is_none()),
                    extra_host_wait_ns: extra_host_wait(evidence, first.rank).filter(explains),
                    late_start_ns: late_start_ns.filter(explains),
                    also_late: evidence.numbers(ranks.iter().copied().filter(|&rank| rank != first.rank)),
                }
            }
            excess => FindingKind::HiddenRank { excess: excess? },
        };
        let finding = Finding { region, causes, ..evidence.finding_on(kind, first.rank, &ranks, cost_ns) };
        let is_fixable = late_start_ns.filter(explains).is_none() && !first.surpluses.is_empty();
        Some(Draft { finding, fix: is_fixable.then_some(fix) })
    }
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
