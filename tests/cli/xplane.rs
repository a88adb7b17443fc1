//! XPlane profiles: a real one of JAX, and others with planted figures.

use std::fs;
use std::path::Path;

use proftool_tests::made::{KERNEL_NS, Training, xplane};
use proftool_tests::verdict::assert_survives_conversion;
use proftool_tests::{assert_contains, copy_tree, data, named, problem_kinds, proftool};
use serde_json::{Value, json};

const TRAINING: Training = Training { devices: 2, steps: 10, kernels: 4, slow_device: Some(2) };

fn summary(path: &Path) -> Value {
    proftool!("summary", path, "--format", "json").json()
}

#[test]
fn the_slow_device_of_a_jax_run_is_named_with_its_line() {
    let trace = data("xplane/planted-jax-cpu.xplane.pb");
    let summary = summary(&trace);
    let [finding] = &summary["findings"].as_array().unwrap()[..] else { panic!("{summary}") };
    assert_eq!(
        json!([finding["kind"], finding["ranks"], finding["region"]]),
        json!(["late_rank", [2], "ynn_fusion"])
    );
    assert_eq!(json!([finding["file"], finding["line"]]), json!(["/opt/job/train.py", 7]));
    assert_contains(&summary["notes"].to_string(), &["rank 2 is device 2 of node0"]);
    assert_survives_conversion(&trace, &["summary", "waits"]);
}

#[test]
fn collectives_are_matched_between_the_devices_of_two_hosts() {
    let folder = tempfile::tempdir().unwrap();
    // By their letters, the second name comes first.
    for (host, name) in [(0, "node9.xplane.pb"), (1, "node10.xplane.pb")] {
        fs::write(folder.path().join(name), xplane::file(&TRAINING, host)).unwrap();
    }
    let finding = &summary(folder.path())["findings"][0];
    assert_eq!(
        json!([finding["kind"], finding["ranks"], finding["nodes"]]),
        json!(["late_rank", [2], ["node1"]])
    );
    let waits = proftool!("waits", folder.path(), "--step", "3", "--format", "json").json();
    let waited = waits["ranks"].as_array().unwrap().iter().map(|row| row["collective_ns"].clone());
    assert_eq!(Vec::from_iter(waited), [4 * KERNEL_NS, 4 * KERNEL_NS, 0, 4 * KERNEL_NS]);
    let profile = proftool!("profile", folder.path(), "--format", "json").json();
    assert_eq!(named(&profile["operators"], "jit(step)/dot_general")["device_ns"], 40 * (3 + 2) * KERNEL_NS);
    assert_contains(&proftool!("profile", folder.path(), "--kernels").success(), &["model.py:12"]);
}

#[test]
fn a_tensorboard_folder_gives_its_xplane_and_not_the_json_beside_it() {
    let folder = tempfile::tempdir().unwrap();
    let capture = folder.path().join("plugins/profile/2026_01_02_03_04_05");
    copy_tree(&data("chrome/kineto.json"), &capture.join("node0.trace.json"));
    fs::write(capture.join("node0.xplane.pb"), xplane::file(&TRAINING, 0)).unwrap();
    assert_eq!(summary(folder.path())["format"], "xplane");

    // An earlier capture of the same host is no second host.
    copy_tree(
        &data("xplane/planted-jax-cpu.xplane.pb"),
        &capture.with_file_name("other").join("node0.xplane.pb"),
    );
    assert_eq!(problem_kinds(&summary(folder.path())), ["repeated_capture"]);
}

#[test]
fn a_file_that_is_cut_off_gives_its_whole_planes() {
    let (folder, bytes) = (tempfile::tempdir().unwrap(), xplane::file(&TRAINING, 0));
    let trace = folder.path().join("any name");
    fs::write(&trace, &bytes[..bytes.len() * 3 / 4]).unwrap();
    let cut = summary(&trace);
    assert_eq!((problem_kinds(&cut), &cut["events"]), (vec!["truncated_file"], &json!(2 * 10 * 5)));
    fs::write(&trace, &bytes[..200]).unwrap();
    assert_contains(&proftool!("summary", trace).error(), &["any name", "cut off in its first plane"]);
}
