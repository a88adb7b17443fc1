//! What each track and rank spends the run on, by call path, with waiting taken out.

use std::ops::Range;

use proftool_trace::PathId;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::dependencies::{Graph, PathFacts, PathSums, RankIndex, Track, WaitKind, overlap_ns};
use crate::times::total;
use crate::window::Windows;

/// A rank serves the others if it spends less than this share of their time in their main work.
const MAX_SERVER_SHARE: f64 = 0.1;
/// Of two ranks, neither is "the others", so one must do next to nothing.
const MAX_SERVER_SHARE_OF_TWO: f64 = 0.01;

#[derive(Clone, Copy, Default)]
pub(crate) struct PathTime {
    pub(crate) ns: u64,
    /// The part of it that lies in no matched call. For communication, the trace cannot say if that is waiting.
    pub(crate) unmatched_ns: u64,
    /// The part in calls that send or receive messages.
    pub(crate) messaging_ns: u64,
    /// In how many separate stretches, and the longest of them.
    pub(crate) stretches: u32,
    pub(crate) longest_ns: u64,
}

#[derive(Default)]
pub(crate) struct TrackLoad {
    pub(crate) paths: Vec<(PathId, PathTime)>,
    pub(crate) span_ns: u64,
    pub(crate) waited_for_ranks_ns: u64,
    /// For work that it gave to other threads.
    pub(crate) waited_for_threads_ns: u64,
}

/// A rank's tracks run side by side, so each figure is the largest of any of them.
#[derive(Default)]
pub(crate) struct RankLoad {
    /// Only work.
    pub(crate) paths: FxHashMap<PathId, PathTime>,
    pub(crate) work_ns: u64,
    pub(crate) waited_ns: u64,
    /// Whether it waits by design, as the master of a task farm does.
    pub(crate) is_server: bool,
}

pub(crate) struct Workload {
    pub(crate) tracks: Vec<TrackLoad>,
    pub(crate) ranks: Vec<RankLoad>,
    pub(crate) has_servers: bool,
}

impl PathTime {
    #[inline]
    fn add(&mut self, ns: u64, is_matched: bool) {
        self.ns = self.ns.saturating_add(ns);
        self.unmatched_ns = self.unmatched_ns.saturating_add(if is_matched { 0 } else { ns });
        (self.stretches, self.longest_ns) = (self.stretches.saturating_add(1), self.longest_ns.max(ns));
    }
}

impl TrackLoad {
    fn new(
        graph: &Graph<'_>,
        track: &Track<'_>,
        window: &Range<i64>,
        run_start: i64,
        sums: &mut PathSums<PathTime>,
    ) -> Self {
        // Waiting for a rank that has not started up is no part of the run.
        let (mut load, mut early_ns) = (Self::default(), 0);
        let (mut ties, mut waits, mut previous) = (track.ties.iter(), track.waits.iter(), None);
        for (index, call) in (0..).zip(track.calls()) {
            track.for_each_work(&track.segment(previous.as_ref(), &call), window, |path, ns| {
                sums.entry(path).add(ns as u64, false)
            });
            let (mut rest, mut is_matched, mut is_messaging) = (call.enter..call.leave, false, false);
            while let Some(tie) = ties.next_if(|tie| tie.call == index) {
                is_matched |= graph.has_partner(tie);
                is_messaging |= !tie.is_to_meeting();
            }
            while let Some(wait) = waits.next_if(|wait| wait.call == index) {
                rest.start = wait.end;
                let ns = overlap_ns(&(wait.start.max(run_start)..wait.end), window);
                early_ns += overlap_ns(&(wait.start..wait.end), window) - ns;
                load.waited_for_ranks_ns += if wait.kind.is_between_ranks() { ns } else { 0 };
                load.waited_for_threads_ns += if wait.kind == WaitKind::HandOff { ns } else { 0 };
            }
            if let ns @ 1.. = overlap_ns(&rest, window) {
                let time = sums.entry(call.path());
                time.add(ns, is_matched);
                time.messaging_ns += if is_matched && is_messaging { ns } else { 0 };
            }
            previous = Some(call);
        }
        // A stream outside its kernels is idle, and so is a worker outside its teams.
        let is_idle = |path| {
            (track.facts.is_stream && path == PathId::ROOT)
                || (track.facts.is_worker && !graph.facts(path).in_parallel)
        };
        let span_ns =
            overlap_ns(&(*track.span().start()..*track.span().end()), window).saturating_sub(early_ns);
        Self { paths: sums.rows.drain(..).filter(|&(path, _)| !is_idle(path)).collect(), span_ns, ..load }
    }

    /// The time on the paths for which `counts` holds.
    pub(crate) fn time_ns(&self, graph: &Graph<'_>, counts: impl Fn(PathFacts) -> bool) -> u64 {
        total(self.paths.iter().filter(|(path, _)| counts(graph.facts(*path))).map(|(_, time)| time.ns))
    }
}

impl RankLoad {
    fn new(graph: &Graph<'_>, tracks: &[TrackLoad]) -> Self {
        let mut load = Self::default();
        for track in tracks {
            for &(path, time) in track.paths.iter().filter(|(path, _)| graph.facts(*path).is_work) {
                let most = load.paths.entry(path).or_insert(time);
                *most = if time.ns > most.ns { time } else { *most };
            }
            load.work_ns = load.work_ns.max(track.time_ns(graph, |path| path.is_work));
            load.waited_ns = load.waited_ns.max(track.waited_for_ranks_ns);
        }
        load
    }

    pub(crate) fn time_ns(&self, path: PathId) -> u64 {
        self.paths.get(&path).map_or(0, |time| time.ns)
    }
}

impl Workload {
    pub(crate) fn new(graph: &Graph<'_>, windows: &Windows) -> Self {
        let load = |sums: &mut _, (index, track): (usize, &Track<'_>)| {
            // A rank that starts early does real work before the last is ready, and must not look lazy.
            let (window, ready) =
                (windows.of(index as u32), graph.ready_time(track.rank).unwrap_or(i64::MIN));
            TrackLoad::new(
                graph,
                track,
                &(window.start.max(ready)..window.end.min(windows.run.end)),
                windows.run.start,
                sums,
            )
        };
        let tracks: Vec<_> =
            graph.tracks.par_iter().enumerate().map_init(|| PathSums::new(graph), load).collect();
        let ranks = graph
            .plan
            .ranks
            .par_iter()
            .map(|rank| RankLoad::new(graph, &tracks[rank.tracks.clone()]))
            .collect();
        let mut workload = Self { tracks, ranks, has_servers: false };
        if graph.plan.ranks.iter().all(|rank| rank.stage == 0) {
            workload.find_servers(graph);
        }
        workload
    }

    pub(crate) fn rank(&self, rank: RankIndex) -> &RankLoad {
        &self.ranks[rank as usize]
    }

    /// The thread that runs the program, as against those that help it: the one that lives longest.
    pub(crate) fn main_thread(&self, graph: &Graph<'_>, rank: RankIndex) -> Option<usize> {
        let is_thread = |&index: &usize| !graph.tracks[index].facts.is_stream;
        let threads = graph.plan.ranks[rank as usize].tracks.clone().filter(is_thread).rev();
        threads.max_by_key(|&index| {
            let facts = graph.tracks[index].facts;
            (facts.is_master, facts.has_worked, self.tracks[index].span_ns)
        })
    }

    /// Servers are the few ranks that take no part in what most ranks do, and work less than those.
    fn find_servers(&mut self, graph: &Graph<'_>) {
        let mut totals: FxHashMap<PathId, u64> = FxHashMap::default();
        for (&path, time) in self.ranks.iter().flat_map(|rank| &rank.paths) {
            totals.entry(path).and_modify(|sum| *sum = sum.saturating_add(time.ns)).or_insert(time.ns);
        }
        let most_ns = totals.values().copied().max();
        let busiest = totals.into_iter().filter(|&(_, ns)| Some(ns) == most_ns).map(|(path, _)| path);
        let Some(main_work) = busiest.min_by_key(|&path| graph.regions_of(path)) else { return };
        let usual = |time: &dyn Fn(&RankLoad) -> u64| {
            let mut times = Vec::from_iter(self.ranks.iter().map(time));
            *times.select_nth_unstable(self.ranks.len() / 2).1 as f64
        };
        let (in_main_work, in_all) = (usual(&|rank| rank.time_ns(main_work)), usual(&|rank| rank.work_ns));
        let is_pair = self.ranks.len() == 2;
        let serves = |rank: &RankLoad| match is_pair {
            true => (rank.work_ns as f64) < MAX_SERVER_SHARE_OF_TWO * in_all,
            false => {
                (rank.time_ns(main_work) as f64) < MAX_SERVER_SHARE * in_main_work
                    && (rank.work_ns as f64) < in_all
            }
        };
        if is_pair || 2 * self.ranks.iter().filter(|rank| serves(rank)).count() < self.ranks.len() {
            self.ranks.iter_mut().for_each(|rank| rank.is_server = serves(rank));
            self.has_servers = self.ranks.iter().any(|rank| rank.is_server);
        }
    }
}
