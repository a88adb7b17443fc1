//! The containers and phases of the format.

use proftool_tests::{named, problem_kinds};
use serde_json::json;

use super::{column, gzip, profile, run_on, span, times};

#[test]
fn every_container_gives_the_same_profile() {
    let events = [span("inner", 12, 3), span("outer", 10, 20)].join(",");
    let expected = profile(format!("[{events}]"));
    assert_eq!(times(&expected, "outer"), [1, 20_000, 17_000]);
    let object = format!(
        r#"{{"a": [{{"ph": "X"}}, {{"b": "]"}}], "traceEvents": [{events}], "z": {{"traceEvents": 1}}}}"#
    );
    let (first, second) = object.split_at(70);
    let spaced = object.replace("\": ", "\" :\r\n\t");
    for bytes in [object.clone().into(), spaced.into(), gzip(&object), [gzip(first), gzip(second)].concat()] {
        assert_eq!(profile(bytes), expected);
    }
}

#[test]
fn times_and_ids_may_be_strings_and_keep_every_nanosecond() {
    let profile = profile(
        r#"[{"ph": "X", "name": "outer", "pid": "7", "tid": 3, "ts": "1736408883688177.930", "dur": "0.003"},
            {"ph": "X", "name": "inner", "pid": 7, "tid": "3", "ts": 1736408883688177.931, "dur": 1e-3}]"#,
    );
    assert_eq!([times(&profile, "outer"), times(&profile, "inner")], [[1, 3, 2], [1, 1, 1]]);
}

#[test]
fn beginnings_and_ends_pair_up_in_any_order() {
    let profile = profile(
        r#"[{"ph": "E", "pid": 1, "tid": 1, "ts": 30}, {"ph": "B", "name": "inner", "pid": 1, "tid": 1, "ts": 12},
            {"ph": "B", "name": "outer", "pid": 1, "tid": 1, "ts": 10}, {"ph": "E", "pid": 1, "tid": 1, "ts": 15},
            {"ph": "B", "name": "parent", "pid": 1, "tid": 1, "ts": 40}, {"ph": "B", "name": "child", "pid": 1, "tid": 1, "ts": 40},
            {"ph": "E", "pid": 1, "tid": 1, "ts": 45}, {"ph": "E", "pid": 1, "tid": 1, "ts": 45}]"#,
    );
    assert_eq!([times(&profile, "outer"), times(&profile, "parent")], [[1, 20_000, 17_000], [1, 5_000, 0]]);
    assert!(problem_kinds(&profile).is_empty());
}

#[test]
fn a_beginning_or_an_end_alone_is_reported() {
    let halves = r#"{"ph": "E", "pid": 1, "tid": 1, "ts": 5}, {"ph": "B", "name": "open", "pid": 1, "tid": 1, "ts": 10}"#;
    let profile = profile(format!("[{halves}, {}]", span("last", 20, 5)));
    assert_eq!(times(&profile, "open"), [1, 15_000, 10_000]);
    assert_eq!(problem_kinds(&profile), ["begin_without_end", "end_without_begin"]);
}

#[test]
fn async_spans_nest_within_their_id_only() {
    let event = |ph, name, id, ts| json!({"ph": ph, "cat": "net", "name": name, "id": id, "pid": 1, "tid": ts, "ts": ts});
    let events = json!([
        event("b", "fetch", "0x1", 10),
        event("b", "headers", "0x1", 11),
        event("e", "headers", "0x1", 13),
        event("S", "other", "two", 14),
        event("F", "other", "two", 18),
        event("e", "fetch", "0x1", 20),
    ]);
    let profile = profile(events.to_string());
    assert_eq!([times(&profile, "fetch"), times(&profile, "other")], [[1, 10_000, 8_000], [1, 4_000, 4_000]]);
    assert!(problem_kinds(&profile).is_empty());
}

#[test]
fn spans_that_overlap_move_to_another_lane_and_count_in_full() {
    let trace = format!("[{}, {}]", span("first", 10, 10), span("second", 15, 10));
    let profile = profile(&trace);
    assert_eq!([times(&profile, "first"), times(&profile, "second")], [[1, 10_000, 10_000]; 2]);
    assert_eq!(problem_kinds(&profile), ["overlapping_spans"]);
    assert_eq!(
        column(&run_on("info", trace).json()["locations"], "name"),
        json!(["thread 1", "thread 1 (lane 2)"])
    );
}

#[test]
fn instants_counters_flows_and_metadata_are_records() {
    let others = r#"{"ph": "i", "name": "mark", "pid": 1, "tid": 1, "ts": 11},
        {"ph": "C", "name": "heap", "pid": 1, "ts": 12, "args": {"used": 1, "free": "2"}},
        {"ph": "s", "cat": "c", "id": 18446744073709551615, "pid": 1, "tid": 1, "ts": 13},
        {"ph": "M", "name": "thread_name", "pid": 1, "tid": 1, "args": {"name": "main"}}"#;
    let info = run_on("info", format!("[{}, {others}]", span("work", 10, 5))).json();
    assert_eq!(
        (&info["format"], &info["events"], &info["duration_ns"]),
        (&json!("chrome"), &json!(5), &json!(5_000))
    );
    assert_eq!(column(&info["counters"], "name"), json!(["heap used", "heap free"]));
    assert_eq!(named(&info["locations"], "main")["events"], 4);
}

#[test]
fn a_file_can_state_ranks_and_kinds() {
    let trace = r#"[{"ph": "X", "cat": "communication", "name": "exchange", "pid": 1, "tid": 1, "ts": 1, "dur": 4},
        {"ph": "X", "cat": "work", "name": "copy of it", "pid": 1, "tid": 2, "ts": 1, "dur": 4},
        {"ph": "X", "cat": "runtime", "name": "call", "pid": 1, "tid": 3, "ts": 0, "dur": 1},
        {"ph": "s", "cat": "launch", "id": 1, "pid": 1, "tid": 3, "ts": 0},
        {"ph": "f", "cat": "launch", "id": 1, "pid": 1, "tid": 1, "ts": 1, "bp": "e"},
        {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "worker", "rank": 5}},
        {"ph": "M", "name": "thread_name", "pid": 1, "tid": 1, "args": {"name": "queue", "kind": "stream"}},
        {"ph": "M", "name": "thread_name", "pid": 1, "tid": 2, "args": {"name": "view", "kind": "derived"}}]"#;
    let profile = profile(trace);
    assert_eq!(column(&profile["regions"], "kind"), json!(["communication", "runtime"]));
    assert_eq!((&profile["device_ns"], &profile["operators"][0]["name"]), (&json!(4_000), &json!("call")));
    assert_eq!(column(&run_on("info", trace).json()["locations"], "rank"), json!([5, 5, 5]));
}
