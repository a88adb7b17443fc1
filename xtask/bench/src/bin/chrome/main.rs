//! Reading Kineto traces, beside Python's `json.load` and HolisticTraceAnalysis.
//!
//! The arguments choose among the parts `profile`, `breakdown` and `memory`. The default is all.

mod workload;

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use proftool_bench::{
    ROUNDS, Target, output, peak_mib, proftool, race, report, report_speedup, seconds, wall_seconds,
};
use serde_json::Value;

const MB: u64 = 1_000_000;
const RANKS: u32 = 8;

fn main() -> Result<()> {
    type Part = fn(&Path) -> Result<()>;
    let parts: [(&str, Part); 3] = [("profile", profile), ("breakdown", breakdown), ("memory", memory)];
    let chosen: Vec<_> = std::env::args().skip(1).collect();
    ensure!(
        chosen.iter().all(|name| parts.iter().any(|part| part.0 == name)),
        "the parts are profile, breakdown and memory"
    );
    for (_, part) in parts.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|it| it == name))
    {
        part(tempfile::tempdir()?.path())?;
    }
    Ok(())
}

fn ours(command: &str, trace: &Path) -> Result<Command> {
    let mut ours = proftool()?;
    ours.arg(command).arg(trace).args(["--format", "json"]);
    Ok(ours)
}

fn result(command: &mut Command) -> Result<Value> {
    Ok(serde_json::from_str(&output(command)?)?)
}

fn peer_seconds(job: &str, trace: &Path) -> Result<f64> {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/bin/chrome/json_peers.py");
    let printed = output(Command::new("python3").arg(script).arg(job).arg(trace))
        .context("the peer needs `pip install HolisticTraceAnalysis==0.5.0 pandas==2.2.3`")?;
    Ok(printed.lines().last().unwrap_or_default().parse()?)
}

fn profile(folder: &Path) -> Result<()> {
    let trace = folder.join("rank0.json");
    let planted = workload::write(&trace, 150 * MB, 0, 1)?;
    let device_ns = planted.compute_ns + planted.communication_ns;
    ensure!(result(&mut ours("profile", &trace)?)?["device_ns"] == device_ns, "the device time is wrong");
    let [all, one, summary, peer] = race(
        ROUNDS,
        [
            &mut || wall_seconds(&mut ours("profile", &trace)?),
            &mut || wall_seconds(ours("profile", &trace)?.args(["--threads", "1"])),
            &mut || wall_seconds(&mut ours("summary", &trace)?),
            &mut || peer_seconds("load", &trace),
        ],
    )?;
    report_speedup(
        &format!("profile of {} MB, to json.load", planted.bytes / MB),
        all,
        peer,
        Target::AtLeast(10.0),
    );
    report_speedup("the same on one thread", one, peer, Target::None);
    report_speedup("summary of the same", summary, peer, Target::AtLeast(10.0));
    Ok(())
}

fn breakdown(folder: &Path) -> Result<()> {
    let write = |rank| workload::write(&folder.join(format!("rank{rank}.json")), 20 * MB, rank, RANKS);
    let planted = (0..RANKS).map(write).collect::<Result<Vec<_>, _>>()?;
    let found = result(&mut ours("breakdown", folder)?)?;
    for (rank, planted) in planted.iter().enumerate() {
        let found = &found["ranks"][rank];
        let is_right = found["compute_ns"] == planted.compute_ns
            && found["communication_ns"] == planted.communication_ns;
        ensure!(is_right, "the breakdown of rank {rank} is wrong");
    }
    let [ours, peer] = race(
        2,
        [&mut || wall_seconds(&mut ours("breakdown", folder)?), &mut || peer_seconds("breakdown", folder)],
    )?;
    let what = format!("breakdown of {RANKS} ranks of {} MB, to HTA", planted[0].bytes / MB);
    report_speedup(&what, ours, peer, Target::AtLeast(40.0));
    Ok(())
}

fn memory(folder: &Path) -> Result<()> {
    let (trace, spill) = (folder.join("rank0.json"), folder.join("spill"));
    fs::create_dir(&spill)?;
    let mut seconds_per_gb = Vec::new();
    for size in [1_250 * MB, 5_000 * MB] {
        let planted = workload::write(&trace, size, 0, 1)?;
        fs::File::open(&trace)?.sync_all()?;
        let gb = planted.bytes as f64 / 1e9;
        let limited = |command| -> Result<Command> {
            let mut limited = Command::new("env");
            limited.arg(format!("TMPDIR={}", spill.display())).arg(proftool()?.get_program());
            limited.args(ours(command, &trace)?.get_args()).args(["--memory", "512M"]);
            Ok(limited)
        };
        let check = || {
            let device_ns = planted.compute_ns + planted.communication_ns;
            ensure!(result(&mut limited("profile")?)?["device_ns"] == device_ns, "the device time is wrong");
            Ok(())
        };
        let [time] = race(2, [&mut || seconds(check)])?;
        seconds_per_gb.push(time / gb);
        report(&format!("profile of {gb:.2} GB under --memory 512M"), time, "s", Target::None, "");
        for command in ["profile", "breakdown"] {
            let peak = peak_mib(&limited(command)?)?;
            report(&format!("  resident memory of {command}"), peak, "MiB", Target::AtMost(600.0), "");
        }
        ensure!(fs::read_dir(&spill)?.next().is_none(), "temporary files were left behind");
    }
    report(
        "time per byte, 5 GB to 1.25 GB",
        seconds_per_gb[1] / seconds_per_gb[0],
        "x",
        Target::AtMost(1.25),
        "",
    );
    Ok(())
}
