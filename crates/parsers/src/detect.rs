//! Picks the parser for an input by its content.

use std::path::Path;

use proftool_otf2::Archive;
use proftool_trace::{Cancellation, Shard, Source, Wants};

use crate::otf2::Otf2Source;
use crate::{Error, ascend, chrome, dataset};

/// How to open a trace.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The bytes of events that a parser may hold to put them in order. OTF2 is in order already,
    /// and is streamed in less than 1 MiB for each thread.
    pub memory_budget: u64,
    /// The side tables that passes will want. A parser that reads its input up front keeps no others.
    pub wants: Wants,
    /// The share to read, where a run is a set of files that are read up front. The parser then sets
    /// [`holds_one_shard`](proftool_trace::Definitions::holds_one_shard).
    pub shard: Option<Shard>,
    /// Stops a parser that reads its input up front, which then fails.
    pub cancellation: Cancellation,
}

impl Default for Options {
    fn default() -> Self {
        Self { memory_budget: 1 << 30, wants: Wants::ALL, shard: None, cancellation: Cancellation::default() }
    }
}

/// A kind of trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// An OTF2 archive.
    Otf2,
    /// The Parquet dataset that `proftool convert` writes.
    Dataset,
    /// The output of one of Ascend's profilers.
    Ascend,
    /// Chrome trace JSON.
    Chrome,
}

/// The kind of trace that [`open`] would take `path` for. It reads no more than the start of any file.
pub fn detect(path: impl AsRef<Path>) -> Option<Format> {
    match path.as_ref() {
        path if Archive::open(path).is_ok() => Some(Format::Otf2),
        path if dataset::is_at(path) => Some(Format::Dataset),
        path if ascend::is_at(path) => Some(Format::Ascend),
        path => chrome::is_at(path).then_some(Format::Chrome),
    }
}

/// Opens what a profiler left behind: a file, an anchor or a folder.
///
/// Formats whose events are not in order are read here, and call `progress` with the amount done
/// and the total.
pub fn open(
    paths: &[impl AsRef<Path>],
    options: &Options,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Box<dyn Source>, Error> {
    let paths: Vec<_> = paths.iter().map(AsRef::as_ref).collect();
    if let [path] = paths[..] {
        match Archive::open(path) {
            Ok(archive) => return Ok(Box::new(Otf2Source::new(archive, options.wants)?)),
            Err(proftool_otf2::Error::NotAnArchive { .. }) => {}
            Err(error) => return Err(error.into()),
        }
    }
    if let Some(source) = dataset::open(&paths, options, progress)? {
        return Ok(source);
    }
    if let Some(source) = ascend::open(&paths, options, progress)? {
        return Ok(source);
    }
    match (chrome::open(&paths, options, progress)?, &paths[..]) {
        (Some(source), _) => Ok(source),
        (None, [path]) => Err(Error::Unrecognised { path: path.into() }),
        (None, _) => Err(Error::PathCount { count: paths.len() }),
    }
}
