//! msprobe's dumps: `step<n>/<rank<n> or proc<pid>>/dump.json`, with stacks and modules beside it.

mod buffers;
mod json;
mod values;

use std::sync::Arc;

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::source::is_user_file;
use super::walk::{Folder, Tree};
use super::{Class, Feed, Found, Operator, Options, SourceLine, Step, Value};
use crate::{Cause, Problem, Summary};

pub(super) const INDEX_FILE: &str = "dump.json";
/// The index names this folder too, but by a path that goes stale when the dump is moved.
pub(super) const DATA_FOLDER: &str = "dump_tensor_data";
/// Eight kinds of call run in the order of the alphabet once in 8! = 40,320 times.
const KINDS_NOT_SORTED_BY_CHANCE: usize = 8;

#[derive(Deserialize)]
struct Index {
    /// The calls, in the order in which they ran.
    data: IndexMap<String, Json>,
}

pub(super) fn read(tree: &Tree, folders: &[&Folder], options: &Options, found: &mut Found) {
    let number = |path: &std::path::Path, prefix| {
        path.file_name()?.to_str()?.strip_prefix(prefix)?.parse::<u64>().ok()
    };
    let steps = folders.par_iter().filter_map(|folder| {
        let path = tree.canonical.join(&folder.relative);
        let iteration = path.parent().and_then(|parent| number(parent, "step"));
        // Processes without ranks are told apart by the order of their ids.
        let by_process = number(&path, "proc").and_then(|process| {
            let siblings = folders.iter().filter(|other| other.relative.parent() == folder.relative.parent());
            let processes: Vec<_> = siblings.filter_map(|other| number(&other.relative, "proc")).collect();
            (processes.len() > 1).then(|| processes.iter().filter(|&&other| other < process).count() as u64)
        });
        let rank = number(&path, "rank").or(by_process).and_then(|rank| rank.try_into().ok());
        let levels = if iteration.is_some() {
            2
        } else {
            usize::from(rank.is_some() || number(&path, "proc").is_some())
        };
        let mut step = Step { folder: folder.label(levels), rank, iteration, ..Step::default() };
        let mut problems = Vec::new();
        if !options.selects(&step) {
            return None;
        }
        match operators(folder, &mut problems) {
            Ok(operators) => step.operators = operators,
            Err(cause) => problems.push((&cause.at(&folder.path.join(INDEX_FILE))).into()),
        }
        Some((step, problems))
    });
    for (step, problems) in steps.collect::<Vec<_>>() {
        found.steps.push(step);
        found.problems.extend(problems);
    }
}

fn operators(folder: &Folder, problems: &mut Vec<Problem>) -> Result<Vec<Operator>, Cause> {
    let index = folder.path.join(INDEX_FILE);
    let Index { data: calls } = json::read(&index)?;
    if is_resorted(&calls) {
        problems
            .push(Problem::metadata(&index, "its keys have been sorted, so the order of the calls is lost"));
    }
    let sources = sources(optional(folder, "stack.json", problems));
    let parents: FxHashMap<String, Json> = optional(folder, "construct.json", problems);
    let data = folder.path.join(DATA_FOLDER);
    // A tensor dump is often shared without its bulk, and still has the statistics.
    let has_data = data.is_dir();
    let mut lacks_data = false;
    let mut producers = FxHashMap::default();
    let mut operators = Vec::with_capacity(calls.len());
    for (name, call) in calls {
        let kind = without_count(&name);
        let mut slots = Vec::new();
        let (described, shapeless) = values::slots(&call, &data);
        for tensor in shapeless {
            let cause = Cause::malformed(format!("the shape of {tensor} is not a list of lengths"));
            problems.push((&cause.in_member(&index, &name)).into());
        }
        for (mut slot, summary) in described {
            match (slot.feed, summary.as_ref().and_then(fingerprint)) {
                (Some(_), Some(print)) => {
                    slot.feed = Some(
                        producers.get(&print).map_or(Feed::Unknown, |&producer| Feed::Operator(producer)),
                    )
                }
                // A module returns what its last call did, and the call is the better answer.
                (None, Some(print)) if is_module(&name) => {
                    producers.entry(print).or_insert(operators.len());
                }
                (None, Some(print)) => _ = producers.insert(print, operators.len()),
                _ => {}
            }
            if let (Value::File(_), Some(summary), false) = (&slot.value, summary, has_data) {
                (slot.value, lacks_data) = (Value::Recorded(summary.into()), true);
            }
            slots.push(slot);
        }
        if !is_module(&kind) {
            slots.retain(|slot| !buffers::may_hold_anything(&kind, slot));
        }
        let forward = name.replace(".backward", ".forward").replace(".parameters_grad", ".forward");
        let parent = parents.get(&name).and_then(|parent| parent.as_str().or_else(|| parent[0].as_str()));
        operators.push(Operator {
            scope: parent.filter(|_| !is_module(&name)).map(without_count).unwrap_or_default(),
            class: Class::of_call(&kind),
            kind,
            source: sources.get(&name).or_else(|| sources.get(&forward)).cloned(),
            name: name.into(),
            feeds: Vec::new(),
            slots,
            values: None,
        });
    }
    if lacks_data {
        problems.push(Problem::metadata(&data, "missing, so the statistics in dump.json are used instead"));
    }
    Ok(operators)
}

/// Whether a tool has sorted the keys of the index.
fn is_resorted(calls: &IndexMap<String, Json>) -> bool {
    let kinds = || Vec::from_iter(calls.keys().map(|name| without_count(name))).chunk_by(String::eq).count();
    calls.keys().is_sorted() && kinds() >= KINDS_NOT_SORTED_BY_CHANCE
}

fn optional<T: DeserializeOwned + Default>(folder: &Folder, name: &str, problems: &mut Vec<Problem>) -> T {
    let path = folder.path.join(name);
    let content = folder
        .has(name)
        .then(|| json::read(&path).map_err(|cause| problems.push(Problem::metadata(&path, cause))).ok());
    content.flatten().unwrap_or_default()
}

/// The dump has no data flow, but an input with the very statistics of an earlier output is that output.
fn fingerprint(Summary { shape, stats, .. }: &Summary) -> Option<(Vec<u64>, [u64; 4])> {
    let measures = [stats.min?, stats.max?, stats.mean?, stats.l2?];
    (measures.iter().all(|measure| measure.is_finite()) && stats.l2 != Some(0.0))
        .then(|| (shape.clone(), measures.map(f64::to_bits)))
}

pub(super) fn is_module(name: &str) -> bool {
    name.starts_with("Module.") || name.starts_with("Cell.")
}

/// `Torch.sqrt.3.forward` or `Module.fc.Linear.forward.3` without the 3, which counts calls.
fn without_count(name: &str) -> String {
    let mut parts: Vec<_> = name.split('.').collect();
    let count = (parts.len().saturating_sub(2)..parts.len()).rfind(|&at| parts[at].parse::<u64>().is_ok());
    count.map(|at| parts.remove(at));
    parts.join(".")
}

/// The user's line for each call. An entry is `[[names], [frames]]`, or in older dumps a name's frames.
fn sources(stacks: FxHashMap<String, Json>) -> FxHashMap<String, Arc<SourceLine>> {
    fn texts(json: &Json) -> impl Iterator<Item = &str> {
        json.as_array().into_iter().flatten().filter_map(Json::as_str)
    }
    let mut sources = FxHashMap::default();
    for (key, entry) in &stacks {
        let (names, frames) = if entry[0].is_array() {
            (texts(&entry[0]).collect(), &entry[1])
        } else {
            (vec![key.as_str()], entry)
        };
        let frames = || texts(frames).filter_map(frame);
        if let Some(source) =
            frames().find(|frame| is_user_file(&frame.path)).or_else(|| frames().next()).map(Arc::new)
        {
            sources.extend(names.into_iter().map(|name| (name.to_owned(), Arc::clone(&source))));
        }
    }
    sources
}

/// Reads `File <path>, line <n>, in <function>, \n <text>`.
fn frame(text: &str) -> Option<SourceLine> {
    let (place, code) = text.split_once('\n').unwrap_or((text, ""));
    let (path, rest) = place.strip_prefix("File ")?.rsplit_once(", line ")?;
    Some(SourceLine::new(path.trim_matches('"'), rest.split(',').next()?.trim().parse().ok()?, code))
}
