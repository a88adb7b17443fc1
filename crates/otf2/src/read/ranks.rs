//! Who is who: ranks in communicators, and the rank that each location works for.

use std::collections::{BTreeMap, BTreeSet};

use crate::def::Group;
use crate::{
    CommRef, Definitions, GroupFlags, GroupType, LocationGroupRef, LocationGroupType, LocationRef,
    LocationType, Paradigm,
};

/// The paradigms whose participants are processes with a world rank, most common first.
const RANKED_PARADIGMS: [Paradigm; 4] = [Paradigm::MPI, Paradigm::SHMEM, Paradigm::GASPI, Paradigm::UPC];

/// The rank that each location works for. See [`Definitions::ranks`].
#[derive(Clone, Debug)]
pub struct Ranks {
    by_location: BTreeMap<LocationRef, u32>,
    paradigm: Option<Paradigm>,
}

impl Ranks {
    /// The rank of a location. One outside every process, such as a power meter, has none.
    pub fn of(&self, location: LocationRef) -> Option<u32> {
        self.by_location.get(&location).copied()
    }

    /// The paradigm that numbers the ranks, or `None` if they only count the processes.
    pub fn paradigm(&self) -> Option<Paradigm> {
        self.paradigm
    }
}

impl Definitions {
    /// Gives threads and accelerator streams the rank of their process.
    ///
    /// That is the rank in `MPI_COMM_WORLD` or its like. In a trace without one, the processes are
    /// numbered from 0 in the order of their ids.
    pub fn ranks(&self) -> Ranks {
        let mut worlds = RANKED_PARADIGMS.iter().filter_map(|&paradigm| self.participants(paradigm));
        let world = worlds.find(|group| !group.members.is_empty());
        let mut by_location = BTreeMap::new();
        let mut by_process = BTreeMap::new();
        if let Some(world) = world {
            for (rank, &member) in (0..).zip(&world.members) {
                let Some(location) = self.participant(world, member) else { continue };
                by_location.entry(location).or_insert(rank);
                if let Some(process) =
                    self.process_of(location).filter(|&id| id != LocationGroupRef::UNDEFINED)
                {
                    by_process.entry(process).or_insert(rank);
                }
            }
        } else {
            let workers = self.locations().filter(|location| location.location_type != LocationType::METRIC);
            let processes: BTreeSet<_> =
                workers.filter_map(|location| self.process_of(location.id)).collect();
            by_process.extend(processes.into_iter().zip(0..));
        }
        for location in self.locations() {
            if let Some(&rank) = self.process_of(location.id).and_then(|process| by_process.get(&process)) {
                by_location.entry(location.id).or_insert(rank);
            }
        }
        Ranks { by_location, paradigm: world.map(|group| group.paradigm) }
    }

    /// The location with `rank` in a communicator, as seen from the location `caller`.
    pub fn peer(&self, comm: CommRef, rank: u32, caller: LocationRef) -> Option<LocationRef> {
        if let Some(comm) = self.comm(comm) {
            return self.member(self.group(comm.group)?, rank, caller);
        }
        let comm = self.inter_comm(comm)?;
        let (a, b) = (self.group(comm.group_a)?, self.group(comm.group_b)?);
        let remote = if self.has_member(a, caller) || !self.has_member(b, caller) { b } else { a };
        self.member(remote, rank, caller)
    }

    /// The members of a communicator or a thread team, both sides of an inter-communicator included.
    /// A communicator of the caller alone has none.
    pub fn members(&self, comm: CommRef) -> Vec<LocationRef> {
        let groups = match (self.comm(comm), self.inter_comm(comm)) {
            (Some(comm), _) => vec![comm.group],
            (None, Some(comm)) => vec![comm.group_a, comm.group_b],
            (None, None) => Vec::new(),
        };
        let groups = groups.into_iter().filter_map(|id| self.group(id));
        groups
            .filter(|group| group.group_type == GroupType::COMM_GROUP)
            .flat_map(|group| {
                group.members.iter().filter_map(|&index| self.participant_at(group.paradigm, index))
            })
            .collect()
    }

    fn member(&self, group: &Group, rank: u32, caller: LocationRef) -> Option<LocationRef> {
        let index = match group.group_type {
            GroupType::COMM_SELF => return (rank == 0).then_some(caller),
            GroupType::COMM_GROUP if !group.flags.contains(GroupFlags::GLOBAL_MEMBERS) => {
                *group.members.get(rank as usize)?
            }
            GroupType::COMM_GROUP => rank.into(),
            _ => return None,
        };
        self.participant_at(group.paradigm, index)
    }

    pub(crate) fn participant_at(&self, paradigm: Paradigm, index: u64) -> Option<LocationRef> {
        let participants = self.participants(paradigm)?;
        self.participant(participants, *participants.members.get(usize::try_from(index).ok()?)?)
    }

    /// A member of a paradigm's list of participants, which holds locations or their groups.
    fn participant(&self, participants: &Group, member: u64) -> Option<LocationRef> {
        match participants.group_type {
            GroupType::COMM_LOCATIONS => Some(LocationRef(member)),
            _ => Some(self.first_location(LocationGroupRef(member.try_into().ok()?))?.id),
        }
    }

    fn has_member(&self, group: &Group, caller: LocationRef) -> bool {
        let process = self.process_of(caller);
        let mut members =
            group.members.iter().filter_map(|&index| self.participant_at(group.paradigm, index));
        members.any(|member| member == caller || self.process_of(member) == process)
    }

    /// The location's group or, for an accelerator context, the process that created it.
    fn process_of(&self, location: LocationRef) -> Option<LocationGroupRef> {
        let id = self.location(location)?.group;
        let context =
            self.location_group(id).filter(|group| group.group_type == LocationGroupType::ACCELERATOR);
        Some(
            context
                .map(|group| group.creator)
                .filter(|&creator| creator != LocationGroupRef::UNDEFINED)
                .unwrap_or(id),
        )
    }
}
