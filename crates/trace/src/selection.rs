//! The part of a trace to read.

use std::collections::{BTreeMap, BTreeSet};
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
    /// With a `step`, the last of the steps from that one on.
    pub last_step: Option<u64>,
    /// The first nanosecond, from the trace's origin.
    pub start_ns: Option<i64>,
    /// The last nanosecond.
    pub end_ns: Option<i64>,
    /// By rank, what brings its clock into line. `start_ns` and `end_ns` are times after that correction.
    pub clock_offsets_ns: BTreeMap<u32, i64>,
    /// By rank, a stretch on its own clock. If there are any, a rank with none is not selected.
    pub spans: BTreeMap<u32, RangeInclusive<i64>>,
    /// The share of the locations that the other fields select.
    pub shard: Option<Shard>,
}

impl Selection {
    /// Whether it takes in a row of a table that has no times, but a rank and perhaps a step.
    pub fn includes(&self, rank: u32, step: Option<u64>) -> bool {
        self.has_rank(Some(rank)) && (self.step.is_none() || step.is_some_and(|step| self.has_step(step)))
    }

    /// Whether it takes in a step, whatever stretch of time is selected.
    pub fn includes_step(&self, step: &Step) -> bool {
        match step.rank {
            Some(rank) => self.includes(rank, Some(step.number)),
            None => self.has_step(step.number),
        }
    }

    fn has_step(&self, number: u64) -> bool {
        self.step.is_none_or(|first| (first..=self.last_step.unwrap_or(first)).contains(&number))
    }

    /// Whether it takes in a rank, or the locations that have none.
    pub fn has_rank(&self, rank: Option<u32>) -> bool {
        self.ranks.is_empty() || rank.is_some_and(|rank| self.ranks.iter().any(|range| range.contains(&rank)))
    }

    /// The selected locations, each with its stretch of time.
    pub fn resolve(
        &self,
        definitions: &Definitions,
    ) -> Result<Vec<(LocationId, RangeInclusive<i64>)>, Error> {
        self.check(definitions).map_err(Error::Selection)?;
        let mut steps: BTreeMap<Option<u32>, RangeInclusive<i64>> = BTreeMap::new();
        for step in definitions.steps.iter().filter(|step| self.step.is_some() && self.has_step(step.number))
        {
            let all = steps.entry(step.rank).or_insert(step.span.clone());
            *all = *all.start().min(step.span.start())..=*all.end().max(step.span.end());
        }
        let window = |rank: Option<u32>| {
            let offset = rank.and_then(|rank| self.clock_offsets_ns.get(&rank)).copied().unwrap_or(0);
            let own = |time: i64| time.saturating_sub(offset);
            let (mut start, mut end) =
                (self.start_ns.map_or(i64::MIN, own), self.end_ns.map_or(i64::MAX, own));
            let in_steps = self.step.map(|_| steps.get(&rank).or(steps.get(&None)));
            let in_span = (!self.spans.is_empty()).then(|| self.spans.get(&rank?));
            for limit in in_steps.into_iter().chain(in_span) {
                (start, end) = (start.max(*limit?.start()), end.min(*limit?.end()));
            }
            (start <= end).then_some(start..=end)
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
            Some(step) if !steps.iter().any(|&number| self.has_step(number)) => {
                Err(absent("step", step, &steps))
            }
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
