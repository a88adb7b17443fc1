//! Adds up the waits within the selected time: who suffered them, and who is to blame.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use proftool_trace::{LocationId, RegionId};
use rustc_hash::FxHashMap;

use super::plan::{Plan, RankIndex};
use super::{Delay, RankWaits, RegionWaits, Wait, WaitKind, WaitTimes};
use crate::steps::{StepSpan, Steps, step_at};

/// One wait, with each time on the clock of its own rank.
pub(super) struct Booking {
    pub(super) kind: WaitKind,
    pub(super) rank: RankIndex,
    pub(super) location: LocationId,
    pub(super) region: Option<RegionId>,
    pub(super) span: Range<i64>,
    pub(super) clock_offset: i64,
    pub(super) late_rank: RankIndex,
    pub(super) late_location: LocationId,
    pub(super) late_time: i64,
    /// The rank to blame for `passed_on_ns` of it.
    pub(super) origin: RankIndex,
    pub(super) passed_on_ns: u64,
    pub(super) is_longest: bool,
    pub(super) waiters: u32,
}

/// Stands for all members of a collective, so that 10,000 ranks need no entry for each pair.
const EVERYONE: RankIndex = RankIndex::MAX;

/// The time that some stretches cover. They come nearly in order, and one from further back adds nothing.
#[derive(Clone, Default)]
struct Union {
    length_ns: u64,
    latest: Option<Range<i64>>,
}

impl Union {
    fn add(&mut self, start: i64, length_ns: u64) {
        let end = start.saturating_add_unsigned(length_ns);
        let latest = self.latest.take().filter(|latest| start <= latest.end).unwrap_or(start..start);
        let grown =
            if end < latest.start { latest.clone() } else { latest.start.min(start)..latest.end.max(end) };
        let growth = grown.end.abs_diff(grown.start) - latest.end.abs_diff(latest.start);
        *self = Self { length_ns: self.length_ns.saturating_add(growth), latest: Some(grown) };
    }
}

pub(super) struct Accounts<'a> {
    plan: &'a Plan<'a>,
    steps: Vec<&'a [StepSpan]>,
    /// By location.
    windows: &'a [Option<RangeInclusive<i64>>],
    suffered: FxHashMap<(RankIndex, Option<RegionId>, Option<u64>), WaitTimes>,
    caused_ns: Vec<u64>,
    held_up: Vec<Union>,
    /// By the rank to blame, the region waited in, and the rank that waits.
    blamed: FxHashMap<(RankIndex, Option<RegionId>, RankIndex), Delay>,
    pub(super) log: Option<Vec<Wait>>,
}

impl<'a> Accounts<'a> {
    pub(super) fn new(
        plan: &'a Plan<'a>,
        steps: &'a Steps,
        windows: &'a [Option<RangeInclusive<i64>>],
        keeps_log: bool,
    ) -> Self {
        Self {
            plan,
            steps: plan.ranks.iter().map(|rank| steps.of(rank.number)).collect(),
            windows,
            suffered: FxHashMap::default(),
            caused_ns: vec![0; plan.ranks.len()],
            held_up: vec![Union::default(); plan.ranks.len()],
            blamed: FxHashMap::default(),
            log: keeps_log.then(Vec::new),
        }
    }

    pub(super) fn steps(&self, rank: RankIndex) -> &'a [StepSpan] {
        self.steps[rank as usize]
    }

    #[inline]
    pub(super) fn is_threaded(&self, rank: RankIndex) -> bool {
        self.plan.ranks[rank as usize].locations.len() > 1
    }

    pub(super) fn book(&mut self, booking: &Booking) {
        let &Booking { kind, rank, location, region, ref span, late_rank, .. } = booking;
        let Some(window) = &self.windows[location.index()] else { return };
        let (start, end) = (span.start.max(*window.start()), span.end.min(*window.end()));
        if start >= end {
            return;
        }
        let wait_ns = end.abs_diff(start);
        let step = step_at(self.steps(rank), start);
        self.suffered.entry((rank, region, step)).or_default().add(kind, wait_ns);
        if let Some(log) = &mut self.log {
            let cause_ns = booking.late_time.saturating_sub_unsigned(span.end.abs_diff(end));
            log.push(Wait { location, start_ns: start, end_ns: end, cause: booking.late_location, cause_ns });
        }
        if late_rank != rank {
            let caused = &mut self.caused_ns[late_rank as usize];
            *caused = caused.saturating_add(wait_ns);
            let passed_on_ns = booking.passed_on_ns.min(wait_ns);
            match booking.origin {
                origin if origin == late_rank => self.blame(origin, wait_ns, start, booking),
                origin => {
                    self.blame(origin, passed_on_ns, start, booking);
                    self.blame(late_rank, wait_ns - passed_on_ns, start, booking);
                }
            }
        }
    }

    #[inline]
    fn blame(&mut self, culprit: RankIndex, wait_ns: u64, start_ns: i64, booking: &Booking) {
        let stage = |rank: RankIndex| self.plan.ranks[rank as usize].stage;
        if wait_ns == 0 || stage(culprit) != stage(booking.rank) {
            return;
        }
        let waiter = if booking.kind == WaitKind::Collective { EVERYONE } else { booking.rank };
        let delay = self.blamed.entry((culprit, booking.region, waiter)).or_default();
        delay.waited_ns = delay.waited_ns.saturating_add(wait_ns);
        delay.waiters = delay.waiters.max(booking.waiters);
        if culprit != booking.late_rank {
            delay.passed_on_ns = delay.passed_on_ns.saturating_add(wait_ns);
        }
        if booking.is_longest {
            delay.cost_ns = delay.cost_ns.saturating_add(wait_ns);
            delay.times += 1;
            self.held_up[culprit as usize].add(start_ns.saturating_add(booking.clock_offset), wait_ns);
            if wait_ns > delay.worst_ns {
                (delay.worst_ns, delay.worst_at_ns) = (wait_ns, start_ns);
            }
        }
    }

    pub(super) fn into_ranks(self, clock_offsets: &[i64]) -> Vec<RankWaits> {
        let rows = self.plan.ranks.iter().zip(self.caused_ns).zip(self.held_up).zip(clock_offsets);
        let mut ranks: Vec<_> = rows
            .map(|(((rank, caused_ns), held_up), &clock_offset_ns)| RankWaits {
                rank: rank.number,
                stage: rank.stage,
                caused_ns,
                holds_up_ns: held_up.length_ns,
                clock_offset_ns,
                ..RankWaits::default()
            })
            .collect();
        for ((rank, region, step), times) in BTreeMap::from_iter(self.suffered) {
            let rank = &mut ranks[rank as usize];
            rank.times += times;
            rank.regions.push(RegionWaits { region, step, times });
        }
        for ((culprit, region, _), delay) in BTreeMap::from_iter(self.blamed) {
            match ranks[culprit as usize].delays.last_mut() {
                Some(known) if known.region == region => known.add_waiter(&delay),
                _ => ranks[culprit as usize].delays.push(Delay { region, ..delay }),
            }
        }
        ranks
    }
}

impl Delay {
    /// Ranks wait side by side, so the cost is that to the one that waits longest.
    fn add_waiter(&mut self, other: &Self) {
        self.waited_ns = self.waited_ns.saturating_add(other.waited_ns);
        self.passed_on_ns = self.passed_on_ns.saturating_add(other.passed_on_ns);
        self.waiters += other.waiters;
        (self.cost_ns, self.times) = (self.cost_ns, self.times).max((other.cost_ns, other.times));
        (self.worst_ns, self.worst_at_ns) =
            (self.worst_ns, self.worst_at_ns).max((other.worst_ns, other.worst_at_ns));
    }
}
