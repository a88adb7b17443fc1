//! The statistics of every tensor in a run, and its first Inf and NaN.

use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use crate::finding::{Position, Search};
use crate::run::{Slot, Value};
use crate::{Cause, Dtype, Error, Finding, Origin, Place, Problem, Progress, Run, Stats, Tensor};

/// What is known of one tensor.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The type of its elements, unless a dump recorded one that is unknown here.
    pub dtype: Option<Dtype>,
    /// The length of each axis.
    pub shape: Vec<u64>,
    /// Its statistics.
    pub stats: Stats,
    /// The value of an argument that is no number, such as a padding mode.
    pub text: Option<String>,
    /// Of the elements, if a dump recorded one in their place.
    pub(crate) checksum: Option<Box<str>>,
}

impl Summary {
    /// Whether it is known if the tensor has an Inf or a NaN. A checksum does not tell.
    pub fn shows_non_finite(&self) -> bool {
        let Stats { count, nan, min, max, l2, .. } = self.stats;
        count == 0
            || self.dtype.is_some_and(Dtype::is_integer)
            || nan.is_some()
            || min.or(max).or(l2).is_some()
    }

    pub(crate) fn of(tensor: &Tensor, stats: Stats) -> Self {
        Self { dtype: Some(tensor.dtype), shape: tensor.shape.clone(), stats, ..Self::default() }
    }
}

/// One tensor of a [`Survey`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Measured {
    /// Which tensor it is.
    pub place: Place,
    /// What it holds.
    pub summary: Summary,
}

/// Every tensor of a run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Survey {
    /// By iteration, then rank, then execution order.
    pub tensors: Vec<Measured>,
    /// The infinity that leads to the first NaN, or else the first of all.
    pub first_inf: Option<Finding>,
    /// The first tensor with a NaN.
    pub first_nan: Option<Finding>,
    /// What was left out.
    pub problems: Vec<Problem>,
}

impl Run {
    /// Measures every tensor. One that cannot be read is a problem, and an error only if none can.
    pub fn survey(&self, progress: Progress<'_>) -> Result<Survey, Error> {
        let mut slots = Vec::new();
        for (step, whole) in self.steps.iter().enumerate() {
            for (operator, call) in whole.operators.iter().enumerate() {
                let tensors = call.slots.iter().filter(|slot| slot.value.is_tensor());
                slots.extend(tensors.map(|slot| (Position { step, operator, feed: slot.feed }, slot)));
            }
        }
        let mut problems = self.problems.clone();
        let (positions, tensors) =
            self.in_parallel(&slots, progress, &mut problems, |&(position, slot)| {
                let step = &self.steps[position.step];
                let measured = slot.value.open(&self.dtypes).into_iter().map(|(member, opened)| {
                    let place = step.place(&step.operators[position.operator], &slot.name, &member);
                    Ok((position, Measured { place, summary: opened?.summary()? }))
                });
                measured.collect()
            })?;
        if tensors.is_empty() {
            return Err(Cause::NoTensors.unless_unread(&problems, &self.path));
        }
        let mut blind = tensors.iter().filter(|tensor| !tensor.summary.shows_non_finite());
        if let Some(first) = blind.next() {
            let lack = "no statistics were recorded, so an Inf or a NaN would not show";
            problems.push(Problem::unmeasured(&self.path, 1 + blind.count(), &first.place, lack));
        }
        let search = Search { steps: &self.steps, positions: &positions, place: &|row| &tensors[row].place };
        let has = |row: usize, is_bad: fn(&Stats) -> bool| {
            Some(&tensors[row].summary).filter(|it| it.shows_non_finite()).map(|it| is_bad(&it.stats))
        };
        let explain = |mut finding: Finding, is_bad: fn(&Stats) -> bool| {
            // Scalars have no rows here, but one may have been asked for, as in `masked_fill(mask, -inf)`.
            let Position { step, operator, .. } = positions[finding.row];
            let is_bad_argument = |slot: &Slot| match (&slot.value, slot.feed) {
                (Value::Scalar(scalar), Some(_)) => scalar.stats().is_ok_and(|stats| is_bad(&stats)),
                _ => false,
            };
            if finding.origin == Origin::Made
                && self.steps[step].operators[operator].slots.iter().any(is_bad_argument)
            {
                finding.origin = Origin::Argument;
            }
            finding
        };
        let first_nan = search.first(&|row| has(row, Stats::has_nan)).map(|nan| explain(nan, Stats::has_nan));
        let first_inf = search.inf(
            first_nan.as_ref(),
            &|row| has(row, Stats::has_inf),
            &|row| Some(&tensors[row].summary).filter(|summary| summary.stats.has_inf()),
            &|inf| explain(inf, Stats::has_inf),
        );
        Ok(Survey { tensors, first_inf, first_nan, problems })
    }

    /// Stops a survey or a diff of this run after the tensors in hand. It fails, and so do later ones.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    /// The rows that `work` makes of `jobs`, in order. Its errors are added to `problems`.
    pub(crate) fn in_parallel<J: Sync, R: Send>(
        &self,
        jobs: &[J],
        progress: Progress<'_>,
        problems: &mut Vec<Problem>,
        work: impl Fn(&J) -> Vec<Result<(Position, R), Error>> + Sync,
    ) -> Result<(Vec<Position>, Vec<R>), Error> {
        // Batches save on bookkeeping where there are many jobs. A few, which may be large, are shared out singly.
        let batch_size = (jobs.len() / 256).clamp(1, 64);
        let done = AtomicU64::new(0);
        let is_cancelled = || self.is_cancelled.load(Ordering::Relaxed);
        let batches = jobs.par_chunks(batch_size).map(|batch| {
            let results: Vec<_> = batch.iter().take_while(|_| !is_cancelled()).flat_map(&work).collect();
            progress(
                done.fetch_add(batch.len() as u64, Ordering::Relaxed) + batch.len() as u64,
                jobs.len() as u64,
            );
            results
        });
        let mut rows = (Vec::with_capacity(jobs.len()), Vec::with_capacity(jobs.len()));
        let results = batches.collect::<Vec<_>>().into_iter().flatten();
        rows.extend(results.filter_map(|result| result.map_err(|error| problems.push((&error).into())).ok()));
        if is_cancelled() { Err(crate::Cause::Cancelled.at(&self.path)) } else { Ok(rows) }
    }
}
