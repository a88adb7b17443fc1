//! The log of the tasks that ran on a device's AI CPU.

mod binary;
mod log;
mod table;
mod text;

use std::borrow::Cow;
use std::io::Seek;
use std::path::{Path, PathBuf};

use proftool_trace::Problems;
use rustc_hash::FxHashMap;

pub(super) use self::log::Log;
use self::table::Writer;
use super::outputs::{Out, Outputs};
use super::{Error, Layout, TaskMap, formulas, slices};

/// One run of an operator on the AI CPU.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Task {
    /// The log's own bytes, which the tables escape.
    pub(super) name: Vec<u8>,
    /// The start of the run, in microseconds on the device's clock.
    pub start_us: u64,
    /// Its end.
    pub end_us: u64,
    /// The start and the end in ticks of 10 ns, which the oldest logs lack.
    pub ticks: Option<(u64, u64)>,
    /// The time from the driver's receipt of the task to its start.
    pub dispatch_us: u64,
    /// The time from that receipt to the end of all work on the task.
    pub total_us: u64,
    /// In a log without those, the ticks that the thread read before and after the run.
    pub(super) thread_ticks: Option<(u64, u64)>,
    /// The thread that ran it.
    pub thread: u32,
    /// The stream and the task id, which only binary logs have.
    pub stream_and_task: Option<(u16, u16)>,
}

impl Task {
    /// The operator. In a binary log it is `STREAM_TASK` unless the task map names it.
    pub fn name(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.name)
    }
}

/// How to read a log and write its table.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The device, which is needed where a folder holds the slices of several.
    pub device: Option<u32>,
    /// The names of the tasks in a binary log.
    pub task_map: TaskMap,
    /// The layout of the table. Without one, it is that of the tool that could read the log.
    pub layout: Option<Layout>,
}

/// The rows of a log.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Table {
    /// The tasks, in the order of the log.
    pub tasks: Vec<Task>,
    /// What was wrong with the log.
    pub problems: Problems,
}

/// What a log held.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The table, unless the log had no rows and none was written.
    pub file: Option<PathBuf>,
    /// The tasks by name, the longest total first.
    pub operators: Vec<Operator>,
    /// What was wrong with the log.
    pub problems: Problems,
}

/// All tasks of one name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operator {
    /// The name.
    pub name: String,
    /// The number of tasks.
    pub calls: u64,
    /// The sum of their [`Task::total_us`].
    pub total_us: u64,
    /// The sum of their [`Task::dispatch_us`].
    pub dispatch_us: u64,
}

/// Reads the log in `folder` or in its `data/`. Gives `None` if there is none, or no such folder.
pub fn read(folder: impl AsRef<Path>, options: &Options) -> Result<Option<Table>, Error> {
    let Some(log) = find(folder.as_ref(), options)? else { return Ok(None) };
    let mut tasks = Vec::new();
    let problems = log.scan(|blocks| {
        tasks.extend(blocks.into_iter().flatten());
        Ok(())
    })?;
    Ok(Some(Table { tasks, problems }))
}

/// Writes MindSpore's table of that log to `output`, in memory that does not depend on its length.
/// Gives `None`, and writes nothing, if there is no log.
pub fn write_table(
    folder: impl AsRef<Path>,
    output: impl AsRef<Path>,
    options: &Options,
) -> Result<Option<Summary>, Error> {
    let (folder, output) = (folder.as_ref(), output.as_ref());
    let Some(log) = find(folder, options)? else { return Ok(None) };
    let mut outputs = Outputs::new(output, [folder].into_iter().chain(options.task_map.path.as_deref()))?;
    let summary = stage_table(&log, output, options.layout, &mut outputs)?;
    outputs.commit()?;
    Ok(Some(summary))
}

fn find<'a>(folder: &Path, options: &'a Options) -> Result<Option<Log<'a>>, Error> {
    Log::find(folder, slices::choose_device(folder, &slices::AI_CPU_LOG, options.device)?, &options.task_map)
}

/// Adds a log's table to `outputs`, if it has rows.
pub(super) fn stage_table(
    log: &Log<'_>,
    path: &Path,
    layout: Option<Layout>,
    outputs: &mut Outputs,
) -> Result<Summary, Error> {
    let first_tasks = log.first_tasks()?;
    let Some(first) = first_tasks.first() else {
        return Ok(Summary { problems: log.scan(|_| Ok(()))?, ..Summary::default() });
    };
    // MindInsight read the logs that have no ticks, and MindSpore the others.
    let readers_layout = if first.ticks.is_some() { Layout::MindSpore } else { Layout::MindInsight };
    let mut table = Writer::new(layout.unwrap_or(readers_layout), &first_tasks);
    outputs.add_while_reading(path, |out| {
        let summary = write_rows(log, &mut table, out, path)?;
        let Some(mut wider) = table.again() else { return Ok(summary) };
        out.rewind().and_then(|()| out.get_ref().set_len(0)).map_err(Error::io(path))?;
        write_rows(log, &mut wider, out, path)
    })
}

fn write_rows(log: &Log<'_>, table: &mut Writer, out: &mut Out, path: &Path) -> Result<Summary, Error> {
    let mut totals = Totals::default();
    table.begin(out).map_err(Error::io(path))?;
    let mut problems = log.scan(|blocks| {
        let add = || blocks.iter().flatten().for_each(|task| totals.add(task));
        rayon::join(|| table.rows(&blocks, out), add).0.map_err(Error::io(path))
    })?;
    table.end(out).map_err(Error::io(path))?;
    let operators = totals.into_sorted();
    formulas::report(operators.iter().map(|operator| &*operator.name), path, &mut problems);
    Ok(Summary { file: Some(path.into()), operators, problems })
}

#[derive(Default)]
struct Totals(FxHashMap<Vec<u8>, Operator>);

impl Totals {
    fn add(&mut self, task: &Task) {
        let Some(operator) = self.0.get_mut(&task.name) else {
            self.0.insert(task.name.clone(), Operator { name: task.name().into(), ..Operator::default() });
            return self.add(task);
        };
        operator.calls += 1;
        operator.total_us = operator.total_us.saturating_add(task.total_us);
        operator.dispatch_us = operator.dispatch_us.saturating_add(task.dispatch_us);
    }

    fn into_sorted(self) -> Vec<Operator> {
        let mut operators: Vec<_> = self.0.into_values().collect();
        operators.sort_by(|left, right| right.total_us.cmp(&left.total_us).then(left.name.cmp(&right.name)));
        operators
    }
}
