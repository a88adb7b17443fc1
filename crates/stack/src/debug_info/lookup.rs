//! Finding nodes by the names that people type.

use wildmatch::WildMatch;

use super::GraphDebugInfo;
use crate::StackTrace;

const MAX_SUGGESTIONS: usize = 5;
/// Names that share less than this of their characters are not near.
const MIN_SIMILARITY: f64 = 0.55;
/// A name that contains the query is always near, and nearer the more of it the query is.
const PART_SIMILARITY: f64 = 0.6;
/// A match of the last parts of two names ranks below an equal match of the whole names.
const LEAF_WEIGHT: f64 = 0.85;

impl GraphDebugInfo {
    /// The entries that `query` names, in the order of their keys. It is read as the first of these
    /// that matches anything:
    ///
    /// 1. a key, as in `cond/log@step`;
    /// 2. a node in any function (`cond/log`), or one of its outputs (`cond/log:0`);
    /// 3. a node without its outer scopes (`log`);
    /// 4. a pattern for the key or the node, where `*` is any text and `?` one character.
    pub fn find(&self, query: &str) -> Vec<(&str, &StackTrace)> {
        let producer = match query.rsplit_once(':') {
            Some((node, output)) if output.parse::<u32>().is_ok() => node,
            _ => query,
        };
        let is_scoped = |name: &str| name.strip_suffix(producer).is_some_and(|scopes| scopes.ends_with('/'));
        let pattern = WildMatch::new(query);
        let readings: [&dyn Fn(&str) -> bool; 5] = [
            &|key| key == query,
            &|key| key.strip_prefix(query).is_some_and(|function| function.starts_with('@')),
            &|key| node_of(key) == producer,
            &|key| is_scoped(node_of(key)) || is_scoped(key),
            &|key| pattern.matches(node_of(key)) || pattern.matches(key),
        ];
        let matches = |reading: &dyn Fn(&str) -> bool| self.iter().filter(|(key, _)| reading(key)).collect();
        readings.into_iter().map(matches).find(|found: &Vec<_>| !found.is_empty()).unwrap_or_default()
    }

    /// Up to five names that resemble `query`, nearest first: keys if it has an `@`, or else nodes.
    pub fn near_names(&self, query: &str) -> Vec<&str> {
        let wanted = query.to_lowercase().replace(['*', '?'], "");
        let names = self.iter().map(|(key, _)| if query.contains('@') { key } else { node_of(key) });
        let mut near: Vec<_> = names
            .map(|name| (similarity(&wanted, &name.to_lowercase()), name))
            .filter(|&(similarity, _)| similarity >= MIN_SIMILARITY)
            .collect();
        near.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
        near.dedup();
        near.into_iter().take(MAX_SUGGESTIONS).map(|(_, name)| name).collect()
    }
}

fn node_of(key: &str) -> &str {
    key.split_once('@').map_or(key, |(node, _)| node)
}

/// From 0 to 1. Either name may lack the other's scopes or function, or be a part of the other.
fn similarity(wanted: &str, name: &str) -> f64 {
    fn leaf(name: &str) -> &str {
        node_of(name).rsplit('/').next().unwrap_or_default()
    }
    let closeness = |a: &str, b: &str| {
        // The lengths alone rule out most pairs, and all that would be slow to compare.
        let is_possible = a.len().min(b.len()) * 2 >= a.len().max(b.len());
        if is_possible {
            1.0 - strsim::osa_distance(a, b) as f64 / a.len().max(b.len()).max(1) as f64
        } else {
            0.0
        }
    };
    let rest = (1.0 - PART_SIMILARITY) * wanted.len() as f64 / name.len().max(1) as f64;
    let as_part = if name.contains(wanted) { PART_SIMILARITY + rest } else { 0.0 };
    closeness(wanted, name).max(LEAF_WEIGHT * closeness(leaf(wanted), leaf(name))).max(as_part)
}
