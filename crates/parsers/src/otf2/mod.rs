//! An OTF2 archive as a trace.

mod annex;
mod communication;
mod contribution;
mod cursor;
mod details;
mod limits;
mod lookup;
mod problems;
mod translate;

use std::collections::BTreeSet;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use proftool_otf2::{self as otf2, Archive};
use proftool_trace::{Cursor, Definitions, Error, Flow, LocationId, RegionId, Sink, Source, Wants};
use walkdir::WalkDir;

use cursor::Otf2Cursor;
use translate::Translation;

use crate::Options;
use crate::formats::{Opened, Progress};

pub(crate) const NAME: &str = "OTF2 archives (the anchor NAME.otf2, or its folder)";

pub(crate) fn is_at(path: &Path) -> bool {
    Archive::open(path).is_ok()
}

pub(crate) fn open(paths: &[&Path], options: &Options, _: Progress<'_>) -> Opened<otf2::Error> {
    let [path] = paths else { return Ok(None) };
    match Archive::open(path) {
        Err(otf2::Error::NotAnArchive { .. }) => Ok(None),
        archive => Ok(Some(Box::new(Otf2Source::new(archive?, options.wants)?))),
    }
}

/// The anchors in the folders below `folder`, as a job's folder has `scorep-DATE/traces.otf2`.
pub(crate) fn anchors_below(folder: &Path) -> Vec<PathBuf> {
    /// Enough for a folder of jobs, and little enough for a wrong path.
    const MAX_DEPTH: usize = 4;
    let walk = WalkDir::new(folder).follow_links(true).min_depth(1).max_depth(MAX_DEPTH).sort_by_file_name();
    let shown =
        walk.into_iter().filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let files = shown.flatten().filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path());
    let mut anchors = Vec::from_iter(files.filter(|file| file.extension().is_some_and(|end| end == "otf2")));
    // A link such as `latest` leads to an archive a second time.
    let mut seen = BTreeSet::new();
    anchors.retain(|anchor| anchor.canonicalize().is_ok_and(|real| seen.insert(real)));
    anchors
}

pub(crate) struct Otf2Source {
    archive: Archive,
    records: otf2::Definitions,
    translation: Translation,
    /// Whether collectives count a buffer once for each rank that gets it.
    multiplies_bytes: bool,
}

impl Otf2Source {
    pub(crate) fn new(archive: Archive, wants: Wants) -> otf2::Result<Self> {
        let mut damage = Vec::new();
        let records: otf2::Definitions = archive
            .definition_records()?
            .filter_map(|record| record.map_err(|error| damage.push(error)).ok())
            .collect();
        if records.locations().next().is_none() && !damage.is_empty() {
            return Err(damage.swap_remove(0));
        }
        limits::check(&archive, &records)?;
        let mut translation = Translation::new(&archive, &records);
        // A profile needs nothing of what such an export lacks.
        if translation.annex.is_none() && wants.contains(Wants::MESSAGES) {
            annex::report_losses(&mut translation.definitions);
        }
        let regions = translation.definitions.regions().iter().enumerate();
        let collectives = regions.filter(|(_, region)| crate::meaning::is_collective_call(region));
        translation.definitions.collective_regions =
            collectives.map(|(at, _)| RegionId::from_index(at)).collect();
        let found = &mut translation.definitions.problems;
        for error in damage {
            found.add(problems::DAMAGED_DEFINITIONS, || error.to_string());
        }
        annex::report_copy_losses(&archive, found);
        problems::check_files(&archive, &records, found);
        problems::check_duplicates(&records, found);
        let multiplies_bytes =
            contribution::are_multiplied(&records, translation.definitions.creator.as_deref());
        Ok(Self { archive, records, translation, multiplies_bytes })
    }

    /// The place of some damage, and whose events it costs.
    fn with_owner(&self, place: impl Display, location: otf2::LocationRef) -> String {
        match self.translation.ranks.of(location) {
            Some(rank) => format!("{place}, so rank {rank} lacks events"),
            None => format!("{place}, so location {} lacks events", location.0),
        }
    }
}

impl Source for Otf2Source {
    fn definitions(&self) -> &Definitions {
        &self.translation.definitions
    }

    fn cursor(&self, location: LocationId) -> Result<Box<dyn Cursor + '_>, Error> {
        let location = &self.translation.locations[location.index()];
        let error = match self.archive.events(location.id) {
            Ok(events) => return Ok(Box::new(Otf2Cursor::new(self, location, events))),
            Err(error) => error,
        };
        // An idle location needs no file, but a producer that counts nothing says 0 of them all.
        let is_idle = location.event_count == 0 && self.translation.has_event_counts;
        Ok(Box::new(move |sink: &mut Sink<'_>| {
            match error.is_not_found() {
                true if is_idle => {}
                true => sink.problem(problems::MISSING_FILE, || {
                    self.with_owner(self.archive.event_file(location.id).display(), location.id)
                }),
                false => sink.problem(problems::of_error(&error), || self.with_owner(&error, location.id)),
            }
            Ok(Flow::Finished)
        }))
    }
}
