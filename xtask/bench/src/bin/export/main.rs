//! Exports, beside `otf2-print`. Arguments name the parts to run: `speed`, `memory` and `shards`.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use proftool_bench::workload::Plan;
use proftool_bench::{
    Target, output, peak_mib, proftool, race, report, report_speedup, seconds, wall_seconds,
};

const EVENTS: usize = 20_000_000;
const LOCATIONS: u64 = 16;
/// `otf2-print` takes most of a minute on the whole trace, so it lists one of this many times fewer events.
const PEER_SHARE: usize = 10;
const ROUNDS: usize = 3;

fn main() -> Result<()> {
    let parts: Vec<_> = std::env::args().skip(1).collect();
    let is_asked = |part: &str| parts.is_empty() || parts.iter().any(|asked| asked == part);
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    let trace = |name: &str, events| -> Result<_> {
        Plan::new(folder, LOCATIONS, events)?.write(&folder.join(name))?;
        // Otherwise the kernel writes the files back while exports are being timed.
        output(&mut Command::new("sync"))?;
        Ok(folder.join(name).join("traces.otf2"))
    };
    let (whole, out) = (trace("whole", EVENTS)?, &folder.join("out"));
    println!(
        "Export: {EVENTS} events on {LOCATIONS} locations, {} MB",
        size(&folder.join("whole"))? / 1_000_000
    );
    if is_asked("speed") {
        speed(&whole, &trace("listed", EVENTS / PEER_SHARE)?, out)?;
    }
    if is_asked("memory") {
        memory(&whole, &trace("larger", 4 * EVENTS)?, out)?;
    }
    if is_asked("shards") {
        shards(&whole, out)?;
    }
    Ok(())
}

/// The command that writes `out/name`, with `out` emptied.
fn convert(trace: &Path, out: &Path, name: &str, threads: u32) -> Result<Command> {
    if out.exists() {
        fs::remove_dir_all(out)?;
    }
    let mut command = proftool()?;
    command.arg("convert").arg(trace).arg("-o").arg(out.join(name)).args(["--threads", &threads.to_string()]);
    Ok(command)
}

fn speed(whole: &Path, listed: &Path, out: &Path) -> Result<()> {
    let time = |name, threads| move || wall_seconds(&mut convert(whole, out, name, threads)?);
    let mut list = || {
        let time = wall_seconds(Command::new("otf2-print").arg(listed))
            .context("run `apt-get install otf2-tools`")?;
        Ok(time * PEER_SHARE as f64)
    };
    let [peer, perfetto, perfetto_two, parquet, parquet_two] = race(
        ROUNDS,
        [
            &mut list,
            &mut time("a.pftrace", 1),
            &mut time("a.pftrace", 2),
            &mut time("a.parquet", 1),
            &mut time("a.parquet", 2),
        ],
    )?;
    report_speedup("Perfetto, one thread, to otf2-print", perfetto, peer, Target::AtLeast(5.0));
    report_speedup("Perfetto, two threads", perfetto_two, peer, Target::AtLeast(5.0));
    report_speedup("Parquet, one thread", parquet, peer, Target::AtLeast(5.0));
    report_speedup("Parquet, two threads", parquet_two, peer, Target::AtLeast(5.0));
    report("size of the dataset", size(out)? as f64 / 1e6, "MB", Target::None, "");
    let profile =
        wall_seconds(proftool()?.arg("profile").arg(out.join("a.parquet")).args(["--threads", "2"]))?;
    report("profile of the dataset, two threads", profile, "s", Target::None, "");
    Ok(())
}

fn memory(whole: &Path, larger: &Path, out: &Path) -> Result<()> {
    for (format, name) in [("Perfetto", "a.pftrace"), ("Parquet", "a.parquet")] {
        let peak = |trace| peak_mib(&convert(trace, out, name, 2)?);
        let (before, after) = (peak(whole)?, peak(larger)?);
        let detail = format!("{after:.1} MiB against {before:.1} MiB");
        report(
            &format!("{format}, memory with four times the events"),
            after / before,
            "x",
            Target::AtMost(1.2),
            &detail,
        );
    }
    Ok(())
}

/// Each task has one thread, as it would have one core of a cluster.
fn shards(whole: &Path, out: &Path) -> Result<()> {
    let time = |count: u32| {
        move || {
            let mut tasks =
                (0..count).map(|_| convert(whole, out, "a.parquet", 1)).collect::<Result<Vec<_>>>()?;
            seconds(|| {
                let start = |(index, task): (_, &mut Command)| {
                    task.args(["--shard", &format!("{index}/{count}")]).stdout(Stdio::null()).spawn()
                };
                for mut task in tasks.iter_mut().enumerate().map(start).collect::<Result<Vec<_>, _>>()? {
                    ensure!(task.wait()?.success(), "a shard failed");
                }
                Ok(())
            })
        }
    };
    let [one, two] = race(ROUNDS, [&mut time(1), &mut time(2)])?;
    report_speedup("two shards side by side, to one", two, one, Target::None);
    let bytes_per_second = size(&whole.with_extension(""))? as f64 / two / 2.0;
    report("input for each task", bytes_per_second / 1e6, "MB/s", Target::None, "");
    report("projection: 1 TB on 100 tasks", 1e10 / bytes_per_second, "s", Target::None, "not measured");
    Ok(())
}

fn size(path: &Path) -> Result<u64> {
    if path.is_dir() {
        path.read_dir()?.map(|entry| size(&entry?.path())).sum()
    } else {
        Ok(path.metadata()?.len())
    }
}
