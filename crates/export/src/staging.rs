//! Outputs are made in a hidden folder beside their path, and renamed when they are whole.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::TempDir;

use crate::error::Result;
use crate::job::Job;
use crate::{Error, Output, Report};

const BUFFER_BYTES: usize = 64 << 10;

pub(crate) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A folder on the file system of `path`, which is removed when it is dropped.
pub(crate) fn folder_beside(path: &Path) -> io::Result<TempDir> {
    fs::create_dir_all(parent(path))?;
    tempfile::Builder::new().prefix(".proftool-").tempdir_in(parent(path))
}

/// Refuses a path that is taken, unless a plain file there may be replaced.
pub(crate) fn check_file(path: &Path, overwrite: bool) -> Result<(), Error> {
    match path.symlink_metadata() {
        Ok(found) if !found.is_file() => {
            Err(Error::NotReplaceable { path: path.into(), expected: "a plain file" })
        }
        Ok(_) if !overwrite => Err(Error::Exists { path: path.into() }),
        _ => Ok(()),
    }
}

pub(crate) fn write_file(job: &Job<'_>, write: impl FnOnce(Output<'_>) -> Result<Report>) -> Result<Report> {
    check_file(&job.path, job.options.overwrite)?;
    let staging = folder_beside(&job.path)?;
    let staged = staging.path().join("output");
    let mut file = BufWriter::with_capacity(BUFFER_BYTES, File::create(&staged)?);
    let report = write(&mut file)?;
    file.flush()?;
    drop(file);
    fs::rename(staged, &job.path)?;
    Ok(report)
}

pub(crate) fn gzip(
    write: impl FnOnce(Output<'_>) -> Result<Report>,
) -> impl FnOnce(Output<'_>) -> Result<Report> {
    |out| {
        let mut encoder = BufWriter::with_capacity(BUFFER_BYTES, GzEncoder::new(out, Compression::new(2)));
        let report = write(&mut encoder)?;
        encoder.into_inner().map_err(io::IntoInnerError::into_error)?.finish()?;
        Ok(report)
    }
}
