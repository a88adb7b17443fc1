//! Charges the growth of hardware counters to regions.

use proftool_trace::{
    Batch, Counter, CounterId, CounterKind, Definitions, EventKind, LocationId, Pass, Reading, RegionId,
    Wants,
};
use rustc_hash::FxHashMap;

/// Sums are in billionths of the counter's unit: integers add up alike in any order.
pub(crate) const SCALE: f64 = 1e9;

/// Inclusive and exclusive sums, by region, rank and counter.
pub(crate) type CounterSums = FxHashMap<(RegionId, Option<u32>, CounterId), [i128; 2]>;

pub(crate) struct CounterPass<'a>(&'a Definitions);

fn can_be_charged(counter: &Counter) -> bool {
    counter.is_synchronous && matches!(counter.kind, CounterKind::Total | CounterKind::Increment)
}

impl<'a> CounterPass<'a> {
    /// The pass, if the trace has counters for it.
    pub(crate) fn new(definitions: &'a Definitions) -> Option<Self> {
        definitions.counters().iter().any(can_be_charged).then_some(Self(definitions))
    }
}

#[derive(Default)]
pub(crate) struct CounterState {
    rank: Option<u32>,
    /// The counters that this location has read so far.
    columns: Vec<Column>,
    slot_of: FxHashMap<RegionId, usize>,
    slots: Vec<Slot>,
    open: Vec<usize>,
}

struct Column {
    counter: CounterId,
    previous: f64,
    /// The growth since the first reading.
    total: f64,
}

#[derive(Default)]
struct Slot {
    depth: u64,
    /// Inclusive and exclusive, for each column.
    sums: Vec<[f64; 2]>,
}

impl CounterState {
    /// A reading comes just before the enter or leave that it describes, so its growth belongs to
    /// the region that is still running.
    fn charge(&mut self, Reading { counter, value }: Reading, kind: CounterKind) {
        let index = self.columns.iter().position(|column| column.counter == counter).unwrap_or_else(|| {
            self.columns.push(Column { counter, previous: value, total: 0.0 });
            self.slots.iter_mut().for_each(|slot| slot.sums.push([0.0; 2]));
            self.columns.len() - 1
        });
        let column = &mut self.columns[index];
        let growth = if kind == CounterKind::Total { value - column.previous } else { value };
        column.previous = value;
        column.total += growth;
        if let Some(&running) = self.open.last() {
            self.slots[running].sums[index][1] += growth;
        }
    }

    fn enter(&mut self, region: RegionId) {
        let slot = *self.slot_of.entry(region).or_insert_with(|| {
            self.slots.push(Slot { depth: 0, sums: vec![[0.0; 2]; self.columns.len()] });
            self.slots.len() - 1
        });
        self.open.push(slot);
        self.mark_outermost(slot, -1.0);
        self.slots[slot].depth += 1;
    }

    fn leave(&mut self) {
        let Some(slot) = self.open.pop() else { return };
        self.slots[slot].depth -= 1;
        self.mark_outermost(slot, 1.0);
    }

    fn mark_outermost(&mut self, slot: usize, sign: f64) {
        let Slot { depth: 0, sums } = &mut self.slots[slot] else { return };
        sums.iter_mut().zip(&self.columns).for_each(|(sum, column)| sum[0] += sign * column.total);
    }
}

impl Pass for CounterPass<'_> {
    type State = CounterState;
    type Output = CounterSums;

    fn wants(&self) -> Wants {
        Wants::READINGS
    }

    fn begin(&self, location: LocationId) -> CounterState {
        CounterState { rank: self.0[location].rank, ..CounterState::default() }
    }

    fn consume(&self, state: &mut CounterState, batch: &Batch) {
        for event in batch.events() {
            match event.kind {
                EventKind::Enter(region) => state.enter(region),
                EventKind::Leave(_) => state.leave(),
                EventKind::Reading(index) => {
                    let reading = batch.readings()[index as usize];
                    let counter = &self.0[reading.counter];
                    if can_be_charged(counter) && reading.value.is_finite() {
                        state.charge(reading, counter.kind);
                    }
                }
                _ => {}
            }
        }
    }

    fn finish(&self, state: CounterState) -> CounterSums {
        // Limited so that no number of locations can overflow the sum.
        let scaled = |sum: f64| {
            let sum = sum.clamp(-1e20, 1e20);
            sum.trunc() as i128 * SCALE as i128 + (sum.fract() * SCALE).round() as i128
        };
        let mut sums = CounterSums::default();
        for (region, slot) in state.slot_of {
            for (column, sum) in state.columns.iter().zip(&state.slots[slot].sums) {
                sums.insert((region, state.rank, column.counter), sum.map(scaled));
            }
        }
        sums
    }

    fn merge(&self, mut left: CounterSums, right: CounterSums) -> CounterSums {
        for (key, [inclusive, exclusive]) in right {
            let sum = left.entry(key).or_default();
            *sum = [sum[0] + inclusive, sum[1] + exclusive];
        }
        left
    }
}
