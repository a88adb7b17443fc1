//! The log of the hardware task scheduler: when each task started and ended.

use byteorder::{ByteOrder, LittleEndian as Le};
use proftool_trace::{ProblemKind, Problems};
use rustc_hash::FxHashMap;

use crate::ascend::slices::Slices;
use crate::ascend::{Error, TaskMap};

const UNFINISHED_TASK: ProblemKind = ProblemKind::minor(
    "unfinished_task",
    "runs of operators lack their start or their end in the HWTS log, and are left out",
    "expect this at the ends of the log; elsewhere, look for missing slices",
);

const TASK_START: u8 = 0;
const TASK_END: u8 = 1;
const BLOCK_COUNTERS: u8 = 4;

#[derive(Clone, Copy)]
pub(in crate::ascend) struct Record {
    /// From 0: the start and end of a task, the start and end of a block, and a block's counters.
    pub(in crate::ascend) kind: u8,
    pub(in crate::ascend) counter: u8,
    pub(in crate::ascend) core: u8,
    pub(in crate::ascend) block: u16,
    pub(in crate::ascend) task: u32,
    pub(in crate::ascend) stream: u32,
    pub(in crate::ascend) ticks: u64,
}

pub(in crate::ascend) fn each_record(
    log: &Slices,
    problems: &mut Problems,
    mut visit: impl FnMut(Record) -> Result<(), Error>,
) -> Result<(), Error> {
    log.each_record(problems, |bytes: &[u8; 64]| {
        let kind = bytes[0] & 7;
        if kind <= BLOCK_COUNTERS {
            visit(Record {
                kind,
                counter: bytes[0] >> 4,
                core: bytes[1],
                block: Le::read_u16(&bytes[4..]),
                task: Le::read_u16(&bytes[6..]).into(),
                stream: Le::read_u32(&bytes[16..]),
                ticks: Le::read_u64(&bytes[if kind == BLOCK_COUNTERS { 24 } else { 8 }..]),
            })?;
        }
        Ok(kind <= BLOCK_COUNTERS)
    })
}

/// One run of a task.
#[derive(Clone, Copy)]
pub(in crate::ascend) struct Execution<'a> {
    /// Tasks that the map does not name belong to the runtime or to a communication operator.
    pub(in crate::ascend) operator: Option<&'a str>,
    pub(in crate::ascend) stream: u32,
    pub(in crate::ascend) task: u32,
    pub(in crate::ascend) start: u64,
    pub(in crate::ascend) ticks: u64,
}

/// Pairs each start with the end of the same task on the same stream, whatever lies between.
pub(in crate::ascend) fn each_execution<'a>(
    log: &Slices,
    task_map: &'a TaskMap,
    problems: &mut Problems,
    mut visit: impl FnMut(Execution<'a>) -> Result<(), Error>,
) -> Result<(), Error> {
    let (mut open, mut halves) = (FxHashMap::default(), Problems::default());
    let mut report = |(stream, task), ticks| {
        if let Some(name) = task_map.get(stream, task) {
            halves.add(UNFINISHED_TASK, || format!("{}: `{name}` at tick {ticks}", log.path().display()));
        }
    };
    each_record(log, problems, |Record { kind, stream, task, ticks, .. }| {
        if kind == TASK_START {
            open.insert((stream, task), ticks).inspect(|&earlier| report((stream, task), earlier));
        } else if kind == TASK_END {
            match open.remove(&(stream, task)).filter(|&start| start <= ticks) {
                Some(start) => {
                    let operator = task_map.get(stream, task);
                    visit(Execution { operator, stream, task, start, ticks: ticks - start })?;
                }
                None => report((stream, task), ticks),
            }
        }
        Ok(())
    })?;
    let mut open: Vec<_> = open.into_iter().collect();
    open.sort_unstable();
    open.into_iter().for_each(|(task, ticks)| report(task, ticks));
    problems.append(halves);
    Ok(())
}
