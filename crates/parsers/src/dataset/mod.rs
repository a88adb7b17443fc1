//! Opens the Parquet dataset that `proftool convert` writes. It needs the feature `parquet`.

#[cfg(feature = "parquet")]
mod cursor;
#[cfg(feature = "parquet")]
mod definitions;
#[cfg(feature = "parquet")]
mod shards;
#[cfg(feature = "parquet")]
mod source;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use proftool_trace::Source;

use crate::Options;

/// Why a dataset could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each field is")]
pub enum Error {
    /// Shards have no manifest, so their tasks did not finish.
    #[error(
        "{}: the dataset is incomplete: {missing} missing or unfinished; run `proftool convert` again with `--shard {first}/{count}`{}",
        path.display(),
        if *more { ", and likewise for the others" } else { "" }
    )]
    MissingShards { path: PathBuf, missing: String, first: u32, count: u32, more: bool },

    /// No shard has a manifest.
    #[error(
        "{}: the dataset has no manifest in _shards; no task has finished writing it, or it was copied without that folder",
        path.display()
    )]
    NoShards { path: PathBuf },

    /// Shards come from different conversions.
    #[error(
        "{} and {} are from different inputs or options; convert again with --force",
        first.display(),
        second.display()
    )]
    MixedShards { first: PathBuf, second: PathBuf },

    /// A file of a shard is missing, cut off or changed.
    #[error("shard {shard}/{count} is partial or damaged: {}: {cause}; convert that shard again", path.display())]
    DamagedShard { shard: u32, count: u32, path: PathBuf, cause: String },

    /// A manifest is damaged, or of a later version.
    #[error("{}: {cause}", path.display())]
    Manifest { path: PathBuf, cause: String },

    /// A Parquet file holds one table, which is no trace.
    #[error("{}: a Parquet file is one table; give the whole folder that `proftool convert` wrote", path.display())]
    LoneTable { path: PathBuf },

    /// The reader was not compiled in.
    #[error("{}: it is a Parquet dataset, and this build lacks the feature `parquet`", path.display())]
    NotBuilt { path: PathBuf },
}

pub(crate) fn is_at(path: &Path) -> bool {
    let has = |folder| path.join(folder).is_dir();
    has("_shards") || has("spans") && has("locations")
}

pub(crate) fn open(
    paths: &[&Path],
    _options: &Options,
    _progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Option<Box<dyn Source>>, Error> {
    let &[path] = paths else { return Ok(None) };
    if path.is_file() && is_parquet(path) {
        return Err(Error::LoneTable { path: path.into() });
    }
    if !is_at(path) {
        return Ok(None);
    }
    #[cfg(feature = "parquet")]
    return Ok(Some(Box::new(source::Dataset::open(path)?)));
    #[cfg(not(feature = "parquet"))]
    Err(Error::NotBuilt { path: path.into() })
}

fn is_parquet(path: &Path) -> bool {
    let mut magic = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok() && magic == *b"PAR1"
}
