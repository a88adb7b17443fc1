//! One export: the selected locations, and the reading of each.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use proftool_trace::{
    Definitions, Event, EventKind, LocationCoverage, LocationId, Selection, Source, Wants, read_location,
};
use rayon::prelude::*;

use crate::details::{JoinedWriter, Joiner};
use crate::error::Result;
use crate::item::{Item, ItemWriter};
use crate::short_calls::ShortCalls;
use crate::{Error, Format, Options, Report};

/// A location and its stretch of time.
pub(crate) struct Selected {
    pub(crate) location: LocationId,
    pub(crate) window: RangeInclusive<i64>,
}

pub(crate) struct Job<'a> {
    pub(crate) source: &'a dyn Source,
    pub(crate) definitions: &'a Definitions,
    pub(crate) path: PathBuf,
    /// Where temporary files go: beside the output, whose disk has room for a trace.
    pub(crate) scratch_folder: PathBuf,
    pub(crate) options: &'a Options,
    pub(crate) selected: Vec<Selected>,
    progress: &'a (dyn Fn(u64, u64) + Sync),
    done: AtomicU64,
    total: u64,
}

impl<'a> Job<'a> {
    pub(crate) fn new(
        source: &'a dyn Source,
        format: Format,
        path: &Path,
        options: &'a Options,
        progress: &'a (dyn Fn(u64, u64) + Sync),
    ) -> Result<Self, Error> {
        let definitions = source.definitions();
        if !matches!(format, Format::Folded | Format::FlameGraph | Format::Pprof) {
            definitions.require_events()?;
        }
        let selected = select(&options.selection, definitions)?.into_iter();
        let selected: Vec<_> = selected.map(|(location, window)| Selected { location, window }).collect();
        let reads = if matches!(format, Format::Perfetto | Format::Json | Format::JsonGzip) { 2 } else { 1 };
        let total = reads * selected.iter().map(|selected| definitions[selected.location].size).sum::<u64>();
        let path = format.output_path(path);
        let scratch_folder = proftool_staging::parent(&path).into();
        Ok(Self {
            source,
            definitions,
            path,
            scratch_folder,
            options,
            selected,
            progress,
            done: AtomicU64::new(0),
            total,
        })
    }

    /// Hands the items of a location to `writer`, less the short calls.
    pub(crate) fn read(
        &self,
        Selected { location, window }: &Selected,
        wants: Wants,
        writer: &mut impl ItemWriter,
    ) -> Result<(Report, LocationCoverage)> {
        let advance = |amount| {
            let done = self.done.fetch_add(amount, Ordering::Relaxed) + amount;
            (self.progress)(done.min(self.total), self.total);
        };
        let min_duration_ns = self.options.min_duration_ns;
        let (mut filter, mut calls) = (ShortCalls::new(min_duration_ns), 0);
        let (covered, problems) =
            read_location(self.source, *location, window.clone(), wants, &advance, |batch| -> Result<()> {
                let is_enter = |event: &&Event| matches!(event.kind, EventKind::Enter(_));
                calls += batch.events().iter().filter(is_enter).count() as u64;
                for &Event { time, kind } in batch.events() {
                    match kind {
                        EventKind::Enter(region) if min_duration_ns == 0 => writer.enter(time, region)?,
                        EventKind::Leave(region) if min_duration_ns == 0 => writer.leave(time, region)?,
                        _ => match Item::new(kind, batch) {
                            Some(item) if min_duration_ns == 0 => writer.write(time, item)?,
                            Some(item) => {
                                filter.push(time, item, &mut |time, item| writer.write(time, item))?
                            }
                            None => {}
                        },
                    }
                }
                Ok(())
            })?;
        let (records, short_calls) = (covered.records, filter.dropped);
        let calls = calls - short_calls;
        Ok((Report { records, calls, short_calls, problems, ..Report::default() }, covered))
    }

    /// Like [`read`](Self::read), with each enter and instant joined to its details.
    pub(crate) fn read_joined(
        &self,
        selected: &Selected,
        writer: &mut impl JoinedWriter,
    ) -> Result<(Report, LocationCoverage)> {
        let mut joiner = Joiner::new(writer);
        let read = self.read(selected, Wants::ALL, &mut joiner)?;
        joiner.flush()?;
        Ok(read)
    }

    /// Runs `write` on all selected locations in parallel.
    pub(crate) fn for_each(&self, write: impl Fn(&Selected) -> Result<Report> + Sync) -> Result<Report> {
        let reports = self.selected.par_iter().with_max_len(1).map(&write);
        reports.try_reduce(Report::default, |left, right| Ok(left.merged(right)))
    }

    /// `rank 3 (main thread)`, for the place of a problem.
    pub(crate) fn describe(&self, location: LocationId) -> String {
        let location = &self.definitions[location];
        location.rank.map_or_else(|| location.name.clone(), |rank| format!("rank {rank} ({})", location.name))
    }
}

/// A rank or a step that one shard of the input lacks is no mistake: it may be in another.
fn select(
    selection: &Selection,
    definitions: &Definitions,
) -> Result<Vec<(LocationId, RangeInclusive<i64>)>, proftool_trace::Error> {
    if !definitions.holds_one_shard {
        return selection.resolve(definitions);
    }
    let mut ours = selection.clone();
    let ranks = || definitions.locations().iter().filter_map(|location| location.rank);
    ours.ranks.retain(|range| ranks().any(|rank| range.contains(&rank)));
    let has_ranks = ours.ranks.is_empty() == selection.ranks.is_empty();
    let has_step = ours.step.is_none_or(|number| definitions.steps.iter().any(|step| step.number == number));
    if has_ranks && has_step { ours.resolve(definitions) } else { Ok(Vec::new()) }
}
