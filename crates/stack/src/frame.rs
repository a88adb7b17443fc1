use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

/// One call in a trace. Frames are equal when file, line and function are. Clones share their text.
///
/// It prints as `File "train.py", line 42, in step`.
#[derive(Clone, PartialEq, Eq)]
pub struct Frame(Arc<Fields>);

#[derive(PartialEq, Eq)]
struct Fields {
    /// Of the other fields. A builder hashes every frame of every trace that it is given.
    digest: u64,
    line: u32,
    file: Arc<str>,
    function: Box<str>,
}

impl Frame {
    /// The file of a native frame that has no debug information.
    pub const UNKNOWN_FILE: &str = "<unknown>";

    /// A frame from any language, such as a line of a Python traceback.
    pub fn new(file: impl Into<Arc<str>>, line: u32, function: impl Into<Box<str>>) -> Self {
        let (file, function): (Arc<str>, Box<str>) = (file.into(), function.into());
        // Paths differ at the end, and a loaded file's many frames can share one of any length.
        let file_end = &file.as_bytes()[file.len().saturating_sub(128)..];
        let digest = FxBuildHasher.hash_one((file_end, line, &function));
        Self(Arc::new(Fields { digest, line, file, function }))
    }

    /// The source file, as the compiler or interpreter named it.
    pub fn file(&self) -> &str {
        &self.0.file
    }

    /// The line, counted from 1, or 0 if it is unknown.
    pub fn line(&self) -> u32 {
        self.0.line
    }

    /// The function, demangled. It is empty if the frame's source did not record it.
    pub fn function(&self) -> &str {
        &self.0.function
    }
}

impl Hash for Frame {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.digest);
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "File \"{}\", line {}, in {}", self.file(), self.line(), self.function())
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Frame").field(&self.file()).field(&self.line()).field(&self.function()).finish()
    }
}
