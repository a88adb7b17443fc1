//! Reads one rank from the richest of its sources, so that no time is counted twice.
//!
//! In order: the timeline, the database, the kernel table, and the communication file with the
//! vendor's step times. A later source adds only what the earlier ones lack.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use proftool_trace::{ProblemKind, Problems, ReportedTimes};

use super::communication::{self, Operation};
#[cfg(feature = "sqlite")]
use super::database::Database;
use super::groups::Groups;
use super::{Capture, kernels, memory, optional, step_times};
use crate::ascend::discover::{Export, Role};
use crate::ascend::trace::device::{Device, Place, Task};
use crate::ascend::trace::{Rank, size_of};
use crate::ascend::{Error, files};
use crate::chrome;
use crate::meaning::hccl_operation;
use crate::problems::{DAMAGED_FILE, TRUNCATED_FILE, UNREADABLE_FILE};
use crate::ranks::Failure;
use crate::store::{Budget, Store};

const NO_KERNELS: ProblemKind = ProblemKind::minor(
    "no_kernels",
    "ranks have no timeline or kernel table, so their breakdown is the vendor's and their profile has no kernels",
    "copy kernel_details.csv or trace_view.json of these ranks too",
);
const PARTIAL_KERNELS: ProblemKind = ProblemKind::minor(
    "partial_kernels",
    "kernel tables hold less time than the vendor's step times, so the breakdown is the vendor's and the profile is partial",
    "use the tables as the profiler wrote them, with no row removed",
);

pub(super) fn read(
    capture: &Capture,
    groups: &Groups,
    budget: &Arc<Budget>,
    advance: &(dyn Fn(u64) + Sync),
) -> Result<Rank, Error> {
    let Capture { export, rank, .. } = capture;
    let mut problems = capture.problems.clone();
    let (store, timeline) = read_timeline(export, *rank, budget, advance, &mut problems)?;
    let mut device = Device::new(*rank, store);
    let mut used: BTreeSet<_> = capture.flows.iter().filter_map(|flow| flow.group).collect();
    let mut reported_times = Vec::new();
    if timeline != Timeline::Whole {
        let operations = optional(read_operations(export), &mut problems);
        used.extend(operations.iter().filter_map(|operation| operation.group));
        read_kernels(export, &operations, timeline == Timeline::Absent, &mut device)?;
        add_missing(&operations, &mut device);
        let times = read_step_times(export, *rank, &mut problems);
        if device.span.is_none() && timeline == Timeline::Absent {
            reported_times = times?;
            if reported_times.is_empty() && capture.flows.is_empty() {
                return Err(nothing_timed(export, &problems));
            }
        } else {
            reported_times = optional(times, &mut problems);
        }
        keep_if_needed(&mut reported_times, &device, &mut problems);
        export
            .all_files()
            .filter(|path| !timeline_files(export).contains(path))
            .for_each(|path| advance(size_of(path)));
    }
    let transfers = groups.transfers(capture, &mut problems);
    let mut store = device.finish();
    optional(memory::read(export, *rank, &mut store), &mut problems);
    store.groups_mut().iter_mut().for_each(|group| groups.complete(group, *rank, &used));
    store.problems.append(problems);
    Ok(Rank { part: store.seal()?, reported_times, transfers })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Timeline {
    Absent,
    HostOnly,
    Whole,
}

fn timeline_files(export: &Export) -> &[PathBuf] {
    Some(export.files(Role::Timeline))
        .filter(|files| !files.is_empty())
        .unwrap_or(export.files(Role::PartialTimeline))
}

/// A timeline that is damaged gives way to another source of kernels, if there is one.
fn read_timeline(
    export: &Export,
    rank: u32,
    budget: &Arc<Budget>,
    advance: &(dyn Fn(u64) + Sync),
    problems: &mut Problems,
) -> Result<(Store, Timeline), Error> {
    let paths: Vec<_> = timeline_files(export).iter().map(PathBuf::as_path).collect();
    let mut store = Store::new(budget);
    if paths.is_empty() {
        return Ok((store, Timeline::Absent));
    }
    let has_other = database(export).or(kernel_tables(export).first().map(PathBuf::as_path)).is_some();
    let is_cut = |problems: &Problems| {
        problems.iter().any(|problem| [TRUNCATED_FILE, DAMAGED_FILE].contains(&problem.kind))
    };
    match chrome::read_rank(&paths, rank, &mut store, advance) {
        Ok(contents) if !contents.has_device_work => return Ok((store, Timeline::HostOnly)),
        Ok(_) if has_other && is_cut(&store.problems) => problems.append(store.problems),
        Ok(_) => return Ok((store, Timeline::Whole)),
        Err(error) if has_other && !matches!(error, chrome::Error::Sort(_)) => {
            problems.add(UNREADABLE_FILE, || error.to_string())
        }
        Err(error) => return Err(error.into()),
    }
    Ok((Store::new(budget), Timeline::Absent))
}

fn database(export: &Export) -> Option<&Path> {
    export.file(Role::Database).filter(|_| cfg!(feature = "sqlite"))
}

fn kernel_tables(export: &Export) -> &[PathBuf] {
    Some(export.files(Role::KernelDetails))
        .filter(|files| !files.is_empty())
        .unwrap_or(export.files(Role::OpSummary))
}

#[cfg_attr(not(feature = "sqlite"), allow(unused_variables))]
fn read_kernels(
    export: &Export,
    operations: &[Operation],
    needs_host: bool,
    device: &mut Device,
) -> Result<(), Error> {
    #[cfg(feature = "sqlite")]
    if let Some(path) = database(export) {
        match Database::open(path) {
            Ok(database) => return database.add_events(device, needs_host),
            Err(error) if kernel_tables(export).is_empty() || error.is_of_temporary_folder() => {
                return Err(error);
            }
            Err(error) => optional(Err(error), &mut device.store.problems),
        }
    }
    let sizes = operations.iter().map(|operation| (&*operation.name, operation.bytes)).collect();
    let mut has_ai_cpu = false;
    for path in kernel_tables(export) {
        has_ai_cpu |= kernels::read(path, &sizes, device)?;
    }
    // `data_preprocess.csv` is a copy of `aicpu_*.csv`.
    let tables = export.files(Role::AiCpu);
    let is_copy = |path: &PathBuf| tables.len() > 1 && files::name(path).starts_with("data_preprocess");
    let mut tables = tables.iter().filter(|path| !has_ai_cpu && !is_copy(path));
    tables.try_for_each(|path| kernels::read_ai_cpu(path, device))
}

/// Adds the communication operators that no richer source had.
fn add_missing(operations: &[Operation], device: &mut Device) {
    let has_others = device.has(|place| matches!(place, Place::Collectives(_)));
    for Operation { name, step, start, end, bytes, .. } in operations {
        let key = hccl_operation(name).and_then(|operation| operation.key);
        if !has_others || key.is_some_and(|key| !device.instances.contains(&key)) {
            device.add_collective(None, &Task { step: *step, ..Task::new(name, *start, *end) }, *bytes, None);
        }
    }
}

/// The vendor's times stand in for kernels that are missing, in whole or in part.
fn keep_if_needed(times: &mut Vec<ReportedTimes>, device: &Device, problems: &mut Problems) {
    let reported_ns = times.iter().fold(0u64, |sum, row| sum.saturating_add(row.compute_ns));
    let ranks: BTreeSet<_> = times.iter().map(|row| row.rank).collect();
    if device.work_ns == 0 {
        ranks.into_iter().for_each(|rank| problems.add(NO_KERNELS, || format!("rank {rank}")));
    } else if device.work_ns < reported_ns - reported_ns / 100 {
        let percent = 100.0 * device.work_ns as f64 / reported_ns as f64;
        problems.add(PARTIAL_KERNELS, || format!("rank {} has {percent:.0}%", device.rank));
    } else {
        times.clear();
    }
}

fn read_operations(export: &Export) -> Result<Vec<Operation>, Error> {
    match (export.file(Role::Communication), export.file(Role::Analysis)) {
        (Some(path), _) => communication::read_operations(path),
        #[cfg(feature = "sqlite")]
        (None, Some(path)) => Database::open(path)?.operations(),
        _ => Ok(Vec::new()),
    }
}

fn read_step_times(export: &Export, rank: u32, problems: &mut Problems) -> Result<Vec<ReportedTimes>, Error> {
    let is_alone = export.all_files().count() == 1;
    let table = export.file(Role::StepTimes).or(export.file(Role::ClusterStepTimes).filter(|_| is_alone));
    match (table, export.file(Role::Analysis)) {
        (Some(path), _) => step_times::read(path, rank, problems),
        #[cfg(feature = "sqlite")]
        (None, Some(path)) => Database::open(path)?.step_times(rank),
        _ => Ok(Vec::new()),
    }
}

fn nothing_timed(export: &Export, problems: &Problems) -> Error {
    if let Some(path) =
        export.file(Role::Database).or(export.file(Role::Analysis)).filter(|_| !cfg!(feature = "sqlite"))
    {
        return Error::NeedsSqlite { path: path.into() };
    }
    let cause = problems.iter().flat_map(|problem| &problem.places).next();
    let cause = cause.map_or("check that the profiler recorded the NPU", String::as_str);
    Error::missing(
        export.all_files().next().unwrap_or(&export.home),
        format_args!("holds no task with a time; {cause}"),
    )
}
