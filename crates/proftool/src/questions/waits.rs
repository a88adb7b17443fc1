//! Who waits for whom.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use proftool_analysis::{self as analysis, PathWaits, RankWaits, RegionWaits, WaitCause, WaitTimes};
use proftool_trace::{Definitions, RegionId, RegionKind};
use serde::{Serialize, Serializer};

use super::findings::{Unmeasured, unmeasured};
use super::places::{OUTSIDE, Places};
use super::trace::{Analysed, analyse, dependencies};
use crate::options::DEFAULT_TOP;
use crate::output::problems::{self, ProblemsAndNotes};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Table, units};
use crate::{Answer, By, Error, Options};

/// In place of a region, for a rank or a tracer that started after the others, or that lagged at the end.
const START_UP: &str = "<start-up or shut-down>";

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
    paths: Table<'a, (u32, PathWaits)>,
    causes: Table<'a, WaitCause>,
    unmeasured: Vec<Unmeasured>,
    matched_messages: u64,
    matched_collectives: u64,
    #[serde(flatten)]
    problems: ProblemsAndNotes<'a>,
}

/// The answer of [`waits`].
pub struct Waits {
    run: Analysed<analysis::Waits>,
    regions: Vec<Row<RegionId>>,
    steps: Vec<Row<u64>>,
    paths: Vec<(u32, PathWaits)>,
    /// Those of waiting, and then those of idle devices.
    causes: Vec<WaitCause>,
    by: By,
}

/// Who waits for whom? Rows are by [`Rank`](By::Rank), [`Region`](By::Region), [`Step`](By::Step),
/// [`CallPath`](By::CallPath) or [`Cause`](By::Cause).
pub fn waits(paths: &[impl AsRef<Path>], options: &Options) -> Result<Waits, Error> {
    let by = options.by_among(&[By::Rank, By::Region, By::Step, By::CallPath, By::Cause])?;
    let run = analyse(paths, options, dependencies(), analysis::waits)?;
    let mut regions = add_up(&run.outcome.output, |row| row.region);
    regions.sort_by_key(|row| Reverse(all_ns(&row.times)));
    let mut steps = add_up(&run.outcome.output, |row| row.step);
    steps.retain(|row| row.key.is_some());
    let ranks = run.outcome.output.ranks.iter();
    let mut paths =
        Vec::from_iter(ranks.flat_map(|row| row.paths.iter().map(|path| (row.rank, path.clone()))));
    paths.sort_by_key(|(_, row)| Reverse(all_ns(&row.times)));
    let causes = [&run.outcome.output.causes[..], &run.outcome.output.idle_causes].concat();
    Ok(Waits { run, regions, steps, paths, causes, by })
}

fn all_ns(times: &WaitTimes) -> u64 {
    KINDS.iter().map(|kind| (kind.pick)(times)).fold(0, u64::saturating_add)
}

impl Serialize for Waits {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let waits = &self.run.outcome.output;
        let json = Json {
            ranks: rank_table(&waits.ranks),
            regions: region_table(&self.run.definitions, &self.regions),
            steps: step_table(&self.steps),
            paths: path_table(self.run.places(), &self.paths),
            causes: cause_table(self.run.places(), &self.causes),
            unmeasured: unmeasured(&self.run.places(), &waits.unmeasured),
            matched_messages: waits.matched_messages,
            matched_collectives: waits.matched_collectives,
            problems: ProblemsAndNotes::new(&self.run.outcome.problems),
        };
        json.serialize(serializer)
    }
}

impl Answer for Waits {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let Analysed { definitions, outcome, top, .. } = &self.run;
        let waits = &outcome.output;
        let unmeasured = unmeasured(&self.run.places(), &waits.unmeasured);
        if self.by == By::Cause && !waits.idle_causes.is_empty() {
            writeln!(out, "What a host did while its whole device was idle")?;
            let rows = by_operator(self.run.places(), &waits.idle_causes);
            top.write(out, cause_table(self.run.places(), &rows))?;
            if waits.causes.is_empty() {
                return unmeasured.iter().try_for_each(|remark| write_paragraph(out, "", &remark.text));
            }
            writeln!(out, "\nWhat made ranks and threads wait")?;
        }
        let written = match self.by {
            _ if waits.matched_messages + waits.matched_collectives == 0
                && self.regions.is_empty()
                && definitions.call_profile.is_empty() =>
            {
                write_paragraph(
                    out,
                    "",
                    "No message or collective has both its ends in the trace, so waiting is not measured.",
                )
            }
            By::CallPath => top.write(out, path_table(self.run.places(), &self.paths)),
            By::Cause => {
                top.write(out, cause_table(self.run.places(), &waits.causes))?;
                writeln!(out)?;
                let legend = "Each row is where a rank spent more time than those that then waited for it. Direct is their \
                              waiting, added up. Total also has the waiting that they passed on.";
                write_paragraph(out, "", legend)
            }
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
                let legend = match definitions.call_profile.is_empty() {
                    true => format!(
                        "Caused is the waiting of others that ended when the rank arrived. Began here follows each \
                         wait back to the work that caused it. From {messages} and {collectives}."
                    ),
                    false => "These are Scalasca's figures. Caused is its short-term delay cost, and Began here adds the long-term one.".into(),
                };
                writeln!(out)?;
                write_paragraph(out, "", &legend)
            }
        };
        let remarks = unmeasured.iter().filter(|_| !self.regions.is_empty());
        written.and_then(|()| {
            remarks.map(|remark| &remark.text).try_for_each(|text| write_paragraph(out, "", text))
        })
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        match self.by {
            By::Step => step_table(&self.steps).write_csv(out),
            By::CallPath => path_table(self.run.places(), &self.paths).write_csv(out),
            By::Cause => cause_table(self.run.places(), &self.causes).write_csv(out),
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

/// A network has thousands of paths with a little time each. This adds up those that read the same, as far as the
/// outermost operator.
fn by_operator(places: Places<'_>, causes: &[WaitCause]) -> Vec<WaitCause> {
    let mut sums: BTreeMap<_, WaitCause> = BTreeMap::new();
    for mut cause in causes.iter().cloned() {
        let operator =
            cause.path.iter().position(|&region| places.definitions[region].kind == RegionKind::Work);
        cause.path.truncate(operator.map_or(usize::MAX, |at| at + 1));
        let add = |sum: &mut WaitCause| {
            sum.direct_ns = sum.direct_ns.saturating_add(cause.direct_ns);
            sum.total_ns = sum.total_ns.saturating_add(cause.total_ns);
        };
        sums.entry((cause.rank, places.describe(&cause.path))).and_modify(add).or_insert(cause);
    }
    let mut rows = Vec::from_iter(sums.into_values());
    rows.sort_by_key(|row| Reverse(row.total_ns));
    rows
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

fn path_table<'a>(places: Places<'a>, rows: &'a [(u32, PathWaits)]) -> Table<'a, (u32, PathWaits)> {
    let path = move |(_, row): &(u32, PathWaits)| Cell::Path(places.names(&row.path));
    let table = Table::new(rows).column("path", "", path).column("rank", "Rank", |(rank, _)| Cell::id(*rank));
    let names = move |(_, row): &(u32, PathWaits)| Cell::text(places.names(&row.path).join(" > "));
    time_columns(table, rows, |(_, row)| row.times).column("", "Call path", names)
}

fn cause_table<'a>(places: Places<'a>, rows: &'a [WaitCause]) -> Table<'a, WaitCause> {
    let all_ns = rows.iter().map(|row| row.total_ns).fold(0, u64::saturating_add);
    let region = move |row: &WaitCause| match row.path.last() {
        Some(&region) => places.definitions[region].name.as_str(),
        None if row.is_start_up => START_UP,
        None => OUTSIDE,
    };
    let place = move |row: &WaitCause| {
        if row.path.is_empty() { region(row).into() } else { places.describe(&row.path).replace('`', "") }
    };
    Table::new(rows)
        .column("region", "", move |row| Cell::text(region(row)))
        .column("rank", "Rank", |row| Cell::id(row.rank))
        .column("path", "", move |row| Cell::Path(places.names(&row.path)))
        .column("file", "", move |row| places.source(&row.path).map(|source| Cell::text(source.file)))
        .column("line", "", move |row| places.source(&row.path).map(|source| Cell::id(source.line)))
        .column("function", "", move |row| places.source(&row.path).map(|source| Cell::text(source.function)))
        .column("direct_ns", "Direct", |row| Cell::Time(row.direct_ns))
        .column("total_ns", "Total", |row| Cell::Time(row.total_ns))
        .column("", " Share", move |row| Cell::Share(units::share(row.total_ns, all_ns)))
        .optional(1)
        .column("waiter", "", |row| Cell::text(if row.is_of_device { "device" } else { "ranks" }))
        .column("", "Cause", move |row| Cell::text(place(row)))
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

pub(super) const KINDS: [Kind; 5] = [
    Kind { key: "late_sender_ns", title: "Late sender", pick: |times| times.late_sender_ns },
    Kind { key: "late_receiver_ns", title: "Late receiver", pick: |times| times.late_receiver_ns },
    Kind { key: "collective_ns", title: "Collectives", pick: |times| times.collective_ns },
    Kind { key: "thread_barrier_ns", title: "Thread barriers", pick: |times| times.thread_barrier_ns },
    Kind { key: "lock_ns", title: "Locks", pick: |times| times.lock_ns },
];
