//! Finds the traces among the paths that the user gave, by their content.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use proftool_annex::json::ANNEX;
use proftool_trace::Problems;
use rayon::prelude::*;
use walkdir::WalkDir;

use super::Error;
use super::header::Header;
use super::json::{Consumer, Document, Event};
use super::problems::SECOND_COPY;
use crate::input;
use crate::problems::UNREADABLE_FILE;

/// Enough for `plugins/profile/DATE/` under a folder of ranks, and little enough for a wrong path.
const MAX_FOLDER_DEPTH: usize = 4;
/// How far into a file of a folder the first event may be.
const MAX_HEADER_SIZE: u64 = 64 << 20;
const PROBE_SIZE: u64 = 16 << 10;

/// JAX writes this beside `HOST.trace.json.gz` on request, with the same events.
const COPY_FOR_PERFETTO: &str = "perfetto_trace.json.gz";

/// A file that holds a trace.
#[derive(Clone)]
pub(super) struct TraceFile {
    pub(super) path: PathBuf,
    pub(super) size: u64,
    /// The rank, if the file states it before its events.
    pub(super) rank: Option<u32>,
}

/// The traces at `paths`, each once and in the order of their paths. None if a path that is a file
/// holds something else.
pub(super) fn find(paths: &[&Path], problems: &mut Problems) -> Result<Vec<TraceFile>, Error> {
    let (mut candidates, mut seen) = (Vec::new(), BTreeSet::new());
    for &path in paths {
        let found = files_under(path, &mut seen, problems);
        candidates.extend(found.map_err(|cause| Error::Read { path: path.into(), cause })?);
    }
    candidates.sort();
    let probed: Vec<_> = candidates.par_iter().map(|path| probe(path, paths.contains(&&**path))).collect();
    let mut files = Vec::new();
    for (path, file) in candidates.iter().zip(probed) {
        let is_named = paths.contains(&&**path);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match file {
            Ok(Some(file)) => files.push(file),
            Ok(None) if is_named && paths.len() == 1 => {}
            Err(error) if is_named && paths.len() == 1 => return Err(error),
            Ok(None) if is_named || name.contains("trace.json") => {
                problems.add(UNREADABLE_FILE, || path.display().to_string());
            }
            Err(error) if is_named || name.contains(".json") || path.is_dir() => {
                problems.add(UNREADABLE_FILE, || error.to_string())
            }
            _ => {}
        }
    }
    drop_second_copies(&mut files, problems);
    Ok(files)
}

fn drop_second_copies(files: &mut Vec<TraceFile>, problems: &mut Problems) {
    let originals = files.iter().filter(|file| file.path.to_string_lossy().contains(".trace.json"));
    let copies = BTreeSet::from_iter(originals.map(|file| file.path.with_file_name(COPY_FOR_PERFETTO)));
    for copy in files.extract_if(.., |file| copies.contains(&file.path)) {
        problems.add(SECOND_COPY, || copy.path.display().to_string());
    }
}

/// The files at or below `root`, less hidden ones and those whose real path was `seen` before.
fn files_under(
    root: &Path,
    seen: &mut BTreeSet<PathBuf>,
    problems: &mut Problems,
) -> io::Result<Vec<PathBuf>> {
    let kind = fs::metadata(root)?.file_type();
    if !kind.is_dir() && !kind.is_file() {
        return Err(io::Error::other("it is a pipe or a device; save the trace to a file first"));
    }
    let is_hidden = |path: &Path| {
        path != root && path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    let mut is_new = |path: &Path| path.canonicalize().map_or(true, |real| seen.insert(real));
    let walk = WalkDir::new(root).follow_links(true).max_depth(MAX_FOLDER_DEPTH).sort_by_file_name();
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(|entry| !is_hidden(entry.path()) && is_new(entry.path())) {
        match entry {
            Ok(entry) => files.extend(entry.file_type().is_file().then(|| entry.into_path())),
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => match error.path() {
                Some(path) if path == root => {
                    return Err(error.into_io_error().unwrap_or(io::ErrorKind::Other.into()));
                }
                // The probe meets the same error, and reports it if the name is that of a trace.
                Some(path) => files.extend((!is_hidden(path)).then(|| path.into())),
                None => problems.add(UNREADABLE_FILE, || format!("a link in {}: {error}", root.display())),
            },
        }
    }
    Ok(files)
}

#[derive(Default)]
struct Probe {
    header: Header,
    has_event: bool,
    /// An export of figures without timestamps is a trace, though it has no events.
    is_export: bool,
}

impl Consumer for Probe {
    fn events(&mut self, events: &[Event], _: &[u8], _: u64) {
        self.has_event |= !events.is_empty();
    }

    fn header(&mut self, key: &[u8], value: &[u8], offset: u64) {
        self.is_export |= key == ANNEX.as_bytes();
        self.header.header(key, value, offset);
    }
}

/// Reads a file up to its first event, and gives up early unless the user named it.
fn probe(path: &Path, is_named: bool) -> Result<Option<TraceFile>, Error> {
    let failure = |cause| Error::Read { path: path.into(), cause };
    let size = fs::metadata(path).map_err(failure)?.len();
    let mut input =
        input::open(path, &|_| {}).map_err(failure)?.take(if is_named { u64::MAX } else { MAX_HEADER_SIZE });
    let (mut document, mut probe, mut bytes) = (Document::default(), Probe::default(), Vec::new());
    let mut end = input.by_ref().take(PROBE_SIZE).read_to_end(&mut bytes);
    match bytes.trim_ascii_start() {
        [b'{' | b'[', ..] => {}
        [] => return Err(end.err().map_or(Error::NoEvents { path: path.into() }, failure)),
        _ => return Ok(None),
    }
    while !bytes.is_empty() && !probe.has_event {
        document.consume(&bytes, &mut probe);
        bytes.clear();
        end = end.and_then(|_| input.by_ref().take(PROBE_SIZE).read_to_end(&mut bytes));
    }
    if !probe.has_event {
        document.finish(&mut probe);
        end.map_err(failure)?;
    }
    match (probe.has_event || (probe.is_export && document.has_events), document.has_events && is_named) {
        (true, _) => Ok(Some(TraceFile { path: path.into(), size, rank: probe.header.rank })),
        (_, true) => Err(Error::NoEvents { path: path.into() }),
        _ => Ok(None),
    }
}
