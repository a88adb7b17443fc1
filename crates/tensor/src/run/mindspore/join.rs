//! Joins an iteration's tensors to the operators of its graph.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::file_name_of;
use super::graph::Graph;
use super::ir::{Input, Ir};
use super::numbering::{full_names, split_number};
use super::records::Record;
use crate::Problem;
use crate::run::{Class, Feed, Operator, Slot};

const PARAMETER: &str = "Parameter";
/// How many nodes that only pass a tensor on are looked through for its producer.
const MAX_HOPS: usize = 64;

/// One execution of an operator.
struct Call<'a> {
    /// Its position in the order list.
    listed: Option<usize>,
    /// Its full name, or else that in its files.
    name: std::borrow::Cow<'a, str>,
    records: Vec<Record>,
}

/// Appends the operators of one graph's execution, in order. Gives a problem if its list is incomplete.
pub(super) fn append(
    mut records: Vec<Record>,
    graph: &Graph,
    operators: &mut Vec<Operator>,
) -> Option<Problem> {
    let ir = &graph.ir;
    records.sort_by_key(|record| record.time);
    let (parameters, mut calls): (Vec<_>, Vec<_>) = group(records).into_iter().partition(Call::is_parameter);
    let file_names: Vec<_> = calls.iter().map(|call| &*call.name).collect();
    let full_names = full_names(&file_names, graph);
    let positions: FxHashMap<_, _> = graph.order.iter().map(String::as_str).zip(0..).collect();
    for (call, name) in calls.iter_mut().zip(full_names) {
        if let Some(name) = name {
            (call.listed, call.name) = (positions.get(name).copied(), name.into());
        }
    }
    let unlisted = calls.iter().find(|call| call.listed.is_none() && !graph.order.is_empty());
    let problem = unlisted.map(|call| graph.lacks(&call.name));
    // The list is the order to trust: times depend on how threads were scheduled. But they are the only
    // order of a loop, whose operators run several times.
    let listed: BTreeSet<_> = calls.iter().filter_map(|call| call.listed).collect();
    if listed.len() == calls.len() && !graph.order.is_empty() {
        let undumped = graph.order.iter().enumerate().filter(|(at, _)| !listed.contains(at));
        calls.extend(undumped.map(|(at, name)| Call {
            listed: Some(at),
            name: name.into(),
            records: Vec::new(),
        }));
        calls.sort_by_key(|call| call.listed);
    }
    // Parameters are written last, with the values that the step gave them.
    let first = operators.len();
    let mut producers: FxHashMap<String, usize> = FxHashMap::default();
    producers.extend(
        parameters.iter().zip(first + calls.len()..).map(|(call, at)| (file_name_of(&call.name), at)),
    );
    for call in calls.into_iter().chain(parameters) {
        let node = ir.by_name.get(&*call.name).map(|&node| &ir.nodes[node]);
        let feeds: Vec<_> =
            node.iter().flat_map(|node| &node.inputs).map(|input| feed(input, ir, &producers)).collect();
        producers.insert(call.name.to_string(), operators.len());
        let mut operator =
            Operator { source: node.and_then(|node| node.source.clone()), ..call.into_operator(feeds) };
        if operator.class == Class::Parameter && ir.inputs.contains(&operator.kind) {
            operator.class = Class::GraphInput;
        }
        operators.push(operator);
    }
    problem
}

/// Gathers records, which are in order of time, into calls. A slot that comes again starts a new call.
fn group(records: Vec<Record>) -> Vec<Call<'static>> {
    let mut calls: Vec<Call<'_>> = Vec::new();
    let mut latest: FxHashMap<String, usize> = FxHashMap::default();
    for record in records {
        let is_free = |&&at: &&usize| {
            calls[at]
                .records
                .iter()
                .all(|other| (other.is_output, other.slot) != (record.is_output, record.slot))
        };
        let at = latest.get(&record.name).filter(is_free).copied().unwrap_or_else(|| {
            latest.insert(record.name.clone(), calls.len());
            calls.push(Call { listed: None, name: record.name.clone().into(), records: Vec::new() });
            calls.len() - 1
        });
        calls[at].records.push(record);
    }
    calls
}

fn feed<'a>(mut input: &'a Input, ir: &'a Ir, producers: &FxHashMap<String, usize>) -> Feed {
    for _ in 0..MAX_HOPS {
        let node = match input {
            Input::Node(node) => &ir.nodes[*node],
            Input::Parameter(name) => {
                return producers.get(&file_name_of(name)).map_or(Feed::Unknown, |&at| Feed::Operator(at));
            }
            Input::Constant => return Feed::Argument,
            Input::Unknown => break,
        };
        let only_passes_on =
            ["Load", "Depend", "TupleGetItem", "Reshape", "ExpandDims", "Squeeze", "Flatten"]
                .contains(&&*node.kind);
        match (producers.get(&node.name), node.inputs.first()) {
            (Some(&at), _) => return Feed::Operator(at),
            (None, Some(first)) if only_passes_on => input = first,
            _ => break,
        }
    }
    Feed::Unknown
}

impl Call<'_> {
    fn is_parameter(&self) -> bool {
        self.records.first().is_some_and(|record| record.kind == PARAMETER)
    }

    fn into_operator(mut self, feeds: Vec<Feed>) -> Operator {
        let stem = split_number(&self.name).0;
        let (name, scope, kind, class) = if self.is_parameter() {
            (
                format!("{PARAMETER}.{}", self.name).into(),
                String::new(),
                file_name_of(&self.name),
                Class::Parameter,
            )
        } else {
            let from_files = || {
                self.records.first().map_or(("", stem), |record| {
                    (stem.strip_suffix(&*record.kind).unwrap_or(stem), &record.kind)
                })
            };
            let (scope, kind) = stem.rsplit_once('/').unwrap_or_else(from_files);
            (
                self.name.as_ref().into(),
                file_name_of(scope).trim_end_matches('_').into(),
                kind.into(),
                Class::of_call(kind),
            )
        };
        self.records.sort_by_key(|record| (record.is_output, record.slot));
        let slots = self.records.into_iter().map(|Record { is_output, slot, value, .. }| Slot {
            name: format!("{}.{slot}", if is_output { "output" } else { "input" }).into(),
            feed: (!is_output).then(|| feeds.get(slot).copied().unwrap_or(Feed::Unknown)),
            value,
        });
        Operator { name, scope, kind, class, source: None, slots: slots.collect(), feeds, values: None }
    }
}
