//! Runs that the library dumps, read back by the commands.

use std::path::Path;

use proftool_tensor::{Config, DumpError, Dumper, TensorView};
use proftool_tests::{assert_contains, problem_kinds, proftool};
use serde_json::{Value, json};

use super::answers::{assert_has, diff, ending_with};
use super::example;

/// An operator's name, and what it does to a number.
type Layer<'a> = (&'a str, fn(f32) -> f32);

const SOUND: &[Layer<'_>] = &[("a/Neg", |x| -x), ("b/Exp", f32::exp), ("b/Neg", |x| -x)];
const OVERFLOWING: &[Layer<'_>] = &[("a/Neg", |x| -x), ("b/Exp", |x| x.exp() / 0.0), ("b/Neg", |x| x * 0.0)];

/// Dumps three iterations of a chain of operators.
fn dump(config: Config, layers: &[Layer<'_>]) {
    let mut dumper = Dumper::new(config).unwrap();
    for _ in 0..3 {
        let (mut input, mut producer) = ([1f32, 2.0], None);
        for (name, operator) in layers {
            let (view, output) = (TensorView::new(&input, &[2]), input.map(operator));
            let view = producer.map_or(view, |producer| view.produced_by(producer));
            producer = Some(dumper.record(name, &[view], &[TensorView::new(&output, &[2])]).unwrap());
            input = output;
        }
        dumper.next_iteration().unwrap();
    }
}

fn configured(path: &Path, mut settings: Value) -> Config {
    settings["path"] = json!(path);
    Config::from_json(&json!({"common_dump_settings": settings}).to_string()).unwrap()
}

#[test]
fn the_examples_faulty_line_is_named() {
    let scratch = tempfile::tempdir().unwrap();
    example::dump_runs(scratch.path()).unwrap();
    let source = include_str!("../../../crates/tensor/examples/faulty_run.rs");
    let line = |text| source.lines().position(|line| line.contains(text)).unwrap() + 1;
    let at = |op, text| json!({"iteration": 2, "op": op, "tensor": "output.0", "file": "faulty_run.rs", "line": line(text), "origin": "made"});
    let (good, faulty) = (scratch.path().join("good"), scratch.path().join("faulty"));
    let expected = json!({"first_difference": at("Default/head/Size-op0", "head/Size"), "first_nan": at("Default/head/Sqrt-op0", "head/Sqrt"), "problems": []});
    assert_has(&diff(1, &good, &faulty), expected);
    assert_contains(
        &proftool!("tensor", "diff", good, faulty).stdout,
        &[&format!("faulty_run.rs:{}", line("head/Size")), "Made here", "8 of 32 elements are NaN."],
    );
    assert_eq!(proftool!("tensor", "diff", good, faulty, "--iteration=0-1").status, Some(0));
    assert_contains(
        &proftool!("stack", "show", good.join("rank_0/graphs/debug_info.pb"), "Default/head/Sqrt-op0")
            .success(),
        &["forward"],
    );
    assert!(matches!(example::dump_runs(scratch.path()), Err(DumpError::Exists(_))));
}

#[test]
fn the_configuration_chooses_what_is_saved() {
    let scratch = tempfile::tempdir().unwrap();
    let settings = json!({"iteration": "0|2-5", "dump_mode": 1, "kernels": ["Default/b/Neg-op0", "Exp"], "input_output": 1, "net_name": "Chain"});
    dump(configured(scratch.path(), settings), SOUND);
    let stats = proftool!("tensor", "stats", scratch.path(), "--format=json").json();
    let saved: Vec<_> = stats["tensors"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tensor| json!([tensor["iteration"], tensor["name"]]))
        .collect();
    let expected = [0, 2].map(|iteration| {
        ["Exp", "Neg"].map(|kind| json!([iteration, format!("Default/b/{kind}-op0:input.0")]))
    });
    assert_eq!(saved, expected.as_flattened());
    assert!(scratch.path().join("rank_0/Chain/0/2").is_dir());
    for bad in
        [r#""iteration": "5-2""#, r#""dump_mode": 2"#, r#""saved_data": "some""#, r#""Iteration": "3""#]
    {
        let config = Config::from_json(&format!(r#"{{"common_dump_settings": {{"path": "/x", {bad}}}}}"#));
        assert!(matches!(config, Err(DumpError::Config(_))), "{bad}");
    }
}

#[test]
fn statistics_or_outputs_alone_find_the_first_inf_and_nan() {
    for settings in
        [json!({"saved_data": "statistic"}), json!({"saved_data": "full"}), json!({"input_output": 2})]
    {
        let scratch = tempfile::tempdir().unwrap();
        let (good, bad) = (scratch.path().join("good"), scratch.path().join("bad"));
        dump(Config::new(&good), SOUND);
        dump(configured(&bad, settings), OVERFLOWING);
        let made_by = |op| json!({"op": op, "tensor": "output.0", "origin": "made"});
        let expected = json!({"first_inf": made_by("Default/b/Exp-op0"), "first_nan": made_by("Default/b/Neg-op0"), "problems": []});
        assert_has(&ending_with(1, proftool!("tensor", "check", bad, "--format=json")), expected.clone());
        let result = diff(1, &good, &bad);
        assert_has(&result, expected);
        assert_has(&result["first_difference"], made_by("Default/b/Exp-op0"));
    }
}

#[test]
fn the_rank_that_made_a_fault_is_named_before_one_that_caught_it() {
    let scratch = tempfile::tempdir().unwrap();
    let (good, bad) = (scratch.path().join("good"), scratch.path().join("bad"));
    let sound: [Layer<'_>; 2] = [("Relu", |x| x), ("AllReduce", |x| x)];
    let (caught, made): ([Layer<'_>; 2], [Layer<'_>; 2]) =
        ([sound[0], ("AllReduce", |_| f32::NAN)], [("Relu", |_| f32::NAN), sound[1]]);
    for (path, rank, layers) in
        [(&good, 0, sound), (&good, 1, sound), (&good, 2, sound), (&bad, 0, caught), (&bad, 1, made)]
    {
        let mut config = Config::new(path);
        config.rank = rank;
        dump(config, &layers);
    }
    let result = diff(1, &good, &bad);
    assert_has(
        &result["first_nan"],
        json!({"rank": 1, "iteration": 0, "op": "Default/Relu-op0", "origin": "made"}),
    );
    assert_eq!(problem_kinds(&result), ["unmatched_step"; 3]);
    let result = diff(1, &good.join("rank_2/Net/0/1"), &bad.join("rank_0/Net/0/1"));
    assert_has(
        &result["first_nan"],
        json!({"rank": 0, "iteration": 1, "op": "Default/AllReduce-op0", "origin": "inherited"}),
    );
}

#[test]
fn an_operator_added_among_its_like_shifts_no_partner() {
    let scratch = tempfile::tempdir().unwrap();
    let (base, new) = (scratch.path().join("base"), scratch.path().join("new"));
    let layers: [Layer<'_>; 6] = [
        ("Abs", f32::abs),
        ("Mul", |x| x),
        ("Exp", f32::exp),
        ("Mul", |x| 2.0 * x),
        ("Sin", f32::sin),
        ("Mul", |x| 3.0 * x),
    ];
    dump(Config::new(&base), &[&layers[..1], &layers[2..]].concat());
    dump(Config::new(&new), &layers);
    let result = diff(0, &base, &new);
    assert_eq!(
        (&result["compared"], &result["only_in_new"][0]["op"]),
        (&json!(30), &json!("Default/Mul-op0"))
    );
}

#[test]
fn a_nan_after_the_base_ends_is_still_found() {
    let scratch = tempfile::tempdir().unwrap();
    let (base, new) = (scratch.path().join("base"), scratch.path().join("new"));
    for (path, outputs) in [(&base, &[1f32][..]), (&new, &[1.0, 1.0, f32::NAN])] {
        let mut dumper = Dumper::new(Config::new(path)).unwrap();
        for output in outputs.chunks(1) {
            dumper.record("Log", &[], &[TensorView::new(output, &[])]).unwrap();
            dumper.next_iteration().unwrap();
        }
    }
    assert_has(
        &diff(1, &base, &new),
        json!({"compared": 1, "first_difference": null, "first_nan": {"iteration": 2}}),
    );
}

#[test]
fn an_operator_that_first_runs_in_a_later_iteration_keeps_its_own_line() {
    let scratch = tempfile::tempdir().unwrap();
    let mut dumper = Dumper::new(Config::new(scratch.path())).unwrap();
    let line = line!() + 3;
    for iteration in 0..2 {
        if iteration == 1 {
            dumper.record("Log", &[], &[TensorView::new(&[f32::NAN], &[])]).unwrap();
        }
        for name in ["Log", "Exp"] {
            dumper.record(name, &[], &[TensorView::new(&[0f32], &[])]).unwrap();
        }
        dumper.next_iteration().unwrap();
    }
    let result = ending_with(1, proftool!("tensor", "check", scratch.path(), "--format=json"));
    assert_has(&result["first_nan"], json!({"op": "Default/Log-op1", "line": line}));
}

#[test]
fn an_operator_missing_from_one_of_several_like_layers_is_placed_in_that_layer() {
    let scratch = tempfile::tempdir().unwrap();
    let (base, new) = (scratch.path().join("base"), scratch.path().join("new"));
    let layer: [Layer<'_>; 3] = [("Add", |x| x + 1.0), ("Abs", f32::abs), ("Mul", |x| 2.0 * x)];
    let mut layers = layer.repeat(4);
    dump(Config::new(&base), &layers);
    layers.remove(4);
    dump(Config::new(&new), &layers);
    assert_eq!(diff(0, &base, &new)["first_missing_op"], "Default/Abs-op1");
    assert_eq!(diff(0, &new, &base)["only_in_new"][0]["op"], "Default/Abs-op1");
}

#[test]
fn a_sum_that_cancels_is_said_to_be_perhaps_rounding() {
    let scratch = tempfile::tempdir().unwrap();
    let [base, new, wrong] = ["base", "new", "wrong"].map(|name| scratch.path().join(name));
    dump(Config::new(&base), &[("Mul", |x| x), ("Sub", |x| x - x.round())]);
    dump(Config::new(&new), &[("Mul", |x| x * 1.000001), ("Sub", |x| x - x.round())]);
    dump(Config::new(&wrong), &[("Mul", |x| x * 1.000001), ("Sub", |x| x)]);
    assert_contains(&proftool!("tensor", "diff", base, new).stdout, &["may be rounding", "--atol 2e-5"]);
    assert_eq!(proftool!("tensor", "diff", base, new, "--atol=2e-5").status, Some(0));
    assert!(!proftool!("tensor", "diff", base, wrong).stdout.contains("rounding"));
}
