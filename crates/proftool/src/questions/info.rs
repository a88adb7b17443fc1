//! What is in a trace.

use std::io::{self, Write};
use std::path::Path;

use proftool_trace::{Counter, LocationCoverage, Wants};
use serde::{Serialize, Serializer};

use super::overview::Overview;
use super::trace::{Analysed, analyse};
use crate::output::problems::{self, ProblemsAndNotes};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Table, units};
use crate::{Answer, Error, Options};

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    overview: Overview<'a>,
    locations: Table<'a, LocationCoverage>,
    counters: Table<'a, Counter>,
    #[serde(flatten)]
    problems: ProblemsAndNotes<'a>,
}

/// The answer of [`info`].
pub struct Info(Analysed<()>);

/// What is in this trace?
pub fn info(paths: &[impl AsRef<Path>], options: &Options) -> Result<Info, Error> {
    let run = analyse(paths, options, Wants::REGIONS, |source, selection, _, progress| {
        proftool_analysis::coverage(source, selection, progress)
    });
    run.map(Info)
}

impl Serialize for Info {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(run) = self;
        let counters = Table::new(run.definitions.counters())
            .column("name", "", |counter| Cell::text(&counter.name))
            .column("unit", "", |counter| Cell::text(&counter.unit));
        let problems = ProblemsAndNotes::new(&run.outcome.problems);
        Json { overview: Overview::new(run), locations: location_table(run), counters, problems }
            .serialize(serializer)
    }
}

impl Answer for Info {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        Overview::new(&self.0).write(out)?;
        let counters = self.0.definitions.counters();
        if !counters.is_empty() {
            write_paragraph(out, "Counters  ", &counter_names(counters))?;
        }
        writeln!(out)?;
        location_table(&self.0).write_terminal(out)
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        location_table(&self.0).write_csv(out)
    }

    fn warnings(&self) -> Vec<String> {
        problems::warnings(&self.0.outcome.problems)
    }
}

fn counter_names(counters: &[Counter]) -> String {
    const SHOWN: usize = 8;
    let names: Vec<_> = counters.iter().take(SHOWN).map(|counter| &*counter.name).collect();
    match counters.len().saturating_sub(SHOWN) {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

fn location_table(Analysed { definitions, outcome, .. }: &Analysed<()>) -> Table<'_, LocationCoverage> {
    let events = outcome.coverage.records();
    Table::new(&outcome.coverage.locations)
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
