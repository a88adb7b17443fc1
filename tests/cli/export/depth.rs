//! A recursion far deeper than a thread's stack.

use std::fs;
use std::path::{Path, PathBuf};

use proftool_otf2::{CommRef, Event, WriteOptions};
use proftool_tests::{assert_contains, named, problem_kinds, proftool};

use super::{convert, result};

const DEPTH: u64 = 100_000;

/// `f` calls itself, with `step` ns and a message before each call and `step` ns after it. The innermost
/// call is `leaf`, which takes 7 ns.
fn recursion(folder: &Path, step: u64) -> PathBuf {
    let mut archive = WriteOptions::new().create(folder.join("deep/traces.otf2")).unwrap();
    let [f, leaf] = ["f", "leaf"].map(|name| archive.region(name).unwrap());
    let process = archive.process("rank").unwrap();
    let mut thread = archive.thread("main", process).unwrap();
    for level in 0..DEPTH {
        thread.enter(step * level, f).unwrap();
        if step > 0 {
            thread
                .write(step * level, Event::MpiSend { receiver: 0, comm: CommRef(0), tag: 0, length: 1 })
                .unwrap();
        }
    }
    thread.enter(step * DEPTH, leaf).and_then(|()| thread.leave(step * DEPTH + 7, leaf)).unwrap();
    (1..=DEPTH).for_each(|level| thread.leave(step * (DEPTH + level) + 7, f).unwrap());
    let location = thread.location();
    thread.finish().unwrap();
    archive.mpi_world([location]).unwrap();
    archive.finish().unwrap()
}

#[test]
fn timelines_and_datasets_keep_every_level_of_calls_with_one_extent() {
    let folder = tempfile::tempdir().unwrap();
    let mut trace = recursion(folder.path(), 0);
    assert!(convert(&trace, folder.path().join("a.pftrace")).metadata().unwrap().len() < 50 * DEPTH);
    for name in ["a.parquet", "b.json", "c.otf2"] {
        trace = convert(&trace, folder.path().join(name));
    }
    let regions = &result("profile", &trace, &[])["regions"];
    assert_eq!([&named(regions, "f")["calls"], &named(regions, "leaf")["exclusive_ns"]], [DEPTH, 7]);
}

#[test]
fn stacks_are_cut_in_the_middle_and_lose_no_time() {
    let folder = tempfile::tempdir().unwrap();
    let trace = recursion(folder.path(), 1);
    for output in ["a.folded", "a.svg", "a.pb.gz"].map(|name| folder.path().join(name)) {
        let written = proftool!("convert", trace, "-o", output, "--format", "json").json();
        assert_eq!(problem_kinds(&written), ["deep_calls"]);
        assert!(output.metadata().unwrap().len() < 2_000_000);
    }
    let folded = fs::read_to_string(folder.path().join("a.folded")).unwrap();
    let times = folded.lines().map(|line| line.rsplit_once(' ').unwrap().1.parse::<u64>().unwrap());
    assert_eq!(times.sum::<u64>(), 2 * DEPTH + 7);
    assert_eq!(folded.lines().last(), Some(&*format!("{}leaf 7", "f;".repeat(1024))));
}

#[test]
fn the_messages_of_nested_short_calls_stay() {
    let folder = tempfile::tempdir().unwrap();
    let (trace, output) = (recursion(folder.path(), 1), folder.path().join("a.parquet"));
    let written =
        proftool!("convert", trace, "-o", output, "--min-duration", "200us", "--format", "json").json();
    assert_eq!([&written["calls"], &written["short_calls"]], [4, DEPTH - 3]);
    assert_eq!(result("comm", &output, &[])["links"][0]["messages"], DEPTH);
}

#[test]
fn a_report_stays_small() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("a.html");
    proftool!("report", recursion(folder.path(), 1), "-o", page).success();
    let html = fs::read_to_string(page).unwrap();
    assert!(html.len() < 5_000_000);
    assert_contains(&html, &[r#""callCount":100001"#, r#""total":200007"#]);
}
