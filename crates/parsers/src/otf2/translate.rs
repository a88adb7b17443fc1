//! Turns OTF2's global definitions into the trace model's.

use std::num::NonZeroU64;

use proftool_annex::otf2::ArchiveAnnex;
use proftool_annex::{StoredProblem, named};
use proftool_otf2::{
    self as otf2, Archive, Base, CommRef, Definition, LocationType, MetricMode, MetricOccurrence, MetricRef,
    Paradigm, RegionRole, StringRef, def,
};
use proftool_trace::{
    Clock, Counter, CounterId, CounterKind, Definitions, Group, GroupId, Location, LocationKind, Region,
    RegionId, RegionKind, Role,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::annex::{self, AnnexIds};
use super::lookup::Lookup;
use super::problems::MISSING_CLOCK;
use crate::demangle::demangle;
use crate::problems::UNREADABLE_ANNEX;

const NANOSECONDS: NonZeroU64 = NonZeroU64::new(1_000_000_000).unwrap();

/// The trace's definitions, and how to get from OTF2's ids to theirs.
pub(super) struct Translation {
    pub(super) definitions: Definitions,
    pub(super) clock: Clock,
    /// Indexed like the trace's locations.
    pub(super) locations: Vec<def::Location>,
    pub(super) has_event_counts: bool,
    pub(super) ranks: otf2::Ranks,
    pub(super) regions: Lookup<RegionId>,
    pub(super) contexts: Lookup<RegionId>,
    pub(super) undefined_region: RegionId,
    /// For each member of a metric: its counter, and the factor to that counter's unit.
    pub(super) metrics: Lookup<Vec<(CounterId, f64)>>,
    pub(super) thread_barriers: FxHashSet<RegionId>,
    pub(super) attribute_names: Lookup<StringRef>,
    pub(super) parameter_names: Lookup<StringRef>,
    /// If `proftool convert` wrote the archive.
    pub(super) annex: Option<AnnexIds>,
    groups: Lookup<GroupId>,
    /// The communicator of each window for one-sided communication.
    pub(super) windows: Lookup<CommRef>,
    undefined_group: GroupId,
}

impl Translation {
    pub(super) fn new(archive: &Archive, records: &otf2::Definitions) -> Self {
        let mut definitions = Definitions::new("otf2");
        let ranks = records.ranks();
        definitions.creator =
            Some(archive.anchor().creator.to_string()).filter(|creator| !creator.is_empty());
        definitions.has_peer_ranks = ranks.paradigm().is_some();

        let rate = records.clock().and_then(|clock| NonZeroU64::new(clock.ticks_per_second));
        if rate.is_none() {
            definitions.problems.add(MISSING_CLOCK, || archive.path().display().to_string());
        }
        let origin = records.clock().map_or(0, |clock| clock.global_offset);
        let clock = Clock::new(rate.unwrap_or(NANOSECONDS), origin);
        let annex = annex::read(records).transpose().unwrap_or_else(|cause| {
            definitions.problems.add(UNREADABLE_ANNEX, || format!("{}: {cause}", archive.path().display()));
            None
        });

        let mut locations: Vec<_> = records.locations().cloned().collect();
        locations
            .retain(|location| annex.as_ref().is_none_or(|annex| location.id.0 < annex.first_placeholder));
        locations.sort_by_key(|location| ranks.of(location.id).unwrap_or(u32::MAX));
        for record in &locations {
            let mut location = location(archive, records, record, ranks.of(record.id));
            if annex.as_ref().is_some_and(|annex| annex.derived.contains(&record.id.0)) {
                location.kind = LocationKind::Derived;
            }
            if let Some(annex) = &annex {
                location.device = annex.devices.get(&record.id.0).copied();
            }
            definitions.add_location(location);
        }

        let mut translation = Self {
            undefined_region: definitions.add_region(Region::new("<undefined region>", RegionKind::Work)),
            undefined_group: definitions.add_group(group("<undefined communicator>".into(), Vec::new())),
            definitions,
            clock,
            has_event_counts: locations.iter().any(|location| location.event_count > 0),
            locations,
            ranks,
            regions: Lookup::default(),
            contexts: Lookup::default(),
            metrics: Lookup::default(),
            thread_barriers: FxHashSet::default(),
            attribute_names: Lookup::default(),
            parameter_names: Lookup::default(),
            annex: None,
            groups: Lookup::default(),
            windows: Lookup::default(),
        };
        translation.add_regions(records);
        translation.add_metrics(records);
        translation.add_names(records);
        translation.add_nodes(records);
        match annex {
            Some(annex) => translation.add_annex(records, &annex, origin),
            None => translation.add_groups(records),
        }
        translation
    }

    /// Its times are ticks of a nanosecond, and `origin` is the tick of the trace's time 0.
    fn add_annex(&mut self, records: &otf2::Definitions, annex: &ArchiveAnnex, origin: u64) {
        let definitions = &mut self.definitions;
        definitions.has_peer_ranks = annex.trace.has_peer_ranks;
        definitions.steps.extend(annex.trace.steps(0i64.saturating_sub_unsigned(origin)));
        annex.trace.add_tables_to(definitions);
        definitions.problems.append(StoredProblem::restore(&annex.problems));
        let groups = Vec::from_iter(annex.trace.groups().map(|group| definitions.add_group(group)));
        for (&comm, &position) in &annex.comm_groups {
            self.groups.insert(comm, groups.get(position).copied().unwrap_or(self.undefined_group));
        }
        self.annex = Some(AnnexIds::new(records, groups));
    }

    /// EZTrace numbers each process's teams on its own, so that the id can also be that of another communicator.
    pub(super) fn team(&self, comm: CommRef) -> GroupId {
        let is_team = |&id: &GroupId| self.definitions[id].is_team && self.definitions[id].ranks.len() > 1;
        Some(self.group(comm)).filter(is_team).unwrap_or(self.undefined_group)
    }

    pub(super) fn group(&self, comm: CommRef) -> GroupId {
        self.groups.get(comm.0).copied().unwrap_or(self.undefined_group)
    }

    fn add_groups(&mut self, records: &otf2::Definitions) {
        for definition in records.all() {
            if let Definition::Comm(def::Comm { id, name, .. })
            | Definition::InterComm(def::InterComm { id, name, .. }) = *definition
            {
                let name = non_empty(records, name).unwrap_or_else(|| format!("communicator {}", id.0));
                let ranks = records.members(id).into_iter().filter_map(|member| self.ranks.of(member));
                self.groups.insert(id.0, self.definitions.add_group(group(name, ranks.collect())));
            }
        }
    }

    /// A rank's host is the nearest node above it in the system tree that is of the class `node`.
    fn add_nodes(&mut self, records: &otf2::Definitions) {
        let tree = FxHashMap::from_iter(records.all().iter().filter_map(|definition| match definition {
            Definition::SystemTreeNode(node) => Some((node.id, node)),
            _ => None,
        }));
        for location in &self.locations {
            let first = records.location_group(location.group).and_then(|group| tree.get(&group.parent));
            let mut above = std::iter::successors(first, |node| tree.get(&node.parent)).take(tree.len());
            let host =
                above.find(|node| records.string(node.class_name).is_some_and(|class| class == "node"));
            if let (Some(rank), Some(name)) =
                (self.ranks.of(location.id), host.and_then(|node| non_empty(records, node.name)))
            {
                self.definitions.nodes.entry(rank).or_insert(name);
            }
        }
    }

    fn add_names(&mut self, records: &otf2::Definitions) {
        for definition in records.all() {
            match *definition {
                Definition::RmaWin(def::RmaWin { id, comm, .. }) => self.windows.insert(id.0, comm),
                Definition::Attribute(def::Attribute { id, name, .. }) => {
                    self.attribute_names.insert(id.0, name)
                }
                Definition::Parameter(def::Parameter { id, name, .. }) => {
                    self.parameter_names.insert(id.0, name)
                }
                _ => {}
            }
        }
    }

    fn add_regions(&mut self, records: &otf2::Definitions) {
        // An export has the names that its source showed, mangled or not.
        let is_export = self.definitions.creator.as_ref().is_some_and(|name| name.starts_with("proftool "));
        for definition in records.all() {
            if let Definition::Region(record) = definition {
                let id = self.definitions.add_region(region(records, record, is_export));
                self.regions.insert(record.id.0, id);
                if is_team_barrier(record, &self.definitions[id].name)
                    && self.definitions[id].kind == RegionKind::Wait
                {
                    self.thread_barriers.insert(id);
                }
            }
        }
        for definition in records.all() {
            if let Definition::CallingContext(context) = definition
                && let Some(&region) = self.regions.get(context.region.0)
            {
                self.contexts.insert(context.id.0, region);
            }
        }
    }

    fn add_metrics(&mut self, records: &otf2::Definitions) {
        // Producers that do not unify their definitions repeat a counter for each rank.
        let mut known = FxHashMap::default();
        for definition in records.all() {
            let (&Definition::MetricClass(def::MetricClass { id, .. })
            | &Definition::MetricInstance(def::MetricInstance { id, .. })) = definition
            else {
                continue;
            };
            let Some(members) = counters(records, id) else { continue };
            let ids = members.into_iter().map(|(counter, scale)| {
                let key = (counter.name.clone(), counter.is_synchronous);
                (*known.entry(key).or_insert_with(|| self.definitions.add_counter(counter)), scale)
            });
            self.metrics.insert(id.0, ids.collect());
        }
    }
}

fn non_empty(records: &otf2::Definitions, string: StringRef) -> Option<String> {
    records.string(string).filter(|text| !text.is_empty()).map(String::from)
}

/// A communicator within one rank, such as `MPI_COMM_SELF`, ties no ranks together, and is a team.
fn group(name: String, ranks: Vec<u32>) -> Group {
    let mut group = Group::new(name, ranks);
    group.is_team = group.ranks.iter().all(|rank| Some(rank) == group.ranks.first());
    group
}

fn location(
    archive: &Archive,
    records: &otf2::Definitions,
    record: &def::Location,
    rank: Option<u32>,
) -> Location {
    let name = non_empty(records, record.name).unwrap_or_else(|| format!("location {}", record.id.0));
    let kind = match record.location_type {
        LocationType::ACCELERATOR_STREAM => LocationKind::Stream,
        LocationType::METRIC => LocationKind::Meter,
        _ => LocationKind::Thread,
    };
    let mut location = Location::new(name, kind, rank);
    // Score-P names a stream `CUDA[DEVICE:STREAM]`.
    let numbers = location.name.split_once('[').filter(|_| kind == LocationKind::Stream);
    location.device = numbers.and_then(|(_, numbers)| numbers.split_once(':')?.0.parse().ok());
    location.input_id = Some(record.id.0);
    location.size = archive.event_file(record.id).metadata().map_or(0, |file| file.len());
    location
}

fn region(records: &otf2::Definitions, record: &def::Region, is_export: bool) -> Region {
    let name = non_empty(records, record.name).or_else(|| non_empty(records, record.canonical_name));
    let name = name.map(|name| if is_export { name } else { demangle(&name) });
    let name = name.unwrap_or_else(|| format!("<region {}>", record.id.0));
    let stated = records.string(record.description).filter(|_| is_export);
    let stated = stated.and_then(|kind| named(RegionKind::ALL, RegionKind::name, kind.as_bytes()));
    let kind = stated.unwrap_or_else(|| region_kind(record, &name));
    let mut region = Region::new(name, kind);
    region.role = match record.role {
        RegionRole::FILE_IO | RegionRole::FILE_IO_METADATA => Role::Io,
        _ => crate::meaning::role(&region.name, kind),
    };
    region.file = non_empty(records, record.source_file);
    region.line = Some(record.begin_line).filter(|line| (1..u32::MAX).contains(line));
    region
}

/// Score-P gives a barrier's role to task groups and to a device's synchronisation too, which one thread may meet
/// alone. EZTrace gives no roles.
fn is_team_barrier(record: &def::Region, name: &str) -> bool {
    let has_role = matches!(record.role, RegionRole::BARRIER | RegionRole::IMPLICIT_BARRIER);
    let is_lookalike =
        ["taskgroup", "taskwait", "offloading", "Synchronize"].iter().any(|word| name.contains(word));
    (has_role && !is_lookalike) || matches!(name, "OpenMP barrier" | "OpenMP implicit barrier")
}

fn region_kind(record: &def::Region, name: &str) -> RegionKind {
    let marked = match (record.paradigm, record.role) {
        (Paradigm::MPI | Paradigm::SHMEM | Paradigm::GASPI, _) => RegionKind::Communication,
        (
            _,
            RegionRole::BARRIER
            | RegionRole::IMPLICIT_BARRIER
            | RegionRole::TASK_WAIT
            | RegionRole::THREAD_WAIT,
        ) => RegionKind::Wait,
        (_, RegionRole::DATA_TRANSFER) => RegionKind::Memory,
        _ => RegionKind::Work,
    };
    crate::meaning::kind_of_call(name, marked)
}

fn counters(records: &otf2::Definitions, metric: MetricRef) -> Option<Vec<(Counter, f64)>> {
    let class = records.metric_class(metric)?;
    let counter = |&id| {
        let member = records.metric_member(id)?;
        let kind = match member.mode {
            MetricMode::ACCUMULATED_START | MetricMode::ACCUMULATED_POINT => CounterKind::Total,
            MetricMode::ACCUMULATED_LAST => CounterKind::Increment,
            _ => CounterKind::Level,
        };
        let name = non_empty(records, member.name).unwrap_or_else(|| format!("<counter {}>", member.id.0));
        let mut counter = Counter::new(name, kind);
        counter.unit = non_empty(records, member.unit).filter(|unit| unit != "#").unwrap_or_default();
        counter.is_synchronous = class.occurrence != MetricOccurrence::ASYNCHRONOUS;
        let base: f64 = if member.base == Base::BINARY { 2.0 } else { 10.0 };
        Some((counter, base.powi(member.exponent.clamp(-300, 300) as i32)))
    };
    class.members.iter().map(counter).collect()
}
