//! Reports in Chromium and Firefox. Each test writes a page, and `scenarios.py` uses it as a reader would.

#[path = "../../cli/report/runs.rs"]
pub(crate) mod runs;

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use proftool_tests::{assert_contains, command, data, edit, run, scratch_copy};

/// Gives what the scenario prints, which must be the same in both browsers.
#[track_caller]
fn play(scenario: &str, inputs: &[&OsStr]) -> String {
    let [printed, in_firefox] = ["chromium", "firefox-esr"].map(|browser| play_in(browser, scenario, inputs));
    assert!(printed.split_whitespace().eq(in_firefox.split_whitespace()), "{printed}{in_firefox}");
    printed
}

#[track_caller]
fn play_in(browser: &str, scenario: &str, inputs: &[&OsStr]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("page.html");
    run(command(&["report".as_ref(), "-o".as_ref(), page.as_ref()]).args(inputs)).success();
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("interop/report/scenarios.py");
    run(Command::new("python3").arg(script).args([browser, scenario]).arg(page).arg(runs::HOSTILE)).success()
}

#[test]
fn an_mpi_run_leads_from_its_finding_through_each_view() {
    play("mpi", &[data("otf2/planted-imbalance").as_ref()]);
}

#[test]
fn the_address_keeps_the_view_and_each_offered_command_converts_what_is_in_sight() {
    let (trace, folder) = (data("otf2/eztrace-planted-skewed"), tempfile::tempdir().unwrap());
    let offered = play("address", &[trace.as_ref(), "--rank=0-2".as_ref()]);
    let calls = Vec::from_iter(offered.lines().map(|line| {
        assert_contains(line, &["--rank 0-2", "--align-clocks"]);
        let words = shlex::split(line).unwrap();
        let written = run(command(&[]).args(&words[1..]).arg("--format=json").current_dir(&folder)).json();
        written["calls"].as_u64().unwrap()
    }));
    assert!(calls[0] > 0 && 2 * calls[0] < calls[1], "{calls:?} from {offered}");
}

#[test]
fn a_finger_taps_and_pinches() {
    play_in("chromium", "touch", &[data("otf2/planted-imbalance").as_ref()]);
}

#[test]
fn each_link_shows_its_evidence_on_a_small_screen() {
    let folder = tempfile::tempdir().unwrap();
    let captions = play("links", &[runs::training(folder.path(), 40, 300).as_ref()]);
    assert_contains(&captions, &["waits 300.0 µs", "for Rank 1,"]);
}

#[test]
fn a_training_run_shows_its_steps_operators_memory_and_scaling() {
    let folder = tempfile::tempdir().unwrap();
    let [new, base, large] =
        [(2, 300), (2, 0), (40, 0)].map(|(ranks, us)| runs::training(folder.path(), ranks, us));
    play("training", &[new.as_ref(), "--base".as_ref(), base.as_ref(), "--scaling".as_ref(), large.as_ref()]);
}

#[test]
fn a_hang_shows_who_waits_for_whom() {
    play("stuck", &[data("flight_recorder/stuck").as_ref()]);
}

#[test]
fn what_is_partial_is_not_green() {
    let (folder, whole) = (tempfile::tempdir().unwrap(), data("otf2/planted-imbalance"));
    let ([good, bad], cut) = (runs::dumps(folder.path()), scratch_copy(&whole));
    edit(&cut.path().join("traces/1.evt"), |bytes| bytes.truncate(bytes.len() / 2));
    let full = runs::with_second_iteration(&good, &bad);
    for (new, base, words) in
        [(&*good, &full, "Not examined"), (&bad, &bad, "NaN in both"), (cut.path(), &whole, "No verdict")]
    {
        assert_contains(&play("not_green", &[new.as_ref(), "--base".as_ref(), base.as_ref()]), &[words]);
    }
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
