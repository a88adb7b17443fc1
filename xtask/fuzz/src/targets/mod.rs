//! The targets, in a file for each family of formats.

mod ascend;
mod chrome;
mod dataset;
mod flight_recorder;
mod otf2;
mod profilers;
mod stack;
mod tensor;

use std::path::Path;

use proftool_analysis::ProfileOptions;
use proftool_trace::{Problems, Selection, Spill};

use crate::{Outcome, Target};

/// Every target.
pub const TARGETS: &[Target] = &[
    otf2::ANCHOR,
    otf2::DEFINITIONS,
    otf2::EVENTS,
    chrome::TRACE_JSON,
    ascend::AICPU,
    ascend::HWTS,
    ascend::STEP_TRACE,
    ascend::FRAMEWORK,
    ascend::HCCL,
    ascend::TABLES,
    tensor::NPY,
    tensor::PT,
    tensor::GRAPH_TEXT,
    tensor::DUMP_TABLES,
    stack::DEBUG_INFO,
    dataset::MANIFEST,
    dataset::TABLES,
    flight_recorder::DUMPS,
    profilers::NSIGHT,
    profilers::XPLANE,
    profilers::CUBE,
];

/// Opens a trace. Whatever opens must give a summary, a call tree and a critical path.
fn analyse(path: &Path) -> Outcome<Problems> {
    let trace = proftool_parsers::open(&[path], &Default::default(), &|_, _| {})?;
    let (all, spill) = (Selection::default(), Spill::new(u64::MAX));
    let summary = proftool_analysis::summary(&*trace, &all, &spill, &|_, _| {}).expect("a summary");
    let mut with_tree = ProfileOptions::default();
    with_tree.has_tree = true;
    proftool_analysis::profile(&*trace, &all, &with_tree, &|_, _| {}).expect("a call tree");
    if trace.definitions().require_events().is_ok() {
        proftool_analysis::critical_path(&*trace, &all, &spill, &|_, _| {}).expect("a critical path");
    }
    Ok(summary.problems)
}
