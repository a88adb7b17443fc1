//! Lists the files below a folder.
//!
//! walkdir does not fit here: links are followed last, and a folder's files decide whether to go below it.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::{INDEX_FILES, msprobe, recording};
use crate::read::distributed::is_shards_file;
use crate::read::{has_tensor_extension, is_checkpoint, is_tensor_file};
use crate::{Cause, Error, Problem};

/// [`is_dump`] must answer at once for any folder, and a dump shows what it is within these.
const PROBED_FOLDERS: usize = 64;
const PROBED_NAMES: usize = 256;

/// Beside each of these files, a folder of that name is read through it and need not be listed.
const INDEXED_FOLDERS: [(&str, &str); 2] =
    [(msprobe::INDEX_FILE, msprobe::DATA_FOLDER), (recording::INDEX_FILE, recording::DATA_FOLDER)];

pub(super) struct Tree {
    /// The root without links, for what lies above it.
    pub(super) canonical: PathBuf,
    pub(super) folders: Vec<Folder>,
}

pub(super) struct Folder {
    pub(super) path: PathBuf,
    /// From the root.
    pub(super) relative: PathBuf,
    /// In no order.
    pub(super) files: Vec<OsString>,
}

impl Folder {
    pub(super) fn has(&self, name: &str) -> bool {
        self.files.iter().any(|file| file == name)
    }

    /// The folder `levels` above this one as a path from the root, or empty if it is not below the root.
    pub(super) fn label(&self, levels: usize) -> std::sync::Arc<str> {
        self.relative.ancestors().nth(levels).unwrap_or(Path::new("")).to_string_lossy().into()
    }
}

impl Tree {
    /// Leaves out hidden entries, and links that lead back to a folder above them.
    pub(super) fn read(root: &Path, problems: &mut Vec<Problem>) -> Result<Self, Error> {
        let canonical = root.canonicalize().map_err(|error| Cause::from(error).at(root))?;
        let mut seen = FxHashSet::from_iter([canonical.clone()]);
        let mut folders = Vec::new();
        // Links wait until every real folder has been seen, so that a folder keeps its own name.
        let (mut pending, mut links) = (vec![PathBuf::new()], VecDeque::new());
        while let Some(relative) = pending.pop().or_else(|| links.pop_front()) {
            let path = if relative.as_os_str().is_empty() { root.into() } else { root.join(&relative) };
            if !folders.is_empty() && path.canonicalize().is_ok_and(|real| !seen.insert(real)) {
                continue;
            }
            match list(&path, usize::MAX) {
                Ok(Listing { files, folders: mut inner }) => {
                    inner.sort();
                    for (index, data) in INDEXED_FOLDERS {
                        if files.iter().any(|name| name == index) {
                            inner.retain(|folder| folder.name != data);
                        }
                    }
                    for Subfolder { name, is_link } in inner {
                        if is_link {
                            links.push_back(relative.join(name))
                        } else {
                            pending.push(relative.join(name))
                        }
                    }
                    folders.push(Folder { path, relative, files });
                }
                Err(error) if folders.is_empty() => return Err(Cause::from(error).at(&path)),
                Err(error) => problems.push((&Cause::from(error).at(&path)).into()),
            }
        }
        folders.sort_by(|left, right| left.relative.cmp(&right.relative));
        Ok(Self { canonical, folders })
    }
}

/// What a folder holds, less hidden entries and what is neither a file nor a folder.
#[derive(Default)]
struct Listing {
    files: Vec<OsString>,
    folders: Vec<Subfolder>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Subfolder {
    name: OsString,
    is_link: bool,
}

/// Lists the first `limit` entries of a folder.
fn list(folder: &Path, limit: usize) -> io::Result<Listing> {
    let mut listing = Listing::default();
    for entry in folder.read_dir()?.take(limit) {
        let entry = entry?;
        let (name, own_type) = (entry.file_name(), entry.file_type()?);
        let is_link = own_type.is_symlink();
        let target =
            if is_link { entry.path().metadata().map(|about| about.file_type()) } else { Ok(own_type) };
        match target {
            _ if name.as_encoded_bytes().starts_with(b".") => {}
            Ok(target) if target.is_dir() => listing.folders.push(Subfolder { name, is_link }),
            Ok(target) if !target.is_file() => {}
            // A broken link is kept, to be reported when it is opened.
            _ => listing.files.push(name),
        }
    }
    Ok(listing)
}

/// Whether a path is a tensor file, or a folder with a dump or tensor files in or below it.
///
/// It reads the first bytes of a file, or the first 256 names in each of at most 64 folders.
pub fn is_dump(path: impl AsRef<Path>) -> bool {
    let path = path.as_ref();
    let is_index = |name: &str| INDEX_FILES.contains(&name);
    if path.is_file() {
        return path.file_name().is_some_and(|name| is_index(&name.to_string_lossy()))
            || is_tensor_file(path);
    }
    // Depth first, since a dump's files are at the bottom and there may be many ranks on the way.
    let mut pending = vec![path.to_owned()];
    for _ in 0..PROBED_FOLDERS {
        let Some(folder) = pending.pop() else { break };
        let Listing { files, folders } = list(&folder, PROBED_NAMES).unwrap_or_default();
        let mut names = files.iter().map(|name| name.to_string_lossy());
        let holds_tensors =
            |name: &str| has_tensor_extension(name) || is_shards_file(name) || is_checkpoint(&folder, name);
        if names.any(|name| is_index(&name) || holds_tensors(&name)) {
            return true;
        }
        pending.extend(folders.into_iter().map(|inner| folder.join(inner.name)));
    }
    false
}
