use std::path::PathBuf;

/// Why a dataset could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each field is")]
pub enum Error {
    /// `missing` of the `count` shards have no manifest, so their tasks did not finish. `first` lists some.
    #[error("{}: the dataset is incomplete: {}", path.display(), advise(first, *missing, *count))]
    #[non_exhaustive]
    MissingShards { path: PathBuf, first: Vec<u32>, missing: u32, count: u32 },

    /// No shard has a manifest.
    #[error(
        "{}: the dataset has no manifest in _shards; no task has finished writing it, or it was copied without that folder",
        path.display()
    )]
    #[non_exhaustive]
    NoShards { path: PathBuf },

    /// Shards come from different conversions.
    #[error(
        "{} and {} are from different inputs or options; convert again, and replace the dataset",
        first.display(),
        second.display()
    )]
    #[non_exhaustive]
    MixedShards { first: PathBuf, second: PathBuf },

    /// A file of a shard is missing, cut off or changed.
    #[error("shard {shard}/{count} is partial or damaged: {}: {cause}; convert that shard again", path.display())]
    #[non_exhaustive]
    DamagedShard { shard: u32, count: u32, path: PathBuf, cause: String },

    /// A manifest is damaged, or of a later version.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Manifest { path: PathBuf, cause: String },

    /// A Parquet file holds one table, which is no trace.
    #[error("{}: a Parquet file is one table; give the whole folder that `proftool convert` wrote", path.display())]
    #[non_exhaustive]
    LoneTable { path: PathBuf },

    /// The reader was not compiled in.
    #[error("{}: it is a Parquet dataset, and this build lacks the feature `parquet`", path.display())]
    #[non_exhaustive]
    NotBuilt { path: PathBuf },
}

fn advise(first: &[u32], missing: u32, count: u32) -> String {
    let list = Vec::from_iter(first.iter().map(u32::to_string)).join(", ");
    let subject = match (missing, missing as usize - first.len()) {
        (1, _) => format!("shard {list} of {count} is"),
        (_, 0) => format!("shards {list} of {count} are"),
        (_, others) => format!("shards {list} and {others} more of {count} are"),
    };
    format!("{subject} missing or unfinished; convert {} again", if missing > 1 { "each" } else { "it" })
}
