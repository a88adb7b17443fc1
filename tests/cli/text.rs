//! Text from a trace stays text, in every command and wherever in the trace it is.

use std::fs;
use std::path::Path;

use proftool_tests::{command, run};
use serde_json::json;

/// A formula, a change of colour, a new title for the window, a return to the line's start and reversed text.
const NAME: &str = "=HYPERLINK(1)\u{1b}[31m\u{1b}]0;title\u{7}\r\u{9b}2J\u{202e}x";
const COMMANDS: &[&str] = &[
    "summary",
    "info",
    "profile",
    "profile --tree",
    "profile --per-rank",
    "profile --kernels",
    "breakdown --per-step",
    "waits --by region",
    "comm --table collectives",
    "critical-path",
    "check",
    "diff run",
];

/// Two ranks of which one is late, and whose threads, frames, operators, kernels, counters and groups have
/// the name. One frame is never left.
fn write_run(folder: &Path, name: &str) {
    fs::create_dir(folder).unwrap();
    for (rank, kernel_end) in [(0, 300), (1, 900)] {
        let span = |category: &str, name: &str, tid: u32, [start, end]: [u32; 2], args| json!({"ph": "X", "cat": category, "name": name, "pid": tid, "tid": tid, "ts": start, "dur": end - start, "args": args});
        let group = json!({"Process Group Name": name, "Process Group Ranks": "[0, 1]"});
        let events = json!([
            {"ph": "M", "name": "thread_name", "pid": 1, "tid": 1, "args": {"name": name}},
            {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": name}},
            {"ph": "C", "name": name, "pid": 1, "ts": 20, "args": {name: 1}},
            {"ph": "B", "cat": "python_function", "name": format!("{name}.py(3): {name}"), "pid": 1, "tid": 1, "ts": 10},
            span("cpu_op", &format!("{name} op"), 1, [20, 60], json!({})),
            span("cuda_runtime", "cudaLaunchKernel", 1, [30, 40], json!({"correlation": 1})),
            span("kernel", name, 7, [100, kernel_end], json!({"correlation": 1})),
            span("kernel", &format!("ncclDevKernel_AllReduce{name}"), 7, [kernel_end, 1000], group),
        ]);
        let trace = json!({"distributedInfo": {"rank": rank, "world_size": 2}, "traceEvents": events});
        fs::write(folder.join(format!("{name}{rank}.json")), trace.to_string()).unwrap();
    }
}

/// Standard output and standard error of each command, on a run with this name all over it.
fn outputs(name: &str, format: &str) -> Vec<(&'static str, String, String)> {
    let folder = tempfile::tempdir().unwrap();
    write_run(&folder.path().join("run"), name);
    let output = |&words: &&'static str| {
        let result =
            run(command(&[]).args(words.split(' ')).args(["run", "--format", format]).current_dir(&folder));
        assert!(matches!(result.status, Some(0 | 1)), "{words}: {}", result.stderr);
        (words, result.stdout, result.stderr)
    };
    let outputs: Vec<_> = COMMANDS.iter().map(output).collect();
    for (words, stdout, stderr) in outputs.iter().filter(|(words, ..)| !words.starts_with("breakdown")) {
        // A run that is cut off gets no comparison, and `diff` then has the name only in its warning.
        assert!(
            stdout.contains("HYPERLINK") || (*words == "diff run" && stderr.contains("HYPERLINK")),
            "{words}: {stdout}"
        );
    }
    outputs
}

#[test]
fn no_control_character_reaches_the_terminal() {
    for format in ["table", "csv", "json"] {
        for (words, stdout, stderr) in outputs(NAME, format) {
            let active = stdout
                .chars()
                .chain(stderr.chars())
                .find(|&c| c != '\n' && c.is_control() || c == '\u{202e}');
            assert_eq!(active, None, "{words} as {format}");
        }
    }
}

#[test]
fn json_has_the_name_unchanged() {
    let (_, profile, _) = outputs(NAME, "json").swap_remove(2);
    let profile: serde_json::Value = serde_json::from_str(&profile).unwrap();
    assert_eq!(proftool_tests::named(&profile["regions"], NAME)["calls"], 2);
}

#[test]
fn no_cell_of_a_csv_is_a_formula() {
    for start in ["=", "+", "-", "@", " =", "\t="] {
        for (words, stdout, _) in outputs(&format!("{start}HYPERLINK(1)"), "csv") {
            let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(stdout.as_bytes());
            for cell in
                reader.records().flat_map(|row| row.unwrap().iter().map(String::from).collect::<Vec<_>>())
            {
                let is_formula =
                    cell.trim_start().starts_with(['=', '+', '-', '@']) && cell.parse::<f64>().is_err();
                assert!(!is_formula, "{words}: {cell:?}");
            }
        }
    }
}

#[test]
fn a_spreadsheet_that_splits_at_semicolons_finds_no_formula() {
    let outputs = outputs("a;=HYPERLINK(1);\"@b", "csv");
    assert!(outputs[2].1.contains("\n\"a;'=HYPERLINK(1);'\"\"@b\","), "{}", outputs[2].1);
    for (words, stdout, _) in outputs {
        let is_formula = |cell: &str| cell.trim_start_matches('"').starts_with(['=', '@']);
        assert!(!stdout.split(';').any(is_formula), "{words}: {stdout}");
    }
}

#[test]
fn otf2_print_spells_out_what_would_reorder_a_line() {
    // Unicode's Bidi_Control characters, and its separators of lines and paragraphs.
    let marks = "\u{61c}\u{200e}\u{200f}\u{202a}\u{202b}\u{202c}\u{202d}\u{202e}\u{2066}\u{2067}\u{2068}\u{2069}\u{2028}\u{2029}";
    let folder = tempfile::tempdir().unwrap();
    write_run(&folder.path().join("run"), &format!("é{marks}"));
    let output = |words: &str| run(command(&[]).args(words.split(' ')).current_dir(&folder)).success();
    output("convert run -o copy.otf2");
    for words in ["otf2 print copy.otf2", "otf2 print -G copy.otf2", "profile copy.otf2"] {
        let text = output(words);
        assert!(text.contains(&format!("é{}", marks.escape_default())), "{words}: {text}");
        assert!(!text.contains(|c| marks.contains(c)), "{words}");
    }
}
