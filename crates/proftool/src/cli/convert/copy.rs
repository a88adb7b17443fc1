//! OTF2 to OTF2, record by record.

use std::path::Path;

use anyhow::{Result, anyhow};
use proftool_annex::{DAMAGED_INPUT, RANKS_LEFT_OUT};
use proftool_otf2::{Archive, CopyOptions, CopyReport, Error};
use proftool_trace::{ProblemKind, Problems};

use super::{Arguments, Written};
use crate::cli::progress;

const DROPPED_OVERVIEWS: ProblemKind = ProblemKind::minor(
    "dropped_overviews",
    "snapshots and thumbnails describe the whole trace, and are left out of a cut",
    "make them anew with `otf2-snapshots`",
);
const EMPTY_COPY: ProblemKind = ProblemKind::minor(
    "empty_copy",
    "the copy has no events",
    "choose ranks and times that `proftool info` lists",
);

/// The input, if it is an archive and the arguments ask for nothing that needs the trace model.
pub(super) fn source(arguments: &Arguments) -> Option<Archive> {
    let needs_model = arguments.min_duration > 0
        || arguments.scope.step.is_some()
        || arguments.scope.within.is_some()
        || !arguments.scope.communication.is_empty()
        || arguments.align_clocks
        || arguments.shard.is_some();
    match &arguments.paths[..] {
        [path] if !needs_model => Archive::open(path).ok(),
        _ => None,
    }
}

pub(super) fn run(
    archive: &Archive,
    output: &Path,
    Arguments { scope, force, .. }: &Arguments,
) -> Result<Written> {
    scope.resources.threads.apply()?;
    let mut options = CopyOptions::default();
    options.ranks.clone_from(&scope.cut.rank);
    (options.start_ns, options.end_ns, options.overwrite) = (scope.cut.start, scope.cut.end, *force);
    let report = progress::show("copying", |progress| archive.copy_to(output, &options, progress)).map_err(
        |error| match error {
            Error::ArchiveExists { .. } => anyhow!("{error}; pass --force to replace that archive"),
            other => other.into(),
        },
    )?;
    Ok(Written {
        problems: problems_of(archive, &report),
        path: report.anchor,
        events: report.events,
        added_events: report.added_events,
        ..Written::default()
    })
}

fn problems_of(source: &Archive, report: &CopyReport) -> Problems {
    let mut problems = Problems::default();
    for damage in &report.damage {
        problems.add(DAMAGED_INPUT, || damage.to_string());
    }
    for rank in &report.ranks_left_out {
        problems.add(RANKS_LEFT_OUT, || format!("rank {rank}"));
    }
    if report.dropped_overviews {
        problems.add(DROPPED_OVERVIEWS, || source.path().display().to_string());
    }
    if report.events == 0 {
        problems.add(EMPTY_COPY, || report.anchor.display().to_string());
    }
    problems
}
