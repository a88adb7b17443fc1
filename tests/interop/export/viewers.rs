//! The formats that people look at.

use std::path::Path;
use std::process::Command;

use proftool_tests::{assert_contains, data, run};
use serde_json::{Value, json};

use super::{NAMES, consumer, convert, figures, pytorch_run};

/// Perfetto's view of a trace, whose slices must add up to the profile.
fn in_perfetto(folder: &Path, trace: &Path) -> Value {
    let file = convert(trace, folder.join(trace.file_name().unwrap()).with_extension("pftrace"));
    let seen = consumer(folder, "perfetto", &[file.as_ref()]);
    let profile = figures("profile", trace, "regions", &["name", "calls", "exclusive_ns"]);
    let entry = |row: &Vec<Value>| {
        (row[0].as_str().unwrap().to_owned(), json!({"calls": row[1], "exclusive_ns": row[2]}))
    };
    assert_eq!(seen["profile"], Value::from_iter(profile.iter().map(entry)));
    seen
}

#[test]
fn perfetto_has_a_flow_for_each_message() {
    let folder = tempfile::tempdir().unwrap();
    let seen = in_perfetto(folder.path(), &data("otf2/planted-imbalance"));
    assert_eq!(
        seen["flows"],
        json!({"rank 0: send > rank 1: receive": 5, "rank 2: send > rank 3: receive": 5})
    );
    assert_eq!(
        (&seen["arguments"]["receive"]["peer"], &seen["arguments"]["receive"]["bytes"]),
        (&2.into(), &64.into())
    );
    for sample in ["otf2/eztrace-halo", "otf2/all-records"] {
        in_perfetto(folder.path(), &data(sample));
    }
}

#[test]
fn perfetto_has_the_launches_arguments_and_counters_of_each_rank() {
    let folder = tempfile::tempdir().unwrap();
    let seen = in_perfetto(folder.path(), &pytorch_run(folder.path()));
    let launch = |rank| (format!("rank {rank}: cudaLaunchKernel > rank {rank}: ncclDevKernel_AllReduce"), 1);
    assert_eq!(seen["flows"], Value::from_iter((0..3).map(launch)));
    assert_eq!(seen["readings"], json!({"power": [0.0, 1.0, 2.0]}));
    assert_contains(&seen["tracks"].to_string(), &["rank 0: thread 50", "rank 2: stream 7"]);
    for name in NAMES {
        assert_eq!(seen["arguments"][name], json!({"shape": name, "scale": 0.5}));
    }
}

#[test]
fn otf2_print_lists_a_pytorch_run_and_a_dataset() {
    let folder = tempfile::tempdir().unwrap();
    let list = |trace: &Path, name: &str| {
        let listing = run(Command::new("otf2-print")
            .args(["-A", "-Werror"])
            .arg(convert(trace, folder.path().join(name))));
        assert_eq!(listing.stderr, "");
        assert!(!listing.stdout.contains("INVALID"), "{}", listing.stdout);
        listing.success()
    };
    let count =
        |listing: &str, record| listing.lines().filter(|line| line.split(' ').next() == Some(record)).count();

    let listing = list(&pytorch_run(folder.path()), "pytorch.otf2");
    assert_contains(&listing, &NAMES);
    assert_contains(&listing, &["Operation: ALLREDUCE", "Sent: 4096", "ACCELERATOR_STREAM"]);
    assert_eq!(
        ["ENTER", "LEAVE", "MPI_COLLECTIVE_END", "METRIC"].map(|record| count(&listing, record)),
        [18, 18, 3, 3]
    );

    let original = data("otf2/planted-imbalance/traces.otf2");
    let expected = run(Command::new("otf2-print").arg(&original)).success();
    let listing = list(&convert(&original, folder.path().join("planted.parquet")), "planted.otf2");
    for record in ["ENTER", "LEAVE", "MPI_SEND", "MPI_RECV", "MPI_COLLECTIVE_BEGIN", "MPI_COLLECTIVE_END"] {
        assert_eq!(count(&listing, record), count(&expected, record), "{record}");
    }
}

#[test]
fn an_xml_parser_finds_each_name_in_the_flame_graph() {
    let folder = tempfile::tempdir().unwrap();
    let file = convert(&pytorch_run(folder.path()), folder.path().join("run.svg"));
    let titles = consumer(folder.path(), "svg", &[file.as_ref()]);
    for (number, name) in (1..).zip(NAMES) {
        let start = format!("{name} ({}.000 µs", 3 * number);
        assert!(
            titles.as_array().unwrap().iter().any(|title| title.as_str().unwrap().starts_with(&start)),
            "{titles}"
        );
    }
}

#[test]
#[ignore = "needs Go"]
fn pprof_lists_the_profile() {
    let has_go = Command::new("go").arg("version").output().is_ok();
    assert!(has_go, "install Go, as with `micromamba create -p DIR -c conda-forge go-nocgo`");
    let folder = tempfile::tempdir().unwrap();
    for (name, trace) in [("a.pb.gz", data("otf2/eztrace-halo")), ("b.pb.gz", pytorch_run(folder.path()))] {
        let file = convert(&trace, folder.path().join(name));
        let top =
            run(Command::new("go").args(["tool", "pprof", "-top", "-unit=ns", "-nodefraction=0"]).arg(file));
        assert_eq!(top.stderr, "");
        for row in figures("profile", &trace, "regions", &["name", "exclusive_ns", "inclusive_ns"]) {
            let (before, _) =
                top.stdout.split_once(&format!("%  {}\n", row[0].as_str().unwrap())).expect(&top.stdout);
            let words: Vec<_> = before.lines().last().unwrap().split_whitespace().collect();
            assert_eq!([words[0], words[3]], [format!("{}ns", row[1]), format!("{}ns", row[2])]);
        }
    }
}
