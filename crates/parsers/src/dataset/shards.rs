//! Finds the shards of a dataset, and refuses it unless all are whole.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use proftool_dataset::manifest::{self, FileEntry, Manifest};
use proftool_dataset::{Row, TableFile};

use super::Error;

const MISSING_SHOWN: usize = 20;

pub(super) struct Shard {
    pub(super) manifest: Manifest,
    pub(super) path: PathBuf,
    definitions: Vec<TableFile>,
    /// The files of each part.
    pub(super) parts: Vec<Vec<TableFile>>,
}

impl Shard {
    fn open(root: &Path, path: PathBuf, manifest: Manifest) -> Result<Self, Error> {
        let mut shard = Self { manifest, path, definitions: Vec::new(), parts: Vec::new() };
        let open = |files: &[FileEntry]| {
            let files = files.iter().map(|file| TableFile::open(root, file.clone()));
            files.collect::<Result<Vec<_>, _>>().map_err(|error| shard.damaged(error))
        };
        let parts = shard.manifest.parts.iter().map(|part| open(&part.files)).collect::<Result<_, _>>()?;
        (shard.definitions, shard.parts) = (open(&shard.manifest.definitions)?, parts);
        Ok(shard)
    }

    pub(super) fn damaged(&self, error: proftool_dataset::Error) -> Error {
        let Manifest { shard, shards: count, .. } = self.manifest;
        Error::DamagedShard { shard, count, path: error.path, cause: error.cause }
    }

    /// An error for tables that contradict the manifest or each other.
    #[cold]
    pub(super) fn inconsistent(&self, cause: impl ToString) -> proftool_dataset::Error {
        proftool_dataset::Error::new(&self.path, cause)
    }

    /// All rows of a table that is not events.
    pub(super) fn rows<R: Row>(&self) -> Result<Vec<R>, Error> {
        let Some(file) = self.definitions.iter().find(|file| file.entry().table == R::TABLE) else {
            return Ok(Vec::new());
        };
        let mut reader = file.rows(0..file.entry().rows).map_err(|error| self.damaged(error))?;
        let rows = std::iter::from_fn(|| reader.next_row().transpose());
        rows.collect::<Result<_, _>>().map_err(|error| self.damaged(error))
    }
}

/// The shards, in order. There is at least one.
pub(super) fn open(root: &Path) -> Result<Vec<Shard>, Error> {
    let paths = match Manifest::paths(root) {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            return Err(Error::Manifest { path: root.join(manifest::FOLDER), cause: error.to_string() });
        }
        found => found.unwrap_or_default(),
    };
    let read = |path: PathBuf| match Manifest::read(&path) {
        Ok(manifest) => Ok((path, manifest)),
        Err(error) => Err(Error::Manifest { path, cause: error.cause }),
    };
    let mut found = paths.into_iter().map(read).collect::<Result<Vec<_>, _>>()?;
    found.sort_by_key(|(_, manifest)| manifest.shard);
    for ((first, one), (second, other)) in found.iter().zip(found.iter().skip(1)) {
        if (&one.job, one.shards) != (&other.job, other.shards) || one.shard == other.shard {
            return Err(Error::MixedShards { first: first.clone(), second: second.clone() });
        }
    }
    let count = found.first().ok_or_else(|| Error::NoShards { path: root.into() })?.1.shards;
    check_complete(root, found.iter().map(|(_, manifest)| manifest.shard).collect(), count)?;
    found.into_iter().map(|(path, manifest)| Shard::open(root, path, manifest)).collect()
}

fn check_complete(root: &Path, present: BTreeSet<u32>, count: u32) -> Result<(), Error> {
    let missing = count - present.len() as u32;
    let first = (0..count).filter(|shard| !present.contains(shard)).take(MISSING_SHOWN).collect();
    if missing == 0 { Ok(()) } else { Err(Error::MissingShards { path: root.into(), first, missing, count }) }
}
