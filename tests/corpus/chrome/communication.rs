//! The cases on communication, against what was planted in them.

use proftool_tests::{corpus, problem_kinds, proftool};
use serde_json::{Value, json};

fn result(command: &str, case: &str) -> Value {
    proftool!(command, corpus(&format!("cases/reading/{case}")), "--format", "json").json()
}

fn column(rows: &Value, field: &str) -> Vec<u64> {
    rows.as_array().unwrap().iter().map(|row| row[field].as_u64().unwrap()).collect()
}

fn millis(command: &str, case: &str, field: &str) -> Vec<u64> {
    column(&result(command, case)["ranks"], field).iter().map(|ns| (ns + 500_000) / 1_000_000).collect()
}

fn blamed(case: &str) -> Vec<Value> {
    let summary = result("summary", case);
    let late =
        summary["findings"].as_array().unwrap().iter().filter(|finding| finding["kind"] == "late_rank");
    late.map(|finding| finding["rank"].clone()).collect()
}

#[test]
fn other_libraries_give_the_verdict_of_nccl() {
    for case in ["kernel-nccl", "kernel-vllm", "kernel-deepep"] {
        let summary = result("summary", case);
        assert_eq!((&summary["communication_ns"], problem_kinds(&summary)), (&json!(11_000_000), vec![]));
        assert_eq!(
            (millis("waits", case, "caused_ns"), blamed(case)),
            (vec![0, 10], vec![json!(1)]),
            "{case}"
        );
    }
    assert_eq!(millis("waits", "xpu", "caused_ns"), [0, 20]);
    let regions = &result("profile", "kernel-tpu")["regions"];
    assert_eq!(proftool_tests::named(regions, "all-reduce.1")["kind"], "communication");
}

#[test]
fn sends_have_peers_whether_batched_or_not() {
    for case in ["p2p-single", "p2p-batched"] {
        let links = &result("comm", case)["links"];
        assert_eq!((column(links, "from"), column(links, "to")), (vec![0, 1], vec![2, 3]), "{case}");
        assert!(blamed(case).is_empty(), "{case}");
    }
}

#[test]
fn unnamed_groups_are_recovered() {
    for case in ["straggler-eager", "straggler-graph"] {
        assert_eq!(
            (millis("waits", case, "caused_ns"), blamed(case)),
            (vec![0, 80, 0, 0], vec![json!(1)]),
            "{case}"
        );
    }
    let comm = result("comm", "gloo-groups");
    assert_eq!((column(&comm["collectives"], "group_size"), problem_kinds(&comm)), (vec![2, 2], vec![]));
    assert_eq!(blamed("gloo-groups"), [1]);
}

#[test]
fn both_threads_of_gloo_count() {
    assert_eq!(millis("breakdown", "gloo-threads", "communication_ns")[0], 869);
}

#[test]
fn a_late_capture_is_no_wrong_clock() {
    assert_eq!(millis("waits", "staggered", "caused_ns"), [0, 39]);
    assert!(!problem_kinds(&result("waits", "staggered")).contains(&"clock_skew"));
}

#[test]
fn a_kernel_is_not_its_launch_and_a_copy_is_no_work() {
    let ranks = &result("breakdown", "xla-same-name.json")["ranks"];
    assert_eq!(
        ["compute_ns", "memory_ns", "idle_ns"].map(|field| column(ranks, field)[0]),
        [2_700_000, 300_000, 0]
    );
}

#[test]
fn a_member_contributes_its_buffer_once() {
    let bytes = |comm: Value| column(&comm["collectives"], "bytes");
    assert_eq!(bytes(result("comm", "allreduce-bytes")), [32_000]);
    // EZTrace does not multiply: 40 calls with one double each.
    assert!(
        bytes(proftool!("comm", corpus("otf2/eztrace-planted-skewed"), "--format", "json").json())
            .contains(&320)
    );
}
