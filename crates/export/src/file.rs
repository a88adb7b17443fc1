//! Formats of one file, on disk or in a stream.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use proftool_staging::{FileOutput, Inputs, Replace, Role};

use crate::error::Result;
use crate::job::Job;
use crate::timeline::chrome::Chrome;
use crate::timeline::perfetto::Perfetto;
use crate::{Format, Options, Report, stacks, timeline};

/// Where a format of one file writes.
pub(crate) type Output<'a> = &'a mut (dyn Write + Send);

pub(crate) fn place<'a>(
    format: Format,
    path: &'a Path,
    options: &Options,
    inputs: &'a Inputs,
) -> FileOutput<'a> {
    let is_read_back = matches!(format, Format::Json | Format::JsonGzip);
    let role = if !is_read_back && Format::of(path) == Some(format) { Role::View } else { Role::Data };
    FileOutput {
        path,
        inputs,
        role,
        replace: if options.overwrite { Replace::Any } else { Replace::Nothing },
    }
}

pub(crate) fn write(job: &Job<'_>, format: Format, out: Output<'_>) -> Result<Report> {
    match format {
        Format::Perfetto => timeline::write::<Perfetto<'_>>(job, out),
        Format::Json => timeline::write::<Chrome<'_>>(job, out),
        Format::JsonGzip => gzip(out, |out| timeline::write::<Chrome<'_>>(job, out)),
        Format::Folded => stacks::write(job, out, stacks::folded::write),
        Format::FlameGraph => stacks::write(job, out, stacks::flame::write),
        Format::Pprof => gzip(out, |out| stacks::write(job, out, stacks::pprof::write)),
        _ => Err(io::Error::other("this format is many files, so it needs a path").into()),
    }
}

fn gzip(out: Output<'_>, write: impl FnOnce(Output<'_>) -> Result<Report>) -> Result<Report> {
    let mut encoder = BufWriter::with_capacity(64 << 10, GzEncoder::new(out, Compression::new(2)));
    let report = write(&mut encoder)?;
    encoder.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?;
    Ok(report)
}
