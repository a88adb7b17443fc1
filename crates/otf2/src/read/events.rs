//! The readers of one location's events and snapshots.

use super::timeline::Timeline;
use crate::codec::LOW_BYTES;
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
        if self.timeline.advance()? { self.take().map(Some) } else { Ok(None) }
    }

    /// How far into the event file the reader is, in bytes.
    pub fn offset(&self) -> u64 {
        self.timeline.stream.offset()
    }

    /// Decodes the event that the timeline has advanced to.
    #[inline(always)]
    pub(crate) fn take(&mut self) -> Result<EventRecord<'_>> {
        // Enters and leaves are most of any trace, so they are decoded in the caller's loop.
        let Timeline { stream, corrections, time, .. } = &mut self.timeline;
        if let Some(&[kind @ (ENTER | LEAVE), size @ ..=4, a, b, c, d]) = stream.peek()
            && stream.order == ByteOrder::Little
        {
            let id = u64::from(u32::from_le_bytes([a, b, c, d])) & LOW_BYTES[usize::from(size)];
            let region = RegionRef(corrections.map(MappingType::REGION, id) as u32);
            stream.skip(2 + usize::from(size));
            stream.events_due -= 1;
            let event = if kind == ENTER { Event::Enter { region } } else { Event::Leave { region } };
            return Ok(EventRecord { location: self.location, time: *time, event, attributes: &[] });
        }
        self.take_any()
    }

    #[inline(never)]
    fn take_any(&mut self) -> Result<EventRecord<'_>> {
        let frame = self.timeline.frame(Event::is_bare)?;
        let time = self.timeline.time;
        let (event, attributes) = self.timeline.decode(frame, Event::decode)?;
        Ok(EventRecord { location: self.location, time, event, attributes })
    }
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
