//! The writer of one location's events.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::chunks::{Chunks, check_record, encode_attributes};
use crate::codec::{Encoder, Field, TIMESTAMP_SIZE};
use crate::record::event::{ENTER, LEAVE};
use crate::{Attribute, Error, Event, FlushHooks, LocationRef, RegionRef, Result, WriteOptions};

/// A timestamp, a type, a length and a stop time.
const BUFFER_FLUSH_SIZE: u64 = TIMESTAMP_SIZE as u64 + 10;

/// What a finished event writer tells its archive.
#[derive(Clone, Copy, Debug)]
pub(super) struct Written {
    pub(super) events: u64,
    /// The first and last time.
    pub(super) span: Option<(u64, u64)>,
}

/// Writes the events of one location, in time order. It can move to the thread that produces them.
///
/// After any error the event was not written, and the writer can go on. Dropping the writer finishes
/// it; a failure to do so then shows in [`ArchiveWriter::finish`](crate::ArchiveWriter::finish).
pub struct EventWriter {
    chunks: Chunks,
    location: LocationRef,
    first_time: Option<u64>,
    last_time: u64,
    chunk_size: u64,
    buffer_limit: u64,
    hooks: Arc<dyn FlushHooks>,
    /// Taken when the writer is finished.
    receipt: Option<Arc<OnceLock<Written>>>,
}

impl EventWriter {
    pub(super) fn new(
        chunks: Chunks,
        location: LocationRef,
        options: &WriteOptions,
        receipt: Arc<OnceLock<Written>>,
    ) -> Self {
        Self {
            chunks,
            location,
            first_time: None,
            last_time: 0,
            chunk_size: options.anchor.event_chunk_size,
            buffer_limit: options.buffer_limit,
            hooks: Arc::clone(&options.hooks),
            receipt: Some(receipt),
        }
    }

    /// The location that it writes.
    pub fn location(&self) -> LocationRef {
        self.location
    }

    /// Writes that a region was entered.
    #[inline]
    pub fn enter(&mut self, time: u64, region: RegionRef) -> Result<()> {
        self.write_edge(time, ENTER, region)
    }

    /// Writes that a region was left.
    #[inline]
    pub fn leave(&mut self, time: u64, region: RegionRef) -> Result<()> {
        self.write_edge(time, LEAVE, region)
    }

    /// Writes any event. `time` is in ticks, and not before that of the last event.
    pub fn write(&mut self, time: u64, event: Event<'_>) -> Result<()> {
        self.write_inline(time, event, &[])
    }

    /// Writes an event with an attribute list, in which no attribute may appear twice.
    pub fn write_with_attributes(
        &mut self,
        time: u64,
        event: Event<'_>,
        attributes: &[Attribute],
    ) -> Result<()> {
        let is_repeated =
            |(index, (id, _)): (usize, &Attribute)| attributes[..index].iter().any(|(other, _)| other == id);
        if attributes.iter().enumerate().any(is_repeated) {
            return Err(Error::InvalidRecord { reason: "an attribute appears twice in one list" });
        }
        self.write_inline(time, event, attributes)
    }

    /// Writes what is left, and gives the number of events, for the location's definition.
    pub fn finish(mut self) -> Result<u64> {
        self.close()?;
        Ok(self.chunks.events)
    }

    /// Enters and leaves bypass the table's general code, which would keep the event in memory.
    #[inline(always)]
    fn write_edge(&mut self, time: u64, kind: u8, region: RegionRef) -> Result<()> {
        if self.try_write(
            time,
            #[inline(always)]
            |output| {
                output.record(
                    kind,
                    false,
                    #[inline(always)]
                    |output| region.0.encode(output),
                )
            },
        ) {
            return Ok(());
        }
        let event = if kind == ENTER { Event::Enter { region } } else { Event::Leave { region } };
        self.write_with_checks(time, event, &[])
    }

    #[inline(always)]
    fn write_inline(&mut self, time: u64, event: Event<'_>, attributes: &[Attribute]) -> Result<()> {
        if self.try_write(
            time,
            #[inline(always)]
            |output| encode_event(&event, attributes, output),
        ) {
            return Ok(());
        }
        self.write_with_checks(time, event, attributes)
    }

    #[inline(always)]
    fn try_write(&mut self, time: u64, encode: impl FnOnce(&mut Encoder<'_>)) -> bool {
        let is_written =
            time >= self.last_time && self.first_time.is_some() && self.chunks.try_add_timed(time, encode);
        if is_written {
            self.last_time = time;
        }
        is_written
    }

    /// The first event, one that starts a chunk, and every error.
    #[cold]
    #[inline(never)]
    fn write_with_checks(&mut self, time: u64, event: Event<'_>, attributes: &[Attribute]) -> Result<()> {
        if time < self.last_time {
            return Err(Error::TimeGoesBackwards { location: self.location, time, previous: self.last_time });
        }
        let encode = |output: &mut Encoder<'_>| encode_event(&event, attributes, output);
        let room_beside = check_record(self.chunk_size, true, encode)?;
        while !self.chunks.try_add_timed(time, encode) {
            if let Some(stop_time) = self.make_room()? {
                self.chunks
                    .add(Some(time), |output| encode_event(&Event::BufferFlush { stop_time }, &[], output))?;
                self.last_time = time;
                // An event that needs a chunk to itself would otherwise cause flushes for ever.
                if room_beside < BUFFER_FLUSH_SIZE {
                    self.chunks.next_chunk();
                }
            }
        }
        self.first_time.get_or_insert(time);
        self.last_time = time;
        Ok(())
    }

    /// Starts a new chunk, and gives the stop time of a flush that is to be recorded.
    fn make_room(&mut self) -> Result<Option<u64>> {
        let should_flush = self.hooks.before_flush(self.location);
        if !should_flush && self.chunks.buffered() + self.chunk_size > self.buffer_limit {
            return Err(Error::BufferFull { location: self.location, limit: self.buffer_limit });
        }
        self.chunks.next_chunk();
        if !should_flush {
            return Ok(None);
        }
        self.chunks.flush()?;
        Ok(self.hooks.after_flush(self.location))
    }

    fn close(&mut self) -> Result<()> {
        let Some(receipt) = self.receipt.take() else { return Ok(()) };
        self.chunks.finish()?;
        receipt.get_or_init(|| Written {
            events: self.chunks.events,
            span: self.first_time.map(|first| (first, self.last_time)),
        });
        Ok(())
    }
}

#[inline(always)]
pub(crate) fn encode_event(event: &Event<'_>, attributes: &[Attribute], output: &mut Encoder<'_>) {
    encode_attributes(attributes, output);
    output.record(
        event.kind(),
        !Event::is_bare(event.kind()),
        #[inline(always)]
        |output| event.encode(output),
    );
}

impl Drop for EventWriter {
    fn drop(&mut self) {
        // The archive finds no receipt after a failure, and reports that.
        let _ = self.close();
    }
}

impl fmt::Debug for EventWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EventWriter")
            .field("location", &self.location)
            .field("events", &self.chunks.events)
            .finish_non_exhaustive()
    }
}
