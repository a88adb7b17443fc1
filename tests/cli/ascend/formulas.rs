//! A formula stays in MindSpore's tables, with a warning.

use std::fs;

use proftool_tests::{assert_contains, data, edit, problem_kinds, proftool, scratch_copy};

use super::aicpu::text_task;
use super::{folder, text};

const WARNING: &str = "formula_in_table";

#[test]
fn in_the_name_of_an_ai_cpu_task() {
    for (name, is_formula) in [("=1+1", true), ("a;@SUM(A1)", true), ("Gather-op1", false)] {
        let log = folder(&[("DATA_PREPROCESS.AICPU.0.slice_0", text_task(name, 100).as_bytes())]);
        let out = tempfile::tempdir().unwrap();
        let table = out.path().join("table.txt");
        let result = proftool!("ascend", "aicpu", log.path(), "-o", table, "--format=json").json();
        assert_eq!(problem_kinds(&result).contains(&WARNING), is_formula, "{name}");
        assert_contains(&text(table), &[&format!("\n1 {name} ")]);
    }
}

#[test]
fn in_the_name_of_a_collective() {
    let job = scratch_copy(&data("ascend/hccl-rdma"));
    let info = job.path().join("hccl_info");
    fs::rename(info.join("broadcast_4_1"), info.join("a;=1+1;b_4_1")).unwrap();
    let result = proftool!("ascend", "hccl", info, "--rank=0", "-o", job.path(), "--format=json").json();
    assert!(problem_kinds(&result).contains(&WARNING), "{result}");
}

#[test]
fn in_the_graph_of_a_job() {
    let job = scratch_copy(&data("ascend/job"));
    let warns = || {
        let out = tempfile::tempdir().unwrap();
        problem_kinds(&proftool!("ascend", "job", job.path(), "-o", out.path(), "--format=json").json())
            .contains(&WARNING)
    };
    assert!(!warns());
    edit(&job.path().join("Framework.vm.graph_desc_info.4.slice_0"), |bytes| {
        *bytes = String::from_utf8_lossy(bytes).replace("op_type:", "op_type:=").into();
    });
    assert!(warns());
}
