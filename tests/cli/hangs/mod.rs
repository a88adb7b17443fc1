//! Jobs that are stuck: dumps of the Flight Recorder, and traces that end inside calls.

mod endings;
mod planted;

use std::fs;
use std::path::Path;

use proftool_tests::{assert_contains, data, edit, problem_kinds, proftool, scratch_copy};
use serde_json::{Value, json};

fn summary(path: &Path) -> Value {
    proftool!("summary", path, "--format", "json").json()
}

/// An entry of the world's group, with 8 floats.
fn entry(name: &str, number: u64, state: &str) -> Value {
    json!({
        "process_group": ["0", "default_pg"], "profiling_name": format!("nccl:{name}"), "collective_seq_id": number,
        "is_p2p": number == 0, "state": state, "retired": state == "completed", "time_created_ns": number * 100_000_000,
        "input_sizes": [[8]], "input_dtypes": ["Float"], "output_sizes": [[8]],
    })
}

fn summary_of(ranks: impl IntoIterator<Item = Vec<Value>>) -> Value {
    let folder = tempfile::tempdir().unwrap();
    for (rank, entries) in ranks.into_iter().enumerate() {
        fs::write(folder.path().join(format!("node7-{rank}")), json!({ "entries": entries }).to_string())
            .unwrap();
    }
    summary(folder.path())
}

#[test]
fn every_command_opens_dumps_and_none_approves_a_hang() {
    let (dumps, scratch) = (data("flight_recorder/stuck"), tempfile::tempdir().unwrap());
    let finding = &summary(&dumps)["findings"][0];
    assert_eq!(
        (&finding["kind"], &finding["ranks"], &finding["line"]),
        (&json!("hang"), &json!([3]), &json!(18))
    );
    let groups =
        Vec::from_iter(finding["rank_groups"].as_array().unwrap().iter().map(|group| &group["ranks"]));
    assert_eq!(json!(groups), json!([[3], [0, 1], [2]]));
    assert_eq!(proftool!("check", dumps).status, Some(1));
    assert_eq!(proftool!("summary", dumps, "--fail-above", "50").status, Some(1));
    assert_contains(&proftool!("info", dumps).success(), &["4 ranks"]);
    assert_contains(&proftool!("comm", dumps).success(), &["all_reduce"]);
    let page = scratch.path().join("hang.html");
    proftool!("report", dumps, "-o", page).success();
    assert_contains(&fs::read_to_string(page).unwrap(), &["never reaches"]);
}

#[test]
fn a_rank_whose_dump_is_cut_off_can_be_the_culprit() {
    for length in [0, 700] {
        let dumps = scratch_copy(&data("flight_recorder/stuck"));
        edit(&dumps.path().join("nccl_trace_rank_3"), |bytes| bytes.truncate(length));
        let result = summary(dumps.path());
        assert_eq!(result["findings"][0]["ranks"], json!([3]));
        assert_eq!(problem_kinds(&result), ["missing_ranks", "unreadable_file"]);
    }
}

#[test]
fn a_batch_has_the_state_of_the_entry_that_closes_it() {
    let batch = |own: u32, peer: u32, state: &str| {
        let [send, receive] = [format!("send {own}->{peer}"), format!("recv {own}<-{peer}")];
        vec![entry(&send, 0, "scheduled"), entry(&receive, 0, "scheduled"), entry("coalesced", 0, state)]
    };
    assert_eq!(summary_of([batch(0, 1, "completed"), batch(1, 0, "completed")])["findings"], json!([]));
    let ahead = [batch(0, 1, "completed"), batch(0, 1, "started")].concat();
    assert_eq!(summary_of([ahead, batch(1, 0, "completed")])["findings"][0]["ranks"], json!([1]));
}

#[test]
fn ranks_that_both_send_first_are_a_cycle() {
    let ranks = [
        entry("send 0->1", 0, "started"),
        entry("send 1->0", 0, "started"),
        entry("all_reduce", 1, "started"),
    ];
    assert_eq!(summary_of(ranks.map(|entry| vec![entry]))["findings"][0]["ranks"], json!([0, 1]));
}

#[test]
fn sizes_may_differ_in_an_all_to_all() {
    let with_size = |size: u64| {
        let mut entry = entry("all_to_all", 1, "completed");
        entry["input_sizes"] = json!([[size]]);
        vec![entry]
    };
    assert_eq!(summary_of([3, 5, 5].map(with_size))["findings"], json!([]));
}

#[test]
fn a_rank_that_is_always_last_is_named() {
    let late_by = |ms: u64| {
        Vec::from_iter((1..=12).map(|number| {
            let mut entry = entry("all_reduce", number, "completed");
            entry["time_created_ns"] = json!((number * 100 + ms) * 1_000_000);
            entry
        }))
    };
    assert_eq!(summary_of([0, 20, 0].map(late_by))["always_last_rank"], 1);
    assert_eq!(summary_of([0, 0, 0].map(late_by))["always_last_rank"], Value::Null);
}

#[test]
fn event_files_of_a_killed_job_are_explained() {
    let events = scratch_copy(&data("otf2/planted-imbalance/traces"));
    assert_contains(
        &proftool!("summary", events.path()).error(),
        &["no anchor", "cannot show which call or rank hung"],
    );
}
