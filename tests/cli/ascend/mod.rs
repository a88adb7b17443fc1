mod aicpu;
mod current;
mod formulas;
mod hccl;
mod job;
mod raw;

use std::fs;
use std::path::Path;

use tempfile::TempDir;

/// A folder that holds these files.
fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| write(&folder.path().join(name), bytes));
    folder
}

fn write(path: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

fn text(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

/// A record of `size` bytes with these fields at their offsets.
fn record(size: usize, fields: &[(usize, &[u8])]) -> Vec<u8> {
    let mut record = vec![0; size];
    fields.iter().for_each(|(offset, bytes)| record[*offset..][..bytes.len()].copy_from_slice(bytes));
    record
}

fn json(command: &str, path: &Path) -> serde_json::Value {
    proftool_tests::proftool!(command, path, "--format", "json").json()
}

/// Each rank, with its nanoseconds of compute, communication and overlap.
fn breakdown(path: &Path) -> Vec<[u64; 4]> {
    let keys = ["rank", "compute_ns", "communication_ns", "overlap_ns"];
    let ranks = json("breakdown", path)["ranks"].as_array().unwrap().clone();
    ranks.iter().map(|rank| keys.map(|key| rank[key].as_u64().unwrap())).collect()
}

/// The raw files of a job that has an AICPU log.
pub(crate) fn bundled_job() -> std::path::PathBuf {
    proftool_tests::data("ascend/job")
}
