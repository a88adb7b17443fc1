//! Shares of a trace, for tasks that work side by side without talking to each other.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// One of a number of shares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: u32,
    count: u32,
}

impl Shard {
    /// The share at `index`, counted from 0, unless there are too few.
    pub fn new(index: u32, count: u32) -> Option<Self> {
        (index < count).then_some(Self { index, count })
    }

    /// Which share this is, from 0.
    pub fn index(self) -> u32 {
        self.index
    }

    /// How many shares there are.
    pub fn count(self) -> u32 {
        self.count
    }

    /// Says of each piece of work whether it is in this share. The largest piece goes to the lightest
    /// share, so all tasks that see the same sizes agree.
    pub fn pick(self, sizes: &[u64]) -> Vec<bool> {
        let mut order: Vec<_> = (0..sizes.len()).collect();
        order.sort_by_key(|&piece| Reverse(sizes[piece]));
        let mut loads: BinaryHeap<_> =
            (0..self.count).take(sizes.len()).map(|share| Reverse((0, share))).collect();
        let mut is_ours = vec![false; sizes.len()];
        for piece in order {
            let Some(mut lightest) = loads.peek_mut() else { break };
            let Reverse((load, share)) = &mut *lightest;
            *load += u128::from(sizes[piece].max(1));
            is_ours[piece] = *share == self.index;
        }
        is_ours
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_are_balanced_by_size() {
        let pick = |index| Shard::new(index, 2).unwrap().pick(&[3, 10, 3, 4]);
        assert_eq!([pick(0), pick(1)], [[false, true, false, false], [true, false, true, true]]);
    }
}
