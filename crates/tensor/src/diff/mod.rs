//! Where two runs part.

mod align;
mod precision;
mod prefixes;
mod rewritten;
mod row;
mod sequence;

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use prefixes::Prefixes;
pub use row::{Row, Verdict};

use crate::finding::{Position, Search};
use crate::run::{Class, Feed, Operator, Slot, Step};
use crate::{Cause, Error, Finding, Origin, Place, Problem, ProblemKind, Progress, Run, Stats, Tolerance};

/// A run compared with a base.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Diff {
    /// The tensors of the new run: by iteration, then rank, then execution order.
    pub rows: Vec<Row>,
    /// The first tensor that differs from its partner by more than the tolerance.
    pub first_difference: Option<Finding>,
    /// Of the infinities that their partners lack, the one that leads to the first NaN, or else the first.
    pub first_inf: Option<Finding>,
    /// The first tensor with a NaN that its partner lacks.
    pub first_nan: Option<Finding>,
    /// The operators or named tensors that only one run has, step by step and in each run's order.
    pub unmatched: Vec<Unmatched>,
    /// The prefixes across which named tensors were paired, if any were.
    pub prefixes: Option<Prefixes>,
    /// What was left out.
    pub problems: Vec<Problem>,
    lacks_named_tensors: bool,
}

/// An operator or named tensor without a partner.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unmatched {
    /// The run that has it.
    pub side: Side,
    /// Where it is in that run. `tensor` is empty.
    pub place: Place,
}

/// One of two runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The reference.
    Base,
    /// The run under test.
    New,
}

impl Diff {
    /// Whether there is a difference, or a named tensor on one side only. An operator on one side is no
    /// fault in itself: compilers fuse and split them.
    pub fn has_fault(&self) -> bool {
        [&self.first_difference, &self.first_inf, &self.first_nan].iter().any(|finding| finding.is_some())
            || self.lacks_named_tensors
    }
}

/// A step of the base, and for each operator of the new step its partner there.
struct Pairing<'a> {
    base: &'a Step,
    partners: Vec<Option<usize>>,
    prefixes: Option<Prefixes>,
}

/// The slots that make a row.
struct Job<'a> {
    position: Position,
    name: &'a Arc<str>,
    sides: [Option<&'a Slot>; 2],
}

impl Run {
    /// Compares every tensor with its partner in `base`. One that cannot be read is a problem, and an error
    /// only if nothing is left to compare.
    pub fn diff(&self, base: &Self, tolerance: Tolerance, progress: Progress<'_>) -> Result<Diff, Error> {
        let mut problems = [&base.problems[..], &self.problems].concat();
        let pairings = self.pair_with(base, &mut problems);
        let mut jobs = jobs(&self.steps, &pairings);
        if jobs.iter().all(|job| job.sides.iter().any(Option::is_none)) {
            jobs.clear();
        }
        let (positions, mut rows) =
            self.in_parallel(&jobs, progress, &mut problems, |job| self.compare(base, job, tolerance))?;
        let tolerance = self.allow_for_precision(base, &jobs, &positions, &mut rows, tolerance)?;
        let mut blind = rows.iter().filter(|row| row.verdict == Verdict::Unknown);
        if let Some(first) = blind.next() {
            let lack = "the runs recorded nothing that can be compared";
            problems.push(Problem::unmeasured(&self.path, 1 + blind.count(), &first.place, lack));
        }
        if rows.iter().all(|row| row.verdict.differs().is_none()) {
            return Err(Cause::NothingInCommon(base.path.clone()).unless_unread(&problems, &self.path));
        }
        let search = Search { steps: &self.steps, positions: &positions, place: &|row| &rows[row].place };
        let explain = |finding: Finding| {
            let position = positions[finding.row];
            let pairing = pairings[position.step].as_ref().filter(|_| finding.origin == Origin::Inherited);
            let base_from = pairing.and_then(|pairing| {
                Some(
                    (&pairing.base.operators[pairing.other_producer(position, &finding.place.tensor)?])
                        .into(),
                )
            });
            Finding { base_from, ..finding }
        };
        let is_new = |is_new: fn(&Row) -> bool, has: fn(&Stats) -> bool| {
            // Where the base has such values too, as masks are, one in a tensor without a partner proves nothing.
            let is_usual = rows.iter().flat_map(|row| &row.base).any(|base| has(&base.stats));
            let rows = &rows;
            move |row: usize| {
                Some(&rows[row]).filter(|it| it.new.is_some() && (it.base.is_some() || !is_usual)).map(is_new)
            }
        };
        let first_difference = search.first(&|row| rows[row].verdict.differs()).map(explain).map(|finding| {
            let pairing = pairings[positions[finding.row].step].as_ref();
            pairing.and_then(|pairing| pairing.move_to_maker(&finding, &search, tolerance)).unwrap_or(finding)
        });
        let first_nan = search.first(&is_new(Row::has_new_nan, Stats::has_nan)).map(explain);
        let infinite = |row: usize| rows[row].new.as_ref().filter(|_| rows[row].has_new_inf());
        let first_inf =
            search.inf(first_nan.as_ref(), &is_new(Row::has_new_inf, Stats::has_inf), &infinite, &explain);
        let (unmatched, lacks_named_tensors) = unmatched(&self.steps, &pairings);
        let prefixes = pairings.into_iter().flatten().find_map(|pairing| pairing.prefixes);
        Ok(Diff {
            rows,
            first_difference,
            first_inf,
            first_nan,
            unmatched,
            prefixes,
            problems,
            lacks_named_tensors,
        })
    }

    fn pair_with<'a>(&self, base: &'a Self, problems: &mut Vec<Problem>) -> Vec<Option<Pairing<'a>>> {
        if base.only_tensor().and(self.only_tensor()).is_some() {
            return vec![Some(Pairing { base: &base.steps[0], partners: vec![Some(0)], prefixes: None })];
        }
        let partners = align::steps(&base.steps, &self.steps);
        let paired: FxHashSet<_> = partners.iter().flatten().collect();
        let base_only = base
            .steps
            .iter()
            .enumerate()
            .filter(|(at, _)| !paired.contains(at))
            .map(|(_, step)| (base, step));
        let new_only = self
            .steps
            .iter()
            .zip(&partners)
            .filter(|(_, partner)| partner.is_none())
            .map(|(step, _)| (self, step));
        for (run, step) in base_only.chain(new_only).filter(|(_, step)| !step.is_constants) {
            let path = run.path.join(&*step.folder);
            let text = format!("{}: the other run has no partner for the {}", path.display(), describe(step));
            problems.push(Problem { kind: ProblemKind::UnmatchedStep, text });
        }
        let pairing = |(step, partner): (&Step, Option<usize>)| {
            let base = &base.steps[partner?];
            let mut partners = align::operators(&base.operators, &step.operators);
            let prefixes = prefixes::pair(&base.operators, &step.operators, &mut partners);
            Some(Pairing { base, partners, prefixes })
        };
        let pairings: Vec<_> = self.steps.par_iter().zip(partners).map(pairing).collect();
        for (step, pairing) in self.steps.iter().zip(&pairings) {
            // One call more or less at the end is an edit like any other.
            if let Some(lacked @ 2..) = pairing.as_ref().and_then(Pairing::calls_after_the_end) {
                let (path, step) = (self.path.join(&*step.folder), describe(step));
                let text = format!(
                    "{}: the base goes on for {lacked} operators after the {step} ends",
                    path.display()
                );
                problems.push(Problem { kind: ProblemKind::UnmatchedStep, text });
            }
        }
        pairings
    }

    fn compare(
        &self,
        base: &Self,
        job: &Job<'_>,
        tolerance: Tolerance,
    ) -> Vec<Result<(Position, Row), Error>> {
        let step = &self.steps[job.position.step];
        let mut results = Vec::with_capacity(1);
        let [mut base, new] = [(base, job.sides[0]), (self, job.sides[1])]
            .map(|(run, slot)| slot.map(|slot| slot.value.open(&run.dtypes)).unwrap_or_default());
        let mut add = |member: &str, sides: [Option<Result<_, Error>>; 2]| match sides.map(Option::transpose)
        {
            [Ok(base), Ok(new)] => {
                let place = step.place(&step.operators[job.position.operator], job.name, member);
                results.push(
                    Row::compare(place, base.as_ref(), new.as_ref(), tolerance)
                        .map(|row| (job.position, row)),
                );
            }
            sides => results.extend(sides.into_iter().filter_map(Result::err).map(Err)),
        };
        for (member, new) in new {
            let partner = base.iter().position(|(name, _)| *name == member).map(|at| base.remove(at).1);
            add(&member, [partner, Some(new)]);
        }
        base.into_iter().for_each(|(member, base)| add(&member, [Some(base), None]));
        results
    }
}

impl<'a> Pairing<'a> {
    fn partner(&self, operator: usize) -> Option<&'a Operator> {
        Some(&self.base.operators[self.partners[operator]?])
    }

    /// What feeds an input in the base, unless that is the partner of what feeds it in the new run.
    fn other_producer(&self, position: Position, tensor: &str) -> Option<usize> {
        let slot = self.partner(position.operator)?.slots.iter().find(|slot| *slot.name == *tensor)?;
        let Feed::Operator(producer) = slot.feed? else { return None };
        let is_same = match position.feed? {
            Feed::Operator(new) => self.partners[new] == Some(producer),
            _ => self.partners.contains(&Some(producer)),
        };
        (!is_same).then_some(producer)
    }

    /// The finding at the operator that made a difference, if that is one without a partner.
    fn move_to_maker(&self, finding: &Finding, search: &Search<'_>, tolerance: Tolerance) -> Option<Finding> {
        let position = search.positions[finding.row];
        let Feed::Operator(producer) = position.feed? else { return None };
        let base_producer = self.other_producer(position, &finding.place.tensor);
        let maker =
            self.first_new_value(&search.steps[position.step].operators, producer, base_producer, tolerance)?;
        let row = search.rows(position.step, maker).find(|&row| search.positions[row].feed.is_none())?;
        let (place, leads_to) = ((search.place)(row).clone(), Some(finding.row));
        Some(Finding { row, place, origin: Origin::Made, from: None, leads_to, ..finding.clone() })
    }

    /// How many calls of the base are left when the new step ends, if that has only calls of the base.
    fn calls_after_the_end(&self) -> Option<usize> {
        let is_call = |operator: &&Operator| matches!(operator.class, Class::Call | Class::Communication);
        let partners: Vec<usize> = self.partners.iter().copied().collect::<Option<_>>()?;
        let last = partners.into_iter().filter(|&at| is_call(&&self.base.operators[at])).max()?;
        Some(self.base.operators[last + 1..].iter().filter(is_call).count())
    }
}

/// `iteration 3 of rank 1`.
fn describe(step: &Step) -> String {
    let rank = step.rank.map(|rank| format!(" of rank {rank}")).unwrap_or_default();
    step.iteration.map_or("tensors".into(), |iteration| format!("iteration {iteration}")) + &rank
}

fn jobs<'a>(steps: &'a [Step], pairings: &[Option<Pairing<'a>>]) -> Vec<Job<'a>> {
    let mut jobs = Vec::new();
    // A step without a partner can still hold the first NaN.
    for (step, pairing) in pairings.iter().enumerate().filter(|&(step, _)| !steps[step].is_constants) {
        for (operator, new) in steps[step].operators.iter().enumerate() {
            let job = |slot: &'a Slot, sides| Job {
                position: Position { step, operator, feed: slot.feed },
                name: &slot.name,
                sides,
            };
            let partner = pairing.as_ref().and_then(|pairing| pairing.partner(operator));
            let mut left: Vec<_> = partner.iter().flat_map(|base| base.slots.iter().rev()).collect();
            let first = jobs.len();
            for slot in &new.slots {
                let partner = left.iter().rposition(|base| base.name == slot.name).map(|at| left.remove(at));
                jobs.push(job(slot, [partner, Some(slot)]));
            }
            jobs.extend(left.into_iter().rev().map(|slot| job(slot, [Some(slot), None])));
            jobs[first..].sort_by_key(|job| job.position.feed.is_none());
        }
    }
    jobs
}

/// Also tells whether any of them is a named tensor.
fn unmatched(steps: &[Step], pairings: &[Option<Pairing<'_>>]) -> (Vec<Unmatched>, bool) {
    let (mut unmatched, mut has_named) = (Vec::new(), false);
    for (new, Pairing { base, partners, .. }) in
        steps.iter().zip(pairings).filter_map(|(step, pairing)| Some((step, pairing.as_ref()?)))
    {
        let mut base_is_paired = vec![false; base.operators.len()];
        partners.iter().flatten().for_each(|&partner| base_is_paired[partner] = true);
        for (side, step, is_paired) in [
            (Side::Base, *base, base_is_paired),
            (Side::New, new, partners.iter().map(Option::is_some).collect()),
        ] {
            for (operator, _) in step.operators.iter().zip(is_paired).filter(|(_, is_paired)| !is_paired) {
                has_named |= operator.class == Class::Named;
                unmatched.push(Unmatched { side, place: step.place(operator, &Arc::default(), "") });
            }
        }
    }
    (unmatched, has_named)
}
