use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// Why Ascend's output could not be read, or a table could not be written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each field is")]
pub enum Error {
    /// The system refused to read or write.
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },

    /// A file breaks its format. The reason starts with the record or line, where there is one.
    #[error("{}: {reason}", path.display())]
    Malformed { path: PathBuf, reason: String },

    /// A folder lacks something that is needed.
    #[error("{}: {reason}", path.display())]
    Missing { path: PathBuf, reason: String },

    /// A folder holds the files of several devices, and none was chosen.
    #[error("{}: holds the files of devices {devices:?}, and none is chosen", path.display())]
    SeveralDevices { path: PathBuf, devices: Vec<u32> },

    /// The output would land among the inputs.
    #[error("{}: is an input or in the input folder, which are never written to; choose another place", path.display())]
    OutputInInput { path: PathBuf },

    /// A run was exported as SQLite alone, and this build cannot read that.
    #[error(
        "{}: is SQLite, which needs the feature `sqlite` of proftool-parsers; build with it, or export the run as text",
        path.display()
    )]
    NeedsSqlite { path: PathBuf },

    /// A timeline cannot be read.
    #[error(transparent)]
    Timeline(#[from] crate::chrome::Error),

    /// The events cannot be put in order.
    #[error(transparent)]
    Sort(#[from] proftool_trace::Error),

    /// A database cannot be unpacked or sorted in the temporary folder.
    #[error("{}: cannot keep a temporary file there: {cause}; point TMPDIR at a folder with room", folder.display())]
    Temporary { folder: PathBuf, cause: io::Error },

    /// Something other than an earlier table is in the way.
    #[error("{}: it exists and is not an earlier table of this kind, so it is never replaced; move it, or choose another place", path.display())]
    #[non_exhaustive]
    NotReplaceable { path: PathBuf },
}

#[doc(hidden)]
impl From<proftool_staging::Error> for Error {
    fn from(error: proftool_staging::Error) -> Self {
        use proftool_staging::Error as Refusal;
        match error {
            Refusal::Exists { path } | Refusal::NotReplaceable { path, .. } => Self::NotReplaceable { path },
            Refusal::InInput { path, .. } => Self::OutputInInput { path },
            Refusal::Io { path, cause } => Self::Io { path, cause },
        }
    }
}

#[cfg(feature = "sqlite")]
#[doc(hidden)]
impl From<crate::sqlite::Error> for Error {
    fn from(error: crate::sqlite::Error) -> Self {
        use crate::sqlite::Error as Sqlite;
        match error {
            Sqlite::Io { path, cause } => Self::Io { path, cause },
            Sqlite::Malformed { path, reason } => Self::Malformed { path, reason },
            Sqlite::Temporary(cause) => Self::Temporary { folder: std::env::temp_dir(), cause },
        }
    }
}

impl crate::ranks::Failure for Error {
    fn is_of_temporary_folder(&self) -> bool {
        matches!(self, Self::Temporary { .. } | Self::Sort(_) | Self::Timeline(crate::chrome::Error::Sort(_)))
    }
}

impl Error {
    pub(super) fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }

    pub(super) fn malformed(path: &Path, reason: impl Display) -> Self {
        Self::Malformed { path: path.into(), reason: reason.to_string() }
    }

    pub(super) fn missing(path: &Path, reason: impl Display) -> Self {
        Self::Missing { path: path.into(), reason: reason.to_string() }
    }
}
