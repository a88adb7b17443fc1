//! The exports of Nsight Systems: two real ones, and others with planted figures.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use proftool_tests::made::nsight::{SECRET, write};
use proftool_tests::made::{KERNEL_NS, Training};
use proftool_tests::verdict::assert_survives_conversion;
use proftool_tests::{ask, assert_contains, data, edit, named, problem_kinds, proftool};
use serde_json::json;

const TRAINING: Training = Training { devices: 2, steps: 10, kernels: 4, slow_device: Some(3) };

fn two_hosts(folder: &Path) -> [PathBuf; 2] {
    // The names run against the ranks, which the environment gives.
    [(0, "b.sqlite"), (1, "a.sqlite")].map(|(host, name)| {
        write(&folder.join(name), &TRAINING, host).unwrap();
        folder.join(name)
    })
}

fn change(file: &Path, statements: &str) {
    proftool_tests::made::nsight::change(file, statements).unwrap();
}

#[test]
fn both_planted_ranks_of_the_mpi_run_are_named() {
    let trace = data("nsight/planted-mpi-one-file.sqlite");
    let summary = ask("summary", &trace);
    let findings = summary["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["kind"], it["ranks"], it["region"]]));
    assert_eq!(
        Vec::from_iter(findings),
        [json!(["late_rank", [2], "compute"]), json!(["late_rank", [1], "pack"])]
    );
    // Five late sends, three rounds of a ring, and a swap in each half.
    assert_eq!(
        (&summary["problems"], &ask("waits", &trace)["matched_messages"]),
        (&json!([]), &json!(5 + 12 + 4))
    );
    assert_survives_conversion(&trace, &["summary", "waits"]);
}

/// A changed copy of the MPI run.
fn changed_mpi_run(folder: &Path, statements: &str) -> PathBuf {
    let trace = folder.join("changed.sqlite");
    proftool_tests::copy_tree(&data("nsight/planted-mpi-one-file.sqlite"), &trace);
    change(&trace, statements);
    trace
}

#[test]
fn a_sendrecv_with_two_peers_has_two_rows_and_is_one_call() {
    let folder = tempfile::tempdir().unwrap();
    let peer = |distance| {
        format!(
            "(SELECT (rank + {distance}) % 4 FROM MPI_RANKS r WHERE r.globalTid = MPI_P2P_EVENTS.globalTid)"
        )
    };
    let ring = format!(
        "UPDATE MPI_P2P_EVENTS SET commUid = 1, remoteRank = {} WHERE tag = 11;
        INSERT INTO MPI_P2P_EVENTS SELECT start, start, globalTid, textId, commHandle, 1, 11, {}, size, NULL
        FROM MPI_P2P_EVENTS WHERE tag = 11",
        peer(3),
        peer(1)
    );
    let trace = changed_mpi_run(folder.path(), &ring);
    let waits = ask("waits", &trace);
    assert!(
        waits["matched_messages"] == 5 + 12 + 4 && !problem_kinds(&waits).contains(&"unmatched_messages"),
        "{waits}"
    );
    assert_eq!(named(&ask("profile", &trace)["regions"], "MPI_Sendrecv")["calls"], 4);
}

#[test]
fn a_wildcard_is_matched_only_where_one_rank_can_have_sent() {
    let folder = tempfile::tempdir().unwrap();
    let receives = "WHERE textId = (SELECT id FROM StringIds WHERE value = 'MPI_Irecv')";
    let waits = ask(
        "waits",
        &changed_mpi_run(folder.path(), &format!("UPDATE MPI_P2P_EVENTS SET remoteRank = -1 {receives}")),
    );
    assert_eq!(
        json!([waits["matched_messages"], waits["problems"], waits["notes"]]),
        json!([5 + 12 + 4, [], []])
    );
    // With any tag, they could also have taken the five late sends.
    let waits = ask(
        "waits",
        &changed_mpi_run(folder.path(), &format!("UPDATE MPI_P2P_EVENTS SET tag = -1 {receives}")),
    );
    assert_eq!(
        json!([waits["matched_messages"], waits["problems"], waits["notes"][0]["kind"]]),
        json!([4, [], "unknown_sender"])
    );
}

#[test]
fn the_files_of_two_hosts_are_aligned_and_give_four_ranks() {
    let folder = tempfile::tempdir().unwrap();
    two_hosts(folder.path());
    let summary = ask("summary", folder.path());
    let finding = &summary["findings"][0];
    assert_eq!(
        json!([finding["kind"], finding["ranks"], finding["nodes"]]),
        json!(["late_rank", [3], ["node1"]])
    );
    assert_eq!((&summary["rank_count"], &summary["problems"]), (&json!(4), &json!([])));
    let waited = ask("waits", folder.path())["ranks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["collective_ns"].clone())
        .collect::<Vec<_>>();
    assert_eq!(waited, [40 * KERNEL_NS, 40 * KERNEL_NS, 40 * KERNEL_NS, 0]);
    let profile = ask("profile --step 9", folder.path());
    assert_eq!(named(&ask("profile", folder.path())["regions"], "iteration")["calls"], 4 * 10);
    assert_eq!(named(&profile["operators"], "aten::mm")["device_ns"], 4 * (3 + 2) * KERNEL_NS);
    assert_eq!(named(&profile["regions"], "cudaLaunchKernel")["calls"], 4 * 5);
}

#[test]
fn nothing_of_the_environment_reaches_any_output() {
    let (folder, outputs) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let before = two_hosts(folder.path()).map(|file| (fs::read(&file).unwrap(), file));
    let mut written = Vec::new();
    for question in ["summary", "info", "check", "profile", "breakdown", "waits", "comm", "critical-path"] {
        for format in ["table", "json", "csv"] {
            let result = proftool!(question, folder.path(), "--format", format);
            assert_eq!(result.status, Some(0), "{question}: {}", result.stderr);
            written.extend((result.stdout + &result.stderr).into_bytes());
        }
    }
    proftool!("report", folder.path(), "-o", outputs.path().join("a.html")).success();
    for name in ["b.json", "c.pftrace", "d.otf2", "e.parquet", "f.folded", "g.svg", "h.pb.gz"] {
        proftool!("convert", folder.path(), "-o", outputs.path().join(name)).success();
    }
    // Parquet's pages are compressed, so the dataset is looked at as JSON too.
    proftool!("convert", outputs.path().join("e.parquet"), "-o", outputs.path().join("i.json")).success();
    let mut unread = vec![outputs.path().to_owned()];
    while let Some(path) = unread.pop() {
        match path.read_dir() {
            Ok(entries) => unread.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) if path.ends_with("h.pb.gz") => {
                flate2::read::GzDecoder::new(fs::File::open(path).unwrap())
                    .read_to_end(&mut written)
                    .unwrap();
            }
            Err(_) => written.extend(fs::read(path).unwrap()),
        }
    }
    let written = String::from_utf8_lossy(&written);
    assert!(written.contains("gemm_3") && !written.contains(SECRET));
    assert!(before.iter().all(|(bytes, file)| *bytes == fs::read(file).unwrap()));
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
}

#[test]
fn the_arguments_of_nccl_give_a_kernel_its_size_and_group() {
    let folder = tempfile::tempdir().unwrap();
    let trace = folder.path().join("run.sqlite");
    write(&trace, &TRAINING, 0).unwrap();
    change(
        &trace,
        r#"INSERT INTO NVTX_EVENTS SELECT start - 1, end + 1, 59, 'ncclAllReduce', globalTid, NULL,
            '{"NCCL communicator ID":18446744073709551615,"Message size [bytes]":4096}'
        FROM CUPTI_ACTIVITY_KIND_RUNTIME WHERE correlationId % 5 = 0"#,
    );
    let row = &ask("comm", &trace)["collectives"][0];
    assert_eq!(
        json!([row["kind"], row["group"], row["calls"], row["bytes"]]),
        json!(["all_reduce", "0xffffffffffffffff", 20, 20 * 4096])
    );
}

#[test]
fn a_range_that_was_never_closed_does_not_stretch_the_run() {
    let summary = ask("summary", &data("nsight/planted-payload.sqlite"));
    assert_eq!(
        (&summary["duration_ns"], &summary["notes"][0]["kind"]),
        (&json!(3226), &json!("unclosed_range"))
    );
    assert_eq!(named(&summary["top_regions"], "startend")["inclusive_ns"], 430);
}

#[test]
fn a_host_waits_for_a_device_whose_clock_is_a_little_ahead() {
    let folder = tempfile::tempdir().unwrap();
    let trace = folder.path().join("run.sqlite");
    write(&trace, &Training { devices: 1, steps: 1, kernels: 4, slow_device: None }, 0).unwrap();
    change(
        &trace,
        "DELETE FROM NVTX_EVENTS;
        DELETE FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE correlationId = 5;
        INSERT INTO StringIds VALUES (4, 'cudaDeviceSynchronize_v3020');
        INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME SELECT 1020000, max(end) - 5000, 0, globalPid + 900, 8, 4, 0, NULL FROM CUPTI_ACTIVITY_KIND_KERNEL;
        INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME SELECT end, end + 50000, 0, globalTid, 9, 1, 0, NULL FROM CUPTI_ACTIVITY_KIND_RUNTIME WHERE nameId = 4;",
    );
    let replay = ask("what-if --region gemm_3 --factor 0.5", &trace);
    assert_eq!(replay["base_ns"].as_i64().unwrap() - replay["predicted_ns"].as_i64().unwrap(), KERNEL_NS / 2);
}

#[test]
fn a_damaged_file_is_an_error_alone_and_a_problem_among_others() {
    let folder = tempfile::tempdir().unwrap();
    let [_, second] = two_hosts(folder.path());
    edit(&second, |bytes| bytes.truncate(bytes.len() / 2));
    assert_contains(&proftool!("summary", second).error(), &["a.sqlite", "cut off"]);
    let summary = ask("summary", folder.path());
    assert_eq!((problem_kinds(&summary), &summary["rank_count"]), (vec!["unreadable_file"], &json!(2)));
}

#[test]
fn files_of_another_run_are_named_and_left_out() {
    let folder = tempfile::tempdir().unwrap();
    let [first, _] = two_hosts(folder.path());
    change(&first, "UPDATE TARGET_INFO_SESSION_START_TIME SET utcEpochNs = utcEpochNs - 3600000000000");
    let summary = ask("summary", folder.path());
    assert_eq!((problem_kinds(&summary), &summary["rank_count"]), (vec!["mixed_runs"], &json!(2)));
}
