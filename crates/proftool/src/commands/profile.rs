//! `proftool profile`.

mod launches;

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;
use proftool_analysis::{CallPath, Launches, Profile, ProfileOptions, RankProfile, RegionProfile};
use proftool_stack::UserRule;
use proftool_trace::{Definitions, Region, RegionId, Wants};
use serde::Serialize;

use self::launches::{By, launch_table};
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

    /// Show a row for each kernel, with the operator and the source line that launched it
    #[arg(long, conflicts_with_all = ["tree", "per_rank"])]
    kernels: bool,

    /// The rows that a table shows, or 0 for all; JSON and CSV always have all
    /// [default: 40, or 15 where host and device have tables of their own]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// Charge kernels to no source file whose path contains this, as in transformers/
    #[arg(long, value_name = "TEXT")]
    library_path: Vec<String>,

    #[command(flatten)]
    trace: TraceArgs,
}

/// A call path and its position in the tree.
type PathRow<'a> = (usize, &'a CallPath);
type RankRow<'a> = (RegionId, &'a RankProfile);

#[derive(Serialize)]
struct Json<'a> {
    total_ns: u64,
    host_ns: u64,
    device_ns: u64,
    regions: Table<'a, RegionProfile>,
    operators: Table<'a, Launches>,
    lines: Table<'a, Launches>,
    kernels: Table<'a, Launches>,
    #[serde(skip_serializing_if = "Option::is_none")]
    per_rank: Option<Table<'a, RankRow<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tree: Option<Table<'a, PathRow<'a>>>,
    problems: Vec<ProblemJson<'a>>,
}

pub(super) fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let Arguments { tree, per_rank, kernels, top, ref library_path, ref trace } = *arguments;
    let rule = library_path.iter().fold(UserRule::new(), |rule, part| rule.with_library_path(part));
    let is_user_frame = |frame: &Region| launches::is_user_frame(&rule, frame);
    let mut options = ProfileOptions::default();
    // The parser may still hold the other half.
    options.memory_budget = trace.scope.memory_budget() / 2;
    (options.has_tree, options.is_user_frame) = (tree, &is_user_frame);
    let (source, outcome) = trace
        .analyse(Wants::READINGS | Wants::LINKS, |source, selection, progress| {
            proftool_analysis::profile(source, selection, &options, progress)
        })?;
    let (definitions, profile) = (source.definitions(), &outcome.output);
    let devices = profile.devices.as_deref();
    problems::warn(&outcome.problems);

    let is_split = devices.is_some() && !(tree || per_rank || kernels);
    let top = top.unwrap_or(if is_split { 15 } else { 40 });
    let limit = if trace.format == Format::Table && top > 0 { top } else { usize::MAX };
    let regions = first(&profile.regions, limit);
    let path_rows = costliest_paths(&profile.tree, limit);
    let by_rank = regions.iter().filter(|_| per_rank);
    let rank_rows: Vec<_> = by_rank.flat_map(|row| row.ranks.iter().map(|rank| (row.region, rank))).collect();
    let (operators, lines, launches, device_ns) = devices.map_or_else(Default::default, |devices| {
        (devices.operators(), devices.frames(), &devices.launches[..], devices.device.total_ns())
    });
    let lines = if lines.iter().any(|row| row.frame.is_some()) { &lines[..] } else { &[] };
    let tables = Json {
        total_ns: profile.total_ns(),
        host_ns: profile.total_ns() - device_ns,
        device_ns,
        regions: region_table(definitions, profile, regions),
        operators: launch_table(definitions, first(&operators, limit), By::Operator, device_ns),
        lines: launch_table(definitions, first(lines, limit), By::Line, device_ns),
        kernels: launch_table(definitions, first(launches, limit), By::Kernel, device_ns),
        per_rank: per_rank.then(|| rank_table(definitions, profile, &rank_rows)),
        tree: tree.then(|| tree_table(definitions, profile, &path_rows)),
        problems: problems::to_json(&outcome.problems),
    };
    match (trace.format, &tables.tree, &tables.per_rank) {
        (Format::Json, ..) => write_json(out, &tables)?,
        (Format::Csv, Some(tree), _) => tree.write_csv(out)?,
        (Format::Csv, _, Some(per_rank)) => per_rank.write_csv(out)?,
        (Format::Csv, ..) if kernels => tables.kernels.write_csv(out)?,
        (Format::Csv, ..) => tables.regions.write_csv(out)?,
        (Format::Table, ..) if regions.is_empty() => writeln!(out, "No region was entered.")?,
        (Format::Table, ..) if kernels && launches.is_empty() => writeln!(out, "No kernel ran.")?,
        (Format::Table, ..) if kernels => write_top(out, &tables.kernels, launches.len(), limit, "row")?,
        (Format::Table, Some(tree), _) => write_top(out, tree, profile.tree.len(), limit, "call path")?,
        (Format::Table, _, per_rank) => {
            match (per_rank, devices) {
                (Some(per_rank), _) => write_top(out, per_rank, profile.regions.len(), limit, "region")?,
                (_, None) => write_top(out, &tables.regions, profile.regions.len(), limit, "region")?,
                (_, Some(devices)) => {
                    write_side(out, "Device time", definitions, &devices.device, limit)?;
                    if operators.iter().any(|row| row.operator.is_some()) {
                        writeln!(out, "\nDevice time by the operator that launched it")?;
                        write_top(out, &tables.operators, operators.len(), limit, "operator")?;
                    }
                    if !lines.is_empty() {
                        writeln!(out, "\nDevice time by source line")?;
                        write_top(out, &tables.lines, lines.len(), limit, "line")?;
                    }
                    write_side(out, "\nHost time", definitions, &devices.host, limit)?;
                }
            }
            write_counters(out, definitions, profile, regions)?;
        }
    }
    Ok(())
}

fn first<T>(rows: &[T], limit: usize) -> &[T] {
    &rows[..rows.len().min(limit)]
}

fn write_side(
    out: &mut dyn Write,
    title: &str,
    definitions: &Definitions,
    side: &Profile,
    limit: usize,
) -> io::Result<()> {
    if side.regions.is_empty() {
        return Ok(());
    }
    writeln!(out, "{title}, {} in all", units::time(side.total_ns()))?;
    let table = region_table(definitions, side, first(&side.regions, limit));
    write_top(out, &table, side.regions.len(), limit, "region")
}

/// Writes a table of the first `limit` of `count` things, and says how many it leaves out.
fn write_top<T>(
    out: &mut dyn Write,
    table: &Table<'_, T>,
    count: usize,
    limit: usize,
    noun: &str,
) -> io::Result<()> {
    table.write_terminal(out)?;
    match count.saturating_sub(limit) as u64 {
        0 => Ok(()),
        omitted => {
            let omitted = units::counted(omitted, &format!("smaller {noun}"));
            write_paragraph(out, "", &format!("… and {omitted}; --top 0 shows all"))
        }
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
