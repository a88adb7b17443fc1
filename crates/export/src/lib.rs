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

mod caveats;
#[cfg(feature = "parquet")]
mod dataset;
mod details;
mod error;
mod file;
mod format;
mod item;
mod job;
mod otf2;
mod report;
mod short_calls;
mod stacks;
mod starts;
mod timeline;

use std::path::{Path, PathBuf};

use proftool_trace::{Selection, Source};

pub use error::Error;
use file::{gzip, write_file};
pub use format::Format;
use job::Job;
pub use report::Report;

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
    let written = match format {
        Format::Perfetto => write_file(job, |out| timeline::write::<Perfetto<'_>>(job, out)),
        Format::Json => write_file(job, |out| timeline::write::<Chrome<'_>>(job, out)),
        Format::JsonGzip => write_file(job, gzip(|out| timeline::write::<Chrome<'_>>(job, out))),
        Format::Otf2 => otf2::write(job),
        #[cfg(feature = "parquet")]
        Format::Parquet => dataset::write(job),
        Format::Folded => write_file(job, |out| stacks::write(job, out, stacks::folded::write)),
        Format::FlameGraph => write_file(job, |out| stacks::write(job, out, stacks::flame::write)),
        Format::Pprof => write_file(job, gzip(|out| stacks::write(job, out, stacks::pprof::write))),
    };
    Ok(written.map_err(|failure| failure.at(path))?.conclude(job, format))
}
