//! Traces that are larger than the memory allowed.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use proftool_tests::{assert_contains, command, named, run};

const LAUNCHES: u64 = 8_000;

#[test]
fn spilling_changes_nothing_and_leaves_nothing_behind() {
    let launch = |index: u64| {
        let id = 1 + index * 7919 % LAUNCHES;
        let event = |cat, name, pid, after, dur| {
            let ts = 10 * id + after;
            format!(
                r#"{{"ph":"X","cat":"{cat}","name":"{name}","pid":{pid},"tid":1,"ts":{ts},"dur":{dur},"args":{{"correlation":{id}}}}}"#
            )
        };
        let operator = ["even", "odd"][id as usize % 2];
        [
            event("kernel", "k", 0, 5, 1 + id % 2),
            event("cuda_runtime", "cudaLaunchKernel", 1, 1, 2),
            event("cpu_op", operator, 1, 0, 8),
        ]
    };
    let (folder, spill) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let trace = folder.path().join("trace.json");
    fs::write(&trace, format!("[{}]", Vec::from_iter((0..LAUNCHES).flat_map(launch)).join(",\n"))).unwrap();
    let profile = |temporary: &Path, options: &str| {
        let arguments = [OsStr::new("profile"), trace.as_os_str()];
        run(command(&arguments).args(["--format", "json"]).args(options.split(' ')).env("TMPDIR", temporary))
    };

    let spilled = profile(spill.path(), "--memory 64K --threads 3").json();
    assert_eq!(named(&spilled["operators"], "odd")["device_ns"], LAUNCHES / 2 * 2_000);
    assert_eq!(named(&spilled["regions"], "even")["exclusive_ns"], LAUNCHES / 2 * 6_000);
    assert_eq!(fs::read_dir(spill.path()).unwrap().count(), 0);
    let absent = spill.path().join("absent");
    assert_eq!(profile(&absent, "--threads 1").json(), spilled);
    assert_contains(&profile(&absent, "--memory 64K").error(), &["absent", "TMPDIR"]);
}
