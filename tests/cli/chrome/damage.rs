//! What real writers emit, though it is not JSON.

use proftool_tests::{assert_contains, problem_kinds};
use serde_json::{Value, json};

use super::{column, gzip, profile, run_on, span, times};

/// Puts `event` between two good ones, which must survive, and expects one problem.
#[track_caller]
fn check(event: &[u8], problem: &str) -> Value {
    let head = format!("{{\"traceEvents\": [{},\n", span("before", 10, 1));
    let profile =
        profile([head.as_bytes(), event, format!(",\n{}]}}", span("after", 30, 1)).as_bytes()].concat());
    assert_eq!([times(&profile, "before"), times(&profile, "after")], [[1, 1000, 1000]; 2]);
    assert_eq!(problem_kinds(&profile), [problem]);
    assert_contains(
        profile["problems"][0]["text"].as_str().unwrap(),
        &[&format!("trace at byte {}", head.len())],
    );
    profile
}

#[track_caller]
fn check_name(written: &[u8], meant: &str, problem: &str) {
    let event =
        [br#"{"ph": "X", "name": ""#, written, br#"", "pid": 1, "tid": 1, "ts": 20, "dur": 2}"#].concat();
    assert_eq!(times(&check(&event, problem), meant), [1, 2000, 2000]);
}

#[track_caller]
fn check_argument(value: &str, problem: &str) {
    let event = format!(
        r#"{{"ph": "X", "name": "kept", "pid": 1, "tid": 1, "args": {{"a": 1, "memory bandwidth (GB/s)": {value}, "b": 2}}, "ts": 20, "dur": 2}}"#
    );
    assert_eq!(times(&check(event.as_bytes(), problem), "kept"), [1, 2000, 2000]);
}

#[track_caller]
fn check_file(bytes: impl AsRef<[u8]>, problem: &str) {
    let profile = profile(bytes);
    assert_eq!((column(&profile["regions"], "name"), problem_kinds(&profile)), (json!(["a"]), vec![problem]));
}

#[track_caller]
fn check_habit(text: String, note: &str) {
    let profile = profile(text);
    assert_eq!((column(&profile["regions"], "name"), problem_kinds(&profile)), (json!(["a"]), vec![]));
    assert_eq!(column(&profile["notes"], "kind"), json!([note]));
}

#[test]
fn no_closing_bracket() {
    for end in ["", ",", ",\n"] {
        check_habit(format!("[{}{end}", span("a", 1, 1)), "unclosed_array");
    }
}

#[test]
fn a_file_cut_within_an_event() {
    check_file(
        format!("{{\"traceEvents\": [{}, {}", span("a", 1, 1), &span("b", 5, 12)[..62]),
        "truncated_file",
    );
}

#[test]
fn a_cut_or_corrupt_gzip_file() {
    let packed = gzip(format!("[{}]", Vec::from_iter((1..5000).map(|ts| span("a", ts, 1))).join(",")));
    check_file(&packed[..packed.len() / 2], "truncated_file");
    let mut corrupt = packed.clone();
    corrupt[packed.len() - 6] ^= 1;
    assert!(problem_kinds(&profile(corrupt)).contains(&"damaged_file"));
}

#[test]
fn a_final_empty_object() {
    check_habit(format!("[{}, {{}}]", span("a", 1, 1)), "empty_event");
}

#[test]
fn a_byte_order_mark() {
    check_file(format!("\u{feff}[{}]", span("a", 1, 1)), "byte_order_mark");
}

#[test]
fn bare_words() {
    for word in ["inf", "-inf", "NaN", "Infinity", "N/A"] {
        check_argument(word, "bare_word");
    }
}

#[test]
fn malformed_arguments() {
    check_argument("default_pg", "malformed_value");
    check_argument(r#"""default_pg"""#, "unescaped_quote");
}

#[test]
fn single_backslashes() {
    for name in [r"C:\Users\me\train.py(3): step", r"torch\nn\functional.py(1): relu", r"C:\new", r"folder\"]
    {
        check_name(name.as_bytes(), name, "single_backslash");
    }
}

#[test]
fn raw_line_breaks() {
    check_name(b"two\nlines", "two\nlines", "control_character");
}

#[test]
fn invalid_utf8() {
    check_name(b"caf\xe9", "caf\u{fffd}", "invalid_utf8");
}

#[test]
fn unescaped_quotes() {
    for name in [r#"print("a", "b")"#, r#"d = {"a": "x", "b": "y"}"#, r#"say "hi""#, r#"5" disk"#] {
        check_name(name.as_bytes(), name, "unescaped_quote");
    }
}

#[test]
fn events_beyond_repair() {
    let deep = format!(r#"{{"ph": "X", "args": {}"#, "[".repeat(100_000));
    for event in [
        r#"{"ph": "X", "name": "cut"#,
        r#"{"ph": "X", "name": "a", "ts": "soon"}"#,
        "? \0\0 17",
        r#"{"a": 1}"#,
        &deep,
    ] {
        check(event.as_bytes(), "malformed_event");
    }
    check(br#"{"ph": "X", "name": "a", "ts": 20, "dur": -1}"#, "missing_duration");
    check(br#"{"ph": "P", "name": "sample", "ts": 20}"#, "unused_event");
}

#[test]
fn a_list_left_open_does_not_take_in_the_next_events() {
    let trace =
        format!(r#"{{"traceEvents": [{{"ph": "X", "name": ["b", {}], "schemaVersion": 1}}"#, span("a", 1, 1));
    check_file(trace, "malformed_event");
}

#[test]
fn damage_before_the_events_costs_none() {
    let trace =
        format!(r#"{{"traceName": "C:\logs\", "note": "5" disk", "traceEvents": [{}]}}"#, span("a", 1, 1));
    assert_eq!(times(&profile(trace), "a"), [1, 1000, 1000]);
}

#[test]
fn a_mass_of_events_at_time_zero() {
    let lost = vec![span("lost", 0, 0); 50].join(",");
    let trace = format!("[{lost}, {}]", span("a", 4_458_676_416, 7));
    check_file(&trace, "events_at_time_zero");
    let info = run_on("info", trace).json();
    assert_eq!((&info["duration_ns"], &info["events"]), (&json!(7_000), &json!(51)));
    assert_eq!(times(&profile(format!("[{lost}, {}]", span("a", 3, 7))), "lost")[0], 50);
}

#[test]
fn files_without_a_trace_name_the_cause() {
    assert_contains(&run_on("info", r#"{"traceEvents": []}"#).error(), &["holds no events"]);
    assert_contains(&run_on("info", r#"{"name": "a package"}"#).error(), &["not a trace", "Chrome JSON"]);
}

#[test]
fn utf16_is_read_like_utf8() {
    let text = format!("\u{feff}[{}]", span("größe", 1, 1));
    let profile = profile(Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    assert_eq!(times(&profile, "größe"), [1, 1000, 1000]);
}
