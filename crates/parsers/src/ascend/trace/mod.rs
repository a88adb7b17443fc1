//! Opens any generation of Ascend's output as a trace.

mod current;
mod device;
mod discover;
mod raw;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use proftool_trace::{Problems, ReportedTimes, Source, Transfer};
use rayon::prelude::*;

pub(super) use self::discover::instead;
use super::Error;
use crate::Options;
use crate::chrome::UNREADABLE_FILE;
use crate::store::{Budget, Part, Run};

pub(crate) fn is_at(path: &Path) -> bool {
    let found = discover::search(&[path]);
    !found.exports.is_empty() || !found.raw.is_empty()
}

/// Gives `None` if the paths hold nothing of Ascend's, or only timelines, which any Chrome trace reader takes.
pub(crate) fn open(
    paths: &[&Path],
    options: &Options,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Option<Box<dyn Source>>, Error> {
    let found = discover::search(paths);
    let run = if !found.exports.is_empty() {
        current::open(found.exports, &found.unread, options, progress)?
    } else if !found.raw.is_empty() {
        raw::open(found.raw, options, progress)?
    } else {
        return found.unread.into_iter().next().map_or(Ok(None), Err);
    };
    Ok(Some(Box::new(run)))
}

/// What was read of one rank.
struct Rank {
    part: Part,
    reported_times: Vec<ReportedTimes>,
    transfers: Vec<Transfer>,
}

/// Reads the inputs of a shard side by side, and joins them. A rank that cannot be read is reported,
/// unless none can.
fn read_ranks<T: Sync>(
    format: &'static str,
    inputs: &[T],
    size: impl Fn(&T) -> u64,
    (options, progress): (&Options, &(dyn Fn(u64, u64) + Sync)),
    read: impl Fn(&T, &Arc<Budget>, &(dyn Fn(u64) + Sync)) -> Result<Rank, Error> + Sync,
) -> Result<Run, Error> {
    let sizes: Vec<_> = inputs.iter().map(size).collect();
    // The locations of a lone rank are shared out instead.
    let shard = options.shard.filter(|_| inputs.len() > 1);
    let is_ours = shard.map_or(vec![true; sizes.len()], |shard| shard.pick(&sizes));
    let ours: Vec<_> = inputs
        .iter()
        .zip(sizes)
        .zip(is_ours)
        .filter_map(|(input, is_ours)| is_ours.then_some(input))
        .collect();

    let (budget, done) = (Budget::new(&Options { shard, ..options.clone() }), AtomicU64::new(0));
    let total = ours.iter().map(|(_, size)| size).sum();
    let advance = |bytes| progress((done.fetch_add(bytes, Ordering::Relaxed) + bytes).min(total), total);
    let results: Vec<_> =
        ours.par_iter().with_max_len(1).map(|(input, _)| read(input, &budget, &advance)).collect();

    let is_all_lost = results.iter().all(Result::is_err);
    let (mut parts, mut reported_times, mut transfers) = (Vec::new(), Vec::new(), Vec::new());
    let mut problems = Problems::default();
    for result in results {
        match result {
            Ok(rank) => {
                parts.push(rank.part);
                reported_times.extend(rank.reported_times);
                transfers.extend(rank.transfers);
            }
            Err(error) if is_all_lost || error.is_of_temporary_folder() => return Err(error),
            Err(error) => problems.add(UNREADABLE_FILE, || error.to_string()),
        }
    }
    let mut run = Run::join(format, parts);
    let definitions = &mut run.definitions;
    (definitions.reported_times, definitions.transfers) = (reported_times, merged(transfers));
    definitions.holds_one_shard = shard.is_some();
    definitions.problems.append(problems);
    Ok(run)
}

/// One transfer for each step, pair of ranks and transport.
fn merged(transfers: Vec<Transfer>) -> Vec<Transfer> {
    let mut sums = BTreeMap::new();
    for transfer in transfers {
        let add = |sum: &mut Transfer| {
            sum.messages += transfer.messages;
            sum.bytes = sum.bytes.saturating_add(transfer.bytes);
            sum.time_ns = sum.time_ns.saturating_add(transfer.time_ns);
        };
        let key = (transfer.step, transfer.from, transfer.to, transfer.transport.clone());
        sums.entry(key).and_modify(add).or_insert(transfer);
    }
    sums.into_values().collect()
}

/// The bytes of a file, for progress and for sharing out work.
fn size_of(path: &Path) -> u64 {
    path.metadata().map_or(0, |metadata| metadata.len())
}
