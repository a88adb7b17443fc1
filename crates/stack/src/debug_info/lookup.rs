//! Finding nodes by the names that people type.

use super::GraphDebugInfo;
use crate::StackTrace;

const MAX_SUGGESTIONS: usize = 5;
/// Names that share less than this of their characters are not near.
const MIN_SIMILARITY: f64 = 0.55;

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
        let readings: [&dyn Fn(&str) -> bool; 5] = [
            &|key| key == query,
            &|key| key.strip_prefix(query).is_some_and(|function| function.starts_with('@')),
            &|key| node_of(key) == producer,
            &|key| is_scoped(node_of(key)) || is_scoped(key),
            &|key| matches_pattern(query, node_of(key)) || matches_pattern(query, key),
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
    let as_part =
        if name.contains(wanted) { 0.6 + 0.4 * wanted.len() as f64 / name.len().max(1) as f64 } else { 0.0 };
    closeness(wanted, name).max(0.85 * closeness(leaf(wanted), leaf(name))).max(as_part)
}

fn matches_pattern(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern.chars(), text.chars());
    // Only the latest star ever has to take more text.
    let mut after_star = None;
    loop {
        match pattern.next() {
            Some('*') => after_star = Some((pattern.clone(), text.clone())),
            wanted => match (wanted, text.next()) {
                (None, None) => return true,
                (Some(wanted), Some(found)) if wanted == '?' || wanted == found => {}
                _ => {
                    let Some((rest, remaining)) = &mut after_star else { return false };
                    if remaining.next().is_none() {
                        return false;
                    }
                    (pattern, text) = (rest.clone(), remaining.clone());
                }
            },
        }
    }
}
