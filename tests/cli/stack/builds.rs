use std::fs;
use std::path::PathBuf;
use std::process::Command;

use proftool_stack::Frame;
use proftool_tests::{data, run};
use serde_json::Value;

/// The library as Cargo built it for the binary.
fn library() -> PathBuf {
    // Naming this suite keeps the features of its own build, so that nothing is compiled again.
    let build = "build --locked --workspace --bin proftool --test cli --message-format json".split(' ');
    let messages = run(Command::new(env!("CARGO")).args(build)).success();
    let mut messages = messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let artifact = messages
        .find(|message| message["target"]["name"] == "proftool_stack" && message["filenames"].is_array());
    artifact.unwrap()["filenames"][0].as_str().unwrap().into()
}

/// What `probe.rs` prints when built with these options: the user's frames of a capture, its last
/// frame, and the last frame of a capture at the caller.
fn probe(options: &str) -> [String; 3] {
    let (library, folder) = (library(), tempfile::tempdir().unwrap());
    let program = folder.path().join("probe");
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition", "2024"]).args(options.split(' ')).arg(data("stacks/probe.rs"));
    rustc.arg(format!("--extern=proftool_stack={}", library.display()));
    run(rustc.arg("-L").arg(library.parent().unwrap()).arg("-o").arg(&program)).success();
    let text = run(&mut Command::new(program)).success();
    text.trim_end_matches('\n').split("\n\n").map(String::from).collect::<Vec<_>>().try_into().unwrap()
}

/// The start of the text of a frame at the line with this comment.
fn position(comment: &str) -> String {
    let (file, comment) = (data("stacks/probe.rs"), format!("// {comment}"));
    let index = fs::read_to_string(&file).unwrap().lines().position(|line| line.ends_with(&comment));
    format!("File \"{}\", line {}, in ", file.display(), index.unwrap() + 1)
}

#[test]
fn an_optimized_build_with_debug_information_has_every_line() {
    let [user, last, caller] = probe("-O -Cdebuginfo=1");
    let expected = ["main", "plain", "inlined"].map(|name| format!("{}probe::{name}", position(name)));
    assert_eq!((user, &last), (expected.join("\n"), &expected[2]));
    assert!(caller.starts_with(&position("tracked")), "{caller}");
}

#[test]
fn without_debug_information_names_are_left() {
    let [user, last, caller] = probe("-O -Cstrip=debuginfo");
    let expected = ["probe::main", "probe::plain"].map(|name| Frame::new("<unknown>", 0, name).to_string());
    assert_eq!((user, &last), (expected.join("\n"), &expected[1]));
    assert_eq!(caller, position("tracked"));
}

#[test]
fn without_symbols_addresses_and_the_callers_line_are_left() {
    let [user, last, caller] = probe("-O -Cstrip=symbols");
    assert_eq!(user, "");
    assert!(last.starts_with("File \"<unknown>\", line 0, in 0x"), "{last}");
    assert_eq!(caller, position("tracked"));
}
