//! The logs of a job folder, on the device's clock of ticks.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use proftool_trace::{ProblemKind, Problems, RegionKind, Value};

use crate::ascend::Error;
use crate::ascend::aicpu::Log;
use crate::ascend::hccl::step_table::StepTable;
use crate::ascend::job::Job;
use crate::ascend::job::hwts::{self, Execution};
use crate::ascend::job::step_trace::Step;
use crate::ascend::number::ns_of_ticks;
use crate::ascend::task_map::{TaskKey, short_name, type_in_name};
use crate::ascend::trace::device::{Device, Place, Task, communicates};

const STEPS_WITHOUT_TASKS: ProblemKind = ProblemKind::minor(
    "steps_without_tasks",
    "the HWTS log covers only some of the steps in the step trace, and the figures are of those",
    "copy all slices of the HWTS log",
);

fn task<'a>(name: &'a str, ticks: &Range<u64>) -> Task<'a> {
    Task::new(name, ns_of_ticks(ticks.start), ns_of_ticks(ticks.end.max(ticks.start)))
}

/// Adds a device's logs, and gives the steps that they cover. `has_hccl` says that `hccl_info` will
/// give the communication.
pub(super) fn add(
    folder: &Path,
    number: Option<u32>,
    has_hccl: bool,
    device: &mut Device,
) -> Result<StepTable, Error> {
    let mut problems = Problems::default();
    let job = Job::open(folder, number, &mut problems)?;
    let timed = add_hwts(&job, has_hccl, device, &mut problems)?;

    let all_steps = job.steps(&mut problems)?;
    let (logged, has_reductions) =
        (device.span, has_hccl || timed.iter().any(|name| type_in_name(name) == "AllReduce"));
    let is_logged = |step: &Step<'_>| {
        logged.is_none_or(|(first, last)| {
            first < ns_of_ticks(step.span.end) && ns_of_ticks(step.span.start) < last
        })
    };
    let steps: Vec<_> = (1..).zip(&all_steps).filter(|(_, step)| is_logged(step)).collect();
    if steps.len() < all_steps.len() {
        problems.add(STEPS_WITHOUT_TASKS, || {
            format!("{}: {} of {} steps", folder.display(), steps.len(), all_steps.len())
        });
    }
    for &(number, step) in &steps {
        add_step(number, step, logged.map(|(_, last)| last), has_reductions, device);
    }

    if let Some(log) = Log::find(folder, number, &job.framework.task_map)? {
        problems.append(add_ai_cpu(&log, &timed, has_hccl || device.span.is_some(), device)?);
    }
    device.store.problems.append(problems);
    let reductions = all_steps.first().into_iter().flat_map(|step| &step.reductions);
    Ok(StepTable::new(
        steps.into_iter().map(|(number, step)| (number, step.span.clone())).collect(),
        reductions.filter_map(|reduction| reduction.operator.map(String::from)).collect(),
    ))
}

/// Gives the short names of the operators that it timed.
fn add_hwts<'a>(
    job: &'a Job,
    has_hccl: bool,
    device: &mut Device,
    problems: &mut Problems,
) -> Result<BTreeSet<&'a str>, Error> {
    let (Some(log), task_map) = (&job.hwts, &job.framework.task_map) else { return Ok(BTreeSet::new()) };
    let mut timed = BTreeSet::new();
    hwts::each_execution(
        log,
        task_map,
        problems,
        |Execution { operator, stream, task: id, start, ticks }| {
            let ticks = start..start + ticks;
            match operator {
                Some(name) if !(has_hccl && communicates(name)) => {
                    timed.insert(short_name(name));
                    device.add_operator(Some(stream.into()), &task(name, &ticks));
                }
                None if task_map.names.is_empty() => {
                    let name = format!("task {}", TaskKey::new(stream, id));
                    device.add(Place::Stream(Some(stream.into())), RegionKind::Work, &task(&name, &ticks));
                }
                // Loading the graph can take far longer than the steps that were profiled.
                None if timed.is_empty() => device.store.untimed_records += 1,
                _ => {
                    let place = Place::Derived(format!("stream {stream} (other tasks)"));
                    device.add(place, RegionKind::Annotation, &task(operator.unwrap_or("task"), &ticks));
                }
            }
            Ok(())
        },
    )?;
    Ok(timed)
}

/// Without an HWTS log, which ends at `logged_until`, the two passes are all that is known of the work.
fn add_step(
    number: u64,
    step: &Step<'_>,
    logged_until: Option<i64>,
    has_reductions: bool,
    device: &mut Device,
) {
    let passes = task("forward and backward", &(step.forward_start..step.backward_end));
    match logged_until {
        Some(_) => device.add(Place::Derived("steps".into()), RegionKind::Annotation, &passes),
        None => device.add(Place::Stream(None), RegionKind::Work, &passes),
    }
    for (position, reduction) in (0..).zip(&step.reductions).filter(|_| !has_reductions) {
        let name = reduction.operator.filter(|name| communicates(name));
        let task = task(name.unwrap_or("AllReduce"), &reduction.span);
        if logged_until.is_none_or(|last| task.start <= last) {
            let place = Place::Stream(Some(reduction.stream.into()));
            device.add_collective(Some(place), &task, 0, Some(number << 32 | position));
        }
    }
}

/// The oldest logs count microseconds on a clock of their own. Beside other logs, the ticks that their
/// threads read place them.
fn add_ai_cpu(
    log: &Log<'_>,
    timed: &BTreeSet<&str>,
    needs_ticks: bool,
    device: &mut Device,
) -> Result<Problems, Error> {
    let timed: BTreeSet<_> = timed.iter().flat_map(|name| [*name, type_in_name(name)]).collect();
    log.scan(|blocks| {
        for run in blocks.iter().flatten() {
            let in_us = (run.start_us.saturating_mul(100), run.end_us.saturating_mul(100));
            let (start, end) = run.ticks.or(run.thread_ticks.filter(|_| needs_ticks)).unwrap_or(in_us);
            let name = run.name();
            let place = match timed.contains(&*name) {
                true => Place::Derived(format!("AI CPU {}", run.thread)),
                false => Place::AiCpu(run.thread.into()),
            };
            let times = [("dispatch_us", run.dispatch_us), ("total_us", run.total_us)];
            let attributes = &times.map(|(name, us)| (name, Value::Integer(us as i64)));
            device.add(place, RegionKind::Work, &Task { attributes, ..task(&name, &(start..end)) });
        }
        Ok(())
    })
}
