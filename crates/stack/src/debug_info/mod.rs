//! TensorFlow's `GraphDebugInfo`: a trace for each node of a graph.

mod builder;
mod error;
mod lookup;
mod read;
mod wire;
mod write;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use builder::GraphDebugInfoBuilder;
pub use error::{Damage, DamageKind, DecodeError, OpenError};

use crate::StackTrace;

/// The traces of a graph, by keys of the form `node@function`. All are outermost first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GraphDebugInfo {
    traces: Arc<BTreeMap<Box<str>, StackTrace>>,
    damage: Vec<Damage>,
}

impl GraphDebugInfo {
    /// The trace with exactly this key.
    pub fn get(&self, key: &str) -> Option<&StackTrace> {
        self.traces.get(key)
    }

    /// The keys and their traces, in the order of the keys.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &StackTrace)> + Clone {
        self.traces.iter().map(|(key, trace)| (&**key, trace))
    }

    /// The number of keys.
    pub fn len(&self) -> usize {
        self.traces.len()
    }

    /// Whether there are no keys.
    pub fn is_empty(&self) -> bool {
        self.traces.is_empty()
    }

    /// What loading had to leave out or fill in, with one entry for each kind.
    pub fn damage(&self) -> &[Damage] {
        &self.damage
    }
}
