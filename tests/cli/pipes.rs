//! A named pipe as an input, or in the place of one of an input's files.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use proftool_tests::{assert_contains, command, data, proftool, run, scratch_copy};

fn make_pipe(path: &Path) {
    let _ = fs::remove_file(path);
    run(Command::new("mkfifo").arg(path)).success();
}

/// The exit status and standard error of a command, which must not hang.
fn finish(words: &str, folder: &Path) -> (Option<i32>, String) {
    let mut command = command(&[]);
    command.args(words.split(' ')).current_dir(folder).stdout(Stdio::null()).stderr(Stdio::piped());
    let (mut child, began) = (command.spawn().unwrap(), Instant::now());
    while child.try_wait().unwrap().is_none() {
        if began.elapsed() > Duration::from_secs(60) {
            child.kill().unwrap();
        }
        thread::sleep(Duration::from_millis(20));
    }
    let output = child.wait_with_output().unwrap();
    assert!(output.status.code().is_some(), "`{words}` hangs");
    (output.status.code(), String::from_utf8_lossy(&output.stderr).into())
}

#[test]
fn a_pipe_with_no_writer_is_an_error_in_every_reader() {
    let folder = scratch_copy(&data("ascend"));
    let folder = folder.path();
    make_pipe(&folder.join("silent"));
    thread::scope(|scope| {
        for words in [
            "summary silent",
            "summary silent silent",
            "convert silent -o out.otf2",
            "report silent -o out.html",
            "otf2 print silent",
            "otf2 anchor silent",
            "stack show silent",
            "tensor stats silent",
            "ascend aicpu job -o out.txt --task-map silent",
            "ascend hccl hccl-rdma/hccl_info --rank 0 -o out --step-trace silent",
        ] {
            scope.spawn(move || {
                let (status, stderr) = finish(words, folder);
                assert_eq!(status, Some(2), "{words}");
                let cause = if words.starts_with("tensor") { "not a regular file" } else { "pipe" };
                assert_contains(&stderr, &["silent", cause]);
            });
        }
    });
}

#[test]
fn a_pipe_among_the_files_of_a_trace_is_named() {
    for (trace, file) in [
        ("otf2/planted-imbalance", "traces/2.evt"),
        ("otf2/planted-imbalance", "traces.def"),
        ("datasets/version-1.parquet", "_shards/part-00001-of-00002-43568e2e.json"),
        ("datasets/version-1.parquet", "spans/part-00001-of-00002-43568e2e-00.parquet"),
    ] {
        let copy = scratch_copy(&data(trace));
        make_pipe(&copy.path().join(file));
        assert_contains(&finish("summary . --format json", copy.path()).1, &[file]);
    }
}

#[test]
fn a_pipe_with_a_slow_writer_is_read_whole() {
    let (job, out) = (data("ascend/hccl-rdma"), tempfile::tempdir().unwrap());
    let pipe = out.path().join("steps");
    make_pipe(&pipe);
    let (target, steps) = (pipe.clone(), fs::read(job.join("step_trace_raw_0_detail_time.csv")).unwrap());
    thread::spawn(move || {
        let mut file = fs::File::create(target).unwrap();
        thread::sleep(Duration::from_secs(3));
        std::io::Write::write_all(&mut file, &steps).unwrap();
    });
    proftool!("ascend", "hccl", job.join("hccl_info"), "--rank=0", "-o", out.path(), "--step-trace", pipe)
        .success();
    let table = |folder: &Path| fs::read_to_string(folder.join("hccl_raw_0.csv")).unwrap();
    assert_eq!(table(out.path()), table(&job));
}
