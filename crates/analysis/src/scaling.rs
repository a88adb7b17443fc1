//! How a program's time changes with its number of ranks and threads.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use proftool_trace::{Definitions, Outcome};

use crate::difference::{gap, times_of};
use crate::{Basis, Efficiency, RunTimes, Summary, TimedPath};

/// Runs of one program at several sizes.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scaling<K> {
    /// What the speed-ups and the limiters' times are of.
    pub basis: Basis,
    /// The smallest first. It is what the others are measured against.
    pub runs: Vec<ScaledRun>,
    /// From the smallest run to the largest, the worst first.
    pub limiters: Vec<ScalingLoss<K>>,
}

/// One run among several.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ScaledRun {
    /// Its position among those that were given.
    pub input: usize,
    /// Its ranks.
    pub rank_count: usize,
    /// Its size: the threads of all teams, with one for each rank that has no team.
    pub worker_count: usize,
    /// Between start-up and shut-down.
    pub run_ns: u64,
    /// That, or its median step.
    pub time_ns: u64,
    /// How many times as much it gets done in the same time. A run that is cut off or partial has none.
    pub speedup: Option<f64>,
    /// The speed-up, over the growth in size.
    pub efficiency: Option<f64>,
    /// The POP metrics.
    pub factors: Option<Efficiency>,
    /// The work of the smallest run over this one's, added over all that work, for the same problem.
    pub computation: Option<f64>,
    /// If it is cut off or partial, the kind of problem that shows it.
    pub gap: Option<&'static str>,
}

/// Work or communication that takes longer in the largest run than perfect scaling would have it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScalingLoss<K> {
    /// What its call paths have in common.
    pub key: K,
    /// In the smallest and in the largest run: its time on the rank that has most, without waiting.
    pub time_ns: [u64; 2],
    /// What the largest run has beyond its ideal time.
    pub lost_ns: u64,
}

impl<K: Ord> Scaling<K> {
    /// Compares runs that are given in any order. In weak scaling the problem grows with the size, so the ideal time
    /// stays the same. `key` gets a run's position and a path of it, and says which paths count as one.
    pub fn new(
        inputs: &[(&Definitions, &Outcome<Summary>)],
        is_weak: bool,
        key: impl Fn(usize, &TimedPath) -> Option<K>,
    ) -> Self {
        let times = Vec::from_iter(inputs.iter().map(|(_, outcome)| times_of(&outcome.output)));
        let basis = Basis::common_to(times.iter().map(|times| &**times));
        let describe =
            |(input, &(definitions, outcome)): (usize, &(&Definitions, &Outcome<Summary>))| ScaledRun {
                input,
                rank_count: times[input].rank_count,
                worker_count: times[input].worker_count.max(1),
                run_ns: outcome.output.run_ns,
                time_ns: times[input].on(basis).ns,
                speedup: None,
                efficiency: None,
                factors: outcome.output.breakdown.efficiency,
                computation: None,
                gap: gap(definitions, outcome),
            };
        let mut runs = Vec::from_iter(inputs.iter().enumerate().map(describe));
        runs.sort_by_key(|run| (run.worker_count, run.rank_count, run.time_ns));
        let is_whole = |run: &ScaledRun| run.gap.is_none() && run.time_ns > 0;
        let Some(first) = runs.iter().find(|run| is_whole(run)).cloned() else {
            return Self { basis, runs, limiters: Vec::new() };
        };
        let growth = |run: &ScaledRun| run.worker_count as f64 / first.worker_count as f64;
        let ideal_share = |run: &ScaledRun| if is_weak { 1.0 } else { 1.0 / growth(run) };
        let busy_share =
            |run: &ScaledRun| run.factors.map(|factors| factors.hybrid().unwrap_or(factors.parallel));
        for run in runs.iter_mut().filter(|run| is_whole(run)) {
            let efficiency = ideal_share(run) * first.time_ns as f64 / run.time_ns as f64;
            (run.speedup, run.efficiency) = (Some(efficiency * growth(run)), Some(efficiency));
            run.computation =
                busy_share(&first).zip(busy_share(run)).map(|(then, now)| efficiency * then / now);
        }

        let last = runs.iter().rfind(|run| is_whole(run)).unwrap_or(&first);
        let [small, large] =
            [&first, last].map(|run| most_of_any_rank(&times[run.input], basis, |path| key(run.input, path)));
        let loss = |(key, large_ns): (K, u64)| {
            let small_ns = small.get(&key).copied().unwrap_or(0);
            let lost_ns = large_ns.saturating_sub((small_ns as f64 * ideal_share(last)) as u64);
            (lost_ns > 0).then_some(ScalingLoss { key, time_ns: [small_ns, large_ns], lost_ns })
        };
        let mut limiters = Vec::from_iter(large.into_iter().filter_map(loss));
        limiters.sort_by_key(|loss| Reverse(loss.lost_ns));
        Self { basis, runs, limiters }
    }
}

/// The mean would hide a serial part that one rank does while the others wait.
fn most_of_any_rank<K: Ord>(
    run: &RunTimes,
    basis: Basis,
    key: impl Fn(&TimedPath) -> Option<K>,
) -> BTreeMap<K, u64> {
    let mut sums: BTreeMap<K, BTreeMap<Option<u32>, u64>> = BTreeMap::new();
    for (key, path) in run.paths.iter().filter_map(|path| Some((key(path)?, path))) {
        let by_rank = sums.entry(key).or_default();
        let mean =
            path.ranks.is_empty().then(|| (None, path.samples.on(basis).shared_among(run.rank_count).ns));
        for (rank, ns) in path.ranks.iter().map(|(rank, time)| (Some(*rank), time.on(basis))).chain(mean) {
            by_rank.entry(rank).and_modify(|sum| *sum = sum.saturating_add(ns)).or_insert(ns);
        }
    }
    sums.into_iter().map(|(key, by_rank)| (key, by_rank.into_values().max().unwrap_or(0))).collect()
}
