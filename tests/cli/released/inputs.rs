//! A copy of `tests/data`, and in its folder `made` the inputs for fields that no file there fills.

use std::fs;
use std::path::Path;

use proftool_otf2::{Event, MetricMemberRef, MetricRef, MetricValue, RegionRef, WriteOptions, def};
use proftool_stack::{Frame, GraphDebugInfoBuilder};
use proftool_tensor::{Config, Dumper, OperatorId, TensorView, dump_to_file};
use proftool_tests::{copy_tree, data, edit, scratch_copy};
use serde_json::json;
use tempfile::TempDir;

use crate::report::runs;

pub(super) fn make() -> TempDir {
    let folder = scratch_copy(&data(""));
    let made = folder.path().join("made");
    fs::create_dir(&made).unwrap();
    runs::kineto(&made);
    runs::ascend(&made);
    for (ranks, extra_us) in [(2, 0), (2, 300), (4, 0)] {
        runs::training(&made, ranks, extra_us);
    }
    counted_archive(&made.join("counted"));
    ranks_with_a_slow_link(&made.join("links"));
    copy_tree(&data("ascend/aicpu-slices/two-stamp"), &made.join("cut-log"));
    remove_files(&made.join("cut-log"), "slice_11");

    dump(&made.join("clamped"), true);
    for name in ["unclamped", "hidden", "cut"] {
        dump(&made.join(name), false);
    }
    // With the operator that made it out of sight, a fault is inherited.
    remove_files(&made.join("hidden"), "Div");
    fs::write(made.join("cut/empty.npy"), "").unwrap();
    dump_to_file(made.join("integers"), TensorView::new(&[1, i64::MAX], &[2])).unwrap();
    stacks_with_a_missing_frame(&made.join("damaged.pb"));
    folder
}

fn remove_files(folder: &Path, part_of_name: &str) {
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        if entry.path().is_dir() {
            remove_files(&entry.path(), part_of_name);
        } else if entry.file_name().to_string_lossy().contains(part_of_name) {
            fs::remove_file(entry.path()).unwrap();
        }
    }
}

/// Regions with source lines and a counter. Rank 1 works ten times as long as rank 0.
fn counted_archive(folder: &Path) {
    let mut archive = WriteOptions::new().create(folder.join("traces.otf2")).unwrap();
    let [name, source_file, cycles] = ["work", "main.c", "cycles"].map(|text| archive.string(text).unwrap());
    let (region, member, metric) = (RegionRef(0), MetricMemberRef(0), MetricRef(0));
    archive
        .define(def::Region { id: region, name, source_file, begin_line: 3, ..Default::default() })
        .unwrap();
    archive.define(def::MetricMember { id: member, name: cycles, ..Default::default() }).unwrap();
    archive.define(def::MetricClass { id: metric, members: vec![member], ..Default::default() }).unwrap();
    let mut ranks = Vec::new();
    for end in [1_000_000, 10_000_000] {
        let process = archive.process("rank").unwrap();
        let mut thread = archive.thread("main", process).unwrap();
        for (time, edge) in [(0, Event::Enter { region }), (end, Event::Leave { region })] {
            thread.write(time, Event::Metric { metric, values: &[MetricValue::U64(time)] }).unwrap();
            thread.write(time, edge).unwrap();
        }
        ranks.push(thread.location());
    }
    archive.mpi_world(ranks).unwrap();
    archive.finish().unwrap();
}

/// A ring of five Ascend ranks, in which rank 0 sends ten times as slowly as the others.
fn ranks_with_a_slow_link(folder: &Path) {
    for rank in 0..5 {
        let home = folder.join(format!("host_{rank}_ascend_pt"));
        let results = home.join("ASCEND_PROFILER_OUTPUT");
        let time_ms = if rank == 0 { 3.0 } else { 0.3 };
        let link = json!({"Transport Type": "HCCS", "Transit Size(MB)": 2.0, "Transit Time(ms)": time_ms});
        let links = json!({format!("{rank}-{}", (rank + 1) % 5): link});
        let matrix = json!({"step1": {"collective": {"allreduce-total@1": links}}});
        let kernels = "Name,Start Time(us),Duration(us)\nMatMul,1000,4000\n";
        fs::create_dir_all(&results).unwrap();
        fs::write(home.join(format!("profiler_info_{rank}.json")), "{}").unwrap();
        fs::write(results.join("kernel_details.csv"), kernels).unwrap();
        fs::write(results.join("communication_matrix.json"), matrix.to_string()).unwrap();
    }
}

/// A division makes an Inf and a NaN, which reach the last operator unless they are clamped.
fn dump(folder: &Path, is_clamped: bool) {
    fn view(values: &[f32; 3], producer: OperatorId) -> TensorView<'_> {
        TensorView::new(values, &[3]).produced_by(producer)
    }
    let mut dumper = Dumper::new(Config::new(folder)).unwrap();
    let mut values = [1.0f32, 0.0, 0.0];
    let mut producer = dumper.record("Load", &[], &[TensorView::new(&values, &[3])]).unwrap();
    let mut apply = |name: &str, result: [f32; 3]| {
        let output = TensorView::new(&result, &[3]);
        producer = dumper.record(name, &[view(&values, producer)], &[output]).unwrap();
        values = result;
    };
    let quotients = if is_clamped { [2.0, 1.0, 1.0] } else { [1.0, f32::INFINITY, f32::NAN] };
    if is_clamped {
        apply("Clamp", [1.0; 3]);
    }
    apply("Div", quotients);
    apply("Add", quotients);
    dumper.finish().unwrap();
}

fn stacks_with_a_missing_frame(file: &Path) {
    let mut builder = GraphDebugInfoBuilder::new();
    builder.accumulate("f", "n", &vec![Frame::new("a.py", 1, "f")].into());
    fs::write(file, builder.build().to_bytes()).unwrap();
    // The message ends with the id of the trace's last frame.
    edit(file, |bytes| *bytes.last_mut().unwrap() = 1);
}
