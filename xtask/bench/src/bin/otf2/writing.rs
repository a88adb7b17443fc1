//! Writing beside libotf2's writer, and listing beside `otf2-print`.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use proftool_bench::workload::Plan;
use proftool_bench::{ROUNDS, Target, proftool, race, report_speedup, seconds, wall_seconds};

use crate::peer::Peer;

/// Both write into the page cache. libotf2 must then read the same events from both archives.
pub(crate) fn speed(peer: &Peer, plan: &Plan, folder: &Path) -> Result<()> {
    let (ours, theirs) = (folder.join("ours"), folder.join("theirs"));
    let clear = |folder: &Path| if folder.exists() { fs::remove_dir_all(folder) } else { Ok(()) };
    let [our_time, their_time] = race(
        ROUNDS,
        [
            &mut || {
                clear(&ours)?;
                seconds(|| plan.write(&ours))
            },
            &mut || {
                clear(&theirs)?;
                peer.write(&theirs, plan, 1, false)
            },
        ],
    )?;
    let tally = |folder: &Path| {
        peer.read("local", &folder.join("traces.otf2"), plan.locations).map(|(_, tally)| tally)
    };
    ensure!(
        tally(&ours)? == tally(&theirs)?,
        "libotf2 reads other events from our archive than from its own"
    );
    report_speedup("write, one thread", our_time, their_time, Target::AtLeast(1.2));
    Ok(clear(&ours).and(clear(&theirs))?)
}

pub(crate) fn listing(anchor: &Path) -> Result<()> {
    let [ours, theirs] = race(
        ROUNDS,
        [&mut || wall_seconds(proftool()?.args(["otf2", "print"]).arg(anchor)), &mut || {
            wall_seconds(Command::new("otf2-print").arg(anchor))
        }],
    )?;
    report_speedup("otf2 print of a tenth, to otf2-print", ours, theirs, Target::AtLeast(10.0));
    Ok(())
}
