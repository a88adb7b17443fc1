//! Archives that appear whole, and harm no other file. **This module is internal to proftool.**

use std::fs;
use std::path::{Path, PathBuf};

use proftool_staging::{Error, FileOutput, Handover, Inputs, Move, Replace, Role, Staging};

use crate::anchor::is_anchor;
use crate::codec::tag;
use crate::layout::Layout;
use crate::{Archive, ByteOrder};

/// What is read when `paths` are opened. An archive is its own files, and not the folder around them.
pub fn inputs(paths: &[impl AsRef<Path>]) -> Inputs {
    let mut inputs = Inputs::default();
    for given in paths.iter().map(AsRef::as_ref) {
        match Archive::open(given) {
            Ok(archive) => {
                let parts = [archive.path().into(), archive.layout.folder().into()];
                archive.layout.global_files().chain(parts).for_each(|part| inputs.add(given, &part));
            }
            Err(_) => inputs.add(given, given),
        }
    }
    inputs
}

/// The place of an archive that is about to be written.
pub struct ArchiveOutput {
    layout: Layout,
    inputs: Inputs,
    overwrite: bool,
}

impl ArchiveOutput {
    /// Refuses a place that is taken, or that belongs to what is read from `sources`.
    pub fn new(path: &Path, sources: &[impl AsRef<Path>], overwrite: bool) -> Result<Self, Error> {
        let layout = Layout::for_new(path);
        // A folder with a second anchor no longer opens as one run.
        let folder = layout.parent().canonicalize().ok();
        let is_that_folder = |source: &&Path| folder.is_some() && source.canonicalize().ok() == folder;
        if let Some(source) = sources.iter().map(AsRef::as_ref).find(is_that_folder) {
            return Err(Error::InInput { path: layout.anchor(), input: source.into() });
        }
        let output = Self { layout, inputs: inputs(sources), overwrite };
        output.earlier_files().map(|_| output)
    }

    /// Has `write` make the archive under the hidden anchor that it is given, and moves it into place.
    pub fn write<T, E: From<Error>>(&self, write: impl FnOnce(&Path) -> Result<T, E>) -> Result<T, E> {
        let anchor = self.layout.anchor();
        let staging = Staging::beside(&anchor).map_err(Error::io(&anchor))?;
        let staged = self.layout.moved_to(staging.path());
        fs::create_dir(staged.folder()).map_err(Error::io(&anchor))?;
        let written = write(&staged.anchor())?;

        // The global definitions come first, so that of two writers only one gets further.
        let mut files = staged.files();
        files.rotate_left(1);
        let to_place = |staged: PathBuf| Move {
            to: self.layout.parent().join(staged.strip_prefix(staging.path()).unwrap_or(&staged)),
            staged,
        };
        let moves = files.into_iter().map(to_place).collect();
        staging.publish(&Handover { earlier: self.earlier_files()?, moves }, &self.inputs, Role::Data)?;
        Ok(written)
    }

    /// The files of the archive that would be replaced, its anchor first.
    fn earlier_files(&self) -> Result<Vec<PathBuf>, Error> {
        let (anchor, folder) = (self.layout.anchor(), self.layout.folder());
        [&anchor, folder, &self.layout.definitions()]
            .into_iter()
            .try_for_each(|part| self.inputs.check(part, Role::Data))?;

        // The user named the anchor alone. Any other file is replaced only if its bytes are OTF2's.
        let files = self.layout.files();
        let is_of_archive = |file: &PathBuf| file.is_file() && starts_with_chunk(file);
        if let Some(file) = files.iter().find(|file| **file != anchor && !is_of_archive(file)) {
            return Err(Error::NotReplaceable { path: file.clone(), expected: "a file of an OTF2 archive" });
        }
        // A folder with an anchor beside it opens as that archive, which would hide what it holds now.
        let is_free = folder.symlink_metadata().is_err()
            || folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        let is_archives =
            folder.is_dir() && (is_anchor(&anchor) || !self.layout.locations_on_disk().is_empty());
        if !is_free && !is_archives {
            return Err(Error::NotReplaceable { path: folder.into(), expected: "the folder of an archive" });
        }
        let replace = if self.overwrite { Replace::Any } else { Replace::Nothing };
        FileOutput { path: &anchor, inputs: &self.inputs, role: Role::Data, replace }.check()?;
        match files.first() {
            Some(file) if !self.overwrite => Err(Error::Exists { path: file.clone() }),
            _ => Ok(files),
        }
    }
}

/// A killed writer leaves empty files, so those count too.
fn starts_with_chunk(file: &Path) -> bool {
    match proftool_staging::head(file).as_deref() {
        Ok([]) => true,
        Ok([tag::CHUNK_HEADER, mark, ..]) => ByteOrder::from_mark(*mark).is_some(),
        _ => false,
    }
}
