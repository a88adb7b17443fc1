//! `proftool ascend aicpu`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use proftool_parsers::ascend::TaskMap;
use proftool_parsers::ascend::aicpu::{self, Operator, Options, Summary};
use proftool_staging::Staging;

use super::{CommonArgs, LayoutName, write_top};
use crate::cli::destination::is_standard_output;
use crate::cli::misplaced;
use crate::cli::print::{notify, warn};
use crate::output::{Cell, Table};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The folder that holds the log's slices, itself or in its data/
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// The table to write, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// Names for the tasks of a binary log: a JSON object from STREAM_TASK to name
    #[arg(long, value_name = "FILE")]
    task_map: Option<PathBuf>,

    /// The device, where the folder holds the slices of several
    #[arg(long, value_name = "N")]
    device: Option<u32>,

    /// Whose table to write [default: that of the tool that reads this log]
    #[arg(long, value_enum)]
    layout: Option<LayoutName>,

    #[command(flatten)]
    common: CommonArgs,
}

pub(super) fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let Arguments { folder, output, task_map, device, layout, common } = arguments;
    common.threads.apply()?;
    ensure!(folder.is_dir(), "{}: no such folder; name the one that holds the AICPU log", folder.display());
    let mut options = Options::default();
    (options.device, options.layout) = (*device, layout.map(Into::into));
    options.task_map = task_map.as_ref().map(TaskMap::read).transpose()?.unwrap_or_default();
    let is_streamed = is_standard_output(output);
    let summary = if is_streamed {
        stream(folder, &options, out)?
    } else {
        aicpu::write_table(folder, output, &options)?
    };
    if summary.as_ref().is_none_or(|summary| summary.file.is_none()) {
        let what =
            if summary.is_some() { "the AICPU log has no complete task" } else { "no AICPU log found" };
        let note = summary.is_none().then(|| misplaced::describe(folder)).flatten();
        let device = device.map_or("N".into(), |device| device.to_string());
        let (folder, data) = (folder.display(), folder.join("data"));
        let places =
            format!("DATA_PREPROCESS.[dev.]AICPU.{device}.slice_* in {folder} and {}", data.display());
        notify("warning", format_args!("{what}, so nothing was written; looked for {places}"));
        note.inspect(|note| notify("note", note));
    }
    let summary = summary.unwrap_or_default();
    if is_streamed {
        warn(&summary.problems);
        return Ok(());
    }
    let (all, result) = (table(&summary.operators), (summary.file.as_slice(), &summary.problems));
    common.print(out, result, BTreeMap::from([("operators", &all)]), &all, |out| {
        write_top(out, &summary.operators, table)
    })
}

/// An aligned table may have to be written twice, so it goes through a file.
fn stream(folder: &Path, options: &Options, out: &mut dyn Write) -> Result<Option<Summary>> {
    let temporary = std::env::temp_dir();
    let scratch = Staging::within(&temporary, ".proftool-")
        .with_context(|| format!("{}: cannot write a temporary file; set TMPDIR", temporary.display()))?;
    let summary = aicpu::write_table(folder, scratch.path().join("table"), options)?;
    if let Some(table) = summary.as_ref().and_then(|summary| summary.file.as_ref()) {
        io::copy(&mut File::open(table)?, out)?;
    }
    Ok(summary)
}

fn table(operators: &[Operator]) -> Table<'_, Operator> {
    Table::new(operators)
        .column("total_ns", "Total", |operator| Cell::Time(operator.total_us.saturating_mul(1000)))
        .column("dispatch_ns", "Dispatch", |operator| Cell::Time(operator.dispatch_us.saturating_mul(1000)))
        .column("calls", "Calls", |operator| Cell::Count(operator.calls))
        .column("name", "Operator", |operator| Cell::text(&operator.name))
}
