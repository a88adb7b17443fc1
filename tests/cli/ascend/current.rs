//! What torch_npu, MindSpore 2 and msprof export, with planted times.

use std::fs;
use std::path::Path;

use proftool_parsers::Options;
use proftool_tests::{assert_contains, data, named, problem_kinds, proftool, scratch_copy};
use proftool_trace::Shard;
use tempfile::TempDir;

use super::{breakdown, folder, json, write};

/// 30.001 µs of compute and 20 µs of communication, which overlap for 5 µs.
const KERNELS: &str =
    include_str!("../../data/ascend/ranks/host_0_ascend_pt/ASCEND_PROFILER_OUTPUT/kernel_details.csv");
const PLANTED: [u64; 3] = [30_001, 20_000, 5_000];

fn planted(ranks: &[u64]) -> Vec<[u64; 4]> {
    ranks.iter().map(|&rank| [rank, PLANTED[0], PLANTED[1], PLANTED[2]]).collect()
}

fn run() -> TempDir {
    scratch_copy(&data("ascend/ranks"))
}

#[test]
fn a_folder_of_ranks_is_one_run_with_no_time_or_byte_counted_twice() {
    let run = run();
    assert_eq!(breakdown(run.path()), planted(&[4, 6]));
    assert_eq!(named(&json("profile", run.path())["regions"], "hcom_allReduce")["calls"], 2);
    let result = json("comm", run.path());
    let links = result["links"]
        .as_array()
        .unwrap()
        .iter()
        .map(|link| ["from", "to", "bytes"].map(|key| link[key].clone()));
    assert_eq!(Vec::from_iter(links), [[4, 6, 250_000], [6, 4, 250_000]]);
    assert_eq!(result["collectives"][0]["bytes"], 500_000);
    assert_eq!(problem_kinds(&result), ["missing_ranks", "no_kernels"]);
}

#[test]
fn a_shard_reads_its_own_ranks_and_knows_the_groups_and_stages_of_all() {
    let run = run();
    for (index, rank) in [(0, 4), (1, 6)] {
        let mut options = Options::default();
        options.shard = Shard::new(index, 2);
        let source = proftool_parsers::open(&[run.path()], &options, &|_, _| {}).unwrap();
        let definitions = source.definitions();
        assert!(definitions.locations().iter().all(|location| location.rank == Some(rank)));
        assert!(definitions.groups().iter().any(|group| group.name == "dp" && group.ranks == [4, 6]));
        assert_eq!(definitions.stages, [(4, 2), (6, 3)].into());
        assert_eq!(
            Vec::from_iter(definitions.steps.iter().map(|step| (step.number, step.rank))),
            [(7, Some(rank))]
        );
    }
}

#[test]
fn a_timeline_comes_first_unless_it_is_cut() {
    let timeline = r#"[{"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "Ascend Hardware"}},
        {"ph": "X", "name": "Conv", "pid": 1, "tid": 2, "ts": "1764246877000000.5", "dur": 7, "args": {"Task Type": "AI_CORE"}},
        {"ph": "X", "name": "Relu", "pid": 1, "tid": 2, "ts": "1764246877000010.5", "dur": 2, "args": {"Task Type": "AI_CORE"}}]"#;
    let path = "ASCEND_PROFILER_OUTPUT/trace_view.json";
    let rank = folder(&[
        (path, timeline.as_bytes()),
        ("ASCEND_PROFILER_OUTPUT/kernel_details.csv", KERNELS.as_bytes()),
    ]);
    assert_eq!(breakdown(rank.path()), [[0, 9_000, 0, 0]]);
    write(&rank.path().join(path), &timeline[..timeline.len() - 40]);
    assert_eq!(breakdown(rank.path()), planted(&[0]));
    assert_eq!(problem_kinds(&json("info", rank.path())), ["truncated_file"]);
}

#[test]
fn msprof_gives_its_latest_export_with_the_ai_cpu_table() {
    let summary = "Op Name,Task Type,Task Start Time(us),Task Duration(us),x\nMatMul,AI_CORE,1000.5,10,\n";
    let ai_cpu = "Timestamp(us),Node,Compute_time(us),Memcpy_time(us),Task_time(us),Dispatch_time(us),Total_time(us),Stream ID,Task ID\n\
        2000.25,Unique,3,0,4.5,1,9,3,17\n";
    let results = "PROF_000001_X/mindstudio_profiler_output";
    let run = folder(&[
        ("PROF_000001_X/device_3/sample.json", b"{}"),
        (
            &format!("{results}/op_summary_slice_0_20250101000000.csv"),
            summary.replace(",10,", ",99,").as_bytes(),
        ),
        (&format!("{results}/op_summary_slice_0_20250102000000.csv"), summary.as_bytes()),
        (
            &format!("{results}/op_summary_slice_1_20250102000000.csv"),
            summary.replace("1000", "3000").as_bytes(),
        ),
        (&format!("{results}/aicpu_20250102000000.csv"), ai_cpu.as_bytes()),
    ]);
    assert_eq!(breakdown(run.path()), [[3, 24_500, 0, 0]]);
    fs::remove_dir_all(run.path().join(results)).unwrap();
    assert_contains(&proftool!("info", run.path()).error(), &["PROF_000001_X", "msprof --export=on"]);
}

#[test]
fn a_table_from_a_spreadsheet_gives_the_same_times_or_names_the_cause() {
    let table = "\u{feff}Kernels of the slow run\r\nDuration (us);Name;Start Time(us);Accelerator Core\r\n\
        10,001;MatMul;1764246877000000,001;AI_CORE\r\n;;;\r\n20;Add;1764246877000020;AI_CORE\r\n\
        20;hcom_allReduce__097_0_1;1764246877000035;HCCL\r\n";
    let scratch = folder(&[("copy.csv", table.as_bytes())]);
    let path = scratch.path().join("copy.csv");
    assert_eq!(breakdown(&path), planted(&[0]));
    write(&path, table.replace("1764246877000020", "1,76425E+15"));
    assert_contains(&proftool!("info", path).error(), &["copy.csv: row 5", "rounded by a spreadsheet"]);
    write(&path, &table[..table.len() - 12]);
    assert_eq!(problem_kinds(&json("info", &path)), ["cut_record"]);
}

#[test]
fn a_repeated_capture_and_a_link_loop_change_nothing() {
    let run = run();
    let earlier = run.path().join("earlier_ascend_pt");
    write(&earlier.join("profiler_info_4.json"), "{}");
    write(&earlier.join("ASCEND_PROFILER_OUTPUT/kernel_details.csv"), KERNELS.replace("10.001", "1"));
    #[cfg(unix)]
    std::os::unix::fs::symlink(run.path(), run.path().join("loop")).unwrap();
    assert_eq!(breakdown(run.path()), planted(&[4, 6]));
    assert!(problem_kinds(&json("info", run.path())).contains(&"repeated_capture"));
}

fn database(path: &Path) {
    let tables = "PRAGMA page_size = 512;
        CREATE TABLE STRING_IDS (id INTEGER PRIMARY KEY, value);
        INSERT INTO STRING_IDS VALUES (1, 'MatMul'), (2, 'hcom_allReduce__097_0_1'), (3, 'EVENT_WAIT'), (4, 'aten::mm'), (5, 'train.py(12): step');
        CREATE TABLE TASK (startNs, endNs, connectionId, globalTaskId, taskType, streamId);
        INSERT INTO TASK VALUES (10000, 40001, 70, 1, 0, 2), (5000, 90000, 71, 2, 3, 2);
        CREATE TABLE COMPUTE_TASK_INFO (name, globalTaskId);
        INSERT INTO COMPUTE_TASK_INFO VALUES (1, 1);
        CREATE TABLE COMMUNICATION_OP (opName, startNs, endNs, connectionId, dataType, count);
        INSERT INTO COMMUNICATION_OP VALUES (2, 35001, 55001, 72, 11, 500);
        CREATE TABLE ENUM_HCCL_DATA_TYPE (id, name);
        INSERT INTO ENUM_HCCL_DATA_TYPE VALUES (11, 'BFP16');
        CREATE TABLE PYTORCH_API (startNs, endNs, globalTid, connectionId, name, type);
        INSERT INTO PYTORCH_API VALUES ('2000', '3000', 9, 0, 4, 50001), ('1000', '4000', 9, NULL, 5, 50003);
        CREATE TABLE CONNECTION_IDS (id, connectionId);
        INSERT INTO CONNECTION_IDS VALUES (0, 70);";
    rusqlite::Connection::open(path).unwrap().execute_batch(tables).unwrap();
}

#[test]
fn a_database_alone_is_a_rank() {
    let scratch = folder(&[]);
    let rank = scratch.path().join("50% of a run?");
    fs::create_dir(&rank).unwrap();
    database(&rank.join("ascend_pytorch_profiler_3.db"));
    assert_eq!(breakdown(&rank), planted(&[3]));
    assert_eq!(json("comm", &rank)["collectives"][0]["bytes"], 1_000);
    let profile = json("profile", &rank);
    assert_eq!(named(&profile["operators"], "aten::mm")["device_ns"], 30_001);
    assert_eq!(named(&profile["regions"], "train.py(12): step")["line"], 12);
    assert_eq!(fs::read_dir(rank).unwrap().count(), 1);
}

#[test]
fn a_renamed_database_is_known_by_its_tables() {
    let scratch = folder(&[]);
    let [ours, other] = ["run.sqlite", "other.sqlite"].map(|name| scratch.path().join(name));
    database(&ours);
    assert_eq!(breakdown(&ours), planted(&[0]));
    rusqlite::Connection::open(&other).unwrap().execute_batch("CREATE TABLE orders (id, price)").unwrap();
    assert_eq!(proftool_parsers::detect(&other), None);
    let opened = proftool_parsers::open(&[other], &Default::default(), &|_, _| {});
    assert!(matches!(opened, Err(proftool_parsers::Error::Unrecognised { .. })));
}

#[test]
fn a_damaged_database_gives_a_result_or_is_named() {
    let scratch = folder(&[]);
    let path = scratch.path().join("msprof_20250102000000.db");
    database(&path);
    let (whole, mut results) = (fs::read(&path).unwrap(), 0);
    for at in (0..whole.len()).step_by(97) {
        for bytes in [whole[..at].to_vec(), [&whole[..at], &[0xff], &whole[at + 1..]].concat()] {
            write(&path, bytes);
            match proftool_parsers::open(&[scratch.path()], &Default::default(), &|_, _| {}) {
                Ok(_) => results += 1,
                Err(error) => assert_contains(&error.to_string(), &["msprof_20250102000000.db"]),
            }
        }
    }
    assert!(results > 10, "{results}");
}

#[test]
fn a_rank_of_the_cluster_table_is_not_lost_to_its_letter_case() {
    let table = "Step,Type,Index,Computing,Overlapped,Communication,Free\n\
        ,RANK,4,30.001,5,20,1\n,rank,6,30.001,5,20,-1e-9\n,Stage,\"(4, 6)\",30.001,5,20,1\n";
    let scratch = folder(&[("cluster_step_trace_time.csv", table.as_bytes())]);
    assert_eq!(breakdown(scratch.path()), planted(&[4, 6]));
}

#[test]
fn start_times_cut_to_15_digits_are_a_warning() {
    let problems = |starts: [&str; 4]| {
        let rows = starts.map(|start| format!("Add,17642468770000{start},5\n")).concat();
        let scratch = folder(&[("copy.csv", format!("Name,Start Time(us),Duration(us)\n{rows}").as_bytes())]);
        problem_kinds(&json("info", &scratch.path().join("copy.csv"))).join(" ")
    };
    assert_eq!(problems(["10", "20", "40", "70"]), "rounded_times");
    assert_eq!(problems(["10.000", "20.000", "40.000", "70.000"]), "rounded_times");
    assert_eq!(problems(["10", "20", "41", "70"]), "");
    assert_eq!(problems(["10", "20", "40", "70.020"]), "");
}
