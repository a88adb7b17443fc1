//! Job folders, AI CPU logs and `hccl_info`, opened as traces.

use proftool_tests::{assert_contains, data, named, problem_kinds, proftool};

use super::{aicpu, breakdown, folder, hccl, job, json};

#[test]
fn a_job_has_its_operators_reductions_and_steps() {
    let job = job::job();
    let regions = &json("profile", job.path())["regions"];
    let times = ["Default/Mul-op1", "Default/Add-op2", "Gradients/AllReduce-op9", "GetNext-op3"];
    assert_eq!(
        times.map(|name| named(regions, name)["inclusive_ns"].clone()),
        [8_000, 12_000, 3_000, 40_000]
    );
    let second = proftool!("profile", job.path(), "--step", "2", "--format", "json").json();
    assert_eq!(named(&second["regions"], "Default/Mul-op1")["inclusive_ns"], 5_000);
}

#[test]
fn each_device_of_a_folder_is_a_rank() {
    let (one, two) = (aicpu::text_task("A", 100), aicpu::text_task("B", 100) + &aicpu::text_task("B", 200));
    let slice = "DATA_PREPROCESS.AICPU.5.slice_0";
    let job = folder(&[("DATA_PREPROCESS.AICPU.3.slice_0", one.as_bytes()), (slice, two.as_bytes())]);
    assert_eq!(breakdown(job.path()), [[3, 40_000, 0, 0], [5, 80_000, 0, 0]]);
    assert_eq!(breakdown(&job.path().join(slice)), [[5, 80_000, 0, 0]]);
}

#[test]
fn hccl_runs_are_collectives_with_their_links() {
    let job = hccl::job(&[
        ("allReduce_1_1/iter1.trace", hccl::rdma(100)),
        ("allReduce_1_1/iter2.trace", hccl::rdma(300)),
    ]);
    let input = job.path().join("hccl_info");
    assert_eq!(breakdown(&input), [[0, 0, 40_000, 0]]);
    let link = &json("comm", &input)["links"][0];
    assert_eq!(["from", "to", "messages", "bytes"].map(|key| link[key].clone()), [0, 8, 2, 60_000]);

    // On rank 6 the same files count ranks within a group.
    let moved = job.path().join("hccl_info_6");
    std::fs::rename(input, &moved).unwrap();
    let result = json("comm", &moved);
    assert_eq!((problem_kinds(&result), &result["links"]), (vec!["group_ranks"], &serde_json::json!([])));
}

#[test]
fn a_table_command_on_other_data_says_what_reads_that() {
    let (out, ranks) = (folder(&[]), data("ascend/ranks"));
    for (input, advice) in
        [(ranks.clone(), "`proftool summary` reads"), (data("ascend/hccl-rdma"), "hccl-rdma/hccl_info")]
    {
        assert_contains(
            &proftool!("ascend", "hccl", input, "--rank", "0", "-o", out.path()).error(),
            &[advice],
        );
    }
    assert_contains(&proftool!("ascend", "job", ranks, "-o", out.path()).error(), &["a current profiler"]);
    let run = proftool!("ascend", "aicpu", data("otf2/all-records"), "-o", out.path().join("table"));
    assert_contains(&run.stderr, &["no AICPU log found", "an OTF2 archive", "proftool summary"]);
}
