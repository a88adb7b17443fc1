//! The three kinds of file in an OTF2 archive.

use std::io;

use proftool_otf2::{Anchor, Archive, CopyOptions, PrintOptions};

use super::analyse;
use crate::{Outcome, Sample, Scene, Target};

const ALL_RECORDS: &str = "otf2/all-records";
const MPI: &str = "otf2/planted-imbalance";
const EZTRACE: &str = "otf2/eztrace-planted-skewed";
const OVERVIEWS: &str = "otf2/planted-snapshots-markers";

pub(super) const ANCHOR: Target = Target {
    name: "otf2-anchor",
    samples: || vec![Sample::within(ALL_RECORDS, "traces.otf2"), Sample::within(MPI, "traces.otf2")],
    read: |scene| {
        let (anchor, copy) = (Anchor::read(&scene.file)?, scene.output.with_extension("otf2"));
        let _ = std::fs::remove_file(&copy);
        anchor.write(&copy).expect("what was read can be written");
        assert_eq!(Anchor::read(&copy).expect("and read again"), anchor);
        read(scene)
    },
};

pub(super) const DEFINITIONS: Target = Target {
    name: "otf2-definitions",
    samples: || {
        vec![
            Sample::within(ALL_RECORDS, "traces.def"),
            Sample::within(MPI, "traces.def"),
            Sample::within(EZTRACE, "eztrace_log.def"),
            Sample::within(ALL_RECORDS, "traces/0.def"),
            Sample::within(OVERVIEWS, "traces.marker"),
        ]
    },
    read,
};

pub(super) const EVENTS: Target = Target {
    name: "otf2-events",
    samples: || {
        vec![
            Sample::within(ALL_RECORDS, "traces/0.evt"),
            Sample::within(MPI, "traces/0.evt"),
            Sample::within(EZTRACE, "eztrace_log/0.evt"),
            Sample::within(OVERVIEWS, "traces/0.snap"),
        ]
    },
    read,
};

/// Lists the archive, cuts it and analyses it. Whatever the damage, a cut is an archive without any.
fn read(scene: &Scene) -> Outcome {
    let archive = Archive::open(&scene.folder)?;
    let mut all = PrintOptions::default();
    (all.anchor, all.thumbnails, all.definitions) = (true, true, true);
    (all.mappings, all.clock_offsets) = (true, true);
    archive.print(&all, &mut io::sink(), &mut drop)?;
    analyse(&scene.folder)?;

    let mut cut = CopyOptions::default();
    (cut.start_ns, cut.end_ns, cut.overwrite) = (Some(10), Some(50_000_000), true);
    let copy = archive.copy_to(scene.output.join("cut.otf2"), &cut, &|_, _| {})?.anchor;
    all.silent = true;
    Archive::open(copy)?.print(&all, &mut io::sink(), &mut |damage| panic!("in a copy: {damage}"))?;
    Ok(())
}
