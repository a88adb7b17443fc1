//! What the end-to-end suites share: the binary, the sample data and the peers' output.

pub mod listing;
pub mod made;
pub mod simulation;
pub mod verdict;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use serde_json::Value;

#[cfg(doctest)]
#[doc = include_str!("../../docs/libraries.md")]
struct LibrariesPage;

/// Runs `proftool` with arguments of any mix of string and path types.
#[macro_export]
macro_rules! proftool {
    ($($argument:expr),* $(,)?) => {
        $crate::run(&mut $crate::command(&[$(AsRef::<std::ffi::OsStr>::as_ref(&$argument)),*]))
    };
}

/// The binary, built from the current source.
pub fn binary() -> &'static Path {
    static BINARY: OnceLock<PathBuf> = OnceLock::new();
    BINARY.get_or_init(|| {
        // Naming this suite too keeps the features of its own build, so that nothing is compiled twice.
        let suite = std::env::current_exe().expect("the path of the suite");
        let suite = suite.file_name().and_then(|name| name.to_str()?.split('-').next()).expect("its name");
        let build = "build --locked --workspace --bin proftool --message-format json --test".split(' ');
        let messages = run(Command::new(env!("CARGO")).args(build).arg(suite)).success();
        let path = |line| {
            let message = serde_json::from_str::<Value>(line).ok()?;
            Some(message["executable"].as_str().filter(|_| message["target"]["name"] == "proftool")?.into())
        };
        messages.lines().find_map(path).expect("cargo names the binary")
    })
}

/// `proftool` with these arguments, as if its output went to a pipe of any width.
pub fn command(arguments: &[&OsStr]) -> Command {
    let mut command = Command::new(binary());
    command.args(arguments).env_remove("COLUMNS");
    command
}

/// What a command printed, and how it ended.
#[derive(Debug)]
pub struct Run {
    /// The exit status, or `None` after a signal.
    pub status: Option<i32>,
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
}

/// Runs a command to its end.
pub fn run(command: &mut Command) -> Run {
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Run { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

impl Run {
    /// Standard output of a command that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self.stdout
    }

    /// The same, parsed as JSON.
    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.success()).expect("the output is JSON")
    }

    /// Standard error of a command that must have failed with status 2.
    #[track_caller]
    pub fn error(self) -> String {
        assert_eq!(self.status, Some(2), "{}{}", self.stdout, self.stderr);
        self.stderr
    }
}

/// Asserts that `text` holds each of `parts`.
#[track_caller]
pub fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// Asserts that two long texts are equal, and shows only the first line in which they are not.
#[track_caller]
pub fn assert_same_text(actual: &str, expected: &str, context: impl std::fmt::Debug) {
    let difference = actual.lines().zip(expected.lines()).find(|(actual, expected)| actual != expected);
    assert_eq!((difference, actual.len()), (None, expected.len()), "{context:?}");
}

/// The entry of a JSON array that has this `name`.
#[track_caller]
pub fn named<'a>(entries: &'a Value, name: &str) -> &'a Value {
    let found = entries.as_array().expect("an array").iter().find(|entry| entry["name"] == name);
    found.unwrap_or_else(|| panic!("no {name:?} in {entries}"))
}

/// The kinds in a result's `problems`.
pub fn problem_kinds(result: &Value) -> Vec<&str> {
    result["problems"]
        .as_array()
        .expect("a list of problems")
        .iter()
        .filter_map(|problem| problem["kind"].as_str())
        .collect()
}

/// A path under `tests/data`.
pub fn data(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("data").join(path)
}

/// A path under the sample data that `cargo xtask corpus` was given.
pub fn corpus(path: &str) -> PathBuf {
    let root = std::env::var_os("PROFTOOL_CORPUS").expect("run this suite with `cargo xtask corpus`");
    Path::new(&root).join(path)
}

/// The same for a file that may be there only as `.xz`, and is then unpacked into `scratch`.
pub fn unpacked(path: &str, scratch: &Path) -> PathBuf {
    let (plain, packed) = (corpus(path), corpus(&format!("{path}.xz")));
    if plain.exists() {
        return plain;
    }
    let target = scratch.join(plain.file_name().expect("a file's name"));
    let file = fs::File::create(&target).expect("room for a sample");
    run(Command::new("xz").arg("-dc").arg(packed).stdout(file)).success();
    target
}

/// The JSON answer to a question about a run, such as `waits --rank 1`.
#[track_caller]
pub fn ask(question: &str, path: &Path) -> Value {
    run(command(&[]).args(question.split(' ')).arg(path).args(["--format", "json"])).json()
}

/// Makes a writable copy of a file or a folder.
pub fn copy_tree(from: &Path, to: &Path) {
    let copy = || {
        if !from.is_dir() {
            fs::create_dir_all(to.parent().unwrap_or(to))?;
            return fs::write(to, fs::read(from)?);
        }
        fs::create_dir_all(to)?;
        fs::read_dir(from)?.flatten().for_each(|entry| copy_tree(&entry.path(), &to.join(entry.file_name())));
        Ok(())
    };
    copy().unwrap_or_else(|error| panic!("cannot copy {}: {error}", from.display()));
}

/// A writable copy of a folder, removed when it is dropped.
pub fn scratch_copy(folder: &Path) -> tempfile::TempDir {
    let scratch = tempfile::tempdir().expect("a temporary folder");
    copy_tree(folder, scratch.path());
    scratch
}

/// Changes a file's bytes in place.
pub fn edit(file: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(file).expect("the file can be read");
    change(&mut bytes);
    fs::write(file, bytes).expect("the file can be written");
}
