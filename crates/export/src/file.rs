//! Outputs of one file.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::error::Result;
use crate::job::Job;
use crate::{Error, Report};

/// Where a format of one file writes.
pub(crate) type Output<'a> = &'a mut (dyn Write + Send);

/// Refuses a path that is taken, unless a plain file there may be replaced.
pub(crate) fn check_vacant(path: &Path, overwrite: bool) -> Result<(), Error> {
    match path.symlink_metadata() {
        Ok(found) if !found.is_file() => {
            Err(Error::NotReplaceable { path: path.into(), expected: "a plain file" })
        }
        Ok(_) if !overwrite => Err(Error::Exists { path: path.into() }),
        _ => Ok(()),
    }
}

pub(crate) fn write_file(job: &Job<'_>, write: impl FnOnce(Output<'_>) -> Result<Report>) -> Result<Report> {
    check_vacant(&job.path, job.options.overwrite)?;
    proftool_staging::write_file(&job.path, |file| write(file))
}

pub(crate) fn gzip(
    write: impl FnOnce(Output<'_>) -> Result<Report>,
) -> impl FnOnce(Output<'_>) -> Result<Report> {
    |out| {
        let mut encoder = BufWriter::with_capacity(64 << 10, GzEncoder::new(out, Compression::new(2)));
        let report = write(&mut encoder)?;
        encoder.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?;
        Ok(report)
    }
}
