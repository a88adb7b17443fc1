//! Single files, archives and plain folders.

use proftool_tensor::is_dump;
use proftool_tests::{assert_contains, data, named, proftool};
use serde_json::json;

use super::answers::{assert_has, check_files, diff, ending_with};
use super::{save, write};

#[test]
fn every_file_has_numpys_statistics() {
    assert_eq!(check_files(&data("dumps")), 25);
}

#[test]
fn order_and_version_make_no_difference() {
    for (other, verdict) in
        [("order_fortran.npy", "equal"), ("header_v2.npy", "equal"), ("big_endian_float16.npy", "close")]
    {
        assert_eq!(
            diff(0, &data("dumps/order_c.npy"), &data("dumps").join(other))["tensors"][0]["verdict"],
            verdict
        );
    }
}

#[test]
fn views_of_a_pt_storage_are_read_in_their_own_order() {
    let scratch = tempfile::tempdir().unwrap();
    let tensors: [(_, &[u8], &[usize]); 3] = [
        ("whole", &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11], &[3, 4]),
        ("transposed", &[0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11], &[4, 3]),
        ("layers.0", &[8, 9, 10, 11], &[4]),
    ];
    for (name, values, shape) in tensors {
        proftool_tensor::dump_to_file(
            scratch.path().join(name),
            proftool_tensor::TensorView::new(values, shape),
        )
        .unwrap();
    }
    assert_eq!(diff(0, scratch.path(), &data("dumps/views.pt"))["compared"], 3);
}

#[test]
fn a_checkpoint_gives_its_tensors_and_passes_over_its_settings() {
    let result = proftool!("tensor", "stats", data("dumps/checkpoint.pt"), "--format=json").json();
    let fields = ["name", "dtype", "shape", "min", "max"];
    let tensors = result["tensors"].as_array().unwrap();
    let found: Vec<_> = tensors.iter().map(|tensor| json!(fields.map(|field| &tensor[field]))).collect();
    let expected = [
        json!(["model.weight", "bfloat16", [4, 3], 0.0, 11.0]),
        json!(["model.tagged", "float32", [2], 4.0, 6.0]),
        json!(["model.mask", "bool", [3, 4], 0.0, 1.0]),
        json!(["state.0.0", "float8_e4m3fn", [4], 8.0, 11.0]),
        json!(["state.0.1", "complex64", [], 5.0, 5.0]),
        json!(["expanded", "uint16", [2, 5], 7.0, 7.0]),
    ];
    assert_eq!((&found[..], &result["problems"]), (&expected[..], &json!([])));
}

#[test]
fn folders_are_taken_in_natural_order_and_a_missing_tensor_is_a_fault() {
    let scratch = tempfile::tempdir().unwrap();
    let (base, new) = (scratch.path().join("base"), scratch.path().join("new"));
    for layer in [1, 2, 10] {
        save(&base, &format!("layer{layer}/out"), &[1f32, 2.0]);
        save(&new, &format!("layer{layer}/out"), &[1f32, if layer == 1 { 2.0 } else { f32::INFINITY }]);
    }
    let first = json!({"name": "layer2/out.npy", "iteration": null, "file": null, "origin": "unknown", "worst_new": "inf"});
    assert_has(
        &diff(1, &base, &new),
        json!({"first_difference": first, "first_inf": first, "first_nan": null}),
    );
    assert_eq!(ending_with(1, proftool!("tensor", "check", new, "--format=json"))["with_inf"], 2);

    save(&base, "layer1/extra", &[0u8]);
    let result = diff(1, &base.join("layer1"), &new.join("layer1"));
    assert_has(&result, json!({"first_difference": null, "first_missing_op": "extra.npy"}));
    assert_contains(
        &proftool!("tensor", "diff", base, data("dumps/views.pt")).error(),
        &["no tensor has a partner"],
    );
}

#[test]
fn a_single_tensor_gets_a_histogram() {
    let scratch = tempfile::tempdir().unwrap();
    let path = save(scratch.path(), "x", &[0f32, 1.0, 1.5, f32::NAN, 2.0, 4.0]);
    let histogram = json!({"edges": [0.0, 1.0, 2.0, 3.0, 4.0], "counts": [1, 2, 1, 1], "is_sampled": false});
    assert_eq!(
        proftool!("tensor", "stats", path, "--bins=4", "--format=json").json()["histogram"],
        histogram
    );
    assert_contains(
        &proftool!("tensor", "stats", path).success(),
        &["Shape   [6], 6 elements", "NaN     1", "█"],
    );
    let path = save(scratch.path(), "labels", &[0i64, 2, 2, 1]);
    assert_eq!(
        proftool!("tensor", "stats", path, "--format=json").json()["histogram"]["counts"],
        json!([1, 1, 2])
    );
}

#[test]
fn sums_are_the_same_at_any_thread_count() {
    let scratch = tempfile::tempdir().unwrap();
    let count = (1 << 21) + 77;
    let path =
        save(scratch.path(), "ramp", &(0..count).map(|index| f64::from(index) * 0.1).collect::<Vec<_>>());
    let [one, three] = ["1", "3"]
        .map(|threads| proftool!("tensor", "stats", path, "--format=json", "--threads", threads).json());
    assert_eq!(one, three);
    assert!((one["tensors"][0]["mean"].as_f64().unwrap() - f64::from(count - 1) * 0.05).abs() < 1e-8);
    assert_eq!(one["histogram"]["is_sampled"], true);
}

#[test]
fn names_stay_text_in_tables_and_spreadsheets() {
    let scratch = tempfile::tempdir().unwrap();
    let bytes = std::fs::read(save(scratch.path(), "=cmd", &[-1f32])).unwrap();
    write(scratch.path(), "red\u{1b}[31m.npy", bytes);
    assert_contains(&proftool!("tensor", "stats", scratch.path()).success(), &["red\\u{1b}[31m.npy"]);
    assert_contains(
        &proftool!("tensor", "stats", scratch.path(), "--format=csv").success(),
        &["\n'=cmd.npy,", ",[1],1,0,0,0,0,-1,-1,-1,1\n"],
    );
    named(&proftool!("tensor", "stats", scratch.path(), "--format=json").json()["tensors"], "=cmd.npy");
}

#[test]
fn dumps_are_told_from_traces() {
    assert!(
        ["dumps", "dumps/views.pt", "dumps/mixed.safetensors", "dumps/bool.npy"]
            .into_iter()
            .all(|path| is_dump(data(path)))
    );
    assert!(!["otf2", "dumps/expected.json", "missing"].into_iter().any(|path| is_dump(data(path))));
}

#[test]
fn a_fortran_array_of_several_tiles_equals_its_twin_in_c_order() {
    let scratch = tempfile::tempdir().unwrap();
    let [rows, columns, depth] = [331u32, 7, 1009];
    let value = |row: u32, column: u32, layer: u32| ((row * columns + column) * depth + layer).to_le_bytes();
    let all = || 0..rows * columns * depth;
    let by_columns = all().flat_map(|at| value(at % rows, at / rows % columns, at / rows / columns));
    let open = |order, values: Vec<u8>| {
        let header =
            format!("{{'descr': '<u4', 'fortran_order': {order}, 'shape': ({rows}, {columns}, {depth})}}");
        super::write(scratch.path(), &format!("{order}.npy"), super::npy(&header, &values))
    };
    let [c, fortran] =
        [open("False", all().flat_map(u32::to_le_bytes).collect()), open("True", by_columns.collect())];
    assert_eq!(diff(0, &c, &fortran)["tensors"][0]["verdict"], "equal");
}
