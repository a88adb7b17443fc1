//! An archive opened for reading.

use std::path::{Path, PathBuf};

use super::Corrections;
use super::stream::{Access, Stream};
use super::timeline::Timeline;
use crate::codec::{CHUNK_SIZES, THUMBNAIL_CHUNK_SIZE};
use crate::error::optional;
use crate::layout::Layout;
use crate::local::LocalDefinition;
use crate::marker::MarkerRecord;
use crate::record::Record;
use crate::thumbnail::ThumbnailRecord;
use crate::{
    Anchor, Compression, Definition, Definitions, Error, Events, LocationRef, MergedEvents, Result,
    Snapshots, Substrate, find_anchor,
};

/// An archive on disk. It holds no file open, and threads can share it to read locations in parallel.
#[derive(Clone, Debug)]
pub struct Archive {
    path: PathBuf,
    anchor: Anchor,
    pub(crate) layout: Layout,
}

impl Archive {
    /// Opens an archive by its anchor file, under any name, or by its folder.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = find_anchor(path)?;
        let anchor = Anchor::read(&path)?;
        if anchor.trace_format > 2 {
            return Err(Error::UnsupportedFormat { path, format: anchor.trace_format });
        }
        if anchor.substrate != Substrate::POSIX {
            return Err(Error::UnsupportedSubstrate { path, substrate: anchor.substrate });
        }
        if anchor.compression != Compression::NONE {
            return Err(Error::UnsupportedCompression { path, compression: anchor.compression });
        }
        for (offset, size) in [(12, anchor.event_chunk_size), (20, anchor.definition_chunk_size)] {
            if !CHUNK_SIZES.contains(&size) {
                let cause = Error::ChunkSize { size }.to_string();
                return Err(Error::Damaged { path, offset, cause });
            }
        }
        Ok(Self { layout: Layout::find(&path, &anchor), path, anchor })
    }

    /// The path of the anchor file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The contents of the anchor file.
    pub fn anchor(&self) -> &Anchor {
        &self.anchor
    }

    /// The path of a location's event file, whether or not it exists.
    pub fn event_file(&self, location: LocationRef) -> PathBuf {
        self.layout.events(location)
    }

    /// The path of a location's file of local definitions, whether or not it exists.
    pub fn local_definition_file(&self, location: LocationRef) -> PathBuf {
        self.layout.local_definitions(location)
    }

    /// The locations that have an event file, in order. Only those with a definition are part of
    /// the archive; others are usually left from an earlier run.
    pub fn locations_on_disk(&self) -> Vec<LocationRef> {
        self.layout.locations_on_disk()
    }

    /// All global definitions, indexed. Any damage is an error.
    pub fn definitions(&self) -> Result<Definitions> {
        self.definition_records()?.collect()
    }

    /// The global definitions in file order. After an error it goes on with what can still be
    /// read, so the rest can be collected into [`Definitions`].
    pub fn definition_records(&self) -> Result<impl Iterator<Item = Result<Definition>> + use<>> {
        Ok(self.definition_stream(self.layout.definitions())?.into_records())
    }

    /// A location's mapping tables and clock offsets. Event readers apply them by themselves.
    pub fn local_definitions(&self, location: LocationRef) -> Result<Vec<LocalDefinition>> {
        self.optional_records(self.layout.local_definitions(location))
    }

    /// The markers and their definitions.
    pub fn markers(&self) -> Result<Vec<MarkerRecord>> {
        self.optional_records(self.layout.markers())
    }

    /// The header and samples of a thumbnail, numbered from 0 to below [`Anchor::thumbnail_count`].
    pub fn thumbnail(&self, index: u32) -> Result<Vec<ThumbnailRecord>> {
        Stream::open(self.layout.thumbnail(index), THUMBNAIL_CHUNK_SIZE, Access::ALONE)?
            .into_records()
            .collect()
    }

    /// The events of one location, with global ids and corrected times.
    ///
    /// Damage to its local definitions is an error from the first call to [`Events::next_event`].
    pub fn events(&self, location: LocationRef) -> Result<Events> {
        self.events_with(location, Access::ALONE)
    }

    /// The events of several locations in time order.
    ///
    /// It keeps at most 64 files open and about 32 MiB of them in memory, for any number of
    /// locations. A location that cannot be opened is an error from the first calls to
    /// [`MergedEvents::next_event`].
    pub fn merged_events(&self, locations: impl IntoIterator<Item = LocationRef>) -> MergedEvents {
        let mut locations: Vec<_> = locations.into_iter().collect();
        locations.sort_unstable();
        locations.dedup();
        let access = Access::shared(locations.len());
        MergedEvents::new(locations.into_iter().map(|location| self.events_with(location, access)))
    }

    /// The snapshots of one location, or `None` if it has none.
    pub fn snapshots(&self, location: LocationRef) -> Result<Option<Snapshots>> {
        self.snapshots_with(location, Access::ALONE)
    }

    pub(crate) fn snapshots_with(&self, location: LocationRef, access: Access) -> Result<Option<Snapshots>> {
        let stream =
            optional(Stream::open(self.layout.snapshots(location), self.anchor.event_chunk_size, access))?;
        Ok(stream.map(|stream| Snapshots(Timeline::new(stream))))
    }

    pub(crate) fn events_with(&self, location: LocationRef, access: Access) -> Result<Events> {
        let mut events = self.uncorrected_events(location, access)?;
        let timeline = &mut events.timeline;
        timeline.pending_error = self.load_corrections(location, &mut timeline.corrections).err();
        Ok(events)
    }

    pub(crate) fn uncorrected_events(&self, location: LocationRef, access: Access) -> Result<Events> {
        let stream = Stream::open(self.layout.events(location), self.anchor.event_chunk_size, access)?;
        Ok(Events { timeline: Timeline::new(stream), location })
    }

    pub(crate) fn load_corrections(
        &self,
        location: LocationRef,
        corrections: &mut Corrections,
    ) -> Result<()> {
        let stream = optional(self.definition_stream(self.layout.local_definitions(location)))?;
        stream.map_or(Ok(()), |stream| corrections.load(stream))
    }

    pub(crate) fn definition_stream(&self, path: PathBuf) -> Result<Stream> {
        Stream::open(path, self.anchor.definition_chunk_size, Access::ALONE)
    }

    fn optional_records<R: Record>(&self, path: PathBuf) -> Result<Vec<R>> {
        optional(self.definition_stream(path))?.into_iter().flat_map(Stream::into_records).collect()
    }
}
