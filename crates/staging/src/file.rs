//! Outputs that are plain files.

use std::fs::File;
use std::io::{self, BufWriter, Read};
use std::path::{Path, PathBuf};

use crate::{Error, Handover, Inputs, Move, Role, Staging};

/// Enough to hold the line by which any output is recognised.
const HEAD_BYTES: u64 = 1024;

/// What an output is written to.
pub type StagedFile = BufWriter<File>;

/// Which file an output may replace.
#[derive(Clone, Copy)]
pub enum Replace<'a> {
    /// None.
    Nothing,
    /// One that is empty, or whose first bytes show that it is an earlier output of this kind.
    Own(&'a dyn Fn(&[u8]) -> bool),
    /// Any plain file, because the user named it and asked for that.
    Any,
}

/// An output of one file.
#[derive(Clone, Copy)]
pub struct FileOutput<'a> {
    /// Where it goes.
    pub path: &'a Path,
    /// What it must leave alone.
    pub inputs: &'a Inputs,
    /// Whether it may lie in an input's folder.
    pub role: Role,
    /// What it may replace.
    pub replace: Replace<'a>,
}

impl FileOutput<'_> {
    /// Gives the file that would be replaced, or the reason why nothing may be written.
    pub fn check(&self) -> Result<Option<PathBuf>, Error> {
        let path = self.path;
        self.inputs.check(path, self.role)?;
        let Ok(found) = path.symlink_metadata() else { return Ok(None) };
        if !found.is_file() {
            return Err(Error::NotReplaceable { path: path.into(), expected: "a plain file" });
        }
        let may_replace = match self.replace {
            Replace::Nothing => false,
            Replace::Own(is_own) => head(path).is_ok_and(|head| head.is_empty() || is_own(&head)),
            Replace::Any => true,
        };
        if may_replace { Ok(Some(path.into())) } else { Err(Error::Exists { path: path.into() }) }
    }

    /// Makes or replaces the file, if `write` succeeds.
    pub fn write<T, E: From<Error>>(
        &self,
        write: impl FnOnce(&mut StagedFile) -> Result<T, E>,
    ) -> Result<T, E> {
        self.check()?;
        let staging = Staging::beside(self.path).map_err(Error::io(self.path))?;
        let new = Move { staged: staging.path().join("output"), to: self.path.into() };
        let written = stage(&new, write)?;
        // Something else may have taken the path while this was written.
        let handover = Handover { earlier: Vec::from_iter(self.check()?), moves: vec![new] };
        staging.publish(&handover, self.inputs, self.role)?;
        Ok(written)
    }
}

/// Files of one folder, which appear together. Each replaces only an earlier file of its own kind.
pub struct FileSet {
    inputs: Inputs,
    is_alike: fn(&[u8], &[u8]) -> bool,
    staging: Option<Staging>,
    moves: Vec<Move>,
}

impl FileSet {
    /// `is_alike` tells from the first bytes of an old file and a new one whether they are of one kind.
    pub fn new(inputs: Inputs, is_alike: fn(&[u8], &[u8]) -> bool) -> Self {
        Self { inputs, is_alike, staging: None, moves: Vec::new() }
    }

    /// Writes a file, out of sight for now.
    pub fn add<T, E: From<Error>>(
        &mut self,
        path: &Path,
        write: impl FnOnce(&mut StagedFile) -> Result<T, E>,
    ) -> Result<T, E> {
        self.inputs.check(path, Role::Data)?;
        let staging =
            self.staging.take().map_or_else(|| Staging::beside(path), Ok).map_err(Error::io(path))?;
        let staged = self.staging.insert(staging).path().join(self.moves.len().to_string());
        let new = Move { staged, to: path.into() };
        stage(&new, write).inspect(|_| self.moves.push(new))
    }

    /// Puts all the files in their places, and gives those.
    pub fn publish(self) -> Result<Vec<PathBuf>, Error> {
        let Some(staging) = self.staging else { return Ok(Vec::new()) };
        let mut earlier = Vec::new();
        for Move { staged, to } in &self.moves {
            let new = head(staged).map_err(Error::io(to))?;
            let replace = Replace::Own(&|old| (self.is_alike)(old, &new));
            match (FileOutput { path: to, inputs: &self.inputs, role: Role::Data, replace }).check() {
                Err(Error::Exists { path }) => {
                    return Err(Error::NotReplaceable { path, expected: "an earlier output of this kind" });
                }
                other => earlier.extend(other?),
            }
        }
        let handover = Handover { earlier, moves: self.moves };
        staging.publish(&handover, &self.inputs, Role::Data)?;
        Ok(handover.moves.into_iter().map(|new| new.to).collect())
    }
}

fn stage<T, E: From<Error>>(new: &Move, write: impl FnOnce(&mut StagedFile) -> Result<T, E>) -> Result<T, E> {
    let mut file = BufWriter::with_capacity(64 << 10, File::create(&new.staged).map_err(Error::io(&new.to))?);
    let written = write(&mut file)?;
    file.into_inner().map_err(io::IntoInnerError::into_error).and_then(close).map_err(Error::io(&new.to))?;
    Ok(written)
}

/// The first bytes of a file.
pub fn head(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(HEAD_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Closes a file that was written. Dropping it would lose the error, and NFS reports a full quota only here.
#[cfg(unix)]
#[allow(unsafe_code, reason = "the standard library has no close that can fail")]
pub fn close(file: File) -> io::Result<()> {
    // SAFETY: the descriptor is open, and `into_raw_fd` has given up its only owner.
    match unsafe { libc::close(std::os::fd::IntoRawFd::into_raw_fd(file)) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Closes a file that was written, once the disk has taken all of it.
#[cfg(not(unix))]
pub fn close(file: File) -> io::Result<()> {
    file.sync_all()
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;

    use super::*;

    fn write(path: &Path, write: impl FnOnce(&mut StagedFile) -> io::Result<()>) -> Result<(), Error> {
        let output =
            FileOutput { path, inputs: &Inputs::default(), role: Role::Data, replace: Replace::Nothing };
        output.write(|file| write(file).map_err(Error::io(path)))
    }

    #[test]
    fn a_failure_leaves_not_even_the_folders_that_were_made_for_it() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("new/newer/file");
        write(&path, |file| file.write_all(b"half").and(Err(io::Error::other("no")))).unwrap_err();
        assert_eq!(root.path().read_dir().unwrap().count(), 0);

        write(&path, |file| file.write_all(b"whole")).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"whole");
        assert_eq!(crate::parent(&path).read_dir().unwrap().count(), 1);
    }

    #[test]
    fn a_file_that_appears_meanwhile_stays() {
        let root = tempfile::tempdir().unwrap();
        let path = root.path().join("file");
        assert!(matches!(write(&path, |_| fs::write(&path, "another's")), Err(Error::Exists { .. })));
        assert_eq!(fs::read(&path).unwrap(), b"another's");
    }
}
