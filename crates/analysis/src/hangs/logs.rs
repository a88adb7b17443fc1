//! Where each rank stands, by its log of calls.
//!
//! A rank is in its oldest open call. Calls that it made after that one may only be queued, so it has not
//! *reached* them, unless they are known to have started.

use std::collections::BTreeMap;

use proftool_trace::{CallLog, CallState, Definitions, Direction, GroupId, LoggedCall, Partner};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::JointCall;
use super::wait_for::{Stand, WaitFor};

/// How far one rank has come.
struct Progress<'a> {
    calls: &'a [LoggedCall],
    /// The oldest open call, with the rest of its batch.
    current: std::ops::Range<usize>,
    /// The number of the last collective that it has reached in each group.
    reached: FxHashMap<GroupId, u32>,
}

impl<'a> Progress<'a> {
    fn new(calls: &'a [LoggedCall]) -> Self {
        let first = calls.iter().position(|call| call.state.is_open()).unwrap_or(calls.len());
        let batch = calls.iter().skip(first + 1).take_while(|call| call.joins_batch).count();
        let current = first..calls.len().min(first + 1 + batch);
        let mut this = Self { calls, current, reached: FxHashMap::default() };
        let mut reached = FxHashMap::<GroupId, u32>::default();
        for call in this.reached_calls() {
            if let Partner::Collective(number) = call.partner {
                let last = reached.entry(call.group).or_default();
                *last = number.max(*last);
            }
        }
        this.reached = reached;
        this
    }

    fn reached_calls(&self) -> impl Iterator<Item = &'a LoggedCall> + use<'a> {
        let (until, beyond) = self.calls.split_at(self.current.end);
        until.iter().chain(beyond.iter().filter(|call| call.state != CallState::Issued))
    }
}

struct Builder<'a> {
    definitions: &'a Definitions,
    log: &'a CallLog,
    ranks: &'a BTreeMap<u32, Progress<'a>>,
    /// The last collective of each group that every member is known to have reached, or may have.
    reached_by_all: Vec<u32>,
    gates: FxHashMap<(GroupId, u32), Option<usize>>,
    graph: WaitFor,
}

pub(super) fn wait_for(definitions: &Definitions) -> WaitFor {
    let log = &definitions.call_log;
    let ranks: BTreeMap<_, _> =
        log.ranks.par_iter().map(|(&rank, calls)| (rank, Progress::new(calls))).collect();
    let reached_by_all = definitions.groups().iter().enumerate().map(|(index, group)| {
        let of_member = |rank: &u32| {
            let last = ranks.get(rank)?.reached.get(&GroupId::from_index(index)).copied();
            last.or((!log.wrapped.contains(rank) && !log.ranks[rank].is_empty()).then_some(0))
        };
        group.ranks.iter().filter_map(of_member).min().unwrap_or(u32::MAX)
    });
    let mut builder = Builder {
        definitions,
        log,
        ranks: &ranks,
        reached_by_all: reached_by_all.collect(),
        gates: FxHashMap::default(),
        graph: WaitFor::default(),
    };
    for (&rank, progress) in &ranks {
        let stand = builder.stand(rank, progress);
        builder.graph.stands.insert(rank, stand);
    }
    builder.graph.stands.extend(log.lost.iter().map(|&rank| (rank, Stand::Unknown)));
    builder.graph
}

impl Builder<'_> {
    fn stand(&mut self, rank: u32, progress: &Progress<'_>) -> Stand {
        // A collective that ended although a member never made it has timed out.
        let has_timed_out = |call: &&LoggedCall| {
            call.state == CallState::Ended
                && matches!(call.partner, Partner::Collective(n) if n > self.reached_by_all[call.group.index()])
        };
        let timed_out =
            progress.calls[..progress.current.start].iter().rev().take_while(has_timed_out).last();
        let calls = timed_out.map_or(&progress.calls[progress.current.clone()], std::slice::from_ref);
        let Some(first) = calls.first() else {
            let last = progress.calls.last().map(|call| self.log.signature(call).path.clone());
            return Stand::Outside(last.unwrap_or_default());
        };
        let (mut gates, mut stalled) = (Vec::new(), None);
        for (index, call) in calls.iter().enumerate() {
            let gate = match call.partner {
                Partner::Collective(number) => self.collective_gate(call.group, number),
                Partner::Rank(peer) if !self.is_answered(rank, progress.current.start + index, peer) => {
                    self.graph.gate(vec![peer])
                }
                _ => None,
            };
            stalled = stalled.or(gate.map(|_| call));
            gates.extend(gate);
        }
        let stalled = stalled.unwrap_or(first);
        let number = if let Partner::Collective(number) = stalled.partner { Some(number) } else { None };
        let call =
            JointCall { path: self.log.signature(stalled).path.clone(), group: Some(stalled.group), number };
        Stand::InCall { call, since_ns: stalled.time_ns, gates }
    }

    fn collective_gate(&mut self, group: GroupId, number: u32) -> Option<usize> {
        *self.gates.entry((group, number)).or_insert_with(|| {
            let members = self.definitions[group].ranks.iter().copied();
            let is_behind = |rank: &u32| {
                self.ranks
                    .get(rank)
                    .is_some_and(|it| it.reached.get(&group).is_none_or(|&last| last < number))
            };
            let mut absent = Vec::from_iter(members.clone().filter(is_behind));
            // Only when all others have come is a rank with no log known to be lacking.
            if absent.is_empty() && self.log.unlisted_groups.contains(&group) {
                absent.extend(&self.log.lost);
            } else if absent.is_empty() {
                absent.extend(members.filter(|rank| self.log.lost.contains(rank)));
            }
            self.graph.gate(absent)
        })
    }

    /// Whether `peer` has reached the other end of the message at this position in the log of `rank`.
    fn is_answered(&self, rank: u32, position: usize, peer: u32) -> bool {
        let (own, Some(other)) = (self.ranks[&rank].calls, self.ranks.get(&peer)) else { return false };
        let direction = |call: &LoggedCall| -> Option<Direction> { self.log.signature(call).direction };
        let message = &own[position];
        let is_alike = |call: &&LoggedCall| {
            (call.group, call.partner, direction(call))
                == (message.group, message.partner, direction(message))
        };
        let is_other_end = |call: &&LoggedCall| {
            (call.group, call.partner) == (message.group, Partner::Rank(rank))
                && direction(call) != direction(message)
        };
        let mut answers = other.reached_calls().filter(is_other_end);
        if self.log.wrapped.contains(&rank) || self.log.wrapped.contains(&peer) {
            // Messages cannot be counted from the first, so only an open one is known to be the other end.
            return answers.any(|call| call.state.is_open());
        }
        answers.count() >= own[..=position].iter().filter(is_alike).count()
    }
}
