//! Device time by module, shape, class and annotation, memory and bandwidths, on traces as PyTorch writes them.

mod bandwidths;
mod memory;
mod places;
mod shapes;

use std::ffi::OsStr;

use proftool_tests::{Run, command, run};
use serde_json::{Value, json};

const MAIN: u64 = 1;
const BACKWARD: u64 = 2;

/// The events of one rank. Times are in microseconds.
#[derive(Default)]
struct Trace {
    events: Vec<Value>,
    launches: u64,
    /// When the device is free again.
    device_time: u64,
}

impl Trace {
    fn span(&mut self, thread: u64, category: &str, name: &str, [ts, dur]: [u64; 2], args: Value) {
        let span = json!({"ph": "X", "cat": category, "name": name, "pid": 9, "tid": thread, "ts": ts, "dur": dur, "args": args});
        self.events.push(span);
    }

    fn frame(&mut self, name: &str, times: [u64; 2]) {
        self.span(MAIN, "python_function", name, times, json!({}));
    }

    fn device_work(&mut self, category: &str, name: &str, [ts, dur]: [u64; 2], args: Value) {
        self.events.push(json!({"ph": "X", "cat": category, "name": name, "pid": 0, "tid": 7, "ts": ts, "dur": dur, "args": args}));
        self.device_time = ts + dur;
    }

    /// A launch of 1 µs at `ts`, and its kernel as soon as the device is free.
    fn launch(&mut self, thread: u64, ts: u64, kernel: &str, dur: u64) {
        self.launches += 1;
        let args = json!({"correlation": 100 + self.launches});
        self.span(thread, "cuda_runtime", "cudaLaunchKernel", [ts, 1], args.clone());
        self.device_work("kernel", kernel, [self.device_time.max(ts + 2), dur], args);
    }

    /// An operator of 8 µs that launches one kernel.
    fn operator(&mut self, thread: u64, ts: u64, name: &str, args: Value, dur: u64) {
        self.span(thread, "cpu_op", name, [ts, 8], args);
        self.launch(thread, ts + 2, &format!("kernel of {name}"), dur);
    }

    fn run(&self, arguments: &str) -> Run {
        run_on(std::slice::from_ref(self), arguments)
    }

    fn json(&self, arguments: &str) -> Value {
        self.run(&format!("{arguments} --format json")).json()
    }
}

fn run_on(ranks: &[Trace], arguments: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    for (rank, trace) in ranks.iter().enumerate() {
        let file = json!({"distributedInfo": {"rank": rank, "world_size": ranks.len()}, "traceEvents": trace.events});
        std::fs::write(folder.path().join(format!("{rank}.json")), file.to_string()).unwrap();
    }
    let arguments = Vec::from_iter(arguments.split(' ').map(OsStr::new).chain([folder.path().as_os_str()]));
    run(&mut command(&arguments))
}

/// Some fields of each row.
fn columns(rows: &Value, keys: &[&str]) -> Value {
    let fields = |row: &Value| Value::from_iter(keys.iter().map(|&key| row[key].clone()));
    rows.as_array().unwrap().iter().map(fields).collect()
}
