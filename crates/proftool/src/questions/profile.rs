//! Where the time goes.

mod devices;
mod launches;
mod panels;

use std::io::{self, Write};
use std::path::Path;

use proftool_analysis::{
    self as analysis, CallPath, ClassTime, Detail, DeviceProfile, Launches, ProfileOptions, RankProfile,
    RegionProfile,
};
use proftool_trace::{Definitions, Outcome, RegionId, RegionKind, Selection, Source, Wants};
use serde::{Serialize, Serializer};
use wildmatch::WildMatch;

use self::launches::{Per, launch_table};
use super::regions::{counter_columns, region_table, time_columns};
use super::trace::{Analysed, Progress, analyse};
use super::user_frames;
use crate::output::problems::{self, ProblemsAndNotes};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Table, units};
use crate::{Answer, By, Error, Options, Sort};

/// The rows of a table on the terminal, and of each of several where host and device have their own.
const ROWS_SHOWN: usize = 40;
const ROWS_SHOWN_OF_SEVERAL: usize = 15;

/// Counters in one table on the terminal. More go into further tables, so that none is dropped.
const COUNTERS_PER_TABLE: usize = 4;
/// Deeper paths show their depth as a number.
const MAX_INDENT: usize = 16;
/// The columns that a filter searches.
const NAMES: [&str; 7] = ["name", "kernel", "operator", "file", "function", "dims", "class"];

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
    #[serde(flatten)]
    device_table: devices::Json<'a>,
    launched_earlier_ns: u64,
    #[serde(flatten)]
    problems: ProblemsAndNotes<'a>,
}

/// The answer of [`profile`].
pub struct Profile {
    run: Analysed<analysis::Profile>,
    classes: Vec<ClassTime>,
    by: By,
    filter: Option<WildMatch>,
    sort: Sort,
}

/// Where does the time go? Rows are by [`Region`](By::Region), by region and [`Rank`](By::Rank), by
/// [`CallPath`](By::CallPath) or by [`Kernel`](By::Kernel), and for accelerators by [`Module`](By::Module),
/// [`Shape`](By::Shape), [`Class`](By::Class), [`Sync`](By::Sync) or [`Annotation`](By::Annotation). The JSON
/// always has regions and kernels, and the others on request.
pub fn profile(paths: &[impl AsRef<Path>], options: &Options) -> Result<Profile, Error> {
    let by = options.by_among(&[
        By::Region,
        By::Rank,
        By::CallPath,
        By::Kernel,
        By::Module,
        By::Shape,
        By::Class,
        By::Sync,
        By::Annotation,
    ])?;
    let attributes = if by == By::Shape { Wants::DETAILS } else { Wants::REGIONS };
    let wants = Wants::READINGS | Wants::LINKS | attributes;
    let run = analyse(paths, options, wants, |source, selection, _, progress| {
        read(source, selection, by, options, progress)
    })?;
    Ok(Profile::new(run, by, options))
}

pub(crate) fn read(
    source: &dyn Source,
    selection: &Selection,
    by: By,
    options: &Options,
    progress: Progress<'_>,
) -> Result<Outcome<analysis::Profile>, proftool_trace::Error> {
    let (vocabulary, is_user_frame) = (proftool_parsers::vocabulary(), user_frames::rule(options));
    let mut wanted = ProfileOptions::default();
    // The parser may still hold the other half.
    wanted.memory_budget = options.context.memory_budget / 2;
    (wanted.has_tree, wanted.is_user_frame) = (by == By::CallPath, &is_user_frame);
    wanted.detail = match by {
        By::Shape => Some(Detail::Shapes(vocabulary)),
        By::Sync => Some(Detail::Syncs(vocabulary)),
        By::Annotation => Some(Detail::Annotations),
        _ => None,
    };
    analysis::profile(source, selection, &wanted, progress)
}

impl Serialize for Profile {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (definitions, profile) = (&self.run.definitions, &self.run.outcome.output);
        let (devices, device_ns) = (profile.devices.as_deref(), self.device_ns());
        let operators = devices.map(DeviceProfile::operators).unwrap_or_default();
        let lines = devices.map(source_lines).unwrap_or_default();
        let ranks = (self.by == By::Rank).then(|| rank_rows(profile.regions.iter()));
        let paths = (self.by == By::CallPath).then(|| costliest_paths(&profile.tree, usize::MAX));
        let json = Json {
            total_ns: profile.total_ns(),
            host_ns: profile.total_ns() - device_ns,
            device_ns,
            regions: self.arranged(region_table(definitions, profile, &profile.regions)),
            operators: self.launch_table(&operators, Per::Operator),
            lines: self.launch_table(&lines, Per::Line),
            kernels: self.launch_table(self.kernels(), Per::Kernel),
            per_rank: ranks.as_ref().map(|rows| self.arranged(rank_table(definitions, profile, rows))),
            device_table: self.device_json(),
            launched_earlier_ns: devices.map_or(0, |devices| devices.launched_earlier_ns),
            tree: paths.as_ref().map(|rows| tree_table(definitions, profile, rows)),
            problems: ProblemsAndNotes::new(&self.run.outcome.problems),
        };
        json.serialize(serializer)
    }
}

impl Answer for Profile {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let (definitions, profile) = (&self.run.definitions, &self.run.outcome.output);
        let (limit, kernels) = (self.limit(), self.kernels());
        let regions =
            self.arranged(region_table(definitions, profile, &profile.regions)).first(limit).into_rows();
        match (self.by, &profile.devices) {
            _ if profile.regions.is_empty() => return writeln!(out, "No region was entered."),
            (By::Kernel, _) if kernels.is_empty() => return writeln!(out, "No kernel ran."),
            (By::Kernel, _) => {
                self.write_rows(out, self.launch_table(kernels, Per::Kernel), "row")?;
                return self.write_unrecorded_launches(out);
            }
            (By::Module | By::Shape | By::Class | By::Sync | By::Annotation, _) => {
                return self.write_device_text(out);
            }
            (By::CallPath, _) => {
                let rows = costliest_paths(&profile.tree, limit);
                return self.write_top(
                    out,
                    tree_table(definitions, profile, &rows),
                    profile.tree.len(),
                    "call path",
                );
            }
            (By::Rank, _) => {
                let all = self.arranged(region_table(definitions, profile, &profile.regions)).row_count();
                let rows = rank_rows(regions.iter().copied());
                self.write_top(out, rank_table(definitions, profile, &rows), all, "region")?;
            }
            (_, Some(devices)) => self.write_sides(out, devices)?,
            (_, None) => self.write_regions(out, profile)?,
        }
        write_counters(out, definitions, profile, &regions)
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let (definitions, profile) = (&self.run.definitions, &self.run.outcome.output);
        match self.by {
            By::CallPath => {
                tree_table(definitions, profile, &costliest_paths(&profile.tree, usize::MAX)).write_csv(out)
            }
            By::Rank => self
                .arranged(rank_table(definitions, profile, &rank_rows(profile.regions.iter())))
                .write_csv(out),
            By::Kernel => self.launch_table(self.kernels(), Per::Kernel).write_csv(out),
            By::Region => self.arranged(region_table(definitions, profile, &profile.regions)).write_csv(out),
            _ => self.device_json().write_csv(out),
        }
    }

    fn warnings(&self) -> Vec<String> {
        problems::warnings(&self.run.outcome.problems)
    }
}

impl Profile {
    pub(crate) fn new(run: Analysed<analysis::Profile>, by: By, options: &Options) -> Self {
        let devices = run.outcome.output.devices.as_ref().filter(|_| matches!(by, By::Class | By::Shape));
        let classes =
            devices.map(|devices| devices.classes(&run.definitions, proftool_parsers::vocabulary()));
        let filter =
            options.filter.as_ref().map(|text| WildMatch::new_case_insensitive(&format!("*{text}*")));
        Self { run, classes: classes.unwrap_or_default(), by, filter, sort: options.sort }
    }

    fn kernels(&self) -> &[Launches] {
        self.run.outcome.output.devices.as_ref().map_or(&[], |devices| &devices.launches)
    }

    fn device_ns(&self) -> u64 {
        self.run.outcome.output.devices.as_ref().map_or(0, |devices| devices.device.total_ns())
    }

    fn limit(&self) -> usize {
        let has_several = self.by == By::Region && self.run.outcome.output.devices.is_some();
        self.run.top.limit(if has_several { ROWS_SHOWN_OF_SEVERAL } else { ROWS_SHOWN })
    }

    fn write_sides(&self, out: &mut dyn Write, devices: &DeviceProfile) -> io::Result<()> {
        let (operators, lines) = (devices.operators(), source_lines(devices));
        self.write_side(out, "Device time", &devices.device)?;
        if operators.iter().any(|row| row.operator.is_some()) {
            writeln!(out, "\nDevice time by the operator that launched it")?;
            self.write_rows(out, self.launch_table(&operators, Per::Operator), "operator")?;
            self.write_unrecorded_launches(out)?;
        }
        if !lines.is_empty() {
            writeln!(out, "\nDevice time by source line")?;
            self.write_rows(out, self.launch_table(&lines, Per::Line), "line")?;
        } else if operators
            .iter()
            .filter_map(|row| row.operator)
            .any(|id| self.run.definitions[id].kind == RegionKind::Work)
        {
            write_paragraph(out, "", devices::NO_LINES)?;
        }
        self.write_side(out, "\nHost time", &devices.host)
    }

    fn write_side(&self, out: &mut dyn Write, title: &str, side: &analysis::Profile) -> io::Result<()> {
        if side.regions.is_empty() {
            return Ok(());
        }
        writeln!(out, "{title}, {} in all", units::time(side.total_ns()))?;
        self.write_regions(out, side)
    }

    fn write_regions(&self, out: &mut dyn Write, profile: &analysis::Profile) -> io::Result<()> {
        self.write_rows(
            out,
            self.arranged(region_table(&self.run.definitions, profile, &profile.regions)),
            "region",
        )
    }

    fn launch_table<'a>(&'a self, rows: &'a [Launches], per: Per) -> Table<'a, Launches> {
        self.arranged(launch_table(&self.run.definitions, rows, per, self.device_ns()))
    }

    /// The rows that were asked for, in the order that was asked for. Shares stay those of the whole.
    fn arranged<'a, T>(&self, table: Table<'a, T>) -> Table<'a, T> {
        match &self.filter {
            Some(filter) => table.filtered(&NAMES, |name| filter.matches(name)),
            None => table,
        }
        .sorted(self.sort.keys())
    }

    fn write_rows<T>(&self, out: &mut dyn Write, table: Table<'_, T>, noun: &str) -> io::Result<()> {
        let count = table.row_count();
        self.write_top(out, table.first(self.limit()), count, noun)
    }

    /// Writes a table of the first of `count` things, and says how many it leaves out.
    fn write_top<T>(
        &self,
        out: &mut dyn Write,
        table: Table<'_, T>,
        count: usize,
        noun: &str,
    ) -> io::Result<()> {
        if count == 0 && self.filter.is_some() {
            return writeln!(out, "No {noun} matches the filter.");
        }
        table.write_terminal(out)?;
        if count <= self.limit() {
            return Ok(());
        }
        let other = if self.sort == Sort::Time { "smaller" } else { "other" };
        let omitted = units::counted((count - self.limit()) as u64, &format!("{other} {noun}"));
        write_paragraph(out, "", &format!("… and {omitted}{}", self.run.top.hint("; --top 0 shows all")))
    }
}

/// Device time by the user's line, or nothing if no launch has one.
fn source_lines(devices: &DeviceProfile) -> Vec<Launches> {
    Some(devices.frames()).filter(|lines| lines.iter().any(|row| row.frame.is_some())).unwrap_or_default()
}

fn rank_rows<'a>(regions: impl Iterator<Item = &'a RegionProfile>) -> Vec<RankRow<'a>> {
    regions.flat_map(|row| row.ranks.iter().map(|rank| (row.region, rank))).collect()
}

fn write_counters(
    out: &mut dyn Write,
    definitions: &Definitions,
    profile: &analysis::Profile,
    rows: &[&RegionProfile],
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
    profile: &analysis::Profile,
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
    profile: &'a analysis::Profile,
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
