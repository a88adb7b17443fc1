//! Replay of communication that does not block, against the time that the changed run takes by its script.

use proftool_tests::proftool;
use serde_json::json;

use super::script::mpi_trace;
use super::{micros, result, verdict};

/// In microseconds, with `work` halved on rank 1.
fn predicted(trace: &std::path::Path) -> serde_json::Value {
    let answer =
        proftool!("what-if", trace, "--region=work", "--factor=0.5", "--on=1", "--format=json").json();
    json!(answer["predicted_ns"].as_u64().unwrap() / 1000)
}

#[test]
fn a_collective_that_does_not_block_goes_on_behind_other_work() {
    // It ends 100 µs after its last posting, and each rank has that much other work.
    let rank = |work: u32| {
        format!(
            "work@0-{work} MPI_I@{work}-{work}/start:1 other@{work}-{0} MPI_Wait@{0}-500/all:0:1",
            work + 100
        )
    };
    assert_eq!(predicted(mpi_trace(&[rank(200), rank(400)], &[]).path()), 300);
}

#[test]
fn polling_is_waiting_unless_there_is_work_between_the_polls() {
    let run = |between: &str| {
        let poll = |at: u32| {
            format!("MPI_Test@{at}-{} ", at + 1) + &between.replace("T", &format!("{}-{}", at + 1, at + 10))
        };
        let polls = Vec::from_iter((200..400).step_by(10).map(poll)).join(" ");
        let receiver = format!("work@0-200 MPI_Irecv@200-200/post:1 {polls} MPI_Test@400-401/recv:1:0:1");
        mpi_trace(&[&*receiver, "work@0-400 MPI_Send@400-401/send:0:0"], &[])
    };
    let polling = run("");
    assert_eq!(micros(&result("waits", polling.path())["ranks"], "late_sender_ns"), [200, 0]);
    assert_eq!((predicted(polling.path()), verdict(polling.path())), (json!(201), json!([["late_rank", 1]])));
    assert_eq!(predicted(run("other@T").path()), 401);
}
