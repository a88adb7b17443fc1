//! Writes any trace for Perfetto, OTF2 tools, data frames, flame graphs and pprof.
//!
//! ```
//! use proftool_export::{Error, Format, Options, export};
//! use proftool_trace::Source;
//!
//! fn first_second(trace: &dyn Source) -> Result<(), Error> {
//!     let mut options = Options::default();
//!     options.selection.end_ns = Some(1_000_000_000);
//!     let report = export(trace, Format::Perfetto, "start.pftrace".as_ref(), &options, &|_, _| {})?;
//!     println!("{} calls", report.calls);
//!     Ok(())
//! }
//! ```
//!
//! The trace is streamed, with locations in parallel on the current rayon pool. The output is the same
//! at any thread count, and appears whole or not at all. The feature `parquet` adds `Format::Parquet`.

#[cfg(feature = "parquet")]
mod dataset;
mod details;
mod error;
mod format;
mod item;
mod job;
mod otf2;
mod short_calls;
mod stacks;
mod staging;
mod timeline;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use proftool_trace::{ProblemKind, Problems, Selection, Source};

pub use error::Error;
pub use format::Format;
use job::Job;
use staging::{gzip, write_file};

const LEFT_OUT: ProblemKind = ProblemKind::minor(
    "left_out",
    "the output format has no place for these",
    "write a Parquet dataset, which keeps everything",
);
const EMPTY_OUTPUT: ProblemKind = ProblemKind::minor(
    "empty_output",
    "nothing that was selected has a place in the output",
    "choose ranks and times that `proftool info` lists, or fewer shards",
);

/// What to write. The default is everything, to a path that is free.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The part of the trace. With a shard, a dataset is shared with the tasks that write the others.
    pub selection: Selection,
    /// Leaves out the calls that are shorter. Their time goes to their callers, and the messages,
    /// collectives, readings and instants inside them stay.
    pub min_duration_ns: u64,
    /// Whether to replace what is at the path, once the new output is complete.
    pub overwrite: bool,
    /// What the trace was opened from. Shards with different inputs refuse to share a dataset.
    pub inputs: Vec<PathBuf>,
}

/// What was written.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The file, the anchor or the folder.
    pub path: PathBuf,
    /// The locations that were read.
    pub locations: u64,
    /// Their records in the input.
    pub records: u64,
    /// The calls that were written.
    pub calls: u64,
    /// The calls that were left out as too short.
    pub short_calls: u64,
    /// What was wrong with the input, and what the format has no place for.
    pub problems: Problems,
    /// Counts by kind of thing, until they become a problem.
    left_out: BTreeMap<&'static str, u64>,
}

/// Writes `source` to `path`, making its folders. `progress` is called with the amount done and the total.
pub fn export(
    source: &dyn Source,
    format: Format,
    path: &Path,
    options: &Options,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Report, Error> {
    use timeline::{chrome::Chrome, perfetto::Perfetto};
    let job = &Job::new(source, format, path, options, progress)?;
    let tree = || stacks::Tree::read(job);
    let mut report = match format {
        Format::Perfetto => write_file(job, |out| timeline::write::<Perfetto<'_>>(job, out)),
        Format::Json => write_file(job, |out| timeline::write::<Chrome<'_>>(job, out)),
        Format::JsonGzip => write_file(job, gzip(|out| timeline::write::<Chrome<'_>>(job, out))),
        Format::Otf2 => otf2::write(job),
        #[cfg(feature = "parquet")]
        Format::Parquet => dataset::write(job),
        Format::Folded => write_file(job, |out| tree()?.write(out, stacks::folded::write)),
        Format::FlameGraph => write_file(job, |out| tree()?.write(out, stacks::flame::write)),
        Format::Pprof => write_file(job, gzip(|out| tree()?.write(out, stacks::pprof::write))),
    }
    .map_err(|failure| failure.at(path))?;

    let mut problems = source.definitions().problems.clone();
    problems.append(report.problems);
    for (what, count) in std::mem::take(&mut report.left_out) {
        problems.add(LEFT_OUT, || format!("{what} ({count})"));
    }
    if report.calls == 0 && (report.records == 0 || format.holds_calls_alone()) {
        problems.add(EMPTY_OUTPUT, || job.path.display().to_string());
    }
    report.problems = problems;
    Ok(Report { path: job.path.clone(), ..report })
}

/// Where a format of one file writes.
type Output<'a> = &'a mut (dyn Write + Send);

impl Report {
    fn merged(mut self, later: Self) -> Self {
        self.locations += later.locations;
        self.records += later.records;
        self.calls += later.calls;
        self.short_calls += later.short_calls;
        self.problems.append(later.problems);
        later.left_out.into_iter().for_each(|(what, count)| self.leave_out(what, count));
        self
    }

    fn leave_out(&mut self, what: &'static str, count: u64) {
        *self.left_out.entry(what).or_default() += count;
    }
}

impl FromIterator<Report> for Report {
    fn from_iter<I: IntoIterator<Item = Report>>(reports: I) -> Self {
        reports.into_iter().fold(Self::default(), Self::merged)
    }
}
