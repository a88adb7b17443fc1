//! `proftool ascend job`.

use std::cmp::Reverse;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use proftool_parsers::ascend::job::{self, Operator, Options};
use serde::Serialize;

use super::{CommonArgs, LayoutName, write_top};
use crate::cli::destination::require_path;
use crate::output::{Cell, Table, units};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The raw job folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// The folder to write the tables to
    #[arg(short, long, value_name = "OUT_DIR")]
    output: PathBuf,

    /// The device, where the folder holds the files of several
    #[arg(long, value_name = "N")]
    device: Option<u32>,

    /// The number in the tables' names [default: the device]
    #[arg(long, value_name = "N")]
    rank: Option<u32>,

    /// Whose tables to write [default: those of the tool that reads this job]
    #[arg(long, value_enum)]
    layout: Option<LayoutName>,

    #[command(flatten)]
    common: CommonArgs,
}

#[derive(Serialize)]
struct Fields<'a, 'b> {
    steps: u64,
    operators: &'b Table<'a, Operator>,
}

pub(super) fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let Arguments { folder, output, device, rank, layout, common } = arguments;
    require_path(output)?;
    common.threads.apply()?;
    let mut options = Options::default();
    (options.device, options.rank, options.layout) = (*device, *rank, layout.map(Into::into));
    let mut summary = job::write_tables(folder, output, &options)?;
    summary.operators.sort_by_key(|operator| Reverse(operator.total_ns));
    let (steps, operators) = (summary.steps, &table(&summary.operators));
    common.print(out, (&summary.files, &summary.problems), Fields { steps, operators }, operators, |out| {
        let timed = units::counted(summary.operators.len() as u64, "timed operator");
        writeln!(out, "{}, {timed}\n", units::counted(steps, "step"))?;
        write_top(out, &summary.operators, table)
    })
}

fn table(operators: &[Operator]) -> Table<'_, Operator> {
    Table::new(operators)
        .column("total_ns", "Total", |operator| Cell::Time(operator.total_ns))
        .column("mean_ns", "Each run", |operator| Cell::Time(operator.total_ns / operator.runs.max(1)))
        .column("runs", "Runs", |operator| Cell::Count(operator.runs))
        .column("stream", "Stream", |operator| Cell::id(operator.stream))
        .optional(1)
        .column("name", "Operator", |operator| Cell::text(&operator.name))
}
