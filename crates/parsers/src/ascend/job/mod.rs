//! A raw job folder: the step trace, the framework files and the HWTS log.

pub(super) mod framework;
pub(super) mod hwts;
pub(super) mod step_trace;
mod tables;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use proftool_trace::{ProblemKind, Problems};

use self::framework::Framework;
use self::hwts::Execution;
use self::step_trace::Step;
use super::hccl::step_table::StepTable;
use super::number::NS_PER_TICK;
use super::outputs::{Out, Outputs};
use super::slices::{self, HWTS_LOG, JOB_LOGS, STEP_LOG, Slices};
use super::{Error, Layout, aicpu, discover, files, formulas, hccl};

/// Each step has columns for the reductions of all steps, so a small log could make a huge table.
const MAX_ABSENT_REDUCTIONS: usize = 10_000_000;

const TABLE_LEFT_OUT: ProblemKind = ProblemKind::minor(
    "table_left_out",
    "tables were not written, for lack of what they need",
    "copy the whole job folder, with its data/",
);

/// How to write a job's tables.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The device, which is needed where a folder holds the files of several.
    pub device: Option<u32>,
    /// The number in the tables' names, if it is not that of the device.
    pub rank: Option<u32>,
    /// Whose tables to write. Without a choice, it is the tool of the job's own time.
    pub layout: Option<Layout>,
}

/// What a job held.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The tables that were written.
    pub files: Vec<PathBuf>,
    /// The number of complete training steps.
    pub steps: u64,
    /// The operators that ran on the AI cores, in the order of their first runs.
    pub operators: Vec<Operator>,
    /// What was wrong with the input.
    pub problems: Problems,
}

/// The time of one operator.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operator {
    /// The full name.
    pub name: String,
    /// The stream of its first task.
    pub stream: u32,
    /// How often that task ran.
    pub runs: u64,
    /// The time of all its tasks, in all runs.
    pub total_ns: u64,
}

/// One device's logs.
pub(super) struct Job {
    pub(super) framework: Framework,
    pub(super) hwts: Option<Slices>,
    step_trace: Option<Slices>,
}

impl Job {
    pub(super) fn open(folder: &Path, device: Option<u32>, problems: &mut Problems) -> Result<Self, Error> {
        Ok(Self {
            framework: Framework::read(folder, device, problems)?,
            hwts: Slices::find(folder, &HWTS_LOG, device)?,
            step_trace: Slices::find(folder, &[STEP_LOG], device)?,
        })
    }

    pub(super) fn steps(&self, problems: &mut Problems) -> Result<Vec<Step<'_>>, Error> {
        self.step_trace
            .as_ref()
            .map_or(Ok(Vec::new()), |log| step_trace::read(log, &self.framework, problems))
    }

    fn layout(&self) -> Layout {
        let has_later_name =
            self.hwts.as_ref().is_some_and(|log| files::name(log.path()).contains(HWTS_LOG[1]));
        if self.framework.is_binary || has_later_name { Layout::MindSpore } else { Layout::MindInsight }
    }
}

/// Writes every table that the logs in `folder` and its `data/` allow to `output_folder`.
pub fn write_tables(
    folder: impl AsRef<Path>,
    output_folder: impl AsRef<Path>,
    options: &Options,
) -> Result<Summary, Error> {
    let (folder, output_folder) = (folder.as_ref(), output_folder.as_ref());
    folder.read_dir().map_err(Error::io(folder))?;
    let hccl_info = folder.join("hccl_info");
    let outputs = Outputs::new(output_folder, [folder])?;
    let device = slices::choose_device(folder, &JOB_LOGS, options.device)?;
    let mut problems = Problems::default();
    let job = Job::open(folder, device, &mut problems)?;
    let mut writer = Writer {
        job: &job,
        folder: output_folder,
        rank: options.rank.or(device).unwrap_or(0),
        layout: options.layout.unwrap_or(job.layout()),
        outputs,
        problems,
    };
    writer.framework()?;
    let steps = writer.steps()?;
    let operators = writer.operator_times()?;
    if let Some(log) = aicpu::Log::find(folder, device, &job.framework.task_map)? {
        let path = writer.path("output_data_preprocess_aicpu_#.txt");
        writer
            .problems
            .append(aicpu::stage_table(&log, &path, options.layout, &mut writer.outputs)?.problems);
    }
    writer.hccl(&hccl_info, &steps)?;
    let (files, problems) = (writer.outputs.commit()?, writer.problems);
    if files.is_empty() && problems.is_empty() {
        let device = options.device.map(|device| format!(" of device {device}")).unwrap_or_default();
        let other = if options.device.is_none() { discover::instead(folder) } else { String::new() };
        let reason = format!(
            "no log{device} is here or in data/; looked for names with {}{other}",
            JOB_LOGS.join(", ")
        );
        return Err(Error::missing(folder, reason));
    }
    Ok(Summary { files, steps: steps.steps.len() as u64, operators, problems })
}

struct Writer<'a> {
    job: &'a Job,
    folder: &'a Path,
    rank: u32,
    layout: Layout,
    outputs: Outputs,
    problems: Problems,
}

impl Writer<'_> {
    /// The path of a table, with the rank in place of `#`.
    fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name.replace('#', &self.rank.to_string()))
    }

    fn add(&mut self, name: &str, write: impl FnOnce(&mut Out) -> std::io::Result<()>) -> Result<(), Error> {
        self.outputs.add(&self.path(name), write)
    }

    fn framework(&mut self) -> Result<(), Error> {
        let framework = &self.job.framework;
        if framework.nodes.is_empty() {
            return Ok(());
        }
        let texts = framework.nodes.iter().flat_map(|node| {
            let tensors = node.tensors.iter().flat_map(|it| [&it.role, &it.format, &it.data_type, &it.shape]);
            [&node.name, &node.kind].into_iter().chain(tensors)
        });
        let tasks = framework.task_map.names.values();
        formulas::report(texts.chain(tasks).map(String::as_str), self.folder, &mut self.problems);
        self.add("framework_raw_#.csv", |out| tables::write_nodes(out, framework))?;
        self.add("task_id_full_op_name.json", |out| tables::write_task_map(out, &framework.task_map))
    }

    fn steps(&mut self) -> Result<StepTable, Error> {
        let (steps, points) = (self.job.steps(&mut self.problems)?, &self.job.framework.points);
        let table = tables::StepColumns::new(&steps, self.layout);
        let reductions: usize = steps.iter().map(|step| step.reductions.len()).sum();
        if let Some(log) = &self.job.step_trace
            && steps.len().saturating_mul(table.reductions.len()) - reductions > MAX_ABSENT_REDUCTIONS
        {
            let reason = "its steps differ so much in their reductions that the table would be mostly zeros; copy the file again, as binary";
            return Err(Error::malformed(log.path(), reason));
        }
        if !steps.is_empty() {
            self.add(&StepTable::file_name(self.rank), |out| table.write(out))?;
        }
        if !points.is_empty() {
            self.add("step_trace_point_info.json", |out| tables::write_points(out, points))?;
        }
        let spans = steps.iter().map(|step| step.span.clone());
        Ok(StepTable::new((1..).zip(spans).collect(), table.reductions.into_values().collect()))
    }

    fn operator_times(&mut self) -> Result<Vec<Operator>, Error> {
        let Job { hwts: Some(log), framework, .. } = self.job else { return Ok(Vec::new()) };
        let path = self.path("output_format_data_hwts_#.txt");
        self.outputs.add_while_reading(&path, |out| tables::write_hwts(out, &path, log))?;
        let mut executions = Vec::new();
        hwts::each_execution(log, &framework.task_map, &mut self.problems, |execution| {
            executions.extend(execution.operator.map(|name| (name, execution)));
            Ok(())
        })?;
        if executions.is_empty() {
            self.leave_out("operator times need a task map that names the tasks in", log.path());
            return Ok(Vec::new());
        }
        executions.sort_by_key(|(_, execution)| execution.start);
        let (operators, layout) = (operators(&executions), self.layout);
        let times = tables::OperatorTimes::new(&operators, &executions);
        self.add("output_op_compute_time_#.txt", |out| times.write_means(out))?;
        self.add("output_timeline_data_#.txt", |out| times.write_timeline(out, layout))?;
        self.add("min_cycle_counter_#.txt", |out| times.write_origin(out, layout))?;
        self.add("aicore_intermediate_#_detail.csv", |out| times.write_details(out, &framework.nodes))?;
        self.add("aicore_intermediate_#_type.csv", |out| times.write_types(out, &framework.nodes))?;
        Ok(operators)
    }

    fn hccl(&mut self, folder: &Path, steps: &StepTable) -> Result<(), Error> {
        if hccl::operator_folders(folder)?.is_empty() {
            return Ok(());
        }
        if steps.steps.is_empty() {
            self.leave_out("the HCCL table needs a step trace for", folder);
            return Ok(());
        }
        let (options, problems) = (hccl::Options::new(self.rank), std::mem::take(&mut self.problems));
        self.problems =
            hccl::stage_table(folder, self.folder, steps, &options, problems, &mut self.outputs)?.problems;
        Ok(())
    }

    fn leave_out(&mut self, reason: &str, input: &Path) {
        self.problems.add(TABLE_LEFT_OUT, || format!("{reason} {}", input.display()));
    }
}

fn operators(executions: &[(&str, Execution<'_>)]) -> Vec<Operator> {
    let mut by_name = IndexMap::new();
    for &(name, Execution { stream, task, ticks, .. }) in executions {
        let new = || (Operator { name: name.into(), stream, runs: 0, total_ns: 0 }, task);
        let (operator, first_task) = by_name.entry(name).or_insert_with(new);
        operator.runs += u64::from(operator.stream == stream && *first_task == task);
        operator.total_ns = operator.total_ns.saturating_add(ticks.saturating_mul(NS_PER_TICK));
    }
    by_name.into_values().map(|(operator, _)| operator).collect()
}
