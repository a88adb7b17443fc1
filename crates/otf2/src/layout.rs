//! Where the files of an archive are.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use crate::anchor::is_anchor;
use crate::{Anchor, Error, LocationRef, Result};

/// The path that all file names of an archive extend: the anchor's, less `.otf2`.
#[derive(Clone, Debug)]
pub(crate) struct Layout(PathBuf);

impl Layout {
    /// The layout that an anchor's name implies.
    pub(crate) fn named_by(anchor: &Path) -> Self {
        Self(anchor.with_extension(""))
    }

    /// The layout of an existing archive, whose anchor may be a link or have been renamed.
    pub(crate) fn find(path: &Path, anchor: &Anchor) -> Self {
        let named = Self::named_by(path);
        if named.definitions().exists() {
            return named;
        }
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let is_unclaimed = |layout: &Self| match Anchor::read(layout.anchor()) {
            Ok(other) => other == *anchor,
            Err(_) => true,
        };
        let candidates: Vec<Self> = entries(target.parent().unwrap_or(&target))
            .filter(|file| has_extension(file, "def"))
            .map(|file| Self::named_by(&file))
            .filter(is_unclaimed)
            .collect();
        <[Self; 1]>::try_from(candidates).map_or(named, |[only]| only)
    }

    fn with_suffix(&self, suffix: &str) -> PathBuf {
        let mut path = self.0.clone().into_os_string();
        path.push(suffix);
        path.into()
    }

    /// The layout of an archive to write. libotf2 opens only anchors that end in `.otf2`, so any
    /// other path is taken as the name before that ending.
    pub(crate) fn for_new(path: &Path) -> Self {
        if has_extension(path, "otf2") { Self::named_by(path) } else { Self(path.components().collect()) }
    }

    /// The folder that holds the anchor.
    pub(crate) fn parent(&self) -> &Path {
        proftool_staging::parent(&self.0)
    }

    /// The folder of the files of each location.
    pub(crate) fn folder(&self) -> &Path {
        &self.0
    }

    /// The same archive in another folder.
    pub(crate) fn moved_to(&self, parent: &Path) -> Self {
        Self(parent.join(self.0.file_name().unwrap_or_default()))
    }

    /// The files of the archive that exist, the anchor first. Others in its folders are not listed.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let local = entries(&self.0).filter(|file| is_location_file(file) && location_of(file).is_some());
        self.global_files().filter(|file| file.exists()).chain(local).collect()
    }

    /// The files beside the folder, the anchor first. Of thumbnails, only those that exist are listed.
    pub(crate) fn global_files(&self) -> impl Iterator<Item = PathBuf> {
        let thumbnails = (0..).map(|index| self.thumbnail(index)).take_while(|file| file.exists());
        [self.anchor(), self.definitions(), self.markers()].into_iter().chain(thumbnails)
    }

    /// Fails if any file of the archive exists.
    pub(crate) fn check_vacant(&self) -> Result<()> {
        self.files().into_iter().next().map_or(Ok(()), |path| Err(Error::ArchiveExists { path }))
    }

    /// Removes the archive's files and makes its folders. The anchor goes first, so that what is
    /// left after an interruption does not look complete.
    pub(crate) fn clear(&self) -> Result<()> {
        self.files().iter().try_for_each(|file| fs::remove_file(file).map_err(Error::io(file)))?;
        fs::create_dir_all(&self.0).map_err(Error::io(&self.0))
    }

    pub(crate) fn anchor(&self) -> PathBuf {
        self.with_suffix(".otf2")
    }

    pub(crate) fn definitions(&self) -> PathBuf {
        self.with_suffix(".def")
    }

    pub(crate) fn markers(&self) -> PathBuf {
        self.with_suffix(".marker")
    }

    pub(crate) fn thumbnail(&self, index: u32) -> PathBuf {
        self.with_suffix(&format!(".{index}.thumb"))
    }

    pub(crate) fn events(&self, location: LocationRef) -> PathBuf {
        self.0.join(format!("{}.evt", location.0))
    }

    pub(crate) fn local_definitions(&self, location: LocationRef) -> PathBuf {
        self.0.join(format!("{}.def", location.0))
    }

    pub(crate) fn snapshots(&self, location: LocationRef) -> PathBuf {
        self.0.join(format!("{}.snap", location.0))
    }

    /// The locations that have an event file, defined or not, in order.
    pub(crate) fn locations_on_disk(&self) -> Vec<LocationRef> {
        let mut locations: Vec<_> = entries(&self.0)
            .filter(|file| has_extension(file, "evt"))
            .filter_map(|file| location_of(&file))
            .collect();
        locations.sort_unstable();
        locations
    }
}

/// The anchor that `path` stands for: itself, the one in that folder, or the one beside it when
/// `path` is the archive's folder of event files.
pub fn find_anchor(path: impl AsRef<Path>) -> Result<PathBuf> {
    let path = path.as_ref();
    if !fs::metadata(path).map_err(Error::io(path))?.is_dir() {
        return Ok(path.into());
    }
    fs::read_dir(path).map_err(Error::io(path))?;
    let beside = Layout(path.components().collect()).anchor();
    let mut anchors: Vec<_> =
        entries(path).filter(|file| !is_location_file(file) && is_anchor(file)).collect();
    // A backup such as `traces.otf2.bak` does not make the folder ambiguous.
    if anchors.iter().any(|file| has_extension(file, "otf2")) {
        anchors.retain(|file| has_extension(file, "otf2"));
    }
    anchors.sort();
    let has_events = |folder: PathBuf| !Layout(folder).locations_on_disk().is_empty();
    match anchors.len() {
        1 => Ok(anchors.remove(0)),
        0 if is_anchor(&beside) => Ok(beside),
        // A damaged anchor gives a better message when it is read than "none found" would.
        0 => entries(path).filter(|file| has_extension(file, "otf2") && file.is_file()).min().ok_or_else(
            || match entries(path).chain([path.into()]).any(has_events) {
                true => Error::Unfinished { path: path.into() },
                false => Error::NotAnArchive { path: path.into() },
            },
        ),
        _ => {
            let names = anchors.iter().filter_map(|file| Some(file.file_name()?.to_string_lossy().into()));
            Err(Error::SeveralArchives { path: path.into(), names: names.collect() })
        }
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension() == Some(OsStr::new(extension))
}

fn is_location_file(path: &Path) -> bool {
    ["evt", "def", "snap"].iter().any(|extension| has_extension(path, extension))
}

fn location_of(file: &Path) -> Option<LocationRef> {
    file.file_stem()?.to_str()?.parse().ok().map(LocationRef)
}
