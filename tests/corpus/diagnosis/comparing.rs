//! `diff`, `scaling` and `what-if` on real runs, against the truth in the README of `cases`.

use std::path::PathBuf;

use proftool_tests::{corpus, proftool};
use serde_json::{Value, json};

use super::result;

fn gate(base: &str, new: &str) -> (Option<i32>, Value) {
    let [base, new] = [base, new].map(|name| corpus(&format!("cases/{name}")));
    let run = proftool!("diff", base, new, "--fail-above=10%", "--format=json");
    (run.status, serde_json::from_str(&run.stdout).unwrap())
}

fn seconds(ns: &Value) -> f64 {
    ns.as_f64().unwrap() / 1e9
}

#[test]
fn healthy_runs_pass_against_each_other() {
    let pairs = [
        ["torch/healthy-6", "torch/healthy-12"],
        ["torch/healthy-stacks", "torch/healthy-stacks-again"],
        ["reading/addresses/base.json", "reading/addresses/new.json"],
    ];
    for (base, new) in pairs.into_iter().flat_map(|[a, b]| [(a, b), (b, a)]) {
        let (status, diff) = gate(base, new);
        assert_eq!((status, &diff["verdict"]), (Some(0), &json!("same")), "{base} {new}: {}", diff["text"]);
    }
}

#[test]
fn slower_steps_fail_with_the_users_line() {
    for (new, function, line, rank) in [
        ("torch/slower-4", "log_metrics", 34, json!(null)),
        ("torch/one-loader", "__getitem__", 19, json!(2)),
    ] {
        let (status, diff) = gate("torch/healthy-stacks", new);
        let cause = &diff["cause"];
        assert_eq!(
            (status, json!([cause["function"], cause["line"], cause["rank"]])),
            (Some(1), json!([function, line, rank]))
        );
    }
}

#[test]
fn what_was_recorded_differently_is_not_taken_for_a_change() {
    let (status, diff) = gate("torch/healthy-6", "torch/slower-4");
    assert_eq!((status, &diff["cause"]), (Some(1), &Value::Null));
    assert_eq!(gate("reading/kernel-nccl", "reading/lone-rank").0, Some(2));
    assert_eq!(gate("reading/lone-rank", "reading/lone-rank").0, Some(0));
}

#[test]
fn the_serial_solver_stops_the_scaling() {
    let [a, b, c, d] = [4, 1, 8, 2].map(|ranks| corpus(&format!("cases/mpi/scaling-{ranks}")));
    let scaling = proftool!("scaling", a, b, c, d, "--format=json").json();
    for (at, truth) in [2.761, 1.562, 0.965, 0.667].into_iter().enumerate() {
        assert!((seconds(&scaling["runs"][at]["duration_ns"]) - truth).abs() < 0.001, "{scaling}");
    }
    assert_eq!(scaling["limiters"][0]["region"], "solve_serial");
}

#[test]
fn a_training_run_without_its_fault_is_predicted_to_be_as_fast_as_a_healthy_one() {
    let healthy_step = seconds(&result("summary", "cases/torch/healthy-stacks")["duration_ns"]) / 6.0;
    let run = corpus("cases/torch/slower-4");
    let answer = proftool!("what-if", run, "--region=log_metrics", "--factor=0", "--format=json").json();
    let step = seconds(&answer["predicted_ns"]) / 4.0;
    assert!((step / healthy_step - 1.0).abs() < 0.05, "{step} s against {healthy_step}");
}

#[test]
fn a_replay_with_no_change_gives_the_measured_time() {
    let folders = ["otf2", "chrome", "cases/mpi", "cases/torch", "cases/reading", "ascend/torch_npu"];
    let entries = folders.iter().flat_map(|folder| corpus(folder).read_dir().unwrap());
    let samples = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    let is_replayed = |sample: &&PathBuf| {
        let run = proftool!("what-if", sample, "--format=json");
        // The folders also hold notes, programs and packed archives.
        let Ok(answer) = serde_json::from_str::<Value>(&run.stdout) else {
            assert_eq!(run.status, Some(2), "{sample:?}: {}", run.stderr);
            return false;
        };
        let [base, predicted] = ["base_ns", "predicted_ns"].map(|field| seconds(&answer[field]));
        assert!((predicted - base).abs() <= 0.01 * base, "{sample:?}: {predicted} s against {base}");
        true
    };
    assert!(samples.iter().filter(is_replayed).count() >= 90);
}
