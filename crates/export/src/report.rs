//! The account of an export.

use std::collections::BTreeMap;
use std::path::PathBuf;

use proftool_trace::{ProblemKind, Problems};

use crate::Format;
use crate::job::Job;

const LEFT_OUT: ProblemKind = ProblemKind::minor(
    "left_out",
    "the output format has no place for these",
    "write a Parquet dataset, which keeps everything",
);
const EMPTY_OUTPUT: ProblemKind = ProblemKind::minor(
    "empty_output",
    "nothing that was selected has a place in the output",
    "choose ranks and times that `proftool info` lists, or fewer shards",
);

/// What was written.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The file, the anchor or the folder.
    pub path: PathBuf,
    /// The records that were read.
    pub records: u64,
    /// The calls that were written.
    pub calls: u64,
    /// The calls that were left out as too short.
    pub short_calls: u64,
    /// What was wrong with the input, and what the format has no place for.
    pub problems: Problems,
    /// Counts by kind of thing, until they become a problem.
    pub(crate) left_out: BTreeMap<&'static str, u64>,
}

impl Report {
    pub(crate) fn merged(mut self, later: Self) -> Self {
        self.records += later.records;
        self.calls += later.calls;
        self.short_calls += later.short_calls;
        self.problems.append(later.problems);
        later.left_out.into_iter().for_each(|(what, count)| self.leave_out(what, count));
        self
    }

    pub(crate) fn leave_out(&mut self, what: &'static str, count: u64) {
        *self.left_out.entry(what).or_default() += count;
    }

    /// Adds what concerns the whole job to the sum over its locations.
    pub(crate) fn conclude(mut self, job: &Job<'_>, format: Format) -> Self {
        let mut problems = job.definitions.problems.clone();
        problems.append(self.problems);
        for (what, count) in std::mem::take(&mut self.left_out) {
            problems.add(LEFT_OUT, || format!("{what} ({count})"));
        }
        if self.calls == 0 && (self.records == 0 || format.holds_calls_alone()) {
            problems.add(EMPTY_OUTPUT, || job.path.display().to_string());
        }
        Self { path: job.path.clone(), problems, ..self }
    }
}
