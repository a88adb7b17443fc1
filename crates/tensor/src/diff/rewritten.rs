//! Where two recordings part, when the first difference comes out of operators that only the new one has.

use std::collections::BTreeSet;

use super::Pairing;
use super::row::compare_summaries;
use crate::run::{Class, Feed, Operator};
use crate::{Summary, Tolerance};

/// Each result of one run's rewritten stretch is held against each of the other's, so this bounds the work.
const MAX_STRETCH: usize = 1000;

impl Pairing<'_> {
    /// Among the operators without a partner that lead up to `producer`, the first to compute a value that the base
    /// does not compute on its way to `base_producer`.
    pub(super) fn first_new_value(
        &self,
        new: &[Operator],
        producer: usize,
        base_producer: Option<usize>,
        tolerance: Tolerance,
    ) -> Option<usize> {
        let paired: BTreeSet<_> = self.partners.iter().flatten().collect();
        let in_base = leading_to(&self.base.operators, base_producer, |at| !paired.contains(&at));
        let known: Vec<_> = in_base.into_iter().filter_map(|at| output(&self.base.operators[at])).collect();
        let is_known = |value: &Summary| {
            known.iter().filter(|known| known.stats.count == value.stats.count).any(|&known| {
                let reshaped = Summary { shape: value.shape.clone(), ..known.clone() };
                compare_summaries(&reshaped, value, tolerance).0.differs() == Some(false)
            })
        };
        let is_new = |at: usize| {
            self.partners[at].is_none()
                && new[at].class == Class::Call
                && output(&new[at]).is_some_and(|it| !is_known(it))
        };
        leading_to(new, Some(producer), is_new).into_iter().find(|&at| is_new(at))
    }
}

fn output(operator: &Operator) -> Option<&Summary> {
    operator.values.as_ref()?.output.as_ref()
}

/// `last`, and going back from each operator that `passes`, those that feed it.
fn leading_to(
    operators: &[Operator],
    last: Option<usize>,
    passes: impl Fn(usize) -> bool,
) -> BTreeSet<usize> {
    let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(last));
    while let Some(at) = pending.pop().filter(|_| found.len() < MAX_STRETCH) {
        if found.insert(at) && passes(at) {
            let feeds = operators[at].feeds.iter();
            pending.extend(
                feeds.filter_map(|feed| if let Feed::Operator(at) = *feed { Some(at) } else { None }),
            );
        }
    }
    found
}
