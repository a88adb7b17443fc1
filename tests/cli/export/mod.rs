//! `proftool convert`, through the trace model.

mod depth;
#[cfg(target_os = "linux")]
mod faults;
mod outputs;
mod round_trips;
mod shards;
mod stacks;
mod verdicts;

use std::path::{Path, PathBuf};

use proftool_otf2::WriteOptions;
use proftool_tests::proftool;
use serde_json::Value;

const NAMES: [&str; 5] = [
    "say \"hi\" \\n",
    "a;b",
    "two\nlines\r\t",
    "</title><script>alert('x')</script> &amp;",
    "核 \u{1b}[31m\u{2028}",
];

/// `main` runs for 1,000 ns, and in it the n-th of `NAMES` for 10 n ns, from 1. The last of those calls
/// `main` again for all of its time.
fn awkward_trace(folder: &Path) -> PathBuf {
    let mut archive = WriteOptions::new().create(folder.join("awkward/traces.otf2")).unwrap();
    let (main, process) = (archive.region("main").unwrap(), archive.process("rank").unwrap());
    let mut thread = archive.thread(NAMES[0], process).unwrap();
    thread.enter(0, main).unwrap();
    for (number, name) in (1..).zip(NAMES) {
        let (region, start, end) = (archive.region(name).unwrap(), 100 * number, 110 * number);
        thread.enter(start, region).unwrap();
        if number == 5 {
            thread.enter(start, main).and_then(|()| thread.leave(end, main)).unwrap();
        }
        thread.leave(end, region).unwrap();
    }
    thread.leave(1000, main).and_then(|()| thread.finish()).unwrap();
    archive.finish().unwrap()
}

/// What a command prints as JSON, less the path and the format of the input.
fn result(command: &str, trace: &Path, options: &[&str]) -> Value {
    let mut run = proftool_tests::command(&[command.as_ref(), trace.as_ref()]);
    let mut result = proftool_tests::run(run.args(options).args(["--format", "json"])).json();
    result.as_object_mut().unwrap().remove("format");
    for finding in result.get_mut("findings").and_then(Value::as_array_mut).into_iter().flatten() {
        finding["command"].take();
    }
    result
}

fn convert(trace: &Path, output: PathBuf) -> PathBuf {
    proftool!("convert", trace, "-o", output).success();
    output
}
