use std::fs;
use std::path::Path;

use proftool_parsers::ascend::aicpu::{self, Options};
use proftool_tests::{Run, assert_contains, assert_same_text, data, proftool};

use super::{folder, record, text, write};

const SLICE: &str = "DATA_PREPROCESS.AICPU.0.slice_0";

/// A task that runs for 40 µs, in the two-stamp dialect.
pub(super) fn text_task(name: &str, start_us: u64) -> String {
    let end_us = start_us + 40;
    format!(
        "[1] Node:{name}, Run start:{start_us} {start_us}25, Run end:{end_us} {end_us}25\0\
         Thread[ 3] task end, a=1,b=2, c=3,d=4, dispatchTime=7 us, totalTime=1500 us.\0"
    )
}

/// The same task in the binary dialect, on stream 22.
pub(super) fn binary_task(task: u16, start_us: u64) -> Vec<u8> {
    let stamps = |us: u64| [us.to_le_bytes(), (100 * us + 25).to_le_bytes()].concat();
    let (start, end) = (stamps(start_us), stamps(start_us + 40));
    record(
        128,
        &[
            (0, b"ZZ<\0\x16"),
            (6, &task.to_le_bytes()),
            (8, &start),
            (48, &end),
            (108, &[7]),
            (112, &[220, 5]),
        ],
    )
}

/// Runs the command, and gives the table if it wrote one.
fn convert(input: &Path, options: &[&str]) -> (Run, Option<String>) {
    let out = tempfile::tempdir().unwrap();
    let (mut command, table) = (proftool_tests::command(&[]), out.path().join("table.txt"));
    let run =
        proftool_tests::run(command.args(["ascend", "aicpu"]).arg(input).arg("-o").arg(&table).args(options));
    assert_eq!(fs::read_dir(out.path()).unwrap().count(), usize::from(table.exists()));
    (run, fs::read_to_string(table).ok())
}

fn rows(table: Option<String>) -> Vec<String> {
    table.unwrap().lines().skip(1).map(String::from).collect()
}

#[test]
fn slices_cut_inside_records_give_the_upstream_table() {
    for dialect in ["one-stamp", "two-stamp"] {
        let job = data("ascend/aicpu-slices").join(dialect);
        let (run, table) = convert(&job, &[]);
        assert_same_text(
            &table.unwrap(),
            &text(job.join("expect/output_data_preprocess_aicpu_0.txt")),
            dialect,
        );
        assert_contains(&run.stderr, &["unpaired_record", "slice_2: record 11 (byte "]);
    }
}

#[test]
fn a_flag_overrides_the_layout() {
    let (one, two) = (data("ascend/aicpu-slices/one-stamp"), data("ascend/aicpu-slices/two-stamp"));
    let aligned = convert(&two, &["--layout", "mindinsight"]).1.unwrap();
    assert_same_text(&aligned, &text(one.join("expect/output_data_preprocess_aicpu_0.txt")), "aligned");
    let spaced = rows(convert(&one, &["--layout", "mindspore"]).1);
    assert_eq!(spaced[0], "1 Gather 0.551 0.0 3.682 2298719910.0 2298723592.0");
}

#[test]
fn binary_tasks_take_their_names_from_the_map() {
    let log = [binary_task(2, 1000), binary_task(3, 2000), binary_task(30_000, 3000)].concat();
    let map = r#"{"22_2": "Default/net/Gather-op1", "30000": "Default/Unique-op2"}"#;
    let job = folder(&[(SLICE, &log), ("map.json", map.as_bytes())]);
    let table = convert(job.path(), &["--task-map", job.path().join("map.json").to_str().unwrap()]).1;
    let expected = [
        "1 Gather-op1 1.5 0.007 0.04 1000.25 1040.25",
        "2 22_3 1.5 0.007 0.04 2000.25 2040.25",
        "3 Unique-op2 1.5 0.007 0.04 3000.25 3040.25",
        "AI CPU Total Time(ms): 4.500000",
    ];
    assert_eq!(rows(table), expected);
}

#[test]
fn no_task_is_lost_or_doubled_where_blocks_meet() {
    let log: String =
        (0..12_000).map(|index| text_task(&"n".repeat(1 + index as usize % 53), index)).collect();
    let job = folder(&[(SLICE, log.as_bytes())]);
    let table = aicpu::read(job.path(), &Options::default()).unwrap().unwrap();
    assert!(table.tasks.iter().map(|task| task.start_us).eq(0..12_000));
    assert!(table.problems.is_empty());
    assert_eq!(
        (&*table.tasks[2].name(), table.tasks[2].ticks, table.tasks[2].thread),
        ("nnn", Some((225, 4225)), 3)
    );

    write(&job.path().join(SLICE), log + &text_task("Last", 5).replace("1500", "15x0"));
    assert_contains(&convert(job.path(), &[]).0.error(), &[SLICE, "record 24002", "totalTime=15x0 us"]);
}

#[test]
fn a_last_record_cut_short_is_a_warning() {
    let text_log = (text_task("A", 1) + &text_task("B", 2)).into_bytes();
    let binary_log = [binary_task(1, 1), binary_task(2, 2)].concat();
    for (log, lost, count) in
        [(&text_log, 1, 2), (&text_log, 6, 1), (&text_log, 90, 1), (&binary_log, 9, 2), (&binary_log, 10, 1)]
    {
        let (run, table) = convert(folder(&[(SLICE, &log[..log.len() - lost])]).path(), &[]);
        assert_eq!((rows(table).len() - 1, run.stderr.contains("cut_record")), (count, count == 1), "{lost}");
    }
}

#[test]
fn no_log_is_no_error_and_no_file() {
    let job =
        folder(&[(SLICE, b""), ("DATA_PREPROCESS.dev.AICPUMI.0.slice_0", text_task("A", 1).as_bytes())]);
    let (run, table) = convert(job.path(), &[]);
    assert_contains(&run.stderr, &["no AICPU log found", job.path().join("data").to_str().unwrap()]);
    assert_eq!((run.status, table), (Some(0), None));
    assert!(aicpu::read(job.path().join("absent"), &Options::default()).unwrap().is_none());
}

#[test]
fn two_devices_are_never_mixed() {
    let (first, second) = (text_task("A", 1), text_task("B", 1));
    let job = folder(&[(SLICE, first.as_bytes()), ("DATA_PREPROCESS.AICPU.1.slice_1", second.as_bytes())]);
    assert_contains(&convert(job.path(), &[]).0.error(), &["devices [0, 1]", "--device"]);
    let (run, table) = convert(job.path(), &["--device", "1"]);
    assert_eq!(rows(table), ["1 B 1.5 0.007 0.04 1.25 41.25", "AI CPU Total Time(ms): 1.500000"]);
    assert_contains(&run.stderr, &["missing_slice"]);
}

#[test]
fn a_file_with_no_slice_number_is_read_only_if_it_is_alone() {
    let log = text_task("名", 1);
    let job = folder(&[("DATA_PREPROCESS.AICPU.0", log.as_bytes())]);
    assert_eq!(rows(convert(job.path(), &[]).1)[0], r"1 \xe5\x90\x8d 1.5 0.007 0.04 1.25 41.25");
    write(&job.path().join(SLICE), log);
    assert_contains(
        &convert(job.path(), &[]).0.error(),
        &["DATA_PREPROCESS.AICPU.0: cannot be put in order"],
    );
}

#[test]
fn the_input_folder_is_never_written_to() {
    let job = folder(&[(SLICE, text_task("A", 1).as_bytes())]);
    assert_contains(
        &proftool!("ascend", "aicpu", job.path(), "-o", job.path().join(SLICE)).error(),
        &["input folder"],
    );
    convert(job.path(), &[]).0.success();
    assert_eq!(
        (fs::read_dir(job.path()).unwrap().count(), text(job.path().join(SLICE))),
        (1, text_task("A", 1))
    );
}

#[test]
fn a_late_row_widens_the_aligned_table() {
    let log =
        text_task("A", 1).repeat(6_000) + &text_task("AnOperatorWithALongName", 1).replace("1500", "1001");
    let table = convert(folder(&[(SLICE, log.as_bytes())]).path(), &["--layout", "aligned"]).1.unwrap();
    let lines: Vec<_> = table.lines().collect();
    assert_eq!(lines.len(), 6_004);
    assert_eq!(
        lines[2],
        format!("{:24}{:25}{:>14}  {:>21}{:>13}{:>11}", "1", "A", "1.5", "0.007", "1", "41")
    );
    assert!(lines[..6_003].iter().all(|line| line.len() == lines[0].len()));
}

#[cfg(unix)]
#[test]
fn the_table_replaces_no_input_outside_the_folder() {
    let (job, other) = (folder(&[]), folder(&[("log", &binary_task(1, 1)), ("map.json", b"{}")]));
    let (log, map) = (other.path().join("log"), other.path().join("map.json"));
    std::os::unix::fs::symlink(&log, job.path().join(SLICE)).unwrap();
    for output in [&log, &map] {
        let run = proftool!("ascend", "aicpu", job.path(), "--task-map", map, "-o", output);
        assert_contains(&run.error(), &["is an input"]);
    }
    assert_eq!((fs::read(&log).unwrap(), text(map)), (binary_task(1, 1), "{}".into()));
    fs::remove_file(log).unwrap();
    assert_contains(&convert(job.path(), &[]).0.error(), &[SLICE, "No such file"]);
}
