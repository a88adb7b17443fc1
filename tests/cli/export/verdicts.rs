//! An output gives the verdict of its input, or says that it may not.

use std::fs;
use std::path::Path;

use proftool_tests::verdict::{assert_survives_conversion, checked};
use proftool_tests::{assert_contains, data, edit, problem_kinds, proftool, scratch_copy};
use serde_json::Value;

use super::{convert, result};
use crate::planted::sample;

const COMMANDS: [&str; 5] = ["summary", "waits", "comm", "breakdown", "critical-path"];

fn edit_json(file: &Path, change: impl FnOnce(&mut Value)) {
    let mut trace = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    change(&mut trace);
    fs::write(file, trace.to_string()).unwrap();
}

#[test]
fn every_sample_keeps_its_verdict() {
    let archives = data("otf2").read_dir().unwrap().flatten().map(|entry| entry.path());
    let others = ["chrome/kineto.json", "chrome/tensorflow.json", "chrome/torch_npu.json"];
    for trace in archives.chain(others.map(data)).chain([data("datasets/version-1.parquet")]) {
        assert_survives_conversion(&trace, &COMMANDS);
    }
    // Its `comm` counts a collective on a derived location, which OTF2 leaves out.
    assert_survives_conversion(&data("ascend/ranks"), &["summary", "waits", "breakdown", "critical-path"]);
}

#[test]
fn a_killed_job_stays_one() {
    let killed = scratch_copy(&sample());
    edit(&killed.path().join("traces/2.evt"), |bytes| bytes.truncate(300));
    assert!(checked(killed.path()).contains(&"truncated_file".into()));
    assert_survives_conversion(killed.path(), &["waits"]);
}

#[test]
fn the_planted_rank_and_messages_outlast_a_chain_of_formats() {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = sample();
    for name in ["a.json", "b.otf2", "c.parquet", "d.json.gz"] {
        trace = convert(&trace, folder.path().join(name));
        let summary = result("summary", &trace, &[]);
        assert_eq!([&summary["messages"], &summary["findings"][0]["rank"]], [10, 2], "{name}");
        assert_eq!(checked(&trace), [""; 0], "{name}");
    }
}

#[test]
fn a_cut_that_can_change_the_verdict_is_reported_on_writing_and_on_reading() {
    let cuts = [
        ("--rank", "0-1", "ranks_left_out", &["json", "otf2", "parquet"][..]),
        ("--min-duration", "1ms", "short_calls_left_out", &["json", "otf2", "parquet"]),
        ("--shard", "0/2", "shards_left_out", &["json", "otf2"]),
    ];
    for (option, value, problem, endings) in cuts {
        for ending in endings {
            let folder = tempfile::tempdir().unwrap();
            let output = folder.path().join("cut").with_extension(ending);
            let report =
                proftool!("convert", sample(), "-o", output, option, value, "--format", "json").json();
            assert!(problem_kinds(&report).contains(&problem), "{option} to {ending}");
            assert!(checked(&output).contains(&problem.into()), "{option} from {ending}");
        }
    }
}

#[test]
fn json_without_its_annex_is_not_approved() {
    let folder = tempfile::tempdir().unwrap();
    let json = convert(&sample(), folder.path().join("a.json"));
    edit_json(&json, |trace| trace["proftool"]["regions"] = 7.into());
    assert_eq!(checked(&json), ["lossy_conversion", "unreadable_annex"]);
    // As 0.1.0 wrote it.
    edit_json(&json, |trace| {
        let strip = |object: &mut Value| {
            object.as_object_mut().unwrap().retain(|name, _| !name.starts_with("proftool"));
        };
        trace["traceEvents"].as_array_mut().unwrap().iter_mut().for_each(strip);
        strip(trace);
    });
    assert_eq!(checked(&json), ["lossy_conversion"]);
    assert_contains(&proftool!("check", json).stdout, &["may be wrong"]);
}

#[test]
fn an_annex_counts_after_the_events_too() {
    let folder = tempfile::tempdir().unwrap();
    let json = convert(&sample(), folder.path().join("a.json"));
    let trace: Value = serde_json::from_slice(&fs::read(&json).unwrap()).unwrap();
    let (events, annex) = (&trace["traceEvents"], &trace["proftool"]);
    fs::write(&json, format!(r#"{{"traceEvents":{events},"proftool":{annex}}}"#)).unwrap();
    assert_eq!(result("waits", &json, &[]), result("waits", &sample(), &[]));
}

#[test]
fn an_archive_of_0_1_0_that_lost_its_launches_is_not_approved() {
    assert_eq!(checked(&data("otf2/stored-0.1")), ["lossy_conversion"]);
}
