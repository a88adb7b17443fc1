//! Calls and times by call path.

use std::cmp::Reverse;

use proftool_trace::{
    Batch, CallTree, CallTreeBuilder, Definitions, EventKind, LocationId, LocationKind, Pass, PathId,
    RegionId,
};

use crate::Times;

/// A region, as reached through one chain of callers. Each level of a recursion is a path of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CallPath {
    /// The innermost region.
    pub region: RegionId,
    /// The position of the calling path in the tree's list.
    pub parent: Option<usize>,
    /// The number of callers.
    pub depth: usize,
    /// The sums over all locations.
    pub times: Times,
}

#[derive(Default)]
pub(crate) struct Tree(CallTree<Times>);

impl Tree {
    /// Lists the paths depth first, the costliest child first.
    pub(crate) fn into_paths(self, definitions: &Definitions) -> Vec<CallPath> {
        let paths = self
            .0
            .depth_first(|region, times| Some((Reverse(times.inclusive_ns), &definitions[region].name)));
        let mut callers = Vec::new();
        let path = |(at, (depth, region, times))| {
            callers.truncate(depth);
            let parent = callers.last().copied();
            callers.push(at);
            CallPath { region, parent, depth, times }
        };
        paths.into_iter().enumerate().map(path).collect()
    }
}

pub(crate) struct TreePass<'a>(pub(crate) &'a Definitions);

#[derive(Default)]
pub(crate) struct TreeState {
    /// The inclusive times do not have those of the callees yet.
    calls: CallTreeBuilder<Times>,
    is_derived: bool,
}

impl Pass for TreePass<'_> {
    type State = TreeState;
    type Output = Tree;

    fn begin(&self, location: LocationId) -> TreeState {
        TreeState { is_derived: self.0[location].kind == LocationKind::Derived, ..TreeState::default() }
    }

    fn consume(&self, TreeState { calls, is_derived }: &mut TreeState, batch: &Batch) {
        if *is_derived {
            return;
        }
        for event in batch.events() {
            let (EventKind::Enter(region) | EventKind::Leave(region)) = event.kind else { continue };
            let leaves = matches!(event.kind, EventKind::Leave(_));
            if let Some((times, ns)) = calls.advance(event.time) {
                *times += Times { calls: leaves.into(), inclusive_ns: ns, exclusive_ns: ns };
            }
            if leaves { calls.leave() } else { calls.enter(region, usize::MAX) }
        }
    }

    fn finish(&self, state: TreeState) -> Tree {
        let mut tree = state.calls.tree;
        tree.add_to_callers(|caller, callee| caller.inclusive_ns += callee.inclusive_ns);
        // The root is no call, and its sum over all locations could overflow.
        tree[PathId::ROOT] = Times::default();
        Tree(tree)
    }

    fn merge(&self, mut left: Tree, right: Tree) -> Tree {
        left.0.merge(right.0, |sum, times| *sum += times);
        left
    }
}
