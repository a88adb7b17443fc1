//! Exports, against Perfetto's protos, `otf2-print`, DuckDB, Open MPI, Spark and pprof.

mod queries;
mod viewers;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use proftool_tests::{proftool, run};
use serde_json::{Value, json};

const NAMES: [&str; 4] = ["say \"hi\" \\n", "a;b", "two\nlines", "</title><b>&amp; 核"];

/// What `consumers.py` sees. It runs in `folder`, where Spark leaves its files.
fn consumer(folder: &Path, action: &str, arguments: &[&OsStr]) -> Value {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("interop/export/consumers.py");
    run(Command::new("python3").current_dir(folder).arg(script).arg(action).args(arguments)).json()
}

/// A PyTorch run of three ranks. Each calls the `NAMES` for 1, 2, 3 and 4 µs, reads a counter, and
/// launches an all-reduce of 4,096 bytes. Rank r starts that kernel 10 r µs late.
fn pytorch_run(folder: &Path) -> PathBuf {
    let ranks = folder.join("ranks");
    fs::create_dir(&ranks).unwrap();
    for rank in 0..3u64 {
        let span = |category: &str, name: &str, start: u64, length: u64, args: Value| {
            let (pid, tid) = if category == "kernel" { (0, 7) } else { (50, 50) };
            let ts = 1_700_000_000_000_000 + rank + start;
            json!({"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "ts": ts, "dur": length, "args": args})
        };
        let operator =
            |(number, name)| span("cpu_op", name, 10 * number, number, json!({"shape": name, "scale": 0.5}));
        let mut events: Vec<_> = (1..).zip(NAMES).map(operator).collect();
        let collective = json!({
            "correlation": 9, "Collective name": "allreduce", "In msg nelems": 1024, "dtype": "Float",
            "Process Group Name": "0", "Process Group Ranks": "[0, 1, 2]"
        });
        events.extend([
            span("cuda_runtime", "cudaLaunchKernel", 50, 5, json!({"correlation": 9})),
            span("kernel", "ncclDevKernel_AllReduce", 100 + 9 * rank, 30 - 10 * rank, collective),
            json!({"ph": "C", "name": "power", "pid": 0, "ts": 1_700_000_000_000_060u64, "args": {"value": rank}}),
        ]);
        let trace = json!({"distributedInfo": {"rank": rank, "world_size": 3}, "traceEvents": events});
        fs::write(ranks.join(format!("rank-{rank}.json")), trace.to_string()).unwrap();
    }
    ranks
}

fn convert(trace: &Path, output: PathBuf) -> PathBuf {
    proftool!("convert", trace, "-o", output).success();
    output
}

/// Some fields of each entry of a list that a command prints.
fn figures(command: &str, trace: &Path, list: &str, fields: &[&str]) -> Vec<Vec<Value>> {
    columns(&proftool!(command, trace, "--format", "json").json()[list], fields)
}

fn columns(rows: &Value, fields: &[&str]) -> Vec<Vec<Value>> {
    let pick = |row: &Value| fields.iter().map(|&field| row.get(field).expect(field).clone()).collect();
    rows.as_array().unwrap().iter().map(pick).collect()
}
