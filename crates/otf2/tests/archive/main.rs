//! The library through its public API.

mod anchor;
mod reading;
mod round_trip;
mod writing;

use std::path::{Path, PathBuf};

use proftool_otf2::{Archive, ArchiveWriter, LocationRef, WriteOptions};

const SMALLEST_CHUNK: u64 = 256 << 10;

/// An archive being written in a folder that lasts as long as the first value.
fn create(options: WriteOptions) -> (tempfile::TempDir, ArchiveWriter) {
    let folder = tempfile::tempdir().unwrap();
    let options = options.event_chunk_size(SMALLEST_CHUNK).definition_chunk_size(SMALLEST_CHUNK);
    let archive = options.create(folder.path().join("traces.otf2")).unwrap();
    (folder, archive)
}

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/data/otf2").join(name)
}

/// The time and debug form of each event of location 0, or the message of the error in its place.
fn events_of(path: impl AsRef<Path>) -> Vec<String> {
    let mut events = Archive::open(path).unwrap().events(LocationRef(0)).unwrap();
    let mut lines = Vec::new();
    loop {
        lines.push(match events.next_event() {
            Ok(Some(record)) => format!("{} {:?}", record.time, record.event),
            Ok(None) => return lines,
            Err(error) => error.to_string(),
        });
    }
}
