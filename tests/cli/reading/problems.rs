//! A writer's habit is no problem, and what misleads is one.

use std::fs;

use proftool_otf2::WriteOptions;
use proftool_tests::{assert_contains, data, edit, problem_kinds, proftool, scratch_copy};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{
    assert_healthy, column, file, folder, kernel, kineto, only_problem, rank_file, result, span, with,
};

/// An archive with one rank for each script. Its words are `+region@tick` to enter and `-region@tick` to leave.
fn archive(scripts: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut archive = WriteOptions::new().create(folder.path().join("traces.otf2")).unwrap();
    let mut ranks = Vec::new();
    for script in scripts {
        let process = archive.process("rank").unwrap();
        let mut thread = archive.thread("main", process).unwrap();
        for word in script.split(", ") {
            let (name, tick) = word[1..].split_once('@').unwrap();
            let (region, tick) = (archive.region(name).unwrap(), tick.parse().unwrap());
            if word.starts_with('+') { thread.enter(tick, region) } else { thread.leave(tick, region) }
                .unwrap();
        }
        ranks.push(thread.location());
    }
    archive.mpi_world(ranks).unwrap();
    archive.finish().unwrap();
    folder
}

#[test]
fn every_command_has_the_notes_and_none_warns() {
    let trace = tempfile::tempdir().unwrap();
    let path = trace.path().join("open.json");
    fs::write(&path, format!("[{}, {{}},", span("", "solve", 3, 9))).unwrap();
    for command in ["summary", "info", "check", "profile", "breakdown", "waits", "comm", "critical-path"] {
        let run = proftool!(command, path, "--format", "json");
        assert_eq!(run.stderr, "", "{command}");
        let result = run.json();
        assert_eq!(column(&result["notes"], "kind"), json!(["empty_event", "unclosed_array"]), "{command}");
        assert_eq!(result["problems"], json!([]), "{command}");
    }
    let diff = proftool!("diff", path, path, "--format", "json").json();
    assert_eq!(column(&diff["notes"], "count"), json!([2, 2]));
}

#[test]
fn a_summary_prints_each_problem_once() {
    let run = proftool!("summary", folder([("a.json", rank_file(0, 2, 100))]).path());
    assert_eq!(format!("{}{}", run.stdout, run.stderr).matches("missing_ranks").count(), 1);
}

#[test]
fn kernels_may_overlap_but_not_outlast_many_later_ones() {
    let stream = |odd_one: u64| {
        let run = |turn: u64| match turn {
            7 => kernel("rotary", 100 * turn, odd_one),
            _ => kernel(["decode", "rotary"][turn as usize % 2], 100 * turn, 115),
        };
        file(kineto((1..20).flat_map(run)))
    };
    assert_healthy(stream(115), &["overlapping_kernels"]);
    let text = only_problem(stream(70_000), "impossible_duration", true);
    assert_contains(&text, &["`rotary`", "70.000 ms, over 12 later kernels"]);
    assert!(!text.contains("decode"), "{text}");
}

#[test]
fn launches_without_kernels_are_a_problem_unless_those_could_not_run() {
    let trace = |is_kept: fn(u64) -> bool, others: &[Value]| {
        let launch =
            |turn: u64| kernel("scan", 100 * turn, 40).into_iter().take(1 + usize::from(is_kept(turn)));
        file(kineto((1..=30).flat_map(launch).chain(others.to_vec())))
    };
    assert_contains(
        &only_problem(trace(|turn| turn % 3 > 0, &[]), "lost_kernels", true),
        &["of 30 launches"],
    );
    assert_contains(&only_problem(trace(|turn| turn <= 18, &[]), "lost_kernels", true), &["12 of 30"]);
    assert_healthy(trace(|turn| turn != 9, &[]), &["few_lost_kernels"]);
    assert_healthy(trace(|turn| turn > 18, &[span("cuda_runtime", "cudaStreamBeginCapture", 1, 1)]), &[]);
    let still_running =
        with(span("kernel", "long", 1900, 1200), json!({"pid": 0, "tid": 3, "args": {"correlation": 1801}}));
    assert_healthy(trace(|turn| turn <= 18, &[still_running]), &[]);
}

#[test]
fn spans_that_lost_their_start_are_left_out() {
    let lost = (0..5).flat_map(|turn| {
        [span("", "enqueue", 0, 700_000 + 100 * turn), span("", "run", 700_010 + 100 * turn, 50)]
    });
    let trace = file(lost.collect());
    assert_contains(&only_problem(&trace, "events_at_time_zero", true), &["5 in "]);
    assert_eq!(result("info", &trace)["duration_ns"], 450_000);
    let start_up = |tid: u64| {
        [span("", "init", 0, 9000), span("", "run", 9000, 50)].map(|it| with(it, json!({"tid": tid})))
    };
    assert_healthy(file((0..6).flat_map(start_up).collect()), &[]);
}

#[test]
fn a_wrapped_timestamp_is_grave_and_does_not_stretch_the_run() {
    let wrapped = format!("+f@0, -f@40, +g@50, -g@{}", -9000i64 as u64);
    let trace = archive(&["+f@0, -f@70", "+f@0, -f@60", &wrapped]);
    assert_contains(&only_problem(&trace, "wrapped_time", true), &["tick -9000 on rank 2"]);
    assert_eq!(result("info", &trace)["duration_ns"], 70);
}

#[test]
fn what_otf2_writers_do_to_nesting_is_no_problem() {
    assert_healthy(archive(&["+Working@0, +EZTrace finalize@50, -Working@51, -EZTrace finalize@53"]), &[]);
    let sorted_by_time = archive(&["+callee@10, +caller@10, +main@10, -callee@14, -caller@30, -main@31"]);
    assert_healthy(&sorted_by_time, &[]);
    assert_eq!(column(&result("profile", &sorted_by_time)["regions"], "exclusive_ns"), json!([16, 4, 1]));
}

#[test]
fn a_whole_file_with_fewer_events_is_a_problem_only_if_its_writer_counts_them() {
    let short = archive(&["+f@0, -f@5"]);
    let trace = archive(&["+f@0, -f@5, +f@6, -f@7, +f@8, -f@9"]);
    fs::copy(short.path().join("traces/0.evt"), trace.path().join("traces/0.evt")).unwrap();
    let path = trace.path().join("traces.otf2");
    let written_by = |creator: &str| {
        let mut anchor = proftool_otf2::Anchor::read(&path).unwrap();
        anchor.creator = creator.into();
        anchor.write(&path).unwrap();
        &path
    };
    assert_healthy(written_by("APEX version 2.6"), &["wrong_event_count"]);
    assert_contains(&only_problem(written_by("Score-P 8.4"), "missing_events", true), &["4 fewer"]);
}

#[test]
fn a_cut_file_says_whose_data_ends_and_when() {
    let trace = folder([("a.json", rank_file(0, 2, 100))]);
    let header = r#"{"distributedInfo": {"rank": 1, "world_size": 2}, "traceEvents": ["#;
    fs::write(
        trace.path().join("b.json"),
        format!(r#"{header}{}, {{"ph": "X", "na"#, span("cpu_op", "a", 95, 2500)),
    )
    .unwrap();
    let info = result("info", &trace);
    assert_eq!(problem_kinds(&info), ["truncated_file"]);
    assert_contains(
        &info["problems"].to_string(),
        &["b.json at byte", "rank 1 has no events after 0.002500 s"],
    );

    let trace = scratch_copy(&data("otf2/planted-imbalance"));
    edit(&trace.path().join("traces/3.evt"), |bytes| bytes.truncate(bytes.len() / 2));
    assert_contains(&result("info", &trace)["problems"].to_string(), &["rank 3 lacks events after "]);
}
