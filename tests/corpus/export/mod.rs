//! Every sample, through each format that proftool both writes and reads.

use std::path::{Path, PathBuf};
use std::process::Command;

use proftool_tests::verdict::assert_survives_conversion;
use proftool_tests::{corpus, problem_kinds, proftool, run};
use serde_json::Value;

/// The traces in a folder of samples.
pub(crate) fn samples(folder: &str, scratch: &Path) -> Vec<PathBuf> {
    let entries = corpus(folder).read_dir().unwrap().flatten().map(|entry| entry.path());
    let is_trace =
        |path: &PathBuf| !["anchors-only", "expected", "expect"].iter().any(|name| path.ends_with(name));
    let unpacked = |path: PathBuf| {
        let (packed, target) = (path.join("traces.tar.xz"), scratch.join(path.file_name().unwrap()));
        if !packed.exists() {
            return path;
        }
        std::fs::create_dir(&target).unwrap();
        run(Command::new("tar").arg("-xf").arg(packed).arg("-C").arg(&target)).success();
        target
    };
    let samples: Vec<_> = entries.filter(|path| path.is_dir()).filter(is_trace).map(unpacked).collect();
    assert!(!samples.is_empty(), "{} holds no samples", corpus(folder).display());
    samples
}

/// The name, calls and times of each region.
fn figures(profile: &Value) -> Vec<[&Value; 4]> {
    let regions = profile["regions"].as_array().unwrap().iter();
    regions.map(|row| ["name", "calls", "inclusive_ns", "exclusive_ns"].map(|field| &row[field])).collect()
}

/// What a command prints, less the path and the format of the input.
fn result(command: &str, trace: &Path) -> Value {
    let mut result = proftool!(command, trace, "--format", "json").json();
    result.as_object_mut().unwrap().remove("format");
    for finding in result.get_mut("findings").and_then(Value::as_array_mut).into_iter().flatten() {
        finding["command"].take();
    }
    result
}

fn round_trips_keep_the_profile(folder: &str, at_least: usize) {
    let scratch = tempfile::tempdir().unwrap();
    let samples = samples(folder, scratch.path());
    assert!(samples.len() >= at_least);
    for trace in samples {
        let outputs = tempfile::tempdir().unwrap();
        let [dataset, json, archive] =
            ["a.parquet", "a.json", "a.otf2"].map(|name| outputs.path().join(name));
        for shard in ["0/2", "1/2"] {
            proftool!("convert", trace, "-o", dataset, "--shard", shard).success();
        }
        let [ours, mut original] = [&dataset, &trace].map(|input| result("summary", input));
        // The conversion reads more than a summary does, and so may meet more problems.
        assert!(problem_kinds(&original).iter().all(|kind| problem_kinds(&ours).contains(kind)), "{trace:?}");
        // Notes are on the habits of the input's writer.
        (original["problems"], original["notes"]) = (ours["problems"].clone(), ours["notes"].clone());
        assert!(ours == original, "{trace:?}");
        let expected = result("profile", &trace);
        assert!(result("profile", &dataset)["regions"] == expected["regions"], "{trace:?}");
        // From the dataset, so that an archive is not merely copied.
        for output in [json, archive] {
            proftool!("convert", dataset, "-o", output).success();
            assert_eq!(figures(&result("profile", &output)), figures(&expected), "{trace:?} as {output:?}");
        }
        assert_survives_conversion(&trace, &["summary", "waits"]);
    }
}

#[test]
fn otf2_archives() {
    round_trips_keep_the_profile("otf2", 23);
}

#[test]
fn chrome_traces() {
    round_trips_keep_the_profile("chrome", 13);
}

#[test]
fn ascend_runs() {
    round_trips_keep_the_profile("ascend/torch_npu", 5);
    round_trips_keep_the_profile("ascend/msprof-2023", 2);
}

#[test]
fn planted_faults_keep_their_verdicts() {
    let scratch = tempfile::tempdir().unwrap();
    let mut cases = ["cases/mpi", "cases/torch"].map(|folder| samples(folder, scratch.path())).concat();
    cases.retain(|case| !case.ends_with("programs"));
    assert!(cases.len() >= 31);
    cases.iter().for_each(|case| assert_survives_conversion(case, &["summary", "waits"]));
}
