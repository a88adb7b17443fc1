use proftool_tests::{assert_contains, named, problem_kinds, proftool};
use tempfile::TempDir;

use super::aicpu::binary_task;
use super::{folder, record, text};

/// Two steps and the start of a third. `Mul` and `Add` overlap on two streams.
pub(super) fn job() -> TempDir {
    let hwts = |kind: u8, stream: u8, ticks: u64| {
        record(64, &[(0, &[kind]), (6, &[5]), (8, &ticks.to_le_bytes()), (16, &[stream])])
    };
    let point = |(tag, ticks): (u64, u64)| {
        record(20, &[(0, &tag.to_le_bytes()), (10, &[9]), (12, &ticks.to_le_bytes())])
    };
    let mut log = Vec::new();
    for (start, length) in [(1_100, 300), (2_100, 500)] {
        log.extend([
            hwts(0, 1, start),
            hwts(0, 2, start + 10),
            hwts(1, 1, start + length),
            hwts(1, 2, start + 610),
        ]);
    }
    let step = |start: u64| {
        [
            (777, start),
            (1, start + 100),
            (3, start + 500),
            (4, start + 650),
            (2, start + 800),
            (255, start + 900),
        ]
    };
    let points: Vec<_> =
        [step(1_000), step(2_000), step(3_000)].concat().into_iter().take(14).flat_map(point).collect();
    folder(&[
        ("data/hwts.data.4.slice_0", &log.concat()),
        ("data/training_trace.46.dev.tag.4.slice_0", &points[..50]),
        ("data/training_trace.46.dev.tag.4.slice_1", &points[50..]),
        ("data/DATA_PREPROCESS.AICPU.4.slice_0", &binary_task(6, 11)),
        (
            "Framework.vm.task_desc_info.4.slice_0",
            b"Default/Mul-op1 1 5 1\nDefault/Add-op2 1 5 2\nDefault/GetNext-op3 1 6 22\n",
        ),
        (
            "Framework.vm.point.4.slice_0",
            b"1 Default/Mul-op1\n2 Default/Add-op2\n3 Gradients/AllReduce-op9\n",
        ),
    ])
}

#[test]
fn tasks_that_interleave_across_streams_are_all_timed() {
    let (job, out) = (job(), tempfile::tempdir().unwrap());
    let result = proftool!("ascend", "job", job.path(), "-o", out.path(), "--format", "json").json();
    assert_eq!(named(&result["operators"], "Default/Mul-op1")["mean_ns"], 4_000);
    assert_eq!(problem_kinds(&result), ["incomplete_step"]);
    let types =
        "op_type,execution_time,execution_frequency,percent\r\nMul,0.004,1,40.00\r\nAdd,0.006,1,60.00\r\n";
    assert_eq!(text(out.path().join("aicore_intermediate_4_type.csv")), types);
    assert_contains(&text(out.path().join("output_data_preprocess_aicpu_4.txt")), &["\n1 GetNext-op3 1.5 "]);
}

#[test]
fn a_step_starts_where_the_last_one_ended() {
    let (job, out) = (job(), tempfile::tempdir().unwrap());
    proftool!("ascend", "job", job.path(), "-o", out.path(), "--rank", "12").success();
    let table = text(out.path().join("step_trace_raw_12_detail_time.csv"));
    let rows = "1,1100,1900,800,1100,1800,0,700,100,150,1500,1650\r\n\
        2,1900,2900,1000,2100,2800,200,700,100,150,2500,2650\r\n\
        -,1900,2900,1000,2100,2800,200,700,100,150,2500,2650\r\n";
    assert_contains(&table, &["tail,stream_9_0_AllReduce-op9,stream_9_0_AllReduce-op9_start_point,", rows]);
}

#[test]
fn a_bad_job_leaves_no_table() {
    let (job, out) = (job(), tempfile::tempdir().unwrap());
    super::write(
        &job.path().join("data/DATA_PREPROCESS.AICPU.4.slice_0"),
        super::aicpu::text_task("A", 1).replace("=7", "=x"),
    );
    assert_contains(
        &proftool!("ascend", "job", job.path(), "-o", out.path()).error(),
        &["AICPU.4.slice_0: record 2"],
    );
    assert_eq!(out.path().read_dir().unwrap().count(), 0);
    assert_contains(
        &proftool!("ascend", "job", out.path(), "-o", job.path()).error(),
        &["no log is here", "hwts"],
    );
}
