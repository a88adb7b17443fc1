//! `proftool tensor`.

mod check;
pub(super) mod diff;
mod json;
mod stats;
pub(super) mod words;

use std::io::Write;
use std::ops::RangeInclusive;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{Args, Subcommand};
use proftool_tensor::{Dtype, Options, Problem, ProblemKind, Run};

use crate::cli::arguments::ThreadArgs;
use crate::cli::print::{Format, notify};
use crate::cli::values::rising_range;
use crate::output::units;

const WARNINGS_SHOWN: usize = 20;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// What is in these tensors?
    Stats(stats::Arguments),
    /// Where did the NaN start?
    Check(check::Arguments),
    /// Where did two runs part?
    Diff(diff::Arguments),
}

impl Command {
    pub(super) fn run(self, out: &mut dyn Write) -> Result<ExitCode> {
        match self {
            Self::Stats(arguments) => stats::run(&arguments, out),
            Self::Check(arguments) => check::run(&arguments, out),
            Self::Diff(arguments) => diff::run(&arguments, out),
        }
    }
}

/// The arguments of every tensor command.
#[derive(Args)]
struct Shared {
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// What the npy types <V2, <V1 and <f1 stand for: bfloat16, float8_e4m3fn or float8_e5m2
    #[arg(long, value_name = "TYPE", value_delimiter = ',', value_parser = hinted_type)]
    dtype: Vec<Dtype>,

    /// Only these ranks of a dump, as in 0,4-7
    #[arg(long, value_name = "RANKS", value_delimiter = ',', value_parser = range, help_heading = "Selection")]
    rank: Vec<RangeInclusive<u64>>,

    /// Only these iterations of a dump, as in 0,4-7
    #[arg(long, visible_alias = "step", value_name = "ITERATIONS", value_delimiter = ',', value_parser = range)]
    #[arg(help_heading = "Selection")]
    iteration: Vec<RangeInclusive<u64>>,

    #[command(flatten)]
    threads: ThreadArgs,
}

impl Shared {
    fn open(&self, path: &Path) -> Result<Run> {
        let mut options = Options::default();
        (options.dtypes, options.ranks, options.iterations) =
            (self.dtype.clone(), self.rank.clone(), self.iteration.clone());
        Ok(Run::open(path, &options)?)
    }
}

pub(super) fn hinted_type(text: &str) -> Result<Dtype, &'static str> {
    let is_hint = |dtype: &Dtype| !dtype.is_integer() && dtype.size() <= 2;
    text.parse().ok().filter(is_hint).ok_or("expected bfloat16, float16, float8_e4m3fn or float8_e5m2")
}

fn range(text: &str) -> Result<RangeInclusive<u64>, &'static str> {
    rising_range(text).ok_or("expected a number or a rising range, as in 3 or 4-7")
}

pub(super) fn warn(problems: &[Problem]) {
    for problem in problems.iter().take(WARNINGS_SHOWN) {
        notify("warning", format_args!("{}: {}", problem.kind.name(), problem.text));
    }
    if problems.len() > WARNINGS_SHOWN {
        notify(
            "warning",
            format_args!("and {} more; --format json lists them all", problems.len() - WARNINGS_SHOWN),
        );
    }
}

/// A run is not called clean while some of its numbers are unread.
fn verdict(has_fault: bool, problems: &[Problem]) -> Result<ExitCode> {
    match problems.iter().filter(|problem| problem.kind == ProblemKind::Unreadable).count() {
        _ if has_fault => Ok(ExitCode::FAILURE),
        0 => Ok(ExitCode::SUCCESS),
        unread => bail!(
            "no fault in what was read, but {} could not be read",
            units::counted(unread as u64, "tensor")
        ),
    }
}
