//! Ranks that others wait for, because they do more than their peers in most intervals.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use proftool_trace::PathId;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::peers::{Peers, Usual};
use super::{Evidence, MIN_EXCESS, Slowness};
use crate::causes::{Charge, Waiters};
use crate::dependencies::RankIndex;
use crate::times::total;
use crate::workload::PathTime;

/// The least cost of a late rank, as a share of the run.
const MIN_LATENESS: f64 = 0.05;
/// Under jitter every rank is sometimes last and mostly waits. A late one costs the others this many
/// times what it waits itself.
const MIN_COST_TO_OWN_WAIT: f64 = 2.0;
/// A steady surplus is this share of the time in which its path holds up the run. Two ranks that take turns have half each.
const MIN_STEADY_SHARE: f64 = 0.55;
/// Fewer times than this are no habit.
const MIN_TIMES: f64 = 3.0;
/// A rank that waits as much as it is waited for is named if it has this share of the waiting that is left, and
/// costs this share of the run. Jitter does neither.
const MIN_SHARE_OF_REST: f64 = 0.75;
const MIN_ERRATIC_COST: f64 = 0.15;

/// A path on which a rank spends more than its peers.
#[derive(Clone, Copy)]
pub(super) struct Surplus {
    pub(super) path: PathId,
    pub(super) own_ns: u64,
    /// The lower quartile of its peers' time, and the wall time that the difference costs.
    pub(super) usual_ns: u64,
    pub(super) cost_ns: u64,
}

pub(super) struct Culprit {
    pub(super) rank: RankIndex,
    /// The costliest first.
    pub(super) surpluses: Vec<Surplus>,
    /// Where no single path explains the cost, a function that does with all that it calls.
    pub(super) caller: Option<Surplus>,
    /// Where nothing has half of its extra work, its work as a whole.
    pub(super) slowness: Option<Slowness>,
    /// The waiting that begins with it, and whether any of that is for its late start.
    pub(super) fault_ns: f64,
    pub(super) starts_late: bool,
    /// Whether it is late at other times than any other culprit.
    pub(super) is_erratic: bool,
    pub(super) cost_ns: u64,
}

impl Culprit {
    /// Something that explains less than a quarter of the cost is no explanation.
    pub(super) fn is_explained_by(&self, ns: u64) -> bool {
        ns >= self.cost_ns / 4
    }

    pub(super) fn main_surplus(&self) -> Option<&Surplus> {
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

/// The costliest first.
pub(super) fn find(evidence: &Evidence<'_>, peers: &Peers) -> Vec<Culprit> {
    let judge = Judge::new(evidence, peers);
    let ranks = Vec::from_iter(evidence.ranks()).into_par_iter();
    let mut culprits =
        Vec::from_par_iter(ranks.filter_map(|rank| judge.steady(rank).or_else(|| judge.dominant(rank))));
    culprits.extend(judge.hidden(&culprits));
    culprits.extend(judge.erratic(&culprits));
    culprits.sort_by_key(|culprit| (Reverse(culprit.cost_ns), culprit.rank));
    culprits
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
        let (fault_ns, starts_late) = (self.fault_ns(rank), self.charges[rank as usize].contains_key(&None));
        let mut culprit = Culprit {
            rank,
            surpluses,
            caller: None,
            slowness: None,
            fault_ns,
            starts_late,
            is_erratic: false,
            cost_ns,
        };
        if culprit.surpluses.first().is_some_and(|first| first.cost_ns < cost_ns / 2) {
            culprit.caller = self.caller_of(&culprit);
        }
        culprit.slowness = self.slowness(&culprit);
        if let (Some(slowness), Some(class)) = (culprit.slowness, self.peers.class(rank)) {
            // Which of many paths gets the blame for a wait is partly chance, so totals say more.
            let spared_ns = class.waited_ns.saturating_sub(self.evidence.workload.rank(rank).waited_ns);
            culprit.cost_ns = (slowness.own_ns - slowness.peers_ns).min(spared_ns.max(cost_ns));
        }
        Some(culprit)
    }

    /// A slow processor, or a larger share of the data, makes a rank a little late in each of many regions.
    fn slowness(&self, culprit: &Culprit) -> Option<Slowness> {
        let (own_ns, peers_ns) =
            (self.evidence.workload.rank(culprit.rank).work_ns, self.peers.class(culprit.rank)?.work_ns);
        let extra_ns = own_ns.saturating_sub(peers_ns);
        let is_clear = extra_ns as f64 >= MIN_EXCESS * peers_ns as f64 && culprit.is_explained_by(extra_ns);
        let extra = |surplus: &Surplus| surplus.own_ns.saturating_sub(surplus.usual_ns);
        let surpluses = || culprit.caller.iter().chain(&culprit.surpluses);
        let is_spread = surpluses().all(|surplus| extra(surplus) < extra_ns / 2);
        // Work that its peers lack is more to do, and no sign of a slow pace.
        let is_shared =
            total(culprit.surpluses.iter().filter(|it| it.usual_ns == 0).map(extra)) < extra_ns / 2;
        // Beside a device, a rank's longest track may be its host, whose time says little.
        (is_clear && is_spread && is_shared && peers_ns > 0 && !self.evidence.summary.breakdown.is_of_devices)
            .then_some(Slowness { own_ns, peers_ns })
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
            (extra_ns as f64 >= MIN_STEADY_SHARE * wall_ns || is_habit).then_some(Surplus {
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
        let is_late =
            (self.is_dominant(rank) && !self.is_head_of_chain(rank)) || self.starves_its_partner(rank);
        is_late.then(|| self.by_its_delays(rank))?
    }

    /// The head of a chain of equal work never waits either.
    fn is_head_of_chain(&self, rank: RankIndex) -> bool {
        let chained_ns: f64 =
            self.charges[rank as usize].values().map(|charge| charge.chained_ns.round()).sum();
        let has_equal_work = self.peers.class(rank).is_some_and(|class| {
            let work_ns = self.evidence.workload.rank(rank).work_ns;
            work_ns.abs_diff(class.median_work_ns) as f64 <= MIN_EXCESS * class.median_work_ns as f64
        });
        2.0 * chained_ns > self.fault_ns(rank) && has_equal_work
    }

    fn by_its_delays(&self, rank: RankIndex) -> Option<Culprit> {
        let surplus = |(path, charge): (&Option<PathId>, &Charge)| {
            let (path, cost_ns) = ((*path)?, charge.wall.ns as u64);
            let own_ns = self.evidence.workload.rank(rank).time_ns(path).max(cost_ns);
            Some(Surplus { path, own_ns, usual_ns: own_ns - cost_ns, cost_ns })
        };
        let surpluses = self.charges[rank as usize].iter().filter_map(surplus).collect();
        self.culprit(rank, surpluses, self.evidence.blame.rank_walls[rank as usize].ns as u64)
    }

    /// A rank that is late in some rounds and waits in others, and that nearly all the unexplained waiting begins with.
    fn erratic(&self, known: &[Culprit]) -> Vec<Culprit> {
        let has_all_ranks = self.evidence.ranks().count() == self.charges.len();
        if !has_all_ranks || self.evidence.workload.has_servers {
            return Vec::new();
        }
        let mut rest_ns = self.stage_fault_ns.clone();
        for culprit in known {
            *rest_ns.entry(self.evidence.stage(culprit.rank)).or_default() -= culprit.fault_ns;
        }
        let is_erratic = |&rank: &RankIndex| {
            let wall = self.evidence.blame.rank_walls[rank as usize];
            let rest_of_stage_ns = rest_ns.get(&self.evidence.stage(rank));
            self.evidence.is_material(wall.ns as u64, MIN_ERRATIC_COST)
                && wall.times() >= MIN_TIMES
                && rest_of_stage_ns.is_some_and(|ns| self.fault_ns(rank) > MIN_SHARE_OF_REST * ns)
                // Of two ranks, one is the later in every round.
                && self.peers.class(rank).is_some_and(|class| class.size > 2)
                && !self.is_head_of_chain(rank)
                && known.iter().all(|culprit| culprit.rank != rank)
        };
        let ranks = self.evidence.ranks().filter(is_erratic);
        ranks.filter_map(|rank| Some(Culprit { is_erratic: true, ..self.by_its_delays(rank)? })).collect()
    }

    /// Ranks that are slow too, but hide behind a slower one: they do more than their peers, and wait that much less.
    fn hidden(&self, known: &[Culprit]) -> Vec<Culprit> {
        let mut explained_ns: BTreeMap<u32, f64> = BTreeMap::new();
        let mut is_known = vec![false; self.charges.len()];
        for culprit in known {
            // A rank with work of its own kind may deal out the others' work, so that their totals differ by chance.
            if culprit.surpluses.first().is_some_and(|surplus| surplus.usual_ns > 0) {
                *explained_ns.entry(self.evidence.stage(culprit.rank)).or_default() += culprit.fault_ns;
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
}
