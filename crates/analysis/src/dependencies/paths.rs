//! The call paths of a trace, numbered alike on all locations.

use std::sync::{Mutex, PoisonError};

use proftool_trace::{CallTree, Definitions, PathId, RegionId};

/// Real programs reach a region by a handful of paths. Deep recursion can make nearly every call a new one.
const PATHS_PER_REGION: usize = 64;
const PATH_LIMITS: std::ops::RangeInclusive<usize> = 4096..=1 << 20;

/// The numbers depend on which thread met a path first, so no result may be ordered by them.
pub(crate) type Paths = CallTree<()>;

/// The paths of one location. Past its limit, a new path is known only by its last region.
pub(super) struct LocalPaths<'a> {
    all: &'a Mutex<Paths>,
    pub(super) tree: CallTree<LocalPath>,
    limit: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct LocalPath {
    /// Its number among the paths of the whole trace.
    pub(super) shared: u32,
    /// Where the recorder last added up its time.
    pub(super) slot: u32,
}

impl<'a> LocalPaths<'a> {
    pub(super) fn new(definitions: &Definitions, all: &'a Mutex<Paths>) -> Self {
        let limit =
            (PATHS_PER_REGION * definitions.regions().len()).clamp(*PATH_LIMITS.start(), *PATH_LIMITS.end());
        Self { all, tree: CallTree::default(), limit }
    }

    #[inline(always)]
    pub(super) fn callee(&mut self, caller: PathId, region: RegionId) -> PathId {
        self.tree.known_callee(caller, region).unwrap_or_else(|| self.new_callee(caller, region))
    }

    #[inline(never)]
    fn new_callee(&mut self, caller: PathId, region: RegionId) -> PathId {
        if caller != PathId::ROOT && self.tree.values().len() >= self.limit {
            return self.callee(PathId::ROOT, region);
        }
        let shared_caller = PathId::from_index(self.tree[caller].shared as usize);
        let shared = self.all.lock().unwrap_or_else(PoisonError::into_inner).callee(shared_caller, region);
        let path = self.tree.callee(caller, region);
        self.tree[path].shared = shared.index() as u32;
        path
    }
}
