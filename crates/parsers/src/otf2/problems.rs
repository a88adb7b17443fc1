//! What can be wrong with an archive, and the checks that need no events.

use proftool_otf2::{Archive, Definition, Definitions, Error};
use proftool_trace::{ProblemKind, Problems};

pub(super) const MISSING_FILE: ProblemKind = ProblemKind::grave(
    "missing_file",
    "event files are missing, and their locations are left out",
    "copy the whole archive again; if the job was killed, rerun it with time left to write its trace",
);
const TRUNCATED_FILE: ProblemKind = ProblemKind::grave(
    "truncated_file",
    "files are cut off, as a killed job leaves them, and were read up to the cut",
    "copy the archive again, or rerun the job with time and disk space left to write its trace",
);
const DAMAGED_FILE: ProblemKind = ProblemKind::grave(
    "damaged_file",
    "parts of files cannot be read, and were skipped",
    "copy the archive again from where it was written",
);
pub(super) const DAMAGED_DEFINITIONS: ProblemKind = ProblemKind::grave(
    "damaged_definitions",
    "definitions cannot be read, so names, ranks or whole locations may be missing",
    "copy the global .def file again from where it was written",
);
const MISSING_LOCAL_DEFINITIONS: ProblemKind = ProblemKind::grave(
    "missing_local_definitions",
    "locations lack the mapping tables and clock offsets that others have, so their regions and times may be wrong",
    "copy the .def files along with the .evt files",
);
const UNLISTED_FILE: ProblemKind = ProblemKind::minor(
    "unlisted_file",
    "event files have no location definition, and were not read",
    "remove files left over from another run, or check that the tracer unified its definitions",
);
const LEFTOVER_FILE: ProblemKind = ProblemKind::note(
    "leftover_file",
    "event files belong to none of the locations that the anchor counts, and were not read",
);
const CONFLICTING_DEFINITION: ProblemKind = ProblemKind::minor(
    "conflicting_definition",
    "ids are defined twice with different contents, and the later definition counts",
    "report it to the makers of the tracer",
);
pub(super) const MISSING_CLOCK: ProblemKind = ProblemKind::grave(
    "missing_clock",
    "the archive does not say how fast its clock ticks, so a tick is taken as 1 ns",
    "have the tracer write a ClockProperties definition",
);
const MISSING_EVENTS: ProblemKind = ProblemKind::grave(
    "missing_events",
    "event files hold fewer events than their location's definition says",
    "copy the archive again, and check that the tracer flushed its buffers",
);
const WRONG_EVENT_COUNT: ProblemKind = ProblemKind::note(
    "wrong_event_count",
    "whole event files hold fewer events than their location's definition says, as APEX writes them",
);
pub(super) const WRAPPED_TIME: ProblemKind = ProblemKind::grave(
    "wrapped_time",
    "timestamps have wrapped below zero, and are taken to be the time of the event before them",
    "check the tracer's clock synchronisation, which has probably subtracted too large an offset",
);
pub(super) const UNDEFINED_REGION: ProblemKind = ProblemKind::minor(
    "undefined_region",
    "events refer to regions that have no definition, and share one row",
    "check that the definitions and the events are from the same run",
);
pub(super) const UNDEFINED_METRIC: ProblemKind = ProblemKind::minor(
    "undefined_metric",
    "readings do not fit the definition of their metric, and are left out",
    "check that the definitions and the events are from the same run",
);
pub(super) const UNKNOWN_EVENT: ProblemKind = ProblemKind::minor(
    "unknown_event",
    "events are of types that this version does not know, and are only counted",
    "use a newer proftool",
);
pub(super) const UNUSED_SAMPLE: ProblemKind = ProblemKind::minor(
    "unused_sample",
    "call stack samples are only counted, so times come from enters and leaves alone",
    "record with instrumentation to get times for these functions",
);

pub(super) fn of_error(error: &Error) -> ProblemKind {
    match error {
        Error::Truncated { .. } => TRUNCATED_FILE,
        _ => DAMAGED_FILE,
    }
}

/// What it means that a file which was closed properly has fewer events than promised. Only a writer that is
/// known to count them has lost any.
pub(super) fn of_shortfall(archive: &Archive) -> ProblemKind {
    let creator = archive.anchor().creator.to_string();
    let counts_events = ["Score-P", "proftool"].iter().any(|writer| creator.starts_with(writer));
    if counts_events { MISSING_EVENTS } else { WRONG_EVENT_COUNT }
}

pub(super) fn check_files(archive: &Archive, records: &Definitions, problems: &mut Problems) {
    let (listed, unlisted): (Vec<_>, Vec<_>) =
        archive.locations_on_disk().into_iter().partition(|&id| records.location(id).is_some());
    // The anchor and the definitions agree, and each of their locations has its file: the archive is whole.
    let is_whole = [listed.len(), records.locations().count()].map(|count| count as u64)
        == [archive.anchor().location_count; 2];
    for id in unlisted {
        problems.add(if is_whole { LEFTOVER_FILE } else { UNLISTED_FILE }, || {
            archive.event_file(id).display().to_string()
        });
    }
    let (present, absent): (Vec<_>, Vec<_>) =
        listed.into_iter().partition(|&id| archive.local_definition_file(id).exists());
    let has_corrections = |&id: &_| archive.local_definitions(id).is_ok_and(|records| !records.is_empty());
    if !absent.is_empty() && present.iter().any(has_corrections) {
        for id in absent {
            problems
                .add(MISSING_LOCAL_DEFINITIONS, || archive.local_definition_file(id).display().to_string());
        }
    }
}

/// Only the kinds that decide what a figure is called or whose it is.
pub(super) fn check_duplicates(records: &Definitions, problems: &mut Problems) {
    for definition in records.all() {
        let (noun, id) = match definition {
            Definition::StringDef(string) if records.text(string.id) != Some(&string.text) => {
                ("string", string.id.0.into())
            }
            Definition::Region(region)
                if records
                    .region(region.id)
                    .is_some_and(|last| records.text(last.name) != records.text(region.name)) =>
            {
                ("region", region.id.0.into())
            }
            Definition::Location(location)
                if records.location(location.id).is_some_and(|last| last.group != location.group) =>
            {
                ("location", location.id.0)
            }
            _ => continue,
        };
        problems.add(CONFLICTING_DEFINITION, || format!("{noun} {id}"));
    }
}
