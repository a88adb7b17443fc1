//! An archive being written, record by record.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::chunks::{Chunks, check_record, encode_record};
use super::events::Written;
use super::shorthand::Shorthand;
use crate::anchor::fresh_trace_id;
use crate::codec::CHUNK_SIZES;
use crate::layout::Layout;
use crate::local::LocalDefinition;
use crate::marker::MarkerRecord;
use crate::record::Record;
use crate::{Definition, Error, EventWriter, LocationRef, Properties, Result, WriteOptions};

/// Writes an archive. [`WriteOptions::create`] starts one.
///
/// Events go to disk as their chunks fill. Definitions and markers are checked when they are given
/// and written by [`finish`](Self::finish), which writes the anchor last: an archive that was not
/// finished has none, and no tool takes it for complete.
#[derive(Debug)]
#[must_use = "an archive has no anchor until it is finished"]
pub struct ArchiveWriter {
    layout: Layout,
    options: WriteOptions,
    pub(super) definitions: Vec<Definition>,
    local_definitions: BTreeMap<LocationRef, Vec<LocalDefinition>>,
    markers: Vec<MarkerRecord>,
    receipts: BTreeMap<LocationRef, Arc<OnceLock<Written>>>,
    pub(super) shorthand: Shorthand,
}

impl ArchiveWriter {
    pub(super) fn create(path: &Path, mut options: WriteOptions) -> Result<Self> {
        for size in [options.anchor.event_chunk_size, options.anchor.definition_chunk_size] {
            if !CHUNK_SIZES.contains(&size) {
                return Err(Error::ChunkSize { size });
            }
        }
        options.anchor.trace_id = fresh_trace_id();
        options.anchor.encode()?;
        let layout = Layout::for_new(path);
        if !options.overwrite {
            layout.check_vacant()?;
        }
        layout.clear()?;
        // Claims the name against another writer that has not written anything yet.
        File::create_new(layout.definitions()).map_err(Error::io(&layout.definitions()))?;
        Ok(Self {
            layout,
            options,
            definitions: Vec::new(),
            local_definitions: BTreeMap::new(),
            markers: Vec::new(),
            receipts: BTreeMap::new(),
            shorthand: Shorthand::default(),
        })
    }

    /// The properties that the anchor will have.
    pub fn properties(&mut self) -> &mut Properties {
        &mut self.options.anchor.properties
    }

    /// Adds a global definition, exactly as given. Other tools expect it after those it refers to,
    /// and the ids of each kind to count up from 0.
    pub fn define(&mut self, definition: impl Into<Definition>) -> Result<()> {
        let definition = self.checked(definition.into())?;
        self.shorthand.note(&definition);
        self.definitions.push(definition);
        Ok(())
    }

    /// Adds a mapping table or a clock offset to a location. It can have one table of each type, and
    /// its offsets must come in time order.
    pub fn define_local(
        &mut self,
        location: LocationRef,
        definition: impl Into<LocalDefinition>,
    ) -> Result<()> {
        use LocalDefinition::{ClockOffset, MappingTable};
        let definition = self.checked(definition.into())?;
        let earlier = self.local_definitions.entry(location).or_default();
        let conflict = earlier.iter().rev().find_map(|earlier| match (earlier, &definition) {
            (MappingTable(old), MappingTable(new)) if old.mapping_type == new.mapping_type => {
                Some(Some("the location has a mapping table of this type"))
            }
            (ClockOffset(old), ClockOffset(new)) => {
                Some((old.time >= new.time).then_some("a clock offset is not later than the one before it"))
            }
            _ => None,
        });
        if let Some(reason) = conflict.flatten() {
            return Err(Error::InvalidRecord { reason });
        }
        earlier.push(definition);
        Ok(())
    }

    /// Adds a marker, or the definition of a kind of marker.
    pub fn mark(&mut self, record: impl Into<MarkerRecord>) -> Result<()> {
        self.markers.push(self.checked(record.into())?);
        Ok(())
    }

    /// The one writer of a location's events. Readers find them through the location's definition,
    /// which can be given before or after.
    pub fn event_writer(&mut self, location: LocationRef) -> Result<EventWriter> {
        if self.receipts.contains_key(&location) {
            return Err(Error::DuplicateWriter { location });
        }
        self.shorthand.note_location(location);
        let anchor = &self.options.anchor;
        let chunks = Chunks::new(self.layout.events(location), anchor.event_chunk_size, anchor.byte_order);
        Ok(EventWriter::new(
            chunks,
            location,
            &self.options,
            Arc::clone(self.receipts.entry(location).or_default()),
        ))
    }

    /// Completes the archive, once every event writer is finished, and gives the path of its anchor.
    ///
    /// A location that is defined and had no writer gets an empty event file, which other tools need.
    pub fn finish(mut self) -> Result<PathBuf> {
        let locations: Vec<_> = self
            .definitions
            .iter()
            .filter_map(|definition| {
                if let Definition::Location(location) = definition { Some(location.id) } else { None }
            })
            .collect();
        for &location in &locations {
            if !self.receipts.contains_key(&location) {
                self.event_writer(location)?.finish()?;
            }
        }
        let written = self.receipts.iter().map(|(&location, receipt)| {
            receipt.get().map(|&written| (location, written)).ok_or(Error::UnfinishedWriter { location })
        });
        let written = written.collect::<Result<BTreeMap<_, _>>>()?;
        self.shorthand.complete(&mut self.definitions, &written);

        for &location in written.keys().chain(self.local_definitions.keys()).collect::<BTreeSet<_>>() {
            let records = self.local_definitions.get(&location).map_or(&[][..], Vec::as_slice);
            self.write_file(self.layout.local_definitions(location), records)?;
        }
        if !self.markers.is_empty() {
            self.write_file(self.layout.markers(), &self.markers)?;
        }
        self.write_file(self.layout.definitions(), &self.definitions)?;

        let mut anchor = self.options.anchor;
        (anchor.location_count, anchor.definition_count) =
            (locations.len() as u64, self.definitions.len() as u64);
        anchor.write(self.layout.anchor())?;
        Ok(self.layout.anchor())
    }

    fn checked<R: Record>(&self, record: R) -> Result<R> {
        check_record(self.options.anchor.definition_chunk_size, false, |output| {
            encode_record(&record, output)
        })?;
        Ok(record)
    }

    fn write_file(&self, path: PathBuf, records: &[impl Record]) -> Result<()> {
        let anchor = &self.options.anchor;
        let mut chunks = Chunks::new(path, anchor.definition_chunk_size, anchor.byte_order);
        records.iter().try_for_each(|record| chunks.add_record(record))?;
        chunks.finish()
    }
}
