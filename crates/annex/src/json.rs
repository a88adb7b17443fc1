//! The annex in Chrome JSON. It is in members that viewers do not know, and so pass over.

use proftool_trace::{
    Collective, CollectiveKind, Direction, GroupId, Link, Message, Region, RegionKind, Request,
};
use serde::{Deserialize, Serialize};

use crate::{Annex, named};

/// The member of the outer object that holds the [`FileAnnex`], and that of an event for its [`EventAnnex`].
pub const ANNEX: &str = "proftool";
/// The member of the outer object that lists the [problems](crate::StoredProblem). It follows the events,
/// because reading those can find more.
pub const PROBLEMS: &str = "proftoolProblems";

/// What holds for the whole file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileAnnex {
    /// The Unix time of the file's time 0.
    pub origin_epoch_ns: Option<i64>,
    /// What other formats have too.
    pub trace: Annex,
    /// Every region of the input, in its order.
    pub regions: Vec<StoredRegion>,
}

/// A region. Events give its name and kind, but not its source position.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredRegion {
    name: String,
    kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
}

impl StoredRegion {
    /// The stored form of `region`.
    pub fn new(Region { name, kind, file, line, .. }: &Region) -> Self {
        Self { name: name.clone(), kind: kind.name().into(), file: file.clone(), line: *line }
    }

    /// The reverse of [`new`](Self::new).
    pub fn restore(self) -> Region {
        let kind = named(RegionKind::ALL, RegionKind::name, self.kind.as_bytes());
        let mut region = Region::new(self.name, kind.unwrap_or(RegionKind::Work));
        (region.file, region.line) = (self.file, self.line);
        region
    }
}

/// What an event is in the trace model, beyond what a viewer shows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct EventAnnex {
    /// Its place among the events of its time, where the times alone would give another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<Turn>,
    /// The ends of launches and flows in this call, each with the nanoseconds since the event's time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<(StoredLink, u64)>,
    /// What an instant stands for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is: Option<Communication>,
    /// The first and last nanosecond of the thread. Records that become no events can lie outside the others.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extent: Option<(i64, i64)>,
}

/// Says which call holds an event when one call ends and the next begins at the event's very time.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Turn {
    /// Rises with each event of the thread at that time.
    pub number: u16,
    /// The calls that are open around the event.
    pub depth: u32,
}

/// Declares the stored form of an enum of the trace model whose variants hold an id each.
macro_rules! stored_ids {
    ($($name:ident of $model:ident { $($variant:ident),* })*) => {$(
        #[doc = concat!("The stored form of a [`", stringify!($model), "`].")]
        #[derive(Clone, Copy, Debug, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[allow(missing_docs, reason = "the variants are those of the model")]
        pub enum $name {
            $($variant(u64)),*
        }

        impl $name {
            /// `None` for a variant that the annex does not know.
            pub fn new(model: $model) -> Option<Self> {
                match model {
                    $($model::$variant(id) => Some(Self::$variant(id)),)*
                    _ => None,
                }
            }

            /// The reverse of [`new`](Self::new).
            pub fn restore(self) -> $model {
                match self {
                    $(Self::$variant(id) => $model::$variant(id)),*
                }
            }
        }
    )*};
}

stored_ids! {
    StoredLink of Link { Launch, Execution, FlowStart, FlowEnd }
    StoredRequest of Request { ReceivePosted, CollectivePosted, SendCompleted, Cancelled }
}

/// An event that ties locations together.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Communication {
    /// The start of a send.
    Send(StoredMessage),
    /// The end of a receive.
    Receive(StoredMessage),
    /// A stage of a non-blocking operation.
    Request(StoredRequest),
    /// One member's part in a collective. Its kind is the name of the instant.
    Collective(StoredCollective),
}

/// A [`Message`], less its direction.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct StoredMessage {
    #[serde(skip_serializing_if = "Option::is_none")]
    peer: Option<u32>,
    comm: u32,
    tag: u32,
    bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    request: Option<u64>,
}

impl StoredMessage {
    /// The stored form of `message`.
    pub fn new(&Message { peer, communicator, tag, bytes, request, .. }: &Message) -> Self {
        Self { peer, comm: communicator, tag, bytes, request }
    }

    /// The reverse of [`new`](Self::new).
    pub fn restore(self, direction: Direction) -> Message {
        let mut message = Message::new(direction, self.peer, self.comm, self.tag, self.bytes);
        message.request = self.request;
        message
    }
}

/// A [`Collective`], less its kind.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct StoredCollective {
    /// A position in [`Annex::groups`].
    group: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    root: Option<u32>,
    bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    request: Option<u64>,
}

impl StoredCollective {
    /// The stored form of `collective`.
    pub fn new(&Collective { group, root, bytes, key, request, .. }: &Collective) -> Self {
        Self { group: group.index(), root, bytes, key, request }
    }

    /// The reverse of [`new`](Self::new), given what the groups of the annex have become. `None` if the
    /// kind or the group is unknown.
    pub fn restore(self, kind: &[u8], groups: &[GroupId]) -> Option<Collective> {
        let kind = named(CollectiveKind::ALL, CollectiveKind::name, kind)?;
        let mut collective = Collective::new(kind, *groups.get(self.group)?);
        (collective.root, collective.bytes) = (self.root, self.bytes);
        (collective.key, collective.request) = (self.key, self.request);
        Some(collective)
    }
}
