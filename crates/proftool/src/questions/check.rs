//! Whether a trace can be trusted.

use std::io::{self, Write};
use std::path::Path;

use proftool_trace::{Problem, Wants};
use serde::{Serialize, Serializer};

use super::trace::{Analysed, analyse};
use crate::options::{DEFAULT_TOP, Top};
use crate::output::problems::ProblemsAndNotes;
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Table, units};
use crate::{Answer, Error, Options};

#[derive(Serialize)]
struct Json<'a> {
    events: u64,
    #[serde(flatten)]
    problems: ProblemsAndNotes<'a>,
}

/// The answer of [`check`]. It [passes](Answer::passes) if the trace has no problem at all.
pub struct Check(Analysed<()>);

/// Can I trust this trace?
pub fn check(paths: &[impl AsRef<Path>], options: &Options) -> Result<Check, Error> {
    analyse(paths, options, Wants::MESSAGES | Wants::READINGS | Wants::LINKS, proftool_analysis::check)
        .map(Check)
}

impl Check {
    fn grave_first(&self) -> Vec<&Problem> {
        let mut found: Vec<_> = self.0.outcome.problems.iter().collect();
        found.sort_by_key(|problem| !problem.kind.is_grave);
        found
    }
}

impl Serialize for Check {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let outcome = &self.0.outcome;
        Json { events: outcome.coverage.records(), problems: ProblemsAndNotes::new(&outcome.problems) }
            .serialize(serializer)
    }
}

impl Answer for Check {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let found = self.grave_first();
        found.iter().try_for_each(|problem| write_problem(out, problem, self.0.top))?;
        let events = units::counted(self.0.outcome.coverage.records(), "event");
        let kinds = units::counted(found.len() as u64, "kind");
        let verdict = match found.first() {
            None => format!("No problems in {events}."),
            Some(worst) if worst.kind.is_grave => {
                format!("{kinds} of problem in {events}. A verdict on this run may be wrong.")
            }
            Some(_) => {
                format!("{kinds} of problem in {events}. None is grave: a verdict on this run stands.")
            }
        };
        write_paragraph(out, "", &verdict)?;
        self.0.outcome.problems.notes().try_for_each(|note| write_paragraph(out, "Note: ", &note.to_string()))
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let places = self
            .grave_first()
            .into_iter()
            .flat_map(|problem| problem.places.iter().map(move |place| (problem, place)));
        Table::new(&Vec::from_iter(places))
            .column("kind", "", |(problem, _)| Cell::text(problem.kind.name))
            .column("count", "", |(problem, _)| Cell::Count(problem.count))
            .column("is_grave", "", |(problem, _)| Cell::Flag(problem.kind.is_grave))
            .column("place", "", |&(_, place)| Cell::text(place))
            .column("meaning", "", |(problem, _)| Cell::text(problem.kind.meaning))
            .column("remedy", "", |(problem, _)| Cell::text(problem.kind.remedy))
            .write_csv(out)
    }

    /// None: the problems are the answer.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }

    fn passes(&self) -> Result<bool, Error> {
        Ok(self.0.outcome.problems.is_empty())
    }
}

fn write_problem(out: &mut dyn Write, problem: &Problem, top: Top) -> io::Result<()> {
    let gravity = if problem.kind.is_grave { ", grave" } else { "" };
    writeln!(out, "{} ({}{gravity})", problem.kind.name, units::count(problem.count))?;
    write_paragraph(out, "  What    ", problem.kind.meaning)?;
    let shown = &problem.places[..problem.places.len().min(top.limit(DEFAULT_TOP))];
    for (index, place) in shown.iter().enumerate() {
        write_paragraph(out, if index == 0 { "  Where   " } else { "          " }, place)?;
    }
    if let Some(more @ 1..) = problem.count.checked_sub(shown.len() as u64) {
        writeln!(out, "          and {} more", units::count(more))?;
    }
    if !problem.kind.remedy.is_empty() {
        let flag = match problem.kind.name {
            "enter_without_leave" | "impossible_duration" => " with --end",
            "suspect_kernel" => " with --communication",
            _ => "",
        };
        write_paragraph(out, "  Remedy  ", &format!("{}{}", problem.kind.remedy, top.hint(flag)))?;
    }
    writeln!(out)
}
