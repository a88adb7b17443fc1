//! What the benchmarks share: timing, peak memory and the report.

pub mod workload;

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

/// Each figure is the best of this many rounds. Contestants take turns, so they share any noise.
pub const ROUNDS: usize = 5;

/// One way to do a job. It gives the seconds that it took.
pub type Contestant<'a> = &'a mut dyn FnMut() -> Result<f64>;

/// The best time of each contestant.
pub fn race<const N: usize>(rounds: usize, mut contestants: [Contestant<'_>; N]) -> Result<[f64; N]> {
    let mut best = [f64::INFINITY; N];
    for _ in 0..rounds {
        for (best, contestant) in best.iter_mut().zip(&mut contestants) {
            *best = best.min(contestant()?);
        }
    }
    Ok(best)
}

/// The seconds that `work` takes.
pub fn seconds(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64())
}

/// The release build of `proftool`, which `cargo xtask bench` puts beside the benchmarks.
pub fn proftool() -> Result<Command> {
    Ok(Command::new(proftool_path()?))
}

/// Where that build is.
pub fn proftool_path() -> Result<PathBuf> {
    Ok(std::env::current_exe()?.with_file_name("proftool"))
}

/// Runs a command and gives its standard output. A failure is an error.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// The wall time of a command whose standard output is thrown away.
pub fn wall_seconds(command: &mut Command) -> Result<f64> {
    seconds(|| output(command.stdout(Stdio::null())).map(drop))
}

/// The peak resident memory of a command, in MiB, from GNU time.
pub fn peak_mib(command: &Command) -> Result<f64> {
    let report = tempfile::NamedTempFile::new()?;
    let mut timed = Command::new("time");
    timed
        .args(["--format", "%M", "--output"])
        .arg(report.path())
        .arg(command.get_program())
        .args(command.get_args())
        .current_dir(command.get_current_dir().unwrap_or(".".as_ref()));
    wall_seconds(&mut timed)?;
    Ok(std::fs::read_to_string(report.path())?.trim().parse::<f64>()? / 1024.0)
}

/// What a figure should be.
#[derive(Clone, Copy)]
pub enum Target {
    /// No less than this.
    AtLeast(f64),
    /// No more than this.
    AtMost(f64),
    /// It is shown for scale.
    None,
}

/// Prints one line of the report: a figure, its unit, whether it meets its target, and the times behind it.
pub fn report(what: &str, figure: f64, unit: &str, target: Target, detail: &str) {
    let verdict = |is_met| if is_met { "met" } else { "MISSED" };
    let target = match target {
        Target::AtLeast(bound) => format!(">= {bound} {}", verdict(figure >= bound)),
        Target::AtMost(bound) => format!("<= {bound} {}", verdict(figure <= bound)),
        Target::None => String::new(),
    };
    println!("{what:<48} {figure:>7.2} {unit:<4} {target:<14} {detail}");
}

/// Reports how many times faster `ours` is than `peer`, both in seconds.
pub fn report_speedup(what: &str, ours: f64, peer: f64, target: Target) {
    report(what, peer / ours, "x", target, &format!("{:.0} ms against {:.0} ms", 1e3 * ours, 1e3 * peer));
}
