//! The ways in which work can be uneven, each with its own verdict. Times are microseconds.

use proftool_tests::assert_contains;
use serde_json::{Value, json};

use super::script::mpi_trace;
use super::{faults, fields, micros};

/// The faults of ten rounds, in which each rank makes the calls of `work(rank, round)` and then waits for all.
fn faults_of(ranks: u64, work: impl Fn(u64, u64) -> Vec<(String, u64)>) -> Value {
    let (mut scripts, mut start) = (vec![String::new(); ranks as usize], 0);
    for round in 0..10 {
        let length = |rank| work(rank, round).iter().map(|(_, length)| length).sum::<u64>();
        let end = start + (0..ranks).map(length).max().unwrap() + 1;
        for (rank, script) in (0..).zip(&mut scripts) {
            let mut now = start;
            for (name, length) in work(rank, round) {
                *script += &format!("{name}@{now}-{} ", now + length);
                now += length;
            }
            *script += &format!("MPI_A@{now}-{end}/all ");
        }
        start = end;
    }
    faults(mpi_trace(&scripts, &[]).path())
}

fn one(name: &str, length: u64) -> Vec<(String, u64)> {
    vec![(name.into(), length)]
}

#[track_caller]
fn assert_says(faults: &Value, parts: &[&str]) {
    assert_contains(faults[0]["text"].as_str().unwrap(), parts);
}

#[test]
fn ranks_that_are_slower_in_every_region_are_said_to_be() {
    // Each of the two is slowest in another region.
    let found = faults_of(8, |rank, _| {
        let length = |region| if [2, 5].contains(&rank) { 150 + u64::from(region == rank) } else { 100 };
        (0..20).map(|region| (format!("phase{region}"), length(region))).collect()
    });
    assert_eq!(fields(&found, &["kind", "ranks"]), json!([["late_rank", [2, 5]]]));
    assert_says(&found, &["slower in several regions", "1.5x", "against 20.00 ms"]);
    assert_eq!(micros(&found, "gain_ns"), [10_010]);
}

#[test]
fn a_rank_that_is_slow_twice_wins_both_delays_and_jitter_is_not_counted() {
    let length = |rank, round| match (rank, round) {
        (1, 3 | 7) => 5000,
        (1, _) => 1002,
        _ => 1000,
    };
    let found = faults_of(4, |rank, round| one("work", length(rank, round)));
    assert_says(&found, &["Rank 1 holds up", "late twice"]);
    assert_eq!(micros(&found, "gain_ns"), [8016]);
}

#[test]
fn slow_ranks_that_hide_each_other_say_what_all_fixes_win() {
    let found = faults_of(6, |rank, _| one("work", [500, 1300, 500, 500, 1000, 500][rank as usize]));
    assert_says(&found, &["would win only 3.000 ms", "Fixing all the slow ranks would win 8.000 ms"]);
}

#[test]
fn one_rank_with_little_work_does_not_make_the_others_take_turns() {
    let found = faults_of(8, |rank, round| {
        one("work", if rank == 3 { 200 } else { 1000 + u64::from(rank == round) })
    });
    assert_eq!(fields(&found, &["kind", "ranks", "region"]), json!([["light_ranks", [], "work"]]));
    assert_says(&found, &["2.000 ms on rank 3"]);
    assert!(micros(&found, "gain_ns")[0].abs_diff(1000) <= 10, "{found}");
}

#[test]
fn the_heavier_of_two_coupled_models_is_named_with_all_its_ranks() {
    let coupled =
        |sea| {
            faults_of(6, |rank, round| {
                if rank < 3 { one("air", 900 + u64::from(rank == round / 6)) } else { one("sea", sea) }
            })
        };
    for sea in [300, 450, 700] {
        assert_eq!(
            fields(&coupled(sea), &["kind", "ranks", "region"]),
            json!([["late_rank", [0, 1, 2], "air"]])
        );
    }
    assert_eq!(coupled(890), json!([]));
}

/// Three workers fetch twenty tasks each. All take 100, but for the last of rank 2.
fn farm(last: u64) -> Value {
    let (mut scripts, mut served) = (vec![String::new(); 4], 0);
    let mut fetch = |scripts: &mut [String], rank: usize, now: u64| {
        scripts[rank] += &format!("MPI_Send@{now}-{0}/send:0:0 MPI_Recv@{0}-{1}/recv:0:1 ", now + 1, now + 2);
        scripts[0] +=
            &format!("MPI_Recv@{served}-{0}/recv:{rank}:0 MPI_Send@{0}-{1}/send:{rank}:1 ", now + 1, now + 2);
        served = now + 2;
    };
    for (task, rank) in (0..20).flat_map(|task| (1..4).map(move |rank| (task, rank))) {
        let start = 102 * task + 2 * rank as u64;
        fetch(&mut scripts, rank, start);
        scripts[rank] +=
            &format!("task@{}-{} ", start + 2, start + 2 + if (task, rank) == (19, 2) { last } else { 100 });
    }
    let ends = [(1, 2042), (3, 2046), (2, 1944 + last)];
    ends.into_iter().for_each(|(rank, now)| fetch(&mut scripts, rank, now));
    for (rank, now) in ends.into_iter().chain([(0, 1944 + last)]) {
        scripts[rank] += &format!("MPI_Finalize@{}-{} ", now + 2, 1950 + last);
    }
    faults(mpi_trace(&scripts, &[]).path())
}

#[test]
fn a_farm_that_ends_with_one_long_task_names_it_and_no_rank() {
    assert_eq!(fields(&farm(2000), &["kind", "ranks", "region"]), json!([["long_task", [], "task"]]));
    assert_eq!(farm(400), json!([]));
}

#[test]
fn a_slow_node_is_one_finding_whichever_of_its_regions_is_the_largest() {
    for regions in [2, 3, 5] {
        let found = faults_of(8, |rank, _| {
            let length =
                |region| if rank >= 4 { 1300 + 8 * u64::from(region == rank % regions) } else { 1000 };
            (0..regions).map(|region| (format!("phase{region}"), length(region))).collect()
        });
        assert_eq!(fields(&found, &["kind", "ranks"]), json!([["late_rank", [4, 5, 6, 7]]]), "{regions}");
        assert!(micros(&found, "gain_ns")[0].abs_diff(3000 * regions as i64) <= 100, "{found}");
    }
}

#[test]
fn a_rank_that_is_slow_and_fast_by_turns_is_late_although_its_total_is_usual() {
    let found = faults_of(6, |rank, round| {
        one("work", if rank == 3 { 100 + 800 * (round % 2) } else { 500 + u64::from(rank == round) })
    });
    assert_eq!(fields(&found, &["kind", "ranks", "region"]), json!([["late_rank", [3], "work"]]));
}

#[test]
fn two_ranks_that_take_turns_are_not_late_together() {
    let found =
        faults_of(8, |rank, round| one("work", if rank == [1, 6][round as usize / 5] { 1000 } else { 500 }));
    assert_eq!(fields(&found, &["kind", "region"]), json!([["moving_imbalance", "work"]]));
}
