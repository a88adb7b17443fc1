//! Listing folders, and reading small files whole.

use std::borrow::Cow;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

pub(super) use proftool_staging::parent;
use serde::de::DeserializeOwned;

use super::Error;
use crate::input::{self, Input};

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
        // A broken link is a file, so that reading it says what is wrong.
        if kind.is_file() || (kind.is_symlink() && (path.is_file() || !path.exists())) {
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

pub(super) fn open(path: &Path) -> Result<Input<'static>, Error> {
    input::open(path, &|_| {}).map_err(Error::io(path))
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

pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let mut bytes = Vec::new();
    read_into(path, &mut bytes)?;
    serde_json::from_slice(&bytes)
        .map_err(|cause| Error::malformed(path, format_args!("is not the JSON that was expected: {cause}")))
}
