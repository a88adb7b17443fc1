//! What can go wrong while reading, and the damage that a result survives.

use std::io;
use std::path::{Path, PathBuf};

/// A file or folder that could not be read.
#[derive(Debug, thiserror::Error)]
#[error("{}: {}{cause}", path.display(), member.as_ref().map(|name| format!("{name}: ")).unwrap_or_default())]
#[non_exhaustive]
pub struct Error {
    /// The file or folder.
    pub path: PathBuf,
    /// The member of an archive, or the field of a structured array.
    pub member: Option<String>,
    /// What is wrong with it.
    pub cause: Cause,
}

/// Why something could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The system refused.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// It is a pipe or a device, which cannot be read twice.
    #[error("not a regular file; save the data in one first")]
    NotAFile,
    /// The file is in no tensor format.
    #[error("not an npy, npz, safetensors or .pt file")]
    UnknownFormat,
    /// The file ends too early.
    #[error("cut short: it ends at byte {length}, but its header needs {needed} bytes")]
    #[non_exhaustive]
    Short {
        /// The bytes that are there.
        length: u64,
        /// The bytes that the header calls for.
        needed: u64,
    },
    /// The content breaks its format's rules, or one of this crate's limits.
    #[error("{0}")]
    Malformed(String),
    /// The data is a pickle.
    #[error("an object array holds a pickle, which is never loaded; save it with a numeric type")]
    ObjectArray,
    /// The elements are text, dates or of some other type that cannot be measured.
    #[error("elements of type {0} are not numbers that can be measured")]
    NotNumeric(String),
    /// The header does not say what the elements are. See [`Options::dtypes`](crate::Options::dtypes).
    #[error("the type {descr} does not say what the elements are; give their dtype, such as {candidates}")]
    #[non_exhaustive]
    NeedsDtype {
        /// The type in the header.
        descr: String,
        /// The types of that size.
        candidates: &'static str,
    },
    /// The folder or archive holds no tensors.
    #[error("no tensors found; expected a MindSpore or msprobe dump, or npy, npz, safetensors or .pt files")]
    NoTensors,
    /// The dump has tensors, but not in the ranks and iterations that were asked for.
    #[error("no tensors found in the selected ranks and iterations")]
    NoneSelected,
    /// Every tensor failed. This is the first problem.
    #[error("no tensor could be read: {0}")]
    NothingRead(String),
    /// No tensor has a partner in the other run.
    #[error("no tensor has a partner in {}; the runs must share ranks, iterations and names", .0.display())]
    NothingInCommon(PathBuf),
    /// The caller [cancelled](crate::Run::cancel) the work.
    #[error("cancelled")]
    Cancelled,
}

impl Cause {
    pub(crate) fn malformed(text: impl ToString) -> Self {
        Self::Malformed(text.to_string())
    }

    /// Blames an empty result at `path` on the gravest problem with a tensor, or else on this.
    pub(crate) fn unless_unread(self, problems: &[Problem], path: &Path) -> Error {
        let unread = problems.iter().filter(|problem| {
            problem.kind <= ProblemKind::NotNumeric || problem.kind == ProblemKind::Unmeasured
        });
        let own_prefix = format!("{}: ", path.display());
        let cause = |Problem { text, .. }: &Problem| {
            Self::NothingRead(text.strip_prefix(&own_prefix).unwrap_or(text).into())
        };
        unread.min_by_key(|problem| problem.kind).map_or(self, cause).at(path)
    }

    pub(crate) fn at(self, path: &Path) -> Error {
        self.in_member(path, "")
    }

    pub(crate) fn in_member(self, path: &Path, member: &str) -> Error {
        Error { path: path.into(), member: (!member.is_empty()).then(|| member.into()), cause: self }
    }
}

/// Something that was left out of a result.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// What sort of thing it is.
    pub kind: ProblemKind,
    /// The file and the cause.
    pub text: String,
}

/// The sorts of [`Problem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum ProblemKind {
    /// Numbers that could not be read, so that a clean verdict is not to be trusted.
    Unreadable,
    /// An array of objects, text or dates.
    NotNumeric,
    /// An order list, graph or stack file that could not be used.
    Metadata,
    /// A rank or iteration, or the end of one, that a run lacks.
    UnmatchedStep,
    /// Tensors of which a dump has too little to judge them, such as only a checksum.
    Unmeasured,
}

impl ProblemKind {
    /// The name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Unreadable => "unreadable_tensor",
            Self::NotNumeric => "not_numeric",
            Self::Metadata => "unusable_metadata",
            Self::UnmatchedStep => "unmatched_step",
            Self::Unmeasured => "unmeasured_tensor",
        }
    }

    /// Whether numbers were not examined, so that a fault may have been missed.
    pub fn is_grave(self) -> bool {
        matches!(self, Self::Unreadable | Self::UnmatchedStep | Self::Unmeasured)
    }
}

impl Problem {
    /// `first` is the first of `count` tensors that `lack` something.
    pub(crate) fn unmeasured(path: &Path, count: usize, first: &crate::Place, lack: &str) -> Self {
        let others = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
        Self { kind: ProblemKind::Unmeasured, text: format!("{}: {first}{others}: {lack}", path.display()) }
    }

    pub(crate) fn metadata(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self { kind: ProblemKind::Metadata, text: format!("{}: {cause}", path.display()) }
    }
}

impl From<&Error> for Problem {
    fn from(error: &Error) -> Self {
        let kind = match error.cause {
            Cause::ObjectArray | Cause::NotNumeric(_) => ProblemKind::NotNumeric,
            _ => ProblemKind::Unreadable,
        };
        Self { kind, text: error.to_string() }
    }
}
