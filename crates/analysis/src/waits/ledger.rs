//! Turns what each call waited for into waits, and follows each back to the rank where it began.

use std::collections::VecDeque;

use proftool_trace::{Definitions, LocationId};

use super::WaitKind;
use super::accounts::{Accounts, Booking};
use super::calls::Call;
use super::plan::RankIndex;
use crate::steps::{StepSpan, step_at};

/// A call this long may hold a wait that matters to what follows, even if it only sends.
const LONG_CALL_NS: u64 = 100_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct CallId(u32);

/// A rank's coming to a message or a collective.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    pub(super) time: i64,
    /// How long the rank has itself waited since it last met the same partners.
    waited_ns: u64,
    pub(super) rank: RankIndex,
    pub(super) location: LocationId,
    /// Where most of that waiting began.
    origin: RankIndex,
}

/// A reason for a call to have waited. Of those of one call, the latest counts.
#[derive(Clone, Copy)]
pub(super) struct Offer {
    kind: WaitKind,
    /// The late rank, with only the waiting that it did more than the waiter.
    late: Arrival,
    /// Whether no other rank waits longer for this arrival, and how many wait for it.
    pub(super) is_longest: bool,
    pub(super) waiters: u32,
}

impl Offer {
    #[inline]
    pub(super) fn new(kind: WaitKind, waiter: &Arrival, late: &Arrival) -> Self {
        let late = Arrival { waited_ns: late.waited_ns.saturating_sub(waiter.waited_ns), ..*late };
        Self { kind, late, is_longest: true, waiters: 1 }
    }
}

struct OpenCall {
    /// With corrected times.
    call: Call,
    rank: RankIndex,
    location: LocationId,
    /// How many things still have to happen before it can be booked.
    holds: u32,
    /// What it waits to get, and whom it waits to give to.
    offers: [Option<Offer>; 2],
}

struct RankState<'a> {
    clock_offset: i64,
    steps: &'a [StepSpan],
    stuck_in: Option<CallId>,
    waited_ns: u64,
    /// `waited_ns` when all ranks last met, after which no one is late for an earlier reason.
    forgotten_ns: u64,
    origin: RankIndex,
    origin_weight: u64,
}

pub(super) struct Ledger<'a> {
    pub(super) definitions: &'a Definitions,
    pub(super) accounts: Accounts<'a>,
    /// The ranks that can go on.
    pub(super) ready: VecDeque<RankIndex>,
    ranks: Vec<RankState<'a>>,
    calls: Vec<OpenCall>,
    free: Vec<CallId>,
}

impl<'a> Ledger<'a> {
    pub(super) fn new(definitions: &'a Definitions, accounts: Accounts<'a>, clock_offsets: &[i64]) -> Self {
        let state = |(rank, &clock_offset)| RankState {
            clock_offset,
            steps: accounts.steps(rank),
            stuck_in: None,
            waited_ns: 0,
            forgotten_ns: 0,
            origin: rank,
            origin_weight: 0,
        };
        let ranks = (0..).zip(clock_offsets).map(state).collect();
        Self { definitions, accounts, ready: VecDeque::new(), ranks, calls: Vec::new(), free: Vec::new() }
    }

    #[inline]
    pub(super) fn open_call(&mut self, rank: RankIndex, location: LocationId, mut call: Call) -> CallId {
        let offset = self.ranks[rank as usize].clock_offset;
        (call.enter, call.leave) = (call.enter.saturating_add(offset), call.leave.saturating_add(offset));
        let call = OpenCall { call, rank, location, holds: 1, offers: [None; 2] };
        let Some(id) = self.free.pop() else {
            self.calls.push(call);
            return CallId(self.calls.len() as u32 - 1);
        };
        self.calls[id.0 as usize] = call;
        id
    }

    /// Says that all of a call's operations were added, and gives whether its rank is now stuck in it.
    #[inline]
    pub(super) fn close_call(&mut self, id: CallId, needs_others: bool) -> bool {
        self.release(id);
        let OpenCall { call, rank, holds, .. } = self.calls[id.0 as usize];
        let is_long = call.leave.abs_diff(call.enter) >= LONG_CALL_NS && !self.accounts.is_threaded(rank);
        let is_stuck = holds > 0 && (needs_others || is_long);
        self.ranks[rank as usize].stuck_in = is_stuck.then_some(id);
        is_stuck
    }

    #[inline]
    pub(super) fn call(&self, id: CallId) -> &Call {
        &self.calls[id.0 as usize].call
    }

    pub(super) fn has_steps(&self, id: CallId) -> bool {
        !self.ranks[self.calls[id.0 as usize].rank as usize].steps.is_empty()
    }

    pub(super) fn step_of(&self, id: CallId) -> Option<u64> {
        let OpenCall { call, rank, .. } = &self.calls[id.0 as usize];
        let state = &self.ranks[*rank as usize];
        step_at(state.steps, call.enter.saturating_sub(state.clock_offset))
    }

    /// `waited_before` is the rank's waiting when it last met these partners, and is brought up to date.
    #[inline]
    pub(super) fn arrival(&self, id: CallId, lead_ns: u64, waited_before: &mut u64) -> Arrival {
        let &OpenCall { call, rank, location, .. } = &self.calls[id.0 as usize];
        let state = &self.ranks[rank as usize];
        let since = std::mem::replace(waited_before, state.waited_ns).max(state.forgotten_ns);
        let (time, waited_ns) =
            (call.enter.saturating_sub_unsigned(lead_ns), state.waited_ns.saturating_sub(since));
        Arrival { time, waited_ns, rank, location, origin: state.origin }
    }

    /// Gives how long the call waited for this arrival.
    #[inline]
    pub(super) fn offer(&mut self, id: CallId, offer: Offer) -> u64 {
        let OpenCall { call, offers, .. } = &mut self.calls[id.0 as usize];
        let best = &mut offers[usize::from(offer.kind == WaitKind::LateReceiver)];
        if offer.late.time > best.map_or(call.enter, |best| best.late.time) {
            *best = Some(offer);
        }
        offer.late.time.clamp(call.enter, call.leave).abs_diff(call.enter)
    }

    #[inline]
    pub(super) fn hold(&mut self, id: CallId) {
        self.calls[id.0 as usize].holds += 1;
    }

    #[inline]
    pub(super) fn release(&mut self, id: CallId) {
        let call = &mut self.calls[id.0 as usize];
        call.holds -= 1;
        if call.holds > 0 {
            return;
        }
        let rank = call.rank;
        if call.offers.iter().any(Option::is_some) {
            self.book(id);
        }
        if self.ranks[rank as usize].stuck_in == Some(id) {
            self.resume(rank);
        }
        self.free.push(id);
    }

    pub(super) fn resume(&mut self, rank: RankIndex) {
        self.ranks[rank as usize].stuck_in = None;
        self.ready.push_back(rank);
    }

    /// Each with the time at which its call ended.
    pub(super) fn stuck_ranks(&self) -> Vec<(i64, RankIndex)> {
        (0..)
            .zip(&self.ranks)
            .filter_map(|(rank, state)| Some((self.call(state.stuck_in?).leave, rank)))
            .collect()
    }

    pub(super) fn waited_ns(&self, rank: RankIndex) -> u64 {
        self.ranks[rank as usize].waited_ns
    }

    pub(super) fn forget_waits(&mut self, rank: RankIndex) {
        let state = &mut self.ranks[rank as usize];
        (state.forgotten_ns, state.origin_weight) = (state.waited_ns, 0);
    }

    /// Books the calls that still wait for something that never comes.
    pub(super) fn settle_all(&mut self) {
        for index in 0..self.calls.len() {
            if self.calls[index].holds > 0 {
                self.book(CallId(index as u32));
            }
        }
    }

    fn book(&mut self, id: CallId) {
        let OpenCall { call, rank, location, offers, .. } = self.calls[id.0 as usize];
        let mut start = call.enter;
        for Offer { kind, late, is_longest, waiters } in offers.into_iter().flatten() {
            let end = late.time.clamp(start, call.leave);
            let wait_ns = end.abs_diff(start);
            if wait_ns == 0 {
                continue;
            }
            // A rank that is late by what it waited itself only passes a delay on.
            let passed_on_ns = if late.origin == rank { 0 } else { wait_ns.min(late.waited_ns) };
            let local =
                |time: i64, rank: RankIndex| time.saturating_sub(self.ranks[rank as usize].clock_offset);
            self.accounts.book(&Booking {
                kind,
                rank,
                location,
                region: call.region,
                span: local(start, rank)..local(end, rank),
                clock_offset: self.ranks[rank as usize].clock_offset,
                late_rank: late.rank,
                late_location: late.location,
                late_time: local(end, late.rank),
                origin: late.origin,
                passed_on_ns,
                is_longest,
                waiters,
            });
            if kind != WaitKind::ThreadBarrier {
                let origin = if passed_on_ns > wait_ns / 2 { late.origin } else { late.rank };
                self.ranks[rank as usize].add_wait(wait_ns, origin);
            }
            start = end;
        }
    }
}

impl RankState<'_> {
    /// The origin of a long wait is remembered through some shorter ones.
    fn add_wait(&mut self, wait_ns: u64, origin: RankIndex) {
        self.waited_ns = self.waited_ns.saturating_add(wait_ns);
        if wait_ns >= self.origin_weight {
            (self.origin, self.origin_weight) = (origin, wait_ns);
        } else {
            self.origin_weight -= self.origin_weight / 4;
        }
    }
}
