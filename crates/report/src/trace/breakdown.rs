//! What each rank's time goes to, in all and in each step.

use std::collections::{BTreeMap, BTreeSet};

use proftool_analysis::{Activity, RankBreakdown, Summary};
use serde::Serialize;

const MAX_RANKS: usize = 4_096;
/// With more pairs of a rank and a step, neighbouring steps are added up.
const MAX_CELLS: usize = 12_000;

/// The span, compute, communication, their overlap, copies, idle time, the part of that for want of launches,
/// and waiting for other ranks.
type Times = [u64; 8];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Breakdown {
    is_of_devices: bool,
    /// The first and the last number of each group of steps.
    steps: Vec<[u64; 2]>,
    ranks: Vec<Rank>,
    rank_count: usize,
}

#[derive(Serialize)]
struct Rank {
    rank: u32,
    total: Times,
    /// The waiting of others that began with it.
    caused: u64,
    steps: Vec<Option<Times>>,
}

impl Breakdown {
    pub(super) fn new(summary: &Summary, named: &BTreeSet<u32>) -> Option<Self> {
        let all = &summary.breakdown.ranks;
        let is_kept = |&(at, row): &(usize, &RankBreakdown)| at < MAX_RANKS || named.contains(&row.rank);
        let kept: Vec<_> = all.iter().enumerate().filter(is_kept).map(|(_, row)| row).collect();
        kept.iter().find(|row| row.total.span_ns > 0)?;
        let numbers =
            Vec::from_iter(BTreeSet::from_iter(kept.iter().flat_map(|row| row.steps.keys().copied())));
        let groups = numbers.chunks(numbers.len().div_ceil(MAX_CELLS / kept.len()).max(1));
        let steps: Vec<_> = groups.map(|group| [group[0], group[group.len() - 1]]).collect();

        let waits: BTreeMap<_, _> = summary.waits.ranks.iter().map(|row| (row.rank, row)).collect();
        let rank = |row: &RankBreakdown| {
            let waits = waits.get(&row.rank);
            let mut waiting: BTreeMap<_, u64> = BTreeMap::new();
            for part in waits.iter().flat_map(|waits| &waits.regions) {
                let sum = waiting.entry(part.step).or_default();
                *sum = sum.saturating_add(part.times.for_ranks_ns());
            }
            let in_step = |(&step, activity)| times(activity, waiting.get(&Some(step)).copied().unwrap_or(0));
            let add = |a: Times, b: Times| std::array::from_fn(|at| a[at].saturating_add(b[at]));
            let in_group = |&[first, last]: &[u64; 2]| row.steps.range(first..=last).map(in_step).reduce(add);
            Rank {
                rank: row.rank,
                total: times(&row.total, waits.map_or(0, |waits| waits.times.for_ranks_ns())),
                caused: waits.map_or(0, |waits| waits.originated_ns()),
                steps: steps.iter().map(in_group).collect(),
            }
        };
        let ranks = kept.into_iter().map(rank).collect();
        Some(Self { is_of_devices: summary.breakdown.is_of_devices, steps, ranks, rank_count: all.len() })
    }
}

fn times(activity: &Activity, waiting_ns: u64) -> Times {
    let Activity {
        span_ns, compute_ns, communication_ns, overlap_ns, memory_ns, idle_ns, host_wait_ns, ..
    } = *activity;
    [span_ns, compute_ns, communication_ns, overlap_ns, memory_ns, idle_ns, host_wait_ns, waiting_ns]
}
