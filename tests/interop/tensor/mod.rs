//! Tensor files, against numpy.

use std::path::Path;
use std::process::Command;

use proftool_tensor::{Dtype, Scalar, TensorView, dump_to_file};
use proftool_tests::{named, proftool, run};
use serde_json::{Value, json};

fn numpy(action: &str, folder: &Path) -> Value {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("interop/tensor/numpy_peer.py");
    let result = run(Command::new("python3").arg(script).arg(action).arg(folder));
    assert_eq!(result.status, Some(0), "this needs numpy (pip install numpy): {}", result.stderr);
    result.json()
}

#[test]
fn numpy_loads_every_type_that_it_has() {
    fn dump<T: Scalar>(folder: &Path, zero: T, one: T) -> &'static str {
        dump_to_file(
            folder.join(T::DTYPE.name()),
            TensorView::new(&[zero, one, one, zero, zero, one], &[2, 3]),
        )
        .unwrap();
        T::DTYPE.name()
    }
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let halves = [0u16, 0x3c00, 0x3c00, 0, 0, 0x3c00].map(u16::to_ne_bytes);
    dump_to_file(
        folder.join("float16"),
        TensorView::from_bytes(halves.as_flattened(), &[2, 3], Dtype::Float16),
    )
    .unwrap();
    dump_to_file(folder.join("scalar"), TensorView::new(&[7i32], &[])).unwrap();
    let signed = [dump(folder, 0i8, 1), dump(folder, 0i16, 1), dump(folder, 0i32, 1), dump(folder, 0i64, 1)];
    let unsigned =
        [dump(folder, 0u8, 1), dump(folder, 0u16, 1), dump(folder, 0u32, 1), dump(folder, 0u64, 1)];
    let real = [dump(folder, false, true), "float16", dump(folder, 0f32, 1.0), dump(folder, 0f64, 1.0)];
    let complex = [dump(folder, [0f32; 2], [0.0, 1.0]), dump(folder, [0f64; 2], [0.0, 1.0])];
    let loaded = numpy("load", folder);
    for name in [&signed[..], &unsigned, &real, &complex].concat() {
        assert_eq!(loaded[name], json!([name, [2, 3], [0.0, 1.0, 1.0, 0.0, 0.0, 1.0]]));
    }
    assert_eq!(loaded["scalar"], json!(["int32", [], [7.0]]));
}

#[test]
fn figures_are_numpys_in_every_type_order_and_container() {
    let scratch = tempfile::tempdir().unwrap();
    let path = |name: &str| scratch.path().join(name);
    let expected = numpy("pairs", scratch.path());
    for (base, new, ending) in [("base", "new", ".npy"), ("base.npz", "new.npz", "")] {
        let stats = proftool!("tensor", "stats", path(new), "--format=json").json();
        let diff: Value =
            serde_json::from_str(&proftool!("tensor", "diff", path(base), path(new), "--format=json").stdout)
                .unwrap();
        for (name, expected) in expected.as_object().unwrap() {
            let [stats, diff] =
                [&stats, &diff].map(|result| named(&result["tensors"], &format!("{name}{ending}")));
            for (ours, theirs) in [(stats, &expected["stats"]), (diff, &expected["diff"])] {
                for (field, theirs) in theirs.as_object().unwrap() {
                    let (ours, theirs) = (ours[field].as_f64().unwrap(), theirs.as_f64().unwrap());
                    assert!(
                        (ours - theirs).abs() <= 1e-11 * theirs.abs(),
                        "{name} {field}: {ours}, not {theirs}"
                    );
                }
            }
            assert_eq!(diff["worst_index"], expected["worst_index"], "{name}");
        }
    }
    for name in ["float16_9", "float64_11", "float32_14"] {
        let stats = proftool!("tensor", "stats", path(&format!("new/{name}.npy")), "--format=json").json();
        assert_eq!(stats["histogram"]["counts"], expected[name]["histogram"], "{name}");
    }
}

#[test]
fn halves_decode_as_in_numpy_and_another_order_of_summing_is_no_difference() {
    let scratch = tempfile::tempdir().unwrap();
    numpy("small_floats", scratch.path());
    for (base, new, verdict) in
        [("widened.npy", "halves.npy", "equal"), ("forward.npy", "backward.npy", "close")]
    {
        let diff =
            proftool!("tensor", "diff", scratch.path().join(base), scratch.path().join(new), "--format=json")
                .json();
        assert_eq!(diff["tensors"][0]["verdict"], verdict);
    }
}
