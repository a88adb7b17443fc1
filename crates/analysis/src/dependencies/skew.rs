//! Finds out whether the ranks' clocks disagree, and brings them into line.
//!
//! There are two signs. An effect comes before its cause, as when a receive ends before its send begins. Or two
//! ranks always leave their collectives the same long time apart, although a collective lets all go together.

use std::ops::RangeInclusive;

use proftool_trace::Error;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::clocks::{Clock, Constraints, Guess};
use super::meetings::{Meetings, Pattern};
use super::states::Disorder;
use super::{Graph, MeetingId, WaitKind};

/// Clocks that were aligned still differ by this much, which moves no verdict.
const TOLERANCE_NS: u64 = 100_000;
/// In a short run the tolerance is one part in this many.
const RUN_TO_TOLERANCE: u64 = 1000;
/// New offsets can make another member the last of a meeting, which gives new constraints.
const MAX_ROUNDS: usize = 6;
/// Enough meetings of a series for a steady median.
const SAMPLED_MEETINGS: usize = 32;
/// A rank may leave a collective late because it was not running. A scheduler does not keep it off for longer
/// than the first figure, nor each time for about the same time that is longer than the second.
const MAX_DESCHEDULED_NS: u64 = 50_000_000;
const MAX_STEADY_LAG_NS: u64 = 2_000_000;
/// With fewer meetings, a lag cannot be called steady.
const MIN_STEADY_SAMPLES: usize = 4;
/// Drift is measured between the first and the last part of the run, of this many.
const DRIFT_PARTS: i64 = 4;
/// In one part in so many of the run, a steady drift makes as small a part of its disorder. Eight times that is allowed.
const MOMENTS_PER_RUN: i64 = 64;
const WORST_TO_MOMENTARY: u64 = 8;
const ALWAYS: RangeInclusive<i64> = i64::MIN..=i64::MAX;

/// Sets the clocks and wait states of the tracks, and gives the disorder that is left.
pub(super) fn align(graph: &mut Graph<'_>) -> Result<Disorder, Error> {
    let spans = || graph.tracks.iter().map(|track| track.span());
    let first = spans().map(|span| *span.start()).min().unwrap_or(0);
    let last = spans().map(|span| *span.end()).max().unwrap_or(0);
    let tolerance_ns = TOLERANCE_NS.min(last.abs_diff(first) / RUN_TO_TOLERANCE);
    let unchanged = vec![Clock::default(); graph.plan.ranks.len()];
    let mut aligner = Aligner { graph, tolerance_ns, clocks: unchanged.clone() };

    let before = aligner.set(unchanged.clone())?;
    if before.count == 0 && !aligner.lags(&ALWAYS).iter().any(Lag::is_skew) {
        return Ok(before);
    }
    let mut best = (aligner.fit_offsets(before.count == 0)?, aligner.clocks.clone());
    if best.0.count > 0 && aligner.may_drift(&best.0) {
        // The first fit is rough, as the clocks drift within each part too.
        let mut previous_ns = u64::MAX;
        for _ in 0..MAX_ROUNDS {
            let left = aligner.fit_drift()?;
            if left.count == 0 || left.total_ns > std::mem::replace(&mut previous_ns, left.total_ns) / 10 * 9
            {
                break;
            }
        }
        let drifting = aligner.fit_offsets(false)?;
        if drifting.total_ns < best.0.total_ns / 2 {
            best = (drifting, aligner.clocks.clone());
        }
    }
    let clocks = if best.0.total_ns <= before.total_ns / 2 { best.1 } else { unchanged };
    if clocks == aligner.clocks { Ok(best.0) } else { aligner.set(clocks) }
}

/// How much later than the first member of a series another leaves its meetings.
struct Lag {
    first: usize,
    second: usize,
    /// In order.
    samples: Vec<i64>,
    /// The least time that either spent in one. They may leave about that far apart.
    shortest_stay_ns: u64,
}

impl Lag {
    fn median(&self) -> i64 {
        self.samples[self.samples.len() / 2]
    }

    fn is_skew(&self) -> bool {
        let (median, count) = (self.median(), self.samples.len());
        let agreeing =
            self.samples.iter().filter(|lag| lag.abs_diff(median) <= median.unsigned_abs() / 4).count();
        let harmless_ns = if count < MIN_STEADY_SAMPLES { MAX_DESCHEDULED_NS } else { MAX_STEADY_LAG_NS };
        median.unsigned_abs() > harmless_ns.max(self.shortest_stay_ns.saturating_mul(4))
            && 5 * agreeing >= 4 * count
    }
}

/// The quickest way from one rank to another.
#[derive(Clone, Copy)]
struct Quickest {
    /// From the cause to the end of the call that needed it.
    slack: i64,
    /// The length of that call, if it was a receive.
    receive_ns: u64,
}

struct Aligner<'g, 'a> {
    graph: &'g mut Graph<'a>,
    tolerance_ns: u64,
    clocks: Vec<Clock>,
}

impl Aligner<'_, '_> {
    /// Measures everything anew with these clocks.
    fn set(&mut self, clocks: Vec<Clock>) -> Result<Disorder, Error> {
        let graph = &mut *self.graph;
        for track in &mut graph.tracks {
            (track.clock, track.waits) =
                (clocks[track.rank as usize], crate::column::Column::new(graph.shelf));
        }
        self.clocks = clocks;
        graph.meetings = Meetings::new(graph);
        let measured: Vec<_> =
            graph.tracks.par_iter().map(|track| graph.wait_states(track, self.tolerance_ns)).collect();
        let mut disorder = Disorder::default();
        for (track, (waits, found)) in graph.tracks.iter_mut().zip(measured) {
            (track.waits, disorder) = (waits, disorder.and(found));
        }
        graph.check().map(|()| disorder)
    }

    /// Finds constant offsets on top of the present clocks. With `is_in_order`, only clear lags count.
    fn fit_offsets(&mut self, is_in_order: bool) -> Result<Disorder, Error> {
        let base = self.clocks.clone();
        let mut shifts = vec![0; base.len()];
        let mut constraints = Constraints::default();
        for lag in self.lags(&ALWAYS) {
            let difference = if is_in_order && !lag.is_skew() { 0 } else { lag.median().saturating_neg() };
            constraints.suggest(lag.first, lag.second, Guess::Meeting, difference);
        }
        let mut disorder = Disorder::default();
        for round in 0..MAX_ROUNDS {
            self.add_order(&mut constraints, &ALWAYS, &shifts, round == 0 && !is_in_order);
            let estimates = constraints.estimate(base.len());
            let solve = |slack| constraints.satisfy(estimates.clone(), slack);
            let solution = solve(0).or_else(|| solve(self.tolerance_ns as i64));
            let is_hopeless = solution.is_none();
            shifts = around_median(solution.unwrap_or(estimates));
            let shifted = |(clock, &shift): (&Clock, &i64)| Clock {
                offset: clock.offset.saturating_add(shift),
                ..*clock
            };
            disorder = self.set(base.iter().zip(&shifts).map(shifted).collect())?;
            if disorder.count == 0 || is_hopeless {
                break;
            }
        }
        Ok(disorder)
    }

    /// Drift explains disorder only if constant offsets can nearly mend a short stretch of the run.
    fn may_drift(&self, left: &Disorder) -> bool {
        let Some(run) = self.graph.run() else { return false };
        let middle = run.start().midpoint(*run.end());
        let moment = middle..=middle + run.end().saturating_sub(*run.start()) / MOMENTS_PER_RUN;
        let (mut constraints, unshifted) = (Constraints::default(), vec![0; self.clocks.len()]);
        self.add_order(&mut constraints, &moment, &unshifted, false);
        let slack_ns = (left.worst_ns / WORST_TO_MOMENTARY).max(self.tolerance_ns);
        constraints.satisfy(unshifted, slack_ns as i64).is_some()
    }

    /// Estimates offsets early and late in the run, and draws a line through the two.
    fn fit_drift(&mut self) -> Result<Disorder, Error> {
        let Some(run) = self.graph.run() else { return Ok(Disorder::default()) };
        let part = run.end().saturating_sub(*run.start()) / DRIFT_PARTS;
        let parts = [*run.start()..=run.start() + part, run.end() - part..=*run.end()];
        let [early, late] = parts.map(|window| {
            let mut constraints = Constraints::default();
            for lag in self.lags(&window) {
                constraints.suggest(lag.first, lag.second, Guess::Meeting, lag.median().saturating_neg());
            }
            self.add_order(&mut constraints, &window, &vec![0; self.clocks.len()], true);
            constraints.estimate(self.clocks.len())
        });
        let growths =
            around_median(late.iter().zip(&early).map(|(late, early)| late.saturating_sub(*early)).collect());
        let (early_time, distance) = (run.start() + part / 2, ((DRIFT_PARTS - 1) * part).max(1) as f64);
        let clock = |((clock, early), growth): ((&Clock, i64), i64)| {
            let pivot = clock.own(early_time);
            // No clock runs at half or twice the speed, and times must keep their order.
            let drift = (clock.drift + growth as f64 / distance).clamp(-0.5, 0.5);
            Clock { offset: early_time.saturating_sub(pivot).saturating_add(early), drift, pivot }
        };
        self.set(self.clocks.iter().zip(around_median(early)).zip(growths).map(clock).collect())
    }

    /// Adds that each cause within `window` must come before its effect. The clocks are already moved by `shifts`.
    fn add_order(
        &self,
        constraints: &mut Constraints,
        window: &RangeInclusive<i64>,
        shifts: &[i64],
        guesses: bool,
    ) {
        let graph = &*self.graph;
        let of_track = |track| {
            let mut quickest: FxHashMap<usize, Quickest> = FxHashMap::default();
            graph.for_each_need(track, window, |_, call, needs| {
                for need in needs.iter().filter(|need| need.is_certain) {
                    let receive_ns =
                        if need.kind == WaitKind::LateSender { call.leave.abs_diff(call.enter) } else { 0 };
                    let new = Quickest { slack: call.leave.saturating_sub(need.arrival.time), receive_ns };
                    let known =
                        quickest.entry(graph.track(need.arrival.point.track).rank as usize).or_insert(new);
                    *known = if new.slack < known.slack { new } else { *known };
                }
            });
            (track.rank as usize, quickest)
        };
        for (effect, quickest) in graph.tracks.par_iter().map(of_track).collect::<Vec<_>>() {
            for (cause, Quickest { slack, receive_ns }) in quickest {
                let least = shifts[effect].saturating_sub(shifts[cause]).saturating_sub(slack);
                constraints.require(cause, effect, least);
                // A short call found its message there, which says nothing about when that came.
                if guesses && receive_ns > self.tolerance_ns {
                    let began_within_call = u64::try_from(slack).is_ok_and(|slack| slack <= receive_ns);
                    constraints.suggest(
                        cause,
                        effect,
                        Guess::Message,
                        if began_within_call { 0 } else { least },
                    );
                }
            }
        }
    }

    fn lags(&self, window: &RangeInclusive<i64>) -> Vec<Lag> {
        let graph = &*self.graph;
        let mut lags: FxHashMap<(usize, usize), Lag> = FxHashMap::default();
        for (index, (series, meetings)) in (0..).zip(graph.plan.series.iter().zip(&graph.meetings.0)) {
            if series.is_team || meetings.pattern != Pattern::All {
                continue;
            }
            let is_within = |number| {
                let meeting = graph.meetings.get(MeetingId { series: index, number });
                meeting.is_some_and(|meeting| window.contains(&meeting.last.time))
            };
            let stride = (0..meetings.meetings.len() as u32)
                .filter(|&number| is_within(number))
                .count()
                .div_ceil(SAMPLED_MEETINGS);
            let stays = |seat: u32| {
                let parts = graph.plan.seats[seat as usize].parts;
                let numbers = (0..parts.count).map(|position| (position, meetings.number(seat, position)));
                let sampled = numbers
                    .filter(|&(_, number)| (number as usize).is_multiple_of(stride) && is_within(number));
                let stay = |(position, number)| {
                    let part = graph.part(seat, position);
                    let track = graph.track(part.arrival.point.track);
                    // The call that completes a non-blocking collective may come at any time.
                    (part.completed == part.arrival.point.call).then(|| (number, track.call(part.completed)))
                };
                (parts.rank as usize, FxHashMap::from_iter(sampled.filter_map(stay)))
            };
            let (first, reference) = stays(series.seats[0]);
            for (second, stays) in series.seats[1..].iter().map(|&seat| stays(seat)) {
                for (own, other) in
                    stays.iter().filter_map(|(number, own)| Some((own, reference.get(number)?)))
                {
                    let new = || Lag { first, second, samples: Vec::new(), shortest_stay_ns: u64::MAX };
                    let lag = lags.entry((first, second)).or_insert_with(new);
                    lag.samples.push(own.leave.saturating_sub(other.leave));
                    let stay_ns = own.leave.abs_diff(own.enter).min(other.leave.abs_diff(other.enter));
                    lag.shortest_stay_ns = lag.shortest_stay_ns.min(stay_ns);
                }
            }
        }
        lags.values_mut().for_each(|lag| lag.samples.sort_unstable());
        lags.into_values().collect()
    }
}

/// Most clocks are taken to be right.
fn around_median(offsets: Vec<i64>) -> Vec<i64> {
    let mut sorted = offsets.clone();
    sorted.sort_unstable();
    let median = sorted.get(sorted.len() / 2).copied().unwrap_or(0);
    offsets.into_iter().map(|offset| offset.saturating_sub(median)).collect()
}
