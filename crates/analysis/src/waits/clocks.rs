//! Finds clocks that disagree, from effects that come before their causes, and by how much they do.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use super::plan::RankIndex;

/// Clocks that were aligned still differ by this much, which moves no verdict.
const TOLERANCE_NS: u64 = 100_000;
/// In a short run the tolerance is one part in this many.
const RUN_TO_TOLERANCE: u64 = 1000;
/// Bounds the work on constraints that contradict each other, as those of a drifting clock do.
const RELAXATIONS: usize = 32;

#[derive(Default)]
pub(super) struct Clocks {
    tolerance_ns: i64,
    /// For two ranks, the lower first, what is known of the second's offset less the first's.
    pairs: FxHashMap<(RankIndex, RankIndex), Difference>,
    /// The effects that came before their causes, and by how much in all and at worst.
    pub(super) violations: u64,
    pub(super) violation_ns: u64,
    pub(super) worst_ns: u64,
}

#[derive(Clone, Copy)]
struct Difference {
    least: i64,
    most: i64,
    /// The values that would have the two leave a collective together.
    meeting: Mean,
    /// Those that would have a receive that waited end as its send begins.
    arriving: Mean,
}

#[derive(Clone, Copy)]
struct Mean {
    sum: i128,
    count: u64,
}

impl Mean {
    const EMPTY: Self = Self { sum: 0, count: 0 };

    fn add(&mut self, value: i128) {
        *self = Self { sum: self.sum + value, count: self.count + 1 };
    }

    fn get(self) -> Option<i64> {
        self.sum.checked_div(self.count.into()).map(|mean| mean as i64)
    }
}

impl Difference {
    const UNKNOWN: Self =
        Self { least: -i64::MAX, most: i64::MAX, meeting: Mean::EMPTY, arriving: Mean::EMPTY };

    fn observed(&self) -> Option<i64> {
        self.meeting.get().or(self.arriving.get())
    }

    fn estimate(&self) -> i64 {
        let is_bounded = self.least > -i64::MAX && self.most < i64::MAX;
        match self.observed() {
            _ if self.least > self.most => self.least.midpoint(self.most),
            Some(observed) => observed.clamp(self.least, self.most),
            _ if is_bounded && !(self.least..=self.most).contains(&0) => self.least.midpoint(self.most),
            _ => 0.clamp(self.least, self.most),
        }
    }

    /// How far `difference` is below the bounds, or if negative, above them.
    fn shortfall(&self, difference: i64) -> i64 {
        match (self.least.saturating_sub(difference), self.most.saturating_sub(difference)) {
            (below @ 1.., _) => below,
            (_, above) => above.min(0),
        }
    }
}

impl Clocks {
    pub(super) fn new(duration_ns: u64) -> Self {
        Self { tolerance_ns: TOLERANCE_NS.min(duration_ns / RUN_TO_TOLERANCE) as i64, ..Self::default() }
    }

    /// Counts an effect that came `slack` after its cause, and says whether that is impossible.
    #[inline]
    pub(super) fn check(&mut self, slack: i64) -> bool {
        let is_violated = slack < -self.tolerance_ns;
        let size = u64::from(is_violated) * slack.unsigned_abs();
        self.violations += u64::from(is_violated);
        self.violation_ns = self.violation_ns.saturating_add(size);
        self.worst_ns = self.worst_ns.max(size);
        is_violated
    }

    /// Something on the rank `effect` came `slack` after its cause on the rank `cause`.
    pub(super) fn require_order(&mut self, cause: RankIndex, effect: RankIndex, slack: i64) {
        let (slack, pair) = (slack.max(-i64::MAX), self.pair(cause, effect));
        if cause < effect {
            pair.least = pair.least.max(-slack);
        } else if effect < cause {
            pair.most = pair.most.min(slack);
        }
    }

    /// The quickest message from `sender` took `slack`, and was received in a call of `call_ns`.
    pub(super) fn note_message(&mut self, sender: RankIndex, receiver: RankIndex, slack: i64, call_ns: u64) {
        self.require_order(sender, receiver, slack);
        // A short call found its message there, which says nothing about when that came.
        if call_ns > self.tolerance_ns.unsigned_abs() {
            let began_within_call = u64::try_from(slack).is_ok_and(|slack| slack <= call_ns);
            let error = if began_within_call { 0 } else { i128::from(slack) };
            self.pair(sender, receiver).arriving.add(if sender < receiver { -error } else { error });
        }
    }

    /// Two ranks were in a collective at the same moment, and left it at about the same time.
    pub(super) fn note_meeting(&mut self, mut stays: [(RankIndex, RangeInclusive<i64>); 2]) {
        stays.sort_by_key(|(rank, _)| *rank);
        let [(low, first), (high, second)] = stays;
        let pair = self.pair(low, high);
        pair.least = pair.least.max(first.start().saturating_sub(*second.end()));
        pair.most = pair.most.min(first.end().saturating_sub(*second.start()).max(-i64::MAX));
        pair.meeting.add(i128::from(*first.end()) - i128::from(*second.end()));
    }

    fn pair(&mut self, a: RankIndex, b: RankIndex) -> &mut Difference {
        self.pairs.entry((a.min(b), a.max(b))).or_insert(Difference::UNKNOWN)
    }

    /// What to add to each rank's times, unless no constant offsets would mend the order.
    pub(super) fn offsets(&self, rank_count: usize) -> Option<Vec<i64>> {
        let pairs = self.pairs.iter().filter(|((low, high), _)| low != high);
        let pairs: BTreeMap<_, _> =
            pairs.map(|(&(low, high), &pair)| ((low as usize, high as usize), pair)).collect();
        let mut offsets = spread_estimates(&pairs, rank_count);
        let mut worst = 0;
        for _ in 0..RELAXATIONS {
            worst = 0;
            for (&(low, high), pair) in &pairs {
                let shortfall = pair.shortfall(offsets[high].saturating_sub(offsets[low]));
                let behind = &mut offsets[if shortfall > 0 { high } else { low }];
                worst = worst.max(shortfall.unsigned_abs());
                if pair.least <= pair.most {
                    *behind = behind.saturating_add_unsigned(shortfall.unsigned_abs());
                }
            }
        }
        // Most clocks are taken to be right.
        let median = *offsets.clone().select_nth_unstable(rank_count / 2).1;
        (worst < self.worst_ns / 2)
            .then(|| offsets.iter().map(|offset| offset.saturating_sub(median)).collect())
    }
}

/// Gives each rank the offset that follows from its best known pair with a rank that has one.
fn spread_estimates(pairs: &BTreeMap<(usize, usize), Difference>, rank_count: usize) -> Vec<i64> {
    let mut neighbours = vec![Vec::new(); rank_count];
    for (&(low, high), pair) in pairs {
        let doubt = (pair.meeting.count == 0, pair.observed().is_none(), pair.most.abs_diff(pair.least));
        neighbours[low].push((doubt, high, pair.estimate()));
        neighbours[high].push((doubt, low, pair.estimate().saturating_neg()));
    }
    let mut offsets = vec![None; rank_count];
    for first in 0..rank_count {
        let mut candidates = BinaryHeap::from([Reverse((Default::default(), first, 0i64))]);
        while let Some(Reverse((_, rank, offset))) = candidates.pop() {
            if offsets[rank].is_none() {
                offsets[rank] = Some(offset);
                let reached = |&(doubt, other, step)| Reverse((doubt, other, offset.saturating_add(step)));
                candidates.extend(neighbours[rank].iter().map(reached));
            }
        }
    }
    offsets.into_iter().flatten().collect()
}
