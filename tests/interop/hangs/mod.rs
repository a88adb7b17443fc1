//! A real hang of PyTorch's gloo, from the dumps that its Flight Recorder writes.

use std::path::Path;
use std::process::Command;

use proftool_tests::{ask, run};
use serde_json::json;

#[test]
#[ignore = "needs PyTorch: cargo xtask interop --large torch"]
fn the_rank_that_torch_waits_for_is_named_with_the_line_that_it_never_reached() {
    let (folder, script) = (
        tempfile::tempdir().unwrap(),
        Path::new(env!("CARGO_MANIFEST_DIR")).join("interop/hangs/gloo_job.py"),
    );
    let dumps = folder.path().join("dumps");
    run(Command::new("python3").arg(&script).arg(&dumps)).success();
    let line = 1 + include_str!("gloo_job.py").lines().position(|line| line.contains("all_reduce(")).unwrap();
    let summary = ask("summary", &dumps);
    let [finding] = &summary["findings"].as_array().unwrap()[..] else { panic!("{summary}") };
    assert_eq!(
        json!([finding["kind"], finding["ranks"], finding["file"], finding["line"]]),
        json!(["hang", [1], script, line])
    );
}
