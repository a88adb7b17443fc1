use std::path::PathBuf;

use crate::By;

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

    /// The question has no such table.
    #[error("this question has no rows by {asked:?}; it has {known:?}")]
    NoSuchRows { asked: By, known: &'static [By] },

    /// The caller [cancelled](crate::Cancellation) the work.
    #[error("cancelled")]
    Cancelled,
}
