//! Whether a converted trace gives the verdict of its input.

use std::path::Path;

use serde_json::Value;

use crate::{problem_kinds, proftool};

/// The samples with messages outside any communicator, for which OTF2 has no record.
const LOSSY_AS_OTF2: [&str; 3] = ["all-records", "otf2-1.1-multichunk", "python-from-rocprof"];

/// What a command concludes, less what describes the file: its path, format, creator, records, origin, problems
/// and notes.
fn conclusions(command: &str, trace: &Path) -> Value {
    let mut result = proftool!(command, trace, "--format", "json").json();
    let fields = result.as_object_mut().expect("an object");
    fields.retain(|name, _| {
        !["format", "creator", "events", "start_ns", "problems", "notes"].contains(&name.as_str())
    });
    for finding in result.get_mut("findings").and_then(Value::as_array_mut).into_iter().flatten() {
        finding["command"].take();
    }
    result
}

/// The kinds of problem that `check` lists.
pub fn checked(trace: &Path) -> Vec<String> {
    let run = proftool!("check", trace, "--format", "json");
    let result = serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{trace:?}: {}", run.stderr));
    let kinds = Vec::from_iter(problem_kinds(&result).into_iter().map(String::from));
    assert_eq!(run.status, Some(i32::from(!kinds.is_empty())), "{trace:?}");
    kinds
}

/// Asserts that `commands` conclude the same from `trace` as from its dataset, its JSON and its OTF2 archive,
/// and that `check` still knows of its problems. Where OTF2 cannot keep that, both commands must say so.
pub fn assert_survives_conversion(trace: &Path, commands: &[&str]) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let [dataset, json, archive] = ["a.parquet", "b.json", "c.otf2"].map(|name| folder.path().join(name));
    let expected = Vec::from_iter(commands.iter().map(|command| conclusions(command, trace)));
    let problems = checked(trace);
    // The archive is made from the dataset, so that an OTF2 input is not merely copied.
    for (input, output) in [(trace, &dataset), (trace, &json), (&dataset, &archive)] {
        let report = proftool!("convert", input, "-o", output, "--format", "json").json();
        let found = checked(output);
        if output == &archive && LOSSY_AS_OTF2.iter().any(|name| trace.ends_with(name)) {
            assert!(problem_kinds(&report).contains(&"lossy_conversion"), "{trace:?}");
            assert!(found.contains(&"lossy_conversion".into()), "{trace:?}");
            continue;
        }
        assert!(problems.iter().all(|kind| found.contains(kind)), "{trace:?} as {output:?}: {found:?}");
        for (command, expected) in commands.iter().zip(&expected) {
            assert_eq!(&conclusions(command, output), expected, "{command} of {trace:?} as {output:?}");
        }
    }
}
