//! Why a job stopped: who is stuck, where, and who only waits for them.
//!
//! `logs` reads where each rank stands from a [`CallLog`](proftool_trace::CallLog), and `endings` from the end
//! of a trace. Both fill the one wait-for graph of `wait_for`. `rounds` compares the members' calls in each
//! collective of a log.

mod endings;
mod logs;
mod rounds;
mod wait_for;

use proftool_trace::{
    Coverage, Definitions, Error, GroupId, ProblemKind, Problems, RegionId, Selection, Signature, Source,
};

use crate::{Cause, Finding, FindingKind};

const HANG: ProblemKind = ProblemKind::grave(
    "hang",
    "the job is stuck, so its times are those of waiting and not of its work",
    "see who is stuck, and where, with `proftool summary`",
);
const MISMATCH: ProblemKind = ProblemKind::grave(
    "mismatch",
    "ranks disagree on a collective, so the job hangs, fails or computes wrong values",
    "see who differs, and where, with `proftool summary`",
);

/// A call that ranks make together.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct JointCall {
    /// The regions around it, outermost first, and then the call itself.
    pub path: Vec<RegionId>,
    /// Its group, if the input says.
    pub group: Option<GroupId>,
    /// Its number among the collectives of that group, if the input says.
    pub number: Option<u32>,
}

/// Where all ranks of a stuck job stand.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hang {
    /// The first call that waits for a culprit or, in a cycle, in which a culprit waits.
    pub call: JointCall,
    /// The culprits first, and then the largest.
    pub standings: Vec<Standing>,
}

/// Ranks with the same state and stack.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Standing {
    /// In order.
    pub ranks: Vec<u32>,
    /// Whether they are a root or a cycle of the waiting.
    pub is_culprit: bool,
    /// What they do.
    pub state: RankState,
    /// The call that they are in or, outside any, the last thing that they did. It may be empty.
    pub path: Vec<RegionId>,
    /// The ranks that any of them waits for, in order.
    pub waits_for: Vec<u32>,
}

/// What a rank of a stuck job does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum RankState {
    /// It is in no communication call.
    Outside,
    /// It waits in a call that others have not reached.
    Waiting,
    /// It is in a call that all known partners have reached.
    Joined,
    /// It left no record.
    Unknown,
}

impl RankState {
    /// A stable name in snake case, for scripts.
    pub fn name(self) -> &'static str {
        match self {
            Self::Outside => "outside",
            Self::Waiting => "waiting",
            Self::Joined => "joined",
            Self::Unknown => "unknown",
        }
    }
}

/// The first collective on which its members disagree.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mismatch {
    /// The collective, as the first side calls it.
    pub call: JointCall,
    /// At least two. Those at fault come first.
    pub sides: Vec<Side>,
}

/// The members of a collective that ask for the same.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Side {
    /// In order.
    pub ranks: Vec<u32>,
    /// Whether they differ from the rule. Where there is no rule, all do.
    pub is_culprit: bool,
    /// What the first of them asks for.
    pub signature: Signature,
}

/// A rank that makes nearly all its collectives after the other members, by the clocks of their hosts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AlwaysLast {
    /// The rank.
    pub rank: u32,
    /// The collectives in which it is clearly last.
    pub last_in: u64,
    /// All its collectives that another rank's log has too.
    pub collectives: u64,
    /// Its mean distance from the member before it, where it is last.
    pub mean_ns: u64,
}

/// The hang and the mismatch of a run, if it has any.
#[derive(Default)]
pub(crate) struct Verdict {
    pub(crate) findings: Vec<Finding>,
    pub(crate) always_last: Option<AlwaysLast>,
}

impl Verdict {
    pub(crate) fn add_to(&self, definitions: &Definitions, problems: &mut Problems) {
        for finding in &self.findings {
            let kind = if matches!(finding.kind, FindingKind::Hang(_)) { HANG } else { MISMATCH };
            let call = finding.region.map_or("a call", |region| definitions[region].name.as_str());
            problems.add(kind, || format!("in `{call}`"));
        }
    }
}

/// A log is judged whole under any selection, since a culprit may lie outside it.
pub(crate) fn of_log(definitions: &Definitions) -> Verdict {
    let rounds = rounds::compare(definitions);
    let mut findings = Vec::from_iter(rounds.mismatch.map(|mismatch| {
        let culprits =
            mismatch.sides.iter().filter(|side| side.is_culprit).flat_map(|side| side.ranks.clone());
        let (culprits, path) = (culprits.collect(), mismatch.call.path.clone());
        finding(FindingKind::Mismatch(mismatch), culprits, path, 0)
    }));
    // The ranks that wait after a failed collective are its victims.
    if !rounds.has_failed {
        findings.extend(logs::wait_for(definitions).judge().map(|hang| hang_finding(hang, 0)));
    }
    Verdict { findings, always_last: rounds.always_last }
}

/// Reads the trace again, but only if the first read found calls open or collectives that lack a member.
pub(crate) fn of_trace(
    source: &dyn Source,
    selection: &Selection,
    coverage: &Coverage,
    problems: &Problems,
) -> Result<Verdict, Error> {
    let has_loose_ends = coverage.locations.iter().any(|covered| covered.left_open > 0)
        || problems
            .iter()
            .any(|problem| problem.kind.name == crate::dependencies::UNMATCHED_COLLECTIVES.name);
    if !has_loose_ends || !source.definitions().has_peer_ranks || *selection != Selection::default() {
        return Ok(Verdict::default());
    }
    let stall = endings::wait_for(source)?;
    let finding = stall.and_then(|(graph, stalled_ns)| Some(hang_finding(graph.judge()?, stalled_ns)));
    Ok(Verdict { findings: Vec::from_iter(finding), always_last: None })
}

fn hang_finding(hang: Hang, cost_ns: u64) -> Finding {
    let culprits = hang.standings.iter().filter(|it| it.is_culprit).flat_map(|it| it.ranks.clone()).collect();
    let path = hang.call.path.clone();
    finding(FindingKind::Hang(hang), culprits, path, cost_ns)
}

fn finding(kind: FindingKind, mut ranks: Vec<u32>, path: Vec<RegionId>, cost_ns: u64) -> Finding {
    ranks.sort_unstable();
    let (rank, region) = (ranks.first().copied(), path.last().copied());
    let causes = vec![Cause { path, rank: rank.filter(|_| ranks.len() == 1), cost_ns }];
    Finding { rank, ranks, region, causes, ..Finding::new(kind, cost_ns) }
}
