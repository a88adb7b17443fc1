//! What changed between two runs, as the page holds it.

use std::cmp::Reverse;

use proftool_analysis::{Basis, Comparison, RankChange, WaitTimes};
use serde::Serialize;

use crate::text::bounded;

const MAX_REGIONS: usize = 1_000;
const MAX_RANKS: usize = 4_096;

/// In each pair the base comes first.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Changes {
    is_per_step: bool,
    regions: Vec<Region>,
    region_count: usize,
    ranks: Vec<Rank>,
    rank_count: usize,
    /// For late senders, late receivers, collectives and thread barriers.
    waits: [[u64; 4]; 2],
}

#[derive(Serialize)]
struct Region {
    name: String,
    calls: [f64; 2],
    time: [u64; 2],
    /// Null in JSON for a new region.
    growth: f64,
}

#[derive(Serialize)]
struct Rank {
    rank: u32,
    compute: [Option<u64>; 2],
    waiting: [Option<u64>; 2],
    caused: [Option<u64>; 2],
}

impl Changes {
    pub(crate) fn new(comparison: &Comparison) -> Self {
        let difference = &comparison.difference;
        let regions = difference.regions.iter().take(MAX_REGIONS).map(|change| Region {
            name: bounded(&change.name),
            calls: change.calls,
            time: change.time.0.map(|time| time.ns),
            growth: change.time.growth(),
        });
        let mut ranks: Vec<&RankChange> = comparison.ranks.iter().collect();
        ranks.sort_by_key(|row| {
            let [base, new] = row.compute_ns.map(Option::unwrap_or_default);
            Reverse(base.abs_diff(new))
        });
        let ranks = ranks.iter().take(MAX_RANKS).map(|row| Rank {
            rank: row.rank,
            compute: row.compute_ns,
            waiting: row.wait_ns,
            caused: row.caused_ns,
        });
        let kinds = |times: WaitTimes| {
            [times.late_sender_ns, times.late_receiver_ns, times.collective_ns, times.thread_barrier_ns]
        };
        Self {
            regions: regions.collect(),
            region_count: difference.regions.len(),
            is_per_step: difference.basis == Basis::Step,
            ranks: ranks.collect(),
            rank_count: comparison.ranks.len(),
            waits: comparison.waits.map(kinds),
        }
    }
}
