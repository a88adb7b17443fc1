//! The critical path of a replayed run: what would limit it next.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Runner;
use crate::Limiter;
use crate::dependencies::{Graph, NONE, Point};

/// Goes back from the end of the track `last`, and changes to the cause of each call that waited.
pub(super) fn find(graph: &Graph<'_>, runners: &[Runner<'_>], last: u32) -> Vec<Limiter> {
    let mut sums: BTreeMap<_, BTreeMap<u32, f64>> = BTreeMap::new();
    let mut at = Point { track: last, call: graph.track(last).call_count() - 1 };
    // A cause is always reached before its effect, so the way back has no circle.
    loop {
        let (track, runner) = (graph.track(at.track), &runners[at.track as usize]);
        let mut add = |path, ns: f64| {
            if !graph.facts(path).in_start_up {
                *sums.entry(graph.paths.region(path)).or_default().entry(track.rank).or_default() += ns;
            }
        };
        let previous = at.call.checked_sub(1).map(|index| track.call(index));
        let segment = track.segment(previous.as_ref(), &track.call(at.call));
        track.for_each_work(&segment, &(i64::MIN..i64::MAX), |path, ns| {
            add(path, runner.pace.new_length(path, ns))
        });
        let Some(call) = previous else { break };
        let ending = runner.endings.get(at.call as usize - 1);
        add(call.path(), ending.rest_ns.max(0) as f64);
        at = if ending.cause.track == NONE { Point { call: at.call - 1, ..at } } else { ending.cause };
    }
    let limiter = |(region, ranks): (_, BTreeMap<u32, f64>)| {
        let (&rank, _) = ranks.iter().rev().max_by(|a, b| a.1.total_cmp(b.1))?;
        let time_ns = ranks.values().sum::<f64>() as u64;
        (time_ns > 0).then_some(Limiter { region, rank: graph.plan.ranks[rank as usize].number, time_ns })
    };
    let mut limiters = Vec::from_iter(sums.into_iter().filter_map(limiter));
    limiters.sort_by_key(|limiter| Reverse(limiter.time_ns));
    limiters
}
