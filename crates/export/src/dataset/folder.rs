//! Puts a finished dataset or shard in its place.
//!
//! A shard is whole once its manifest is there. The manifest of an earlier attempt is removed before any
//! file is replaced, and the new one arrives after the last. File names hold the shard and the job's digest,
//! so no task touches a file of another task of its job.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use proftool_dataset::manifest::{self, Manifest};
use proftool_staging::Staging;

use super::keys::Keys;
use crate::Error;
use crate::error::Result;
use crate::job::Job;

pub(super) struct Folder<'a> {
    path: &'a Path,
    keys: &'a Keys,
    /// Whether files are moved into the folder, rather than the folder replaced.
    is_in_place: bool,
    overwrite: bool,
    scratch: Staging,
    staging: PathBuf,
}

impl<'a> Folder<'a> {
    pub(super) fn prepare(job: &'a Job<'_>, keys: &'a Keys) -> Result<Self> {
        let (path, overwrite) = (&*job.path, job.options.overwrite);
        let (is_shard, manifests) = (job.options.selection.shard.is_some(), path.join(manifest::FOLDER));
        // In this order, because another shard may make the folder of manifests at any moment.
        let is_taken = path.exists() && !path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        if is_taken && !manifests.is_dir() {
            return Err(Error::NotReplaceable { path: path.into(), expected: "a dataset" }.into());
        }
        if is_taken && !is_shard && !overwrite {
            return Err(Error::Exists { path: path.into() }.into());
        }
        // A link, or an empty folder, may have been made to choose the disk or the striping.
        let is_prepared = path.is_symlink() || path.file_name().is_none() || (path.is_dir() && !is_taken);
        let is_in_place = is_shard || is_prepared;
        let scratch = if is_in_place {
            let prefix = format!(".{}-", keys.stem());
            for abandoned in entries(&manifests).filter(|entry| name(entry).starts_with(&prefix)) {
                fs::remove_dir_all(abandoned)?;
            }
            Staging::within(&manifests, &prefix)?
        } else {
            Staging::beside(path)?
        };
        let folder =
            Self { path, keys, is_in_place, overwrite, staging: scratch.path().join("new"), scratch };
        folder.check_neighbours()?;
        fs::create_dir(&folder.staging)?;
        table_folders().try_for_each(|table| fs::create_dir(folder.staging.join(table)))?;
        Ok(folder)
    }

    /// Where the tables are written.
    pub(super) fn staging(&self) -> &Path {
        &self.staging
    }

    pub(super) fn commit(self, manifest: &Manifest) -> Result<()> {
        let manifest_name = Path::new(manifest::FOLDER).join(format!("{}.json", self.keys.stem()));
        manifest.write(&self.staging.join(&manifest_name))?;
        if !self.is_in_place {
            return Ok(self.scratch.commit(|| self.replace_all())?);
        }
        // A node that fails must not leave a manifest whose files never reached the disk.
        for file in manifest.files() {
            File::options().append(true).open(file.path(&self.staging))?.sync_all()?;
        }
        self.check_neighbours()?;
        self.scratch.commit(|| {
            self.remove_earlier_files()?;
            for file in manifest.files() {
                fs::create_dir_all(self.path.join(&file.table))?;
                fs::rename(file.path(&self.staging), file.path(self.path))?;
            }
            Ok(fs::rename(self.staging.join(&manifest_name), self.path.join(manifest_name))?)
        })
    }

    fn replace_all(&self) -> io::Result<()> {
        let old = self.scratch.path().join("old");
        if self.path.exists() {
            fs::rename(self.path, &old)?;
        }
        fs::rename(&self.staging, self.path).inspect_err(|_| _ = fs::rename(&old, self.path))
    }

    fn is_of_other_job(&self, file: &Path) -> bool {
        !name(file).contains(&format!("-{}", self.keys.job))
    }

    fn check_neighbours(&self) -> Result<(), Error> {
        let manifests = Manifest::paths(self.path).unwrap_or_default();
        match !self.overwrite && manifests.iter().any(|manifest| self.is_of_other_job(manifest)) {
            true => Err(Error::OtherDataset { path: self.path.into() }),
            false => Ok(()),
        }
    }

    /// Those of this shard, and of other jobs. Other tasks may be removing the latter too.
    fn remove_earlier_files(&self) -> io::Result<()> {
        let stem = self.keys.stem();
        let files = table_folders().flat_map(|table| entries(&self.path.join(table)));
        for file in files.filter(|file| name(file).starts_with("part-")) {
            if name(&file).starts_with(&stem) || self.is_of_other_job(&file) {
                match fs::remove_file(file) {
                    Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

/// That of the manifests comes first.
fn table_folders() -> impl Iterator<Item = &'static str> {
    [manifest::FOLDER].into_iter().chain(proftool_dataset::rows::TABLES.iter().map(|(table, _)| *table))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}
