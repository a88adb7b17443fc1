//! What each rank's time goes to.

use std::io::{self, Write};
use std::path::Path;

use proftool_analysis::{self as analysis, Activity, Efficiency};
use serde::{Serialize, Serializer};

use super::trace::{Analysed, analyse, dependencies};
use crate::output::problems::{self, ProblemsAndNotes};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Table, units};
use crate::{Answer, By, Error, Options};

const DEVICE_HEADING: &str = "Device time, from each rank's first kernel to its last";

struct Row {
    rank: u32,
    step: Option<u64>,
    device: Option<u32>,
    time: Activity,
}

#[derive(Serialize)]
struct Json<'a> {
    basis: &'a str,
    ranks: Table<'a, Row>,
    steps: Table<'a, Row>,
    devices: Table<'a, Row>,
    efficiency: Option<EfficiencyJson>,
    device_efficiency: Option<f64>,
    #[serde(flatten)]
    problems: ProblemsAndNotes<'a>,
}

#[derive(Serialize)]
pub(super) struct EfficiencyJson {
    load_balance: f64,
    communication: f64,
    parallel: f64,
    serialisation: Option<f64>,
    transfer: Option<f64>,
    threads: Option<f64>,
    hybrid: Option<f64>,
}

impl From<Efficiency> for EfficiencyJson {
    fn from(efficiency: Efficiency) -> Self {
        let Efficiency { load_balance, communication, parallel, transfer, threads, .. } = efficiency;
        let (serialisation, hybrid) = (efficiency.serialisation(), efficiency.hybrid());
        Self { load_balance, communication, parallel, serialisation, transfer, threads, hybrid }
    }
}

/// The answer of [`breakdown`].
pub struct Breakdown {
    run: Analysed<analysis::Breakdown>,
    by: By,
}

/// Compute, communication or idle? Rows are by [`Rank`](By::Rank) or [`Step`](By::Step).
pub fn breakdown(paths: &[impl AsRef<Path>], options: &Options) -> Result<Breakdown, Error> {
    let by = options.by_among(&[By::Rank, By::Step])?;
    Ok(Breakdown { run: analyse(paths, options, dependencies(), analysis::breakdown)?, by })
}

impl Breakdown {
    fn device_rows(&self) -> Vec<Row> {
        let devices = self.run.outcome.output.devices.iter();
        devices.map(|row| Row { rank: row.rank, step: None, device: row.device, time: row.total }).collect()
    }

    fn rows(&self, by: By) -> Vec<Row> {
        let ranks = self.run.outcome.output.ranks.iter();
        if by == By::Rank {
            return ranks
                .map(|row| Row { rank: row.rank, step: None, device: None, time: row.total })
                .collect();
        }
        ranks
            .flat_map(|row| {
                row.steps.iter().map(|(&step, &time)| Row {
                    rank: row.rank,
                    step: Some(step),
                    device: None,
                    time,
                })
            })
            .collect()
    }
}

impl Serialize for Breakdown {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (breakdown, ranks, steps) = (&self.run.outcome.output, self.rows(By::Rank), self.rows(By::Step));
        let devices = self.device_rows();
        let json = Json {
            basis: if breakdown.is_of_devices { "device" } else { "host" },
            ranks: table(breakdown, &ranks, By::Rank),
            steps: table(breakdown, &steps, By::Step),
            devices: device_table(&devices),
            efficiency: breakdown.efficiency.map(Into::into),
            device_efficiency: breakdown.device_efficiency,
            problems: ProblemsAndNotes::new(&self.run.outcome.problems),
        };
        json.serialize(serializer)
    }
}

impl Answer for Breakdown {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let (breakdown, rows) = (&self.run.outcome.output, self.rows(self.by));
        let heading = match breakdown.is_of_devices {
            _ if breakdown.ranks.is_empty() => return writeln!(out, "No rank has any activity."),
            _ if rows.is_empty() => return writeln!(out, "The trace marks no training steps."),
            true => DEVICE_HEADING,
            false => "Host time; a rank communicates while any of its threads does",
        };
        write_paragraph(out, "", heading)?;
        let devices = self.device_rows();
        match breakdown.is_of_devices
            && self.by == By::Rank
            && devices.windows(2).any(|pair| pair[0].rank == pair[1].rank)
        {
            true => device_table(&devices).write_terminal(out)?,
            false => table(breakdown, &rows, self.by).write_terminal(out)?,
        }
        if let Some(efficiency) = breakdown.efficiency {
            writeln!(out)?;
            write_paragraph(out, "Efficiency  ", &describe(efficiency))?;
        }
        if !breakdown.is_of_devices && self.by == By::Rank && !devices.is_empty() {
            writeln!(out, "\n{DEVICE_HEADING}")?;
            device_table(&devices).write_terminal(out)?;
            if let Some(share) = breakdown.device_efficiency {
                writeln!(out, "\nThe mean device computes for {} of the run.", units::percent(share))?;
            }
        }
        Ok(())
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        table(&self.run.outcome.output, &self.rows(self.by), self.by).write_csv(out)
    }

    fn warnings(&self) -> Vec<String> {
        problems::warnings(&self.run.outcome.problems)
    }
}

/// `49.7% parallel = 66.8% load balance × 74.5% communication`.
pub(super) fn describe(efficiency: Efficiency) -> String {
    let term = |share: f64, name: &str| format!("{:.1}% {name}", 100.0 * share);
    let Efficiency { load_balance, communication, parallel, .. } = efficiency;
    let mut text = format!(
        "{} = {} × {}",
        term(parallel, "parallel"),
        term(load_balance, "load balance"),
        term(communication, "communication")
    );
    if let Some((serialisation, transfer)) = efficiency.serialisation().zip(efficiency.transfer) {
        text += &format!(" ({} × {})", term(serialisation, "serialisation"), term(transfer, "transfer"));
    }
    if let Some((threads, hybrid)) = efficiency.threads.zip(efficiency.hybrid()) {
        text += &format!("; × {} = {}", term(threads, "threads"), term(hybrid, "hybrid"));
    }
    text
}

fn table<'a>(breakdown: &analysis::Breakdown, rows: &'a [Row], by: By) -> Table<'a, Row> {
    let mut table = Table::new(rows).column("rank", "Rank", |row| Cell::id(row.rank));
    if by == By::Step {
        table = table.column("step", "Step", |row| row.step.map(Cell::Id));
    }
    time_columns(table, breakdown.is_of_devices, rows)
}

fn device_table(rows: &[Row]) -> Table<'_, Row> {
    let table = Table::new(rows).column("rank", "Rank", |row| Cell::id(row.rank));
    time_columns(table.column("device", "Device", |row| row.device.map(Cell::id)), true, rows)
}

fn time_columns<'a>(table: Table<'a, Row>, is_of_devices: bool, rows: &[Row]) -> Table<'a, Row> {
    let on_device = |title| if is_of_devices { title } else { "" };
    let has_causes = rows.iter().any(|Row { time, .. }| time.host_wait_ns + time.between_kernels_ns > 0);
    let cause = |title| if has_causes { title } else { "" };
    let time = |pick: fn(&Activity) -> u64| move |row: &Row| Cell::Time(pick(&row.time));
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
        .column("", "Computing", |row| Cell::Share(units::share(row.time.compute_ns, row.time.span_ns)))
        .optional(3)
}
