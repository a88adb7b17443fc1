//! All that findings are drawn from.

use std::cmp::Reverse;

use proftool_trace::{Definitions, PathId, Problems, Selection};

use super::{Cause, Finding, FindingKind};
use crate::causes::{Blame, Charge, Place, Waiters};
use crate::dependencies::{Graph, RankIndex};
use crate::devices::DeviceLoad;
use crate::times::total;
use crate::window::Windows;
use crate::workload::Workload;
use crate::{RankWaits, Summary};

pub(super) const MAX_CAUSES: usize = 5;
/// Where a trace is nearly all start-up, the rest is too short for its shares to mean anything.
const MIN_SHARE_OF_TRACE: f64 = 0.002;

pub(crate) struct Evidence<'a> {
    pub(crate) definitions: &'a Definitions,
    pub(crate) selection: &'a Selection,
    pub(crate) summary: &'a Summary,
    pub(crate) problems: &'a Problems,
    pub(crate) graph: &'a Graph<'a>,
    pub(crate) windows: &'a Windows,
    pub(crate) workload: &'a Workload,
    pub(crate) blame: &'a Blame,
    pub(crate) devices: &'a [DeviceLoad],
    /// Of a profile with no events, whose graph is empty.
    pub(crate) sums: Option<&'a crate::sums::Sums>,
}

impl Evidence<'_> {
    /// Whether a cost is at least this share of the run.
    pub(super) fn is_material(&self, cost_ns: u64, share: f64) -> bool {
        let least_ns =
            (share * self.summary.run_ns as f64).max(MIN_SHARE_OF_TRACE * self.summary.duration_ns as f64);
        cost_ns > 0 && cost_ns as f64 >= least_ns
    }

    /// The selected ones.
    pub(super) fn ranks(&self) -> impl Iterator<Item = RankIndex> {
        (0..self.graph.plan.ranks.len() as RankIndex).filter(|&rank| self.windows.has_rank(rank))
    }

    /// The world rank.
    pub(super) fn number(&self, rank: RankIndex) -> u32 {
        self.graph.plan.ranks[rank as usize].number
    }

    /// The world ranks, in order.
    pub(super) fn numbers(&self, ranks: impl IntoIterator<Item = RankIndex>) -> Vec<u32> {
        let mut numbers = Vec::from_iter(ranks.into_iter().map(|rank| self.number(rank)));
        numbers.sort_unstable();
        numbers
    }

    pub(super) fn index(&self, number: u32) -> Option<RankIndex> {
        self.graph.plan.index_of(number)
    }

    pub(super) fn stage(&self, rank: RankIndex) -> u32 {
        self.graph.plan.ranks[rank as usize].stage
    }

    /// Also of a rank that only a table has.
    pub(super) fn stage_of(&self, number: u32) -> Option<u32> {
        self.definitions.stages.get(&number).copied().or(self.waits_of(number).map(|row| row.stage))
    }

    pub(super) fn waits_of(&self, number: u32) -> Option<&RankWaits> {
        let ranks = &self.summary.waits.ranks;
        ranks.binary_search_by_key(&number, |row| row.rank).ok().map(|index| &ranks[index])
    }

    pub(super) fn waiting_ns(&self, number: u32) -> u64 {
        self.waits_of(number).map_or(0, |row| row.times.for_ranks_ns())
    }

    /// The wall time for which a rank holds others up, in calls where that is far more than it waits itself. One rank
    /// can be the culprit in one phase of a program, and a victim in another.
    pub(super) fn lateness_beyond_jitter_ns(&self, rank: RankIndex, least_ratio: f64) -> u64 {
        let Some(row) = self.waits_of(self.number(rank)) else { return 0 };
        let waited_ns = |region| {
            let waits = row.regions.iter().filter(|waits| waits.region == region);
            total(waits.map(|waits| waits.times.for_ranks_ns())).min(self.workload.rank(rank).waited_ns)
        };
        let delays = row
            .delays
            .iter()
            .filter(|delay| delay.cost_ns as f64 > least_ratio * waited_ns(delay.region) as f64);
        total(delays.map(|delay| delay.cost_ns))
    }

    /// The delays on the selected ranks that these waited for directly, apart from start-up.
    pub(super) fn charges(&self, waiters: Waiters) -> impl Iterator<Item = (&Place, &Charge)> {
        self.blame.charges.iter().filter(move |(place, _)| {
            place.waiters == waiters
                && (place.path.is_some() || self.graph.is_one_step)
                && self.windows.has_rank(self.graph.track(place.track).rank)
        })
    }

    /// The costliest of some paths, which run on `ranks`.
    pub(super) fn causes(
        &self,
        costs: impl Iterator<Item = (PathId, u64)>,
        ranks: &[RankIndex],
    ) -> Vec<Cause> {
        let rank = if let [only] = ranks { Some(self.number(*only)) } else { None };
        let mut causes = Vec::from_iter(costs.map(|(path, cost_ns)| Cause {
            path: self.graph.regions_of(path),
            rank,
            cost_ns,
        }));
        causes.retain(|cause| cause.cost_ns > 0);
        causes.sort_by(|a, b| (Reverse(a.cost_ns), &a.path).cmp(&(Reverse(b.cost_ns), &b.path)));
        causes.truncate(MAX_CAUSES);
        causes
    }

    pub(super) fn finding_on(
        &self,
        kind: FindingKind,
        costliest: RankIndex,
        ranks: &[RankIndex],
        cost_ns: u64,
    ) -> Finding {
        Finding {
            rank: Some(self.number(costliest)),
            ranks: self.numbers(ranks.iter().copied()),
            ..Finding::new(kind, cost_ns)
        }
    }
}
