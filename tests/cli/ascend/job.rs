use proftool_tests::{assert_contains, data, named, problem_kinds, proftool, scratch_copy};
use tempfile::TempDir;

use super::text;

pub(super) fn job() -> TempDir {
    scratch_copy(&data("ascend/job"))
}

#[test]
fn binary_framework_records_name_their_tensors() {
    let out = tempfile::tempdir().unwrap();
    proftool!("ascend", "job", data("ascend/binary-framework"), "-o", out.path()).success();
    let output = r#"""output_0"": {""format"": ""NCHW"", ""data_type"": ""FLOAT16"", ""shape"": [2, 3]}"#;
    let table = text(out.path().join("framework_raw_4.csv"));
    assert_contains(&table, &["\n5,1,2,Default/Cast-op4,Cast-op4,Cast,Default,", output]);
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
