//! `diff` and `scaling` on generated runs.

use std::fs;

use proftool_tests::{assert_contains, edit, proftool};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::fields;
use super::script::mpi_trace;

/// One rank of PyTorch. In each step a module's operator launches a kernel, and the host waits for its end.
/// `forward` begins on the given line, and the times of the kernel are in microseconds.
fn training(line: u32, kernel_times: &[u64]) -> TempDir {
    let (mut events, mut now) = (Vec::new(), 1_000_000);
    for (step, &kernel) in kernel_times.iter().enumerate() {
        let mut span = |category: &str, name: &str, start: u64, length: u64, id: usize| {
            let (pid, tid) = if category == "kernel" { (0, 7) } else { (9, 9) };
            let args = json!({"correlation": id, "device": 0, "stream": 7});
            let args = if id == 0 { json!({}) } else { args };
            events.push(json!({"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "ts": now + start, "dur": length, "args": args}));
        };
        span("user_annotation", &format!("ProfilerStep#{step}"), 0, kernel + 30, 0);
        span("python_function", "nn.Module: Attention_0", 1, 16, 0);
        span("python_function", &format!("model.py({line}): forward"), 2, 14, 0);
        span("cpu_op", "aten::mm", 3, 12, 0);
        span("cuda_runtime", "cudaLaunchKernel", 4, 5, 2 * step + 1);
        span("kernel", "gemm", 20, kernel, 2 * step + 1);
        span("cuda_runtime", "cudaDeviceSynchronize", 18, kernel + 4, 2 * step + 2);
        now += kernel + 30;
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(
        folder.path().join("trace.json"),
        json!({"schemaVersion": 1, "traceEvents": events}).to_string(),
    )
    .unwrap();
    folder
}

fn gate(base: &TempDir, new: &TempDir) -> (Option<i32>, Value) {
    let run = proftool!("diff", base.path(), new.path(), "--fail-above=5%", "--format=json");
    (run.status, serde_json::from_str(&run.stdout).unwrap())
}

/// Ranks that start up for 5 ms, share some work, and meet after rank 0 has done the serial part.
fn solver(ranks: u32, work: u32, serial: u32) -> TempDir {
    let (shared, end) = (5000 + work, 5000 + work + serial);
    let script = |rank| {
        let (own, enter) =
            if rank == 0 { (format!("serial@{shared}-{end}"), end) } else { (String::new(), shared) };
        format!(
            "MPI_Init@0-5000 work@5000-{shared} {own} MPI_A@{enter}-{end}/all MPI_Finalize@{end}-{}",
            end + 900
        )
    };
    mpi_trace(&Vec::from_iter((0..ranks).map(script)), &[])
}

#[test]
fn more_steps_a_slow_first_step_and_a_moved_line_are_no_change() {
    let (status, diff) =
        gate(&training(10, &[970; 4]), &training(14, &[9000, 970, 970, 970, 970, 970, 970, 970]));
    assert_eq!((status, &diff["verdict"]), (Some(0), &json!("same")));
    assert_eq!(fields(&json!([diff["per_step"]]), &["base_ns", "new_ns"]), json!([[1_000_000, 1_000_000]]));
    assert!(diff["changes"].as_array().unwrap().iter().all(|row| row["change_ns"] == 0), "{diff}");
}

#[test]
fn a_change_within_the_spread_of_the_steps_is_noise() {
    let (status, diff) =
        gate(&training(10, &[700, 1200, 970, 800, 1100]), &training(10, &[1300, 800, 1070, 900, 1200]));
    assert_eq!((status, &diff["verdict"]), (Some(0), &json!("same")));
    assert_contains(diff["text"].as_str().unwrap(), &["+10.0%", "within the noise"]);
}

#[test]
fn fewer_but_slower_steps_fail_and_a_kernel_is_charged_to_its_operator_module_and_line() {
    let (base, new) = (training(10, &[970; 12]), training(14, &[1370; 4]));
    let (status, diff) = gate(&base, &new);
    assert_eq!((status, &diff["verdict"]), (Some(1), &json!("slower")));
    assert_eq!(
        fields(&json!([diff["cause"]]), &["region", "file", "line"]),
        json!([["gemm", "model.py", 14]])
    );
    let grown = diff["changes"].as_array().unwrap().iter().filter(|row| row["change_ns"] == 400_000);
    assert_eq!(
        fields(&grown.cloned().collect(), &["by", "name"]),
        json!([
            ["region", "gemm"],
            ["operator", "aten::mm"],
            ["module", "Attention"],
            ["line", "model.py(14): forward"]
        ])
    );
    let page = new.path().join("page.html");
    proftool!("report", new.path(), "--base", base.path(), "-o", page).success();
    assert_contains(&fs::read_to_string(page).unwrap(), &["Slower than the base", "+40.0%", "model.py:14"]);
}

#[test]
fn start_up_is_left_out_and_the_rank_that_changed_is_named() {
    let (status, diff) = gate(&solver(4, 900, 100), &solver(4, 900, 200));
    assert_eq!(
        (status, &diff["base_run_ns"], &diff["most_changed_rank"]),
        (Some(1), &json!(1_000_000), &json!(0))
    );
    assert_eq!(
        fields(&json!([diff["cause"]]), &["region", "rank", "new_ns"]),
        json!([["serial", 0, 200_000]])
    );
}

#[test]
fn a_faster_run_on_more_threads_passes() {
    let base = mpi_trace(&["work@0-1000 barrier@1000-1001"], &[]);
    let new = mpi_trace(&[["work@0-300 barrier@300-310"; 4].join("|")], &[]);
    let (status, diff) = gate(&base, &new);
    assert_eq!((status, &diff["verdict"]), (Some(0), &json!("faster")));
}

#[test]
fn a_run_that_is_cut_off_gets_no_verdict() {
    let cut = training(10, &[500; 6]);
    edit(&cut.path().join("trace.json"), |bytes| bytes.truncate(bytes.len() * 2 / 3));
    let (status, diff) = gate(&training(10, &[970; 6]), &cut);
    assert_eq!((status, &diff["verdict"], &diff["failures"]), (Some(2), &json!("unknown"), &json!([])));
}

#[test]
fn scaling_takes_runs_in_any_order_and_names_the_serial_part() {
    let [one, two, four] = [1, 2, 4].map(|ranks| solver(ranks, 800 / ranks, 200));
    let scaling = proftool!("scaling", four.path(), one.path(), two.path(), "--format=json").json();
    assert_eq!(
        fields(&scaling["runs"], &["ranks", "duration_ns"]),
        json!([[1, 1_000_000], [2, 600_000], [4, 400_000]])
    );
    assert_eq!(
        (&scaling["runs"][2]["speedup"], &scaling["runs"][2]["efficiency"]),
        (&json!(2.5), &json!(0.625))
    );
    assert_eq!(fields(&scaling["limiters"], &["region", "lost_ns"]), json!([["serial", 150_000]]));
    let [whole, serialisation, transfer] = ["communication", "serialisation", "transfer"]
        .map(|factor| scaling["runs"][2][format!("{factor}_efficiency")].as_f64().unwrap());
    assert!((serialisation * transfer - whole).abs() < 1e-9);
    assert_contains(&proftool!("scaling", two.path(), two.path()).error(), &["two sizes"]);
}

#[test]
fn weak_scaling_expects_the_same_time() {
    let (small, large) = (solver(2, 800, 200), solver(4, 800, 450));
    let scaling = proftool!("scaling", small.path(), large.path(), "--weak", "--format=json").json();
    assert_eq!(scaling["runs"][1]["efficiency"], 0.8);
    assert_eq!(fields(&scaling["limiters"], &["region", "lost_ns"]), json!([["serial", 250_000]]));
}
