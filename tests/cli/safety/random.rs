//! Random commands, outputs and bystanders.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;

use proftool_tests::{command, copy_tree, run};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed};

use super::{rank_files, snapshot, write};
use crate::ascend::bundled_job;
use crate::planted::sample;

const TRACES: &[&str] = &["ranks", "links", "archive", "archive/traces.otf2", "ranks/rank1.json"];
/// The first is likelier, so that commands often meet an earlier output or a bystander.
const STEMS: &[&str] = &[
    "out",
    "out",
    "out",
    "out",
    "ranks",
    "ranks/rank0",
    "archive/traces",
    "archive/traces/0",
    "links/0",
    "job/data/x",
];
const ENDINGS: &[&str] = &["", ".json", ".otf2", ".parquet", ".svg", ".html", ".def", ".evt"];
const WRITERS: &[&str] = &[
    "convert TRACE -o",
    "convert TRACE --to otf2 --min-duration 1ns -o",
    "convert TRACE --to otf2 -o",
    "convert TRACE --to parquet -o",
    "convert TRACE --to parquet --shard 1/2 -o",
    "convert TRACE --to json -o",
    "convert TRACE --to folded -o",
    "report TRACE -o",
    "ascend aicpu job -o",
    "ascend job job -o",
    "man",
];
const BYSTANDERS: &[&str] = &[
    "out.json",
    "out.html",
    "out.def",
    "out.marker",
    "out.0.thumb",
    "out/notes.md",
    "out/0.evt",
    "out/_shards/notes.json",
    "out/proftool.1",
    "out/framework_raw_0.csv",
    "out/task_id_full_op_name.json",
    "out.parquet/notes.md",
    "out.parquet/_shards/part-mine.txt",
    "out.parquet/spans/part-00000.parquet",
];

/// A command, with what happens before it.
#[derive(Clone, Debug)]
struct Step {
    new_bystanders: Vec<&'static str>,
    words: String,
    output: String,
    is_forced: bool,
}

fn step() -> impl Strategy<Value = Step> {
    let parts = (select(WRITERS), select(TRACES), select(STEMS), select(ENDINGS));
    (subsequence(BYSTANDERS, 0..3), parts, prop::bool::weighted(0.7)).prop_map(
        |(new_bystanders, (writer, trace, stem, ending), wants_force)| Step {
            new_bystanders,
            words: writer.replace("TRACE", trace),
            output: format!("{stem}{ending}"),
            is_forced: wants_force && writer.contains("TRACE"),
        },
    )
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(14), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_foreign_file_changes(steps in prop::collection::vec(step(), 6)) {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        rank_files(&path("ranks"));
        copy_tree(&sample(), &path("archive"));
        copy_tree(&bundled_job(), &path("job"));
        fs::create_dir(path("links")).and_then(|()| symlink("../ranks/rank0.json", path("links/0.json"))).unwrap();
        let mut foreign: BTreeSet<_> = snapshot(folder.path()).into_keys().collect();

        for Step { new_bystanders, words, output, is_forced } in steps {
            for file in new_bystanders.into_iter().map(path) {
                if !file.ancestors().any(|place| place.is_file()) && !file.exists() {
                    write(&file, "mine");
                    foreign.insert(file);
                }
            }
            let in_folder = |words: &str| run(command(&[]).current_dir(folder.path()).args(words.split(' ')));
            let input = words.split(' ').nth(1).filter(|word| TRACES.contains(word));
            let read_input = || input.map(|input| in_folder(&format!("info {input} --format json")).stdout);
            let (before, input_before) = (snapshot(folder.path()), read_input());
            let result = in_folder(&format!("{words} {output}{}", if is_forced { " --force" } else { "" }));
            let after = snapshot(folder.path());

            prop_assert_eq!(read_input(), input_before, "the input reads differently");
            if result.status != Some(0) {
                prop_assert!(result.status == Some(2) && after == before, "a failure changed something: {result:?}");
                continue;
            }
            // `--force` gives up the one file that was named. Naming an anchor gives up its archive.
            if is_forced {
                foreign.remove(&path(&output));
                if words.starts_with("convert") && output.starts_with("archive/traces") && !words.contains(" archive") {
                    foreign.retain(|file| !file.starts_with(path("archive")));
                }
            }
            let changed = foreign.iter().find(|file| after.get(*file) != before.get(*file));
            prop_assert_eq!(changed, None, "after `{} {}`", words, output);
        }
    }
}
