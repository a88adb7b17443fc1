//! A run is read for what it is: its ranks, devices, captures and names, and what is really wrong with it.

mod identity;
mod names;
mod problems;
mod stacks;

use std::fs;
use std::path::Path;

use proftool_tests::proftool;
use serde_json::{Value, json};
use tempfile::TempDir;

/// A span of the host's thread 40. Times are microseconds.
fn span(category: &str, name: &str, ts: u64, dur: u64) -> Value {
    json!({"ph": "X", "cat": category, "name": name, "pid": 40, "tid": 40, "ts": ts, "dur": dur})
}

/// `event` with these members replaced.
fn with(mut event: Value, members: Value) -> Value {
    event.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    event
}

/// A launch 5 µs before `ts`, and its kernel on device 0. The time is also the correlation id.
fn kernel(name: &str, ts: u64, dur: u64) -> [Value; 2] {
    let args = json!({"correlation": ts});
    [
        with(span("cuda_runtime", "cudaLaunchKernel", ts - 5, 2), json!({"args": args})),
        with(span("kernel", name, ts, dur), json!({"pid": 0, "tid": 3, "args": args})),
    ]
}

fn kineto(events: impl IntoIterator<Item = Value>) -> Value {
    json!({"schemaVersion": 1, "traceEvents": Vec::from_iter(events)})
}

/// Six rounds of work and an all-reduce, from `start`. Rank 2 works three times as long as the others.
fn rounds(rank: u64, start: u64) -> Vec<Value> {
    let work = if rank == 2 { 3000 } else { 1000 };
    let round =
        |at| [kernel("attention", at, work), kernel("ncclDevKernel_AllReduce", at + work, 3100 - work)];
    (0..6).flat_map(|number| round(start + 3100 * number)).flatten().collect()
}

fn rank_file(rank: u64, world_size: u64, start: u64) -> Value {
    with(kineto(rounds(rank, start)), json!({"distributedInfo": {"rank": rank, "world_size": world_size}}))
}

fn folder<N: AsRef<Path>>(files: impl IntoIterator<Item = (N, Value)>) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content.to_string()).unwrap();
    }
    folder
}

fn file(content: Value) -> TempDir {
    folder([("trace.json", content)])
}

/// The JSON of a command, whatever its verdict.
#[track_caller]
fn result(command: &str, trace: impl AsRef<Path>) -> Value {
    let run = proftool!(command, trace.as_ref(), "--format", "json");
    serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{}", run.stderr))
}

/// One field of each row.
fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

/// Asserts that `check` passes, that nothing warns, and that these are the notes.
#[track_caller]
fn assert_healthy(trace: impl AsRef<Path>, notes: &[&str]) {
    let checked = proftool!("check", trace.as_ref(), "--format", "json").json();
    assert_eq!(column(&checked["notes"], "kind"), json!(notes));
    assert_eq!(proftool!("profile", trace.as_ref()).stderr, "");
}

/// The text of the only problem, which must be of this kind.
#[track_caller]
fn only_problem(trace: impl AsRef<Path>, kind: &str, is_grave: bool) -> String {
    let problems = &result("check", trace)["problems"];
    assert_eq!((column(problems, "kind"), &problems[0]["is_grave"]), (json!([kind]), &json!(is_grave)));
    problems[0]["text"].as_str().unwrap().into()
}
