//! What matching can find wrong with a trace.

use std::cmp::Reverse;
use std::iter::once_with;

use proftool_trace::{Definitions, ProblemKind, Problems};

use super::clocks::Clocks;
use super::collectives::Collectives;
use super::plan::Plan;

const UNMATCHED_MESSAGES: ProblemKind = ProblemKind::minor(
    "unmatched_messages",
    "messages have only one end in the trace, so any waiting for them is not counted",
    "trace all ranks to their end, with a tracer that records the completion of non-blocking calls",
);
const UNMATCHED_COLLECTIVES: ProblemKind = ProblemKind::minor(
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
    "receives or collectives end before their partner begins, and no constant clock offset explains it",
    "synchronise the hosts' clocks throughout the run, and trace the same stretch on all ranks",
);

/// Matching that fails this often says little about who waits.
const GRAVE_SHARE: f64 = 0.1;

fn graded(mut kind: ProblemKind, failed: u64, all: u64) -> ProblemKind {
    kind.is_grave = failed as f64 > GRAVE_SHARE * all as f64;
    kind
}

pub(super) fn report_unmatched(
    definitions: &Definitions,
    plan: &Plan<'_>,
    collectives: &Collectives<'_>,
    problems: &mut Problems,
) {
    let sum = |count: fn(u64, u64) -> u64| plan.channels.iter().map(|at| count(at.sends, at.receives)).sum();
    let kind = graded(UNMATCHED_MESSAGES, sum(u64::abs_diff), sum(u64::max));
    let name = |rank: Option<u32>| rank.map_or("an unknown rank".into(), |rank| format!("rank {rank}"));
    for channel in plan.channels.iter().filter(|channel| channel.sends != channel.receives) {
        let end = if channel.sends > channel.receives { "a send" } else { "a receive" };
        let place =
            || format!("{end} from {} to {} with tag {}", name(channel.from), name(channel.to), channel.tag);
        problems.add_many(kind, channel.sends.abs_diff(channel.receives), once_with(place));
    }

    let all = plan.series.iter().map(|series| series.most * series.members as u64).sum();
    let kind = graded(UNMATCHED_COLLECTIVES, collectives.unmatched().map(|(_, count)| count).sum(), all);
    for (series, count) in collectives.unmatched() {
        let group = &definitions[series.group].name;
        problems.add_many(kind, count, [format!("{} in `{group}`", series.kind.name())]);
    }
}

pub(super) fn report_clocks(
    plan: &Plan<'_>,
    offsets: &[i64],
    left: &Clocks,
    matched: u64,
    problems: &mut Problems,
) {
    let mut shifted: Vec<_> = plan.ranks.iter().zip(offsets).filter(|&(_, &offset)| offset != 0).collect();
    shifted.sort_by_key(|(_, offset)| Reverse(offset.unsigned_abs()));
    for (rank, &offset) in shifted {
        problems.add(CLOCK_SKEW, || format!("rank {} by {:+.3} ms", rank.number, offset as f64 / 1e6));
    }
    if left.violations > 0 {
        let worst = format!("the worst by {:.3} ms", left.worst_ns as f64 / 1e6);
        problems.add_many(graded(IMPOSSIBLE_ORDER, left.violations, matched), left.violations, [worst]);
    }
}
