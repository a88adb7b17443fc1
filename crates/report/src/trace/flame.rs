//! Flame graphs in bounded time and memory.
//!
//! A location's call tree is exact until it has too many paths. From then on its stack is sampled, so
//! that a heavy path is found however late it appears.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use proftool_trace::{
    Batch, CallTree, CallTreeBuilder, Coverage, Definitions, EventKind, LocationId, LocationKind, Pass,
    PathId, RegionId,
};
use serde::Serialize;

use super::regions::Regions;

/// The exact paths of all locations, and the bounds on the share of one.
const EXACT_PATHS: usize = 400_000;
const EXACT_PATHS_EACH: [usize; 2] = [128, 20_000];
/// The samples, if every location were sampled throughout.
const SAMPLES: u64 = 100_000;
/// The new paths that a sample may add on average. It is a bound for deep, irregular recursion.
const PATHS_PER_SAMPLE: usize = 16;
/// The time of deeper calls goes to their caller at this depth.
const MAX_DEPTH: usize = 256;
/// The paths that a page keeps of all ranks, and of one.
const PATHS_SHOWN: [usize; 2] = [10_000, 2_000];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Flame {
    rank: Option<u32>,
    is_of_streams: bool,
    is_sampled: bool,
    total: u64,
    /// Depth first: each path's depth, region, time and time without its callees.
    paths: Vec<(usize, u32, u64, u64)>,
}

/// For each path, its time without its callees, and that again until theirs is added to it.
#[derive(Clone, Default)]
pub(super) struct Tree {
    paths: CallTree<[u64; 2]>,
    is_sampled: bool,
}

fn add(sums: &mut [u64; 2], times: [u64; 2]) {
    *sums = [0, 1].map(|at| sums[at].saturating_add(times[at]));
}

/// The locations that one graph adds up.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Scope {
    /// `None` for all.
    rank: Option<u32>,
    is_of_streams: bool,
}

type Trees = BTreeMap<Scope, Tree>;

pub(super) fn graphs(trees: Trees, regions: &Regions) -> Vec<Flame> {
    let graph = |(Scope { rank, is_of_streams }, Tree { mut paths, is_sampled }): (Scope, Tree)| {
        paths[PathId::ROOT] = [0; 2];
        paths.add_to_callers(|caller, [_, total]| add(caller, [0, total]));
        let total = paths[PathId::ROOT][1];
        let kept = heaviest(paths, PATHS_SHOWN[usize::from(rank.is_some())]);
        let paths = kept.map(|(depth, region, [own, total])| (depth, regions.position(region), total, own));
        Flame { rank, is_of_streams, is_sampled, total, paths: paths.collect() }
    };
    trees.into_iter().map(graph).filter(|flame| !flame.paths.is_empty()).collect()
}

/// At most `limit` paths: depth first, heavier siblings first.
fn heaviest(paths: CallTree<[u64; 2]>, limit: usize) -> impl Iterator<Item = (usize, RegionId, [u64; 2])> {
    let mut totals: Vec<_> = paths.values().map(|&[_, total]| Reverse(total)).collect();
    let least = if totals.len() > limit { totals.select_nth_unstable(limit).1.0 } else { 0 };
    // Many paths can weigh just the least. The outermost of them fill the room, so a flat profile is shown.
    let kept = paths.depth_first(|_, &[_, total]| (total >= least.max(1)).then_some(Reverse(total)));
    kept.into_iter().filter(move |&(depth, _, [_, total])| total > least || depth == 0).take(limit)
}

pub(super) struct FlamePass<'a> {
    definitions: &'a Definitions,
    suspects: &'a BTreeSet<u32>,
    exact_paths: usize,
    interval_ns: u64,
}

pub(super) struct Climber {
    location: LocationId,
    /// It follows the calls only while the tree is exact.
    calls: CallTreeBuilder<[u64; 2]>,
    is_sampled: bool,
    /// The first `depth` are open. There is spare room after them.
    regions: Vec<RegionId>,
    depth: usize,
    /// The time of the next sample.
    time: i64,
    /// The size at which the tree stops growing.
    room: usize,
    random: u64,
}

impl<'a> FlamePass<'a> {
    pub(super) fn new(
        definitions: &'a Definitions,
        coverage: &Coverage,
        suspects: &'a BTreeSet<u32>,
    ) -> Self {
        let working = coverage.locations.iter().filter(|covered| works(definitions, covered.location));
        let lengths: Vec<_> =
            working.filter_map(|covered| covered.span).map(|(a, b)| b.abs_diff(a)).collect();
        let [least, most] = EXACT_PATHS_EACH;
        let total_ns: u128 = lengths.iter().copied().map(u128::from).sum();
        Self {
            definitions,
            suspects,
            exact_paths: (EXACT_PATHS / lengths.len().max(1)).clamp(least, most),
            interval_ns: (total_ns / u128::from(SAMPLES)).clamp(1, 1 << 62) as u64,
        }
    }
}

fn works(definitions: &Definitions, location: LocationId) -> bool {
    matches!(definitions[location].kind, LocationKind::Thread | LocationKind::Stream)
}

impl Climber {
    fn follow(&mut self, time: i64, region: RegionId, leaves: bool) {
        if let Some((sums, ns)) = self.calls.advance(time) {
            add(sums, [ns; 2]);
        }
        match leaves {
            true if self.depth <= MAX_DEPTH => self.calls.leave(),
            false if self.depth < MAX_DEPTH => self.calls.enter(region, MAX_DEPTH),
            _ => {}
        }
    }

    /// Takes the samples that are due before `time`, all of which find the same stack.
    #[cold]
    fn sample(&mut self, time: i64, interval_ns: u64) {
        let mut samples = 0u64;
        while self.time < time {
            samples += 1;
            self.time = self.time.saturating_add_unsigned(self.draw(interval_ns));
        }
        self.room += PATHS_PER_SAMPLE * samples as usize;
        let mut node = PathId::ROOT;
        for &region in &self.regions[..self.depth.min(MAX_DEPTH)] {
            if self.calls.tree.values().len() < self.room {
                node = self.calls.tree.callee(node, region);
            }
        }
        add(&mut self.calls.tree[node], [samples.saturating_mul(interval_ns); 2]);
    }

    /// A gap with a mean of `interval_ns`. A fixed one could keep step with a loop of the program.
    fn draw(&mut self, interval_ns: u64) -> u64 {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let reach = interval_ns / 2;
        interval_ns - reach + ((u128::from(self.random) * u128::from(2 * reach + 1)) >> 64) as u64
    }
}

impl Pass for FlamePass<'_> {
    type State = Option<Climber>;
    type Output = Trees;

    fn begin(&self, location: LocationId) -> Option<Climber> {
        works(self.definitions, location).then(|| Climber {
            location,
            calls: CallTreeBuilder::default(),
            is_sampled: false,
            regions: Vec::new(),
            depth: 0,
            time: 0,
            room: self.exact_paths + MAX_DEPTH,
            random: (location.index() as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15),
        })
    }

    fn consume(&self, climber: &mut Option<Climber>, batch: &Batch) {
        let Some(climber) = climber else { return };
        let needed = climber.depth + batch.events().len() + 1;
        climber.regions.resize(climber.regions.len().max(needed), RegionId::from_index(0));
        for event in batch.events() {
            let (EventKind::Enter(region) | EventKind::Leave(region)) = event.kind else { continue };
            let leaves = matches!(event.kind, EventKind::Leave(_));
            if !climber.is_sampled {
                climber.follow(event.time, region, leaves);
                if climber.calls.tree.values().len() > self.exact_paths {
                    climber.is_sampled = true;
                    climber.time = event.time.saturating_add_unsigned(climber.draw(self.interval_ns) / 2);
                }
            } else if climber.time < event.time {
                climber.sample(event.time, self.interval_ns);
            }
            // A leave writes into the spare room, so that there is no branch to mispredict.
            climber.regions[climber.depth] = region;
            climber.depth = climber.depth + 1 - 2 * usize::from(leaves);
        }
    }

    fn finish(&self, climber: Option<Climber>) -> Trees {
        let Some(Climber { location, calls, is_sampled, .. }) = climber else { return Trees::new() };
        let sums = &self.definitions.call_profile;
        let tree = Tree {
            paths: if sums.is_empty() { calls.tree } else { sums.tree(location, |_, ns| [ns; 2]) },
            is_sampled,
        };
        let location = &self.definitions[location];
        let scope = |rank| Scope { rank, is_of_streams: location.kind == LocationKind::Stream };
        let suspect = location.rank.filter(|rank| self.suspects.contains(rank));
        let own = suspect.map(|rank| (scope(Some(rank)), tree.clone()));
        own.into_iter().chain([(scope(None), tree)]).collect()
    }

    fn merge(&self, mut left: Trees, right: Trees) -> Trees {
        for (scope, tree) in right {
            let merged = left.entry(scope).or_default();
            merged.is_sampled |= tree.is_sampled;
            merged.paths.merge(tree.paths, add);
        }
        left
    }
}
