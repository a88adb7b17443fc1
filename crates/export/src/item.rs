//! An event together with its payload, so that it can wait beyond its batch.

use proftool_trace::{
    self as trace, Batch, Collective, EventKind, Link, Message, Reading, RegionId, Request,
};

use crate::error::Result;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Item {
    Enter(RegionId),
    Leave(RegionId),
    Instant(RegionId),
    Reading(Reading),
    Message(Message),
    Request(Request),
    Collective(Collective),
    Link(Link),
    Attribute(Attribute),
}

pub(crate) type Attribute = (Box<str>, Value);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Integer(i64),
    Float(f64),
    Text(Box<str>),
}

impl Item {
    #[inline(always)]
    pub(crate) fn new(kind: EventKind, batch: &Batch) -> Option<Self> {
        Some(match kind {
            EventKind::Enter(region) => Self::Enter(region),
            EventKind::Leave(region) => Self::Leave(region),
            EventKind::Instant(name) => Self::Instant(name),
            EventKind::Reading(index) => Self::Reading(batch.readings()[index as usize]),
            EventKind::Message(index) => Self::Message(batch.messages()[index as usize]),
            EventKind::Request(index) => Self::Request(batch.requests()[index as usize]),
            EventKind::Collective(index) => Self::Collective(batch.collectives()[index as usize]),
            EventKind::Link(index) => Self::Link(batch.links()[index as usize]),
            EventKind::Attribute(index) => {
                let (name, value) = batch.attribute(index);
                let value = match value {
                    trace::Value::Integer(number) => Value::Integer(number),
                    trace::Value::Float(number) => Value::Float(number),
                    trace::Value::Text(text) => Value::Text(text.into()),
                    _ => return None,
                };
                Self::Attribute((name.into(), value))
            }
            _ => return None,
        })
    }
}

/// Takes the items of a location.
pub(crate) trait ItemWriter {
    fn write(&mut self, time: i64, item: Item) -> Result<()>;

    /// Most events are enters and leaves, so a writer may give them a short way. They can also come to `write`.
    #[inline(always)]
    fn enter(&mut self, time: i64, region: RegionId) -> Result<()> {
        self.write(time, Item::Enter(region))
    }

    #[inline(always)]
    fn leave(&mut self, time: i64, region: RegionId) -> Result<()> {
        self.write(time, Item::Leave(region))
    }
}

impl<F: FnMut(i64, Item) -> Result<()>> ItemWriter for F {
    #[inline(always)]
    fn write(&mut self, time: i64, item: Item) -> Result<()> {
        self(time, item)
    }
}

/// A writer that has no use for enters and leaves.
pub(crate) struct WithoutCalls<F>(pub(crate) F);

impl<F: FnMut(i64, Item) -> Result<()>> ItemWriter for WithoutCalls<F> {
    #[inline(always)]
    fn write(&mut self, time: i64, item: Item) -> Result<()> {
        if let Item::Enter(_) | Item::Leave(_) = item { Ok(()) } else { self.0(time, item) }
    }
}
