//! The rows of `cases/reading` on ranks, devices, names, Python stacks and problems.

use proftool_tests::verdict::checked;
use proftool_tests::{assert_contains, corpus, named, proftool};
use serde_json::{Value, json};

#[track_caller]
fn result(command: &str, case: &str) -> Value {
    proftool!(command, corpus("cases/reading").join(case), "--format", "json").json()
}

fn text(command: &str, case: &str) -> String {
    proftool!(command, corpus("cases/reading").join(case)).success()
}

#[test]
fn only_ranks_are_ranks() {
    for (case, ranks) in
        [("two-captures", 1), ("front-end", 2), ("merged-ranks.json", 2), ("horovod.json", 1)]
    {
        assert_eq!(result("info", case)["rank_count"], ranks, "{case}");
    }
    let verdict = |case| {
        let finding = &result("summary", case)["findings"][0];
        json!([finding["kind"], finding["rank"], finding["cost_ns"]])
    };
    assert_eq!([verdict("merged-ranks.json"), verdict("front-end")], [0; 2].map(|_| verdict("kernel-nccl")));
    assert_contains(&text("info", "clang-totals.json"), &["1.000 ms, 1 rank, 1 thread"]);
    assert_eq!(result("summary", "horovod.json")["findings"], json!([]));
    assert!(!text("summary", "uneven-threads.json").contains("is balanced"));
}

#[test]
fn devices_are_idle_when_they_are() {
    let devices = &result("breakdown", "two-gpus.json")["devices"];
    for (number, row) in devices.as_array().unwrap().iter().enumerate() {
        assert_eq!(
            json!([row["device"], row["compute_ns"], row["idle_ns"]]),
            json!([number, 10_000_000, 10_000_000])
        );
    }
    assert_eq!(devices.as_array().unwrap().len(), 2);
    let rank = &result("breakdown", "cuda-idle")["ranks"][0];
    assert_eq!([&rank["compute_ns"], &rank["span_ns"]], [10_000_000, 100_000_000]);
}

#[test]
fn names_are_comparable_and_readable() {
    let [base, new] = ["base.json", "new.json"].map(|name| corpus("cases/reading/addresses").join(name));
    let diff = proftool!("diff", base, new, "--format", "json").json();
    assert!(diff["regions"].as_array().unwrap().iter().all(|row| row["change_ns"] == 0), "{diff}");
    named(
        &result("profile", "mangled.json")["regions"],
        "void demo::scale<std::bfloat16_t>(std::bfloat16_t*, int)",
    );
    assert!(!proftool!("profile", corpus("chrome/vllm-piecewise"), "--top", "0").success().contains("_ZN"));
}

#[test]
fn python_stacks_count_once_and_sleepers_come_last() {
    assert_eq!(result("info", "range-across-frames.json")["location_count"], 1);
    let profile = result("profile", "range-across-frames.json");
    assert!(named(&profile["regions"], "forward")["exclusive_ns"].as_u64().unwrap() <= 60_000);
    assert_eq!(profile["total_ns"], 3_000_000);
    // Both have the monitor thread of a progress bar, which waits from start to end.
    for sample in ["chrome/qwen-shapes", "chrome/bert-python-stacks"] {
        let regions = &proftool!("profile", corpus(sample), "--format", "json").json()["regions"];
        let first = regions[0]["name"].as_str().unwrap();
        assert!(!first.contains("threading.py") && first != "ProfilerStep", "{sample}: {first}");
    }
}

#[test]
fn what_misleads_is_a_problem() {
    for (case, kind, part) in [
        ("inflated-kernel.json", "impossible_duration", "`add_bias`"),
        ("wrapped-time", "wrapped_time", "rank 1"),
        ("lost-kernels.json", "lost_kernels", "10 of 20"),
        ("lost-starts.json", "events_at_time_zero", "6 in"),
        ("two-captures", "repeated_capture", "10_00_00"),
        ("lone-rank", "missing_ranks", "rank 1 of 2"),
    ] {
        let info = result("info", case);
        let problem = info["problems"].as_array().unwrap().iter().find(|problem| problem["kind"] == kind);
        assert_contains(problem.expect(case)["places"][0].as_str().unwrap(), &[part]);
    }
    assert_eq!(result("summary", "lone-rank")["unmeasured"][0]["kind"], "waiting_for_ranks");
    assert_contains(&text("summary", "lone-rank"), &["cannot tell from waiting"]);
}

/// The samples that are not whole or not sound, each with the reason.
const NOT_SOUND: &[(&str, &str)] = &[
    ("chrome/cpu-only-gloo", "one rank of 300"),
    ("chrome/nccl-args-ns", "one rank of 2"),
    ("chrome/sampled-2rank", "two ranks of 128"),
    ("chrome/expected", "no trace"),
    ("otf2/all-records", "dangling references"),
    ("otf2/anchors-only", "no trace"),
    ("otf2/lo2s-system", "packed"),
    ("otf2/eztrace-halo", "skewed clocks, and requests that never complete"),
    ("otf2/eztrace-planted-skewed", "skewed clocks"),
    ("otf2/otf2-1.1-multichunk", "no clock, and no partners"),
    ("otf2/scorep-stencil-32", "regions that are never left"),
];

#[test]
fn every_complete_sample_passes_the_check() {
    let listed = |folder| corpus(folder).read_dir().unwrap().flatten().map(|entry| entry.path());
    let mut samples = Vec::from_iter(["chrome", "otf2", "cases/torch"].into_iter().flat_map(listed));
    samples.retain(|path| path.is_dir() && !NOT_SOUND.iter().any(|(sample, _)| path.ends_with(sample)));
    let whole = [
        "closing-object.json",
        "overlapping-kernels.json",
        "wrong-event-count",
        "range-across-frames.json",
        "horovod.json",
        "clang-totals.json",
        "front-end",
        "merged-ranks.json",
    ];
    samples.extend(whole.map(|case| corpus("cases/reading").join(case)));
    samples.extend(["ascend/torch_npu/2rank-level0", "xplane/planted-jax-cpu.trace.json.gz"].map(corpus));
    assert!(samples.len() > 40);
    for sample in samples {
        assert_eq!(checked(&sample), [""; 0], "{sample:?}");
    }
}
