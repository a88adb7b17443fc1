//! What changed between two runs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use proftool_trace::{Definitions, Outcome};

use crate::times::total;
use crate::{Difference, Summary, WaitTimes};

/// Regions with less of either run's time are noisy.
const MATERIAL_SHARE: f64 = 0.05;

/// Two runs side by side. In each pair the base comes first.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Comparison {
    /// From the first event to the last.
    pub duration_ns: [u64; 2],
    /// The largest change first.
    pub regions: Vec<RegionChange>,
    /// In order.
    pub ranks: Vec<RankChange>,
    /// The waiting, added over ranks.
    pub waits: [WaitTimes; 2],
    /// What a verdict rests on. The fields above are totals of the whole traces.
    pub difference: Difference,
}

/// The regions of one name in two runs.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RegionChange {
    /// The name.
    pub name: String,
    /// The calls, which are 0 in a run that lacks it.
    pub calls: [u64; 2],
    /// The exclusive time, added over locations.
    pub time_ns: [u64; 2],
    /// The growth of its time for each rank, as a fraction. It is infinite for a new region.
    pub growth: f64,
    /// Whether it has at least 5% of the time of either run.
    pub is_material: bool,
}

/// One rank in two runs. A run that lacks it has `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RankChange {
    /// The world rank.
    pub rank: u32,
    /// Its compute time, as in the breakdown.
    pub compute_ns: [Option<u64>; 2],
    /// Its waiting for other ranks.
    pub wait_ns: [Option<u64>; 2],
    /// The waiting of others that ended with its arrival.
    pub caused_ns: [Option<u64>; 2],
}

impl Comparison {
    /// Compares the summary of a base run with that of a new one. Regions are matched by name.
    pub fn new(runs: [(&Definitions, &Outcome<Summary>); 2]) -> Self {
        let mut regions: BTreeMap<&str, RegionChange> = BTreeMap::new();
        let mut ranks: BTreeMap<u32, RankChange> = BTreeMap::new();
        let mut waits = [WaitTimes::default(); 2];
        for (side, (definitions, Outcome { output: summary, .. })) in runs.into_iter().enumerate() {
            for row in &summary.profile.regions {
                let change = regions.entry(&definitions[row.region].name).or_default();
                change.calls[side] += row.total.calls;
                change.time_ns[side] = total([change.time_ns[side], row.total.exclusive_ns]);
            }
            for row in &summary.breakdown.ranks {
                ranks.entry(row.rank).or_default().compute_ns[side] = Some(row.total.compute_ns);
            }
            for row in &summary.waits.ranks {
                let change = ranks.entry(row.rank).or_default();
                (change.wait_ns[side], change.caused_ns[side]) =
                    (Some(row.times.for_ranks_ns()), Some(row.caused_ns));
                waits[side] += row.times;
            }
        }

        let totals = runs.map(|(_, outcome)| outcome.output.profile.total_ns() as f64);
        let rank_counts = runs.map(|(_, outcome)| outcome.output.profile.ranks.len().max(1) as f64);
        let finish = |(name, change): (&str, RegionChange)| {
            let [base, new] = [0, 1].map(|side| change.time_ns[side] as f64 / rank_counts[side]);
            let is_material = (0..2).any(|side| change.time_ns[side] as f64 > MATERIAL_SHARE * totals[side]);
            RegionChange { name: name.into(), growth: growth(base, new), is_material, ..change }
        };
        let mut regions: Vec<_> = regions.into_iter().map(finish).collect();
        regions.sort_by_key(|change| Reverse(change.time_ns[0].abs_diff(change.time_ns[1])));
        Self {
            duration_ns: runs.map(|(_, outcome)| outcome.output.duration_ns),
            regions,
            ranks: ranks.into_iter().map(|(rank, change)| RankChange { rank, ..change }).collect(),
            waits,
            difference: Difference::new(runs),
        }
    }

    /// The growth of the duration, as a fraction.
    pub fn growth(&self) -> f64 {
        growth(self.duration_ns[0] as f64, self.duration_ns[1] as f64)
    }
}

fn growth(base: f64, new: f64) -> f64 {
    if base == new { 0.0 } else { (new - base) / base }
}
