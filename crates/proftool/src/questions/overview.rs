//! What a run is: the heading that `info` and `summary` share.

use std::io::{self, Write};
use std::path::PathBuf;

use proftool_trace::LocationKind;
use serde::Serialize;

use super::trace::Analysed;
use crate::output::terminal::write_paragraph;
use crate::output::units;

#[derive(Serialize)]
pub(super) struct Overview<'a> {
    format: &'a str,
    creator: Option<&'a str>,
    events: u64,
    pub(super) duration_ns: u64,
    start_ns: Option<i64>,
    pub(super) rank_count: u64,
    location_count: u64,
    #[serde(skip)]
    locations_by_kind: Vec<String>,
    #[serde(skip)]
    paths: &'a [PathBuf],
    #[serde(skip)]
    is_profile: bool,
}

impl<'a> Overview<'a> {
    pub(super) fn new<T>(Analysed { paths, definitions, outcome, .. }: &'a Analysed<T>) -> Self {
        let coverage = &outcome.coverage;
        let of_kind = |kind: LocationKind| {
            let count = coverage
                .locations
                .iter()
                .filter(|covered| definitions[covered.location].kind == kind)
                .count();
            (count > 0).then(|| units::counted(count as u64, kind.name()))
        };
        let kinds = [LocationKind::Thread, LocationKind::Stream, LocationKind::Meter];
        Self {
            format: definitions.format,
            creator: definitions.creator.as_deref(),
            events: coverage.records(),
            duration_ns: coverage.duration_ns(),
            start_ns: coverage.span().map(|(first, _)| first),
            rank_count: coverage.ranks(definitions).len() as u64,
            location_count: coverage.locations.len() as u64,
            locations_by_kind: kinds.into_iter().filter_map(of_kind).collect(),
            paths,
            is_profile: !definitions.call_profile.is_empty(),
        }
    }

    /// `2.016 s, 4 ranks, 4 threads, 440 events`.
    pub(super) fn size(&self) -> String {
        let mut parts = vec![units::time(self.duration_ns), units::counted(self.rank_count, "rank")];
        parts.extend(self.locations_by_kind.iter().cloned());
        parts.push(if self.is_profile {
            "sums with no events".into()
        } else {
            units::counted(self.events, "event")
        });
        parts.join(", ")
    }

    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let paths: Vec<_> = self.paths.iter().map(|path| path.display().to_string()).collect();
        let creator = self.creator.map(|creator| format!(", written by {creator}")).unwrap_or_default();
        write_paragraph(out, "Trace     ", &format!("{} ({}{creator})", paths.join(", "), self.format))?;
        write_paragraph(out, "Run       ", &self.size())
    }
}
