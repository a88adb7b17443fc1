//! The user's line in a recorded stack.

use proftool_stack::{Frame, UserRule};

/// The line of the user's code that called an operator.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SourceLine {
    /// The file, as the run knew it.
    pub path: String,
    /// The line, from 1.
    pub line: u32,
    /// The text of the line without its indent, or empty if it was not recorded.
    pub code: String,
}

impl SourceLine {
    /// The last part of the path.
    pub fn file(&self) -> &str {
        self.path.rsplit(['/', '\\']).next().unwrap_or_default()
    }

    pub(super) fn new(path: &str, line: u32, code: &str) -> Self {
        Self { path: path.into(), line, code: code.trim().into() }
    }
}

/// Whether a file is the user's rather than a framework's.
pub(super) fn is_user_file(path: &str) -> bool {
    UserRule::new().is_user(&Frame::new(path, 0, ""))
}
