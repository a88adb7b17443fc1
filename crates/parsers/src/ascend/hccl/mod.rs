//! `hccl_info`: a folder for each communication operator, with a trace of each of its runs.

mod cost;
pub(super) mod run;
mod scalar;
pub(super) mod step_table;
mod table;
pub(super) mod traffic;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use proftool_trace::{ProblemKind, Problems};
use rayon::prelude::*;

pub use self::cost::{Cost, Link};
use self::run::Run;
pub use self::run::Transport;
use self::step_table::StepTable;
use self::table::{Figures, Table};
use super::discover::{self, is_operator_folder};
use super::outputs::Outputs;
use super::{Error, files, formulas};

/// The runs of one operator whose figures are in memory together.
const RUNS_AT_ONCE: usize = 4096;

const RUN_BETWEEN_STEPS: ProblemKind = ProblemKind::minor(
    "run_between_steps",
    "runs of an operator start between two steps, and count for the earlier",
    "check that the step trace is whole, and of this run and rank",
);
const TRANSFER_IN_NO_TIME: ProblemKind = ProblemKind::minor(
    "transfer_in_no_time",
    "bytes were moved in no time, so their link has no bandwidth and the file gives it 0",
    "judge bandwidth by larger transfers",
);
const OTHER_DEVICE: ProblemKind = ProblemKind::minor(
    "other_device",
    "runs were recorded on another device than the one asked for, and count all the same",
    "check the device's number, and that the folder is that of this rank",
);

/// Whose operators these are, and where their steps are listed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The rank, which is in the names of the step trace and of the table.
    pub rank: u32,
    /// The device. Runs that name another are reported.
    pub device: Option<u32>,
    /// The step trace, if it is not `step_trace_raw_RANK_detail_time.csv` in the output folder.
    pub step_trace: Option<PathBuf>,
}

impl Options {
    /// The options for a rank, on any device.
    pub fn new(rank: u32) -> Self {
        Self { rank, device: None, step_trace: None }
    }
}

/// A rank's communication. These figures are free of the faults that the table keeps.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The steps in which an operator ran, in the order of their numbers.
    pub steps: Vec<Step>,
    /// The operators, in the order of their folders' names.
    pub operators: Vec<Operator>,
    /// The table, if one was written.
    pub file: Option<PathBuf>,
    /// What was wrong with the input, and where the table's figures differ from these.
    pub problems: Problems,
}

/// The cost of one training step.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// Its number in the step trace.
    pub number: u64,
    /// What it cost.
    pub cost: Cost,
}

/// One communication operator.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operator {
    /// Its name in the step trace, or else that of its folder.
    pub name: String,
    /// Its part of each step in which it ran.
    pub steps: Vec<Step>,
}

impl Report {
    /// The cost of all steps together.
    pub fn total(&self) -> Cost {
        total(&self.steps)
    }
}

impl Operator {
    /// The cost of all its runs together.
    pub fn total(&self) -> Cost {
        total(&self.steps)
    }
}

fn total(steps: &[Step]) -> Cost {
    let mut total = Cost::default();
    steps.iter().for_each(|step| total.add(&step.cost));
    total
}

/// Reads an `hccl_info` folder, with the steps that the CSV file `step_trace` lists.
pub fn read(folder: impl AsRef<Path>, step_trace: impl AsRef<Path>) -> Result<Report, Error> {
    let mut problems = Problems::default();
    let steps = StepTable::read(step_trace.as_ref(), &mut problems)?;
    Ok(measure(folder.as_ref(), &steps, None, problems)?.0)
}

/// Reads the same, and writes MindSpore's `hccl_raw_RANK.csv` to `output_folder`.
pub fn write_table(
    folder: impl AsRef<Path>,
    output_folder: impl AsRef<Path>,
    options: &Options,
) -> Result<Report, Error> {
    let (folder, output_folder) = (folder.as_ref(), output_folder.as_ref());
    folder.read_dir().map_err(Error::io(folder))?;
    let default = || output_folder.join(StepTable::file_name(options.rank));
    let step_trace = options.step_trace.clone().unwrap_or_else(default);
    let mut outputs = Outputs::new(&table_path(output_folder, options.rank), [folder, &step_trace])?;
    if !step_trace.exists() {
        if !has_runs(folder) {
            return Err(no_runs(folder, &Problems::default()));
        }
        let reason = "the step trace is not there; name its file, or make it with `proftool ascend job`";
        return Err(Error::missing(&step_trace, reason));
    }
    let mut problems = Problems::default();
    let steps = StepTable::read(&step_trace, &mut problems)?;
    let report = stage_table(folder, output_folder, &steps, options, problems, &mut outputs)?;
    outputs.commit()?;
    Ok(report)
}

fn table_path(output_folder: &Path, rank: u32) -> PathBuf {
    output_folder.join(format!("hccl_raw_{rank}.csv"))
}

/// Adds the table to `outputs`.
pub(super) fn stage_table(
    folder: &Path,
    output_folder: &Path,
    steps: &StepTable,
    options: &Options,
    problems: Problems,
    outputs: &mut Outputs,
) -> Result<Report, Error> {
    let (mut report, table) = measure(folder, steps, options.device, problems)?;
    let path = table_path(output_folder, options.rank);
    outputs.add(&path, |out| table.write(out))?;
    table.report_faults(&report.steps, &path, &mut report.problems);
    formulas::report(report.operators.iter().map(|operator| &*operator.name), &path, &mut report.problems);
    report.file = Some(path);
    Ok(report)
}

fn measure(
    folder: &Path,
    step_table: &StepTable,
    device: Option<u32>,
    mut problems: Problems,
) -> Result<(Report, Table), Error> {
    let folders = operator_folders(folder)?;
    let sums: Vec<_> = folders.par_iter().map(|folder| Sums::of_folder(folder, step_table, device)).collect();
    let (mut operators, mut table) = (Vec::new(), Table::default());
    let mut costs: BTreeMap<u64, Cost> = BTreeMap::new();
    for (name, sums) in step_table.name_folders(&folders).into_iter().zip(sums) {
        let sums = sums?;
        problems.append(sums.problems);
        sums.costs.iter().for_each(|(&number, cost)| costs.entry(number).or_default().add(cost));
        table.add_operator(name.clone(), sums.figures);
        operators.push(Operator { name, steps: into_steps(sums.costs) });
    }
    if costs.is_empty() {
        return Err(no_runs(folder, &problems));
    }
    Ok((Report { steps: into_steps(costs), operators, file: None, problems }, table))
}

fn no_runs(folder: &Path, problems: &Problems) -> Error {
    let cause = problems.iter().next().map(|problem| format!(" ({problem})")).unwrap_or_default();
    let other = if has_runs(folder) { String::new() } else { discover::instead(folder) };
    let expected = "expected files like allReduce_1_1/iter1.trace";
    Error::missing(folder, format_args!("holds no run of an operator{cause}; {expected}{other}"))
}

fn has_runs(folder: &Path) -> bool {
    operator_folders(folder).is_ok_and(|folders| folders.iter().any(|folder| is_operator_folder(folder)))
}

/// The folders of the operators, in the order of their names.
pub(super) fn operator_folders(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut folders = files::list(folder)?.folders;
    folders.retain(|folder| !files::name(folder).starts_with('.'));
    Ok(folders)
}

fn into_steps(costs: BTreeMap<u64, Cost>) -> Vec<Step> {
    costs.into_iter().map(|(number, cost)| Step { number, cost }).collect()
}

/// An operator's runs, added up by step.
#[derive(Default)]
struct Sums {
    costs: BTreeMap<u64, Cost>,
    figures: BTreeMap<u64, Figures>,
    problems: Problems,
}

impl Sums {
    fn of_folder(folder: &Path, step_table: &StepTable, device: Option<u32>) -> Result<Self, Error> {
        let mut sums = Self::default();
        for paths in files::list(folder)?.files.chunks(RUNS_AT_ONCE) {
            let measure = |buffer: &mut Vec<u8>, path: &PathBuf| {
                let mut problems = Problems::default();
                let run = Run::read(path, buffer, &mut problems)?;
                Ok((run.map(|run| measure_run(&run, path, step_table, device, &mut problems)), problems))
            };
            // Floats are added in the order of the files, whichever was read first.
            for run in paths
                .par_iter()
                .with_min_len(16)
                .map_init(Vec::new, measure)
                .collect::<Vec<Result<_, Error>>>()
            {
                let (run, problems) = run?;
                sums.problems.append(problems);
                if let Some((step, cost, figures)) = run {
                    sums.costs.entry(step).or_default().add(&cost);
                    sums.figures.entry(step).or_default().add(&figures);
                }
            }
        }
        Ok(sums)
    }
}

fn measure_run(
    run: &Run,
    path: &Path,
    step_table: &StepTable,
    device: Option<u32>,
    problems: &mut Problems,
) -> (u64, Cost, Figures) {
    let step = step_table.step_at(run.start_us).unwrap_or_else(|earlier| {
        problems.add(RUN_BETWEEN_STEPS, || format!("{} (after step {earlier})", path.display()));
        earlier
    });
    if let Some((own, _)) = run.device.zip(device).filter(|&(own, asked)| own != u64::from(asked)) {
        problems.add(OTHER_DEVICE, || format!("{} (device {own})", path.display()));
    }
    let traffic = traffic::measure(&run.tasks, traffic::link_of);
    for link in traffic.iter().filter(|link| link.bytes > 0 && link.time_us == 0.0) {
        problems
            .add(TRANSFER_IN_NO_TIME, || format!("{}: link {}-{}", path.display(), link.ends.0, link.ends.1));
    }
    (step, Cost::of(run, &traffic), Figures::of(run, &traffic))
}
