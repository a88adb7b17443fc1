//! How every output reaches the disk. **This crate is internal to proftool**: any release may change any
//! of it.
//!
//! It keeps three promises:
//!
//! - **An output appears whole or not at all.** It is made in a hidden folder, a [`Staging`], and moved into
//!   place at the end. A failure or a signal leaves the earlier output as it was.
//! - **Inputs are safe.** No output replaces one, and none lands where it would be read as part of one
//!   ([`Inputs`]).
//! - **Other files are safe.** [`Staging::publish`] is the only code that replaces anything. It removes just
//!   the files that it is told are an earlier output, and never moves a file onto another.

mod error;
mod file;
mod hidden;
mod inputs;
mod publish;

use std::path::Path;

pub use error::Error;
pub use file::{FileOutput, FileSet, Replace, StagedFile, close, head};
pub use hidden::{Staging, abandon_all};
pub use inputs::{Inputs, Role};
pub use publish::{Handover, Move};

/// The folder that holds `path`.
pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
