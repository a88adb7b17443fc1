//! The tables of real jobs, against those that MindSpore and MindInsight made.

use std::fs::{self, File};
use std::io::read_to_string;
use std::path::Path;

use flate2::read::GzDecoder;
use proftool_tests::{assert_contains, assert_same_text, corpus, problem_kinds, proftool, scratch_copy};

#[track_caller]
fn assert_same_file(actual: &Path, expected: &Path) {
    assert_same_text(&fs::read_to_string(actual).unwrap(), &fs::read_to_string(expected).unwrap(), expected);
}

#[test]
fn aicpu_tables_are_identical() {
    let out = tempfile::tempdir().unwrap();
    let (table, map) = (out.path().join("table.txt"), corpus("ascend/aicpu/mindspore-1.x/op_task_map.json"));
    for (job, input, expected) in [
        ("mindinsight-0.5", "", "expect"),
        ("mindspore-1.x", "", "expect"),
        ("mindspore-1.x", "data_txt", "expect_txt"),
    ] {
        let job = corpus(&format!("ascend/aicpu/{job}/JOB_AICPU"));
        let run = proftool!("ascend", "aicpu", job.join(input), "-o", table, "--task-map", map);
        assert_eq!(run.stderr, "");
        assert_same_file(&table, &job.join(expected).join("output_data_preprocess_aicpu_0.txt"));
    }
}

#[test]
fn a_log_of_threads_alone_gives_no_table() {
    let out = tempfile::tempdir().unwrap();
    let table = out.path().join("table.txt");
    let run = proftool!("ascend", "aicpu", corpus("ascend/mindspore-job/JOB3/input"), "-o", table);
    assert_contains(&run.stderr, &["no complete task", "unpaired_record (323)"]);
    assert_eq!((run.status, table.exists()), (Some(0), false));
}

#[test]
fn the_hccl_table_is_identical() {
    let job = scratch_copy(&corpus("ascend/hccl/rank6"));
    let job = job.path();
    let result =
        proftool!("ascend", "hccl", job.join("hccl_info"), "--rank", "6", "-o", job, "--format", "json");
    assert_same_file(&job.join("hccl_raw_6.csv"), &job.join("hccl_raw_6.as-written.csv"));
    // With one operator and no RDMA, neither fault shows.
    let result = result.json();
    assert_eq!(problem_kinds(&result), [""; 0]);
    assert_eq!(
        (&result["steps"][0]["communication_ns"], &result["steps"][0]["wait_ns"]),
        (&4_516_370.into(), &40.into())
    );
}

fn tables_of(job: &str, options: &[&str]) -> tempfile::TempDir {
    let out = tempfile::tempdir().unwrap();
    let mut command = proftool_tests::command(&[]);
    command.args(["ascend", "job"]).arg(corpus(job)).arg("-o").arg(out.path()).args(options);
    proftool_tests::run(&mut command).success();
    out
}

#[test]
fn every_table_of_a_whole_job_is_identical() {
    let out = tables_of("ascend/mindspore-job/JOB3/input", &[]);
    let expected: Vec<_> =
        fs::read_dir(corpus("ascend/mindspore-job/JOB3/expect")).unwrap().flatten().collect();
    assert_eq!(expected.len(), 9);
    for entry in expected {
        let name = entry.file_name().into_string().unwrap();
        match name.strip_suffix(".gz") {
            Some(name) => {
                let text = read_to_string(GzDecoder::new(File::open(entry.path()).unwrap())).unwrap();
                assert_same_text(&fs::read_to_string(out.path().join(name)).unwrap(), &text, name);
            }
            None => assert_same_file(&out.path().join(name), &entry.path()),
        }
    }
}

#[test]
fn several_reductions_on_a_stream_are_paired_in_order() {
    let (out, expected) =
        (tables_of("ascend/mindspore-job/JOB1/input", &[]), corpus("ascend/mindspore-job/JOB1/expect"));
    assert_same_file(&out.path().join("framework_raw_0.csv"), &expected.join("framework_raw_0.csv"));
    // The expected file was committed with LF.
    let text = |folder: &Path| fs::read_to_string(folder.join("step_trace_raw_0_detail_time.csv")).unwrap();
    assert_same_text(&text(out.path()), &text(&expected).replace('\n', "\r\n"), "the step trace");
}

#[test]
fn binary_framework_files_give_the_task_map() {
    let out = tables_of("ascend/mindspore-job/framework-binary", &["--rank", "1"]);
    for name in ["framework_raw_1.csv", "task_id_full_op_name.json"] {
        assert_same_file(
            &out.path().join(name),
            &corpus("ascend/mindspore-job/framework-binary/expected").join(name),
        );
    }
}
