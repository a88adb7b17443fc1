//! What a host did while its device was idle.

use std::ops::Range;

use proftool_trace::PathId;

use crate::dependencies::{Graph, RankIndex, Track, WaitKind, overlap_ns};

/// Calls `add` with the time on each path in a stretch that ends on the thread `track`.
///
/// It goes backwards. Where that thread waited for another, as for the backward pass, it changes to that one, and
/// before a thread's first event to the `main` one. Waiting for other ranks is left out: its cause is there.
pub(super) fn follow(
    graph: &Graph<'_>,
    mut number: u32,
    main: u32,
    mut within: Range<i64>,
    mut add: impl FnMut(PathId, u64),
) {
    'threads: while !within.is_empty() {
        let track = graph.track(number);
        let mut index = track.calls_before(within.end).min(track.call_count() - 1);
        let mut waits = track.waits.count_before(track.waits.len(), |wait| wait.call <= index);
        loop {
            let call = track.call(index);
            let mut call_ns = overlap_ns(&(call.enter..call.leave), &within);
            while let Some(wait) =
                waits.checked_sub(1).map(|at| track.waits.get(at)).filter(|wait| wait.call == index)
            {
                waits -= 1;
                if wait.kind.is_between_ranks() {
                    call_ns -= overlap_ns(&(wait.start..wait.end), &within).min(call_ns);
                } else if wait.kind == WaitKind::HandOff && wait.end <= within.end {
                    let cause = graph.track(wait.cause.track).call(wait.cause.call);
                    if cause.enter < within.end {
                        add(cause.path(), overlap_ns(&(cause.enter..wait.end), &within));
                        (number, within.end) = (wait.cause.track, cause.enter);
                        continue 'threads;
                    }
                }
            }
            add(call.path(), call_ns);
            let previous = index.checked_sub(1).map(|index| track.call(index));
            let segment = track.segment(previous.as_ref(), &call);
            track.for_each_work(&segment, &within, |path, ns| add(path, ns.round() as u64));
            if segment.time.start <= within.start {
                return;
            }
            if index == 0 {
                within.end = within.end.min(segment.time.start);
                if std::mem::replace(&mut number, main) == main {
                    return add(PathId::ROOT, overlap_ns(&within, &within));
                }
                continue 'threads;
            }
            index -= 1;
        }
    }
}

/// Calls `add` with what a thread did to dispatch queued work in some stretches, which are in order and apart.
pub(super) fn dispatching(
    graph: &Graph<'_>,
    track: &Track<'_>,
    mut stretches: &[Range<i64>],
    mut add: impl FnMut(PathId, u64),
) {
    let mut spend = |path, time: Range<i64>| {
        while stretches.first().is_some_and(|stretch| stretch.end <= time.start) {
            stretches = &stretches[1..];
        }
        if graph.facts(path).in_dispatch {
            let touched = stretches.iter().take_while(|stretch| stretch.start < time.end);
            add(path, touched.map(|stretch| overlap_ns(stretch, &time)).sum());
        }
    };
    let mut previous = None;
    for call in track.calls() {
        let segment = track.segment(previous.as_ref(), &call);
        let mut now = segment.time.start;
        track.for_each_work(&segment, &(i64::MIN..i64::MAX), |path, ns| {
            let start = now;
            now = now.saturating_add(ns as i64);
            spend(path, start..now);
        });
        spend(call.path(), call.enter..call.leave);
        previous = Some(call);
    }
}

/// A call in which a host waited for its device.
pub(super) struct Synchronisation {
    pub(super) time: Range<i64>,
    pub(super) path: PathId,
}

/// Those of a rank's working threads, by their ends. One that found the device done has no length.
pub(super) fn synchronisations(graph: &Graph<'_>, rank: RankIndex) -> Vec<Synchronisation> {
    let mut found = Vec::new();
    for track in graph.tracks_of(rank).iter().filter(|track| track.facts.has_worked && !track.facts.is_stream)
    {
        let mut waited_for = None;
        for tie in track.ties.iter() {
            let call = track.call(tie.call);
            let Some(need) = graph.need(tie, &call).filter(|need| need.kind == WaitKind::Device) else {
                continue;
            };
            // A blocking copy and the synchronisation after it are one.
            if waited_for.replace(need.arrival.point) != Some(need.arrival.point) {
                let end = need.arrival.time.min(call.leave).max(call.enter);
                found.push(Synchronisation { time: call.enter..end, path: call.path() });
            }
        }
    }
    found.sort_by_key(|sync| sync.time.end);
    found
}
