//! `proftool breakdown`.

use std::io::Write;

use anyhow::Result;
use clap::Args;
use proftool_analysis::{Activity, Breakdown, Efficiency};
use proftool_trace::Wants;
use serde::Serialize;

use crate::arguments::TraceArgs;
use crate::output::problems::{self, ProblemJson};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Format, Table, units, write_json};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    trace: TraceArgs,

    /// A row for each training step of each rank
    #[arg(long)]
    per_step: bool,
}

type Row = (u32, Option<u64>, Activity);

#[derive(Serialize)]
struct Json<'a> {
    basis: &'a str,
    ranks: Table<'a, Row>,
    steps: Table<'a, Row>,
    efficiency: Option<EfficiencyJson>,
    problems: Vec<ProblemJson<'a>>,
}

#[derive(Serialize)]
pub(super) struct EfficiencyJson {
    load_balance: f64,
    communication: f64,
    parallel: f64,
}

impl From<Efficiency> for EfficiencyJson {
    fn from(Efficiency { load_balance, communication, parallel, .. }: Efficiency) -> Self {
        Self { load_balance, communication, parallel }
    }
}

pub(super) fn run(Arguments { trace, per_step }: &Arguments, out: &mut dyn Write) -> Result<()> {
    let spill = trace.scope.spill();
    let (_, outcome) = trace.analyse(Wants::LINKS, |source, selection, progress| {
        proftool_analysis::breakdown(source, selection, &spill, progress)
    })?;
    let breakdown = &outcome.output;
    let ranks: Vec<Row> = breakdown.ranks.iter().map(|row| (row.rank, None, row.total)).collect();
    let steps = breakdown
        .ranks
        .iter()
        .flat_map(|row| row.steps.iter().map(|(&step, &time)| (row.rank, Some(step), time)));
    let steps: Vec<Row> = steps.collect();
    let chosen = table(breakdown, if *per_step { &steps } else { &ranks }, *per_step);
    problems::warn(&outcome.problems);
    match trace.format {
        Format::Json => {
            let json = Json {
                basis: if breakdown.is_of_devices { "device" } else { "host" },
                ranks: table(breakdown, &ranks, false),
                steps: table(breakdown, &steps, true),
                efficiency: breakdown.efficiency.map(Into::into),
                problems: problems::to_json(&outcome.problems),
            };
            write_json(out, &json)?;
        }
        Format::Csv => chosen.write_csv(out)?,
        Format::Table if ranks.is_empty() => writeln!(out, "No rank has any activity.")?,
        Format::Table if *per_step && steps.is_empty() => {
            writeln!(out, "The trace marks no training steps.")?
        }
        Format::Table => {
            let heading = match breakdown.is_of_devices {
                true => "Device time, from each rank's first kernel to its last",
                false => "Host time, on the thread of each rank that communicates",
            };
            write_paragraph(out, "", heading)?;
            chosen.write_terminal(out)?;
            if let Some(efficiency) = breakdown.efficiency {
                writeln!(out)?;
                write_paragraph(out, "Efficiency  ", &describe(efficiency))?;
            }
        }
    }
    Ok(())
}

/// `49.7% parallel = 66.8% load balance × 74.5% communication`.
pub(super) fn describe(efficiency: Efficiency) -> String {
    let [parallel, balance, communication] =
        [efficiency.parallel, efficiency.load_balance, efficiency.communication].map(|share| 100.0 * share);
    format!("{parallel:.1}% parallel = {balance:.1}% load balance × {communication:.1}% communication")
}

fn table<'a>(breakdown: &Breakdown, rows: &'a [Row], has_steps: bool) -> Table<'a, Row> {
    let mut table = Table::new(rows).column("rank", "Rank", |row| Cell::id(row.0));
    if has_steps {
        table = table.column("step", "Step", |row| row.1.map(Cell::Id));
    }
    let on_device = |title| if breakdown.is_of_devices { title } else { "" };
    let has_causes = rows.iter().any(|(.., time)| time.host_wait_ns + time.between_kernels_ns > 0);
    let cause = |title| if has_causes { title } else { "" };
    let time = |pick: fn(&Activity) -> u64| move |row: &Row| Cell::Time(pick(&row.2));
    table
        .column("span_ns", "Span", time(|time| time.span_ns))
        .optional(2)
        .column("compute_ns", "Compute", time(|time| time.compute_ns))
        .column("communication_ns", "Comms", time(|time| time.communication_ns))
        .column("overlap_ns", on_device("Overlap"), time(|time| time.overlap_ns))
        .optional(1)
        .column("memory_ns", on_device("Copies"), time(|time| time.memory_ns))
        .optional(4)
        .column("idle_ns", on_device("Idle"), time(|time| time.idle_ns))
        .column("host_wait_ns", cause("For host"), time(|time| time.host_wait_ns))
        .optional(3)
        .column("between_kernels_ns", cause("Between kernels"), time(|time| time.between_kernels_ns))
        .optional(5)
        .column("", "Computing", |row| Cell::Share(units::share(row.2.compute_ns, row.2.span_ns)))
        .optional(3)
}
