//! `proftool ascend hccl`.

use std::cmp::Reverse;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::Args;
use proftool_parsers::ascend::Error;
use proftool_parsers::ascend::hccl::{self, Cost, Link, Options, Step};
use serde::Serialize;

use super::{CommonArgs, write_top};
use crate::cli::destination::require_path;
use crate::output::{Cell, Table, units};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The hccl_info folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// The rank, as in the names of the step trace and the table
    #[arg(long, value_name = "N")]
    rank: u32,

    /// The folder to write hccl_raw_N.csv to
    #[arg(short, long, value_name = "OUT_DIR")]
    output: PathBuf,

    /// The step trace [default: OUT_DIR/step_trace_raw_N_detail_time.csv]
    #[arg(long, value_name = "FILE")]
    step_trace: Option<PathBuf>,

    /// Warn of runs that were recorded on another device than this
    #[arg(long, value_name = "N")]
    device: Option<u32>,

    #[command(flatten)]
    common: CommonArgs,
}

#[derive(Serialize)]
struct Fields<'a, 'b> {
    steps: &'b Table<'a, Step>,
    operators: Table<'a, (&'a str, Cost)>,
    links: Table<'a, Link>,
}

pub(super) fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let Arguments { folder, rank, output, step_trace, device, common } = arguments;
    require_path(output)?;
    common.threads.apply()?;
    let mut options = Options::new(*rank);
    (options.device, options.step_trace) = (*device, step_trace.clone());
    let report = hccl::write_table(folder, output, &options).map_err(|error| match &error {
        Error::Missing { reason, .. } if reason.contains("step trace") => {
            anyhow!("{error}; the flag is --step-trace")
        }
        _ => error.into(),
    })?;
    let mut operators: Vec<_> =
        report.operators.iter().map(|operator| (&*operator.name, operator.total())).collect();
    operators.sort_by_key(|(_, cost)| Reverse(cost.communication_ns.saturating_add(cost.wait_ns)));
    let links = report.total().links;
    let steps = &step_table(&report.steps);
    let fields = Fields { steps, operators: operator_table(&operators), links: link_table(&links) };
    common.print(out, (report.file.as_slice(), &report.problems), fields, steps, |out| {
        write_top(out, &report.steps, step_table)?;
        write_top(out, &operators, operator_table)?;
        link_table(&links).write_terminal(out)?;
        writeln!(out)
    })
}

fn with_cost<'a, T>(table: Table<'a, T>, cost: fn(&T) -> &Cost) -> Table<'a, T> {
    let bytes = move |row| cost(row).links.iter().fold(0u64, |sum, link| sum.saturating_add(link.bytes));
    table
        .column("communication_ns", "Transfer", move |row| Cell::Time(cost(row).communication_ns))
        .column("wait_ns", "Wait", move |row| Cell::Time(cost(row).wait_ns))
        .column("bytes", "", move |row| Cell::Count(bytes(row)))
        .column("", "Moved", move |row| Cell::text(units::bytes(bytes(row))))
}

fn step_table(steps: &[Step]) -> Table<'_, Step> {
    with_cost(Table::new(steps).column("step", "Step", |step| Cell::Id(step.number)), |step| &step.cost)
}

fn operator_table<'a>(operators: &'a [(&'a str, Cost)]) -> Table<'a, (&'a str, Cost)> {
    with_cost(Table::new(operators), |(_, cost)| cost)
        .column("name", "Operator", |(name, _)| Cell::text(*name))
}

fn link_table(links: &[Link]) -> Table<'_, Link> {
    Table::new(links)
        .column("from", "From", |link| Cell::id(link.from))
        .column("to", "To", |link| Cell::id(link.to))
        .column("transport", "Over", |link| Cell::text(link.transport.name()))
        .column("messages", "Transfers", |link| Cell::Count(link.messages))
        .column("bytes", "", |link| Cell::Count(link.bytes))
        .column("", "Moved", |link| Cell::text(units::bytes(link.bytes)))
        .column("time_ns", "Time", |link| Cell::Time(link.time_ns))
        .column("bytes_per_second", "", |link| link.bytes_per_second().map(Cell::Amount))
        .column("", "Bandwidth", |link| {
            link.bytes_per_second().map(|rate| Cell::text(format!("{:.2} GB/s", rate / 1e9)))
        })
}
