//! An OTF2 archive that an earlier release wrote opens whole.

use proftool_tests::{data, problem_kinds, proftool};
use serde_json::Value;

#[test]
fn an_archive_of_version_0_1_gives_the_figures_of_its_source() {
    let result = |command: &str, path: &str| proftool!(command, data(path), "--format", "json").json();
    let times = |profile: &Value| -> Vec<_> {
        let rows = profile["regions"].as_array().unwrap().iter();
        rows.map(|row| ["name", "calls", "inclusive_ns", "exclusive_ns"].map(|key| row[key].clone()))
            .collect()
    };
    let stored = result("profile", "otf2/stored-0.1");
    assert_eq!(times(&stored), times(&result("profile", "chrome/kineto.json")));
    assert_eq!(problem_kinds(&stored), [""; 0]);
    let [stored, source] = ["otf2/stored-0.1", "chrome/kineto.json"].map(|path| result("breakdown", path));
    for key in ["rank", "span_ns", "compute_ns", "communication_ns", "overlap_ns", "idle_ns"] {
        assert_eq!(stored["ranks"][0][key].as_u64().unwrap(), source["ranks"][0][key], "{key}");
    }
}
