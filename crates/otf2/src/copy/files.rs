//! Copies each kind of file, noting damage and going on.

use std::path::PathBuf;

use super::Copied;
use super::cut::{Cut, Window};
use crate::codec::{Encoder, THUMBNAIL_CHUNK_SIZE};
use crate::error::optional;
use crate::layout::Layout;
use crate::read::Corrections;
use crate::read::stream::{Access, Stream};
use crate::read::timeline::Timeline;
use crate::record::Record;
use crate::thumbnail::ThumbnailRecord;
use crate::write::chunks::{Chunks, encode_attributes};
use crate::{Archive, Attribute, ByteOrder, Error, Event, LocationRef, Result};

/// What to do with a record.
pub(super) enum Edit<R> {
    Keep,
    Replace(R),
    Drop,
}

/// An event or a snapshot record, with its fields as they are on disk.
#[derive(Clone, Copy)]
pub(super) struct RawRecord<'a> {
    pub(super) kind: u8,
    pub(super) has_length: bool,
    pub(super) fields: &'a [u8],
    pub(super) attributes: &'a [Attribute],
}

impl RawRecord<'_> {
    pub(super) fn encode(&self, output: &mut Encoder<'_>) {
        encode_attributes(self.attributes, output);
        output.record(self.kind, self.has_length, |output| output.raw(self.fields));
    }
}

pub(super) struct Copier<'a> {
    source: &'a Archive,
    pub(super) damage: Vec<Error>,
}

impl<'a> Copier<'a> {
    pub(super) fn new(source: &'a Archive) -> Self {
        Self { source, damage: Vec::new() }
    }

    /// Copies a definition or marker file, if there is one.
    pub(super) fn records<R: Record>(
        &mut self,
        from: PathBuf,
        to: PathBuf,
        edit: impl FnMut(R) -> Edit<R>,
    ) -> Result<()> {
        match optional(self.source.definition_stream(from))? {
            Some(stream) => self.copy_records(stream, to, self.source.anchor().definition_chunk_size, edit),
            None => Ok(()),
        }
    }

    /// Copies the thumbnails up to the first that is missing, and gives their number.
    pub(super) fn thumbnails(&mut self, target: &Layout, count: u32) -> Result<u32> {
        for index in 0..count {
            let stream =
                Stream::open(self.source.layout.thumbnail(index), THUMBNAIL_CHUNK_SIZE, Access::ALONE);
            let Some(stream) = self.survive(stream)? else { return Ok(index) };
            self.copy_records(
                stream,
                target.thumbnail(index),
                THUMBNAIL_CHUNK_SIZE,
                |_: ThumbnailRecord| Edit::Keep,
            )?;
        }
        Ok(count)
    }

    fn copy_records<R: Record>(
        &mut self,
        mut stream: Stream,
        to: PathBuf,
        chunk_size: u64,
        mut edit: impl FnMut(R) -> Edit<R>,
    ) -> Result<()> {
        while self.survive(stream.next_kind())?.is_none() {}
        let mut chunks = Chunks::new(to, chunk_size, stream.order);
        loop {
            let Some(next) = self.survive(stream.next_record())? else { continue };
            let Some((record, frame)) = next else { return chunks.finish() };
            match edit(record) {
                Edit::Keep => {
                    check_order(&stream, &chunks)?;
                    let raw = RawRecord {
                        kind: frame.kind,
                        has_length: true,
                        fields: stream.raw_fields(frame),
                        attributes: &[],
                    };
                    chunks.add(None, |output| raw.encode(output))?;
                }
                Edit::Replace(record) => chunks.add_record(&record)?,
                Edit::Drop => {}
            }
        }
    }

    pub(super) fn empty_location(&self, location: LocationRef, target: &Layout) -> Result<()> {
        let anchor = self.source.anchor();
        Chunks::new(target.local_definitions(location), anchor.definition_chunk_size, anchor.byte_order)
            .finish()?;
        Chunks::new(target.events(location), anchor.event_chunk_size, anchor.byte_order).finish()
    }

    pub(super) fn events(
        &mut self,
        location: LocationRef,
        target: &Layout,
        window: Option<Window>,
        advance: &dyn Fn(u64),
    ) -> Result<Copied> {
        let chunk_size = self.source.anchor().event_chunk_size;
        let Some(events) = self.survive(self.source.uncorrected_events(location, Access::ALONE))? else {
            return Chunks::new(target.events(location), chunk_size, ByteOrder::Little)
                .finish()
                .map(|()| Copied::default());
        };
        let mut cut = window.map(|window| {
            let mut corrections = Corrections::default();
            // Its damage was noted when the file was copied, and readers will see as much of it as this.
            let _ = self.source.load_corrections(location, &mut corrections);
            Cut::new(window, corrections)
        });
        let mut timeline = events.timeline;
        let mut chunks = self.start_timed(&mut timeline, target.events(location))?;
        let mut reported = 0;
        while cut.as_ref().is_none_or(|cut| !cut.is_done()) {
            let Some(next) = self.survive(next_raw(&mut timeline, &chunks, true))? else { continue };
            let Some((time, record)) = next else { break };
            match &mut cut {
                Some(cut) => cut.pass(time, record, &mut chunks)?,
                None => chunks.add(Some(time), |output| record.encode(output))?,
            }
            if timeline.stream.offset() >= reported + chunk_size {
                advance(chunk_size);
                reported += chunk_size;
            }
        }
        let copied = cut.map(|cut| cut.finish(&mut chunks)).transpose()?.unwrap_or_default();
        chunks.finish()?;
        advance(
            self.source.event_file(location).metadata().map_or(0, |file| file.len()).saturating_sub(reported),
        );
        Ok(Copied { events: chunks.events, ..copied })
    }

    pub(super) fn snapshots(&mut self, location: LocationRef, target: &Layout) -> Result<()> {
        let Some(mut snapshots) = self.source.snapshots(location)? else { return Ok(()) };
        let mut chunks = self.start_timed(&mut snapshots.0, target.snapshots(location))?;
        loop {
            let Some(next) = self.survive(next_raw(&mut snapshots.0, &chunks, false))? else { continue };
            let Some((time, record)) = next else { return chunks.finish() };
            chunks.add(Some(time), |output| record.encode(output))?;
        }
    }

    /// Reads up to the first record, to learn the byte order that the copy must have.
    fn start_timed(&mut self, timeline: &mut Timeline, to: PathBuf) -> Result<Chunks> {
        while self.survive(timeline.advance())?.is_none() {}
        Ok(Chunks::new(to, self.source.anchor().event_chunk_size, timeline.stream.order))
    }

    /// Notes missing or damaged input and gives `None`. Any other error ends the copy.
    fn survive<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error)
                if error.is_not_found()
                    || matches!(error, Error::Damaged { .. } | Error::Truncated { .. }) =>
            {
                self.damage.push(error);
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}

/// The next record and its uncorrected time. An event is decoded too, so that no broken one is copied.
fn next_raw<'a>(
    timeline: &'a mut Timeline,
    copy: &Chunks,
    is_event: bool,
) -> Result<Option<(u64, RawRecord<'a>)>> {
    if !timeline.advance()? {
        return Ok(None);
    }
    let is_bare = |kind| is_event && Event::is_bare(kind);
    let frame = timeline.frame(is_bare)?;
    if is_event {
        timeline.decode(frame, Event::decode)?;
    }
    check_order(&timeline.stream, copy)?;
    let (kind, fields) = (frame.kind, timeline.stream.raw_fields(frame));
    Ok(Some((
        timeline.time,
        RawRecord { kind, has_length: !is_bare(kind), fields, attributes: &timeline.attributes },
    )))
}

fn check_order(source: &Stream, copy: &Chunks) -> Result<()> {
    match source.order == copy.order {
        true => Ok(()),
        false => {
            Err(Error::InvalidRecord { reason: "its file changes byte order from one chunk to the next" })
        }
    }
}
