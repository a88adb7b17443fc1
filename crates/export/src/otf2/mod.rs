//! An OTF2 archive, from the trace model.
//!
//! Locations are written one after another, as names are defined on first use and their ids must not
//! depend on timing.

mod catalog;
mod events;
mod system;

use std::fs;
use std::path::Path;

use proftool_otf2::WriteOptions;
use proftool_staging::Staging;
use proftool_trace::LocationKind;

use crate::error::Result;
use crate::job::Job;
use crate::{Error, Report, file};
use catalog::Catalog;
use system::System;

pub(crate) fn write(job: &Job<'_>) -> Result<Report> {
    let (anchor, folder) = (&job.path, job.path.with_extension(""));
    for path in [anchor, &anchor.with_extension("def")] {
        file::check_vacant(path, job.options.overwrite)?;
    }
    if folder.exists() && !folder.is_dir() {
        return Err(Error::NotReplaceable { path: folder, expected: "the folder of an archive" }.into());
    }
    let staging = Staging::beside(anchor)?;
    let staged = staging.path().join(anchor.file_name().unwrap_or_default());
    let creator = format!("proftool {} from {}", env!("CARGO_PKG_VERSION"), job.definitions.format);
    let mut archive = WriteOptions::new().creator(creator).create(&staged)?;
    archive.clock(1_000_000_000);

    // Ticks are Unix time where that is known, and never negative.
    let tick_of_origin = job.definitions.origin_epoch_ns.unwrap_or(0).max(job.first_time()?.saturating_neg());
    let mut system = System::new(job)?;
    let mut catalog = Catalog::new(archive, job.definitions);
    let mut report = Report::default();
    for selected in &job.selected {
        let location = &job.definitions[selected.0];
        if location.kind == LocationKind::Derived {
            report.leave_out("derived locations", 1);
            continue;
        }
        let mut writer = catalog.archive.event_writer(system.next_location())?;
        report =
            report.merged(events::write(job, selected, tick_of_origin, &system, &mut catalog, &mut writer)?);
        system.add(location, writer.finish()?);
    }
    system.define(job.definitions, &mut catalog)?;
    catalog.archive.finish()?;

    staging.commit(|| {
        // Starting an archive clears the files of an earlier one, and no others.
        drop(WriteOptions::new().overwrite(job.options.overwrite).create(anchor)?);
        move_archive(&staged, anchor)?;
        Ok(report)
    })
}

/// The anchor goes last, so that an interruption leaves nothing that looks complete.
fn move_archive(from: &Path, to: &Path) -> std::io::Result<()> {
    for file in fs::read_dir(from.with_extension(""))? {
        let file = file?;
        fs::rename(file.path(), to.with_extension("").join(file.file_name()))?;
    }
    fs::rename(from.with_extension("def"), to.with_extension("def"))?;
    fs::rename(from, to)
}
