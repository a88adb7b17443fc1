//! Real XPlane profiles, against the figures of their `SOURCES.md`.

use std::path::{Path, PathBuf};

use proftool_tests::{ask, named, unpacked};
use serde_json::{Value, json};

fn sample(name: &str, scratch: &Path) -> PathBuf {
    unpacked(&format!("xplane/{name}.xplane.pb"), scratch)
}

/// Each end of an event is rounded down to whole nanoseconds.
#[track_caller]
fn assert_near(ns: &Value, ps: u64, events: u64) {
    assert!(ns.as_u64().unwrap().abs_diff(ps / 1000) <= events, "{ns} ns against {ps} ps");
}

fn busy_ns(row: &Value) -> Value {
    json!(row["span_ns"].as_u64().unwrap() - row["idle_ns"].as_u64().unwrap())
}

#[test]
fn every_event_is_counted_and_no_file_has_a_problem() {
    let scratch = tempfile::tempdir().unwrap();
    let expected = [
        ("tpu-v6e-4", 26_723),
        ("tf2-v100", 23_128),
        ("jax-mi300-8gpu", 3_650),
        ("jax-mi300-attention", 4_380),
        ("planted-jax-cpu", 2_629),
    ];
    for (name, events) in expected {
        let summary = ask("summary", &sample(name, scratch.path()));
        assert_eq!(json!([summary["events"], summary["problems"]]), json!([events, []]), "{name}");
    }
}

#[test]
fn the_tpus_have_their_times_and_their_source_lines() {
    let trace = sample("tpu-v6e-4", Path::new(""));
    let expected = [
        [92_477_083_032_672, 78_784_927_635_502, 365_076_256_344, 76_048_366_581_550],
        [90_429_589_579_656, 78_789_509_321_754, 365_112_927_984, 76_049_419_484_350],
        [90_422_145_898_000, 78_781_986_874_072, 365_089_388_922, 76_131_321_263_022],
        [90_406_370_267_094, 78_766_281_688_068, 365_127_306_422, 76_028_811_691_884],
    ];
    let breakdown = ask("breakdown", &trace);
    for (device, [span, busy, all_reduce, copy_done]) in expected.into_iter().enumerate() {
        let row = &breakdown["devices"][device];
        assert_eq!(row["device"], device);
        assert_near(&row["span_ns"], span, 2);
        assert_near(&busy_ns(row), busy, 1504);
        assert_near(&row["communication_ns"], all_reduce, 4);
        let profile = ask(&format!("profile --rank {device}"), &trace);
        let copies = profile["regions"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["name"].as_str().unwrap().starts_with("copy-done"));
        assert_near(
            &copies.map(|it| it["inclusive_ns"].as_u64().unwrap()).sum::<u64>().into(),
            copy_done,
            600,
        );
    }
    let profile = ask("profile", &trace);
    let [top, all_reduce] = ["copy-done.2", "all-reduce"].map(|name| named(&profile["regions"], name));
    assert_near(&top["inclusive_ns"], 87_957_829_846_424, 400);
    assert_eq!(json!([top["calls"], all_reduce["line"]]), json!([400, 38]));
    assert_eq!(ask("waits", &trace)["matched_collectives"], 3);
}

#[test]
fn the_gpus_have_their_busy_times_and_their_top_kernels() {
    let scratch = tempfile::tempdir().unwrap();
    let eight = [3_995_965, 3_345_845, 3_524_285, 3_403_364, 3_493_365, 3_464_884, 3_403_004, 3_502_165];
    let expected = [
        (
            "tf2-v100",
            vec![(1, 33_792), (4, 14_983_622), (6, 15_050_451)],
            "FillPhiloxRandomKernelLaunch",
            [194, 7_908_309],
        ),
        ("jax-mi300-8gpu", (0..).zip(eight).collect(), "input_transpose_fusion", [40, 14_344_140]),
        ("jax-mi300-attention", vec![(0, 3_845_562)], "loop_convert_fusion", [45, 1_554_841]),
    ];
    for (name, devices, kernel, figures) in expected {
        let summary = ask("summary", &sample(name, scratch.path()));
        let top = &summary["top_regions"][0];
        assert!(top["name"].as_str().unwrap().contains(kernel), "{top}");
        assert_eq!(json!([top["calls"], top["inclusive_ns"]]), json!(figures));
        let breakdown = ask("breakdown", &sample(name, scratch.path()));
        let found =
            breakdown["devices"].as_array().unwrap().iter().map(|row| json!([row["device"], busy_ns(row)]));
        assert_eq!(Value::from_iter(found), json!(devices), "{name}");
    }
}

#[test]
fn each_cpu_device_has_its_operations_whatever_thread_ran_them() {
    let trace = sample("planted-jax-cpu", Path::new(""));
    let expected = [
        [10, 194_008_752, 847_419_384],
        [10, 352_698_288, 696_937_761],
        [60, 908_296_320, 16_790_165],
        [10, 348_869_625, 601_225_266],
    ];
    for (device, figures) in expected.into_iter().enumerate() {
        let profile = ask(&format!("profile --rank {device}"), &trace);
        let [work, sum] = ["ynn_fusion", "psum_invariant.7"].map(|name| named(&profile["regions"], name));
        assert_eq!(json!([work["calls"], work["inclusive_ns"], sum["inclusive_ns"]]), json!(figures));
    }
}
