//! What earlier releases wrote. The expected values are those in `tests/data/dumps/write_stored.rs`.

use std::path::Path;

use proftool_tests::{assert_contains, data, edit, named, proftool, scratch_copy};
use serde_json::{Value, json};

use super::answers::assert_has;

fn stats(path: &Path) -> Value {
    proftool!("tensor", "stats", path, "--format=json").json()
}

#[test]
fn a_dump_of_release_0_1_opens_whole_from_its_files_and_from_its_statistics() {
    let folder = data("dumps/stored-0.1");
    let rows_alone = scratch_copy(&folder);
    for iteration in ["0", "1"] {
        for entry in rows_alone.path().join("rank_0/Net/0").join(iteration).read_dir().unwrap().flatten() {
            if entry.path().extension().is_some_and(|ending| ending == "npy") {
                std::fs::remove_file(entry.path()).unwrap();
            }
        }
    }
    let cast = format!("Default/{}Cast-op0", "deep/".repeat(50));
    for path in [&folder, rows_alone.path()] {
        let result = stats(path);
        let fields = ["iteration", "name", "line", "dtype", "shape", "max", "nan"];
        let tensors = result["tensors"].as_array().unwrap();
        let found: Vec<_> = tensors.iter().map(|tensor| json!(fields.map(|field| &tensor[field]))).collect();
        let expected = [
            json!([0, "Default/head/Sqrt-op0:input.0", 15, "float32", [1, 2], 9.0, 0]),
            json!([0, "Default/head/Sqrt-op0:output.0", 15, "float32", [1, 2], 3.0, 0]),
            json!([0, format!("{cast}:input.0"), 18, "float32", [1, 2], 3.0, 0]),
            json!([0, format!("{cast}:output.0"), 18, "bfloat16", [], 1.0, 0]),
            json!([1, "Default/head/Sqrt-op0:input.0", 15, "float32", [1, 2], 4.0, 0]),
            json!([1, "Default/head/Sqrt-op0:output.0", 15, "float32", [1, 2], 2.0, 1]),
        ];
        assert_eq!((&found[..], &result["problems"]), (&expected[..], &json!([])));
    }
    let stacks =
        proftool!("stack", "show", folder.join("rank_0/graphs/debug_info.pb"), "--format=json").json();
    let frames = stacks["traces"]["Default/head/Sqrt-op0@kernel_graph0"].as_array().unwrap();
    assert_has(frames.last().unwrap(), json!({"line": 15, "user": true}));
    let config = std::fs::read_to_string(folder.join("rank_0/.dump_metadata/data_dump.json")).unwrap();
    assert_eq!(
        proftool_tensor::Config::from_json(&config).unwrap().saved_data,
        proftool_tensor::SavedData::Full
    );
}

#[test]
fn its_text_reads_the_same_as_windows_and_editors_save_it() {
    let folder = data("dumps/stored-0.1");
    let expected = stats(&folder);
    assert_eq!(named(&expected["tensors"], "Default/head/Sqrt-op0:input.0")["file"], "write_stored.rs");
    for line_end in ["\r\n", "\r", " \n\n"] {
        let copy = scratch_copy(&folder);
        for file in [
            "execution_order/ms_execution_order_graph_0.csv",
            "graphs/ms_output_trace_code_graph_0.ir",
            "Net/0/0/mapping.csv",
            "Net/0/0/statistic.csv",
        ] {
            edit(&copy.path().join("rank_0").join(file), |bytes| {
                *bytes = format!("\u{feff}{}", str::from_utf8(bytes).unwrap().replace('\n', line_end)).into();
            });
        }
        assert_eq!(stats(copy.path()), expected, "{line_end:?}");
    }
}

/// The lines are those of `write_recording.py`, whose gradient divides by a distance of zero.
#[test]
fn a_recording_of_version_1_opens_whole() {
    let folder = data("dumps/recording-1");
    let rows_and_files = stats(&folder);
    assert_eq!(rows_and_files["problems"], json!([]));
    let text = proftool!("tensor", "check", &folder).stdout;
    assert_contains(
        &text,
        &["Inf behind NaN    write_recording.py:14", "First NaN         write_recording.py:13"],
    );
}
