//! What torch_npu, MindSpore 2 and msprof export: a folder for each rank.

mod communication;
#[cfg(feature = "sqlite")]
mod database;
mod groups;
mod kernels;
mod memory;
mod metadata;
mod rank;
mod step_times;

use std::collections::{BTreeMap, BTreeSet};

use proftool_trace::{ProblemKind, Problems};
use rayon::prelude::*;

use self::communication::Flow;
use self::groups::Groups;
use self::metadata::Metadata;
use super::{read_ranks, size_of};
use crate::Options;
use crate::ascend::Error;
use crate::ascend::discover::{Export, Role};
use crate::formats::Progress;
use crate::problems::{REPEATED_CAPTURE, UNREADABLE_FILE};
use crate::ranks::report_missing;
use crate::store::Run;

const UNREADABLE_TABLE: ProblemKind = ProblemKind::minor(
    "unreadable_table",
    "files beside a rank's kernels cannot be read, and what only they say is missing",
    "copy them again from where the profiler wrote them",
);

/// A rank's export, with what other ranks need to know of it.
struct Capture {
    export: Export,
    rank: u32,
    metadata: Metadata,
    flows: Vec<Flow>,
    problems: Problems,
}

impl Capture {
    fn new(export: Export) -> Self {
        let mut problems = Problems::default();
        let metadata = Metadata::read(&export, &mut problems);
        let flows = optional(read_flows(&export), &mut problems);
        Self { export, rank: 0, metadata, flows, problems }
    }
}

fn read_flows(export: &Export) -> Result<Vec<Flow>, Error> {
    match (export.file(Role::Matrix), export.file(Role::Analysis)) {
        (Some(path), _) => communication::read_flows(path),
        #[cfg(feature = "sqlite")]
        (None, Some(path)) => database::Database::open(path)?.flows(),
        _ => Ok(Vec::new()),
    }
}

/// Only the database names the host. If that is damaged, reading its events says so.
fn read_host(export: &Export) -> Option<String> {
    match export.file(Role::Database) {
        #[cfg(feature = "sqlite")]
        Some(path) => database::Database::open(path).ok()?.host().ok()?,
        _ => None,
    }
}

/// What a file gave that a rank can do without.
fn optional<T: Default>(result: Result<T, Error>, problems: &mut Problems) -> T {
    result.inspect_err(|error| problems.add(UNREADABLE_TABLE, || error.to_string())).unwrap_or_default()
}

pub(super) fn open(
    exports: Vec<Export>,
    unread: &[Error],
    options: &Options,
    progress: Progress<'_>,
) -> Result<Run, Error> {
    let mut problems = Problems::default();
    unread.iter().for_each(|error| problems.add(UNREADABLE_FILE, || error.to_string()));
    let mut captures: Vec<_> = exports.into_par_iter().map(Capture::new).collect();
    let has_peer_ranks = assign_ranks(&mut captures);
    let captures = latest_of_each_rank(captures, &mut problems);
    let groups = Groups::new(&captures);
    if let Some(size) = captures.iter().filter_map(|capture| capture.metadata.world_size).max() {
        report_missing(captures.iter().map(|capture| capture.rank).collect(), size, &mut problems);
    }

    let size = |capture: &Capture| capture.export.all_files().map(|path| size_of(path)).sum();
    let mut run = read_ranks("ascend", &captures, size, options, progress, |capture, budget, advance| {
        rank::read(capture, &groups, budget, advance)
    })?;
    let definitions = &mut run.definitions;
    definitions.has_peer_ranks =
        has_peer_ranks || definitions.reported_times.iter().any(|row| row.rank != captures[0].rank);
    definitions.stages =
        captures.iter().filter_map(|capture| Some((capture.rank, capture.metadata.stage?))).collect();
    definitions.nodes =
        captures.iter().filter_map(|capture| Some((capture.rank, read_host(&capture.export)?))).collect();
    definitions.creator = captures.iter().find_map(|capture| capture.metadata.creator.clone());
    definitions.problems.append(problems);
    Ok(run)
}

/// Gives each capture the rank that it states, else its device if no other has that, else a free
/// number. Says whether none needed such a number.
fn assign_ranks(captures: &mut [Capture]) -> bool {
    let guess = |capture: &Capture| capture.metadata.rank.or(capture.metadata.device);
    let mut claims: BTreeMap<u32, usize> = BTreeMap::new();
    captures.iter().filter_map(guess).for_each(|rank| *claims.entry(rank).or_default() += 1);
    let known =
        |capture: &Capture| capture.metadata.rank.or(guess(capture).filter(|device| claims[device] == 1));
    let taken: BTreeSet<_> = captures.iter().filter_map(known).collect();
    let are_all_known = captures.iter().all(|capture| known(capture).is_some());
    let mut free = (0..).filter(|rank| !taken.contains(rank));
    for capture in captures {
        capture.rank = known(capture).or_else(|| free.next()).unwrap_or_default();
    }
    are_all_known
}

/// A schedule that repeats leaves several folders for a rank, with the time in their names.
fn latest_of_each_rank(mut captures: Vec<Capture>, problems: &mut Problems) -> Vec<Capture> {
    captures
        .sort_by_cached_key(|capture| (capture.rank, capture.metadata.end_time, capture.export.home.clone()));
    captures.reverse();
    captures.dedup_by(|earlier, latest| {
        let is_repeat = earlier.rank == latest.rank;
        if is_repeat {
            let [earlier, used] = [&earlier, &latest].map(|capture| capture.export.home.display());
            problems
                .add(REPEATED_CAPTURE, || format!("{earlier}, as rank {} is read from {used}", latest.rank));
        }
        is_repeat
    });
    captures.reverse();
    captures
}
