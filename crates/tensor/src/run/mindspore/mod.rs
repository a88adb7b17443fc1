//! MindSpore's graph dumps: `rank_<n>/<net>/<graph>/<iteration>/`, with the graphs beside `<net>`.

mod graph;
mod ir;
mod join;
mod numbering;
mod records;
mod statistics;

use std::collections::BTreeMap;
use std::path::PathBuf;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::plain::Loose;
use super::walk::{Folder, Tree};
use super::{Found, Options, Step};
use graph::Graph;
pub(crate) use graph::{ir_path, order_path};
pub(crate) use ir::FINAL_NAMES;
use records::Record;

pub(crate) const MAPPING_FILE: &str = "mapping.csv";
pub(crate) const STATISTIC_FILE: &str = "statistic.csv";

/// An operator's or parameter's name as it is spelt in a file's.
pub(crate) fn file_name_of(name: &str) -> String {
    name.replace(['/', '\\', '.'], "_")
}

/// A rank's folder and a graph's number.
type GraphId = (PathBuf, String);

/// One graph's execution in one step.
struct Execution {
    step: Step,
    graph: Option<GraphId>,
    records: Vec<Record>,
}

/// Adds the steps in `folders`, and gives the tensor files that belong to none.
pub(super) fn read(tree: &Tree, folders: &[&Folder], options: &Options, found: &mut Found) -> Vec<Loose> {
    let listed = folders.par_iter().filter_map(|folder| {
        let (step, graph) = locate(tree, folder);
        if graph.is_some() && !options.selects(&step) {
            return None;
        }
        let mut problems = Vec::new();
        let (records, loose) = records::read(folder, &mut problems);
        Some((Execution { step, graph, records }, loose, problems))
    });
    let (mut executions, mut all_loose) = (Vec::new(), Vec::new());
    for (execution, loose, problems) in listed.collect::<Vec<_>>() {
        executions.extend(Some(execution).filter(|execution| !execution.records.is_empty()));
        all_loose.extend(loose);
        found.problems.extend(problems);
    }

    let mut graphs: BTreeMap<_, (Graph, Vec<_>)> = executions
        .iter()
        .filter_map(|execution| Some((execution.graph.clone()?, Default::default())))
        .collect();
    graphs
        .par_iter_mut()
        .for_each(|((rank, id), (graph, problems))| *graph = Graph::read(rank, id, problems));
    found.problems.extend(graphs.values_mut().flat_map(|(_, problems)| problems.drain(..)));

    // The graphs of one step run one after another.
    executions.sort_by_cached_key(|execution| execution.records.iter().map(|record| record.time).min());
    executions.sort_by(|left, right| left.step.order().cmp(&right.step.order()));
    let no_graph = Graph::default();
    let steps = executions.par_chunk_by_mut(|left, right| left.step.order() == right.step.order()).map(
        |executions| {
            let (mut step, mut problems) = (std::mem::take(&mut executions[0].step), Vec::new());
            for Execution { graph, records, .. } in executions {
                let graph =
                    graph.as_ref().filter(|_| !step.is_constants).map_or(&no_graph, |id| &graphs[id].0);
                problems.extend(join::append(std::mem::take(records), graph, &mut step.operators));
            }
            (step, problems)
        },
    );
    let (steps, problems): (Vec<_>, Vec<_>) = steps.unzip();
    found.steps.extend(steps);
    // Each iteration of a graph finds the same.
    let mut seen = FxHashSet::default();
    found.problems.extend(problems.into_iter().flatten().filter(|problem| seen.insert(problem.text.clone())));
    all_loose
}

/// The step and the graph that a folder's place in the layout gives it.
fn locate(tree: &Tree, folder: &Folder) -> (Step, Option<GraphId>) {
    let path = tree.canonical.join(&folder.relative);
    let in_layout = || {
        let name = |levels| path.ancestors().nth(levels)?.file_name()?.to_str();
        let (iteration, is_constants) = (name(0)?.parse().ok(), name(0)? == "constants");
        let graph =
            name(1).filter(|graph| graph.parse::<u64>().is_ok() && (iteration.is_some() || is_constants))?;
        let rank = name(3)?.strip_prefix("rank_").and_then(|rank| rank.parse().ok());
        let step = Step {
            folder: folder.label(if rank.is_some() { 4 } else { 3 }),
            rank,
            iteration,
            is_constants,
            ..Step::default()
        };
        Some((step, Some((path.ancestors().nth(3)?.into(), graph.into()))))
    };
    in_layout().unwrap_or_else(|| (Step { folder: folder.label(0), ..Step::default() }, None))
}
