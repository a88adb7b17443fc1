//! Cuts one location's events to a stretch of time.

use super::Copied;
use super::files::RawRecord;
use crate::codec::Decoder;
use crate::def::ClockProperties;
use crate::read::Corrections;
use crate::write::chunks::Chunks;
use crate::write::encode_event;
use crate::{Attribute, CallingContextRef, CommRef, Event, RegionRef, Result};

const NS_PER_SECOND: i128 = 1_000_000_000;
/// Bounds the search for what a record closes, which a trace of strays would make quadratic.
const MAX_SKIPPED: usize = 1024;

/// The first and the last corrected tick to keep.
#[derive(Clone, Copy, Debug)]
pub(super) struct Window {
    start: u64,
    end: u64,
}

impl Window {
    /// The ticks whose time, rounded down to nanoseconds, is within the bounds. `None` is everything.
    pub(super) fn new(
        clock: Option<&ClockProperties>,
        start_ns: Option<i64>,
        end_ns: Option<i64>,
    ) -> Result<Option<Self>, String> {
        let rate = clock
            .map(|clock| i128::from(clock.ticks_per_second))
            .filter(|&rate| rate > 0)
            .unwrap_or(NS_PER_SECOND);
        let first_tick_at = |ns: i128| {
            i128::from(clock.map_or(0, |clock| clock.global_offset)) - (-ns * rate).div_euclid(NS_PER_SECOND)
        };
        let clamp = |ticks: i128| ticks.clamp(0, u64::MAX.into()) as u64;
        let start = start_ns.map_or(0, |ns| clamp(first_tick_at(ns.into())));
        let end = end_ns.map_or(u64::MAX, |ns| clamp(first_tick_at(i128::from(ns) + 1) - 1));
        match start <= end {
            true => Ok((start_ns.is_some() || end_ns.is_some()).then_some(Self { start, end })),
            false => Err("there is no tick of its clock from the start to the end".into()),
        }
    }

    pub(super) fn overlaps(self, time: u64, duration: u64) -> bool {
        time <= self.end && time.saturating_add(duration) >= self.start
    }

    /// The clock of the cut trace, so that a viewer opens on the part that is there.
    pub(super) fn narrow(self, clock: ClockProperties, last_time: Option<u64>) -> ClockProperties {
        let global_offset = clock.global_offset.max(self.start);
        let skipped = u128::from(global_offset - clock.global_offset) * NS_PER_SECOND as u128;
        let skipped_ns = (skipped / u128::from(clock.ticks_per_second.max(1))).try_into().unwrap_or(u64::MAX);
        ClockProperties {
            global_offset,
            trace_length: last_time.unwrap_or(0).saturating_sub(global_offset),
            realtime_ns: clock.realtime_ns.saturating_add(skipped_ns),
            ..clock
        }
    }
}

/// Something that one event opens and another closes.
#[derive(Clone, Copy, PartialEq)]
enum Bracket {
    Region(RegionRef),
    Context(CallingContextRef),
    Team(CommRef),
    MpiCollective,
    RmaCollective,
}

enum Role {
    Opens(Bracket),
    Closes(Bracket),
    Neither,
}

impl Role {
    fn of(event: Event<'_>) -> Self {
        match event {
            Event::Enter { region } => Self::Opens(Bracket::Region(region)),
            Event::Leave { region } => Self::Closes(Bracket::Region(region)),
            Event::CallingContextEnter { context, .. } => Self::Opens(Bracket::Context(context)),
            Event::CallingContextLeave { context } => Self::Closes(Bracket::Context(context)),
            Event::ThreadTeamBegin { team } => Self::Opens(Bracket::Team(team)),
            Event::ThreadTeamEnd { team } => Self::Closes(Bracket::Team(team)),
            Event::MpiCollectiveBegin => Self::Opens(Bracket::MpiCollective),
            Event::MpiCollectiveEnd { .. } => Self::Closes(Bracket::MpiCollective),
            Event::RmaCollectiveBegin => Self::Opens(Bracket::RmaCollective),
            Event::RmaCollectiveEnd { .. } => Self::Closes(Bracket::RmaCollective),
            _ => Self::Neither,
        }
    }
}

impl Bracket {
    /// The event that closes it. A collective's says what it was, so that one must be read ahead for.
    fn closing_event(self) -> Option<Event<'static>> {
        match self {
            Self::Region(region) => Some(Event::Leave { region }),
            Self::Context(context) => Some(Event::CallingContextLeave { context }),
            Self::Team(team) => Some(Event::ThreadTeamEnd { team }),
            Self::MpiCollective | Self::RmaCollective => None,
        }
    }
}

/// A record kept for later.
struct Saved {
    kind: u8,
    fields: Vec<u8>,
    attributes: Vec<Attribute>,
}

impl Saved {
    fn new(record: RawRecord<'_>) -> Self {
        Self { kind: record.kind, fields: record.fields.to_vec(), attributes: record.attributes.to_vec() }
    }

    fn write(&self, time: u64, output: &mut Chunks) -> Result<()> {
        let Self { kind, fields, attributes } = self;
        let raw = RawRecord { kind: *kind, has_length: !Event::is_bare(*kind), fields, attributes };
        output.add(Some(time), |output| raw.encode(output))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Before,
    Within,
    /// Past the end, which is at this uncorrected time, and looking for the ends of collectives.
    After(u64),
}

/// Takes a location's records with their uncorrected times, and writes those of the cut trace.
pub(super) struct Cut {
    window: Window,
    corrections: Corrections,
    phase: Phase,
    /// Outermost first. Before the window each has its opening record, and after it its closing one.
    open: Vec<(Bracket, Option<Saved>)>,
    previous_time: u64,
    copied: Copied,
}

impl Cut {
    pub(super) fn new(window: Window, corrections: Corrections) -> Self {
        Self {
            window,
            corrections,
            phase: Phase::Before,
            open: Vec::new(),
            previous_time: 0,
            copied: Copied::default(),
        }
    }

    pub(super) fn is_done(&self) -> bool {
        let can_close = |(bracket, saved): &(Bracket, Option<Saved>)| {
            saved.is_some() || bracket.closing_event().is_some()
        };
        matches!(self.phase, Phase::After(_)) && self.open.iter().all(can_close)
    }

    pub(super) fn pass(&mut self, time: u64, record: RawRecord<'_>, output: &mut Chunks) -> Result<()> {
        let corrected = self.corrections.time(time);
        if self.phase == Phase::Before && corrected >= self.window.start {
            self.reopen(self.first_time_where(time, |corrected| corrected >= self.window.start), output)?;
        }
        if self.phase == Phase::Within && corrected > self.window.end {
            let past_end = self.first_time_where(time, |corrected| corrected > self.window.end);
            self.phase = Phase::After(past_end.saturating_sub(1).max(self.previous_time));
        }
        self.previous_time = time;

        let event =
            Event::decode(record.kind, &mut Decoder::new(record.fields, record.fields.len(), output.order));
        let find = |bracket| {
            let skipped = self.open.iter().rev().take(MAX_SKIPPED).position(|&(open, _)| open == bracket)?;
            Some(self.open.len() - 1 - skipped)
        };
        match (Role::of(event), self.phase) {
            (Role::Opens(bracket), Phase::Before) => self.open.push((bracket, Some(Saved::new(record)))),
            (Role::Opens(bracket), Phase::Within) => self.open.push((bracket, None)),
            (Role::Closes(bracket), Phase::After(_)) => {
                if let Some(index) = find(bracket).filter(|_| bracket.closing_event().is_none()) {
                    self.open[index].1.get_or_insert_with(|| Saved::new(record));
                }
            }
            (Role::Closes(bracket), _) => drop(find(bracket).map(|index| self.open.remove(index))),
            _ => {}
        }
        if self.phase == Phase::Within {
            self.copied.last_time = Some(corrected);
            output.add(Some(time), |output| record.encode(output))?;
        }
        Ok(())
    }

    fn reopen(&mut self, time: u64, output: &mut Chunks) -> Result<()> {
        for saved in self.open.iter_mut().filter_map(|(_, saved)| saved.take()) {
            saved.write(time, output)?;
            self.copied.added_events += 1;
        }
        (self.phase, self.previous_time) = (Phase::Within, time);
        Ok(())
    }

    /// Closes what is open at the end of the window, if the location went on past it.
    pub(super) fn finish(mut self, output: &mut Chunks) -> Result<Copied> {
        let Phase::After(time) = self.phase else { return Ok(self.copied) };
        for (bracket, saved) in self.open.iter().rev() {
            match (bracket.closing_event(), saved) {
                (Some(event), _) => output.add(Some(time), |output| encode_event(&event, &[], output))?,
                (None, Some(saved)) => saved.write(time, output)?,
                (None, None) => continue,
            }
            self.copied.added_events += 1;
            self.copied.last_time = Some(self.corrections.time(time));
        }
        Ok(self.copied)
    }

    /// Undoes clock correction: the first uncorrected time since the previous record whose corrected
    /// time `holds`, given that it holds at `time`.
    fn first_time_where(&self, time: u64, holds: impl Fn(u64) -> bool) -> u64 {
        let (mut low, mut high) = (self.previous_time.min(time), time);
        while low < high {
            let middle = low.midpoint(high);
            (low, high) =
                if holds(self.corrections.time(middle)) { (low, middle) } else { (middle + 1, high) };
        }
        low
    }
}
