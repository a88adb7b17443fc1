//! The ways in which an output could cost a user a file.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Stdio;

use proftool_tests::{assert_contains, command, copy_tree, proftool};

use super::{rank_files, snapshot, write};
use crate::ascend::bundled_job;
use crate::planted::sample;
use crate::report::runs::crowded;

#[test]
fn other_files_in_a_dataset_outlive_its_replacement() {
    let folder = tempfile::tempdir().unwrap();
    let [dataset, lookalike] = ["res.parquet", "work"].map(|name| folder.path().join(name));
    proftool!("convert", sample(), "-o", dataset).success();
    fs::create_dir_all(lookalike.join("_shards")).unwrap();
    for output in [&dataset, &lookalike] {
        let mine = ["notes.md", "spans/part-00000-c000.snappy.parquet", "_shards/todo.txt", "plots/a.svg"];
        mine.iter().for_each(|name| write(&output.join(name), name));
        for options in [["--rank", "2"], ["--shard", "0/2"], ["--rank", "1"]] {
            proftool!("convert", sample(), "-o", output, "--to=parquet", "--force", options[0], options[1])
                .success();
            assert_eq!(mine.map(|name| fs::read_to_string(output.join(name)).unwrap()), mine);
        }
        assert_eq!(proftool!("info", output, "--format", "json").json()["rank_count"], 1);
    }
}

#[test]
fn no_trace_lands_in_a_folder_that_is_read() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    rank_files(&path("ranks"));
    copy_tree(&sample(), &path("archive"));
    fs::create_dir(path("links")).unwrap();
    symlink(path("ranks/rank0.json"), path("links/0.json")).unwrap();
    fs::create_dir(path("hosts")).and_then(|()| symlink("../ranks", path("hosts/a"))).unwrap();
    let before = snapshot(folder.path());
    for (input, output) in [
        ("ranks", "ranks.otf2"),
        ("ranks", "ranks/all.json"),
        ("ranks", "ranks/new/all.otf2"),
        ("ranks", "new/../ranks/all.json.gz"),
        ("ranks", "hosts/a/all.parquet"),
        ("links", "ranks/rank0.json"),
        ("hosts", "ranks/all.json"),
        ("archive", "archive/second.otf2"),
        ("archive/traces.otf2", "archive/traces/all.json"),
    ] {
        let refusal = proftool!("convert", path(input), "-o", path(output), "--rank", "0", "--force").error();
        assert_contains(&refusal, &["would replace the input", "or add to it"]);
    }
    // The folder would open as the archive from then on, although it is not the input.
    let refusal = proftool!("convert", sample(), "-o", path("ranks.otf2"), "--force").error();
    assert_contains(&refusal, &["not the folder of an archive"]);
    assert!(snapshot(folder.path()) == before);

    let summary = || proftool!("summary", path("ranks")).success();
    let alone = summary();
    proftool!("convert", path("ranks"), "-o", path("ranks/run.pftrace")).success();
    proftool!("report", path("ranks"), "-o", path("ranks/run.html")).success();
    assert_eq!(summary(), alone);
}

#[test]
fn files_that_are_only_named_like_an_archives_stay() {
    for name in ["lib.def", "lib.marker", "lib/1.def"] {
        let folder = tempfile::tempdir().unwrap();
        write(&folder.path().join(name), "EXPORTS");
        for options in ["--min-duration=0", "--min-duration=1ns"] {
            let run =
                proftool!("convert", sample(), "-o", folder.path().join("lib.otf2"), "--force", options);
            assert_contains(&run.error(), &[name, "never replaced"]);
        }
        assert_eq!(Vec::from_iter(snapshot(folder.path()).into_values()), [b"EXPORTS"]);
    }
}

#[test]
fn a_table_replaces_only_an_earlier_table() {
    let folder = tempfile::tempdir().unwrap();
    let (job, [notes, table, tables]) =
        (bundled_job(), ["notes.txt", "t.txt", "all"].map(|name| folder.path().join(name)));
    write(&notes, "serial killers in fiction");
    assert_contains(
        &proftool!("ascend", "aicpu", job, "-o", notes).error(),
        &["notes.txt", "never replaced"],
    );
    for layout in ["mindspore", "mindinsight", "mindspore"] {
        proftool!("ascend", "aicpu", job, "-o", table, "--layout", layout).success();
        proftool!("ascend", "job", job, "-o", tables, "--layout", layout).success();
    }
    for (file, earlier) in snapshot(&tables) {
        write(&file, r#"{"mine": 1}"#);
        let before = snapshot(folder.path());
        assert_contains(&proftool!("ascend", "job", job, "-o", tables).error(), &[&file.to_string_lossy()]);
        assert!(snapshot(folder.path()) == before);
        write(&file, earlier);
    }
}

#[test]
fn a_manual_page_replaces_only_an_earlier_one() {
    let folder = tempfile::tempdir().unwrap();
    for _ in 0..2 {
        proftool!("man", folder.path()).success();
    }
    write(&folder.path().join("proftool.1"), "my notes");
    assert_contains(&proftool!("man", folder.path()).error(), &["proftool.1", "never replaced"]);
}

#[test]
fn of_conversions_that_race_to_one_new_name_one_succeeds() {
    let folder = tempfile::tempdir().unwrap();
    let trace = crowded(folder.path(), 2, 10_000);
    for name in ["a.json", "a.svg", "a.otf2", "a.parquet"] {
        let output = folder.path().join("out").join(name);
        let start = |rank| {
            let mut convert = command(&["convert".as_ref(), trace.as_ref(), "-o".as_ref(), output.as_ref()]);
            convert.args(["--rank", rank]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
        };
        let mut statuses = ["0", "1", "0"].map(start).map(|mut child| child.wait().unwrap().code().unwrap());
        statuses.sort_unstable();
        assert_eq!(statuses, [0, 2, 2], "{name}");
    }
}
