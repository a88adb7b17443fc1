//! What a replay does differently.

use std::sync::Arc;

use proftool_trace::PathId;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::dependencies::{Call, Graph, RankIndex, Track, WaitKind};
use crate::times::total;
use crate::workload::{PathTime, TrackLoad, Workload};

/// By what the time on each call path is multiplied. Other paths keep theirs.
#[derive(Clone)]
pub(crate) struct Factors {
    by_path: FxHashMap<PathId, f64>,
    /// On these paths a stretch takes at most so long.
    limits_ns: FxHashMap<PathId, f64>,
    /// Whether none of those paths has time between calls, which saves a look at all the work.
    is_of_calls: bool,
}

impl FromIterator<(PathId, f64)> for Factors {
    fn from_iter<I: IntoIterator<Item = (PathId, f64)>>(factors: I) -> Self {
        Self { by_path: factors.into_iter().collect(), limits_ns: FxHashMap::default(), is_of_calls: false }
    }
}

impl Factors {
    /// Limits that take as much from each of a track's paths as the factors do, but from its longest stretches.
    fn as_limits(&self, track: &Track<'_>) -> Self {
        let mut stretches: FxHashMap<PathId, Vec<f32>> = FxHashMap::default();
        track.for_each_work_within(&(i64::MIN..i64::MAX), |path, ns| {
            if self.by_path.get(&path).is_some_and(|&factor| factor < 1.0) {
                stretches.entry(path).or_default().push(ns as f32);
            }
        });
        let limit = |(path, lengths): (PathId, Vec<f32>)| (path, limit_for(lengths, self.by_path[&path]));
        Self { limits_ns: stretches.into_iter().map(limit).collect(), ..Self::from_iter([]) }
    }
}

/// The limit under which some lengths keep this share of their sum.
fn limit_for(mut lengths: Vec<f32>, share: f64) -> f64 {
    lengths.sort_unstable_by(f32::total_cmp);
    let mut left_ns = share * lengths.iter().copied().map(f64::from).sum::<f64>();
    for (index, &ns) in lengths.iter().enumerate() {
        let even_ns = left_ns / (lengths.len() - index) as f64;
        if f64::from(ns) >= even_ns {
            return even_ns;
        }
        left_ns -= f64::from(ns);
    }
    f64::MAX
}

#[derive(Clone, Default)]
pub(crate) struct Change {
    /// By track. One with no entry keeps its pace.
    factors: FxHashMap<u32, Vec<Arc<Factors>>>,
    /// Whether each round of a loop takes its mean time.
    is_steady: bool,
    /// By track, what each stretch on a path then takes. Only tracks whose rounds are many segments have it.
    stretch_ns: FxHashMap<u32, FxHashMap<PathId, f64>>,
    pub(crate) has_no_locks: bool,
    /// Whether hosts go on without waiting for their devices.
    pub(crate) has_no_device_waits: bool,
    pub(crate) traces_critical_path: bool,
}

impl Change {
    /// Multiplies on top of what is there already.
    pub(crate) fn scale(&mut self, tracks: impl IntoIterator<Item = usize>, factors: Factors) {
        let factors = Arc::new(factors);
        tracks
            .into_iter()
            .for_each(|track| self.factors.entry(track as u32).or_default().push(factors.clone()));
    }

    pub(crate) fn scale_rank(&mut self, graph: &Graph<'_>, rank: RankIndex, factors: Factors) {
        self.scale(graph.plan.ranks[rank as usize].tracks.clone(), factors);
    }

    /// Saves as much time on each path, but all of it in the longest stretches. That mends a rank that is slow only now
    /// and then.
    pub(crate) fn cutting_the_longest(&self, graph: &Graph<'_>) -> Self {
        let limits = |(&track, all): (&u32, &Vec<Arc<Factors>>)| {
            (track, all.iter().map(|factors| factors.as_limits(graph.track(track)).into()).collect())
        };
        Self { factors: self.factors.iter().map(limits).collect(), ..Self::default() }
    }

    /// Adds the factors of another change.
    pub(crate) fn and(mut self, other: &Self) -> Self {
        for (&track, factors) in &other.factors {
            self.factors.entry(track).or_default().extend(factors.iter().cloned());
        }
        self
    }

    #[inline]
    pub(super) fn skips(&self, kind: WaitKind) -> bool {
        (self.has_no_locks && kind == WaitKind::Lock)
            || (self.has_no_device_waits && kind == WaitKind::Device)
    }

    /// Leaves communication only its waiting.
    pub(crate) fn remove_transfers(&mut self, graph: &Graph<'_>, workload: &Workload) {
        let is_transfer = |path| graph.facts(path).is_communication && !graph.facts(path).in_start_up;
        let transfers: Factors =
            graph.all_paths().filter(|&path| is_transfer(path)).map(|path| (path, 0.0)).collect();
        let has_unmatched = |&track: &usize| {
            workload.tracks[track]
                .paths
                .iter()
                .any(|(path, time)| is_transfer(*path) && time.unmatched_ns > 0)
        };
        self.scale(
            (0..graph.tracks.len()).filter(|track| !has_unmatched(track)),
            Factors { is_of_calls: true, ..transfers.clone() },
        );
        self.scale((0..graph.tracks.len()).filter(has_unmatched), transfers);
    }

    /// Gives the ranks of a stage equal shares of each path that most of them run, the same in every round. A rank
    /// that then still has more than the mean sheds the rest from the work that few others do.
    pub(crate) fn balance(&mut self, graph: &Graph<'_>, workload: &Workload) {
        self.is_steady = true;
        for (number, track) in (0..).zip(&graph.tracks) {
            let in_team = track.facts.is_master || track.facts.is_worker;
            if graph.tracks_of(track.rank).len() > 1 && !in_team {
                self.stretch_ns.insert(number, mean_stretches(graph, &workload.tracks[number as usize]));
            }
        }
        let mut stages: FxHashMap<u32, Vec<RankIndex>> = FxHashMap::default();
        for (index, rank) in
            (0..).zip(&graph.plan.ranks).filter(|&(index, _)| !workload.rank(index).is_server)
        {
            stages.entry(rank.stage).or_default().push(index);
        }
        for ranks in stages.into_values() {
            let mut sums: FxHashMap<PathId, (u64, usize)> = FxHashMap::default();
            for (&path, time) in ranks.iter().flat_map(|&rank| &workload.rank(rank).paths) {
                let (ns, runners) = sums.entry(path).or_default();
                (*ns, *runners) = (ns.saturating_add(time.ns), *runners + 1);
            }
            let shared_mean = |path| {
                Some(sums[&path])
                    .filter(|&(_, runners)| 2 * runners > ranks.len())
                    .map(|(ns, runners)| ns / runners as u64)
            };
            let mean_ns = total(sums.values().map(|&(ns, _)| ns)) / ranks.len() as u64;
            let factors_of = |&rank: &RankIndex| -> Factors {
                let paths = workload.rank(rank).paths.iter().filter(|(_, time)| time.ns > 0);
                let shared_ns = total(paths.clone().filter_map(|(&path, _)| shared_mean(path)));
                let own_ns = total(
                    paths.clone().filter(|&(&path, _)| shared_mean(path).is_none()).map(|(_, time)| time.ns),
                );
                let own_factor = (mean_ns.saturating_sub(shared_ns) as f64 / own_ns as f64).min(1.0);
                let factor = |path, ns: u64| {
                    shared_mean(path).map_or(own_factor, |mean_ns| mean_ns as f64 / ns as f64)
                };
                paths.map(|(&path, time)| (path, factor(path, time.ns))).collect()
            };
            for (&rank, factors) in ranks.iter().zip(Vec::from_par_iter(ranks.par_iter().map(factors_of))) {
                self.scale_rank(graph, rank, factors);
            }
        }
    }
}

/// The mean length of a stretch on each path of work. Work that does not come in every step, such as a garbage
/// collection, is spread over the rest.
fn mean_stretches(graph: &Graph<'_>, load: &TrackLoad) -> FxHashMap<PathId, f64> {
    let steps = FxHashSet::from_iter(graph.definitions.steps.iter().map(|step| step.number)).len();
    let work = || load.paths.iter().filter(|(path, _)| graph.facts(*path).is_work);
    // The first and the last step may be cut off.
    let is_regular = |time: &PathTime| time.stretches as usize + 2 >= steps;
    let regular_ns = total(work().filter(|(_, time)| is_regular(time)).map(|(_, time)| time.ns));
    let growth = total(work().map(|(_, time)| time.ns)) as f64 / regular_ns.max(1) as f64;
    let mean_ns = |time: &PathTime| {
        if is_regular(time) { growth * time.ns as f64 / f64::from(time.stretches) } else { 0.0 }
    };
    work().filter(|_| regular_ns > 0).map(|(path, time)| (*path, mean_ns(time))).collect()
}

/// The path of the call that comes before the next one on the same path as the call `index`.
fn call_before_next(track: &Track<'_>, index: u32) -> Option<PathId> {
    let path = track.call(index).path();
    let next = (index + 1..track.call_count()).find(|&later| track.call(later).path() == path)?;
    Some(track.call(next - 1).path())
}

/// One track's new durations.
pub(super) struct Pace {
    factors: Vec<Arc<Factors>>,
    /// By the paths of the calls before and after it, the mean length of a segment.
    steady_ns: FxHashMap<(PathId, PathId), i64>,
    stretch_ns: FxHashMap<PathId, f64>,
}

impl Pace {
    /// The segments that are replayed are those before the `calls`.
    pub(super) fn new(
        graph: &Graph<'_>,
        number: u32,
        change: &Change,
        calls: impl Iterator<Item = u32>,
    ) -> Self {
        let mut pace = Self {
            factors: change.factors.get(&number).cloned().unwrap_or_default(),
            steady_ns: FxHashMap::default(),
            stretch_ns: change.stretch_ns.get(&number).cloned().unwrap_or_default(),
        };
        let track = graph.track(number);
        if change.is_steady && !change.stretch_ns.contains_key(&number) {
            let mut sums: FxHashMap<_, (i128, i128)> = FxHashMap::default();
            let mut first_round = None;
            for index in calls {
                let (previous, next) = (track.call(index - 1), track.call(index));
                let mut paths = (previous.path(), next.path());
                if graph.facts(paths.0).in_start_up
                    && let Some(usual) = call_before_next(track, index)
                {
                    // The first round follows start-up, where the others follow the round before.
                    first_round = Some((paths, (usual, paths.1)));
                    paths.0 = usual;
                }
                let (ns, count) = sums.entry(paths).or_default();
                (*ns, *count) =
                    (*ns + i128::from(pace.segment_ns(track, Some(&previous), &next)), *count + 1);
            }
            pace.steady_ns =
                sums.into_iter().map(|(paths, (ns, count))| (paths, (ns / count) as i64)).collect();
            let first_round = first_round.map(|(own, usual)| (own, pace.steady_ns[&usual]));
            pace.steady_ns.extend(first_round);
        }
        pace
    }

    #[inline]
    pub(super) fn new_length(&self, path: PathId, ns: f64) -> f64 {
        self.factors.iter().fold(self.stretch_ns.get(&path).copied().unwrap_or(ns), |ns, factors| {
            let scaled_ns = factors.by_path.get(&path).map_or(ns, |factor| factor * ns);
            factors.limits_ns.get(&path).map_or(scaled_ns, |limit_ns| limit_ns.min(scaled_ns))
        })
    }

    fn is_unchanged(&self) -> bool {
        self.factors.is_empty() && self.stretch_ns.is_empty()
    }

    #[inline]
    pub(super) fn scaled(&self, path: PathId, ns: i64) -> i64 {
        if self.is_unchanged() || ns <= 0 { ns } else { (self.new_length(path, ns as f64) + 0.5) as i64 }
    }

    #[inline]
    pub(super) fn segment_ns(&self, track: &Track<'_>, previous: Option<&Call>, next: &Call) -> i64 {
        if let Some(&ns) = previous.and_then(|previous| self.steady_ns.get(&(previous.path(), next.path()))) {
            return ns;
        }
        let segment = track.segment(previous, next);
        let mut extra_ns = 0.0;
        if !self.stretch_ns.is_empty() || self.factors.iter().any(|factors| !factors.is_of_calls) {
            track.for_each_work(&segment, &(i64::MIN..i64::MAX), |path, ns| {
                extra_ns += self.new_length(path, ns) - ns
            });
        }
        segment
            .time
            .end
            .saturating_sub(segment.time.start)
            .saturating_add((extra_ns + 0.5f64.copysign(extra_ns)) as i64)
            .max(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_takes_from_the_longest_first() {
        assert_eq!(limit_for(vec![50.0, 250.0, 50.0, 50.0], 0.5), 50.0);
        assert_eq!(limit_for(vec![10.0, 100.0, 90.0], 0.25), 20.0);
    }
}
