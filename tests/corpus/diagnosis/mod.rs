//! The diagnosis of real runs, against what is known of them.

mod cases;
mod comparing;
mod devices;

use std::collections::{BTreeMap, VecDeque};

use proftool_tests::listing::{event_lines, otf2_print};
use proftool_tests::{corpus, proftool};
use serde_json::Value;

fn result(command: &str, sample: &str) -> Value {
    proftool!(command, corpus(sample), "--format", "json").json()
}

fn late_ranks(summary: &Value) -> Vec<u64> {
    let findings = summary["findings"].as_array().unwrap().iter();
    findings
        .filter(|finding| finding["kind"] == "late_rank")
        .map(|finding| finding["rank"].as_u64().unwrap())
        .collect()
}

#[test]
fn the_head_of_a_chain_of_late_senders_is_blamed_alone() {
    assert_eq!(late_ranks(&result("summary", "otf2/scorep-late-sender")), [0]);
}

#[test]
fn rank_7_of_the_dlrm_run_is_named_first() {
    let first = &result("summary", "chrome/dlrm-8rank")["findings"][0];
    assert_eq!(
        (&first["kind"], &first["rank"], &first["late_ns"]),
        (&"late_rank".into(), &7.into(), &7_624_000.into())
    );
}

#[test]
fn the_gap_between_pipeline_stages_is_no_slow_rank() {
    let sample = "ascend/torch_npu/4rank-pp2-dp2";
    assert_eq!(late_ranks(&result("summary", sample)), [0u64; 0]);
    assert!(result("waits", sample)["matched_collectives"].as_u64().unwrap() > 0);
}

#[test]
fn a_table_of_eight_ranks_names_the_one_that_communicates_least() {
    assert_eq!(late_ranks(&result("summary", "ascend/loose/cluster_step_trace_time_8rank.csv")), [1]);
}

/// The text of a field of a listed event, up to the next comma.
fn field<'a>(fields: &'a str, name: &str) -> &'a str {
    fields.split_once(name).map_or("", |(_, rest)| rest.split(',').next().unwrap())
}

/// Works the waiting out from `otf2-print`, in ticks: for late senders, and in barriers and all-reduces.
/// It serves runs whose receives complete in the order of posting, and whose main threads alone call MPI.
fn listed_waiting(listing: &str) -> [u64; 2] {
    let mut entered: BTreeMap<_, Vec<u64>> = BTreeMap::new();
    let mut sends: BTreeMap<_, VecDeque<u64>> = BTreeMap::new();
    let mut receives = Vec::new();
    let mut collectives: BTreeMap<_, BTreeMap<u64, Vec<u64>>> = BTreeMap::new();
    for line in event_lines(listing) {
        let (here, open) = (line.location, entered.entry(line.location).or_default());
        let enter = open.last().copied().unwrap_or(0);
        let peer = |name| field(line.fields, name).rsplit(['<', '>']).nth(1).unwrap().parse::<u64>().unwrap();
        let (comm, tag) = (field(line.fields, "Communicator: "), field(line.fields, "Tag: "));
        match (line.name, field(line.fields, "Operation: ")) {
            ("ENTER", _) => open.push(line.time),
            ("LEAVE", _) => _ = open.pop(),
            ("MPI_SEND" | "MPI_ISEND", _) => {
                sends.entry((here, peer("Receiver: "), comm, tag)).or_default().push_back(enter)
            }
            ("MPI_RECV" | "MPI_IRECV", _) => receives.push(((peer("Sender: "), here, comm, tag), enter)),
            ("MPI_COLLECTIVE_END", "BARRIER" | "ALLREDUCE") => {
                collectives.entry(comm).or_default().entry(here).or_default().push(enter);
            }
            _ => {}
        }
    }
    let mut by_call: BTreeMap<_, u64> = BTreeMap::new();
    for (channel, enter) in receives {
        let wait = sends.get_mut(&channel).unwrap().pop_front().unwrap().saturating_sub(enter);
        by_call.entry((channel.1, enter)).and_modify(|longest| *longest = wait.max(*longest)).or_insert(wait);
    }
    let in_collectives = collectives.values().flat_map(|members| {
        let last = |index: usize| members.values().map(|enters| enters[index]).max().unwrap();
        members
            .values()
            .flat_map(move |enters| enters.iter().enumerate().map(move |(index, enter)| last(index) - enter))
    });
    [by_call.values().sum(), in_collectives.sum()]
}

#[test]
fn waits_agree_with_figures_worked_out_from_the_listing() {
    for name in [
        "scorep-late-sender",
        "scorep-pingpong",
        "scorep-mpi-omp-16",
        "scorep-mpi-omp-cuda",
        "scorep-cloverleaf-openacc",
    ] {
        let sample = format!("otf2/{name}");
        let anchor = proftool_otf2::find_anchor(corpus(&sample)).unwrap();
        let ticks_per_second: f64 =
            field(&otf2_print(&["-G"], &anchor), "Ticks per Seconds: ").parse().unwrap();
        let waits = result("waits", &sample);
        let sum = |field: &str, calls: &[&str]| -> f64 {
            let rows = waits["regions"].as_array().unwrap().iter();
            let rows = rows.filter(|row| calls.is_empty() || calls.iter().any(|call| row["name"] == *call));
            rows.map(|row| row[field].as_f64().unwrap()).sum()
        };
        let ours = [sum("late_sender_ns", &[]), sum("collective_ns", &["MPI_Barrier", "MPI_Allreduce"])];
        for (ours, ticks) in ours.into_iter().zip(listed_waiting(&otf2_print(&[], &anchor))) {
            let expected = ticks as f64 * 1e9 / ticks_per_second;
            assert!(
                (ours - expected).abs() <= 100.0 + 1e-4 * expected,
                "{name}: {ours} ns against {expected}"
            );
        }
    }
}
