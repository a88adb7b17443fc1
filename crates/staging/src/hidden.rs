//! The hidden folders in which outputs are made. The process keeps a list of them, so that it can remove
//! them when a signal ends it.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use tempfile::TempDir;

/// Whoever makes, empties or removes a folder holds this lock, so [`abandon_all`] never meets one half done.
static FOLDERS: Mutex<Vec<Folder>> = Mutex::new(Vec::new());

fn folders() -> MutexGuard<'static, Vec<Folder>> {
    FOLDERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The fields are dropped in this order.
struct Folder {
    hidden: TempDir,
    _parents: NewParents,
}

/// The folders that were made for an output, innermost first. Those that stay empty are removed again.
struct NewParents(Vec<PathBuf>);

impl Drop for NewParents {
    fn drop(&mut self) {
        _ = self.0.iter().try_for_each(fs::remove_dir);
    }
}

/// A hidden folder, which is removed with whatever is left in it.
#[derive(Debug)]
pub struct Staging(PathBuf);

impl Staging {
    /// A folder next to `output`, whose parents are made if need be.
    pub fn beside(output: &Path) -> io::Result<Self> {
        Self::within(crate::parent(output), ".proftool-")
    }

    /// A folder in `parent`, whose name starts with `prefix`.
    pub fn within(parent: &Path, prefix: &str) -> io::Result<Self> {
        let mut folders = folders();
        let missing = parent.ancestors().take_while(|folder| !folder.exists());
        let parents = NewParents(missing.map(Into::into).collect());
        fs::create_dir_all(parent)?;
        let hidden = tempfile::Builder::new().prefix(prefix).tempdir_in(parent)?;
        let staging = Self(hidden.path().into());
        folders.push(Folder { hidden, _parents: parents });
        Ok(staging)
    }

    /// Where to write. Make folders in it with `create_dir`: `create_dir_all` would bring it back after
    /// [`abandon_all`].
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        folders().retain(|folder| folder.hidden.path() != self.0);
    }
}

/// Runs `work` while [`abandon_all`] waits. It must not make or drop a [`Staging`].
pub(crate) fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _folders = folders();
    work()
}

/// Removes all unfinished outputs, for a process that is about to end. Threads that go on to make, publish
/// or drop a [`Staging`] wait for ever.
pub fn abandon_all() {
    let mut folders = folders();
    for Folder { hidden, .. } in folders.iter() {
        // Under another name, writers that are still at work can add nothing to it.
        let moved = hidden.path().with_extension("abandoned");
        _ = fs::rename(hidden.path(), &moved).and_then(|()| fs::remove_dir_all(moved));
    }
    while folders.pop().is_some() {}
    std::mem::forget(folders);
}
