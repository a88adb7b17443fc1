//! `proftool check`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use proftool_trace::{Problem, Wants};
use serde::Serialize;

use crate::arguments::{TopArgs, TraceArgs};
use crate::output::problems::{self, ProblemJson};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Format, Table, units, write_json};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    trace: TraceArgs,

    #[command(flatten)]
    top: TopArgs,
}

#[derive(Serialize)]
struct Json<'a> {
    events: u64,
    problems: Vec<ProblemJson<'a>>,
}

pub(super) fn run(Arguments { trace, top }: &Arguments, out: &mut dyn Write) -> Result<ExitCode> {
    let spill = trace.scope.spill();
    let (_, outcome) = trace
        .analyse(Wants::MESSAGES | Wants::READINGS | Wants::LINKS, |source, selection, progress| {
            proftool_analysis::check(source, selection, &spill, progress)
        })?;
    let events = outcome.coverage.records();
    let mut found: Vec<_> = outcome.problems.iter().collect();
    found.sort_by_key(|problem| !problem.kind.is_grave);
    match trace.format {
        Format::Json => write_json(out, &Json { events, problems: problems::to_json(&outcome.problems) })?,
        Format::Csv => {
            let places =
                found.iter().flat_map(|&problem| problem.places.iter().map(move |place| (problem, place)));
            Table::new(&Vec::from_iter(places))
                .column("kind", "", |(problem, _)| Cell::text(problem.kind.name))
                .column("count", "", |(problem, _)| Cell::Count(problem.count))
                .column("is_grave", "", |(problem, _)| Cell::Flag(problem.kind.is_grave))
                .column("place", "", |&(_, place)| Cell::text(place))
                .column("meaning", "", |(problem, _)| Cell::text(problem.kind.meaning))
                .column("remedy", "", |(problem, _)| Cell::text(problem.kind.remedy))
                .write_csv(out)?;
        }
        Format::Table => {
            found.iter().try_for_each(|problem| write_problem(out, problem, top))?;
            let (events, kinds) =
                (units::counted(events, "event"), units::counted(found.len() as u64, "kind"));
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
        }
    }
    Ok(if found.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn write_problem(out: &mut dyn Write, problem: &Problem, top: &TopArgs) -> std::io::Result<()> {
    let gravity = if problem.kind.is_grave { ", grave" } else { "" };
    writeln!(out, "{} ({}{gravity})", problem.kind.name, units::count(problem.count))?;
    write_paragraph(out, "  What    ", problem.kind.meaning)?;
    let shown = &problem.places[..top.shown(problem.places.len())];
    for (index, place) in shown.iter().enumerate() {
        write_paragraph(out, if index == 0 { "  Where   " } else { "          " }, place)?;
    }
    if let Some(more @ 1..) = problem.count.checked_sub(shown.len() as u64) {
        writeln!(out, "          and {} more", units::count(more))?;
    }
    if !problem.kind.remedy.is_empty() {
        write_paragraph(out, "  Remedy  ", problem.kind.remedy)?;
    }
    writeln!(out)
}
