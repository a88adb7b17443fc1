//! Which waits are analysed, where there are too many to analyse all.
//!
//! A wait is drawn with a chance in proportion to its cost, and then stands for those that were not. Every sum
//! keeps its expected value, and a cause with a tenth of the cost is found to within a few percent.

/// Up to this many waits, all are analysed, which takes a few tenths of a second.
const MAX_EXACT_WAITS: usize = 1 << 16;
/// How many are drawn beyond that, and how many more for each track.
const DRAWS: usize = 1 << 13;
const DRAWS_PER_TRACK: usize = 2;

pub(super) struct Sampler {
    /// The cost that one draw stands for, or 0 if all waits are analysed.
    quantum_ns: f64,
    /// The state of the random numbers. It always starts alike, so results repeat.
    state: u64,
}

impl Sampler {
    pub(super) fn new(waits: usize, tracks: usize, total_ns: f64) -> Self {
        let quantum_ns =
            if waits > MAX_EXACT_WAITS { total_ns / (DRAWS + DRAWS_PER_TRACK * tracks) as f64 } else { 0.0 };
        Self { quantum_ns, state: 0 }
    }

    pub(super) fn is_exact(&self) -> bool {
        self.quantum_ns == 0.0
    }

    /// If a cost is drawn, by what to multiply it.
    #[inline]
    pub(super) fn draw(&mut self, ns: f64) -> Option<f64> {
        if ns >= self.quantum_ns {
            return Some(1.0);
        }
        // Knuth's linear congruential generator, of which only the high bits are any good.
        self.state =
            self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let chance = (self.state >> 32) as f64 / (1u64 << 32) as f64;
        (chance * self.quantum_ns < ns).then(|| self.quantum_ns / ns)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drawn_costs_add_up_to_about_all_costs() {
        let costs = || (0..200_000).map(|index| f64::from(index % 100));
        let total_ns: f64 = costs().sum();
        let mut sampler = Sampler::new(200_000, 1, total_ns);
        let drawn = Vec::from_iter(costs().filter_map(|ns| Some(ns * sampler.draw(ns)?)));
        assert!(drawn.len() < 10_000 && (drawn.iter().sum::<f64>() / total_ns - 1.0).abs() < 0.03);
    }
}
