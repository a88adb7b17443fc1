//! An OTF2 archive, from the trace model.
//!
//! Locations are written one after another, as names are defined on first use and their ids must not
//! depend on timing.

mod annex;
mod catalog;
mod events;
mod system;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proftool_annex::Annex;
use proftool_annex::otf2::ArchiveAnnex;
use proftool_otf2::WriteOptions;
use proftool_otf2::staged::ArchiveOutput;
use proftool_trace::{LocationKind, RegionId};

use crate::error::Result;
use crate::job::Job;
use crate::{Report, caveats};
use catalog::Catalog;
use system::System;

pub(crate) fn write(job: &Job<'_>) -> Result<Report> {
    ArchiveOutput::new(&job.path, &job.options.inputs, job.options.overwrite)?
        .write(|anchor| write_archive(job, anchor))
}

fn write_archive(job: &Job<'_>, anchor: &Path) -> Result<Report> {
    let creator = format!("proftool {} from {}", env!("CARGO_PKG_VERSION"), job.definitions.format);
    let mut archive = WriteOptions::new().creator(creator).create(anchor)?;
    archive.clock(1_000_000_000);
    let starts =
        job.selected.iter().map(|selected| job.first_record(selected)).collect::<Result<Vec<_>, _>>()?;
    // Ticks are Unix time where that is known, and never negative.
    let earliest = starts.iter().flatten().min().map_or(0, |time| time.saturating_neg());
    let tick_of_origin = job.definitions.origin_epoch_ns.unwrap_or(0).max(earliest);

    let mut system = System::new(job)?;
    let mut catalog = Catalog::new(archive, job.definitions);
    // Also those that are never entered: that a program has MPI decides how its time is broken down.
    for index in 0..job.definitions.regions().len() {
        catalog.region(RegionId::from_index(index))?;
    }
    let (mut report, mut derived, mut devices) = (Report::default(), BTreeSet::new(), BTreeMap::new());
    for (selected, start) in job.selected.iter().zip(starts) {
        let location = &job.definitions[selected.location];
        let id = system.next_location();
        let mut writer = catalog.archive.event_writer(id)?;
        let times = events::Times { tick_of_origin, start };
        report = report.merged(events::write(job, selected, times, &system, &mut catalog, &mut writer)?);
        if location.kind == LocationKind::Derived {
            report.leave_out("derived locations", 1);
            derived.insert(id.0);
        }
        devices.extend(location.device.map(|device| (id.0, device)));
        system.add(location, writer.finish()?);
    }

    let annex = ArchiveAnnex {
        trace: Annex::new(job.definitions, &job.options.selection, tick_of_origin),
        problems: caveats::conclude(job, &mut report),
        comm_groups: catalog.comm_groups(),
        derived,
        devices,
        first_placeholder: system.next_location().0,
    };
    let machine = annex::define_machine(&mut catalog)?;
    system.define(job.definitions, &mut catalog)?;
    annex::define(&annex, machine, &mut catalog)?;
    catalog.archive.finish()?;
    Ok(report)
}
