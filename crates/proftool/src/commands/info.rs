//! `proftool info`.

use std::io::Write;

use anyhow::Result;
use clap::Args;
use proftool_trace::{Counter, Definitions, LocationCoverage};
use serde::Serialize;

use super::overview::Overview;
use crate::arguments::TraceArgs;
use crate::output::problems::{self, ProblemJson};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Format, Table, units, write_json};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    trace: TraceArgs,
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    overview: Overview<'a>,
    locations: Table<'a, LocationCoverage>,
    counters: Table<'a, Counter>,
    problems: Vec<ProblemJson<'a>>,
}

pub(super) fn run(Arguments { trace }: &Arguments, out: &mut dyn Write) -> Result<()> {
    let (source, outcome) = trace.analyse(proftool_trace::Wants::REGIONS, proftool_analysis::coverage)?;
    let definitions = source.definitions();
    let overview = Overview::new(definitions, &outcome.coverage);
    let locations = location_table(definitions, &outcome.coverage.locations, outcome.coverage.records());
    problems::warn(&outcome.problems);
    match trace.format {
        Format::Csv => locations.write_csv(out)?,
        Format::Json => {
            let counters = Table::new(definitions.counters())
                .column("name", "", |counter| Cell::text(&counter.name))
                .column("unit", "", |counter| Cell::text(&counter.unit));
            write_json(
                out,
                &Json { overview, locations, counters, problems: problems::to_json(&outcome.problems) },
            )?;
        }
        Format::Table => {
            overview.write(out, &trace.paths)?;
            if !definitions.counters().is_empty() {
                write_paragraph(out, "Counters  ", &counter_names(definitions.counters()))?;
            }
            writeln!(out)?;
            locations.write_terminal(out)?;
        }
    }
    Ok(())
}

fn counter_names(counters: &[Counter]) -> String {
    const SHOWN: usize = 8;
    let names: Vec<_> = counters.iter().take(SHOWN).map(|counter| &*counter.name).collect();
    match counters.len().saturating_sub(SHOWN) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

fn location_table<'a>(
    definitions: &'a Definitions,
    rows: &'a [LocationCoverage],
    events: u64,
) -> Table<'a, LocationCoverage> {
    Table::new(rows)
        .column("name", "", |row| Cell::text(&definitions[row.location].name))
        .column("rank", "Rank", |row| definitions[row.location].rank.map(Cell::id))
        .column("id", "Id", |row| definitions[row.location].input_id.map(Cell::Id))
        .optional(2)
        .column("kind", "Kind", |row| Cell::text(definitions[row.location].kind.name()))
        .optional(1)
        .column("events", "Events", |row| Cell::Count(row.records))
        .column("", " Share", move |row| Cell::Share(units::share(row.records, events)))
        .optional(4)
        .column("start_ns", "First", |row| row.span.map(|(first, _)| Cell::Instant(first)))
        .optional(3)
        .column("end_ns", "Last", |row| row.span.map(|(_, last)| Cell::Instant(last)))
        .optional(3)
        .column("", "Location", |row| Cell::text(&definitions[row.location].name))
}
