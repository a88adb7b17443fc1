//! Folders of ranks.

use std::fs;

use proftool_tests::{assert_contains, problem_kinds, proftool};
use proftool_trace::Shard;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{column, gzip, span};

/// One kernel at `ts`, of a rank among `world_size`.
fn capture(rank: u32, world_size: u32, ts: u64) -> String {
    let kernel = json!({"ph": "X", "cat": "kernel", "name": format!("at {ts}"), "pid": 0, "tid": 7, "ts": ts, "dur": 10});
    let job = json!({"rank": rank, "world_size": world_size});
    format!(
        r#"{{"distributedInfo":{job},"traceEvents":[{kernel}],"baseTimeNanoseconds":1711964646000000000}}"#
    )
}

fn folder<const N: usize>(files: [(&str, Vec<u8>); N]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

fn info(folder: &TempDir) -> Value {
    proftool!("info", folder.path(), "--format", "json").json()
}

#[test]
fn a_folder_is_one_run_and_its_missing_ranks_are_reported() {
    let folder = folder([
        ("a.json", capture(3, 8, 105).into()),
        ("node/b", gzip(capture(0, 8, 100))),
        ("config.json", br#"{"layers": [{"name": "a"}]}"#.into()),
        ("job.log", b"[INFO] started".into()),
    ]);
    #[cfg(unix)]
    std::os::unix::fs::symlink(folder.path(), folder.path().join("node/loop")).unwrap();
    let info = info(&folder);
    assert_eq!((column(&info["locations"], "rank"), &info["duration_ns"]), (json!([0, 3]), &json!(15_000)));
    assert_eq!(problem_kinds(&info), ["missing_ranks"]);
    assert_contains(&info["problems"].to_string(), &["1-2, 4-7 of 8"]);
    let [first, second] = ["a.json", "node/b"].map(|name| folder.path().join(name));
    assert_eq!(proftool!("info", first, second, first, "--format", "json").json(), info);
}

#[test]
fn of_repeated_captures_the_last_that_all_ranks_have_counts() {
    let names = ["a1", "a2", "a3", "b1", "b2"];
    let captures = [(0, 100), (0, 200), (0, 300), (1, 101), (1, 201)];
    let folder =
        folder::<5>(std::array::from_fn(|at| (names[at], capture(captures[at].0, 2, captures[at].1).into())));
    let profile = proftool!("profile", folder.path(), "--format", "json").json();
    assert_eq!(column(&profile["regions"], "name"), json!(["at 200", "at 201"]));
    assert_eq!(
        (problem_kinds(&profile), &profile["problems"][0]["count"]),
        (vec!["repeated_capture"], &json!(3))
    );
}

#[test]
fn an_export_beside_the_ranks_is_not_counted_again() {
    let stated = json!({"ph": "M", "name": "process_name", "pid": 1, "args": {"rank": 0}});
    let export = format!("[{stated}, {}]", span("at 100", 0, 10));
    let info = info(&folder([("a.json", capture(0, 1, 100).into()), ("all.json", export.into())]));
    assert_eq!((&info["events"], problem_kinds(&info)), (&json!(1), vec!["repeated_capture"]));
}

#[test]
fn a_killed_rank_costs_only_itself() {
    let cut = capture(1, 3, 105).split("],").next().unwrap().into();
    let info = info(&folder([("0.json", capture(0, 3, 100).into()), ("1.json", cut), ("2.json", vec![])]));
    assert_eq!(info["duration_ns"], 15_000);
    assert_eq!(problem_kinds(&info), ["missing_ranks", "truncated_file", "unreadable_file"]);
}

#[test]
fn files_that_state_no_rank_take_it_from_their_names_or_their_order() {
    let unranked = |ts| capture(0, 1, ts).replace("distributedInfo", "other").into_bytes();
    let named = info(&folder([("rank-5.json", unranked(100)), ("rank_2/trace.json", unranked(101))]));
    assert_eq!(column(&named["locations"], "rank"), json!([2, 5]));
    let numbered = info(&folder([("worker10.json", unranked(100)), ("worker9.json", unranked(101))]));
    assert_eq!(column(&numbered["locations"], "start_ns"), json!([1000, 0]));
}

#[test]
fn shards_read_each_rank_once() {
    let folder =
        folder::<3>(std::array::from_fn(|rank| (["a", "b", "c"][rank], capture(rank as u32, 3, 100).into())));
    let ranks_of = |index| {
        let mut options = proftool_parsers::Options::default();
        options.shard = Shard::new(index, 4);
        let source = proftool_parsers::open(&[folder.path()], &options, &|_, _| {}).unwrap();
        assert!(source.definitions().holds_one_shard && source.definitions().problems.is_empty());
        Vec::from_iter(source.definitions().locations().iter().filter_map(|location| location.rank))
    };
    assert_eq!([0, 1, 2, 3].map(ranks_of), [vec![0], vec![1], vec![2], vec![]]);
}
