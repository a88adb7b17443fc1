//! MindSpore's and msprobe's own dumps, and numpy's files.

#[path = "../../cli/tensor/answers.rs"]
mod answers;
mod cases;

use std::collections::HashMap;
use std::path::PathBuf;

use answers::{assert_has, check_files, diff, ending_with, read_json};
use proftool_tensor::{Options, Tensor, Tolerance, is_dump};
use proftool_tests::{corpus, named, proftool};
use serde_json::{Value, json};

const METRICS: [(&str, &str); 6] = [
    ("Cosine", "cosine"),
    ("EucDist", "distance"),
    ("MaxAbsErr", "max_abs_error"),
    ("MaxRelativeErr", "max_rel_error"),
    ("One Thousandth Err Ratio", "within_one_thousandth"),
    ("Five Thousandths Err Ratio", "within_five_thousandths"),
];

fn dumps(path: &str) -> PathBuf {
    corpus("dumps").join(path)
}

fn rows(path: &str) -> Vec<HashMap<String, String>> {
    csv::Reader::from_path(dumps(path)).unwrap().deserialize().map(Result::unwrap).collect()
}

/// Gives how many of the metrics msprobe has a number for.
fn assert_agrees(ours: [Option<f64>; 6], row: &HashMap<String, String>) -> usize {
    let theirs = METRICS.map(|(column, _)| row[column].parse::<f64>().ok().filter(|value| value.is_finite()));
    for ((column, _), (ours, theirs)) in METRICS.iter().zip(ours.into_iter().zip(theirs)) {
        let is_near =
            |theirs: f64| ours.is_some_and(|ours| (ours - theirs).abs() <= 1e-6 * theirs.abs() + 1e-12);
        assert!(theirs.is_none_or(is_near), "{column} of {}: {ours:?}, not {theirs:?}", row["NPU Name"]);
    }
    theirs.iter().flatten().count()
}

#[test]
fn every_file_has_numpys_statistics() {
    assert_eq!(check_files(&dumps("npy")), 50);
}

#[test]
fn planted_faults_are_named_from_elements_and_from_statistics() {
    for (run, expected) in read_json(&dumps("expected.json")).as_object().unwrap() {
        let mut expected = expected.clone();
        let reference = expected.as_object_mut().unwrap().remove("reference").unwrap();
        let reference = reference.as_str().unwrap();
        assert_has(&diff(1, &dumps(reference), &dumps(run)), expected.clone());

        let has_nan = !expected["first_nan"].is_null();
        let check = ending_with(has_nan.into(), proftool!("tensor", "check", dumps(run), "--format=json"));
        assert_has(&check["first_nan"], expected["first_nan"].clone());
        assert_eq!(check["first_nan"]["origin"] == "made", has_nan);

        if run.starts_with("msprobe") {
            expected["first_nan"].as_object_mut().map(|finding| finding.remove("nan"));
            let [base, new] = [reference, run].map(|path| dumps(&path.replace("/tensor/", "/statistics/")));
            assert_has(&diff(1, &base, &new), expected);
        }
    }
}

#[test]
fn a_missing_operator_is_blamed_for_the_input_that_it_fed() {
    for (runs, missing) in [("mindspore-2.10", 30), ("mindspore-2.0", 30), ("msprobe-pytorch/tensor", 31)] {
        let result = diff(1, &dumps(runs).join("good"), &dumps(runs).join("nan"));
        let base_from = json!({"op": result["first_missing_op"], "line": missing});
        assert_has(
            &result["first_difference"],
            json!({"origin": "inherited", "from": {"line": missing - 1}, "base_from": base_from}),
        );
        assert_eq!(result["only_in_new"], json!([]));
    }
}

#[test]
fn runs_without_a_fault_report_none() {
    let runs = [
        "mindspore-2.10/nan",
        "mindspore-2.10/kinds",
        "mindspore-2.0/nan",
        "msprobe-pytorch/tensor/nan",
        "msprobe-pytorch/statistics/nan",
    ];
    let clean = json!({"first_difference": null, "first_inf": null, "first_nan": null, "different": 0, "problems": []});
    for run in runs.map(dumps) {
        assert!(is_dump(&run));
        let result = diff(0, &run, &run);
        assert_has(&result, clean.clone());
        assert_has(&result, json!({"only_in_base": [], "only_in_new": []}));
    }
    for pair in [
        ["mindspore-2.0/good", "mindspore-2.10/good"],
        ["msprobe-pytorch/statistics/good", "msprobe-pytorch/tensor/good"],
    ] {
        for [base, new] in [pair, [pair[1], pair[0]]] {
            let result = diff(0, &dumps(base), &dumps(new));
            assert_has(&result, clean.clone());
            assert!(result["compared"].as_u64().unwrap() > 150);
        }
    }
    assert!(!is_dump(corpus("otf2")));
}

#[test]
fn every_file_of_a_graph_dump_finds_its_operator_and_line() {
    let stats = proftool!("tensor", "stats", dumps("mindspore-2.10/good"), "--format=json").json();
    let tensors = stats["tensors"].as_array().unwrap();
    assert_eq!(tensors.len(), 470);
    for tensor in tensors {
        let op = tensor["op"].as_str().unwrap();
        // The graph has no stack for the sums of gradients that the compiler adds.
        let has_line = tensor["line"].is_u64() || op.ends_with("/AddN-op1");
        assert!(op.starts_with("Parameter.") || op.contains('/') && has_line, "{tensor}");
    }
    // These files say op0 to op11, and the list op12 to op23.
    let kinds = proftool!("tensor", "stats", dumps("mindspore-2.10/kinds"), "--format=json").json();
    assert_has(
        named(&kinds["tensors"], "Default/Cast-op23:input.0"),
        json!({"dtype": "bfloat16", "max": 100.0}),
    );
    let is_long = |tensor: &&Value| tensor["op"].as_str().unwrap().ends_with("inner-Tanh/Tanh-op0");
    assert_eq!(kinds["tensors"].as_array().unwrap().iter().filter(is_long).count(), 2);
}

#[test]
fn metrics_are_those_of_msprobes_graph_comparison() {
    let mut figures = 0;
    for table in ["diverge_iteration0", "diverge_iteration1", "nan_iteration0", "nan_iteration1"] {
        for row in rows(&format!("mindspore-2.10/msprobe_compare/{table}.csv")) {
            // msprobe leaves the cell blank for a tensor that only the other run has.
            let open = |column: &str| {
                let path = Some(row[column].trim()).filter(|path| !path.is_empty())?;
                let path = dumps("mindspore-2.10").join(path.strip_prefix("/opt/example/out/").unwrap());
                Some(Tensor::open(path, &Options::default()).unwrap())
            };
            let Some((new, base)) = open("NPU Name").zip(open("Bench Name")) else { continue };
            let ours = new.compare(&base, Tolerance::default()).unwrap().map_or([None; 6], |it| {
                let rest = [
                    it.distance,
                    it.max_abs_error,
                    it.max_rel_error,
                    it.within_one_thousandth,
                    it.within_five_thousandths,
                ];
                std::array::from_fn(|at| if at == 0 { it.cosine } else { Some(rest[at - 1]) })
            });
            figures += assert_agrees(ours, &row);
        }
    }
    assert!(figures > 3000, "{figures}");
}

#[test]
fn metrics_are_those_of_msprobes_call_comparison() {
    let mut figures = 0;
    for run in ["diverge", "nan"] {
        let result =
            diff(1, &dumps("msprobe-pytorch/tensor/good"), &dumps("msprobe-pytorch/tensor").join(run));
        let ours: HashMap<_, _> = result["tensors"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| (row["name"].as_str().unwrap().replace(':', "."), row))
            .collect();
        for row in rows(&format!("msprobe-pytorch/compare/tensor_{run}.csv")) {
            figures +=
                assert_agrees(METRICS.map(|(_, field)| ours.get(&row["NPU Name"])?[field].as_f64()), &row);
        }
    }
    assert!(figures > 1000, "{figures}");
}
