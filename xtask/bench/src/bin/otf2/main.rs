//! OTF2, beside libotf2 3.2 and `otf2-print`.
//!
//! Arguments choose parts: `read`, `write`, `print`, `summary`, `verdicts` and `scale`.

mod diagnosis;
mod peer;
mod reading;
mod writing;

use anyhow::Result;
use proftool_bench::Target;

use peer::Peer;
use proftool_bench::workload::Plan;

const EVENTS: usize = 20_000_000;
const LOCATIONS: u64 = 16;

fn main() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    let peer = Peer::build(folder)?;
    let plan = Plan::new(folder, LOCATIONS, EVENTS)?;
    let archive = |name: &str, plan: &Plan, repeats, has_corrections| -> Result<_> {
        peer.write(&folder.join(name), plan, repeats, has_corrections)?;
        // Otherwise the kernel writes the files back while readers are being timed.
        proftool_bench::output(&mut std::process::Command::new("sync"))?;
        Ok(folder.join(name).join("traces.otf2"))
    };

    let plain = archive("plain", &plan, 1, false)?;
    let bytes: u64 = folder
        .join("plain/traces")
        .read_dir()?
        .flatten()
        .flat_map(|file| file.metadata())
        .map(|file| file.len())
        .sum();
    println!("OTF2: {EVENTS} events on {LOCATIONS} locations, {} MB", bytes / 1_000_000);
    let parts: Vec<_> = std::env::args().skip(1).collect();
    let runs = |part: &str| parts.is_empty() || parts.iter().any(|asked| asked == part);
    if runs("read") {
        reading::speed(&peer, &plain, LOCATIONS, Target::AtLeast(2.0))?;
    }
    if runs("write") {
        writing::speed(&peer, &plan, folder)?;
    }
    if runs("print") {
        writing::listing(&archive("listed", &Plan::new(folder, LOCATIONS, EVENTS / 10)?, 1, false)?)?;
    }
    if runs("summary") {
        diagnosis::speed(&peer, folder, &plain, LOCATIONS)?;
    }
    if runs("verdicts") {
        diagnosis::verdicts();
    }
    if runs("scale") {
        reading::scaling(&plain, &archive("tenfold", &plan, 10, false)?)?;
        reading::few_open_files(&archive("wide", &Plan::new(folder, 2_000, 200_000)?, 1, false)?, 200_000)?;
        println!("\nReading, with a mapping table and clock offsets on every location");
        reading::speed(&peer, &archive("corrected", &plan, 1, true)?, LOCATIONS, Target::None)?;
    }
    Ok(())
}
