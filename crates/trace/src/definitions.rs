//! What a trace's events refer to.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::{Group, Problems, ReportedTimes, Role, Transfer};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) u32);

        impl $name {
            /// The position in its list of [`Definitions`]. Ids are dense and start at 0.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }

            /// The id at a position in its list.
            #[inline]
            pub fn from_index(index: usize) -> Self {
                Self(index as u32)
            }
        }
    )*};
}

ids! {
    /// Identifies a [`Region`].
    RegionId;
    /// Identifies a [`Location`].
    LocationId;
    /// Identifies a [`Counter`].
    CounterId;
    /// Identifies a [`Group`].
    GroupId;
}

/// A function, kernel, operator or other named stretch of execution.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Region {
    /// The name, as a person would read it.
    pub name: String,
    /// What its time is spent on.
    pub kind: RegionKind,
    /// The part that it plays in the run.
    pub role: Role,
    /// The source file.
    pub file: Option<String>,
    /// The first line in that file.
    pub line: Option<u32>,
}

impl Region {
    /// A region with no role and no source position.
    pub fn new(name: impl Into<String>, kind: RegionKind) -> Self {
        Self { name: name.into(), kind, role: Role::Plain, file: None, line: None }
    }

    /// The class of a region with [`Role::Module`]. Its name is `[LABEL: ]CLASS[_INSTANCE]`, so
    /// `nn.Module: Linear_12` gives `Linear`.
    pub fn module_class(&self) -> Option<&str> {
        let instance = self.name.split_once(": ").map_or(&*self.name, |(_, instance)| instance);
        let numbered = instance.rsplit_once('_').filter(|(_, number)| number.parse::<u64>().is_ok());
        (self.role == Role::Module).then_some(numbered.map_or(instance, |(class, _)| class))
    }
}

/// What a region's time is spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RegionKind {
    /// The program's own work, I/O included.
    Work,
    /// Exchanging data with other ranks, or waiting for them.
    Communication,
    /// Waiting for other threads or a device of the same rank.
    Wait,
    /// Copying or filling a device's memory.
    Memory,
    /// A host call into a device's runtime, as to launch a kernel.
    Runtime,
    /// A range that the user or the framework named, such as a training step. It is no operator.
    Annotation,
    /// A frame of a recorded call stack, with its file and line. It is no operator.
    Frame,
}

impl RegionKind {
    /// Every kind, in the order of declaration.
    pub const ALL: &[Self] = &[
        Self::Work,
        Self::Communication,
        Self::Wait,
        Self::Memory,
        Self::Runtime,
        Self::Annotation,
        Self::Frame,
    ];

    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Work => "work",
            Self::Communication => "communication",
            Self::Wait => "wait",
            Self::Memory => "memory",
            Self::Runtime => "runtime",
            Self::Annotation => "annotation",
            Self::Frame => "frame",
        }
    }
}

/// A sequence of events that do not overlap except by nesting.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The name, which need not be unique.
    pub name: String,
    /// What produced the events.
    pub kind: LocationKind,
    /// The rank that it works for.
    pub rank: Option<u32>,
    /// For a stream, the number of its device on its host, if the input says.
    pub device: Option<u32>,
    /// The id that the input gives it.
    pub input_id: Option<u64>,
    /// The amount of input behind it, in the unit of [`Sink::set_progress`](crate::Sink::set_progress).
    pub size: u64,
}

impl Location {
    /// A location of unknown size.
    pub fn new(name: impl Into<String>, kind: LocationKind, rank: Option<u32>) -> Self {
        Self { name: name.into(), kind, rank, device: None, input_id: None, size: 0 }
    }
}

/// What produced a location's events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LocationKind {
    /// A thread on the host.
    Thread,
    /// A stream of an accelerator.
    Stream,
    /// A source of counter readings alone.
    Meter,
    /// Annotations, or spans that repeat the time of other locations. Viewers show it, and no figure
    /// counts it.
    Derived,
}

impl LocationKind {
    /// Every kind, in the order of declaration.
    pub const ALL: &[Self] = &[Self::Thread, Self::Stream, Self::Meter, Self::Derived];

    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Thread => "thread",
            Self::Stream => "stream",
            Self::Meter => "meter",
            Self::Derived => "derived",
        }
    }
}

/// A quantity that is read from time to time.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counter {
    /// The name.
    pub name: String,
    /// The unit, or empty for a plain count.
    pub unit: String,
    /// What a reading means.
    pub kind: CounterKind,
    /// Whether it is read just before enters and leaves, so that it can be charged to regions.
    pub is_synchronous: bool,
}

impl Counter {
    /// A plain count that is read at any time.
    pub fn new(name: impl Into<String>, kind: CounterKind) -> Self {
        Self { name: name.into(), unit: String::new(), kind, is_synchronous: false }
    }
}

/// What a counter's reading means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CounterKind {
    /// The total so far, as of processor cycles.
    Total,
    /// The growth since the previous reading.
    Increment,
    /// A level, as of power or memory in use.
    Level,
}

/// One iteration of a training loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// The number that the input gives it.
    pub number: u64,
    /// The rank whose step it is, or `None` if it holds for all.
    pub rank: Option<u32>,
    /// Its first and last nanosecond.
    pub span: std::ops::RangeInclusive<i64>,
}

/// All that is known of a trace before its events are read.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Definitions {
    /// A short, lower-case name for the input's format.
    pub format: &'static str,
    /// The tool that wrote the input.
    pub creator: Option<String>,
    /// Whether the ranks are peers in one parallel job, rather than processes numbered for lack of ranks.
    pub has_peer_ranks: bool,
    /// The Unix time of the trace's origin in nanoseconds, if the input's times count from the epoch.
    pub origin_epoch_ns: Option<i64>,
    /// Whether the parser has read one [`Shard`](crate::Shard) of the input, so that no selection need.
    pub holds_one_shard: bool,
    /// The training steps, if the input marks any.
    pub steps: Vec<Step>,
    /// The pipeline stage of each rank, if the input says. Ranks of different stages do different work.
    pub stages: BTreeMap<u32, u32>,
    /// The host that each rank ran on, if the input says.
    pub nodes: BTreeMap<u32, String>,
    /// The traffic between ranks, where the input sums it up.
    pub transfers: Vec<Transfer>,
    /// The vendor's breakdown, for ranks whose device has no whole timeline.
    pub reported_times: Vec<ReportedTimes>,
    /// Calls and times by call path, where the input has those in place of events.
    pub call_profile: crate::CallProfile,
    /// Each rank's latest calls, where the input is a record of those and no trace.
    pub call_log: crate::CallLog,
    /// The calls that are collectives, in a format that says so only when one ends.
    pub collective_regions: std::collections::BTreeSet<RegionId>,
    /// By rank, the waits for streams whose partners the input names.
    pub event_waits: BTreeMap<u32, Vec<crate::EventWait>>,
    /// A sentence on what the profiler was not asked to record, and how to ask.
    pub recording_advice: Option<String>,
    /// What was wrong with the input when it was opened.
    pub problems: Problems,
    regions: Vec<Region>,
    region_ids: FxHashMap<String, RegionId>,
    locations: Vec<Location>,
    counters: Vec<Counter>,
    groups: Vec<Group>,
}

impl Definitions {
    /// Empty definitions of a trace in `format`.
    pub fn new(format: &'static str) -> Self {
        Self { format, ..Self::default() }
    }

    /// Adds a region, unless one of that name exists: regions of one name are one region.
    pub fn add_region(&mut self, region: Region) -> RegionId {
        if let Some(&id) = self.region_ids.get(&region.name) {
            return id;
        }
        let id = RegionId(self.regions.len() as u32);
        self.region_ids.insert(region.name.clone(), id);
        self.regions.push(region);
        id
    }

    /// Adds a location.
    pub fn add_location(&mut self, location: Location) -> LocationId {
        self.locations.push(location);
        LocationId(self.locations.len() as u32 - 1)
    }

    /// Adds a counter.
    pub fn add_counter(&mut self, counter: Counter) -> CounterId {
        self.counters.push(counter);
        CounterId(self.counters.len() as u32 - 1)
    }

    /// Adds a group.
    pub fn add_group(&mut self, group: Group) -> GroupId {
        self.groups.push(group);
        GroupId(self.groups.len() as u32 - 1)
    }

    /// The groups, indexed by [`GroupId::index`].
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// The regions, indexed by [`RegionId::index`].
    pub fn regions(&self) -> &[Region] {
        &self.regions
    }

    /// The locations, indexed by [`LocationId::index`].
    pub fn locations(&self) -> &[Location] {
        &self.locations
    }

    /// The counters, indexed by [`CounterId::index`].
    pub fn counters(&self) -> &[Counter] {
        &self.counters
    }

    /// Fails if the input is a [profile](Self::call_profile) with no events.
    pub fn require_events(&self) -> Result<(), crate::Error> {
        if self.call_profile.is_empty() { Ok(()) } else { Err(crate::Error::NoEvents) }
    }

    /// The rank and step of each row of the tables without times.
    pub(crate) fn table_rows(&self) -> impl Iterator<Item = (u32, Option<u64>)> {
        let transfers = self.transfers.iter().map(|row| (row.from, row.step));
        self.reported_times.iter().map(|row| (row.rank, row.step)).chain(transfers)
    }
}

macro_rules! index_by {
    ($($id:ty => $list:ident: $item:ty;)*) => {$(
        /// Panics on an id from another trace.
        impl std::ops::Index<$id> for Definitions {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$list[id.index()]
            }
        }
    )*};
}

index_by! {
    RegionId => regions: Region;
    LocationId => locations: Location;
    CounterId => counters: Counter;
    GroupId => groups: Group;
}
