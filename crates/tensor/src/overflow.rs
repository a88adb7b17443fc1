//! The Inf that leads to a NaN. Most Infs lead to none: `tanh` or a softmax absorbs them.

use std::collections::BTreeSet;

use crate::finding::{Position, Search};
use crate::run::Feed;
use crate::{Finding, Origin, Summary};

/// The tensor of each row that has an Inf.
pub(crate) type Infinite<'a> = &'a dyn Fn(usize) -> Option<&'a Summary>;

impl Search<'_> {
    /// The Inf to name: where one that reaches the maker of `nan` was made, or else the first.
    ///
    /// `explain` adds what only the caller knows of a finding.
    pub(crate) fn inf(
        &self,
        nan: Option<&Finding>,
        is_bad: &dyn Fn(usize) -> Option<bool>,
        infinite: Infinite<'_>,
        explain: &dyn Fn(Finding) -> Finding,
    ) -> Option<Finding> {
        let behind_nan = nan.and_then(|nan| {
            let sources = self.sources(self.positions[nan.row], infinite).into_iter();
            let findings =
                sources.map(|row| Finding { leads_to: Some(nan.row), ..explain(self.explain(row, is_bad)) });
            // Where an overflow meets a mask, the mask was meant.
            findings.min_by_key(|finding| finding.origin == Origin::Argument)
        });
        behind_nan.or_else(|| self.first(is_bad).map(explain))
    }

    /// Follows the Infs among an operator's inputs back to the rows before which there are none.
    fn sources(&self, of: Position, infinite: Infinite<'_>) -> BTreeSet<usize> {
        let (mut sources, mut seen) = (BTreeSet::new(), BTreeSet::new());
        let mut pending = self.infinite_inputs(of, infinite);
        while let Some(row) = pending.pop() {
            if !seen.insert(row) {
                continue;
            }
            let earlier = match self.positions[row].feed {
                None => self.infinite_inputs(self.positions[row], infinite),
                Some(Feed::Argument) => Vec::new(),
                Some(Feed::Operator(producer)) => {
                    self.infinite_outputs(of.step, producer, infinite).collect()
                }
                Some(Feed::Unknown) => self.likely_output(row, infinite).into_iter().collect(),
            };
            if earlier.is_empty() {
                sources.insert(row);
            }
            pending.extend(earlier);
        }
        sources
    }

    /// Those of the operator at a position. A dump of outputs alone has them as its producers' outputs.
    fn infinite_inputs(
        &self,
        Position { step, operator, .. }: Position,
        infinite: Infinite<'_>,
    ) -> Vec<usize> {
        let inputs = self.rows(step, operator).filter(|&row| self.positions[row].feed.is_some());
        let producers = self.steps[step].operators[operator].feeds.iter().filter_map(|feed| match *feed {
            Feed::Operator(producer) => Some(producer),
            _ => None,
        });
        match inputs.clone().count() {
            0 => producers.flat_map(|producer| self.infinite_outputs(step, producer, infinite)).collect(),
            _ => inputs.filter(|&row| infinite(row).is_some()).collect(),
        }
    }

    fn infinite_outputs(
        &self,
        step: usize,
        operator: usize,
        infinite: Infinite<'_>,
    ) -> impl Iterator<Item = usize> {
        self.rows(step, operator)
            .filter(move |&row| self.positions[row].feed.is_none() && infinite(row).is_some())
    }

    /// Where the dump has no data flow, an input is the last output with its statistics. A module that returns that
    /// output comes after the call that made it, and is passed over.
    fn likely_output(&self, input: usize, infinite: Infinite<'_>) -> Option<usize> {
        let (wanted, step) = (&infinite(input)?.stats, self.positions[input].step);
        let is_alike = |&row: &usize| {
            let Position { operator, feed, .. } = self.positions[row];
            // As text, a NaN equals itself: the mean of Infs of both signs is one.
            feed.is_none()
                && !self.steps[step].operators[operator].is_module()
                && infinite(row).is_some_and(|output| format!("{:?}", output.stats) == format!("{wanted:?}"))
        };
        (self.rows(step, 0).start..input).rfind(is_alike)
    }
}
