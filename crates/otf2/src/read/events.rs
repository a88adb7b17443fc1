//! The readers of one location's events and snapshots.

use std::ops::ControlFlow;

use super::Corrections;
use super::timeline::Timeline;
use crate::codec::{LOW_BYTES, TIMESTAMP_SIZE, tag};
use crate::record::event::{ENTER, LEAVE};
use crate::{Attribute, ByteOrder, Event, LocationRef, MappingType, RegionRef, Result, Snapshot};

/// An event, with when and where it happened. It borrows from its reader.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct EventRecord<'a> {
    /// The location that recorded the event.
    pub location: LocationRef,
    /// The time in ticks, after clock correction.
    pub time: u64,
    /// The event, with global ids.
    pub event: Event<'a>,
    /// The event's attribute list.
    pub attributes: &'a [Attribute],
}

/// The events of one location, in file order. See [`Archive::events`](crate::Archive::events).
#[derive(Debug)]
pub struct Events {
    pub(crate) timeline: Timeline,
    pub(crate) location: LocationRef,
}

impl Events {
    /// The next event, or `None` at the end.
    ///
    /// After an error, calling again goes on with what can still be read: the next record, the
    /// next chunk, or nothing.
    #[inline(always)]
    pub fn next_event(&mut self) -> Result<Option<EventRecord<'_>>> {
        if self.timeline.advance()? { self.take() } else { Ok(None) }
    }

    /// Passes events to `visit` until it breaks, the location ends or there is an error. Reading
    /// can go on after a break or an error.
    ///
    /// This is the fastest way to read: the position stays in registers, and no record is copied.
    #[inline(always)]
    pub fn try_for_each<B>(
        &mut self,
        mut visit: impl FnMut(&EventRecord<'_>) -> ControlFlow<B>,
    ) -> Result<ControlFlow<B>> {
        loop {
            if let flow @ ControlFlow::Break(_) = self.visit_enters_and_leaves(&mut visit) {
                return Ok(flow);
            }
            if !self.timeline.advance()? {
                return Ok(ControlFlow::Continue(()));
            }
            match self.take_any() {
                Ok(ref record) => match visit(record) {
                    ControlFlow::Continue(()) => {}
                    flow => return Ok(flow),
                },
                Err(error) => return Err(error),
            }
        }
    }

    /// How far into the event file the reader is, in bytes.
    pub fn offset(&self) -> u64 {
        self.timeline.stream.offset()
    }

    /// Visits the run of plain enters and leaves at the current position.
    #[inline(always)]
    fn visit_enters_and_leaves<B>(
        &mut self,
        visit: &mut impl FnMut(&EventRecord<'_>) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let Timeline { stream, corrections, time, .. } = &mut self.timeline;
        let (window, mut now, mut count) = (stream.little_endian_window(), *time, 0);
        let mut rest = window;
        let mut flow = ControlFlow::Continue(());
        while let Some(bytes) = rest.first_chunk::<{ TIMESTAMP_SIZE + EDGE_SIZE }>() {
            let mut start = 0;
            if bytes[0] == tag::TIMESTAMP {
                now = corrections.time(ByteOrder::Little.read_u64(&bytes[1..]));
                start = TIMESTAMP_SIZE;
            }
            let Some((event, size)) = decode_edge(&bytes[start..], corrections) else {
                rest = &rest[start..];
                break;
            };
            rest = &rest[start + size..];
            count += 1;
            flow = visit(&EventRecord { location: self.location, time: now, event, attributes: &[] });
            if flow.is_break() {
                break;
            }
        }
        stream.skip(window.len() - rest.len());
        stream.events_due -= count;
        *time = now;
        flow
    }

    /// Decodes the event that the timeline has advanced to.
    #[inline(always)]
    pub(crate) fn take(&mut self) -> Result<Option<EventRecord<'_>>> {
        let Timeline { stream, corrections, time, .. } = &mut self.timeline;
        let (location, time) = (self.location, *time);
        if let Some((event, size)) = decode_edge(stream.little_endian_window(), corrections) {
            stream.skip(size);
            stream.events_due -= 1;
            return Ok(Some(EventRecord { location, time, event, attributes: &[] }));
        }
        self.take_any().map(Some)
    }

    #[inline(never)]
    #[expect(clippy::redundant_closure, reason = "a function passed by name is not inlined")]
    fn take_any(&mut self) -> Result<EventRecord<'_>> {
        let frame = self.timeline.frame(Event::is_bare)?;
        let time = self.timeline.time;
        let (event, attributes) = self.timeline.decode(
            frame,
            #[inline(always)]
            |kind, input| Event::decode(kind, input),
        )?;
        Ok(EventRecord { location: self.location, time, event, attributes })
    }
}

/// The most bytes that an enter or a leave takes.
const EDGE_SIZE: usize = 6;

/// An enter or a leave, with its size. They are most of any trace, so they are decoded in the
/// caller's loop, and with no branch on which of the two it is.
#[inline(always)]
fn decode_edge(bytes: &[u8], corrections: &Corrections) -> Option<(Event<'static>, usize)> {
    let &[kind @ (ENTER | LEAVE), size @ ..=4, a, b, c, d] = bytes.first_chunk::<EDGE_SIZE>()? else {
        return None;
    };
    let id = u64::from(u32::from_le_bytes([a, b, c, d])) & LOW_BYTES[usize::from(size)];
    let region = RegionRef(corrections.map(MappingType::REGION, id) as u32);
    let event = if kind == ENTER { Event::Enter { region } } else { Event::Leave { region } };
    Some((event, 2 + usize::from(size)))
}

/// A part of a snapshot, with the time at which the snapshot was taken.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SnapshotRecord<'a> {
    /// The time of the snapshot, in ticks.
    pub time: u64,
    /// The record. Snapshots are stored with global ids and corrected times.
    pub snapshot: Snapshot<'a>,
    /// The record's attribute list.
    pub attributes: &'a [Attribute],
}

/// The snapshots of one location. See [`Archive::snapshots`](crate::Archive::snapshots).
#[derive(Debug)]
pub struct Snapshots(pub(crate) Timeline);

impl Snapshots {
    /// The next record, or `None` at the end.
    pub fn next_record(&mut self) -> Result<Option<SnapshotRecord<'_>>> {
        if !self.0.advance()? {
            return Ok(None);
        }
        let frame = self.0.frame(|_| false)?;
        let time = self.0.time;
        let (snapshot, attributes) = self.0.decode(frame, Snapshot::decode)?;
        Ok(Some(SnapshotRecord { time, snapshot, attributes }))
    }
}
