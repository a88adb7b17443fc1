//! Puts a finished dataset or shard in its place.
//!
//! A shard is whole once its manifest is there. The manifest of an earlier attempt is removed before any
//! file is replaced, and the new one arrives after the last. File names hold the shard and the job's digest,
//! so no task touches a file of another task of its job, nor a file that no task wrote.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use proftool_dataset::manifest::{self, Manifest};
use proftool_dataset::names::{self, Owner};
use proftool_staging::{Handover, Inputs, Move, Role, Staging};

use super::keys::Keys;
use crate::error::Result;
use crate::job::Job;
use crate::{Error, Options};

/// Refuses a path that is an input or another kind of folder, or whose dataset may not be replaced.
pub(crate) fn check_place(path: &Path, options: &Options, inputs: &Inputs) -> Result<(), Error> {
    inputs.check(path, Role::Data)?;
    // In this order, because another shard may make the folder of manifests at any moment.
    let is_taken = path.exists() && !path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    if is_taken && !path.join(manifest::FOLDER).is_dir() {
        return Err(Error::NotReplaceable { path: path.into(), expected: "a dataset" });
    }
    if options.selection.shard.is_none() && !options.overwrite && own_files(path).next().is_some() {
        return Err(Error::Exists { path: path.into() });
    }
    Ok(())
}

/// The manifests come first.
fn own_files(path: &Path) -> impl Iterator<Item = (PathBuf, Owner)> {
    names::folders().flat_map(|folder| names::own_files(path, folder))
}

pub(super) struct Folder<'a> {
    path: &'a Path,
    options: &'a Options,
    inputs: Inputs,
    keys: &'a Keys,
    /// Whether files are moved into the folder one by one. A folder that is new appears in one step.
    is_in_place: bool,
    hidden: Staging,
    staging: PathBuf,
}

impl<'a> Folder<'a> {
    pub(super) fn prepare(job: &'a Job<'_>, keys: &'a Keys) -> Result<Self> {
        let (path, options) = (&*job.path, job.options);
        let inputs = proftool_otf2::staged::inputs(&options.inputs);
        check_place(path, options, &inputs)?;
        let is_in_place = options.selection.shard.is_some() || path.symlink_metadata().is_ok();
        let hidden = if is_in_place {
            let (manifests, prefix) = (path.join(manifest::FOLDER), format!(".{}-", keys.stem()));
            if options.selection.shard.is_some() {
                remove_killed_attempts(&manifests, &prefix)?;
            }
            Staging::within(&manifests, &prefix)?
        } else {
            Staging::beside(path)?
        };
        let staging = hidden.path().join("new");
        let folder = Self { path, options, inputs, keys, is_in_place, hidden, staging };
        folder.check_neighbours()?;
        fs::create_dir(&folder.staging)?;
        names::folders().try_for_each(|table| fs::create_dir(folder.staging.join(table)))?;
        Ok(folder)
    }

    /// Where the tables are written.
    pub(super) fn staging(&self) -> &Path {
        &self.staging
    }

    pub(super) fn commit(self, manifest: &Manifest) -> Result<()> {
        let manifest_name = Path::new(manifest::FOLDER).join(format!("{}.json", self.keys.stem()));
        manifest.write(&self.staging.join(&manifest_name))?;
        if self.options.selection.shard.is_some() {
            // A node that fails must not leave a manifest whose files never reached the disk.
            for file in manifest.files() {
                File::options().append(true).open(file.path(&self.staging))?.sync_all()?;
            }
        }
        check_place(self.path, self.options, &self.inputs)?;
        self.check_neighbours()?;

        let mut handover = Handover::default();
        if self.is_in_place || self.path.exists() {
            let is_superseded = |owner: &Owner| owner.job != self.keys.job || owner.shard == self.keys.shard;
            let superseded = own_files(self.path).filter(|(_, owner)| is_superseded(owner));
            handover.earlier = superseded.map(|(file, _)| file).collect();
            let names = manifest.files().map(|file| file.path(Path::new(""))).chain([manifest_name]);
            handover.moves = names
                .map(|name| Move { staged: self.staging.join(&name), to: self.path.join(name) })
                .collect();
        } else {
            handover.moves.push(Move { staged: self.staging.clone(), to: self.path.into() });
        }
        Ok(self.hidden.publish(&handover, &self.inputs, Role::Data)?)
    }

    fn check_neighbours(&self) -> Result<(), Error> {
        let mut manifests = names::own_files(self.path, manifest::FOLDER);
        match !self.options.overwrite && manifests.any(|(_, owner)| owner.job != self.keys.job) {
            true => Err(Error::OtherDataset { path: self.path.into() }),
            false => Ok(()),
        }
    }
}

/// A shard that was killed outright left its hidden folder, whose name starts with `prefix`.
fn remove_killed_attempts(manifests: &Path, prefix: &str) -> std::io::Result<()> {
    let entries = manifests.read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .try_for_each(|entry| fs::remove_dir_all(entry.path()))
}
