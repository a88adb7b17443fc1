//! Picks out of each location the calls in which it meets others.

use proftool_trace::{
    Batch, Collective, Definitions, Direction, Error, EventKind, LocationId, Message, Pass, RegionId,
    RegionKind, Request, Spill, Wants,
};
use rustc_hash::FxHashMap;

use super::calls::{Call, Detail, Operation, Route, Stage};
use crate::sieve::Sieve;
use crate::tape::{Tape, TapeWriter};

/// While a request is open, at least this many operations stay in memory, where its completion can
/// still reorder or cancel them.
const OPERATIONS_HELD: usize = 4096;

/// What one location did.
pub(crate) struct LocationCalls {
    pub(super) location: LocationId,
    /// Each with the number of its operations.
    pub(super) routes: Vec<(Route, u64)>,
    pub(super) tape: Tape,
}

pub(crate) struct CallPass<'a> {
    calls: Sieve,
    spill: &'a Spill,
}

impl<'a> CallPass<'a> {
    pub(crate) fn new(definitions: &Definitions, spill: &'a Spill) -> Self {
        Self { calls: Sieve::new(definitions, &[RegionKind::Communication, RegionKind::Wait], true), spill }
    }
}

struct OpenCall {
    enter: i64,
    /// Where its operations start in `unfinished`.
    first: usize,
}

#[derive(Clone, Copy)]
struct Posted {
    operation: Operation,
    /// Counts what the location has posted, from 1. It is 0 for sends, which are in order anyway.
    order: u64,
}

pub(crate) struct Collector<'a> {
    location: LocationId,
    routes: Vec<(Route, u64)>,
    route_ids: FxHashMap<Route, u32>,
    open: Vec<OpenCall>,
    /// The operations of the open calls.
    unfinished: Vec<Posted>,
    /// Finished operations that are not on the tape yet. The first of each call has the call.
    held: Vec<(Option<Call>, Posted)>,
    /// The time and order of open receives and collectives, by request.
    requests: FxHashMap<u64, (i64, u64)>,
    open_sends: usize,
    posted: u64,
    /// The highest order of any finished operation.
    finished_order: u64,
    tape: TapeWriter<'a>,
}

impl Collector<'_> {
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

    fn call_began(&self, now: i64) -> i64 {
        self.open.last().map_or(now, |call| call.enter)
    }

    #[inline]
    fn message(&mut self, now: i64, &Message { direction, peer, communicator, tag, request, .. }: &Message) {
        let route = self.route(Route::Messages { direction, peer, communicator, tag });
        let mut operation = Operation { route, detail: Detail::default() };
        match (direction, request) {
            (Direction::Receive, _) => return self.complete(now, operation, request),
            (Direction::Send, Some(id)) => {
                (operation.detail.stage, operation.detail.id) = (Stage::Started, id);
                self.open_sends += 1;
            }
            (Direction::Send, None) => {}
        }
        self.add(now, Posted { operation, order: 0 });
    }

    fn collective(&mut self, now: i64, &Collective { group, kind, root, key, request, .. }: &Collective) {
        let stage = if key.is_some() { Stage::Keyed } else { Stage::Whole };
        let detail = Detail { stage, id: key.unwrap_or(0), root, ..Detail::default() };
        let route = self.route(Route::Collectives { group, kind });
        self.complete(now, Operation { route, detail }, request);
    }

    /// MPI matches receives and collectives in the order of posting, and records them as they complete.
    #[inline]
    fn complete(&mut self, now: i64, mut operation: Operation, request: Option<u64>) {
        let began = self.call_began(now);
        let (posted_at, order) = request.and_then(|id| self.requests.remove(&id)).unwrap_or_else(|| {
            self.posted += 1;
            (began, self.posted)
        });
        operation.detail.lead_ns = began.abs_diff(posted_at.min(began));
        if order < self.finished_order {
            let in_this_call = self.unfinished.iter_mut();
            let earlier = self.held.iter_mut().rev().scan(true, |is_recent, (call, earlier)| {
                let is_included = *is_recent;
                *is_recent = call.is_none_or(|call| call.leave >= posted_at);
                is_included.then_some(earlier)
            });
            for overtaker in in_this_call.chain(earlier) {
                if overtaker.operation.route == operation.route && overtaker.order > order {
                    overtaker.operation.detail.shift += 1;
                    operation.detail.shift -= 1;
                }
            }
        }
        self.finished_order = self.finished_order.max(order);
        self.add(now, Posted { operation, order });
    }

    fn request(&mut self, now: i64, request: Request) {
        match request {
            Request::ReceivePosted(id) | Request::CollectivePosted(id) => {
                self.posted += 1;
                self.requests.insert(id, (self.call_began(now), self.posted));
            }
            Request::SendCompleted(id) => {
                if let Some(mut operation) = self.end_send(id, Stage::StartedAndAwaited) {
                    operation.detail.stage = Stage::Completion;
                    self.add(now, Posted { operation, order: 0 });
                }
            }
            Request::Cancelled(id) if self.requests.remove(&id).is_none() => {
                _ = self.end_send(id, Stage::Cancelled)
            }
            _ => {}
        }
    }

    /// Moves the latest open send with this request to another stage, if it is still in memory.
    fn end_send(&mut self, id: u64, stage: Stage) -> Option<Operation> {
        let latest_first = self.held.iter_mut().map(|(_, held)| held).chain(&mut self.unfinished).rev();
        let send = latest_first
            .map(|posted| &mut posted.operation)
            .find(|operation| operation.detail.stage == Stage::Started && operation.detail.id == id)?;
        send.detail.stage = stage;
        self.open_sends -= 1;
        Some(*send)
    }

    #[inline]
    fn add(&mut self, now: i64, posted: Posted) {
        self.unfinished.push(posted);
        if self.open.is_empty() {
            self.end_call(Call { region: None, enter: now, leave: now }, 0);
        }
    }

    #[inline]
    fn leave(&mut self, now: i64, region: RegionId) {
        if let Some(OpenCall { enter, first }) =
            self.open.pop().filter(|call| call.first < self.unfinished.len())
        {
            self.end_call(Call { region: Some(region), enter, leave: now }, first);
        }
    }

    #[inline]
    fn end_call(&mut self, call: Call, first: usize) {
        let is_settled = self.requests.is_empty() && self.open_sends == 0;
        if let ([only], [], true) = (&self.unfinished[first..], &self.held[..], is_settled)
            && only.operation.detail == Detail::default()
        {
            call.write(&mut self.tape);
            only.operation.write(true, &mut self.tape);
            self.routes[only.operation.route as usize].1 += 1;
            return self.unfinished.truncate(first);
        }
        self.hold(call, first, is_settled);
    }

    fn hold(&mut self, call: Call, first: usize, is_settled: bool) {
        let mut call = Some(call);
        self.held.extend(self.unfinished.drain(first..).map(|posted| (call.take(), posted)));
        if is_settled {
            self.write_held(self.held.len());
        } else if self.held.len() > 2 * OPERATIONS_HELD {
            let older = &self.held[..=self.held.len() - OPERATIONS_HELD];
            self.write_held(older.iter().rposition(|(call, _)| call.is_some()).unwrap_or(0));
        }
    }

    fn write_held(&mut self, count: usize) {
        for (index, (call, Posted { operation, .. })) in self.held[..count].iter().enumerate() {
            if let Some(call) = call {
                call.write(&mut self.tape);
            }
            operation.write(self.held.get(index + 1).is_none_or(|(call, _)| call.is_some()), &mut self.tape);
            let stage = operation.detail.stage;
            self.routes[operation.route as usize].1 +=
                u64::from(!matches!(stage, Stage::Completion | Stage::Cancelled));
            self.open_sends -= usize::from(stage == Stage::Started);
        }
        self.held.drain(..count);
    }
}

impl<'a> Pass for CallPass<'a> {
    type State = Collector<'a>;
    type Output = Vec<Result<LocationCalls, Error>>;

    fn wants(&self) -> Wants {
        Wants::MESSAGES
    }

    fn begin(&self, location: LocationId) -> Collector<'a> {
        Collector {
            location,
            routes: Vec::new(),
            route_ids: FxHashMap::default(),
            open: Vec::new(),
            unfinished: Vec::new(),
            held: Vec::new(),
            requests: FxHashMap::default(),
            open_sends: 0,
            posted: 0,
            finished_order: 0,
            tape: TapeWriter::new(self.spill),
        }
    }

    fn consume(&self, state: &mut Collector<'a>, batch: &Batch) {
        self.calls.for_each(batch, |event| {
            let now = event.time;
            match event.kind {
                EventKind::Enter(_) => {
                    state.open.push(OpenCall { enter: now, first: state.unfinished.len() })
                }
                EventKind::Leave(region) => state.leave(now, region),
                EventKind::Message(index) => state.message(now, &batch.messages()[index as usize]),
                EventKind::Request(index) => state.request(now, batch.requests()[index as usize]),
                EventKind::Collective(index) => state.collective(now, &batch.collectives()[index as usize]),
                _ => {}
            }
        });
    }

    fn finish(&self, mut state: Collector<'a>) -> Self::Output {
        state.write_held(state.held.len());
        let Collector { location, routes, tape, .. } = state;
        if routes.is_empty() {
            return Vec::new();
        }
        vec![tape.finish().map(|tape| LocationCalls { location, routes, tape })]
    }

    fn merge(&self, mut left: Self::Output, right: Self::Output) -> Self::Output {
        left.extend(right);
        left
    }
}
