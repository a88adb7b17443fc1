//! An accelerator's time, from one sweep over its streams and its host's launches in time order.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use proftool_trace::{
    Batch, Definitions, Error, Event, EventKind, Link, LocationId, LocationKind, Pass, RegionId, RegionKind,
    Role, Spill, Wants,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{DeviceBreakdown, RankBreakdown};
use crate::steps::{StepSpan, Steps};
use crate::tape::{MergedTapes, Tape, TapeWriter};

/// The classes of device work, in the order of their numbers on a tape.
const CLASSES: [RegionKind; 3] = [RegionKind::Work, RegionKind::Communication, RegionKind::Memory];
/// The number of a tracer's filler between kernels. It is no work, but shows that the device was being watched.
const FILLER: usize = CLASSES.len();

/// A record on a location's tape is one of these marks, then a number.
mod mark {
    /// Work of the class in the number begins. A second number follows: its launch's id plus 1, or 0.
    pub(super) const BEGIN: u64 = 0;
    pub(super) const END: u64 = 1;
    /// The call with the id in the number begins.
    pub(super) const LAUNCH: u64 = 2;
}

pub(crate) struct DevicePass<'a> {
    pub(super) definitions: &'a Definitions,
    pub(super) spill: &'a Spill,
}

pub(crate) struct DeviceState<'a> {
    location: LocationId,
    kind: LocationKind,
    tape: TapeWriter<'a>,
    /// Work that has begun, and whose link may still follow.
    beginning: Option<(i64, usize)>,
}

impl DeviceState<'_> {
    fn mark(&mut self, time: i64, mark: u64, number: u64) {
        self.tape.begin_record(time);
        self.tape.put(mark);
        self.tape.put(number);
    }

    fn write_beginning(&mut self, launch: Option<u64>) {
        if let Some((time, class)) = self.beginning.take() {
            self.mark(time, mark::BEGIN, class as u64);
            self.tape.put(launch.map_or(0, |id| id.wrapping_add(1)));
        }
    }
}

impl<'a> Pass for DevicePass<'a> {
    type State = DeviceState<'a>;
    type Output = Vec<(LocationId, Result<Tape, Error>)>;

    fn wants(&self) -> Wants {
        Wants::LINKS
    }

    fn begin(&self, location: LocationId) -> DeviceState<'a> {
        let (kind, tape) = (self.definitions[location].kind, TapeWriter::new(self.spill));
        DeviceState { location, kind, tape, beginning: None }
    }

    fn consume(&self, state: &mut DeviceState<'a>, batch: &Batch) {
        let class = |region: RegionId| match &self.definitions[region] {
            region if region.role == Role::Idle => Some(FILLER),
            region => CLASSES.iter().position(|&kind| kind == region.kind),
        };
        for &Event { time, kind } in batch.events() {
            match (state.kind, kind) {
                (LocationKind::Stream, EventKind::Enter(region)) => {
                    state.write_beginning(None);
                    state.beginning = class(region).map(|class| (time, class));
                }
                (LocationKind::Stream, EventKind::Leave(region)) => {
                    state.write_beginning(None);
                    class(region).into_iter().for_each(|class| state.mark(time, mark::END, class as u64));
                }
                (_, EventKind::Link(index)) => match (state.kind, batch.links()[index as usize]) {
                    (LocationKind::Stream, Link::Execution(id)) => state.write_beginning(Some(id)),
                    (LocationKind::Thread, Link::Launch(id)) => state.mark(time, mark::LAUNCH, id),
                    _ => {}
                },
                _ => {}
            }
        }
    }

    fn finish(&self, state: DeviceState<'a>) -> Self::Output {
        vec![(state.location, state.tape.finish())]
    }

    fn merge(&self, mut left: Self::Output, right: Self::Output) -> Self::Output {
        left.extend(right);
        left
    }
}

/// The devices of one rank.
pub(super) struct SweptRank {
    pub(super) devices: Vec<DeviceBreakdown>,
    pub(super) busiest: RankBreakdown,
}

/// The ranks whose device did anything.
pub(super) fn sweep_ranks(
    definitions: &Definitions,
    tapes: Vec<(LocationId, Result<Tape, Error>)>,
    steps: &Steps,
    spill: &Spill,
) -> Result<Vec<SweptRank>, Error> {
    let mut by_rank: BTreeMap<u32, Vec<_>> = BTreeMap::new();
    for (location, tape) in tapes {
        if let Some(rank) = definitions[location].rank {
            by_rank.entry(rank).or_default().push((location, tape?));
        }
    }
    let sweep = |(rank, tapes): (u32, Vec<_>)| sweep_rank(definitions, rank, &tapes, steps.of(rank), spill);
    Ok(by_rank.into_par_iter().map(sweep).collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
}

/// Sweeps each device alone: together, two that take turns would look like one that is always busy.
fn sweep_rank(
    definitions: &Definitions,
    rank: u32,
    tapes: &[(LocationId, Tape)],
    steps: &[StepSpan],
    spill: &Spill,
) -> Result<Option<SweptRank>, Error> {
    let (streams, hosts): (Vec<_>, Vec<_>) =
        tapes.iter().partition(|&&(location, _)| definitions[location].kind == LocationKind::Stream);
    let mut sweeps = Vec::new();
    for device in BTreeSet::from_iter(streams.iter().map(|(location, _)| definitions[*location].device)) {
        let own = streams.iter().filter(|(location, _)| definitions[*location].device == device);
        let mut sweep =
            Sweep { steps, times: RankBreakdown { rank, ..Default::default() }, ..Sweep::default() };
        // A launch comes before the work that begins in the same nanosecond.
        sweep.read(MergedTapes::new(hosts.iter().chain(own).map(|(_, tape)| tape), spill)?)?;
        sweeps.extend(sweep.first.is_some().then_some((device, sweep)));
    }
    let first = sweeps.iter().filter_map(|(_, sweep)| sweep.first).min();
    let last = sweeps.iter().filter_map(|(_, sweep)| sweep.now).max();
    let Some((first, last)) = first.zip(last) else { return Ok(None) };
    sweeps.iter_mut().for_each(|(_, sweep)| sweep.widen(first, last));
    let devices = sweeps
        .iter()
        .map(|&(device, ref sweep)| DeviceBreakdown { rank, device, total: sweep.times.total })
        .collect();
    let times = sweeps.into_iter().map(|(_, sweep)| sweep.times);
    let busiest = times.min_by_key(|times| (times.total.idle_ns, Reverse(times.total.compute_ns)));
    Ok(busiest.map(|busiest| SweptRank { devices, busiest }))
}

#[derive(Default)]
struct Sweep<'a> {
    steps: &'a [StepSpan],
    times: RankBreakdown,
    /// The time of the first beginning of device work.
    first: Option<i64>,
    /// The time of the last beginning or end of device work.
    now: Option<i64>,
    running: [u32; CLASSES.len()],
    /// The times of the launches since device work last ended, by id. An earlier one held nothing up.
    launches: FxHashMap<u64, i64>,
}

impl Sweep<'_> {
    fn read(&mut self, mut records: MergedTapes<'_>) -> Result<(), Error> {
        while let Some((time, _, tape)) = records.next_record()? {
            match (tape.get(), tape.get()) {
                (mark::BEGIN, class) if class == FILLER as u64 => {
                    tape.get();
                    self.advance(time);
                }
                (mark::END, class) if class == FILLER as u64 => self.advance(time),
                (mark::BEGIN, class) => self.begin(time, class as usize, tape.get().checked_sub(1)),
                (mark::END, class) => self.end(time, class as usize),
                (_, id) => _ = self.launches.insert(id, time),
            }
        }
        Ok(())
    }

    fn begin(&mut self, time: i64, class: usize, launch_id: Option<u64>) {
        let launch = launch_id.and_then(|id| self.launches.get(&id)).copied();
        if let Some(dry_since) = self.now.filter(|_| self.running == [0; 3] && launch_id.is_some()) {
            self.times.book(self.steps, dry_since..time, |activity, ns| match launch {
                Some(launched) if launched > dry_since => activity.host_wait_ns += ns,
                _ => activity.between_kernels_ns += ns,
            });
        }
        self.advance(time);
        self.running[class] += 1;
    }

    fn end(&mut self, time: i64, class: usize) {
        self.advance(time);
        self.running[class] -= 1;
        // Clearing costs the map's capacity, which one long burst of launches would leave large.
        self.launches.clear();
        self.launches.shrink_to(64);
    }

    /// Adds the time in which only other devices of the rank had begun, or were still working.
    fn widen(&mut self, first: i64, last: i64) {
        self.advance(last);
        let own_first = self.first.unwrap_or(first);
        self.now = Some(first);
        self.advance(own_first);
    }

    fn advance(&mut self, time: i64) {
        self.first.get_or_insert(time);
        let [computes, communicates, copies] = self.running.map(|count| count > 0);
        let Some(before) = self.now.replace(time).filter(|&before| before < time) else { return };
        self.times.book(self.steps, before..time, |activity, ns| {
            let when = |condition: bool| if condition { ns } else { 0 };
            activity.span_ns += ns;
            activity.compute_ns += when(computes);
            activity.communication_ns += when(communicates);
            activity.overlap_ns += when(computes && communicates);
            activity.memory_ns += when(copies && !computes && !communicates);
            activity.idle_ns += when(!copies && !computes && !communicates);
        });
    }
}
