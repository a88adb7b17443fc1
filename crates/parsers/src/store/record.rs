//! How events are laid out as bytes, in memory and on disk.

use std::borrow::Cow;
use std::cmp::Reverse;

use proftool_trace::{
    Block, Collective, CollectiveKind, CounterId, Direction, Error, GroupId, Link, Message, Request, Spill,
    Value,
};

use super::Turn;

/// A merge holds one block of each run, and a track one of each lane.
const BLOCK_SIZE: usize = 32 << 10;
const HEAD_SIZE: usize = 28;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum What {
    Span,
    Instant,
    /// A record that is nothing but its extras, if any.
    Point,
    /// A point that has yet to be bound to a span.
    Link,
    /// A message, a request or a collective. It goes to the lane of the span around it.
    Communication,
    /// A span that is no record of the input, such as the rest of one that was cut.
    Implied,
}

/// The part of a record that has a fixed size.
#[derive(Clone, Copy, Debug)]
pub(super) struct Head {
    pub(super) start: i64,
    pub(super) end: i64,
    pub(super) id: u32,
    pub(super) depth: u16,
    pub(super) what: What,
    /// Whether `depth` is the number of a [`Turn`], whose own depth is then the first extra.
    pub(super) has_turn: bool,
}

/// Sorts a span before those inside it, and the records with a turn after the others of their time.
pub(super) type Order = (i64, Reverse<i64>, u16);

impl Head {
    pub(super) fn point(time: i64, what: What, id: u32) -> Self {
        Self { start: time, end: time, id, depth: u16::MAX, what, has_turn: false }
    }

    #[inline]
    pub(super) fn with_turn(self, turn: Option<Turn>) -> Self {
        turn.map_or(self, |turn| Self { depth: turn.number, has_turn: true, ..self })
    }

    #[inline]
    pub(super) fn order(&self) -> Order {
        (self.start, Reverse(if self.has_turn { i64::MIN } else { self.end }), self.depth)
    }

    /// The start, as a person would look for it in the input.
    pub(super) fn time(&self) -> String {
        let (sign, ns) = (if self.start < 0 { "-" } else { "" }, self.start.unsigned_abs());
        format!("{sign}{}.{:03} µs", ns / 1000, ns % 1000)
    }

    /// Whether a span that ends at `end` is over. It still holds what takes no time at its very end.
    #[inline]
    pub(super) fn is_after(&self, end: i64) -> bool {
        end <= self.start && end < self.end
    }
}

/// What a record may carry beside its head.
#[derive(Clone, Copy, Debug)]
pub(super) enum Extra<'a> {
    Link(Link),
    Collective(Collective),
    Requests(Collective),
    Transfer(Message),
    Message(Message),
    Request(Request),
    /// The calls that are open around a record that has a turn.
    Depth(u32),
    Reading(CounterId, f64),
    Attribute(&'a str, Value<'a>),
}

impl<'a> Extra<'a> {
    #[inline]
    pub(super) fn write(self, out: &mut Vec<u8>) {
        let mut put = |tag: u8, words: &[u64], text: &str| {
            out.push(tag);
            words.iter().for_each(|word| out.extend_from_slice(&word.to_le_bytes()));
            out.extend_from_slice(text.as_bytes());
        };
        match self {
            Self::Link(Link::Launch(id)) => put(0, &[id], ""),
            Self::Link(Link::Execution(id)) => put(1, &[id], ""),
            Self::Link(Link::FlowStart(id)) => put(2, &[id], ""),
            Self::Link(Link::FlowEnd(id)) => put(3, &[id], ""),
            Self::Link(_) => {}
            Self::Collective(collective) => put(4, &collective_words(collective), ""),
            Self::Requests(collective) => put(5, &collective_words(collective), ""),
            Self::Reading(counter, value) => put(6, &[counter.index() as u64, value.to_bits()], ""),
            Self::Message(message) => put(8, &message_words(message), ""),
            Self::Request(Request::ReceivePosted(id)) => put(9, &[id], ""),
            Self::Request(Request::CollectivePosted(id)) => put(10, &[id], ""),
            Self::Request(Request::SendCompleted(id)) => put(11, &[id], ""),
            Self::Request(Request::Cancelled(id)) => put(12, &[id], ""),
            Self::Request(_) => {}
            Self::Depth(depth) => put(13, &[depth.into()], ""),
            Self::Transfer(message) => put(14, &message_words(message), ""),
            Self::Attribute(name, value) => {
                put(7, &[name.len() as u64], name);
                match value {
                    Value::Integer(number) => put(0, &[number as u64], ""),
                    Value::Float(number) => put(1, &[number.to_bits()], ""),
                    Value::Text(text) => put(2, &[text.len() as u64], text),
                    _ => put(2, &[0], ""),
                }
            }
        }
    }

    /// The extras that were written to `bytes`.
    #[inline]
    pub(super) fn all(mut bytes: &'a [u8]) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || Self::read(&mut bytes))
    }

    #[inline]
    fn read(bytes: &mut &'a [u8]) -> Option<Self> {
        let ([tag], first) = (take(bytes)?, word(bytes)?);
        Some(match tag {
            0 => Self::Link(Link::Launch(first)),
            1 => Self::Link(Link::Execution(first)),
            2 => Self::Link(Link::FlowStart(first)),
            3 => Self::Link(Link::FlowEnd(first)),
            4 => Self::Collective(read_collective(first, bytes)?),
            5 => Self::Requests(read_collective(first, bytes)?),
            6 => Self::Reading(CounterId::from_index(first as usize), f64::from_bits(word(bytes)?)),
            8 => Self::Message(read_message(first, bytes)?),
            9 => Self::Request(Request::ReceivePosted(first)),
            10 => Self::Request(Request::CollectivePosted(first)),
            11 => Self::Request(Request::SendCompleted(first)),
            12 => Self::Request(Request::Cancelled(first)),
            13 => Self::Depth(first as u32),
            14 => Self::Transfer(read_message(first, bytes)?),
            _ => Self::Attribute(
                text(bytes, first)?,
                match (take(bytes)?, word(bytes)?) {
                    ([0], number) => Value::Integer(number as i64),
                    ([1], bits) => Value::Float(f64::from_bits(bits)),
                    (_, length) => Value::Text(text(bytes, length)?),
                },
            ),
        })
    }
}

fn collective_words(collective: Collective) -> [u64; 8] {
    let Collective { kind, group, root, bytes, key, request, .. } = collective;
    let root = root.map_or(u64::MAX, u64::from);
    let ([has_key, key], [has_request, request]) = (optional_words(key), optional_words(request));
    [kind as u64, group.index() as u64, root, bytes, has_key, key, has_request, request]
}

fn read_collective(kind: u64, bytes: &mut &[u8]) -> Option<Collective> {
    let group = GroupId::from_index(word(bytes)? as usize);
    let mut collective = Collective::new(*CollectiveKind::ALL.get(kind as usize)?, group);
    collective.root = word(bytes)?.try_into().ok();
    collective.bytes = word(bytes)?;
    (collective.key, collective.request) = (read_optional(bytes)?, read_optional(bytes)?);
    Some(collective)
}

fn message_words(message: Message) -> [u64; 7] {
    let Message { direction, peer, communicator, tag, bytes, request, .. } = message;
    let (is_send, peer) = (direction == Direction::Send, peer.map_or(u64::MAX, u64::from));
    let [has_request, request] = optional_words(request);
    [is_send.into(), peer, communicator.into(), tag.into(), bytes, has_request, request]
}

fn read_message(is_send: u64, bytes: &mut &[u8]) -> Option<Message> {
    let direction = if is_send == 1 { Direction::Send } else { Direction::Receive };
    let peer = word(bytes)?.try_into().ok();
    let mut message = Message::new(direction, peer, word(bytes)? as u32, word(bytes)? as u32, word(bytes)?);
    message.request = read_optional(bytes)?;
    Some(message)
}

fn optional_words(value: Option<u64>) -> [u64; 2] {
    [value.is_some().into(), value.unwrap_or(0)]
}

fn read_optional(bytes: &mut &[u8]) -> Option<Option<u64>> {
    Some((word(bytes)? == 1).then_some(word(bytes)?))
}

#[inline]
fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

#[inline]
fn word(bytes: &mut &[u8]) -> Option<u64> {
    take(bytes).map(u64::from_le_bytes)
}

fn text<'a>(bytes: &mut &'a [u8], length: u64) -> Option<&'a str> {
    str::from_utf8(bytes.split_off(..length as usize)?).ok()
}

/// Appends records to a list of blocks.
#[derive(Default)]
pub(super) struct Writer {
    blocks: Vec<Block>,
    pending: Vec<u8>,
}

impl Writer {
    #[inline]
    pub(super) fn write(&mut self, spill: &Spill, head: &Head, extras: &[u8]) -> Result<(), Error> {
        let mut bytes = [0; HEAD_SIZE];
        bytes[..8].copy_from_slice(&head.start.to_le_bytes());
        bytes[8..16].copy_from_slice(&head.end.to_le_bytes());
        bytes[16..20].copy_from_slice(&head.id.to_le_bytes());
        bytes[20..22].copy_from_slice(&head.depth.to_le_bytes());
        bytes[22] = head.what as u8;
        bytes[23] = head.has_turn.into();
        bytes[24..].copy_from_slice(&(extras.len() as u32).to_le_bytes());
        self.pending.extend_from_slice(&bytes);
        self.pending.extend_from_slice(extras);
        if self.pending.len() >= BLOCK_SIZE { self.flush(spill) } else { Ok(()) }
    }

    pub(super) fn finish(mut self, spill: &Spill) -> Result<Vec<Block>, Error> {
        self.flush(spill).map(|()| self.blocks)
    }

    fn flush(&mut self, spill: &Spill) -> Result<(), Error> {
        if !self.pending.is_empty() {
            self.blocks.push(spill.store(&self.pending)?);
            self.pending.clear();
        }
        Ok(())
    }
}

/// Reads back what a [`Writer`] wrote.
pub(super) struct Reader<'a> {
    spill: &'a Spill,
    blocks: &'a [Block],
    bytes: Cow<'a, [u8]>,
    extras: std::ops::Range<usize>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(spill: &'a Spill, blocks: &'a [Block]) -> Self {
        Self { spill, blocks, bytes: Cow::Borrowed(&[]), extras: 0..0 }
    }

    #[inline]
    pub(super) fn next(&mut self) -> Result<Option<Head>, Error> {
        if self.extras.end == self.bytes.len() {
            let Some(block) = self.blocks.split_off_first() else { return Ok(None) };
            (self.bytes, self.extras) = (self.spill.load(block)?, 0..0);
        }
        Ok(self.read_head())
    }

    /// The extras of the record that was read last.
    #[inline]
    pub(super) fn extras(&self) -> &[u8] {
        &self.bytes[self.extras.clone()]
    }

    #[inline]
    fn read_head(&mut self) -> Option<Head> {
        let bytes = &mut &self.bytes[self.extras.end..];
        let head = Head {
            start: word(bytes)? as i64,
            end: word(bytes)? as i64,
            id: u32::from_le_bytes(take(bytes)?),
            depth: u16::from_le_bytes(take(bytes)?),
            what: [What::Span, What::Instant, What::Point, What::Link, What::Communication, What::Implied]
                [usize::from(take::<1>(bytes)?[0])],
            has_turn: take(bytes)? == [1],
        };
        let first = self.extras.end + HEAD_SIZE;
        self.extras = first..first + u32::from_le_bytes(take(bytes)?) as usize;
        Some(head)
    }
}
