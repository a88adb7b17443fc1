//! What is written opens again, with the same figures.

use proftool_tests::{assert_contains, data, edit, named, problem_kinds, proftool, scratch_copy};

use super::{NAMES, awkward_trace, convert, result};
use crate::planted::sample;

#[test]
fn every_format_that_is_read_keeps_names_and_the_call_tree() {
    let folder = tempfile::tempdir().unwrap();
    for (index, trace) in
        [awkward_trace(folder.path()), sample(), data("otf2/eztrace-halo")].iter().enumerate()
    {
        let expected = result("profile", trace, &["--tree"]);
        let mut input = trace.clone();
        for name in ["a.parquet", "b.json", "c.otf2", "d.json.gz"] {
            input = convert(&input, folder.path().join(index.to_string()).join(name));
            let actual = result("profile", &input, &["--tree"]);
            assert_eq!(actual["tree"], expected["tree"], "{input:?}");
        }
    }
    let last = result("profile", &folder.path().join("0/d.json.gz"), &[]);
    assert_eq!(NAMES.map(|name| named(&last["regions"], name)["inclusive_ns"].clone()), [10, 20, 30, 40, 50]);
}

#[test]
fn a_dataset_answers_as_its_trace_does_even_if_that_is_damaged() {
    let killed = scratch_copy(&sample());
    edit(&killed.path().join("traces/2.evt"), |bytes| bytes.truncate(300));
    let folder = tempfile::tempdir().unwrap();
    for (name, trace) in [("whole.parquet", &*sample()), ("killed.parquet", killed.path())] {
        let dataset = convert(trace, folder.path().join(name));
        for command in ["info", "summary", "profile"] {
            for options in [&[][..], &["--rank", "0-1"]] {
                assert_eq!(result(command, &dataset, options), result(command, trace, options), "{command}");
            }
        }
        let window = ["--start", "60ms", "--end", "140ms"];
        assert_eq!(
            result("profile", &dataset, &window)["regions"],
            result("profile", trace, &window)["regions"]
        );
    }
    assert!(
        problem_kinds(&result("info", &folder.path().join("killed.parquet"), &[]))
            .contains(&"truncated_file")
    );
}

#[test]
fn a_dataset_of_version_1_opens() {
    let stored = data("datasets/version-1.parquet");
    assert_eq!(result("profile", &stored, &["--tree"]), result("profile", &sample(), &["--tree"]));
    let summary = result("summary", &stored, &[]);
    assert_eq!([&summary["events"], &summary["messages"], &summary["findings"][0]["rank"]], [440, 10, 2]);
}

#[test]
fn a_later_version_and_a_lone_table_are_refused() {
    let copy = scratch_copy(&data("datasets/version-1.parquet"));
    let first_in =
        |folder: &str| copy.path().join(folder).read_dir().unwrap().flatten().next().unwrap().path();
    edit(&first_in("_shards"), |bytes| *bytes = br#"{"version": 2, "parts": "new"}"#.into());
    assert_contains(&proftool!("info", copy.path()).error(), &["has version 2", "reads version 1"]);
    assert_contains(&proftool!("info", first_in("spans")).error(), &["one table", "whole folder"]);
}

#[test]
fn short_calls_give_their_time_to_their_callers() {
    let folder = tempfile::tempdir().unwrap();
    let trace = awkward_trace(folder.path());
    for name in ["out.parquet", "out.json", "out.otf2"] {
        let output = folder.path().join(name);
        let report =
            proftool!("convert", trace, "-o", output, "--min-duration", "30ns", "--format", "json").json();
        assert_eq!((&report["calls"], &report["short_calls"]), (&5.into(), &2.into()));
        let profile = result("profile", &output, &[]);
        assert_eq!(profile["regions"].as_array().unwrap().len(), 4);
        assert_eq!(named(&profile["regions"], "main")["exclusive_ns"], 1000 - 30 - 40);
        assert_eq!(problem_kinds(&profile), ["short_calls_left_out"]);
    }
}

#[test]
fn the_filters_cut_as_they_do_in_a_profile() {
    let folder = tempfile::tempdir().unwrap();
    let filters = ["--rank", "1-2", "--start", "60ms", "--end", "1.7s"];
    let expected = result("profile", &sample(), &filters);
    let dataset = convert(&sample(), folder.path().join("all.parquet"));
    for output in ["cut.parquet", "cut.json", "cut.otf2"].map(|name| folder.path().join(name)) {
        result("convert", &dataset, &[&filters[..], &["-o", output.to_str().unwrap()]].concat());
        assert_eq!(result("profile", &output, &[])["regions"], expected["regions"], "{output:?}");
    }
}

#[test]
fn broken_json_comes_out_valid_with_small_numbers() {
    let folder = tempfile::tempdir().unwrap();
    let broken = folder.path().join("broken.json");
    let text = r#"[{"ph":"X","name":"copy","pid":1,"tid":1,"ts":"1736408883688177.930","dur":2.5,"args":{"rate":inf,"key":9007199254740993}},
        {"ph":"s","cat":"x","id":1736408883688177931,"pid":1,"tid":1,"ts":"1736408883688177.930"},
        {"ph":"X","name":"next","pid":1,"tid":2,"ts":"1736408883688187.931","dur":1},
        {"ph":"f","bp":"e","cat":"x","id":1736408883688177931,"pid":1,"tid":2,"ts":"1736408883688187.931"},"#;
    std::fs::write(&broken, text).unwrap();
    let repaired = std::fs::read(convert(&broken, folder.path().join("repaired.json"))).unwrap();
    let repaired: serde_json::Value = serde_json::from_slice(&repaired).unwrap();
    let [copy, next, flow] = ["copy", "next", "flow"].map(|name| named(&repaired["traceEvents"], name));
    let numbers =
        [&copy["ts"], &copy["dur"], &next["ts"], &flow["id"]].map(|number| number.as_f64().unwrap());
    assert_eq!(numbers, [0.0, 2.5, 10.001, 1.0]);
    assert_eq!(copy["args"], serde_json::json!({"rate": "inf", "key": "9007199254740993"}));
}
