//! Adds up what each delay costs, in waiting and in wall time.

use std::ops::{Add, Mul};

use proftool_trace::{PathId, RegionId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::wall::{PartCounts, WallTime};
use crate::Delay;
use crate::dependencies::{Graph, Pattern, RankIndex, WaitKind, WaitState};

/// Smaller parts of a wait count towards its causes, but are noise to the pattern of who is late when.
const MIN_TELLING_PART: f64 = 0.001;

/// Waiting, added over those who wait.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    pub(super) ns: f64,
    /// Less that of servers and of other pipeline stages, which wait by design.
    pub(super) fault_ns: f64,
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { ns: self.ns + other.ns, fault_ns: self.fault_ns + other.fault_ns }
    }
}

impl Mul<f64> for Cost {
    type Output = Self;

    fn mul(self, part: f64) -> Self {
        Self { ns: self.ns * part, fault_ns: self.fault_ns * part }
    }
}

/// A wait that is shared out.
pub(super) struct Entry {
    pub(super) track: u32,
    pub(super) wait: WaitState,
    /// Its own cost, with that of the waits that it stands for, and how many those are in all.
    pub(super) own: Cost,
    pub(super) weight: f64,
    pub(super) passed_on: Cost,
}

/// One delay's part in a wait. With no path it is start-up.
pub(super) struct Share {
    pub(super) track: u32,
    pub(super) path: Option<PathId>,
    pub(super) part: f64,
}

/// Who waits directly for a delay.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Waiters {
    Ranks,
    ThreadsAtBarrier,
    ThreadsAtLock,
    /// Ranks that finish before the others, with no path.
    Finished,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub(crate) track: u32,
    /// `None` for start-up.
    pub(crate) path: Option<PathId>,
    pub(crate) waiters: Waiters,
}

/// What one delay costs.
#[derive(Clone, Copy, Default)]
pub(crate) struct Charge {
    /// The waiting of those who waited for it, and the same with what they passed on.
    pub(crate) direct_ns: f64,
    pub(crate) total_ns: f64,
    /// The parts of those that are no waiting by design.
    pub(crate) direct_fault_ns: f64,
    pub(crate) fault_ns: f64,
    /// The part of that whose direct waiter waited for a message, or for one member of a collective.
    pub(crate) chained_ns: f64,
    pub(crate) wall: WallTime,
}

/// The waiting in one region that began with one rank.
#[derive(Default)]
struct Holding {
    waited_ns: f64,
    passed_on_ns: f64,
    wall: WallTime,
    parts: PartCounts,
    /// The other members of its largest meeting, and those that waited for it alone.
    members: usize,
    partners: FxHashSet<RankIndex>,
    worst_ns: u64,
    worst_at_ns: i64,
}

pub(crate) struct Blame {
    pub(crate) charges: FxHashMap<Place, Charge>,
    /// The time in which any rank of a stage waits directly for a path, and in which any waits for a rank.
    pub(crate) path_walls: FxHashMap<(u32, PathId), WallTime>,
    pub(crate) rank_walls: Vec<WallTime>,
    /// How long each rank waits directly for a path.
    pub(crate) suffered_ns: FxHashMap<(RankIndex, PathId), f64>,
    /// For each rank, those that have waited for it alone.
    pub(crate) partners: Vec<FxHashSet<RankIndex>>,
    holdings: FxHashMap<(RankIndex, Option<RegionId>), Holding>,
    /// If only a sample of the waits is booked: for each rank, all the waits for it, joined and added up.
    all_waits: Option<Vec<(WallTime, f64)>>,
}

impl Blame {
    pub(super) fn new(graph: &Graph<'_>, is_exact: bool) -> Self {
        let (charges, path_walls, suffered_ns, holdings) = Default::default();
        let ranks = graph.plan.ranks.len();
        let (rank_walls, partners) = (vec![WallTime::default(); ranks], vec![FxHashSet::default(); ranks]);
        let all_waits = (!is_exact).then(|| vec![Default::default(); ranks]);
        Self { charges, path_walls, rank_walls, suffered_ns, partners, holdings, all_waits }
    }

    #[inline]
    pub(super) fn note_wait(&mut self, late: RankIndex, end: i64, ns: f64) {
        if let Some((wall, sum_ns)) =
            self.all_waits.as_mut().filter(|_| ns > 0.0).map(|ranks| &mut ranks[late as usize])
        {
            wall.join(end, ns);
            *sum_ns += ns;
        }
    }

    /// Takes the sampled waits for a rank to overlap as much as all the waits for it do.
    pub(super) fn finish(mut self, graph: &Graph<'_>) -> Self {
        self.holdings.values_mut().for_each(|holding| holding.parts.add(holding.wall.current_ns, 1.0));
        let Some(all_waits) = self.all_waits.take() else { return self };
        let shares = Vec::from_iter(
            all_waits.iter().map(|(wall, sum_ns)| if *sum_ns > 0.0 { wall.ns / sum_ns } else { 1.0 }),
        );
        self.rank_walls.iter_mut().zip(&shares).for_each(|(wall, &share)| wall.scale(share));
        for (&(rank, _), holding) in &mut self.holdings {
            holding.wall.scale(shares[rank as usize]);
            holding.parts.scale(shares[rank as usize]);
        }
        for (place, charge) in self.charges.iter_mut().filter(|(place, _)| place.waiters == Waiters::Ranks) {
            let rank = graph.track(place.track).rank as usize;
            charge.wall.scale(shares[rank]);
            if let Some(path) = place.path {
                // Whole numbers add up alike in any order.
                self.path_walls.entry((graph.plan.ranks[rank].stage, path)).or_default().ns +=
                    charge.wall.ns.round();
            }
        }
        self
    }

    pub(super) fn book(&mut self, graph: &Graph<'_>, entry: &Entry, shares: &[Share]) {
        let &Entry { track, ref wait, own, weight, passed_on } = entry;
        let waiters = match wait.kind {
            WaitKind::ThreadBarrier => Waiters::ThreadsAtBarrier,
            WaitKind::Lock => Waiters::ThreadsAtLock,
            _ => Waiters::Ranks,
        };
        let [waiter, late] = [track, wait.cause.track].map(|track| graph.track(track).rank);
        let (cost, stage) = (own + passed_on, graph.plan.ranks[late as usize].stage);
        // A server's wait takes wall time only as far as others wait for the server.
        let wall_ns = own.fault_ns.max(passed_on.fault_ns.min(own.ns)) / weight;
        let is_exact = self.all_waits.is_none();
        // Gives the length of a separate part that is now known.
        let extend = |wall: &mut WallTime, part: f64| {
            if is_exact {
                return wall.join(wait.end, part * wall_ns);
            }
            wall.add(part * wall_ns, weight);
            Some(part * wall_ns)
        };
        let mut part_in_run = 0.0;
        for &Share { track, path, part } in shares {
            let charge = self.charges.entry(Place { track, path, waiters }).or_default();
            charge.direct_ns += part * own.ns;
            charge.total_ns += part * cost.ns;
            charge.direct_fault_ns += part * own.fault_ns;
            charge.fault_ns += part * cost.fault_ns;
            charge.chained_ns += if wait.meeting().is_none() { part * cost.fault_ns } else { 0.0 };
            part_in_run += if path.is_some() || graph.is_one_step { part } else { 0.0 };
            if part < MIN_TELLING_PART || wall_ns <= 0.0 {
                continue;
            }
            extend(&mut charge.wall, part);
            if let (Some(path), Waiters::Ranks) = (path, waiters) {
                if is_exact {
                    extend(self.path_walls.entry((stage, path)).or_default(), part);
                }
                *self.suffered_ns.entry((waiter, path)).or_default() += part * own.ns;
            }
        }
        if waiter == late || part_in_run * cost.fault_ns <= 0.0 {
            return;
        }
        extend(&mut self.rank_walls[late as usize], part_in_run);
        let region = graph.paths.region(graph.track(track).call(wait.call).path());
        let holding = self.holdings.entry((late, region)).or_default();
        holding.waited_ns += part_in_run * cost.fault_ns;
        holding.passed_on_ns += part_in_run * passed_on.fault_ns;
        if let Some(ns) = extend(&mut holding.wall, part_in_run) {
            holding.parts.add(ns, weight);
        }
        match wait.meeting().filter(|id| graph.meetings.pattern(id.series) != Pattern::ToRoot) {
            Some(id) => holding.members = holding.members.max(graph.plan.member_count(id.series) - 1),
            None if holding.partners.insert(waiter) => _ = self.partners[late as usize].insert(waiter),
            None => {}
        }

        let worst_ns = (part_in_run * wall_ns).round() as u64;
        if worst_ns >= holding.worst_ns {
            (holding.worst_ns, holding.worst_at_ns) = (worst_ns, graph.track(track).clock.own(wait.start));
        }
    }

    pub(super) fn book_early_finish(&mut self, track: u32, cost: Cost) {
        let charge = self.charges.entry(Place { track, path: None, waiters: Waiters::Finished }).or_default();
        charge.direct_ns += cost.ns;
        charge.total_ns += cost.ns;
        charge.fault_ns += cost.fault_ns;
    }

    /// For each rank, the waiting that began with it, in the order of the regions.
    pub(crate) fn delays(&self) -> Vec<Vec<Delay>> {
        let mut delays = vec![Vec::new(); self.rank_walls.len()];
        for (&(rank, region), holding) in &self.holdings {
            delays[rank as usize].push(Delay {
                region,
                waited_ns: holding.waited_ns.round() as u64,
                passed_on_ns: holding.passed_on_ns.round() as u64,
                waiters: holding.members.max(holding.partners.len()) as u32,
                cost_ns: holding.wall.ns as u64,
                times: holding.parts.telling(),
                worst_ns: holding.worst_ns,
                worst_at_ns: holding.worst_at_ns,
            });
        }
        delays.iter_mut().for_each(|delays| delays.sort_by_key(|delay: &Delay| delay.region));
        delays
    }
}
