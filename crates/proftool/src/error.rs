use std::path::PathBuf;

use crate::By;
use crate::output::units::counted;

/// Why a question has no answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each field is")]
pub enum Error {
    /// A trace cannot be opened.
    #[error(transparent)]
    Open(#[from] proftool_parsers::Error),

    /// A trace cannot be read, or lacks what was selected.
    #[error("{}: {cause}", path.display())]
    Read { path: PathBuf, cause: proftool_trace::Error },

    /// A tensor dump cannot be read.
    #[error(transparent)]
    Tensor(#[from] proftool_tensor::Error),

    /// A run is not called clean while some of its numbers are unread.
    #[error("no fault in what was read, but {} could not be read", counted(*count, "tensor"))]
    Unread { count: u64 },

    /// Nor is it while part of it is missing, or was recorded without numbers.
    #[error("no fault in what was examined, but that is not the whole run")]
    Unexamined,

    /// A stretch of time was selected in a tensor dump.
    #[error("{}: a tensor dump has no times; select a step instead", path.display())]
    DumpHasNoTimes { path: PathBuf },

    /// Options for tensors were given for a page about a trace.
    #[error("tolerances and types are for tensor dumps, and this is a trace")]
    NotADump,

    /// The two runs of a page are of different kinds.
    #[error("{}: the base is a tensor dump, and cannot be compared with a trace", path.display())]
    BaseIsDump { path: PathBuf },

    /// The question has no such table.
    #[error("this question has no rows by {asked:?}; it has {known:?}")]
    NoSuchRows { asked: By, known: &'static [By] },

    /// No fault was found, but so much of the trace is lost or wrong that this says too little.
    #[error("no fault costs that much, but the trace is too damaged to say that there is none")]
    Unjudged,

    /// A run is cut off, partial or empty, so it cannot be said to be faster or slower.
    #[error("a run is cut off, partial or empty, so there is no verdict")]
    Incomparable,

    /// The runs given to [`scaling`](crate::scaling) show no growth.
    #[error("scaling needs whole runs of at least two sizes, and each path is one run")]
    OneSize,

    /// The caller [cancelled](crate::Cancellation) the work.
    #[error("cancelled")]
    Cancelled,
}
