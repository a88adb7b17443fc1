//! What MindSpore left before 2023: raw job folders, AI CPU logs and `hccl_info`.

mod hccl;
mod job;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use proftool_trace::Problems;

use super::device::{Device, Task};
use super::{Rank, read_ranks};
use crate::Options;
use crate::ascend::discover::Raw;
use crate::ascend::hccl::step_table::StepTable;
use crate::ascend::number::ns_of_ticks;
use crate::ascend::sheet::Sheet;
use crate::ascend::{Error, files};
use crate::formats::Progress;
use crate::problems::REPEATED_CAPTURE;
use crate::store::{Budget, Run, Store};

/// All that there is of one rank.
#[derive(Default)]
struct Inputs {
    job: Option<(PathBuf, Option<u32>)>,
    hccl: Option<PathBuf>,
    timeline: Option<PathBuf>,
}

pub(super) fn open(found: Vec<Raw>, options: &Options, progress: Progress<'_>) -> Result<Run, Error> {
    let (mut ranks, mut problems) = (BTreeMap::<u32, Inputs>::new(), Problems::default());
    for raw in found {
        let (rank, path) = match &raw {
            Raw::Job { folder, device } => (*device, folder.clone()),
            Raw::Hccl(folder) => (hccl::rank(folder), folder.clone()),
            Raw::Timeline(path) => (files::last_number(path), path.clone()),
        };
        let rank = rank.unwrap_or(0);
        let inputs = ranks.entry(rank).or_default();
        let replaced = match raw {
            // A job that the user named comes before one that is kept inside it.
            Raw::Job { folder, .. }
                if inputs.job.as_ref().is_some_and(|(outer, _)| folder.starts_with(outer)) =>
            {
                continue;
            }
            Raw::Job { folder, device } => inputs.job.replace((folder, device)).map(|(folder, _)| folder),
            Raw::Hccl(folder) => inputs.hccl.replace(folder),
            Raw::Timeline(path) => inputs.timeline.replace(path),
        };
        if let Some(replaced) = replaced.filter(|replaced| *replaced != path) {
            problems.add(REPEATED_CAPTURE, || {
                format!("{}, as rank {rank} is read from {}", replaced.display(), path.display())
            });
        }
    }
    let ranks: Vec<_> = ranks.into_iter().collect();
    let mut run = read_ranks(
        "mindspore",
        &ranks,
        |_| 1,
        options,
        progress,
        |(rank, inputs), budget, advance| read(*rank, inputs, budget).inspect(|_| advance(1)),
    )?;
    run.definitions.has_peer_ranks = true;
    run.definitions.problems.append(problems);
    Ok(run)
}

fn read(rank: u32, inputs: &Inputs, budget: &Arc<Budget>) -> Result<Rank, Error> {
    let mut device = Device::new(rank, Store::new(budget));
    let mut steps = StepTable::default();
    if let Some((folder, number)) = &inputs.job {
        steps = job::add(folder, *number, inputs.hccl.is_some(), &mut device)?;
    }
    if let Some(path) = inputs.timeline.as_ref().filter(|_| device.span.is_none()) {
        add_timeline(path, &mut device)?;
    }
    // The folder that a job's tables were written to is the one around `hccl_info`.
    let folders = inputs.hccl.iter().map(|folder| folder.join(".."));
    let mut tables = folders
        .chain(inputs.timeline.iter().map(|path| files::parent(path).into()))
        .map(|folder| folder.join(StepTable::file_name(rank)));
    if let Some(path) = tables.find(|path| path.is_file()).filter(|_| steps.steps.is_empty()) {
        steps = StepTable::read(&path, &mut device.store.problems)?;
    }
    let transfers = inputs.hccl.as_ref().map(|folder| hccl::add(folder, &steps, &mut device)).transpose()?;
    let Some((_, last)) = device.span else {
        let path = inputs
            .job
            .as_ref()
            .map(|(folder, _)| folder)
            .or(inputs.hccl.as_ref())
            .or(inputs.timeline.as_ref());
        let advice = "`proftool ascend job` writes the tables of framework files alone".into();
        let cause = device.store.problems.iter().next().map_or(advice, |problem| problem.to_string());
        return Err(Error::missing(
            path.map_or(Path::new(""), PathBuf::as_path),
            format_args!("holds no task with a time; {cause}"),
        ));
    };
    // A timeline that counts from its own start cannot be cut into steps.
    if steps.steps.first().is_some_and(|(_, span)| ns_of_ticks(span.start) <= last) {
        for (number, span) in steps.steps.into_iter().filter(|(_, span)| !span.is_empty()) {
            device.add_step(number, ns_of_ticks(span.start)..=ns_of_ticks(span.end));
        }
    }
    Ok(Rank {
        part: device.finish().seal()?,
        reported_times: Vec::new(),
        transfers: transfers.unwrap_or_default(),
    })
}

fn add_timeline(path: &Path, device: &mut Device) -> Result<(), Error> {
    let mut sheet = Sheet::open(path, &["op_name"])?;
    let (name, stream) = (sheet.require(&["op_name"])?, sheet.require(&["stream_id"])?);
    let (start, duration) = (sheet.require(&["start_time(ms)"])?, sheet.require(&["duration(ms)"])?);
    while sheet.advance(duration, &mut device.store.problems)? {
        let start = sheet.number(start, 6)?;
        let (name, end) = (sheet.text(name), start + sheet.number(duration, 6)?);
        device.add_operator(Some(sheet.number(stream, 0)? as u64), &Task::new(&name, start, end));
    }
    Ok(())
}
