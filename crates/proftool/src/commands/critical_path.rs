//! `proftool critical-path`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use clap::Args;
use proftool_analysis::PathRegion;
use proftool_trace::Wants;
use serde::Serialize;

use crate::arguments::{TopArgs, TraceArgs};
use crate::output::problems::{self, ProblemJson};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Format, Table, units, write_json};

const OUTSIDE: &str = "<outside any region>";
const RANKS_NAMED: usize = 6;

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    trace: TraceArgs,

    #[command(flatten)]
    top: TopArgs,
}

#[derive(Serialize)]
struct Json<'a> {
    length_ns: u64,
    latency_ns: u64,
    regions: Table<'a, PathRegion>,
    ranks: Table<'a, (u32, u64)>,
    problems: Vec<ProblemJson<'a>>,
}

pub(super) fn run(Arguments { trace, top }: &Arguments, out: &mut dyn Write) -> Result<()> {
    let spill = trace.scope.spill();
    let (source, outcome) = trace
        .analyse(Wants::MESSAGES | Wants::LINKS, |source, selection, progress| {
            proftool_analysis::critical_path(source, selection, &spill, progress)
        })?;
    let (definitions, path) = (source.definitions(), &outcome.output);
    let length_ns = path.length_ns();
    let mut ranks: BTreeMap<u32, u64> = BTreeMap::new();
    for (rank, ns) in path.regions.iter().filter_map(|row| Some((row.rank?, row.time_ns))) {
        ranks.entry(rank).and_modify(|sum| *sum = sum.saturating_add(ns)).or_insert(ns);
    }
    let mut ranks = Vec::from_iter(ranks);
    ranks.sort_by_key(|&(_, ns)| Reverse(ns));

    let region = |row: &PathRegion| row.region.map(|region| &definitions[region]);
    let name = |row: &PathRegion| Cell::text(region(row).map_or(OUTSIDE, |region| &region.name));
    let has_devices = path.regions.iter().any(|row| row.is_on_device);
    let regions = Table::new(&path.regions)
        .column("name", "", name)
        .column("rank", "Rank", |row| row.rank.map(Cell::id))
        .column("time_ns", "Time", |row| Cell::Time(row.time_ns))
        .column("", " Share", |row| Cell::Share(units::share(row.time_ns, length_ns)))
        .column("side", if has_devices { "On" } else { "" }, |row| {
            Cell::text(if row.is_on_device { "device" } else { "host" })
        })
        .optional(1)
        .column("file", "", |row| region(row).and_then(|region| region.file.as_ref()).map(Cell::text))
        .column("line", "", |row| region(row).and_then(|region| region.line).map(Cell::id))
        .column("", "Region", name);
    problems::warn(&outcome.problems);
    match trace.format {
        Format::Json => {
            let ranks =
                Table::new(&ranks)
                    .column("rank", "", |row| Cell::id(row.0))
                    .column("time_ns", "", |row| Cell::Time(row.1));
            let problems = problems::to_json(&outcome.problems);
            write_json(out, &Json { length_ns, latency_ns: path.latency_ns, regions, ranks, problems })?;
        }
        Format::Csv => regions.write_csv(out)?,
        Format::Table => {
            let stretches = units::counted(path.segments.len() as u64, "segment");
            let latency = format!(", with {} between a cause and its effect", units::time(path.latency_ns));
            let latency = if path.latency_ns > 0 { &latency } else { "" };
            write_paragraph(out, "Path   ", &format!("{} in {stretches}{latency}", units::time(length_ns)))?;
            let share = |&(rank, ns)| format!("{rank} ({})", units::percent(units::share(ns, length_ns)));
            let mut named: Vec<_> = ranks.iter().take(RANKS_NAMED).map(share).collect();
            named.extend(
                (ranks.len() > RANKS_NAMED).then(|| format!("and {} more", ranks.len() - RANKS_NAMED)),
            );
            write_paragraph(out, "Ranks  ", &named.join(", "))?;
            writeln!(out)?;
            top.write(out, regions)?;
        }
    }
    Ok(())
}
