//! Where hosts block until their devices have caught up.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use proftool_trace::{
    Batch, Blocking, Definitions, EventKind, LocationId, LocationKind, Pass, RegionId, Vocabulary,
};

use super::launches::Cost;
use crate::Caller;

/// The synchronisations and blocking copies of one operator, called from one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SyncTime {
    /// The operator, or the blocking call itself if none is around it.
    pub operator: RegionId,
    /// The innermost of the user's frames.
    pub frame: Option<RegionId>,
    /// How often it blocked.
    pub calls: u64,
    /// For how long in all.
    pub blocked_ns: u64,
}

/// By operator and frame.
pub(super) type Syncs = BTreeMap<(RegionId, Option<RegionId>), Cost>;

/// The costliest first.
pub(super) fn sync_times(syncs: Syncs) -> Vec<SyncTime> {
    let row = |((operator, frame), Cost { calls, ns })| SyncTime { operator, frame, calls, blocked_ns: ns };
    let mut rows = Vec::from_iter(syncs.into_iter().map(row));
    rows.sort_by_key(|row| Reverse(row.blocked_ns));
    rows
}

pub(super) struct SyncPass<'a> {
    definitions: &'a Definitions,
    is_user_frame: &'a [bool],
    /// For each region.
    blocking: Vec<Blocking>,
}

impl<'a> SyncPass<'a> {
    pub(super) fn new(
        definitions: &'a Definitions,
        is_user_frame: &'a [bool],
        words: &dyn Vocabulary,
    ) -> Self {
        let blocking = definitions.regions().iter().map(|region| words.blocking(region)).collect();
        Self { definitions, is_user_frame, blocking }
    }
}

#[derive(Clone, Copy, Default)]
struct Call {
    caller: Caller,
    enter: i64,
    /// Whether a call around it blocks, and so has its time already.
    is_counted: bool,
    is_blocking: bool,
    /// The length of its latest child, if that started a copy.
    copy_ns: u64,
}

#[derive(Default)]
pub(super) struct SyncState {
    is_host: bool,
    open: Vec<Call>,
    syncs: Syncs,
}

impl Pass for SyncPass<'_> {
    type State = SyncState;
    type Output = Syncs;

    fn begin(&self, location: LocationId) -> SyncState {
        SyncState { is_host: self.definitions[location].kind == LocationKind::Thread, ..SyncState::default() }
    }

    fn consume(&self, SyncState { is_host, open, syncs }: &mut SyncState, batch: &Batch) {
        for event in batch.events().iter().filter(|_| *is_host) {
            match event.kind {
                EventKind::Enter(region) => {
                    let around = open.last().copied().unwrap_or_default();
                    open.push(Call {
                        caller: around.caller.enter(region, self.definitions, self.is_user_frame),
                        enter: event.time,
                        is_counted: around.is_counted || around.is_blocking,
                        is_blocking: self.blocking[region.index()] == Blocking::Always,
                        copy_ns: 0,
                    });
                }
                EventKind::Leave(region) => {
                    let Some(call) = open.pop().filter(|call| !call.is_counted) else { continue };
                    let ns = event.time.abs_diff(call.enter);
                    let is_copy = self.blocking[region.index()] == Blocking::BeforeWait;
                    let operator = open.last_mut().filter(|around| around.caller.operator.is_some());
                    let copy_ns = operator.map_or(0, |around| {
                        std::mem::replace(&mut around.copy_ns, if is_copy { ns } else { 0 })
                    });
                    if call.is_blocking {
                        let key = (call.caller.operator.unwrap_or(region), call.caller.frame);
                        *syncs.entry(key).or_default() += Cost::one(ns.saturating_add(copy_ns));
                    }
                }
                _ => {}
            }
        }
    }

    fn finish(&self, state: SyncState) -> Syncs {
        state.syncs
    }

    fn merge(&self, mut left: Syncs, right: Syncs) -> Syncs {
        right.into_iter().for_each(|(key, cost)| *left.entry(key).or_default() += cost);
        left
    }
}
