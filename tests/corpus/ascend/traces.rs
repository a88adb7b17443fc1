//! Real output opened as a trace, against the vendor's own figures.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use proftool_tests::{corpus, named, problem_kinds, proftool, scratch_copy};
use serde_json::Value;

fn json(command: &str, path: &Path) -> Value {
    proftool!(command, path, "--format", "json").json()
}

/// The result folders of a run, in the order of their ranks.
fn results(run: &Path) -> Vec<PathBuf> {
    let mut folders: Vec<_> = fs::read_dir(run)
        .unwrap()
        .map(|entry| entry.unwrap().path().join("ASCEND_PROFILER_OUTPUT"))
        .collect();
    folders.sort();
    folders
}

/// The nanoseconds of computing, communication and overlap in a rank's step times.
fn vendor_times(results: &Path) -> [f64; 3] {
    let names = ["Computing", "Communication", "Overlapped"];
    if let Ok(mut table) = csv::Reader::from_path(results.join("step_trace_time.csv")) {
        let row: BTreeMap<String, f64> = table.deserialize().next().unwrap().unwrap();
        return names.map(|name| 1e3 * row[name]);
    }
    let copy = scratch_copy(results);
    let database = rusqlite::Connection::open(copy.path().join("analysis.db")).unwrap();
    names.map(|name| {
        database.query_one(&format!("SELECT 1e3 * {name} FROM StepTraceTime"), [], |row| row.get(0)).unwrap()
    })
}

/// The vendor rounds each kernel to a nanosecond in its own way, which adds up to a few tens.
#[track_caller]
fn assert_agrees(run: &Path, vendors: &[PathBuf]) {
    let result = json("breakdown", run);
    assert_eq!(result["ranks"].as_array().unwrap().len(), vendors.len());
    for (rank, vendor) in result["ranks"].as_array().unwrap().iter().zip(vendors) {
        for (key, expected) in
            ["compute_ns", "communication_ns", "overlap_ns"].iter().zip(vendor_times(vendor))
        {
            assert!(
                (rank[key].as_f64().unwrap() - expected).abs() <= 25.0,
                "{vendor:?}: {key} {} for {expected}",
                rank[key]
            );
        }
    }
}

/// A copy of a run without the files whose names start with one of `removed`.
fn without(run: &Path, removed: &[&str]) -> tempfile::TempDir {
    let copy = scratch_copy(run);
    for file in results(copy.path()).iter().flat_map(|folder| fs::read_dir(folder).unwrap().flatten()) {
        if removed.iter().any(|name| file.file_name().to_string_lossy().starts_with(name)) {
            fs::remove_file(file.path()).unwrap();
        }
    }
    copy
}

#[test]
fn each_source_alone_gives_the_vendors_times() {
    for (run, removed) in [
        ("2rank-level0", "kernel_details"),
        ("2rank-level0", "trace_view"),
        ("2rank-level1", "nothing"),
        ("2rank-level1", "trace_view"),
        ("2rank-level1-db", "nothing"),
    ] {
        let run = corpus("ascend/torch_npu").join(run);
        assert_agrees(without(&run, &[removed, "step_trace_time", "analysis"]).path(), &results(&run));
    }
    let ranks = results(&corpus("ascend/torch_npu/4rank-pp2-dp2"));
    for rank in [0, 2] {
        assert_agrees(&ranks[rank].join("kernel_details.csv"), &ranks[rank..=rank]);
    }
}

#[test]
fn the_vendors_times_stand_in_for_kernels_that_are_missing() {
    for (run, problem) in [("4rank-pp2-dp2", "no_kernels"), ("2rank-2023", "partial_kernels")] {
        let run = corpus("ascend/torch_npu").join(run);
        assert_agrees(&run, &results(&run));
        assert!(problem_kinds(&json("info", &run)).contains(&problem));
    }
}

fn link_bytes(run: &Path) -> BTreeMap<(u64, u64), u64> {
    let number = |link: &Value, key| link[key].as_u64().unwrap();
    let links = json("comm", run)["links"].as_array().unwrap().clone();
    links.iter().map(|link| ((number(link, "from"), number(link, "to")), number(link, "bytes"))).collect()
}

#[test]
fn links_have_the_world_ranks_and_sizes_that_msprof_analyze_gives() {
    let matrix =
        fs::read(corpus("ascend/torch_npu/expect/4rank-pp2-dp2/cluster_communication_matrix.json")).unwrap();
    let matrix: BTreeMap<String, BTreeMap<String, BTreeMap<String, BTreeMap<String, Value>>>> =
        serde_json::from_slice(&matrix).unwrap();
    let mut expected = BTreeMap::new();
    let entries = matrix.values().flat_map(BTreeMap::values).flatten();
    for (pair, link) in entries.filter(|(key, _)| key.contains("-total")).flat_map(|(_, links)| links) {
        let (from, to) =
            pair.split_once('-').map(|(from, to)| (from.parse().unwrap(), to.parse().unwrap())).unwrap();
        if from != to {
            *expected.entry((from, to)).or_default() +=
                (1e6 * link["Transit Size(MB)"].as_f64().unwrap()).round() as u64;
        }
    }
    assert_eq!(expected.len(), 12);
    let run = corpus("ascend/torch_npu/4rank-pp2-dp2");
    assert_eq!(link_bytes(&run), expected);

    // The database says the same, and so do the ranks' own positions in their groups.
    let bare = without(&run, &["communication", "step_trace_time"]);
    results(bare.path())
        .iter()
        .for_each(|folder| fs::remove_file(folder.join("../profiler_metadata.json")).unwrap());
    assert_eq!(link_bytes(bare.path()), expected);
    assert_agrees(bare.path(), &results(&run));
}

#[test]
fn stages_and_groups_come_from_the_metadata() {
    let run =
        proftool_parsers::open(&[corpus("ascend/torch_npu/4rank-pp2-dp2")], &Default::default(), &|_, _| {})
            .unwrap();
    let definitions = run.definitions();
    assert_eq!(definitions.stages, [(0, 0), (1, 0), (2, 1), (3, 1)].into());
    let mut groups: Vec<_> = definitions.groups().iter().map(|group| group.ranks.clone()).collect();
    let listed: Value = serde_json::from_slice(
        &fs::read(corpus("ascend/torch_npu/expect/4rank-pp2-dp2/communication_group.json")).unwrap(),
    )
    .unwrap();
    let listed = listed["comm_group_parallel_info"].as_array().unwrap().iter();
    let mut expected: Vec<Vec<u32>> =
        listed.map(|group| serde_json::from_value(group["rank_set"].clone()).unwrap()).collect();
    groups.sort();
    expected.sort();
    assert_eq!(groups, expected);
}

#[test]
fn a_raw_job_gives_the_operator_times_of_mindinsight() {
    let job = corpus("ascend/mindspore-job/JOB3");
    let mut expected: BTreeMap<String, (u64, f64)> = BTreeMap::new();
    for row in csv::Reader::from_path(job.join("expect/output_timeline_data_1.txt")).unwrap().deserialize() {
        let (name, _, _, ms): (String, u32, f64, f64) = row.unwrap();
        let (calls, total) = expected.entry(name).or_default();
        (*calls, *total) = (*calls + 1, *total + ms);
    }
    assert_eq!(expected.len(), 199);
    let regions = &json("profile", &job.join("input"))["regions"];
    for (name, (calls, ms)) in expected {
        let region = named(regions, &name);
        assert_eq!(
            (&region["calls"], &region["inclusive_ns"]),
            (&calls.into(), &((1e6 * ms).round() as u64).into())
        );
    }
}

#[test]
fn every_sample_folder_has_a_summary_and_its_ranks() {
    for (folder, ranks) in [
        ("aicpu/mindinsight-0.5/JOB_AICPU", &[0][..]),
        ("aicpu/mindspore-1.x/JOB_AICPU", &[0]),
        ("hccl/rank6/hccl_info", &[6]),
        ("loose/kernel_details_quoted_tab.csv", &[0]),
        ("loose/op_summary_1.csv", &[0]),
        ("loose/cluster_step_trace_time_8rank.csv", &[0, 1, 2, 3, 4, 5, 6, 7]),
        ("mindspore-job/JOB1", &[0]),
        ("mindspore-job/profiler-output-1.x", &[1]),
        ("msprof-2023", &[0, 1]),
        ("torch_npu/4rank-pp2-dp2/rank_2_ascend_pt", &[2]),
    ] {
        let path = corpus("ascend").join(folder);
        assert!(json("summary", &path)["findings"].is_array());
        let found = json("breakdown", &path)["ranks"].as_array().unwrap().clone();
        assert_eq!(
            Vec::from_iter(found.iter().map(|rank| rank["rank"].as_u64().unwrap())),
            ranks,
            "{folder}"
        );
    }
}
