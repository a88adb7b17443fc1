//! Lists the files below a folder.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use walkdir::{DirEntry, WalkDir};

use super::{INDEX_FILES, msprobe, recording};
use crate::read::distributed::is_shards_file;
use crate::read::{has_tensor_extension, is_checkpoint, is_tensor_file};
use crate::{Cause, Error, Problem};

/// [`is_dump`] must answer at once for any folder, and a dump shows what it is within so many entries.
const PROBED_ENTRIES: usize = 16_384;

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
        root.read_dir().map_err(|error| Cause::from(error).at(root))?;
        let (mut seen, mut folders) = (FxHashSet::default(), Vec::<Folder>::new());
        // Links wait until every real folder has been seen, so that a folder keeps its own name.
        let mut starts = VecDeque::from([root.to_owned()]);
        while let Some(start) = starts.pop_front() {
            let mut entries = WalkDir::new(&start).into_iter().filter_entry(is_wanted);
            // The folders on the way from the start to the entry, as indices into `folders`.
            let mut way = Vec::<usize>::new();
            let mut links = Vec::new();
            while let Some(entry) = entries.next() {
                let entry = match entry {
                    Ok(entry) => entry,
                    Err(error) => {
                        let path = error.path().unwrap_or(&start).to_owned();
                        problems.extend(error.into_io_error().map(|io| (&Cause::from(io).at(&path)).into()));
                        continue;
                    }
                };
                way.truncate(entry.depth());
                let path = entry.path();
                if entry.depth() == 0 || entry.file_type().is_dir() {
                    if path.canonicalize().is_ok_and(|real| !seen.insert(real)) {
                        entries.skip_current_dir();
                        continue;
                    }
                    way.push(folders.len());
                    let relative = path.strip_prefix(root).unwrap_or(path).into();
                    folders.push(Folder { path: path.into(), relative, files: Vec::new() });
                } else if entry.path_is_symlink() && path.is_dir() {
                    links.push(entry.into_path());
                } else if is_file(&entry) {
                    folders[way[way.len() - 1]].files.push(entry.file_name().into());
                }
            }
            links.sort();
            starts.extend(links);
        }
        folders.sort_by(|left, right| left.relative.cmp(&right.relative));
        Ok(Self { canonical, folders })
    }
}

/// A broken link counts, to be reported when it is opened.
fn is_file(entry: &DirEntry) -> bool {
    entry.file_type().is_file()
        || entry.path_is_symlink() && (entry.path().is_file() || !entry.path().exists())
}

/// Whether an entry is neither hidden nor a folder that is read through its index.
fn is_wanted(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    let is_indexed = |&(index, data)| name == data && entry.path().with_file_name(index).is_file();
    entry.depth() == 0
        || !(name.as_encoded_bytes().starts_with(b".") || INDEXED_FOLDERS.iter().any(is_indexed))
}

/// Whether a path is a tensor file, or a folder with a dump or tensor files in or below it.
///
/// It reads the first bytes of a file, or the first 16,384 names in and below a folder.
pub fn is_dump(path: impl AsRef<Path>) -> bool {
    let path = path.as_ref();
    let is_index = |name: &str| INDEX_FILES.contains(&name);
    if path.is_file() {
        return path.file_name().is_some_and(|name| is_index(&name.to_string_lossy()))
            || is_tensor_file(path);
    }
    let entries = WalkDir::new(path).follow_links(true).into_iter().filter_entry(is_wanted);
    entries.take(PROBED_ENTRIES).flatten().filter(is_file).any(|file| {
        let (folder, name) = (file.path().parent().unwrap_or(path), file.file_name().to_string_lossy());
        is_index(&name)
            || has_tensor_extension(&name)
            || is_shards_file(&name)
            || is_checkpoint(folder, &name)
    })
}
