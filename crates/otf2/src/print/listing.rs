//! The sections of a listing.

use std::collections::BTreeSet;
use std::io::Write;
use std::ops::RangeInclusive;

use super::Line;
use super::batch::{Batch, Next};
use super::line::{Style, push_escaped};
use super::names::Names;
use crate::local::LocalDefinition;
use crate::read::stream::Access;
use crate::read::tournament::Tournament;
use crate::record::Record;
use crate::{
    Anchor, Archive, Definition, Error, LocationRef, Result, Snapshot, SnapshotRecord, Snapshots, Text,
};

/// Output is handed on in pieces of about this size.
const BLOCK_SIZE: usize = 64 << 10;
const WIDTH: usize = 80;
/// The column in which a definition's id ends.
const ID_END: usize = 40;

/// What [`Archive::print`] lists. The default is events alone, as `otf2-print` without flags.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PrintOptions {
    /// The anchor (`-I`).
    pub anchor: bool,
    /// The headers of thumbnails (`-T`).
    pub thumbnails: bool,
    /// Global definitions (`-G`).
    pub definitions: bool,
    /// Mapping tables (`-M`).
    pub mappings: bool,
    /// Clock offsets (`-C`).
    pub clock_offsets: bool,
    /// Events, then snapshots.
    pub events: bool,
    /// Whether events and snapshots are only read, to find damage (`--silent`).
    pub silent: bool,
    /// The locations to list, or empty for all (`-L`).
    pub locations: Vec<LocationRef>,
    /// The ticks to list (`--time`).
    pub time: RangeInclusive<u64>,
    /// Whether times count from the global offset (`--timestamps=offset`).
    pub relative_times: bool,
}

impl Default for PrintOptions {
    fn default() -> Self {
        Self {
            anchor: false,
            thumbnails: false,
            definitions: false,
            mappings: false,
            clock_offsets: false,
            events: true,
            silent: false,
            locations: Vec::new(),
            time: 0..=u64::MAX,
            relative_times: false,
        }
    }
}

impl PrintOptions {
    pub(super) fn lists(&self, time: u64) -> bool {
        !self.silent && self.time.contains(&time)
    }
}

impl Anchor {
    /// Lists the anchor as `otf2-print -I` does.
    pub fn print(&self, out: &mut dyn Write) -> Result<()> {
        let mut bytes = b"\nContent of OTF2 anchor file:\n".to_vec();
        let mut row = |caption: &str, value: &Text| {
            bytes.extend_from_slice(format!("{caption:30} ").as_bytes());
            push_escaped(&mut bytes, &value.0);
            bytes.push(b'\n');
        };
        row("Version", &self.version.to_string().into());
        row("Chunk size events", &self.event_chunk_size.to_string().into());
        row("Chunk size definitions", &self.definition_chunk_size.to_string().into());
        row("File substrate", &self.substrate.to_string().into());
        row("Compression", &self.compression.to_string().into());
        row("Number of locations", &self.location_count.to_string().into());
        row("Number of global definitions", &self.definition_count.to_string().into());
        row("Machine name", &self.machine_name);
        row("Creator", &self.creator);
        row("Description", &self.description);
        row("Number of properties", &self.properties.len().to_string().into());
        for (name, value) in self.properties.iter() {
            row("Property name", name);
            row("Property value", value);
        }
        row("Trace identifier", &format!("{:x}", self.trace_id).into());
        row("Number of snapshots", &self.snapshot_count.to_string().into());
        row("Number of thumbnails", &self.thumbnail_count.to_string().into());
        out.write_all(&bytes).map_err(Error::Output)
    }
}

impl Archive {
    /// Lists the archive as `otf2-print` does, after its title line.
    ///
    /// A missing or damaged file is passed to `on_damage`, and the listing goes on with the rest.
    pub fn print(
        &self,
        options: &PrintOptions,
        out: &mut dyn Write,
        on_damage: &mut dyn FnMut(Error),
    ) -> Result<()> {
        if options.anchor {
            self.anchor().print(out)?;
        }
        let mut listing = Listing {
            archive: self,
            options,
            names: Names::default(),
            time_offset: 0,
            block: Vec::new(),
            out,
            on_damage,
        };
        if options.thumbnails && self.anchor().thumbnail_count > 0 {
            listing.thumbnails()?;
        }
        listing.definitions()?;
        let locations = listing.locations()?;
        if options.mappings || options.clock_offsets {
            listing.local_definitions(&locations)?;
        }
        if options.events {
            listing.events(&locations)?;
            listing.snapshots(&locations)?;
        }
        listing.out.write_all(&listing.block).map_err(Error::Output)
    }
}

struct Listing<'a> {
    archive: &'a Archive,
    options: &'a PrintOptions,
    names: Names,
    time_offset: u64,
    block: Vec<u8>,
    out: &'a mut dyn Write,
    on_damage: &'a mut dyn FnMut(Error),
}

impl Listing<'_> {
    fn thumbnails(&mut self) -> Result<()> {
        self.block.extend_from_slice(b"\nThumbnail headers:\n");
        for index in 0..self.archive.anchor().thumbnail_count {
            let Some(records) = self.survive(self.archive.thumbnail(index)) else { break };
            records.first().map_or(Ok(()), |header| self.record(header, Some(index.into())))?;
        }
        Ok(())
    }

    fn definitions(&mut self) -> Result<()> {
        let records = self.archive.definition_records()?;
        if self.options.definitions {
            self.definition_heading("Global Definitions", "ID");
        }
        for definition in records {
            let Some(definition) = self.survive(definition) else { continue };
            self.names.add(definition.clone());
            if self.options.definitions {
                self.record(&definition, definition.heading().1)?;
            }
        }
        Ok(())
    }

    fn locations(&self) -> Result<Vec<LocationRef>> {
        let (definitions, asked) = (&self.names.definitions, &self.options.locations);
        if let Some(absent) = asked.iter().find(|&&location| definitions.location(location).is_none()) {
            let cause = format!("there is no location {}; -G lists them", absent.0);
            return Err(Error::Selection { path: self.archive.path().into(), cause });
        }
        let mut seen = BTreeSet::new();
        let in_file_order = definitions.all().iter().filter_map(|definition| match definition {
            Definition::Location(location) => seen.insert(location.id).then_some(location.id),
            _ => None,
        });
        Ok(in_file_order.filter(|location| asked.is_empty() || asked.contains(location)).collect())
    }

    fn local_definitions(&mut self, locations: &[LocationRef]) -> Result<()> {
        self.definition_heading("Per Location Definitions", "Location");
        for &location in locations {
            for definition in self.survive(self.archive.local_definitions(location)).unwrap_or_default() {
                let is_wanted = match definition {
                    LocalDefinition::MappingTable(_) => self.options.mappings,
                    LocalDefinition::ClockOffset(_) => self.options.clock_offsets,
                    LocalDefinition::Unknown { .. } => false,
                };
                if is_wanted {
                    self.record(&definition, Some(location.0))?;
                }
            }
        }
        Ok(())
    }

    fn events(&mut self, locations: &[LocationRef]) -> Result<()> {
        let clock = self.names.definitions.clock().filter(|_| self.options.relative_times);
        self.time_offset = clock.map_or(0, |clock| clock.global_offset);
        self.timed_heading("Event");
        // On the heap, away from the cache lines that the writing thread changes.
        let mut events = Box::new(self.archive.merged_events(locations.iter().copied()));
        let (options, style) = (self.options, Style { names: &self.names, time_offset: self.time_offset });
        let (mut ready, mut coming, mut next) = (Batch::default(), Batch::default(), Next::More);
        loop {
            let after_ready = std::mem::replace(&mut next, Next::End);
            rayon::in_place_scope(|scope| {
                if !matches!(after_ready, Next::End) {
                    scope.spawn(|_| next = coming.fill(&mut events, options, style));
                }
                ready.list(style, &mut self.block, |block| write_when_full(block, self.out))
            })?;
            match after_ready {
                Next::More => {}
                Next::Damage(error) => (self.on_damage)(error),
                Next::End => return Ok(()),
            }
            std::mem::swap(&mut ready, &mut coming);
        }
    }

    fn snapshots(&mut self, locations: &[LocationRef]) -> Result<()> {
        if self.archive.anchor().snapshot_count == 0 {
            return Ok(());
        }
        self.timed_heading("Snapshot");
        let access = Access::shared(locations.len());
        let open =
            |&location| Some((location, self.survive(self.archive.snapshots_with(location, access))??));
        let mut readers: Vec<_> = locations.iter().filter_map(open).collect();
        readers.sort_by_key(|&(location, _)| location);
        let times: Vec<_> = readers.iter_mut().map(|(_, reader)| self.next_time(reader)).collect();
        let mut tournament = Tournament::new(&times);
        while let Some(winner) = tournament.winner() {
            let (location, reader) = &mut readers[winner];
            if let Some(record) = self.survive(reader.next_record()).flatten() {
                self.snapshot(*location, record)?;
            }
            tournament.replace_winner(winner, self.next_time(reader));
        }
        Ok(())
    }

    fn next_time(&mut self, Snapshots(timeline): &mut Snapshots) -> Option<u64> {
        loop {
            if let Some(has_record) = self.survive(timeline.advance()) {
                return has_record.then_some(timeline.time);
            }
        }
    }

    fn snapshot(
        &mut self,
        location: LocationRef,
        SnapshotRecord { time, snapshot, attributes }: SnapshotRecord<'_>,
    ) -> Result<()> {
        let (name, time) = match snapshot {
            Snapshot::Start { .. } => ("SNAPSHOT_START", time),
            Snapshot::Pending { original_time, event } => (event.name(), original_time),
            Snapshot::End { .. } => ("SNAPSHOT_END", time),
            Snapshot::Unknown { .. } => ("UNKNOWN", time),
        };
        if !self.options.lists(time) {
            return Ok(());
        }
        self.line(location).timed(name.as_bytes(), time, attributes, |line| match snapshot {
            Snapshot::Start { records } => line.field("# Events", &records),
            Snapshot::Pending { event, .. } => event.show_fields(line),
            Snapshot::End { resume_at } => line.field("Cont. Read Position", &resume_at),
            Snapshot::Unknown { .. } => {}
        });
        write_when_full(&mut self.block, self.out)
    }

    fn line(&mut self, location: LocationRef) -> Line<'_> {
        Style { names: &self.names, time_offset: self.time_offset }.line(&mut self.block, location)
    }

    fn record(&mut self, record: &impl Record, id: Option<u64>) -> Result<()> {
        let start = self.block.len();
        let mut line = self.line(LocationRef::UNDEFINED);
        match id {
            Some(id) => {
                line.text(record.heading().0);
                line.number_ending_at(start, ID_END, id);
            }
            None => line.display(format_args!("{:ID_END$}", record.heading().0)),
        }
        line.text("  ");
        record.show_fields(&mut line);
        line.text("\n");
        write_when_full(&mut self.block, self.out)
    }

    fn definition_heading(&mut self, title: &str, id: &str) {
        let (title, room) = (format!("=== {title} "), ID_END - "Definition".len());
        let heading = format!("\n{title:=<WIDTH$}\n\nDefinition{id:>room$}  Attributes\n{:-<WIDTH$}\n", "");
        self.block.extend_from_slice(heading.as_bytes());
    }

    fn timed_heading(&mut self, noun: &str) {
        if !self.options.silent {
            let title = format!("=== {noun}s ");
            let heading = format!(
                "{title:=<WIDTH$}\n{noun:40}Location{:>21}  Attributes\n{:-<WIDTH$}\n",
                "Timestamp", ""
            );
            self.block.extend_from_slice(heading.as_bytes());
        }
    }

    fn survive<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(&mut self.on_damage).ok()
    }
}

#[inline(always)]
fn write_when_full(block: &mut Vec<u8>, out: &mut dyn Write) -> Result<()> {
    if block.len() >= BLOCK_SIZE {
        out.write_all(block).map_err(Error::Output)?;
        block.clear();
    }
    Ok(())
}
