//! The size of a report, the time to generate it and the time to draw it.
//!
//! An argument, `deep` or `wide`, runs one workload alone.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use proftool_bench::workload::Plan;
use proftool_bench::{ROUNDS, Target, output, peak_mib, proftool, race, report, wall_seconds};

const EVENTS: usize = 20_000_000;

fn main() -> Result<()> {
    let only = std::env::args().nth(1);
    for (name, ranks) in [("deep", 16), ("wide", 2_000)] {
        if only.as_deref().is_none_or(|only| only == name) {
            let folder = tempfile::tempdir()?;
            Plan::new(folder.path(), ranks, EVENTS)?.write(&folder.path().join("run"))?;
            // Otherwise the kernel writes the files back while the commands are being timed.
            output(&mut Command::new("sync"))?;
            println!("Report, {name}: {EVENTS} events on {ranks} ranks");
            measure(&folder.path().join("run"), &folder.path().join("run.html"))?;
        }
    }
    Ok(())
}

fn measure(trace: &Path, page: &Path) -> Result<()> {
    let (mut summary, mut generate) = (proftool()?, proftool()?);
    summary.arg("summary").arg(trace);
    generate.arg("report").arg(trace).arg("--output").arg(page);
    let [ours, peer] =
        race(ROUNDS, [&mut || wall_seconds(&mut generate), &mut || wall_seconds(&mut summary)])?;
    let times = format!("{:.0} ms against {:.0} ms", 1e3 * ours, 1e3 * peer);
    report("Time to generate, over that of summary", ours / peer, "x", Target::AtMost(3.0), &times);
    report("Size of the page", page.metadata()?.len() as f64 / 1e6, "MB", Target::AtMost(10.0), "");

    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/interop/report/browser.py");
    let drawn: f64 = output(Command::new("python3").arg(script).arg(page))?.trim().parse()?;
    report("Time to load and draw it in Chromium", drawn, "s", Target::AtMost(2.0), "");
    let of_summary = format!("summary takes {:.0} MiB", peak_mib(&summary)?);
    report("Peak memory", peak_mib(&generate)?, "MiB", Target::None, &of_summary);
    Ok(())
}
