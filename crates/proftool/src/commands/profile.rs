//! `proftool profile`.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use proftool_analysis::{CallPath, Profile, RankProfile, RegionProfile};
use proftool_trace::{Definitions, RegionId};
use serde::Serialize;

use super::regions::{counter_columns, region_table, time_columns};
use crate::arguments::TraceArgs;
use crate::output::problems::{self, ProblemJson};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Format, Table, units, write_json};

/// Counters in one table on the terminal. More go into further tables, so that none is dropped.
const COUNTERS_PER_TABLE: usize = 4;
/// Deeper paths show their depth as a number.
const MAX_INDENT: usize = 16;

#[derive(Args)]
pub(crate) struct Arguments {
    /// Show call paths
    #[arg(long)]
    tree: bool,

    /// Show a row for each region on each rank
    #[arg(long, conflicts_with = "tree")]
    per_rank: bool,

    /// The regions or call paths that the table shows, or 0 for all; JSON and CSV always have all
    #[arg(long, value_name = "N", default_value_t = 40)]
    top: usize,

    #[command(flatten)]
    trace: TraceArgs,
}

/// A call path and its position in the tree.
type PathRow<'a> = (usize, &'a CallPath);
type RankRow<'a> = (RegionId, &'a RankProfile);

#[derive(Serialize)]
struct Json<'a> {
    total_ns: u64,
    regions: Table<'a, RegionProfile>,
    #[serde(skip_serializing_if = "Option::is_none")]
    per_rank: Option<Table<'a, RankRow<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tree: Option<Table<'a, PathRow<'a>>>,
    problems: Vec<ProblemJson<'a>>,
}

pub(super) fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let Arguments { tree, per_rank, top, ref trace } = *arguments;
    let analysis = if tree { proftool_analysis::profile_with_tree } else { proftool_analysis::profile };
    let (source, outcome) = trace.analyse(proftool_trace::Wants::READINGS, analysis)?;
    let (definitions, profile) = (source.definitions(), &outcome.output);
    problems::warn(&outcome.problems);

    let limit = if trace.format == Format::Table && top > 0 { top } else { usize::MAX };
    let regions = &profile.regions[..profile.regions.len().min(limit)];
    let path_rows = costliest_paths(&profile.tree, limit);
    let by_rank = regions.iter().filter(|_| per_rank);
    let rank_rows: Vec<_> = by_rank.flat_map(|row| row.ranks.iter().map(|rank| (row.region, rank))).collect();
    let tables = Json {
        total_ns: profile.total_ns(),
        regions: region_table(definitions, profile, regions),
        per_rank: per_rank.then(|| rank_table(definitions, profile, &rank_rows)),
        tree: tree.then(|| tree_table(definitions, profile, &path_rows)),
        problems: problems::to_json(&outcome.problems),
    };
    match (trace.format, &tables.tree, &tables.per_rank) {
        (Format::Json, ..) => write_json(out, &tables)?,
        (Format::Csv, Some(tree), _) => tree.write_csv(out)?,
        (Format::Csv, _, Some(per_rank)) => per_rank.write_csv(out)?,
        (Format::Csv, ..) => tables.regions.write_csv(out)?,
        (Format::Table, ..) if regions.is_empty() => writeln!(out, "No region was entered.")?,
        (Format::Table, Some(tree), _) => {
            tree.write_terminal(out)?;
            write_omitted(out, profile.tree.len() - path_rows.len(), "smaller call path")?;
        }
        (Format::Table, _, per_rank) => {
            match per_rank {
                Some(per_rank) => per_rank.write_terminal(out)?,
                None => tables.regions.write_terminal(out)?,
            }
            write_omitted(out, profile.regions.len() - regions.len(), "smaller region")?;
            write_counters(out, definitions, profile, regions)?;
        }
    }
    Ok(())
}

fn write_omitted(out: &mut dyn Write, count: usize, noun: &str) -> io::Result<()> {
    match count {
        0 => Ok(()),
        _ => write_paragraph(
            out,
            "",
            &format!("… and {}; --top 0 shows all", units::counted(count as u64, noun)),
        ),
    }
}

fn write_counters(
    out: &mut dyn Write,
    definitions: &Definitions,
    profile: &Profile,
    rows: &[RegionProfile],
) -> io::Result<()> {
    let counters: Vec<_> = profile.counters.iter().map(|&id| &definitions[id]).enumerate().collect();
    for group in counters.chunks(COUNTERS_PER_TABLE) {
        let mut table = Table::new(rows);
        for &(index, counter) in group {
            let unit = if counter.unit.is_empty() { String::new() } else { format!(" ({})", counter.unit) };
            table = table.column("", &format!("{}{unit}", counter.name), move |row| {
                Cell::Amount(row.counters[index].exclusive)
            });
        }
        writeln!(out, "\nCounters, exclusive")?;
        table.column("", "Region", |row| Cell::text(&definitions[row.region].name)).write_terminal(out)?;
    }
    Ok(())
}

/// The `limit` paths with the most inclusive time, in tree order. A caller has no less than its
/// callee and comes first, so each path comes with its callers.
fn costliest_paths(tree: &[CallPath], limit: usize) -> Vec<PathRow<'_>> {
    let mut rows: Vec<_> = tree.iter().enumerate().collect();
    if rows.len() > limit {
        rows.select_nth_unstable_by_key(limit, |&(id, path)| {
            (std::cmp::Reverse(path.times.inclusive_ns), id)
        });
        rows.truncate(limit);
        rows.sort_unstable_by_key(|&(id, _)| id);
    }
    rows
}

fn tree_table<'a>(
    definitions: &'a Definitions,
    profile: &Profile,
    rows: &'a [PathRow<'a>],
) -> Table<'a, PathRow<'a>> {
    let total_ns = profile.total_ns();
    let indented = |path: &CallPath| {
        let depth = if path.depth > MAX_INDENT { format!("[{}] ", path.depth) } else { String::new() };
        format!("{}{depth}{}", "  ".repeat(path.depth.min(MAX_INDENT)), definitions[path.region].name)
    };
    Table::new(rows)
        .column("id", "", |&(id, _)| Cell::Id(id as u64))
        .column("parent", "", |(_, path)| path.parent.map(|parent| Cell::Id(parent as u64)))
        .column("depth", "", |(_, path)| Cell::Id(path.depth as u64))
        .column("name", "", |(_, path)| Cell::text(&definitions[path.region].name))
        .column("calls", "Calls", |(_, path)| Cell::Count(path.times.calls))
        .optional(1)
        .column("inclusive_ns", "Inclusive", |(_, path)| Cell::Time(path.times.inclusive_ns))
        .column("", " Share", move |(_, path)| Cell::Share(units::share(path.times.inclusive_ns, total_ns)))
        .column("exclusive_ns", "Exclusive", |(_, path)| Cell::Time(path.times.exclusive_ns))
        .optional(2)
        .column("", "Call path", move |(_, path)| Cell::text(indented(path)))
}

fn rank_table<'a>(
    definitions: &'a Definitions,
    profile: &'a Profile,
    rows: &'a [RankRow<'a>],
) -> Table<'a, RankRow<'a>> {
    let table = Table::new(rows)
        .column("name", "", |&(region, _)| Cell::text(&definitions[region].name))
        .column("rank", "Rank", |(_, row)| row.rank.map(Cell::id));
    let table = time_columns(table, profile.total_ns(), |(_, row)| row.times);
    counter_columns(table, definitions, profile, |(_, row)| &row.counters).column(
        "",
        "Region",
        |&(region, _)| Cell::text(&definitions[region].name),
    )
}
