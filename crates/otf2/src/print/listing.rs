//! The sections of a listing.

use std::collections::BTreeSet;
use std::hint::select_unpredictable;
use std::io::Write;
use std::ops::RangeInclusive;

use super::Line;
use super::digits::{MAX_DIGITS, write_right_aligned};
use super::line::push_escaped;
use super::names::Names;
use super::show::Show;
use crate::local::LocalDefinition;
use crate::read::stream::Access;
use crate::read::tournament::Tournament;
use crate::record::Record;
use crate::{
    Anchor, Archive, Attribute, Definition, Error, Event, LocationRef, Result, Snapshot, SnapshotRecord,
    Snapshots, Text,
};

/// Output is handed on in pieces of about this size.
const BLOCK_SIZE: usize = 64 << 10;
const WIDTH: usize = 80;
/// The columns in which an event's location and time, and a definition's id, end.
const LOCATION_END: usize = 48;
const TIME_END: usize = 69;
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
        listing.flush()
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
        let mut events = self.archive.merged_events(locations.iter().copied());
        loop {
            match events.next_event() {
                Ok(Some(ref record)) if self.is_listed(record.time) => {
                    let (event, location, time) = (&record.event, record.location, record.time);
                    // A processor cannot predict which of the two comes, so they take one path.
                    if let Event::Enter { region } | Event::Leave { region } = *event {
                        let is_enter = matches!(event, Event::Enter { .. });
                        let name = *select_unpredictable(is_enter, b"ENTER", b"LEAVE");
                        self.timed(&name, location, time, record.attributes, |line| {
                            line.field("Region", &region)
                        })?;
                    } else {
                        let name = event.name().as_bytes();
                        self.timed(name, location, time, record.attributes, |line| event.show_fields(line))?;
                    }
                }
                Ok(Some(_)) => {}
                Ok(None) => return Ok(()),
                Err(error) => (self.on_damage)(error),
            }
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
        if !self.is_listed(time) {
            return Ok(());
        }
        self.timed(name.as_bytes(), location, time, attributes, |line| match snapshot {
            Snapshot::Start { records } => line.field("# Events", &records),
            Snapshot::Pending { event, .. } => event.show_fields(line),
            Snapshot::End { resume_at } => line.field("Cont. Read Position", &resume_at),
            Snapshot::Unknown { .. } => {}
        })
    }

    fn is_listed(&self, time: u64) -> bool {
        !self.options.silent && self.options.time.contains(&time)
    }

    fn line(&mut self, location: LocationRef) -> Line<'_> {
        Line {
            out: &mut self.block,
            names: &self.names,
            location,
            time_offset: self.time_offset,
            is_empty: true,
        }
    }

    #[inline(always)]
    fn timed(
        &mut self,
        name: &[u8],
        location: LocationRef,
        time: u64,
        attributes: &[Attribute],
        fields: impl FnOnce(&mut Line<'_>),
    ) -> Result<()> {
        let start = self.block.len();
        let mut line = self.line(location);
        let time = time.wrapping_sub(line.time_offset);
        if name.len() + MAX_DIGITS < LOCATION_END {
            line.out.extend_from_slice(&[b' '; TIME_END + 2]);
            let head = &mut line.out[start..][..TIME_END];
            head[..name.len()].copy_from_slice(name);
            for (end, number) in [(LOCATION_END, location.0), (TIME_END, time)] {
                head[..end].last_chunk_mut().into_iter().for_each(|field| write_right_aligned(field, number));
            }
        } else {
            line.out.extend_from_slice(name);
            line.number_ending_at(start, LOCATION_END, location.0);
            line.number_ending_at(start, TIME_END, time);
            line.text("  ");
        }
        fields(&mut line);
        if !attributes.is_empty() {
            line.display(format_args!("\n{:TIME_END$}  ADDITIONAL ATTRIBUTES: ", ""));
            line.list(attributes, |line, (id, value)| {
                line.text("(");
                id.show(line);
                line.display(format_args!("; {}; ", value.value_type()));
                value.show(line);
                line.text(")");
            });
        }
        self.end_line()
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
        self.end_line()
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

    #[inline]
    fn end_line(&mut self) -> Result<()> {
        self.block.push(b'\n');
        if self.block.len() >= BLOCK_SIZE { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.out.write_all(&self.block).map_err(Error::Output)?;
        self.block.clear();
        Ok(())
    }

    fn survive<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(&mut self.on_damage).ok()
    }
}
