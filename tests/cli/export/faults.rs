//! Signals, a disk that takes no more, and paths that are not text. `env` must be GNU's.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use proftool_tests::{assert_contains, binary, proftool, run, scratch_copy};

use super::{convert, result};
use crate::planted::sample;
use crate::report::runs::crowded;

const OUTPUTS: [&str; 8] =
    ["a.pftrace", "a.json", "a.json.gz", "a.otf2", "a.parquet", "a.folded", "a.svg", "a.pb.gz"];

fn entries(folder: &Path) -> Vec<PathBuf> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// Starts a conversion, and sends it `signal` once it has made a folder in `watched`.
fn interrupt(mut convert: Command, watched: &Path, signal: &str) -> Child {
    let mut child = convert.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !entries(watched).iter().any(|entry| entry.is_dir()) {
        assert_eq!(child.try_wait().unwrap(), None, "it ended before the signal");
        std::thread::yield_now();
    }
    run(Command::new("sh").args(["-c", "kill -s $0 $1", signal, &child.id().to_string()])).success();
    child
}

fn converting(signals: &str, trace: &Path, output: &Path, options: &[&str]) -> Command {
    // SIGQUIT and SIGXCPU would dump a core.
    let mut command = Command::new("sh");
    command.args(["-c", "ulimit -c 0 && exec env \"$@\"", "sh"]);
    command.arg(signals).arg(binary()).arg("convert").arg(trace).arg("-o").arg(output).args(options);
    command
}

#[test]
fn a_signal_leaves_the_earlier_output_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let (trace, out) = (crowded(folder.path(), 8, 100_000), folder.path().join("out"));
    let earlier = convert(&sample(), out.join("earlier.json"));
    let bytes = fs::read(&earlier).unwrap();
    let cases: [(_, _, _, &[_]); 8] = [
        ("QUIT", 3, "a.json", &[]),
        ("USR1", 10, "a.json", &[]),
        ("USR2", 12, "a.otf2", &["--min-duration", "1ns"]),
        ("XCPU", 24, "a.parquet", &[]),
        ("INT", 2, "earlier.json", &["--force"]),
        ("HUP", 1, "new/a.otf2", &["--min-duration", "1ns"]),
        ("TERM", 15, "a.parquet", &[]),
        ("TERM", 15, "a.parquet", &["--shard", "0/2"]),
    ];
    for (signal, number, name, options) in cases {
        let convert = converting("--default-signal", &trace, &out.join(name), options);
        assert_eq!(interrupt(convert, &out, signal).wait().unwrap().signal(), Some(number), "{name}");
        assert_eq!(entries(&out), [earlier.as_path()]);
    }
    assert!(fs::read(earlier).unwrap() == bytes);
}

#[test]
fn a_hangup_under_nohup_is_ignored() {
    let folder = tempfile::tempdir().unwrap();
    let (trace, out) = (crowded(folder.path(), 1, 20_000), folder.path().join("new"));
    let convert = converting("--ignore-signal=HUP", &trace, &out.join("a.folded"), &[]);
    fs::create_dir(&out).unwrap();
    assert!(interrupt(convert, &out, "HUP").wait().unwrap().success());
    assert_eq!(entries(&out), [out.join("a.folded")]);
}

#[test]
fn a_full_disk_is_an_error_that_names_the_place_and_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (trace, out) = (crowded(folder.path(), 2, 2000), folder.path().join("out"));
    let conversions = OUTPUTS.map(|name| ("convert", name, "--min-duration=1ns"));
    let others = [
        ("convert", "copy.otf2", "--force"),
        ("convert", "a.parquet", "--shard=0/2"),
        ("report", "a.html", "--force"),
    ];
    for (command, name, option) in conversions.into_iter().chain(others) {
        let mut limited = Command::new("sh");
        limited.args(["-c", "ulimit -f 1 && exec \"$@\"", "sh"]).arg(binary()).args([command, option]);
        let error = run(limited.arg(&trace).arg("-o").arg(out.join(name))).error();
        assert_contains(&error, &[&out.to_string_lossy(), "File too large"]);
        assert!(!out.exists(), "{name}: {:?}", entries(&out));
    }
}

/// Makes `close` report a full quota for each file that was written, as NFS does.
const QUOTA_AT_CLOSE: &str = r#"
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
int close(int file) {
    struct stat about;
    int was_written = fstat(file, &about) == 0 && S_ISREG(about.st_mode) && about.st_size > 0
        && (fcntl(file, F_GETFL) & O_ACCMODE) == O_WRONLY;
    int result = syscall(SYS_close, file);
    if (!was_written) return result;
    errno = EDQUOT;
    return -1;
}"#;

#[test]
fn a_quota_that_shows_only_at_close_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let [source, library, out] = ["quota.c", "quota.so", "out"].map(|name| folder.path().join(name));
    fs::write(&source, QUOTA_AT_CLOSE).unwrap();
    run(Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([&library, &source])).success();
    let limited = |command| {
        let mut limited = Command::new(binary());
        limited.env("LD_PRELOAD", &library).arg(command).arg(sample());
        limited
    };
    let conversions = OUTPUTS.map(|name| ("convert", name, "--min-duration=1ns"));
    let others = [("convert", "copy.otf2", "--force"), ("report", "a.html", "--force")];
    for (command, name, option) in conversions.into_iter().chain(others) {
        assert_contains(&run(limited(command).arg(option).arg("-o").arg(out.join(name))).error(), &["quota"]);
        assert!(!out.exists(), "{name}: {:?}", entries(&out));
    }
    let redirected = run(limited("summary").stdout(fs::File::create(&out).unwrap()));
    assert_contains(&redirected.error(), &["standard output", "quota"]);
}

#[test]
fn paths_may_hold_spaces_and_any_bytes() {
    let (copy, folder) = (scratch_copy(&sample()), tempfile::tempdir().unwrap());
    let odd = |ending: &str| PathBuf::from(OsStr::from_bytes(&[b"caf\xE9 *'", ending.as_bytes()].concat()));
    let (input, out) = (folder.path().join(odd("in")), folder.path().join(odd("out")));
    fs::rename(copy.path(), &input).unwrap();
    let dataset = out.join(odd(".parquet"));
    for shard in ["0/2", "1/2"] {
        proftool!("convert", input, "-o", dataset, "--shard", shard).success();
    }
    let expected = result("profile", &sample(), &["--tree"]);
    for name in OUTPUTS {
        let output = convert(&dataset, out.join(odd(name)));
        if ["a.json", "a.otf2", "a.parquet"].contains(&name) {
            assert_eq!(result("profile", &output, &["--tree"])["tree"], expected["tree"], "{name}");
        }
    }
    proftool!("report", dataset, "-o", out.join(odd(".html"))).success();
    assert_contains(&fs::read_to_string(out.join(odd(".html"))).unwrap(), &["Rank 2 holds up"]);
}

#[test]
fn a_dataset_goes_into_the_folder_that_a_link_names() {
    let folder = tempfile::tempdir().unwrap();
    let [disk, link] = ["disk", "run.parquet"].map(|name| folder.path().join(name));
    fs::create_dir(&disk).unwrap();
    std::os::unix::fs::symlink(&disk, &link).unwrap();
    proftool!("convert", sample(), "-o", link).success();
    assert_contains(&proftool!("convert", sample(), "-o", link).error(), &["exists", "--force"]);
    proftool!("convert", sample(), "-o", link, "--rank", "2", "--force").success();
    assert!(link.is_symlink() && result("info", &disk, &[])["events"] == 105);
}
