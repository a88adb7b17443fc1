//! What `proftool.torch.record` writes: `step<n>/rank<n>/operators.jsonl`, with a line for each operator.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::Value as Json;

use super::text::{lines, read_text};
use super::walk::Folder;
use super::{Class, Feed, Found, Operator, Options, Slot, SourceLine, Step, Value, Values};
use crate::dtype::element_count;
use crate::{Cause, Problem, ProblemKind, Stats, Summary};

pub(super) const INDEX_FILE: &str = "operators.jsonl";
pub(super) const DATA_FOLDER: &str = "tensors";
const VERSION: u32 = 1;

/// The first line.
#[derive(Deserialize)]
struct Header {
    proftool_recording: u32,
    #[serde(default)]
    rank: u32,
    #[serde(default)]
    ranks: u32,
    #[serde(default)]
    step: u64,
}

/// Any later line.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Call {
    /// The last line has only this.
    end: bool,
    id: u64,
    op: String,
    module: String,
    /// The node of the autograd graph that ran it, in the backward pass.
    node: String,
    is_collective: bool,
    file: Option<String>,
    line: u32,
    code: String,
    inputs: Vec<Argument>,
    outputs: Vec<Argument>,
}

/// A tensor, which has a shape, or else a `value`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Argument {
    name: String,
    value: Json,
    /// The `id` of the call that made it.
    from: Option<u64>,
    parameter: Option<String>,
    /// The name of its file, if its elements were saved.
    saved: Option<String>,
    dtype: String,
    shape: Option<Vec<u64>>,
    /// NaNs, and positive and negative infinities.
    non_finite: Option<[u64; 3]>,
    /// The least, the greatest and the mean of the finite elements, and their norm.
    finite: [Option<f64>; 4],
}

pub(super) fn read(folders: &[&Folder], options: &Options, found: &mut Found) {
    let read = folders.par_iter().map(|folder| {
        let mut problems = Vec::new();
        let step = read_step(folder, options, &mut problems);
        (
            step.map_err(|cause| problems.push((&cause.at(&folder.path.join(INDEX_FILE))).into())).ok(),
            problems,
        )
    });
    let mut rank_counts: BTreeMap<_, (u32, u32)> = BTreeMap::new();
    for ((step, problems), folder) in read.collect::<Vec<_>>().into_iter().zip(folders) {
        found.problems.extend(problems);
        let Some((step, ranks)) = step else { continue };
        // The folder of one rank, or a choice of ranks, is meant to lack the others.
        if !folder.relative.as_os_str().is_empty() && options.ranks.is_empty() && options.selects(&step) {
            rank_counts.entry(folder.path.parent()).or_insert((0, ranks)).0 += 1;
        }
        found.steps.push(step);
    }
    for (folder, (present, ranks)) in rank_counts.into_iter().filter(|(_, (present, ranks))| present < ranks)
    {
        let text = format!(
            "{}: has {present} of the job's {ranks} ranks",
            folder.unwrap_or(Path::new("")).display()
        );
        found.problems.push(Problem { kind: ProblemKind::UnmatchedStep, text });
    }
}

/// Also gives the number of ranks in the job.
fn read_step(folder: &Folder, options: &Options, problems: &mut Vec<Problem>) -> Result<(Step, u32), Cause> {
    let path = folder.path.join(INDEX_FILE);
    let text = read_text(&path)?;
    let mut lines = lines(&text).zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let invalid = |number: u64, error: serde_json::Error| {
        Cause::malformed(format!("line {number}: {}", error.to_string().replace(" at line 1 ", " at ")))
    };
    let (first, number) = lines.next().ok_or_else(|| Cause::malformed("the file is empty"))?;
    let Header { proftool_recording: version, rank, ranks, step } =
        serde_json::from_str(first).map_err(|error| invalid(number, error))?;
    if version != VERSION {
        return Err(Cause::malformed(format!("a recording of version {version} needs a later proftool")));
    }
    let mut step =
        Step { folder: folder.label(2), rank: Some(rank), iteration: Some(step), ..Step::default() };
    if !options.selects(&step) {
        return Ok((step, ranks));
    }
    let data = folder.path.join(DATA_FOLDER);
    let mut builder = Builder { data: Some(&*data).filter(|data| data.is_dir()), ..Builder::default() };
    let mut is_whole = false;
    let mut damage = None;
    for (line, number) in lines {
        match serde_json::from_str::<Call>(line.trim_end()) {
            Ok(call) if call.end => is_whole = true,
            Ok(call) => builder.add(call),
            Err(error) => _ = damage.get_or_insert(invalid(number, error)),
        }
    }
    let cut = (!is_whole).then(|| Cause::malformed("cut short: the job ended before the step did"));
    problems.extend(cut.or(damage).map(|cause| (&cause.at(&path)).into()));
    if builder.lacks_data {
        problems.push(Problem::metadata(&data, "missing, so the recorded statistics are used instead"));
    }
    step.operators = builder.operators;
    Ok((step, ranks))
}

#[derive(Default)]
struct Builder<'a> {
    data: Option<&'a Path>,
    lacks_data: bool,
    operators: Vec<Operator>,
    by_id: FxHashMap<u64, usize>,
    parameters: FxHashMap<String, usize>,
    /// How often each operator has run in each module.
    counts: FxHashMap<String, u64>,
    sources: FxHashSet<Arc<SourceLine>>,
}

impl Builder<'_> {
    fn add(&mut self, call: Call) {
        let scope = [&*call.module, &call.node]
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("/");
        let name = if scope.is_empty() { call.op.clone() } else { format!("{scope}/{}", call.op) };
        let count = self.counts.entry(name.clone()).and_modify(|count| *count += 1).or_default();
        let name = format!("{name}.{count}").into();
        let hash = |inputs: &mut dyn Iterator<Item = &Argument>| {
            inputs.map(Argument::hash).reduce(|all, next| FxBuildHasher.hash_one((all, next)))
        };
        let values = Values {
            inputs: hash(&mut call.inputs.iter()).unwrap_or(0),
            weights: hash(&mut call.inputs.iter().filter(|input| input.parameter.is_some())),
            output: call.outputs.iter().find_map(Argument::summary),
        };
        let mut slots = Vec::with_capacity(call.inputs.len() + call.outputs.len());
        for input in &call.inputs {
            let feed = Some(self.feed(input));
            slots.push(Slot { name: format!("input.{}", input.name).into(), feed, value: self.value(input) });
        }
        for output in &call.outputs {
            slots.push(Slot {
                name: format!("output.{}", output.name).into(),
                feed: None,
                value: self.value(output),
            });
        }
        let source = call.file.map(|file| {
            let source = Arc::new(SourceLine::new(&file, call.line, &call.code));
            self.sources.get(&source).cloned().unwrap_or_else(|| {
                self.sources.insert(Arc::clone(&source));
                source
            })
        });
        self.by_id.insert(call.id, self.operators.len());
        self.operators.push(Operator {
            name,
            scope,
            kind: call.op,
            class: if call.is_collective { Class::Communication } else { Class::Call },
            source,
            feeds: slots.iter().filter_map(|slot| slot.feed).chain([Feed::Argument]).collect(),
            slots,
            values: Some(values.into()),
        });
    }

    fn feed(&mut self, input: &Argument) -> Feed {
        match (input.from.and_then(|id| self.by_id.get(&id)), &input.parameter) {
            _ if input.shape.is_none() => Feed::Argument,
            (Some(&producer), _) => Feed::Operator(producer),
            (None, None) => Feed::Unknown,
            (None, Some(name)) => Feed::Operator(*self.parameters.entry(name.clone()).or_insert_with(|| {
                self.operators.push(Operator {
                    name: name.as_str().into(),
                    scope: name.clone(),
                    class: Class::Parameter,
                    values: Some(Values { inputs: input.hash(), ..Values::default() }.into()),
                    ..Operator::default()
                });
                self.operators.len() - 1
            })),
        }
    }

    fn value(&mut self, argument: &Argument) -> Value {
        let Some(summary) = argument.summary() else {
            // JSON has no numbers for these, so they are written as text.
            let non_finite = argument.value.as_str().filter(|text| ["nan", "inf", "-inf"].contains(text));
            let number = argument.value.as_f64().or_else(|| non_finite?.parse().ok());
            return Value::of_argument(&argument.value, number);
        };
        // Only the last part of the name is used, so that the index cannot point outside the recording.
        let file = argument.saved.as_deref().and_then(|name| Path::new(name).file_name());
        self.lacks_data |= file.is_some() && self.data.is_none();
        self.data.zip(file).map_or_else(
            || Value::Recorded(summary.into()),
            |(data, file)| Value::File(data.join(file).into()),
        )
    }
}

impl Argument {
    fn summary(&self) -> Option<Summary> {
        let shape = self.shape.clone()?;
        let [nan, pos_inf, neg_inf] = self.non_finite.map_or([None; 3], |counts| counts.map(Some));
        let ([min, max, mean, l2], count) = (self.finite, element_count(&shape, 1).unwrap_or(u64::MAX));
        let stats = Stats { count, nan, pos_inf, neg_inf, min, max, mean, l2, ..Stats::default() };
        Some(Summary { dtype: self.dtype.parse().ok(), shape, stats, ..Summary::default() })
    }

    fn hash(&self) -> u64 {
        let finite = self.finite.map(|measure| measure.map(f64::to_bits));
        FxBuildHasher.hash_one((&self.value, &self.shape, self.non_finite, finite))
    }
}
