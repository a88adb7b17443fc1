//! Writing tables whole, and never over an input.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::Error;
use super::files::parent;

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

/// Files that are written under temporary names, and take their own when all are complete.
#[derive(Default)]
pub(super) struct Outputs(Vec<(TempPath, PathBuf)>);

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
        fs::create_dir_all(parent(path)).map_err(Error::io(parent(path)))?;
        // Unlike the usual temporary file, this one gets the permissions of any new file.
        let file = tempfile::Builder::new().make_in(parent(path), |path| File::create_new(path));
        let (file, temporary) = file.map_err(Error::io(path))?.into_parts();
        let mut out = BufWriter::with_capacity(64 << 10, &file);
        let value = write(&mut out)?;
        io::Write::flush(&mut out).map_err(Error::io(path))?;
        self.0.push((temporary, path.into()));
        Ok(value)
    }

    pub(super) fn commit(self) -> Result<Vec<PathBuf>, Error> {
        let rename = |(temporary, path): (TempPath, PathBuf)| match temporary.persist(&path) {
            Ok(()) => Ok(path),
            Err(failure) => Err(Error::Io { path, cause: failure.error }),
        };
        self.0.into_iter().map(rename).collect()
    }
}
