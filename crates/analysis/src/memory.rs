//! Each device's peak of allocated memory, and what was live then.
//!
//! One read puts each thread's allocations on a tape. A block may be released by another thread, so the tapes of a
//! rank are merged by time: once to find the peaks, and again up to them. Only the live blocks are held in memory.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use proftool_trace::{
    Allocation, Batch, Definitions, Error, EventKind, LocationId, Outcome, Pass, Region, Selection, Source,
    Spill, Step, Vocabulary, Wants, run,
};
use rustc_hash::FxHashMap;

use crate::Caller;
use crate::curve::Curve;
use crate::profile::{Numbering, user_frames};
use crate::tape::{MergedTapes, Tape, TapeWriter};

/// The memory that one rank allocates on one device.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceMemory {
    /// The rank.
    pub rank: Option<u32>,
    /// The accelerator, or `None` for the host.
    pub device: Option<u32>,
    /// Whether the input gives the allocator's totals. Without them, only what it saw being allocated counts.
    pub has_totals: bool,
    /// The most that was allocated at once.
    pub peak_bytes: u64,
    /// When that was first reached.
    pub peak_time: i64,
    /// The step of that time.
    pub peak_step: Option<u64>,
    /// Whose allocation reached it.
    pub peak_caller: Caller,
    /// What the allocator held then.
    pub reserved_at_peak_bytes: Option<u64>,
    /// The most that it ever held.
    pub peak_reserved_bytes: Option<u64>,
    /// What was live at the peak, the largest first.
    pub owners: Vec<Owner>,
    /// The rest of the peak, which was allocated before the capture or the selection.
    pub earlier_bytes: u64,
    /// The steps in which anything was allocated or released, in order.
    pub steps: Vec<StepMemory>,
    /// Times with what was allocated then: the low and the high of each of at most 512 stretches.
    pub curve: Vec<(i64, u64)>,
}

/// The live blocks of one operator, called from one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Owner {
    /// Who allocated them. All instances of a module count as the first of their class.
    pub caller: Caller,
    /// How many there are.
    pub blocks: u64,
    /// Their size.
    pub bytes: u64,
}

/// What one device has allocated in one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StepMemory {
    /// The step's number.
    pub step: u64,
    /// The most.
    pub peak_bytes: u64,
    /// What is left at its end.
    pub end_bytes: u64,
    /// How much more that is than at its start.
    pub growth_bytes: i64,
}

impl DeviceMemory {
    /// The median growth of the steps after the first, which also allocates what is kept for good.
    pub fn growth_per_step_bytes(&self) -> Option<i64> {
        let mut growths = Vec::from_iter(self.steps.iter().skip(1).map(|step| step.growth_bytes));
        growths.sort_unstable();
        growths.get(growths.len().checked_sub(1)? / 2).copied()
    }
}

/// The memory of each accelerator, and then of each host, that allocates within the selection.
///
/// The source must be opened for [`Wants::DETAILS`]. `progress` is as for [`run`].
pub fn memory(
    source: &dyn Source,
    selection: &Selection,
    vocabulary: &dyn Vocabulary,
    is_user_frame: &dyn Fn(&Region) -> bool,
    spill: &Spill,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<Vec<DeviceMemory>>, Error> {
    let definitions = source.definitions();
    definitions.require_events()?;
    let is_user_frame = user_frames(definitions, is_user_frame);
    let pass =
        AllocationPass { definitions, vocabulary, is_user_frame, spill, callers: Numbering::default() };
    let mut outcome = run(source, selection, &pass, progress)?;
    let mut ranks: BTreeMap<Option<u32>, Vec<Tape>> = BTreeMap::new();
    for (location, tape) in std::mem::take(&mut outcome.output) {
        ranks.entry(definitions[location].rank).or_default().push(tape?);
    }
    let mut devices = Vec::new();
    for (rank, tapes) in ranks {
        source.check_cancelled()?;
        devices.extend(pass.devices_of(rank, &tapes)?);
    }
    devices.sort_by_key(|row| (row.device.is_none(), row.rank, row.device));
    Ok(outcome.map(|_, _| devices))
}

/// An allocation or a release, with the number of its caller.
#[derive(Clone, Copy)]
struct Record {
    time: i64,
    allocation: Allocation,
    caller: u32,
}

impl Record {
    fn write(self, tape: &mut TapeWriter<'_>) {
        let Allocation { device, bytes, address, total_allocated, total_reserved, .. } = self.allocation;
        tape.begin_record(self.time);
        tape.put(self.caller.into());
        tape.put(bytes as u64);
        for number in [device.map(u64::from), address, total_allocated, total_reserved] {
            tape.put(number.map_or(0, |number| number.wrapping_add(1)));
        }
    }

    fn read(tapes: &mut MergedTapes<'_>) -> Result<Option<Self>, Error> {
        let Some((time, _, tape)) = tapes.next_record()? else { return Ok(None) };
        let (caller, mut allocation) = (tape.get() as u32, Allocation::default());
        allocation.bytes = tape.get() as i64;
        let [device, address, allocated, reserved] = [(); 4].map(|()| tape.get().checked_sub(1));
        (allocation.device, allocation.address) = (device.map(|device| device as u32), address);
        (allocation.total_allocated, allocation.total_reserved) = (allocated, reserved);
        Ok(Some(Self { time, allocation, caller }))
    }
}

#[derive(Clone, Copy)]
struct Block {
    caller: u32,
    bytes: u64,
}

/// The blocks of one device that were seen being allocated, and not yet released.
#[derive(Default)]
struct Heap {
    /// By address. Old traces have none, and a release is then taken to be of the latest block of its size.
    blocks: FxHashMap<u64, Vec<Block>>,
    bytes: u64,
    /// How many records it has had.
    records: u64,
}

impl Heap {
    fn apply(&mut self, Record { allocation, caller, .. }: Record) {
        let bytes = allocation.bytes.unsigned_abs();
        let key = allocation.address.unwrap_or(bytes);
        let blocks = self.blocks.entry(key).or_default();
        // A block whose address is given out again was released unseen.
        if allocation.bytes < 0 || allocation.address.is_some() {
            self.bytes = self.bytes.saturating_sub(blocks.pop().map_or(0, |block| block.bytes));
        }
        if allocation.bytes > 0 {
            blocks.push(Block { caller, bytes });
            self.bytes = self.bytes.saturating_add(bytes);
        } else if blocks.is_empty() {
            self.blocks.remove(&key);
        }
        self.records += 1;
    }
}

/// One device, while its records go by.
#[derive(Default)]
struct Gauge {
    memory: DeviceMemory,
    heap: Heap,
    /// The records up to the peak.
    records_to_peak: u64,
    curve: Curve,
}

impl Gauge {
    fn apply(&mut self, record: Record, step: Option<u64>, callers: &Numbering<Caller>) {
        let (memory, Allocation { bytes, total_allocated, total_reserved, .. }) =
            (&mut self.memory, record.allocation);
        let before = total_allocated
            .map_or(self.heap.bytes, |total| total.saturating_add_signed(bytes.saturating_neg()));
        if self.heap.records == 0 {
            (memory.has_totals, memory.reserved_at_peak_bytes) = (total_allocated.is_some(), total_reserved);
            (memory.peak_bytes, memory.peak_time, memory.peak_step) = (before, record.time, step);
            self.curve.add(record.time, before);
        }
        self.heap.apply(record);
        let after = total_allocated.unwrap_or(self.heap.bytes);
        self.curve.add(record.time, after);
        memory.peak_reserved_bytes = memory.peak_reserved_bytes.max(total_reserved);
        if after > memory.peak_bytes {
            (memory.peak_bytes, memory.peak_time, memory.peak_step) = (after, record.time, step);
            (memory.peak_caller, memory.reserved_at_peak_bytes) =
                (callers.get(record.caller), total_reserved);
            self.records_to_peak = self.heap.records;
        }
        let Some(step) = step else { return };
        let mut row = memory.steps.pop_if(|row| row.step == step).unwrap_or(StepMemory {
            step,
            peak_bytes: before,
            end_bytes: before,
            growth_bytes: 0,
        });
        row.growth_bytes = row.growth_bytes.saturating_add(after.wrapping_sub(row.end_bytes) as i64);
        memory.steps.push(StepMemory { peak_bytes: row.peak_bytes.max(after), end_bytes: after, ..row });
    }
}

struct AllocationPass<'a> {
    definitions: &'a Definitions,
    vocabulary: &'a dyn Vocabulary,
    is_user_frame: Vec<bool>,
    spill: &'a Spill,
    callers: Numbering<Caller>,
}

impl AllocationPass<'_> {
    fn devices_of(&self, rank: Option<u32>, tapes: &[Tape]) -> Result<Vec<DeviceMemory>, Error> {
        let mut steps =
            Vec::from_iter(self.definitions.steps.iter().filter(|it| it.rank.is_none() || it.rank == rank));
        steps.sort_by_key(|step| *step.span.start());
        let mut gauges: BTreeMap<Option<u32>, Gauge> = BTreeMap::new();
        let mut records = MergedTapes::new(tapes, self.spill)?;
        while let Some(record) = Record::read(&mut records)? {
            let gauge = gauges.entry(record.allocation.device).or_default();
            gauge.apply(record, hosts_step(&steps, record.time), &self.callers);
        }
        gauges.values_mut().for_each(|gauge| gauge.heap = Heap::default());
        let mut records = MergedTapes::new(tapes, self.spill)?;
        while let Some(record) = Record::read(&mut records)? {
            let gauge = gauges.entry(record.allocation.device).or_default();
            if gauge.heap.records < gauge.records_to_peak {
                gauge.heap.apply(record);
            }
        }
        let finish = |(device, Gauge { memory, heap, curve, .. })| {
            let earlier_bytes = memory.peak_bytes.saturating_sub(heap.bytes);
            DeviceMemory {
                rank,
                device,
                owners: self.owners(&heap),
                earlier_bytes,
                curve: curve.points(),
                ..memory
            }
        };
        Ok(gauges.into_iter().map(finish).collect())
    }

    fn owners(&self, heap: &Heap) -> Vec<Owner> {
        let mut owners = BTreeMap::new();
        for block in heap.blocks.values().flatten() {
            let caller = self.callers.get(block.caller);
            let class = caller.module.and_then(|module| self.definitions[module].module_class());
            let owner = owners.entry((caller.operator, class, caller.frame)).or_insert(Owner {
                caller,
                blocks: 0,
                bytes: 0,
            });
            let bytes = owner.bytes.saturating_add(block.bytes);
            *owner = Owner { caller: caller.min(owner.caller), blocks: owner.blocks + 1, bytes };
        }
        let mut owners = Vec::from_iter(owners.into_values());
        owners.sort_by_key(|owner| Reverse(owner.bytes));
        owners
    }
}

/// The host allocates, and begins a step while the device is still at the one before. So the later step wins.
fn hosts_step(steps: &[&Step], time: i64) -> Option<u64> {
    let step = steps[..steps.partition_point(|step| *step.span.start() <= time)].last()?;
    step.span.contains(&time).then_some(step.number)
}

struct AllocationState<'a> {
    location: LocationId,
    open: Vec<Caller>,
    /// The allocation whose attributes are being read.
    pending: Option<Record>,
    tape: TapeWriter<'a>,
}

impl AllocationState<'_> {
    fn write_pending(&mut self) {
        if let Some(record) = self.pending.take().filter(|record| record.allocation.bytes != 0) {
            record.write(&mut self.tape);
        }
    }
}

impl<'a> Pass for AllocationPass<'a> {
    type State = AllocationState<'a>;
    type Output = Vec<(LocationId, Result<Tape, Error>)>;

    fn wants(&self) -> Wants {
        Wants::DETAILS
    }

    fn begin(&self, location: LocationId) -> AllocationState<'a> {
        AllocationState { location, open: Vec::new(), pending: None, tape: TapeWriter::new(self.spill) }
    }

    fn consume(&self, state: &mut AllocationState<'a>, batch: &Batch) {
        for event in batch.events() {
            if let EventKind::Attribute(index) = event.kind {
                if let Some(record) = &mut state.pending {
                    let (name, value) = batch.attribute(index);
                    self.vocabulary.describe_allocation(&mut record.allocation, name, value);
                }
                continue;
            }
            state.write_pending();
            let caller = state.open.last().copied().unwrap_or_default();
            match event.kind {
                EventKind::Enter(region) => {
                    state.open.push(caller.enter(region, self.definitions, &self.is_user_frame))
                }
                EventKind::Leave(_) => _ = state.open.pop(),
                EventKind::Instant(name) if self.vocabulary.is_allocation(&self.definitions[name]) => {
                    let caller = self.callers.number(caller);
                    state.pending =
                        Some(Record { time: event.time, allocation: Allocation::default(), caller });
                }
                _ => {}
            }
        }
    }

    fn finish(&self, mut state: AllocationState<'a>) -> Self::Output {
        state.write_pending();
        vec![(state.location, state.tape.finish())]
    }

    fn merge(&self, mut left: Self::Output, right: Self::Output) -> Self::Output {
        left.extend(right);
        left
    }
}
