//! The operators that a program has called, as a graph in MindSpore's text.

use std::fmt::Write;

use proftool_stack::{GraphDebugInfoBuilder, SourceLines, StackTrace};
use rustc_hash::FxHashMap;

use crate::run::FINAL_NAMES;

/// A program has no graph, so a node is the first, second or later call from one stack in an iteration.
#[derive(Debug, Default)]
pub(super) struct Graph {
    pub(super) nodes: Vec<Node>,
    /// By operator name and stack.
    sites: FxHashMap<(String, StackTrace), Site>,
    /// How many nodes have each name, before its number.
    counts: FxHashMap<String, usize>,
    /// The first node in execution order, and the one that was called last.
    first: Option<usize>,
    latest: Option<usize>,
}

/// A place in the program that calls an operator.
#[derive(Debug, Default)]
struct Site {
    nodes: Vec<usize>,
    /// How many of them this iteration has called.
    called: usize,
}

#[derive(Debug)]
pub(super) struct Node {
    pub(super) name: String,
    inputs: Vec<Option<usize>>,
    stack: StackTrace,
    /// The next in execution order.
    next: Option<usize>,
}

impl Graph {
    /// The node of a call. A new one goes straight after the call before it.
    pub(super) fn call(&mut self, name: String, stack: StackTrace, inputs: Vec<Option<usize>>) -> usize {
        let Site { nodes, called } = self.sites.entry((name.clone(), stack.clone())).or_default();
        if *called == nodes.len() {
            let count = self.counts.entry(name.clone()).or_default();
            let node = self.nodes.len();
            let next =
                self.latest.map_or(&mut self.first, |latest| &mut self.nodes[latest].next).replace(node);
            self.nodes.push(Node { name: format!("{name}-op{count}"), inputs, stack, next });
            nodes.push(node);
            *count += 1;
        }
        *called += 1;
        *self.latest.insert(nodes[*called - 1])
    }

    pub(super) fn end_iteration(&mut self) {
        self.latest = None;
        self.sites.values_mut().for_each(|site| site.called = 0);
    }

    fn in_order(&self) -> impl Iterator<Item = (usize, &Node)> {
        std::iter::successors(self.first, |&node| self.nodes[node].next).map(|node| (node, &self.nodes[node]))
    }

    pub(super) fn order_list(&self) -> String {
        self.in_order().fold("NodeExecutionOrder-FullNameWithScope\n".into(), |list: String, (_, node)| {
            list + &node.name + "\n"
        })
    }

    pub(super) fn text(&self) -> String {
        let mut sources = SourceLines::new();
        let mut text = format!("# IR entry: @kernel_graph0\n{FINAL_NAMES}\n\nsubgraph @kernel_graph0() {{\n");
        for (label, Node { name, inputs, stack, .. }) in self.in_order() {
            let kind = name.rsplit('/').next().and_then(|last| last.rsplit_once("-op")).unwrap_or_default().0;
            let inputs: Vec<_> = inputs
                .iter()
                .map(|input| input.map_or("%unknown".into(), |node| format!("%{node}")))
                .collect();
            // Writing to a string cannot fail.
            let _ = writeln!(
                text,
                "  %{label}(node) = {kind}({})\n      # Fullname with scope: ({name})",
                inputs.join(", ")
            );
            for frame in stack.user_frames().iter().filter(|frame| frame.line() > 0) {
                let _ = writeln!(
                    text,
                    "      # In file {}:{}/{}/",
                    frame.file(),
                    frame.line(),
                    sources.quote(frame).unwrap_or_default()
                );
            }
        }
        text + "}\n"
    }

    /// The whole stacks, for `proftool stack show`.
    pub(super) fn debug_info(&self) -> Vec<u8> {
        let mut builder = GraphDebugInfoBuilder::new();
        self.nodes.iter().for_each(|node| builder.accumulate("kernel_graph0", &node.name, &node.stack));
        builder.build().to_bytes()
    }
}
