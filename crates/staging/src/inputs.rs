//! Keeps outputs out of what a command reads.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::Error;

/// How deep in a folder links are looked for. No reader searches deeper for a trace.
const MAX_LINK_DEPTH: usize = 6;

/// Whether an output can disturb a folder that it lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A trace or a table, which a reader may take for part of the run.
    Data,
    /// A page or a picture under its usual ending. No reader opens it, so it may lie in a run's folder.
    View,
}

/// The files and folders that a command reads, with all links resolved.
#[derive(Debug, Default)]
pub struct Inputs {
    /// Each real place, with the path by which the user gave it.
    places: HashMap<PathBuf, Place>,
}

#[derive(Debug)]
struct Place {
    given: PathBuf,
    /// A link in a folder counts as one more file of that folder, and not as a file that the user named.
    is_linked: bool,
}

impl Inputs {
    /// Inputs that consist of just these files and folders.
    pub fn new(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let mut inputs = Self::default();
        paths.into_iter().for_each(|path| inputs.add(path.as_ref(), path.as_ref()));
        inputs
    }

    /// Adds a file or a folder that is read because the user named `given`, and all that links in it lead to.
    pub fn add(&mut self, given: &Path, part: &Path) {
        self.places.insert(resolve(part), Place { given: given.into(), is_linked: false });
        let is_visible = |entry: &DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
        let entries = WalkDir::new(part).follow_links(true).min_depth(1).max_depth(MAX_LINK_DEPTH);
        for link in entries.into_iter().filter_entry(is_visible).flatten().filter(DirEntry::path_is_symlink) {
            self.places.entry(resolve(link.path())).or_insert(Place { given: given.into(), is_linked: true });
        }
    }

    /// Refuses to write at `path` if that would change an input.
    pub fn check(&self, path: &Path, role: Role) -> Result<(), Error> {
        if self.places.is_empty() {
            return Ok(());
        }
        let real = resolve(path);
        let touched = match role {
            Role::Data => real.ancestors().find_map(|place| self.places.get(place)),
            Role::View => self.places.get(&real).filter(|place| !place.is_linked),
        };
        touched.map_or(Ok(()), |place| Err(Error::InInput { path: path.into(), input: place.given.clone() }))
    }
}

/// Where `path` is, or will be once its folders are made.
fn resolve(path: &Path) -> PathBuf {
    if let Ok(real) = path.canonicalize() {
        return real;
    }
    let mut components = path.components();
    let resolved = match components.next_back() {
        Some(Component::Normal(name)) => resolve(crate::parent(path)).join(name),
        Some(Component::ParentDir) => crate::parent(&resolve(components.as_path())).into(),
        _ => return path.into(),
    };
    // After `new/..` the path may lead through links again.
    resolved.canonicalize().unwrap_or(resolved)
}
