//! What whoever reads an export back must be told: the input's damage, and the cuts that can change a verdict.

use std::collections::BTreeSet;

use proftool_annex::StoredProblem;
use proftool_trace::{ProblemKind, Problems};

use crate::Report;
use crate::job::Job;

const SHORT_CALLS_LEFT_OUT: ProblemKind = ProblemKind::grave(
    "short_calls_left_out",
    "short calls were left out in converting, so their time and their waiting count for their callers",
    "convert again with no least duration",
);
const SHARDS_LEFT_OUT: ProblemKind = ProblemKind::grave(
    "shards_left_out",
    "one shard was converted alone, so a rank or thread that holds the others up may be missing",
    "convert again as a whole, or write all shards to one Parquet dataset",
);

/// The problems of the cuts that the options ask for, other than the shard.
pub(crate) fn of_cuts(job: &Job<'_>) -> Problems {
    let (mut problems, options) = (Problems::default(), job.options);
    if options.min_duration_ns > 0 {
        problems.add(SHORT_CALLS_LEFT_OUT, || format!("those under {} ns", options.min_duration_ns));
    }
    let mut by_rank = options.selection.clone();
    by_rank.step = None;
    let traced = job.definitions.locations().iter().filter_map(|location| location.rank);
    let ranks = BTreeSet::from_iter(traced.chain(job.definitions.reported_times.iter().map(|row| row.rank)));
    for rank in ranks.into_iter().filter(|&rank| !by_rank.includes(rank, None)) {
        problems.add(proftool_annex::RANKS_LEFT_OUT, || format!("rank {rank}"));
    }
    problems
}

/// For a format whose shards never join: adds the problems of all cuts to `report`, and gives all that
/// the output is to state. `report` is the sum over the locations.
pub(crate) fn conclude(job: &Job<'_>, report: &mut Report) -> Vec<StoredProblem> {
    report.problems.append(of_cuts(job));
    if let Some(shard) = job.options.selection.shard.filter(|shard| shard.count() > 1) {
        report.problems.add(SHARDS_LEFT_OUT, || format!("all but {}/{}", shard.index(), shard.count()));
    }
    let mut problems = job.definitions.problems.clone();
    problems.append(report.problems.clone());
    StoredProblem::all(&problems)
}
