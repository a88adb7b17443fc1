use std::io;
use std::path::{Path, PathBuf};

/// Why an output was not written.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say what each field is")]
pub enum Error {
    /// The path is taken, and replacing it needs the user's word.
    #[error("{}: it exists already", path.display())]
    Exists { path: PathBuf },

    /// The path is taken by something that no output replaces.
    #[error("{}: it exists and is not {expected}, so it is never replaced; choose another name", path.display())]
    NotReplaceable { path: PathBuf, expected: &'static str },

    /// The output would replace an input, or be read as part of it.
    #[error(
        "{}: writing there would replace the input {} or add to it; choose a place outside it",
        path.display(),
        input.display()
    )]
    InInput { path: PathBuf, input: PathBuf },

    /// The system refused.
    #[error("{}: cannot write it: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
}

impl Error {
    /// Gives a failure of the system the path that it concerns.
    pub fn io(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }
}
