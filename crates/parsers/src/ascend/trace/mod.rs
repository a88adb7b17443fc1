//! Opens any generation of Ascend's output as a trace.

mod current;
mod device;
mod raw;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use proftool_trace::{Problems, ReportedTimes, Transfer};

use super::{Error, discover};
use crate::Options;
use crate::formats::{Opened, Progress};
use crate::input::Advance;
use crate::ranks::{self, Job};
use crate::store::{Budget, Part, Run};

pub(crate) fn is_at(path: &Path) -> bool {
    let found = discover::search(&[path]);
    !found.exports.is_empty() || !found.raw.is_empty()
}

/// Gives `None` if the paths hold nothing of Ascend's, or only timelines, which any Chrome trace reader takes.
pub(crate) fn open(paths: &[&Path], options: &Options, progress: Progress<'_>) -> Opened<Error> {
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
    options: &Options,
    progress: Progress<'_>,
    read: impl Fn(&T, &Arc<Budget>, Advance<'_>) -> Result<Rank, Error> + Sync,
) -> Result<Run, Error> {
    let jobs = (0..).zip(inputs).map(|(rank, input)| Job { input, rank, size: size(input) }).collect();
    let mut problems = Problems::default();
    let share = ranks::read_all(jobs, options, progress, &mut problems, |input, budget, advance| {
        read(input, budget, advance)
    })?;
    let (mut parts, mut reported_times, mut transfers) = (Vec::new(), Vec::new(), Vec::new());
    for rank in share.results {
        parts.push(rank.part);
        reported_times.extend(rank.reported_times);
        transfers.extend(rank.transfers);
    }
    let mut run = Run::join(format, parts);
    let definitions = &mut run.definitions;
    (definitions.reported_times, definitions.transfers) = (reported_times, merged(transfers));
    definitions.holds_one_shard = share.is_shard;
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
