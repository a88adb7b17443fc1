//! Pairs the operators of two recordings, as a text diff pairs lines.
//!
//! A module that is added to a `Sequential` renames all that follow, so names alone mislead. The surest likeness
//! pairs what it can, and each gap between those pairs is then done in the same way. Operators that are merely of
//! one type stay without partners: a rewritten formula has other intermediate values, and is no fault for that.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::run::Operator;

/// From the surest to the loosest: the same inputs, weights, place in the model, and text of the line.
const LIKENESSES: [fn(&Operator) -> Option<u64>; 4] = [
    |it| Some(FxBuildHasher.hash_one((&it.kind, it.values.as_ref()?.inputs))),
    |it| Some(FxBuildHasher.hash_one((&it.kind, it.values.as_ref()?.weights?))),
    |it| Some(FxBuildHasher.hash_one(place(it))),
    |it| Some(FxBuildHasher.hash_one((&it.kind, code(it)?, shape(it)))),
];

fn code(operator: &Operator) -> Option<&str> {
    operator.source.as_ref().map(|source| &*source.code)
}

fn place(operator: &Operator) -> (&str, &str, Option<&str>) {
    (&operator.scope, &operator.kind, code(operator))
}

fn shape(operator: &Operator) -> Option<&[u64]> {
    Some(&operator.values.as_ref()?.output.as_ref()?.shape)
}

/// For each new operator, its partner in the base.
pub(super) fn partners(base: &[Operator], new: &[Operator]) -> Vec<Option<usize>> {
    let mut partners = vec![None; new.len()];
    let mut gaps = vec![[0..base.len(), 0..new.len()]];
    while let Some([mut in_base, mut in_new]) = gaps.pop() {
        while !in_base.is_empty()
            && !in_new.is_empty()
            && place(&base[in_base.start]) == place(&new[in_new.start])
        {
            partners[in_new.start] = Some(in_base.start);
            (in_base.start, in_new.start) = (in_base.start + 1, in_new.start + 1);
        }
        if in_base.is_empty() || in_new.is_empty() {
            continue;
        }
        let sides = [(base, in_base.clone()), (new, in_new.clone())];
        let Some(pairs) =
            LIKENESSES.iter().map(|&likeness| alike(&sides, likeness)).find(|it| !it.is_empty())
        else {
            continue;
        };
        for [base, new] in in_order(pairs) {
            partners[new] = Some(base);
            gaps.push([in_base.start..base, in_new.start..new]);
            (in_base.start, in_new.start) = (base + 1, new + 1);
        }
        gaps.push([in_base, in_new]);
    }
    // Nothing later would show whether two different endings give the same result.
    if let (Some(None), Some(base_last), Some(new_last)) = (partners.last(), base.last(), new.last())
        && !partners.contains(&Some(base.len() - 1))
        && shape(base_last) == shape(new_last)
    {
        partners[new.len() - 1] = Some(base.len() - 1);
    }
    partners
}

/// Like operators pair up in order, if both sides have as many of them.
fn alike(
    sides: &[(&[Operator], Range<usize>); 2],
    likeness: fn(&Operator) -> Option<u64>,
) -> Vec<[usize; 2]> {
    let mut groups: FxHashMap<u64, [Vec<usize>; 2]> = FxHashMap::default();
    for (side, (operators, range)) in sides.iter().enumerate() {
        for (key, at) in range.clone().filter_map(|at| Some((likeness(&operators[at])?, at))) {
            groups.entry(key).or_default()[side].push(at);
        }
    }
    let even = groups.into_values().filter(|[base, new]| base.len() == new.len());
    even.flat_map(|[base, new]| base.into_iter().zip(new).map(<[usize; 2]>::from)).collect()
}

/// The most pairs that rise on both sides.
fn in_order(mut pairs: Vec<[usize; 2]>) -> Vec<[usize; 2]> {
    pairs.sort_unstable();
    // For each length, the pair that ends a rising run of that length soonest.
    let (mut ends, mut before) = (Vec::<usize>::new(), Vec::with_capacity(pairs.len()));
    for (at, &[_, new]) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end][1] < new);
        before.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        if length == ends.len() { ends.push(at) } else { ends[length] = at }
    }
    let mut rising =
        Vec::from_iter(std::iter::successors(ends.last().copied(), |&at| before[at]).map(|at| pairs[at]));
    rising.reverse();
    rising
}
