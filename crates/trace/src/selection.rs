//! The part of a trace to read.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use crate::{Definitions, Error, LocationId, Shard, Step};

/// The ranks and the stretch of time to read. The default is everything.
///
/// A region that crosses an end of the stretch is cut there, and counts as one call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Selection {
    /// The ranks, or empty for all.
    pub ranks: Vec<RangeInclusive<u32>>,
    /// The training step.
    pub step: Option<u64>,
    /// The first nanosecond, from the trace's origin.
    pub start_ns: Option<i64>,
    /// The last nanosecond.
    pub end_ns: Option<i64>,
    /// The share of the locations that the other fields select.
    pub shard: Option<Shard>,
}

impl Selection {
    /// Whether it takes in a row of a table that has no times, but a rank and perhaps a step.
    pub fn includes(&self, rank: u32, step: Option<u64>) -> bool {
        self.has_rank(Some(rank)) && (self.step.is_none() || self.step == step)
    }

    /// Whether it takes in a step, whatever stretch of time is selected.
    pub fn includes_step(&self, step: &Step) -> bool {
        match step.rank {
            Some(rank) => self.includes(rank, Some(step.number)),
            None => self.step.is_none_or(|number| number == step.number),
        }
    }

    fn has_rank(&self, rank: Option<u32>) -> bool {
        self.ranks.is_empty() || rank.is_some_and(|rank| self.ranks.iter().any(|range| range.contains(&rank)))
    }

    /// The selected locations, each with its stretch of time.
    pub fn resolve(
        &self,
        definitions: &Definitions,
    ) -> Result<Vec<(LocationId, RangeInclusive<i64>)>, Error> {
        self.check(definitions).map_err(Error::Selection)?;
        let (start, end) = (self.start_ns.unwrap_or(i64::MIN), self.end_ns.unwrap_or(i64::MAX));
        let window = |rank: Option<u32>| {
            let Some(number) = self.step else { return Some(start..=end) };
            let mut steps = definitions.steps.iter().filter(|step| step.number == number);
            let step = steps.find(|step| step.rank.is_none() || step.rank == rank)?;
            Some(start.max(*step.span.start())..=end.min(*step.span.end()))
                .filter(|window| !window.is_empty())
        };
        let selected =
            (0..).zip(definitions.locations()).filter(|(_, location)| self.has_rank(location.rank));
        let mut selected: Vec<_> = selected
            .filter_map(|(index, location)| Some((LocationId(index), window(location.rank)?)))
            .collect();
        if let Some(shard) = self.shard.filter(|_| !definitions.holds_one_shard) {
            let sizes: Vec<_> = selected.iter().map(|(location, _)| definitions[*location].size).collect();
            let mut is_ours = shard.pick(&sizes).into_iter();
            selected.retain(|_| is_ours.next() == Some(true));
        }
        Ok(selected)
    }

    fn check(&self, definitions: &Definitions) -> Result<(), String> {
        if let (Some(start), Some(end)) = (self.start_ns, self.end_ns)
            && start > end
        {
            return Err(format!("the start ({start} ns) is after the end ({end} ns)"));
        }
        if !definitions.call_profile.is_empty() && self.start_ns.or(self.end_ns).is_some() {
            return Err("the input is a profile with no events, so no stretch of time can be chosen".into());
        }
        let traced = definitions.locations().iter().filter_map(|location| location.rank);
        let ranks: BTreeSet<u32> = traced.chain(definitions.table_rows().map(|(rank, _)| rank)).collect();
        if let Some(range) = self.ranks.iter().find(|range| !ranks.iter().any(|rank| range.contains(rank))) {
            return Err(absent("rank", *range.start(), &ranks));
        }
        let marked = definitions.steps.iter().map(|step| step.number);
        let steps: BTreeSet<u64> =
            marked.chain(definitions.table_rows().filter_map(|(_, step)| step)).collect();
        match self.step {
            Some(step) if !steps.contains(&step) => Err(absent("step", step, &steps)),
            _ => Ok(()),
        }
    }
}

fn absent<T: std::fmt::Display + Ord>(noun: &str, wanted: T, present: &BTreeSet<T>) -> String {
    match (present.first(), present.last()) {
        (Some(only), _) if present.len() == 1 => {
            format!("there is no {noun} {wanted}; the trace has only {noun} {only}")
        }
        (Some(first), Some(last)) => {
            format!("there is no {noun} {wanted}; the trace has {noun}s {first} to {last}")
        }
        _ => format!("there is no {noun} {wanted}; the trace marks no {noun}s"),
    }
}
