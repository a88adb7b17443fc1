//! Who is blamed, and who is not.

use proftool_tests::{assert_contains, proftool};
use serde_json::json;

use super::script::mpi_trace;
use super::{fields, micros, result, verdict};

#[test]
fn a_chain_is_blamed_on_its_head_even_when_the_waits_do_not_overlap() {
    // Ranks 1 and 2 work for as long as the rank after them does. Each adds only the 1 µs of its receive, which all
    // ranks after it wait for.
    let trace = mpi_trace(
        &[
            "work@0-1000 MPI_Send@1000-1001/send:1:0",
            "MPI_Recv@0-1001/recv:0:0 work@1001-3001 MPI_Send@3001-3002/send:2:0",
            "work@0-2000 MPI_Recv@2000-3002/recv:1:0 work@3002-4002 MPI_Send@4002-4003/send:3:0",
            "work@0-3000 MPI_Recv@3000-4004/recv:2:0",
        ],
        &[],
    );
    let ranks = &result("waits", trace.path())["ranks"];
    assert_eq!(
        (micros(ranks, "caused_ns"), micros(ranks, "originated_ns")),
        (vec![1000, 1001, 1002, 0], vec![3000, 2, 1, 0])
    );
    assert_eq!(verdict(trace.path()), json!([["late_rank", 0]]));
    let path = result("critical-path", trace.path());
    assert_eq!(
        fields(&path["ranks"], &["rank", "time_ns"]),
        json!([[1, 2_001_000], [2, 1_001_000], [0, 1_000_000], [3, 2_000]])
    );
}

#[test]
fn a_rank_that_is_late_for_a_collective_because_it_waited_is_not_blamed() {
    let trace = mpi_trace(
        &[
            "work@0-900 MPI_Send@900-901/send:1:0 MPI_A@901-1001/all",
            "MPI_Recv@0-901/recv:0:0 work@901-1000 MPI_A@1000-1001/all",
            "work@0-100 MPI_A@100-1001/all",
        ],
        &[],
    );
    let late: Vec<_> = verdict(trace.path())
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row[0] == "late_rank")
        .cloned()
        .collect();
    assert_eq!(late, [json!(["late_rank", 0])]);
}

#[test]
fn lateness_that_goes_round_the_ranks_is_no_single_ranks_fault() {
    let script = |rank: u64| -> String {
        let round = |round: u64| {
            let (start, work) = (1000 * round, if round % 4 == rank { 999 } else { 400 });
            format!("work@{start}-{0} MPI_A@{0}-{1}/all ", start + work, start + 1000)
        };
        (0..8).map(round).collect()
    };
    assert_eq!(
        verdict(mpi_trace(&[0, 1, 2, 3].map(script), &[]).path()),
        json!([["moving_imbalance", null]])
    );
}

#[test]
fn ranks_that_are_slow_together_are_named_together() {
    // Ranks 20 to 35 of 64 are slow, and `last` says which of them is slowest in each round.
    let summary = |last: fn(u64) -> u64| {
        let script = |rank: u64| -> String {
            let round = |round: u64| {
                let work = if (20..36).contains(&rank) { 990 + u64::from(rank == last(round)) } else { 500 };
                format!(
                    "work@{0}-{1} MPI_A@{1}-{2}/all ",
                    1000 * round,
                    1000 * round + work,
                    1000 * (round + 1)
                )
            };
            (0..16).map(round).collect()
        };
        proftool!("summary", mpi_trace(&Vec::from_iter((0..64).map(script)), &[]).path()).success()
    };
    for text in [summary(|round| 20 + round), summary(|_| 21)] {
        assert_contains(&text, &["1. Ranks 20-35 hold up the other 48 ranks"]);
        assert!(!text.contains("  2. "), "{text}");
    }
}

#[test]
fn waiting_in_calls_with_no_partner_is_judged_from_the_totals() {
    let script = |work| format!("work@0-{work} MPI_Win_fence@{work}-990 MPI_A@990-1000/all");
    assert_eq!(verdict(mpi_trace(&[400, 900, 410].map(script), &[]).path()), json!([["late_rank", 1]]));
}

#[test]
fn a_small_excess_still_explains_a_late_rank() {
    let script = |work| format!("work@0-{work} MPI_A@{work}-1000/all");
    let summary = proftool!("summary", mpi_trace(&[900, 972, 900].map(script), &[]).path()).success();
    assert_contains(&summary, &["Rank 1 holds up", "8.0% more than the others' time in `work`"]);
}

#[test]
fn with_messages_alone_a_clock_is_set_by_the_receive_that_waited() {
    // Rank 1 works 500 µs longer, and its clock is 5 ms behind.
    let trace = mpi_trace(
        &[
            "work@5000-5400 MPI_Send@5400-5401/send:1:0 MPI_Recv@5401-5901/recv:1:0",
            "work@0-900 MPI_Send@900-901/send:0:0 MPI_Recv@901-901/recv:0:0",
        ],
        &[],
    );
    let ranks = &result("waits", trace.path())["ranks"];
    let offsets = micros(ranks, "clock_offset_ns");
    assert_eq!((offsets[1] - offsets[0], micros(ranks, "late_sender_ns")), (5001, vec![500, 0]));
}

#[test]
fn a_late_start_of_mpi_is_no_finding() {
    let trace = mpi_trace(&["MPI_Init@0-901/all work@901-1000", "MPI_Init@900-901/all work@901-1000"], &[]);
    assert_contains(
        &proftool!("summary", trace.path()).success(),
        &["The run is balanced", "shares are of the 99.00 µs"],
    );
}

#[test]
fn threads_that_wait_for_one_another_are_found_and_the_path_follows_the_slowest() {
    let trace = mpi_trace(&["quick@0-10 barrier@10-91 after@91-100 | slow@0-90 barrier@90-91"], &[]);
    assert_eq!(verdict(trace.path()), json!([["thread_imbalance", 0]]));
    assert_eq!(
        fields(&result("critical-path", trace.path())["regions"], &["name"]),
        json!([["slow"], ["after"], ["barrier"]])
    );
}

#[test]
fn a_lost_rank_weakens_the_verdict() {
    let trace = mpi_trace(&["work@0-100", "work@0-100", "work@0-100"], &[]);
    std::fs::remove_file(trace.path().join("traces/2.evt")).unwrap();
    assert_eq!(verdict(trace.path()), json!([["damaged_trace", null]]));
}
