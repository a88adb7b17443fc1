//! An event together with its payload, so that it can wait beyond its batch.

use proftool_trace::{
    self as trace, Batch, Collective, EventKind, Link, Message, Reading, RegionId, Request,
};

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
    #[inline]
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
