//! Listing folders, reading files that may be compressed, and writing files whole.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use serde::de::DeserializeOwned;
use tempfile::TempPath;

use super::Error;

/// The most that is read of a file that is held in memory whole, after decompression.
pub(super) const MAX_WHOLE_FILE: u64 = 1 << 30;

/// What a folder holds, each list in the order of names.
#[derive(Default)]
pub(super) struct Listing {
    pub(super) files: Vec<PathBuf>,
    pub(super) folders: Vec<PathBuf>,
}

/// Lists a folder. What is no folder holds nothing.
pub(super) fn list(folder: &Path) -> Result<Listing, Error> {
    let mut listing = Listing::default();
    if !folder.is_dir() {
        return Ok(listing);
    }
    for entry in fs::read_dir(folder).map_err(Error::io(folder))? {
        let entry = entry.map_err(Error::io(folder))?;
        let (path, kind) = (entry.path(), entry.file_type().map_err(Error::io(folder))?);
        if kind.is_file() || (kind.is_symlink() && path.is_file()) {
            listing.files.push(path);
        } else if path.is_dir() {
            listing.folders.push(path);
        }
    }
    for paths in [&mut listing.files, &mut listing.folders] {
        paths.sort_unstable_by(|left, right| left.as_os_str().cmp(right.as_os_str()));
    }
    Ok(listing)
}

/// The last part of a path.
pub(super) fn name(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// The number that a name ends in, before its endings.
pub(super) fn last_number(path: &Path) -> Option<u32> {
    name(path).split('.').next()?.rsplit('_').next()?.parse().ok()
}

/// The folder that holds `path`.
pub(super) fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Opens a file, and decompresses it if its name ends in `.gz`.
pub(super) fn open(path: &Path) -> Result<Box<dyn Read>, Error> {
    let file = File::open(path).map_err(Error::io(path))?;
    Ok(match path.extension().is_some_and(|extension| extension == "gz") {
        true => Box::new(MultiGzDecoder::new(file)),
        false => Box::new(file),
    })
}

/// Replaces the content of `bytes` by that of a file.
pub(super) fn read_into(path: &Path, bytes: &mut Vec<u8>) -> Result<(), Error> {
    bytes.clear();
    bytes.reserve(64 << 10);
    open(path)?.take(MAX_WHOLE_FILE + 1).read_to_end(bytes).map_err(Error::io(path))?;
    match bytes.len() as u64 > MAX_WHOLE_FILE {
        true => Err(Error::malformed(path, "is larger than 1 GiB, the limit for a file of this kind")),
        false => Ok(()),
    }
}

/// Text without the byte order mark that an editor may have put before it.
pub(super) fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let mut bytes = Vec::new();
    read_into(path, &mut bytes)?;
    serde_json::from_slice(without_mark(&bytes)).map_err(|cause| Error::malformed(path, cause))
}

/// Refuses an output folder that is one of the `inputs`.
pub(super) fn refuse_among(output: &Path, folder: &Path, inputs: &[PathBuf]) -> Result<(), Error> {
    let Ok(folder) = folder.canonicalize() else { return Ok(()) };
    match inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == folder)) {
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
