//! Which operations belong together, and how long each waits.

use proftool_tests::{problem_kinds, proftool};
use serde_json::{Value, json};

use super::script::mpi_trace;
use super::{fields, micros, result};

fn waits(scripts: &[&str], comms: &[&[&[u64]]]) -> Value {
    result("waits", mpi_trace(scripts, comms).path())
}

#[track_caller]
fn check(scripts: &[&str], field: &str, expected: &[i64]) {
    let waits = waits(scripts, &[]);
    assert_eq!((micros(&waits["ranks"], field), problem_kinds(&waits)), (expected.to_vec(), vec![]));
}

#[test]
fn a_receive_waits_until_its_send_begins() {
    let scripts = ["MPI_Send@70-71/send:1:0", "MPI_Recv@10-75/recv:0:0"];
    check(&scripts, "late_sender_ns", &[0, 60]);
    check(&scripts, "caused_ns", &[60, 0]);
}

#[test]
fn a_send_waits_for_its_receive_only_if_it_is_still_running() {
    check(&["MPI_Send@10-75/send:1:0", "MPI_Recv@70-75/recv:0:0"], "late_receiver_ns", &[60, 0]);
    check(&["MPI_Send@10-20/send:1:0", "MPI_Recv@70-75/recv:0:0"], "late_receiver_ns", &[0, 0]);
    let receiver = "MPI_Irecv@50-51/post:1 MPI_Wait@90-95/recv:0:0:1";
    check(&["MPI_Isend@0-1/send:1:0:7 MPI_Wait@20-60/sent:7", receiver], "late_receiver_ns", &[30, 0]);
}

#[test]
fn tags_are_matched_apart() {
    let sender = "MPI_Send@10-11/send:1:5 MPI_Send@50-51/send:1:6";
    check(&[sender, "MPI_Recv@0-52/recv:0:6 MPI_Recv@52-53/recv:0:5"], "late_sender_ns", &[0, 50]);
}

#[test]
fn receives_match_in_the_order_of_posting() {
    let sender = "MPI_Send@10-11/send:1:0 MPI_Send@50-51/send:1:0";
    let receiver =
        "MPI_Irecv@0-1/post:1 MPI_Irecv@1-2/post:2 MPI_Wait@5-52/recv:0:0:2 MPI_Wait@52-53/recv:0:0:1";
    check(&[sender, receiver], "late_sender_ns", &[0, 45]);
}

#[test]
fn a_call_that_waits_for_several_counts_the_last() {
    let receiver = "MPI_Irecv@0-1/post:1 MPI_Irecv@1-2/post:2 MPI_Waitall@10-90/recv:1:0:1/recv:2:0:2";
    let scripts = [receiver, "MPI_Send@80-81/send:0:0", "MPI_Send@40-41/send:0:0"];
    check(&scripts, "late_sender_ns", &[70, 0, 0]);
    check(&scripts, "caused_ns", &[0, 70, 0]);
}

#[test]
fn cancelled_requests_match_nothing() {
    let sender = "MPI_Isend@1-2/send:1:0:4 MPI_Wait@3-4/cancel:4 MPI_Send@60-61/send:1:0";
    check(
        &[sender, "MPI_Irecv@0-1/post:9 MPI_Wait@2-3/cancel:9 MPI_Recv@20-62/recv:0:0"],
        "late_sender_ns",
        &[0, 40],
    );
}

#[test]
fn the_threads_of_a_rank_share_its_order() {
    let sender = "MPI_Send@50-51/send:1:0 | MPI_Send@10-11/send:1:0";
    check(&[sender, "MPI_Recv@0-12/recv:0:0 MPI_Recv@30-52/recv:0:0"], "late_sender_ns", &[0, 30]);
}

#[test]
fn peers_in_other_communicators_become_world_ranks() {
    let scripts = [
        "MPI_Recv@0-31/in:1/recv:0:0",
        "MPI_Recv@0-51/in:2/recv:0:0",
        "MPI_Send@30-31/in:1/send:1:0 MPI_Send@50-51/in:2/send:1:0",
    ];
    let waits = waits(&scripts, &[&[&[2, 0]], &[&[0, 1], &[2]]]);
    assert_eq!(
        fields(&waits["ranks"], &["late_sender_ns", "caused_ns"]),
        json!([[30_000, 0], [50_000, 0], [0, 80_000]])
    );
}

#[test]
fn each_kind_of_collective_waits_for_those_it_needs() {
    let entering_at = |operation: &str| [10, 40, 20].map(|enter| format!("MPI_Call@{enter}-50/{operation}"));
    for (operation, expected) in
        [("all", [30, 0, 20]), ("bcast:2", [10, 0, 0]), ("reduce:2", [0, 0, 20]), ("scan", [0, 0, 20])]
    {
        check(&entering_at(operation).each_ref().map(String::as_str), "collective_ns", &expected);
    }
}

#[test]
fn collectives_of_different_communicators_are_apart() {
    let scripts =
        ["MPI_A@0-11/in:1/all", "MPI_A@10-11/in:1/all", "MPI_A@0-91/in:2/all", "MPI_A@90-91/in:2/all"];
    assert_eq!(micros(&waits(&scripts, &[&[&[0, 1]], &[&[2, 3]]])["ranks"], "collective_ns"), [10, 0, 90, 0]);
}

#[test]
fn non_blocking_collectives_match_in_the_order_of_starting() {
    let early = "MPI_I@0-1/start:1 MPI_I@1-2/start:2 MPI_Wait@5-61/all:0:2 MPI_Wait@61-62/all:0:1";
    let late = "MPI_I@20-21/start:1 MPI_I@60-61/start:2 MPI_Wait@61-62/all:0:1 MPI_Wait@62-63/all:0:2";
    check(&[early, late], "collective_ns", &[55, 0]);
}

#[test]
fn threads_wait_for_each_other_at_barriers_and_blame_no_rank() {
    let scripts = ["work@0-10 barrier@10-91 | work@0-90 barrier@90-91 | work@0-50 barrier@50-91"];
    check(&scripts, "thread_barrier_ns", &[120]);
    check(&scripts, "caused_ns", &[0]);
}

#[test]
fn what_has_no_partner_is_counted_and_the_rest_is_matched() {
    let sender = "MPI_Send@30-31/send:1:0 MPI_Send@40-41/send:1:0 MPI_A@50-61/all MPI_A@70-71/all";
    let waits = waits(&[sender, "MPI_Recv@0-31/recv:0:0 MPI_A@60-61/all MPI_Recv@80-81/recv:7:0"], &[]);
    assert_eq!(
        fields(&waits["problems"], &["kind", "count"]),
        json!([["unmatched_collectives", 1], ["unmatched_messages", 2]])
    );
    assert_eq!(micros(&waits["ranks"], "caused_ns"), [30, 10]);
}

#[test]
fn an_order_that_no_offset_mends_is_reported_and_waits_stay_within_their_calls() {
    let first = "MPI_Recv@0-100/recv:1:0 MPI_Send@900-901/send:1:0";
    let waits = waits(&[first, "MPI_Recv@0-200/recv:0:0 MPI_Send@800-801/send:0:0"], &[]);
    assert_eq!(
        (micros(&waits["ranks"], "late_sender_ns"), problem_kinds(&waits)),
        (vec![100, 200], vec!["impossible_order"])
    );
}

#[test]
fn a_selection_counts_its_part_of_waits_whose_partners_are_outside() {
    let trace = mpi_trace(
        &["MPI_Send@5-6/send:1:0 MPI_Send@90-91/send:1:0", "MPI_Recv@20-21/recv:0:0 MPI_Recv@30-91/recv:0:0"],
        &[],
    );
    let waits =
        proftool!("waits", trace.path(), "--rank=1", "--start=5us", "--end=65us", "--format=json").json();
    assert_eq!(fields(&waits["ranks"], &["rank", "late_sender_ns"]), json!([[1, 40_000]]));
}

#[test]
fn spilling_changes_nothing_even_with_a_request_open_throughout() {
    let rounds =
        |call: fn(u64) -> String| (1..=9_000).map(|round| call(10 * round) + " ").collect::<String>();
    let sender = rounds(|time| format!("MPI_Send@{0}-{0}/send:1:0", time + 3));
    let receiver = rounds(|time| format!("MPI_Recv@{time}-{}/recv:0:0", time + 4));
    let trace = mpi_trace(&[sender, format!("MPI_Irecv@0-1/post:1 {receiver}")], &[]);
    let spilled = proftool!("waits", trace.path(), "--memory=0", "--format=json").json();
    assert_eq!(micros(&spilled["ranks"], "late_sender_ns"), [0, 27_000]);
    assert_eq!(spilled, result("waits", trace.path()));
}
