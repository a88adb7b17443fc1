//! How a waiter and the one that it waits for spent the time since they last synchronised.
//!
//! Each side is followed backwards from the wait. Where it waited for a thread or a stream of its own rank, the
//! walk changes to that one. So a late collective on a stream leads to the kernels before it, and from an idle
//! stream to what the host was doing.

use std::ops::Range;

use proftool_trace::{PathId, RegionId};
use rustc_hash::FxHashMap;

use crate::dependencies::{
    Call, Graph, MeetingId, PathSums, Pattern, Point, RankIndex, Segment, WaitKind, WaitState, overlap_ns,
};

/// Meetings of one series overlap only as far as a program keeps them in flight together.
const MAX_OVERLAPPING_MEETINGS: usize = 64;

/// A wait state, by its track and its position there.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct WaitId {
    pub(super) track: u32,
    pub(super) index: u32,
}

enum Piece {
    Work {
        track: u32,
        segment: Segment,
    },
    /// The part of a call that is no waiting.
    Call {
        track: u32,
        path: PathId,
        time: Range<i64>,
    },
    Wait {
        id: WaitId,
        time: Range<i64>,
    },
}

/// One side's way back in time.
#[derive(Default)]
struct Walk {
    /// It stands at the beginning of this call.
    at: Point,
    call: Call,
    /// The track's wait states that lie before there.
    waits_before: usize,
    /// It has nothing before this, as its rank or its track had not started.
    began: i64,
    has_ended: bool,
    has_changed_track: bool,
    pieces: Vec<Piece>,
}

/// Whom a side must meet for the interval to begin.
#[derive(Clone, Copy)]
struct Other {
    track: u32,
    rank: RankIndex,
    is_same_rank: bool,
    /// A meeting after this time says nothing about why the wait began.
    met_by: i64,
}

impl Walk {
    fn restart(&mut self, graph: &Graph<'_>, at: Point, began: i64, unshared: &[u32]) {
        self.pieces.clear();
        self.move_to(graph, at, unshared);
        (self.began, self.has_ended, self.has_changed_track) = (began.min(self.call.enter), false, false);
    }

    #[inline]
    fn move_to(&mut self, graph: &Graph<'_>, at: Point, unshared: &[u32]) {
        let track = graph.track(at.track);
        // Waits are shared out from the last to the first, so those that are left end about here.
        let mut near = unshared[at.track as usize] as usize;
        while near < track.waits.len() && track.waits.get(near).call < at.call {
            near += 1;
        }
        (self.at, self.call) = (at, track.call(at.call));
        self.waits_before = track.waits.count_before(near, |wait| wait.call < at.call);
    }

    /// Takes in the segment and the call before it, and gives the time of a synchronisation in that call.
    #[inline]
    fn step(&mut self, graph: &Graph<'_>, other: Other, unshared: &[u32]) -> Option<i64> {
        let (number, track) = (self.at.track, graph.track(self.at.track));
        let previous = self.at.call.checked_sub(1).map(|index| track.call(index));
        let segment = track.segment(previous.as_ref(), &self.call);
        let start = segment.time.start;
        self.pieces.push(Piece::Work { track: number, segment });
        let Some(call) = previous.filter(|_| start > self.began) else {
            (self.has_ended, self.began) = (true, self.began.max(start));
            return None;
        };
        (self.at.call, self.call) = (self.at.call - 1, call);
        let mut end = call.leave;
        while let Some(index) = self.waits_before.checked_sub(1) {
            let wait = track.waits.get(index);
            if wait.call != self.at.call {
                break;
            }
            self.pieces.push(Piece::Call { track: number, path: call.path(), time: wait.end..end });
            (self.waits_before, end) = (index, wait.start);
            if wait.end <= other.met_by && synchronises(graph, &wait, other) {
                return Some(wait.end);
            }
            let is_passed_on =
                wait.kind.is_between_ranks() || (other.is_same_rank && wait.kind == WaitKind::Lock);
            if !is_passed_on {
                self.move_to(graph, wait.cause, unshared);
                self.has_changed_track = true;
                // The time from a launch to its kernel is the launch's.
                self.pieces.push(Piece::Call {
                    track: wait.cause.track,
                    path: self.call.path(),
                    time: self.call.enter..wait.end,
                });
                return None;
            }
            self.pieces.push(Piece::Wait {
                id: WaitId { track: number, index: index as u32 },
                time: wait.start..wait.end,
            });
        }
        self.pieces.push(Piece::Call { track: number, path: call.path(), time: call.enter..end });
        None
    }
}

#[inline]
fn synchronises(graph: &Graph<'_>, wait: &WaitState, other: Other) -> bool {
    if other.is_same_rank {
        return wait.cause.track == other.track
            || matches!(wait.kind, WaitKind::ThreadBarrier | WaitKind::Fork);
    }
    let is_shared = |id: MeetingId| {
        graph.meetings.pattern(id.series) == Pattern::All && graph.plan.has_member(id.series, other.rank)
    };
    wait.kind.is_between_ranks()
        && (graph.track(wait.cause.track).rank == other.rank || wait.meeting().is_some_and(is_shared))
}

#[derive(Clone, Copy, Default)]
pub(super) struct Excess {
    /// The late side's time on a path, less the waiter's.
    pub(super) ns: f64,
    /// Where the late side spent it.
    pub(super) track: u32,
}

/// The difference between the two sides. One value is used for wait after wait, so that nothing is allocated.
pub(super) struct Interval {
    waiter: Walk,
    late: Walk,
    /// Only the delays: the paths on which the late side spent more.
    pub(super) delays: PathSums<Excess>,
    /// The late side's own waits, each with the time by which it made that side late.
    pub(super) earlier_waits: Vec<(WaitId, f64)>,
    /// By how much the late side started up later, if the two have never met.
    pub(super) late_start_ns: f64,
    spare_by_region: FxHashMap<Option<RegionId>, f64>,
}

impl Interval {
    pub(super) fn new(graph: &Graph<'_>) -> Self {
        let (waiter, late, earlier_waits, spare_by_region) = Default::default();
        Self {
            waiter,
            late,
            delays: PathSums::new(graph),
            earlier_waits,
            late_start_ns: 0.0,
            spare_by_region,
        }
    }

    /// `ready` is each rank's end of start-up. After `max_steps` calls the interval is cut short, and its last
    /// part stands for all of it.
    pub(super) fn compare(
        &mut self,
        graph: &Graph<'_>,
        track: u32,
        wait: &WaitState,
        ready: &[i64],
        unshared: &[u32],
        max_steps: usize,
    ) {
        let ranks = [track, wait.cause.track].map(|track| graph.track(track).rank);
        let side =
            |track, rank| Other { track, rank, is_same_rank: ranks[0] == ranks[1], met_by: wait.start };
        let (waiter, late) = (side(track, ranks[0]), side(wait.cause.track, ranks[1]));
        self.waiter.restart(graph, Point { track, call: wait.call }, ready[ranks[0] as usize], unshared);
        self.late.restart(graph, wait.cause, ready[ranks[1] as usize], unshared);

        let mut since = previous_meeting(graph, wait).unwrap_or(i64::MIN);
        for step in 0.. {
            let position = |walk: &Walk| if walk.has_ended { i64::MIN } else { walk.call.enter };
            let is_waiter = position(&self.waiter) > position(&self.late);
            let (walk, other) = if is_waiter { (&mut self.waiter, late) } else { (&mut self.late, waiter) };
            if step == max_steps {
                since = since.max(position(walk));
            }
            if position(walk) <= since {
                break;
            }
            since = since.max(walk.step(graph, other, unshared).unwrap_or(i64::MIN));
        }
        self.subtract(graph, since, waiter.is_same_rank);
    }

    fn subtract(&mut self, graph: &Graph<'_>, since: i64, is_same_rank: bool) {
        self.delays.rows.clear();
        self.earlier_waits.clear();
        let [waiter_from, late_from] = [&self.waiter, &self.late].map(|walk| since.max(walk.began));
        self.late_start_ns = late_from.saturating_sub(waiter_from).max(0) as f64;
        let mut waited = [0.0; 2];
        for (walk, from, is_late) in [(&self.waiter, waiter_from, false), (&self.late, late_from, true)] {
            let within = from..i64::MAX;
            let mut add = |track, path, ns: f64| {
                let excess = self.delays.entry(path);
                *excess = Excess { ns: if is_late { excess.ns + ns } else { excess.ns - ns }, track };
            };
            for piece in &walk.pieces {
                match piece {
                    Piece::Work { track, segment } => {
                        graph.track(*track).for_each_work(segment, &within, |path, ns| add(*track, path, ns))
                    }
                    Piece::Call { track, path, time } => add(*track, *path, overlap_ns(time, &within) as f64),
                    Piece::Wait { id, time } => {
                        let ns = overlap_ns(time, &within) as f64;
                        waited[usize::from(is_late)] += ns;
                        self.earlier_waits.extend((is_late && ns > 0.0).then_some((*id, ns)));
                    }
                }
            }
        }
        // Waiting that both did made neither late for the other.
        let share = ((waited[1] - waited[0]) / waited[1]).max(0.0);
        self.earlier_waits.iter_mut().for_each(|(_, ns)| *ns *= share);
        if is_same_rank || self.waiter.has_changed_track || self.late.has_changed_track {
            self.cancel_by_region(graph);
        }
        let net_ns: f64 = self.delays.rows.iter().map(|(_, excess)| excess.ns).sum();
        self.delays.rows.retain(|(_, excess)| excess.ns > 0.0);
        // Other work of the same length is no delay. That matters only where earlier waits compete for the blame.
        if share > 0.0 {
            let part = net_ns.max(0.0) / self.delays.rows.iter().map(|(_, excess)| excess.ns).sum::<f64>();
            self.delays.rows.retain_mut(|(_, excess)| {
                excess.ns *= part;
                excess.ns > 0.0
            });
        }
    }

    /// Threads reach the same function by different paths, as a worker's path does not begin in `main`.
    fn cancel_by_region(&mut self, graph: &Graph<'_>) {
        self.spare_by_region.clear();
        for (path, excess) in self.delays.rows.iter().filter(|(_, excess)| excess.ns < 0.0) {
            *self.spare_by_region.entry(graph.paths.region(*path)).or_default() -= excess.ns;
        }
        for (path, excess) in self.delays.rows.iter_mut().filter(|(_, excess)| excess.ns > 0.0) {
            if let Some(spare) = self.spare_by_region.get_mut(&graph.paths.region(*path)) {
                let cancelled = spare.min(excess.ns);
                (*spare, excess.ns) = (*spare - cancelled, excess.ns - cancelled);
            }
        }
    }
}

/// When all members last met before this wait began. Nothing passes back through that.
fn previous_meeting(graph: &Graph<'_>, wait: &WaitState) -> Option<i64> {
    let id = wait.meeting().filter(|id| graph.meetings.pattern(id.series) == Pattern::All)?;
    let earlier = (0..id.number).rev().take(MAX_OVERLAPPING_MEETINGS);
    let meetings = earlier.filter_map(|number| graph.meetings.get(MeetingId { number, ..id }));
    meetings.map(|meeting| meeting.last.time).find(|&time| time <= wait.start)
}
