//! Call paths, for passes that add something up by path.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

use crate::RegionId;

/// A value for each call path: a region, as reached through one chain of callers.
///
/// Nothing here recurses, as a trace can be deeper than a thread's stack.
#[derive(Clone, Debug)]
pub struct CallTree<T> {
    /// The root is the first, and each other comes after its caller.
    nodes: Vec<Node<T>>,
    callees: FxHashMap<(PathId, RegionId), PathId>,
}

#[derive(Clone, Debug)]
struct Node<T> {
    caller: PathId,
    region: RegionId,
    value: T,
}

/// A path of one [`CallTree`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PathId(u32);

impl PathId {
    /// Stands for no call, and is the caller of the outermost ones.
    pub const ROOT: Self = Self(0);

    /// Paths are numbered densely from 0, each after its caller.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// The path with this number.
    #[inline]
    pub fn from_index(index: usize) -> Self {
        Self(index as u32)
    }
}

impl<T: Default> Default for CallTree<T> {
    fn default() -> Self {
        let root = Node { caller: PathId::ROOT, region: RegionId::from_index(0), value: T::default() };
        Self { nodes: vec![root], callees: FxHashMap::default() }
    }
}

impl<T: Default + Copy> CallTree<T> {
    /// The path on which `caller` calls `region`. A new one has the default value.
    #[inline]
    pub fn callee(&mut self, caller: PathId, region: RegionId) -> PathId {
        *self.callees.entry((caller, region)).or_insert_with(|| {
            self.nodes.push(Node { caller, region, value: T::default() });
            PathId(self.nodes.len() as u32 - 1)
        })
    }

    /// The innermost region of a path. The root has none.
    #[inline]
    pub fn region(&self, path: PathId) -> Option<RegionId> {
        (path != PathId::ROOT).then(|| self.nodes[path.index()].region)
    }

    /// The path less its innermost region.
    #[inline]
    pub fn caller(&self, path: PathId) -> PathId {
        self.nodes[path.index()].caller
    }

    /// The values of all paths but the root, in no particular order.
    pub fn values(&self) -> impl ExactSizeIterator<Item = &T> {
        self.nodes[1..].iter().map(|node| &node.value)
    }

    /// Takes in the paths of `other`. `add` must not depend on which value is whose. Earlier ids are void.
    pub fn merge(&mut self, mut other: Self, add: impl Fn(&mut T, T)) {
        if other.nodes.len() > self.nodes.len() {
            std::mem::swap(self, &mut other);
        }
        let mut ours = vec![PathId::ROOT; other.nodes.len()];
        for (at, node) in other.nodes.into_iter().enumerate() {
            if at > 0 {
                ours[at] = self.callee(ours[node.caller.0 as usize], node.region);
            }
            add(&mut self[ours[at]], node.value);
        }
    }

    /// Calls `add` with the value of each path's caller and its own, after it has done so for its callees.
    pub fn add_to_callers(&mut self, add: impl Fn(&mut T, T)) {
        for at in (1..self.nodes.len()).rev() {
            let Node { caller, value, .. } = self.nodes[at];
            add(&mut self[caller], value);
        }
    }

    /// The number of callers, the region and the value of each path, depth first. Siblings are in the order
    /// of their keys, and a path with no key is left out with all that it calls.
    pub fn depth_first<K: Ord>(self, key: impl Fn(RegionId, &T) -> Option<K>) -> Vec<(usize, RegionId, T)> {
        let Self { nodes, callees } = self;
        drop(callees);
        let node = |id: &PathId| &nodes[id.0 as usize];
        let key = |id: &PathId| key(node(id).region, &node(id).value);
        let mut kept: Vec<_> = (1..nodes.len() as u32).map(PathId).filter(|id| key(id).is_some()).collect();
        kept.sort_unstable_by_key(|id| (node(id).caller, key(id), node(id).region));
        let callees = |caller: PathId, depth: usize| {
            let from = &kept[kept.partition_point(|id| node(id).caller < caller)..];
            let count = from.iter().take_while(|id| node(id).caller == caller).count();
            from[..count].iter().rev().map(move |&id| (id, depth))
        };
        let (mut paths, mut pending) = (Vec::new(), Vec::from_iter(callees(PathId::ROOT, 0)));
        while let Some((id, depth)) = pending.pop() {
            paths.push((depth, node(&id).region, node(&id).value));
            pending.extend(callees(id, depth + 1));
        }
        paths
    }
}

impl<T> Index<PathId> for CallTree<T> {
    type Output = T;

    #[inline]
    fn index(&self, path: PathId) -> &T {
        &self.nodes[path.0 as usize].value
    }
}

impl<T> IndexMut<PathId> for CallTree<T> {
    #[inline]
    fn index_mut(&mut self, path: PathId) -> &mut T {
        &mut self.nodes[path.0 as usize].value
    }
}

/// Grows a [`CallTree`] from the enters and leaves of one location.
///
/// At each event, first [`advance`](Self::advance) to its time, and then enter or leave.
#[derive(Clone, Debug, Default)]
pub struct CallTreeBuilder<T> {
    /// The paths so far.
    pub tree: CallTree<T>,
    /// The path of each open call, outermost first.
    open: Vec<PathId>,
    time: i64,
}

impl<T: Default + Copy> CallTreeBuilder<T> {
    /// Moves on to `time`. Gives the value of the innermost open call's path, and the nanoseconds since the
    /// last event, which that call spent outside its callees.
    #[inline]
    pub fn advance(&mut self, time: i64) -> Option<(&mut T, u64)> {
        let elapsed_ns = time.abs_diff(std::mem::replace(&mut self.time, time));
        Some((&mut self.tree[*self.open.last()?], elapsed_ns))
    }

    /// The number of open calls.
    #[inline]
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// Opens a call. Its path has only the outermost `max_callers` of the open calls before it.
    #[inline]
    pub fn enter(&mut self, region: RegionId, max_callers: usize) {
        let caller = self.open[..self.depth().min(max_callers)].last().map_or(PathId::ROOT, |&path| path);
        self.open.push(self.tree.callee(caller, region));
    }

    /// Closes the innermost call.
    #[inline]
    pub fn leave(&mut self) {
        self.open.pop();
    }
}
