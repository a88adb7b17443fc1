//! Reports in Chromium. Each test writes a page, and `scenarios.py` uses it as a reader would.

#[path = "../../cli/report/runs.rs"]
mod runs;

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use proftool_tests::{command, data, proftool, run};

/// Gives what the scenario prints.
#[track_caller]
fn play(scenario: &str, inputs: &[&OsStr]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("page.html");
    run(command(&["report".as_ref(), "-o".as_ref(), page.as_ref()]).args(inputs)).success();
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("interop/report/scenarios.py");
    let played = run(Command::new("python3").arg(script).arg(scenario).arg(page).arg(runs::HOSTILE));
    assert!(
        !played.stderr.contains("No module named 'playwright'"),
        "install it with `pip install playwright`"
    );
    played.success()
}

#[test]
fn an_mpi_run_leads_from_its_finding_to_a_range_that_converts() {
    let offered = play("mpi", &[data("otf2/planted-imbalance").as_ref()]);
    let words: Vec<_> = offered.split_whitespace().collect();
    let [.., "--start", start, "--end", end, "-o", "range.pftrace"] = words[..] else { panic!("{offered}") };
    let folder = tempfile::tempdir().unwrap();
    let (trace, range) = (data("otf2/planted-imbalance"), folder.path().join("range.pftrace"));
    let written =
        proftool!("convert", trace, "--start", start, "--end", end, "-o", range, "--format", "json");
    assert!((8..142).contains(&written.json()["calls"].as_u64().unwrap()));
}

#[test]
fn an_mpi_run_works_by_keyboard_in_a_dark_narrow_window() {
    play("keyboard", &[data("otf2/planted-imbalance").as_ref()]);
}

#[test]
fn a_kineto_run_shows_hostile_names_as_text() {
    play("kineto", &[runs::kineto(tempfile::tempdir().unwrap().path()).as_ref()]);
}

#[test]
fn an_ascend_run_shows_its_links() {
    play("ascend", &[runs::ascend(tempfile::tempdir().unwrap().path()).as_ref()]);
}

#[test]
fn a_comparison_shows_what_changed() {
    let folder = tempfile::tempdir().unwrap();
    let run = runs::kineto(folder.path());
    play(
        "comparison",
        &[run.join("rank1.json").as_ref(), "--base".as_ref(), run.join("rank0.json").as_ref()],
    );
}

#[test]
fn a_tensor_diff_shows_zeros_and_faults_on_one_chart() {
    let folder = tempfile::tempdir().unwrap();
    let [good, bad] = runs::dumps(folder.path());
    play("tensors", &[bad.as_ref(), "--base".as_ref(), good.as_ref()]);
}

#[test]
fn a_tensor_diff_shows_hostile_names_as_text() {
    let folder = tempfile::tempdir().unwrap();
    let [good, bad] = runs::archives(folder.path());
    play("archives", &[bad.as_ref(), "--base".as_ref(), good.as_ref()]);
}

#[test]
fn a_crowded_run_says_what_it_summarises() {
    play("crowded", &[runs::crowded(tempfile::tempdir().unwrap().path(), 300, 400).as_ref()]);
}
