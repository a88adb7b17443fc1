//! How a program scales, and what stops it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use proftool_analysis::{self as analysis, Basis, Efficiency, ScaledRun, ScalingLoss, TimedPath};
use proftool_report::{Block, Panel, Plot, Series, Unit};
use proftool_trace::Problems;
use serde::{Serialize, Serializer};

use super::diff::summarise;
use super::places::OUTSIDE;
use super::trace::Analysed;
use crate::options::Top;
use crate::output::problems::{self, ProblemsAndNotes};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Table, units};
use crate::{Answer, Error, Options};

/// A region that loses less of the largest run's time limits nothing.
const MIN_LOSS_SHARE: f64 = 0.01;
const LIMITERS: &str = "What does not scale, on the rank that has most of it and without waiting";

/// How the problem changes with the number of ranks and threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProblemSize {
    /// Strong scaling: the time should shrink.
    #[default]
    Fixed,
    /// Weak scaling: the time should stay the same.
    Growing,
}

#[derive(Serialize)]
struct Json<'a> {
    is_weak: bool,
    is_per_step: bool,
    text: String,
    runs: Table<'a, ScaledRun>,
    limiters: Table<'a, ScalingLoss<String>>,
    #[serde(flatten)]
    problems: ProblemsAndNotes<'a>,
}

/// The answer of [`scaling`].
pub struct Scaling {
    result: analysis::Scaling<String>,
    paths: Vec<PathBuf>,
    is_weak: bool,
    problems: Problems,
    top: Top,
}

/// How does the program scale? Each path is one run, and they may come in any order.
pub fn scaling(paths: &[impl AsRef<Path>], size: ProblemSize, options: &Options) -> Result<Scaling, Error> {
    let runs = paths.iter().map(|path| summarise(path.as_ref(), options)).collect::<Result<Vec<_>, _>>()?;
    Scaling::new(&Vec::from_iter(&runs), size, options)
}

/// The smallest and the largest run that are whole, if they differ in size.
fn ends(runs: &[ScaledRun]) -> Option<[&ScaledRun; 2]> {
    let mut whole = runs.iter().filter(|run| run.speedup.is_some());
    Some([whole.next()?, whole.next_back()?]).filter(|[first, last]| first.worker_count < last.worker_count)
}

impl Scaling {
    pub(crate) fn new(
        runs: &[&Analysed<analysis::Summary>],
        size: ProblemSize,
        options: &Options,
    ) -> Result<Self, Error> {
        let name = |input: usize, path: &TimedPath| {
            let region = runs[input].places().named(&path.regions);
            Some(region.map_or(OUTSIDE, |region| &runs[input].definitions[region].name).to_owned())
        };
        let inputs = Vec::from_iter(runs.iter().map(|run| (&run.definitions, &run.outcome)));
        let is_weak = size == ProblemSize::Growing;
        let mut result = analysis::Scaling::new(&inputs, is_weak, name);
        let paths = Vec::from_iter(runs.iter().map(|run| run.paths[0].clone()));
        let largest = ends(&result.runs).ok_or(Error::OneSize)?[1].time_ns;
        result.limiters.retain(|loss| units::share(loss.lost_ns, largest) >= MIN_LOSS_SHARE);
        let mut problems = Problems::default();
        for (path, run) in paths.iter().zip(runs) {
            problems::add_of_run(&mut problems, &path.display().to_string(), &run.outcome.problems);
        }
        Ok(Self { result, paths, is_weak, problems, top: options.top() })
    }

    pub(crate) fn panel(&self) -> Panel {
        let whole =
            || self.result.runs.iter().filter_map(|run| Some([run.worker_count as f64, run.speedup?]));
        let smallest = whole().next().map_or(1.0, |[size, _]| size);
        let perfect = whole().map(|[size, _]| [size, size / smallest]).collect();
        let series = vec![
            Series { name: "Measured".into(), points: whole().collect(), ..Series::default() },
            Series { name: "Perfect".into(), points: perfect, is_reference: true, ..Series::default() },
        ];
        let x = (if self.has_teams() { "Threads" } else { "Ranks" }, Unit::Count);
        let (speedup, premise) = match self.is_weak {
            true => ("Scaled speed-up", "The problem is taken to grow with the size."),
            false => ("Speed-up", "The problem is taken to be the same in all runs, as in strong scaling."),
        };
        let plot = Plot { x, y: (speedup, Unit::Ratio), series };
        let mut blocks = vec![Block::Plot(plot), self.runs().to_block(), Block::Text(premise.into())];
        if !self.result.limiters.is_empty() {
            blocks.extend([Block::Heading(LIMITERS.into()), self.limiters().to_block()]);
        }
        Panel { title: String::new(), blocks }
    }

    fn is_per_step(&self) -> bool {
        self.result.basis == Basis::Step
    }

    fn has_teams(&self) -> bool {
        self.result.runs.iter().any(|run| run.worker_count != run.rank_count)
    }

    pub(crate) fn verdict(&self) -> String {
        let Some([first, last]) = ends(&self.result.runs) else { return String::new() };
        let (speedup, efficiency) = (last.speedup.unwrap_or(0.0), last.efficiency.unwrap_or(0.0));
        let mut text = format!(
            "From {} to {} {}, the {} is {speedup:.2}: an efficiency of {}.",
            first.worker_count,
            last.worker_count,
            if self.has_teams() { "threads" } else { "ranks" },
            if self.is_weak { "scaled speed-up" } else { "speed-up" },
            units::percent(efficiency),
        );
        let lost_ns = ((1.0 - efficiency) * last.time_ns as f64) as u64;
        if units::share(lost_ns, last.time_ns) >= MIN_LOSS_SHARE {
            let what = if self.is_per_step() { "Its median step" } else { "It" };
            text += &format!(" {what} takes {} longer than with perfect scaling.", units::time(lost_ns));
            if let Some(worst) = self.result.limiters.first() {
                text += &format!(" `{}` loses most: {}.", worst.key, units::time(worst.lost_ns));
            }
            if 2 * self.result.limiters.iter().map(|loss| u128::from(loss.lost_ns)).sum::<u128>()
                < lost_ns.into()
            {
                text += " Most of the loss is waiting, which a summary of the largest run explains.";
            }
        }
        for (run, kind) in self.result.runs.iter().filter_map(|run| Some((run, run.gap?))) {
            text += &format!(
                " {} is cut off or partial (`{kind}`), and has no speed-up.",
                self.paths[run.input].display()
            );
        }
        text
    }

    fn runs(&self) -> Table<'_, ScaledRun> {
        let title_if = |is_shown: bool, title| if is_shown { title } else { "" };
        let path = |run: &ScaledRun| Cell::text(self.paths[run.input].to_string_lossy());
        let mut table = Table::new(&self.result.runs)
            .column("path", "", path)
            .column("ranks", "Ranks", |run| Cell::Count(run.rank_count as u64))
            .column("threads", title_if(self.has_teams(), "Threads"), |run| {
                Cell::Count(run.worker_count as u64)
            })
            .column("duration_ns", title_if(!self.is_per_step(), "Time"), |run| Cell::Time(run.run_ns))
            .column("step_ns", title_if(self.is_per_step(), "Step"), |run| {
                self.is_per_step().then_some(Cell::Time(run.time_ns))
            })
            .column("speedup", "Speed-up", |run| run.speedup.map(Cell::Amount));
        fn factor(run: &ScaledRun, pick: fn(Efficiency) -> Option<f64>) -> Option<f64> {
            run.factors.and_then(pick)
        }
        type Pick = fn(&ScaledRun) -> Option<f64>;
        let shares: [(&str, &str, Pick); 8] = [
            ("efficiency", "Efficiency", |run| run.efficiency),
            ("parallel_efficiency", "Parallel", |run| factor(run, |all| Some(all.parallel))),
            ("load_balance", "Balance", |run| factor(run, |all| Some(all.load_balance))),
            ("communication_efficiency", "", |run| factor(run, |all| Some(all.communication))),
            ("serialisation_efficiency", "Serialisation", |run| factor(run, |all| all.serialisation())),
            ("transfer_efficiency", "Transfer", |run| factor(run, |all| all.transfer)),
            ("thread_efficiency", title_if(self.has_teams(), "In teams"), |run| {
                factor(run, |all| all.threads)
            }),
            ("computation_scaling", "Computation", |run| run.computation),
        ];
        for (expendability, (key, title, pick)) in (0..).zip(shares) {
            table = table.column(key, title, move |run| pick(run).map(Cell::Percent)).optional(expendability);
        }
        table
    }

    fn limiters(&self) -> Table<'_, ScalingLoss<String>> {
        Table::new(&self.result.limiters)
            .column("region", "", |loss| Cell::text(&loss.key))
            .column("lost_ns", "Lost", |loss| Cell::Time(loss.lost_ns))
            .column("smallest_ns", "Smallest run", |loss| Cell::Time(loss.time_ns[0]))
            .column("largest_ns", "Largest run", |loss| Cell::Time(loss.time_ns[1]))
            .column("", "Region", |loss| Cell::text(&loss.key))
    }
}

impl Serialize for Scaling {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let json = Json {
            is_weak: self.is_weak,
            is_per_step: self.is_per_step(),
            text: self.verdict(),
            runs: self.runs(),
            limiters: self.limiters(),
            problems: ProblemsAndNotes::new(&self.problems),
        };
        json.serialize(serializer)
    }
}

impl Answer for Scaling {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        write_paragraph(out, "", &self.verdict())?;
        writeln!(out)?;
        self.runs().write_terminal(out)?;
        if self.result.limiters.is_empty() {
            return Ok(());
        }
        writeln!(out, "\n{LIMITERS}")?;
        self.top.write(out, self.limiters())
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        self.runs().write_csv(out)
    }

    fn warnings(&self) -> Vec<String> {
        problems::warnings(&self.problems)
    }
}
