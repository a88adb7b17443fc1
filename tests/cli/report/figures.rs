//! The page's figures, against those of the commands.

use std::path::Path;

use proftool_tests::{ask, data, proftool};
use serde_json::Value;

use super::{Page, list, number, runs};
use crate::planted::sample;

fn samples(folder: &Path) -> [std::path::PathBuf; 4] {
    [sample(), runs::kineto(folder), runs::ascend(folder), data("otf2/eztrace-planted-skewed")]
}

#[test]
fn the_heading_and_the_breakdown_have_the_commands_times() {
    const FIELDS: [&str; 7] =
        ["span_ns", "compute_ns", "communication_ns", "overlap_ns", "memory_ns", "idle_ns", "host_wait_ns"];
    for run in samples(tempfile::tempdir().unwrap().path()) {
        let (page, breakdown, waits) = (Page::of(&run, &[]), ask("breakdown", &run), ask("waits", &run));
        let duration = page.html.split_once("<dt>Duration</dt><dd>").unwrap().1.split_once('<').unwrap().0;
        assert!(proftool!("summary", run).success().contains(&format!("Run       {duration},")), "{run:?}");
        for (at, row) in list(&page.data["trace"]["breakdown"]["ranks"]).iter().enumerate() {
            assert_eq!(list(&row["total"])[..7], FIELDS.map(|field| breakdown["ranks"][at][field].clone()));
            let kinds = ["late_sender_ns", "late_receiver_ns", "collective_ns"];
            assert_eq!(
                row["total"][7],
                kinds.iter().map(|kind| number(&waits["ranks"][at][kind])).sum::<u64>()
            );
            assert_eq!(row["caused"], waits["ranks"][at]["originated_ns"]);
        }
    }
}

#[test]
fn shares_are_of_the_hosts_or_of_the_devices_time_as_in_a_profile() {
    for run in samples(tempfile::tempdir().unwrap().path()) {
        let (page, profile) = (Page::of(&run, &[]), ask("profile", &run));
        assert_eq!(
            list(&page.data["trace"]["regions"]["totalTimes"]),
            ["host_ns", "device_ns"].map(|it| profile[it].clone())
        );
    }
}

/// Each row's texts.
fn texts(sheet: &Value) -> Vec<Vec<&str>> {
    let rows = list(&sheet["rows"]).iter();
    rows.map(|row| list(&row["entries"]).iter().map(|entry| entry[0].as_str().unwrap()).collect()).collect()
}

#[test]
fn every_row_of_a_panel_is_a_line_of_its_command() {
    let folder = tempfile::tempdir().unwrap();
    let (run, slow) = (runs::training(folder.path(), 2, 0), runs::training(folder.path(), 2, 300));
    let page = Page::of(&slow, &[&"--base", &run]);
    let profiles = ["--top=0", "--by=module", "--by=class", "--by=shape"]
        .map(|by| proftool!("profile", slow, by).success());
    for (view, sheets, printed) in [
        ("operators", 5, profiles.concat()),
        ("memory", 2, proftool!("memory", slow).success()),
        ("comparison", 5, proftool!("diff", run, slow, "--top=0").success()),
    ] {
        assert_eq!(page.blocks(view, "sheet").len(), sheets, "{view}");
        for row in page.blocks(view, "sheet").into_iter().flat_map(texts) {
            assert!(
                printed.lines().any(|line| row.iter().all(|text| line.contains(text))),
                "{row:?} in {printed}"
            );
        }
    }
    let curve = list(&page.blocks("memory", "plot")[0]["series"][0]["points"]);
    let peak = curve.iter().map(|point| point[1].as_f64().unwrap()).fold(0.0, f64::max);
    assert_eq!(peak, f64::from((1 + runs::TRAINING_STEPS + 8) << 20));
}
