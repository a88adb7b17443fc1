//! Calls and times by call path.

use std::cmp::Reverse;

use proftool_trace::{Batch, Definitions, EventKind, LocationId, LocationKind, Pass, RegionId};
use rustc_hash::FxHashMap;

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

const NO_PARENT: u32 = u32::MAX;

/// Parents come before their children.
#[derive(Default)]
pub(crate) struct Tree {
    nodes: Vec<Node>,
    index: FxHashMap<(u32, RegionId), u32>,
}

struct Node {
    parent: u32,
    region: RegionId,
    times: Times,
}

impl Tree {
    fn child(&mut self, parent: u32, region: RegionId) -> u32 {
        *self.index.entry((parent, region)).or_insert_with(|| {
            self.nodes.push(Node { parent, region, times: Times::default() });
            self.nodes.len() as u32 - 1
        })
    }

    /// Lists the paths depth first, the costliest child first. Nothing recurses, as a trace can be
    /// deeper than a thread's stack.
    pub(crate) fn into_paths(self, definitions: &Definitions) -> Vec<CallPath> {
        let Self { nodes, index } = self;
        drop(index);
        let mut siblings: Vec<u32> = (0..nodes.len() as u32).collect();
        siblings.sort_unstable_by_key(|&id| {
            let node = &nodes[id as usize];
            (node.parent, Reverse(node.times.inclusive_ns), &definitions[node.region].name)
        });
        let children = |parent: u32| {
            let first = siblings.partition_point(|&id| nodes[id as usize].parent < parent);
            let count =
                siblings[first..].iter().take_while(|&&id| nodes[id as usize].parent == parent).count();
            siblings[first..first + count].iter().rev().copied()
        };
        let mut paths: Vec<CallPath> = Vec::with_capacity(nodes.len());
        let mut pending: Vec<_> = children(NO_PARENT).map(|id| (id, None)).collect();
        while let Some((id, parent)) = pending.pop() {
            let Node { region, times, .. } = nodes[id as usize];
            pending.extend(children(id).map(|child| (child, Some(paths.len()))));
            let depth = parent.map_or(0, |parent: usize| paths[parent].depth + 1);
            paths.push(CallPath { region, parent, depth, times });
        }
        paths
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
    node: u32,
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
                    let node = tree.child(open.last().map_or(NO_PARENT, |caller| caller.node), region);
                    open.push(Call { node, entered: event.time, children_ns: 0 });
                }
                EventKind::Leave(_) => {
                    let Some(call) = open.pop() else { continue };
                    let inclusive_ns = event.time.abs_diff(call.entered);
                    let exclusive_ns = inclusive_ns - call.children_ns;
                    tree.nodes[call.node as usize].times += Times { calls: 1, inclusive_ns, exclusive_ns };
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

    fn merge(&self, left: Tree, right: Tree) -> Tree {
        let (mut larger, smaller) =
            if left.nodes.len() >= right.nodes.len() { (left, right) } else { (right, left) };
        let mut moved_to = Vec::with_capacity(smaller.nodes.len());
        for node in smaller.nodes {
            let parent = moved_to.get(node.parent as usize).copied().unwrap_or(NO_PARENT);
            let id = larger.child(parent, node.region);
            larger.nodes[id as usize].times += node.times;
            moved_to.push(id);
        }
        larger
    }
}
