//! How much of a trace a run read.

use std::collections::BTreeSet;

use crate::{Definitions, LocationId};

/// What was read of one location.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LocationCoverage {
    /// The location.
    pub location: LocationId,
    /// Its records in the input, within the selection, whether or not they became events.
    pub records: u64,
    /// Its first and last nanosecond within the selection, unless it has nothing there.
    pub span: Option<(i64, i64)>,
    /// How many regions were still open when its events ended.
    pub left_open: usize,
}

/// What was read of each selected location.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Coverage {
    /// In the order of the definitions.
    pub locations: Vec<LocationCoverage>,
    /// The selected ranks that have rows in the tables without times.
    pub(crate) table_ranks: BTreeSet<u32>,
}

impl Coverage {
    /// The records of all locations.
    pub fn records(&self) -> u64 {
        self.locations.iter().map(|location| location.records).sum()
    }

    /// The first and the last nanosecond of any location.
    pub fn span(&self) -> Option<(i64, i64)> {
        self.locations.iter().filter_map(|location| location.span).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    /// The time from the first record to the last.
    pub fn duration_ns(&self) -> u64 {
        self.span().map_or(0, |(first, last)| last.abs_diff(first))
    }

    /// The ranks of the locations, and those that only a table has.
    pub fn ranks(&self, definitions: &Definitions) -> BTreeSet<u32> {
        let traced = self.locations.iter().filter_map(|covered| definitions[covered.location].rank);
        traced.chain(self.table_ranks.iter().copied()).collect()
    }
}
