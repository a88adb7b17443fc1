//! Tells kernels that overlap on a stream, as they may, from one whose duration cannot be true.
//!
//! A dependent launch lets a kernel start while the one before it finishes. But a stream ends its kernels in
//! order, so one that outlasts many later ones has a wrong end. The fault is its own, and not theirs.

use rustc_hash::FxHashMap;

use super::record::Head;

/// A dependent launch overlaps a neighbour or two.
const MIN_OUTLASTED: u64 = 4;
/// Some writers put kernels that really run side by side on one track. Those take as long as they usually do.
const MIN_TIMES_USUAL: u64 = 10;

/// A kernel, and how many later ones of its stream began and ended within it.
#[derive(Clone, Copy)]
pub(super) struct Outlasting {
    pub(super) kernel: Head,
    pub(super) later_kernels: u64,
}

#[derive(Clone, Copy, Default)]
struct Runs {
    count: u64,
    total_ns: u64,
}

/// Follows the kernels of one stream, in the order of their starts.
#[derive(Default)]
pub(super) struct StreamOrder {
    /// The kernel that ends last so far.
    latest: Option<Outlasting>,
    suspects: Vec<Outlasting>,
    /// The runs of each region that are not suspect.
    usual: FxHashMap<u32, Runs>,
}

impl StreamOrder {
    #[inline]
    pub(super) fn add(&mut self, kernel: &Head) {
        match &mut self.latest {
            Some(latest) if kernel.end < latest.kernel.end => {
                latest.later_kernels += u64::from(kernel.start < kernel.end);
                self.add_usual(kernel);
            }
            _ => self.replace_latest(Some(Outlasting { kernel: *kernel, later_kernels: 0 })),
        }
    }

    /// The kernels whose duration is impossible.
    pub(super) fn finish(mut self) -> Vec<Outlasting> {
        self.replace_latest(None);
        let mut suspect_runs = FxHashMap::<u32, u64>::default();
        self.suspects.iter().for_each(|suspect| *suspect_runs.entry(suspect.kernel.id).or_default() += 1);
        self.suspects.retain(|Outlasting { kernel, .. }| match self.usual.get(&kernel.id) {
            Some(runs) => kernel.end.abs_diff(kernel.start) / MIN_TIMES_USUAL > runs.total_ns / runs.count,
            None => suspect_runs[&kernel.id] == 1,
        });
        self.suspects
    }

    #[inline]
    fn replace_latest(&mut self, next: Option<Outlasting>) {
        match std::mem::replace(&mut self.latest, next) {
            Some(done) if done.later_kernels >= MIN_OUTLASTED => self.suspects.push(done),
            Some(done) => self.add_usual(&done.kernel),
            None => {}
        }
    }

    #[inline]
    fn add_usual(&mut self, kernel: &Head) {
        let runs = self.usual.entry(kernel.id).or_default();
        runs.count += 1;
        runs.total_ns = runs.total_ns.saturating_add(kernel.end.abs_diff(kernel.start));
    }
}
