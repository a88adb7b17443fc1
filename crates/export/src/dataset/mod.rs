//! A Parquet dataset, or one shard of it.

mod definitions;
mod folder;
mod keys;
mod part;
mod spans;

use std::sync::{Mutex, PoisonError};

use proftool_dataset::manifest::{self, Manifest};
use rayon::prelude::*;

use crate::error::Result;
use crate::job::{Job, Selected};
use crate::{Report, caveats};
use folder::Folder;
pub(crate) use folder::check_place;
use keys::Keys;
use part::PartWriter;

/// Enough to keep the cores of a node busy, and few enough that files are not small.
const PARTS: u64 = 32;
/// Less input than this gets no part of its own.
const MIN_PART_SIZE: u64 = 4 << 20;

pub(crate) fn write(job: &Job<'_>) -> Result<Report> {
    let keys = Keys::new(job);
    let folder = Folder::prepare(job, &keys)?;
    // Fresh buffers for each part would cost a tenth of the time in page faults.
    let spare_writers = Mutex::new(Vec::new());
    let spare = || spare_writers.lock().unwrap_or_else(PoisonError::into_inner);
    let write_part = |(index, locations)| {
        let writer = spare().pop();
        let mut writer = writer.unwrap_or_else(|| PartWriter::new(job, &keys, folder.staging()));
        writer.write(locations, index).inspect(|_| spare().push(writer))
    };
    let parts: Vec<_> =
        split(job).into_par_iter().enumerate().with_max_len(1).map(write_part).collect::<Result<_>>()?;

    drop(spare_writers);
    let (mut listed, mut report, mut covered) = (Vec::new(), Report::default(), Vec::new());
    for written in parts {
        listed.push(written.part);
        covered.extend(written.covered);
        report = report.merged(written.report);
    }
    let source = job.definitions;
    let mut problems = source.problems.clone();
    problems.append(caveats::of_cuts(job));
    report.problems.append(caveats::of_cuts(job));
    let manifest = Manifest {
        version: manifest::VERSION,
        shard: keys.shard,
        shards: keys.shards,
        job: keys.job.clone(),
        source_format: source.format.into(),
        creator: source.creator.clone(),
        has_peer_ranks: source.has_peer_ranks,
        nodes: source.nodes.clone(),
        has_own_definitions: source.holds_one_shard,
        origin_epoch_ns: source.origin_epoch_ns,
        problems: manifest::Problem::all(&problems),
        definitions: definitions::write(job, &keys, &covered, folder.staging())?,
        parts: listed,
    };
    folder.commit(&manifest)?;
    Ok(report)
}

/// Runs of neighbouring locations, of about one size. There is always one, so that every table has a file.
fn split<'a>(job: &'a Job<'_>) -> Vec<&'a [Selected]> {
    let size = |selected: &Selected| job.definitions[selected.location].size;
    let limit = (job.selected.iter().map(size).sum::<u64>() / PARTS).max(MIN_PART_SIZE);
    let mut filled = 0;
    let fills_part = |selected: &Selected| {
        filled = Some(filled + size(selected)).filter(|&sum| sum < limit).map_or(0, |sum| sum.max(1));
        filled == 0
    };
    let parts: Vec<_> = job.selected.split_inclusive(fills_part).collect();
    if parts.is_empty() { vec![&[]] } else { parts }
}
