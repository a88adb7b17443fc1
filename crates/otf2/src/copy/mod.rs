//! Copies an archive record by record, whole or cut down.
//!
//! Fields are copied as bytes, in the source's byte order and without mapping or clock correction,
//! so records and fields that this crate does not know survive.

mod cut;
mod files;
mod losses;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use crate::anchor::fresh_trace_id;
use crate::layout::Layout;
use crate::marker::MarkerRecord;
use crate::staged::ArchiveOutput;
use crate::{Archive, Definition, Definitions, Error, LocationRef, Result, def};
use cut::Window;
use files::{Copier, Edit};
pub use losses::CopyLosses;

/// What to copy, and whether to replace an archive. The default is all, and no.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CopyOptions {
    /// The [ranks](Definitions::ranks) whose events are kept, or empty for all. The others stay
    /// defined, with no events, so that communicators and rank numbers hold.
    pub ranks: Vec<RangeInclusive<u32>>,
    /// The first nanosecond to keep, from the trace's global offset.
    pub start_ns: Option<i64>,
    /// The last nanosecond to keep.
    pub end_ns: Option<i64>,
    /// Whether to replace an archive of the same name, once the copy is complete.
    pub overwrite: bool,
}

/// What a copy did.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct CopyReport {
    /// The anchor of the copy.
    pub anchor: PathBuf,
    /// The events in the copy.
    pub events: u64,
    /// Those of them that reopen or close what crossed the cut.
    pub added_events: u64,
    /// Whether snapshots or thumbnails were left out, because they describe the uncut trace.
    pub dropped_overviews: bool,
    /// The ranks whose events were left out.
    pub ranks_left_out: BTreeSet<u32>,
    /// What could not be read. The copy has all the rest, and is a well-formed archive.
    pub damage: Vec<Error>,
}

impl Archive {
    /// Copies the archive to the anchor `path`, with locations in parallel on the current rayon pool.
    ///
    /// A full copy loses nothing. A cut one reopens the regions, thread teams and blocking collectives
    /// that are open at its start, and closes those open at its end. The copy appears whole or not at
    /// all. `progress` is called with the bytes of event files done and their total.
    pub fn copy_to(
        &self,
        path: impl AsRef<Path>,
        options: &CopyOptions,
        progress: &(dyn Fn(u64, u64) + Sync),
    ) -> Result<CopyReport> {
        let output = ArchiveOutput::new(path.as_ref(), &[self.path()], options.overwrite)?;
        // Damage to the definitions is reported when they are copied.
        let definitions: Definitions = self.definition_records()?.flatten().collect();
        let selection_error = |cause| Error::Selection { path: self.path().into(), cause };
        let plan = Plan {
            source: self,
            kept: kept_locations(&definitions, &options.ranks).map_err(selection_error)?,
            window: Window::new(definitions.clock(), options.start_ns, options.end_ns)
                .map_err(selection_error)?,
            definitions,
        };

        let report = output.write(|staged| plan.copy(&Layout::named_by(staged), progress))?;
        Ok(CopyReport { anchor: Layout::for_new(path.as_ref()).anchor(), ..report })
    }
}

/// The locations of `ranks`, or `None` for all.
fn kept_locations(
    definitions: &Definitions,
    ranks: &[RangeInclusive<u32>],
) -> Result<Option<BTreeSet<LocationRef>>, String> {
    let rank_of = definitions.ranks();
    let ranked =
        || definitions.locations().filter_map(|location| Some((location.id, rank_of.of(location.id)?)));
    let mut kept = BTreeSet::new();
    for range in ranks {
        let mut selected = ranked().filter(|(_, rank)| range.contains(rank)).peekable();
        if selected.peek().is_none() {
            let last = ranked().map(|(_, rank)| rank).max().unwrap_or(0);
            return Err(format!("there is no rank {}; the last is {last}", range.start()));
        }
        kept.extend(selected.map(|(location, _)| location));
    }
    Ok((!ranks.is_empty()).then_some(kept))
}

struct Plan<'a> {
    source: &'a Archive,
    definitions: Definitions,
    kept: Option<BTreeSet<LocationRef>>,
    window: Option<Window>,
}

/// What became of one location.
#[derive(Default)]
struct Copied {
    events: u64,
    added_events: u64,
    /// In corrected ticks. It is known only in a cut by time.
    last_time: Option<u64>,
    damage: Vec<Error>,
}

impl Plan<'_> {
    fn is_cut(&self) -> bool {
        self.kept.is_some() || self.window.is_some()
    }

    fn is_kept(&self, location: LocationRef) -> bool {
        self.kept.as_ref().is_none_or(|kept| kept.contains(&location))
    }

    fn copy(&self, target: &Layout, progress: &(dyn Fn(u64, u64) + Sync)) -> Result<CopyReport> {
        let mut locations: BTreeSet<_> = self.definitions.locations().map(|location| location.id).collect();
        if !self.is_cut() {
            locations.extend(self.source.locations_on_disk());
        }
        let size = |location| self.source.event_file(location).metadata().map_or(0, |file| file.len());
        let total = locations
            .iter()
            .filter(|&&location| self.is_kept(location))
            .map(|&location| size(location))
            .sum();
        let done = AtomicU64::new(0);
        let advance = |bytes| progress(done.fetch_add(bytes, Ordering::Relaxed) + bytes, total);
        let copy_location = |location| Ok((location, self.copy_location(location, target, &advance)?));
        let copied: BTreeMap<_, _> = Vec::from_iter(locations)
            .into_par_iter()
            .with_max_len(1)
            .map(copy_location)
            .collect::<Result<_>>()?;

        let (source, mut anchor) = (&self.source.layout, self.source.anchor().clone());
        let mut copier = Copier::new(self.source);
        let (mut definition_count, mut location_count) = (0, 0);
        copier.records(source.definitions(), target.definitions(), |definition: Definition| {
            definition_count += 1;
            location_count += u64::from(matches!(definition, Definition::Location(_)));
            self.edit_definition(definition, &copied)
        })?;
        if !copier.damage.is_empty() {
            (anchor.definition_count, anchor.location_count) = (definition_count, location_count);
        }
        copier.records(source.markers(), target.markers(), |record| match (record, self.window) {
            (MarkerRecord::Marker(marker), Some(window))
                if !window.overlaps(marker.time, marker.duration) =>
            {
                Edit::Drop
            }
            _ => Edit::Keep,
        })?;
        let dropped_overviews = self.is_cut() && (anchor.snapshot_count, anchor.thumbnail_count) != (0, 0);
        if self.is_cut() {
            (anchor.snapshot_count, anchor.thumbnail_count, anchor.trace_id) = (0, 0, fresh_trace_id());
        }
        anchor.thumbnail_count = copier.thumbnails(target, anchor.thumbnail_count)?;

        let mut report = CopyReport { damage: copier.damage, dropped_overviews, ..CopyReport::default() };
        for (location, copied) in copied {
            report.events += if self.definitions.location(location).is_some() { copied.events } else { 0 };
            report.added_events += copied.added_events;
            report.damage.extend(copied.damage);
        }
        let ranks = self.definitions.ranks();
        let left_out = self.definitions.locations().filter(|location| !self.is_kept(location.id));
        report.ranks_left_out = left_out.filter_map(|location| ranks.of(location.id)).collect();
        CopyLosses { ranks: !report.ranks_left_out.is_empty(), damaged_parts: !report.damage.is_empty() }
            .add_to(&mut anchor.properties)?;
        anchor.write(target.anchor())?;
        Ok(report)
    }

    fn copy_location(&self, location: LocationRef, target: &Layout, advance: &dyn Fn(u64)) -> Result<Copied> {
        let mut copier = Copier::new(self.source);
        if !self.is_kept(location) {
            return copier.empty_location(location, target).map(|()| Copied::default());
        }
        let local_definitions = self.source.layout.local_definitions(location);
        copier.records(
            local_definitions,
            target.local_definitions(location),
            |_: crate::local::LocalDefinition| Edit::Keep,
        )?;
        let copied = copier.events(location, target, self.window, advance)?;
        if !self.is_cut() {
            copier.snapshots(location, target)?;
        }
        Ok(Copied { damage: copier.damage, ..copied })
    }

    /// Keeps event counts and the clock true. A whole, undamaged location keeps even a wrong count.
    fn edit_definition(
        &self,
        definition: Definition,
        copied: &BTreeMap<LocationRef, Copied>,
    ) -> Edit<Definition> {
        match (definition, self.window) {
            (Definition::Location(location), _) => match copied.get(&location.id) {
                Some(copy) if self.is_cut() || !copy.damage.is_empty() => {
                    Edit::Replace(def::Location { event_count: copy.events, ..location }.into())
                }
                _ => Edit::Keep,
            },
            (Definition::ClockProperties(clock), Some(window)) => Edit::Replace(
                window.narrow(clock, copied.values().filter_map(|copy| copy.last_time).max()).into(),
            ),
            _ => Edit::Keep,
        }
    }
}
