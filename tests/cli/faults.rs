//! Faults of the system around a trace: its paths, its permissions and the disk.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use proftool_tests::{assert_contains, command, data, problem_kinds, proftool, run, scratch_copy};
use proftool_trace::Selection;

use crate::planted::sample;

const COMMANDS: [&str; 8] =
    ["summary", "info", "profile", "breakdown", "waits", "comm", "critical-path", "check"];
const TRACES: [&str; 4] =
    ["otf2/planted-imbalance", "chrome", "ascend/aicpu-slices/one-stamp", "datasets/version-1.parquet"];

/// Every file and folder at `path` or below it.
fn tree(path: &Path) -> Vec<PathBuf> {
    let below = fs::read_dir(path).into_iter().flatten().flat_map(|entry| tree(&entry.unwrap().path()));
    let mut paths: Vec<_> = below.chain([path.into()]).collect();
    paths.sort();
    paths
}

fn profile(path: &Path) -> serde_json::Value {
    proftool!("profile", path, "--format", "json").json()["regions"].clone()
}

#[test]
fn a_path_may_have_spaces_and_bytes_that_are_no_text() {
    for trace in TRACES {
        let (copy, scratch) = (scratch_copy(&data(trace)), tempfile::tempdir().unwrap());
        let odd = scratch.path().join(OsStr::from_bytes(b"my caf\xe9 \x1b[31m run"));
        fs::rename(copy.path(), &odd).unwrap();
        assert_eq!(profile(&odd), profile(&data(trace)), "{trace}");
        for name in COMMANDS {
            let result = proftool!(name, odd);
            assert_eq!(result.status, proftool!(name, data(trace)).status, "{name} {trace}");
            assert!(!(result.stdout + &result.stderr).contains('\x1b'), "{name} {trace}");
        }
    }
}

#[test]
fn a_read_only_input_is_read_and_left_as_it_was() {
    for trace in TRACES {
        let copy = scratch_copy(&data(trace));
        let allow = |mode| {
            let set = |path: &PathBuf| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
            tree(copy.path()).iter().for_each(set)
        };
        // The superuser may write anyway, so the times of change are the evidence.
        let state = || {
            let changed = |path: PathBuf| (path.metadata().unwrap().modified().unwrap(), path);
            tree(copy.path()).into_iter().map(changed).collect::<Vec<_>>()
        };
        allow(0o555);
        let before = state();
        proftool!("summary", copy.path(), "--memory", "1K").success();
        assert_eq!(state(), before, "{trace}");
        allow(0o755);
    }
}

#[test]
fn a_loop_of_links_is_passed_over_or_named() {
    for trace in TRACES {
        let copy = scratch_copy(&data(trace));
        symlink(".", copy.path().join("here")).unwrap();
        symlink("knot", copy.path().join("knot")).unwrap();
        assert_eq!(profile(copy.path()), profile(&data(trace)), "{trace}");
        assert_contains(&proftool!("summary", copy.path().join("knot")).error(), &["knot", "symbolic links"]);
    }
    let copy = scratch_copy(&sample());
    let events = copy.path().join("traces/2.evt");
    fs::remove_file(&events).unwrap();
    symlink("2.evt", &events).unwrap();
    let result = proftool!("summary", copy.path(), "--format", "json");
    assert_contains(&result.stderr, &["2.evt", "symbolic links"]);
    assert!(problem_kinds(&result.json()).contains(&"damaged_file"));
}

#[test]
fn an_input_that_vanishes_after_opening_is_named() {
    for (trace, parts) in [
        ("otf2/planted-imbalance", ["0.evt", "missing"]),
        ("datasets/version-1.parquet", ["part-0", "No such file"]),
    ] {
        let copy = scratch_copy(&data(trace));
        let source = proftool_parsers::open(&[copy.path()], &Default::default(), &|_, _| {}).unwrap();
        drop(copy);
        let told = match proftool_analysis::coverage(&*source, &Selection::default(), &|_, _| {}) {
            Ok(outcome) => outcome.problems.iter().map(ToString::to_string).collect(),
            Err(error) => error.to_string(),
        };
        assert_contains(&told, &parts);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_under_standard_output_is_an_error() {
    for (name, format) in COMMANDS.iter().zip(["table", "json", "csv"].iter().cycle()) {
        let full = File::options().write(true).open("/dev/full").unwrap();
        let result = run(command(&[]).args([name, "--format", format]).arg(sample()).stdout(full));
        assert_contains(&result.error(), &["standard output", "No space left"]);
    }
}

#[test]
fn nothing_stays_in_the_temporary_folder() {
    let temporary = tempfile::tempdir().unwrap();
    let spill = |folder: &Path| {
        run(command(&[]).args(["summary", "--memory", "1K"]).arg(sample()).env("TMPDIR", folder))
    };
    assert_contains(&spill(&temporary.path().join("absent")).error(), &["absent", "TMPDIR"]);
    assert_eq!(spill(temporary.path()).success(), proftool!("summary", sample()).success());
    assert_eq!(tree(temporary.path()), [temporary.path()]);
}
