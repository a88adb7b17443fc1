//! Threads of one rank that wait for each other, or have nothing to do.
//!
//! Each cost is the mean over a rank's threads. Ranks run side by side, so the worst gives the finding's cost.

use std::cmp::Reverse;

use proftool_trace::PathId;
use rustc_hash::FxHashMap;

use super::{Draft, Evidence, Finding, FindingKind, MIN_MEAN_WAITING, mean};
use crate::causes::Waiters;
use crate::dependencies::RankIndex;
use crate::replay::Change;
use crate::times::total;

/// The least cost of a serial section, or of uneven threads that never wait, as a share of the run.
const MIN_COST: f64 = 0.1;

/// Time that one rank's threads lose because of what one of them does.
#[derive(Clone, Copy)]
struct Loss {
    track: usize,
    path: PathId,
    /// The mean over the threads.
    cost_ns: u64,
    /// By what a fix would multiply that thread's time there.
    factor: f64,
}

struct RankLosses {
    rank: RankIndex,
    threads: usize,
    losses: Vec<Loss>,
}

impl RankLosses {
    fn cost_ns(&self) -> u64 {
        total(self.losses.iter().map(|loss| loss.cost_ns))
    }

    /// The thread behind most of the cost, unless that changes.
    fn slowest_track(&self) -> Option<usize> {
        let mut by_track: FxHashMap<usize, u64> = FxHashMap::default();
        self.losses.iter().for_each(|loss| *by_track.entry(loss.track).or_default() += loss.cost_ns);
        by_track.into_iter().find(|&(_, ns)| ns > self.cost_ns() / 2).map(|(track, _)| track)
    }
}

pub(super) fn find(evidence: &Evidence<'_>) -> Vec<Draft> {
    let graph = evidence.graph;
    let imbalance = |worst: &RankLosses| FindingKind::ThreadImbalance {
        threads: worst.threads,
        slowest: worst.slowest_track().map(|track| graph.tracks[track].location),
    };
    let uneven = draft(evidence, waiting(evidence, Waiters::ThreadsAtBarrier), MIN_MEAN_WAITING, imbalance)
        .or_else(|| {
            draft(
                evidence,
                evidence.ranks().filter_map(|rank| uneven_work(evidence, rank)).collect(),
                MIN_COST,
                imbalance,
            )
        });
    let contention = |worst: &RankLosses| FindingKind::LockContention { threads: worst.threads };
    let locks = draft(evidence, waiting(evidence, Waiters::ThreadsAtLock), MIN_MEAN_WAITING, contention).map(
        |mut draft| {
            draft.fix.insert(Change::default()).has_no_locks = true;
            draft
        },
    );
    let sections = evidence.ranks().filter_map(|rank| serial_work(evidence, rank)).collect();
    let serial =
        draft(evidence, sections, MIN_COST, |worst| FindingKind::SerialSection { threads: worst.threads });
    [uneven, locks, serial].into_iter().flatten().collect()
}

fn draft(
    evidence: &Evidence<'_>,
    mut ranks: Vec<RankLosses>,
    least_share: f64,
    kind: impl Fn(&RankLosses) -> FindingKind,
) -> Option<Draft> {
    ranks.retain(|rank| evidence.is_material(rank.cost_ns(), least_share));
    ranks.sort_by_cached_key(|rank| (Reverse(rank.cost_ns()), rank.rank));
    let mut fix = Change::default();
    for losses in ranks.iter_mut().map(|rank| &mut rank.losses) {
        losses.sort_by_key(|loss| loss.track);
    }
    for of_track in ranks.iter().flat_map(|rank| rank.losses.chunk_by(|a, b| a.track == b.track)) {
        fix.scale([of_track[0].track], of_track.iter().map(|loss| (loss.path, loss.factor)).collect());
    }
    let worst = ranks.first()?;
    // Workers and their master reach one region by different paths.
    let mut losses = worst.losses.clone();
    losses
        .sort_by_cached_key(|loss| (Reverse(loss.cost_ns), loss.track, evidence.graph.regions_of(loss.path)));
    let mut by_region: FxHashMap<_, (PathId, u64)> = FxHashMap::default();
    for loss in losses {
        by_region.entry(evidence.graph.paths.region(loss.path)).or_insert((loss.path, 0)).1 += loss.cost_ns;
    }
    let at_fault = Vec::from_iter(ranks.iter().map(|rank| rank.rank));
    let causes =
        evidence.causes(by_region.into_values().filter(|&(_, ns)| ns >= worst.cost_ns() / 20), &at_fault);
    let region = causes.first().and_then(|cause| cause.path.last().copied());
    let finding = Finding {
        region,
        causes,
        ..evidence.finding_on(kind(worst), worst.rank, &at_fault, worst.cost_ns())
    };
    Some(Draft { finding, fix: Some(fix) })
}

/// The threads of a rank's teams or, if it has none, all that work.
fn thread_count(evidence: &Evidence<'_>, rank: RankIndex) -> usize {
    let threads =
        || evidence.graph.tracks_of(rank).iter().map(|track| track.facts).filter(|facts| !facts.is_stream);
    match threads().filter(|facts| facts.is_master || facts.is_worker).count() {
        0 | 1 => threads().filter(|facts| facts.has_worked).count().max(1),
        in_teams => in_teams,
    }
}

fn waiting(evidence: &Evidence<'_>, waiters: Waiters) -> Vec<RankLosses> {
    let mut ranks: FxHashMap<RankIndex, RankLosses> = FxHashMap::default();
    let mut times: FxHashMap<usize, FxHashMap<PathId, u64>> = FxHashMap::default();
    for (place, charge) in evidence.charges(waiters) {
        let (Some(path), track) = (place.path, place.track as usize) else { continue };
        let rank = evidence.graph.tracks[track].rank;
        let of_rank = ranks.entry(rank).or_insert_with(|| RankLosses {
            rank,
            threads: thread_count(evidence, rank),
            losses: Vec::new(),
        });
        let of_track = times.entry(track).or_insert_with(|| {
            evidence.workload.tracks[track].paths.iter().map(|&(path, time)| (path, time.ns)).collect()
        });
        let cost_ns = charge.total_ns as u64 / of_rank.threads as u64;
        // Spreading the work evenly wins the mean waiting. What the other threads then take on lies within their waits.
        let factor =
            (1.0 - cost_ns as f64 / of_track.get(&path).copied().unwrap_or(0).max(1) as f64).max(0.0);
        of_rank.losses.push(Loss { track, path, cost_ns, factor });
    }
    for rank in ranks.values_mut().filter(|_| waiters == Waiters::ThreadsAtLock) {
        // Threads that queue for a lock also come late to the next barrier, but only the queue is contention.
        let queued_ns = evidence.waits_of(evidence.number(rank.rank)).map_or(0, |row| row.times.lock_ns);
        let part = (queued_ns as f64 / rank.threads as f64 / rank.cost_ns().max(1) as f64).min(1.0);
        rank.losses.iter_mut().for_each(|loss| loss.cost_ns = (loss.cost_ns as f64 * part) as u64);
    }
    ranks.into_values().collect()
}

/// What a master does outside its teams, while its workers have nothing.
fn serial_work(evidence: &Evidence<'_>, rank: RankIndex) -> Option<RankLosses> {
    let (graph, tracks) = (evidence.graph, evidence.graph.tracks_of(rank));
    let threads = 1 + tracks.iter().filter(|track| track.facts.is_worker).count();
    // A master that feeds a device has no use for its workers meanwhile.
    if threads == 1 || tracks.iter().any(|track| track.facts.is_stream) {
        return None;
    }
    let track =
        evidence.workload.main_thread(graph, rank).filter(|&track| graph.tracks[track].facts.is_master)?;
    let is_serial =
        |path| graph.facts(path).is_work && !graph.facts(path).in_parallel && !graph.facts(path).in_io;
    let serial = evidence.workload.tracks[track].paths.iter().filter(|(path, _)| is_serial(*path));
    let factor = 1.0 / threads as f64;
    let losses =
        serial.map(|&(path, time)| Loss { track, path, cost_ns: time.ns - time.ns / threads as u64, factor });
    Some(RankLosses { rank, threads, losses: losses.collect() })
}

/// Threads that have the same main work, but different amounts of it, with no barrier to show their waiting.
fn uneven_work(evidence: &Evidence<'_>, rank: RankIndex) -> Option<RankLosses> {
    let graph = evidence.graph;
    if graph.tracks_of(rank).iter().any(|track| track.facts.is_stream || track.facts.is_worker) {
        return None;
    }
    let main_work = |track: usize| {
        let paths = evidence.workload.tracks[track]
            .paths
            .iter()
            .filter(|(path, _)| graph.facts(*path).is_work && *path != PathId::ROOT);
        let &(path, time) =
            paths.max_by_key(|(_, time)| time.ns).filter(|_| graph.tracks[track].facts.has_worked)?;
        Some((track, path, time.ns))
    };
    let mut threads = Vec::from_iter(graph.plan.ranks[rank as usize].tracks.clone().filter_map(main_work));
    let &(track, path, most_ns) = threads.iter().rev().max_by_key(|&&(.., ns)| ns)?;
    threads.retain(|&(_, other, _)| graph.paths.region(other) == graph.paths.region(path));
    let mean_ns = mean(threads.iter().map(|&(.., ns)| ns));
    let loss = Loss { track, path, cost_ns: most_ns - mean_ns, factor: mean_ns as f64 / most_ns as f64 };
    Some(RankLosses { rank, threads: threads.len(), losses: vec![loss] })
}
