//! Wall time: ranks wait side by side, so their waits are joined, and not added.

/// The time that some stretches cover. They come in the order of their ends, the last first.
#[derive(Clone, Copy, Default)]
pub(crate) struct WallTime {
    pub(crate) ns: f64,
    covered_from: Option<i64>,
    /// Of the lengths of its separate parts: that of the earliest so far, and the others squared.
    pub(super) current_ns: f64,
    squares: f64,
}

impl WallTime {
    /// Gives the length of the part before, if this stretch begins another.
    #[inline]
    pub(super) fn join(&mut self, end: i64, length_ns: f64) -> Option<f64> {
        let start = end.saturating_sub(length_ns as i64);
        let covered_from = self.covered_from.unwrap_or(i64::MAX);
        let ended_ns = (end < covered_from).then(|| std::mem::take(&mut self.current_ns));
        self.squares += ended_ns.unwrap_or(0.0).powi(2);
        let new_ns = end.min(covered_from).saturating_sub(start).max(0) as f64;
        (self.ns, self.current_ns) = (self.ns + new_ns, self.current_ns + new_ns);
        self.covered_from = Some(covered_from.min(start));
        ended_ns
    }

    /// Adds a sampled stretch that stands for `count` of them. Whether those overlap is not known, so the sum must be
    /// [scaled](Self::scale) at the end.
    pub(super) fn add(&mut self, length_ns: f64, count: f64) {
        self.ns += count * length_ns;
        self.squares += count * length_ns.powi(2);
    }

    /// Keeps this share of the stretches that were added.
    pub(super) fn scale(&mut self, share: f64) {
        (self.ns, self.squares) = (self.ns * share, self.squares * share);
    }

    /// How many times it happened, where one that is far shorter than the others hardly counts.
    pub(crate) fn times(&self) -> f64 {
        self.ns.powi(2) / (self.squares + self.current_ns.powi(2)).max(1.0)
    }
}

/// Any rank is sometimes last by a little. A part counts unless it is more than so many halvings below the costliest length.
const TELLING_DOUBLINGS: u32 = 5;

/// How many separate parts there are of each length, by powers of two.
#[derive(Default)]
pub(super) struct PartCounts(Vec<(u32, f64)>);

impl PartCounts {
    pub(super) fn add(&mut self, length_ns: f64, count: f64) {
        let Some(power) = (length_ns as u64).checked_ilog2() else { return };
        match self.0.iter_mut().find(|(own, _)| *own == power) {
            Some((_, sum)) => *sum += count,
            None => self.0.push((power, count)),
        }
    }

    pub(super) fn scale(&mut self, share: f64) {
        self.0.iter_mut().for_each(|(_, count)| *count *= share);
    }

    /// Leaves out those that are trifles beside most of the time.
    pub(super) fn telling(&self) -> u64 {
        let time = |&&(power, count): &&(u32, f64)| (count * f64::from(power).exp2()) as u64;
        let Some(&(chief, _)) = self.0.iter().max_by_key(time) else { return 0 };
        let telling = self.0.iter().filter(|(power, _)| power + TELLING_DOUBLINGS >= chief);
        telling.map(|(_, count)| count).sum::<f64>().round() as u64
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
            .for_each(|(end, ns)| _ = wall.join(end, ns));
        assert_eq!((wall.ns, wall.times()), (80.0, 2.0));
    }

    #[test]
    fn trifles_are_not_counted_beside_long_parts() {
        let mut counts = PartCounts::default();
        [150e6, 20e3, 140e6, 35e3, 0.0, 30e6].into_iter().for_each(|ns| counts.add(ns, 1.0));
        assert_eq!(counts.telling(), 3);
    }
}
