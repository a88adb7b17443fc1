//! Finds the launches whose kernel the profiler dropped.

use proftool_trace::Problems;
use rustc_hash::FxHashMap;

use super::problems::{FEW_LOST_KERNELS, LOST_KERNELS};

/// A loss of one launch in this many, or more, changes what the device seems to do.
const GRAVE_ONE_IN: u64 = 20;
/// A capture can end between a launch or two and their kernels.
const MIN_GRAVE_LOSS: u64 = 4;

/// 64 neighbouring correlation ids, with a bit for each. A runtime counts its ids up, so few blocks hold them all.
#[derive(Clone, Copy, Default)]
struct Block {
    launched: u64,
    executed: u64,
}

/// The launches of single kernels and the device work of one file, by correlation id.
#[derive(Default)]
pub(super) struct LaunchTally {
    blocks: FxHashMap<u64, Block>,
    /// The times of the first launch and the last.
    launch_times: Option<(i64, i64)>,
    last_executed_id: u64,
    last_work_end: Option<i64>,
    /// Whether the program recorded a graph. A launch into a graph runs nothing.
    pub(super) has_recorded_graph: bool,
}

impl LaunchTally {
    #[inline]
    pub(super) fn add_launch(&mut self, id: u64, time: i64) {
        self.blocks.entry(id / 64).or_default().launched |= 1 << (id % 64);
        let (first, last) = self.launch_times.unwrap_or((time, time));
        self.launch_times = Some((first.min(time), last.max(time)));
    }

    #[inline]
    pub(super) fn add_work(&mut self, id: u64, end: i64) {
        self.blocks.entry(id / 64).or_default().executed |= 1 << (id % 64);
        self.last_executed_id = self.last_executed_id.max(id);
        self.last_work_end = self.last_work_end.max(Some(end));
    }

    pub(super) fn report(&self, file: &str, problems: &mut Problems) {
        let Some((first, last)) = self.launch_times.filter(|_| !self.has_recorded_graph) else { return };
        // If the device worked until the launches stopped, the last ones were still in its queue.
        let slack = last.abs_diff(first) / GRAVE_ONE_IN;
        let was_busy = self.last_work_end.is_some_and(|end| end.saturating_add_unsigned(slack) >= last);
        let last_due_id = if was_busy { self.last_executed_id } else { u64::MAX };
        let (mut launches, mut lost) = (0, 0);
        for (&number, block) in &self.blocks {
            let due = match last_due_id.checked_sub(number * 64) {
                None => 0,
                Some(last_bit) => u64::MAX >> 63u64.saturating_sub(last_bit),
            };
            launches += u64::from(block.launched.count_ones());
            lost += u64::from((block.launched & due & !block.executed).count_ones());
        }
        let is_grave = lost >= MIN_GRAVE_LOSS && lost * GRAVE_ONE_IN >= launches;
        if lost > 0 {
            let kind = if is_grave { LOST_KERNELS } else { FEW_LOST_KERNELS };
            problems.add(kind, || format!("{lost} of {launches} launches in {file}"));
        }
    }
}
