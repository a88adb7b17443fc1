//! Wall time: ranks wait side by side, so their waits are joined, and not added.

/// The time that some stretches cover. They come in the order of their ends, the last first.
#[derive(Clone, Copy, Default)]
pub(crate) struct WallTime {
    pub(crate) ns: f64,
    covered_from: Option<i64>,
    /// The number of separate parts.
    pub(super) parts: f64,
    /// Of their lengths: that of the earliest so far, and the others squared.
    current_ns: f64,
    squares: f64,
}

impl WallTime {
    #[inline]
    pub(super) fn join(&mut self, end: i64, length_ns: f64) {
        let start = end.saturating_sub(length_ns as i64);
        let covered_from = self.covered_from.unwrap_or(i64::MAX);
        if end < covered_from {
            self.parts += 1.0;
            (self.squares, self.current_ns) = (self.squares + self.current_ns.powi(2), 0.0);
        }
        let new_ns = end.min(covered_from).saturating_sub(start).max(0) as f64;
        (self.ns, self.current_ns) = (self.ns + new_ns, self.current_ns + new_ns);
        self.covered_from = Some(covered_from.min(start));
    }

    /// Adds a sampled stretch that stands for `count` of them. Whether those overlap is not known, so the sum must be
    /// [scaled](Self::scale) at the end.
    pub(super) fn add(&mut self, length_ns: f64, count: f64) {
        self.ns += count * length_ns;
        self.parts += count;
        self.squares += count * length_ns.powi(2);
    }

    /// Keeps this share of the stretches that were added.
    pub(super) fn scale(&mut self, share: f64) {
        (self.ns, self.parts, self.squares) = (self.ns * share, self.parts * share, self.squares * share);
    }

    /// How many times it happened, where one that is far shorter than the others hardly counts.
    pub(crate) fn times(&self) -> f64 {
        self.ns.powi(2) / (self.squares + self.current_ns.powi(2)).max(1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stretches_that_overlap_count_once() {
        let mut wall = WallTime::default();
        [(100, 10.0), (100, 30.0), (80, 20.0), (40, 40.0)]
            .into_iter()
            .for_each(|(end, ns)| wall.join(end, ns));
        assert_eq!((wall.ns, wall.parts, wall.times()), (80.0, 2.0, 2.0));
    }
}
