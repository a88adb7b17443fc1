//! Pairs sends with receives and launches with kernels before anything is written, so that every arrow
//! in the output has both its ends.
//!
//! The ends are sorted by what they are matched on, and paired in one sweep. The pairs are then sorted
//! back into the order of their locations. Both sorts go through files.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;

use proftool_trace::{Direction, Link, LocationId, Message, ProblemKind, Problems, Request, Wants};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::sorter::{Sorted, Sorter};
use crate::error::Result;
use crate::item::{Item, WithoutCalls};
use crate::job::{Job, Selected};

const BACKWARD_ARROWS: ProblemKind = ProblemKind::minor(
    "backward_arrows",
    "messages or launches arrive before they leave, as clocks differ, and viewers may not draw them",
    "record with synchronised clocks",
);

/// An end's place says where it is written. These low bits count the messages and links of its location, and
/// the bits above them are the location's index.
const NUMBER_BITS: u32 = 38;
/// The place of a message before the selected time. It is paired, so that later ones pair rightly, but not written.
const HIDDEN: u64 = u64::MAX >> 1;
/// A link has no sender, so its key has one of these there. No rank is this high.
const LAUNCHES: u32 = u32::MAX;
const FLOWS: u32 = LAUNCHES - 1;

/// What the two ends of an arrow have in common.
#[derive(Clone, Copy, PartialEq)]
struct Key {
    /// The sender's rank, or `LAUNCHES` or `FLOWS`.
    sender: u32,
    receiver: u32,
    /// A message's communicator above its tag, or a link's id.
    id: u64,
}

/// One end of an arrow. It sorts as its fields do.
#[derive(Clone, Copy)]
struct End {
    key: Key,
    /// The time that orders the ends of a key: a receive's is when it was posted.
    turn: i64,
    is_head: bool,
    place: u64,
    time: i64,
}

impl End {
    fn pack(self) -> [u64; 5] {
        let place = u64::from(self.is_head) << 63 | self.place;
        let ranks = u64::from(self.key.sender) << 32 | u64::from(self.key.receiver);
        [ranks, self.key.id, (self.turn ^ i64::MIN) as u64, place, self.time as u64]
    }

    fn unpack([ranks, id, turn, place, time]: [u64; 5]) -> Self {
        let (turn, is_head) = (turn as i64 ^ i64::MIN, place > HIDDEN);
        let key = Key { sender: (ranks >> 32) as u32, receiver: ranks as u32, id };
        Self { key, turn, is_head, place: place & HIDDEN, time: time as i64 }
    }
}

/// One end of an arrow that has both.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    /// From 1, without gaps.
    pub(super) id: u64,
    pub(super) is_head: bool,
    pub(super) is_launch: bool,
}

pub(super) struct Arrows {
    marks: Sorter<2>,
    pub(super) problems: Problems,
}

impl Arrows {
    pub(super) fn find(job: &Job<'_>) -> Result<Self> {
        let folder = &job.scratch_folder;
        let ends = Sorter::new(folder)?;
        let ranks = job.selected.iter().filter_map(|selected| job.definitions[selected.location].rank);
        let mut ranks = Vec::from_iter(ranks);
        ranks.sort_unstable();
        job.selected
            .par_iter()
            .try_fold(Vec::new, |mut buffer, selected| {
                let mut add = |end: End| Ok(ends.push(&mut buffer, end.pack())?);
                collect(job, selected, &ranks, &mut add).map(|()| buffer)
            })
            .try_for_each(|buffer| -> Result<()> { Ok(ends.store(&mut buffer?)?) })?;
        let mut arrows = Self { marks: Sorter::new(folder)?, problems: Problems::default() };
        arrows.pair(job, ends.sorted()?)?;
        Ok(arrows)
    }

    pub(super) fn on(&self, location: LocationId) -> io::Result<Marks<'_>> {
        let first = first_place(location);
        let sorted = self.marks.sorted_within(first..first + (1 << NUMBER_BITS))?;
        Ok(Marks { sorted, first, found: Vec::new() })
    }

    /// The n-th send of a channel goes to its n-th receive. The heads of links share the latest tail.
    fn pair(&mut self, job: &Job<'_>, mut ends: Sorted<'_, 5>) -> io::Result<()> {
        let (mut buffer, mut id) = (Vec::new(), 0);
        let mut add = |tail: End, head: End| {
            if tail.place == HIDDEN || head.place == HIDDEN {
                return Ok(());
            }
            if head.time < tail.time {
                let location = LocationId::from_index((head.place >> NUMBER_BITS) as usize);
                let early = tail.time.abs_diff(head.time);
                self.problems.add(BACKWARD_ARROWS, || format!("by {early} ns on {}", job.describe(location)));
            }
            id += 1;
            let mark = id << 2 | u64::from(tail.key.sender == LAUNCHES) << 1;
            self.marks.push(&mut buffer, [tail.place, mark])?;
            self.marks.push(&mut buffer, [head.place, mark | 1])
        };
        // All tails or all heads, of one key.
        let mut waiting = VecDeque::<End>::new();
        while let Some(end) = ends.next_if(|_| true)?.map(End::unpack) {
            if waiting.front().is_some_and(|first| first.key != end.key) {
                waiting.clear();
            }
            let is_link = end.key.sender >= FLOWS;
            match waiting.front().copied().filter(|first| first.is_head != end.is_head) {
                _ if is_link && !end.is_head => {
                    waiting.drain(..).filter(|other| other.is_head).try_for_each(|head| add(end, head))?;
                    waiting.push_back(end);
                }
                Some(tail) if is_link => add(tail, end)?,
                Some(other) => {
                    waiting.pop_front();
                    if end.is_head { add(other, end)? } else { add(end, other)? }
                }
                None => waiting.push_back(end),
            }
        }
        self.marks.store(&mut buffer)
    }
}

fn first_place(location: LocationId) -> u64 {
    (location.index() as u64) << NUMBER_BITS
}

/// Finds the ends on a location whose other end can be on one of `ranks`.
fn collect(
    job: &Job<'_>,
    Selected { location, window }: &Selected,
    ranks: &[u32],
    add: &mut impl FnMut(End) -> Result<()>,
) -> Result<()> {
    let rank = job.definitions[*location].rank;
    let mut posted = FxHashMap::default();
    let mut read = |window, mut next_place: Option<u64>| {
        let visit = |time, item| {
            let place = next_place.unwrap_or(HIDDEN);
            let found = match item {
                Item::Request(Request::ReceivePosted(request)) => {
                    posted.insert(request, time);
                    return Ok(());
                }
                Item::Message(message) => {
                    let is_head = message.direction == Direction::Receive;
                    let request = message.request.filter(|_| is_head);
                    let turn = request.and_then(|request| posted.remove(&request)).unwrap_or(time);
                    channel(&message, rank, ranks).map(|key| End { key, turn, is_head, place, time })
                }
                Item::Link(link) => link_key(link, rank)
                    .filter(|_| place != HIDDEN)
                    .map(|(key, is_head)| End { key, turn: time, is_head, place, time }),
                _ => return Ok(()),
            };
            next_place = next_place.map(|place| place + 1);
            found.map_or(Ok(()), &mut *add)
        };
        job.read(
            &Selected { location: *location, window },
            Wants::MESSAGES | Wants::LINKS,
            &mut WithoutCalls(visit),
        )
        .map(drop)
    };
    // A message that is in flight at the start would otherwise shift all later pairs of its channel.
    if let Some(before) = window.start().checked_sub(1) {
        read(i64::MIN..=before, None)?;
    }
    read(window.clone(), Some(first_place(*location)))
}

fn channel(message: &Message, rank: Option<u32>, ranks: &[u32]) -> Option<Key> {
    let (rank, peer) = (rank?, message.peer.filter(|peer| ranks.binary_search(peer).is_ok())?);
    let (sender, receiver) = if message.direction == Direction::Send { (rank, peer) } else { (peer, rank) };
    Some(Key { sender, receiver, id: u64::from(message.communicator) << 32 | u64::from(message.tag) })
}

/// The key of a link, and whether it is a head.
fn link_key(link: Link, rank: Option<u32>) -> Option<(Key, bool)> {
    let (sender, id) = match link {
        Link::Launch(id) | Link::Execution(id) => (LAUNCHES, id),
        Link::FlowStart(id) | Link::FlowEnd(id) => (FLOWS, id),
        _ => return None,
    };
    let is_head = matches!(link, Link::Execution(_) | Link::FlowEnd(_));
    Some((Key { sender, receiver: rank.unwrap_or(u32::MAX), id }, is_head))
}

/// The marks of one location.
pub(super) struct Marks<'a> {
    sorted: Sorted<'a, 2>,
    first: u64,
    found: Vec<Mark>,
}

impl Marks<'_> {
    /// Those of the messages and links with these numbers. The numbers must rise from call to call.
    #[inline]
    pub(super) fn of(&mut self, numbers: &Range<u64>) -> io::Result<&[Mark]> {
        self.found.clear();
        while !numbers.is_empty()
            && let Some([_, mark]) = self.sorted.next_if(|[place, _]| *place < self.first + numbers.end)?
        {
            self.found.push(Mark { id: mark >> 2, is_launch: mark & 2 != 0, is_head: mark & 1 != 0 });
        }
        Ok(&self.found)
    }
}
