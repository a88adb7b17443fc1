//! The shipped SQL, on datasets that three MPI tasks wrote.

use std::path::{Path, PathBuf};
use std::process::Command;

use proftool_tests::{binary, data, run};
use serde_json::json;

use super::{columns, consumer, figures, pytorch_run};

fn written_by_mpirun(trace: &Path, dataset: PathBuf) -> PathBuf {
    let has_mpirun = Command::new("mpirun").arg("--version").output().is_ok();
    assert!(has_mpirun, "install Open MPI with `apt-get install openmpi-bin`");
    let mut mpirun = Command::new("mpirun");
    mpirun.args(["--allow-run-as-root", "--oversubscribe", "--mca", "oob_tcp_if_include", "lo", "-n", "3"]);
    run(mpirun.arg(binary()).arg("convert").arg(trace).args(["--shard", "auto", "-o"]).arg(&dataset))
        .success();
    dataset
}

fn queries_equal_proftool(engine: &str) {
    let folder = tempfile::tempdir().unwrap();
    let traces = [data("otf2/planted-imbalance"), pytorch_run(folder.path())];
    let dataset_of =
        |trace: &PathBuf| folder.path().join(trace.file_name().unwrap()).with_extension("parquet");
    let [mpi, pytorch] = traces.each_ref().map(|trace| written_by_mpirun(trace, dataset_of(trace)));
    let queries = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/queries");
    let results = consumer(folder.path(), engine, &[queries.as_ref(), mpi.as_ref(), pytorch.as_ref()]);

    for (index, trace) in traces.iter().enumerate() {
        let result = &results[index];
        assert_eq!(result["complete"], json!([{"finished": 3, "expected": 3, "is_complete": true}]));
        let fields = ["name", "calls", "inclusive_ns", "exclusive_ns"];
        assert_eq!(columns(&result["profile"], &fields), figures("profile", trace, "regions", &fields));
        let mut links = figures("comm", trace, "links", &["from", "to", "messages", "bytes"]);
        links.sort_by_key(|link| (link[0].as_u64(), link[1].as_u64()));
        assert_eq!(columns(&result["communication"], &["from_rank", "to_rank", "messages", "bytes"]), links);
        let fields = ["rank", "collective_ns"];
        assert_eq!(columns(&result["collective-waits"], &fields), figures("waits", trace, "ranks", &fields));
    }
    assert_eq!(columns(&results[0]["communication"], &["bytes"]), [[5120], [320]]);
    let waits = columns(&results[1]["collective-waits"], &["collective_ns", "caused_ns"]);
    assert_eq!(waits, [[20_000, 0], [10_000, 0], [0, 30_000]]);
}

#[test]
fn duckdb_agrees() {
    queries_equal_proftool("duckdb");
}

#[test]
#[ignore = "needs pyspark and Java"]
fn spark_agrees() {
    queries_equal_proftool("spark");
}
