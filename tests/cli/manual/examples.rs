//! The inputs that the manual's commands name.

use std::fs;

use proftool_tests::made::cube::Profile;
use proftool_tests::{copy_tree, data};
use tempfile::TempDir;

use crate::report::runs;
use crate::tensor::example;

pub(super) fn make() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    let (kineto, ascend) = (runs::kineto(folder.path()), runs::ascend(folder.path()));
    example::dump_runs(&at("runs")).unwrap();
    for (source, names) in [
        (
            data("otf2/planted-imbalance"),
            "tests/data/otf2/planted-imbalance run scorep-run before after last-week",
        ),
        (data("flight_recorder/stuck"), "tests/data/flight_recorder/stuck"),
        (data("chrome"), "tests/data/chrome"),
        (data("dumps/recording-1"), "tests/data/dumps/recording-1"),
        (data("nsight/planted-mpi-one-file.sqlite"), "report.sqlite"),
        (data("xplane/planted-jax-cpu.xplane.pb"), "logs/plugins/profile/today/node0.xplane.pb"),
        (kineto.clone(), "ranks traces"),
        (kineto.join("rank0.json"), "rank0.json rank0.pt.trace.json.gz"),
        (kineto.join("rank1.json"), "rank1.json"),
        (ascend, "result"),
        (data("ascend/aicpu-slices/two-stamp/data"), "profiler/JOB1/data"),
        (data("ascend/hccl-rdma"), "profiler"),
        (at("runs/good"), "good good-dump"),
        (at("runs/faulty"), "bad bad-dump dump"),
        (data("stacks/saved_model_tf2.22.pb"), "saved_model/debug/saved_model_debug_info.pb"),
    ] {
        names.split(' ').for_each(|name| copy_tree(&source, &at(name)));
    }
    for ranks in [4, 8, 16] {
        let time = |call: &str, _, _| if call == "solve" { 64.0 / ranks as f64 } else { 1.0 };
        let (calls, metrics) = (&[(0, "main"), (1, "solve")], &[("time", &time as _)]);
        let profile = Profile { calls, ranks, threads: 1, metrics, is_big_endian: false, is_packed: false };
        fs::create_dir(at(&format!("run-{ranks}"))).unwrap();
        fs::write(at(&format!("run-{ranks}/profile.cubex")), profile.file()).unwrap();
    }
    fs::write(at("broken.json"), &fs::read(at("rank0.json")).unwrap()[..2000]).unwrap();
    folder
}
