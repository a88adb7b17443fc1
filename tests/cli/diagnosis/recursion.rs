//! Runs in which nearly every call has a path of its own.

use proftool_otf2::{CollectiveOp, CommRef, Event, EventWriter, WriteOptions};
use proftool_tests::proftool;
use serde_json::json;
use tempfile::TempDir;

use super::{faults, fields, result};

const ROUNDS: u64 = 20;
const DEPTH: u64 = 1500;
/// Each call of the recursion takes 1 µs on the way in, and as long on the way out.
const SEARCH_NS: u64 = 2000 * DEPTH;
const LEAF_NS: [u64; 3] = [1_000_000, 4_000_000, 1_000_000];

/// In each round `search` goes down a tree at random, to a `leaf` that takes longer on rank 1.
fn tree_search() -> TempDir {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let mut archive = WriteOptions::new().create(folder.path().join("traces.otf2")).unwrap();
    let [search, left, right, leaf, reduce] =
        ["search", "left", "right", "leaf", "MPI_Allreduce"].map(|name| archive.region(name).unwrap());
    let write = |leaf_ns| {
        let process = archive.process("rank").unwrap();
        let mut thread = archive.thread("main", process).unwrap();
        for round in 0..ROUNDS {
            let [mut now, end] = [round, round + 1].map(|round| round * (SEARCH_NS + LEAF_NS[1] + 1000));
            let mut calls = vec![search];
            calls.extend((1..DEPTH).map(|_| if random.bool() { left } else { right }));
            for &call in &calls {
                thread.enter(now, call).unwrap();
                now += 1000;
            }
            thread.enter(now, leaf).unwrap();
            now += leaf_ns;
            thread.leave(now, leaf).unwrap();
            for &call in calls.iter().rev() {
                now += 1000;
                thread.leave(now, call).unwrap();
            }
            let (operation, comm) = (CollectiveOp::ALLREDUCE, CommRef(0));
            thread.enter(now, reduce).unwrap();
            thread
                .write(end, Event::MpiCollectiveEnd { operation, comm, root: u32::MAX, sent: 8, received: 8 })
                .unwrap();
            thread.leave(end, reduce).unwrap();
        }
        thread
    };
    let threads = LEAF_NS.map(write);
    archive.mpi_world(threads.iter().map(EventWriter::location)).unwrap();
    drop(threads);
    archive.finish().unwrap();
    folder
}

#[test]
fn too_many_paths_are_compared_by_region_and_that_is_said() {
    let trace = tree_search();
    let extra_ns = ROUNDS * (LEAF_NS[1] - LEAF_NS[0]);
    let found = faults(trace.path());
    assert_eq!(fields(&found, &["kind", "ranks", "region"]), json!([["late_rank", [1], "leaf"]]));
    assert!(found[0]["gain_ns"].as_u64().unwrap().abs_diff(extra_ns) < extra_ns / 50, "{found}");
    assert_eq!(result("waits", trace.path())["notes"][0]["kind"], "many_call_paths");
    let [one, two] =
        ["--threads=1", "--threads=2"].map(|threads| proftool!("summary", trace.path(), threads).success());
    assert_eq!(one, two);
}

#[test]
fn a_scaled_region_still_has_all_that_it_calls() {
    let run =
        proftool!("what-if", tree_search().path(), "--region=search", "--factor=0", "--format=json").json();
    assert_eq!(run["predicted_ns"], ROUNDS * 1000);
}
