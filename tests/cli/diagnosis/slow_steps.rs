//! Training steps on hosts alone, of which some have more to do. Times are microseconds.

use proftool_tests::assert_contains;
use serde_json::{Value, json};

use super::devices::gpu_trace;
use super::{faults, fields};

/// Eight steps of four ranks. Each works for 10 ms, reduces, and then saves for 20 ms where `saves(rank, step)`.
/// gloo's thread notes the end of its call `lag` after the main thread has gone on.
fn faults_of(saves: impl Fn(usize, u64) -> bool, lag: u64) -> Value {
    let mut met = vec![11_020];
    (0..8).for_each(|step| {
        met.push(met[step] + if (0..4).any(|rank| saves(rank, step as u64)) { 32_200 } else { 12_200 })
    });
    let trace = gpu_trace(4, |number, rank| {
        let mut start = 1000;
        for (step, &met) in (0..8).zip(&met) {
            rank.host("cpu_op", "aten::mm", start, start + 10_000);
            rank.host("cpu_op", "c10d::allreduce_", start + 10_000, start + 10_010);
            rank.host(
                "user_annotation",
                "gloo:all_reduce",
                start + 10_015,
                met + if met - start > 20_000 { lag } else { 0 },
            );
            rank.0.last_mut().unwrap()["tid"] = json!(78);
            // The optimizer's range pauses at once, which is no end of a wait.
            rank.host("user_annotation", "Optimizer.step", met + 5, met + 2180).host(
                "cpu_op",
                "aten::add_",
                met + 100,
                met + 2170,
            );
            let mut end = met + 2180;
            if saves(number, step) {
                rank.host("python_function", "/job/train.py(40): save", end, end + 20_000);
                for part in 0..10 {
                    rank.host("cpu_op", &format!("part{part}"), end, end + 2000);
                    end += 2000;
                }
            }
            rank.host("user_annotation", &format!("ProfilerStep#{step}"), start, end);
            start = end;
        }
    });
    faults(trace.path())
}

#[test]
fn a_long_step_names_the_function_that_it_has_more_of() {
    let found = faults_of(|_, step| step == 4, 0);
    assert_eq!(fields(&found, &["kind", "line", "cost_ns"]), json!([["outlier_step", 40, 20_000_000]]));
    assert_contains(
        found[0]["text"].as_str().unwrap(),
        &["Step 4 ", "20.00 ms more in `save` (train.py:40)"],
    );
}

#[test]
fn one_rank_that_saves_in_many_small_calls_is_one_finding_that_names_their_caller() {
    for lag in [0, 1200] {
        let found = faults_of(|rank, step| rank == 0 && step % 4 == 1, lag);
        assert_eq!(fields(&found, &["kind", "ranks", "line"]), json!([["late_rank", [0], 40]]), "{lag}");
        assert_contains(found[0]["text"].as_str().unwrap(), &["40.00 ms in `save` (train.py:40)"]);
        assert!(found[0]["gain_ns"].as_u64().unwrap().abs_diff(40_000_000) < 400_000, "{found}");
    }
}
