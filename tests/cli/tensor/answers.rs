//! Checks of results against known answers, which the corpus suite shares.

use std::path::Path;

use proftool_tests::{Run, assert_contains, named, proftool};
use serde_json::Value;

pub(crate) fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// The JSON of a command that must have ended with `status`.
#[track_caller]
pub(crate) fn ending_with(status: i32, run: Run) -> Value {
    assert_eq!(run.status, Some(status), "{}{}", run.stdout, run.stderr);
    serde_json::from_str(&run.stdout).unwrap()
}

#[track_caller]
pub(crate) fn diff(status: i32, base: &Path, new: &Path) -> Value {
    ending_with(status, proftool!("tensor", "diff", base, new, "--format=json"))
}

/// Asserts that `actual` has each field of `expected`, at any depth.
#[track_caller]
pub(crate) fn assert_has(actual: &Value, expected: Value) {
    match expected {
        Value::Object(fields) => {
            for (key, expected) in fields {
                match expected.is_object() {
                    true => assert_has(&actual[&key], expected),
                    false => assert_eq!(actual.get(&key), Some(&expected), "{key} in {actual:#}"),
                }
            }
        }
        _ => assert_eq!(*actual, expected),
    }
}

/// Checks every file that a folder's `expected.json` lists, and gives their number.
pub(crate) fn check_files(folder: &Path) -> usize {
    let expected = read_json(&folder.join("expected.json"));
    for (file, expected) in expected.as_object().unwrap() {
        let stats = || proftool!("tensor", "stats", folder.join(file), "--format=json");
        match expected["kind"].as_str().unwrap() {
            "numeric" => check_tensor(&stats().json()["tensors"][0], expected),
            "needs_type_hint" => {
                let dtype = expected["dtype"].as_str().unwrap();
                assert_contains(&stats().error(), &[file, "--dtype", dtype]);
                let hinted =
                    proftool!("tensor", "stats", folder.join(file), "--format=json", "--dtype", dtype);
                check_tensor(&hinted.json()["tensors"][0], expected);
            }
            "refuse" => assert_contains(&stats().error(), &[file, "object array"]),
            "not_numeric" => assert_contains(&stats().error(), &[file, expected["descr"].as_str().unwrap()]),
            _ => {
                let result = stats().json();
                for (name, member) in
                    expected.get("members").unwrap_or(&expected["fields"]).as_object().unwrap()
                {
                    match member["kind"] == "refuse" {
                        true => assert_contains(&result["problems"].to_string(), &[name, "object array"]),
                        false => check_tensor(named(&result["tensors"], name), member),
                    }
                }
            }
        }
    }
    expected.as_object().unwrap().len()
}

fn check_tensor(actual: &Value, expected: &Value) {
    for field in ["dtype", "shape", "count", "nan", "pos_inf", "neg_inf", "zero", "exact_min", "exact_max"] {
        if let Some(expected) = expected.get(field) {
            assert_eq!(actual[field], *expected, "{field} of {actual}");
        }
    }
    for field in ["min", "max", "mean", "l2"] {
        let expected = expected.get(format!("{field}_scaled")).unwrap_or(&expected[field]).as_f64();
        let is_near = |(actual, expected): (f64, f64)| (actual - expected).abs() <= 1e-12 * expected.abs();
        let actual_value = actual[field].as_f64();
        assert!(
            actual_value.zip(expected).map_or(actual_value == expected, is_near),
            "{field} is not {expected:?} in {actual}"
        );
    }
}
