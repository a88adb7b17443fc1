//! Processes, locations and communicators.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use proftool_otf2::{
    self as otf2, CommRef, GroupRef, GroupType, LocationRef, LocationType, Paradigm, ParadigmClass, def,
};
use proftool_trace::{Definitions, Group, Location, LocationKind};

use super::catalog::{Catalog, Purpose};
use crate::job::Job;

/// Every rank below the highest needs a location, with two files.
const MAX_RANKS_WITHOUT_EVENTS: usize = 1 << 17;

/// The second group that `mpi_world` defines.
const WORLD_GROUP: GroupRef = GroupRef(1);

pub(super) struct System {
    /// The size of `MPI_COMM_WORLD`, or 0 if the order of the processes gives their ranks.
    world_size: u32,
    /// Each with its number of events. The position is the id.
    locations: Vec<(Location, u64)>,
}

impl System {
    pub(super) fn new(job: &Job<'_>) -> io::Result<Self> {
        let definitions = job.definitions;
        let written = job.selected.iter().map(|selected| &definitions[selected.location]);
        let workers =
            written.filter(|location| matches!(location.kind, LocationKind::Thread | LocationKind::Stream));
        let ranks = BTreeSet::from_iter(workers.map(|location| location.rank));
        let defined = definitions.locations().iter().filter_map(|location| location.rank);
        let last =
            defined.chain(definitions.groups().iter().flat_map(|group| group.ranks.iter().copied())).max();
        let size = last.map_or(0, |last| last.saturating_add(1));
        if size as usize > ranks.len() + MAX_RANKS_WITHOUT_EVENTS {
            return Err(io::Error::other(format!(
                "OTF2 needs a location for each of {size} ranks, and only {} have events",
                ranks.len()
            )));
        }
        let needs_world = definitions.has_peer_ranks || !ranks.into_iter().eq((0..size).map(Some));
        Ok(Self { world_size: if needs_world { size } else { 0 }, locations: Vec::new() })
    }

    pub(super) fn has_rank(&self, rank: u32) -> bool {
        rank < self.world_size
    }

    pub(super) fn next_location(&self) -> LocationRef {
        LocationRef(self.locations.len() as u64)
    }

    pub(super) fn add(&mut self, location: &Location, events: u64) {
        self.locations.push((location.clone(), events));
    }

    pub(super) fn define(mut self, definitions: &Definitions, catalog: &mut Catalog<'_>) -> otf2::Result<()> {
        let masters = self.masters();
        let mut processes = BTreeMap::new();
        for rank in BTreeSet::from_iter(self.locations.iter().map(|(location, _)| location.rank)) {
            let name = rank.map_or_else(|| "no rank".into(), |rank| format!("rank {rank}"));
            processes.insert(rank, catalog.archive.process(&name)?);
        }
        for (id, (location, event_count)) in (0..).map(LocationRef).zip(self.locations) {
            let location_type = match location.kind {
                LocationKind::Stream => LocationType::ACCELERATOR_STREAM,
                LocationKind::Meter | LocationKind::Derived => LocationType::METRIC,
                _ => LocationType::CPU_THREAD,
            };
            let (name, group) = (catalog.string(&location.name)?, processes[&location.rank]);
            catalog.archive.define(def::Location { id, name, location_type, event_count, group })?;
        }
        if masters.is_empty() {
            return Ok(());
        }
        let name = catalog.string("MPI")?;
        catalog.archive.define(def::ParadigmDef {
            paradigm: Paradigm::MPI,
            name,
            class: ParadigmClass::PROCESS,
        })?;
        let world = catalog.archive.mpi_world(masters)?;
        define_comms(world, definitions, catalog)
    }

    /// The location that stands for each rank: its first thread, else its first location, else a new one.
    fn masters(&mut self) -> Vec<LocationRef> {
        let mut best = BTreeMap::new();
        for (id, (location, _)) in (0..).map(LocationRef).zip(&self.locations) {
            let candidate = (location.kind != LocationKind::Thread, id);
            let known = best.entry(location.rank).or_insert(candidate);
            *known = candidate.min(*known);
        }
        let ranks = 0..self.world_size;
        let master = |rank| {
            best.get(&Some(rank)).map(|&(_, id)| id).unwrap_or_else(|| {
                let id = self.next_location();
                self.add(&Location::new("not traced", LocationKind::Thread, Some(rank)), 0);
                id
            })
        };
        ranks.map(master).collect()
    }
}

/// The rank in its communicator of a member of `group`. A group that lists no members is the world.
pub(super) fn rank_within(group: &Group, rank: u32) -> Option<u32> {
    let position = group.ranks.iter().position(|&member| member == rank);
    if group.ranks.is_empty() { Some(rank) } else { position.map(|position| position as u32) }
}

fn define_comms(parent: CommRef, definitions: &Definitions, catalog: &mut Catalog<'_>) -> otf2::Result<()> {
    let mut last_group = WORLD_GROUP;
    for (id, purpose) in BTreeMap::from_iter(catalog.comms.drain().map(|(purpose, id)| (id, purpose))) {
        let (name, ranks) = match purpose {
            Purpose::Messages(number) => (catalog.string(&format!("communicator {number}"))?, &[][..]),
            Purpose::Collectives(group) => {
                (catalog.string(&definitions[group].name)?, &definitions[group].ranks[..])
            }
        };
        if !ranks.is_empty() {
            last_group.0 += 1;
            catalog.archive.define(def::Group {
                id: last_group,
                name,
                members: ranks.iter().map(|&rank| rank.into()).collect(),
                group_type: GroupType::COMM_GROUP,
                paradigm: Paradigm::MPI,
                ..Default::default()
            })?;
        }
        let group = if ranks.is_empty() { WORLD_GROUP } else { last_group };
        catalog.archive.define(def::Comm { id, name, group, parent, ..Default::default() })?;
    }
    Ok(())
}
