//! `proftool ascend`: the tables that MindSpore's parsers make from a raw job.

mod aicpu;
mod hccl;
mod job;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand, ValueEnum};
use proftool_parsers::ascend::Layout;
use proftool_trace::Problems;
use serde::Serialize;

use crate::cli::arguments::ThreadArgs;
use crate::cli::print::{Format, warn};
use crate::output::problems::ProblemsAndNotes;
use crate::output::{self, Table, terminal};

/// The operators that the terminal shows. JSON and CSV have all.
const TOP: usize = 10;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Write the table of the tasks that ran on the AI CPU
    #[command(
        before_help = "Try:\n  proftool ascend aicpu profiler/JOB1 -o output_data_preprocess_aicpu_0.txt"
    )]
    Aicpu(aicpu::Arguments),
    /// Write hccl_raw_N.csv, and show what communication cost in each step
    #[command(before_help = "Try:\n  proftool ascend hccl profiler/hccl_info --rank 6 -o profiler")]
    Hccl(hccl::Arguments),
    /// Write every table of a raw job folder
    #[command(before_help = "Try:\n  proftool ascend job profiler/JOB1 -o tables")]
    Job(job::Arguments),
}

impl Command {
    pub(super) fn run(self, out: &mut dyn Write) -> Result<ExitCode> {
        match self {
            Self::Aicpu(arguments) => aicpu::run(&arguments, out)?,
            Self::Hccl(arguments) => hccl::run(&arguments, out)?,
            Self::Job(arguments) => job::run(&arguments, out)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum LayoutName {
    /// MindInsight 0.5, whose AI CPU table is aligned
    #[value(alias = "aligned")]
    Mindinsight,
    /// MindSpore 1.x and 2.0, whose AI CPU table is separated by spaces
    #[value(alias = "spaced")]
    Mindspore,
}

impl From<LayoutName> for Layout {
    fn from(name: LayoutName) -> Self {
        match name {
            LayoutName::Mindinsight => Self::MindInsight,
            LayoutName::Mindspore => Self::MindSpore,
        }
    }
}

#[derive(Args)]
struct CommonArgs {
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    threads: ThreadArgs,
}

/// What a command did: the files that it wrote, and its own fields.
#[derive(Serialize)]
struct Json<'a, T> {
    files: Vec<String>,
    #[serde(flatten)]
    fields: T,
    #[serde(flatten)]
    problems: ProblemsAndNotes<'a>,
}

impl CommonArgs {
    fn print<T>(
        &self,
        out: &mut dyn Write,
        (files, problems): (&[PathBuf], &Problems),
        fields: impl Serialize,
        csv: &Table<'_, T>,
        for_terminal: impl FnOnce(&mut dyn Write) -> std::io::Result<()>,
    ) -> Result<()> {
        warn(problems);
        let files: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
        match self.format {
            Format::Json => {
                output::write_json(out, &Json { files, fields, problems: ProblemsAndNotes::new(problems) })?
            }
            Format::Csv => csv.write_csv(out)?,
            Format::Table => {
                for_terminal(out)?;
                files.iter().try_for_each(|file| writeln!(out, "Wrote {}", terminal::escape(file)))?;
            }
        }
        Ok(())
    }
}

/// Shows the first rows, and says how many more there are.
fn write_top<'a, T>(
    out: &mut dyn Write,
    rows: &'a [T],
    table: impl FnOnce(&'a [T]) -> Table<'a, T>,
) -> std::io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    table(&rows[..rows.len().min(TOP)]).write_terminal(out)?;
    if rows.len() > TOP {
        writeln!(out, "and {} more; --format csv lists all", rows.len() - TOP)?;
    }
    writeln!(out)
}
