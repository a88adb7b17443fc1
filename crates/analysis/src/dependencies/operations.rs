//! One location's messages and collectives, each with the call that began it and the call that ended it.

use std::hash::{Hash, Hasher};

use bytemuck::{CheckedBitPattern, NoUninit};
use proftool_trace::{Collective, CollectiveKind, Direction, GroupId, Message, Request};
use rustc_hash::FxHashMap;

use super::NONE;
use crate::column::{Column, Shelf};

/// EZTrace never records the end of a send, so that sends would pile up.
const MAX_OPEN_SENDS: usize = 1 << 16;
pub(super) const NO_KEY: u64 = u64::MAX;

/// A sequence of operations that are matched in order with those of other locations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Route {
    Messages {
        direction: Direction,
        peer: Option<u32>,
        communicator: u32,
        tag: u32,
    },
    /// With no group, it is the shutting down of all ranks.
    Collectives {
        group: Option<GroupId>,
        kind: CollectiveKind,
    },
}

/// One word, as this is hashed for every message.
impl Hash for Route {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(match *self {
            Self::Messages { direction, peer, communicator, tag } => {
                let peer = u64::from(peer.unwrap_or(u32::MAX)) << 1 | direction as u64;
                peer ^ u64::from(communicator) << 20 ^ u64::from(tag) << 32
            }
            Self::Collectives { group, kind } => {
                !((group.map_or(0, GroupId::index) as u64) << 8 | kind as u64)
            }
        });
    }
}

/// One location's part in a message or a collective.
#[derive(Clone, Copy, Default, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub(super) struct Operation {
    /// An index into the location's routes.
    pub(super) route: u32,
    pub(super) posted: u32,
    /// [`NONE`] for a send whose end was not recorded.
    pub(super) completed: u32,
    /// Of a receive, the call that probed for it. Of a collective, the world rank of its root. Or [`NONE`].
    pub(super) probe_or_root: u32,
    pub(super) key: u64,
    /// What a member of a collective contributes.
    pub(super) bytes: u64,
}

#[derive(Clone, Copy)]
struct Posting {
    call: u32,
    probe: u32,
}

pub(super) struct Operations<'a> {
    finished: Column<'a, Operation>,
    /// Each with the number of its operations.
    routes: Vec<(Route, u32)>,
    route_ids: FxHashMap<Route, u32>,
    /// By request.
    open_sends: FxHashMap<u64, Operation>,
    postings: FxHashMap<u64, Posting>,
    /// The length and the call of the longest probe since a receive was last posted.
    probe: Option<(u64, u32)>,
}

impl<'a> Operations<'a> {
    pub(super) fn new(shelf: &'a Shelf<'a>) -> Self {
        let (routes, route_ids, open_sends, postings) = Default::default();
        Self { finished: Column::new(shelf), routes, route_ids, open_sends, postings, probe: None }
    }

    #[inline]
    pub(super) fn message(&mut self, call: u32, message: &Message) {
        let &Message { direction, peer, communicator, tag, request, .. } = message;
        let route = self.route(Route::Messages { direction, peer, communicator, tag });
        let operation =
            Operation { route, posted: call, completed: call, probe_or_root: NONE, key: NO_KEY, bytes: 0 };
        match (direction, request) {
            (Direction::Send, None) => self.finish_one(operation),
            (Direction::Send, Some(id)) => self.open_send(id, Operation { completed: NONE, ..operation }),
            (Direction::Receive, _) => {
                let posting = self.posting_of(request).unwrap_or_else(|| self.post_receive(call));
                self.finish_one(Operation {
                    posted: posting.call,
                    probe_or_root: posting.probe,
                    ..operation
                });
            }
        }
    }

    pub(super) fn collective(&mut self, call: u32, collective: &Collective) {
        let &Collective { group, kind, root, key, request, .. } = collective;
        let route = self.route(Route::Collectives { group: Some(group), kind });
        let posted = self.posting_of(request).map_or(call, |posting| posting.call);
        let (probe_or_root, key) = (root.unwrap_or(NONE), key.unwrap_or(NO_KEY));
        self.finish_one(Operation {
            route,
            posted,
            completed: call,
            probe_or_root,
            key,
            bytes: collective.bytes,
        });
    }

    /// Most tracers write no collective record in `MPI_Finalize`, but ranks wait there all the same.
    pub(super) fn shut_down(&mut self, call: u32) {
        let route = self.route(Route::Collectives { group: None, kind: CollectiveKind::Other });
        self.finish_one(Operation {
            route,
            posted: call,
            completed: call,
            probe_or_root: NONE,
            key: NO_KEY,
            bytes: 0,
        });
    }

    /// A probe names no message. It is taken to have waited for the one that is received next.
    pub(super) fn probe(&mut self, call: u32, length_ns: u64) {
        self.probe = self.probe.max(Some((length_ns, call)));
    }

    pub(super) fn request(&mut self, call: u32, request: Request) {
        match request {
            Request::ReceivePosted(id) => {
                let posting = self.post_receive(call);
                self.postings.insert(id, posting);
            }
            Request::CollectivePosted(id) => _ = self.postings.insert(id, Posting { call, probe: NONE }),
            Request::SendCompleted(id) => {
                if let Some(send) = self.open_sends.remove(&id) {
                    self.finish_one(Operation { completed: call, ..send });
                }
            }
            Request::Cancelled(id) if self.postings.remove(&id).is_none() => _ = self.open_sends.remove(&id),
            _ => {}
        }
    }

    pub(super) fn finish(mut self) -> (Column<'a, Operation>, Vec<(Route, u32)>) {
        self.give_up_open_sends();
        (self.finished.sealed(), self.routes)
    }

    fn post_receive(&mut self, call: u32) -> Posting {
        Posting { call, probe: self.probe.take().map_or(NONE, |(_, probe)| probe) }
    }

    #[inline]
    fn posting_of(&mut self, request: Option<u64>) -> Option<Posting> {
        self.postings.remove(&request?)
    }

    fn open_send(&mut self, id: u64, send: Operation) {
        if let Some(never_ended) = self.open_sends.insert(id, send) {
            self.finish_one(never_ended);
        } else if self.open_sends.len() > MAX_OPEN_SENDS {
            self.give_up_open_sends();
        }
    }

    fn give_up_open_sends(&mut self) {
        let mut sends = Vec::from_iter(self.open_sends.drain().map(|(_, send)| send));
        sends.sort_unstable_by_key(|send| (send.posted, send.route));
        sends.into_iter().for_each(|send| self.finish_one(send));
    }

    #[inline]
    fn finish_one(&mut self, operation: Operation) {
        self.routes[operation.route as usize].1 += 1;
        self.finished.push(operation);
    }

    #[inline(always)]
    fn route(&mut self, route: Route) -> u32 {
        self.route_ids.get(&route).copied().unwrap_or_else(|| self.new_route(route))
    }

    #[cold]
    fn new_route(&mut self, route: Route) -> u32 {
        self.route_ids.insert(route, self.routes.len() as u32);
        self.routes.push((route, 0));
        self.routes.len() as u32 - 1
    }
}
