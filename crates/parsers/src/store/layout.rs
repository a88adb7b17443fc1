//! Writes the sorted records of one track to its lanes, each of which becomes a location.

use std::sync::Mutex;

use proftool_trace::{Block, Error, Link, Location, LocationKind, ProblemKind, Problems, RegionKind};

use super::frames::CutFrames;
use super::lanes::{Lanes, Open};
use super::launches::{Launches, Requests};
use super::record::{Extra, Head, What, Writer};
use super::settle::Settled;
use super::sorter::{Bucket, Sorter};
use super::stream_order::{Outlasting, StreamOrder};
use super::{Nesting, Store, Track};

const OVERLAPPING_SPANS: ProblemKind = ProblemKind::minor(
    "overlapping_spans",
    "spans overlap others on their track without nesting, and count in full on extra lanes",
    "",
);
const OVERLAPPING_KERNELS: ProblemKind = ProblemKind::note(
    "overlapping_kernels",
    "kernels start before the one ahead of them on their stream has ended, and count in full on extra lanes",
);
const IMPOSSIBLE_DURATION: ProblemKind = ProblemKind::grave(
    "impossible_duration",
    "kernels claim to outlast later ones of their own stream, so their time and their device's are too high",
    "record again, or end the selection before that kernel",
);
/// The characters of a region's name that a problem quotes. A kernel's name can have thousands.
pub(super) const NAME_SHOWN: usize = 60;

/// The records of one location, in order.
pub(super) struct Lane {
    pub(super) location: Location,
    /// `None` for a track that is kept though it is empty.
    pub(super) first: Option<i64>,
    pub(super) last: Option<i64>,
    pub(super) blocks: Vec<Block>,
    pub(super) untimed_records: u64,
    /// Whether its track has a span of communication.
    pub(super) communicates: bool,
    /// In the order of their records.
    pub(super) settled: Vec<Settled>,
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
    last: i64,
    records: u64,
}

/// The work on one track.
pub(super) struct Layout<'a> {
    store: &'a Store,
    track: &'a Track,
    lanes: Lanes,
    cut_frames: CutFrames,
    stream_order: StreamOrder,
    overlapping_kernels: u64,
    writers: Vec<LaneWriter>,
    /// The extras of arrows that end before the next span.
    early_links: Vec<u8>,
    launches: Launches<'a>,
    communicates: bool,
    result: LaidOut,
}

impl<'a> Layout<'a> {
    pub(super) fn new(store: &'a Store, track: &'a Track, launches: &'a Mutex<Sorter>) -> Self {
        Self {
            store,
            track,
            lanes: Lanes::default(),
            cut_frames: CutFrames::default(),
            stream_order: StreamOrder::default(),
            overlapping_kernels: 0,
            writers: Vec::new(),
            early_links: Vec::new(),
            launches: Launches::new(store, track.location.rank, launches),
            communicates: false,
            result: LaidOut::default(),
        }
    }

    pub(super) fn run(mut self, bucket: Bucket) -> Result<LaidOut, Error> {
        let budget = &self.store.budget;
        bucket.drain(budget, |head, extras| self.add(head, extras))?;
        self.resume_frames(None)?;
        self.report_stream_order();
        self.result.requests = self.launches.finish();
        if self.writers.is_empty() && self.track.is_kept_if_empty {
            let location = self.track.location.clone();
            self.result.lanes.push(Lane {
                location,
                first: None,
                last: None,
                communicates: false,
                settled: Vec::new(),
                blocks: Vec::new(),
                untimed_records: 0,
            });
        }
        for (index, LaneWriter { writer, first, last, records }) in self.writers.into_iter().enumerate() {
            let mut location = self.track.location.clone();
            location.size = records;
            if index > 0 {
                location.name = format!("{} (lane {})", location.name, index + 1);
            }
            let blocks = writer.finish(&budget.sealed)?;
            self.result.lanes.push(Lane {
                location,
                first: Some(first),
                last: Some(last),
                communicates: self.communicates,
                settled: Vec::new(),
                blocks,
                untimed_records: 0,
            });
        }
        Ok(self.result)
    }

    #[inline]
    fn add(&mut self, head: &Head, extras: &[u8]) -> Result<(), Error> {
        if head.start == 0 && self.store.is_zero_untimed {
            self.result.untimed_records += 1;
            return Ok(());
        }
        self.resume_frames(Some(head))?;
        match head.what {
            What::Span | What::Implied => self.add_span(head, extras),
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
    fn resume_frames(&mut self, next: Option<&Head>) -> Result<(), Error> {
        while let Some((rest, extras)) = self.cut_frames.due(next) {
            self.add_span(&rest, &extras)?;
        }
        Ok(())
    }

    #[inline]
    fn add_span(&mut self, head: &Head, extras: &[u8]) -> Result<(), Error> {
        let kind = self.store.regions[head.id as usize].kind;
        let is_frame = kind == RegionKind::Frame;
        self.communicates |= kind == RegionKind::Communication;
        let Track { location, nesting, .. } = self.track;
        let crossed_end = if *nesting == Nesting::Calls { self.lanes.crossed_end(head) } else { None };
        let fitted = match crossed_end {
            None => Some(*head),
            Some(end) if is_frame => self.cut_frames.fit_frame(head, extras, end),
            Some(_) => Some(self.cut_frames.fit_range(head, &mut self.lanes)),
        };
        let Some(head) = &fitted else { return Ok(()) };

        let is_call = *nesting == Nesting::Calls || (*nesting == Nesting::Concurrent && head.depth > 0);
        let (lane, is_moved) = self.lanes.place(head, is_call, is_frame);
        match nesting {
            _ if location.kind == LocationKind::Derived => {}
            Nesting::Flat => {
                self.stream_order.add(head);
                self.overlapping_kernels += u64::from(is_moved);
            }
            Nesting::Calls if is_moved => {
                self.result.problems.add(OVERLAPPING_SPANS, || describe_span(self.store, location, head));
            }
            _ => {}
        }
        self.follow_links(head.start, head.end, extras);
        if self.early_links.is_empty() {
            return self.write(lane, head, extras);
        }
        let extras = [extras, &std::mem::take(&mut self.early_links)].concat();
        self.write(lane, head, &extras)
    }

    fn report_stream_order(&mut self) {
        let (location, problems) = (&self.track.location, &mut self.result.problems);
        let impossible = std::mem::take(&mut self.stream_order).finish();
        if impossible.is_empty() && self.overlapping_kernels > 0 {
            problems.add_many(OVERLAPPING_KERNELS, self.overlapping_kernels, [describe_track(location)]);
        }
        for Outlasting { kernel, later_kernels } in impossible {
            problems.add(IMPOSSIBLE_DURATION, || {
                let span = describe_span(self.store, location, &kernel);
                let ms = kernel.end.abs_diff(kernel.start) as f64 / 1e6;
                format!("{span} claims {ms:.3} ms, over {later_kernels} later kernels")
            });
        }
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
            self.writers.push(LaneWriter {
                writer: Writer::default(),
                first: head.start,
                last: head.end,
                records: 0,
            });
        }
        let lane = &mut self.writers[lane];
        lane.records += 1;
        lane.last = lane.last.max(head.end);
        lane.writer.write(&self.store.budget.sealed, head, extras)
    }
}

fn describe_track(location: &Location) -> String {
    location.rank.map_or_else(|| location.name.clone(), |rank| format!("{} of rank {rank}", location.name))
}

fn describe_span(store: &Store, location: &Location, span: &Head) -> String {
    let name: String = store.regions[span.id as usize].name.chars().take(NAME_SHOWN).collect();
    format!("`{name}` on {} at {}", describe_track(location), span.time())
}
