//! What got slower between two runs.

use std::io::{self, Write};
use std::path::Path;

use proftool_analysis::{self as analysis, Comparison, RankChange, RegionChange};
use proftool_trace::Problems;
use serde::{Serialize, Serializer};

use super::trace::{Analysed, analyse};
use super::waits::{KINDS, Kind};
use crate::options::Top;
use crate::output::problems::{self, ProblemsAndNotes};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Table, units};
use crate::{Answer, Error, Options};

/// A kind of waiting, and its time in the base and in the new run.
struct WaitRow {
    kind: Kind,
    time_ns: [u64; 2],
}

#[derive(Serialize)]
struct Json<'a> {
    base_duration_ns: u64,
    new_duration_ns: u64,
    failures: &'a [String],
    regions: Table<'a, RegionChange>,
    ranks: Table<'a, RankChange>,
    waits: Table<'a, WaitRow>,
    #[serde(flatten)]
    problems: ProblemsAndNotes<'a>,
}

/// The answer of [`diff`]. It [passes](Answer::passes) unless something grew beyond [`Options::fail_above`].
pub struct Diff {
    comparison: Comparison,
    fail_above: Option<f64>,
    failures: Vec<String>,
    problems: Problems,
    top: Top,
}

/// What got slower from `base` to `new`?
pub fn diff(base: impl AsRef<Path>, new: impl AsRef<Path>, options: &Options) -> Result<Diff, Error> {
    let runs = [summarise(base.as_ref(), options)?, summarise(new.as_ref(), options)?];
    let comparison = Comparison::new(runs.each_ref().map(|run| (&run.definitions, &run.outcome)));
    let mut problems = Problems::default();
    for (name, run) in ["base", "new"].iter().zip(&runs) {
        problems::add_of_run(&mut problems, name, &run.outcome.problems);
    }
    let failures =
        options.fail_above.map(|percent| failures(&comparison, percent / 100.0)).unwrap_or_default();
    Ok(Diff { comparison, fail_above: options.fail_above, failures, problems, top: options.top() })
}

/// What a comparison needs of one run.
pub(crate) fn summarise(path: &Path, options: &Options) -> Result<Analysed<analysis::Summary>, Error> {
    analyse(&[path], options, super::trace::dependencies(), analysis::summary)
}

impl Serialize for Diff {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (comparison, waits) = (&self.comparison, wait_rows(&self.comparison));
        let json = Json {
            base_duration_ns: comparison.duration_ns[0],
            new_duration_ns: comparison.duration_ns[1],
            failures: &self.failures,
            regions: region_table(&comparison.regions),
            ranks: rank_table(&comparison.ranks),
            waits: wait_table(&waits),
            problems: ProblemsAndNotes::new(&self.problems),
        };
        json.serialize(serializer)
    }
}

impl Answer for Diff {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        write_tables(out, &self.comparison, self.top)?;
        let Some(percent) = self.fail_above else { return Ok(()) };
        let verdict = match &self.failures[..] {
            [] => format!("Passed: nothing material grew by more than {percent}%."),
            failures => format!("Failed, above {percent}%: {}.", failures.join("; ")),
        };
        writeln!(out)?;
        write_paragraph(out, "", &verdict)
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        region_table(&self.comparison.regions).write_csv(out)
    }

    fn warnings(&self) -> Vec<String> {
        problems::warnings(&self.problems)
    }

    fn passes(&self) -> Result<bool, Error> {
        Ok(self.failures.is_empty())
    }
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

fn write_tables(out: &mut dyn Write, comparison: &Comparison, top: Top) -> io::Result<()> {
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
    let waits: Vec<_> = wait_rows(comparison).into_iter().filter(|row| row.time_ns != [0, 0]).collect();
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

fn wait_rows(comparison: &Comparison) -> [WaitRow; KINDS.len()] {
    KINDS.map(|kind| WaitRow { time_ns: comparison.waits.each_ref().map(kind.pick), kind })
}

fn wait_table(rows: &[WaitRow]) -> Table<'_, WaitRow> {
    let table = Table::new(rows).column("kind", "", |row| Cell::text(row.kind.key.trim_end_matches("_ns")));
    time_columns(table, |row| row.time_ns).column("", "Kind", |row| Cell::text(row.kind.title))
}
