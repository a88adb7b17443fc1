//! Shares the timeline's detail among its lanes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use proftool_trace::{Coverage, Definitions, LocationCoverage, LocationId, LocationKind};

/// Each of these takes 15 to 25 bytes of the page.
const CALLS: u64 = 100_000;
const PIECES: u64 = 140_000;
pub(super) const MARKS: u64 = 40_000;

const MAX_LANES: usize = 4_096;
/// How many times as much a lane gets if a finding names its rank.
const SUSPECT_WEIGHT: u64 = 8;
/// A call takes a record or two, except those that are open at the start of a selection. This allows for them.
const CALLS_WITHOUT_RECORDS: u64 = 256;
/// A call makes up to two stretches, and each can cut a gathered piece short.
const PIECES_PER_CALL: u64 = 4;

/// How much of a budget a lane could use.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    pub(super) amount: u64,
    pub(super) is_suspect: bool,
}

pub(super) struct Allowance {
    pub(super) calls: u64,
    pub(super) pieces: u64,
    pub(super) span: (i64, i64),
}

/// Whether a finding needs a location's lane. The flag says that it is the busiest of its rank.
pub(in crate::trace) type IsNamed<'a> = &'a dyn Fn(LocationId, bool) -> bool;

/// Chooses the locations that get a lane, and also says how many do not.
pub(super) fn allot(
    definitions: &Definitions,
    coverage: &Coverage,
    suspects: &BTreeSet<u32>,
    is_named: IsNamed<'_>,
) -> (BTreeMap<LocationId, Allowance>, usize) {
    let rank = |covered: &LocationCoverage| definitions[covered.location].rank;
    let is_suspect = |covered: &LocationCoverage| rank(covered).is_some_and(|rank| suspects.contains(&rank));
    let can_have_calls = |covered: &&LocationCoverage| {
        covered.span.is_some() && definitions[covered.location].kind != LocationKind::Meter
    };
    let mut lanes: Vec<_> = coverage.locations.iter().filter(can_have_calls).collect();
    lanes.sort_by_key(|covered| (rank(covered), Reverse(covered.records)));
    // Every rank gets its busiest lane before any but a suspect gets its second.
    let by_rank = lanes.chunk_by(|a, b| rank(a) == rank(b));
    let mut lanes: Vec<_> = by_rank.flat_map(|lanes| lanes.iter().copied().enumerate()).collect();
    lanes
        .sort_by_key(|&(turn, covered)| (!is_named(covered.location, turn == 0), !is_suspect(covered), turn));
    let left_out = lanes.len().saturating_sub(MAX_LANES);
    lanes.truncate(MAX_LANES);

    let demands = |per_call: u64| {
        Vec::from_iter(lanes.iter().map(|(_, covered)| Demand {
            amount: covered.records.saturating_add(CALLS_WITHOUT_RECORDS).saturating_mul(per_call),
            is_suspect: is_suspect(covered),
        }))
    };
    let shares = share_out(CALLS, &demands(1)).into_iter().zip(share_out(PIECES, &demands(PIECES_PER_CALL)));
    let allowances = lanes.iter().zip(shares).map(|((_, covered), (calls, pieces))| {
        (covered.location, Allowance { calls, pieces, span: covered.span.unwrap_or_default() })
    });
    (allowances.collect(), left_out)
}

/// Divides `budget` among demands. What a small one does not need goes to the others.
pub(super) fn share_out(mut budget: u64, demands: &[Demand]) -> Vec<u64> {
    let weight = |at: usize| if demands[at].is_suspect { SUSPECT_WEIGHT } else { 1 };
    let mut order: Vec<_> = (0..demands.len()).collect();
    order.sort_by_key(|&at| demands[at].amount.saturating_mul(SUSPECT_WEIGHT / weight(at)));
    let mut weights: u64 = order.iter().map(|&at| weight(at)).sum();
    let mut shares = vec![0; demands.len()];
    for at in order {
        shares[at] = demands[at].amount.min(budget * weight(at) / weights);
        (budget, weights) = (budget - shares[at], weights - weight(at));
    }
    shares
}
