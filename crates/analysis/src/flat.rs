//! Calls and times by region and location.

use proftool_trace::{Batch, Definitions, EventKind, LocationId, Pass, RegionId};

use crate::Times;

pub(crate) struct FlatPass<'a>(pub(crate) &'a Definitions);

/// One region on one location.
pub(crate) struct FlatRow {
    pub(crate) region: RegionId,
    pub(crate) rank: Option<u32>,
    pub(crate) times: Times,
}

pub(crate) struct FlatState {
    rank: Option<u32>,
    /// The slot of each region, or 0. A location uses few of a large program's regions, and the
    /// untouched pages of this cost nothing.
    slot_of: Vec<u32>,
    /// Slot 0 takes the time outside all regions.
    slots: Vec<Slot>,
    regions: Vec<RegionId>,
    callers: Vec<u32>,
    current: u32,
    now: i64,
}

#[derive(Clone, Default)]
struct Slot {
    times: Times,
    depth: u64,
}

impl Pass for FlatPass<'_> {
    type State = FlatState;
    type Output = Vec<FlatRow>;

    fn begin(&self, location: LocationId) -> FlatState {
        FlatState {
            rank: self.0[location].rank,
            slot_of: vec![0; self.0.regions().len()],
            slots: vec![Slot::default()],
            regions: Vec::new(),
            callers: Vec::new(),
            current: 0,
            now: 0,
        }
    }

    fn consume(&self, state: &mut FlatState, batch: &Batch) {
        let (mut current, mut now) = (state.current, state.now);
        for event in batch.events() {
            let time = event.time as u64;
            let running = &mut state.slots[current as usize];
            running.times.exclusive_ns =
                running.times.exclusive_ns.wrapping_add(time.wrapping_sub(now as u64));
            now = event.time;
            // Inclusive time is the sum of the outermost leaves less that of the outermost enters.
            match event.kind {
                EventKind::Enter(region) => {
                    state.callers.push(current);
                    current = state.slot(region);
                    let Slot { times, depth } = &mut state.slots[current as usize];
                    times.calls += 1;
                    times.inclusive_ns = times.inclusive_ns.wrapping_sub(if *depth == 0 { time } else { 0 });
                    *depth += 1;
                }
                EventKind::Leave(_) => {
                    let Slot { times, depth } = running;
                    *depth -= 1;
                    times.inclusive_ns = times.inclusive_ns.wrapping_add(if *depth == 0 { time } else { 0 });
                    current = state.callers.pop().unwrap_or(0);
                }
                _ => {}
            }
        }
        (state.current, state.now) = (current, now);
    }

    fn finish(&self, state: FlatState) -> Vec<FlatRow> {
        let rows = state.regions.into_iter().zip(&state.slots[1..]);
        rows.map(|(region, slot)| FlatRow { region, rank: state.rank, times: slot.times }).collect()
    }

    fn merge(&self, mut left: Vec<FlatRow>, right: Vec<FlatRow>) -> Vec<FlatRow> {
        left.extend(right);
        left
    }
}

impl FlatState {
    #[inline(always)]
    fn slot(&mut self, region: RegionId) -> u32 {
        let slot = &mut self.slot_of[region.index()];
        if *slot == 0 {
            *slot = self.slots.len() as u32;
            self.slots.push(Slot::default());
            self.regions.push(region);
        }
        *slot
    }
}
