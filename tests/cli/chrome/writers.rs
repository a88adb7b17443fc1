//! The meaning of each profiler's events.

use proftool_tests::{assert_contains, data, named, problem_kinds, proftool};
use proftool_trace::{CollectiveKind, Source, Step};
use serde_json::{Value, json};

use super::passes::collectives;
use super::{column, profile, times};

fn open(name: &str) -> Box<dyn Source> {
    proftool_parsers::open(&[data(name)], &Default::default(), &|_, _| {}).unwrap()
}

fn result(command: &str, name: &str) -> Value {
    proftool!(command, data(name), "--format", "json").json()
}

/// Compute, communication and overlap.
fn breakdown(name: &str) -> [u64; 3] {
    let rank = &result("breakdown", name)["ranks"][0];
    ["compute_ns", "communication_ns", "overlap_ns"].map(|key| rank[key].as_u64().unwrap())
}

#[test]
fn kineto_counts_host_and_device_apart_and_annotations_never() {
    let profile = result("profile", "chrome/kineto.json");
    assert_eq!((&profile["host_ns"], &profile["device_ns"]), (&json!(220_000), &json!(165_002)));
    assert_eq!(times(&profile, "ProfilerStep"), [1, 200_000, 116_000]);
    assert_eq!(named(&profile["regions"], "gemm")["device_ns"], 80_002);
    for (name, kind) in
        [("cudaStreamSynchronize", "wait"), ("cuLaunchKernel", "runtime"), ("model.py(12): forward", "frame")]
    {
        assert_eq!(named(&profile["regions"], name)["kind"], kind);
    }
    assert_eq!(breakdown("chrome/kineto.json"), [80_002, 80_000, 10_000]);
    let tree = proftool!("profile", data("chrome/kineto.json"), "--tree").success();
    assert!(!tree.contains("Stream Sync") && !tree.contains("PyTorch Profiler"), "{tree}");
}

#[test]
fn kernels_are_charged_to_their_operator_and_the_users_line() {
    let profile = result("profile", "chrome/kineto.json");
    let operators = json!(["cudaLaunchKernel", "aten::mm", "aten::addmm", "c10d::alltoall_base_", null]);
    assert_eq!(column(&profile["operators"], "name"), operators);
    assert_eq!(column(&profile["operators"], "device_ns"), json!([60_000, 50_000, 30_002, 20_000, 5_000]));
    // The backward kernel counts for the line of the forward pass.
    let line =
        json!({"file": "model.py", "line": 12, "function": "forward", "kernels": 2, "device_ns": 80_002});
    assert_eq!(profile["lines"][1], line);

    let trace = data("chrome/kineto.json");
    let titles = ["Device time, 165.0 µs", "Host time, 220.0 µs", "aten::addmm", "model.py:12 in forward"];
    assert_contains(&proftool!("profile", trace).success(), &titles);
    assert!(!proftool!("profile", trace, "--library-path", "model.py").success().contains("Source line"));
    let kernels = proftool!("profile", trace, "--kernels", "--format", "csv").success();
    assert_contains(&kernels, &["kernel,operator,file,line", "gemm,aten::mm,model.py,12,forward,1,50000"]);
}

#[test]
fn kineto_has_a_rank_steps_and_collectives() {
    let source = open("chrome/kineto.json");
    let definitions = source.definitions();
    assert_eq!(definitions.origin_epoch_ns, Some(1_711_964_646_000_900_000));
    assert_eq!(definitions.steps, [Step { number: 7, rank: Some(1), span: 100_000..=350_000 }]);
    let found =
        collectives(&*source).into_iter().map(|it| (it.kind, it.bytes, definitions[it.group].ranks.clone()));
    assert_eq!(
        Vec::from_iter(found),
        [(CollectiveKind::AllToAll, 64, vec![]), (CollectiveKind::AllReduce, 400, vec![0, 1])]
    );
}

#[test]
fn kernels_of_every_collective_library_are_communication() {
    let kernel = |(ts, name)| json!({"ph": "X", "cat": "Kernel", "name": name, "pid": 0, "tid": "stream 7", "ts": ts, "dur": 1});
    let names = [
        "ncclAllReduceRingLLKernel_sum_f32(ncclColl)",
        "void rccl_main_kernel<1>(ncclDevComm*)",
        "ncclDevKernel_Generic",
        "hcom_send_",
        "void pack<ncclFloat>()",
    ];
    let profile = profile(Value::from_iter((1..).zip(names).map(kernel)).to_string());
    let kinds = names.map(|name| named(&profile["regions"], name)["kind"].clone());
    assert_eq!(kinds, ["communication", "communication", "communication", "communication", "work"]);
}

#[test]
fn torch_npu_counts_no_time_twice() {
    let profile = result("profile", "chrome/torch_npu.json");
    let names = json!(["hcom_allReduce", "aten::add", "aclnnAdd_AddAiCore_Add", "AscendCL@aclnnAdd"]);
    assert_eq!(column(&profile["regions"], "name"), names);
    assert_eq!(times(&profile, "aten::add"), [1, 20_000, 12_000]);
    assert_eq!(named(&profile["operators"], "aten::add")["device_ns"], 10_600);
    assert_eq!((problem_kinds(&profile), &profile["notes"][0]["kind"]), (vec![], &json!("unclosed_array")));
    assert_eq!(breakdown("chrome/torch_npu.json"), [10_600, 30_000, 0]);
    let [collective] = collectives(&*open("chrome/torch_npu.json"))[..] else { panic!("one collective") };
    assert_eq!(
        (collective.kind, collective.bytes, collective.key.is_some()),
        (CollectiveKind::AllReduce, 16, true)
    );
}

#[test]
fn tensorflow_has_streams_steps_and_launches() {
    let profile = result("profile", "chrome/tensorflow.json");
    assert_eq!((&profile["host_ns"], &profile["device_ns"]), (&json!(20_000), &json!(42_000)));
    assert_eq!(named(&profile["operators"], "dense/MatMul:MatMul")["device_ns"], 40_000);
    assert_eq!(named(&profile["regions"], "MemcpyD2H")["kind"], "memory");
    assert_eq!(open("chrome/tensorflow.json").definitions().steps[0].number, 4);
}

#[test]
fn names_that_come_after_their_spans_still_say_what_those_are() {
    let events = [
        r#"{"ph": "X", "name": "AscendCL@run", "pid": 2, "tid": 5, "ts": 2, "dur": 3}"#,
        r#"{"ph": "X", "name": "Default/AllReduce-op1", "pid": 3, "tid": 0, "ts": 10, "dur": 7}"#,
        r#"{"ph": "X", "name": "aten::add", "cat": "cpu_op", "pid": 1, "tid": 5, "ts": 1, "dur": 8}"#,
        r#"{"ph": "M", "name": "process_name", "pid": 2, "args": {"name": "CANN"}}"#,
        r#"{"ph": "M", "name": "process_name", "pid": 3, "args": {"name": "HCCL"}}"#,
        r#"{"ph": "M", "name": "thread_name", "pid": 3, "tid": 0, "args": {"name": "Communication Kernel"}}"#,
    ];
    for first in 0..events.len() {
        let trace = format!("[{}]", [&events[first..], &events[..first]].concat().join(","));
        assert_eq!(super::times(&super::profile(&trace), "aten::add"), [1, 8_000, 5_000], "{first}");
        assert_eq!(
            super::run_on("breakdown", &trace).json()["ranks"][0]["communication_ns"],
            7_000,
            "{first}"
        );
    }
}

#[test]
fn a_group_without_a_name_in_the_header_is_not_that_of_unnamed_collectives() {
    let trace = r#"{"distributedInfo": {"rank": 0, "pg_config": [{"pg_id": 7, "ranks": [0, 4]}]}, "traceEvents": [
        {"ph": "X", "cat": "kernel", "name": "ncclKernel_AllReduce", "ts": 1, "dur": 2}]}"#;
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("trace.json"), trace).unwrap();
    let source = proftool_parsers::open(&[folder.path()], &Default::default(), &|_, _| {}).unwrap();
    assert_eq!(Vec::from_iter(source.definitions().groups().iter().map(|group| group.ranks.len())), [0]);
}
