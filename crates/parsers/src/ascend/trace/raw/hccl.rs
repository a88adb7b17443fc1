//! `hccl_info` as a trace: each run is a collective, and its tasks are shown below it.

use std::hash::BuildHasher;
use std::path::Path;

use proftool_trace::{ProblemKind, Problems, RegionKind, Transfer};
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use crate::ascend::hccl::run::{Kind, Run, Task as HcclTask};
use crate::ascend::hccl::step_table::StepTable;
use crate::ascend::hccl::{operator_folders, traffic};
use crate::ascend::number::ns_of_us;
use crate::ascend::trace::device::{Device, Place, Task};
use crate::ascend::trace::merged;
use crate::ascend::{Error, files};

/// The runs whose tasks are in memory together.
const RUNS_AT_ONCE: usize = 256;

const GROUP_RANKS: ProblemKind = ProblemKind::minor(
    "group_ranks",
    "operators count ranks within a group whose world ranks hccl_info does not give, and their links are left out",
    "see them with `proftool ascend hccl`",
);

/// The rank in the folder's name, else in that of the only step trace beside it, else the device of a run.
pub(super) fn rank(folder: &Path) -> Option<u32> {
    let from_step_trace = || {
        let rank =
            |name: &str| name.strip_prefix("step_trace_raw_")?.strip_suffix("_detail_time.csv")?.parse().ok();
        let files = files::list(&folder.join("..")).ok()?.files;
        let ranks: Vec<u32> = files.iter().filter_map(|path| rank(&files::name(path))).collect();
        ranks.first().copied().filter(|_| ranks.len() == 1)
    };
    let from_run = || {
        let path =
            operator_folders(folder).ok()?.iter().find_map(|folder| files::list(folder).ok()?.files.pop())?;
        Run::read(&path, &mut Vec::new(), &mut Problems::default()).ok()??.device?.try_into().ok()
    };
    files::last_number(folder).or_else(from_step_trace).or_else(from_run)
}

/// Adds the runs of all operators, and gives their traffic with other ranks.
pub(super) fn add(folder: &Path, steps: &StepTable, device: &mut Device) -> Result<Vec<Transfer>, Error> {
    let folders = operator_folders(folder)?;
    let mut transfers = Vec::new();
    for (folder, name) in folders.iter().zip(steps.name_folders(&folders)) {
        let mut has_group_ranks = false;
        for paths in files::list(folder)?.files.chunks(RUNS_AT_ONCE) {
            let runs = paths.par_iter().map_init(Vec::new, |buffer, path| {
                let mut problems = Problems::default();
                Run::read(path, buffer, &mut problems).map(|run| (run, problems))
            });
            for (path, result) in paths.iter().zip(runs.collect::<Vec<_>>()) {
                let (run, problems) = result?;
                device.store.problems.append(problems);
                let Some(run) = run else { continue };
                // All ranks give an operator's run the same folder and file.
                let key = FxBuildHasher.hash_one((files::name(folder), files::name(path)));
                let step = (!steps.steps.is_empty())
                    .then(|| steps.step_at(run.start_us).unwrap_or_else(|earlier| earlier));
                let moved = add_run(&run, &name, key, device).into_iter();
                match own_rank(&run).is_none_or(|own| own == device.rank) {
                    true => transfers.extend(moved.map(|mut transfer| {
                        transfer.step = step;
                        transfer
                    })),
                    false => has_group_ranks = true,
                }
            }
            transfers = merged(transfers);
        }
        if has_group_ranks {
            device.store.problems.add(GROUP_RANKS, || folder.display().to_string());
        }
    }
    Ok(transfers)
}

/// The rank in its group of the device that made a run. It waits, and it records notifications.
fn own_rank(run: &Run) -> Option<u32> {
    run.tasks.iter().find_map(|task| match (task.args.kind, task.ends()?) {
        (_, (from, to)) if from == to => Some(from),
        (Kind::NotifyRecord | Kind::RdmaSend, (from, _)) => Some(from),
        _ => None,
    })
}

fn add_run(run: &Run, name: &str, key: u64, device: &mut Device) -> Vec<Transfer> {
    let span = |task: &HcclTask| {
        task.start_us.map(ns_of_us).map(|start| (start, start + ns_of_us(task.duration_us)))
    };
    let (mut first, mut last) = (i64::MAX, 0);
    for (task, (start, end)) in run.tasks.iter().filter_map(|task| Some((task, span(task)?))) {
        (first, last) = (first.min(start), last.max(end));
        let place = Place::Derived(format!("HCCL thread {}", task.thread.unwrap_or(0)));
        device.add(place, RegionKind::Annotation, &Task::new(task.args.kind.name(), start, end));
    }
    let links = traffic::measure(&run.tasks, traffic::link_of).into_iter();
    let transfers = links.filter(|link| link.ends.0 != link.ends.1 && link.messages > 0).map(|link| {
        let mut transfer = Transfer::default();
        ((transfer.from, transfer.to), transfer.transport) = (link.ends, link.transport.name().into());
        (transfer.messages, transfer.bytes, transfer.time_ns) =
            (link.messages, link.bytes, ns_of_us(link.time_us) as u64);
        transfer
    });
    let transfers: Vec<_> = transfers.collect();
    let bytes = transfers.iter().fold(0u64, |sum, transfer| sum.saturating_add(transfer.bytes));
    device.add_collective(None, &Task::new(name, first, last), bytes, Some(key));
    transfers
}
