//! Accelerator runs, written as PyTorch's profiler writes them.

use proftool_tests::{assert_contains, command, proftool, run};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{faults, fields, micros, result, verdict};

/// One rank's events. Times are microseconds.
#[derive(Default)]
pub(super) struct Rank(pub(super) Vec<Value>);

impl Rank {
    pub(super) fn host(&mut self, category: &str, name: &str, start: u64, end: u64) -> &mut Self {
        self.0.push(json!({"ph": "X", "cat": category, "name": name, "pid": 77, "tid": 77, "ts": start, "dur": end - start}));
        self
    }

    /// A kernel and its launch call.
    pub(super) fn kernel(&mut self, name: &str, stream: u64, [launch, start, end]: [u64; 3]) -> &mut Self {
        let correlation = self.0.len() + 1;
        self.host("cuda_runtime", "cudaLaunchKernel", launch, launch + 1);
        self.0[correlation - 1]["args"] = json!({"correlation": correlation});
        self.0.push(json!({
            "ph": "X", "cat": "kernel", "name": name, "pid": 0, "tid": stream, "ts": start, "dur": end - start,
            "args": {"correlation": correlation, "stream": stream, "device": 0},
        }));
        self
    }

    pub(super) fn collective(&mut self, kind: &str, group: &[usize], times: [u64; 3]) -> &mut Self {
        self.kernel(&format!("ncclDevKernel_{kind}"), 20, times);
        let arguments = &mut self.0.last_mut().unwrap()["args"];
        arguments["Process Group Name"] = json!(format!("{group:?}"));
        arguments["Process Group Ranks"] = json!(format!("{group:?}"));
        self
    }
}

pub(super) fn gpu_trace(ranks: usize, mut fill: impl FnMut(usize, &mut Rank)) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for rank in 0..ranks {
        let mut events = Rank::default();
        fill(rank, &mut events);
        let file = json!({"schemaVersion": 1, "distributedInfo": {"rank": rank, "world_size": ranks}, "traceEvents": events.0});
        std::fs::write(folder.path().join(format!("rank{rank}.json")), file.to_string()).unwrap();
    }
    folder
}

#[test]
fn device_time_is_unions_and_idle_time_has_its_cause() {
    let trace = gpu_trace(1, |_, rank| {
        rank.kernel("gemm", 7, [1, 10, 50]).kernel("relu", 8, [3, 30, 60]).collective(
            "AllReduce",
            &[0],
            [5, 40, 100],
        );
        rank.kernel("queued", 7, [7, 110, 120]).kernel("launched_late", 7, [150, 160, 170]);
    });
    let names = [
        "span_ns",
        "compute_ns",
        "communication_ns",
        "overlap_ns",
        "idle_ns",
        "host_wait_ns",
        "between_kernels_ns",
    ];
    let ranks = &result("breakdown", trace.path())["ranks"];
    assert_eq!(names.map(|name| micros(ranks, name)[0]), [160, 70, 60, 20, 50, 40, 10]);
    assert_eq!(verdict(trace.path()), json!([["exposed_communication", 0], ["starved_device", 0]]));
}

#[test]
fn the_critical_path_crosses_launches_and_synchronisations() {
    let trace = gpu_trace(1, |_, rank| {
        rank.host("cpu_op", "load", 1, 301)
            .kernel("gemm", 7, [301, 310, 510])
            .host("cpu_op", "hidden", 302, 400);
        rank.host("cuda_runtime", "cudaDeviceSynchronize", 400, 515).host("cpu_op", "save", 515, 615);
    });
    let path = result("critical-path", trace.path());
    let expected =
        json!([["load", 300_000], ["gemm", 200_000], ["save", 100_000], ["cudaDeviceSynchronize", 5_000]]);
    assert_eq!(
        (fields(&path["regions"], &["name", "time_ns"]), &path["latency_ns"]),
        (expected, &json!(9_000))
    );
}

#[test]
fn an_outlier_step_is_named_and_waits_are_listed_by_step() {
    let trace = gpu_trace(2, |number, rank| {
        let mut start = 1;
        for (step, length) in (10..).zip([100, 100, 400, 100, 100]) {
            let arrival = start + if number == 1 && step == 13 { 80 } else { length - 10 };
            rank.host("user_annotation", &format!("ProfilerStep#{step}"), start, start + length);
            rank.kernel("gemm", 7, [start, start, arrival]).collective(
                "AllReduce",
                &[0, 1],
                [start + 1, arrival, start + length],
            );
            start += length;
        }
    });
    let faults = faults(trace.path());
    assert_eq!(fields(&faults, &["kind", "cost_ns"]), json!([["outlier_step", 300_000]]));
    assert!(faults[0]["command"].as_str().unwrap().ends_with("--step 12"));
    assert_eq!(
        fields(&result("waits", trace.path())["steps"], &["step", "rank", "collective_ns"]),
        json!([[13, 1, 10_000]])
    );
    let breakdown = proftool!("breakdown", trace.path(), "--rank=1", "--format=json").json();
    assert_eq!(micros(&breakdown["steps"], "compute_ns"), [90, 90, 390, 80, 90]);
}

#[test]
fn a_slower_pipeline_stage_is_no_late_rank_but_a_slow_rank_within_one_is() {
    let findings = |extra: u64| {
        let trace = gpu_trace(4, |number, rank| {
            let (stage, column) = (number / 2, number % 2);
            let work = [400, 900][stage] + if number == 1 { extra } else { 0 };
            let stage_done = [400 + extra, 900][stage] + 10;
            rank.kernel("layers", 7, [1, 1, work]);
            rank.collective("ReduceScatter", &[2 * stage, 2 * stage + 1], [2, work, stage_done]);
            rank.collective("SendRecv", &[column, column + 2], [3, stage_done, 920]);
            rank.collective("AllReduce", &[0, 1, 2, 3], [4, 920, 930]);
        });
        verdict(trace.path())
    };
    assert_eq!(findings(0), json!([["stage_imbalance", null]]));
    assert_eq!(findings(300), json!([["late_rank", 1], ["stage_imbalance", null]]));
}

#[test]
fn the_vendors_table_alone_names_the_rank_that_hardly_waits() {
    let folder = tempfile::tempdir().unwrap();
    let table = folder.path().join("cluster_step_trace_time.csv");
    let summary = |communication_us: [u32; 4], options: &[&str]| {
        let mut text =
            "Step,Type,Index,Computing,Communication(Not Overlapped),Overlapped,Communication,Free\n"
                .to_string();
        for (rank, us) in communication_us.into_iter().enumerate() {
            text += &format!("7,rank,{rank},{},{us},0,{us},0\n", 1000 - us);
        }
        std::fs::write(&table, text).unwrap();
        run(command(&[]).args(["summary", "--format=json"]).args(options).arg(&table)).json()
    };
    let late = summary([400, 410, 20, 390], &[]);
    assert_eq!(fields(&late["findings"], &["kind", "rank", "cost_ns"]), json!([["late_rank", 2, 380_000]]));
    assert_eq!(
        (&late["rank_count"], &summary([9; 4], &["--rank=1-2", "--step=7"])["rank_count"]),
        (&json!(4), &json!(2))
    );
    assert_eq!(summary([80, 90, 70, 85], &[])["findings"], json!([]));
}

#[test]
fn idle_time_of_unknown_cause_is_mentioned() {
    let trace = gpu_trace(1, |_, rank| {
        rank.0.extend([100, 190].map(
            |ts| json!({"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 7, "ts": ts, "dur": 10}),
        ));
    });
    assert_contains(&proftool!("summary", trace.path()).success(), &["idle for 80% of the time"]);
}
