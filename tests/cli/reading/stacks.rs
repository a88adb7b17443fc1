//! Python stacks, with the ranges that cross their frames and the threads that only sleep.

use proftool_tests::verdict::assert_survives_conversion;
use proftool_tests::{named, proftool};
use serde_json::{Value, json};

use super::{assert_healthy, column, file, kineto, result, span, with};

fn frame(name: &str, ts: u64, dur: u64) -> Value {
    span("python_function", name, ts, dur)
}

/// The depth, name and exclusive microseconds of each call path of a healthy trace of one thread.
#[track_caller]
fn tree(events: &[Value]) -> Value {
    let trace = file(kineto(events.to_vec()));
    assert_healthy(&trace, &[]);
    let info = result("info", &trace);
    assert_eq!(json!([info["location_count"], info["events"]]), json!([1, events.len()]));
    assert_survives_conversion(trace.path(), &["profile"]);
    let profile = proftool!("profile", trace.path(), "--tree", "--format", "json").json();
    let row =
        |path: &Value| json!([path["depth"], path["name"], path["exclusive_ns"].as_u64().unwrap() / 1000]);
    profile["tree"].as_array().unwrap().iter().map(row).collect()
}

#[test]
fn a_range_across_frames_counts_once_and_holds_what_ran_in_it() {
    let events = [
        frame("main", 100, 5000),
        frame("enter", 200, 60),
        frame("begin", 210, 30),
        span("user_annotation", "loss", 220, 4000),
        span("cpu_op", "aten::sum", 300, 3500),
        frame("exit", 4190, 70),
        frame("end", 4205, 25),
    ];
    let expected = json!([
        [0, "main", 980],
        [1, "loss", 470],
        [2, "aten::sum", 3500],
        [2, "exit", 15],
        [3, "end", 15],
        [1, "enter", 10],
        [2, "begin", 10]
    ]);
    assert_eq!(tree(&events), expected);
}

#[test]
fn a_long_frame_goes_on_past_either_end_of_a_range() {
    let events = [
        frame("load", 1000, 9000),
        span("user_annotation", "epoch", 3000, 17_000),
        span("cpu_op", "decode", 4000, 4000),
        frame("save", 19_900, 3100),
    ];
    let expected = json!([
        [0, "epoch", 10_000],
        [1, "load", 3000],
        [2, "decode", 4000],
        [0, "save", 3000],
        [0, "load", 2000]
    ]);
    assert_eq!(tree(&events), expected);
}

#[test]
fn a_span_that_barely_outlasts_its_frame_stays_in_it() {
    let events = [frame("forward", 100, 2000), span("cpu_op", "aten::mm", 200, 1901)];
    assert_eq!(tree(&events), json!([[0, "forward", 100], [1, "aten::mm", 1900]]));
}

#[test]
fn threads_that_only_sleep_or_poll_come_last() {
    let on = |tid: u64, event| with(event, json!({"tid": tid}));
    let mut events = vec![
        span("cpu_op", "aten::conv2d", 100, 300),
        frame("<built-in function sleep>", 500, 400),
        on(2, frame("watch.py(8): run", 100, 9000)),
        on(2, frame("lib/selectors.py(402): select", 101, 8998)),
    ];
    events.extend((1..9).map(|turn| on(3, span("cuda_runtime", "hipEventQuery", 1000 * turn, 100))));
    let names = column(&result("profile", file(kineto(events.clone())))["regions"], "name");
    let (sleep, select) = ("<built-in function sleep>", "lib/selectors.py(402): select");
    assert_eq!(names, json!([sleep, "aten::conv2d", select, "hipEventQuery", "watch.py(8): run"]));
    assert_eq!(named(&result("profile", file(kineto(events)))["regions"], select)["exclusive_ns"], 8_998_000);
}
