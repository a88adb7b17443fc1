//! Events, as passes see them.

use std::ops::Range;

use crate::{Collective, CounterId, Link, Message, RegionId, Request};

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
    /// A non-blocking operation moved on: an index into [`Batch::requests`].
    Request(u32),
    /// The open region is part of a collective: an index into [`Batch::collectives`].
    Collective(u32),
    /// The open region is an end of an arrow: an index into [`Batch::links`].
    Link(u32),
    /// Something of this name happened, and took no time.
    Instant(RegionId),
    /// An argument of the enter or instant before it: an index for [`Batch::attribute`].
    Attribute(u32),
}

/// The value of a counter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    /// Which counter.
    pub counter: CounterId,
    /// The value, in the counter's unit.
    pub value: f64,
}

/// The value of an attribute.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// A whole number.
    Integer(i64),
    /// Any other number.
    Float(f64),
    /// Text. Lists and objects are their JSON.
    Text(&'a str),
}

/// A [`Value`] whose text is in the batch.
#[derive(Debug)]
enum StoredValue {
    Plain(Value<'static>),
    Text(Range<usize>),
}

/// The side tables that a pass reads. A source can skip the work for the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wants(u32);

impl Wants {
    /// Enters and leaves alone.
    pub const REGIONS: Self = Self(0);
    /// Counter readings.
    pub const READINGS: Self = Self(1);
    /// Messages, requests and collectives.
    pub const MESSAGES: Self = Self(2);
    /// Links.
    pub const LINKS: Self = Self(4);
    /// Instants and attributes.
    pub const DETAILS: Self = Self(8);
    /// With [`DETAILS`](Self::DETAILS), instants for the allocations that an input lists in a table of their own.
    pub const LISTED_ALLOCATIONS: Self = Self(16);
    /// Everything that is a record of the trace. Listed allocations are not.
    pub const ALL: Self = Self(!Self::LISTED_ALLOCATIONS.0);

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
    pub(crate) requests: Vec<Request>,
    pub(crate) collectives: Vec<Collective>,
    pub(crate) links: Vec<Link>,
    attributes: Vec<(Range<usize>, StoredValue)>,
    text: String,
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

    /// The side table of [`EventKind::Request`].
    pub fn requests(&self) -> &[Request] {
        &self.requests
    }

    /// The side table of [`EventKind::Collective`].
    pub fn collectives(&self) -> &[Collective] {
        &self.collectives
    }

    /// The side table of [`EventKind::Link`].
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// The name and value of an [`EventKind::Attribute`]. Panics on an index from another batch.
    pub fn attribute(&self, index: u32) -> (&str, Value<'_>) {
        let (name, value) = &self.attributes[index as usize];
        let value = match value {
            StoredValue::Plain(value) => *value,
            StoredValue::Text(text) => Value::Text(&self.text[text.clone()]),
        };
        (&self.text[name.clone()], value)
    }

    pub(crate) fn add_attribute(&mut self, name: &str, value: Value<'_>) -> u32 {
        let mut keep = |text| {
            let start = self.text.len();
            self.text.push_str(text);
            start..self.text.len()
        };
        let value = match value {
            Value::Integer(number) => StoredValue::Plain(Value::Integer(number)),
            Value::Float(number) => StoredValue::Plain(Value::Float(number)),
            Value::Text(text) => StoredValue::Text(keep(text)),
        };
        self.attributes.push((keep(name), value));
        self.attributes.len() as u32 - 1
    }

    /// Keeps the first `count` events, and their rows of the side tables.
    pub(crate) fn truncate(&mut self, count: usize) {
        for event in self.events.drain(count..) {
            match event.kind {
                EventKind::Reading(index) => self.readings.truncate(index as usize),
                EventKind::Message(index) => self.messages.truncate(index as usize),
                EventKind::Request(index) => self.requests.truncate(index as usize),
                EventKind::Collective(index) => self.collectives.truncate(index as usize),
                EventKind::Link(index) => self.links.truncate(index as usize),
                _ => {}
            }
        }
    }

    pub(crate) fn clear(&mut self) {
        let Self { events, readings, messages, requests, collectives, links, attributes, text } = self;
        events.clear();
        readings.clear();
        messages.clear();
        requests.clear();
        collectives.clear();
        links.clear();
        attributes.clear();
        text.clear();
    }
}
