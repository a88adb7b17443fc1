//! Moves a finished output into place.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::hidden::uninterrupted;
use crate::{Error, Inputs, Role, Staging};

/// A finished file or folder, and its place.
#[derive(Clone, Debug)]
pub struct Move {
    /// Where it is now.
    pub staged: PathBuf,
    /// Where it belongs.
    pub to: PathBuf,
}

/// What goes and what comes when an output is published.
///
/// The file that marks an output as complete, such as an anchor or a manifest, should go first and come
/// last. Then not even a node that fails in between leaves a mixture that looks whole.
#[derive(Debug, Default)]
pub struct Handover {
    /// The files of the earlier output, in the order in which they go.
    pub earlier: Vec<PathBuf>,
    /// Those of the new one, in the order in which they come.
    pub moves: Vec<Move>,
}

impl Staging {
    /// Replaces the earlier output by the new one, or changes nothing.
    ///
    /// Of two processes that publish to one new place, the second fails with [`Error::Exists`].
    pub fn publish(&self, handover: &Handover, inputs: &Inputs, role: Role) -> Result<(), Error> {
        let Handover { earlier, moves } = handover;
        earlier
            .iter()
            .chain(moves.iter().map(|new| &new.to))
            .try_for_each(|path| inputs.check(path, role))?;
        uninterrupted(|| match (&earlier[..], &moves[..]) {
            // One file can replace another with no moment in which it is missing.
            ([old], [new]) if *old == new.to => fs::rename(&new.staged, old).map_err(Error::io(old)),
            _ => {
                let mut done = Vec::new();
                self.exchange(handover, &mut done).inspect_err(|_| {
                    done.iter().rev().for_each(|(from, to)| _ = fs::rename(to, from));
                })
            }
        })
    }

    /// Notes each rename in `done`, so that it can be taken back.
    fn exchange(&self, handover: &Handover, done: &mut Vec<(PathBuf, PathBuf)>) -> Result<(), Error> {
        for (index, old) in handover.earlier.iter().enumerate() {
            let aside = self.path().join(format!(".earlier-{index}"));
            match fs::rename(old, &aside) {
                // The tasks of one job all remove the files of the job before.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                renamed => done.push(renamed.map(|()| (old.clone(), aside)).map_err(Error::io(old))?),
            }
        }
        for Move { staged, to } in &handover.moves {
            fs::create_dir_all(crate::parent(to)).map_err(Error::io(to))?;
            move_to_free_name(staged, to).map_err(|cause| match cause.kind() {
                ErrorKind::AlreadyExists | ErrorKind::DirectoryNotEmpty => Error::Exists { path: to.clone() },
                _ => Error::io(to)(cause),
            })?;
            done.push((staged.clone(), to.clone()));
        }
        Ok(())
    }
}

fn move_to_free_name(from: &Path, to: &Path) -> io::Result<()> {
    let mut file = TempPath::try_from_path(from)?;
    file.disable_cleanup(true);
    match file.persist_noclobber(to) {
        Ok(()) => Ok(()),
        Err(_) if to.symlink_metadata().is_ok() => Err(ErrorKind::AlreadyExists.into()),
        // Some file systems cannot test and rename in one step, such as NFS for a folder.
        Err(_) => fs::rename(from, to),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_was_taken_meanwhile_brings_the_earlier_output_back() {
        let root = tempfile::tempdir().unwrap();
        let [first, second] = ["first", "second"].map(|name| root.path().join(name));
        fs::write(&first, "earlier").and_then(|()| fs::write(&second, "another's")).unwrap();
        let staging = Staging::beside(&first).unwrap();
        let moves = [&first, &second].map(|to| {
            let staged = staging.path().join(to.file_name().unwrap());
            fs::write(&staged, "new").unwrap();
            Move { staged, to: to.clone() }
        });
        let handover = Handover { earlier: vec![first.clone()], moves: moves.into() };
        let refusal = staging.publish(&handover, &Inputs::default(), Role::Data).unwrap_err();
        assert!(matches!(refusal, Error::Exists { path } if path == second));
        assert_eq!([first, second].map(|file| fs::read_to_string(file).unwrap()), ["earlier", "another's"]);
    }
}
