//! Pairs the tensors of two checkpoints whose names start differently, as with `module.` or `model.`.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::run::{Class, Operator};

/// An ending that more names share, such as `weight`, does not say which tensor is meant.
const MAX_NAMESAKES: usize = 8;

/// Names that start with `base` in the base were paired with those that start with `new`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Prefixes {
    /// It ends in a dot, or is empty.
    pub base: String,
    /// The same.
    pub new: String,
}

/// Finds partners for named tensors that have none, if one exchange of prefixes does so for most of them.
pub(super) fn pair(base: &[Operator], new: &[Operator], partners: &mut [Option<usize>]) -> Option<Prefixes> {
    let taken: FxHashSet<_> = partners.iter().flatten().copied().collect();
    let left_in_base =
        Vec::from_iter((0..base.len()).filter(|at| base[*at].class == Class::Named && !taken.contains(at)));
    let left_in_new =
        Vec::from_iter((0..new.len()).filter(|&at| new[at].class == Class::Named && partners[at].is_none()));
    let mut by_ending: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for &at in &left_in_base {
        splits(&base[at].kind)
            .for_each(|(prefix, ending)| by_ending.entry(ending).or_default().push((prefix, at)));
    }
    let mut votes: IndexMap<_, Vec<_>> = IndexMap::new();
    for &at in &left_in_new {
        let longest =
            splits(&new[at].kind).find_map(|(prefix, ending)| Some((prefix, by_ending.get(ending)?)));
        for (prefix, namesakes) in
            longest.into_iter().filter(|(_, namesakes)| namesakes.len() <= MAX_NAMESAKES)
        {
            namesakes
                .iter()
                .for_each(|&(other, partner)| votes.entry((other, prefix)).or_default().push((partner, at)));
        }
    }
    // Where other names do agree, `layer.5.` against `layer.6.` is another tensor, and only a wrapper is not.
    let wraps = |outer: &str, inner: &str| outer.starts_with(inner) || outer.ends_with(&format!(".{inner}"));
    votes.retain(|(base, new), _| base != new && (taken.is_empty() || wraps(base, new) || wraps(new, base)));
    let ((base_prefix, new_prefix), pairs) = votes.into_iter().rev().max_by_key(|(_, pairs)| pairs.len())?;
    (2 * pairs.len() > left_in_base.len().min(left_in_new.len())).then(|| {
        pairs.into_iter().for_each(|(base, new)| partners[new] = Some(base));
        Prefixes { base: base_prefix.into(), new: new_prefix.into() }
    })
}

/// A name cut in two at its start and after each dot, the longest ending first.
fn splits(name: &str) -> impl Iterator<Item = (&str, &str)> {
    [0].into_iter().chain(name.match_indices('.').map(|(dot, _)| dot + 1)).map(|at| name.split_at(at))
}
