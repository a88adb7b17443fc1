//! Puts events that come in any order into time order, within a budget of memory.
//!
//! ```text
//! file 0 -> Store --seal--> Part \
//! file 1 -> Store --seal--> Part  +--> Run::join -> a Source
//! file 2 -> Store --seal--> Part /
//! ```
//!
//! 1. Make one [`Budget`] for the run, and from it a [`Store`] for each file or rank. Stores can be
//!    filled side by side.
//! 2. Add tracks, regions, counters and groups, then the spans and points that refer to them. Ids
//!    hold for one store. Times are nanoseconds on the input's clock. What an id refers to can be
//!    changed until the store is sealed, for inputs that reveal it late.
//! 3. [Seal](Store::seal) each store as soon as it is full, which frees its share of the budget.
//! 4. [Join](Run::join) the parts, and set what else is known in [`Run::definitions`].
//!
//! Messages, requests and collectives are points, and belong to the innermost span at their time. An input
//! that knows the order of events with one time says so with a [`Turn`].
//!
//! Add everything, wanted or not: the store drops the side tables that no pass wants, and still counts
//! their records. Ask [`Store::wants`] only to save the work of preparing them.

mod cut_files;
mod frames;
mod lanes;
mod launches;
mod layout;
mod named;
mod pairs;
mod record;
mod run;
mod seal;
mod settle;
mod sorter;
mod stream_order;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use proftool_trace::{
    Collective, Counter, CounterId, Group, GroupId, Link, Location, Message, Problems, Region, RegionId,
    RegionKind, Request, Step, Value, Wants,
};
use rustc_hash::FxHashMap;

pub(crate) use named::Meaning;
use record::{Extra, Head, What};
pub(crate) use run::{EARLIEST_EPOCH_NS, Run};
pub(crate) use seal::Part;
pub(crate) use settle::{Settlement, StatedGroup, settle};
pub(crate) use sorter::Budget;
use sorter::Sorter;

use crate::meaning::region_name;

/// Identifies a [`Track`] of one store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TrackId(u32);

/// A thread, stream or meter of the input. It becomes one location, one more for each extra lane, or
/// none if it stays empty and is not to be kept.
#[derive(Clone, Debug)]
pub(crate) struct Track {
    pub(crate) location: Location,
    pub(crate) nesting: Nesting,
    /// For a thread that is known to exist, and to have done nothing.
    pub(crate) is_kept_if_empty: bool,
}

/// The place of a span or a point among those of its track that start at the same time.
///
/// Without one, longer spans come first and points last, each inside the one before. So a point at the
/// time when one call ends and the next begins is taken to be in the next.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Turn {
    /// Those with a turn come after those without, in the order of these numbers.
    pub(crate) number: u16,
    /// The spans that are open around it. Deeper ones that end at this time have ended before it.
    pub(crate) depth: u32,
}

/// What it means that one span of a track lies within another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Nesting {
    /// It is a call. A frame that crosses another span is cut. Other spans that overlap in part move to
    /// extra lanes, and are reported.
    Calls,
    /// Nothing, as of kernels. All spans that overlap move to extra lanes, and are noted.
    Flat,
    /// As `Flat`, but overlap is normal and not reported, and spans with a `depth` are calls.
    Concurrent,
}

/// A stretch of time in a region. Build it as `Span { links, ..Span::new(region, start, end) }`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span<'a> {
    pub(crate) region: RegionId,
    pub(crate) start: i64,
    /// An end before the start is taken as the start.
    pub(crate) end: i64,
    /// Of spans with the same times, that of less depth is outside, and else the one added first.
    pub(crate) depth: u16,
    /// Replaces `depth`. A span that is added as a beginning and an end has none.
    pub(crate) turn: Option<Turn>,
    /// The collective that this span takes part in.
    pub(crate) collective: Option<Collective>,
    /// The collective that this host span asks for. It completes the `collective` of the device work
    /// launched inside it, where that has neither a size nor a named group.
    pub(crate) requests: Option<Collective>,
    /// The send or the receive that its `collective` or its request is. The communicator is the index of the
    /// group, and the peer is as the input states it. [Settling](settle()) makes a message of it.
    pub(crate) transfer: Option<Message>,
    /// Give launches and executions even if links are not wanted: the ends of steps depend on them.
    pub(crate) links: &'a [Link],
    pub(crate) attributes: &'a [(&'a str, Value<'a>)],
}

impl Span<'_> {
    pub(crate) fn new(region: RegionId, start: i64, end: i64) -> Self {
        Self {
            region,
            start,
            end,
            depth: 0,
            turn: None,
            collective: None,
            requests: None,
            transfer: None,
            links: &[],
            attributes: &[],
        }
    }
}

/// The events of one file or rank, in any order. Each call that adds one counts one record.
pub(crate) struct Store {
    /// What was wrong with the input.
    pub(crate) problems: Problems,
    /// The steps, on the input's clock. Sealing extends each over the device work launched in it.
    pub(crate) steps: Vec<Step>,
    /// Steps that take in their device work already, and stay as they are.
    pub(crate) settled_steps: Vec<Step>,
    /// Each with its rank, on the input's clock.
    pub(crate) event_waits: Vec<(u32, proftool_trace::EventWait)>,
    pub(crate) recording_advice: Option<String>,
    /// What is added to every time of this store to put it on the clock of the others.
    pub(crate) offset_ns: i64,
    /// Records that have no time, such as metadata. They count for the first location.
    pub(crate) untimed_records: u64,
    /// Whether the events that start at exactly 0 lack a time, and are only to be counted.
    pub(crate) is_zero_untimed: bool,
    budget: Arc<Budget>,
    sorter: Sorter,
    /// Beginnings and ends that are not yet spans.
    halves: Sorter,
    tracks: Vec<Track>,
    regions: Vec<Region>,
    region_ids: FxHashMap<String, RegionId>,
    counters: Vec<Counter>,
    groups: Vec<Group>,
    group_ids: FxHashMap<(String, Vec<u32>), GroupId>,
    group_numbers: FxHashMap<GroupId, u64>,
}

impl Store {
    pub(crate) fn new(budget: &Arc<Budget>) -> Self {
        Self {
            problems: Problems::default(),
            steps: Vec::new(),
            settled_steps: Vec::new(),
            event_waits: Vec::new(),
            recording_advice: None,
            offset_ns: 0,
            untimed_records: 0,
            is_zero_untimed: false,
            budget: Arc::clone(budget),
            sorter: Sorter::new(budget),
            halves: Sorter::new(budget),
            tracks: Vec::new(),
            regions: Vec::new(),
            region_ids: FxHashMap::default(),
            counters: Vec::new(),
            groups: Vec::new(),
            group_ids: FxHashMap::default(),
            group_numbers: FxHashMap::default(),
        }
    }

    /// Forgets all that was added.
    pub(crate) fn clear(&mut self) {
        *self = Self::new(&self.budget);
    }

    /// What tells the reader of this store's input to stop.
    pub(crate) fn cancellation(&self) -> proftool_trace::Cancellation {
        self.budget.cancellation.clone()
    }

    /// Whether these side tables are kept.
    pub(crate) fn wants(&self, wants: Wants) -> bool {
        self.budget.wants.contains(wants)
    }

    /// Whether the user says that spans of this name communicate.
    pub(crate) fn is_named_as_communication(&self, name: &str) -> bool {
        self.budget.communication.matches(name)
    }

    /// Adds a track. Tracks are never merged, so the caller keeps the id.
    pub(crate) fn add_track(&mut self, location: Location, nesting: Nesting) -> TrackId {
        self.tracks.push(Track { location, nesting, is_kept_if_empty: false });
        TrackId(self.tracks.len() as u32 - 1)
    }

    pub(crate) fn track_mut(&mut self, track: TrackId) -> &mut Track {
        &mut self.tracks[track.0 as usize]
    }

    /// The region that spans of this name [count for](region_name).
    pub(crate) fn region(&mut self, name: &str, kind: RegionKind) -> RegionId {
        if let Some(&id) = self.region_ids.get(name) {
            return self.with_kind(id, kind);
        }
        let id = self.region_named(&region_name(name), kind);
        self.region_ids.insert(name.to_owned(), id);
        id
    }

    /// The region of exactly this name.
    pub(crate) fn region_named(&mut self, name: &str, kind: RegionKind) -> RegionId {
        if let Some(&id) = self.region_ids.get(name) {
            return self.with_kind(id, kind);
        }
        let id = RegionId::from_index(self.regions.len());
        self.regions.push(Region::new(name, kind));
        self.region_ids.insert(name.to_owned(), id);
        id
    }

    /// A region keeps its first kind, except that an annotation yields to any other.
    fn with_kind(&mut self, id: RegionId, kind: RegionKind) -> RegionId {
        let region = self.region_mut(id);
        if region.kind == RegionKind::Annotation {
            region.kind = kind;
        }
        id
    }

    pub(crate) fn region_mut(&mut self, region: RegionId) -> &mut Region {
        &mut self.regions[region.index()]
    }

    /// Adds a counter. Joining merges those of one name and unit.
    pub(crate) fn add_counter(&mut self, counter: Counter) -> CounterId {
        self.counters.push(counter);
        CounterId::from_index(self.counters.len() - 1)
    }

    /// The group of this name and these ranks. Joining merges groups by the same two.
    pub(crate) fn group(&mut self, group: Group) -> GroupId {
        *self.group_ids.entry((group.name.clone(), group.ranks.clone())).or_insert_with(|| {
            self.groups.push(group);
            GroupId::from_index(self.groups.len() - 1)
        })
    }

    /// Adds a group that the input tells from others by a number, as two communicators can have the same
    /// name and ranks. Joining merges groups by all three.
    pub(crate) fn numbered_group(&mut self, number: u64, group: Group) -> GroupId {
        let id = GroupId::from_index(self.groups.len());
        self.groups.push(group);
        self.group_numbers.insert(id, number);
        id
    }

    /// The groups, indexed by [`GroupId::index`].
    pub(crate) fn groups_mut(&mut self) -> &mut [Group] {
        &mut self.groups
    }

    #[inline]
    pub(crate) fn span(&mut self, track: TrackId, span: &Span<'_>) {
        let Span { start, depth, .. } = *span;
        let (id, end) = (span.region.index() as u32, span.end.max(start));
        let head = Head { start, end, id, depth, what: What::Span, has_turn: false }.with_turn(span.turn);
        let wants = self.budget.wants;
        self.sorter.push(track.0, head, |extras| {
            span.turn.into_iter().for_each(|turn| Extra::Depth(turn.depth).write(extras));
            write_extras(span, wants, extras);
        });
    }

    /// Adds a span that is no record of the input, such as a frame of the call stack that a record has.
    pub(crate) fn implied_span(
        &mut self,
        track: TrackId,
        &Span { region, start, end, depth, .. }: &Span<'_>,
    ) {
        let (id, end) = (region.index() as u32, end.max(start));
        self.sorter.push(
            track.0,
            Head { start, end, id, depth, what: What::Implied, has_turn: false },
            |_| {},
        );
    }

    /// Adds one end of a message.
    pub(crate) fn message(&mut self, track: TrackId, time: i64, turn: Option<Turn>, message: Message) {
        self.communication(track, time, turn, Extra::Message(message));
    }

    /// Adds a stage of a non-blocking operation.
    pub(crate) fn request(&mut self, track: TrackId, time: i64, turn: Option<Turn>, request: Request) {
        self.communication(track, time, turn, Extra::Request(request));
    }

    /// Adds a part in a collective that the input gives apart from its span, as when a request completes.
    pub(crate) fn collective(
        &mut self,
        track: TrackId,
        time: i64,
        turn: Option<Turn>,
        collective: Collective,
    ) {
        self.communication(track, time, turn, Extra::Collective(collective));
    }

    fn communication(&mut self, track: TrackId, time: i64, turn: Option<Turn>, extra: Extra<'_>) {
        if !self.wants(Wants::MESSAGES) {
            return self.count(track, time);
        }
        self.sorter.push(track.0, Head::point(time, What::Communication, 0).with_turn(turn), |extras| {
            turn.into_iter().for_each(|turn| Extra::Depth(turn.depth).write(extras));
            extra.write(extras);
        });
    }

    /// Adds something that took no time.
    pub(crate) fn instant(
        &mut self,
        track: TrackId,
        time: i64,
        name: RegionId,
        attributes: &[(&str, Value<'_>)],
    ) {
        if !self.wants(Wants::DETAILS) {
            return self.count(track, time);
        }
        self.sorter.push(track.0, Head::point(time, What::Instant, name.index() as u32), |extras| {
            attributes.iter().for_each(|&(name, value)| Extra::Attribute(name, value).write(extras));
        });
    }

    /// Adds the values that one record gives for counters.
    pub(crate) fn readings(&mut self, track: TrackId, time: i64, readings: &[(CounterId, f64)]) {
        let readings = if self.wants(Wants::READINGS) { readings } else { &[] };
        self.sorter.push(track.0, Head::point(time, What::Point, 0), |extras| {
            readings.iter().for_each(|&(counter, value)| Extra::Reading(counter, value).write(extras));
        });
    }

    /// Adds an end of an arrow to the innermost span that is open at `time`. If none is, a
    /// [`Link::FlowEnd`] goes to the next span, and any other link is only counted.
    pub(crate) fn link(&mut self, track: TrackId, time: i64, link: Link) {
        self.sorter.push(track.0, Head::point(time, What::Link, 0), |extras| Extra::Link(link).write(extras));
    }

    /// Counts a record that adds nothing, such as the second half of a span.
    #[inline]
    pub(crate) fn count(&mut self, track: TrackId, time: i64) {
        self.sorter.push(track.0, Head::point(time, What::Point, 0), |_| {});
    }
}

#[inline]
fn write_extras(span: &Span<'_>, wants: Wants, extras: &mut Vec<u8>) {
    if wants.contains(Wants::DETAILS) {
        span.attributes.iter().for_each(|&(name, value)| Extra::Attribute(name, value).write(extras));
    }
    span.links.iter().for_each(|&link| Extra::Link(link).write(extras));
    span.requests.into_iter().for_each(|it| Extra::Requests(it).write(extras));
    if wants.contains(Wants::MESSAGES) {
        span.collective.into_iter().for_each(|it| Extra::Collective(it).write(extras));
        span.transfer.into_iter().for_each(|it| Extra::Transfer(it).write(extras));
    }
}
