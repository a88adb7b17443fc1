//! Turns what a cursor reads into ordered, properly nested events within the selected time.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

use crate::open_regions::OpenRegions;
use crate::{
    Batch, Collective, CounterId, Definitions, Event, EventKind, Link, LocationCoverage, LocationId, Message,
    ProblemKind, Problems, Reading, RegionId, Request, Role, Value, Wants,
};

/// 16 KiB of events, so that a pass finds the batch in the L1 cache.
const BATCH_SIZE: usize = 1024;
/// Bounds the search for a leave's enter, which a trace of nothing but strays would make quadratic.
const MAX_SKIPPED_ENTERS: usize = 1024;
const MAX_HELD_ENTERS: usize = 64;

const ENTER_WITHOUT_LEAVE: ProblemKind = ProblemKind::minor(
    "enter_without_leave",
    "regions were entered and never left, and count until the last event read on their location",
    "let the program return from them before recording ends, or end the selection earlier",
);
const MISNESTED_LEAVE: ProblemKind = ProblemKind::minor(
    "misnested_leave",
    "regions were still open when the region around them was left, and end with it",
    "check that manual instrumentation leaves regions in the order opposite to entering them",
);
const LEAVE_WITHOUT_ENTER: ProblemKind = ProblemKind::minor(
    "leave_without_enter",
    "regions were left that were not open, and their time counts for the region around them",
    "start recording before these regions are entered",
);
const TIME_GOES_BACKWARDS: ProblemKind = ProblemKind::minor(
    "time_goes_backwards",
    "events are earlier than the one before them, and are taken to be at its time",
    "record with a monotonic clock, or pin threads to cores",
);

/// Receives one location's records from a [`Cursor`](crate::Cursor).
///
/// Set the time with [`record`](Self::record) or [`seek`](Self::seek), then add what happened. The
/// sink repairs order and nesting and reports each repair, so that no parser and no pass has to.
#[derive(Debug)]
pub struct Sink<'a> {
    batch: Batch,
    /// Room for the enters that wait for the next batch.
    held: Vec<Event>,
    open: OpenRegions,
    now: i64,
    /// The last time that needs no change of phase.
    phase_end: i64,
    phase: Phase,
    window: RangeInclusive<i64>,
    first: i64,
    records: u64,
    left_open: usize,
    /// Regions that were ended with their parent, and whose own leave may still come.
    ended_early: FxHashMap<RegionId, u32>,
    problems: Problems,
    wants: Wants,
    pub(crate) progress: u64,
    definitions: &'a Definitions,
    location: LocationId,
}

/// Events are added alike in every phase, which keeps the window off the path of each event. Those
/// outside it are dropped when the batch is drained.
#[derive(Clone, Copy, Debug)]
enum Phase {
    Before,
    Within,
    Past { events: usize, records: u64, is_covered: bool },
}

impl<'a> Sink<'a> {
    pub(crate) fn new(
        definitions: &'a Definitions,
        location: LocationId,
        window: RangeInclusive<i64>,
        wants: Wants,
    ) -> Self {
        Self {
            batch: Batch::default(),
            held: Vec::new(),
            open: OpenRegions::default(),
            now: i64::MIN,
            phase_end: window.start().saturating_sub(1),
            phase: Phase::Before,
            window,
            first: 0,
            records: 0,
            left_open: 0,
            ended_early: FxHashMap::default(),
            problems: Problems::default(),
            wants,
            progress: 0,
            definitions,
            location,
        }
    }

    /// The side tables that the passes read.
    #[inline]
    pub fn wants(&self) -> Wants {
        self.wants
    }

    /// The time of the last record, unless there was none.
    pub fn now(&self) -> Option<i64> {
        Some(self.now).filter(|&now| now != i64::MIN)
    }

    /// Whether the cursor should return. Adding more does no harm.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.batch.events.len() >= BATCH_SIZE
    }

    /// Says how much of the location's [size](crate::Location::size) has been read.
    pub fn set_progress(&mut self, amount: u64) {
        self.progress = amount;
    }

    /// Moves to `time_ns` and counts one record of the input there.
    #[inline(always)]
    pub fn record(&mut self, time_ns: i64) {
        self.seek(time_ns);
        self.records += 1;
    }

    /// Counts records of the input at the current time, for a source that stores only their number.
    #[inline]
    pub fn count_records(&mut self, count: u64) {
        self.records = self.records.saturating_add(count);
    }

    /// Moves to `time_ns` without counting a record, as for the end of a span.
    #[inline(always)]
    pub fn seek(&mut self, time_ns: i64) {
        if time_ns < self.now || time_ns > self.phase_end {
            self.seek_with_checks(time_ns);
        } else {
            self.now = time_ns;
        }
    }

    /// Begins a region.
    #[inline(always)]
    pub fn enter(&mut self, region: RegionId) {
        self.enter_or_leave(true, region);
    }

    /// Ends a region, and with it any that is still open inside it.
    #[inline(always)]
    pub fn leave(&mut self, region: RegionId) {
        self.enter_or_leave(false, region);
    }

    /// Begins or ends a region without branching on which. A processor cannot predict that.
    #[inline(always)]
    pub fn enter_or_leave(&mut self, is_enter: bool, region: RegionId) {
        if self.open.step(is_enter, region) {
            self.push(if is_enter { EventKind::Enter(region) } else { EventKind::Leave(region) });
        } else {
            self.leave_misnested(region);
        }
    }

    /// Adds the value of a counter.
    #[inline]
    pub fn reading(&mut self, counter: CounterId, value: f64) {
        self.push(EventKind::Reading(self.batch.readings.len() as u32));
        self.batch.readings.push(Reading { counter, value });
    }

    /// Adds one end of a message.
    #[inline]
    pub fn message(&mut self, message: Message) {
        self.push(EventKind::Message(self.batch.messages.len() as u32));
        self.batch.messages.push(message);
    }

    /// Adds a stage of a non-blocking operation.
    #[inline]
    pub fn request(&mut self, request: Request) {
        self.push(EventKind::Request(self.batch.requests.len() as u32));
        self.batch.requests.push(request);
    }

    /// Marks the open region as part of a collective.
    #[inline]
    pub fn collective(&mut self, collective: Collective) {
        self.push(EventKind::Collective(self.batch.collectives.len() as u32));
        self.batch.collectives.push(collective);
    }

    /// Marks the region that was just entered as an end of an arrow.
    #[inline]
    pub fn link(&mut self, link: Link) {
        self.push(EventKind::Link(self.batch.links.len() as u32));
        self.batch.links.push(link);
    }

    /// Adds something that took no time.
    #[inline]
    pub fn instant(&mut self, name: RegionId) {
        self.push(EventKind::Instant(name));
    }

    /// Adds an argument to the enter or instant before it.
    pub fn attribute(&mut self, name: &str, value: Value<'_>) {
        let index = self.batch.add_attribute(name, value);
        self.push(EventKind::Attribute(index));
    }

    /// Reports damage at a place in the input, such as a file and position.
    pub fn problem(&mut self, kind: ProblemKind, place: impl FnOnce() -> String) {
        self.problems.add(kind, place);
    }

    /// Reports damage that an earlier reading of this location met.
    pub fn stored_problems(&mut self, problems: Problems) {
        self.problems.append(problems);
    }

    /// Reports damage at the current time, unless that is outside the selection.
    #[cold]
    pub fn problem_here(&mut self, kind: ProblemKind, what: impl FnOnce() -> String) {
        if !matches!(self.phase, Phase::Within) {
            return;
        }
        let (location, seconds) = (&self.definitions[self.location], self.now as f64 / 1e9);
        self.problems.add(kind, || match location.rank {
            Some(rank) => format!("{} on rank {rank} ({}) at {seconds:.6} s", what(), location.name),
            None => format!("{} on {} at {seconds:.6} s", what(), location.name),
        });
    }

    /// Ends all open regions now and reports each. A cursor calls this where input was lost, so that
    /// the gap is charged to none of them.
    pub fn end_open_regions(&mut self) {
        self.end_regions_above(0, ENTER_WITHOUT_LEAVE);
    }

    #[inline(always)]
    fn push(&mut self, kind: EventKind) {
        self.batch.events.push(Event { time: self.now, kind });
    }

    #[cold]
    fn leave_misnested(&mut self, region: RegionId) {
        if let Some(skipped) =
            self.open.as_slice().iter().rev().take(MAX_SKIPPED_ENTERS).position(|&open| open == region)
        {
            if !self.reorder_simultaneous_enters(skipped) {
                self.end_regions_above(self.open.as_slice().len() - skipped, MISNESTED_LEAVE);
            }
            return self.leave(region);
        }
        match self.ended_early.get_mut(&region) {
            Some(count @ 1..) => *count -= 1,
            _ => self.region_problem(LEAVE_WITHOUT_ENTER, region),
        }
    }

    /// A writer that sorts events by time alone can put a call before its caller, if both begin in one tick.
    /// This moves a region inside the `callers` that are open above it, if all began so and are still in the batch.
    fn reorder_simultaneous_enters(&mut self, callers: usize) -> bool {
        let mut leaves = 0;
        let is_open_enter = |event: &Event| {
            leaves += i64::from(matches!(event.kind, EventKind::Leave(_)));
            leaves -= i64::from(matches!(event.kind, EventKind::Enter(_)));
            leaves < 0
        };
        let last = self.batch.events.iter().rposition(is_open_enter);
        let Some(first) = last.and_then(|last| last.checked_sub(callers)) else { return false };
        let enters = &mut self.batch.events[first..=first + callers];
        if !enters
            .iter()
            .all(|event| event.time == enters[0].time && matches!(event.kind, EventKind::Enter(_)))
        {
            return false;
        }
        enters.rotate_left(1);
        self.open.move_to_top(callers);
        true
    }

    fn end_regions_above(&mut self, depth: usize, kind: ProblemKind) {
        for region in self.open.split_off(depth).into_iter().rev() {
            // A tracer's own region may outlast the program's, as EZTrace's finalisation does.
            if kind != MISNESTED_LEAVE || self.definitions[region].role != Role::Idle {
                self.region_problem(kind, region);
            }
            *self.ended_early.entry(region).or_default() += 1;
            self.push(EventKind::Leave(region));
        }
    }

    fn region_problem(&mut self, kind: ProblemKind, region: RegionId) {
        let definitions = self.definitions;
        self.problem_here(kind, || format!("`{}`", definitions[region].name));
    }

    #[cold]
    fn seek_with_checks(&mut self, time: i64) {
        if time < self.now {
            let step = self.now.abs_diff(time);
            return self.problem_here(TIME_GOES_BACKWARDS, || format!("by {step} ns"));
        }
        let (start, end) = (*self.window.start(), *self.window.end());
        let mut is_covered = true;
        if matches!(self.phase, Phase::Before) {
            is_covered = time <= end || !self.open.as_slice().is_empty();
            self.first = if self.open.as_slice().is_empty() { time } else { start };
            self.batch.clear();
            let reopened = self
                .open
                .as_slice()
                .iter()
                .map(|&region| Event { time: start, kind: EventKind::Enter(region) });
            self.batch.events.extend(reopened);
            (self.phase, self.phase_end, self.records) = (Phase::Within, end, 0);
        }
        if time > end {
            let closed = self
                .open
                .as_slice()
                .iter()
                .rev()
                .map(|&region| Event { time: end, kind: EventKind::Leave(region) });
            self.batch.events.extend(closed);
            self.phase = Phase::Past { events: self.batch.events.len(), records: self.records, is_covered };
            self.phase_end = i64::MAX;
        }
        self.now = time;
    }

    pub(crate) fn end_location(&mut self) {
        self.left_open = self.open.as_slice().len();
        self.end_open_regions();
    }

    pub(crate) fn is_past_window(&self) -> bool {
        matches!(self.phase, Phase::Past { .. })
    }

    /// Hands the events within the window to `consume`, and empties the batch.
    pub(crate) fn drain(&mut self, consume: impl FnOnce(&Batch)) {
        match self.phase {
            Phase::Before => {}
            Phase::Within => {
                // The latest enters may yet turn out to be in the wrong order, so they go with the next batch.
                let is_latest =
                    |event: &&Event| event.time == self.now && matches!(event.kind, EventKind::Enter(_));
                let count =
                    self.batch.events.iter().rev().take(MAX_HELD_ENTERS).take_while(is_latest).count();
                self.held.extend(self.batch.events.drain(self.batch.events.len() - count..));
                consume(&self.batch);
                self.batch.clear();
                return self.batch.events.append(&mut self.held);
            }
            Phase::Past { events, .. } => {
                self.batch.truncate(events);
                consume(&self.batch);
            }
        }
        self.batch.clear();
    }

    pub(crate) fn finish(self) -> (LocationCoverage, Problems) {
        let (records, span) = match self.phase {
            Phase::Before => (0, None),
            Phase::Within => (self.records, Some((self.first, self.now))),
            Phase::Past { records, is_covered, .. } => {
                (records, is_covered.then_some((self.first, *self.window.end())))
            }
        };
        (
            LocationCoverage { location: self.location, records, span, left_open: self.left_open },
            self.problems,
        )
    }
}
