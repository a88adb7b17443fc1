//! Adds up call paths as a person thinks of them: by operator, whichever layer of the network calls it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use proftool_trace::{PathId, RegionId, RegionKind};
use rustc_hash::FxHashMap;

use super::evidence::MAX_CAUSES;
use super::{Cause, Evidence};
use crate::devices::Origin;

/// A sentence has room for this many.
const MAX_LEADERS: usize = 3;

/// Time by call path. All instances of a module's class count as its first.
pub(super) struct Operators<'a> {
    evidence: &'a Evidence<'a>,
    first_instances: FxHashMap<RegionId, RegionId>,
    sums: BTreeMap<Vec<RegionId>, u64>,
}

impl<'a> Operators<'a> {
    pub(super) fn new(evidence: &'a Evidence<'a>) -> Self {
        let mut by_class = FxHashMap::default();
        let regions = (0..).map(RegionId::from_index).zip(evidence.definitions.regions());
        let first = |(id, region): (_, &'a proftool_trace::Region)| {
            Some((id, *by_class.entry(region.module_class()?).or_insert(id)))
        };
        Self { evidence, first_instances: regions.filter_map(first).collect(), sums: BTreeMap::new() }
    }

    fn regions_of(&self, path: PathId) -> Vec<RegionId> {
        let mut regions = self.evidence.graph.regions_of(path);
        regions.iter_mut().for_each(|id| *id = *self.first_instances.get(id).unwrap_or(id));
        regions
    }

    /// A launch of the backward pass has no frames or modules of its own, and takes those of its forward operator.
    fn regions_of_launch(&self, origin: &Origin) -> Vec<RegionId> {
        let (own, mut regions) = (self.regions_of(origin.launch), self.regions_of(origin.forward));
        let is_place = |id: &RegionId| {
            self.evidence.definitions[*id].kind == RegionKind::Frame || self.first_instances.contains_key(id)
        };
        let has_place = own.iter().any(is_place);
        regions.retain(|id| is_place(id) && !has_place);
        [regions, own].concat()
    }

    fn is_operator(&self, region: RegionId) -> bool {
        self.evidence.definitions[region].kind == RegionKind::Work
    }

    fn add(&mut self, regions: Vec<RegionId>, ns: u64) {
        let sum = self.sums.entry(regions).or_default();
        *sum = sum.saturating_add(ns);
    }

    pub(super) fn add_whole(&mut self, path: PathId, ns: u64) {
        self.add(self.regions_of(path), ns);
    }

    /// Counts a host's time for the outermost operator, which is the one that the program called. Without Python's
    /// frames, plain functions look like operators, and their whole path is kept.
    pub(super) fn add_to_outermost(&mut self, path: PathId, ns: u64) {
        let mut regions = self.regions_of(path);
        let is_operator =
            |&id: &RegionId| self.is_operator(id) && self.evidence.summary.breakdown.is_of_devices;
        regions.truncate(regions.iter().position(is_operator).map_or(usize::MAX, |at| at + 1));
        self.add(regions, ns);
    }

    /// Counts a kernel's time for the innermost operator around its launch or, with none, under its own name.
    pub(super) fn add_to_innermost(&mut self, origin: &Origin, ns: u64) {
        let mut regions = self.regions_of_launch(origin);
        let operator = regions.iter().rposition(|&id| self.is_operator(id));
        match operator.filter(|_| self.evidence.summary.breakdown.is_of_devices) {
            Some(at) => regions.truncate(at + 1),
            None => regions.extend(self.evidence.graph.paths.region(origin.kernel)),
        }
        self.add(regions, ns);
    }

    /// Counts for the innermost module around a launch, if it has one.
    pub(super) fn add_to_module(&mut self, origin: &Origin, amount: u64) {
        if let Some(module) =
            self.regions_of_launch(origin).into_iter().rfind(|id| self.first_instances.contains_key(id))
        {
            self.add(vec![module], amount);
        }
    }

    fn sorted(&self) -> Vec<(&Vec<RegionId>, u64)> {
        let mut rows =
            Vec::from_iter(self.sums.iter().map(|(path, &ns)| (path, ns)).filter(|&(_, ns)| ns > 0));
        rows.sort_by_key(|&(_, ns)| Reverse(ns));
        rows
    }

    /// The costliest paths.
    pub(super) fn causes(&self, rank: Option<u32>) -> Vec<Cause> {
        let cause = |(path, cost_ns): (&Vec<_>, _)| Cause { path: path.clone(), rank, cost_ns };
        self.sorted().into_iter().take(MAX_CAUSES).map(cause).collect()
    }

    /// The costliest last regions, each with its time on all paths and the costliest of those.
    pub(super) fn leaders(&self, rank: Option<u32>) -> Vec<Cause> {
        let mut by_region = BTreeMap::new();
        for (path, ns) in self.sorted() {
            let cause = by_region.entry(path.last()).or_insert_with(|| Cause {
                path: path.clone(),
                rank,
                cost_ns: 0,
            });
            cause.cost_ns = cause.cost_ns.saturating_add(ns);
        }
        let mut leaders = Vec::from_iter(by_region.into_values());
        leaders.sort_by_key(|cause| Reverse(cause.cost_ns));
        leaders.truncate(MAX_LEADERS);
        leaders
    }
}
