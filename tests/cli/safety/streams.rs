//! `-o -`, and readers that stop early.

use std::fs;
use std::path::Path;

use proftool_tests::{Run, assert_contains, command, edit, proftool, run, scratch_copy};

use super::write;
use crate::ascend::bundled_job;
use crate::planted::sample;
use crate::report::runs::dumps;

fn into_closed_pipe(words: &str, paths: &[&Path]) -> Run {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    run(command(&[]).args(words.split(' ')).args(paths).stdout(writer))
}

#[test]
fn a_closed_pipe_changes_no_verdict() {
    let folder = tempfile::tempdir().unwrap();
    let [good, bad] = dumps(folder.path());
    let damaged = scratch_copy(&sample());
    edit(&damaged.path().join("traces/1.evt"), |bytes| bytes.truncate(400));
    // So many regions fill any buffer before the verdict is reached.
    let [fast, slow] = [10, 20].map(|length| {
        let span = |index| {
            format!(
                r#"{{"ph":"X","pid":1,"tid":1,"name":"f{index}","ts":{},"dur":{length}}}"#,
                index * length
            )
        };
        let path = folder.path().join(format!("{length}.json"));
        write(&path, format!("[{}]", Vec::from_iter((0..3000).map(span)).join(",")));
        path
    });
    for format in ["table", "json", "csv"] {
        let status = |words, paths| into_closed_pipe(&format!("{words} --format {format}"), paths).status;
        let (worse, better, wrong, cut) =
            ([&*fast, &slow], [&*slow, &fast], [&*good, &bad], [damaged.path()]);
        assert_eq!(status("diff --top 0 --fail-above 5%", &worse), Some(1));
        assert_eq!(status("diff --top 0 --fail-above 5%", &better), Some(0));
        assert_eq!(status("tensor diff", &wrong), Some(1));
        assert_eq!(status("check", &cut), Some(1));
    }
    assert_eq!(into_closed_pipe("otf2 print --silent", &[damaged.path()]).status, Some(2));
    for words in ["otf2 print", "convert -o - --to json"] {
        let listing = into_closed_pipe(words, &[&sample()]);
        assert_eq!((listing.status, &*listing.stderr), (Some(0), ""), "{words}");
    }
}

#[test]
fn a_dash_is_standard_output_where_the_output_is_one_file() {
    let folder = tempfile::tempdir().unwrap();
    let in_folder = |words: &str, input: &Path, output| {
        let mut writer = command(&[]);
        writer.current_dir(folder.path()).args(words.split(' ')).arg(input).args(["-o", output]);
        writer
    };
    let (trace, job) = (sample(), bundled_job());
    for (words, input) in
        [("convert --to otf2", &trace), ("convert --to parquet", &trace), ("ascend job", &job)]
    {
        assert_contains(&run(&mut in_folder(words, input, "-")).error(), &["many files"]);
    }
    let conversions =
        ["json", "perfetto", "folded", "svg", "pprof"].map(|to| (format!("convert --to {to}"), &trace));
    for (words, input) in
        conversions.into_iter().chain([("report".into(), &trace), ("ascend aicpu".into(), &job)])
    {
        let streamed = in_folder(&words, input, "-").output().unwrap();
        assert!(streamed.status.success() && folder.path().read_dir().unwrap().count() == 0, "{words}");
        run(&mut in_folder(&words, input, "file")).success();
        assert!(streamed.stdout == fs::read(folder.path().join("file")).unwrap(), "{words}");
        fs::remove_file(folder.path().join("file")).unwrap();
    }
    assert_contains(&proftool!("convert", trace, "-o", "-").error(), &["--to"]);
}
