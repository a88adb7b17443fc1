//! Modules, annotations, classes and synchronisations.

use proftool_tests::assert_contains;
use serde_json::json;

use super::{BACKWARD, MAIN, Trace, columns};

/// A block of two linear layers and a ReLU, and the backward pass of the first layer. One kernel is left over from
/// before the capture.
fn training_step() -> Trace {
    let mut trace = Trace::default();
    trace.device_work("kernel", "leftover", [10, 40], json!({"correlation": 5}));
    trace.span(MAIN, "user_annotation", "step", [90, 400], json!({}));
    trace.span(MAIN, "user_annotation", "forward", [95, 150], json!({}));
    trace.frame("nn.Module: Res_Block_0", [100, 100]);
    trace.frame("nn.Module: Linear_0", [110, 20]);
    trace.operator(MAIN, 115, "aten::mm", json!({}), 30);
    trace.frame("nn.Module: Linear_1", [140, 20]);
    trace.operator(MAIN, 145, "aten::mm", json!({}), 20);
    trace.span(MAIN, "cpu_op", "aten::relu", [170, 8], json!({}));
    trace.launch(MAIN, 172, "void at::native::vectorized_elementwise_kernel<4>(int)", 5);
    trace.span(BACKWARD, "cpu_op", "MmBackward0", [300, 30], json!({}));
    trace.operator(BACKWARD, 310, "aten::mm", json!({}), 60);
    for (phase, tid, ts) in [("s", MAIN, 115), ("f", BACKWARD, 300)] {
        trace.events.push(json!({"ph": phase, "cat": "fwdbwd", "name": "fwdbwd", "id": 1, "pid": 9, "tid": tid, "ts": ts, "bp": "e"}));
    }
    trace
}

#[test]
fn the_backward_pass_counts_for_the_module_of_its_forward_operator() {
    for memory in ["1G", "1M"] {
        let profile = training_step().json(&format!("profile --by module --memory {memory}"));
        assert_eq!(
            columns(&profile["modules"], &["name", "kernels", "device_ns", "inclusive_ns"]),
            json!([["Linear", 3, 110_000, 110_000], ["Res_Block", 1, 5_000, 115_000]])
        );
    }
}

#[test]
fn the_backward_thread_is_within_the_annotations_of_the_main_one() {
    assert_eq!(
        columns(
            &training_step().json("profile --by annotation")["annotations"],
            &["name", "device_ns", "inclusive_ns"]
        ),
        json!([["step", 60_000, 115_000], ["forward", 55_000, 55_000]])
    );
}

#[test]
fn classes_add_up_to_all_device_time() {
    assert_eq!(
        columns(&training_step().json("profile --by class")["classes"], &["name", "device_ns"]),
        json!([["gemm", 110_000], ["other", 40_000], ["elementwise", 5_000]])
    );
}

#[test]
fn work_from_before_the_capture_is_told_from_a_lost_launch() {
    let mut trace = training_step();
    trace.device_work("kernel", "lost", [900, 45], json!({"correlation": 900}));
    assert_eq!(trace.json("profile")["launched_earlier_ns"], 40_000);
    assert_contains(
        &trace.run("profile --by module").success(),
        &[
            "40.00 µs (20% of device time) was launched before the capture",
            "45.00 µs (22% of device time) has no recorded",
        ],
    );
}

#[test]
fn rows_can_be_filtered_and_sorted() {
    let trace = training_step();
    let names =
        |flags: &str, table: &str| columns(&trace.json(&format!("profile {flags}"))[table], &["name"]);
    assert_eq!(names("--by module --sort inclusive", "modules"), json!([["Res_Block"], ["Linear"]]));
    assert_eq!(names("--by class --sort name", "classes"), json!([["elementwise"], ["gemm"], ["other"]]));
    assert_eq!(names("--filter ATEN::*u", "regions"), json!([["aten::relu"]]));
    assert_eq!(names("--sort calls", "regions")[0], json!(["cudaLaunchKernel"]));
    // Shares stay those of all device time: 5 of 155 µs.
    assert_contains(&trace.run("profile --by module --filter block").success(), &["3.2%"]);
    assert_contains(&trace.run("profile --by module --filter zzz").success(), &["No module matches"]);
}

#[test]
fn a_copy_and_the_wait_after_it_are_one_synchronisation() {
    let mut trace = Trace::default();
    trace.frame("train.py(12): step", [10, 900]);
    trace.operator(MAIN, 20, "aten::mm", json!({}), 30);
    for ts in [100, 300] {
        trace.span(MAIN, "cpu_op", "aten::item", [ts, 100], json!({}));
        trace.span(MAIN, "cpu_op", "aten::_local_scalar_dense", [ts + 1, 98], json!({}));
        trace.span(MAIN, "cuda_runtime", "cudaMemcpyAsync", [ts + 2, 70], json!({}));
        trace.span(MAIN, "cuda_runtime", "cudaStreamSynchronize", [ts + 80, 10], json!({}));
    }
    trace.span(MAIN, "cpu_op", "aten::copy_", [500, 20], json!({}));
    trace.span(MAIN, "cuda_runtime", "cudaMemcpyAsync", [502, 10], json!({}));
    trace.span(MAIN, "cuda_runtime", "cudaDeviceSynchronize", [600, 25], json!({}));
    assert_eq!(
        columns(
            &trace.json("profile --by sync")["syncs"],
            &["operator", "file", "line", "calls", "blocked_ns"]
        ),
        json!([
            ["aten::item", "train.py", 12, 2, 160_000],
            ["cudaDeviceSynchronize", "train.py", 12, 1, 25_000]
        ])
    );
}

#[test]
fn a_bare_trace_names_the_option_that_it_lacks() {
    let mut trace = Trace::default();
    trace.operator(MAIN, 20, "aten::mm", json!({}), 30);
    for (arguments, option) in [
        ("profile --by module", "with_stack=True"),
        ("profile --by shape", "record_shapes=True"),
        ("profile --by annotation", "record_function"),
        ("memory", "profile_memory=True"),
    ] {
        assert_contains(&trace.run(arguments).success(), &[option]);
    }
}
