use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::GraphDebugInfo;
use crate::StackTrace;

/// Collects the traces of a graph's nodes. It holds each key and each distinct trace once.
#[derive(Clone, Debug, Default)]
pub struct GraphDebugInfoBuilder {
    distinct: FxHashSet<StackTrace>,
    /// Shared with what was built, and copied only if that outlives the next change.
    traces: Arc<BTreeMap<Box<str>, StackTrace>>,
}

impl GraphDebugInfoBuilder {
    /// A builder with no traces.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stores `trace` under `node@function`, in place of any earlier one. This resolves the trace.
    pub fn accumulate(&mut self, function: &str, node: &str, trace: &StackTrace) {
        self.insert([node, "@", function].concat(), trace);
    }

    /// Stores every trace of `info` under `key@prefix`, or under its own key if `prefix` is empty.
    pub fn append(&mut self, prefix: &str, info: &GraphDebugInfo) {
        let separator = if prefix.is_empty() { "" } else { "@" };
        for (key, trace) in info.iter() {
            self.insert([key, separator, prefix].concat(), trace);
        }
    }

    /// The traces so far. The builder can go on.
    pub fn build(&self) -> GraphDebugInfo {
        GraphDebugInfo { traces: self.traces.clone(), damage: Vec::new() }
    }

    fn insert(&mut self, key: String, trace: &StackTrace) {
        let stored = self.distinct.get(trace).cloned().unwrap_or_else(|| {
            self.distinct.insert(trace.resolved());
            trace.resolved()
        });
        Arc::make_mut(&mut self.traces).insert(key.into(), stored);
    }
}
