//! Picks the parser for an input by its content.

use std::path::Path;

use proftool_otf2::Archive;
use proftool_trace::Source;

use crate::Error;
use crate::otf2::Otf2Source;

/// How to open a trace.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The bytes of events that a parser may hold to put them in order. OTF2 is in order already,
    /// and is streamed in less than 1 MiB for each thread.
    pub memory_budget: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { memory_budget: 64 << 20 }
    }
}

/// Opens what a profiler left behind: a file, an anchor or a folder.
pub fn open(paths: &[impl AsRef<Path>], _options: &Options) -> Result<Box<dyn Source>, Error> {
    let [path] = paths else { return Err(Error::PathCount { count: paths.len() }) };
    match Archive::open(path) {
        Ok(archive) => Ok(Box::new(Otf2Source::new(archive)?)),
        Err(proftool_otf2::Error::NotAnArchive { path }) => Err(Error::Unrecognised { path }),
        Err(error) => Err(error.into()),
    }
}
