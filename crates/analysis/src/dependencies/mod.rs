//! Who depends on whom. Waits, their causes, the critical path and replay all read this one graph.
//!
//! | Term | Meaning |
//! | --- | --- |
//! | Track | The calls of one location, and its work between them |
//! | Call | A stretch in which a location meets others: a receive, a collective, a lock, a stream's idle gap |
//! | Point | The beginning of a call, which is all that another call can wait for |
//! | Tie | What one call needs before it can end: a message's other end, a meeting, or a point of its own rank |
//! | Meeting | One instance of a collective. A series is the meetings of one kind in one group. |
//! | Wait state | The part of a call that passed before what it needed was there |
//!
//! One read records the tracks. Matching is then only counting: the n-th send of a channel belongs to its n-th
//! receive. So ranks are handled in parallel, and the result depends on no clock. Clocks are brought into line
//! afterwards, and the wait states are measured with them.

mod backward;
mod clocks;
mod event_waits;
mod local;
mod matching;
mod meetings;
mod messages;
mod needs;
mod operations;
mod paths;
mod pending;
mod plan;
mod problems;
mod record;
mod record_pass;
mod skew;
mod states;
mod stretches;
mod transfers;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use bytemuck::{CheckedBitPattern, NoUninit};
use proftool_trace::{Definitions, Error, LocationId, PathId, Problems, Source};

use crate::column::{Column, Shelf};
pub(crate) use clocks::Clock;
pub(crate) use meetings::{MeetingId, Pattern};
pub(crate) use needs::Need;
pub(crate) use paths::{Callers, Paths};
pub(crate) use plan::RankIndex;
pub(crate) use problems::UNMATCHED_COLLECTIVES;
pub(crate) use record::Recording;
pub(crate) use record_pass::RecordPass;
pub(crate) use states::{WaitKind, WaitState};
pub(crate) use stretches::{PathFacts, PathSums, Segment, overlap_ns};

/// In place of an index.
pub(crate) const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Default, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub(crate) struct Call {
    pub(crate) enter: i64,
    pub(crate) leave: i64,
    path: u32,
    /// Where the work before it ends in [`Track::work`]. It begins where that of the call before ends.
    work_end: u32,
}

/// Time on one call path between two calls. Only shares are taken of it, so it need not be exact.
#[derive(Clone, Copy, Default, NoUninit, CheckedBitPattern)]
#[repr(C)]
struct Work {
    path: u32,
    ns: f32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub(crate) struct Point {
    /// A position in [`Graph::tracks`].
    pub(crate) track: u32,
    pub(crate) call: u32,
}

/// A point with its time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub(crate) struct Arrival {
    pub(crate) time: i64,
    pub(crate) point: Point,
}

#[derive(Clone, Copy, Default, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub(crate) struct Tie {
    pub(crate) call: u32,
    kind: TieKind,
    /// A seat or a track. It is [`NONE`] for a message with no other end.
    target: u32,
    /// The position of the part or the call there.
    position: u32,
    /// When a message's other end was posted, on its own clock. It saves a look at a far track.
    time: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, NoUninit, CheckedBitPattern)]
#[repr(u32)]
enum TieKind {
    #[default]
    Send,
    Receive,
    /// A call that looked for the message before it was received.
    Probe,
    /// A blocking collective.
    Part,
    /// The start and the end of one that does not block.
    PartPosted,
    PartCompleted,
    Lock,
    Fork,
    HandOff,
    Launch,
    Stream,
    Device,
}

pub(crate) struct Track<'a> {
    pub(crate) location: LocationId,
    pub(crate) rank: RankIndex,
    /// On its own clock. There is at least one, and the last marks the end of the location.
    calls: Column<'a, Call>,
    work: Column<'a, Work>,
    /// In the order of their calls, as are the wait states.
    pub(crate) ties: Column<'a, Tie>,
    pub(crate) waits: Column<'a, WaitState>,
    /// Only where Python's frames were recorded beside a device.
    forwards: Option<Box<Column<'a, backward::Forward>>>,
    pub(crate) facts: record::Facts,
    pub(crate) clock: Clock,
}

pub(crate) struct Graph<'a> {
    pub(crate) definitions: &'a Definitions,
    pub(crate) shelf: &'a Shelf<'a>,
    /// The threads and streams that belong to a rank, with those of one rank together.
    pub(crate) tracks: Vec<Track<'a>>,
    pub(crate) paths: Paths,
    path_facts: Vec<PathFacts>,
    pub(crate) plan: plan::Plan,
    /// For each rank.
    matched: Vec<matching::Matched<'a>>,
    pub(crate) meetings: meetings::Meetings<'a>,
    /// Whether the trace is of a single training step. A rank that begins it late may then be late in every step, so
    /// that is not put down to start-up.
    pub(crate) is_one_step: bool,
    /// Whether so many effects come before their causes that a replay would predict nothing real.
    pub(crate) is_disordered: bool,
    source: &'a dyn Source,
}

impl Call {
    #[inline]
    pub(crate) fn path(&self) -> PathId {
        PathId::from_index(self.path as usize)
    }
}

impl Tie {
    pub(crate) fn is_to_meeting(self) -> bool {
        matches!(self.kind, TieKind::Part | TieKind::PartPosted | TieKind::PartCompleted)
    }
}

impl Work {
    #[inline]
    fn path(&self) -> PathId {
        PathId::from_index(self.path as usize)
    }
}

impl Track<'_> {
    /// With corrected times, as all times are from here on.
    #[inline(always)]
    pub(crate) fn call(&self, index: u32) -> Call {
        self.corrected(self.calls.get(index as usize))
    }

    #[inline]
    pub(crate) fn calls(&self) -> impl Iterator<Item = Call> {
        self.calls.iter().map(|call| self.corrected(call))
    }

    #[inline(always)]
    fn corrected(&self, call: Call) -> Call {
        Call { enter: self.clock.correct(call.enter), leave: self.clock.correct(call.leave), ..call }
    }

    pub(crate) fn call_count(&self) -> u32 {
        self.calls.len() as u32
    }

    pub(crate) fn span(&self) -> RangeInclusive<i64> {
        self.clock.correct(self.facts.first)..=self.clock.correct(self.facts.last)
    }
}

impl<'a> Graph<'a> {
    /// Matches what was recorded, brings the clocks into line and measures the wait states.
    pub(crate) fn new(
        source: &'a dyn Source,
        shelf: &'a Shelf<'a>,
        paths: Paths,
        mut recordings: Vec<Recording<'a>>,
        problems: &mut Problems,
    ) -> Result<Self, Error> {
        shelf.check()?;
        let definitions = source.definitions();
        recordings.sort_by_key(|recording| definitions[recording.location].rank);
        let plan = plan::Plan::new(definitions, &mut recordings);
        let (tracks, matched) = matching::match_ranks(&plan, shelf, recordings);
        let steps = &definitions.steps;
        let is_one_step =
            steps.first().is_some_and(|first| steps.iter().all(|step| step.number == first.number));
        let mut graph = Self {
            definitions,
            shelf,
            tracks,
            paths,
            path_facts: Vec::new(),
            plan,
            matched,
            meetings: Default::default(),
            is_one_step,
            is_disordered: false,
            source,
        };
        graph.describe_paths();
        graph.check()?;
        let disorder = skew::align(&mut graph)?;
        graph.is_disordered = problems::impossible_order(&graph, &disorder).is_grave;
        problems::report(&graph, &disorder, problems);
        Ok(graph)
    }

    /// Fails if the temporary file did, or if the caller has lost interest.
    pub(crate) fn check(&self) -> Result<(), Error> {
        self.shelf.check().and_then(|()| self.source.check_cancelled())
    }

    #[inline]
    pub(crate) fn track(&self, index: u32) -> &Track<'a> {
        &self.tracks[index as usize]
    }

    pub(crate) fn tracks_of(&self, rank: RankIndex) -> &[Track<'a>] {
        &self.tracks[self.plan.ranks[rank as usize].tracks.clone()]
    }

    pub(crate) fn matched_messages(&self) -> u64 {
        self.matched.iter().map(|rank| rank.messages.matched).sum()
    }

    /// How many ranks a rank receives messages from.
    pub(crate) fn sender_count(&self, rank: RankIndex) -> usize {
        self.matched[rank as usize].messages.senders
    }

    /// When a rank has started up: at the end of `MPI_Init`, or else at its first event.
    #[inline]
    pub(crate) fn ready_time(&self, rank: RankIndex) -> Option<i64> {
        Some(self.tracks_of(rank).first()?.clock.correct(self.plan.ranks[rank as usize].ready))
    }

    /// When a rank begins to shut down, or else its last event.
    pub(crate) fn done_time(&self, rank: RankIndex) -> Option<i64> {
        Some(self.tracks_of(rank).first()?.clock.correct(self.plan.ranks[rank as usize].done))
    }

    /// By world rank, what is added to each clock that is corrected. With drift that depends on the `time`.
    pub(crate) fn clock_offsets(&self, time: Option<i64>) -> BTreeMap<u32, i64> {
        let Some(time) = time else { return BTreeMap::new() };
        let offset = |track: &Track<'_>| {
            (self.plan.ranks[track.rank as usize].number, time.saturating_sub(track.clock.own(time)))
        };
        self.tracks.iter().map(offset).filter(|&(_, offset)| offset != 0).collect()
    }

    /// What lies between start-up and shut-down: from when the last rank is ready until the last is done.
    pub(crate) fn run(&self) -> Option<RangeInclusive<i64>> {
        let ranks = || 0..self.plan.ranks.len() as RankIndex;
        let ready = || ranks().filter_map(|rank| self.ready_time(rank));
        let done = || ranks().filter_map(|rank| self.done_time(rank));
        // Processes that come and go have no common start.
        let are_together =
            self.definitions.has_peer_ranks && !self.is_one_step && ready().max()? < done().min()?;
        Some(if are_together { ready().max()? } else { ready().min()? }..=done().max()?)
    }

    /// The tracks whose end is the end of the work. A thread that only polls or serves a team can outlast it.
    pub(crate) fn closing_tracks(&self) -> Vec<u32> {
        let all = || 0..self.tracks.len() as u32;
        let leads = |&index: &u32| self.track(index).facts.has_worked && !self.track(index).facts.is_worker;
        Some(Vec::from_iter(all().filter(leads)))
            .filter(|tracks| !tracks.is_empty())
            .unwrap_or_else(|| all().collect())
    }

    #[inline(always)]
    fn corrected(&self, arrival: Arrival) -> Arrival {
        Arrival { time: self.track(arrival.point.track).clock.correct(arrival.time), ..arrival }
    }
}
