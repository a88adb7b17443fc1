//! Waits, findings and comparisons, on traces whose answers were planted or can be worked out by hand.

mod commands;
mod comparing;
mod devices;
mod feeding;
mod matching;
mod patterns;
mod planted;
mod predictions;
mod random_runs;
mod recursion;
pub(crate) mod script;
mod simulated;
mod slow_steps;
mod uneven_work;
mod verdicts;

use std::path::Path;

use proftool_tests::proftool;
use serde_json::{Value, json};

fn result(command: &str, trace: &Path) -> Value {
    proftool!(command, trace, "--format", "json").json()
}

/// One field of every row, in whole microseconds.
fn micros(rows: &Value, field: &str) -> Vec<i64> {
    rows.as_array().unwrap().iter().map(|row| row[field].as_i64().unwrap() / 1000).collect()
}

/// Some fields of every row.
fn fields(rows: &Value, names: &[&str]) -> Value {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| json!(Vec::from_iter(names.iter().map(|name| &row[name]))))
        .collect()
}

/// The findings that say that something is wrong.
fn faults(trace: &Path) -> Value {
    let summary = result("summary", trace);
    summary["findings"].as_array().unwrap().iter().filter(|it| it["is_fault"] == true).cloned().collect()
}

/// The kind and rank of each of those.
fn verdict(trace: &Path) -> Value {
    fields(&faults(trace), &["kind", "rank"])
}
