//! Joins an iteration's tensors to the operators of its graph.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::file_name_of;
use super::graph::{Graph, Input};
use super::records::Record;
use crate::run::{Class, Feed, Operator, Slot};

const PARAMETER: &str = "Parameter";
/// How many nodes that only pass a tensor on are looked through for its producer.
const MAX_HOPS: usize = 64;

/// One execution of an operator.
struct Call<'a> {
    /// Its position among the graph's names.
    listed: Option<usize>,
    /// Its full name, or else that in its files.
    name: std::borrow::Cow<'a, str>,
    records: Vec<Record>,
}

/// Appends the operators of one graph's execution, in order.
pub(super) fn append(mut records: Vec<Record>, graph: &Graph, operators: &mut Vec<Operator>) {
    records.sort_by_key(|record| record.time);
    let names: Vec<&str> = match graph.order.is_empty() {
        true => graph.nodes.iter().map(|node| &*node.name).collect(),
        false => graph.order.iter().map(String::as_str).collect(),
    };
    let (parameters, mut calls): (Vec<_>, Vec<_>) = group(records).into_iter().partition(Call::is_parameter);
    find_in_graph(&mut calls, &names);
    // The list is the order to trust: times depend on how threads were scheduled. But they are the only
    // order of a loop, whose operators run several times.
    let listed: BTreeSet<_> = calls.iter().filter_map(|call| call.listed).collect();
    if listed.len() == calls.len() && !graph.order.is_empty() {
        let undumped = names.iter().enumerate().filter(|(at, _)| !listed.contains(at));
        calls.extend(undumped.map(|(at, &name)| Call {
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
        let node = graph.by_name.get(&*call.name).map(|&node| &graph.nodes[node]);
        let feeds: Vec<_> =
            node.iter().flat_map(|node| &node.inputs).map(|input| feed(input, graph, &producers)).collect();
        producers.insert(call.name.to_string(), operators.len());
        let mut operator =
            Operator { source: node.and_then(|node| node.source.clone()), ..call.into_operator(feeds) };
        if operator.class == Class::Parameter && graph.inputs.contains(&operator.kind) {
            operator.class = Class::GraphInput;
        }
        operators.push(operator);
    }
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

/// `Default/Add-op3` as `Default/Add` and 3.
fn split_number(name: &str) -> (&str, u64) {
    name.rsplit_once("-op").and_then(|(stem, number)| Some((stem, number.parse().ok()?))).unwrap_or((name, 0))
}

/// Gives calls their full names. Files are named after the whole scope or, in 2.0, its last part; and the
/// graph may have been numbered again after they were named, in the same order.
fn find_in_graph<'a>(calls: &mut [Call<'a>], names: &[&'a str]) {
    let mut listed: FxHashMap<String, Vec<(u64, usize)>> = FxHashMap::default();
    for (at, name) in names.iter().enumerate() {
        let (stem, number) = split_number(name);
        for spelling in BTreeSet::from([stem, stem.rsplit('/').next().unwrap_or(stem)]) {
            listed.entry(file_name_of(spelling)).or_default().push((number, at));
        }
    }
    let mut dumped: FxHashMap<String, Vec<(u64, usize)>> = FxHashMap::default();
    for (at, call) in calls.iter().enumerate() {
        let (stem, number) = split_number(&call.name);
        dumped.entry(file_name_of(stem)).or_default().push((number, at));
    }
    for (stem, dumped) in dumped {
        let Some(listed) = listed.get_mut(&stem) else { continue };
        listed.sort_unstable();
        let numbers: Vec<_> =
            dumped.iter().map(|&(number, _)| number).collect::<BTreeSet<_>>().into_iter().collect();
        let shifted = |shift: u64| -> Option<Vec<usize>> {
            numbers
                .iter()
                .map(|number| {
                    listed.binary_search_by_key(&number.checked_add(shift)?, |&(number, _)| number).ok()
                })
                .collect()
        };
        let in_turn = (numbers.len() == listed.len()).then(|| (0..listed.len()).collect());
        let Some(partners) = in_turn.or_else(|| shifted(0)).or_else(|| shifted(listed[0].0)) else {
            continue;
        };
        for (number, call) in dumped {
            let at = listed[partners[numbers.partition_point(|&other| other < number)]].1;
            (calls[call].listed, calls[call].name) = (Some(at), names[at].into());
        }
    }
}

fn feed<'a>(mut input: &'a Input, graph: &'a Graph, producers: &FxHashMap<String, usize>) -> Feed {
    for _ in 0..MAX_HOPS {
        let node = match input {
            Input::Node(node) => &graph.nodes[*node],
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
        Operator { name, scope, kind, class, source: None, slots: slots.collect(), feeds }
    }
}
