//! What ties locations together: messages, collectives and launches.

use crate::GroupId;

/// Which end of a message an event is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// The start of the send.
    Send,
    /// The end of the receive.
    Receive,
}

/// One end of a point-to-point message, inside the call that starts the send or ends the receive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// Which end this is.
    pub direction: Direction,
    /// The world rank at the other end, if the input says who that is.
    pub peer: Option<u32>,
    /// The communicator. Both ends have the same communicator and tag.
    pub communicator: u32,
    /// The tag.
    pub tag: u32,
    /// The size of the payload.
    pub bytes: u64,
    /// The id of its [`Request`], if the call does not block.
    pub request: Option<u64>,
}

impl Message {
    /// One end of a message, in a blocking call.
    pub fn new(direction: Direction, peer: Option<u32>, communicator: u32, tag: u32, bytes: u64) -> Self {
        Self { direction, peer, communicator, tag, bytes, request: None }
    }
}

/// A stage of a non-blocking operation, other than its [`Message`] or [`Collective`]. The id is
/// unique among the location's open requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Request {
    /// A receive was posted. Its message follows when it completes.
    ReceivePosted(u64),
    /// A collective was started. Its record follows when it completes.
    CollectivePosted(u64),
    /// A send completed.
    SendCompleted(u64),
    /// The operation was cancelled.
    Cancelled(u64),
}

/// What a collective does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are those of MPI")]
pub enum CollectiveKind {
    Barrier,
    Broadcast,
    Gather,
    Scatter,
    Reduce,
    AllGather,
    AllToAll,
    AllReduce,
    ReduceScatter,
    Scan,
    /// Sends and receives of NCCL or HCCL, in which not every member of the group need take part.
    SendReceive,
    /// Making a communicator, or a kind that the input does not name.
    Other,
}

impl CollectiveKind {
    /// Every kind, in the order of declaration.
    pub const ALL: &[Self] = &[
        Self::Barrier,
        Self::Broadcast,
        Self::Gather,
        Self::Scatter,
        Self::Reduce,
        Self::AllGather,
        Self::AllToAll,
        Self::AllReduce,
        Self::ReduceScatter,
        Self::Scan,
        Self::SendReceive,
        Self::Other,
    ];

    /// The name in snake case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Barrier => "barrier",
            Self::Broadcast => "broadcast",
            Self::Gather => "gather",
            Self::Scatter => "scatter",
            Self::Reduce => "reduce",
            Self::AllGather => "all_gather",
            Self::AllToAll => "all_to_all",
            Self::AllReduce => "all_reduce",
            Self::ReduceScatter => "reduce_scatter",
            Self::Scan => "scan",
            Self::SendReceive => "send_receive",
            Self::Other => "other",
        }
    }
}

/// One member's part in a collective. The region around it is the call or kernel that takes part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Collective {
    /// What it does.
    pub kind: CollectiveKind,
    /// Who takes part.
    pub group: GroupId,
    /// The world rank of the root, for the kinds that have one.
    pub root: Option<u32>,
    /// The bytes that this member contributes, or 0 if that is not known.
    pub bytes: u64,
    /// A key that all members give this instance, and no other instance in the group. Without one,
    /// instances are matched by their order.
    pub key: Option<u64>,
    /// The id of its [`Request`], if the call does not block.
    pub request: Option<u64>,
}

impl Collective {
    /// A blocking collective with no root, size or key.
    pub fn new(kind: CollectiveKind, group: GroupId) -> Self {
        Self { kind, group, root: None, bytes: 0, key: None, request: None }
    }
}

/// A communicator, a process group or a team of threads.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Group {
    /// The name, which need not be unique.
    pub name: String,
    /// The world rank of each member, traced or not. Empty if the input does not say.
    pub ranks: Vec<u32>,
    /// Whether the members are threads of one rank, so that `ranks` repeats it.
    pub is_team: bool,
}

impl Group {
    /// A group of ranks.
    pub fn new(name: impl Into<String>, ranks: Vec<u32>) -> Self {
        Self { name: name.into(), ranks, is_team: false }
    }
}

/// One end of an arrow between two regions of one rank. It comes directly inside its region, before
/// any child.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Link {
    /// This host call launched the device work that has the same id.
    Launch(u64),
    /// This device work was launched by the call that has the same id. A graph's kernels share one.
    Execution(u64),
    /// Any other arrow starts here, as from a forward operator to its backward one.
    FlowStart(u64),
    /// That arrow passes through or ends here.
    FlowEnd(u64),
}
