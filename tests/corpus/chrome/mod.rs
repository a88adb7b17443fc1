//! The sample Chrome traces.

mod communication;
#[path = "../../cli/chrome/passes.rs"]
mod passes;

use std::fs::File;

use proftool_tests::{corpus, named, problem_kinds, proftool};
use proftool_trace::CollectiveKind;
use serde_json::Value;

fn result(command: &str, name: &str) -> Value {
    proftool!(command, corpus(&format!("chrome/{name}")), "--format", "json").json()
}

/// A figure in microseconds, which is an integer or decimal text.
fn ns(figure: &Value) -> u64 {
    let text = figure.as_str().map_or_else(|| figure.to_string(), String::from);
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    format!("{whole}{fraction:0<3}").parse().unwrap()
}

#[test]
fn exact_figures_are_met_to_the_nanosecond() {
    let mut checked = 0;
    for path in corpus("chrome/expected").read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let expected: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        let (info, breakdown) = (result("info", name), result("breakdown", name));
        for expected in expected["whole_file_exact"].as_object().unwrap().values() {
            let rank = expected["rank"].as_u64().unwrap_or(0);
            let locations = info["locations"].as_array().unwrap().iter().filter(|row| row["rank"] == rank);
            assert_eq!(
                expected["events"],
                locations.filter_map(|row| row["events"].as_u64()).sum::<u64>(),
                "{name}"
            );
            checked += 1;
            if expected["device_events"].is_null() {
                continue;
            }
            let found =
                breakdown["ranks"].as_array().unwrap().iter().find(|row| row["rank"] == rank).expect(name);
            for figure in ["span", "idle", "compute", "communication", "overlap"] {
                assert_eq!(
                    found[format!("{figure}_ns")],
                    ns(&expected[format!("{figure}_us")]),
                    "{name} {rank} {figure}"
                );
            }
        }
    }
    assert_eq!(checked, 18);
}

#[test]
fn every_sample_has_a_summary_and_no_damage() {
    let folders = corpus("chrome").read_dir().unwrap().flatten().filter(|entry| entry.path().is_dir());
    let names = Vec::from_iter(
        folders.map(|entry| entry.file_name().into_string().unwrap()).filter(|name| name != "expected"),
    );
    for name in &names {
        let summary = result("summary", name);
        let damage = [
            "malformed_event",
            "malformed_value",
            "truncated_file",
            "time_goes_backwards",
            "misnested_leave",
        ];
        assert!(
            problem_kinds(&summary).iter().all(|kind| !damage.contains(kind)),
            "{name}: {}",
            summary["problems"]
        );
    }
    assert!(names.len() >= 13);
}

/// Kineto also gives each launch call the id of its operator, which our nesting does not use.
#[test]
fn kernels_go_to_the_operator_that_kineto_names() {
    let path = corpus("chrome/bert-python-stacks").read_dir().unwrap().next().unwrap().unwrap().path();
    let trace: Value =
        serde_json::from_reader(flate2::read::GzDecoder::new(File::open(path).unwrap())).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let profile = result("profile", "bert-python-stacks");
    for row in profile["operators"].as_array().unwrap() {
        let ids = Vec::from_iter(
            events.iter().filter(|it| it["name"] == row["name"]).map(|it| &it["args"]["External id"]),
        );
        let work = events.iter().filter(|it| it["cat"] == "kernel" || it["cat"] == "gpu_memcpy");
        let own = work.filter(|it| ids.contains(&&it["args"]["External id"]));
        assert_eq!(row["device_ns"], own.map(|it| ns(&it["dur"])).sum::<u64>(), "{}", row["name"]);
    }
    assert_eq!(named(&profile["operators"], "aten::addmm")["kernels"], 26);
    assert_eq!(profile["lines"][0]["file"], "transformers/models/bert/modeling_bert.py");
}

#[test]
fn collectives_have_their_kind_size_and_group() {
    let open = |name: &str| proftool_parsers::open(&[corpus(name)], &Default::default(), &|_, _| {}).unwrap();
    let source = open("chrome/nccl-args-ns");
    let found = passes::collectives(&*source);
    assert!(found.iter().all(|it| source.definitions()[it.group].ranks == [0, 1]));
    assert!(found.iter().any(|it| (it.kind, it.bytes) == (CollectiveKind::AllReduce, 4 * 6_637_568)));

    let count = |name, kind| passes::collectives(&*open(name)).iter().filter(|it| it.kind == kind).count();
    assert_eq!(count("chrome/dlrm-8rank", CollectiveKind::AllToAll), 8 * 5);
    assert!(count("chrome/cpu-only-gloo", CollectiveKind::AllReduce) > 0);
}
