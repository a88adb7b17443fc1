//! Datasets that several tasks write.

use std::fs;
use std::path::{Path, PathBuf};

use proftool_tests::{Run, assert_contains, command, data, edit, proftool, run, scratch_copy};

use super::result;
use crate::planted::sample;

fn write_shard(trace: &Path, dataset: &Path, shard: &str) -> Run {
    proftool!("convert", trace, "-o", dataset, "--shard", shard)
}

fn file_of_shard(folder: PathBuf, shard: u32) -> PathBuf {
    let mut files = folder.read_dir().unwrap().flatten();
    files
        .find(|file| file.file_name().to_string_lossy().starts_with(&format!("part-0000{shard}")))
        .unwrap()
        .path()
}

#[test]
fn a_missing_or_partial_shard_is_named_and_can_be_run_again() {
    let folder = tempfile::tempdir().unwrap();
    let (trace, dataset) = (sample(), folder.path().join("run.parquet"));
    let refusal = || proftool!("profile", dataset).error();
    assert_contains(&write_shard(&trace, &dataset, "1/3").success(), &["shard 1/3"]);
    assert_contains(&refusal(), &["shards 0, 2 of 3 are missing", "--shard 0/3"]);
    write_shard(&trace, &dataset, "0/3").success();
    assert_contains(&refusal(), &["shard 2 of 3 is missing"]);
    write_shard(&trace, &dataset, "2/3").success();

    edit(&file_of_shard(dataset.join("spans"), 1), |bytes| bytes.truncate(100));
    assert_contains(&refusal(), &["shard 1/3 is partial", "it has 100 bytes"]);
    write_shard(&trace, &dataset, "1/3").success();
    // A task that is killed just before its last step leaves files and no manifest.
    fs::remove_file(file_of_shard(dataset.join("_shards"), 2)).unwrap();
    assert_contains(&refusal(), &["shard 2 of 3 is missing"]);
    write_shard(&trace, &dataset, "2/3").success();
    assert_eq!(result("summary", &dataset, &[]), result("summary", &trace, &[]));
    assert_eq!(dataset.join("_shards").read_dir().unwrap().count(), 3);
}

#[test]
fn tasks_that_start_together_take_their_shards_from_the_launcher() {
    let folder = tempfile::tempdir().unwrap();
    let (trace, dataset) = (sample(), folder.path().join("run.parquet"));
    let task = |output: &Path| {
        let mut task = command(&["convert".as_ref(), trace.as_ref(), "-o".as_ref(), output.as_ref()]);
        task.args(["--shard", "auto"]).env_clear().env("SLURM_NTASKS", "6");
        task
    };
    std::thread::scope(|scope| {
        for mut task in (0..6).map(|index| (task(&dataset), index.to_string())) {
            scope.spawn(move || run(task.0.env("SLURM_PROCID", task.1)).success());
        }
    });
    assert_eq!(result("info", &dataset, &[]), result("info", &trace, &[]));
    assert_contains(&run(&mut task(&dataset)).error(), &["SLURM_PROCID", "I/N"]);
    assert_contains(
        &run(task(&dataset.with_extension("json")).env("SLURM_PROCID", "0")).error(),
        &["only a .parquet"],
    );
    assert_contains(&write_shard(&trace, &dataset, "3/3").error(), &["from 0 to N-1"]);
}

#[test]
fn a_slurm_job_that_cannot_write_all_shards_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let (trace, dataset) = (sample(), folder.path().join("run.parquet"));
    let job = |variables: &str| {
        let mut job = command(&["convert".as_ref(), trace.as_ref(), "-o".as_ref(), dataset.as_ref()]);
        job.args(["--shard", "auto", "--force"])
            .env_clear()
            .env("SLURM_JOB_ID", "7")
            .env("SLURM_PROCID", "0");
        run(job.envs(variables.split(' ').filter_map(|pair| pair.split_once('='))))
    };
    assert_contains(&job("SLURM_NTASKS=4").error(), &["1 of 4 shards", "srun"]);
    assert!(!dataset.exists());

    let array = |id, first, count| {
        let variables = [("ID", id), ("MIN", first), ("MAX", first + count - 1), ("COUNT", count)];
        job(&variables
            .map(|(name, value)| format!("SLURM_NTASKS=1 SLURM_ARRAY_TASK_{name}={value}"))
            .join(" "))
    };
    for id in [0, 1, 3] {
        array(id, 0, 4).success();
    }
    let resubmitted = array(2, 2, 1).error();
    assert!(resubmitted.contains("--shard 2/4") && !resubmitted.contains("--force"), "{resubmitted}");
    write_shard(&trace, &dataset, "2/4").success();
    assert_eq!(result("info", &dataset, &[]), result("info", &trace, &[]));
}

#[test]
fn shards_of_another_job_are_never_mixed_in() {
    let folder = tempfile::tempdir().unwrap();
    let (other, dataset) = (data("otf2/eztrace-halo"), folder.path().join("run.parquet"));
    for shard in ["0/3", "1/3", "2/3"] {
        write_shard(&sample(), &dataset, shard).success();
    }
    for (trace, shard) in [(&other, "0/3"), (&sample(), "0/2")] {
        assert_contains(&write_shard(trace, &dataset, shard).error(), &["another input", "--force"]);
    }
    for shard in ["0/2", "1/2"] {
        proftool!("convert", other, "-o", dataset, "--shard", shard, "--force").success();
    }
    assert_eq!(result("profile", &dataset, &[]), result("profile", &other, &[]));
    assert_eq!(dataset.join("spans").read_dir().unwrap().count(), 2);
}

#[test]
fn a_shard_reads_only_its_own_event_files() {
    let copy = scratch_copy(&sample());
    edit(&copy.path().join("traces/1.evt"), |bytes| bytes.fill(0xEE));
    let warnings =
        ["0/2", "1/2"].map(|shard| write_shard(copy.path(), &copy.path().join("run.parquet"), shard).stderr);
    assert_eq!(warnings.iter().filter(|text| text.contains("1.evt")).count(), 1, "{warnings:?}");
}

#[test]
fn rank_files_are_shared_out_and_keep_their_offsets() {
    for (case, base_us) in [("epoch", 1_700_000_000_000_000u64), ("uptime", 5000)] {
        let folder = tempfile::tempdir().unwrap();
        let (ranks, dataset) = (folder.path().join("ranks"), folder.path().join("run.parquet"));
        fs::create_dir(&ranks).unwrap();
        for rank in 0..3 {
            let span =
                format!(r#""name":"op {rank}","cat":"cpu_op","ts":{},"dur":9"#, base_us + 100 - 7 * rank);
            let head = format!(r#""distributedInfo":{{"rank":{rank},"world_size":3}}"#);
            let text = format!(r#"{{{head},"traceEvents":[{{"ph":"X","pid":1,"tid":1,{span}}}]}}"#);
            fs::write(ranks.join(format!("{rank}.json")), text).unwrap();
        }
        for shard in ["0/4", "1/4", "2/4", "3/4"] {
            write_shard(&ranks, &dataset, shard).success();
        }
        assert_eq!(result("info", &dataset, &[]), result("info", &ranks, &[]), "{case}");
        for shard in ["0/2", "1/2"] {
            proftool!("convert", ranks, "-o", dataset, "--shard", shard, "--rank", "2", "--force").success();
        }
        assert_eq!(
            result("profile", &dataset, &[])["regions"],
            result("profile", &ranks, &["--rank", "2"])["regions"],
            "{case}"
        );
    }
}
