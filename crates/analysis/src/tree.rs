//! Calls and times by call path.

use std::cmp::Reverse;

use proftool_trace::{
    Batch, CallTree, Definitions, EventKind, LocationId, LocationKind, Pass, PathId, RegionId,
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
    tree: Tree,
    open: Vec<Call>,
    is_derived: bool,
}

struct Call {
    node: PathId,
    entered: i64,
    children_ns: u64,
}

impl Pass for TreePass<'_> {
    type State = TreeState;
    type Output = Tree;

    fn begin(&self, location: LocationId) -> TreeState {
        TreeState { is_derived: self.0[location].kind == LocationKind::Derived, ..TreeState::default() }
    }

    fn consume(&self, TreeState { tree, open, is_derived }: &mut TreeState, batch: &Batch) {
        if *is_derived {
            return;
        }
        for event in batch.events() {
            match event.kind {
                EventKind::Enter(region) => {
                    let node = tree.0.callee(open.last().map_or(PathId::ROOT, |caller| caller.node), region);
                    open.push(Call { node, entered: event.time, children_ns: 0 });
                }
                EventKind::Leave(_) => {
                    let Some(call) = open.pop() else { continue };
                    let inclusive_ns = event.time.abs_diff(call.entered);
                    let exclusive_ns = inclusive_ns - call.children_ns;
                    tree.0[call.node] += Times { calls: 1, inclusive_ns, exclusive_ns };
                    if let Some(caller) = open.last_mut() {
                        caller.children_ns += inclusive_ns;
                    }
                }
                _ => {}
            }
        }
    }

    fn finish(&self, state: TreeState) -> Tree {
        state.tree
    }

    fn merge(&self, mut left: Tree, right: Tree) -> Tree {
        left.0.merge(right.0, |sum, times| *sum += times);
        left
    }
}
