//! Which operator of the graph a file's name means.
//!
//! MindSpore 2.0 has one counter for the graph, and a file has its operator's number. 2.10 counts each scope
//! and type apart, and counts again after it has written the graph, this time in the order of the graph's
//! text. So the files of `Mul-op2` can be those of the graph's `Mul-op4`.

use rustc_hash::{FxHashMap, FxHashSet};

use super::file_name_of;
use super::graph::Graph;

/// `Default/Add-op3` as `Default/Add` and 3.
pub(super) fn split_number(name: &str) -> (&str, u64) {
    name.rsplit_once("-op").and_then(|(stem, number)| Some((stem, number.parse().ok()?))).unwrap_or((name, 0))
}

/// The full name for each of `file_names`, which are in order of time.
pub(super) fn full_names<'a>(file_names: &[&str], graph: &'a Graph) -> Vec<Option<&'a str>> {
    let in_text = graph.ir.nodes.iter().map(|node| &node.name).filter(|name| name.contains("-op"));
    let only_listed = graph.order.iter().filter(|name| !graph.ir.by_name.contains_key(*name));
    let (mut nodes, mut numbers) = (FxHashMap::<_, Vec<_>>::default(), FxHashSet::default());
    let mut has_one_counter = true;
    for name in in_text.chain(only_listed) {
        let (stem, number) = split_number(name);
        has_one_counter &= numbers.insert(number);
        // Files are named after the whole scope or, in 2.0, its last part.
        for spelling in [stem].into_iter().chain(stem.rsplit_once('/').map(|(_, last)| last)) {
            nodes.entry(file_name_of(spelling)).or_default().push((number, name.as_str()));
        }
    }
    let mut files = FxHashMap::<_, Vec<_>>::default();
    for (at, name) in file_names.iter().enumerate() {
        let (stem, number) = split_number(name);
        files.entry(file_name_of(stem)).or_default().push((number, at));
    }

    let mut names = vec![None; file_names.len()];
    for (stem, files) in files {
        let Some(nodes) = nodes.get(&stem) else { continue };
        let mut by_number: FxHashMap<_, _> = nodes.iter().copied().collect();
        let are_found = files.iter().all(|(number, _)| by_number.contains_key(number));
        if !(graph.ir.has_final_names || has_one_counter && are_found) {
            let numbers = files.iter().map(|&(number, _)| number);
            by_number = recounted(nodes, numbers, !graph.ir.nodes.is_empty());
        }
        files.into_iter().for_each(|(number, at)| names[at] = by_number.get(&number).copied());
    }
    names
}

/// The nodes of one scope and type by the `numbers` in their files.
fn recounted<'a>(
    nodes: &[(u64, &'a str)],
    numbers: impl Iterator<Item = u64>,
    has_text: bool,
) -> FxHashMap<u64, &'a str> {
    let mut seen = FxHashSet::default();
    let mut numbers: Vec<_> = numbers.filter(|&number| seen.insert(number)).collect();
    let names = nodes.iter().map(|&(_, name)| name);
    if numbers.len() == nodes.len() {
        // Without the text the nodes are in the order list's order, and time is the nearest thing to that.
        if has_text {
            numbers.sort_unstable();
        }
        return numbers.into_iter().zip(names).collect();
    }
    // Only some were dumped. Both counts start at 0, or go on from an earlier graph's.
    let starts_at_0 = numbers.iter().all(|&number| number < nodes.len() as u64);
    let first = nodes.iter().map(|&(number, _)| number).min().filter(|_| !starts_at_0).unwrap_or(0);
    (first..=u64::MAX).zip(names).collect()
}
