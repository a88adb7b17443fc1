//! Copies and cuts of the samples.

use std::collections::BTreeMap;

use proftool_tests::listing::{event_lines, otf2_print};
use proftool_tests::{assert_same_text, problem_kinds, proftool};
use serde_json::Value;

use super::samples;

#[test]
fn a_copy_prints_the_same_as_its_original() {
    for sample in samples() {
        let folder = tempfile::tempdir().unwrap();
        let copy = folder.path().join("copy.otf2");
        let report = proftool!("convert", sample.anchor, "-o", copy, "--format", "json").json();
        assert_eq!(
            (&report["events"], problem_kinds(&report)),
            (&sample.events.into(), vec![]),
            "{}",
            sample.name
        );
        let flags = ["-A", "-M", "-C"];
        assert_same_text(&otf2_print(&flags, &copy), &otf2_print(&flags, &sample.anchor), &sample.name);
    }
}

/// The middle third of each tidy archive, against what `otf2-print` lists of the original there.
#[test]
fn a_cut_has_the_events_and_the_profile_of_its_window() {
    let mut checked = 0;
    for sample in samples() {
        let info = proftool!("info", sample.anchor, "--format", "json").json();
        // `scorep-long-names` runs nothing in its middle third.
        if !problem_kinds(&info).is_empty() || sample.name == "scorep-long-names" {
            continue;
        }
        let third = |count| {
            format!(
                "{}ns",
                info["start_ns"].as_i64().unwrap() + count * info["duration_ns"].as_i64().unwrap() / 3
            )
        };
        let (start, end, folder) = (third(1), third(2), tempfile::tempdir().unwrap());
        let cut = folder.path().join("cut.otf2");
        let report = proftool!(
            "convert",
            sample.anchor,
            "-o",
            cut,
            "--start",
            start,
            "--end",
            end,
            "--format",
            "json"
        )
        .json();

        let listing = otf2_print(&[], &cut);
        let times = || event_lines(&listing).map(|line| line.time);
        let [first, last] = [times().min(), times().max()].map(|time| time.expect(&sample.name).to_string());
        let original = otf2_print(&["--time", &first, &last], &sample.anchor);
        let mut in_cut = event_lines(&listing);
        assert!(event_lines(&original).all(|line| in_cut.any(|copied| copied == line)), "{}", sample.name);
        assert_eq!(
            report["added_events"],
            times().count() - event_lines(&original).count(),
            "{}",
            sample.name
        );

        let calls = |profile: &Value| -> BTreeMap<String, Value> {
            profile["regions"]
                .as_array()
                .unwrap()
                .iter()
                .map(|row| (row["name"].to_string(), row["calls"].clone()))
                .collect()
        };
        let of_cut = proftool!("profile", cut, "--format", "json").json();
        let of_window =
            proftool!("profile", sample.anchor, "--start", start, "--end", end, "--format", "json").json();
        assert_eq!((calls(&of_cut), problem_kinds(&of_cut)), (calls(&of_window), vec![]), "{}", sample.name);
        let [cut_ns, window_ns] = [of_cut, of_window].map(|profile| profile["total_ns"].as_f64().unwrap());
        assert!((cut_ns / window_ns - 1.0).abs() < 1e-6, "{}", sample.name);
        checked += 1;
    }
    assert!(checked >= 15);
}
