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

use std::io::Write;
use std::path::{Path, PathBuf};

use proftool_otf2::staged::{self, ArchiveOutput};
use proftool_trace::{Selection, Source};

pub use error::Error;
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
    /// Whether to replace the file at the path, or the files of an earlier archive or dataset, once the new
    /// output is complete. Other files in their folders stay.
    pub overwrite: bool,
    /// What the trace was opened from. The output never changes these, and shards with different inputs
    /// refuse to share a dataset.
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
    let job = &Job::new(source, format, path, options, progress)?;
    let written = match format {
        Format::Otf2 => otf2::write(job),
        #[cfg(feature = "parquet")]
        Format::Parquet => dataset::write(job),
        _ => file::place(format, &job.path, options, &staged::inputs(&options.inputs))
            .write(|out| file::write(job, format, out)),
    };
    Ok(written.map_err(|failure| failure.at(path))?.conclude(job, format))
}

/// Like [`export`], into a stream such as standard output. The format must be [one file](Format::is_one_file).
/// Errors and the report name the path `-`.
pub fn export_to_stream(
    source: &dyn Source,
    format: Format,
    out: &mut (dyn Write + Send),
    options: &Options,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Report, Error> {
    let mut job = Job::new(source, format, "-".as_ref(), options, progress)?;
    job.scratch_folder = std::env::temp_dir();
    Ok(file::write(&job, format, out).map_err(|failure| failure.at(&job.path))?.conclude(&job, format))
}

/// Refuses a path that [`export`] would refuse, so that a large trace need not be opened first.
pub fn check_output(format: Format, path: &Path, options: &Options) -> Result<(), Error> {
    let path = &format.output_path(path);
    match format {
        Format::Otf2 => _ = ArchiveOutput::new(path, &options.inputs, options.overwrite)?,
        #[cfg(feature = "parquet")]
        Format::Parquet => dataset::check_place(path, options, &staged::inputs(&options.inputs))?,
        _ => _ = file::place(format, path, options, &staged::inputs(&options.inputs)).check()?,
    }
    Ok(())
}
