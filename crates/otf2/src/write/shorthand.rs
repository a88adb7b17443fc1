//! The short way to write the usual archive: names in, typed ids out.

use std::collections::BTreeMap;
use std::mem::{Discriminant, discriminant};

use rustc_hash::FxHashMap;

use super::events::Written;
use crate::constants::*;
use crate::ids::*;
use crate::record::Record;
use crate::{ArchiveWriter, Definition, EventWriter, Result, Text, def};

/// What the short way remembers. It sees record-level definitions too, so the two can be mixed.
#[derive(Debug, Default)]
pub(super) struct Shorthand {
    next_ids: FxHashMap<Discriminant<Definition>, u64>,
    strings: FxHashMap<Text, StringRef>,
    regions: FxHashMap<StringRef, RegionRef>,
    machine: Option<SystemTreeNodeRef>,
    ticks_per_second: Option<u64>,
    /// The positions of the location definitions whose event counts are to be filled in.
    threads: Vec<usize>,
}

impl Shorthand {
    pub(super) fn note(&mut self, definition: &Definition) {
        match definition {
            Definition::StringDef(string) => _ = self.strings.entry(string.text.clone()).or_insert(string.id),
            Definition::Region(region) => _ = self.regions.entry(region.name).or_insert(region.id),
            Definition::SystemTreeNode(node) => self.machine = Some(node.id),
            Definition::InterComm(comm) => self.note(&def::Comm { id: comm.id, ..Default::default() }.into()),
            _ => {}
        }
        if let (_, Some(id)) = definition.heading() {
            let next = self.next_ids.entry(discriminant(definition)).or_default();
            *next = id.saturating_add(1).max(*next);
        }
    }

    pub(super) fn note_location(&mut self, id: LocationRef) {
        self.note(&def::Location { id, ..Default::default() }.into());
    }

    /// The id after the highest of this kind of definition.
    fn next_id<D: Default + Into<Definition>>(&self) -> u64 {
        self.next_ids.get(&discriminant(&D::default().into())).copied().unwrap_or(0)
    }

    /// Fills in what is known only after the last event.
    pub(super) fn complete(
        &self,
        definitions: &mut Vec<Definition>,
        written: &BTreeMap<LocationRef, Written>,
    ) {
        for &position in &self.threads {
            if let Definition::Location(location) = &mut definitions[position] {
                location.event_count = written.get(&location.id).map_or(0, |written| written.events);
            }
        }
        let has_clock =
            definitions.iter().any(|definition| matches!(definition, Definition::ClockProperties(_)));
        if !has_clock && (self.ticks_per_second.is_some() || !self.threads.is_empty()) {
            let spans = written.values().filter_map(|written| written.span);
            let (first, last) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
            let clock = def::ClockProperties {
                ticks_per_second: self.ticks_per_second.unwrap_or(1_000_000_000),
                global_offset: first,
                trace_length: last - first,
                realtime_ns: u64::MAX,
            };
            definitions.insert(0, clock.into());
        }
    }
}

/// The short way. Each method takes the next free id, also after [`define`](Self::define).
impl ArchiveWriter {
    /// Says how fast timestamps tick; [`thread`](Self::thread) alone implies nanoseconds. The start and
    /// length of the trace follow from its events. A clock given to `define` takes precedence.
    pub fn clock(&mut self, ticks_per_second: u64) {
        self.shorthand.ticks_per_second = Some(ticks_per_second);
    }

    /// The id of a string, which is defined on first use.
    pub fn string(&mut self, text: impl Into<Text>) -> Result<StringRef> {
        let text = text.into();
        if let Some(&id) = self.shorthand.strings.get(&text) {
            return Ok(id);
        }
        let id = StringRef(self.shorthand.next_id::<def::StringDef>() as u32);
        self.define(def::StringDef { id, text }).map(|()| id)
    }

    /// The id of the region with this name, which is defined as a function on first use.
    pub fn region(&mut self, name: &str) -> Result<RegionRef> {
        let name = self.string(name)?;
        if let Some(&id) = self.shorthand.regions.get(&name) {
            return Ok(id);
        }
        let (id, empty) = (RegionRef(self.shorthand.next_id::<def::Region>() as u32), self.string("")?);
        let (role, paradigm) = (RegionRole::FUNCTION, Paradigm::USER);
        let region = def::Region {
            id,
            name,
            canonical_name: name,
            description: empty,
            role,
            paradigm,
            ..Default::default()
        };
        self.define(region).map(|()| id)
    }

    /// Defines a key for [attribute lists](EventWriter::write_with_attributes).
    pub fn attribute(&mut self, name: &str, value_type: Type) -> Result<AttributeRef> {
        let id = AttributeRef(self.shorthand.next_id::<def::Attribute>() as u32);
        let (name, description) = (self.string(name)?, self.string("")?);
        self.define(def::Attribute { id, name, value_type, description }).map(|()| id)
    }

    /// Defines a process on the latest node of the system tree, which is made if there is none.
    pub fn process(&mut self, name: &str) -> Result<LocationGroupRef> {
        let parent = self.shorthand.machine.unwrap_or(SystemTreeNodeRef(0));
        if self.shorthand.machine.is_none() {
            let name = self.string("machine")?;
            self.define(def::SystemTreeNode { id: parent, name, class_name: name, ..Default::default() })?;
        }
        let (id, name) =
            (LocationGroupRef(self.shorthand.next_id::<def::LocationGroup>() as u32), self.string(name)?);
        let group_type = LocationGroupType::PROCESS;
        self.define(def::LocationGroup { id, name, group_type, parent, ..Default::default() }).map(|()| id)
    }

    /// Defines a thread of a process, and gives the writer of its events.
    pub fn thread(&mut self, name: &str, process: LocationGroupRef) -> Result<EventWriter> {
        let (id, name) = (LocationRef(self.shorthand.next_id::<def::Location>()), self.string(name)?);
        let location_type = LocationType::CPU_THREAD;
        self.define(def::Location { id, name, location_type, event_count: 0, group: process })?;
        self.shorthand.threads.push(self.definitions.len() - 1);
        self.event_writer(id)
    }

    /// Defines `MPI_COMM_WORLD`, from the main thread of each rank in rank order.
    pub fn mpi_world(&mut self, ranks: impl IntoIterator<Item = LocationRef>) -> Result<CommRef> {
        let name = self.string("MPI_COMM_WORLD")?;
        let locations: Vec<u64> = ranks.into_iter().map(|location| location.0).collect();
        let indices = (0..locations.len() as u64).collect();
        let mut group = GroupRef::UNDEFINED;
        for (group_type, members) in
            [(GroupType::COMM_LOCATIONS, locations), (GroupType::COMM_GROUP, indices)]
        {
            group = GroupRef(self.shorthand.next_id::<def::Group>() as u32);
            self.define(def::Group {
                id: group,
                name,
                members,
                group_type,
                paradigm: Paradigm::MPI,
                ..Default::default()
            })?;
        }
        let id = CommRef(self.shorthand.next_id::<def::Comm>() as u32);
        self.define(def::Comm { id, name, group, ..Default::default() }).map(|()| id)
    }
}
