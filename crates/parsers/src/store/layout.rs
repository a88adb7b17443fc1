//! Writes the sorted records of one track to its lanes, each of which becomes a location.

use std::sync::Mutex;

use proftool_trace::{Block, Error, Link, Location, LocationKind, ProblemKind, Problems, RegionKind};

use super::lanes::{Lanes, Open};
use super::launches::{Launches, Requests};
use super::record::{Extra, Head, What, Writer};
use super::sorter::{Bucket, Sorter};
use super::{Nesting, Store, Track};

const OVERLAPPING_SPANS: ProblemKind = ProblemKind::minor(
    "overlapping_spans",
    "spans overlap others on their track without nesting, and count in full on extra lanes",
    "",
);
/// The characters of a region's name that a problem quotes. A kernel's name can have thousands.
const NAME_SHOWN: usize = 60;

/// The records of one location, in order.
pub(super) struct Lane {
    pub(super) location: Location,
    /// `None` for a track that is kept though it is empty.
    pub(super) first: Option<i64>,
    pub(super) blocks: Vec<Block>,
    pub(super) untimed_records: u64,
}

/// What a track has become.
#[derive(Default)]
pub(super) struct LaidOut {
    pub(super) lanes: Vec<Lane>,
    pub(super) requests: Requests,
    pub(super) problems: Problems,
    pub(super) untimed_records: u64,
}

struct LaneWriter {
    writer: Writer,
    first: i64,
    records: u64,
}

/// The work on one track.
pub(super) struct Layout<'a> {
    store: &'a Store,
    track: &'a Track,
    lanes: Lanes,
    writers: Vec<LaneWriter>,
    /// The extras of arrows that end before the next span.
    early_links: Vec<u8>,
    launches: Launches<'a>,
    result: LaidOut,
}

impl<'a> Layout<'a> {
    pub(super) fn new(store: &'a Store, track: &'a Track, launches: &'a Mutex<Sorter>) -> Self {
        Self {
            store,
            track,
            lanes: Lanes::default(),
            writers: Vec::new(),
            early_links: Vec::new(),
            launches: Launches::new(store, track.location.rank, launches),
            result: LaidOut::default(),
        }
    }

    pub(super) fn run(mut self, bucket: Bucket) -> Result<LaidOut, Error> {
        let budget = &self.store.budget;
        bucket.drain(budget, |head, extras| self.add(head, extras))?;
        self.result.requests = self.launches.finish();
        if self.writers.is_empty() && self.track.is_kept_if_empty {
            let location = self.track.location.clone();
            self.result.lanes.push(Lane { location, first: None, blocks: Vec::new(), untimed_records: 0 });
        }
        for (index, LaneWriter { writer, first, records }) in self.writers.into_iter().enumerate() {
            let mut location = self.track.location.clone();
            location.size = records;
            if index > 0 {
                location.name = format!("{} (lane {})", location.name, index + 1);
            }
            let blocks = writer.finish(&budget.sealed)?;
            self.result.lanes.push(Lane { location, first: Some(first), blocks, untimed_records: 0 });
        }
        Ok(self.result)
    }

    #[inline]
    fn add(&mut self, head: &Head, extras: &[u8]) -> Result<(), Error> {
        if head.start == 0 && self.store.is_zero_untimed {
            self.result.untimed_records += 1;
            return Ok(());
        }
        match head.what {
            What::Span => self.add_span(head, extras),
            What::Instant | What::Point => self.write(0, head, extras),
            What::Communication => {
                let lane = self.lanes.at(head).map_or(0, |(lane, _)| lane);
                self.write(lane, head, extras)
            }
            What::Link => {
                if let Some((lane, Open { start, end, .. })) = self.lanes.at(head) {
                    self.follow_links(start, end, extras);
                    return self.write(lane, head, extras);
                }
                if matches!(Extra::all(extras).next(), Some(Extra::Link(Link::FlowEnd(_)))) {
                    self.early_links.extend_from_slice(extras);
                }
                self.write(0, head, &[])
            }
        }
    }

    #[inline]
    fn add_span(&mut self, head: &Head, extras: &[u8]) -> Result<(), Error> {
        let (region, Track { location, nesting, .. }) = (&self.store.regions[head.id as usize], self.track);
        let is_call = *nesting == Nesting::Calls || (*nesting == Nesting::Concurrent && head.depth > 0);
        let (lane, is_moved) = self.lanes.place(head, is_call, region.kind == RegionKind::Frame);
        if is_moved && *nesting != Nesting::Concurrent && location.kind != LocationKind::Derived {
            self.result.problems.add(OVERLAPPING_SPANS, || {
                let name: String = region.name.chars().take(NAME_SHOWN).collect();
                let rank = location.rank.map(|rank| format!(" of rank {rank}")).unwrap_or_default();
                format!("`{name}` on {}{rank} at {}", location.name, head.time())
            });
        }
        self.follow_links(head.start, head.end, extras);
        if self.early_links.is_empty() {
            return self.write(lane, head, extras);
        }
        let extras = [extras, &std::mem::take(&mut self.early_links)].concat();
        self.write(lane, head, &extras)
    }

    #[inline]
    fn follow_links(&mut self, start: i64, end: i64, extras: &[u8]) {
        if self.track.location.kind != LocationKind::Derived {
            self.launches.follow(start, end, extras);
        }
    }

    #[inline]
    fn write(&mut self, lane: usize, head: &Head, extras: &[u8]) -> Result<(), Error> {
        if lane == self.writers.len() {
            self.writers.push(LaneWriter { writer: Writer::default(), first: head.start, records: 0 });
        }
        let lane = &mut self.writers[lane];
        lane.records += 1;
        lane.writer.write(&self.store.budget.sealed, head, extras)
    }
}
