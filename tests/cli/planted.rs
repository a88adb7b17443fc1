//! The figures of `planted-imbalance`, against the faults that were planted in it.

use std::path::PathBuf;

use proftool_tests::{assert_contains, data, named, problem_kinds, proftool};
use serde_json::Value;

pub(crate) fn sample() -> PathBuf {
    data("otf2/planted-imbalance")
}

pub(crate) fn ms(ns: &Value) -> String {
    format!("{:.1}", ns.as_f64().unwrap() / 1e6)
}

#[test]
fn info_counts_events_by_location() {
    let info = proftool!("info", sample(), "--format", "json").json();
    assert_eq!((&info["format"], &info["events"]), (&"otf2".into(), &440.into()));
    assert_eq!(ms(&info["duration_ns"]), "2015.5");
    let locations = info["locations"].as_array().unwrap();
    let counts: Vec<_> = locations
        .iter()
        .map(|row| (row["rank"].as_u64().unwrap(), row["events"].as_u64().unwrap()))
        .collect();
    assert_eq!(counts, [(0, 115), (1, 105), (2, 105), (3, 115)]);
    assert!(problem_kinds(&info).is_empty());
}

#[test]
fn region_times_by_rank_are_the_listed_ones() {
    let profile = proftool!("profile", sample(), "--per-rank", "--format", "json").json();
    let times = |name: &str| -> Vec<_> {
        let rows = profile["per_rank"].as_array().unwrap().iter().filter(|row| row["name"] == name);
        rows.map(|row| format!("{}: {}", row["rank"], ms(&row["exclusive_ns"]))).collect()
    };
    assert_eq!(times("compute"), ["0: 501.4", "1: 501.2", "2: 1501.0", "3: 504.1"]);
    assert_eq!(times("prepare"), ["0: 500.7", "3: 500.5"]);
    assert_eq!(times("MPI_Allreduce"), ["0: 1000.2", "1: 1000.4", "2: 0.4", "3: 997.5"]);

    let compute = named(&profile["regions"], "compute");
    assert_eq!(["min_ns", "mean_ns", "max_ns"].map(|key| ms(&compute[key])), ["501.2", "751.9", "1501.0"]);
    assert_eq!((&compute["calls"], &compute["max_rank"]), (&40.into(), &2.into()));
    assert_eq!(named(&profile["regions"], "prepare")["min_ns"], 0);
}

#[test]
fn the_summary_blames_rank_2_first() {
    let summary = proftool!("summary", sample(), "--format", "json").json();
    let first = &summary["findings"][0];
    assert_eq!(
        (&first["kind"], &first["rank"], &first["region"]),
        (&"late_rank".into(), &2.into(), &"compute".into())
    );
    assert_eq!(summary["findings"][1]["ranks"], serde_json::json!([0]));
    assert_eq!(first["wait_region"], "MPI_Allreduce");
    assert_eq!(first["waited_ns"].as_u64().unwrap() / 1_000_000, (994.1 + 983.3 + 988.7) as u64);
    assert_eq!((&summary["messages"], &summary["message_bytes"]), (&10.into(), &(5120 + 320).into()));
    assert_contains(
        &proftool!("summary", sample()).success(),
        &["Rank 2 holds up the other 3 ranks for 998.3 ms", "3.0x the others' time in `compute`", "4 ranks"],
    );
}

#[test]
fn the_tree_puts_everything_under_main() {
    let profile = proftool!("profile", sample(), "--tree", "--format", "json").json();
    let tree = profile["tree"].as_array().unwrap();
    assert_eq!((tree.len(), &tree[0]["name"], &tree[0]["parent"]), (7, &"main".into(), &Value::Null));
    for path in tree {
        assert_eq!(
            path["exclusive_ns"],
            named(&profile["regions"], path["name"].as_str().unwrap())["exclusive_ns"]
        );
    }
    assert!(tree[1..].iter().all(|path| path["parent"] == 0 && path["depth"] == 1));
}

#[test]
fn ranks_can_be_selected() {
    let profile = proftool!("profile", sample(), "--rank", "0-1,3", "--format", "json").json();
    assert_eq!(ms(&named(&profile["regions"], "compute")["max_ns"]), "504.1");
    assert_contains(&proftool!("profile", sample(), "--rank", "9").error(), &["no rank 9", "ranks 0 to 3"]);
    assert_contains(&proftool!("profile", sample(), "--step", "1").error(), &["no steps"]);
}

#[test]
fn a_window_cuts_the_regions_that_cross_it() {
    // Rank 2 works through the first 150 ms, and the others wait for it from 50 ms on.
    let profile =
        proftool!("profile", sample(), "--start", "60ms", "--end", "0.14s", "--format", "json").json();
    let inclusive = |name| named(&profile["regions"], name)["inclusive_ns"].as_u64().unwrap();
    assert_eq!(
        ["main", "compute", "MPI_Allreduce"].map(inclusive),
        [4, 1, 3].map(|ranks| ranks * 80_000_000)
    );
    assert_eq!(profile["regions"].as_array().unwrap().len(), 3);
    assert!(problem_kinds(&profile).is_empty());

    let beyond = proftool!("info", sample(), "--start", "1h", "--format", "json").json();
    assert_eq!((&beyond["events"], problem_kinds(&beyond)), (&0.into(), vec!["empty_selection"]));
    assert_contains(&proftool!("info", sample(), "--start", "2s", "--end", "1s").error(), &["after the end"]);
}
