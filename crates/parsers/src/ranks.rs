//! Reads a run that has a file, or a folder, for each rank.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use proftool_trace::Problems;
use rayon::prelude::*;

use crate::Options;
use crate::formats::Progress;
use crate::input::Advance;
use crate::problems::{MISSING_RANKS, UNREADABLE_FILE};
use crate::store::Budget;

/// The buffers of a file that is being read, with room to spare.
const MEMORY_PER_READER: u64 = 32 << 20;

/// A file or folder that is to be read.
pub(crate) struct Job<T> {
    pub(crate) input: T,
    /// The jobs of one rank go to the same shard.
    pub(crate) rank: u32,
    /// Its bytes, for progress and for making shards of equal size.
    pub(crate) size: u64,
}

/// Why a job failed.
pub(crate) trait Failure: Display + Send {
    /// Whether the temporary folder is at fault. No input may be passed over as unreadable for that.
    fn is_of_temporary_folder(&self) -> bool;
}

/// The part of a run that was read: all of it, or one shard.
pub(crate) struct Share<T> {
    /// In the order of the jobs, less those that failed.
    pub(crate) results: Vec<T>,
    pub(crate) is_shard: bool,
    pub(crate) ranks_of_other_shards: BTreeSet<u32>,
}

/// Reads jobs side by side, as many at once as the budget has buffers for. One that fails is added to
/// `problems`, unless all do.
pub(crate) fn read_all<I: Sync, T: Send, E: Failure>(
    mut jobs: Vec<Job<I>>,
    options: &Options,
    progress: Progress<'_>,
    problems: &mut Problems,
    read: impl Fn(&I, &Arc<Budget>, Advance<'_>) -> Result<T, E> + Sync,
) -> Result<Share<T>, E> {
    // A single file may hold many ranks, and is shared out by location instead.
    let shard = options.shard.filter(|_| jobs.len() > 1);
    let mut ranks_of_other_shards = BTreeSet::new();
    if let Some(shard) = shard {
        let mut sizes = BTreeMap::<u32, u64>::new();
        jobs.iter().for_each(|job| *sizes.entry(job.rank).or_default() += job.size);
        let picks = sizes.keys().zip(shard.pick(&Vec::from_iter(sizes.values().copied())));
        ranks_of_other_shards.extend(picks.filter_map(|(&rank, is_ours)| (!is_ours).then_some(rank)));
        jobs.retain(|job| !ranks_of_other_shards.contains(&job.rank));
    }

    let (total, done) = (jobs.iter().map(|job| job.size).sum(), AtomicU64::new(0));
    let advance = |bytes| progress((done.fetch_add(bytes, Ordering::Relaxed) + bytes).min(total), total);
    let (budget, next) = (Budget::new(&Options { shard, ..options.clone() }), AtomicUsize::new(0));
    let read_next = || {
        let index = next.fetch_add(1, Ordering::Relaxed);
        Some((index, read(&jobs.get(index)?.input, &budget, &advance)))
    };
    let readers = (options.memory_budget / MEMORY_PER_READER).clamp(1, rayon::current_num_threads() as u64);
    let outcomes: BTreeMap<_, _> = (0..readers as usize)
        .into_par_iter()
        .with_max_len(1)
        .flat_map_iter(|_| std::iter::from_fn(read_next))
        .collect();

    let results = usable(outcomes.into_values().collect(), problems)?;
    Ok(Share { results, is_shard: shard.is_some(), ranks_of_other_shards })
}

/// Adds the files that failed to `problems`, unless all did.
pub(crate) fn usable<T, E: Failure>(
    outcomes: Vec<Result<T, E>>,
    problems: &mut Problems,
) -> Result<Vec<T>, E> {
    let (is_all_lost, mut results) = (outcomes.iter().all(Result::is_err), Vec::new());
    for outcome in outcomes {
        match outcome {
            Ok(result) => results.push(result),
            Err(error) if is_all_lost || error.is_of_temporary_folder() => return Err(error),
            Err(error) => problems.add(UNREADABLE_FILE, || error.to_string()),
        }
    }
    Ok(results)
}

/// The number after `rank` in the name of a file or of its folder.
pub(crate) fn rank_in(path: &Path) -> Option<u32> {
    path.iter().rev().take(2).find_map(|name| {
        let name = name.to_string_lossy().to_ascii_lowercase();
        let number = name.rsplit_once("rank")?.1.trim_start_matches(['-', '_']);
        number.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    })
}

/// Names the ranks of a job that are not `present`, as ranges.
pub(crate) fn report_missing(mut present: BTreeSet<u32>, world_size: u32, problems: &mut Problems) {
    present.retain(|&rank| rank < world_size);
    let (mut gaps, mut next) = (Vec::new(), 0);
    for rank in present.into_iter().chain([world_size]) {
        match rank - next {
            0 => {}
            1 => gaps.push(next.to_string()),
            _ => gaps.push(format!("{next}-{}", rank - 1)),
        }
        next = rank + 1;
    }
    if !gaps.is_empty() {
        let noun = if gaps.len() == 1 && !gaps[0].contains('-') { "rank" } else { "ranks" };
        problems.add(MISSING_RANKS, || format!("{noun} {} of {world_size}", gaps.join(", ")));
    }
}
