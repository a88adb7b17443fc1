//! The wait-for graph, whose roots and cycles are the culprits.
//!
//! A rank points to the gates that it waits at, and a gate to the ranks that have not come to it. Thousands of ranks
//! that wait for thousands of others so take as many edges, and not millions.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use proftool_trace::RegionId;

use super::{Hang, JointCall, RankState, Standing};

/// Where one rank stands.
pub(super) enum Stand {
    /// In no communication call, with the last thing that it did.
    Outside(Vec<RegionId>),
    InCall {
        call: JointCall,
        since_ns: i64,
        gates: Vec<usize>,
    },
    Unknown,
}

#[derive(Default)]
pub(super) struct WaitFor {
    pub(super) stands: BTreeMap<u32, Stand>,
    gates: Vec<Vec<u32>>,
}

impl WaitFor {
    /// Adds a gate that these ranks have not come to. There is none if all have.
    pub(super) fn gate(&mut self, absent: Vec<u32>) -> Option<usize> {
        (!absent.is_empty()).then(|| {
            self.gates.push(absent);
            self.gates.len() - 1
        })
    }

    /// `None` if no rank is in a call.
    pub(super) fn judge(&self) -> Option<Hang> {
        let culprits = self.culprits();
        // A call that lacks only culprits comes before one that also lacks their victims.
        let blame = Vec::from_iter(self.gates.iter().map(|absent| {
            let is_culprit = |rank: &u32| culprits.contains(rank);
            u8::from(absent.iter().any(is_culprit)) + u8::from(absent.iter().all(is_culprit))
        }));
        let calls = self.stands.iter().filter_map(|(rank, stand)| {
            let Stand::InCall { call, since_ns, gates } = stand else { return None };
            let nearness = (culprits.contains(rank), gates.iter().map(|&gate| blame[gate]).max());
            Some((Reverse(nearness), *since_ns, call))
        });
        let (_, _, call) = calls.min_by_key(|&(nearness, since_ns, _)| (nearness, since_ns))?;

        let mut alike = BTreeMap::<_, Vec<u32>>::new();
        for (rank, stand) in &self.stands {
            let (state, path) = match stand {
                Stand::Outside(path) => (RankState::Outside, &path[..]),
                Stand::InCall { call, gates, .. } if gates.is_empty() => (RankState::Joined, &call.path[..]),
                Stand::InCall { call, .. } => (RankState::Waiting, &call.path[..]),
                Stand::Unknown => (RankState::Unknown, &[][..]),
            };
            alike.entry((culprits.contains(rank), state, path)).or_default().push(*rank);
        }
        let mut standings = Vec::from_iter(alike.into_iter().map(|((is_culprit, state, path), ranks)| {
            Standing { waits_for: self.absent_for(&ranks), ranks, is_culprit, state, path: path.into() }
        }));
        standings.sort_by_key(|it| (!it.is_culprit, Reverse(it.ranks.len()), it.ranks[0]));
        Some(Hang { call: call.clone(), standings })
    }

    /// The ranks that have not come to a gate at which any of these waits.
    fn absent_for(&self, ranks: &[u32]) -> Vec<u32> {
        let gates = BTreeSet::from_iter(ranks.iter().flat_map(|rank| match &self.stands[rank] {
            Stand::InCall { gates, .. } => &gates[..],
            _ => &[],
        }));
        Vec::from_iter(BTreeSet::from_iter(
            gates.into_iter().flat_map(|&gate| self.gates[gate].iter().copied()),
        ))
    }

    /// The ranks that are waited for, and wait for nobody but each other.
    fn culprits(&self) -> BTreeSet<u32> {
        let ranks = Vec::from_iter(self.stands.keys().copied());
        let of_ranks = self.stands.values().map(|stand| match stand {
            Stand::InCall { gates, .. } => gates.iter().map(|gate| ranks.len() + gate).collect(),
            _ => Vec::new(),
        });
        let of_gates = self
            .gates
            .iter()
            .map(|absent| Vec::from_iter(absent.iter().filter_map(|rank| ranks.binary_search(rank).ok())));
        let edges: Vec<Vec<usize>> = of_ranks.chain(of_gates).collect();
        let mut sources = vec![Vec::new(); edges.len()];
        for (from, targets) in edges.iter().enumerate() {
            targets.iter().for_each(|&to| sources[to].push(from));
        }
        let component = components(&edges, &sources);
        let mut leads_on = vec![false; edges.len()];
        for (from, targets) in edges.iter().enumerate() {
            leads_on[component[from]] |= targets.iter().any(|&to| component[to] != component[from]);
        }
        let (mut known, mut unknown) = (BTreeSet::new(), BTreeSet::new());
        for (node, (&rank, stand)) in self.stands.iter().enumerate() {
            match stand {
                _ if sources[node].is_empty() || leads_on[component[node]] => {}
                // It has done its part, and its call does not end for a reason that no record shows.
                Stand::InCall { gates, .. } if gates.is_empty() => {}
                Stand::Unknown => _ = unknown.insert(rank),
                _ => _ = known.insert(rank),
            }
        }
        // A rank with no record may itself wait for a known culprit.
        if known.is_empty() { unknown } else { known }
    }
}

/// For each node, one node of its strongly connected component, by Kosaraju's two searches.
fn components(edges: &[Vec<usize>], sources: &[Vec<usize>]) -> Vec<usize> {
    let (mut finished, mut is_seen) = (Vec::new(), vec![false; edges.len()]);
    for start in 0..edges.len() {
        if std::mem::replace(&mut is_seen[start], true) {
            continue;
        }
        let mut stack = vec![(start, edges[start].iter())];
        while let Some((node, rest)) = stack.last_mut() {
            match rest.find(|&&next| !is_seen[next]) {
                Some(&next) => {
                    is_seen[next] = true;
                    stack.push((next, edges[next].iter()));
                }
                None => {
                    finished.push(*node);
                    stack.pop();
                }
            }
        }
    }
    let mut component = vec![None; edges.len()];
    for &leader in finished.iter().rev() {
        let mut stack = vec![leader];
        while let Some(node) = stack.pop() {
            if component[node].is_none() {
                component[node] = Some(leader);
                stack.extend(&sources[node]);
            }
        }
    }
    component.into_iter().flatten().collect()
}
