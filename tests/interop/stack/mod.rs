//! `GraphDebugInfo` to and from TensorFlow itself.

use std::fs;
use std::path::Path;
use std::process::Command;

use proftool_stack::{Frame, GraphDebugInfo, GraphDebugInfoBuilder, StackTrace};
use proftool_tests::{assert_contains, data, proftool, run};
use serde_json::{Value, json};

/// Runs a verb of `tensorflow_peer.py`, which prints the traces that TensorFlow loads.
fn tensorflow(verb: &str, path: &Path) -> Value {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("interop/stack/tensorflow_peer.py");
    let run = run(Command::new("python3").arg(script).arg(verb).arg(path));
    assert!(
        !run.stderr.contains("No module named 'tensorflow'"),
        "install it with `pip install tensorflow-cpu`"
    );
    run.json()
}

fn to_json(info: &GraphDebugInfo) -> Value {
    let row = |frame: &Frame| json!([frame.file(), frame.line(), frame.function()]);
    info.iter().map(|(key, trace)| (key, trace.iter().map(row).collect::<Value>())).collect()
}

#[test]
#[ignore = "needs TensorFlow: cargo xtask interop --large tensorflow"]
fn tensorflow_loads_what_we_build() {
    let mut builder = GraphDebugInfoBuilder::new();
    builder.accumulate("func1", "node1", &StackTrace::capture());
    builder.accumulate("func2", "node2", &StackTrace::capture_caller());
    builder.accumulate("", "scope/层", &vec![Frame::new("模型.py", 0, ""); 3].into());
    builder.accumulate("f", "no_frames", &StackTrace::default());
    builder.append("old", &GraphDebugInfo::open(data("stacks/saved_model_tf2.12.pb")).unwrap());
    let (info, file) = (builder.build(), tempfile::NamedTempFile::new().unwrap());
    fs::write(&file, info.to_bytes()).unwrap();

    assert_eq!(info.len(), 4 + 46);
    assert_eq!(tensorflow("load", file.path()), to_json(&info));
}

#[test]
#[ignore = "needs TensorFlow: cargo xtask interop --large tensorflow"]
fn we_load_what_tensorflow_saves() {
    let model = tempfile::tempdir().unwrap();
    let expected = tensorflow("save", model.path());
    assert_eq!(to_json(&GraphDebugInfo::open(model.path()).unwrap()), expected);
    let text = proftool!("stack", "show", model.path(), "planted").success();
    assert_contains(&text, &["> File", "tensorflow_peer.py", "return tf.math.log(x, name=\"planted\")"]);
}
