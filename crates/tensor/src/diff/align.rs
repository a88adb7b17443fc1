//! Finds each step's and each operator's partner in the other run.
//!
//! Numbers in names shift when one operator is added, so operators pair up by scope and type. Where
//! several share those, what else is known of them narrows the choice. Last, in a model of repeated
//! layers, the operators that did pair up show which layer each of the rest is in.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::run::{Class, Feed, Operator, Step};

/// Scopes are doubted if fewer than one operator in this many pairs up by them. An edit to a model leaves most
/// operators in their scopes, and a renamed model leaves almost none.
const OPERATORS_PER_PAIR: usize = 4;

/// For each new step, the base step of the same rank and iteration. If each run has only one rank, or
/// one iteration, or one folder, those pair up whatever they are called.
pub(super) fn steps(base: &[Step], new: &[Step]) -> Vec<Option<usize>> {
    let is_uniform = |same: fn(&Step, &Step) -> bool| {
        [base, new].iter().all(|steps| {
            let mut numbered = steps.iter().filter(|step| !step.is_constants);
            numbered.next().is_none_or(|first| numbered.all(|step| same(first, step)))
        })
    };
    let ignores_folder = is_uniform(|left, right| left.folder == right.folder);
    let ignores_rank = is_uniform(|left, right| left.rank == right.rank);
    let ignores_iteration = is_uniform(|left, right| left.iteration == right.iteration);
    let key = |step: &Step| {
        let folder = (!ignores_folder).then(|| step.folder.clone());
        let is_loose = step.operators.first().is_some_and(|operator| operator.class == Class::Named);
        (!step.is_constants).then_some((
            folder,
            is_loose,
            step.rank.filter(|_| !ignores_rank).unwrap_or(0),
            step.iteration.filter(|_| !ignores_iteration),
        ))
    };
    let mut by_key: FxHashMap<_, _> =
        base.iter().enumerate().filter_map(|(at, step)| Some((key(step)?, at))).collect();
    new.iter().map(|step| by_key.remove(&key(step)?)).collect()
}

/// For each new operator, its partner in the base.
pub(super) fn operators(base: &[Operator], new: &[Operator]) -> Vec<Option<usize>> {
    if base.iter().chain(new).all(|operator| operator.values.is_some()) {
        return super::sequence::partners(base, new);
    }
    let scoped = pair_up(base, new, true);
    let has_scopes = [base, new].iter().any(|side| side.iter().any(|operator| !operator.scope.is_empty()));
    let paired = |partners: &[Option<usize>]| {
        let partners = partners.iter().flatten().map(|&partner| &base[partner]);
        partners.filter(|operator| !matches!(operator.class, Class::Parameter | Class::GraphInput)).count()
    };
    // A renamed model, a wrapper around it or a checkpoint in other shards changes every scope.
    let is_named = new.first().is_some_and(|operator| operator.class == Class::Named);
    let pairs_too_few =
        paired(&scoped) * if is_named { 1 } else { OPERATORS_PER_PAIR } < base.len().min(new.len());
    if has_scopes && pairs_too_few {
        let unscoped = pair_up(base, new, false);
        if paired(&unscoped) > paired(&scoped) {
            return unscoped;
        }
    }
    scoped
}

/// What is known of an operator, as hashes.
#[derive(Clone, Copy)]
struct Traits {
    scope: u64,
    code: u64,
    feeds: u64,
    before: u64,
    after: u64,
}

fn hash(value: impl std::hash::Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

fn traits(operators: &[Operator], at: usize) -> Traits {
    let identity =
        |at: usize| operators.get(at).map_or(0, |operator| hash((&operator.scope, &operator.kind)));
    let producers = operators[at]
        .feeds
        .iter()
        .filter_map(|feed| if let Feed::Operator(at) = *feed { Some(identity(at)) } else { None });
    Traits {
        scope: hash(&operators[at].scope),
        // The text of the line, since its number moves with every edit above it.
        code: hash(operators[at].source.as_ref().map(|source| &source.code)),
        feeds: producers.fold(0, |feeds, producer| hash((feeds, producer))),
        before: identity(at.wrapping_sub(1)),
        after: identity(at + 1),
    }
}

/// From the strictest likeness to the loosest. Under each, like operators pair up in order if both runs
/// have as many of them.
const LIKENESSES: [fn(Traits) -> [u64; 3]; 10] = [
    |it| [it.scope, it.code, it.feeds],
    |it| [it.scope, it.code, 0],
    |it| [it.scope, it.feeds, 0],
    |it| [it.code, 0, 0],
    |_| [0; 3],
    |it| [it.code, it.before, it.after],
    |it| [it.before, it.after, 0],
    |it| [it.after, 0, 0],
    |it| [it.before, 0, 0],
    |it| [it.code, 0, 0],
];

fn pair_up(base: &[Operator], new: &[Operator], uses_scopes: bool) -> Vec<Option<usize>> {
    let mut groups: FxHashMap<_, [Vec<usize>; 2]> = FxHashMap::default();
    groups.reserve(new.len());
    for (side, operators) in [base, new].into_iter().enumerate() {
        for (at, operator) in operators.iter().enumerate() {
            groups.entry((if uses_scopes { &*operator.scope } else { "" }, &*operator.kind)).or_default()
                [side]
                .push(at);
        }
    }
    let mut partners = vec![None; new.len()];
    let mut pair = |[base, new]: [Vec<usize>; 2]| {
        base.into_iter().zip(new).for_each(|(base, new)| partners[new] = Some(base))
    };
    let mut uneven = Vec::new();
    for mut left in groups.into_values() {
        for likeness in LIKENESSES {
            if left[0].len() * left[1].len() <= 1 {
                break;
            }
            let mut alike: FxHashMap<_, [Vec<usize>; 2]> = FxHashMap::default();
            for (side, operators) in [base, new].into_iter().enumerate() {
                left[side]
                    .drain(..)
                    .for_each(|at| alike.entry(likeness(traits(operators, at))).or_default()[side].push(at));
            }
            for sides in alike.into_values() {
                match sides[0].len() == sides[1].len() {
                    true => pair(sides),
                    false => left.iter_mut().zip(sides).for_each(|(left, side)| left.extend(side)),
                }
            }
            left.iter_mut().for_each(|side| side.sort_unstable());
        }
        if left[0].len() == left[1].len() { pair(left) } else { uneven.push(left) }
    }
    let expected = expected_positions(&partners);
    for [base, new] in uneven {
        let places: Vec<_> = new.iter().map(|&at| expected[at]).collect();
        if base.len() < new.len() {
            nearest(&base, &places).zip(&base).for_each(|(at, &base)| partners[new[at]] = Some(base));
        } else {
            nearest(&places, &base).zip(&new).for_each(|(at, &new)| partners[new] = Some(base[at]));
        }
    }
    partners
}

/// Where each new operator would be in the base, going by the last one before it that has a partner.
fn expected_positions(partners: &[Option<usize>]) -> Vec<usize> {
    let place = |next: &mut usize, partner: &Option<usize>| {
        let position = partner.unwrap_or(*next);
        *next = position + 1;
        Some(position)
    };
    partners.iter().scan(0, place).collect()
}

/// For each of `few` positions, the index of a near one among `many`, in rising order.
fn nearest<'a>(few: &'a [usize], many: &'a [usize]) -> impl Iterator<Item = usize> + 'a {
    few.iter().enumerate().scan(0, move |skipped, (at, &wanted)| {
        let distance = |skipped: usize| many[at + skipped].abs_diff(wanted);
        while *skipped < many.len() - few.len() && distance(*skipped + 1) < distance(*skipped) {
            *skipped += 1;
        }
        Some(at + *skipped)
    })
}
