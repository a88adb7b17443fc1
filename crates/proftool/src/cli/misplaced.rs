//! For an input that a command does not read: what it is instead, and what to do with it.

use std::io::Read;
use std::path::{Path, PathBuf};

use proftool_parsers::{Format, ascend};
use proftool_stack::{GraphDebugInfo, OpenError};
use proftool_tensor::Cause;

use crate::output::terminal::shell_words;

/// Files that people take for traces: their endings, what they are, and the way on from there.
const FOREIGN: &[(&[&str], &str, &str)] = &[
    (&[".evt", ".def", ".snap"], "one part of an OTF2 archive", "give the anchor, NAME.otf2, or its folder"),
    (&[".otf"], "in the first OTF format, which OTF2 replaced", "record it again as OTF2"),
    (&[".cubex"], "not the tar file that a Cube profile is", "copy it again"),
    (&[".xplane.pb"], "not the protobuf that an XPlane profile is", "copy it again"),
    (
        &[".pftrace", ".perfetto-trace"],
        "a Perfetto trace",
        "give the trace that it was made from, or its JSON",
    ),
    (&[".tar", ".tar.gz", ".tgz", ".zip", ".7z", ".xz", ".zst", ".bz2"], "packed", "unpack it first"),
];
const RUNS_SHOWN: usize = 5;

/// What a command reads.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    AnyTrace,
    Trace(Format),
    Tensors,
    Stacks,
}

/// A note to go under `error`, if that refuses an input which is known to be something else.
pub(crate) fn explain(error: &anyhow::Error) -> Option<String> {
    let (path, wanted) = refusal(error)?;
    match identify(path) {
        Some(Kind::Trace(_)) if wanted == Kind::AnyTrace => None,
        Some(found) if found == wanted => None,
        Some(found) => Some(found.advice(path)),
        None => hint(path),
    }
}

/// What `path` is and which command reads it, if any does.
pub(crate) fn describe(path: &Path) -> Option<String> {
    identify(path).map(|found| found.advice(path))
}

/// The path that `error` refuses, and what was wanted there.
fn refusal(error: &anyhow::Error) -> Option<(&Path, Kind)> {
    if let Some(crate::Error::Open(proftool_parsers::Error::Unrecognised { path })) = error.downcast_ref() {
        Some((path, Kind::AnyTrace))
    } else if let Some(proftool_otf2::Error::NotAnArchive { path }) = error.downcast_ref() {
        Some((path, Kind::Trace(Format::Otf2)))
    } else if let Some(ascend::Error::Missing { path, .. }) = error.downcast_ref() {
        Some((path, Kind::Trace(Format::Ascend)))
    } else if let Some(crate::Error::Tensor(proftool_tensor::Error {
        path,
        cause: Cause::UnknownFormat | Cause::NoTensors,
        ..
    })) = error.downcast_ref()
    {
        Some((path, Kind::Tensors))
    } else if let Some(OpenError::Decode { path, .. } | OpenError::NotASavedModel { path, .. }) =
        error.downcast_ref()
    {
        Some((path, Kind::Stacks))
    } else {
        None
    }
}

fn identify(path: &Path) -> Option<Kind> {
    proftool_parsers::detect(path)
        .map(Kind::Trace)
        .or_else(|| proftool_tensor::is_dump(path).then_some(Kind::Tensors))
        .or_else(|| GraphDebugInfo::open(path).is_ok().then_some(Kind::Stacks))
}

/// What can be said of a path that no command reads.
fn hint(path: &Path) -> Option<String> {
    let Ok(entries) = path.read_dir() else {
        if is_nsight_report(path) {
            return Some(format!("it is an Nsight Systems report; {}", how_to_export(path)));
        }
        return foreign(path).map(|(what, remedy)| format!("it is {what}; {remedy}"));
    };
    let mut entries: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    entries.sort();
    let is_run = |entry: &&PathBuf| entry.is_dir() && proftool_parsers::detect(entry).is_some();
    let runs: Vec<_> = entries.iter().filter(is_run).take(RUNS_SHOWN).collect();
    match runs[..] {
        [] => entries.iter().find_map(|entry| {
            if is_nsight_report(entry) {
                return Some(format!("it holds Nsight Systems reports; for each, {}", how_to_export(entry)));
            }
            let (what, remedy) = foreign(entry)?;
            Some(format!("it holds {}, which is {what}; {remedy}", entry.file_name()?.display()))
        }),
        _ => Some(format!("its folders hold traces; give one of them: {}", shell_words(&runs))),
    }
}

fn is_nsight_report(file: &Path) -> bool {
    const MAGIC: &[u8; 28] = b"NVIDIA Tegra Profiler Report";
    let mut start = [0; MAGIC.len()];
    let is_read = proftool_input::file(file).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    (is_read && start == *MAGIC)
        || file.extension().is_some_and(|ending| ending == "nsys-rep" || ending == "qdrep")
}

fn how_to_export(report: &Path) -> String {
    format!(
        "give the .sqlite file that this writes: nsys export --type sqlite --include-json true {}",
        shell_words(&[report])
    )
}

fn foreign(file: &Path) -> Option<(&'static str, &'static str)> {
    let name = file.file_name()?.to_string_lossy().to_ascii_lowercase();
    let known = FOREIGN.iter().find(|(endings, ..)| endings.iter().any(|ending| name.ends_with(ending)));
    known.map(|&(_, what, remedy)| (what, remedy))
}

impl Kind {
    fn advice(self, path: &Path) -> String {
        format!("it is {}; try `proftool {} {}`", self.name(), self.command(), shell_words(&[path]))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Trace(Format::Otf2) => "an OTF2 archive",
            Self::Trace(Format::Dataset) => "a Parquet dataset of a trace",
            Self::Trace(Format::Ascend) => "the output of an Ascend profiler",
            Self::Trace(Format::Chrome) => "a Chrome JSON trace",
            Self::Trace(Format::Nsight) => "an export of Nsight Systems",
            Self::Trace(Format::XPlane) => "an XPlane profile",
            Self::Trace(Format::Cube) => "a Cube profile",
            Self::AnyTrace | Self::Trace(_) => "a trace",
            Self::Tensors => "a tensor dump",
            Self::Stacks => "a graph's stack traces (GraphDebugInfo)",
        }
    }

    fn command(self) -> &'static str {
        match self {
            Self::AnyTrace | Self::Trace(_) => "summary",
            Self::Tensors => "tensor check",
            Self::Stacks => "stack show",
        }
    }
}
