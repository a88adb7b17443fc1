//! Small dumps, written as MindSpore and msprobe write them.

use std::path::Path;

use proftool_tests::{assert_contains, problem_kinds, proftool};
use serde_json::json;

use super::answers::{assert_has, diff, ending_with};
use super::{save, write};

/// MindSpore 2.0: one counter from `first` for all operators, and files named after the last part of a scope.
/// Their times run against the order list, and the inputs are not dumped.
fn old_graph_dump(folder: &Path, first: usize, input: f32, operators: &[(&str, f32)]) {
    let (mut order, mut graph) = (
        "NodeExecutionOrder-FullNameWithScope\n".to_owned(),
        "%para1_in.x : <Tensor[Float32], (1)>  :  IsWeight: false\n".to_owned(),
    );
    for (index, (kind, output)) in operators.iter().enumerate() {
        let (name, argument) = (
            format!("{kind}-op{}", first + index),
            index.checked_sub(1).map_or("para1_in.x".into(), |before| before.to_string()),
        );
        order += &format!("Default/net-Net/{name}\n");
        graph += &format!(
            "  %{index}(x) = {kind}(%{argument}, U) attrs: {{a: (0)}}\n    : (Tensor) -> (Tensor)\n    # Fullname with scope: (Default/net-Net/{name})\n    \
             # In file /job/train.py:3/net(x)/\n    # inlined:In file /job/net.py:{}/  x = {kind}(x / 2)/\n    \
             # inlined:In file /env/site-packages/mindspore/ops.py:9/run()/\n",
            10 + index
        );
        save(
            folder,
            &format!("rank_0/Net/0/0/{kind}.{name}.0.0.{}.output.0.DefaultFormat", 100 - index),
            &[*output],
        );
    }
    save(folder, "rank_0/Net/0/0/Parameter.in.x.0.0.200.output.0.DefaultFormat", &[input]);
    save(folder, "rank_0/Net/0/constants/Parameter.data-1.0.0.200.output.0.DefaultFormat", &[first as f32]);
    write(folder, "rank_0/execution_order/ms_execution_order_graph_0.csv", order);
    write(folder, "rank_0/graphs/ms_output_trace_code_graph_0.ir", graph);
}

/// msprobe's statistics task: a module around two calls. `root` is the statistics of the second's output.
fn probe_dump(folder: &Path, mode: &str, root: &str) {
    let tensor = |value: &str| {
        format!(
            r#"{{"type": "torch.Tensor", "dtype": "torch.float32", "shape": [1], "Max": {value}, "Min": {value}, "Mean": {value}, "Norm": {value}}}"#
        )
    };
    let call = |name: &str, input: &str, kwargs: &str, output: &str| {
        format!(
            r#""{name}": {{"input_args": [{}, null], "input_kwargs": {{{kwargs}}}, "output": [{}]}}"#,
            tensor(input),
            tensor(output)
        )
    };
    let calls = [
        call("Torch.pad.0.forward", "1", &format!(r#""mode": {{"type": "str", "value": "{mode}"}}"#), "4"),
        call("Torch.empty.0.forward", "4", "", if mode == "wrap" { "0" } else { "NaN" }),
        call("Torch.sqrt.0.forward", "4", "", root),
        call("Module.head.Head.forward.0", "1", "", root),
    ];
    write(
        folder,
        "step7/proc1/dump.json",
        format!(r#"{{"task": "statistics", "dump_data_dir": "/gone", "data": {{{}}}}}"#, calls.join(",")),
    );
    let frames = [
        "File /env/site-packages/torch/x.py, line 5, in f, \n f()",
        "File /job/net.py, line 12, in forward, \n y = x.sqrt()",
    ];
    write(folder, "step7/proc1/stack.json", json!({"0": [["Torch.sqrt.0.forward"], frames]}).to_string());
    write(
        folder,
        "step7/proc1/construct.json",
        json!({"Torch.sqrt.0.forward": "Module.head.Head.forward.0"}).to_string(),
    );
}

#[test]
fn old_graph_dumps_align_across_renumbering() {
    let scratch = tempfile::tempdir().unwrap();
    let path = |name| scratch.path().join(name);
    old_graph_dump(&path("good"), 9, 1.0, &[("Neg", -1.0), ("Abs", 1.0), ("Sqrt", 1.0), ("Exp", 2.7)]);
    old_graph_dump(&path("bad"), 7, 1.0, &[("Neg", -1.0), ("Sqrt", f32::NAN), ("Exp", f32::NAN)]);
    old_graph_dump(&path("fed"), 9, 2.0, &[("Neg", -2.0), ("Abs", 2.0), ("Sqrt", 1.4), ("Exp", 4.1)]);
    let first_nan = json!({"op": "Default/net-Net/Sqrt-op8", "path": "/job/net.py", "line": 11, "code": "x = Sqrt(x / 2)", "origin": "made"});
    assert_has(
        &diff(1, &path("good"), &path("bad")),
        json!({"first_nan": first_nan, "first_missing_op": "Default/net-Net/Abs-op10", "compared": 4}),
    );
    let inherited =
        json!({"op": "Default/net-Net/Neg-op9", "origin": "inherited", "from": {"op": "Parameter.in.x"}});
    assert_has(&diff(1, &path("good"), &path("fed"))["first_difference"], inherited);
}

#[test]
fn files_numbered_apart_from_the_list_are_joined_to_it() {
    let scratch = tempfile::tempdir().unwrap();
    let list = "NodeExecutionOrder-FullNameWithScope\r\nDefault/a.b/Add-op2\r\nDefault/a.b/Add-op1\r\n";
    write(scratch.path(), "rank_3/execution_order/ms_execution_order_graph_5.csv", list);
    for number in 0..2 {
        save(
            scratch.path(),
            &format!(
                "rank_3/Net/5/8/Add.Default_a_b_Add-op{number}.0.0.{number}.output.0.DefaultFormat.Float32"
            ),
            &[f32::NAN],
        );
    }
    let result = ending_with(1, proftool!("tensor", "check", scratch.path(), "--format=json"));
    assert_has(
        &result["first_nan"],
        json!({"op": "Default/a.b/Add-op2", "rank": 3, "iteration": 8, "line": null, "origin": "unknown"}),
    );
    assert_eq!(problem_kinds(&result), ["unusable_metadata"]);
}

#[test]
fn files_of_one_scope_and_type_are_numbered_in_the_order_of_the_graphs_text() {
    let node = |line, name| {
        format!("%{line}(x) = Op()\n# Fullname with scope: (Default/{name})\n# In file net.py:{line}/x/\n")
    };
    let text =
        [(1, "Neg-op0"), (2, "Mul-op0"), (3, "Mul-op2"), (4, "Mul-op1")].map(|(line, name)| node(line, name));
    let list = ["Neg-op0", "Mul-op0", "Mul-op1", "Mul-op2"].map(|name| format!("Default/{name}\n"));
    // All of them, all in a later graph, and one alone.
    for (numbers, bad) in [(0..3, 1), (5..8, 6), (1..2, 1)] {
        let scratch = tempfile::tempdir().unwrap();
        write(scratch.path(), "rank_0/graphs/ms_output_trace_code_graph_0.ir", text.concat());
        write(scratch.path(), "rank_0/execution_order/ms_execution_order_graph_0.csv", list.concat());
        for number in numbers {
            let name =
                format!("rank_0/Net/0/0/Mul.Default_Mul-op{number}.0.0.9.output.0.DefaultFormat.Float32");
            save(scratch.path(), &name, &[if number == bad { f32::NAN } else { 0.0 }]);
        }
        assert_has(
            &ending_with(1, proftool!("tensor", "check", scratch.path(), "--format=json")),
            json!({"first_nan": {"op": "Default/Mul-op2", "line": 3}, "problems": []}),
        );
    }
}

#[test]
fn statistic_csv_is_read_by_column_name_in_both_forms_and_from_a_spreadsheet() {
    let start =
        "Op Type,Op Name,Task ID,Stream ID,Timestamp,IO,Slot,Data Size,Data Type,Shape,Max Value,Min Value";
    let old = format!(
        "{start},Avg Value,Count,Negative Zero Count,Positive Zero Count,NaN Count,Negative Inf Count,Positive Inf Count,Zero Count\n\
         Log,Log-op2,0,0,20,output,0,8,float32,\"(1,2)\",null,null,null,2,0,0,2,0,0,0\n\
         Log,Log-op2,0,0,19,input,0,8,float32,\"(1,2)\",-1,-2,-1.5,2,2,0,0,0,0,0\n"
    );
    let later = format!(
        "\u{feff}{start},L2Norm Value\r\nLog,Default/Log-op2,0,0,19,input,0,8,float32,\"(1,2)\",-1,-2,2.2,\r\nLog,Default/Log-op2,0,0,20,output,0,8,float32,\"(1,2)\",nan,nan,nan,\r\n"
    );
    let resaved =
        format!("Run 7\r\r{}", later[3..].replace(',', ";").replace("1;2", "1,2").replace("2.2", "2,2"));
    for (text, nan) in [(old, json!(2)), (later, json!(null)), (resaved.to_uppercase(), json!(null))] {
        let scratch = tempfile::tempdir().unwrap();
        let path = write(scratch.path(), "statistic.csv", text + "Log,Log-op3,0,0,21,out");
        let result = ending_with(1, proftool!("tensor", "check", path, "--format=json"));
        assert_has(
            &result["first_nan"],
            json!({"tensor": "output.0", "shape": [1, 2], "nan": nan, "origin": "made"}),
        );
        assert_contains(&result["problems"].to_string(), &["statistic.csv: line "]);
    }
}

#[test]
fn msprobe_statistics_name_the_call_before_its_module() {
    let scratch = tempfile::tempdir().unwrap();
    let path = |name| scratch.path().join(name);
    for (name, mode, root) in [
        ("good", "wrap", "2"),
        ("noisy", "wrap", "2.000001"),
        ("inf", "wrap", "-Infinity"),
        ("other", "edge", "NaN"),
    ] {
        probe_dump(&path(name), mode, root);
    }
    diff(0, &path("good"), &path("noisy"));
    let sqrt = json!({"iteration": 7, "op": "Torch.sqrt.0.forward", "tensor": "output.0", "file": "net.py", "line": 12, "origin": "made"});
    assert_has(
        &diff(1, &path("good"), &path("inf")),
        json!({"first_difference": sqrt, "first_inf": sqrt, "first_nan": null}),
    );
    let argument = json!({"op": "Torch.pad.0.forward", "tensor": "input.mode", "origin": "argument"});
    assert_has(
        &diff(1, &path("good"), &path("other")),
        json!({"first_difference": argument, "first_nan": sqrt}),
    );
}

#[test]
fn msprobe_tensors_are_found_beside_a_moved_index() {
    let scratch = tempfile::tempdir().unwrap();
    let tensor = json!({"type": "mindspore.Tensor", "dtype": "Float32", "shape": [2], "Max": 9, "data_name": "out.npy"});
    let index = json!({"dump_data_dir": "/gone", "data": {"Mint.log.0.forward": {"output": [tensor]}}});
    write(scratch.path(), "step0/rank4/dump.json", index.to_string());
    let stats = || proftool!("tensor", "stats", scratch.path(), "--format=json").json();
    assert_eq!(
        (problem_kinds(&stats()), &stats()["tensors"][0]["max"]),
        (vec!["unusable_metadata"], &json!(9.0))
    );
    save(scratch.path(), "step0/rank4/dump_tensor_data/out", &[1f32, 2.0]);
    assert_has(&stats()["tensors"][0], json!({"rank": 4, "op": "Mint.log.0.forward", "max": 2.0}));
}

#[test]
fn a_recorded_checksum_shows_a_change_that_keeps_the_statistics() {
    let scratch = tempfile::tempdir().unwrap();
    let [base, new] = ["1f", "2e"].map(|md5| {
        let tensor =
            |dtype| json!({"type": "torch.Tensor", "dtype": dtype, "shape": [2], "Max": 1, "md5": md5});
        let call = json!({"output": [tensor("torch.float32"), tensor("torch.int64")]});
        write(
            scratch.path(),
            &format!("{md5}/dump.json"),
            json!({"data": {"Torch.sort.0.forward": call}}).to_string(),
        )
    });
    let result = diff(1, &base, &new);
    assert_eq!([0, 1].map(|row| &result["tensors"][row]["verdict"]), ["close", "different"]);
    assert_contains(
        &proftool!("tensor", "diff", base, new, "--rtol=0").stdout,
        &["2 different", "checksums"],
    );
}

#[test]
fn an_inf_that_a_call_was_asked_for_is_in_its_argument() {
    let scratch = tempfile::tempdir().unwrap();
    let tensor = |min| json!({"type": "torch.Tensor", "shape": [2], "Max": 1, "Min": min});
    let call =
        json!({"input_args": [tensor("0"), {"type": "float", "value": "-inf"}], "output": [tensor("-inf")]});
    let path = write(
        scratch.path(),
        "dump.json",
        json!({"data": {"Tensor.masked_fill.0.forward": call}}).to_string(),
    );
    let result = ending_with(1, proftool!("tensor", "check", path, "--format=json"));
    assert_has(&result["first_inf"], json!({"tensor": "output.0", "origin": "argument"}));
}

#[test]
fn a_narrow_table_keeps_the_operators_own_name() {
    let scratch = tempfile::tempdir().unwrap();
    old_graph_dump(scratch.path(), 1, 1.0, &[("Neg", -1.0)]);
    let mut stats = proftool_tests::command(&[]);
    stats.args(["tensor", "stats"]).arg(scratch.path()).env("COLUMNS", "100");
    assert_contains(&proftool_tests::run(&mut stats).success(), &["…/Neg-op1:output.0"]);
}

#[test]
fn an_index_that_another_tool_saved_again_loses_nothing_in_silence() {
    let scratch = tempfile::tempdir().unwrap();
    let call = |shape| json!({"output": [{"type": "torch.Tensor", "shape": shape, "Max": 1}]});
    let mut calls: std::collections::BTreeMap<_, _> =
        ('a'..='h').map(|name| (format!("Torch.{name}.0.forward"), call(json!([2.0, "3"])))).collect();
    calls.insert("Torch.z.0.forward".into(), call(json!([-1])));
    let path = write(scratch.path(), "dump.json", json!({"data": calls}).to_string());
    let stats = proftool!("tensor", "stats", path, "--format=json");
    assert_contains(&stats.stderr, &["keys have been sorted", "Torch.z.0.forward: the shape of output.0"]);
    assert_eq!(stats.json()["tensors"][7]["shape"], json!([2, 3]));
}

#[test]
fn the_columns_of_mapping_csv_may_be_anywhere() {
    let long = "Cast.Default_a,b_Cast-op0.0.0.17.output.0.DefaultFormat.Float32.npy";
    let stored = proftool_tests::data("dumps/stored-0.1/rank_0/Net/0/0/4392623364149291738.npy");
    let stats = |mapping: String| {
        let dump = tempfile::tempdir().unwrap();
        proftool_tests::copy_tree(&stored, &dump.path().join("rank_0/Net/0/0/12.npy"));
        std::fs::write(dump.path().join("rank_0/Net/0/0/mapping.csv"), mapping).unwrap();
        proftool!("tensor", "stats", dump.path(), "--format=json").json()
    };
    for mapping in [
        format!("12.npy,{long}\n"),
        format!("{long},12.npy\n"),
        format!("12.npy,{long},checked\n"),
        format!("0,12.npy,v1.2,{long}\n"),
        format!("Note;Long;File\r\n\"Done.\";\"{long}\";12.npy\r\n"),
    ] {
        let result = stats(mapping.clone());
        assert_eq!(result["tensors"][0]["op"], "Default_a,b_Cast-op0", "{mapping}");
    }
    assert!(stats("12.npy,Cast.cut\n".into())["problems"].to_string().contains("names no operator"));
}
