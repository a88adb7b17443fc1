//! What matching can find wrong with a trace.

use std::cmp::Reverse;

use proftool_trace::{ProblemKind, Problems};

use super::Graph;
use super::states::Disorder;

pub(super) const UNMATCHED_MESSAGES: ProblemKind = ProblemKind::minor(
    "unmatched_messages",
    "messages have only one end in the trace, so any waiting for them is not counted",
    "trace all ranks to their end, with a tracer that records the completion of non-blocking calls",
);
pub(crate) const UNMATCHED_COLLECTIVES: ProblemKind = ProblemKind::minor(
    "unmatched_collectives",
    "collectives lack the part of a member that has others, so any waiting in them is not counted",
    "trace the same stretch of the run on all ranks",
);
const CLOCK_SKEW: ProblemKind = ProblemKind::minor(
    "clock_skew",
    "the ranks' clocks disagree, and waits were measured after shifting them into line",
    "synchronise the hosts' clocks, or use a tracer that records clock offsets",
);
const IMPOSSIBLE_ORDER: ProblemKind = ProblemKind::minor(
    "impossible_order",
    "receives or collectives end before their partner begins, and no offset or steady drift of a clock explains it",
    "synchronise the hosts' clocks throughout the run, and trace the same stretch on all ranks",
);

/// Matching that fails this often says little about who waits.
const GRAVE_SHARE: f64 = 0.1;

fn graded(mut kind: ProblemKind, failed: u64, all: u64) -> ProblemKind {
    kind.is_grave = failed as f64 > GRAVE_SHARE * all as f64;
    kind
}

pub(super) fn impossible_order(graph: &Graph<'_>, disorder: &Disorder) -> ProblemKind {
    graded(IMPOSSIBLE_ORDER, disorder.count, graph.matched_messages() + graph.meetings.count(graph, |_| true))
}

pub(super) fn report(graph: &Graph<'_>, disorder: &Disorder, problems: &mut Problems) {
    report_unmatched(graph, problems);
    let clocks = graph
        .plan
        .ranks
        .iter()
        .filter_map(|rank| Some((rank.number, graph.tracks[rank.tracks.clone()].first()?.clock)));
    let mut corrected = Vec::from_iter(clocks.filter(|(_, clock)| clock.offset != 0 || clock.drift != 0.0));
    corrected.sort_by_key(|(_, clock)| Reverse(clock.offset.unsigned_abs()));
    for (rank, clock) in corrected {
        let drift =
            (clock.drift != 0.0).then(|| format!(" and {:+.3} ms more each second", clock.drift * 1e3));
        problems.add(CLOCK_SKEW, || {
            format!("rank {rank} by {:+.3} ms{}", clock.offset as f64 / 1e6, drift.unwrap_or_default())
        });
    }
    if disorder.count > 0 {
        let worst = format!("the worst by {:.3} ms", disorder.worst_ns as f64 / 1e6);
        problems.add_many(impossible_order(graph, disorder), disorder.count, [worst]);
    }
}

fn report_unmatched(graph: &Graph<'_>, problems: &mut Problems) {
    let plan = &graph.plan;
    let unmatched = || graph.matched.iter().flat_map(|rank| rank.messages.unmatched.iter());
    let count = unmatched().map(|problem| problem.count).sum();
    let kind = graded(UNMATCHED_MESSAGES, count, count + graph.matched_messages());
    unmatched().for_each(|problem| problems.add_many(kind, problem.count, problem.places.iter().cloned()));

    let all = plan.seats.iter().map(|seat| u64::from(seat.parts.count)).sum();
    let kind =
        graded(UNMATCHED_COLLECTIVES, graph.meetings.0.iter().map(|series| series.unmatched).sum(), all);
    for (series, meetings) in plan.series.iter().zip(&graph.meetings.0).filter(|(_, at)| at.unmatched > 0) {
        let place = series
            .group
            .map(|group| format!("{} in `{}`", series.kind.name(), graph.definitions[group].name));
        problems.add_many(kind, meetings.unmatched, place);
    }
}
