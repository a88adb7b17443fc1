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

/// Times and sizes at the ends of their ranges, which a mutation seldom spells.
const EXTREME: &str = r#"{"baseTimeNanoseconds":9223372036854775807,"traceEvents":[
{"ph":"X","cat":"user_annotation","name":"ProfilerStep#18446744073709551615","ts":-4611686018427386,"dur":4611686018427386},
{"ph":"X","cat":"cuda_runtime","name":"cuLaunchKernel","ts":-4611686018427386,"dur":1,"args":{"correlation":1}},
{"ph":"X","cat":"kernel","name":"k","tid":7,"ts":-4611686018427386,"dur":4611686018427386},
{"ph":"X","cat":"kernel","name":"k","tid":8,"ts":4611686018427386,"dur":4611686018427386,"args":{"correlation":1}},
{"ph":"X","cat":"kernel","name":"ncclKernel","tid":9,"ts":1,"dur":4611686018427386,"args":{"count":18446744073709551615,"dtype":"Long"}}]}"#;

pub(super) const TRACE_JSON: Target = Target {
    name: "trace-json",
    samples: || {
        let files = ["chrome/kineto.json", "chrome/torch_npu.json", "chrome/tensorflow.json"];
        let mut samples = Vec::from(files.map(Sample::file));
        samples.push(Sample::alone("trace.json", UNUSUAL));
        // Beside a whole rank, so that their collectives are matched.
        let rank = String::from_utf8_lossy(&samples[0].content).replace(r#""rank": 1"#, r#""rank": 0"#);
        samples.push(Sample { others: vec![("0.json".into(), rank.into())], ..Sample::file(files[0]) });
        let relative = EXTREME.replacen("9223372036854775807", "0", 1);
        for content in [EXTREME, &relative] {
            let others = vec![(
                "rank0.json".into(),
                relative.replace(r#""ts":1,"#, r#""ts":-4611686018427386,"#).into(),
            )];
            samples.push(Sample { others, ..Sample::alone("rank1.json", content) });
        }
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
