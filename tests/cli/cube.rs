//! Cube profiles with planted figures.

use std::fs;
use std::path::{Path, PathBuf};

use proftool_tests::made::cube::{Metric, Profile};
use proftool_tests::{ask, assert_contains, command, edit, named, problem_kinds, proftool, run};
use serde_json::json;

const SECOND: u64 = 1_000_000_000;
const CALLS: &[(usize, &str)] =
    &[(0, "main"), (1, "step"), (2, "solve<a&b>"), (3, "pack"), (1, "exchange"), (2, "MPI_Allreduce")];

/// Rank 2 solves for 8 s and the others for 2 s, and they wait for it.
fn seconds(call: &str, rank: usize, _: usize) -> f64 {
    match (call, rank) {
        ("solve<a&b>", 2) => 8.0,
        ("solve<a&b>", _) => 2.0,
        ("MPI_Allreduce", 2) => 0.5,
        ("MPI_Allreduce", _) => 6.5,
        ("pack", _) => 1.0,
        _ => 0.25,
    }
}

const METRICS: &[Metric<'_>] = &[("visits", &|call, _, _| call.len() as f64), ("time", &seconds)];
const PLANTED: Profile<'_> =
    Profile { calls: CALLS, ranks: 4, threads: 1, metrics: METRICS, is_big_endian: false, is_packed: false };

fn write(folder: &Path, name: &str, profile: Profile<'_>) -> PathBuf {
    fs::write(folder.join(name), profile.file()).unwrap();
    folder.join(name)
}

#[test]
fn byte_order_and_compression_change_no_figure() {
    let folder = tempfile::tempdir().unwrap();
    for (is_big_endian, is_packed) in [(false, false), (false, true), (true, false), (true, true)] {
        let file = write(folder.path(), "any name", Profile { is_big_endian, is_packed, ..PLANTED });
        let profile = ask("profile", &file);
        let row = named(&profile["regions"], "solve<a&b>");
        assert_eq!(
            json!([row["calls"], row["exclusive_ns"], row["inclusive_ns"]]),
            json!([40, 14 * SECOND, 18 * SECOND])
        );
        assert_eq!(named(&profile["regions"], "MPI_Allreduce")["exclusive_ns"], 20 * SECOND);
    }
}

#[test]
fn the_slow_rank_is_named_with_its_path_and_no_waiting_is_claimed() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "profile.cubex", PLANTED);
    let summary = ask("summary", folder.path());
    let finding = &summary["findings"][0];
    assert_eq!(
        json!([finding["kind"], finding["ranks"], finding["cost_ns"], finding["line"]]),
        json!(["late_rank", [2], 6 * SECOND, 30])
    );
    assert_eq!(finding["causes"][0]["path"], json!(["main", "step", "solve<a&b>"]));
    assert_eq!(
        (&summary["events"], &summary["unmeasured"][0]["kind"]),
        (&json!(0), &json!("waiting_for_ranks"))
    );
    let rank = &ask("breakdown", folder.path())["ranks"][2];
    assert_eq!(json!([rank["compute_ns"], rank["communication_ns"]]), json!([39 * SECOND / 4, SECOND / 2]));
}

#[test]
fn views_of_sums_work_and_those_of_events_say_what_they_need() {
    let (folder, out) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let file = write(folder.path(), "profile.cubex", PLANTED);
    let folded = proftool!("convert", file, "-o", out.path().join("a.folded"));
    assert_eq!(folded.status, Some(0), "{}", folded.stderr);
    assert_contains(
        &fs::read_to_string(out.path().join("a.folded")).unwrap(),
        &["main;step;solve<a&b>;pack 4000000000\n"],
    );
    proftool!("report", file, "-o", out.path().join("a.html")).success();
    assert_contains(
        &fs::read_to_string(out.path().join("a.html")).unwrap(),
        &["Rank 2 spends", "id=\"flame\""],
    );
    for question in [
        "waits",
        "critical-path",
        "comm",
        "memory",
        "what-if --balance",
        "profile --end 1s",
        "convert -o a.json",
    ] {
        let error = run(command(&[]).args(question.split(' ')).arg(&file).current_dir(&out)).error();
        assert_contains(&error, &["profile.cubex", "events"]);
    }
}

#[test]
fn diff_and_scaling_name_the_region_that_matters() {
    let folder = tempfile::tempdir().unwrap();
    let with_times = |name, ranks: usize, pack: f64| {
        let time = |call: &str, _, _| match call {
            "solve<a&b>" => 32.0 / ranks as f64,
            "pack" => pack,
            _ => 0.0,
        };
        write(folder.path(), name, Profile { ranks, metrics: &[METRICS[0], ("time", &time)], ..PLANTED })
    };
    let [two, eight, slower] = [("2", 2, 2.0), ("8", 8, 2.0), ("slower", 8, 5.0)]
        .map(|(name, ranks, pack)| with_times(name, ranks, pack));
    let diff = proftool!("diff", eight, slower, "--fail-above", "10%");
    assert_eq!(diff.status, Some(1));
    assert_contains(&diff.stdout, &["50", "`pack` (app.c:40)"]);
    let scaling = proftool!("scaling", eight, two, "--format", "json").json();
    assert_eq!(json!([scaling["runs"][1]["speedup"], scaling["limiters"][0]["region"]]), json!([3, "pack"]));
}

#[test]
fn the_wait_states_and_delays_of_scalasca_are_shown() {
    let folder = tempfile::tempdir().unwrap();
    let wait = |call: &str, rank, _| if call == "MPI_Allreduce" && rank != 2 { 6.0 } else { 0.0 };
    let delay = |call: &str, rank, _| if call == "solve<a&b>" && rank == 2 { 15.0 } else { 0.0 };
    let passed_on = |call: &str, rank, thread| delay(call, rank, thread) / 5.0;
    let metrics =
        [METRICS, &[("mpi_wait_nxn", &wait), ("delay_n2n", &delay), ("delay_n2n_longterm", &passed_on)]]
            .concat();
    write(folder.path(), "profile.cubex", PLANTED);
    write(folder.path(), "scout.cubex", Profile { metrics: &metrics, ..PLANTED });
    let waits = ask("waits", folder.path());
    let cause = &waits["causes"][0];
    assert_eq!(
        json!([cause["region"], cause["rank"], cause["direct_ns"], cause["total_ns"]]),
        json!(["solve<a&b>", 2, 15 * SECOND, 18 * SECOND])
    );
    assert_eq!(
        json!([waits["ranks"][0]["collective_ns"], waits["ranks"][2]["collective_ns"]]),
        json!([6 * SECOND, 0])
    );
    let summary = ask("summary", folder.path());
    assert_eq!(json!([summary["findings"][0]["ranks"], summary["unmeasured"]]), json!([[2], []]));
}

#[test]
fn threads_that_stand_still_are_findings() {
    let folder = tempfile::tempdir().unwrap();
    let calls = &[
        (0, "main"),
        (1, "set_up"),
        (1, "!$omp parallel @a.c:3"),
        (2, "!$omp for @a.c:4"),
        (3, "!$omp implicit barrier @a.c:9"),
    ];
    let time = |call: &str, _, thread| match (call, thread) {
        ("set_up", 0) => 4.0,
        ("!$omp for @a.c:4", _) => [2.0, 8.0][usize::from(thread == 3)],
        ("!$omp implicit barrier @a.c:9", 0..3) => 6.0,
        _ => 0.0,
    };
    let file = write(
        folder.path(),
        "a.cubex",
        Profile { calls, ranks: 1, threads: 4, metrics: &[("time", &time)], ..PLANTED },
    );
    let summary = ask("summary", &file);
    let findings = summary["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["kind"], it["region"], it["cost_ns"]]));
    let expected = [
        json!(["thread_imbalance", "!$omp for @a.c:4", 9 * SECOND / 2]),
        json!(["serial_section", "set_up", 3 * SECOND]),
    ];
    assert_eq!(Vec::from_iter(findings), expected);
    assert_contains(&summary["findings"][0]["text"].to_string(), &["`thread 3`"]);
}

#[test]
fn damage_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let file = write(folder.path(), "a.cubex", PLANTED);
    // The first member is the data of `visits`.
    edit(&file, |bytes| bytes[512] = b'?');
    assert_eq!(problem_kinds(&ask("summary", &file)), ["damaged_file"]);
    edit(&file, |bytes| bytes.truncate(bytes.len() - 2000));
    assert_contains(&proftool!("summary", file).error(), &["a.cubex", "cut off", "at byte 4096"]);
    write(folder.path(), "b.cubex", PLANTED);
    assert_contains(&proftool!("summary", folder.path()).error(), &["each Cube file is a whole run"]);
}
