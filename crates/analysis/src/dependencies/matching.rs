//! Ties each rank's calls to the messages, the collectives and the calls of its own that they need.

use std::ops::Range;

use bytemuck::{CheckedBitPattern, NoUninit};
use rayon::prelude::*;

use super::backward::FlowStarts;
use super::messages::{self, Layout, Partners, Tally};
use super::plan::{Plan, RankIndex};
use super::record::Recording;
use super::{Arrival, Clock, Point, Tie, TieKind, Track, local};
use crate::column::{Column, Shelf};

/// Small ranks are matched together, up to about this many ends of messages.
const ENDS_PER_BATCH: usize = 1 << 18;
/// The most that an end takes while it is matched, which is when each has a channel of its own.
const BYTES_PER_END: usize = 128;
/// So much is matched side by side however small the budget is.
const MIN_BYTES_AT_ONCE: usize = 64 << 20;

/// What is kept of one rank's matching.
pub(super) struct Matched<'a> {
    /// By seat and position. Times are on the rank's own clock.
    pub(super) parts: Column<'a, Part>,
    pub(super) messages: Tally,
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
) -> (Vec<Track<'a>>, Vec<Matched<'a>>) {
    let ends = Vec::from_iter(plan.ranks.iter().map(|rank| {
        recordings[rank.tracks.clone()].iter().map(|it| it.operations.messages.len()).sum::<usize>()
    }));
    let batches = cut(&ends, ENDS_PER_BATCH);
    let batch_ends = Vec::from_iter(batches.iter().map(|ranks| ends[ranks.clone()].iter().sum()));
    let waves = cut(&batch_ends, shelf.budget().max(MIN_BYTES_AT_ONCE) / BYTES_PER_END);

    let mut layouts = Vec::with_capacity(plan.ranks.len());
    for wave in &waves {
        let ranks = &plan.ranks[batches[wave.start].start..batches[wave.end - 1].end];
        layouts.par_extend(
            ranks
                .par_iter()
                .map(|rank| Layout::new(shelf, rank.tracks.start as u32, &recordings[rank.tracks.clone()])),
        );
    }
    let mut recordings = recordings.into_iter();
    let mut by_rank =
        plan.ranks.iter().map(|rank| Vec::from_iter(recordings.by_ref().take(rank.tracks.len())));
    let mut matched = Vec::with_capacity(plan.ranks.len());
    for wave in waves {
        let with_recordings =
            |ranks: &Range<usize>| (ranks.clone(), Vec::from_iter(by_rank.by_ref().take(ranks.len())));
        let wave = Vec::from_iter(batches[wave].iter().map(with_recordings));
        matched.par_extend(wave.into_par_iter().flat_map(|(ranks, recordings)| {
            let partners = messages::find_partners(plan, &layouts, ranks.clone());
            (ranks, partners, recordings).into_par_iter().map(|(rank, partners, recordings)| {
                match_rank(plan, shelf, &layouts[rank], rank as RankIndex, partners, recordings)
            })
        }));
    }
    let (tracks, matched): (Vec<_>, _) = matched.into_iter().unzip();
    (tracks.into_iter().flatten().collect(), matched)
}

/// Cuts a list into stretches whose sizes add up to `most` or less. An item that is larger stands alone.
fn cut(sizes: &[usize], most: usize) -> Vec<Range<usize>> {
    let (mut stretches, mut sum) = (Vec::<Range<usize>>::new(), 0);
    for (index, size) in sizes.iter().enumerate() {
        match stretches.last_mut().filter(|_| sum + size <= most) {
            Some(last) => (last.end, sum) = (index + 1, sum + size),
            None => {
                stretches.push(index..index + 1);
                sum = *size;
            }
        }
    }
    stretches
}

fn match_rank<'a>(
    plan: &Plan,
    shelf: &'a Shelf<'a>,
    layout: &Layout<'_>,
    rank: RankIndex,
    partners: Partners,
    recordings: Vec<Recording<'a>>,
) -> (Vec<Track<'a>>, Matched<'a>) {
    let first_track = plan.ranks[rank as usize].tracks.start as u32;
    let messages = partners.tally(layout, plan.ranks[rank as usize].number);
    let mut ties = partners.ties(layout, &recordings);
    drop(partners);
    let parts = Column::of(shelf, &seat_parts(plan, first_track, &recordings, &mut ties));
    local::add_ties(&recordings, first_track, &mut ties);
    let flow_starts = FlowStarts::new(&recordings);
    let track = |(recording, mut ties): (Recording<'a>, Vec<Tie>)| {
        ties.sort_by_key(|tie| tie.call);
        let Recording { location, calls, work, facts, flows, .. } = recording;
        let forwards = flows.map(|flows| flow_starts.forwards(shelf, &flows).into());
        let (ties, waits) = (Column::of(shelf, &ties), Column::new(shelf));
        Track { location, rank, calls, work, ties, waits, forwards, facts, clock: Clock::default() }
    };
    (recordings.into_iter().zip(ties).map(track).collect(), Matched { parts, messages })
}

/// Puts a rank's parts in the order of their seats, and then of posting, which is the order in which they match.
fn seat_parts(
    plan: &Plan,
    first_track: u32,
    recordings: &[Recording<'_>],
    ties: &mut [Vec<Tie>],
) -> Vec<Part> {
    let mut parts = Vec::new();
    for (track, recording) in (first_track..).zip(recordings) {
        parts.extend(recording.operations.collectives.iter().map(|own| {
            let (time, point) =
                (recording.calls.get(own.posted as usize).enter, Point { track, call: own.posted });
            let (leave, arrival) =
                (recording.calls.get(own.completed as usize).leave, Arrival { time, point });
            let part = Part {
                arrival,
                leave,
                key: own.key,
                bytes: own.bytes,
                root: own.root,
                completed: own.completed,
            };
            (plan.seats_of_routes[track as usize][own.route as usize], part)
        }));
    }
    parts.sort_by_key(|(seat, part)| (*seat, part.arrival.time, part.arrival.point));
    for (index, &(seat, Part { arrival: Arrival { point, .. }, completed, .. })) in (0..).zip(&parts) {
        let position = index - plan.seats[seat as usize].parts.start;
        let tie = |call, kind| Tie { call, kind, target: seat, position, time: 0 };
        let ties = &mut ties[(point.track - first_track) as usize];
        match point.call == completed {
            true => ties.push(tie(completed, TieKind::Part)),
            false => {
                ties.extend([tie(point.call, TieKind::PartPosted), tie(completed, TieKind::PartCompleted)])
            }
        }
    }
    parts.into_iter().map(|(_, part)| part).collect()
}
