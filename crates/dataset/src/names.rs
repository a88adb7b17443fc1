//! The names of a dataset's files. They tell its own files from any others that a user keeps beside them.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::{manifest, rows};

/// Whose a file is. It is written as the start of the file's name, as in `part-00003-of-00100-9f2c41d7`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    /// The shard, from 0.
    pub shard: u32,
    /// How many shards there are.
    pub shards: u32,
    /// A digest of the input and the options, as eight hexadecimal digits.
    pub job: String,
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "part-{:05}-of-{:05}-{}", self.shard, self.shards, self.job)
    }
}

impl Owner {
    /// The owner of `STEM.ENDING` or `STEM-PART.ENDING`.
    fn of(file: &Path, ending: &str) -> Option<Self> {
        let name = file.file_name()?.to_str()?.strip_suffix(ending)?;
        let ["part", shard, "of", shards, job, ref part @ ..] = name.split('-').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let is_digest = job.len() == 8 && job.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_part = part.len() <= 1 && part.iter().all(|part| part.parse::<u32>().is_ok());
        let owner = Self { shard: shard.parse().ok()?, shards: shards.parse().ok()?, job: job.into() };
        (is_digest && is_part).then_some(owner)
    }
}

/// The folders in a dataset, that of the manifests first.
pub fn folders() -> impl Iterator<Item = &'static str> {
    [manifest::FOLDER].into_iter().chain(rows::TABLES.iter().map(|(table, _)| *table))
}

/// The files that shards wrote to one of the [`folders`] of the dataset at `root`.
pub fn own_files(root: &Path, folder: &str) -> impl Iterator<Item = (PathBuf, Owner)> + use<> {
    let ending = if folder == manifest::FOLDER { ".json" } else { ".parquet" };
    let entries = root.join(folder).read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_dir()))
        .filter_map(move |entry| Owner::of(&entry.path(), ending).map(|owner| (entry.path(), owner)))
}
