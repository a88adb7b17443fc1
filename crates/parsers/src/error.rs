use std::path::{Path, PathBuf};

/// Why an input could not be opened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each field is")]
pub enum Error {
    /// The input is in no known format.
    #[error("{}: not a trace that proftool can read; it reads {}", path.display(), crate::formats::listed())]
    Unrecognised { path: PathBuf },

    /// No path was given, or several that do not make one trace.
    #[error(
        "{count} paths were given, and they do not make one run; only the traces of ranks can be given together"
    )]
    PathCount { count: usize },

    /// Patterns for communication were given with a format that says itself what communicates.
    #[error("{}: patterns for communication apply only to Chrome JSON, Nsight and XPlane; leave them out for this input", path.display())]
    TakesNoPatterns { path: PathBuf },

    /// No dump of the Flight Recorder can be read, or the rank of one is not known.
    #[error("{}: cannot use this Flight Recorder dump: {cause}", path.display())]
    FlightRecorder { path: PathBuf, cause: String },

    /// An Nsight, XPlane or Cube file cannot be read.
    #[error("{}: {cause}", path.display())]
    Unusable { path: PathBuf, cause: String },

    /// The events cannot be put in order, as the temporary folder is full or the work was cancelled.
    #[error(transparent)]
    Sort(#[from] proftool_trace::Error),

    /// Ascend's output cannot be read.
    #[error(transparent)]
    Ascend(#[from] crate::ascend::Error),

    /// A Chrome trace cannot be read.
    #[error(transparent)]
    Chrome(#[from] crate::chrome::Error),

    /// A Parquet dataset cannot be read.
    #[error(transparent)]
    Dataset(#[from] crate::dataset::Error),

    /// An OTF2 archive cannot be read.
    #[error(transparent)]
    Otf2(#[from] proftool_otf2::Error),
}

impl Error {
    pub(crate) fn unusable(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self::Unusable { path: path.into(), cause: cause.to_string() }
    }
}

impl crate::ranks::Failure for Error {
    fn is_of_temporary_folder(&self) -> bool {
        matches!(self, Self::Sort(_))
    }
}
