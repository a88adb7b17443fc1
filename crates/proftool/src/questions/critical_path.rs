//! What would shorten a run.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use proftool_analysis::{self as analysis, PathRegion, PathTotal};
use serde::{Serialize, Serializer};

use super::places::OUTSIDE;
use super::trace::{Analysed, analyse, dependencies};
use crate::output::problems::{self, ProblemsAndNotes};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Table, units};
use crate::{Answer, By, Error, Options};

const RANKS_NAMED: usize = 6;

#[derive(Serialize)]
struct Json<'a> {
    length_ns: u64,
    latency_ns: u64,
    regions: Table<'a, PathRegion>,
    totals: Table<'a, PathTotal>,
    ranks: Table<'a, (u32, u64)>,
    #[serde(flatten)]
    problems: ProblemsAndNotes<'a>,
}

/// The answer of [`critical_path`].
pub struct CriticalPath {
    run: Analysed<analysis::CriticalPath>,
    by: By,
}

/// What would shorten the run? Rows are a region on one [`Rank`](By::Rank), or a [`Region`](By::Region) on all.
pub fn critical_path(paths: &[impl AsRef<Path>], options: &Options) -> Result<CriticalPath, Error> {
    let by = options.by_among(&[By::Rank, By::Region])?;
    analyse(paths, options, dependencies(), analysis::critical_path).map(|run| CriticalPath { run, by })
}

impl Serialize for CriticalPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let path = &self.run.outcome.output;
        let ranks = time_by_rank(path);
        let json = Json {
            length_ns: path.length_ns(),
            latency_ns: path.latency_ns,
            regions: region_table(&self.run),
            totals: total_table(&self.run),
            ranks: Table::new(&ranks).column("rank", "", |&(rank, _)| Cell::id(rank)).column(
                "time_ns",
                "",
                |&(_, ns)| Cell::Time(ns),
            ),
            problems: ProblemsAndNotes::new(&self.run.outcome.problems),
        };
        json.serialize(serializer)
    }
}

impl Answer for CriticalPath {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let path = &self.run.outcome.output;
        let (length_ns, ranks) = (path.length_ns(), time_by_rank(path));
        let stretches = units::counted(path.segments.len() as u64, "segment");
        let latency = format!(", with {} between a cause and its effect", units::time(path.latency_ns));
        let latency = if path.latency_ns > 0 { &latency } else { "" };
        write_paragraph(out, "Path   ", &format!("{} in {stretches}{latency}", units::time(length_ns)))?;
        let share = |&(rank, ns)| format!("{rank} ({})", units::percent(units::share(ns, length_ns)));
        let mut named: Vec<_> = ranks.iter().take(RANKS_NAMED).map(share).collect();
        named.extend((ranks.len() > RANKS_NAMED).then(|| format!("and {} more", ranks.len() - RANKS_NAMED)));
        write_paragraph(out, "Ranks  ", &named.join(", "))?;
        writeln!(out)?;
        match self.by {
            By::Region => self.run.top.write(out, total_table(&self.run)),
            _ => self.run.top.write(out, region_table(&self.run)),
        }
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        match self.by {
            By::Region => total_table(&self.run).write_csv(out),
            _ => region_table(&self.run).write_csv(out),
        }
    }

    fn warnings(&self) -> Vec<String> {
        problems::warnings(&self.run.outcome.problems)
    }
}

/// Each rank with its time on the path, the most first.
fn time_by_rank(path: &analysis::CriticalPath) -> Vec<(u32, u64)> {
    let mut ranks: BTreeMap<u32, u64> = BTreeMap::new();
    for (rank, ns) in path.regions.iter().filter_map(|row| Some((row.rank?, row.time_ns))) {
        ranks.entry(rank).and_modify(|sum| *sum = sum.saturating_add(ns)).or_insert(ns);
    }
    let mut ranks = Vec::from_iter(ranks);
    ranks.sort_by_key(|&(_, ns)| Reverse(ns));
    ranks
}

fn region_table(run: &Analysed<analysis::CriticalPath>) -> Table<'_, PathRegion> {
    let (definitions, path) = (&run.definitions, &run.outcome.output);
    let length_ns = path.length_ns();
    let region = |row: &PathRegion| row.region.map(|region| &definitions[region]);
    let name = move |row: &PathRegion| Cell::text(region(row).map_or(OUTSIDE, |region| &region.name));
    let has_devices = path.regions.iter().any(|row| row.is_on_device);
    Table::new(&path.regions)
        .column("name", "", name)
        .column("rank", "Rank", |row| row.rank.map(Cell::id))
        .column("time_ns", "Time", |row| Cell::Time(row.time_ns))
        .column("", " Share", move |row| Cell::Share(units::share(row.time_ns, length_ns)))
        .column("side", if has_devices { "On" } else { "" }, |row| {
            Cell::text(if row.is_on_device { "device" } else { "host" })
        })
        .optional(1)
        .column("file", "", move |row| region(row).and_then(|region| region.file.as_ref()).map(Cell::text))
        .column("line", "", move |row| region(row).and_then(|region| region.line).map(Cell::id))
        .column("", "Region", name)
}

fn total_table(run: &Analysed<analysis::CriticalPath>) -> Table<'_, PathTotal> {
    let length_ns = run.outcome.output.length_ns();
    let name =
        |row: &PathTotal| Cell::text(row.region.map_or(OUTSIDE, |region| &run.definitions[region].name));
    Table::new(&run.outcome.output.totals)
        .column("name", "", name)
        .column("time_ns", "Time", |row| Cell::Time(row.time_ns))
        .column("", " Share", move |row| Cell::Share(units::share(row.time_ns, length_ns)))
        .column("imbalance_ns", "Imbalance", |row| Cell::Time(row.imbalance_ns))
        .column("", "Region", name)
}
