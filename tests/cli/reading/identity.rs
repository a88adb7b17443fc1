//! Which files and processes are ranks, and which devices and hosts they have.

use std::collections::BTreeMap;
use std::path::Path;

use proftool_tests::verdict::assert_survives_conversion;
use proftool_tests::{assert_contains, copy_tree, data, named, problem_kinds, proftool};
use serde_json::{Value, json};

use super::{
    assert_healthy, column, file, folder, kernel, kineto, only_problem, rank_file, result, rounds, span, with,
};

const HOUR: u64 = 3_600_000_000;

fn process_name(pid: u64, name: &str) -> Value {
    json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}})
}

fn jax(dur: u64) -> Value {
    json!({"traceEvents": [process_name(40, "/host:CPU"), span("", "dot", 2, dur)]})
}

fn three_ranks() -> Vec<(String, Value)> {
    (0..3).map(|rank| (format!("w{rank}.json"), rank_file(rank, 3, 100))).collect()
}

#[track_caller]
fn assert_rank_2_of_3_is_late(trace: &Path) {
    let summary = result("summary", trace);
    let finding = &summary["findings"][0];
    assert_eq!(json!([summary["rank_count"], finding["kind"], finding["rank"]]), json!([3, "late_rank", 2]));
}

#[test]
fn of_the_sessions_of_one_host_the_last_counts() {
    let sessions = [("03_01_08_00", 700), ("03_01_09_15", 500), ("03_02_07_00", 200)];
    let trace =
        folder(sessions.map(|(time, dur)| (format!("plugins/profile/2025_{time}/n7.trace.json"), jax(dur))));
    let info = result("info", &trace);
    assert_eq!(json!([info["rank_count"], info["duration_ns"]]), json!([1, 200_000]));
    only_problem(&trace, "repeated_capture", false);
}

#[test]
fn the_second_copy_of_jax_is_left_out_and_a_second_host_is_not() {
    let trace =
        folder(["a.trace.json.gz", "b.trace.json.gz", "perfetto_trace.json.gz"].map(|name| (name, jax(50))));
    assert_eq!(result("info", &trace)["rank_count"], 2);
    assert_healthy(&trace, &["second_copy"]);
}

#[test]
fn captures_of_one_process_are_one_rank_unless_they_ran_side_by_side() {
    let capture = |ts| kineto([span("cpu_op", "aten::add", ts, 50)]);
    let in_turn = folder([("step_1.json", capture(100)), ("step_2.json", capture(900))]);
    assert_eq!(column(&result("info", &in_turn)["locations"], "rank"), json!([0]));
    assert_contains(&only_problem(&in_turn, "repeated_capture", false), &["step_1.json, as rank 0"]);
    let together = folder([("pod_a.json", capture(100)), ("pod_b.json", capture(110))]);
    assert_eq!(result("info", &together)["rank_count"], 2);
}

#[test]
fn a_process_beside_the_ranks_is_no_rank() {
    let router = kineto([span("user_annotation", "route", 100, 18_000)]);
    let trace = folder(three_ranks().into_iter().chain([("api_server.json".into(), router)]));
    assert_rank_2_of_3_is_late(trace.path());
    assert_eq!(named(&result("profile", &trace)["regions"], "route")["calls"], 1);
    assert_healthy(&trace, &["not_a_rank"]);
}

#[test]
fn ranks_that_were_merged_into_one_file_are_ranks() {
    for labels in [
        ["[TP00-EP00]", "[TP01-EP01]", "[TP02-EP02]"],
        ["[TP00-PP00]", "[TP01-PP00]", "[TP00-PP01]"],
        ["rank0", "rank1", "rank2"],
    ] {
        let labelled = |rank: u64| {
            let label = move |event: Value| {
                with(event.clone(), json!({"pid": format!("{} {}", labels[rank as usize], event["pid"])}))
            };
            rounds(rank, 100).into_iter().map(label)
        };
        let merged = with(rank_file(0, 3, 100), kineto((0..3).flat_map(labelled)));
        let alone = file(merged.clone());
        assert_rank_2_of_3_is_late(alone.path());
        assert_healthy(&alone, &[]);
        let beside = folder(three_ranks().into_iter().chain([("merged.json".into(), merged)]));
        assert_eq!(result("info", &beside)["events"], result("info", &alone)["events"]);
    }
}

#[test]
fn processes_are_ranks_only_if_they_are_copies_of_one_program() {
    let ranks = |names: [&str; 3], call: &str| {
        let process =
            |(pid, name)| [process_name(pid, name), with(span("", call, 5, 9 * pid), json!({"pid": pid}))];
        result("info", file((1..).zip(names).flat_map(process).collect()))["rank_count"].clone()
    };
    assert_eq!(ranks(["worker 1", "worker 2", "worker 3"], "solve"), 3);
    assert_eq!(ranks(["Browser", "GPU Process", "Renderer"], "RunTask"), 1);
    assert_eq!(ranks(["grad_1", "grad_2", "grad_3"], "NEGOTIATE_BROADCAST"), 1);
}

#[test]
fn the_totals_of_clang_are_no_threads() {
    let total = |tid, name| with(span("", name, 0, 4000), json!({"tid": tid}));
    let source = |phase, ts| json!({"ph": phase, "name": "Source", "id": 0, "pid": 40, "tid": 40, "ts": ts});
    let events = json!([
        span("", "Frontend", 30, 4000),
        source("b", 50),
        source("e", 90),
        total(41, "Total Frontend")
    ]);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("main.json");
    std::fs::write(&path, format!(r#"{{"traceEvents": {events}, "beginningOfTime": 17}}"#)).unwrap();
    assert_contains(&proftool!("info", path).success(), &["4.000 ms, 1 rank, 1 thread"]);
    assert_healthy(&path, &["totals_left_out"]);
    assert_eq!(result("profile", file(json!([total(1, "Total time")])))["total_ns"], 4_000_000);
}

#[test]
fn each_device_of_a_process_is_judged_alone() {
    let on_device = |turn: u64| {
        let [launch, work] = kernel("layer", 100 + 1000 * turn, 1000);
        [launch, with(work, json!({"pid": 4 + turn % 3}))]
    };
    let trace = file(kineto((0..12).flat_map(on_device)));
    let breakdown = result("breakdown", &trace);
    assert_eq!(column(&breakdown["devices"], "device"), json!([4, 5, 6]));
    for row in breakdown["devices"].as_array().unwrap().iter().chain([&breakdown["ranks"][0]]) {
        assert_eq!(json!([row["rank"], row["compute_ns"], row["idle_ns"]]), json!([0, 4_000_000, 8_000_000]));
    }
    assert_survives_conversion(trace.path(), &["breakdown"]);
}

#[test]
fn files_of_another_run_are_named_and_left_out() {
    let larger = folder(three_ranks().into_iter().chain([("old.json".into(), rank_file(5, 8, 100))]));
    assert_contains(
        &only_problem(&larger, "mixed_runs", true),
        &["old.json has world_size 8", "w0.json has 3"],
    );
    assert_rank_2_of_3_is_late(larger.path());

    let mut files = three_ranks();
    files[1].1 = rank_file(1, 3, 100 + HOUR);
    let checked = result("check", folder(files));
    assert_eq!(problem_kinds(&checked), ["missing_ranks", "mixed_runs"]);
    assert_contains(&checked["problems"].to_string(), &["w1.json begins 60 minutes after", "rank 1 of 3"]);
}

#[test]
fn a_missing_rank_qualifies_the_blame() {
    let summary =
        result("summary", folder([0, 2, 3].map(|rank| (format!("{rank}.json"), rank_file(rank, 4, 100)))));
    assert_eq!(summary["findings"][0]["rank"], 2);
    assert_contains(summary["findings"][0]["text"].as_str().unwrap(), &["no trace of rank 1 of 4"]);
}

#[test]
fn a_folder_opens_if_one_archive_is_below_it() {
    let job = tempfile::tempdir().unwrap();
    copy_tree(&data("otf2/planted-imbalance"), &job.path().join("out/scorep-1"));
    assert_eq!(result("info", &job)["events"], 440);
    copy_tree(&data("otf2/planted-imbalance"), &job.path().join("out/scorep-2"));
    assert_contains(&proftool!("info", job.path()).error(), &["scorep-1", "scorep-2"]);
}

#[test]
fn the_host_of_each_rank_outlasts_conversion() {
    let hosts = BTreeMap::from([(0, "gpu-a".to_owned()), (1, "gpu-a".into()), (2, "gpu-b".into())]);
    let on_host = |((name, file), host)| (name, with(file, json!({"host_name": host})));
    let trace = folder(three_ranks().into_iter().zip(hosts.values()).map(on_host));
    let nodes = |path: &Path| {
        proftool_parsers::open(&[path], &Default::default(), &|_, _| {}).unwrap().definitions().nodes.clone()
    };
    assert_eq!(nodes(trace.path()), hosts);
    let outputs = tempfile::tempdir().unwrap();
    for output in ["a.json", "b.parquet", "c.otf2"].map(|name| outputs.path().join(name)) {
        proftool!("convert", trace.path(), "-o", output).success();
        assert_eq!(nodes(&output), hosts, "{output:?}");
    }
}
