//! Picks the earliest of many streams, again and again.

/// A loser tree: replacing the winner costs one comparison a level, with no branch to mispredict.
///
/// An entry is a time above a stream's index, so ties go to the lower index.
#[derive(Debug)]
pub(crate) struct Tournament {
    /// The winner, then the loser of each match in heap order.
    nodes: Vec<i128>,
}

/// Sorts after every real time.
const FINISHED: i128 = 1 << 96;

fn entry(stream: usize, time: Option<u64>) -> i128 {
    time.map_or(FINISHED, |time| i128::from(time) << 32) | stream as i128
}

impl Tournament {
    /// Starts with each stream's first time, or `None` for an empty one.
    pub(crate) fn new(times: &[Option<u64>]) -> Self {
        let leaves = times.len().next_power_of_two();
        let mut winners = vec![FINISHED; 2 * leaves];
        for (stream, &time) in times.iter().enumerate() {
            winners[leaves + stream] = entry(stream, time);
        }
        let mut nodes = vec![FINISHED; leaves];
        for node in (1..leaves).rev() {
            let (left, right) = (winners[2 * node], winners[2 * node + 1]);
            (winners[node], nodes[node]) = (left.min(right), left.max(right));
        }
        nodes[0] = winners[1];
        Self { nodes }
    }

    /// The stream with the earliest time, unless all have finished.
    #[inline(always)]
    pub(crate) fn winner(&self) -> Option<usize> {
        let entry = self.nodes[0];
        (entry < FINISHED).then_some(entry as u32 as usize)
    }

    /// Gives the winner its next time, or `None` when it has finished.
    #[inline(always)]
    pub(crate) fn replace_winner(&mut self, winner: usize, time: Option<u64>) {
        let mut rising = entry(winner, time);
        let mut node = (self.nodes.len() + winner) / 2;
        while node > 0 {
            let resting = self.nodes[node];
            // As a mask, because the compiler turns a choice between wide values into a branch.
            let is_beaten = ((resting - rising) >> 64) as i64 >> 63;
            let swap = (resting ^ rising) & i128::from(is_beaten);
            self.nodes[node] = resting ^ swap;
            rising ^= swap;
            node /= 2;
        }
        self.nodes[0] = rising;
    }
}
