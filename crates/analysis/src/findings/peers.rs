//! What is usual among ranks that can be compared: those of one pipeline stage that were recorded as fully.

use proftool_trace::PathId;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Evidence;
use crate::dependencies::RankIndex;

pub(super) struct Class {
    pub(super) size: usize,
    /// The lower quartile of their work, so that up to three in four can be slow together, and the median.
    pub(super) work_ns: u64,
    pub(super) median_work_ns: u64,
    /// The upper quartile of their waiting.
    pub(super) waited_ns: u64,
    paths: FxHashMap<PathId, Usual>,
}

/// The time on one path, of the ranks that run it.
#[derive(Default)]
pub(super) struct Usual {
    pub(super) runners: usize,
    /// The lower quartile.
    pub(super) low_ns: u64,
    /// In order.
    times: Vec<u64>,
}

pub(super) struct Peers {
    classes: Vec<Class>,
    class_of: Vec<Option<usize>>,
}

fn sorted(times: impl Iterator<Item = u64>) -> Vec<u64> {
    let mut times = Vec::from_iter(times);
    times.sort_unstable();
    times
}

impl Peers {
    /// Unselected ranks are peers too.
    pub(super) fn new(evidence: &Evidence<'_>) -> Self {
        let Evidence { graph, workload, .. } = evidence;
        let lacks_kernels = FxHashSet::from_iter(graph.definitions.reported_times.iter().map(|row| row.rank));
        let mut members: FxHashMap<_, Vec<RankIndex>> = FxHashMap::default();
        for (index, rank) in
            (0..).zip(&graph.plan.ranks).filter(|(_, rank)| !lacks_kernels.contains(&rank.number))
        {
            let has_host = graph.tracks_of(index).iter().any(|track| !track.facts.is_stream);
            if workload.tracks[rank.tracks.clone()].iter().any(|track| track.span_ns > 0) {
                members.entry((rank.stage, has_host)).or_default().push(index);
            }
        }
        let mut peers = Self { classes: Vec::new(), class_of: vec![None; graph.plan.ranks.len()] };
        for ranks in members.into_values().filter(|ranks| ranks.len() > 1) {
            let mut paths: FxHashMap<PathId, Usual> = FxHashMap::default();
            for (&path, time) in ranks.iter().flat_map(|&rank| &workload.rank(rank).paths) {
                paths.entry(path).or_default().times.push(time.ns);
            }
            // A server shares `main` with the others, but does none of their work there.
            let servers = ranks.iter().map(|&rank| workload.rank(rank)).filter(|load| load.is_server);
            let server_times = FxHashSet::from_iter(
                servers.flat_map(|load| &load.paths).map(|(&path, time)| (path, time.ns)),
            );
            paths.par_iter_mut().for_each(|(&path, usual)| {
                usual.times.sort_unstable();
                let serving =
                    usual.times.iter().take_while(|&&ns| server_times.contains(&(path, ns))).count();
                usual.times.drain(..serving.min(usual.times.len() - 1));
                (usual.runners, usual.low_ns) = (usual.times.len(), usual.times[(usual.times.len() - 1) / 4]);
            });
            let loads = || ranks.iter().map(|&rank| workload.rank(rank)).filter(|load| !load.is_server);
            let (work, waited) =
                (sorted(loads().map(|load| load.work_ns)), sorted(loads().map(|load| load.waited_ns)));
            let Some(last) = work.len().checked_sub(1) else { continue };
            ranks.iter().for_each(|&rank| peers.class_of[rank as usize] = Some(peers.classes.len()));
            let (work_ns, median_work_ns, waited_ns) =
                (work[last / 4], work[last / 2], waited[last - last / 4]);
            peers.classes.push(Class { size: ranks.len(), work_ns, median_work_ns, waited_ns, paths });
        }
        peers
    }

    pub(super) fn class(&self, rank: RankIndex) -> Option<&Class> {
        Some(&self.classes[self.class_of[rank as usize]?])
    }

    pub(super) fn usual(&self, rank: RankIndex, path: PathId) -> Option<&Usual> {
        self.class(rank)?.paths.get(&path)
    }

    /// The median time of a rank's peers on a path, without the `slow` ranks that spend most there.
    pub(super) fn median_of_others(&self, rank: RankIndex, path: PathId, slow: usize) -> u64 {
        let (Some(class), Some(usual)) = (self.class(rank), self.usual(rank, path)) else { return 0 };
        let middle = class.size.saturating_sub(slow) / 2;
        middle.checked_sub(class.size - usual.runners).map_or(0, |index| usual.times[index])
    }
}
