//! Call paths and the time spent in each.

use std::cmp::Reverse;

use proftool_trace::RegionId;
use rustc_hash::FxHashMap;

pub(super) const ROOT: u32 = 0;

/// A node comes after its parent. The root stands for no call.
#[derive(Clone)]
pub(super) struct Tree {
    nodes: Vec<Node>,
    children: FxHashMap<(u32, RegionId), u32>,
    /// Whether some of the time is estimated.
    pub(super) is_sampled: bool,
}

#[derive(Clone, Copy)]
struct Node {
    parent: u32,
    region: RegionId,
    own_ns: u64,
}

/// A node of a pruned tree.
pub(super) struct Path {
    /// 0 for an outermost call.
    pub(super) depth: u32,
    pub(super) region: RegionId,
    pub(super) total_ns: u64,
    pub(super) own_ns: u64,
}

impl Tree {
    pub(super) fn new() -> Self {
        let root = Node { parent: ROOT, region: RegionId::from_index(0), own_ns: 0 };
        Self { nodes: vec![root], children: FxHashMap::default(), is_sampled: false }
    }

    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    #[inline]
    pub(super) fn child(&mut self, parent: u32, region: RegionId) -> u32 {
        *self.children.entry((parent, region)).or_insert_with(|| {
            self.nodes.push(Node { parent, region, own_ns: 0 });
            self.nodes.len() as u32 - 1
        })
    }

    #[inline]
    pub(super) fn charge(&mut self, node: u32, ns: u64) {
        let own_ns = &mut self.nodes[node as usize].own_ns;
        *own_ns = own_ns.saturating_add(ns);
    }

    /// The order of the nodes depends on how merges are grouped, and nothing that is read from a tree does.
    pub(super) fn merge(&mut self, mut other: Self) {
        if other.len() > self.len() {
            std::mem::swap(self, &mut other);
        }
        self.is_sampled |= other.is_sampled;
        let mut ours = vec![ROOT; other.len()];
        for (at, node) in other.nodes.iter().enumerate().skip(1) {
            ours[at] = self.child(ours[node.parent as usize], node.region);
            self.charge(ours[at], node.own_ns);
        }
    }

    /// The time in any call, and at most `limit` of the heaviest paths: depth first, heavier siblings first.
    pub(super) fn heaviest(&self, limit: usize) -> (u64, Vec<Path>) {
        let mut totals: Vec<u64> = self.nodes.iter().map(|node| node.own_ns).collect();
        totals[ROOT as usize] = 0;
        for (at, node) in self.nodes.iter().enumerate().skip(1).rev() {
            totals[node.parent as usize] = totals[node.parent as usize].saturating_add(totals[at]);
        }
        let mut ranked = totals[1..].to_vec();
        let too_light = if ranked.len() > limit {
            *ranked.select_nth_unstable_by_key(limit, |&ns| Reverse(ns)).1
        } else {
            0
        };

        let mut kept: Vec<usize> = (1..self.len()).filter(|&at| totals[at] > too_light).collect();
        // Many paths can weigh just as much as the first that is too light. A flat profile is still shown.
        let equals = (1..self.len()).filter(|&at| totals[at] == too_light && self.nodes[at].parent == ROOT);
        let mut equals: Vec<_> = equals.filter(|_| too_light > 0).collect();
        equals.sort_unstable_by_key(|&at| self.nodes[at].region);
        kept.extend(equals.into_iter().take(limit - kept.len()));
        kept.sort_unstable_by_key(|&at| (self.nodes[at].parent, totals[at], Reverse(self.nodes[at].region)));
        let children = |parent: usize, depth: u32| {
            let first = kept.partition_point(|&at| (self.nodes[at].parent as usize) < parent);
            let siblings =
                kept[first..].iter().take_while(move |&&at| self.nodes[at].parent as usize == parent);
            siblings.map(move |&at| (at, depth))
        };
        let (mut paths, mut pending) = (Vec::new(), Vec::from_iter(children(ROOT as usize, 0)));
        while let Some((at, depth)) = pending.pop() {
            let Node { region, own_ns, .. } = self.nodes[at];
            paths.push(Path { depth, region, total_ns: totals[at], own_ns });
            pending.extend(children(at, depth + 1));
        }
        (totals[ROOT as usize], paths)
    }
}
