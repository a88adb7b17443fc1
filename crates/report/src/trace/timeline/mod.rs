//! The timeline: a lane for each location, in as much detail as its share of a fixed budget allows.
//!
//! A lane keeps its longest calls. If those are not all, it also has a strip that accounts for all of
//! its time by kind of work.

mod axis;
mod budget;
mod calls;
mod marks;
mod strip;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use proftool_analysis::Summary;
use proftool_trace::{Batch, Coverage, Definitions, EventKind, LocationId, LocationKind, Pass, RegionId};
use serde::Serialize;

use super::regions::{Regions, kind_number};
use crate::text::bounded;
pub(super) use axis::Axis;
use budget::{Allowance, Demand, IsNamed};
use calls::{Calls, LongestCalls};
use marks::{Mark, Marks};
use strip::{Strip, StripBuilder};

/// What is drawn over a lane, in the order of `marks` in the page's data.
#[derive(Clone, Copy)]
enum Layer {
    WaitForOtherRanks,
    WaitWithinRank,
    CriticalPath,
}

const LAYERS: usize = 3;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Timeline {
    /// The trace's time at the timeline's 0, as text: a script's numbers may not hold it.
    origin: String,
    duration: u64,
    /// From the first event of a thread or stream to the last. Other locations may reach far beyond.
    active: [u64; 2],
    /// The number, start and end of each step, over all ranks.
    steps: Vec<[u64; 3]>,
    lanes: Vec<Lane>,
    lanes_left_out: usize,
    #[serde(skip)]
    locations: Vec<LocationId>,
}

impl Timeline {
    pub(super) fn lane_of(&self, location: LocationId) -> Option<usize> {
        self.locations.iter().position(|&other| other == location)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Lane {
    name: String,
    kind: &'static str,
    rank: Option<u32>,
    /// What was added to its times to bring its clock into line.
    offset: i64,
    call_count: u64,
    calls: Calls,
    #[serde(skip_serializing_if = "Option::is_none")]
    strip: Option<Strip>,
    marks: [Marks; LAYERS],
}

pub(super) struct TimelinePass<'a> {
    definitions: &'a Definitions,
    suspects: &'a BTreeSet<u32>,
    allowances: BTreeMap<LocationId, Allowance>,
    left_out: usize,
    /// The colour of each region.
    kinds: Vec<u8>,
}

/// A lane while its location is read.
pub(super) struct Sketch {
    location: LocationId,
    /// Each open region with its enter.
    open: Vec<(RegionId, i64)>,
    calls: LongestCalls,
    strip: StripBuilder,
}

impl<'a> TimelinePass<'a> {
    pub(super) fn new(
        definitions: &'a Definitions,
        coverage: &Coverage,
        suspects: &'a BTreeSet<u32>,
        is_named: IsNamed<'_>,
    ) -> Self {
        let (allowances, left_out) = budget::allot(definitions, coverage, suspects, is_named);
        let kinds = definitions.regions().iter().map(|region| kind_number(region.kind)).collect();
        Self { definitions, suspects, allowances, left_out, kinds }
    }

    pub(super) fn into_timeline(
        self,
        mut sketches: Vec<Sketch>,
        summary: &Summary,
        axis: &Axis,
        regions: &Regions,
    ) -> Option<Timeline> {
        sketches.retain(|sketch| sketch.calls.count() > 0);
        sketches.sort_by_key(|sketch| {
            let location = &self.definitions[sketch.location];
            let kind = LocationKind::ALL.iter().position(|&kind| kind == location.kind);
            // Threads have an order of their own, and the numbers of streams say little.
            let calls = if location.kind == LocationKind::Stream { sketch.calls.count() } else { 0 };
            (location.rank.is_none(), location.rank, kind, Reverse(calls))
        });
        let locations: Vec<_> = sketches.iter().map(|sketch| sketch.location).collect();
        let working =
            sketches.iter().filter(|it| self.definitions[it.location].kind != LocationKind::Derived);
        let spans = working.map(|Sketch { location, .. }| {
            let (first, last) = self.allowances[location].span;
            [first, last].map(|ns| axis.place(self.definitions[*location].rank, ns))
        });
        let active = spans.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or([0, axis.duration()]);
        let marks = self.marks(&locations, summary, axis);
        let lane = |(sketch, marks): (Sketch, _)| {
            let location = &self.definitions[sketch.location];
            let place = |ns| axis.place(location.rank, ns);
            let (call_count, calls) = (sketch.calls.count(), sketch.calls.finish(place, regions));
            Lane {
                name: bounded(&location.name),
                kind: location.kind.name(),
                rank: location.rank,
                offset: axis.offset(location.rank),
                call_count,
                strip: ((calls.len() as u64) < call_count).then(|| sketch.strip.finish(place, regions)),
                calls,
                marks,
            }
        };
        let lanes: Vec<_> = sketches.into_iter().zip(marks).map(lane).collect();
        (!lanes.is_empty()).then(|| Timeline {
            origin: axis.origin().to_string(),
            duration: axis.duration(),
            active,
            steps: axis.steps(),
            lanes,
            lanes_left_out: self.left_out,
            locations,
        })
    }

    fn marks(&self, locations: &[LocationId], summary: &Summary, axis: &Axis) -> Vec<[Marks; LAYERS]> {
        let mut lane_of = vec![None; self.definitions.locations().len()];
        (0..).zip(locations).for_each(|(lane, location)| lane_of[location.index()] = Some(lane));
        let rank = |location: LocationId| self.definitions[location].rank;
        let mut lists: Vec<Vec<Mark>> = vec![Vec::new(); LAYERS * locations.len()];
        let mut add =
            |layer: Layer, location: LocationId, times: [i64; 2], other: Option<(LocationId, i64)>| {
                if let Some(lane) = lane_of[location.index()] {
                    let [start, end] = times.map(|ns| axis.place(rank(location), ns));
                    let came = other.map_or(end, |(other, ns)| axis.place(rank(other), ns));
                    let other = other.and_then(|(other, _)| lane_of[other.index()]);
                    lists[LAYERS * lane as usize + layer as usize].push(Mark { start, end, other, came });
                }
            };
        for wait in &summary.timeline.waits {
            let is_within_rank = rank(wait.location) == rank(wait.cause);
            let layer = if is_within_rank { Layer::WaitWithinRank } else { Layer::WaitForOtherRanks };
            add(layer, wait.location, [wait.start_ns, wait.end_ns], Some((wait.cause, wait.cause_ns)));
        }
        let mut previous = None;
        for segment in &summary.timeline.critical_path {
            let from = previous.replace((segment.location, i64::MAX));
            add(Layer::CriticalPath, segment.location, [segment.start_ns, segment.end_ns], from);
        }

        let demands = lists.iter().enumerate().map(|(at, list)| Demand {
            amount: list.len() as u64,
            is_suspect: rank(locations[at / LAYERS]).is_some_and(|rank| self.suspects.contains(&rank)),
        });
        let limits = budget::share_out(budget::MARKS, &demands.collect::<Vec<_>>());
        let mut marks = lists.into_iter().zip(limits).map(|(list, limit)| Marks::new(list, limit));
        locations.iter().map(|_| [(); LAYERS].map(|()| marks.next().unwrap_or_default())).collect()
    }
}

impl Pass for TimelinePass<'_> {
    type State = Option<Sketch>;
    type Output = Vec<Sketch>;

    fn begin(&self, location: LocationId) -> Option<Sketch> {
        let allowance = self.allowances.get(&location)?;
        Some(Sketch {
            location,
            open: Vec::new(),
            calls: LongestCalls::new(allowance.calls),
            strip: StripBuilder::new(allowance.span, allowance.pieces),
        })
    }

    fn consume(&self, sketch: &mut Option<Sketch>, batch: &Batch) {
        let Some(Sketch { open, calls, strip, .. }) = sketch else { return };
        for event in batch.events() {
            let (EventKind::Enter(region) | EventKind::Leave(region)) = event.kind else { continue };
            strip.advance(event.time, open.last().map(|&(region, _)| (region, self.kinds[region.index()])));
            if matches!(event.kind, EventKind::Enter(_)) {
                open.push((region, event.time));
            } else if let Some((_, start)) = open.pop() {
                calls.add(region, open.len(), start, event.time);
            }
        }
    }

    fn finish(&self, sketch: Option<Sketch>) -> Vec<Sketch> {
        Vec::from_iter(sketch)
    }

    fn merge(&self, mut left: Vec<Sketch>, right: Vec<Sketch>) -> Vec<Sketch> {
        left.extend(right);
        left
    }
}

#[cfg(test)]
mod tests;
