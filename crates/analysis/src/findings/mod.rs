//! What is wrong with a run. Each module judges one kind of evidence, and states its thresholds.

mod balance;
mod devices;
mod lateness;
mod outliers;
mod totals;

use std::cmp::Reverse;

use proftool_trace::{Definitions, ProblemKind, Problems, Region, RegionId, Selection};

use crate::waits::RankSpans;
use crate::{Delay, Link, RankWaits, Summary};

/// Something that makes the run slower than it need be, or the verdict less sure.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Finding {
    /// What kind it is.
    pub kind: FindingKind,
    /// The rank at fault.
    pub rank: Option<u32>,
    /// The region at fault or, if that is not known, where the time is lost.
    pub region: Option<RegionId>,
    /// An estimate of the wall time that removing it would save.
    pub cost_ns: u64,
}

/// A region in which a rank spends more than its peers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Excess {
    /// The region.
    pub region: RegionId,
    /// The rank's exclusive time there.
    pub own_ns: u64,
    /// The median of the other ranks of its pipeline stage.
    pub peers_ns: u64,
}

/// The kinds of finding, each with its evidence.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum FindingKind {
    /// Other ranks wait for this one, and not because it waited itself.
    #[non_exhaustive]
    LateRank {
        /// Where they wait, the costliest first. There is at least one.
        delays: Vec<Delay>,
        /// What it does longer than its peers.
        excess: Option<Excess>,
        /// How much longer than theirs its device waits for its host, if that is much of the cost.
        extra_host_wait_ns: Option<u64>,
        /// How long after the first of them its trace begins, if that is much of the cost.
        late_start_ns: Option<u64>,
        /// Other ranks that hardly wait in the first of those calls, and so are about as late.
        also_late: Vec<u32>,
    },
    /// A rank works longer in a region than its peers, in a trace that does not show them waiting for it.
    #[non_exhaustive]
    Imbalance {
        /// Where, and by how much.
        excess: Excess,
        /// How much longer its peers are in communication, if that is most of the cost: they wait for it.
        extra_communication_ns: Option<u64>,
    },
    /// A rank communicates far less than its peers, by the vendor's table: they wait for it.
    #[non_exhaustive]
    LeastWaiting {
        /// Its time in communication. Its median peer's is longer by the cost.
        communication_ns: u64,
        /// How much longer than that peer it computes.
        extra_compute_ns: u64,
        /// How much longer it is idle.
        extra_idle_ns: u64,
    },
    /// A pipeline stage computes longer than the others.
    #[non_exhaustive]
    StageImbalance {
        /// Its ranks.
        ranks: Vec<u32>,
        /// Their median compute time.
        compute_ns: u64,
        /// That of the lightest stage.
        lightest_ns: u64,
    },
    /// The ranks wait for each other a lot, and no single one is to blame.
    #[non_exhaustive]
    ScatteredWaiting {
        /// The rank with which most of it begins.
        worst_rank: u32,
        /// Its share of the waiting.
        worst_share: f64,
        /// The ranks that hardly wait in the region: they are late together, as on a slow node.
        late_together: Vec<u32>,
    },
    /// A rank's threads wait for each other at barriers.
    #[non_exhaustive]
    ThreadImbalance {
        /// The threads of the rank.
        threads: usize,
    },
    /// Devices communicate with no compute to hide it, beyond waiting for each other.
    #[non_exhaustive]
    ExposedCommunication {
        /// The share of communication that compute does hide.
        overlap: f64,
    },
    /// Devices run dry before their hosts launch more work.
    #[non_exhaustive]
    StarvedDevice {
        /// The share of their time in which they work.
        busy: f64,
    },
    /// A link has less bandwidth than its like.
    SlowLink(Link),
    /// A training step takes much longer than the usual one.
    #[non_exhaustive]
    OutlierStep {
        /// Its number.
        step: u64,
        /// The median length of a step. The cost is the time beyond that.
        usual_ns: u64,
    },
    /// So much of the trace is lost or wrong that the other findings may be too.
    DamagedTrace(Vec<ProblemKind>),
}

impl FindingKind {
    /// A stable name in snake case, for scripts.
    pub fn name(&self) -> &'static str {
        match self {
            Self::LateRank { .. }
            | Self::LeastWaiting { .. }
            | Self::Imbalance { extra_communication_ns: Some(_), .. } => "late_rank",
            Self::StageImbalance { .. } => "stage_imbalance",
            Self::Imbalance { .. } => "imbalance",
            Self::ScatteredWaiting { .. } => "scattered_waiting",
            Self::ThreadImbalance { .. } => "thread_imbalance",
            Self::ExposedCommunication { .. } => "exposed_communication",
            Self::StarvedDevice { .. } => "starved_device",
            Self::SlowLink(_) => "slow_link",
            Self::OutlierStep { .. } => "outlier_step",
            Self::DamagedTrace(_) => "damaged_trace",
        }
    }
}

/// All that findings are drawn from.
pub(crate) struct Evidence<'a> {
    pub(crate) definitions: &'a Definitions,
    pub(crate) selection: &'a Selection,
    pub(crate) summary: &'a Summary,
    pub(crate) problems: &'a Problems,
    pub(crate) spans: RankSpans,
}

impl Evidence<'_> {
    /// The costliest first.
    pub(crate) fn findings(&self) -> Vec<Finding> {
        let mut findings = lateness::late_ranks(self);
        findings.extend(balance::imbalances(self, &findings));
        findings.extend(totals::least_waiting(self, &findings));
        findings.extend(totals::stage_imbalance(self));
        findings.extend(lateness::scattered_waiting(self, &findings));
        findings.extend(balance::thread_imbalance(self));
        findings.extend(devices::exposed_communication(self));
        findings.extend(devices::starvation(self));
        findings.extend(outliers::slow_links(self));
        findings.extend(outliers::slow_steps(self));
        findings.sort_by_key(|finding| Reverse(finding.cost_ns));

        let damage: Vec<_> =
            self.problems.iter().map(|problem| problem.kind).filter(|kind| kind.is_grave).collect();
        if !damage.is_empty() {
            findings.push(Finding {
                kind: FindingKind::DamagedTrace(damage),
                rank: None,
                region: None,
                cost_ns: 0,
            });
        }
        findings
    }

    /// Whether a cost is at least this share of the run.
    fn is_material(&self, cost_ns: u64, share: f64) -> bool {
        cost_ns > 0 && cost_ns as f64 >= share * self.summary.duration_ns as f64
    }

    fn is_start_up(&self, region: Option<RegionId>) -> bool {
        region.is_some_and(|region| is_start_up(&self.definitions[region]))
    }

    fn waits_of(&self, rank: u32) -> Option<&RankWaits> {
        let ranks = &self.summary.waits.ranks;
        ranks.binary_search_by_key(&rank, |row| row.rank).ok().map(|index| &ranks[index])
    }

    fn waiting_ns(&self, rank: u32) -> u64 {
        self.waits_of(rank).map_or(0, |row| row.times.for_ranks_ns())
    }

    fn stage_of(&self, rank: u32) -> Option<u32> {
        self.definitions.stages.get(&rank).copied().or(self.waits_of(rank).map(|row| row.stage))
    }
}

/// Every process starts at its own time, which says nothing about the program.
pub(crate) fn is_start_up(region: &Region) -> bool {
    region.name.get(..8).is_some_and(|name| name.eq_ignore_ascii_case("MPI_Init"))
}

/// The lower middle value.
fn median(values: impl IntoIterator<Item = u64>) -> Option<u64> {
    let mut values = Vec::from_iter(values);
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable(middle).1)
}

fn mean(values: impl ExactSizeIterator<Item = u64>) -> u64 {
    let count = values.len().max(1) as u128;
    (values.map(u128::from).sum::<u128>() / count) as u64
}
