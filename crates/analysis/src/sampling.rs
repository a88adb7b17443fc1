//! Which waits are analysed, or which legs of a run are replayed, where there are too many for all.
//!
//! Each is drawn with a chance in proportion to its cost, and then stands for those that were not. Every sum
//! keeps its expected value, and a cause with a tenth of the cost is found to within a few percent.

/// Up to this many waits, all are analysed, which takes a few tenths of a second.
const MAX_EXACT_WAITS: usize = 1 << 16;
/// How many are drawn beyond that, and how many more for each track.
const DRAWS: usize = 1 << 13;
const DRAWS_PER_TRACK: usize = 2;

pub(crate) struct Sampler {
    /// The cost that one draw stands for, or 0 if all waits are analysed.
    quantum_ns: f64,
    /// The state of the random numbers. It always starts alike, so results repeat.
    state: u64,
    /// For even draws: how far the costs have come through the present quantum, and where in it the draw is.
    filled_ns: f64,
    target_ns: f64,
}

impl Sampler {
    pub(crate) fn new(waits: usize, tracks: usize, total_ns: f64) -> Self {
        let quantum_ns =
            if waits > MAX_EXACT_WAITS { total_ns / (DRAWS + DRAWS_PER_TRACK * tracks) as f64 } else { 0.0 };
        Self::with_quantum(quantum_ns)
    }

    pub(crate) fn with_quantum(quantum_ns: f64) -> Self {
        Self { quantum_ns, state: 0, filled_ns: 0.0, target_ns: quantum_ns / 2.0 }
    }

    pub(crate) fn is_exact(&self) -> bool {
        self.quantum_ns == 0.0
    }

    /// If a cost is drawn, by what to multiply it.
    #[inline]
    pub(crate) fn draw(&mut self, ns: f64) -> Option<f64> {
        if ns >= self.quantum_ns {
            return Some(1.0);
        }
        (self.chance() * self.quantum_ns < ns).then(|| self.quantum_ns / ns)
    }

    /// Like [`draw`](Self::draw), but exactly once in each quantum of the costs, at a random place. Few draws then add up
    /// to the whole, and keep step with no loop of the program.
    pub(crate) fn draw_evenly(&mut self, ns: f64) -> Option<f64> {
        if ns >= self.quantum_ns {
            return Some(1.0);
        }
        self.filled_ns += ns;
        let mut draws = 0.0;
        while self.target_ns < self.filled_ns {
            self.filled_ns -= self.quantum_ns;
            self.target_ns = self.chance() * self.quantum_ns;
            draws += 1.0;
        }
        (draws > 0.0).then(|| draws * self.quantum_ns / ns)
    }

    /// From 0 to 1, by Knuth's linear congruential generator, of which only the high bits are any good.
    #[inline]
    fn chance(&mut self) -> f64 {
        self.state =
            self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 32) as f64 / (1u64 << 32) as f64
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
        let mut sampler = Sampler::with_quantum(total_ns / 100.0);
        let evenly: f64 = costs().filter_map(|ns| Some(ns * sampler.draw_evenly(ns)?)).sum();
        assert!((evenly / total_ns - 1.0).abs() < 0.011);
        assert!(drawn.len() < 10_000 && (drawn.iter().sum::<f64>() / total_ns - 1.0).abs() < 0.03);
    }
}
