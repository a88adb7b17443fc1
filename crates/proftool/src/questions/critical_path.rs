//! What would shorten a run.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use proftool_analysis::{self as analysis, PathRegion};
use proftool_trace::Wants;
use serde::{Serialize, Serializer};

use super::trace::{Analysed, analyse};
use crate::output::problems::{self, ProblemJson};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Table, units};
use crate::{Answer, Error, Options};

const OUTSIDE: &str = "<outside any region>";
const RANKS_NAMED: usize = 6;

#[derive(Serialize)]
struct Json<'a> {
    length_ns: u64,
    latency_ns: u64,
    regions: Table<'a, PathRegion>,
    ranks: Table<'a, (u32, u64)>,
    problems: Vec<ProblemJson<'a>>,
}

/// The answer of [`critical_path`].
pub struct CriticalPath(Analysed<analysis::CriticalPath>);

/// What would shorten the run?
pub fn critical_path(paths: &[impl AsRef<Path>], options: &Options) -> Result<CriticalPath, Error> {
    analyse(paths, options, Wants::MESSAGES | Wants::LINKS, analysis::critical_path).map(CriticalPath)
}

impl Serialize for CriticalPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let path = &self.0.outcome.output;
        let ranks = time_by_rank(path);
        let json = Json {
            length_ns: path.length_ns(),
            latency_ns: path.latency_ns,
            regions: region_table(&self.0),
            ranks: Table::new(&ranks).column("rank", "", |&(rank, _)| Cell::id(rank)).column(
                "time_ns",
                "",
                |&(_, ns)| Cell::Time(ns),
            ),
            problems: problems::to_json(&self.0.outcome.problems),
        };
        json.serialize(serializer)
    }
}

impl Answer for CriticalPath {
    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let path = &self.0.outcome.output;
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
        self.0.top.write(out, region_table(&self.0))
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        region_table(&self.0).write_csv(out)
    }

    fn warnings(&self) -> Vec<String> {
        problems::warnings(&self.0.outcome.problems)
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
