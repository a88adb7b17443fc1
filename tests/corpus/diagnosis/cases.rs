//! Real runs with planted faults, against the truth in the README of `cases`.

use proftool_tests::{corpus, problem_kinds, proftool};
use serde_json::{Value, json};

use super::result;

fn rows<'a>(result: &'a Value, table: &str) -> impl Iterator<Item = &'a Value> {
    result[table].as_array().unwrap().iter()
}

fn seconds(ns: &Value) -> f64 {
    ns.as_f64().unwrap() / 1e9
}

#[track_caller]
fn assert_near(ours: f64, truth: f64, tolerance: f64, what: &str) {
    assert!((ours - truth).abs() <= tolerance * truth, "{what}: {ours} against {truth}");
}

#[test]
fn each_run_gives_its_finding_and_nothing_false() {
    let late = |ranks: &[u32], region| json!(["late_rank", ranks, region]);
    let cases = [
        ("mpi/balanced", json!([])),
        ("mpi/halo-fixed", json!([])),
        ("mpi/farm", json!([])),
        ("mpi/skew-feasible", json!([])),
        ("mpi/halo", json!([late(&[3], "compute")])),
        ("mpi/two-phases", json!([late(&[1], "compute"), late(&[2], "pack_halo")])),
        ("mpi/slow-node", json!([late(&[3, 4, 5], "compute")])),
        ("mpi/moving", json!([["moving_imbalance", [], "compute"]])),
        ("mpi/farm-master-bound", json!([late(&[0], "serial_setup")])),
        ("mpi/wavefront", json!([["pipeline_bubble", [], "sweep_block"]])),
        ("mpi/final-io", json!([late(&[0], "write_checkpoint")])),
        ("mpi/probe", json!([late(&[0], "serial_setup")])),
        ("mpi/fence", json!([late(&[1], "compute")])),
        ("mpi/io-bound", json!([["io_bound", [], "MPI_File_write_at"]])),
        ("mpi/omp-amdahl", json!([["serial_section", [0, 1], "solve_serial"]])),
        ("mpi/omp-critical", json!([["lock_contention", [0, 1], "update_shared"]])),
        ("mpi/omp-slow-thread", json!([["thread_imbalance", [0, 1], "compute"]])),
        ("mpi/skew-unseen", json!([late(&[1], "compute")])),
        ("torch/healthy-6", json!([])),
        ("torch/healthy-12", json!([])),
        ("torch/healthy-stacks", json!([])),
        ("torch/healthy-stacks-again", json!([])),
        ("torch/one-loader", json!([late(&[2], "train.py(19): __getitem__")])),
        ("torch/all-loaders", json!([["input_bound", [], "train.py(19): __getitem__"]])),
        ("torch/roving-gc", json!([["moving_imbalance", [], "train.py(29): housekeeping"]])),
        ("reading/gloo-threads", json!([late(&[1], "work")])),
        ("reading/sparse-alltoallv", json!([late(&[3], "work")])),
        ("reading/omp-tasks", json!([])),
    ];
    for (case, expected) in cases {
        let summary = result("summary", &format!("cases/{case}"));
        let verdict = rows(&summary, "findings").map(|it| json!([it["kind"], it["ranks"], it["region"]]));
        assert_eq!(json!(Vec::from_iter(verdict)), expected, "{case}");
    }
    assert_eq!(result("summary", "cases/mpi/slow-node")["findings"][0]["nodes"], json!(["node02"]));
    let cause = &result("summary", "cases/torch/one-loader")["findings"][0]["causes"][0];
    assert_eq!((&cause["function"], &cause["line"]), (&json!("__getitem__"), &json!(19)));
}

#[test]
fn each_large_delay_is_scalascas() {
    for case in ["halo", "two-phases", "slow-node", "moving", "farm-master-bound", "wavefront", "final-io"] {
        let scalasca = std::fs::read(corpus(&format!("cases/mpi/{case}/scalasca.json"))).unwrap();
        let scalasca: Value = serde_json::from_slice(&scalasca).unwrap();
        let waits = result("waits", &format!("cases/mpi/{case}"));
        // Scalasca charges the wait for a process that starts late to `MPI_Init`, and we leave it out.
        let delays = || rows(&scalasca, "delay").filter(|delay| delay["region"] != "MPI_Init");
        let all: f64 = delays().map(|delay| seconds(&delay["ns"])).sum();
        let large = Vec::from_iter(delays().filter(|delay| seconds(&delay["ns"]) >= all / 10.0));
        assert!(!large.is_empty(), "{case}");
        for delay in large {
            let ours = rows(&waits, "causes")
                .filter(|it| it["region"] == delay["region"] && it["rank"] == delay["rank"]);
            assert_near(
                ours.map(|it| seconds(&it["total_ns"])).sum(),
                seconds(&delay["ns"]),
                0.05,
                &format!("{case} {delay}"),
            );
        }
    }
}

#[test]
fn every_kind_of_dependency_has_its_planted_waiting() {
    for (case, rank, field, truth) in [
        ("mpi/probe", 2, "late_sender_ns", 0.98),
        ("mpi/fence", 2, "collective_ns", 1.35),
        ("reading/persistent", 0, "late_receiver_ns", 0.045),
        ("reading/mprobe", 1, "late_sender_ns", 0.18),
        ("reading/inter-broadcast", 1, "collective_ns", 0.352),
        ("reading/omp-taskgroup", 0, "thread_barrier_ns", 0.27),
    ] {
        let waits = result("waits", &format!("cases/{case}"));
        assert_near(seconds(&waits["ranks"][rank][field]), truth, 0.03, case);
        assert!(!problem_kinds(&waits).contains(&"clock_skew"), "{case}");
    }
    let waits = result("waits", "cases/mpi/skew-feasible");
    let offset = |rank: usize| seconds(&waits["ranks"][rank]["clock_offset_ns"]);
    assert!((0.35467..=0.35486).contains(&(offset(0) - offset(2))));
}

#[test]
fn efficiencies_leave_start_up_out_and_count_threads() {
    let efficiency = |case: &str, name: &str| result("breakdown", case)["efficiency"][name].as_f64().unwrap();
    assert!(efficiency("cases/mpi/balanced", "parallel") > 0.97);
    assert_near(efficiency("cases/mpi/omp-amdahl", "threads"), 0.44, 0.03, "threads");
    assert_near(efficiency("cases/mpi/wavefront", "serialisation"), 4.0 / 9.0, 0.03, "serialisation");
}

#[test]
fn the_critical_path_runs_through_the_fault() {
    for (case, region, rank) in [
        ("mpi/final-io", "write_checkpoint", 0),
        ("reading/gloo-threads", "work", 1),
        ("reading/copy-pageable", "gemm", 0),
    ] {
        let first = &result("critical-path", &format!("cases/{case}"))["regions"][0];
        assert_eq!((&first["name"], &first["rank"]), (&json!(region), &json!(rank)), "{case}");
    }
    let path = result("critical-path", "cases/torch/one-loader");
    assert!(
        path["ranks"][0]["rank"] == 2
            && seconds(&path["ranks"][0]["time_ns"]) > 0.8 * seconds(&path["length_ns"])
    );
}

#[test]
fn gains_are_what_the_real_fixes_won() {
    // In `halo`, the slow rank hides noise on the others, which the run with the fix happened not to have.
    for (case, truth, tolerance) in [("halo", 1.21, 0.08), ("two-phases", 1.08, 0.05), ("moving", 1.44, 0.05)]
    {
        assert_near(
            seconds(&result("summary", &format!("cases/mpi/{case}"))["findings"][0]["gain_ns"]),
            truth,
            tolerance,
            case,
        );
    }
    let halo = proftool!(
        "what-if",
        corpus("cases/mpi/halo"),
        "--region=compute",
        "--factor=0.5",
        "--on=3",
        "--format=json"
    )
    .json();
    let gain = seconds(&halo["base_ns"]) - seconds(&halo["predicted_ns"]);
    assert_near(gain, 1.21, 0.08, "what-if");
    // Worked out from the recorded durations, noise included: a round ends when a rank and both neighbours are done.
    assert_near(gain, 1.134, 0.02, "what-if, against the recorded durations");
}

#[test]
fn a_replay_without_the_slow_loader_takes_about_as_long_as_the_healthy_run() {
    let run = corpus("cases/torch/one-loader");
    let replay = proftool!("what-if", run, "--region=__getitem__", "--factor=0", "--format=json").json();
    // The run with the fault also has a stall of 68 ms, which a replay keeps.
    let healthy = seconds(&result("summary", "cases/torch/healthy-stacks")["duration_ns"]);
    assert_near(seconds(&replay["predicted_ns"]), healthy + 0.068, 0.05, "one-loader");
}
