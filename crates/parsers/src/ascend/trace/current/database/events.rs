//! `ascend_pytorch_profiler_N.db` and its like: the device's tasks and the host's calls.

use std::collections::HashMap;

use proftool_trace::{Link, ProblemKind, RegionKind};
use rusqlite::Row;
use rustc_hash::FxHashSet;

use super::{Database, integer, text, time};
use crate::ascend::Error;
use crate::ascend::trace::current::kernels::add_kernel;
use crate::ascend::trace::device::{Device, Place, Task};
use crate::meaning::{size_of_type, source_position};

/// The types of `PYTORCH_API` that are no operators.
const QUEUE: u64 = 50_002;
const FRAME: u64 = 50_003;
const MARK: u64 = 50_004;

const UNTIMED_RECORD: ProblemKind = ProblemKind::minor(
    "untimed_record",
    "rows of a database have no start or no end, and are left out",
    "expect this of calls that were open when the profiler started or stopped",
);

/// The calls that share a connection. Two are an arrow, as from a forward operator to its backward one.
#[derive(Default)]
struct Ends {
    count: u64,
    has_started: bool,
}

impl Ends {
    fn next(&mut self, id: u64) -> Option<Link> {
        let has_started = std::mem::replace(&mut self.has_started, true);
        (self.count > 1).then_some(if has_started { Link::FlowEnd(id) } else { Link::FlowStart(id) })
    }
}

impl Database<'_> {
    pub(in super::super) fn add_events(&self, device: &mut Device, needs_host: bool) -> Result<(), Error> {
        if !self.0.has("STRING_IDS") {
            return Err(Error::malformed(
                self.0.path,
                "is no database of Ascend's profiler: it has no table STRING_IDS",
            ));
        }
        let mut unlaunched = self.add_device_work(device)?;
        if needs_host {
            self.add_framework_calls(device, &mut unlaunched)?;
            self.add_runtime_calls(device, &mut unlaunched)?;
        }
        self.each(&["STEP_TIME"], "SELECT id, startNs, endNs FROM STEP_TIME", |row| {
            if let (Some(number), Some(start), Some(end)) = (integer(row, 0), time(row, 1), time(row, 2)) {
                device.add_step(number, start..=end);
            }
        })
    }

    /// Visits the rows of a query whose columns begin with a name, a start and an end.
    fn each_task(
        &self,
        tables: &[&str],
        query: &str,
        device: &mut Device,
        mut visit: impl FnMut(Task<'_>, &Row<'_>, &mut Device),
    ) -> Result<(), Error> {
        self.each(tables, query, |row| {
            match time(row, 1).zip(time(row, 2)).filter(|(start, end)| start <= end) {
                Some((start, end)) => visit(Task::new(text(row, 0), start, end), row, device),
                None => {
                    let place = || format!("{}: `{}` in {}", self.0.path.display(), text(row, 0), tables[0]);
                    device.store.problems.add(UNTIMED_RECORD, place);
                }
            }
        })
    }

    /// Gives the ids that connect this work to the calls that launched it.
    fn add_device_work(&self, device: &mut Device) -> Result<FxHashSet<u64>, Error> {
        let mut connections = FxHashSet::default();
        let mut execution =
            |row: &Row<'_>| integer(row, 3).inspect(|&id| _ = connections.insert(id)).map(Link::Execution);

        // The other tasks are events, and the parts of collectives.
        let query = "SELECT value, startNs, endNs, connectionId, streamId FROM TASK \
            JOIN COMPUTE_TASK_INFO info USING (globalTaskId) LEFT JOIN STRING_IDS ON id = info.name";
        self.each_task(&["TASK", "COMPUTE_TASK_INFO"], query, device, |task, row, device| {
            add_kernel(
                Place::Stream(integer(row, 4)),
                &Task { links: execution(row).as_slice(), ..task },
                device,
            );
        })?;
        let query = "SELECT value, startNs, endNs, connectionId, streamId FROM TASK \
            JOIN STRING_IDS ON id = taskType WHERE value LIKE 'MEMCPY%'";
        self.each_task(&["TASK"], query, device, |task, row, device| {
            let link = execution(row);
            device.add(
                Place::Stream(integer(row, 4)),
                RegionKind::Memory,
                &Task { links: link.as_slice(), ..task },
            );
        })?;

        let mut sizes = HashMap::new();
        self.each(&["ENUM_HCCL_DATA_TYPE"], "SELECT id, name FROM ENUM_HCCL_DATA_TYPE", |row| {
            sizes.insert(integer(row, 0), size_of_type(text(row, 1)).unwrap_or(0));
        })?;
        let query = "SELECT value, startNs, endNs, connectionId, count, dataType FROM COMMUNICATION_OP \
            LEFT JOIN STRING_IDS ON id = opName";
        self.each_task(&["COMMUNICATION_OP"], query, device, |task, row, device| {
            let size = sizes.get(&integer(row, 5)).copied().unwrap_or(0);
            let bytes = integer(row, 4).unwrap_or(0).saturating_mul(size);
            device.add_collective(None, &Task { links: execution(row).as_slice(), ..task }, bytes, None);
        })?;
        Ok(connections)
    }

    fn add_framework_calls(&self, device: &mut Device, unlaunched: &mut FxHashSet<u64>) -> Result<(), Error> {
        let (mut connections, mut arrows) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Ends>::new());
        self.each(&["CONNECTION_IDS"], "SELECT id, connectionId FROM CONNECTION_IDS", |row| {
            if let Some(id) = integer(row, 1) {
                connections.entry(integer(row, 0)).or_default().push(id);
                arrows.entry(id).or_default().count += 1;
            }
        })?;
        let query = "SELECT value, startNs, endNs, connectionId, globalTid, type FROM PYTORCH_API api \
            LEFT JOIN STRING_IDS ON id = name ORDER BY CAST(startNs AS INTEGER), api.rowid";
        self.each_task(&["PYTORCH_API"], query, device, |task, row, device| {
            let kind = match integer(row, 5) {
                Some(QUEUE) => RegionKind::Runtime,
                Some(FRAME) => RegionKind::Frame,
                Some(MARK) => RegionKind::Annotation,
                _ if task.name.starts_with("ProfilerStep#") => RegionKind::Annotation,
                _ => RegionKind::Work,
            };
            if let Some((file, line)) = source_position(task.name).filter(|_| kind == RegionKind::Frame) {
                let region = device.store.region(task.name, kind);
                let region = device.store.region_mut(region);
                region.file.get_or_insert_with(|| file.into());
                region.line = Some(line);
            }
            let link = |&id: &u64| match kind == RegionKind::Work && unlaunched.remove(&id) {
                true => Some(Link::Launch(id)),
                false => arrows.get_mut(&id)?.next(id),
            };
            let links =
                &Vec::from_iter(connections.get(&integer(row, 3)).into_iter().flatten().filter_map(link));
            device.add(thread(row), kind, &Task { links, ..task });
        })
    }

    /// A call into CANN is the launch of work that no operator of the framework has claimed.
    fn add_runtime_calls(&self, device: &mut Device, unlaunched: &mut FxHashSet<u64>) -> Result<(), Error> {
        let query = "SELECT value, startNs, endNs, connectionId, globalTid, type FROM CANN_API \
            LEFT JOIN STRING_IDS ON id = name";
        self.each_task(&["CANN_API"], query, device, |task, row, device| {
            let kind = if task.name.contains("Synchronize") { RegionKind::Wait } else { RegionKind::Runtime };
            let launch = integer(row, 3).filter(|id| unlaunched.remove(id)).map(Link::Launch);
            // The names are those of the timeline, so that runs compare whichever way they were exported.
            let layer = match integer(row, 5) {
                Some(20_000) => "AscendCL",
                Some(15_000) => "Model",
                Some(10_000) => "Node",
                Some(5_500) => "HCCL",
                _ => "Runtime",
            };
            let name = &format!("{layer}@{}", task.name);
            device.add(thread(row), kind, &Task { name, links: launch.as_slice(), ..task });
        })
    }
}

/// The high half of the fifth column is the process.
fn thread(row: &Row<'_>) -> Place {
    Place::Thread(integer(row, 4).unwrap_or(0) & u64::from(u32::MAX))
}
