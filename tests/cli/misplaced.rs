//! A command that is pointed at the wrong kind of data says what it found, and what reads it.

use std::fs;

use proftool_tests::{assert_contains, command, data, proftool, run};

use crate::planted::sample;

#[test]
fn each_kind_of_data_is_named_with_its_command() {
    let scratch = tempfile::tempdir().unwrap();
    let kinds = [
        ("trace otf2", "otf2/planted-imbalance", "an OTF2 archive", "summary"),
        ("trace", "chrome/kineto.json", "a Chrome JSON trace", "summary"),
        ("trace", "datasets/version-1.parquet", "a Parquet dataset", "summary"),
        ("trace ascend", "ascend/aicpu-slices/one-stamp", "an Ascend profiler", "summary"),
        ("tensor", "dumps/bool.npy", "a tensor dump", "tensor check"),
        ("tensor", "dumps", "a tensor dump", "tensor check"),
        ("stack", "stacks/builder_variety.pb", "GraphDebugInfo", "stack show"),
    ];
    let readers = [
        ("trace", "profile"),
        ("trace", "convert -o out.json"),
        ("otf2", "otf2 print"),
        ("otf2", "otf2 anchor"),
        ("tensor", "tensor stats"),
        ("stack", "stack show"),
    ];
    for (read_by, path, name, right_command) in kinds {
        for (_, words) in readers.iter().filter(|(reader, _)| !read_by.contains(reader)) {
            let refused = run(command(&[]).args(words.split(' ')).arg(data(path)).current_dir(&scratch));
            assert_contains(&refused.error(), &[name, &format!("`proftool {right_command} "), path]);
        }
    }
    let refused = proftool!("ascend", "job", sample(), "-o", scratch.path().join("tables")).error();
    assert_contains(&refused, &["an OTF2 archive", "`proftool summary "]);
}

#[test]
fn what_no_command_reads_comes_with_a_way_on() {
    let scratch = tempfile::tempdir().unwrap();
    let error = |name: &str| {
        fs::write(scratch.path().join(name), [0xfd, 0x37, 0x7a]).unwrap();
        proftool!("summary", scratch.path().join(name)).error()
    };
    assert_contains(
        &error("run 1.nsys-rep"),
        &["nsys export --type sqlite --include-json true '", "run 1.nsys-rep'"],
    );
    assert_contains(
        &proftool!("summary", scratch.path()).error(),
        &["holds Nsight Systems reports", "nsys export"],
    );
    assert_contains(&error("old.qdrep"), &["nsys export"]);
    assert_contains(&error("profile.cubex"), &["not the tar file"]);
    assert_contains(&error("run.tar.XZ"), &["unpack it first"]);
    assert_contains(&proftool!("summary", sample().join("traces/0.evt")).error(), &["give the anchor"]);
    assert_contains(&proftool!("summary", data("otf2")).error(), &["name one of them", "eztrace-halo"]);
}
