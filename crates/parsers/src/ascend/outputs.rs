//! Writing tables whole, and never over an input.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use proftool_staging::Staging;

use super::Error;

/// Refuses `output` if `place`, which is itself or a folder around it, is one of the `inputs`.
pub(super) fn refuse_among(
    output: &Path,
    place: &Path,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<(), Error> {
    let Ok(place) = place.canonicalize() else { return Ok(()) };
    match inputs.into_iter().any(|input| input.as_ref().canonicalize().is_ok_and(|input| input == place)) {
        true => Err(Error::OutputInInput { path: output.into() }),
        false => Ok(()),
    }
}

/// Files of one folder, which are written out of sight and appear when all are complete.
#[derive(Default)]
pub(super) struct Outputs {
    staging: Option<Staging>,
    /// Where each file is, and where it is to be.
    files: Vec<(PathBuf, PathBuf)>,
}

/// What a table is written to.
pub(super) type Out<'a> = BufWriter<&'a File>;

impl Outputs {
    pub(super) fn add(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut Out<'_>) -> io::Result<()>,
    ) -> Result<(), Error> {
        self.add_while_reading(path, |out| write(out).map_err(Error::io(path)))
    }

    /// For a writer that has errors of its own.
    pub(super) fn add_while_reading<T>(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut Out<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if path.exists() && !path.is_file() {
            return Err(Error::io(path)(io::Error::other("is not a file, so no table can replace it")));
        }
        let staging =
            self.staging.take().map_or_else(|| Staging::beside(path), Ok).map_err(Error::io(path))?;
        let staged = self.staging.insert(staging).path().join(self.files.len().to_string());
        let file = File::create(&staged).map_err(Error::io(path))?;
        let mut out = BufWriter::with_capacity(64 << 10, &file);
        let value = write(&mut out)?;
        out.flush().map_err(Error::io(path))?;
        self.files.push((staged, path.into()));
        Ok(value)
    }

    pub(super) fn commit(self) -> Result<Vec<PathBuf>, Error> {
        let Some(staging) = self.staging else { return Ok(Vec::new()) };
        let rename = |(staged, path): (PathBuf, PathBuf)| {
            fs::rename(staged, &path).map_err(Error::io(&path))?;
            Ok(path)
        };
        staging.commit(|| self.files.into_iter().map(rename).collect())
    }
}
