//! An OTF2 archive as a trace.

mod annex;
mod communication;
mod cursor;
mod details;
mod limits;
mod lookup;
mod problems;
mod translate;

use std::path::Path;

use proftool_otf2::{self as otf2, Archive};
use proftool_trace::{Cursor, Definitions, Error, Flow, LocationId, Sink, Source, Wants};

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

pub(crate) struct Otf2Source {
    archive: Archive,
    records: otf2::Definitions,
    translation: Translation,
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
        let found = &mut translation.definitions.problems;
        for error in damage {
            found.add(problems::DAMAGED_DEFINITIONS, || error.to_string());
        }
        annex::report_copy_losses(&archive, found);
        problems::check_files(&archive, &records, found);
        problems::check_duplicates(&records, found);
        Ok(Self { archive, records, translation })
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
                    self.archive.event_file(location.id).display().to_string()
                }),
                false => sink.problem(problems::of_error(&error), || error.to_string()),
            }
            Ok(Flow::Finished)
        }))
    }
}
