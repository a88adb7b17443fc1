//! Walks through the calls of all ranks together, in the order in which they depend on each other.
//!
//! A rank runs until a call needs something that another rank has not reached. So each wait is booked
//! before the messages that it delays, however skewed the clocks are, and only what is in flight is in
//! memory. Matching does not rely on that order: when every rank is stuck, the earliest goes on anyway.

use proftool_trace::{Error, Spill};

use super::calls::{Call, Operation};
use super::matching::Matcher;
use super::plan::{Plan, RankIndex};
use crate::tape::MergedTapes;

/// A rank that needs nothing from the others lets them catch up after this many calls.
const CALLS_PER_TURN: usize = 256;
/// Finding the earliest stuck rank takes a look at all, so one in this many goes on with it.
const RANKS_PER_RELEASE: usize = 64;

pub(super) fn replay(plan: &Plan<'_>, spill: &Spill, matcher: &mut Matcher<'_>) -> Result<(), Error> {
    let tapes =
        plan.ranks.iter().map(|rank| MergedTapes::new(rank.locations.iter().map(|at| at.tape), spill));
    let mut tapes = tapes.collect::<Result<Vec<_>, _>>()?;
    matcher.ledger.ready.extend(0..plan.ranks.len() as RankIndex);
    loop {
        while let Some(rank) = matcher.ledger.ready.pop_front() {
            take_turn(plan, rank, &mut tapes[rank as usize], matcher)?;
        }
        let mut stuck = matcher.ledger.stuck_ranks();
        if stuck.is_empty() {
            return Ok(());
        }
        let last = stuck.len() / RANKS_PER_RELEASE;
        stuck.select_nth_unstable(last);
        stuck[..=last].iter().for_each(|&(_, rank)| matcher.ledger.resume(rank));
    }
}

fn take_turn(
    plan: &Plan<'_>,
    rank: RankIndex,
    tapes: &mut MergedTapes<'_>,
    matcher: &mut Matcher<'_>,
) -> Result<(), Error> {
    let locations = &plan.ranks[rank as usize].locations;
    for _ in 0..CALLS_PER_TURN {
        let Some((leave, index, tape)) = tapes.next_record()? else { return Ok(()) };
        let participant = &locations[index];
        let call = matcher.ledger.open_call(rank, participant.location, Call::read(leave, tape));
        let mut needs_others = false;
        loop {
            let (operation, is_last) = Operation::read(tape);
            needs_others |=
                matcher.add(call, participant.targets[operation.route as usize], &operation.detail);
            if is_last {
                break;
            }
        }
        if matcher.ledger.close_call(call, needs_others || matcher.is_crowded()) {
            return Ok(());
        }
    }
    matcher.ledger.ready.push_back(rank);
    Ok(())
}
