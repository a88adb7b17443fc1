//! Finds each message's other end: the n-th send of a channel belongs to its n-th receive.
//!
//! Each rank first lays its ends out by channel, in the order of posting, which its threads share. It then looks up
//! their partners in the layouts of the other ranks. Only a few ranks' ends need be in memory for either step.

use std::iter::once_with;
use std::ops::Range;

use bytemuck::{CheckedBitPattern, NoUninit};
use proftool_trace::Problems;
use rustc_hash::FxHashMap;

use super::operations::Channel;
use super::plan::Plan;
use super::problems::UNMATCHED_MESSAGES;
use super::record::Recording;
use super::{Arrival, NONE, Point, Tie, TieKind};
use crate::column::{Column, ROWS_PER_BLOCK, Shelf};

#[derive(Clone, Copy, Default, NoUninit, CheckedBitPattern)]
#[repr(C)]
struct ChannelRow {
    channel: Channel,
    start: u32,
    count: u32,
}

/// One rank's ends of messages. Times are on its own clock.
pub(super) struct Layout<'a> {
    /// In order, with the first of each block apart, so that a search reads one block.
    channels: Column<'a, ChannelRow>,
    fences: Vec<Channel>,
    /// By channel and position.
    arrivals: Column<'a, Arrival>,
    /// For each end, as they were recorded: its channel's row, and its position in that channel.
    places: Column<'a, [u32; 2]>,
}

/// What matching found on one rank.
#[derive(Default)]
pub(crate) struct Tally {
    /// Of those that it receives.
    pub(super) matched: u64,
    /// How many ranks it receives messages from.
    pub(crate) senders: usize,
    pub(super) unmatched: Problems,
}

impl<'a> Layout<'a> {
    pub(super) fn new(shelf: &'a Shelf<'a>, first_track: u32, recordings: &[Recording<'_>]) -> Self {
        let count = recordings.iter().map(|recording| recording.operations.messages.len()).sum();
        let (mut ids, mut rows) = (FxHashMap::default(), Vec::<(ChannelRow, u32)>::new());
        let (mut places, mut posted) = (Vec::<[u32; 2]>::with_capacity(count), Vec::with_capacity(count));
        for (track, recording) in (first_track..).zip(recordings) {
            for end in recording.operations.messages.iter() {
                let id = *ids.entry(end.channel).or_insert_with(|| {
                    rows.push((ChannelRow { channel: end.channel, start: 0, count: 0 }, rows.len() as u32));
                    rows.len() as u32 - 1
                });
                let row = &mut rows[id as usize].0;
                places.push([id, row.count]);
                row.count += 1;
                let time = recording.calls.get(end.posted as usize).enter;
                posted.push(Arrival { time, point: Point { track, call: end.posted } });
            }
        }
        drop(ids);
        rows.sort_unstable_by_key(|(row, _)| row.channel);
        let (mut row_of_id, mut next) = (vec![0; rows.len()], 0);
        for (index, (row, id)) in (0..).zip(&mut rows) {
            (row_of_id[*id as usize], row.start, next) = (index, next, next + row.count);
        }
        let rows = Vec::from_iter(rows.into_iter().map(|(row, _)| row));

        let mut order = vec![0u32; count];
        for (end, [row, position]) in (0..).zip(&mut places) {
            *row = row_of_id[*row as usize];
            order[(rows[*row as usize].start + *position) as usize] = end;
        }
        // Ends are recorded as they complete, which is mostly the order of posting too.
        let when = |&end: &u32| (posted[end as usize].time, posted[end as usize].point);
        for row in &rows {
            let ends = &mut order[row.start as usize..][..row.count as usize];
            if !ends.is_sorted_by_key(when) {
                ends.sort_by_key(when);
                (0..).zip(ends).for_each(|(position, end)| places[*end as usize][1] = position);
            }
        }
        let mut arrivals = Column::new(shelf);
        order.into_iter().for_each(|end| arrivals.push(posted[end as usize]));
        Self {
            channels: Column::of(shelf, &rows),
            fences: rows.iter().step_by(ROWS_PER_BLOCK).map(|row| row.channel).collect(),
            arrivals: arrivals.sealed(),
            places: Column::of(shelf, &places),
        }
    }

    fn find(&self, channel: Channel) -> Option<ChannelRow> {
        let block = self.fences.partition_point(|&fence| fence <= channel).checked_sub(1)?;
        let (mut low, mut high) =
            (block * ROWS_PER_BLOCK, self.channels.len().min((block + 1) * ROWS_PER_BLOCK));
        while high - low > 1 {
            let middle = low.midpoint(high);
            if self.channels.get(middle).channel <= channel { low = middle } else { high = middle }
        }
        Some(self.channels.get(low)).filter(|row| row.channel == channel)
    }
}

/// The other ends of one rank's messages.
pub(super) struct Partners {
    /// In the order of the rank's own layout.
    arrivals: Vec<Arrival>,
    /// For each channel, where it starts there, and how many of its messages have another end.
    channels: Vec<[u32; 2]>,
}

/// Looks up the partners of several ranks together, peer by peer. A block that is on disk is then read once for all
/// of them, which matters where every rank has thousands of peers.
pub(super) fn find_partners(plan: &Plan, layouts: &[Layout<'_>], ranks: Range<usize>) -> Vec<Partners> {
    let unmatched = Arrival { time: 0, point: Point { track: NONE, call: 0 } };
    let (mut all, mut searches) = (Vec::new(), Vec::new());
    for (index, layout) in (0u32..).zip(&layouts[ranks.clone()]) {
        let mut channels = Vec::with_capacity(layout.channels.len());
        for (number, row) in (0u32..).zip(layout.channels.iter()) {
            channels.push([row.start, 0]);
            let peer = row.channel.peer().and_then(|peer| plan.index_of(peer));
            searches.extend(peer.map(|peer| (peer, index, number)));
        }
        all.push(Partners { arrivals: vec![unmatched; layout.arrivals.len()], channels });
    }
    searches.sort_unstable();
    for (peer, index, number) in searches {
        let (rank, theirs) = (ranks.start + index as usize, &layouts[peer as usize]);
        let own = layouts[rank].channels.get(number as usize);
        let Some(other) = theirs.find(own.channel.opposite(plan.ranks[rank].number)) else { continue };
        let (partners, count) = (&mut all[index as usize], own.count.min(other.count));
        partners.channels[number as usize][1] = count;
        let arrivals = &mut partners.arrivals[own.start as usize..][..count as usize];
        for (arrival, at) in arrivals.iter_mut().zip(other.start as usize..) {
            *arrival = theirs.arrivals.get(at);
        }
    }
    all
}

impl Partners {
    /// The ties of each of the rank's recordings to the other ends of its messages.
    pub(super) fn ties(&self, layout: &Layout<'_>, recordings: &[Recording<'_>]) -> Vec<Vec<Tie>> {
        let mut places = layout.places.iter();
        let ties_of = |recording: &Recording<'_>| {
            let operations = &recording.operations;
            let mut ties = Vec::with_capacity(operations.messages.len() + operations.collectives.len());
            for (end, [row, position]) in operations.messages.iter().zip(&mut places) {
                let Arrival { time, point } =
                    self.arrivals[(self.channels[row as usize][0] + position) as usize];
                let mut tie = |call, kind| {
                    let tie = Tie { call, kind, target: point.track, position: point.call, time };
                    ties.extend((call != NONE).then_some(tie));
                };
                tie(end.probe, TieKind::Probe);
                tie(end.completed, if end.channel.receives() { TieKind::Receive } else { TieKind::Send });
            }
            ties
        };
        recordings.iter().map(ties_of).collect()
    }

    /// `number` is the world rank.
    pub(super) fn tally(&self, layout: &Layout<'_>, number: u32) -> Tally {
        let (mut tally, mut last_sender) = (Tally::default(), None);
        let name = |rank: Option<u32>| rank.map_or("an unknown rank".into(), |rank| format!("rank {rank}"));
        for (ChannelRow { channel, count, .. }, &[_, matched]) in layout.channels.iter().zip(&self.channels) {
            if channel.receives() {
                tally.matched += u64::from(matched);
                tally.senders += usize::from(last_sender.replace(channel.peer()) != Some(channel.peer()));
            }
            if count > matched {
                let (end, from, to) = match channel.receives() {
                    true => ("a receive", channel.peer(), Some(number)),
                    false => ("a send", Some(number), channel.peer()),
                };
                let place =
                    || format!("{end} from {} to {} with tag {}", name(from), name(to), channel.tag());
                tally.unmatched.add_many(UNMATCHED_MESSAGES, (count - matched).into(), once_with(place));
            }
        }
        tally
    }
}
