//! The values that were planted in the sample archives.

use proftool_tests::{data, problem_kinds};
use serde_json::{Value, json};

use super::{fields, result, verdict};
use crate::planted::{ms, sample};

fn column(rows: &Value, field: &str) -> Vec<String> {
    rows.as_array().unwrap().iter().map(|row| ms(&row[field])).collect()
}

#[test]
fn waits_are_the_listed_ones_and_the_control_pair_has_none() {
    let waits = result("waits", &sample());
    assert_eq!(column(&waits["ranks"], "late_sender_ns"), ["0.0", "500.6", "0.0", "0.0"]);
    assert_eq!(
        (&waits["ranks"][3]["late_sender_ns"], &waits["ranks"][2]["late_receiver_ns"]),
        (&json!(0), &json!(0))
    );
    let allreduce = waits["regions"].as_array().unwrap().iter().filter(|row| row["name"] == "MPI_Allreduce");
    let mut allreduce: Vec<_> =
        allreduce.map(|row| format!("{}: {}", row["rank"], ms(&row["collective_ns"]))).collect();
    allreduce.sort();
    assert_eq!(allreduce, ["0: 994.1", "1: 983.3", "3: 988.7"]);
    assert_eq!(verdict(&sample()), json!([["late_rank", 2], ["late_rank", 0]]));
}

#[test]
fn the_breakdown_and_its_efficiencies_are_the_listed_ones() {
    let breakdown = result("breakdown", &sample());
    assert_eq!(column(&breakdown["ranks"], "compute_ns"), ["1002.1", "501.2", "1501.0", "1004.7"]);
    let efficiency = |name: &str| format!("{:.3}", breakdown["efficiency"][name].as_f64().unwrap());
    assert_eq!(["load_balance", "communication", "parallel"].map(efficiency), ["0.668", "0.745", "0.497"]);
}

#[test]
fn the_critical_path_runs_through_the_slow_ranks_work() {
    let path = result("critical-path", &sample());
    let first = &path["regions"][0];
    assert_eq!(
        (&first["name"], &first["rank"], ms(&first["time_ns"])),
        (&json!("compute"), &json!(2), "1501.0".into())
    );
    assert_eq!((&path["regions"][1]["name"], ms(&path["length_ns"])), (&json!("prepare"), "2015.5".into()));
}

#[test]
fn links_have_the_listed_bytes_in_world_ranks() {
    let links =
        |trace: &str| fields(&result("comm", &data(trace))["links"], &["from", "to", "messages", "bytes"]);
    assert_eq!(links("otf2/planted-imbalance"), json!([[0, 1, 5, 5120], [2, 3, 5, 320]]));
    let ring =
        (0..4).flat_map(|rank| [[rank, (rank + 1) % 4, 20, 20 * 2048], [rank, (rank + 3) % 4, 20, 20 * 512]]);
    let mut expected: Vec<_> = ring.chain([[0, 2, 1, 100], [1, 3, 1, 100]]).collect();
    expected.sort_unstable();
    assert_eq!(links("otf2/eztrace-halo"), json!(expected));
}

#[test]
fn sends_whose_completion_eztrace_leaves_out_are_counted() {
    let waits = result("waits", &data("otf2/eztrace-halo"));
    assert!(
        fields(&waits["problems"], &["kind", "count"])
            .as_array()
            .unwrap()
            .contains(&json!(["unmatched_messages", 160]))
    );
}

#[test]
fn a_skewed_clock_is_corrected_and_named() {
    let trace = data("otf2/eztrace-planted-skewed");
    let waits = result("waits", &trace);
    let ms = |rank: usize, field: &str| waits["ranks"][rank][field].as_i64().unwrap() / 1_000_000;
    assert!((498..=503).contains(&ms(1, "late_sender_ns")));
    assert!((1..4).all(|rank| (59..=68).contains(&(ms(0, "clock_offset_ns") - ms(rank, "clock_offset_ns")))));
    assert!(
        problem_kinds(&waits).contains(&"clock_skew") && !problem_kinds(&waits).contains(&"impossible_order")
    );
    assert_eq!(verdict(&trace), json!([["late_rank", 2], ["late_rank", 0]]));
}
