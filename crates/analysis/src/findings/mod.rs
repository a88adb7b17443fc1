//! What is wrong with a run. Each module judges one kind of evidence, and states its thresholds.

mod balance;
mod culprits;
mod devices;
mod evidence;
mod feeding;
mod gains;
mod late_ranks;
mod operators;
mod outliers;
mod overheads;
mod peers;
mod spread;
mod teams;
mod threads;
mod totals;

use std::cmp::Reverse;

use proftool_trace::{Error, LocationId, ProblemKind, RegionId};

use crate::replay::Change;
use crate::{Delay, Link};
pub(crate) use evidence::Evidence;
use peers::Peers;

/// Work varies by this much with no fault, as caches and other processes come and go.
const MIN_EXCESS: f64 = 0.1;
/// The least waiting of the mean rank or thread, as a share of the run. It lies between what jitter of a few percent
/// costs, and the tenth that must never be missed.
const MIN_MEAN_WAITING: f64 = 0.07;

/// Something that makes the run slower than it need be, or the verdict less sure.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Finding {
    /// What kind it is.
    pub kind: FindingKind,
    /// The rank at fault, or the costliest of them.
    pub rank: Option<u32>,
    /// All ranks at fault, in order. Those that only wait are not listed, nor any where all are alike.
    pub ranks: Vec<u32>,
    /// The region at fault or, if that is not known, where the time is lost.
    pub region: Option<RegionId>,
    /// The call paths at fault, the costliest first.
    pub causes: Vec<Cause>,
    /// The wall time that it takes from the run.
    pub cost_ns: u64,
    /// The wall time that a fix would win, by replay. It is less than the cost if something else then limits the run.
    pub gain_ns: Option<u64>,
    /// On the first of several findings of late ranks, if its gain is small: what mending all of them would win.
    pub joint_gain_ns: Option<u64>,
}

/// A call path behind a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cause {
    /// The regions, outermost first. There are none for time outside any region.
    pub path: Vec<RegionId>,
    /// The rank that runs it, unless that is several.
    pub rank: Option<u32>,
    /// Its part of the finding's cost.
    pub cost_ns: u64,
}

/// A region in which a rank spends more than its peers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Excess {
    /// The region.
    pub region: RegionId,
    /// The rank's time there. It is exclusive, unless no single callee explains the excess.
    pub own_ns: u64,
    /// The median of the other ranks of its pipeline stage.
    pub peers_ns: u64,
}

/// A rank's time in all its work, beside that of its peers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slowness {
    /// The rank's time.
    pub own_ns: u64,
    /// The lower quartile of the ranks of its pipeline stage.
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
        /// Its work as a whole, if that is longer and no one region explains it.
        slowness: Option<Slowness>,
        /// How much longer than theirs its device waits for its host, if that is much of the cost.
        extra_host_wait_ns: Option<u64>,
        /// How long after the first of them its trace begins, if that is much of the cost.
        late_start_ns: Option<u64>,
        /// Other ranks that are about as slow in the same region.
        also_late: Vec<u32>,
    },
    /// A rank works longer in a region than its peers, but a slower rank hides that.
    #[non_exhaustive]
    HiddenRank {
        /// Where, and by how much.
        excess: Excess,
    },
    /// The ranks wait for the same work, but on changing ranks.
    #[non_exhaustive]
    MovingImbalance {
        /// How many ranks are at times the slow one.
        slow_ranks: usize,
        /// The call in which the ranks wait longest.
        waited_in: Option<RegionId>,
    },
    /// A few ranks have less work than all the others, and so wait for them.
    #[non_exhaustive]
    LightRanks {
        /// Those ranks. They are not at fault.
        ranks: Vec<u32>,
        /// Their mean time in work.
        own_ns: u64,
        /// That of the median rank.
        peers_ns: u64,
    },
    /// In a task farm, one task is so long that the other workers finish well before it.
    #[non_exhaustive]
    LongTask {
        /// Its length.
        longest_ns: u64,
        /// The mean length of a task.
        usual_ns: u64,
    },
    /// The ranks wait for each other in a chain, and would with even work too.
    #[non_exhaustive]
    PipelineBubble {
        /// The call in which they wait longest.
        waited_in: Option<RegionId>,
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
        /// Always empty: ranks that are late together are a [`LateRank`](Self::LateRank).
        late_together: Vec<u32>,
    },
    /// A rank's threads have uneven work, and wait for the slowest.
    #[non_exhaustive]
    ThreadImbalance {
        /// The threads of the rank.
        threads: usize,
        /// The slowest, unless that changes.
        slowest: Option<LocationId>,
    },
    /// One thread works while the others of its team have nothing.
    #[non_exhaustive]
    SerialSection {
        /// The threads of the team.
        threads: usize,
    },
    /// Threads wait to take a lock, or to enter a critical section.
    #[non_exhaustive]
    LockContention {
        /// The threads of the rank.
        threads: usize,
    },
    /// The ranks spend much of the run on files.
    IoBound,
    /// The ranks spend much of the run on fetching their training data.
    InputBound,
    /// The ranks spend much of the run on starting and ending many small messages.
    #[non_exhaustive]
    SmallMessages {
        /// How many.
        messages: u64,
        /// Their mean size.
        mean_bytes: u64,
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
        /// The share of the run in which they work.
        busy: f64,
        /// What the hosts do instead.
        why: Starvation,
        /// The costliest operators, each with its time on all paths and the costliest of those.
        operators: Vec<Cause>,
    },
    /// Hosts wait for their devices, which then have nothing queued.
    #[non_exhaustive]
    HostSync {
        /// How often a host waits in the calls at fault.
        calls: u64,
        /// For how long in all.
        blocked_ns: u64,
    },
    /// Devices copy with no other work to hide it.
    #[non_exhaustive]
    CopyBound {
        /// The costliest kind of copy. Its role has the direction.
        copy: RegionId,
    },
    /// Where the time of busy devices goes. It is no fault. Each cause is an operator, with its time on all paths
    /// and the costliest of those.
    #[non_exhaustive]
    Hotspot {
        /// The time in which the median device computes.
        compute_ns: u64,
        /// The lengths of its compute kernels, added up.
        kernels_ns: u64,
        /// The part of that whose launch the trace lacks, if it has others.
        unlaunched_ns: u64,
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
    /// The job is stuck. The cost is the time for which a trace shows that, and 0 for a log of calls.
    Hang(crate::Hang),
    /// The members of a collective disagree on its operation, size or type.
    Mismatch(crate::Mismatch),
}

/// What keeps a host from launching work.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Starvation {
    /// Launching itself: the kernels are shorter than the way from one launch to the next.
    #[non_exhaustive]
    SmallLaunches {
        /// How many compute kernels run.
        kernels: u64,
        /// In how many training steps, or 0 if none are marked.
        steps: u64,
        /// Their median length.
        median_ns: u64,
        /// The classes of module that launch most, each as one instance, with its number of kernels.
        modules: Vec<(RegionId, u64)>,
    },
    /// Collecting garbage.
    GarbageCollection,
    /// Compiling, tuning or loading code.
    Compilation,
    /// Long calls into the device's runtime, such as a first launch or an allocation.
    SlowRuntime,
    /// Other work, in long stretches.
    HostWork,
    /// Mostly code that was not recorded.
    Unknown,
}

impl Starvation {
    /// A stable name in snake case, for scripts.
    pub fn name(&self) -> &'static str {
        match self {
            Self::SmallLaunches { .. } => "small_launches",
            Self::GarbageCollection => "garbage_collection",
            Self::Compilation => "compilation",
            Self::SlowRuntime => "slow_runtime",
            Self::HostWork => "host_work",
            Self::Unknown => "unknown",
        }
    }
}

impl FindingKind {
    /// Whether the job cannot go on or is wrong, so that no cost measures it.
    pub fn is_fatal(&self) -> bool {
        matches!(self, Self::Hang(_) | Self::Mismatch(_))
    }

    /// Whether it says that something is wrong, and not just where the time goes.
    pub fn is_fault(&self) -> bool {
        !matches!(self, Self::Hotspot { .. })
    }

    /// A stable name in snake case, for scripts.
    pub fn name(&self) -> &'static str {
        match self {
            Self::LateRank { .. }
            | Self::HiddenRank { .. }
            | Self::LeastWaiting { .. }
            | Self::Imbalance { extra_communication_ns: Some(_), .. } => "late_rank",
            Self::StageImbalance { .. } => "stage_imbalance",
            Self::Imbalance { .. } => "imbalance",
            Self::ScatteredWaiting { .. } => "scattered_waiting",
            Self::ThreadImbalance { .. } => "thread_imbalance",
            Self::MovingImbalance { .. } => "moving_imbalance",
            Self::LightRanks { .. } => "light_ranks",
            Self::LongTask { .. } => "long_task",
            Self::PipelineBubble { .. } => "pipeline_bubble",
            Self::SerialSection { .. } => "serial_section",
            Self::LockContention { .. } => "lock_contention",
            Self::IoBound => "io_bound",
            Self::InputBound => "input_bound",
            Self::SmallMessages { .. } => "small_messages",
            Self::ExposedCommunication { .. } => "exposed_communication",
            Self::StarvedDevice { .. } => "starved_device",
            Self::HostSync { .. } => "host_sync",
            Self::CopyBound { .. } => "copy_bound",
            Self::Hotspot { .. } => "hotspot",
            Self::SlowLink(_) => "slow_link",
            Self::OutlierStep { .. } => "outlier_step",
            Self::DamagedTrace(_) => "damaged_trace",
            Self::Hang(_) => "hang",
            Self::Mismatch(_) => "mismatch",
        }
    }
}

impl Finding {
    pub(crate) fn new(kind: FindingKind, cost_ns: u64) -> Self {
        Self {
            kind,
            rank: None,
            ranks: Vec::new(),
            region: None,
            causes: Vec::new(),
            cost_ns,
            gain_ns: None,
            joint_gain_ns: None,
        }
    }

    fn on_rank(self, rank: Option<u32>) -> Self {
        Self { rank, ranks: Vec::from_iter(rank), ..self }
    }
}

/// A finding, with the change that would mend it.
struct Draft {
    finding: Finding,
    fix: Option<Change>,
}

impl From<Finding> for Draft {
    fn from(finding: Finding) -> Self {
        Self { finding, fix: None }
    }
}

/// The faults come first, and the costliest first of those.
pub(crate) fn find(evidence: &Evidence<'_>) -> Result<Vec<Finding>, Error> {
    let mut drafts = late_ranks::find(evidence, &Peers::new(evidence));
    drafts.extend(balance::imbalances(evidence, &drafts));
    drafts.extend(totals::least_waiting(evidence, &drafts).into_iter().map(Draft::from));
    drafts.extend(totals::stage_imbalance(evidence).map(Draft::from));
    drafts.extend(spread::find(evidence, &drafts)?);
    drafts.extend(threads::find(evidence));
    drafts.extend(teams::find(evidence).into_iter().map(Draft::from));
    drafts.extend(overheads::find(evidence));
    drafts.extend(devices::exposed_communication(evidence));
    drafts.extend(feeding::find(evidence));
    drafts.extend(outliers::slow_links(evidence).map(Draft::from));
    drafts.extend(outliers::slow_steps(evidence, &drafts).into_iter().map(Draft::from));
    drafts.sort_by_key(|draft| Reverse((draft.finding.kind.is_fault(), draft.finding.cost_ns)));

    let mut findings = gains::predict(evidence, drafts)?;
    findings.extend(damage(evidence.problems));
    Ok(findings)
}

pub(crate) fn damage(problems: &proftool_trace::Problems) -> Option<Finding> {
    let kinds = Vec::from_iter(problems.iter().map(|problem| problem.kind).filter(|kind| kind.is_grave));
    (!kinds.is_empty()).then(|| Finding::new(FindingKind::DamagedTrace(kinds), 0))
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
