//! The processes and threads that viewers arrange a trace by.

use std::collections::BTreeMap;

use proftool_trace::{Definitions, Location, LocationId};

use crate::job::Job;

pub(crate) struct Tracks<'a> {
    pub(super) definitions: &'a Definitions,
    /// The time in the trace that is written as 0.
    pub(super) origin: i64,
    processes: BTreeMap<Option<u32>, Process>,
}

#[derive(Default)]
struct Process {
    pid: u32,
    locations_by_kind: BTreeMap<&'static str, usize>,
}

pub(crate) struct Track<'a> {
    pub(super) definitions: &'a Definitions,
    pub(super) location: &'a Location,
    /// As of [`Tracks`].
    pub(super) origin: i64,
    pub(super) pid: u32,
    /// No pid and no other tid is the same.
    pub(super) tid: u32,
    /// Whether its rank has other locations of its kind, from whose counters its own must be told apart.
    pub(super) has_siblings: bool,
}

impl<'a> Tracks<'a> {
    pub(super) fn new(job: &Job<'a>, origin: i64) -> Self {
        let mut processes = BTreeMap::<_, Process>::new();
        for location in job.selected.iter().map(|selected| &job.definitions[selected.location]) {
            let process = processes.entry(location.rank).or_default();
            *process.locations_by_kind.entry(location.kind.name()).or_default() += 1;
        }
        // Perfetto takes pid 0 for the kernel's idle task.
        processes.values_mut().zip(1..).for_each(|(process, pid)| process.pid = pid);
        Self { definitions: job.definitions, origin, processes }
    }

    /// The pid, rank and name of each process.
    pub(super) fn processes(&self) -> impl Iterator<Item = (u32, Option<u32>, String)> {
        let name = |rank: Option<u32>| rank.map_or_else(|| "no rank".into(), |rank| format!("rank {rank}"));
        self.processes.iter().map(move |(&rank, process)| (process.pid, rank, name(rank)))
    }

    pub(super) fn of(&self, id: LocationId) -> Track<'a> {
        let location = &self.definitions[id];
        let process = &self.processes[&location.rank];
        Track {
            definitions: self.definitions,
            location,
            origin: self.origin,
            pid: process.pid,
            tid: (self.processes.len() + 1 + id.index()) as u32,
            has_siblings: process.locations_by_kind[location.kind.name()] > 1,
        }
    }
}
