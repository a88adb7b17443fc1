use std::fs;
use std::path::{Path, PathBuf};

use proftool_stack::{Frame, GraphDebugInfoBuilder};
use proftool_tests::{assert_contains, data, edit, problem_kinds, proftool};
use serde_json::json;

const BUILD_PY: &str = "/opt/example/tfdemo/build.py";

fn sample(name: &str) -> PathBuf {
    data(&format!("stacks/{name}.pb"))
}

/// A file in `folder` with one node.
fn write_node(folder: &Path, node: &str, frames: Vec<Frame>) -> PathBuf {
    let mut builder = GraphDebugInfoBuilder::new();
    builder.accumulate("f", node, &frames.into());
    fs::write(folder.join("info.pb"), builder.build().to_bytes()).unwrap();
    folder.join("info.pb")
}

#[test]
fn json_and_csv_list_frames_outermost_first() {
    let file = sample("builder_three_nodes");
    let frames = json!([
        {"file": BUILD_PY, "line": 58, "function": "<module>", "user": true},
        {"file": BUILD_PY, "line": 12, "function": "three_nodes", "user": true},
    ]);
    let result = proftool!("stack", "show", file, "node2", "--format", "json").json();
    assert_eq!(result, json!({"traces": {"node2@func2": frames}, "problems": [], "notes": []}));

    let csv = proftool!("stack", "show", file, "--format", "csv").success();
    let rows: Vec<_> = csv.lines().collect();
    assert_eq!((rows.len(), rows[0]), (7, "key,depth,file,line,function,user"));
    assert_eq!(rows[6], format!("node3@func3,1,{BUILD_PY},13,three_nodes,true"));
}

#[test]
fn a_saved_model_lists_each_node_with_the_users_line() {
    let model = tempfile::tempdir().unwrap();
    assert_contains(&proftool!("stack", "show", model.path()).error(), &["not a SavedModel folder"]);
    fs::write(model.path().join("saved_model.pb"), [8, 1]).unwrap();
    assert_contains(&proftool!("stack", "show", model.path()).error(), &["save_debug_info=True"]);
    let graph = model.path().join("saved_model.pb");
    assert_contains(&proftool!("stack", "show", graph).error(), &["give the folder"]);

    fs::create_dir(model.path().join("debug")).unwrap();
    fs::copy(sample("saved_model_tf2.22"), model.path().join("debug/saved_model_debug_info.pb")).unwrap();
    let text = proftool!("stack", "show", model.path()).success();
    let row = text.lines().find(|line| line.starts_with("cond/unsafe_log@cond_true_21")).unwrap();
    assert_contains(row, &[" build.py:54 ", "__call__"]);
    assert_contains(&text, &["70 nodes, from files in /opt/example/tfdemo/"]);
}

#[test]
fn the_users_frames_are_marked_by_a_rule_that_flags_change() {
    let file = sample("saved_model_tf2.12");
    let marked =
        |text: String| text.lines().filter(|line| line.starts_with('>')).collect::<Vec<_>>().join("\n");
    let text = proftool!("stack", "show", file, "unsafe_sqrt").success();
    assert_contains(&text, &["\n  File \"/opt/example/tf212/"]);
    assert_eq!(marked(text), "> File \"/opt/example/tfdemo/build_old.py\", line 11");

    let text = proftool!("stack", "show", file, "unsafe_sqrt", "--library-path", "tfdemo").success();
    assert_contains(&text, &["No frame is in your code"]);
    let text = proftool!("stack", "show", file, "unsafe_sqrt", "--user-path", "tensorflow").success();
    assert_eq!(marked(text).lines().count(), 10);
}

#[test]
fn shared_stacks_and_recursion_print_once() {
    let text = proftool!("stack", "show", sample("builder_variety"), "*deep").success();
    assert!(text.starts_with("deep@f\nsame_as_deep@f\n> File"), "{text}");
    assert_contains(&text, &["line 21, in descend\n  [repeated 200 more times]\n"]);
    let text = proftool!("stack", "show", sample("builder_variety"), "no_frames").success();
    assert_contains(&text, &["(no frames)"]);
}

#[test]
fn source_lines_are_quoted_in_place_or_from_another_folder() {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("model.py");
    fs::write(&source, b"\xef\xbb\xbfimport net\r\n\r    y = log(x)  # caf\xe9\rz = y\n").unwrap();
    let in_place = source.to_str().unwrap();
    let frames = vec![
        Frame::new(in_place, 1, "top"),
        Frame::new(in_place, 99, "past_the_end"),
        Frame::new(folder.path().to_str().unwrap(), 1, "a_folder"),
        Frame::new("/venv/site-packages/keras/model.py", 1, "namesake"),
        Frame::new(r"C:\job\model.py", 3, "moved"),
    ];
    let file = write_node(folder.path(), "n", frames);
    let quotes = |text: String| {
        text.lines().filter_map(|line| line.strip_prefix("      ")).collect::<Vec<_>>().join("|")
    };

    assert_eq!(quotes(proftool!("stack", "show", file, "n").success()), "import net");
    let text = proftool!("stack", "show", file, "n", "--source", folder.path()).success();
    assert_eq!(quotes(text), "import net|y = log(x)  # caf\u{fffd}");
    assert_contains(&proftool!("stack", "show", file, "--source", source).error(), &["not a folder"]);
}

#[test]
fn an_unknown_node_suggests_near_names() {
    let file = sample("saved_model_tf2.22");
    assert_contains(
        &proftool!("stack", "show", file, "unsafe_lgo").error(),
        &["did you mean cond/unsafe_log"],
    );
    assert_contains(&proftool!("stack", "show", file, "zzzzzz").error(), &["zzzzzz", "list its 70 nodes"]);
}

#[test]
fn other_files_are_errors() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("other.pb");
    assert_contains(&proftool!("stack", "show", file).error(), &["other.pb"]);
    for bytes in [&b""[..], b"{\"traces\": {}}", b"\x0a\x03abc", &[0; 64]] {
        fs::write(&file, bytes).unwrap();
        assert_contains(&proftool!("stack", "show", file).error(), &["other.pb", "not a GraphDebugInfo"]);
    }
    fs::File::create(&file).unwrap().set_len(513 << 20).unwrap();
    assert_contains(&proftool!("stack", "show", file).error(), &["512 MiB"]);
}

#[test]
fn a_reference_that_leads_nowhere_is_a_named_problem() {
    let folder = tempfile::tempdir().unwrap();
    let file = write_node(folder.path(), "n", vec![Frame::new("a.py", 1, "f")]);
    // The message ends with the id of the trace's last frame.
    edit(&file, |bytes| *bytes.last_mut().unwrap() = 1);
    let run = proftool!("stack", "show", file, "--format", "json");
    assert_contains(&run.stderr, &["warning: missing_frame (1)"]);
    assert_eq!(problem_kinds(&run.json()), ["missing_frame"]);
}

#[test]
fn names_stay_text_on_terminals_and_in_spreadsheets() {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("a.py");
    fs::write(&source, "print('\x1b[2J')").unwrap();
    let file =
        write_node(folder.path(), "=1\x1b[31m", vec![Frame::new(source.to_str().unwrap(), 1, "\x1b[0m")]);
    for text in [proftool!("stack", "show", file).success(), proftool!("stack", "show", file, "*").success()]
    {
        assert!(text.contains("[2J") && !text.contains('\x1b'), "{text:?}");
    }
    assert_contains(&proftool!("stack", "show", file, "--format", "csv").success(), &["\n'=1"]);
}

#[test]
fn a_file_of_release_0_1_opens_whole() {
    let frame =
        |file, line, function| json!({"file": file, "line": line, "function": function, "user": true});
    let (main, forward) = (frame("train.py", 3, "<module>"), frame("模型.py", 70_000, "forward"));
    let traces = json!({
        "dense/matmul@step": [main, forward, forward],
        "dense/matmul@step@outer": [main, forward, forward],
        "empty@": [],
        "empty@@outer": [],
    });
    let result = proftool!("stack", "show", sample("stored-0.1"), "--format", "json").json();
    assert_eq!(result, json!({"traces": traces, "problems": [], "notes": []}));
}

#[cfg(target_os = "linux")]
#[test]
fn one_deep_trace_under_very_many_keys_takes_little_memory_and_time() {
    let trace = (0..50_000).map(|line| Frame::new("/site-packages/torch/x.py", line, "")).collect();
    let mut builder = GraphDebugInfoBuilder::new();
    builder.accumulate("f", "n", &trace);
    let mut bytes = builder.build().to_bytes();
    // Entries of `name_to_trace_id`, each a key and the id 0.
    (0..50_000).for_each(|key| bytes.extend(format!("\x2a\x07\x0a\x05{key:05}").bytes()));
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    for (node, part) in [(None, "50,001 nodes"), (Some("*"), "line 49999")] {
        let mut shell = std::process::Command::new("sh");
        shell
            .args(["-c", "ulimit -d 400000 && ulimit -t 30 && exec \"$@\"", "sh"])
            .arg(proftool_tests::binary());
        let text = proftool_tests::run(shell.args(["stack", "show"]).arg(file.path()).args(node)).success();
        assert!(text.contains(part), "{part}");
    }
}
