//! The verdict on real accelerator runs, against the figures under "Causes" in the corpus's `SOURCES.md`.

use serde_json::Value;

use super::result;

/// The time of the rows for which `counts` holds, in milliseconds.
fn sum(rows: &Value, field: &str, counts: impl Fn(&Value) -> bool) -> f64 {
    rows.as_array()
        .unwrap()
        .iter()
        .filter(|row| counts(row))
        .map(|row| row[field].as_f64().unwrap() / 1e6)
        .sum()
}

#[test]
fn a_busy_device_has_a_hotspot_and_a_critical_path_of_kernels() {
    assert_eq!(result("summary", "chrome/ns-resolution")["findings"][0]["kind"], "hotspot");
    let path = result("critical-path", "chrome/ns-resolution");
    let on_device = sum(&path["regions"], "time_ns", |row| row["side"] == "device");
    assert!(on_device > 0.95 * sum(&path["regions"], "time_ns", |_| true));
}

#[test]
fn a_blocking_copy_leads_to_the_kernel_before_it() {
    for case in ["copy-pageable", "copy-sync"] {
        let path = result("critical-path", &format!("cases/reading/{case}"));
        let in_gemm = sum(&path["regions"], "time_ns", |row| row["name"].as_str().unwrap().contains("gemm"));
        assert!(in_gemm > 0.97 * path["length_ns"].as_f64().unwrap() / 1e6, "{case}");
    }
}

#[test]
fn a_blocked_host_starves_nothing() {
    let summary = result("summary", "cases/reading/blocked-host.json");
    assert_eq!(summary["findings"], Value::Array(Vec::new()));
    assert_eq!(summary["unmeasured"][0]["kind"], "waiting_on_device");
}

#[test]
fn an_mpi_run_keeps_its_devices() {
    let breakdown = result("breakdown", "otf2/scorep-mpi-omp-cuda");
    assert_eq!(breakdown["basis"], "host");
    assert!(sum(&breakdown["devices"], "compute_ns", |_| true) > 0.0);
    assert!(breakdown["device_efficiency"].as_f64().unwrap() < 0.5);
}

#[test]
fn idle_time_goes_to_the_operators_that_the_host_ran_meanwhile() {
    let near =
        |ours: f64, truth: f64| assert!((ours - truth).abs() <= 0.01 * truth, "{ours} against {truth}");
    let finding = &result("summary", "chrome/resnet50-2021")["findings"][0];
    near(finding["cost_ns"].as_f64().unwrap() / 1e6, 175.0);
    for (name, ms) in [("aten::conv2d", 47.4), ("Optimizer.zero_grad", 38.2), ("aten::batch_norm", 31.9)] {
        near(sum(&finding["causes"], "cost_ns", |row| row["region"].as_str().unwrap().starts_with(name)), ms);
    }
    let causes = &result("waits", "chrome/nccl-args-ns")["causes"];
    near(sum(causes, "total_ns", |_| true), 501.1);
    near(sum(causes, "total_ns", |row| row["path"].to_string().contains("## forward ##")), 265.0);
}

#[test]
fn a_tracers_filler_is_no_hotspot() {
    assert_eq!(result("summary", "cases/reading/cuda-idle")["findings"], Value::Array(Vec::new()));
}
