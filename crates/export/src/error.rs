use std::io;
use std::path::{Path, PathBuf};

/// Why nothing was written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each field is")]
pub enum Error {
    /// The trace cannot be read.
    #[error(transparent)]
    Trace(#[from] proftool_trace::Error),

    /// The path is taken. [`Options::overwrite`](crate::Options::overwrite) would replace it.
    #[error("{}: it exists already", path.display())]
    #[non_exhaustive]
    Exists { path: PathBuf },

    /// Other shards of the dataset came from elsewhere. Overwriting would remove them.
    #[error(
        "{}: it holds shards of another input, or written with other options or another number of shards",
        path.display()
    )]
    #[non_exhaustive]
    OtherDataset { path: PathBuf },

    /// The path is taken by something that no output replaces.
    #[error("{}: it exists and is not {expected}, so it is never replaced; choose another name", path.display())]
    #[non_exhaustive]
    NotReplaceable { path: PathBuf, expected: &'static str },

    /// The system refused, or the format cannot hold the trace.
    #[error("{}: cannot write it: {cause}", path.display())]
    #[non_exhaustive]
    Write { path: PathBuf, cause: io::Error },

    /// The output would replace one of the [inputs](crate::Options::inputs), or be read as part of it.
    #[error(
        "{}: writing there would replace the input {} or add to it; choose a place outside it",
        path.display(),
        input.display()
    )]
    #[non_exhaustive]
    InInput { path: PathBuf, input: PathBuf },
}

#[doc(hidden)]
impl From<proftool_staging::Error> for Error {
    fn from(error: proftool_staging::Error) -> Self {
        use proftool_staging::Error as Refusal;
        match error {
            Refusal::Exists { path } => Self::Exists { path },
            Refusal::NotReplaceable { path, expected } => Self::NotReplaceable { path, expected },
            Refusal::InInput { path, input } => Self::InInput { path, input },
            Refusal::Io { path, cause } => Self::Write { path, cause },
        }
    }
}

/// An error on its way up to where the output's path is known. It is small, as every event can fail.
#[derive(Debug)]
pub(crate) enum Failure {
    Known(Box<Error>),
    Write(io::Error),
}

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

impl Failure {
    pub(crate) fn at(self, path: &Path) -> Error {
        match self {
            Self::Known(error) => *error,
            Self::Write(cause) => Error::Write { path: path.into(), cause },
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Known(Box::new(error))
    }
}

impl From<proftool_staging::Error> for Failure {
    fn from(error: proftool_staging::Error) -> Self {
        Error::from(error).into()
    }
}

impl From<proftool_trace::Error> for Failure {
    fn from(error: proftool_trace::Error) -> Self {
        Error::Trace(error).into()
    }
}

impl From<io::Error> for Failure {
    fn from(cause: io::Error) -> Self {
        Self::Write(cause)
    }
}

impl From<proftool_otf2::Error> for Failure {
    fn from(cause: proftool_otf2::Error) -> Self {
        Self::Write(io::Error::other(cause))
    }
}

#[cfg(feature = "parquet")]
impl From<proftool_dataset::Error> for Failure {
    fn from(error: proftool_dataset::Error) -> Self {
        Self::Write(io::Error::other(error.cause))
    }
}
