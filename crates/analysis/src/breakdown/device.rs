//! An accelerator's time, from one sweep over its streams and its host's launches in time order.

use std::collections::BTreeMap;

use proftool_trace::{
    Batch, Definitions, Error, Event, EventKind, Link, LocationId, LocationKind, Pass, RegionId, RegionKind,
    Spill, Wants,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::RankBreakdown;
use crate::Wait;
use crate::steps::{StepSpan, Steps};
use crate::tape::{MergedTapes, Tape, TapeWriter};

/// The classes of device work, in the order of their numbers on a tape.
const CLASSES: [RegionKind; 3] = [RegionKind::Work, RegionKind::Communication, RegionKind::Memory];

/// A record on a location's tape is one of these marks, then a number.
mod mark {
    /// Work of the class in the number begins. A second number follows: its launch's id plus 1, or 0.
    pub(super) const BEGIN: u64 = 0;
    pub(super) const END: u64 = 1;
    /// The call with the id in the number begins.
    pub(super) const LAUNCH: u64 = 2;
    /// The host has waited for as long as the number says.
    pub(super) const HOST_WAITED: u64 = 3;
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
    host_waits_since: i64,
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
        DeviceState { location, kind, tape, beginning: None, host_waits_since: 0 }
    }

    fn consume(&self, state: &mut DeviceState<'a>, batch: &Batch) {
        let class = |region: RegionId| CLASSES.iter().position(|&kind| kind == self.definitions[region].kind);
        let is_wait = |region: RegionId| self.definitions[region].kind == RegionKind::Wait;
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
                (LocationKind::Thread, EventKind::Enter(region)) if is_wait(region) => {
                    state.host_waits_since = time
                }
                (LocationKind::Thread, EventKind::Leave(region)) if is_wait(region) => {
                    state.mark(time, mark::HOST_WAITED, time.abs_diff(state.host_waits_since));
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

/// The ranks whose device did anything. `waits` gets what held up each stream and each waiting host.
pub(super) fn sweep_ranks(
    definitions: &Definitions,
    tapes: Vec<(LocationId, Result<Tape, Error>)>,
    steps: &Steps,
    spill: &Spill,
    mut waits: Option<&mut Vec<Wait>>,
) -> Result<Vec<RankBreakdown>, Error> {
    let mut by_rank: BTreeMap<u32, Vec<_>> = BTreeMap::new();
    for (location, tape) in tapes {
        if let Some(rank) = definitions[location].rank {
            by_rank.entry(rank).or_default().push((location, tape?));
        }
    }
    let keeps_waits = waits.is_some();
    let sweep = |(rank, mut tapes): (u32, Vec<(LocationId, Tape)>)| {
        // A launch comes before the work that begins in the same nanosecond.
        tapes.sort_by_key(|&(location, _)| definitions[location].kind == LocationKind::Stream);
        let mut sweep = Sweep::new(rank, steps.of(rank), keeps_waits);
        sweep.read(&tapes, spill).map(|()| (sweep.now.map(|_| sweep.times), sweep.waits))
    };
    let mut ranks = Vec::new();
    for (times, found) in by_rank.into_par_iter().map(sweep).collect::<Result<Vec<_>, _>>()? {
        ranks.extend(times);
        waits.iter_mut().zip(found).for_each(|(waits, found)| waits.extend(found));
    }
    Ok(ranks)
}

struct Sweep<'a> {
    steps: &'a [StepSpan],
    times: RankBreakdown,
    waits: Option<Vec<Wait>>,
    /// The time of the last beginning or end of device work.
    now: Option<i64>,
    running: [u32; CLASSES.len()],
    /// When and where device work last ended.
    last_end: Option<(i64, LocationId)>,
    /// The launches since then, by id. An earlier one held nothing up.
    launches: FxHashMap<u64, (i64, LocationId)>,
    /// For each stream, its open work and when it last had any.
    streams: FxHashMap<LocationId, (u32, i64)>,
}

impl<'a> Sweep<'a> {
    fn new(rank: u32, steps: &'a [StepSpan], keeps_waits: bool) -> Self {
        let times = RankBreakdown { rank, ..RankBreakdown::default() };
        let (now, running, last_end, launches, streams) = Default::default();
        Self { steps, times, waits: keeps_waits.then(Vec::new), now, running, last_end, launches, streams }
    }

    fn read(&mut self, tapes: &[(LocationId, Tape)], spill: &Spill) -> Result<(), Error> {
        let mut records = MergedTapes::new(tapes.iter().map(|(_, tape)| tape), spill)?;
        while let Some((time, index, tape)) = records.next_record()? {
            let location = tapes[index].0;
            match (tape.get(), tape.get()) {
                (mark::BEGIN, class) => self.begin(time, location, class as usize, tape.get().checked_sub(1)),
                (mark::END, class) => self.end(time, location, class as usize),
                (mark::LAUNCH, id) => _ = self.launches.insert(id, (time, location)),
                (_, length) => {
                    let start = time.wrapping_sub_unsigned(length);
                    self.note_wait(
                        location,
                        start,
                        self.last_end.map_or(start, |(end, _)| end),
                        self.last_end,
                    );
                }
            }
        }
        Ok(())
    }

    fn begin(&mut self, time: i64, stream: LocationId, class: usize, launch_id: Option<u64>) {
        let launch = launch_id.and_then(|id| self.launches.get(&id)).copied();
        if let Some(dry_since) = self.now.filter(|_| self.running == [0; 3] && launch_id.is_some()) {
            self.times.book(self.steps, dry_since..time, |activity, ns| match launch {
                Some((launched, _)) if launched > dry_since => activity.host_wait_ns += ns,
                _ => activity.between_kernels_ns += ns,
            });
        }
        self.advance(time);
        self.running[class] += 1;

        let (open, free_since) = self.streams.entry(stream).or_insert((0, i64::MIN));
        *open += 1;
        if let (1, free_since) = (*open, *free_since) {
            self.note_wait(stream, free_since, time, launch.or(self.last_end));
        }
    }

    fn end(&mut self, time: i64, stream: LocationId, class: usize) {
        self.advance(time);
        self.running[class] -= 1;
        self.streams.entry(stream).and_modify(|(open, free_since)| (*open, *free_since) = (*open - 1, time));
        self.last_end = Some((time, stream));
        // Clearing costs the map's capacity, which one long burst of launches would leave large.
        self.launches.clear();
        self.launches.shrink_to(64);
    }

    fn note_wait(
        &mut self,
        location: LocationId,
        start_ns: i64,
        end_ns: i64,
        cause: Option<(i64, LocationId)>,
    ) {
        if let (Some(waits), Some((cause_ns, cause))) = (&mut self.waits, cause)
            && cause_ns > start_ns
        {
            // Before a stream's first work, nothing says since when it has waited.
            let start_ns = if start_ns == i64::MIN { cause_ns } else { start_ns };
            waits.push(Wait { location, start_ns, end_ns, cause, cause_ns });
        }
    }

    fn advance(&mut self, time: i64) {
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
