//! What an export says of itself: where and when it was recorded, and which ranks it has.

use std::collections::BTreeMap;
use std::path::Path;

use super::communicators::Memberships;
use super::tables::{Process, Tables, number, process_of};
use crate::Error;
use crate::captures::Capture;
use crate::sqlite::text;

/// The variables in which launchers give a process its number, each with the one that has their count. The most
/// specific come first.
const LAUNCHERS: [[&str; 2]; 6] = [
    ["RANK", "WORLD_SIZE"],
    ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"],
    ["PMI_RANK", "PMI_SIZE"],
    ["PMIX_RANK", "PMIX_SIZE"],
    ["PALS_RANKID", "PALS_NRANKS"],
    ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS"],
];
/// Above any job's size.
pub(super) const MAX_RANKS: u32 = 1 << 22;
/// The NVTX event that names a thread.
const THREAD_NAME: i64 = 39;

#[derive(Default)]
pub(super) struct Header {
    pub(super) capture: Capture,
    pub(super) size: u64,
    pub(super) creator: Option<String>,
    /// What makes its times count from the Unix epoch.
    pub(super) offset_ns: i64,
    /// When the capture ended, on its own clock.
    pub(super) end: Option<i64>,
    pub(super) mpi_ranks: BTreeMap<Process, u32>,
    /// What a launcher numbered the profiled command: a rank, or a host whose command starts several.
    pub(super) stated_number: Option<u32>,
    stated_count: Option<u32>,
    pub(super) memberships: Memberships,
}

pub(super) fn rank(number: i64) -> Option<u32> {
    u32::try_from(number).ok().filter(|&rank| rank < MAX_RANKS)
}

impl Header {
    pub(super) fn read(path: &Path) -> Result<Self, Error> {
        let tables = Tables::open(path)?;
        let mut header = Self { size: path.metadata().map_or(0, |about| about.len()), ..Self::default() };
        header.capture.path = path.into();
        header.read_times(&tables)?;
        tables.each("TARGET_INFO_SYSTEM_ENV", "name value", |row| {
            if text(row, 0) == "Hostname" {
                header.capture.host = Some(text(row, 1).into());
            }
        })?;
        header.read_launcher(&tables)?;
        header.read_mpi_ranks(&tables)?;
        header.memberships = Memberships::read(&tables, &header.mpi_ranks)?;
        Ok(header)
    }

    /// The ranks of the job, given how many this file has.
    pub(super) fn world_size(&self, own_ranks: usize) -> Option<u32> {
        let by_launcher = self.stated_count.filter(|_| own_ranks == 1);
        self.memberships.world_size().or(by_launcher)
    }

    fn read_times(&mut self, tables: &Tables<'_>) -> Result<(), Error> {
        let (mut shift_ns, mut start, mut length_ns) = (0, None, None);
        for table in ["EXPORT_META_DATA", "META_DATA_EXPORT"] {
            tables.each(table, "name value", |row| match text(row, 0) {
                "EXPORT_CONFIG_TIME_SHIFT" => shift_ns = text(row, 1).parse().unwrap_or(0),
                "EXPORT_PRODUCT_VERSION" => self.creator = Some(format!("Nsight Systems {}", text(row, 1))),
                _ => {}
            })?;
        }
        tables.each("TARGET_INFO_SESSION_START_TIME", "utcEpochNs", |row| start = number(row, 0))?;
        tables.each("ANALYSIS_DETAILS", "duration", |row| length_ns = length_ns.max(number(row, 0)))?;
        self.offset_ns = start.map_or(0, |start| start.saturating_sub(shift_ns));
        self.end = length_ns.map(|ns| ns.saturating_add(shift_ns));
        self.capture.time = start.zip(length_ns).map(|(start, ns)| start..=start.saturating_add(ns));
        Ok(())
    }

    fn read_launcher(&mut self, tables: &Tables<'_>) -> Result<(), Error> {
        let mut numbers = BTreeMap::new();
        tables.each("META_DATA_CAPTURE", "name value", |row| {
            if text(row, 0) == "PROCESS_0:ENVIRONMENT_VARIABLE"
                && let Some((name, value)) = text(row, 1).split_once('=')
                && let Some(name) = LAUNCHERS.as_flattened().iter().find(|known| **known == name)
            {
                numbers
                    .extend(value.trim_matches('"').parse().ok().and_then(rank).map(|value| (*name, value)));
            }
        })?;
        let stated =
            LAUNCHERS.iter().find_map(|[own, count]| Some((*numbers.get(own)?, numbers.get(count).copied())));
        (self.stated_number, self.stated_count) = (stated.map(|it| it.0), stated.and_then(|it| it.1));
        Ok(())
    }

    fn read_mpi_ranks(&mut self, tables: &Tables<'_>) -> Result<(), Error> {
        let mut ranks = BTreeMap::new();
        tables.each("MPI_RANKS", "globalTid rank", |row| {
            ranks.extend(number(row, 0).map(process_of).zip(number(row, 1).and_then(rank)));
        })?;
        if ranks.is_empty() {
            let names = format!(
                "{} WHERE eventType = {THREAD_NAME}",
                tables.select("NVTX_EVENTS", "globalTid text")?
            );
            tables.query("NVTX_EVENTS", &names, |row| {
                let stated = text(row, 1).strip_prefix("MPI Rank ").and_then(|text| rank(text.parse().ok()?));
                ranks.extend(number(row, 0).map(process_of).zip(stated));
            })?;
        }
        self.stated_number = self.stated_number.or(ranks.values().copied().min());
        self.mpi_ranks = ranks;
        Ok(())
    }
}
