//! Chrome trace JSON.

mod communication;
mod damage;
mod events;
mod memory;
mod passes;
mod ranks;
mod writers;

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use proftool_tests::{Run, named, proftool};
use serde_json::Value;

/// Runs a command on a file with these bytes.
fn run_on(command: &str, bytes: impl AsRef<[u8]>) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace");
    std::fs::write(&path, bytes).unwrap();
    proftool!(command, path, "--format", "json")
}

fn profile(bytes: impl AsRef<[u8]>) -> Value {
    run_on("profile", bytes).json()
}

/// A complete event on one thread.
fn span(name: &str, ts: u64, dur: u64) -> String {
    format!(r#"{{"ph": "X", "name": "{name}", "pid": 1, "tid": 1, "ts": {ts}, "dur": {dur}}}"#)
}

/// A region's calls, inclusive time and exclusive time.
#[track_caller]
fn times(profile: &Value, name: &str) -> [u64; 3] {
    let row = named(&profile["regions"], name);
    ["calls", "inclusive_ns", "exclusive_ns"].map(|key| row[key].as_u64().unwrap())
}

/// One field of each row.
fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}
