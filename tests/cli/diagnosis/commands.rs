//! `check`, `diff` and `comm`, as a user meets them.

use proftool_tests::{assert_contains, data, named, proftool};
use serde_json::json;

use super::script::mpi_trace;
use super::{fields, result};
use crate::planted::sample;

#[test]
fn check_passes_a_clean_trace_and_gives_place_and_remedy_for_another() {
    assert_contains(&proftool!("check", sample()).success(), &["No problems in 440 events"]);
    let run = proftool!("check", data("otf2/eztrace-halo"));
    assert_eq!(run.status, Some(1));
    assert_contains(
        &run.stdout,
        &["unmatched_messages (160, grave)", "from rank 0 to rank 1 with tag 1", "Remedy", "clock_skew"],
    );
}

#[test]
fn diff_lists_changes_largest_first_with_new_and_vanished_regions() {
    let base = mpi_trace(&["same@0-500 slower@500-900 gone@900-910"], &[]);
    let new = mpi_trace(&["same@0-500 slower@500-1000 added@1000-1020"], &[]);
    let diff = proftool!("diff", base.path(), new.path(), "--format=json").json();
    assert_eq!(
        fields(&diff["regions"], &["name", "base_ns", "new_ns", "status"]),
        json!([
            ["slower", 400_000, 500_000, "both"],
            ["added", 0, 20_000, "new"],
            ["gone", 10_000, 0, "vanished"],
            ["same", 500_000, 500_000, "both"]
        ])
    );
    assert_eq!(named(&diff["regions"], "slower")["growth"], 0.25);
}

#[test]
fn diff_fails_on_the_duration_or_a_material_region_but_not_on_a_small_one() {
    let base = mpi_trace(&["big@0-500 other@500-990 tiny@990-1000"], &[]);
    let status = |script: &str| {
        proftool!("diff", base.path(), mpi_trace(&[script], &[]).path(), "--fail-above", "5%").status
    };
    assert_eq!(status("big@0-500 other@500-990 tiny@990-1020"), Some(0));
    assert_eq!(status("big@0-600 other@600-990 tiny@990-1000"), Some(1));
    assert_eq!(status("big@0-500 other@600-1090 tiny@1090-1100"), Some(1));
    assert_eq!(status("big@0-100 other@100-200"), Some(0));
    assert_contains(
        &proftool!("diff", base.path(), base.path(), "--fail-above", "much").error(),
        &["as in 5%"],
    );
}

#[test]
fn diff_compares_ranks_and_waits() {
    let run = |enter: u32| {
        mpi_trace(&["MPI_A@10-100/all".into(), format!("work@0-{enter} MPI_A@{enter}-100/all")], &[])
    };
    let diff = proftool!("diff", run(20).path(), run(90).path(), "--format=json").json();
    assert_eq!(
        fields(&diff["ranks"], &["base_wait_ns", "new_wait_ns", "new_caused_ns"]),
        json!([[10_000, 80_000, 0], [0, 0, 80_000]])
    );
    assert_eq!(
        diff["waits"][2],
        json!({"kind": "collective", "base_ns": 10_000, "new_ns": 80_000, "change_ns": 70_000})
    );
}

#[test]
fn comm_has_sizes_and_collectives_and_draws_many_ranks_in_blocks() {
    let comm = result("comm", &sample());
    assert_eq!(fields(&comm["sizes"], &["up_to_bytes", "messages"]), json!([[64, 5], [1024, 5]]));
    assert_eq!(
        fields(&comm["collectives"], &["kind", "calls"]),
        json!([["all_reduce", 40], ["barrier", 28]])
    );
    assert_contains(&proftool!("comm", sample()).success(), &["0 · ██· ·\n1 · · · ·\n2 · · · ▒▒\n"]);

    let ring = Vec::from_iter((1..=100).map(|next| format!("MPI_Send@0-1/send:{}:0", next % 100)));
    assert_contains(
        &proftool!("comm", mpi_trace(&ring, &[]).path()).success(),
        &["in blocks of 4 ranks", "80 more"],
    );
}
