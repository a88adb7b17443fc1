//! Turns the unordered tracks of a store into ordered locations.

use std::sync::{Arc, Mutex, PoisonError};

use proftool_trace::{
    Block, Collective, CollectiveKind, Counter, Error, Group, GroupId, Link, Location, LocationKind,
    ProblemKind, Problems, Region, RegionKind, Step, Wants,
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::lanes::{Lanes, Open};
use super::record::{Extra, Head, What, Writer};
use super::sorter::{Bucket, Sorter};
use super::{Budget, Nesting, Store, Track};

const OVERLAPPING_SPANS: ProblemKind = ProblemKind::minor(
    "overlapping_spans",
    "spans overlap others on their track without nesting, and count in full on extra lanes",
    "",
);
/// The launches and executions that a track gathers before it takes the lock.
const LAUNCH_BATCH: usize = 4096;

/// A sealed store.
pub(crate) struct Part {
    pub(super) budget: Arc<Budget>,
    pub(super) lanes: Vec<Lane>,
    pub(super) regions: Vec<Region>,
    pub(super) counters: Vec<Counter>,
    pub(super) groups: Vec<Group>,
    pub(super) group_numbers: FxHashMap<GroupId, u64>,
    pub(super) steps: Vec<Step>,
    pub(super) problems: Problems,
    /// As of the store.
    pub(crate) offset_ns: i64,
    /// What the host asked for, by rank and id of the launch.
    pub(super) requests: FxHashMap<(Option<u32>, u64), Collective>,
}

/// The records of one location, in order.
pub(super) struct Lane {
    pub(super) location: Location,
    /// `None` for a track that is kept though it is empty.
    pub(super) first: Option<i64>,
    pub(super) blocks: Vec<Block>,
    pub(super) untimed_records: u64,
}

impl Store {
    /// Sorts the tracks and deals them to lanes. It fails only if a temporary file does.
    pub(crate) fn seal(mut self) -> Result<Part, Error> {
        self.pair_halves()?;
        let mut buckets = self.sorter.finish()?;
        buckets.resize_with(self.tracks.len(), Bucket::default);
        let launches = Mutex::new(Sorter::new(&self.budget));
        self.steps.sort_by_key(|step| (step.rank, *step.span.start()));
        let lay_out = |(bucket, track)| Layout::new(&self, track, &launches).run(bucket);
        let tracks: Vec<_> = buckets
            .into_par_iter()
            .zip(&self.tracks)
            .with_max_len(1)
            .map(lay_out)
            .collect::<Result<_, _>>()?;

        let Self {
            budget, regions, counters, groups, group_numbers, mut steps, mut problems, offset_ns, ..
        } = self;
        let (mut lanes, mut requests, mut untimed) = (Vec::new(), FxHashMap::default(), self.untimed_records);
        for track in tracks {
            lanes.extend(track.lanes);
            requests.extend(track.requests);
            problems.append(track.problems);
            untimed += track.untimed_records;
        }
        if let Some(lane) =
            lanes.iter_mut().filter(|lane| lane.first.is_some()).min_by_key(|lane| lane.location.kind as u8)
        {
            lane.untimed_records = untimed;
        }
        let mut launches = launches.into_inner().unwrap_or_else(PoisonError::into_inner);
        for bucket in launches.finish()? {
            extend_steps(bucket, &budget, &mut steps)?;
        }
        steps.extend(self.settled_steps);
        Ok(Part {
            budget,
            lanes,
            regions,
            counters,
            groups,
            group_numbers,
            steps,
            problems,
            offset_ns,
            requests,
        })
    }
}

/// Whether nothing but a name told of a collective.
pub(super) fn is_vague(collective: &Collective, groups: &[Group]) -> bool {
    collective.bytes == 0 && groups[collective.group.index()].name.is_empty()
}

/// Joins launches to executions. Their heads hold the id as `start`. A launch has the greatest `end`,
/// to come first, and its step as `id`.
fn extend_steps(launches: Bucket, budget: &Budget, steps: &mut [Step]) -> Result<(), Error> {
    let mut launch = None;
    launches.drain(budget, |head, _| {
        match (head.what, launch) {
            (What::Link, _) => launch = Some((head.start, head.id)),
            (_, Some((id, step))) if id == head.start => {
                let span = &mut steps[step as usize].span;
                *span = *span.start()..=head.end.max(*span.end());
            }
            _ => {}
        }
        Ok(())
    })
}

#[derive(Default)]
struct LaidOut {
    lanes: Vec<Lane>,
    requests: Vec<((Option<u32>, u64), Collective)>,
    problems: Problems,
    untimed_records: u64,
}

/// The work on one track.
struct Layout<'a> {
    store: &'a Store,
    track: &'a Track,
    lanes: Lanes,
    /// The writer of each lane, its first time and its number of records.
    writers: Vec<(Writer, i64, u64)>,
    /// The extras of arrows that end before the next span.
    early_links: Vec<u8>,
    /// The collective that an open span asks for, and the end of that span.
    request: Option<(Collective, i64)>,
    /// The position of the rank's steps among the store's, and those steps.
    steps: (usize, &'a [Step]),
    launches: Vec<Head>,
    all_launches: &'a Mutex<Sorter>,
    result: LaidOut,
}

impl<'a> Layout<'a> {
    fn new(store: &'a Store, track: &'a Track, all_launches: &'a Mutex<Sorter>) -> Self {
        let of_rank = |rank| {
            let first = store.steps.partition_point(|step| step.rank < rank);
            (first, &store.steps[first..store.steps.partition_point(|step| step.rank <= rank)])
        };
        Self {
            store,
            track,
            lanes: Lanes::default(),
            writers: Vec::new(),
            early_links: Vec::new(),
            request: None,
            steps: Some(of_rank(track.location.rank))
                .filter(|own| !own.1.is_empty())
                .unwrap_or(of_rank(None)),
            launches: Vec::new(),
            all_launches,
            result: LaidOut::default(),
        }
    }

    fn run(mut self, bucket: Bucket) -> Result<LaidOut, Error> {
        let budget = &self.store.budget;
        bucket.drain(budget, |head, extras| self.add(head, extras))?;
        self.hand_over_launches();
        if self.writers.is_empty() && self.track.is_kept_if_empty {
            let location = self.track.location.clone();
            self.result.lanes.push(Lane { location, first: None, blocks: Vec::new(), untimed_records: 0 });
        }
        for (index, (writer, first, size)) in self.writers.into_iter().enumerate() {
            let mut location = self.track.location.clone();
            location.size = size;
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
                let name: String = region.name.chars().take(60).collect();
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

    /// Notes what a span's launches and executions mean for steps and collectives.
    #[inline]
    fn follow_links(&mut self, start: i64, end: i64, extras: &[u8]) {
        let (first_step, steps) = self.steps;
        if self.track.location.kind == LocationKind::Derived {
            return;
        }
        // Of two spans the outer one names the group, if it says what it is at all.
        let groups = &self.store.groups;
        let is_enough = |outer: &Collective| outer.kind != CollectiveKind::Other && !is_vague(outer, groups);
        for extra in Extra::all(extras) {
            let request = self.request.filter(|&(_, request_end)| end <= request_end);
            match extra {
                Extra::Requests(collective) if request.is_none_or(|(outer, _)| !is_enough(&outer)) => {
                    self.request = Some((collective, end));
                }
                Extra::Link(Link::Launch(id)) => {
                    if let Some((collective, _)) = request.filter(|_| self.store.wants(Wants::MESSAGES)) {
                        self.result.requests.push(((self.track.location.rank, id), collective));
                    }
                    let begun = steps.partition_point(|step| *step.span.start() <= start);
                    if let Some(step) = begun.checked_sub(1).filter(|&step| steps[step].span.contains(&start))
                    {
                        let launch = Head::point(id as i64, What::Link, (first_step + step) as u32);
                        self.launches.push(Head { end: i64::MAX, ..launch });
                    }
                }
                Extra::Link(Link::Execution(id)) if !steps.is_empty() => {
                    self.launches.push(Head { end, ..Head::point(id as i64, What::Point, 0) });
                }
                _ => {}
            }
        }
        if self.launches.len() >= LAUNCH_BATCH {
            self.hand_over_launches();
        }
    }

    fn hand_over_launches(&mut self) {
        let mut sorter = self.all_launches.lock().unwrap_or_else(PoisonError::into_inner);
        // Ids hold within a rank, and its first step stands for it.
        self.launches.drain(..).for_each(|head| sorter.push(self.steps.0 as u32, head, |_| {}));
    }

    #[inline]
    fn write(&mut self, lane: usize, head: &Head, extras: &[u8]) -> Result<(), Error> {
        if lane == self.writers.len() {
            self.writers.push((Writer::default(), head.start, 0));
        }
        let (writer, _, size) = &mut self.writers[lane];
        *size += 1;
        writer.write(&self.store.budget.sealed, head, extras)
    }
}
