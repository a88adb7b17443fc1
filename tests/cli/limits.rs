//! Traces past the limits in the manual are refused in little memory and time, and a full disk harms nothing.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use flate2::{Compression, write::GzEncoder};
use proftool_otf2::{CommRef, GroupRef, GroupType, Paradigm, RegionRef, WriteOptions, def};
use proftool_tests::{Run, assert_contains, binary, data, edit, named, problem_kinds, run, scratch_copy};
use serde_json::Value;

const SPAN: &str = r#"{"ph": "X", "name": "kept", "pid": 1, "tid": 1, "ts": 1, "dur": 2}"#;

/// `proftool` with 400 MB of memory and 30 s of processor time.
fn capped(command: &[&str], path: &Path) -> Run {
    limited(
        "ulimit -d 400000 && ulimit -t 30",
        &[command, &["--format", "json", "--threads", "2"]].concat(),
        path,
    )
}

fn limited(limits: &str, command: &[&str], path: &Path) -> Run {
    let mut shell = Command::new("sh");
    run(shell.args(["-c", &format!("{limits} && exec \"$@\""), "sh"]).arg(binary()).args(command).arg(path))
}

fn summary_of(name: &str, bytes: impl AsRef<[u8]>) -> Run {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), bytes).unwrap();
    capped(&["summary"], &folder.path().join(name))
}

#[track_caller]
fn assert_survives(trace: String, problem: &str) {
    let summary: Value = summary_of("trace.json", trace).json();
    assert_eq!(named(&summary["top_regions"], "kept")["inclusive_ns"], 2_000);
    assert!(problem_kinds(&summary).contains(&problem), "{}", summary["problems"]);
}

#[test]
fn gzip_that_unpacks_to_ten_gigabytes() {
    let pack = |bytes: &[u8]| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    let filler = pack(&vec![b' '; 1 << 20]).repeat(10_000);
    for (name, start) in
        [("trace.json.gz", format!("[{SPAN},")), ("msprof_1.db.gz", "SQLite format 3\0".into())]
    {
        let error = summary_of(name, [&pack(start.as_bytes())[..], &filler].concat()).error();
        assert_contains(&error, &[name, "more than 200 times its size", "gunzip"]);
    }
}

#[test]
fn json_nested_a_million_deep() {
    let deep = "[".repeat(1_000_000);
    assert_survives(format!(r#"[{{"ph": "X", "ts": 0, "args": {deep}}}, {SPAN}]"#), "malformed_value");
    assert_survives(format!(r#"{{"traceEvents": [{SPAN}], "distributedInfo": {deep}}}"#), "malformed_value");
    let copy = scratch_copy(&data("ascend/ranks"));
    fs::write(copy.path().join("host_0_ascend_pt/profiler_metadata.json"), deep).unwrap();
    assert_contains(
        &capped(&["summary"], copy.path()).stderr,
        &["profiler_metadata.json", "recursion limit"],
    );
}

#[test]
fn an_event_of_over_64_mib() {
    let name = "n".repeat(65 << 20);
    assert_survives(format!(r#"[{SPAN}, {{"ph": "i", "ts": 9, "name": "{name}"}}]"#), "oversized_value");
}

#[test]
fn a_list_left_open_before_64_mib_of_events() {
    let padded = format!("{SPAN},{}", " ".repeat(1 << 20)).repeat(65);
    let summary =
        summary_of("trace.json", format!(r#"[{{"ph": "X", "args": {{"dims": [[1, {padded} {SPAN}]"#)).json();
    assert_eq!((&summary["events"], problem_kinds(&summary)), (&66.into(), vec!["malformed_event"]));
}

#[test]
fn a_header_that_claims_too_many_ranks() {
    for (world_size, groups) in [(4_000_000_000_u64, 1), (1_000_000, 500)] {
        let group = |name| format!(r#"{{"pg_name": "{name}", "pg_size": {world_size}, "ranks": []}}"#);
        let kernel = |name| {
            format!(
                r#"{{"ph": "X", "cat": "kernel", "name": "ncclKernel", "ts": {name}, "dur": 1, "args": {{"Process Group Name": "{name}"}}}}"#
            )
        };
        let (config, kernels) =
            (Vec::from_iter((1..=groups).map(group)), Vec::from_iter((1..=groups).map(kernel)));
        let header =
            format!(r#"{{"rank": 0, "world_size": {world_size}, "pg_config": [{}]}}"#, config.join(","));
        let trace =
            format!(r#"{{"distributedInfo": {header}, "traceEvents": [{SPAN}, {}]}}"#, kernels.join(","));
        assert_survives(trace, "implausible_count");
    }
}

#[test]
fn a_row_or_a_text_record_with_no_end() {
    let table = format!("Name,Start Time(us),Duration(us)\n{}", ",".repeat(9 << 20));
    assert_contains(&summary_of("kernel_details.csv", table).error(), &["row 2", "longer than 8 MiB"]);
    let log = "[1] Node:".repeat(1 << 20);
    assert_contains(
        &summary_of("DATA_PREPROCESS.AICPU.0.slice_0", log).error(),
        &["record 1", "longer than 8 KiB"],
    );
}

#[test]
fn a_step_trace_that_would_make_a_huge_table() {
    let point = |tag: u64| [&tag.to_le_bytes()[..], &[0; 12]].concat();
    let step = [1, 2, 255].map(point).concat();
    let (job, out) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let log = [point(3).repeat(40_000), step.repeat(20_000)].concat();
    fs::write(job.path().join("training_trace.0.slice_0"), log).unwrap();
    let error = capped(&["ascend", "job", "-o", out.path().to_str().unwrap()], job.path()).error();
    assert_contains(&error, &["training_trace.0.slice_0", "mostly zeros"]);
}

#[test]
fn otf2_counts_that_the_bytes_do_not_bear_out() {
    let copy = scratch_copy(&data("otf2/planted-imbalance"));
    // The anchor's numbers of locations and of definitions, and a chunk's number of events.
    edit(&copy.path().join("traces.otf2"), |bytes| bytes[30..46].fill(0xfe));
    edit(&copy.path().join("traces/0.evt"), |bytes| bytes[10..18].fill(0xfe));
    let summary = capped(&["summary"], copy.path()).json();
    assert_eq!((&summary["events"], problem_kinds(&summary)), (&440.into(), vec!["damaged_file"]));
    edit(&copy.path().join("traces.otf2"), |bytes| bytes[12..20].fill(0xfe));
    assert_contains(&capped(&["summary"], copy.path()).error(), &["traces.otf2: byte 12", "16 MiB"]);
}

#[test]
fn otf2_definitions_that_unfold_to_gigabytes() {
    for repeats_a_name in [true, false] {
        let folder = tempfile::tempdir().unwrap();
        let mut archive = WriteOptions::new().create(folder.path().join("traces.otf2")).unwrap();
        let source_file = archive.string("n".repeat(1 << 20)).unwrap();
        for (id, group_type) in [(0, GroupType::COMM_LOCATIONS), (1, GroupType::COMM_GROUP)] {
            let (id, members) = (GroupRef(id), vec![0; 1 << 20]);
            archive
                .define(def::Group { id, group_type, paradigm: Paradigm::MPI, members, ..Default::default() })
                .unwrap();
        }
        for id in 0..10_000 {
            match repeats_a_name {
                true => archive.define(def::Region { id: RegionRef(id), source_file, ..Default::default() }),
                false => {
                    archive.define(def::Comm { id: CommRef(id), group: GroupRef(1), ..Default::default() })
                }
            }
            .unwrap();
        }
        archive.finish().unwrap();
        assert_contains(&capped(&["summary"], folder.path()).error(), &["traces.otf2", "more than 256 MiB"]);
    }
}

#[test]
fn a_full_disk_leaves_no_table_and_the_old_anchor() {
    let out = tempfile::tempdir().unwrap();
    let tables = out.path().join("new/tables");
    let error =
        limited("ulimit -f 1", &["ascend", "job", "-o", tables.to_str().unwrap()], &data("ascend/job"))
            .error();
    assert_contains(&error, &["new/tables/", "too large"]);
    assert_eq!(out.path().read_dir().unwrap().count(), 0);

    let copy = scratch_copy(&data("otf2/planted-imbalance"));
    let edit = format!("A::B={}", "x".repeat(2_000));
    assert_contains(
        &limited("ulimit -f 1", &["otf2", "anchor", "--set", &edit], copy.path()).error(),
        &["too large"],
    );
    let [old, new] = [&data("otf2/planted-imbalance"), copy.path()]
        .map(|folder| (folder.read_dir().unwrap().count(), fs::read(folder.join("traces.otf2")).unwrap()));
    assert_eq!(new, old);
}

#[test]
fn a_hundred_thousand_threads() {
    let trace = data("otf2/planted-imbalance");
    let result = limited("ulimit -t 30", &["profile", "--threads", "100000"], &trace);
    assert_contains(&result.stderr, &["--threads 100000 is more than"]);
    assert_eq!(result.success(), limited("true", &["profile"], &trace).success());
}

#[test]
fn a_full_temporary_folder_is_blamed_and_not_the_database() {
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(&[&b"SQLite format 3\0"[..], &[0; 1 << 20]].concat()).unwrap();
    let (run, temporary) = (scratch_copy(&data("ascend/ranks")), tempfile::tempdir().unwrap());
    let database = run.path().join("host_0_ascend_pt/ASCEND_PROFILER_OUTPUT/ascend_pytorch_profiler_4.db.gz");
    fs::write(&database, packed.finish().unwrap()).unwrap();
    fs::remove_file(database.with_file_name("kernel_details.csv")).unwrap();
    let folder = temporary.path().to_str().unwrap();
    // In a run of several ranks, that rank must not be left out as unreadable either.
    for input in [&database, run.path()] {
        let limits = format!("trap '' XFSZ && ulimit -f 8 && export TMPDIR='{folder}'");
        let error = limited(&limits, &["summary"], input).error();
        assert_contains(&error, &[folder, "TMPDIR"]);
        assert!(!error.contains(".db.gz"), "{error}");
    }
}

#[test]
fn steps_count_against_a_given_budget() {
    let span = |at| format!(r#"{{"ph": "X", "name": "step", "pid": 1, "tid": 1, "ts": {at}, "dur": 1}}"#);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    fs::write(&path, format!("[{}]", Vec::from_iter((0..220_000).map(span)).join(","))).unwrap();
    let error = capped(&["waits", "--memory=8M", "--step-region=step"], &path).error();
    assert_contains(&error, &["220000 steps of all ranks", "allow at least"]);
}

#[test]
fn tables_that_do_not_fit_a_given_budget_are_refused_with_one_that_does() {
    let span = |at| format!(r#"{{"ph": "X", "name": "n{at}", "pid": 1, "tid": 1, "ts": {at}, "dur": 1}}"#);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trace.json");
    fs::write(&path, format!("[{}]", Vec::from_iter((0..80_000).map(span)).join(","))).unwrap();
    let error = capped(&["critical-path", "--memory=8M"], &path).error();
    assert_contains(&error, &["trace.json", "80000 names", "over the limit", "allow at least"]);
    assert_eq!(capped(&["critical-path", "--memory=128M"], &path).json()["problems"], serde_json::json!([]));
}
