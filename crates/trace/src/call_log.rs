//! The latest communication calls of each rank, as a recorder keeps them for the case of a hang.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::{CollectiveKind, Direction, GroupId, RegionId};

/// What each rank asked for last, and how far it got. It is empty for a trace.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CallLog {
    /// The distinct calls, indexed by [`LoggedCall::signature`].
    pub signatures: Vec<Signature>,
    /// The ranks that left a record.
    pub ranks: BTreeMap<u32, Arc<[LoggedCall]>>,
    /// Those of them whose record lacks their first calls.
    pub wrapped: BTreeSet<u32>,
    /// The ranks of the job that left none.
    pub lost: BTreeSet<u32>,
    /// The groups whose members are known only from their calls, so that there may be more.
    pub unlisted_groups: BTreeSet<GroupId>,
}

impl CallLog {
    /// Whether the input is no such record.
    pub fn is_empty(&self) -> bool {
        self.ranks.is_empty()
    }

    /// What a call asks for.
    pub fn signature(&self, call: &LoggedCall) -> &Signature {
        &self.signatures[call.signature as usize]
    }
}

/// What a call asks for, and from where.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Signature {
    /// The frames, outermost first, and then the operation.
    pub path: Vec<RegionId>,
    /// What it does.
    pub kind: CollectiveKind,
    /// Which end of a message it is, unless it is a collective.
    pub direction: Option<Direction>,
    /// The number of elements, if all members must give the same.
    pub elements: Option<u64>,
    /// Their type, if all members must give the same.
    pub element_type: Option<String>,
}

impl Signature {
    /// A collective whose members need agree on nothing but the operation.
    pub fn new(path: Vec<RegionId>, kind: CollectiveKind) -> Self {
        Self { path, kind, direction: None, elements: None, element_type: None }
    }
}

/// One call of one rank. A rank's calls are in the order in which it made them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoggedCall {
    /// When it was made, by the clock of its host.
    pub time_ns: i64,
    /// What it gives or, for a receive, takes.
    pub bytes: u64,
    /// Its position in [`CallLog::signatures`].
    pub signature: u32,
    /// Its group.
    pub group: GroupId,
    /// What ties it to the calls of other ranks.
    pub partner: Partner,
    /// How far it got.
    pub state: CallState,
    /// Whether it runs together with the call before it.
    pub joins_batch: bool,
}

impl LoggedCall {
    /// A call of no size, in no batch.
    pub fn new(time_ns: i64, signature: u32, group: GroupId, partner: Partner, state: CallState) -> Self {
        Self { time_ns, bytes: 0, signature, group, partner, state, joins_batch: false }
    }
}

/// What ties a call to those of other ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Partner {
    /// It is the collective of this number in its group.
    Collective(u32),
    /// It is a message to or from this world rank.
    Rank(u32),
    /// The record does not say.
    Unknown,
}

/// How far a call got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallState {
    /// It was made, and may be queued behind an earlier one.
    Issued,
    /// It is known to be running.
    Started,
    /// It is over, either well or by a timeout.
    Ended,
    /// It ended well.
    Completed,
}

impl CallState {
    /// Whether the call is not over.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Issued | Self::Started)
    }
}
