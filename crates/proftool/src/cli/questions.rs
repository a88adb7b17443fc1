//! The arguments of each question about a trace, and the options that they stand for.

use std::io::Write;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, ValueEnum};

use super::arguments::{ResourceArgs, ScopeArgs, TraceArgs};
use super::print::Format;
use super::values::{percentage, rank_range};
use crate::options::DEFAULT_TOP;
use crate::{Answer, By, Change, Error, Options, Sort};

#[derive(Args)]
pub(crate) struct Summary {
    #[command(flatten)]
    trace: TraceArgs,

    /// Exit with 1 if a fault costs more than this share of the run, as in 10%
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_above: Option<f64>,

    /// Name no source file whose path contains this, as in transformers/
    #[arg(long, value_name = "TEXT")]
    library_path: Vec<String>,
}

impl Summary {
    pub(super) fn run(self, out: &mut dyn Write) -> Result<ExitCode> {
        let Self { trace, fail_above, library_path: library_paths } = self;
        let summary =
            crate::summary(&trace.paths, &Options { fail_above, library_paths, ..trace.scope.options()? })?;
        // The text lists the problems too, so they need no warning.
        match trace.format == Format::Table {
            true => trace.format.print_alone(out, &summary),
            false => trace.format.print(out, &summary),
        }
    }
}

/// How much of a long table to show.
#[derive(Args)]
struct TopArgs {
    /// Rows to show in a table, or 0 for all; JSON and CSV always have all
    #[arg(long, value_name = "N", default_value_t = DEFAULT_TOP)]
    top: usize,
}

impl TopArgs {
    fn options(&self, scope: &ScopeArgs, by: Option<By>) -> Result<Options> {
        Ok(Options { by, top: Some(self.top), ..scope.options()? })
    }
}

#[derive(Args)]
pub(crate) struct Listing {
    #[command(flatten)]
    trace: TraceArgs,

    #[command(flatten)]
    top: TopArgs,
}

impl Listing {
    pub(super) fn run<A: Answer>(
        &self,
        out: &mut dyn Write,
        question: impl FnOnce(&[PathBuf], &Options) -> Result<A, Error>,
    ) -> Result<ExitCode> {
        self.trace.ask(out, self.top.options(&self.trace.scope, None)?, question)
    }
}

#[derive(Args)]
pub(crate) struct Profile {
    /// Show call paths
    #[arg(long)]
    tree: bool,

    /// Show a row for each region on each rank
    #[arg(long, conflicts_with = "tree")]
    per_rank: bool,

    /// Show a row for each kernel, with the operator and the source line that launched it
    #[arg(long, conflicts_with_all = ["tree", "per_rank"])]
    kernels: bool,

    /// What a row stands for, in a trace with accelerators
    #[arg(long, value_enum, conflicts_with_all = ["tree", "per_rank", "kernels"])]
    by: Option<ProfileRows>,

    /// Only rows with a name or file that contains this, in any case; * and ? are wildcards
    #[arg(long, value_name = "TEXT", conflicts_with = "tree")]
    filter: Option<String>,

    /// The order of the rows
    #[arg(long, value_enum, default_value_t = Order::Time, conflicts_with = "tree")]
    sort: Order,

    /// The rows that a table shows, or 0 for all; JSON and CSV always have all
    /// [default: 40, or 15 where host and device have tables of their own]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// Charge kernels to no source file whose path contains this, as in transformers/
    #[arg(long, value_name = "TEXT")]
    library_path: Vec<String>,

    #[command(flatten)]
    trace: TraceArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum ProfileRows {
    /// A class of nn.Module
    Module,
    /// An operator with the shapes of its inputs, and the rate that it achieves
    Shape,
    /// Matrix products, attention, convolutions, elementwise work and so on
    Class,
    /// A place at which the host waits for the device
    Sync,
    /// A range of record_function or the like
    Annotation,
}

#[derive(Clone, Copy, ValueEnum)]
enum Order {
    /// Exclusive, device or blocked time
    Time,
    /// Time with what is nested inside
    Inclusive,
    /// Calls or kernels
    Calls,
    /// The name
    Name,
    /// Operations or bytes a second, with --by shape
    Rate,
}

impl Profile {
    pub(super) fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let flags = [(self.tree, By::CallPath), (self.per_rank, By::Rank), (self.kernels, By::Kernel)];
        let rows = self.by.map(|rows| match rows {
            ProfileRows::Module => By::Module,
            ProfileRows::Shape => By::Shape,
            ProfileRows::Class => By::Class,
            ProfileRows::Sync => By::Sync,
            ProfileRows::Annotation => By::Annotation,
        });
        let by = rows.or(flags.into_iter().find_map(|(is_given, by)| is_given.then_some(by)));
        let sort = match self.sort {
            Order::Time => Sort::Time,
            Order::Inclusive => Sort::Inclusive,
            Order::Calls => Sort::Calls,
            Order::Name => Sort::Name,
            Order::Rate => Sort::Rate,
        };
        let (top, filter, library_paths) = (self.top, self.filter.clone(), self.library_path.clone());
        let options = Options { by, top, filter, sort, library_paths, ..self.trace.scope.options()? };
        self.trace.ask(out, options, crate::profile)
    }
}

#[derive(Args)]
pub(crate) struct Memory {
    #[command(flatten)]
    listing: Listing,

    /// Name no source file whose path contains this, as in transformers/
    #[arg(long, value_name = "TEXT")]
    library_path: Vec<String>,
}

impl Memory {
    pub(super) fn run(self, out: &mut dyn Write) -> Result<ExitCode> {
        let Self { listing: Listing { trace, top }, library_path: library_paths } = self;
        trace.ask(out, Options { library_paths, ..top.options(&trace.scope, None)? }, crate::memory)
    }
}

#[derive(Args)]
pub(crate) struct Breakdown {
    #[command(flatten)]
    trace: TraceArgs,

    /// A row for each training step of each rank
    #[arg(long)]
    per_step: bool,
}

impl Breakdown {
    pub(super) fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let by = self.per_step.then_some(By::Step);
        self.trace.ask(out, Options { by, ..self.trace.scope.options()? }, crate::breakdown)
    }
}

#[derive(Args)]
pub(crate) struct Waits {
    #[command(flatten)]
    trace: TraceArgs,

    /// What a row stands for; JSON has them all
    #[arg(long, value_enum, default_value_t = WaitRows::Rank)]
    by: WaitRows,

    #[command(flatten)]
    top: TopArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum WaitRows {
    /// A rank, with the waiting that it caused
    Rank,
    /// A call or kernel on one rank
    Region,
    /// A training step on one rank
    Step,
    /// A call path in which one rank waits
    Path,
    /// A call path on one rank that makes others wait
    Cause,
}

impl Waits {
    pub(super) fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let by = match self.by {
            WaitRows::Rank => By::Rank,
            WaitRows::Region => By::Region,
            WaitRows::Step => By::Step,
            WaitRows::Path => By::CallPath,
            WaitRows::Cause => By::Cause,
        };
        self.trace.ask(out, self.top.options(&self.trace.scope, Some(by))?, crate::waits)
    }
}

#[derive(Args)]
pub(crate) struct CriticalPath {
    #[command(flatten)]
    listing: Listing,

    /// What a row stands for; JSON has both
    #[arg(long, value_enum, default_value_t = PathRows::Rank)]
    by: PathRows,
}

#[derive(Clone, Copy, ValueEnum)]
enum PathRows {
    /// A region on one rank
    Rank,
    /// A region, added up over the ranks, with its imbalance
    Region,
}

impl CriticalPath {
    pub(super) fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let by = match self.by {
            PathRows::Rank => By::Rank,
            PathRows::Region => By::Region,
        };
        let Listing { trace, top } = &self.listing;
        trace.ask(out, top.options(&trace.scope, Some(by))?, crate::critical_path)
    }
}

#[derive(Args)]
pub(crate) struct WhatIf {
    /// The trace: a file, an anchor or a folder
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// A region to make faster or slower, with all that it calls
    #[arg(long, value_name = "NAME", requires = "factor")]
    region: Option<String>,

    /// By what its time is multiplied: 0.5 halves it, and 0 removes it
    #[arg(long, value_name = "X", requires = "region")]
    factor: Option<f64>,

    /// Only on these ranks, as in 0,4-7
    #[arg(long, value_name = "RANKS", value_delimiter = ',', value_parser = rank_range, requires = "region")]
    on: Vec<RangeInclusive<u32>>,

    /// Give the ranks equal work in every round
    #[arg(long)]
    balance: bool,

    /// Let communication take no time beyond waiting for the partners
    #[arg(long)]
    ideal_network: bool,

    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    resources: ResourceArgs,
}

impl WhatIf {
    pub(super) fn run(self, out: &mut dyn Write) -> Result<ExitCode> {
        let Self {
            paths,
            region,
            factor,
            on: ranks,
            balance: is_balanced,
            ideal_network: has_ideal_network,
            format,
            resources,
        } = self;
        let change = Change { scaled: region.zip(factor), ranks, is_balanced, has_ideal_network };
        let answer = crate::what_if(&paths, &change, &resources.options()?)?;
        format.print(out, &answer)
    }
}

#[derive(Args)]
pub(crate) struct Comm {
    #[command(flatten)]
    trace: TraceArgs,

    /// Which table CSV holds; the other formats have them all
    #[arg(long, value_enum, default_value_t = Part::Links)]
    table: Part,

    #[command(flatten)]
    top: TopArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    Links,
    Sizes,
    Collectives,
    Bandwidths,
}

impl Comm {
    pub(super) fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let by = match self.table {
            Part::Links => By::Link,
            Part::Sizes => By::Size,
            Part::Collectives => By::Collective,
            Part::Bandwidths => By::Bandwidth,
        };
        self.trace.ask(out, self.top.options(&self.trace.scope, Some(by))?, crate::comm)
    }
}

#[derive(Args)]
pub(crate) struct Diff {
    /// The trace to compare against
    base: PathBuf,

    /// The trace that may have got slower
    new: PathBuf,

    /// Exit with 1 if the median step or the run, or a region with 5% of it, grew by more than this, as in 5%
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_above: Option<f64>,

    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// Rows to show in each table, or 0 for all; JSON and CSV always have all [default: 8]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// Name no source file whose path contains this, as in transformers/
    #[arg(long, value_name = "TEXT")]
    library_path: Vec<String>,

    #[command(flatten)]
    scope: ScopeArgs,
}

impl Diff {
    pub(super) fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let (fail_above, top, library_paths) = (self.fail_above, self.top, self.library_path.clone());
        let options = Options { fail_above, top, library_paths, ..self.scope.options()? };
        let diff = crate::diff(&self.base, &self.new, &options)?;
        drop(options);
        self.format.print(out, &diff)
    }
}

#[derive(Args)]
pub(crate) struct Scaling {
    /// Runs of one program at different sizes, in any order; each is a file, an anchor or a folder
    #[arg(required = true, num_args = 2.., value_name = "RUN")]
    runs: Vec<PathBuf>,

    /// The problem grows with the size, so the time should stay the same
    #[arg(long)]
    weak: bool,

    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    top: TopArgs,

    #[command(flatten)]
    scope: ScopeArgs,
}

impl Scaling {
    pub(super) fn run(&self, out: &mut dyn Write) -> Result<ExitCode> {
        let size = if self.weak { crate::ProblemSize::Growing } else { crate::ProblemSize::Fixed };
        let scaling = crate::scaling(&self.runs, size, &self.top.options(&self.scope, None)?)?;
        self.format.print(out, &scaling)
    }
}
