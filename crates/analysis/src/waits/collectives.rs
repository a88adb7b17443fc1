//! Gathers the members of each collective, and finds who waits for whom in it.

use proftool_trace::CollectiveKind;
use rustc_hash::FxHashMap;

use super::WaitKind;
use super::calls::{Detail, Stage};
use super::clocks::Clocks;
use super::ledger::{Arrival, CallId, Ledger, Offer};
use super::plan::{Plan, Series};

pub(super) struct Collectives<'a> {
    plan: &'a Plan<'a>,
    seats: Vec<SeatState>,
    open: FxHashMap<(u32, Instance), Vec<Part>>,
    open_parts: usize,
    pub(super) matched: u64,
    /// For each series, the parts that were passed over because some member never comes.
    passed_over: Vec<u64>,
}

#[derive(Clone, Copy, Default)]
struct SeatState {
    step: Option<u64>,
    count: u64,
    waited_before: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Instance {
    Key(u64),
    Position { step: Option<u64>, position: u64 },
}

struct Part {
    seat: u32,
    call: CallId,
    arrival: Arrival,
    leave: i64,
    root: Option<u32>,
}

/// Who needs whom.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pattern {
    /// No one can leave before all have come.
    All,
    FromRoot,
    ToRoot,
    /// Each needs those before it in the group.
    Prefix,
    /// Members may or may not need each other.
    Loose,
}

fn pattern(kind: CollectiveKind) -> Pattern {
    use CollectiveKind::*;
    match kind {
        Barrier | AllGather | AllToAll | AllReduce | ReduceScatter => Pattern::All,
        Broadcast | Scatter => Pattern::FromRoot,
        Gather | Reduce => Pattern::ToRoot,
        Scan => Pattern::Prefix,
        _ => Pattern::Loose,
    }
}

impl<'a> Collectives<'a> {
    pub(super) fn new(plan: &'a Plan<'a>) -> Self {
        let (seats, passed_over) = (vec![SeatState::default(); plan.seats.len()], vec![0; plan.series.len()]);
        Self { plan, seats, open: FxHashMap::default(), open_parts: 0, matched: 0, passed_over }
    }

    pub(super) fn open_parts(&self) -> usize {
        self.open_parts
    }

    /// Adds a member's part, and says whether it cannot end before other ranks arrive.
    pub(super) fn add(
        &mut self,
        call: CallId,
        seat: u32,
        detail: &Detail,
        ledger: &mut Ledger<'_>,
        clocks: &mut Clocks,
    ) -> bool {
        let id = self.plan.seats[seat as usize];
        let (series, state) = (&self.plan.series[id as usize], &mut self.seats[seat as usize]);
        let is_even = series.fewest == series.most;
        // Sends and receives pair up in order only if every member has a part in each.
        if series.members < 2 || (series.kind == CollectiveKind::SendReceive && !is_even) {
            return false;
        }
        // Captures that begin or end at different points line up again at each step.
        let step = ledger.step_of(call).filter(|_| !is_even);
        if step != state.step {
            (state.step, state.count) = (step, 0);
        }
        let position = state.count.wrapping_add_signed(detail.shift.into());
        state.count += 1;
        let instance = match detail.stage {
            Stage::Keyed if series.kind != CollectiveKind::SendReceive => Instance::Key(detail.id),
            _ if step.is_none() && (position >= series.fewest || (!is_even && ledger.has_steps(call))) => {
                self.passed_over[id as usize] += 1;
                return false;
            }
            _ => Instance::Position { step, position },
        };

        let arrival = ledger.arrival(call, detail.lead_ns, &mut state.waited_before);
        ledger.hold(call);
        let parts = self.open.entry((id, instance)).or_default();
        parts.push(Part { seat, call, arrival, leave: ledger.call(call).leave, root: detail.root });
        self.open_parts += 1;
        if parts.len() == series.members {
            let mut parts = self.open.remove(&(id, instance)).unwrap_or_default();
            parts.sort_unstable_by_key(|part| part.arrival.location);
            self.resolve(series, &parts, ledger, clocks);
            self.open_parts -= parts.len();
            self.matched += 1;
        }
        !series.is_team && pattern(series.kind) == Pattern::All
    }

    fn resolve(&mut self, series: &Series, parts: &[Part], ledger: &mut Ledger<'_>, clocks: &mut Clocks) {
        let number = |part: &Part| self.plan.ranks[part.arrival.rank as usize].number;
        let root = parts.iter().find_map(|part| part.root);
        let root = parts.iter().position(|part| Some(number(part)) == root);
        let pattern = match pattern(series.kind) {
            Pattern::FromRoot | Pattern::ToRoot if root.is_none() => Pattern::Loose,
            Pattern::Prefix if !ledger.definitions[series.group].ranks.is_sorted() => Pattern::Loose,
            pattern => pattern,
        };
        let later = |a: usize, b: usize| if parts[b].arrival.time > parts[a].arrival.time { b } else { a };
        let last = (0..parts.len()).fold(0, later);
        let mut last_so_far = 0;
        let needs = |member: usize| match pattern {
            Pattern::All => Some(last),
            Pattern::FromRoot => root,
            Pattern::ToRoot => Some(last).filter(|_| Some(member) == root),
            Pattern::Prefix => {
                last_so_far = later(last_so_far, member);
                Some(last_so_far)
            }
            Pattern::Loose => Some(last).filter(|&last| parts[last].arrival.time <= parts[member].leave),
        };
        let needs: Vec<_> = (0..parts.len()).map(needs).collect();

        // The longest wait that the late member can be blamed for stands for the instance.
        let stage = |member: usize| self.plan.ranks[parts[member].arrival.rank as usize].stage;
        let waiters =
            (0..parts.len()).filter(|&member| needs[member].is_some_and(|late| stage(late) == stage(member)));
        let (waiter_count, longest) =
            (waiters.clone().count(), waiters.min_by_key(|&member| parts[member].arrival.time));

        let kind = if series.is_team { WaitKind::ThreadBarrier } else { WaitKind::Collective };
        for (member, part) in parts.iter().enumerate() {
            let Some(late) = needs[member].filter(|&late| late != member).map(|late| &parts[late]) else {
                continue;
            };
            let mut offer = Offer::new(kind, &part.arrival, &late.arrival);
            offer.is_longest = Some(member) == longest;
            offer.waiters = waiter_count.saturating_sub(usize::from(pattern != Pattern::ToRoot)) as u32;
            ledger.offer(part.call, offer);
            let slack = part.leave.saturating_sub(late.arrival.time);
            if !series.is_team && pattern != Pattern::Loose && clocks.check(slack) {
                clocks.require_order(late.arrival.rank, part.arrival.rank, slack);
            }
        }
        parts.iter().for_each(|part| ledger.release(part.call));
        if pattern == Pattern::All && !series.is_team {
            self.leave_together(parts, ledger, clocks);
        }
    }

    /// After this, none of the members is late for another because of an earlier wait.
    fn leave_together(&mut self, parts: &[Part], ledger: &mut Ledger<'_>, clocks: &mut Clocks) {
        for part in parts {
            clocks.note_meeting(
                [&parts[0], part].map(|part| (part.arrival.rank, part.arrival.time..=part.leave)),
            );
            self.seats[part.seat as usize].waited_before = ledger.waited_ns(part.arrival.rank);
            if parts.len() == self.plan.ranks.len() {
                ledger.forget_waits(part.arrival.rank);
            }
        }
    }

    /// Each series with the number of its parts that no whole instance took.
    pub(super) fn unmatched(&self) -> impl Iterator<Item = (&Series, u64)> {
        let mut counts = self.passed_over.clone();
        self.open.iter().for_each(|(&(series, _), parts)| counts[series as usize] += parts.len() as u64);
        self.plan.series.iter().zip(counts).filter(|&(_, count)| count > 0)
    }
}
