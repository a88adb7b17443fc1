//! Why a device is idle, on runs with one planted cause each. Times are microseconds.

use proftool_tests::{assert_contains, proftool};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::devices::{Rank, gpu_trace};
use super::{faults, fields, result};

const STEP: u64 = 10_000;

/// Ten steps of a function `train`. `fill` gets the start of each.
fn training(fill: impl Fn(&mut Rank, u64)) -> TempDir {
    gpu_trace(1, |_, rank| {
        for step in 1..=10 {
            let start = step * STEP;
            rank.host("user_annotation", &format!("ProfilerStep#{step}"), start, start + STEP);
            rank.host("python_function", "/job/train.py(12): train", start, start + STEP);
            fill(rank, start);
        }
    })
}

#[track_caller]
fn assert_near(ns: &Value, micros: u64) {
    assert!(ns.as_u64().unwrap().abs_diff(1000 * micros) <= 10 * micros, "{ns} ns against {micros} µs");
}

/// A copy, and the call that lasts until it is done.
fn copy(rank: &mut Rank, name: &str, [call, start, end]: [u64; 3]) {
    rank.kernel(name, 7, [call, start, end]);
    let [.., launch, copy] = &mut rank.0[..] else { unreachable!() };
    (launch["name"], launch["dur"], copy["cat"]) =
        (json!("cudaMemcpy"), json!(end + 1 - call), json!("gpu_memcpy"));
}

#[test]
fn each_chore_of_the_host_is_told_apart() {
    let cases = [
        ("user_annotation", "enumerate(DataLoader)#_Iter.__next__", "input_bound", None),
        ("python_function", "<built-in function collect>", "starved_device", Some("garbage_collection")),
        ("user_annotation", "_compile.compile_inner (dynamo_timed)", "starved_device", Some("compilation")),
        ("cpu_op", "aten::sort", "starved_device", Some("host_work")),
    ];
    for (category, name, kind, reason) in cases {
        // The device works for the first 4 ms of a step, and 1 ms of the chore's 7 is hidden by that.
        let trace = training(|rank, start| {
            rank.kernel("gemm", 7, [start, start + 2, start + 4_000]).host(
                category,
                name,
                start + 3_000,
                start + STEP,
            );
        });
        let faults = faults(trace.path());
        assert_eq!(fields(&faults, &["kind", "reason", "line"]), json!([[kind, reason, 12]]), "{name}");
        assert_near(&faults[0]["cost_ns"], 9 * 6_000);
        assert!(faults[0]["gain_ns"].as_u64().unwrap() >= 54_000_000, "{faults}");
        let cause = &result("waits", trace.path())["causes"][0];
        assert_eq!((&cause["region"], &cause["waiter"]), (&json!(name), &json!("device")));
        assert_near(&cause["total_ns"], 9 * 6_000);
    }
}

#[test]
fn a_host_that_records_nothing_is_an_unknown_cause() {
    let trace = gpu_trace(1, |_, rank| {
        rank.kernel("gemm", 7, [1, 5, 1_000]).kernel("gemm", 7, [9_000, 9_005, 10_000]);
    });
    assert_eq!(fields(&faults(trace.path()), &["kind", "reason"]), json!([["starved_device", "unknown"]]));
}

#[test]
fn small_launches_are_counted_with_their_modules() {
    let trace = training(|rank, start| {
        for layer in 0..100 {
            let start = start + 100 * layer;
            rank.host("python_function", &format!("nn.Module: Norm_{layer}"), start, start + 100);
            rank.host("cpu_op", "aten::mul", start + 1, start + 99).kernel(
                "mul",
                7,
                [start + 50, start + 55, start + 59],
            );
        }
    });
    let faults = faults(trace.path());
    assert_eq!(fields(&faults, &["reason", "region"]), json!([["small_launches", "aten::mul"]]));
    assert_contains(faults[0]["text"].as_str().unwrap(), &["100 kernels a step", "4.000 µs", "from `Norm`"]);
}

#[test]
fn reading_a_value_back_drains_the_device() {
    // Without the wait, the host's 3 ms would lie beside the device's 7.
    let trace = training(|rank, start| {
        rank.kernel("gemm", 7, [start, start + 2, start + 7_000]);
        rank.host("cpu_op", "aten::item", start + 5, start + 7_010);
        copy(rank, "Memcpy DtoH (Device -> Pinned)", [start + 6, start + 7_001, start + 7_003]);
        rank.host("cpu_op", "aten::sort", start + 7_010, start + STEP);
    });
    let faults = faults(trace.path());
    assert_eq!(fields(&faults, &["kind", "region", "line"]), json!([["host_sync", "aten::item", 12]]));
    assert_near(&faults[0]["cost_ns"], 9 * 3_000);
    assert_near(&faults[0]["gain_ns"], 10 * 3_000);
    assert_contains(faults[0]["text"].as_str().unwrap(), &["10 times"]);
}

#[test]
fn a_copy_that_nothing_hides_is_named_with_its_direction() {
    let trace = training(|rank, start| {
        rank.host("cpu_op", "aten::to", start, start + 4_005);
        copy(rank, "Memcpy HtoD (Pageable -> Device)", [start + 1, start + 3, start + 4_003]);
        rank.kernel("gemm", 7, [start + 4_006, start + 4_008, start + STEP]);
    });
    let faults = faults(trace.path());
    assert_eq!(fields(&faults, &["kind", "region", "line"]), json!([["copy_bound", "aten::to", 12]]));
    assert_near(&faults[0]["cost_ns"], 10 * 4_000);
    assert_contains(faults[0]["text"].as_str().unwrap(), &["from pageable host memory to the device"]);
}

#[test]
fn a_hotspot_is_no_fault_and_device_work_comes_first() {
    let trace = training(|rank, start| {
        rank.host("python_function", "nn.Module: Linear_0", start, start + 10).host(
            "cpu_op",
            "aten::mm",
            start,
            start + 9,
        );
        rank.kernel("gemm", 7, [start + 1, start + 3, start + 7_000]);
        rank.host("cpu_op", "aten::relu", start + 10, start + 20).kernel(
            "relu",
            7,
            [start + 11, start + 7_000, start + 9_990],
        );
        rank.host("cuda_runtime", "cudaDeviceSynchronize", start + 30, start + 9_995);
    });
    let summary = result("summary", trace.path());
    assert_eq!(
        fields(&summary["findings"], &["kind", "region", "line"]),
        json!([["hotspot", "aten::mm", 12]])
    );
    assert_near(&summary["findings"][0]["gain_ns"], 10 * 7_000);
    assert_eq!(summary["top_regions"][0]["name"], "gemm");
    assert!(!summary["top_regions"].to_string().contains("Synchronize"));
    let text = proftool!("summary", trace.path(), "--fail-above=1%").success();
    assert_contains(&text, &["No fault shows", "`Linear`", "record_shapes=True", "profile_memory=True"]);
    assert!(!text.contains("with_stack"), "{text}");
}

#[test]
fn a_gap_is_followed_from_the_backward_thread_to_the_main_one() {
    let trace = gpu_trace(1, |_, rank| {
        rank.kernel("forward", 7, [1, 3, 1_000]).host("cpu_op", "loss", 2, 6_000);
        let first = rank.0.len();
        rank.host("cpu_op", "MmBackward", 6_010, 8_010).kernel("backward", 7, [8_000, 8_002, 9_000]);
        rank.0[first..first + 2].iter_mut().for_each(|event| event["tid"] = json!(78));
        rank.host("cpu_op", "step", 8_020, 8_030);
    });
    let causes = &result("waits", trace.path())["causes"];
    assert_eq!(
        fields(causes, &["region", "total_ns"]).as_array().unwrap()[..2],
        [json!(["loss", 5_000_000]), json!(["MmBackward", 1_990_000])]
    );
}

#[test]
fn a_host_that_waits_for_unrecorded_work_starves_nothing() {
    let trace = gpu_trace(1, |_, rank| {
        rank.host("cpu_op", "aten::mm", 1, 8).kernel("fill", 7, [2, 20, 25]);
        copy(rank, "Memcpy DtoH (Device -> Pageable)", [40, 90_000, 90_005]);
        rank.kernel("gemm", 7, [90_020, 90_030, 95_000]);
    });
    let summary = result("summary", trace.path());
    assert_eq!(summary["findings"], json!([]));
    assert_eq!(fields(&summary["unmeasured"], &["kind"]), json!([["waiting_on_device"]]));
}

#[test]
fn a_recorded_event_wait_overrules_a_kernel_that_ends_later_by_chance() {
    let first_on_path = |is_recorded: bool| {
        let trace = gpu_trace(1, |_, rank| {
            rank.host("cpu_op", "launch", 1, 9).kernel("needed", 7, [2, 10, 990]).kernel(
                "other",
                8,
                [4, 10, 995],
            );
            let call = rank.0.len();
            rank.kernel("last", 9, [6, 1_000, 1_100]);
            rank.0.extend(is_recorded.then(|| {
                json!({
                    "ph": "X", "cat": "cuda_sync", "name": "Stream Wait Event", "pid": 0, "tid": 9, "ts": 5, "dur": 1,
                    "args": {"correlation": call, "stream": 9, "wait_on_stream": 7, "wait_on_cuda_event_record_corr_id": 3},
                })
            }));
        });
        result("critical-path", trace.path())["regions"][0]["name"].clone()
    };
    assert_eq!([first_on_path(true), first_on_path(false)], ["needed", "other"]);
}

#[test]
fn a_long_read_of_a_value_is_a_wait_even_without_the_runtimes_calls() {
    let trace = gpu_trace(1, |_, rank| {
        rank.kernel("gemm", 7, [1, 5, 9_000]).host("cpu_op", "aten::_local_scalar_dense", 10, 9_020);
    });
    assert_eq!(result("critical-path", trace.path())["regions"][0]["name"], "gemm");
}

#[test]
fn a_slow_first_launch_is_the_runtimes() {
    let trace = gpu_trace(1, |_, rank| {
        rank.kernel("gemm", 7, [1, 5, 100]).host("cpu_op", "aten::add", 105, 9_010).kernel(
            "add",
            7,
            [110, 9_005, 9_100],
        );
        rank.0[3]["dur"] = json!(8_890);
    });
    let faults = faults(trace.path());
    assert_eq!(fields(&faults, &["reason", "region"]), json!([["slow_runtime", "cudaLaunchKernel"]]));
    assert_near(&faults[0]["gain_ns"], 8_900);
}

/// Each step multiplies in a `Linear`, and its backward pass does so for longer, on a thread with no frames.
fn with_backward_pass() -> TempDir {
    training(|rank, start| {
        rank.host("python_function", "nn.Module: Linear_0", start + 10, start + 100);
        rank.host("python_function", "/job/model.py(31): forward", start + 11, start + 99);
        rank.host("cpu_op", "aten::mm", start + 20, start + 90).kernel(
            "gemm",
            7,
            [start + 30, start + 35, start + 2_000],
        );
        rank.host("user_annotation", "backward", start + 110, start + 9_990);
        let first = rank.0.len();
        rank.host("cpu_op", "MmBackward0", start + 120, start + 200).host(
            "cpu_op",
            "aten::mm_backward",
            start + 125,
            start + 190,
        );
        rank.kernel("gemm_backward", 7, [start + 130, start + 2_000, start + 8_000]);
        rank.host("cpu_op", "AccumulateGrad", start + 9_900, start + 9_980);
        rank.0[first..]
            .iter_mut()
            .filter(|event| event["tid"] == 77)
            .for_each(|event| event["tid"] = json!(78));
        for (phase, tid, ts) in [("s", 77, start + 20), ("f", 78, start + 120)] {
            rank.0.push(json!({"ph": phase, "cat": "fwdbwd", "name": "fwdbwd", "id": start, "pid": 77, "tid": tid, "ts": ts, "bp": "e"}));
        }
    })
}

#[test]
fn a_backward_operator_has_the_line_and_module_of_its_forward_one() {
    let summary = result("summary", with_backward_pass().path());
    let hotspot = summary["findings"].as_array().unwrap().iter().find(|it| it["kind"] == "hotspot").unwrap();
    assert_eq!((&hotspot["region"], &hotspot["line"]), (&json!("aten::mm_backward"), &json!(31)));
    assert_contains(
        hotspot["text"].as_str().unwrap(),
        &["75% in `aten::mm_backward`", "(model.py:31) in module `Linear`"],
    );
}

#[test]
fn the_backward_thread_is_between_its_operators_in_the_call_that_waits_for_it() {
    let path = result("critical-path", with_backward_pass().path());
    let rows = path["regions"].as_array().unwrap();
    let time_ns = |name: &str| rows.iter().find(|row| row["name"] == name).map(|row| row["time_ns"].clone());
    assert_near(&time_ns("backward").unwrap(), 10 * 9_720);
    assert_eq!(time_ns("<outside any region>"), None);
}
