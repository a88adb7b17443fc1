//! Decoding and profiling, beside libotf2's readers.

use std::convert::Infallible;
use std::ops::ControlFlow;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use proftool_bench::{
    ROUNDS, Target, output, peak_mib, proftool, proftool_path, race, report, report_speedup, seconds,
    wall_seconds,
};
use proftool_otf2::{Archive, Event, EventRecord, LocationRef};

use crate::peer::{Peer, Tally};

impl Tally {
    /// The same work as the C driver's callbacks.
    #[inline(always)]
    fn add(&mut self, record: &EventRecord<'_>) {
        let operand = match record.event {
            Event::Enter { region } | Event::Leave { region } => region.0.into(),
            Event::MpiSend { receiver: peer, length, .. } | Event::MpiRecv { sender: peer, length, .. } => {
                u64::from(peer) + length
            }
            _ => return,
        };
        self.events += 1;
        self.checksum = self.checksum.wrapping_mul(3).wrapping_add(record.time + operand);
    }
}

#[inline(never)]
fn read_each(anchor: &Path, locations: u64) -> Result<Tally> {
    let (archive, mut tally) = (Archive::open(anchor)?, Tally::default());
    for location in (0..locations).map(LocationRef) {
        let mut events = archive.events(location)?;
        while let Some(record) = events.next_event()? {
            tally.add(&record);
        }
    }
    Ok(tally)
}

#[inline(never)]
fn visit_each(anchor: &Path, locations: u64) -> Result<Tally> {
    let (archive, mut tally) = (Archive::open(anchor)?, Tally::default());
    for location in (0..locations).map(LocationRef) {
        let ControlFlow::Continue(()) = archive.events(location)?.try_for_each(|record| {
            tally.add(record);
            ControlFlow::<Infallible>::Continue(())
        })?;
    }
    Ok(tally)
}

#[inline(never)]
fn read_merged(anchor: &Path, locations: u64) -> Result<Tally> {
    let (mut events, mut tally) =
        (Archive::open(anchor)?.merged_events((0..locations).map(LocationRef)), Tally::default());
    while let Some(record) = events.next_event()? {
        tally.add(&record);
    }
    Ok(tally)
}

fn profile(anchor: &Path) -> Result<Command> {
    let mut command = proftool()?;
    command.args(["profile", "--threads", "2"]).arg(anchor);
    Ok(command)
}

/// Races both readers and the whole of `profile`. Our readers must see what libotf2's do.
pub(crate) fn speed(peer: &Peer, anchor: &Path, locations: u64, target: Target) -> Result<()> {
    let checked = |reader, read: fn(&Path, u64) -> Result<Tally>| -> Result<_> {
        let expected = peer.read(reader, anchor, locations)?.1;
        Ok(move || {
            seconds(|| {
                ensure!(read(anchor, locations)? == expected, "we and libotf2's {reader} reader disagree");
                Ok(())
            })
        })
    };
    let [visited, each, local, merged, global, whole] = race(
        ROUNDS,
        [
            &mut checked("local", visit_each)?,
            &mut checked("local", read_each)?,
            &mut || Ok(peer.read("local", anchor, locations)?.0),
            &mut checked("global", read_merged)?,
            &mut || Ok(peer.read("global", anchor, locations)?.0),
            &mut || wall_seconds(&mut profile(anchor)?),
        ],
    )?;
    report_speedup("decode by location, try_for_each", visited, local, target);
    report_speedup("decode by location, next_event", each, local, target);
    report_speedup("decode in time order", merged, global, target);
    report_speedup("profile on two cores, to libotf2 only reading", whole, local, Target::AtLeast(3.0));
    Ok(())
}

pub(crate) fn scaling(anchor: &Path, tenfold: &Path) -> Result<()> {
    let (mut small, mut large) = (profile(anchor)?, profile(tenfold)?);
    let [once, ten_times] =
        race(ROUNDS, [&mut || wall_seconds(&mut small), &mut || wall_seconds(&mut large)])?;
    // So small a peak varies by a tenth or more from run to run.
    let [memory, tenfold_memory] = race(ROUNDS, [&mut || peak_mib(&small), &mut || peak_mib(&large)])?;
    report("profile, peak memory", memory, "MiB", Target::AtMost(128.0), "");
    let detail = format!("{:.0} ms against {:.0} ms", 1e3 * ten_times, 1e3 * once);
    report("ten times the events, time", ten_times / once, "x", Target::AtMost(11.0), &detail);
    let detail = format!("{tenfold_memory:.1} MiB against {memory:.1} MiB");
    report("ten times the events, memory", tenfold_memory / memory, "x", Target::AtMost(1.1), &detail);
    Ok(())
}

pub(crate) fn few_open_files(anchor: &Path, events: u64) -> Result<()> {
    let limited = |program: &Path, arguments: &[&str]| {
        let mut command = Command::new("sh");
        output(
            command
                .args(["-c", "ulimit -n 256 && exec \"$@\"", "sh"])
                .arg(program)
                .args(arguments)
                .arg(anchor),
        )
    };
    let summary: serde_json::Value =
        serde_json::from_str(&limited(&proftool_path()?, &["summary", "--format=json"])?)?;
    let read = 100.0 * summary["events"].as_f64().unwrap_or(0.0) / events as f64;
    let peer = if limited(Path::new("otf2-print"), &["--silent"]).is_ok() { "works" } else { "fails" };
    report(
        "2,000 locations, 256 open files: events read",
        read,
        "%",
        Target::AtLeast(100.0),
        &format!("otf2-print {peer}"),
    );
    Ok(())
}
