//! Who waits for whom.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use proftool_analysis::{self as analysis, RankWaits, RegionWaits, WaitTimes};
use proftool_trace::{Definitions, RegionId, Wants};
use serde::{Serialize, Serializer};

use super::trace::{Analysed, analyse};
use crate::options::DEFAULT_TOP;
use crate::output::problems::{self, ProblemJson};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Table, units};
use crate::{Answer, By, Error, Options};

/// A region or a step, on one rank.
struct Row<K> {
    key: Option<K>,
    rank: u32,
    times: WaitTimes,
}

#[derive(Serialize)]
struct Json<'a> {
    ranks: Table<'a, RankWaits>,
    regions: Table<'a, Row<RegionId>>,
    steps: Table<'a, Row<u64>>,
    matched_messages: u64,
    matched_collectives: u64,
    problems: Vec<ProblemJson<'a>>,
}

/// The answer of [`waits`].
pub struct Waits {
    run: Analysed<analysis::Waits>,
    regions: Vec<Row<RegionId>>,
    steps: Vec<Row<u64>>,
    by: By,
}

/// Who waits for whom? Rows are by [`Rank`](By::Rank), [`Region`](By::Region) or [`Step`](By::Step).
pub fn waits(paths: &[impl AsRef<Path>], options: &Options) -> Result<Waits, Error> {
    let by = options.by_among(&[By::Rank, By::Region, By::Step])?;
    let run = analyse(paths, options, Wants::MESSAGES, analysis::waits)?;
    let mut regions = add_up(&run.outcome.output, |row| row.region);
    regions.sort_by_key(|row| Reverse(row.times.for_ranks_ns().saturating_add(row.times.thread_barrier_ns)));
    let mut steps = add_up(&run.outcome.output, |row| row.step);
    steps.retain(|row| row.key.is_some());
    Ok(Waits { run, regions, steps, by })
}

impl Serialize for Waits {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let waits = &self.run.outcome.output;
        let json = Json {
            ranks: rank_table(&waits.ranks),
            regions: region_table(&self.run.definitions, &self.regions),
            steps: step_table(&self.steps),
            matched_messages: waits.matched_messages,
            matched_collectives: waits.matched_collectives,
            problems: problems::to_json(&self.run.outcome.problems),
        };
        json.serialize(serializer)
    }
}

impl Answer for Waits {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let Analysed { definitions, outcome, top, .. } = &self.run;
        let waits = &outcome.output;
        match self.by {
            _ if waits.matched_messages + waits.matched_collectives == 0 => write_paragraph(
                out,
                "",
                "No message or collective has both its ends in the trace, so it shows no waiting.",
            ),
            By::Step if definitions.steps.is_empty() => writeln!(out, "The trace marks no training steps."),
            By::Step => top.write(out, step_table(&self.steps)),
            By::Region => top.write(out, region_table(definitions, &self.regions)),
            _ => {
                let mut ranks = waits.ranks.clone();
                if ranks.len() > top.limit(DEFAULT_TOP) {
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
                write_paragraph(out, "", &legend)
            }
        }
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        match self.by {
            By::Step => step_table(&self.steps).write_csv(out),
            By::Region => region_table(&self.run.definitions, &self.regions).write_csv(out),
            _ => rank_table(&self.run.outcome.output.ranks).write_csv(out),
        }
    }

    fn warnings(&self) -> Vec<String> {
        problems::warnings(&self.run.outcome.problems)
    }
}

fn add_up<K: Ord>(waits: &analysis::Waits, key: fn(&RegionWaits) -> Option<K>) -> Vec<Row<K>> {
    let mut sums: BTreeMap<_, WaitTimes> = BTreeMap::new();
    for rank in &waits.ranks {
        rank.regions.iter().for_each(|row| *sums.entry((key(row), rank.rank)).or_default() += row.times);
    }
    sums.into_iter().map(|((key, rank), times)| Row { key, rank, times }).collect()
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
    let name = |row: &Row<RegionId>| row.key.map(|region| Cell::text(&definitions[region].name));
    let table = Table::new(rows).column("name", "", name).column("rank", "Rank", |row| Cell::id(row.rank));
    time_columns(table, rows, |row| row.times).column("", "Region", name)
}

fn step_table(rows: &[Row<u64>]) -> Table<'_, Row<u64>> {
    let table =
        Table::new(rows)
            .column("step", "Step", |row| row.key.map(Cell::Id))
            .column("rank", "Rank", |row| Cell::id(row.rank));
    time_columns(table, rows, |row| row.times)
}

/// The terminal leaves out a kind of waiting that no row has.
fn time_columns<'a, T>(mut table: Table<'a, T>, rows: &[T], times: fn(&T) -> WaitTimes) -> Table<'a, T> {
    for Kind { key, title, pick } in KINDS {
        let title = if rows.iter().any(|row| pick(&times(row)) > 0) { title } else { "" };
        table = table.column(key, title, move |row| Cell::Time(pick(&times(row))));
    }
    table
}

/// A kind of waiting, with its names for scripts and for people.
pub(super) struct Kind {
    pub(super) key: &'static str,
    pub(super) title: &'static str,
    pub(super) pick: fn(&WaitTimes) -> u64,
}

pub(super) const KINDS: [Kind; 4] = [
    Kind { key: "late_sender_ns", title: "Late sender", pick: |times| times.late_sender_ns },
    Kind { key: "late_receiver_ns", title: "Late receiver", pick: |times| times.late_receiver_ns },
    Kind { key: "collective_ns", title: "Collectives", pick: |times| times.collective_ns },
    Kind { key: "thread_barrier_ns", title: "Thread barriers", pick: |times| times.thread_barrier_ns },
];
