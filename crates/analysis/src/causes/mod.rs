//! Delay analysis: which call paths on which ranks made others wait.
//!
//! The method is that of Böhme, Geimer, Wolf and Arnold (ICPP 2010). For each wait, compare how the waiter and the
//! late one spent the time since they last synchronised. Where the late one spent more, that excess is a *delay*.
//! Its own waiting is no cause, but passes on an earlier one. The wait is shared among those in proportion.
//! Going from the last wait to the first, all waiting ends at a delay.

mod blame;
mod interval;
mod wall;

use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use proftool_trace::{Error, Role};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::dependencies::{Graph, RankIndex, WaitKind, WaitState, overlap_ns};
use crate::sampling::Sampler;
use crate::window::Windows;
use crate::workload::Workload;
pub(crate) use blame::{Blame, Charge, Place, Waiters};
use blame::{Cost, Entry, Share};
use interval::{Interval, WaitId};

/// Any wait may look this many calls back. Beyond that, waits share out looks at all calls by their cost, each
/// call this many times over. The work so stays linear, also where one rank serves 10,000.
const MIN_STEPS: f64 = 64.0;
const VISITS_PER_CALL: f64 = 16.0;
const WAITS_PER_CHECK: usize = 1 << 16;

struct Analysis<'g> {
    graph: &'g Graph<'g>,
    windows: &'g Windows,
    workload: &'g Workload,
    ready: Vec<i64>,
    /// For each track, how many of its first waits have not been shared out.
    unshared: Vec<u32>,
    /// What later waits have passed on to those.
    passed_on: FxHashMap<WaitId, Cost>,
    /// What was passed on to a wait that ended in the same nanosecond, and had been shared out already.
    overdue: Vec<(WaitId, Cost)>,
    steps_per_ns: f64,
    interval: Interval,
    shares: Vec<Share>,
    sampler: Sampler,
    blame: Blame,
}

/// Finds the causes of the waits within the windows.
pub(crate) fn analyse(graph: &Graph<'_>, windows: &Windows, workload: &Workload) -> Result<Blame, Error> {
    let calls: f64 = graph.tracks.iter().map(|track| f64::from(track.call_count())).sum();
    let add_up = |number: u32| {
        let (mut count, mut total_ns, mut selected_ns) = (0, 0.0, 0.0);
        for wait in graph.track(number).waits.iter().filter(|wait| wait.kind.is_loss()) {
            let ns = overlap_ns(&(wait.start..wait.end), windows.of(number));
            (count, total_ns, selected_ns) =
                (count + usize::from(ns > 0), total_ns + wait.length_ns() as f64, selected_ns + ns as f64);
        }
        (count, total_ns, selected_ns)
    };
    let tracks = Vec::from_par_iter((0..graph.tracks.len() as u32).into_par_iter().map(add_up));
    let (count, total_ns, selected_ns) =
        tracks.into_iter().fold((0, 0.0, 0.0), |all, own| (all.0 + own.0, all.1 + own.1, all.2 + own.2));
    let sampler = Sampler::new(count, graph.tracks.len(), selected_ns);
    let mut analysis = Analysis {
        graph,
        windows,
        workload,
        ready: (0..graph.plan.ranks.len() as RankIndex)
            .map(|rank| graph.ready_time(rank).unwrap_or(i64::MIN))
            .collect(),
        unshared: graph.tracks.iter().map(|track| track.waits.len() as u32).collect(),
        passed_on: FxHashMap::default(),
        overdue: Vec::new(),
        steps_per_ns: VISITS_PER_CALL * calls / total_ns,
        interval: Interval::new(graph),
        shares: Vec::new(),
        blame: Blame::new(graph, sampler.is_exact()),
        sampler,
    };
    let last_end = |track: u32, count: u32| {
        Some((graph.track(track).waits.get(count.checked_sub(1)? as usize).end, track))
    };
    let mut latest = BinaryHeap::from_iter(
        (0..).zip(&analysis.unshared).filter_map(|(track, &count)| last_end(track, count)),
    );
    for count in 0.. {
        let Some(mut top) = latest.peek_mut() else { break };
        let track = top.1;
        let index = analysis.unshared[track as usize] - 1;
        analysis.unshared[track as usize] = index;
        match last_end(track, index) {
            Some(next) => *top = next,
            None => _ = PeekMut::pop(top),
        }
        analysis.take_turn(WaitId { track, index });
        if count % WAITS_PER_CHECK == 0 {
            graph.check()?;
        }
    }
    Ok(analysis.blame.finish(graph))
}

impl Analysis<'_> {
    fn take_turn(&mut self, id: WaitId) {
        let wait = self.graph.track(id.track).waits.get(id.index as usize);
        if !wait.kind.is_loss() {
            return;
        }
        let [waiter, late] = [id.track, wait.cause.track].map(|track| self.graph.track(track).rank);
        let stage = |rank: RankIndex| self.graph.plan.ranks[rank as usize].stage;
        let ns = overlap_ns(&(wait.start..wait.end), self.windows.of(id.track)) as f64;
        let is_fault =
            waiter == late || (stage(waiter) == stage(late) && !self.workload.rank(waiter).is_server);
        let mut own = Cost { ns, fault_ns: if is_fault { ns } else { 0.0 } };
        if let Some(part) = self.part_at_shut_down(id, &wait) {
            self.blame.book_early_finish(wait.cause.track, own * (1.0 - part));
            own = own * part;
        }
        if waiter != late {
            self.blame.note_wait(late, wait.end, own.fault_ns);
        }
        // A wait that a cost was passed on to is analysed anyway.
        let passed_on = self.passed_on.remove(&id);
        let Some(weight) = passed_on.map(|_| 1.0).or_else(|| self.sampler.draw(own.ns)) else { return };
        self.share_out(
            &Entry {
                track: id.track,
                wait,
                own: own * weight,
                weight,
                passed_on: passed_on.unwrap_or_default(),
            },
            true,
        );
        // Only times that contradict each other could pass a cost round for ever.
        for round in 0.. {
            let Some((id, cost)) = self.overdue.pop() else { break };
            let wait = self.graph.track(id.track).waits.get(id.index as usize);
            let entry = Entry { track: id.track, wait, own: Cost::default(), weight: 1.0, passed_on: cost };
            self.share_out(&entry, round < self.graph.tracks.len());
        }
    }

    /// Of a wait in shutting down, only the late rank's work since its last call is a new delay. The rest is the
    /// lag that the ranks had already, whose causes have been charged with the waiting that they made on the way.
    fn part_at_shut_down(&self, id: WaitId, wait: &WaitState) -> Option<f64> {
        let (graph, late) = (self.graph, self.graph.track(wait.cause.track));
        let is_shut_down = |path| {
            graph.paths.region(path).is_some_and(|region| graph.definitions[region].role == Role::ShutDown)
        };
        if wait.kind != WaitKind::Collective || !is_shut_down(graph.track(id.track).call(wait.call).path()) {
            return None;
        }
        let mut ties = (0..late.ties.len()).map(|index| late.ties.get(index));
        let last_exchange = ties.rfind(|tie| tie.call < wait.cause.call && graph.is_between_ranks(*tie))?;
        Some(
            (wait.end.saturating_sub(late.call(last_exchange.call).leave) as f64 / wait.length_ns() as f64)
                .clamp(0.0, 1.0),
        )
    }

    fn share_out(&mut self, entry: &Entry, may_repeat: bool) {
        let (graph, wait, cost) = (self.graph, &entry.wait, entry.own + entry.passed_on);
        if cost.ns <= 0.0 {
            return;
        }
        let interval = &mut self.interval;
        let max_steps = (MIN_STEPS + self.steps_per_ns * cost.ns / entry.weight) as usize;
        interval.compare(graph, entry.track, wait, &self.ready, &self.unshared, max_steps);
        let is_shared = |earlier: &WaitId| earlier.index >= self.unshared[earlier.track as usize];
        interval.earlier_waits.retain(|(earlier, _)| may_repeat || !is_shared(earlier));

        let delays = interval.delays.rows.iter();
        let explained_ns = delays.clone().map(|(_, excess)| excess.ns).sum::<f64>()
            + interval.earlier_waits.iter().map(|(_, ns)| ns).sum::<f64>()
            + interval.late_start_ns;
        self.shares.clear();
        if explained_ns <= 0.0 {
            // Nothing differs, so the late call itself is all that can be named.
            let path = graph.track(wait.cause.track).call(wait.cause.call).path();
            self.shares.push(Share { track: wait.cause.track, path: Some(path), part: 1.0 });
        } else {
            self.shares.extend(delays.map(|&(path, excess)| {
                let path = Some(path).filter(|&path| !graph.facts(path).in_start_up);
                Share { track: excess.track, path, part: excess.ns / explained_ns }
            }));
            let late_start =
                Share { track: wait.cause.track, path: None, part: interval.late_start_ns / explained_ns };
            self.shares.extend((late_start.part > 0.0).then_some(late_start));
            for &(earlier, ns) in interval.earlier_waits.iter().filter(|(_, ns)| *ns > 0.0) {
                let part = cost * (ns / explained_ns);
                let Some(part) = self.sampler.draw(part.ns).map(|weight| part * weight) else { continue };
                if is_shared(&earlier) {
                    self.overdue.push((earlier, part));
                } else {
                    self.passed_on.entry(earlier).and_modify(|sum| *sum = *sum + part).or_insert(part);
                }
            }
        }
        self.blame.book(graph, entry, &self.shares);
    }
}
