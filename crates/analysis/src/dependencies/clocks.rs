//! Corrections of clocks, and the search for offsets that put every cause before its effect.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};

/// These bound the work on constraints that contradict each other. A change may have to go round a long chain of ranks,
/// but where ranks have many constraints it reaches all in a few rounds.
const LOOKS_PER_RANK: usize = 512;
const LOOKS_PER_PAIR: usize = 32;
const MIN_LOOKS: usize = 1 << 20;

/// What brings one rank's times into line.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Clock {
    /// What is added at the time `pivot`.
    pub(crate) offset: i64,
    /// How much more is added for each nanosecond after that.
    pub(super) drift: f64,
    pub(super) pivot: i64,
}

impl Clock {
    #[inline(always)]
    pub(crate) fn correct(&self, own: i64) -> i64 {
        let drifted =
            if self.drift == 0.0 { 0 } else { (own.saturating_sub(self.pivot) as f64 * self.drift) as i64 };
        own.saturating_add(self.offset).saturating_add(drifted)
    }

    /// The opposite of [`correct`](Self::correct).
    #[inline]
    pub(crate) fn own(&self, corrected: i64) -> i64 {
        let shifted = corrected.saturating_sub(self.offset);
        let drifted = shifted.saturating_sub(self.pivot) as f64 * self.drift / (1.0 + self.drift);
        shifted.saturating_sub(drifted as i64)
    }
}

/// What is known of the offset of one rank less that of another.
#[derive(Clone, Copy, Debug, Default)]
struct Difference {
    least: Option<i64>,
    most: Option<i64>,
    guess: Option<Guess>,
}

/// A likely difference. Those of a better kind order first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Guess {
    /// It would have the two leave their collectives together.
    Meeting(i64),
    /// It would have a receive that waited end as its send begins.
    Message(i64),
}

impl Difference {
    fn estimate(&self) -> i64 {
        let (least, most) = (self.least.unwrap_or(i64::MIN), self.most.unwrap_or(i64::MAX));
        match self.guess {
            _ if least > most => least.midpoint(most),
            Some(Guess::Meeting(guess) | Guess::Message(guess)) => guess.clamp(least, most),
            None if self.least.and(self.most).is_some() && !(least..=most).contains(&0) => {
                least.midpoint(most)
            }
            None => 0.clamp(least, most),
        }
    }

    /// Orders the pairs from the best known to the least.
    fn doubt(&self) -> (u8, u64) {
        let kind = self.guess.map_or(2, |guess| u8::from(matches!(guess, Guess::Message(_))));
        (kind, self.least.zip(self.most).map_or(u64::MAX, |(least, most)| most.abs_diff(least)))
    }
}

/// By two ranks, the lower first: the second's offset less the first's.
#[derive(Default)]
pub(super) struct Constraints(BTreeMap<(usize, usize), Difference>);

impl Constraints {
    /// The offset of `effect` must exceed that of `cause` by at least this.
    pub(super) fn require(&mut self, cause: usize, effect: usize, least: i64) {
        if cause < effect {
            let pair = self.0.entry((cause, effect)).or_default();
            pair.least = pair.least.max(Some(least));
        } else if effect < cause {
            let (pair, most) = (self.0.entry((effect, cause)).or_default(), least.saturating_neg());
            pair.most = Some(pair.most.map_or(most, |known| known.min(most)));
        }
    }

    /// The offset of `second` probably exceeds that of `first` by this.
    pub(super) fn suggest(&mut self, first: usize, second: usize, kind: fn(i64) -> Guess, difference: i64) {
        let guess = kind(if first < second { difference } else { difference.saturating_neg() });
        if first != second {
            let pair = self.0.entry((first.min(second), first.max(second))).or_default();
            pair.guess = Some(match (pair.guess, guess) {
                (Some(Guess::Message(other)), Guess::Message(new)) => Guess::Message(other.midpoint(new)),
                (known, _) => known.map_or(guess, |known| known.min(guess)),
            });
        }
    }

    /// Gives each rank the offset that follows from its best known pair with a rank that has one.
    pub(super) fn estimate(&self, rank_count: usize) -> Vec<i64> {
        let mut neighbours = vec![Vec::new(); rank_count];
        for (&(low, high), pair) in &self.0 {
            neighbours[low].push((pair.doubt(), high, pair.estimate()));
            neighbours[high].push((pair.doubt(), low, pair.estimate().saturating_neg()));
        }
        let mut offsets = vec![None; rank_count];
        for first in 0..rank_count {
            let mut candidates = BinaryHeap::from([Reverse((Default::default(), first, 0i64))]);
            while let Some(Reverse((_, rank, offset))) = candidates.pop() {
                if offsets[rank].is_none() {
                    offsets[rank] = Some(offset);
                    let reached =
                        |&(doubt, other, step)| Reverse((doubt, other, offset.saturating_add(step)));
                    candidates.extend(neighbours[rank].iter().map(reached));
                }
            }
        }
        offsets.into_iter().flatten().collect()
    }

    /// Raises offsets as little as it takes to meet every constraint to within `slack`, unless none can.
    ///
    /// This is the Bellman-Ford algorithm, with a queue.
    pub(super) fn satisfy(&self, mut offsets: Vec<i64>, slack: i64) -> Option<Vec<i64>> {
        let mut followers = vec![Vec::new(); offsets.len()];
        for (&(low, high), pair) in &self.0 {
            followers[low].extend(pair.least.map(|least| (high, least)));
            followers[high].extend(pair.most.map(|most| (low, most.saturating_neg())));
        }
        let (mut raised, mut is_queued) = (VecDeque::from_iter(0..offsets.len()), vec![true; offsets.len()]);
        let mut looks_left = MIN_LOOKS + LOOKS_PER_RANK * offsets.len() + LOOKS_PER_PAIR * self.0.len();
        while let Some(rank) = raised.pop_front() {
            (is_queued[rank], looks_left) = (false, looks_left.checked_sub(followers[rank].len())?);
            for &(follower, least) in &followers[rank] {
                let needed = offsets[rank].saturating_add(least).saturating_sub(slack);
                if offsets[follower] < needed {
                    offsets[follower] = needed;
                    raised.extend((!std::mem::replace(&mut is_queued[follower], true)).then_some(follower));
                }
            }
        }
        Some(offsets)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each rank must be ahead of the one before it by 10, and the first of the last by `closing`.
    fn ring(closing: i64) -> Constraints {
        let mut constraints = Constraints::default();
        (0..3).for_each(|rank| constraints.require(rank, rank + 1, 10));
        constraints.require(3, 0, closing);
        constraints
    }

    #[test]
    fn offsets_are_found_exactly_if_there_are_any() {
        assert_eq!(ring(-30).satisfy(vec![0; 4], 0), Some(vec![0, 10, 20, 30]));
        assert_eq!(ring(-29).satisfy(vec![0; 4], 0), None);
        assert_eq!(ring(-29).satisfy(vec![0; 4], 1), Some(vec![0, 9, 18, 27]));
    }

    #[test]
    fn a_meeting_outweighs_a_message_and_stays_within_the_bounds() {
        let mut constraints = Constraints::default();
        constraints.suggest(0, 1, Guess::Message, 5);
        constraints.suggest(1, 0, Guess::Meeting, -70);
        assert_eq!(constraints.estimate(3), [0, 70, 0]);
        constraints.require(1, 0, -60);
        assert_eq!(constraints.estimate(3), [0, 60, 0]);
    }

    #[test]
    fn a_drifting_clock_converts_both_ways() {
        let clock = Clock { offset: 500, drift: 0.25, pivot: 1000 };
        assert_eq!((clock.correct(5000), clock.own(6500)), (6500, 5000));
    }
}
