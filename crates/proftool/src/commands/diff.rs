//! `proftool diff`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use proftool_analysis::{Comparison, RankChange, RegionChange};
use proftool_trace::{Problems, Wants};
use serde::Serialize;

use super::waits::KINDS;
use crate::arguments::{ScopeArgs, TopArgs};
use crate::output::problems::{self, ProblemJson};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Format, Table, units, write_json};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The trace to compare against
    base: PathBuf,

    /// The trace that may have got slower
    new: PathBuf,

    /// Exit with 1 if the run, or a region with 5% of its time, grew by more than this, as in 5%
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_above: Option<f64>,

    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    top: TopArgs,

    #[command(flatten)]
    scope: ScopeArgs,
}

/// A kind of waiting: its key and title, and its time in the two runs.
type WaitRow = (&'static str, &'static str, [u64; 2]);

#[derive(Serialize)]
struct Json<'a> {
    base_duration_ns: u64,
    new_duration_ns: u64,
    failures: &'a [String],
    regions: Table<'a, RegionChange>,
    ranks: Table<'a, RankChange>,
    waits: Table<'a, WaitRow>,
    problems: Vec<ProblemJson<'a>>,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').trim_end().parse::<f64>().ok();
    number.filter(|number| number.is_finite() && *number >= 0.0).ok_or("expected a percentage, as in 5%")
}

pub(super) fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<ExitCode> {
    let Arguments { base, new, fail_above, format, top, scope } = arguments;
    // One trace is open at a time, so that the two do not need twice the memory.
    let summarise = |path: &PathBuf| -> Result<_> {
        let spill = scope.spill();
        let (source, outcome) =
            scope.analyse(std::slice::from_ref(path), Wants::MESSAGES, |source, selection, progress| {
                proftool_analysis::summary(source, selection, &spill, progress)
            })?;
        Ok((source.definitions().clone(), outcome))
    };
    let runs = [summarise(base)?, summarise(new)?];
    let comparison = Comparison::new(runs.each_ref().map(|(definitions, outcome)| (definitions, outcome)));
    let mut found = Problems::default();
    for (side, (_, outcome)) in ["base", "new"].iter().zip(&runs) {
        for problem in outcome.problems.iter() {
            found.add_many(
                problem.kind,
                problem.count,
                problem.places.iter().map(|place| format!("{side}: {place}")),
            );
        }
    }
    let failures = fail_above.map(|percent| failures(&comparison, percent / 100.0)).unwrap_or_default();
    let waits = KINDS.map(|(key, title, pick)| {
        (key.trim_end_matches("_ns"), title, comparison.waits.each_ref().map(pick))
    });

    problems::warn(&found);
    match format {
        Format::Json => {
            let json = Json {
                base_duration_ns: comparison.duration_ns[0],
                new_duration_ns: comparison.duration_ns[1],
                failures: &failures,
                regions: region_table(&comparison.regions),
                ranks: rank_table(&comparison.ranks),
                waits: wait_table(&waits),
                problems: problems::to_json(&found),
            };
            write_json(out, &json)?;
        }
        Format::Csv => region_table(&comparison.regions).write_csv(out)?,
        Format::Table => {
            write_tables(out, &comparison, &waits, top)?;
            if let Some(percent) = fail_above {
                let verdict = match &failures[..] {
                    [] => format!("Passed: nothing material grew by more than {percent}%."),
                    _ => format!("Failed, above {percent}%: {}.", failures.join("; ")),
                };
                writeln!(out)?;
                write_paragraph(out, "", &verdict)?;
            }
        }
    }
    Ok(if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn failures(comparison: &Comparison, limit: f64) -> Vec<String> {
    let regions = comparison.regions.iter().filter(|change| change.is_material);
    let growths = regions.map(|change| (format!("`{}`", change.name), change.growth));
    let describe = |(what, growth): (String, f64)| match growth.is_finite() {
        true => format!("{what} grew by {:.1}%", 100.0 * growth),
        false => format!("{what} is new"),
    };
    [("the run".into(), comparison.growth())]
        .into_iter()
        .chain(growths)
        .filter(|&(_, growth)| growth > limit)
        .map(describe)
        .collect()
}

fn write_tables(
    out: &mut dyn Write,
    comparison: &Comparison,
    waits: &[WaitRow],
    top: &TopArgs,
) -> io::Result<()> {
    let [base, new] = comparison.duration_ns.map(units::time);
    writeln!(
        out,
        "Run  {base} to {new} ({:+.1}%)\n\nRegions, by exclusive time",
        100.0 * comparison.growth()
    )?;
    top.write(out, region_table(&comparison.regions))?;
    if comparison.ranks.len() > 1 {
        writeln!(out, "\nRanks")?;
        top.write(out, rank_table(&comparison.ranks))?;
    }
    let waits: Vec<_> = waits.iter().copied().filter(|(.., times)| *times != [0, 0]).collect();
    if !waits.is_empty() {
        writeln!(out, "\nWaiting, added over ranks")?;
        wait_table(&waits).write_terminal(out)?;
    }
    Ok(())
}

fn time_columns<'a, T>(table: Table<'a, T>, times: fn(&T) -> [u64; 2]) -> Table<'a, T> {
    table
        .column("base_ns", "Base", move |row| Cell::Time(times(row)[0]))
        .column("new_ns", "New", move |row| Cell::Time(times(row)[1]))
        .column("change_ns", "Change", move |row| {
            Cell::Change(times(row)[1].wrapping_sub(times(row)[0]).cast_signed())
        })
}

fn region_table(rows: &[RegionChange]) -> Table<'_, RegionChange> {
    let status = |change: &RegionChange| match change.calls {
        [0, _] => "new",
        [_, 0] => "vanished",
        _ => "both",
    };
    time_columns(Table::new(rows).column("name", "", |change| Cell::text(&change.name)), |change| {
        change.time_ns
    })
    .column("growth", "", |change| change.growth.is_finite().then_some(Cell::Excess(change.growth)))
    .column("status", "", move |change| Cell::text(status(change)))
    .column("", "Growth", move |change| match status(change) {
        "both" => Cell::Excess(change.growth),
        other => Cell::text(other),
    })
    .column("base_calls", "Base calls", |change| Cell::Count(change.calls[0]))
    .optional(1)
    .column("new_calls", "New calls", |change| Cell::Count(change.calls[1]))
    .optional(1)
    .column("", "Region", |change| Cell::text(&change.name))
}

fn rank_table(rows: &[RankChange]) -> Table<'_, RankChange> {
    Table::new(rows)
        .column("rank", "Rank", |change| Cell::id(change.rank))
        .column("base_compute_ns", "Compute", |change| change.compute_ns[0].map(Cell::Time))
        .column("new_compute_ns", "now", |change| change.compute_ns[1].map(Cell::Time))
        .column("base_wait_ns", "Waiting", |change| change.wait_ns[0].map(Cell::Time))
        .column("new_wait_ns", "now", |change| change.wait_ns[1].map(Cell::Time))
        .column("base_caused_ns", "Caused", |change| change.caused_ns[0].map(Cell::Time))
        .column("new_caused_ns", "now", |change| change.caused_ns[1].map(Cell::Time))
}

fn wait_table(rows: &[WaitRow]) -> Table<'_, WaitRow> {
    time_columns(Table::new(rows).column("kind", "", |row| Cell::text(row.0)), |row| row.2).column(
        "",
        "Kind",
        |row| Cell::text(row.1),
    )
}
