//! Operations and bytes from shapes.

use proftool_tests::assert_contains;
use serde_json::{Value, json};

use super::{MAIN, Trace, columns};

/// The arguments of an operator: tensors of floats, and then the text of each other one.
fn inputs(tensors: &[&[u64]], others: &[&str]) -> Value {
    let each = |tensor: fn(&[u64]) -> Value, other: fn(&str) -> Value| {
        Value::from_iter(tensors.iter().map(|dims| tensor(dims)).chain(others.iter().map(|text| other(text))))
    };
    json!({
        "Input Dims": each(|dims| json!(dims), |_| json!([])),
        "Input type": each(|_| json!("float"), |_| json!("Scalar")),
        "Concrete Inputs": each(|_| json!(""), |text| json!(text)),
    })
}

#[test]
fn operations_follow_from_shapes() {
    let (image, filters, output): (&[u64], &[u64], &[u64]) = (&[2, 3, 9, 9], &[4, 3, 3, 3], &[2, 4, 5, 5]);
    let heads: &[u64] = &[2, 10, 4, 8];
    let backward = |mask| {
        inputs(&[output, image, filters], &["", "[2, 2]", "[1, 1]", "[1, 1]", "False", "[0, 0]", "1", mask])
    };
    // 200 outputs of a convolution take 27 multiplications each. Attention has 2 * 4 * 10 * 10 scores of width 8.
    let cases = [
        ("aten::mm", inputs(&[&[3, 5], &[5, 7]], &[]), json!(210)),
        ("aten::addmm", inputs(&[&[7], &[3, 5], &[5, 7]], &["1", "1"]), json!(210)),
        ("aten::bmm", inputs(&[&[2, 3, 5], &[2, 5, 7]], &[]), json!(420)),
        (
            "aten::cudnn_convolution",
            inputs(&[image, filters], &["[1, 1]", "[2, 2]", "[1, 1]", "1"]),
            json!(10_800),
        ),
        ("aten::cudnn_convolution", inputs(&[image, filters], &["", "", "", ""]), Value::Null),
        ("aten::convolution_backward", backward("[True, True, False]"), json!(21_600)),
        ("aten::convolution_backward", backward("[False, True, True]"), json!(10_800)),
        (
            "aten::_flash_attention_forward",
            inputs(&[heads; 3], &["", "", "10", "10", "0.", "False"]),
            json!(25_600),
        ),
        (
            "aten::_flash_attention_forward",
            inputs(&[heads; 3], &["", "", "10", "10", "0.", "True"]),
            json!(12_800),
        ),
        (
            "aten::_flash_attention_backward",
            inputs(&[heads; 6], &["", "", "10", "10", "0.", "False"]),
            json!(64_000),
        ),
        ("aten::mm", inputs(&[&[u64::MAX, 5], &[5, 7]], &[]), Value::Null),
        ("aten::mm", json!({"Input Dims": "3,5;\r\n5,7", "Input type": "float;\r\nfloat"}), json!(210)),
    ];
    for (operator, arguments, flops) in cases {
        let mut trace = Trace::default();
        trace.operator(MAIN, 10, operator, arguments.clone(), 5);
        let rows = columns(&trace.json("profile --by shape")["shapes"], &["operator", "flops"]);
        assert_eq!(rows, json!([[operator, flops]]), "{arguments}");
    }
}

#[test]
fn a_call_with_two_kernels_counts_once_and_a_slow_shape_is_named() {
    let mut trace = Trace::default();
    for ts in [10, 30] {
        trace.operator(MAIN, ts, "aten::mm", inputs(&[&[1000, 1000], &[1000, 1000]], &[]), 90);
        trace.launch(MAIN, ts + 5, "splitKreduce_kernel", 10);
    }
    trace.operator(MAIN, 50, "aten::mm", inputs(&[&[100, 1000], &[1000, 1000]], &[]), 40);
    assert_eq!(
        columns(
            &trace.json("profile --by shape")["shapes"],
            &["dims", "calls", "device_ns", "flops", "lost_ns"]
        ),
        json!([
            [[[1000, 1000], [1000, 1000]], 2, 200_000, 4_000_000_000u64, null],
            [[[100, 1000], [1000, 1000]], 1, 40_000, 200_000_000, 30_000]
        ])
    );
    assert_contains(
        &trace.run("profile --by shape").success(),
        &["`aten::mm` 100x1000, 1000x1000 float runs at 5.000 TFLOP/s, against 20.00 TFLOP/s"],
    );
}

#[test]
fn copies_and_elementwise_work_have_bytes() {
    let mut trace = Trace::default();
    trace.operator(MAIN, 10, "aten::add", inputs(&[&[100, 10], &[10]], &["1"]), 4);
    trace.span(MAIN, "cpu_op", "aten::copy_", [30, 8], inputs(&[&[500], &[500]], &["False"]));
    trace.span(MAIN, "cuda_runtime", "cudaMemcpyAsync", [32, 1], json!({"correlation": 200}));
    trace.device_work(
        "gpu_memcpy",
        "Memcpy HtoD (Pinned -> Device)",
        [40, 2],
        json!({"correlation": 200, "bytes": 2000}),
    );
    assert_eq!(
        columns(&trace.json("profile --by shape")["shapes"], &["operator", "bytes", "bytes_per_second"]),
        json!([["aten::add", 8040, 2.01e9], ["aten::copy_", 2000, 1e9]])
    );
}
