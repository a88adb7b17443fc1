//! Events, as passes see them.

use crate::{CounterId, RegionId};

/// Something that happened on a location.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    /// Nanoseconds from the trace's origin. It never decreases on one location.
    pub time: i64,
    /// What happened.
    pub kind: EventKind,
}

/// What happened. Larger payloads sit in the side tables of the [`Batch`], so that an event stays
/// 16 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EventKind {
    /// A region began. Every enter has its leave.
    Enter(RegionId),
    /// The innermost open region ended.
    Leave(RegionId),
    /// A counter was read: an index into [`Batch::readings`].
    Reading(u32),
    /// A send began or a receive ended: an index into [`Batch::messages`].
    Message(u32),
}

/// The value of a counter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    /// Which counter.
    pub counter: CounterId,
    /// The value, in the counter's unit.
    pub value: f64,
}

/// Which end of a message an event is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// The start of the send.
    Send,
    /// The end of the receive.
    Receive,
}

/// One end of a point-to-point message.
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
}

impl Message {
    /// One end of a message.
    pub fn new(direction: Direction, peer: Option<u32>, communicator: u32, tag: u32, bytes: u64) -> Self {
        Self { direction, peer, communicator, tag, bytes }
    }
}

/// The side tables that a pass reads. A source can skip the work for the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wants(u32);

impl Wants {
    /// Enters and leaves alone.
    pub const REGIONS: Self = Self(0);
    /// Counter readings.
    pub const READINGS: Self = Self(1);
    /// Messages.
    pub const MESSAGES: Self = Self(2);

    /// Whether all of `other` is wanted.
    #[inline]
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }
}

impl std::ops::BitOr for Wants {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Consecutive events of one location.
#[derive(Debug, Default)]
pub struct Batch {
    pub(crate) events: Vec<Event>,
    pub(crate) readings: Vec<Reading>,
    pub(crate) messages: Vec<Message>,
}

impl Batch {
    /// The events, in time order.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// The side table of [`EventKind::Reading`].
    pub fn readings(&self) -> &[Reading] {
        &self.readings
    }

    /// The side table of [`EventKind::Message`].
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub(crate) fn clear(&mut self) {
        self.events.clear();
        self.readings.clear();
        self.messages.clear();
    }
}
