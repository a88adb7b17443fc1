use std::path::{Path, PathBuf};

use parquet::errors::ParquetError;

/// Why a file of a dataset could not be read or written.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
#[non_exhaustive]
pub struct Error {
    /// The file.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: String,
}

impl Error {
    /// An error in the file at `path`.
    pub fn new(path: &Path, cause: impl ToString) -> Self {
        Self { path: path.into(), cause: cause.to_string() }
    }

    /// An error of the system is told without Parquet's prefix.
    pub(crate) fn parquet(path: &Path, cause: ParquetError) -> Self {
        match cause {
            ParquetError::External(cause) => Self::new(path, cause),
            other => Self::new(path, other),
        }
    }
}
