use std::path::PathBuf;
use std::{fmt, io};

/// Why some bytes are no `GraphDebugInfo`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// They are not that protobuf message.
    #[error("not a GraphDebugInfo, or a damaged one: near byte {offset}: {cause}")]
    #[non_exhaustive]
    Malformed {
        /// How far the decoder got.
        offset: usize,
        /// What the decoder found.
        cause: String,
    },

    /// They decode, as many other messages do, but no key has a trace.
    #[error("not a GraphDebugInfo, or one cut short: no node in it has a trace")]
    NoTraces,
}

/// Why a file or a SavedModel could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// The operating system refused the read.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The system's error.
        cause: io::Error,
    },

    /// The file holds something else.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Decode {
        /// The file or folder.
        path: PathBuf,
        /// What is wrong with its content.
        cause: DecodeError,
    },

    /// The file is too large to be a `GraphDebugInfo`.
    #[error("{}: not a GraphDebugInfo: it is over the limit of {} MiB", path.display(), limit >> 20)]
    #[non_exhaustive]
    TooLarge {
        /// The file or folder.
        path: PathBuf,
        /// The limit, in bytes.
        limit: u64,
    },

    /// The SavedModel was written without its traces.
    #[error(
        "{}: this SavedModel has no debug/saved_model_debug_info.pb; save it again with \
         options=tf.saved_model.SaveOptions(save_debug_info=True)",
        path.display()
    )]
    #[non_exhaustive]
    NoDebugInfo {
        /// The file or folder.
        path: PathBuf,
    },

    /// The file is a SavedModel's graph, which holds no traces.
    #[error(
        "{}: not a GraphDebugInfo but a SavedModel's graph; give the folder that holds it",
        path.display()
    )]
    #[non_exhaustive]
    SavedModelGraph {
        /// The file or folder.
        path: PathBuf,
    },

    /// The folder is no SavedModel.
    #[error(
        "{}: not a SavedModel folder; give one that holds debug/saved_model_debug_info.pb, \
         or a GraphDebugInfo file",
        path.display()
    )]
    #[non_exhaustive]
    NotASavedModel {
        /// The file or folder.
        path: PathBuf,
    },
}

/// References of one kind that led nowhere in a loaded message.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Damage {
    /// What was missing.
    pub kind: DamageKind,
    /// How many references there were.
    pub count: u64,
    /// The first of them: a key, a frame id or a file index.
    pub first: String,
}

/// What a message referred to but did not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DamageKind {
    /// A key's trace. The key is left out.
    MissingTrace,
    /// A trace's frame. The frame is left out.
    MissingFrame,
    /// A frame's file. It is called `<UNKNOWN_FILE_NAME>`, as in TensorFlow.
    MissingFile,
}

impl DamageKind {
    /// A name for scripts, such as `missing_trace`.
    pub fn name(self) -> &'static str {
        match self {
            Self::MissingTrace => "missing_trace",
            Self::MissingFrame => "missing_frame",
            Self::MissingFile => "missing_file",
        }
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.kind {
            DamageKind::MissingTrace => "nodes whose trace is not in the file are left out; the first is",
            DamageKind::MissingFrame => "frames that are not in the file are left out; the first has the id",
            DamageKind::MissingFile => {
                "frames name a source file that is not listed; the first has the index"
            }
        };
        write!(f, "{what} {}", self.first)
    }
}
