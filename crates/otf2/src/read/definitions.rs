//! The global definitions, indexed by id.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::def::{self, Definition};
use crate::ids::*;
use crate::{GroupType, Paradigm, Text};

/// The global definitions of an archive, with look-up by id.
///
/// Ids may be sparse and in any order. Where an id is defined twice, the later definition counts.
#[derive(Clone, Debug, Default)]
pub struct Definitions {
    all: Vec<Definition>,
    index: FxHashMap<Key, usize>,
    locations: BTreeMap<LocationRef, usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Key {
    Clock,
    String(StringRef),
    LocationGroup(LocationGroupRef),
    Region(RegionRef),
    Group(GroupRef),
    /// The group that lists everyone who takes part in a paradigm.
    Participants(Paradigm),
    MetricMember(MetricMemberRef),
    Metric(MetricRef),
    Comm(CommRef),
    CallingContext(CallingContextRef),
    FirstLocation(LocationGroupRef),
}

macro_rules! lookups {
    ($($(#[$doc:meta])* $visibility:vis fn $name:ident($id:ty) = $key:ident -> $record:ident;)*) => {$(
        $(#[$doc])*
        $visibility fn $name(&self, id: $id) -> Option<&def::$record> {
            match self.get(Key::$key(id))? {
                Definition::$record(record) => Some(record),
                _ => None,
            }
        }
    )*};
}

impl Definitions {
    /// Every definition in file order, duplicates included.
    pub fn all(&self) -> &[Definition] {
        &self.all
    }

    /// The clock of the trace.
    pub fn clock(&self) -> Option<&def::ClockProperties> {
        match self.get(Key::Clock)? {
            Definition::ClockProperties(clock) => Some(clock),
            _ => None,
        }
    }

    /// The bytes of a string.
    pub fn text(&self, id: StringRef) -> Option<&Text> {
        self.string_definition(id).map(|string| &string.text)
    }

    /// A string, with U+FFFD in place of bytes that are not UTF-8.
    pub fn string(&self, id: StringRef) -> Option<Cow<'_, str>> {
        self.text(id).map(Text::to_string_lossy)
    }

    /// Each location once, in the order of their ids.
    pub fn locations(&self) -> impl Iterator<Item = &def::Location> {
        self.locations.keys().filter_map(|&id| self.location(id))
    }

    /// A location.
    pub fn location(&self, id: LocationRef) -> Option<&def::Location> {
        match &self.all[*self.locations.get(&id)?] {
            Definition::Location(location) => Some(location),
            _ => None,
        }
    }

    lookups! {
        fn string_definition(StringRef) = String -> StringDef;
        /// A location group.
        pub fn location_group(LocationGroupRef) = LocationGroup -> LocationGroup;
        /// A region.
        pub fn region(RegionRef) = Region -> Region;
        /// One counter of a metric class.
        pub fn metric_member(MetricMemberRef) = MetricMember -> MetricMember;
        /// A calling context.
        pub fn calling_context(CallingContextRef) = CallingContext -> CallingContext;
        pub(crate) fn group(GroupRef) = Group -> Group;
        pub(crate) fn participants(Paradigm) = Participants -> Group;
        pub(crate) fn comm(CommRef) = Comm -> Comm;
        pub(crate) fn inter_comm(CommRef) = Comm -> InterComm;
        pub(crate) fn first_location(LocationGroupRef) = FirstLocation -> Location;
        fn class(MetricRef) = Metric -> MetricClass;
        fn instance(MetricRef) = Metric -> MetricInstance;
    }

    /// A metric class, or the class of a metric instance.
    pub fn metric_class(&self, id: MetricRef) -> Option<&def::MetricClass> {
        self.class(self.instance(id).map_or(id, |instance| instance.class))
    }

    #[inline(always)]
    fn get(&self, key: Key) -> Option<&Definition> {
        self.index.get(&key).map(|&position| &self.all[position])
    }

    pub(crate) fn push(&mut self, definition: Definition) {
        let position = self.all.len();
        let key = match &definition {
            Definition::Location(location) => {
                self.locations.insert(location.id, position);
                self.index.entry(Key::FirstLocation(location.group)).or_insert(position);
                None
            }
            // Filed apart from other groups: EZTrace gives this one and a communicator's the same id.
            Definition::Group(group)
                if matches!(
                    group.group_type,
                    GroupType::COMM_LOCATIONS | GroupType::COMM_LOCATION_GROUPS
                ) =>
            {
                self.index.entry(Key::Participants(group.paradigm)).or_insert(position);
                self.index.entry(Key::Group(group.id)).or_insert(position);
                None
            }
            Definition::Group(group) => Some(Key::Group(group.id)),
            Definition::ClockProperties(_) => Some(Key::Clock),
            Definition::StringDef(string) => Some(Key::String(string.id)),
            Definition::LocationGroup(group) => Some(Key::LocationGroup(group.id)),
            Definition::Region(region) => Some(Key::Region(region.id)),
            Definition::MetricMember(member) => Some(Key::MetricMember(member.id)),
            Definition::MetricClass(class) => Some(Key::Metric(class.id)),
            Definition::MetricInstance(instance) => Some(Key::Metric(instance.id)),
            Definition::Comm(comm) => Some(Key::Comm(comm.id)),
            Definition::InterComm(comm) => Some(Key::Comm(comm.id)),
            Definition::CallingContext(context) => Some(Key::CallingContext(context.id)),
            _ => None,
        };
        self.index.extend(key.map(|key| (key, position)));
        self.all.push(definition);
    }
}

impl FromIterator<Definition> for Definitions {
    fn from_iter<I: IntoIterator<Item = Definition>>(records: I) -> Self {
        let mut definitions = Self::default();
        records.into_iter().for_each(|record| definitions.push(record));
        definitions
    }
}
