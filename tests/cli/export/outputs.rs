//! Outputs appear whole or not at all, and harm nothing else.

use std::fs;

use proftool_tests::{assert_contains, edit, proftool, scratch_copy};

use super::{convert, result};
use crate::planted::sample;

#[test]
fn an_output_is_replaced_only_when_asked() {
    let folder = tempfile::tempdir().unwrap();
    let dataset = convert(&sample(), folder.path().join("input.parquet"));
    for output in ["out.json", "out.otf2", "out.parquet"].map(|name| folder.path().join("new").join(name)) {
        proftool!("convert", dataset, "-o", output).success();
        assert_contains(
            &proftool!("convert", dataset, "-o", output, "--rank", "2").error(),
            &["exists", "--force"],
        );
        proftool!("convert", dataset, "-o", output, "--rank", "2", "--force").success();
        assert_eq!(
            result("profile", &output, &[])["regions"],
            result("profile", &dataset, &["--rank", "2"])["regions"]
        );
    }
    assert_eq!(folder.path().join("new").read_dir().unwrap().count(), 5);
}

#[test]
fn force_replaces_neither_an_input_nor_a_folder_of_other_files() {
    let folder = scratch_copy(&sample());
    let path = |name: &str| folder.path().join(name);
    let (anchor, json) = (path("traces.otf2"), convert(&sample(), path("ranks/0.json")));
    let dataset = convert(&sample(), path("run.parquet"));
    let cases = [
        (&json, json.clone(), "json"),
        (&path("ranks"), json.clone(), "json"),
        (&dataset, dataset.clone(), "parquet"),
        (&anchor, anchor.clone(), "otf2"),
        (&anchor, path("traces"), "otf2"),
        (&anchor, path("traces/1.evt"), "folded"),
    ];
    for (input, output, format) in cases {
        let refusal =
            proftool!("convert", input, "-o", output, "--to", format, "--min-duration", "1ms", "--force");
        assert_contains(&refusal.error(), &["would replace the input"]);
    }
    for format in ["parquet", "json"] {
        let refusal = proftool!("convert", anchor, "-o", path("ranks"), "--to", format, "--force");
        assert_contains(&refusal.error(), &["never replaced"]);
    }
    assert!(json.exists() && result("info", &anchor, &[])["events"] == 440);
}

#[test]
fn a_failure_midway_leaves_the_earlier_output_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let dataset = convert(&sample(), folder.path().join("input.parquet"));
    let output = convert(&dataset, folder.path().join("out/earlier.pftrace"));
    let earlier = fs::read(&output).unwrap();
    let spans = dataset.join("spans").read_dir().unwrap().flatten().next().unwrap().path();
    edit(&spans, |bytes| bytes[40] ^= 1);
    for name in ["earlier.pftrace", "a.svg", "a.otf2", "a.parquet"] {
        let failure = proftool!("convert", dataset, "-o", output.with_file_name(name), "--force");
        assert_contains(&failure.error(), &["shard 0/1", "bytes have changed"]);
    }
    assert!(fs::read(&output).unwrap() == earlier);
    assert_eq!(folder.path().join("out").read_dir().unwrap().count(), 1);
}

#[test]
fn the_files_of_an_archive_with_a_renamed_anchor_are_not_replaced() {
    let folder = scratch_copy(&sample());
    let [anchor, renamed] = ["traces.otf2", "run.anchor"].map(|name| folder.path().join(name));
    fs::rename(&anchor, &renamed).unwrap();
    let refusal = proftool!("convert", renamed, "-o", anchor, "--min-duration", "1ms", "--force");
    assert_contains(&refusal.error(), &["would replace the input"]);
}
