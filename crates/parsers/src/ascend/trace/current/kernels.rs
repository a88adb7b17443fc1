//! Tables with a row for each task: `kernel_details.csv`, `op_summary_*.csv` and `aicpu_*.csv`.

use std::path::Path;

use proftool_trace::{ProblemKind, RegionKind, Value, Wants};
use rustc_hash::FxHashMap;

use crate::ascend::Error;
use crate::ascend::discover::{AI_CPU_DURATION, DURATION};
use crate::ascend::sheet::Sheet;
use crate::ascend::trace::device::{Device, Place, Task};
use crate::meaning::is_hccl_kernel;

const START: [&str; 3] = ["Start Time(us)", "Task Start Time(us)", "Timestamp(us)"];
/// The columns that viewers show with a kernel.
const DETAILS: [&str; 8] = [
    "Type",
    "OP Type",
    "Accelerator Core",
    "Task Type",
    "Input Shapes",
    "Input Data Types",
    "Output Shapes",
    "Block Dim",
];

const UNTIMED_ROW: ProblemKind = ProblemKind::minor(
    "untimed_row",
    "rows of a kernel table have no start or no duration, and are left out",
    "expect this of tasks that were running when the profiler started or stopped",
);
const UNNAMED_ROW: ProblemKind = ProblemKind::minor(
    "unnamed_row",
    "rows of a kernel table have no name, and count as one kernel",
    "use the table as the profiler wrote it",
);

/// The bytes of each communication operator, by its name.
pub(super) type Sizes<'a> = FxHashMap<&'a str, u64>;

/// Adds a kernel table, and says whether it lists the tasks of the AI CPU.
pub(super) fn read(path: &Path, sizes: &Sizes<'_>, device: &mut Device) -> Result<bool, Error> {
    let sheet = Sheet::open(path, &DURATION)?;
    let (core, mut has_ai_cpu) = (sheet.column(&["Accelerator Core", "Task Type"]), false);
    each_row(sheet, &DURATION, device, |sheet, stream, task, device| {
        let runs_on = |cores: &[&str]| core.is_some_and(|core| sheet.is(core, cores));
        has_ai_cpu |= runs_on(&["AI_CPU"]);
        let has_core = core.is_some() && !runs_on(&["N/A", ""]);
        if runs_on(&["HCCL", "COMMUNICATION"]) || (!has_core && task.name.starts_with("hcom_")) {
            device.add_collective(None, task, sizes.get(task.name).copied().unwrap_or(0), None);
        } else {
            add_kernel(Place::Stream(stream), task, device);
        }
    })?;
    Ok(has_ai_cpu)
}

pub(super) fn read_ai_cpu(path: &Path, device: &mut Device) -> Result<(), Error> {
    each_row(Sheet::open(path, &AI_CPU_DURATION)?, &AI_CPU_DURATION, device, |_, stream, task, device| {
        add_kernel(Place::AiCpu(stream.unwrap_or(0)), task, device);
    })
}

/// Adds a task that ran on a core, which may be the one that carries out a collective.
pub(super) fn add_kernel(place: Place, task: &Task<'_>, device: &mut Device) {
    match is_hccl_kernel(task.name) {
        true => device.add_collective(Some(Place::Carriers), task, 0, None),
        false => device.add(place, RegionKind::Work, task),
    }
}

fn each_row(
    mut sheet: Sheet<'_>,
    duration: &[&str],
    device: &mut Device,
    mut add: impl FnMut(&Sheet<'_>, Option<u64>, &Task<'_>, &mut Device),
) -> Result<(), Error> {
    let (name, start) = (sheet.require(&["Name", "Op Name", "Node"])?, sheet.require(&START)?);
    let (duration, step, stream) =
        (sheet.require(duration)?, sheet.column(&["Step Id"]), sheet.column(&["Stream ID"]));
    let details = DETAILS.iter().filter(|_| device.store.wants(Wants::DETAILS));
    let details: Vec<_> = details.filter_map(|&title| Some((title, sheet.column(&[title])?))).collect();
    while sheet.advance(name.max(start).max(duration), &mut device.store.problems)? {
        let times = sheet.optional_number(start, 3)?.zip(sheet.optional_number(duration, 3)?);
        let Some((start, duration)) = times.filter(|&(start, _)| start > 0) else {
            device.store.untimed_records += 1;
            device
                .store
                .problems
                .add(UNTIMED_ROW, || sheet.error(format_args!("`{}`", sheet.text(name))).to_string());
            continue;
        };
        let id = |column: Option<usize>| Some(sheet.optional_number(column?, 0).ok()?? as u64);
        let cells: Vec<_> = details.iter().map(|&(title, column)| (title, sheet.text(column))).collect();
        let cells = cells.iter().filter(|(_, cell)| !matches!(&**cell, "" | "N/A"));
        let attributes =
            &Vec::from_iter(cells.map(|(title, cell)| (*title, Value::Text(cell.trim_matches('"')))));
        let name = sheet.text(name);
        if name.is_empty() {
            device.store.problems.add(UNNAMED_ROW, || sheet.error("the name is empty").to_string());
        }
        add(
            &sheet,
            id(stream),
            &Task { step: id(step), attributes, ..Task::new(&name, start, start + duration) },
            device,
        );
    }
    Ok(())
}
