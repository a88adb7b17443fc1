//! Nsight, XPlane and Cube files, beside the least that a Python user would do with them.
//!
//! The arguments choose among the parts `nsight`, `xplane` and `cube`. The default is all.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use proftool_bench::{Target, output, peak_mib, proftool, race, report, report_speedup, wall_seconds};
use proftool_tests::made::{Training, cube, nsight, xplane};
use serde_json::Value;

/// A launch and a kernel are two events, so this has 5M.
const TRAINING: Training = Training { devices: 2, steps: 2_500, kernels: 500, slow_device: Some(1) };
const MEMORY_MIB: f64 = 512.0;

fn main() -> Result<()> {
    let parts: Vec<_> = std::env::args().skip(1).collect();
    let runs = |part: &str| parts.is_empty() || parts.iter().any(|asked| asked == part);
    let folder = tempfile::tempdir()?;
    if runs("nsight") {
        let file = folder.path().join("run.sqlite");
        nsight::write(&file, &TRAINING, 0)?;
        compare("nsight", "one query in sqlite3", &file, "cudaLaunchKernel", 1.0)?;
    }
    if runs("xplane") {
        let file = folder.path().join("node0.xplane.pb");
        fs::write(&file, xplane::file(&TRAINING, 0))?;
        compare("xplane", "JAX's ProfileData", &file, "gemm_kernel", 3.0)?;
    }
    if runs("cube") {
        let names = Vec::from_iter((0..500).map(|index| format!("function_{index}")));
        let calls = Vec::from_iter(
            names.iter().enumerate().map(|(at, name)| (if at == 0 { 0 } else { 1 + (at - 1) % 5 }, &**name)),
        );
        let time = |call: &str, rank: usize, thread: usize| 1e-3 * (call.len() + rank % 7 + thread) as f64;
        let metrics: &[cube::Metric<'_>] = &[("visits", &|_, _, _| 3.0), ("time", &time)];
        let profile = cube::Profile {
            calls: &calls,
            ranks: 2_500,
            threads: 4,
            metrics,
            is_big_endian: false,
            is_packed: false,
        };
        let file = folder.path().join("profile.cubex");
        fs::write(&file, profile.file())?;
        compare("cube", "pycubexr", &file, "function_42", 10.0)?;
    }
    Ok(())
}

/// The peer must find the same exclusive time in `region`.
fn compare(format: &str, peer: &str, file: &Path, region: &str, target: f64) -> Result<()> {
    output(&mut Command::new("sync"))?;
    let profile = || -> Result<Command> {
        let mut command = proftool()?;
        command.arg("profile").arg(file);
        Ok(command)
    };
    let result: Value = serde_json::from_str(&output(profile()?.arg("--format=json"))?)?;
    let our_ns =
        proftool_tests::named(&result["regions"], region)["exclusive_ns"].as_f64().context("a time")?;
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/bin/profilers/profile_peers.py");
    let mut peer_seconds = || {
        let printed = output(Command::new("python3").arg(&script).arg(format).arg(file).arg(region))?;
        let [seconds, ns]: [f64; 2] = serde_json::from_str(printed.lines().last().unwrap_or_default())?;
        ensure!((ns / our_ns - 1.0).abs() < 1e-9, "{peer} has {ns} ns in {region}, and we have {our_ns}");
        Ok(seconds)
    };
    let [ours, theirs] = race(3, [&mut || wall_seconds(&mut profile()?), &mut peer_seconds])?;
    let what = format!("profile of {} MB of {format}, to {peer}", file.metadata()?.len() / 1_000_000);
    report_speedup(&what, ours, theirs, Target::AtLeast(target));
    let peak = peak_mib(profile()?.arg(format!("--memory={MEMORY_MIB}M")))?;
    report(
        &format!("  peak memory under --memory {MEMORY_MIB}M"),
        peak,
        "MiB",
        Target::AtMost(MEMORY_MIB + 128.0),
        "",
    );
    Ok(())
}
