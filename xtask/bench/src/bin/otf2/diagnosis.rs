//! The whole of `summary`, beside libotf2's global reader only reading.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use proftool_bench::workload::random_numbers;
use proftool_bench::{
    ROUNDS, Target, output, peak_mib, proftool, race, report, report_speedup, wall_seconds,
};
use proftool_otf2::{CollectiveOp, CommRef, Event, EventWriter, RegionRef, WriteOptions};
use proftool_tests::simulation::Rates;

use crate::peer::Peer;

const REGIONS: u64 = 200;
const MAX_DEPTH: usize = 5;
/// With a send and a receive of three events each, a round of a rank has 16 events.
const CALLS_PER_ROUND: usize = 5;
const ROUNDS_PER_ALLREDUCE: u64 = 50;

/// A run in which each rank works, sends to a neighbour and receives from another, over and over, in an
/// order that could have happened. The rank in the middle works three times as long.
fn write_run(folder: &Path, ranks: usize, messages: u64) -> Result<PathBuf> {
    let anchor = folder.join("traces.otf2");
    let mut archive = WriteOptions::new().create(&anchor)?;
    for region in 0..REGIONS {
        archive.region(&format!("region_{region}"))?;
    }
    let [send, receive, allreduce] =
        ["MPI_Send", "MPI_Recv", "MPI_Allreduce"].map(|name| archive.region(name));
    let (send, receive, allreduce) = (send?, receive?, allreduce?);
    let mut writers = Vec::new();
    for _ in 0..ranks {
        let process = archive.process("rank")?;
        writers.push(archive.thread("main", process)?);
    }
    let call = |writer: &mut EventWriter, region, [enter, leave]: [u64; 2], event| {
        writer.enter(enter, region)?;
        writer.write(if region == send { enter } else { leave }, event)?;
        writer.leave(leave, region)
    };

    let (mut random, mut now) = (random_numbers(), vec![0; ranks]);
    let (comm, tag, length) = (CommRef(0), 42, 4096);
    for round in 1..=messages / ranks as u64 {
        let distance = 1 + random(ranks.min(16) as u64 - 1) as usize;
        for (rank, (writer, now)) in writers.iter_mut().zip(&mut now).enumerate() {
            let (mut open, mut calls) = (Vec::new(), 0);
            while calls < CALLS_PER_ROUND || !open.is_empty() {
                *now += 1 + random(if rank == ranks / 2 { 6000 } else { 2000 });
                if calls < CALLS_PER_ROUND && open.len() < MAX_DEPTH && (open.is_empty() || random(2) == 0) {
                    open.push(RegionRef(random(REGIONS) as u32));
                    writer.enter(*now, open[open.len() - 1])?;
                    calls += 1;
                } else if let Some(region) = open.pop() {
                    writer.leave(*now, region)?;
                }
            }
            let receiver = ((rank + distance) % ranks) as u32;
            call(writer, send, [*now, *now + 100], Event::MpiSend { receiver, comm, tag, length })?;
        }
        let sent = now.clone();
        for (rank, (writer, now)) in writers.iter_mut().zip(&mut now).enumerate() {
            let (sender, enter) = ((rank + ranks - distance) % ranks, *now + 110);
            *now = enter.max(sent[sender]) + 300;
            call(
                writer,
                receive,
                [enter, *now],
                Event::MpiRecv { sender: sender as u32, comm, tag, length },
            )?;
        }
        if round % ROUNDS_PER_ALLREDUCE == 0 {
            let (operation, leave) = (CollectiveOp::ALLREDUCE, now.iter().max().unwrap_or(&0) + 500);
            for (writer, now) in writers.iter_mut().zip(&mut now) {
                let end = Event::MpiCollectiveEnd { operation, comm, root: u32::MAX, sent: 8, received: 8 };
                call(writer, allreduce, [std::mem::replace(now, leave), leave], end)?;
            }
        }
    }
    archive.mpi_world(writers.iter().map(EventWriter::location))?;
    drop(writers);
    archive.finish()?;
    output(&mut Command::new("sync"))?;
    Ok(anchor)
}

fn summary(anchor: &Path) -> Result<Command> {
    let mut command = proftool()?;
    command.args(["summary", "--threads=2", "--format=json"]).arg(anchor);
    Ok(command)
}

/// Writes a run, and checks that its late rank is the first finding.
fn planted_run(folder: &Path, ranks: usize) -> Result<PathBuf> {
    let anchor = write_run(&folder.join(format!("planted-{ranks}")), ranks, 1_250_000)?;
    let result: serde_json::Value = serde_json::from_str(&output(&mut summary(&anchor)?)?)?;
    ensure!(
        result["findings"][0]["rank"] == ranks / 2,
        "the planted rank is not first: {}",
        result["findings"]
    );
    Ok(anchor)
}

pub(crate) fn speed(peer: &Peer, folder: &Path, random_messages: &Path, locations: u64) -> Result<()> {
    let planted = planted_run(folder, locations as usize)?;
    for (what, anchor) in
        [("summary, random messages", random_messages), ("summary, an MPI run with a late rank", &planted)]
    {
        let [ours, global] = race(
            ROUNDS,
            [&mut || wall_seconds(&mut summary(anchor)?), &mut || {
                Ok(peer.read("global", anchor, locations)?.0)
            }],
        )?;
        report_speedup(what, ours, global, Target::AtLeast(4.0));
    }
    let what_if = || {
        let mut command = proftool()?;
        wall_seconds(
            command.args(["what-if", "--threads=2", "--region=region_1", "--factor=0.5"]).arg(&planted),
        )
    };
    // `waits` does a little less than a summary without gains would.
    let causes = || wall_seconds(proftool()?.args(["waits", "--threads=2"]).arg(&planted));
    let [whole, causes, what_if] =
        race(ROUNDS, [&mut || wall_seconds(&mut summary(&planted)?), &mut { causes }, &mut { what_if }])?;
    report("summary with gains, over waits with causes", whole / causes, "x", Target::AtMost(1.5), "");
    report("what-if, over waits with causes", what_if / causes, "x", Target::AtMost(2.0), "");
    report("summary, peak memory", peak_mib(&summary(&planted)?)?, "MiB", Target::None, "");
    report(
        "summary --memory 64M, peak memory",
        peak_mib(summary(&planted)?.arg("--memory=64M"))?,
        "MiB",
        Target::AtMost(64.0 + 128.0),
        "",
    );

    let wide = planted_run(folder, 10_000)?;
    let memory = format!("{:.0} MiB", peak_mib(&summary(&wide)?)?);
    report(
        "summary of the same on 10,000 ranks",
        wall_seconds(&mut summary(&wide)?)?,
        "s",
        Target::None,
        &memory,
    );
    Ok(())
}

/// How often the verdict on a simulated run is right.
pub(crate) fn verdicts() {
    const RUNS: u64 = 3000;
    // The tests use the first few hundred seeds.
    let Rates { missed, false_alarms } = Rates::new(1000..1000 + RUNS);
    let percent = |wrong: Vec<String>| 100.0 * wrong.len() as f64 / RUNS as f64;
    report("planted faults that are named", 100.0 - percent(missed), "%", Target::AtLeast(98.0), "");
    report("healthy runs with a finding", percent(false_alarms), "%", Target::AtMost(1.0), "");
}
