//! The Cube profiles of Score-P and Scalasca, as a [`CallProfile`](proftool_trace::CallProfile). They have no events.

mod anchor;
mod archive;
mod definitions;
mod values;

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::GzDecoder;
use proftool_trace::{
    Counter, CounterKind, Cursor, Definitions, Flow, LocationId, Measure, PathId, Sink, Source,
};

use crate::captures::Search;
use crate::formats::{Opened, Progress};
use crate::problems::{DAMAGED_FILE, kinds};
use crate::{Error, Options};
use anchor::Anchor;
use archive::Archive;
use values::Values;

pub(crate) const NAME: &str = "Cube profiles";

kinds! {
    NO_TIMES = grave("no_times", "the profile has no metric `time`, so all times are zero", "give the profile that Score-P wrote");
    NEGATIVE_TIME = minor(
        "negative_time",
        "call paths have less time than their callees together, or no number at all, and count as having none of their own",
        "record the run again"
    );
}

const ANCHOR: &str = "anchor.xml";
const SEARCH: Search = Search { has_content, ending: ".cubex", depth: 1 };
/// The files of one experiment, from the one that says most.
const PREFERRED: [&str; 4] = ["scout.cubex", "trace.cubex", "profile.cubex", "summary.cubex"];
/// XML shrinks about 20 times.
const MAX_EXPANSION: u64 = 200;
/// The two values that are read, and the row that they become.
const BYTES_PER_CELL: u64 = 40;
/// Rounding leaves a path far less than this below zero.
const ROUNDING_S: f64 = 1e-6;

const COUNTERS: [&str; 2] = ["bytes_sent", "bytes_received"];
/// Scalasca's wait states. None is a part of another.
const WAITS: [(&str, Measure); 12] = [
    ("mpi_latesender", Measure::LateSender),
    ("mpi_latereceiver", Measure::LateReceiver),
    ("mpi_barrier_wait", Measure::CollectiveWait),
    ("mpi_wait_nxn", Measure::CollectiveWait),
    ("mpi_earlyreduce", Measure::CollectiveWait),
    ("mpi_earlyscan", Measure::CollectiveWait),
    ("mpi_latebroadcast", Measure::CollectiveWait),
    ("mpi_finalize_wait", Measure::CollectiveWait),
    ("omp_ibarrier_wait", Measure::ThreadBarrier),
    ("omp_ebarrier_wait", Measure::ThreadBarrier),
    ("omp_lock_contention_critical", Measure::Lock),
    ("omp_lock_contention_api", Measure::Lock),
];
/// Its delay costs. Each has a twin that ends in `_longterm`.
const DELAYS: [&str; 6] =
    ["delay_latesender", "delay_latereceiver", "delay_barrier", "delay_n2n", "delay_12n", "delay_ompbarrier"];

fn has_content(path: &Path) -> bool {
    let is_of_metric = |name: &str| {
        let id = name.strip_suffix(".data").or(name.strip_suffix(".index"));
        id.is_some_and(|id| id.parse::<u32>().is_ok())
    };
    archive::first_member(path)
        .is_some_and(|name| [ANCHOR, "remapping.spec"].contains(&&*name) || is_of_metric(&name))
}

pub(crate) fn is_at(path: &Path) -> bool {
    !SEARCH.find(&[path]).is_empty()
}

pub(crate) fn open(paths: &[&Path], options: &Options, _: Progress<'_>) -> Opened<Error> {
    // A folder that has Chrome traces too stands for those.
    let has_traces = |path: &&Path| path.is_dir() && crate::chrome::is_at(path);
    let found = Some(SEARCH.find(paths))
        .filter(|found| !found.is_empty() && !paths.iter().any(has_traces))
        .unwrap_or_default();
    let preferred = |name: &&str| found.iter().find(|path: &&PathBuf| path.ends_with(name));
    let path = match &found[..] {
        [] => return Ok(None),
        [only] => only,
        [first, second, ..] => {
            PREFERRED.iter().find_map(preferred).filter(|_| paths.len() == 1).ok_or_else(|| {
                Error::unusable(
                    second,
                    format!("each Cube file is a whole run; name this or {}", first.display()),
                )
            })?
        }
    };
    let definitions = read(path, options).map_err(|cause| Error::unusable(path, cause))?;
    Ok(Some(Box::new(Sums(definitions))))
}

fn read(path: &Path, options: &Options) -> io::Result<Definitions> {
    let archive = Archive::open(path)?;
    let anchor = read_anchor(&archive)?;
    let cells = anchor.calls.len() as u64 * anchor.locations.len() as u64;
    if cells > options.memory_budget / BYTES_PER_CELL {
        let (calls, locations, mib) =
            (anchor.calls.len(), anchor.locations.len(), (cells * BYTES_PER_CELL) >> 20);
        let cause =
            format!("{calls} call paths on {locations} locations need {mib} MiB; allow twice that memory");
        return Err(io::Error::other(cause));
    }
    let (definitions, paths) = definitions::translate(&anchor).map_err(io::Error::other)?;
    let mut reader = Reader { path, archive: &archive, anchor: &anchor, paths, definitions };
    reader.add_calls_and_times()?;
    options.cancellation.check().map_err(io::Error::other)?;
    reader.add_measures();
    Ok(reader.definitions)
}

fn read_anchor(archive: &Archive) -> io::Result<Anchor> {
    let Some(mut member) = archive.member(ANCHOR)? else {
        return Err(io::Error::other(match archive.broken_at {
            Some(at) => format!(
                "it is cut off or damaged at byte {at}, before the definitions at its end; copy it again"
            ),
            None => format!("it has no {ANCHOR}, which a Cube file ends with; copy it again"),
        }));
    };
    let most_bytes = member.limit().saturating_mul(MAX_EXPANSION);
    let parsed = match member.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        true => Anchor::parse(BufReader::new(GzDecoder::new(member).take(most_bytes))),
        false => Anchor::parse(member),
    };
    parsed.map_err(|cause| io::Error::other(format!("{ANCHOR} {cause}")))
}

struct Reader<'a> {
    path: &'a Path,
    archive: &'a Archive,
    anchor: &'a Anchor,
    /// For each of the anchor's calls.
    paths: Vec<PathId>,
    definitions: Definitions,
}

impl Reader<'_> {
    /// Nothing if the file has no such metric.
    fn values(&self, name: &str) -> Option<io::Result<Values>> {
        let values = Values::read(self.archive, self.anchor, self.anchor.metrics.get(name)?);
        Some(values.map_err(|cause| io::Error::other(format!("cannot read the metric `{name}`: {cause}"))))
    }

    fn optional_values(&mut self, name: &str) -> Option<Values> {
        let values = self.values(name)?;
        let report = |cause| {
            self.definitions.problems.add(DAMAGED_FILE, || format!("{}: {cause}", self.path.display()))
        };
        values.map_err(report).ok()
    }

    fn add_calls_and_times(&mut self) -> io::Result<()> {
        let times = self.values("time").transpose()?.unwrap_or_else(|| {
            self.definitions.problems.add(NO_TIMES, || self.path.display().to_string());
            Values::default()
        });
        let visits = self.optional_values("visits").unwrap_or_default();
        for location in 0..self.anchor.locations.len() {
            let figures = self.paths.iter().enumerate().map(|(call, &path)| {
                (path, visits.get(call, location).round() as u64, nanoseconds(times.get(call, location)))
            });
            self.definitions.call_profile.set(LocationId::from_index(location), figures);
        }
        for (call, row) in times.rows() {
            if let Some(location) = row.iter().position(|seconds| !(-ROUNDING_S..f64::MAX).contains(seconds))
            {
                let name = &self.anchor.regions[&self.anchor.calls[call].region].name;
                self.definitions.problems.add(NEGATIVE_TIME, || format!("`{name}` on location {location}"));
            }
        }
        Ok(())
    }

    fn add_measures(&mut self) {
        for name in COUNTERS {
            let Some(values) = self.optional_values(name).filter(|values| values.rows().next().is_some())
            else {
                continue;
            };
            let counter = self.definitions.add_counter(Counter::new(name, CounterKind::Increment));
            self.add(Measure::Counter(counter), &values, |count| count.round() as u64);
        }
        let delays = DELAYS.iter().flat_map(|name| {
            [(name.to_string(), Measure::Delay), (format!("{name}_longterm"), Measure::PassedOnDelay)]
        });
        for (name, measure) in WAITS.map(|(name, wait)| (name.to_owned(), wait)).into_iter().chain(delays) {
            if let Some(values) = self.optional_values(&name) {
                self.add(measure, &values, nanoseconds);
            }
        }
    }

    fn add(&mut self, measure: Measure, values: &Values, whole: fn(f64) -> u64) {
        let cells = values.rows().flat_map(|(call, row)| {
            let path = self.paths[call];
            row.iter()
                .enumerate()
                .map(move |(location, &value)| (LocationId::from_index(location), path, whole(value)))
        });
        self.definitions.call_profile.add_measure(measure, cells);
    }
}

/// What is negative or no number becomes 0.
fn nanoseconds(seconds: f64) -> u64 {
    if seconds.is_finite() { (seconds * 1e9 + 0.5) as u64 } else { 0 }
}

struct Sums(Definitions);

impl Source for Sums {
    fn definitions(&self) -> &Definitions {
        &self.0
    }

    fn cursor(&self, _: LocationId) -> Result<Box<dyn Cursor + '_>, proftool_trace::Error> {
        Ok(Box::new(|_: &mut Sink<'_>| Ok(Flow::Finished)))
    }
}
