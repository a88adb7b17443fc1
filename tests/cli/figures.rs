//! The definitions of the figures, on small traces whose answers can be worked out by hand.

use std::process::Command;

use proftool_otf2::*;
use proftool_tests::{binary, named, problem_kinds, proftool, run};
use proftool_trace::{Batch, Direction, LocationId, Pass, Selection, Wants};
use serde_json::{Value, json};

/// One rank for each script. Its words are `+region@time` to enter and `-region@time` to leave.
fn trace(
    scripts: &[&str],
    mut finish: impl FnMut(&mut ArchiveWriter, &mut EventWriter),
) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut archive = WriteOptions::new().create(folder.path().join("traces.otf2")).unwrap();
    let mut ranks = Vec::new();
    for script in scripts {
        let process = archive.process("rank").unwrap();
        let mut thread = archive.thread("main", process).unwrap();
        for word in script.split_whitespace() {
            let (name, time) = word[1..].split_once('@').unwrap();
            let (region, time) = (archive.region(name).unwrap(), time.parse().unwrap());
            if word.starts_with('+') { thread.enter(time, region) } else { thread.leave(time, region) }
                .unwrap();
        }
        finish(&mut archive, &mut thread);
        ranks.push(thread.location());
    }
    // In reverse, so that ranks cannot be mistaken for ids.
    archive.mpi_world(ranks.into_iter().rev()).unwrap();
    archive.finish().unwrap();
    folder
}

fn profile(script: &str) -> Value {
    proftool!("profile", trace(&[script], |_, _| {}).path(), "--tree", "--format", "json").json()
}

fn figures(profile: &Value, name: &str) -> [u64; 3] {
    ["calls", "inclusive_ns", "exclusive_ns"]
        .map(|key| named(&profile["regions"], name)[key].as_u64().unwrap())
}

#[test]
fn a_recursive_region_counts_its_outermost_call_only() {
    let profile = profile("+f@0 +g@10 +f@20 -f@50 -g@70 -f@100 +f@200 -f@205");
    assert_eq!([figures(&profile, "f"), figures(&profile, "g")], [[3, 105, 75], [1, 60, 30]]);
    let tree: Vec<_> = profile["tree"]
        .as_array()
        .unwrap()
        .iter()
        .map(|path| json!([path["name"], path["inclusive_ns"]]))
        .collect();
    assert_eq!(tree, [json!(["f", 105]), json!(["g", 60]), json!(["f", 30])]);
}

#[test]
fn broken_nesting_is_repaired_and_named() {
    let open = profile("+main@0 +f@10 +g@20 -g@30");
    assert_eq!((figures(&open, "f"), problem_kinds(&open)), ([1, 20, 10], vec!["enter_without_leave"]));
    let crossed = profile("+main@0 +f@10 -main@30 -f@40");
    assert_eq!((figures(&crossed, "f"), problem_kinds(&crossed)), ([1, 20, 20], vec!["misnested_leave"]));
    let stray = profile("+main@0 -f@10 -main@30");
    assert_eq!((figures(&stray, "main"), problem_kinds(&stray)), ([1, 30, 30], vec!["leave_without_enter"]));
}

#[test]
fn a_very_deep_trace_does_not_overflow_the_stack() {
    let profile = profile(&("+f@1 ".repeat(30_000) + &"-f@9 ".repeat(30_000)));
    assert_eq!((figures(&profile, "f"), &profile["tree"][29_999]["depth"]), ([30_000, 8, 8], &json!(29_999)));
}

#[test]
fn every_analysis_takes_very_deep_calls_in_little_memory() {
    let script = ["+f@1 +MPI_Recv@1 ", "-MPI_Recv@9 -f@9 "].map(|calls| calls.repeat(50_000)).concat();
    let folder = trace(&[&script], |_, _| {});
    for words in ["summary", "breakdown", "waits", "comm", "critical-path", "profile --tree", "diff ."] {
        let capped = format!("ulimit -v 1000000 && exec \"$0\" {words} . --threads 2");
        run(Command::new("sh").args(["-c", &capped]).arg(binary()).current_dir(&folder)).success();
    }
}

#[test]
fn a_finding_needs_work_out_of_balance_and_names_the_world_rank() {
    let findings = |scripts: &[&str]| {
        let summary = proftool!("summary", trace(scripts, |_, _| {}).path(), "--format", "json").json();
        summary["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|f| json!([f["kind"], f["rank"], f["region"], f["cost_ns"]]))
            .collect::<Vec<_>>()
    };
    let slow = "+f@0 -f@900 +MPI_Barrier@900 -MPI_Barrier@1000";
    assert_eq!(
        findings(&[slow, "+f@0 -f@100 +MPI_Barrier@100 -MPI_Barrier@1000"]),
        [json!(["late_rank", 1, "f", 800])]
    );
    assert_eq!(findings(&[slow, "+f@0 -f@100"]), [json!(["imbalance", 1, "f", 800])]);
    assert!(findings(&[slow, "+f@0 -f@880 +MPI_Barrier@880 -MPI_Barrier@1000"]).is_empty());
}

#[test]
fn counters_are_charged_to_the_running_region() {
    let folder = trace(&[""], |archive, thread| {
        let [outer, inner] = ["outer", "inner"].map(|name| archive.region(name).unwrap());
        let (id, name, metric) = (MetricMemberRef(0), archive.string("cycles").unwrap(), MetricRef(0));
        archive
            .define(def::MetricMember { id, name, base: Base::DECIMAL, exponent: 3, ..Default::default() })
            .unwrap();
        archive.define(def::MetricClass { id: metric, members: vec![id], ..Default::default() }).unwrap();
        let edges = [
            Event::Enter { region: outer },
            Event::Enter { region: inner },
            Event::Leave { region: inner },
            Event::Leave { region: outer },
        ];
        for (time, (reading, edge)) in (0..).zip([500, 510, 540, 545].into_iter().zip(edges)) {
            thread.write(time, Event::Metric { metric, values: &[MetricValue::U64(reading)] }).unwrap();
            thread.write(time, edge).unwrap();
        }
    });
    let profile = proftool!("profile", folder.path(), "--format", "json").json();
    assert_eq!(
        named(&profile["regions"], "outer")["counters"],
        json!({"cycles": {"inclusive": 45_000, "exclusive": 15_000}})
    );
}

#[test]
fn calling_contexts_count_as_enters_and_leaves() {
    let folder = trace(&[""], |archive, thread| {
        let (context, region) = (CallingContextRef(7), archive.region("sampled").unwrap());
        archive.define(def::CallingContext { id: context, region, ..Default::default() }).unwrap();
        thread.write(10, Event::CallingContextEnter { context, unwind_distance: 2 }).unwrap();
        thread.write(35, Event::CallingContextLeave { context }).unwrap();
    });
    assert_eq!(
        figures(&proftool!("profile", folder.path(), "--format", "json").json(), "sampled"),
        [1, 25, 25]
    );
}

#[test]
fn two_thousand_locations_need_few_open_files() {
    let folder = trace(&["+f@0 -f@5"; 2000], |_, _| {});
    let limited = |arguments: &[&str]| {
        run(Command::new("sh")
            .args(["-c", "ulimit -n 256 && exec \"$@\"", "sh"])
            .arg(binary())
            .args(arguments)
            .arg(folder.path()))
    };
    assert_eq!(figures(&limited(&["profile", "--format=json"]).json(), "f"), [2000, 10_000, 10_000]);
    assert_eq!(limited(&["otf2", "print"]).success().lines().count(), 5 + 4000);
}

/// Lists the peers of all messages.
struct Peers;

impl Pass for Peers {
    type State = Vec<(Direction, Option<u32>, u64)>;
    type Output = Self::State;

    fn wants(&self) -> Wants {
        Wants::MESSAGES
    }

    fn begin(&self, _: LocationId) -> Self::State {
        Vec::new()
    }

    fn consume(&self, peers: &mut Self::State, batch: &Batch) {
        peers.extend(batch.messages().iter().map(|message| (message.direction, message.peer, message.bytes)));
    }

    fn finish(&self, peers: Self::State) -> Self::Output {
        peers
    }

    fn merge(&self, left: Self::Output, right: Self::Output) -> Self::Output {
        [left, right].concat()
    }
}

#[test]
fn ranks_in_split_communicators_become_world_ranks() {
    let halo =
        proftool_parsers::open(&[proftool_tests::data("otf2/eztrace-halo")], &Default::default(), &|_, _| {})
            .unwrap();
    let mut peers = proftool_trace::run(&*halo, &Selection::default(), &Peers, &|_, _| {}).unwrap().output;
    peers.retain(|&(.., bytes)| bytes == 100);
    let (send, receive) = (Direction::Send, Direction::Receive);
    assert_eq!(
        peers,
        [(send, Some(2), 100), (send, Some(3), 100), (receive, Some(0), 100), (receive, Some(1), 100)]
    );
}
