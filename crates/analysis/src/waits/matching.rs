//! Pairs sends with receives and gathers the members of collectives, whichever comes first.

use std::collections::VecDeque;

use proftool_trace::{Direction, LocationId};
use rustc_hash::FxHashMap;

use super::WaitKind;
use super::calls::{Call, Detail, Stage};
use super::clocks::Clocks;
use super::collectives::Collectives;
use super::ledger::{Arrival, CallId, Ledger, Offer};
use super::plan::{Channel, Plan, Target};

/// With more messages than this in flight, ranks that only send wait for the others.
const CROWDED: usize = 1 << 16;

pub(super) struct Matcher<'a> {
    plan: &'a Plan<'a>,
    pub(super) ledger: Ledger<'a>,
    pub(super) collectives: Collectives<'a>,
    channels: Vec<ChannelState>,
    in_flight: usize,
    /// Of the two things that end a non-blocking send, the one that came first, by location and request.
    sends_ending: FxHashMap<(LocationId, u64), SendEnd>,
    pub(super) clocks: Clocks,
}

struct ChannelState {
    /// The messages from the first that still lacks an end, whose position is `settled`.
    window: VecDeque<Slot>,
    settled: u64,
    /// The messages that have both ends.
    matched: u64,
    /// For sends, then receives: how many there were, and the rank's waiting up to the last.
    count: [u64; 2],
    waited_before: [u64; 2],
    /// The least time from the start of a send to the end of its receive, and the length of that call.
    least_slack: i64,
    call_ns: u64,
}

#[derive(Clone, Copy)]
enum Slot {
    Empty,
    Half(End),
    Whole,
}

#[derive(Clone, Copy)]
struct End {
    arrival: Arrival,
    leave: i64,
    next: Next,
}

/// What has to learn of the other end.
#[derive(Clone, Copy)]
enum Next {
    Nothing,
    Call(CallId),
    Request(u64),
}

enum SendEnd {
    Received(Arrival),
    Awaited(CallId, Arrival),
}

impl ChannelState {
    /// Gives the other end of the message at `position` or, if that has not come, keeps this one.
    #[inline]
    fn exchange(&mut self, position: u64, this: End) -> Option<End> {
        let index = position.checked_sub(self.settled)? as usize;
        while self.window.len() < index {
            self.window.push_back(Slot::Empty);
        }
        let other = match self.window.get_mut(index) {
            Some(&mut Slot::Half(other)) => other,
            Some(slot) => {
                *slot = Slot::Half(this);
                return None;
            }
            None => {
                self.window.push_back(Slot::Half(this));
                return None;
            }
        };
        self.window[index] = Slot::Whole;
        while let Some(Slot::Whole) = self.window.front() {
            self.window.pop_front();
            self.settled += 1;
        }
        // A program can use each tag once.
        if self.settled == self.matched {
            self.window = VecDeque::new();
        }
        Some(other)
    }
}

impl<'a> Matcher<'a> {
    pub(super) fn new(plan: &'a Plan<'a>, ledger: Ledger<'a>, clocks: Clocks) -> Self {
        let state = |channel: &Channel| ChannelState {
            window: VecDeque::new(),
            settled: 0,
            matched: channel.sends.min(channel.receives),
            count: [0; 2],
            waited_before: [0; 2],
            least_slack: i64::MAX,
            call_ns: 0,
        };
        let channels = plan.channels.iter().map(state).collect();
        let (collectives, in_flight, sends_ending) = (Collectives::new(plan), 0, FxHashMap::default());
        Self { plan, ledger, collectives, channels, in_flight, sends_ending, clocks }
    }

    pub(super) fn is_crowded(&self) -> bool {
        self.in_flight + self.collectives.open_parts() > CROWDED
    }

    /// Adds an operation to a call, and says whether the call cannot end before other ranks arrive.
    #[inline]
    pub(super) fn add(&mut self, call: CallId, target: Target, detail: &Detail) -> bool {
        match (target, detail.stage) {
            (_, Stage::Cancelled) => false,
            (Target::Seat(seat), _) => {
                self.collectives.add(call, seat, detail, &mut self.ledger, &mut self.clocks)
            }
            (_, Stage::Completion) => {
                let arrival = self.ledger.arrival(call, 0, &mut 0);
                self.ledger.hold(call);
                self.end_send((arrival.location, detail.id), SendEnd::Awaited(call, arrival));
                false
            }
            (Target::Channel(direction, channel), _) => {
                self.add_message(call, direction, channel, detail);
                direction == Direction::Receive
            }
        }
    }

    #[inline]
    fn add_message(&mut self, call: CallId, direction: Direction, channel: u32, detail: &Detail) {
        let (state, side) =
            (&mut self.channels[channel as usize], usize::from(direction == Direction::Receive));
        let position = state.count[side].wrapping_add_signed(detail.shift.into());
        state.count[side] += 1;
        let arrival = self.ledger.arrival(call, detail.lead_ns, &mut state.waited_before[side]);
        let &Call { enter, leave, .. } = self.ledger.call(call);
        let next = match detail.stage {
            Stage::StartedAndAwaited => Next::Request(detail.id),
            Stage::Whole if enter < leave => Next::Call(call),
            _ => Next::Nothing,
        };
        if position >= state.matched {
            if let Next::Request(id) = next {
                self.end_send((arrival.location, id), SendEnd::Received(arrival));
            }
            return;
        }
        if let Next::Call(call) = next {
            self.ledger.hold(call);
        }
        let this = End { arrival, leave, next };
        let Some(other) = state.exchange(position, this) else { return self.in_flight += 1 };
        self.in_flight -= 1;
        let (send, receive) = if direction == Direction::Send { (&this, &other) } else { (&other, &this) };
        self.pair(channel, send, receive);
    }

    #[inline]
    fn pair(&mut self, channel: u32, send: &End, receive: &End) {
        let (state, slack) =
            (&mut self.channels[channel as usize], receive.leave.saturating_sub(send.arrival.time));
        if slack < state.least_slack {
            state.least_slack = slack;
            state.call_ns = match receive.next {
                Next::Call(call) => receive.leave.abs_diff(self.ledger.call(call).enter),
                _ => 0,
            };
        }
        self.clocks.check(slack);
        if let Next::Call(call) = receive.next {
            let wait =
                self.ledger.offer(call, Offer::new(WaitKind::LateSender, &receive.arrival, &send.arrival));
            // The wait for this message made the receiver no later for the next one than the sender is.
            state.waited_before[1] = state.waited_before[1].saturating_add(wait);
            self.ledger.release(call);
        }
        match send.next {
            Next::Nothing => {}
            Next::Call(call) => self.wait_for_receiver(call, &send.arrival, &receive.arrival),
            Next::Request(id) => {
                self.end_send((send.arrival.location, id), SendEnd::Received(receive.arrival))
            }
        }
    }

    fn end_send(&mut self, request: (LocationId, u64), this: SendEnd) {
        match (self.sends_ending.remove(&request), this) {
            (Some(SendEnd::Received(receiver)), SendEnd::Awaited(call, sender))
            | (Some(SendEnd::Awaited(call, sender)), SendEnd::Received(receiver)) => {
                self.wait_for_receiver(call, &sender, &receiver);
            }
            (_, this) => _ = self.sends_ending.insert(request, this),
        }
    }

    /// A send that returned before its receive was posted was buffered, and waited for no one.
    #[inline]
    fn wait_for_receiver(&mut self, call: CallId, sender: &Arrival, receiver: &Arrival) {
        if receiver.time <= self.ledger.call(call).leave {
            self.ledger.offer(call, Offer::new(WaitKind::LateReceiver, sender, receiver));
        }
        self.ledger.release(call);
    }

    /// Books what is still open, and tells the clocks what the messages showed.
    pub(super) fn finish(&mut self) {
        self.ledger.settle_all();
        for (channel, state) in self.plan.channels.iter().zip(&self.channels) {
            let index = |rank: Option<u32>| self.plan.index_of(rank?);
            if let (Some(from), Some(to), 1..) = (index(channel.from), index(channel.to), state.matched) {
                self.clocks.note_message(from, to, state.least_slack, state.call_ns);
            }
        }
    }
}
