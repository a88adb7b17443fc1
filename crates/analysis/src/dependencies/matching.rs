//! Numbers each rank's operations on each route in the order of posting, which is the order in which they match.
//!
//! The threads of a rank share that order. One rank's operations are in memory while this is done.

use bytemuck::{CheckedBitPattern, NoUninit};
use proftool_trace::Direction;
use rayon::prelude::*;

use super::plan::{Plan, RankIndex, Target};
use super::record::Recording;
use super::{Arrival, Clock, NONE, Point, Tie, TieKind, Track, local};
use crate::column::{Column, Shelf};

/// What other ranks can be waiting for, by route and position. Times are on the rank's own clock.
pub(super) struct Ends<'a> {
    pub(super) messages: Column<'a, Arrival>,
    pub(super) parts: Column<'a, Part>,
}

/// One member's part in a collective.
#[derive(Clone, Copy, Default, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub(super) struct Part {
    pub(super) arrival: Arrival,
    pub(super) leave: i64,
    pub(super) key: u64,
    pub(super) bytes: u64,
    /// The world rank of the root, or [`NONE`].
    pub(super) root: u32,
    /// The call in which it ended.
    pub(super) completed: u32,
}

pub(super) fn match_ranks<'a>(
    plan: &Plan,
    shelf: &'a Shelf<'a>,
    recordings: Vec<Recording<'a>>,
) -> (Vec<Track<'a>>, Vec<Ends<'a>>) {
    let mut recordings = recordings.into_iter();
    let by_rank = plan.ranks.iter().map(|rank| Vec::from_iter(recordings.by_ref().take(rank.tracks.len())));
    let matched = Vec::from_iter(by_rank).into_par_iter().enumerate();
    let (tracks, ends): (Vec<_>, _) =
        matched.map(|(rank, recordings)| match_rank(plan, shelf, rank as RankIndex, recordings)).unzip();
    (tracks.into_iter().flatten().collect(), ends)
}

/// A rank's messages or its parts in collectives, dealt out to their routes.
struct Routes<T> {
    /// Each with its number among the rank's operations.
    rows: Vec<(T, u32)>,
    /// By the start of a route, how many of its rows are there.
    filled: Vec<u32>,
}

impl<T: Copy + Default> Routes<T> {
    fn new(count: usize) -> Self {
        Self { rows: vec![Default::default(); count], filled: vec![0; count] }
    }

    #[inline]
    fn add(&mut self, start: u32, row: T, operation: u32) {
        let filled = &mut self.filled[start as usize];
        self.rows[(start + *filled) as usize] = (row, operation);
        *filled += 1;
    }

    /// Operations are recorded as they complete, which is mostly the order of posting too.
    fn sort(mut self, arrival: impl Fn(&T) -> Arrival, positions: &mut [u32]) -> Vec<T> {
        let mut start = 0;
        while let Some(&count @ 1..) = self.filled.get(start) {
            let route = &mut self.rows[start..start + count as usize];
            route.sort_by_key(|(row, _)| (arrival(row).time, arrival(row).point));
            (0..).zip(route).for_each(|(position, (_, operation))| positions[*operation as usize] = position);
            start += count as usize;
        }
        self.rows.into_iter().map(|(row, _)| row).collect()
    }
}

fn match_rank<'a>(
    plan: &Plan,
    shelf: &'a Shelf<'a>,
    rank: RankIndex,
    recordings: Vec<Recording<'a>>,
) -> (Vec<Track<'a>>, Ends<'a>) {
    let tracks = plan.ranks[rank as usize].tracks.clone();
    let (first_track, targets) = (tracks.start as u32, &plan.targets[tracks]);
    let count = |of_parts: bool| {
        let routes = targets.iter().flatten().filter(|target| matches!(target, Target::Seat(_)) == of_parts);
        routes.map(|&target| plan.stretch(target)).map(|at| (at.start + at.count) as usize).max().unwrap_or(0)
    };
    let (mut messages, mut parts) = (Routes::new(count(false)), Routes::new(count(true)));
    let mut number = 0;
    for ((track, recording), targets) in (first_track..).zip(&recordings).zip(targets) {
        for operation in recording.operations.iter() {
            let target = targets[operation.route as usize];
            let time = recording.calls.get(operation.posted as usize).enter;
            let arrival = Arrival { time, point: Point { track, call: operation.posted } };
            if let Target::Seat(_) = target {
                let (completed, key, root) = (operation.completed, operation.key, operation.probe_or_root);
                let leave = recording.calls.get(completed as usize).leave;
                parts.add(
                    plan.stretch(target).start,
                    Part { arrival, leave, key, bytes: operation.bytes, root, completed },
                    number,
                );
            } else {
                messages.add(plan.stretch(target).start, arrival, number);
            }
            number += 1;
        }
    }
    let mut positions = vec![0; number as usize];
    let messages = Column::of(shelf, &messages.sort(|&arrival| arrival, &mut positions));
    let parts = Column::of(shelf, &parts.sort(|part| part.arrival, &mut positions));

    let mut positions = positions.into_iter();
    let mut ties = Vec::from_iter(
        recordings.iter().zip(targets).map(|(at, targets)| ties_of(at, targets, &mut positions)),
    );
    local::add_ties(&recordings, first_track, &mut ties);
    let track = |(recording, mut ties): (Recording<'a>, Vec<Tie>)| {
        ties.sort_by_key(|tie| tie.call);
        let Recording { location, calls, work, facts, .. } = recording;
        let (ties, waits) = (Column::of(shelf, &ties), Column::new(shelf));
        Track { location, rank, calls, work, ties, waits, facts, clock: Clock::default() }
    };
    (recordings.into_iter().zip(ties).map(track).collect(), Ends { messages, parts })
}

fn ties_of(recording: &Recording<'_>, targets: &[Target], positions: impl Iterator<Item = u32>) -> Vec<Tie> {
    let mut ties = Vec::with_capacity(recording.operations.len());
    for (operation, position) in recording.operations.iter().zip(positions) {
        let mut tie =
            |call, kind, target| ties.extend((call != NONE).then_some(Tie { call, kind, target, position }));
        match targets[operation.route as usize] {
            Target::Channel(Direction::Send, channel) => tie(operation.completed, TieKind::Send, channel),
            Target::Channel(Direction::Receive, channel) => {
                tie(operation.probe_or_root, TieKind::Probe, channel);
                tie(operation.completed, TieKind::Receive, channel);
            }
            Target::Seat(seat) if operation.posted == operation.completed => {
                tie(operation.posted, TieKind::Part, seat)
            }
            Target::Seat(seat) => {
                tie(operation.posted, TieKind::PartPosted, seat);
                tie(operation.completed, TieKind::PartCompleted, seat);
            }
        }
    }
    ties
}
