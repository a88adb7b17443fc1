//! Runs the dependencies again with changed durations.
//!
//! A call ends when all that it needs is there, plus the time that it took after that when it was measured. With
//! nothing changed, every call therefore ends when it did. The order of the run is kept: each receive gets the
//! message that it got, and threads take a lock in the same order.

mod change;
mod legs;
mod limiters;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use proftool_trace::Error;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::Limiter;
use crate::column::Column;
use crate::dependencies::{Arrival, Call, Graph, MeetingId, NONE, Need, Point};
use change::Pace;
pub(crate) use change::{Change, Factors};
use legs::Leg;

/// A track that needs nothing lets the others catch up after this many calls, so that all read about the same time.
const CALLS_PER_TURN: usize = 1024;
/// Finding the earliest stuck track takes a look at all, so one in this many goes on with it.
const TRACKS_PER_RELEASE: usize = 64;
const TURNS_PER_CHECK: usize = 1 << 12;

pub(crate) struct Prediction {
    /// How much sooner the run ends. It is negative if the run ends later.
    pub(crate) gain_ns: i64,
    /// For each track, how long it waits for other ranks within the run.
    pub(crate) waited_ns: Vec<u64>,
    /// Only if the change asks for the critical path.
    pub(crate) limiters: Vec<Limiter>,
}

/// How a replayed call came to end.
#[derive(Clone, Copy, Default, bytemuck::NoUninit, bytemuck::CheckedBitPattern)]
#[repr(C)]
struct Ending {
    /// What it waited for. The track is [`NONE`] if it did not wait.
    cause: Point,
    rest_ns: i64,
}

struct Runner<'a> {
    /// The calls at which the present leg begins and ends.
    first: u32,
    last: u32,
    /// The new beginning of each call that it has reached in that leg.
    enters: Column<'a, i64>,
    endings: Column<'a, Ending>,
    /// The call that it is in, as measured, and its first tie that is not dealt with.
    call: Call,
    next_tie: usize,
    /// What that call has found so far: when it began, and when the last need was met, then and now.
    progress: Progress,
    pace: Pace,
    is_stuck: bool,
    has_ended: bool,
    waited_ns: u64,
    /// The tracks that wait for it to reach a call.
    followers: BinaryHeap<Reverse<(u32, u32)>>,
}

impl Runner<'_> {
    /// The first call that it has not reached.
    #[inline]
    fn next_call(&self) -> u32 {
        self.first + self.enters.len() as u32
    }
}

#[derive(Clone, Copy, Default)]
struct Progress {
    enter: i64,
    measured_start: i64,
    start: i64,
    cause: Option<Point>,
    is_for_rank: bool,
}

#[derive(Default)]
struct OpenMeeting {
    arrived: usize,
    last: Option<Arrival>,
    waiting: Vec<u32>,
}

struct Replay<'a> {
    graph: &'a Graph<'a>,
    change: &'a Change,
    runners: Vec<Runner<'a>>,
    ready: VecDeque<u32>,
    open: FxHashMap<MeetingId, OpenMeeting>,
    /// For each series and meeting, its new last arrival, once all have come.
    met: Vec<Vec<Option<Arrival>>>,
}

pub(crate) fn replay(graph: &Graph<'_>, change: &Change) -> Result<Prediction, Error> {
    replay_legs(graph, change, &[Leg::whole(graph)])
}

/// Like [`replay`], but from a sample of a very long run. The change must not ask for the critical path.
pub(crate) fn estimate(graph: &Graph<'_>, change: &Change) -> Result<Prediction, Error> {
    replay_legs(graph, change, &Leg::sample(graph).unwrap_or_else(|| vec![Leg::whole(graph)]))
}

fn replay_legs(graph: &Graph<'_>, change: &Change, legs: &[Leg]) -> Result<Prediction, Error> {
    let calls = |track| legs.iter().flat_map(move |leg| leg.first_call(track) + 1..=leg.last[track as usize]);
    let runner = |track| Runner {
        first: 0,
        last: 0,
        enters: Column::new(graph.shelf),
        endings: Column::new(graph.shelf),
        call: Call::default(),
        next_tie: 0,
        progress: Progress::default(),
        pace: Pace::new(graph, track, change, calls(track)),
        is_stuck: false,
        has_ended: false,
        waited_ns: 0,
        followers: BinaryHeap::new(),
    };
    let (runners, met) = (
        (0..graph.tracks.len() as u32).into_par_iter().map(runner).collect(),
        vec![Vec::new(); graph.plan.series.len()],
    );
    let mut replay =
        Replay { graph, change, runners, ready: VecDeque::new(), open: FxHashMap::default(), met };
    let mut prediction =
        Prediction { gain_ns: 0, waited_ns: vec![0; graph.tracks.len()], limiters: Vec::new() };
    let (all, closing) = (Vec::from_iter(0..graph.tracks.len() as u32), graph.closing_tracks());
    for leg in legs {
        replay.run(leg)?;
        let ends = if leg.ends_in_meeting { &all } else { &closing }
            .iter()
            .map(|&track| (track, &replay.runners[track as usize]));
        let measured = ends.clone().map(|(_, runner)| runner.call.enter).max().unwrap_or(0);
        let Some((end, last_track)) = ends.map(|(track, runner)| (runner.progress.enter, track)).max() else {
            break;
        };
        prediction.gain_ns =
            prediction.gain_ns.saturating_add((leg.weight * measured.saturating_sub(end) as f64) as i64);
        for (sum, runner) in prediction.waited_ns.iter_mut().zip(&replay.runners) {
            let at_end_ns = if leg.ends_in_meeting { end.abs_diff(runner.progress.enter) } else { 0 };
            *sum =
                sum.saturating_add((leg.weight * runner.waited_ns.saturating_add(at_end_ns) as f64) as u64);
        }
        if change.traces_critical_path {
            prediction.limiters = limiters::find(graph, &replay.runners, last_track);
        }
    }
    graph.check().map(|()| prediction)
}

impl Replay<'_> {
    fn run(&mut self, leg: &Leg) -> Result<(), Error> {
        self.open.clear();
        for (number, track) in (0..).zip(&self.graph.tracks) {
            let (runner, first) = (&mut self.runners[number as usize], leg.first_call(number));
            (runner.first, runner.last, runner.waited_ns) = (first, leg.last[number as usize], 0);
            runner.next_tie = track.ties.count_before(track.ties.len(), |tie| tie.call < first);
            runner.enters = Column::new(self.graph.shelf);
            runner.followers.clear();
            self.ready.push_back(number);
            match leg.first {
                Some(_) => self.enter_call(number, track.call(first), track.call(first).enter),
                None => self.enter_next_call(number, *track.span().start()),
            }
        }
        for turn in 0.. {
            let Some(track) = self.ready.pop_front().or_else(|| self.release_stuck()) else { break };
            self.take_turn(track);
            if turn % TURNS_PER_CHECK == 0 {
                self.graph.check()?;
            }
        }
        Ok(())
    }

    fn take_turn(&mut self, track: u32) {
        let mut calls_left = CALLS_PER_TURN;
        while calls_left > 0 && !self.runners[track as usize].has_ended && self.meet_needs(track) {
            self.leave_call(track);
            calls_left -= 1;
        }
        self.ready.extend((calls_left == 0).then_some(track));
        let reached = self.runners[track as usize].next_call();
        while let Some(&Reverse((_, follower))) =
            self.runners[track as usize].followers.peek().filter(|next| next.0.0 < reached)
        {
            self.runners[track as usize].followers.pop();
            self.wake(follower);
        }
    }

    fn wake(&mut self, track: u32) {
        if std::mem::take(&mut self.runners[track as usize].is_stuck) {
            self.ready.push_back(track);
        }
    }

    /// Does the work before the next call, from `now`, and enters that call.
    #[inline]
    fn enter_next_call(&mut self, number: u32, now: i64) {
        let (track, runner) = (self.graph.track(number), &mut self.runners[number as usize]);
        let index = runner.next_call();
        let call = track.call(index);
        let enter =
            now.saturating_add(runner.pace.segment_ns(track, (index > 0).then_some(&runner.call), &call));
        self.enter_call(number, call, enter);
    }

    /// Arrives at the call's meetings.
    #[inline(always)]
    fn enter_call(&mut self, number: u32, call: Call, enter: i64) {
        let (track, runner) = (self.graph.track(number), &mut self.runners[number as usize]);
        let index = runner.next_call();
        runner.enters.push(enter);
        (runner.call, runner.progress) =
            (call, Progress { enter, measured_start: call.enter, start: enter, ..Progress::default() });
        runner.has_ended = index == runner.last;
        let ties = (runner.next_tie..track.ties.len())
            .map(|at| track.ties.get(at))
            .take_while(|tie| tie.call == index);
        for id in ties.filter_map(|tie| self.graph.arrives_at(tie)) {
            self.arrive(id, Arrival { time: enter, point: Point { track: number, call: index } });
        }
    }

    fn arrive(&mut self, id: MeetingId, arrival: Arrival) {
        let meeting = self.open.entry(id).or_default();
        meeting.arrived += 1;
        meeting.last = meeting.last.filter(|last| last.time >= arrival.time).or(Some(arrival));
        if meeting.arrived == self.graph.plan.member_count(id.series) {
            let (meeting, met) =
                (self.open.remove(&id).unwrap_or_default(), &mut self.met[id.series as usize]);
            met.resize(met.len().max(id.number as usize + 1), None);
            met[id.number as usize] = meeting.last;
            meeting.waiting.into_iter().for_each(|track| self.wake(track));
        }
    }

    /// Says whether the present call has all that it needs. If not, the track is woken when it may have.
    #[inline]
    fn meet_needs(&mut self, number: u32) -> bool {
        let track = self.graph.track(number);
        loop {
            let runner = &self.runners[number as usize];
            let (index, entered) = (runner.next_call() - 1, runner.call.enter);
            let tie = (runner.next_tie < track.ties.len()).then(|| track.ties.get(runner.next_tie));
            let Some(tie) = tie.filter(|tie| tie.call == index) else { return true };
            if let Some(need) = self.graph.need(tie, &runner.call) {
                let Some(Arrival { time, point }) = self.new_arrival(&need, number) else {
                    self.runners[number as usize].is_stuck = true;
                    return false;
                };
                let progress = &mut self.runners[number as usize].progress;
                // A location that another one starts has no beginning of its own.
                if index == 0 && need.kind.lasts_to_the_end() && progress.cause.is_none() {
                    (progress.measured_start, progress.start) = (i64::MIN, i64::MIN);
                }
                // A collective that does not block goes on from its last posting, even before this call begins.
                if need.all_of.is_some() && need.arrival.time > entered && progress.measured_start == entered
                {
                    progress.start = progress.cause.map_or(i64::MIN, |_| progress.start);
                }
                progress.measured_start = progress.measured_start.max(need.arrival.time);
                if !self.change.skips(need.kind) && time > progress.start {
                    (progress.start, progress.cause, progress.is_for_rank) =
                        (time, Some(point), need.kind.is_between_ranks());
                }
            }
            self.runners[number as usize].next_tie += 1;
        }
    }

    /// When a need is met in the replay. If that is not known yet, `waiter` is noted.
    #[inline]
    fn new_arrival(&mut self, need: &Need, waiter: u32) -> Option<Arrival> {
        if let Some(id) = need.all_of {
            let last = self.met[id.series as usize].get(id.number as usize).copied().flatten();
            if last.is_none() {
                self.open.entry(id).or_default().waiting.push(waiter);
            }
            return last;
        }
        let (point, cause) = (need.arrival.point, &mut self.runners[need.arrival.point.track as usize]);
        let Some(in_leg) = point.call.checked_sub(cause.first) else { return Some(need.arrival) };
        if in_leg as usize >= cause.enters.len() {
            cause.followers.push(Reverse((point.call, waiter)));
            return None;
        }
        Some(Arrival { time: cause.enters.get(in_leg as usize), point })
    }

    #[inline]
    fn leave_call(&mut self, number: u32) {
        let runner = &mut self.runners[number as usize];
        let Progress { enter, measured_start, start, cause, is_for_rank } = runner.progress;
        let rest_ns =
            runner.pace.scaled(runner.call.path(), runner.call.leave.saturating_sub(measured_start));
        // The waiting in a leg's first meeting is that of the leg before.
        let counts = is_for_rank && (runner.first == 0 || runner.enters.len() > 1);
        if counts
            && runner.call.leave > self.graph.ready_time(self.graph.track(number).rank).unwrap_or(i64::MIN)
        {
            runner.waited_ns = runner.waited_ns.saturating_add(start.max(enter).abs_diff(enter));
        }
        let earliest = if runner.next_call() == 1 { i64::MIN } else { enter };
        let leave = start.saturating_add(rest_ns);
        if self.change.traces_critical_path {
            let none = Point { track: NONE, call: 0 };
            runner.endings.push(match leave < earliest && cause.is_some() {
                true => Ending { cause: none, rest_ns: 0 },
                false => Ending { cause: cause.unwrap_or(none), rest_ns },
            });
        }
        self.enter_next_call(number, leave.max(earliest));
    }

    /// Tracks wait for each other in a circle only if the trace is wrongly matched. The earliest give that need up.
    fn release_stuck(&mut self) -> Option<u32> {
        let stuck = (0..).zip(&self.runners).filter(|(_, runner)| runner.is_stuck);
        let mut stuck = Vec::from_iter(stuck.map(|(track, runner): (u32, _)| (runner.call.leave, track)));
        stuck.sort_unstable();
        for &(_, track) in stuck.iter().take(1 + stuck.len() / TRACKS_PER_RELEASE) {
            self.runners[track as usize].next_tie += 1;
            self.wake(track);
        }
        self.ready.pop_front()
    }
}
