//! Whether a run got slower, and where, on a basis that does not depend on its length or size.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use proftool_trace::{Definitions, Outcome, Region, RegionKind, Role};

use crate::run_times::{Samples, TimedRank};
use crate::times::total;
use crate::{Basis, RunTimes, Summary, TimedPath, Typical};

/// The standard error of a median, over that of a mean.
const MEDIAN_ERROR: f64 = 1.2533;
/// Two would do for many steps. The spread of a few is itself uncertain.
const ERRORS_OF_NOISE: f64 = 3.0;
/// These weaken what is said of waiting, but no time is lost by them.
const MATCHING_PROBLEMS: [&str; 2] = ["unmatched_messages", "impossible_order"];
const MISSING_RANKS: &str = "missing_ranks";
const OPEN_CALL_PROBLEMS: [&str; 2] = ["enter_without_leave", "begin_without_end"];

/// One time in the base and in the new run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shift(pub [Typical; 2]);

/// Two runs on one basis. In each pair the base comes first.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Difference {
    /// What all times here are of.
    pub basis: Basis,
    /// The length of that.
    pub time: Shift,
    /// The runs.
    pub runs: [RunTimes; 2],
    /// For a run that is cut off or partial, the kind of problem that shows it.
    pub gaps: [Option<&'static str>; 2],
    /// The own time of each region on the mean rank, without waiting. The largest change first.
    pub regions: Vec<RegionShift>,
    /// The ranks of both runs, with the largest change of work first.
    pub ranks: Vec<RankShift>,
}

/// The regions of one name in two runs.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RegionShift {
    /// As in the new run, if that has it.
    pub name: String,
    /// Whether it is a kernel or a copy.
    pub is_on_device: bool,
    /// Its time.
    pub time: Shift,
    /// Its calls on the mean rank, for the mean step if the basis is a step.
    pub calls: [f64; 2],
}

/// One rank in two runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RankShift {
    /// The world rank.
    pub rank: u32,
    /// Of its host or of its device, whichever changed more.
    pub work: Shift,
    /// For other ranks.
    pub waiting: Shift,
}

/// Call paths that count as one in a comparison.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PathGroup<'a, K> {
    /// What they have in common.
    pub key: K,
    /// Their time.
    pub time: Shift,
    /// The run (1 for the new one, unless only the base has the group) and its longest path in the group.
    pub example: (usize, &'a TimedPath),
}

impl Shift {
    /// The new time less the base's.
    pub fn change_ns(&self) -> i64 {
        self.0[1].ns.wrapping_sub(self.0[0].ns).cast_signed()
    }

    /// The change as a fraction. It is infinite if the base has no time.
    pub fn growth(&self) -> f64 {
        if self.change_ns() == 0 { 0.0 } else { self.change_ns() as f64 / self.0[0].ns as f64 }
    }

    /// The largest change that the spread of the measurements would explain.
    pub fn noise_ns(&self) -> u64 {
        let variance = |time: &Typical| (time.spread_ns as f64).powi(2) / time.count.max(1) as f64;
        (ERRORS_OF_NOISE * MEDIAN_ERROR * self.0.iter().map(variance).sum::<f64>().sqrt()) as u64
    }

    /// Whether the change is no larger than that.
    pub fn is_noise(&self) -> bool {
        self.change_ns().unsigned_abs() <= self.noise_ns()
    }
}

/// The name by which a region is found in another run. A frame's name has its line, which an edit above it moves.
pub fn lasting_name(region: &Region) -> Cow<'_, str> {
    match region.line.filter(|_| region.kind == RegionKind::Frame) {
        Some(line) => region.name.replacen(&format!("({line})"), "", 1).into(),
        None => region.name.as_str().into(),
    }
}

pub(crate) fn times_of(summary: &Summary) -> Cow<'_, RunTimes> {
    summary.times.as_ref().map_or_else(|| Cow::Owned(RunTimes::of_tables(summary)), Cow::Borrowed)
}

/// The kind of problem that shows a run to be cut off or partial.
pub(crate) fn gap(definitions: &Definitions, outcome: &Outcome<Summary>) -> Option<&'static str> {
    let (summary, times) = (&outcome.output, times_of(&outcome.output));
    let shut_downs =
        summary.profile.regions.iter().filter(|row| definitions[row.region].role == Role::ShutDown);
    // A capture of some steps ends inside the calls around them, and a program may never return from `main`.
    let may_end_open = !times.is_whole_trace
        || times.step.is_some()
        || total(shut_downs.map(|row| row.total.calls)) >= times.rank_count as u64;
    let mut kinds = outcome.problems.iter().map(|problem| problem.kind);
    let grave = outcome
        .problems
        .iter()
        .map(|problem| problem.kind)
        .find(|kind| kind.is_grave && !MATCHING_PROBLEMS.contains(&kind.name));
    grave
        .or_else(|| kinds.find(|kind| !may_end_open && OPEN_CALL_PROBLEMS.contains(&kind.name)))
        .map(|kind| kind.name)
        .or_else(|| {
            outcome.problems.iter().map(|problem| problem.kind.name).find(|&name| name == MISSING_RANKS)
        })
}

impl Difference {
    pub(crate) fn new(inputs: [(&Definitions, &Outcome<Summary>); 2]) -> Self {
        let runs = inputs.map(|(_, outcome)| times_of(&outcome.output).into_owned());
        let basis = Basis::common_to(runs.iter());
        let mut difference = Self {
            basis,
            time: Shift(runs.each_ref().map(|run| run.on(basis))),
            gaps: inputs.map(|(definitions, outcome)| gap(definitions, outcome)),
            ranks: rank_shifts(&runs, basis),
            runs,
            regions: Vec::new(),
        };
        // Large jobs often trace only their first rank, and two such traces do compare.
        if difference.gaps == [Some(MISSING_RANKS); 2] && difference.is_same_size() {
            difference.gaps = [None; 2];
        }
        let mut calls: BTreeMap<Cow<'_, str>, [f64; 2]> = BTreeMap::new();
        for (side, (definitions, outcome)) in inputs.into_iter().enumerate() {
            let shares = difference.runs[side].rank_count.max(1) * difference.time.0[side].count;
            for row in &outcome.output.profile.regions {
                calls.entry(lasting_name(&definitions[row.region])).or_default()[side] +=
                    row.total.calls as f64 / shares as f64;
            }
        }
        let region = |side: usize, path: &TimedPath| Some(&inputs[side].0[*path.regions.last()?]);
        let groups =
            difference.group(None, |side, path| Some((lasting_name(region(side, path)?), path.is_on_device)));
        let regions =
            groups.into_iter().filter_map(|PathGroup { key: (name, is_on_device), time, example }| {
                let calls = calls.get(&name).copied().unwrap_or_default();
                Some(RegionShift {
                    name: region(example.0, example.1)?.name.clone(),
                    is_on_device,
                    time,
                    calls,
                })
            });
        difference.regions = regions.collect();
        difference
    }

    /// Whether the runs have the same numbers of ranks and threads.
    pub fn is_same_size(&self) -> bool {
        let [base, new] = self.runs.each_ref().map(|run| (run.rank_count, run.worker_count));
        base == new
    }

    /// Compares the time of the paths that have the same key, on one rank or on the mean rank. `key` gets the run,
    /// 0 or 1, and a path of it. The largest change comes first.
    pub fn group<K: Ord>(
        &self,
        rank: Option<u32>,
        key: impl Fn(usize, &TimedPath) -> Option<K>,
    ) -> Vec<PathGroup<'_, K>> {
        #[derive(Default)]
        struct Sum<'a> {
            samples: Samples,
            on_rank_ns: u64,
            longest: Option<(u64, &'a TimedPath)>,
        }
        let mut groups: BTreeMap<K, [Sum<'_>; 2]> = BTreeMap::new();
        for (side, run) in self.runs.iter().enumerate() {
            for (key, path) in run.paths.iter().filter_map(|path| Some((key(side, path)?, path))) {
                let sum = &mut groups.entry(key).or_default()[side];
                let chosen = path.ranks.iter().filter(|(number, _)| rank.is_none_or(|rank| rank == *number));
                let ns = total(chosen.map(|(_, time)| time.on(self.basis)));
                sum.samples.add(&path.samples);
                sum.on_rank_ns = sum.on_rank_ns.saturating_add(ns);
                sum.longest = sum.longest.filter(|&(most, _)| most >= ns).or(Some((ns, path)));
            }
        }
        let finish = |(key, sums): (K, [Sum<'_>; 2])| {
            let time = Shift([0, 1].map(|side| match rank {
                Some(_) => Typical::once(sums[side].on_rank_ns),
                None => sums[side].samples.on(self.basis).shared_among(self.runs[side].rank_count),
            }));
            (key, time)
        };
        let mut found = Vec::new();
        for (key, sums) in groups {
            let example = [1, 0].into_iter().find_map(|side| Some((side, sums[side].longest?.1)));
            let (key, time) = finish((key, sums));
            let has_time = time.0.iter().any(|time| time.ns > 0);
            found.extend(example.filter(|_| has_time).map(|example| PathGroup { key, time, example }));
        }
        found.sort_by_key(|group| Reverse(group.time.change_ns().unsigned_abs()));
        found
    }
}

fn rank_shifts([base, new]: &[RunTimes; 2], basis: Basis) -> Vec<RankShift> {
    let size = |shift: &Shift| shift.change_ns().unsigned_abs();
    let earlier = BTreeMap::from_iter(base.ranks.iter().map(|rank| (rank.number, rank)));
    let compare = |new: &TimedRank| {
        let both = [*earlier.get(&new.number)?, new];
        let shift = |part: fn(&TimedRank) -> &Samples| Shift(both.map(|rank| part(rank).on(basis)));
        let (host, device) = (shift(|rank| &rank.host_work), shift(|rank| &rank.device_work));
        let work = if size(&device) > size(&host) { device } else { host };
        Some(RankShift { rank: new.number, work, waiting: shift(|rank| &rank.waiting) })
    };
    let mut ranks = Vec::from_iter(new.ranks.iter().filter_map(compare));
    ranks.sort_by_key(|row| Reverse(size(&row.work)));
    ranks
}
