//! Modules, shapes and memory of the samples, against figures that were computed from their events apart.

use proftool_tests::{corpus, named, proftool};
use serde_json::{Value, json};

fn profile(sample: &str, by: &str) -> Value {
    proftool!("profile", corpus(sample), "--by", by, "--format", "json").json()
}

#[track_caller]
fn assert_within_a_percent(actual: &Value, expected: f64) {
    assert!((actual.as_f64().unwrap() / expected - 1.0).abs() < 0.01, "{actual} is not {expected}");
}

#[test]
fn modules_have_their_device_time() {
    let profile = profile("chrome/qwen-shapes", "module");
    for (name, ns) in [("Qwen2Attention", 12_441_454), ("Linear", 8_997_754), ("Qwen2RMSNorm", 7_377_993)] {
        assert_within_a_percent(&named(&profile["modules"], name)["device_ns"], ns.into());
    }
    let share = profile["launched_earlier_ns"].as_f64().unwrap() / profile["device_ns"].as_f64().unwrap();
    assert_eq!((100.0 * share).round(), 30.0);
}

#[test]
fn matrix_products_have_the_rates_that_tracelens_gives() {
    let profile = profile("chrome/qwen-shapes", "shape");
    let row = |inner: u64, columns: u64| {
        let dims = json!([[8944, inner], [inner, columns]]);
        profile["shapes"]
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["operator"] == "aten::mm" && row["dims"] == dims)
            .unwrap()
    };
    assert_eq!(row(1024, 2816)["flops"], 2_475_914_428_416u64);
    for (inner, columns, rate) in [(1024, 2816, 610.5e12), (1024, 1024, 578.5e12), (2816, 1024, 674.5e12)] {
        assert_within_a_percent(&row(inner, columns)["flops_per_second"], rate);
    }
}

#[test]
fn the_peak_of_memory_is_the_allocators() {
    let memory = proftool!("memory", corpus("chrome/qwen-shapes"), "--format", "json").json();
    assert_eq!(memory["devices"][0]["peak_bytes"], 2_088_508_416);
}

#[test]
fn ascends_peak_is_the_greatest_total_in_its_table() {
    let folder = corpus("ascend/torch_npu/2rank-level1/rank0_ascend_pt");
    let table = std::fs::read_to_string(folder.join("ASCEND_PROFILER_OUTPUT/operator_memory.csv")).unwrap();
    let totals = table.lines().filter_map(|row| row.split(',').nth(7)?.parse::<f64>().ok());
    let memory = proftool!("memory", folder, "--format", "json").json();
    assert_eq!(memory["devices"][0]["peak_bytes"], (totals.fold(0.0, f64::max) * 1048576.0) as u64);
    assert!(memory["devices"][0]["owners"][0]["operator"].is_string());
}
