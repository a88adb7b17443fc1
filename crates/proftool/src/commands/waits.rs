//! `proftool waits`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use clap::{Args, ValueEnum};
use proftool_analysis::{RankWaits, RegionWaits, WaitTimes, Waits};
use proftool_trace::{Definitions, RegionId, Wants};
use serde::Serialize;

use crate::arguments::{TopArgs, TraceArgs};
use crate::output::problems::{self, ProblemJson};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Format, Table, units, write_json};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    trace: TraceArgs,

    /// What a row stands for; JSON has all three
    #[arg(long, value_enum, default_value_t = By::Rank)]
    by: By,

    #[command(flatten)]
    top: TopArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum By {
    /// A rank, with the waiting that it caused
    Rank,
    /// A call or kernel on one rank
    Region,
    /// A training step on one rank
    Step,
}

/// A region or a step, on one rank.
type Row<K> = ((Option<K>, u32), WaitTimes);

#[derive(Serialize)]
struct Json<'a> {
    ranks: Table<'a, RankWaits>,
    regions: Table<'a, Row<RegionId>>,
    steps: Table<'a, Row<u64>>,
    matched_messages: u64,
    matched_collectives: u64,
    problems: Vec<ProblemJson<'a>>,
}

pub(super) fn run(Arguments { trace, by, top }: &Arguments, out: &mut dyn Write) -> Result<()> {
    let spill = trace.scope.spill();
    let (source, outcome) = trace.analyse(Wants::MESSAGES, |source, selection, progress| {
        proftool_analysis::waits(source, selection, &spill, progress)
    })?;
    let (definitions, waits) = (source.definitions(), &outcome.output);
    let mut regions = add_up(waits, |row| row.region);
    regions.sort_by_key(|(_, times)| Reverse(times.for_ranks_ns().saturating_add(times.thread_barrier_ns)));
    let mut steps = add_up(waits, |row| row.step);
    steps.retain(|((step, _), _)| step.is_some());
    problems::warn(&outcome.problems);

    match (trace.format, by) {
        (Format::Json, _) => {
            let json = Json {
                ranks: rank_table(&waits.ranks),
                regions: region_table(definitions, &regions),
                steps: step_table(&steps),
                matched_messages: waits.matched_messages,
                matched_collectives: waits.matched_collectives,
                problems: problems::to_json(&outcome.problems),
            };
            write_json(out, &json)?;
        }
        (Format::Csv, By::Rank) => rank_table(&waits.ranks).write_csv(out)?,
        (Format::Csv, By::Region) => region_table(definitions, &regions).write_csv(out)?,
        (Format::Csv, By::Step) => step_table(&steps).write_csv(out)?,
        (Format::Table, _) if waits.matched_messages + waits.matched_collectives == 0 => {
            write_paragraph(
                out,
                "",
                "No message or collective has both its ends in the trace, so it shows no waiting.",
            )?;
        }
        (Format::Table, By::Step) if definitions.steps.is_empty() => {
            writeln!(out, "The trace marks no training steps.")?
        }
        (Format::Table, By::Step) => top.write(out, step_table(&steps))?,
        (Format::Table, By::Region) => top.write(out, region_table(definitions, &regions))?,
        (Format::Table, By::Rank) => {
            let mut ranks = waits.ranks.clone();
            if top.cuts(ranks.len()) {
                ranks.sort_by_key(|row| Reverse(row.originated_ns()));
            }
            top.write(out, rank_table(&ranks))?;
            let [messages, collectives] =
                [(waits.matched_messages, "message"), (waits.matched_collectives, "collective")]
                    .map(|(count, noun)| units::counted(count, noun));
            let legend = format!(
                "Caused is the waiting of others that ended when the rank arrived. Began here follows chains of \
                 late senders back to their head. From {messages} and {collectives}."
            );
            writeln!(out)?;
            write_paragraph(out, "", &legend)?;
        }
    }
    Ok(())
}

fn add_up<K: Ord>(waits: &Waits, key: fn(&RegionWaits) -> Option<K>) -> Vec<Row<K>> {
    let mut sums: BTreeMap<_, WaitTimes> = BTreeMap::new();
    for rank in &waits.ranks {
        rank.regions.iter().for_each(|row| *sums.entry((key(row), rank.rank)).or_default() += row.times);
    }
    sums.into_iter().collect()
}

fn rank_table(rows: &[RankWaits]) -> Table<'_, RankWaits> {
    let all_ns = rows.iter().map(RankWaits::originated_ns).fold(0, u64::saturating_add);
    let is_shifted = rows.iter().any(|row| row.clock_offset_ns != 0);
    time_columns(Table::new(rows).column("rank", "Rank", |row| Cell::id(row.rank)), rows, |row| row.times)
        .column("clock_offset_ns", if is_shifted { "Clock shift" } else { "" }, |row| {
            Cell::Instant(row.clock_offset_ns)
        })
        .optional(2)
        .column("caused_ns", "Caused", |row| Cell::Time(row.caused_ns))
        .optional(1)
        .column("originated_ns", "Began here", |row| Cell::Time(row.originated_ns()))
        .column("", " Share", move |row| Cell::Share(units::share(row.originated_ns(), all_ns)))
        .optional(3)
}

fn region_table<'a>(definitions: &'a Definitions, rows: &'a [Row<RegionId>]) -> Table<'a, Row<RegionId>> {
    let name = |((region, _), _): &Row<RegionId>| region.map(|region| Cell::text(&definitions[region].name));
    let table =
        Table::new(rows).column("name", "", name).column("rank", "Rank", |((_, rank), _)| Cell::id(*rank));
    time_columns(table, rows, |row| row.1).column("", "Region", name)
}

fn step_table(rows: &[Row<u64>]) -> Table<'_, Row<u64>> {
    let table = Table::new(rows).column("step", "Step", |((step, _), _)| step.map(Cell::Id)).column(
        "rank",
        "Rank",
        |((_, rank), _)| Cell::id(*rank),
    );
    time_columns(table, rows, |row| row.1)
}

/// The terminal leaves out a kind of waiting that no row has.
fn time_columns<'a, T>(mut table: Table<'a, T>, rows: &[T], times: fn(&T) -> WaitTimes) -> Table<'a, T> {
    for (key, title, pick) in KINDS {
        let title = if rows.iter().any(|row| pick(&times(row)) > 0) { title } else { "" };
        table = table.column(key, title, move |row| Cell::Time(pick(&times(row))));
    }
    table
}

type Kind = (&'static str, &'static str, fn(&WaitTimes) -> u64);

/// Each kind of waiting: its key, its title and its time.
pub(super) const KINDS: [Kind; 4] = [
    ("late_sender_ns", "Late sender", |times| times.late_sender_ns),
    ("late_receiver_ns", "Late receiver", |times| times.late_receiver_ns),
    ("collective_ns", "Collectives", |times| times.collective_ns),
    ("thread_barrier_ns", "Thread barriers", |times| times.thread_barrier_ns),
];
