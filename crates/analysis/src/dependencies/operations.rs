//! One location's messages and collectives, each with the call that began it and the call that ended it.

use bytemuck::{CheckedBitPattern, NoUninit};
use proftool_trace::{Collective, CollectiveKind, Direction, GroupId, Message, Request};
use rustc_hash::FxHashMap;

use super::NONE;
use crate::column::{Column, Shelf};

/// EZTrace never records the end of a send, so that sends would pile up.
const MAX_OPEN_SENDS: usize = 1 << 16;
pub(super) const NO_KEY: u64 = u64::MAX;

/// Collectives that are matched in order with those of other locations. With no group, it is the shutting down of
/// all ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Route {
    pub(super) group: Option<GroupId>,
    pub(super) kind: CollectiveKind,
}

/// One rank's end of the messages that are matched in order. A trace can have millions, so no list holds them all.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub(super) struct Channel {
    /// The world rank at the other end, or [`NONE`], and then the communicator.
    peer_and_communicator: u64,
    /// The tag, and then whether it receives.
    tag_and_direction: u64,
}

impl Channel {
    #[inline]
    fn new(peer: u32, communicator: u32, tag: u32, receives: bool) -> Self {
        Self {
            peer_and_communicator: u64::from(peer) << 32 | u64::from(communicator),
            tag_and_direction: u64::from(tag) << 1 | u64::from(receives),
        }
    }

    pub(super) fn peer(self) -> Option<u32> {
        Some((self.peer_and_communicator >> 32) as u32).filter(|&peer| peer != NONE)
    }

    pub(super) fn tag(self) -> u32 {
        (self.tag_and_direction >> 1) as u32
    }

    #[inline]
    pub(super) fn receives(self) -> bool {
        self.tag_and_direction & 1 == 1
    }

    /// The other end, if this one is on the world rank `own`.
    pub(super) fn opposite(self, own: u32) -> Self {
        Self::new(own, self.peer_and_communicator as u32, self.tag(), !self.receives())
    }
}

/// One end of a message.
#[derive(Clone, Copy, Default, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub(super) struct MessageEnd {
    pub(super) channel: Channel,
    pub(super) posted: u32,
    /// [`NONE`] for a send whose end was not recorded.
    pub(super) completed: u32,
    /// Of a receive, the call that probed for it. Or [`NONE`].
    pub(super) probe: u32,
    padding: u32,
}

/// One location's part in a collective.
#[derive(Clone, Copy, Default, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub(super) struct CollectivePart {
    /// An index into the location's routes.
    pub(super) route: u32,
    pub(super) posted: u32,
    pub(super) completed: u32,
    /// The world rank of its root, or [`NONE`].
    pub(super) root: u32,
    pub(super) key: u64,
    pub(super) bytes: u64,
}

/// Each kind in the order of completion.
pub(super) struct Finished<'a> {
    pub(super) messages: Column<'a, MessageEnd>,
    pub(super) collectives: Column<'a, CollectivePart>,
    /// Each with the number of its collectives.
    pub(super) routes: Vec<(Route, u32)>,
}

#[derive(Clone, Copy)]
struct Posting {
    call: u32,
    probe: u32,
}

pub(super) struct Operations<'a> {
    finished: Finished<'a>,
    route_ids: FxHashMap<Route, u32>,
    /// By request.
    open_sends: FxHashMap<u64, MessageEnd>,
    postings: FxHashMap<u64, Posting>,
    /// The length and the call of the longest probe since a receive was last posted.
    probe: Option<(u64, u32)>,
}

impl<'a> Operations<'a> {
    pub(super) fn new(shelf: &'a Shelf<'a>) -> Self {
        let (routes, route_ids, open_sends, postings) = Default::default();
        let finished = Finished { messages: Column::new(shelf), collectives: Column::new(shelf), routes };
        Self { finished, route_ids, open_sends, postings, probe: None }
    }

    #[inline]
    pub(super) fn message(&mut self, call: u32, message: &Message) {
        let &Message { direction, peer, communicator, tag, request, .. } = message;
        let channel = Channel::new(peer.unwrap_or(NONE), communicator, tag, direction == Direction::Receive);
        let end = MessageEnd { channel, posted: call, completed: call, probe: NONE, padding: 0 };
        match (direction, request) {
            (Direction::Send, None) => self.finished.messages.push(end),
            (Direction::Send, Some(id)) => self.open_send(id, MessageEnd { completed: NONE, ..end }),
            (Direction::Receive, _) => {
                let Posting { call, probe } =
                    self.posting_of(request).unwrap_or_else(|| self.post_receive(call));
                self.finished.messages.push(MessageEnd { posted: call, probe, ..end });
            }
        }
    }

    pub(super) fn collective(&mut self, call: u32, collective: &Collective) {
        let &Collective { group, kind, root, key, request, bytes, .. } = collective;
        let route = self.count_in(Route { group: Some(group), kind });
        let posted = self.posting_of(request).map_or(call, |posting| posting.call);
        let (root, key) = (root.unwrap_or(NONE), key.unwrap_or(NO_KEY));
        self.finished.collectives.push(CollectivePart { route, posted, completed: call, root, key, bytes });
    }

    /// Most tracers write no collective record in `MPI_Finalize`, but ranks wait there all the same.
    pub(super) fn shut_down(&mut self, call: u32) {
        let route = self.count_in(Route { group: None, kind: CollectiveKind::Other });
        self.finished.collectives.push(CollectivePart {
            route,
            posted: call,
            completed: call,
            root: NONE,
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
                    self.finished.messages.push(MessageEnd { completed: call, ..send });
                }
            }
            Request::Cancelled(id) if self.postings.remove(&id).is_none() => _ = self.open_sends.remove(&id),
            _ => {}
        }
    }

    pub(super) fn finish(mut self) -> Finished<'a> {
        self.give_up_open_sends();
        let Finished { messages, collectives, routes } = self.finished;
        Finished { messages: messages.sealed(), collectives: collectives.sealed(), routes }
    }

    fn post_receive(&mut self, call: u32) -> Posting {
        Posting { call, probe: self.probe.take().map_or(NONE, |(_, probe)| probe) }
    }

    #[inline]
    fn posting_of(&mut self, request: Option<u64>) -> Option<Posting> {
        self.postings.remove(&request?)
    }

    fn open_send(&mut self, id: u64, send: MessageEnd) {
        if let Some(never_ended) = self.open_sends.insert(id, send) {
            self.finished.messages.push(never_ended);
        } else if self.open_sends.len() > MAX_OPEN_SENDS {
            self.give_up_open_sends();
        }
    }

    fn give_up_open_sends(&mut self) {
        let mut sends = Vec::from_iter(self.open_sends.drain().map(|(_, send)| send));
        sends.sort_unstable_by_key(|send| (send.posted, send.channel));
        sends.into_iter().for_each(|send| self.finished.messages.push(send));
    }

    /// Gives the route's index.
    fn count_in(&mut self, route: Route) -> u32 {
        let routes = &mut self.finished.routes;
        let index = *self.route_ids.entry(route).or_insert_with(|| {
            routes.push((route, 0));
            routes.len() as u32 - 1
        });
        routes[index as usize].1 += 1;
        index
    }
}
