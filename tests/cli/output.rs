//! The three formats, the terminal, and text from a file that must stay text.

use std::process::Stdio;

use proftool_tests::{assert_contains, command, data, edit, named, proftool, run, scratch_copy};

use crate::planted::sample;

const COMMANDS: [&[&str]; 10] = [
    &["info"],
    &["summary"],
    &["profile"],
    &["profile", "--tree"],
    &["profile", "--per-rank"],
    &["breakdown"],
    &["waits"],
    &["waits", "--by=region"],
    &["comm"],
    &["critical-path"],
];

/// The sample with another name, of the same length, for `MPI_Allreduce`.
fn with_region_name(name: &[u8; 13]) -> tempfile::TempDir {
    let copy = scratch_copy(&sample());
    edit(&copy.path().join("traces.def"), |bytes| {
        let start = bytes.windows(13).position(|window| window == b"MPI_Allreduce").unwrap();
        bytes[start..start + 13].copy_from_slice(name);
    });
    copy
}

#[test]
fn output_is_the_same_on_any_number_of_threads() {
    for words in COMMANDS {
        for format in ["table", "json", "csv"] {
            let [one, two, eight] = ["1", "2", "8"].map(|threads| {
                let result = run(command(&[]).args(words).arg(data("otf2/eztrace-halo")).args([
                    "--format",
                    format,
                    "--threads",
                    threads,
                ]));
                (result.stderr.clone(), result.success())
            });
            assert!(one == two && two == eight, "{words:?} as {format}");
        }
    }
}

#[test]
fn csv_has_the_figures_of_json() {
    let json = proftool!("profile", sample(), "--format", "json").json();
    let text = proftool!("profile", sample(), "--format", "csv").success();
    assert!(text.starts_with("name,calls,inclusive_ns,exclusive_ns,"));
    let rows: Vec<_> = csv::Reader::from_reader(text.as_bytes()).records().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 7);
    for row in rows {
        assert_eq!(row[3], named(&json["regions"], &row[0])["exclusive_ns"].to_string());
    }
}

#[test]
fn tables_fit_the_terminal() {
    for words in COMMANDS {
        for width in [50, 80, 120] {
            let text =
                run(command(&[]).args(words).arg(sample()).env("COLUMNS", width.to_string())).success();
            // A command to copy stays on one line.
            let mut lines = text.lines().filter(|line| !line.trim_start().starts_with("$ "));
            assert!(lines.all(|line| line.chars().count() <= width), "{width} columns:\n{text}");
        }
    }
    assert_contains(&proftool!("profile", sample()).success(), &["1.501 s", "37.4% ███▊"]);
    assert_contains(&proftool!("profile", sample(), "--top", "2").success(), &["5 smaller regions"]);
}

#[test]
fn a_name_cannot_act_on_a_terminal_or_a_spreadsheet() {
    let copy = with_region_name(b"=A1\x1b[2J,\"\n\xffab");
    for words in COMMANDS {
        assert!(!run(command(&[]).args(words).arg(copy.path())).success().contains('\x1b'));
    }
    assert_contains(
        &proftool!("profile", copy.path(), "--format", "csv").success(),
        &["\n\"'=A1\\u{1b}[2J,\"\"\\n\u{fffd}ab\",40,"],
    );
    let json = proftool!("profile", copy.path(), "--format", "json").json();
    assert_eq!(named(&json["regions"], "=A1\x1b[2J,\"\n\u{fffd}ab")["calls"], 40);
}

#[test]
fn names_are_demangled() {
    let json = proftool!("profile", with_region_name(b"_ZN3mpi3sumEi").path(), "--format", "json").json();
    assert_eq!(named(&json["regions"], "mpi::sum(int)")["calls"], 40);
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    for format in ["table", "json", "csv"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let result =
            run(command(&[]).args(["profile", "--format", format]).arg(sample()).stdout(Stdio::from(writer)));
        assert_eq!((result.status, &*result.stderr), (Some(0), ""), "{format}");
    }
}

#[test]
fn completions_name_the_commands() {
    assert_contains(&proftool!("completions", "bash").success(), &["summary", "--per-rank"]);
}

#[test]
fn each_command_has_a_manual_page() {
    let folder = tempfile::tempdir().unwrap();
    proftool!("man", folder.path().join("man1")).success();
    let page = |name: &str| std::fs::read_to_string(folder.path().join("man1").join(name)).unwrap();
    assert_contains(&page("proftool.1"), &[".TH proftool 1", "proftool\\-summary(1)"]);
    assert_contains(&page("proftool-tensor-diff.1"), &["\\-\\-rtol"]);
}
