//! Writing tensors: one file, or a whole run in MindSpore's layout.

mod config;
mod disk;
mod dumper;
mod file;
mod graph;
mod statistics;
mod view;

use std::io;
use std::path::{Path, PathBuf};

pub use config::{Config, SavedData};
pub use dumper::Dumper;
pub use file::dump_to_file;
pub use view::{OperatorId, Scalar, TensorView};

use crate::Dtype;

/// Why something was not dumped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DumpError {
    /// The name is empty, ends in a separator, or its last part is not plain UTF-8 text.
    #[error("{0:?} cannot name a tensor's file")]
    InvalidName(PathBuf),
    /// A component of the path is `..`.
    #[error("{}: a dump's path may not have `..` as a component", .0.display())]
    ParentFolder(PathBuf),
    /// The tensor has no elements. As in MindSpore, it gets no file.
    #[error("a tensor without elements is not dumped")]
    Empty,
    /// The data is not as long as the shape says.
    #[error("{length} bytes are not a {dtype} tensor of shape {shape:?}")]
    #[non_exhaustive]
    LengthMismatch {
        /// The bytes that were given.
        length: usize,
        /// The type that was given.
        dtype: Dtype,
        /// The shape that was given.
        shape: Vec<usize>,
    },
    /// The shape has more than the 64 axes that numpy loads.
    #[error("the shape has {0} axes, and the limit is 64")]
    TooManyAxes(usize),
    /// The configuration cannot be followed.
    #[error("invalid dump configuration: {0}")]
    Config(String),
    /// An earlier run is in the folder, and its tensors would be mixed with this one's.
    #[error("{}: holds an earlier dump; remove it or choose another path", .0.display())]
    Exists(PathBuf),
    /// The system refused.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The system's error.
        cause: io::Error,
    },
}

impl DumpError {
    fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }
}
