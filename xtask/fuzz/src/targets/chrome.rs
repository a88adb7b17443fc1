//! Chrome trace JSON.

use super::analyse;
use crate::{Sample, Target};

/// The phases that no profiler's sample has, and damage that is repaired.
const UNUSUAL: &str = r#"[{"ph":"M","name":"process_name","pid":1,"args":{"name":"a","rank":3}},
{"ph":"M","name":"thread_name","pid":1,"tid":2,"args":{"kind":"stream"}},
{"ph":"B","name":"a "b" c","pid":1,"tid":1,"ts":1e0},{"ph":"E","pid":1,"tid":1,"ts":"9.5"},
{"ph":"b","name":"C:\new\u00e9","cat":"c","id":"0x1f","pid":1,"ts":2},{"ph":"e","cat":"c","id":31,"pid":1,"ts":4},
{"ph":"C","name":"n","pid":1,"ts":-3,"args":{"x":inf,"y":N/A}},{"ph":"i","name":"m","pid":1,"tid":1,"ts":0},
{"ph":"X","cat":"communication","name":"gloo:all_reduce","pid":1,"tid":2,"ts":5,"dur":2,"args":{"Seq":1}},{}"#;

pub(super) const TRACE_JSON: Target = Target {
    name: "trace-json",
    samples: || {
        let files = ["chrome/kineto.json", "chrome/torch_npu.json", "chrome/tensorflow.json"];
        let mut samples = Vec::from(files.map(Sample::file));
        samples.push(Sample::alone("trace.json", UNUSUAL));
        // Beside a whole rank, so that their collectives are matched.
        let rank = String::from_utf8_lossy(&samples[0].content).replace(r#""rank": 1"#, r#""rank": 0"#);
        samples.push(Sample { others: vec![("0.json".into(), rank.into())], ..Sample::file(files[0]) });
        samples
    },
    read: |scene| {
        // The parser puts spans in order and on lanes, which leaves the driver nothing to repair.
        let repairs = ["time_goes_backwards", "misnested_leave", "enter_without_leave"];
        let problems = analyse(&scene.folder)?;
        assert!(problems.iter().all(|problem| !repairs.contains(&problem.kind.name)), "{problems:?}");
        Ok(())
    },
};
