//! Outputs that appear whole or not at all. **This crate is internal to proftool**: any release may
//! change any of it.
//!
//! An output is made in a hidden folder on its own file system, and renamed when it is whole. The
//! process keeps a list of those folders, so that it can remove them when a signal ends it.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;

/// Whoever makes, commits or removes a folder holds this lock, so [`abandon_all`] never meets one half done.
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
        Self::within(parent(output), ".proftool-")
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

    /// Runs `move_out`, which puts the files in their places. [`abandon_all`] waits for it, and it must not
    /// use another `Staging`.
    pub fn commit<T>(&self, move_out: impl FnOnce() -> T) -> T {
        let _folders = folders();
        move_out()
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        folders().retain(|folder| folder.hidden.path() != self.0);
    }
}

/// Makes or replaces the file at `path`, if `write` succeeds.
pub fn write_file<T, E: From<io::Error>>(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<File>) -> Result<T, E>,
) -> Result<T, E> {
    let staging = Staging::beside(path)?;
    let staged = staging.path().join("output");
    let mut file = BufWriter::with_capacity(64 << 10, File::create(&staged)?);
    let written = write(&mut file)?;
    file.into_inner().map_err(io::IntoInnerError::into_error)?;
    staging.commit(|| fs::rename(staged, path))?;
    Ok(written)
}

/// The folder that holds `path`.
pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Removes all unfinished outputs, for a process that is about to end. Threads that go on to make, commit or
/// drop a [`Staging`] wait for ever.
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

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_failure_leaves_not_even_the_folders_that_were_made_for_it() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("new/newer/file");
        write_file(&path, |file| file.write_all(b"half").and(Err::<(), _>(io::Error::other("no"))))
            .unwrap_err();
        assert_eq!(root.path().read_dir().unwrap().count(), 0);

        write_file(&path, |file| file.write_all(b"whole")).unwrap();
        assert_eq!(
            (fs::read(&path).unwrap(), parent(&path).read_dir().unwrap().count()),
            (b"whole".into(), 1)
        );
    }
}
