//! The table of formats, and the choice among them by an input's content.
//!
//! A format is a module with three items:
//!
//! - `NAME`, which ends the sentence "proftool reads ...".
//! - `is_at(path)`, a quick look at whether the path holds this format.
//! - `open(paths, options, progress)`, which gives `None` to pass the paths on to the next format.

use std::path::{Path, PathBuf};

use proftool_trace::{Cancellation, Shard, Source, Wants};

use crate::Error;
use crate::otf2::anchors_below;

/// Hears of the amount that is done, and the total.
pub(crate) type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);
/// What a format makes of some paths: `None` if they are not of that format.
pub(crate) type Opened<E> = Result<Option<Box<dyn Source>>, E>;

struct Parser {
    format: Format,
    name: &'static str,
    is_at: fn(&Path) -> bool,
    open: fn(&[&Path], &Options, Progress<'_>) -> Opened<Error>,
}

macro_rules! formats {
    ($($(#[$doc:meta])* $format:ident = $number:literal in $module:ident,)*) => {
        /// A kind of trace.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Format {
            $($(#[$doc])* $format = $number,)*
        }

        #[allow(clippy::needless_question_mark, reason = "some formats have errors of their own")]
        const PARSERS: &[Parser] = &[$(Parser {
            format: Format::$format,
            name: crate::$module::NAME,
            is_at: crate::$module::is_at,
            open: |paths, options, progress| Ok(crate::$module::open(paths, options, progress)?),
        },)*];
    };
}

// Formats are tried in this order. Chrome stays last, as other profilers leave JSON beside their own
// files. The numbers let a new format go anywhere without changing those of released ones.
formats! {
    /// An OTF2 archive.
    Otf2 = 0 in otf2,
    /// The Parquet dataset that `proftool convert` writes.
    Dataset = 1 in dataset,
    /// A Cube profile of Score-P or Scalasca, which has sums and no events.
    Cube = 7 in cube,
    /// The SQLite export of Nsight Systems.
    Nsight = 5 in nsight,
    /// The output of one of Ascend's profilers.
    Ascend = 2 in ascend,
    /// The dumps of PyTorch's Flight Recorder.
    FlightRecorder = 4 in flight_recorder,
    /// The XPlane profile of JAX, TensorFlow or XLA.
    XPlane = 6 in xplane,
    /// Chrome trace JSON.
    Chrome = 3 in chrome,
}

/// All formats as one phrase. The commonest lead: OTF2, then the table from its end.
pub(crate) fn listed() -> String {
    let mut names = Vec::from_iter(PARSERS.iter().map(|parser| parser.name));
    names[1..].reverse();
    let last = names.pop().unwrap_or_default();
    format!("{} and {last}", names.join(", "))
}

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
    /// Kernels and calls whose names contain one of these are communication. `*` stands for any text, and `?`
    /// for one character. Only Chrome JSON, Nsight and XPlane take them, and any other format is then an error.
    pub communication: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            memory_budget: 1 << 30,
            wants: Wants::ALL,
            shard: None,
            cancellation: Cancellation::default(),
            communication: Vec::new(),
        }
    }
}

/// The kind of trace that [`open`] would take `path` for. It reads no more than the start of any file.
pub fn detect(path: impl AsRef<Path>) -> Option<Format> {
    let found = PARSERS.iter().find(|parser| (parser.is_at)(path.as_ref())).map(|parser| parser.format);
    found.or_else(|| (anchors_below(path.as_ref()).len() == 1).then_some(Format::Otf2))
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
    for parser in PARSERS {
        if let Some(source) = (parser.open)(&paths, options, progress)? {
            let judges_names = matches!(parser.format, Format::Chrome | Format::Nsight | Format::XPlane);
            if !judges_names && !options.communication.is_empty() {
                return Err(Error::TakesNoPatterns { path: paths[0].into() });
            }
            return Ok(source);
        }
    }
    let [path] = paths[..] else { return Err(Error::PathCount { count: paths.len() }) };
    // This comes last, so that an archive which was converted into a run's folder does not replace the run.
    match &anchors_below(path)[..] {
        [] => None,
        [anchor] => crate::otf2::open(&[anchor], options, progress)?,
        anchors => {
            let name = |anchor: &PathBuf| anchor.strip_prefix(path).unwrap_or(anchor).display().to_string();
            let names = anchors.iter().map(name).collect();
            return Err(proftool_otf2::Error::SeveralArchives { path: path.into(), names }.into());
        }
    }
    .ok_or_else(|| Error::Unrecognised { path: path.into() })
}
