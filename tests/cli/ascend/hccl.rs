use std::path::Path;

use proftool_tests::{Run, assert_contains, assert_same_text, data, problem_kinds, proftool, scratch_copy};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{folder, text, write};

const STEP_TRACE: &str = "step_trace_raw_0_detail_time.csv";
/// Steps from 100 to 200 µs, and from 300 to 400 µs.
const STEPS: &str = "step_num,start_point,end_point\n1,10000,20000\n2,30000,40000\n-,30000,40000\n";

fn convert(job: &Path) -> Run {
    proftool!("ascend", "hccl", job.join("hccl_info"), "--rank", "0", "-o", job, "--format", "json")
}

fn task(start: u32, duration: u32, kind: &str, ends: (u32, u32), transport: &str, size: u32) -> Value {
    let args = json!({"task type": kind, "src rank": ends.0, "dst rank": ends.1, "transport type": transport, "size": size});
    json!({"tid": 1, "ts": start, "dur": duration, "args": args})
}

/// 25,000 bytes in 1 µs.
fn copy(start: u32) -> Value {
    task(start, 1, "Memcpy", (1, 0), "SDMA", 25_000)
}

pub(super) fn job(runs: &[(&str, Vec<Value>)]) -> TempDir {
    let job = folder(&[(STEP_TRACE, STEPS.as_bytes())]);
    for (name, events) in runs {
        write(&job.path().join("hccl_info").join(name), json!({"traceEvents": events}).to_string());
    }
    job
}

/// A wait of 5 µs for a late peer, and an RDMA transfer of 15 µs.
pub(super) fn rdma(start: u32) -> Vec<Value> {
    vec![
        task(start, 5, "Notify Wait", (8, 0), "LOCAL", 0),
        task(start + 5, 2, "RDMASend", (0, 8), "RDMA", 29_996),
        task(start + 7, 3, "RDMASend", (0, 8), "RDMA", 4),
        task(start + 10, 10, "Notify Wait", (8, 0), "LOCAL", 0),
    ]
}

#[test]
fn the_table_is_that_of_upstream_at_any_thread_count() {
    let (job, out) = (data("ascend/hccl-rdma"), tempfile::tempdir().unwrap());
    for threads in ["1", "3"] {
        let (input, steps) = (job.join("hccl_info"), job.join(STEP_TRACE));
        let run = proftool!(
            "ascend",
            "hccl",
            input,
            "--rank",
            "0",
            "-o",
            out.path(),
            "--step-trace",
            steps,
            "--threads",
            threads
        );
        assert_same_text(
            &text(out.path().join("hccl_raw_0.csv")),
            &text(job.join("hccl_raw_0.csv")),
            threads,
        );
        assert_eq!(run.stderr.lines().count(), 1);
        assert_contains(&run.stderr, &["adds bandwidths up, and leaves RDMA time out"]);
    }
}

#[test]
fn bandwidth_is_size_over_time_while_the_file_adds_it_up() {
    let job = job(&[("a_1/iter1.trace", vec![copy(100)]), ("a_2/iter1.trace", vec![copy(110)])]);
    let result = convert(job.path()).json();
    assert_eq!(result["links"][0]["bytes_per_second"], 25_000_000_000u64);
    assert_eq!(problem_kinds(&result), ["file_keeps_faults"]);
    assert_contains(&text(job.path().join("hccl_raw_0.csv")), &["[0.002, 50.0, 50000000.0]"]);
}

#[test]
fn rdma_time_counts_while_the_file_leaves_it_out() {
    let job = job(&[("a_1/iter1.trace", rdma(100))]);
    let result = convert(job.path()).json();
    assert_eq!(
        result["steps"],
        json!([{"step": 1, "communication_ns": 15_000, "wait_ns": 5_000, "bytes": 30_000}])
    );
    assert_contains(&text(job.path().join("hccl_raw_0.csv")), &["\n1,0.0,0.015,"]);
}

#[test]
fn input_that_upstream_fails_on_gives_a_result() {
    let mut threadless = copy(120);
    threadless.as_object_mut().unwrap().remove("tid");
    let msprof = vec![
        task(310, 4, "Notify_Wait", (1, 0), "LOCAL", 0),
        task(314, 2, "Reduce_Inline", (1, 0), "SDMA", 8),
    ];
    let job = job(&[
        ("plain/iter1.trace", vec![copy(250), threadless]),
        ("a_1/iter1.trace", vec![]),
        ("a_1/iter2.trace", msprof),
        ("a_1/iter3.trace", vec![task(400, 0, "Memcpy", (2, 0), "SDMA", 1)]),
    ]);
    write(&job.path().join("hccl_info/a_1/.DS_Store"), b"\0\0\0\x01Bud1");
    write(&job.path().join("hccl_info/a_1/iter4.trace"), r#"{"traceEvents": [{"ti"#);
    let result = convert(job.path()).json();
    let steps = json!([
        {"step": 1, "communication_ns": 1_000, "wait_ns": 0, "bytes": 50_000},
        {"step": 2, "communication_ns": 2_000, "wait_ns": 4_000, "bytes": 9},
    ]);
    assert_eq!(result["steps"], steps);
    let kinds = "cut_record empty_run foreign_file run_between_steps task_without_thread transfer_in_no_time";
    assert_eq!(problem_kinds(&result).join(" "), kinds);
}

#[test]
fn input_that_allows_no_result_is_named() {
    let job = job(&[]);
    let job = job.path();
    assert_contains(&convert(job).error(), &["hccl_info"]);
    std::fs::create_dir(job.join("hccl_info")).unwrap();
    assert_contains(&convert(job).error(), &["hccl_info: holds no run"]);
    write(&job.join("hccl_info/a_1/iter1.trace"), "{\n\"traceEvents\": [{\"dur\": \"soon\"}]}");
    assert_contains(&convert(job).error(), &["iter1.trace", "\"soon\"", "line 2"]);
    std::fs::remove_file(job.join(STEP_TRACE)).unwrap();
    assert_contains(&convert(job).error(), &[STEP_TRACE, "--step-trace"]);
    assert!(!job.join("hccl_raw_0.csv").exists());
}

#[test]
fn a_step_trace_from_a_spreadsheet_gives_the_same_table_unless_it_was_rounded() {
    let job = scratch_copy(&data("ascend/hccl-rdma"));
    let job = job.path();
    let (steps, expected) = (text(job.join(STEP_TRACE)), text(job.join("hccl_raw_0.csv")));
    let lines: Vec<_> = steps.lines().collect();
    write(&job.join(STEP_TRACE), format!("\u{feff}{}\r\n\r\n", lines.join("\r\n;;;\r\n").replace(',', ";")));
    convert(job).success();
    assert_same_text(&text(job.join("hccl_raw_0.csv")), &expected, "saved again");
    write(&job.join(STEP_TRACE), steps.replace("61688106196804", "6.16881E+13"));
    assert_contains(&convert(job).error(), &[STEP_TRACE, "row 2", "6.16881E+13", "rounded by a spreadsheet"]);
}

#[test]
fn nothing_is_written_inside_hccl_info_or_over_the_step_trace() {
    let job = job(&[("a_1/iter1.trace", rdma(100))]);
    let (input, steps) = (job.path().join("hccl_info"), job.path().join("hccl_raw_0.csv"));
    std::fs::rename(job.path().join("step_trace_raw_0_detail_time.csv"), &steps).unwrap();
    for output in [input.join("a_1/new/tables"), job.path().into()] {
        let run = proftool!("ascend", "hccl", input, "--rank", "0", "--step-trace", steps, "-o", output);
        assert_contains(&run.error(), &["is an input or in the input folder"]);
    }
}

#[test]
fn a_step_trace_in_utf16_with_titles_in_words_still_names_the_operators() {
    let job = job(&[("allReduce_1/iter1.trace", rdma(100))]);
    let table = "\u{feff}Step Num\tStart Point\tEnd Point\tAllReduce-op7 Start Point\r\n1\t0\t90000\t5\r\n";
    let steps = job.path().join("steps.txt");
    std::fs::write(&steps, Vec::from_iter(table.encode_utf16().flat_map(u16::to_le_bytes))).unwrap();
    let report = proftool_parsers::ascend::hccl::read(job.path().join("hccl_info"), steps).unwrap();
    assert_eq!(report.operators[0].name, "AllReduce-op7");
}
