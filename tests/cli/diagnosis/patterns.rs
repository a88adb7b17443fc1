//! Findings, selections and predictions, on small runs that can be worked out by hand.

use proftool_tests::{assert_contains, proftool};
use serde_json::json;
use tempfile::TempDir;

use super::script::mpi_trace;
use super::{fields, micros, result, verdict};

/// Ten rounds of 1 ms, in which each rank works so long and then waits in an all-reduce.
fn rounds(work: &[u64]) -> TempDir {
    let script = |work: &u64| -> String {
        (0..10)
            .map(|round| {
                format!(
                    "work@{0}-{1} MPI_A@{1}-{2}/all ",
                    1000 * round,
                    1000 * round + work,
                    1000 * (round + 1)
                )
            })
            .collect()
    };
    mpi_trace(&Vec::from_iter(work.iter().map(script)), &[])
}

#[test]
fn a_second_slow_rank_is_named_and_limits_what_the_first_fix_wins() {
    let summary = result("summary", rounds(&[400, 1000, 400, 800, 400]).path());
    assert_eq!(
        fields(&summary["findings"], &["kind", "ranks", "region", "cost_ns", "gain_ns"]),
        json!([["late_rank", [1], "work", 6_000_000, 2_000_000], ["late_rank", [3], "work", 4_000_000, 0]])
    );
    assert_contains(
        summary["findings"][0]["text"].as_str().unwrap(),
        &["for 6.000 ms", "would win only 2.000 ms"],
    );
}

#[test]
fn what_if_scales_balances_and_names_the_next_limit() {
    let trace = rounds(&[400, 1000, 400, 800, 400]);
    let predict = |flags: &str| {
        let mut command = proftool_tests::command(&["what-if".as_ref(), trace.path().as_ref()]);
        proftool_tests::run(command.args(flags.split_whitespace()).arg("--format=json"))
    };
    for (flags, expected_us) in [
        ("", 10_000),
        ("--region work --factor 0.5 --on 1", 8_000),
        ("--region work --factor 2", 20_000),
        ("--balance", 6_000),
    ] {
        assert_eq!(predict(flags).json()["predicted_ns"], 1000 * expected_us, "{flags}");
    }
    assert_eq!(
        fields(&predict("--region work --factor 0 --on 1").json()["limiters"], &["region", "rank"]),
        json!([["work", 3]])
    );
    assert_contains(&predict("--region Wor --factor 2").error(), &["no region `Wor`", "`work`"]);
}

#[test]
fn a_fault_fails_the_gate_only_above_its_share() {
    let trace = rounds(&[700, 1000, 700]);
    let status = |limit| proftool!("summary", trace.path(), "--fail-above", limit).status;
    assert_eq!((status("25%"), status("35%")), (Some(1), Some(0)));
    std::fs::remove_file(trace.path().join("traces/1.evt")).unwrap();
    assert_eq!(status("99%"), Some(2));
}

#[test]
fn a_region_marks_steps_and_bounds_a_selection_that_the_next_command_keeps() {
    let trace = rounds(&[500, 1000]);
    let summary =
        proftool!("summary", trace.path(), "--step-region=work", "--step=2-4", "--format=json").json();
    assert_eq!(micros(&summary["findings"], "cost_ns"), [1500]);
    assert!(
        summary["findings"][0]["command"]
            .as_str()
            .unwrap()
            .ends_with("--by cause --step 2-4 --step-region work")
    );

    let trace = mpi_trace(&["load@0-50 solve@50-80 save@80-99", "load@0-10 solve@10-30 save@30-99"], &[]);
    let profile = proftool!("profile", trace.path(), "--within=solve", "--format=json").json();
    assert_eq!(
        (&profile["regions"][0]["name"], micros(&profile["regions"], "exclusive_ns").iter().sum::<i64>()),
        (&json!("solve"), 50)
    );
}

#[test]
fn a_stretch_of_time_is_the_same_on_all_clocks() {
    let script = |ahead: u64| -> String {
        let at = |time: u64| time + ahead;
        format!(
            "MPI_A@{}-{}/all early@{1}-{} late@{2}-{} MPI_A@{3}-{}/all",
            at(0),
            at(10),
            at(500),
            at(990),
            at(1000)
        )
    };
    let trace = mpi_trace(&[0, 0, 5000].map(script), &[]);
    let profile = proftool!("profile", trace.path(), "--start=600us", "--end=700us", "--format=json").json();
    assert_eq!(fields(&profile["regions"], &["name", "exclusive_ns"]), json!([["late", 300_000]]));
}

#[test]
fn probes_and_shut_down_are_waits_with_no_record() {
    let trace = mpi_trace(
        &[
            "setup@0-400 MPI_Send@400-401/send:1:0 write@401-900 MPI_Finalize@900-910",
            "MPI_Probe@0-401 MPI_Recv@401-402/recv:0:0 MPI_Finalize@402-911",
        ],
        &[],
    );
    let waits = result("waits", trace.path());
    assert_eq!(
        fields(&waits["ranks"], &["late_sender_ns", "collective_ns"]),
        json!([[0, 0], [400_000, 498_000]])
    );
    assert_eq!(
        fields(&waits["causes"], &["region", "rank"]).as_array().unwrap()[..2],
        [json!(["write", 0]), json!(["setup", 0])]
    );
    let path = result("critical-path", trace.path());
    assert_eq!(fields(&path["totals"], &["name", "imbalance_ns"])[0], json!(["write", 249_500]));
}

#[test]
fn threads_that_queue_for_a_lock_name_what_its_holder_does() {
    let trace = mpi_trace(
        &[
            "omp_set_lock@0-1 update@1-400 omp_unset_lock@400-401 rest@401-800 | omp_set_lock@0-401 update@401-799 omp_unset_lock@799-800",
        ],
        &[],
    );
    assert_eq!(micros(&result("waits", trace.path())["ranks"], "lock_ns"), [400]);
    assert_eq!(
        fields(&result("summary", trace.path())["findings"], &["kind", "region"]),
        json!([["lock_contention", "update"]])
    );
}

#[test]
fn files_and_many_small_messages_are_findings_of_their_own() {
    let writing = mpi_trace(&["work@0-300 MPI_File_write@300-990 MPI_A@990-1000/all"; 2], &[]);
    assert_eq!(verdict(writing.path()), json!([["io_bound", null]]));
    let chatter = |peer: u32| -> String {
        (0..200)
            .map(|round| 10 * round)
            .map(|at| {
                format!(
                    "MPI_Send@{at}-{0}/send:{peer}:0 MPI_Recv@{1}-{2}/recv:{peer}:0 work@{2}-{3} ",
                    at + 3,
                    at + 4,
                    at + 7,
                    at + 10
                )
            })
            .collect()
    };
    let summary = result("summary", mpi_trace(&[chatter(1), chatter(0)], &[]).path());
    assert_eq!(fields(&summary["findings"], &["kind", "cost_ns"]), json!([["small_messages", 1_200_000]]));
}

#[test]
fn waiting_that_the_trace_cannot_show_is_not_called_zero_or_balanced() {
    let trace = mpi_trace(&["work@0-500 MPI_Waitall@500-990 MPI_A@990-1000/all"; 2], &[]);
    assert_eq!(
        fields(&result("summary", trace.path())["unmeasured"], &["kind"]),
        json!([["waiting_in_calls"]])
    );
    let text = proftool!("summary", trace.path()).success();
    assert_contains(&text, &["measured only in part", "`MPI_Waitall`"]);
    assert!(!text.contains("balanced"), "{text}");
}
