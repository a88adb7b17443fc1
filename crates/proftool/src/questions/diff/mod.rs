//! What got slower between two runs.

mod panel;
mod parts;
mod totals;
pub(crate) mod verdict;

use std::io::{self, Write};
use std::path::Path;

use proftool_analysis::{
    self as analysis, Basis, Comparison, Difference, RankChange, RankShift, RegionChange, Shift,
};
use proftool_trace::Problems;
use serde::{Serialize, Serializer};

use super::trace::{Analysed, analyse};
use crate::options::Top;
use crate::output::problems::{self, ProblemsAndNotes};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Table};
use crate::{Answer, Error, Options};
use parts::{Grouping, Part};
use verdict::{Cause, RUN_TO_RUN_NOISE, Trend, Verdict};

/// A region with less of either run's time cannot fail a comparison: small regions are noisy.
const MATERIAL_SHARE: f64 = 0.05;
/// Up to five tables share the screen.
const ROWS_SHOWN: usize = 8;

#[derive(Serialize)]
struct Json<'a> {
    verdict: Trend,
    text: &'a str,
    per_step: Option<PerStep>,
    base_run_ns: u64,
    new_run_ns: u64,
    cause: Option<&'a Cause>,
    most_changed_rank: Option<u32>,
    failures: &'a [String],
    changes: Table<'a, Part>,
    rank_changes: Table<'a, RankShift>,
    base_duration_ns: u64,
    new_duration_ns: u64,
    regions: Table<'a, RegionChange>,
    ranks: Table<'a, RankChange>,
    waits: Table<'a, totals::WaitRow>,
    #[serde(flatten)]
    problems: ProblemsAndNotes<'a>,
}

#[derive(Serialize)]
struct PerStep {
    base_ns: u64,
    new_ns: u64,
    base_spread_ns: u64,
    new_spread_ns: u64,
    base_steps: usize,
    new_steps: usize,
    noise_ns: u64,
}

/// The answer of [`diff`]. It [passes](Answer::passes) unless something grew beyond [`Options::fail_above`].
pub struct Diff {
    pub(crate) comparison: Comparison,
    run_ns: [u64; 2],
    pub(crate) verdict: Verdict,
    parts: Vec<Part>,
    /// Whether the runs are alike enough for a change of a region to mean something.
    judges_regions: bool,
    fail_above: Option<f64>,
    failures: Vec<String>,
    problems: Problems,
    top: Top,
}

/// What got slower from `base` to `new`?
pub fn diff(base: impl AsRef<Path>, new: impl AsRef<Path>, options: &Options) -> Result<Diff, Error> {
    let runs = [summarise(base.as_ref(), options)?, summarise(new.as_ref(), options)?];
    Ok(Diff::new(runs.each_ref(), options))
}

impl Diff {
    pub(crate) fn new(runs: [&Analysed<analysis::Summary>; 2], options: &Options) -> Self {
        let comparison = Comparison::new(runs.map(|run| (&run.definitions, &run.outcome)));
        let mut problems = Problems::default();
        for (name, run) in ["base", "new"].iter().zip(runs) {
            problems::add_of_run(&mut problems, name, &run.outcome.problems);
        }
        let (difference, places) = (&comparison.difference, runs.map(Analysed::places));
        let limit = options.fail_above.map(|percent| percent / 100.0);
        let verdict = Verdict::new(difference, places, limit.unwrap_or(f64::INFINITY).min(RUN_TO_RUN_NOISE));
        let judges_regions = difference.is_same_size() && verdict::are_recorded_alike(places);
        let limit = limit.filter(|_| verdict.trend != Trend::Unknown);
        Self {
            failures: limit.map(|limit| failures(difference, limit, judges_regions)).unwrap_or_default(),
            parts: parts::find(difference, places),
            run_ns: runs.map(|run| run.outcome.output.run_ns),
            judges_regions,
            comparison,
            verdict,
            fail_above: options.fail_above,
            problems,
            top: options.top(),
        }
    }

    /// `in the median step`.
    fn basis(&self) -> &'static str {
        if self.comparison.difference.basis == Basis::Step { "in the median step" } else { "in the run" }
    }

    /// The parts of each grouping that has any.
    fn groupings(&self) -> impl Iterator<Item = &[Part]> {
        let groups = || self.parts.chunk_by(|a, b| a.grouping == b.grouping);
        Grouping::ALL
            .into_iter()
            .filter_map(move |grouping| groups().find(|rows| rows[0].grouping == grouping))
    }
}

/// What a comparison needs of one run.
pub(crate) fn summarise(path: &Path, options: &Options) -> Result<Analysed<analysis::Summary>, Error> {
    analyse(&[path], options, super::trace::dependencies(), analysis::summary_to_compare)
}

impl Serialize for Diff {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (comparison, waits) = (&self.comparison, totals::wait_rows(&self.comparison));
        let (difference, [base, new]) = (&comparison.difference, comparison.difference.time.0);
        let json = Json {
            verdict: self.verdict.trend,
            text: &self.verdict.text,
            per_step: (difference.basis == Basis::Step).then(|| PerStep {
                base_ns: base.ns,
                new_ns: new.ns,
                base_spread_ns: base.spread_ns,
                new_spread_ns: new.spread_ns,
                base_steps: base.count,
                new_steps: new.count,
                noise_ns: difference.time.noise_ns(),
            }),
            base_run_ns: self.run_ns[0],
            new_run_ns: self.run_ns[1],
            cause: self.verdict.cause.as_ref(),
            most_changed_rank: self.verdict.rank,
            failures: &self.failures,
            changes: parts::table(&self.parts, ""),
            rank_changes: rank_table(&difference.ranks),
            base_duration_ns: comparison.duration_ns[0],
            new_duration_ns: comparison.duration_ns[1],
            regions: totals::region_table(&comparison.regions),
            ranks: totals::rank_table(&comparison.ranks),
            waits: totals::wait_table(&waits),
            problems: ProblemsAndNotes::new(&self.problems),
        };
        json.serialize(serializer)
    }
}

impl Answer for Diff {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let difference = &self.comparison.difference;
        write_paragraph(out, "", &format!("{}. {}", self.verdict.trend.label(), self.verdict.text))?;
        if self.verdict.trend == Trend::Unknown {
            return Ok(());
        }
        let (basis, top) = (self.basis(), self.top.or(ROWS_SHOWN));
        writeln!(out, "\nTime {basis} on the mean rank, without waiting")?;
        for rows in self.groupings() {
            writeln!(out)?;
            top.write(out, parts::table(rows, rows[0].grouping.title()))?;
        }
        if difference.ranks.len() > 1 && difference.is_same_size() {
            writeln!(out, "\nRanks {basis}")?;
            top.write(out, rank_table(&difference.ranks))?;
        }
        let Some(percent) = self.fail_above else {
            return Ok(());
        };
        let verdict = match &self.failures[..] {
            [] => format!("Passed: nothing material grew by more than {percent}% and the noise."),
            failures => format!("Failed, above {percent}%: {}.", failures.join("; ")),
        };
        writeln!(out)?;
        write_paragraph(out, "", &verdict)
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        totals::region_table(&self.comparison.regions).write_csv(out)
    }

    fn warnings(&self) -> Vec<String> {
        problems::warnings(&self.problems)
    }

    fn passes(&self) -> Result<bool, Error> {
        match self.fail_above {
            Some(_) if self.verdict.trend == Trend::Unknown => Err(Error::Incomparable),
            _ => Ok(self.failures.is_empty()),
        }
    }
}

fn failures(difference: &Difference, limit: f64, judges_regions: bool) -> Vec<String> {
    let whole = difference.time;
    let is_material =
        |time: &Shift| (0..2).any(|side| time.0[side].ns as f64 > MATERIAL_SHARE * whole.0[side].ns as f64);
    let regions = difference.regions.iter().filter(|region| judges_regions && is_material(&region.time));
    let describe = |(what, time): (String, Shift)| match time.growth() {
        growth if growth.is_finite() => format!("{what} grew by {:.1}%", 100.0 * growth),
        _ => format!("{what} is new"),
    };
    [(if difference.basis == Basis::Step { "the median step" } else { "the run" }.into(), whole)]
        .into_iter()
        .chain(regions.map(|region| (format!("`{}`", region.name), region.time)))
        .filter(|(_, time)| time.growth() > limit && !time.is_noise())
        .map(describe)
        .collect()
}

fn rank_table(rows: &[RankShift]) -> Table<'_, RankShift> {
    Table::new(rows)
        .column("rank", "Rank", |row| Cell::id(row.rank))
        .column("base_work_ns", "Work", |row| Cell::Time(row.work.0[0].ns))
        .column("new_work_ns", "now", |row| Cell::Time(row.work.0[1].ns))
        .column("", "Change", |row| Cell::Change(row.work.change_ns()))
        .column("base_wait_ns", "Waiting", |row| Cell::Time(row.waiting.0[0].ns))
        .column("new_wait_ns", "now", |row| Cell::Time(row.waiting.0[1].ns))
}
