//! Time and memory, as each axis of an input goes to ten times its usual size.
//!
//! Arguments choose axes by name, and `wide` the run of 100,000 ranks. With `GROWTH_INPUTS` set to a folder, the
//! inputs stay there for a profiler.

mod files;
mod runs;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use proftool_bench::{Target, output, peak_mib, proftool, race, report, wall_seconds};

const ROUNDS: usize = 3;
const MAX_GROWTH: f64 = 13.0;
const BUDGET_MIB: f64 = 64.0;
const SLACK_MIB: f64 = 128.0;

const BOUNDED: &[&str] = &["summary .", "critical-path .", "what-if . --balance", "report . -o -"];
const STEPPED: &[&str] = &[
    "summary . --step-region=step",
    "critical-path . --step-region=step",
    "report . --step-region=step -o -",
];

/// Its name, its usual size and ten times that, what writes it, and the commands to run in its folder.
type Axis = (&'static str, [u32; 2], fn(&Path, u32) -> Result<()>, &'static [&'static str]);

const AXES: &[Axis] = &[
    ("events", [2_000_000, 20_000_000], |to, events| runs::ring(to, 16, events / 128, |_| [1, 0]), BOUNDED),
    ("ranks", [1_000, 10_000], |to, ranks| runs::ring(to, ranks, 125, |_| [1, 0]), BOUNDED),
    ("late-ranks", [400, 4_000], runs::late_ranks, BOUNDED),
    ("names", [50_000, 500_000], runs::names, BOUNDED),
    ("communicators", [2_000, 20_000], runs::communicators, BOUNDED),
    ("tags", [20_000, 200_000], |to, tags| runs::ring(to, 16, tags, |round| [1, round]), BOUNDED),
    // Every rank sends to every other, so ten times the pairs are 3.16 times the ranks.
    ("pairs", [633, 2_000], |to, ranks| runs::ring(to, ranks, ranks - 1, |round| [round + 1, 0]), BOUNDED),
    ("steps", [2_000, 20_000], runs::steps, STEPPED),
    ("reversed-receives", [40_000, 400_000], runs::reversed_receives, &["summary ."]),
    ("tensors", [2_000, 20_000], files::tensors, &["tensor diff base new", "report new --base base -o -"]),
    ("fortran-order", [3_200, 32_000], files::orders, &["tensor diff base.npy new.npy"]),
    ("links", [20_000, 200_000], files::links, &["ascend hccl hccl_info --rank 0 -o ."]),
];

fn main() -> Result<()> {
    let asked = Vec::from_iter(std::env::args().skip(1));
    let is_asked = |name: &str| asked.is_empty() || asked.iter().any(|other| other == name);
    for axis in AXES.iter().filter(|axis| is_asked(axis.0)) {
        measure(axis, tempfile::tempdir()?.path())?;
    }
    if is_asked("wide") { wide(tempfile::tempdir()?.path()) } else { Ok(()) }
}

fn input(scratch: &Path, name: &str, write: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let folder = std::env::var_os("GROWTH_INPUTS").map_or(scratch.into(), PathBuf::from).join(name);
    if !folder.exists() {
        fs::create_dir_all(&folder)?;
        write(&folder)?;
        // Otherwise the kernel writes the files back while commands are being timed.
        output(&mut Command::new("sync"))?;
    }
    Ok(folder)
}

fn command(folder: &Path, words: &str) -> Result<Command> {
    let mut command = proftool()?;
    command.args(words.split(' ')).current_dir(folder);
    Ok(command)
}

fn measure(&(name, sizes, write, commands): &Axis, scratch: &Path) -> Result<()> {
    println!("Growth in {name}: from {} to {}", sizes[0], sizes[1]);
    let [small, large] =
        sizes.map(|size| input(scratch, &format!("{name}-{size}"), |folder| write(folder, size)));
    let (small, large) = (small?, large?);
    for words in commands {
        let (question, mut usual, mut tenfold) =
            (words.split(' ').next().unwrap_or(words), command(&small, words)?, command(&large, words)?);
        let [once, ten_times] =
            race(ROUNDS, [&mut || wall_seconds(&mut usual), &mut || wall_seconds(&mut tenfold)])?;
        let times = format!("{:.0} ms against {:.0} ms", 1e3 * ten_times, 1e3 * once);
        report(&format!("  {question}, time"), ten_times / once, "x", Target::AtMost(MAX_GROWTH), &times);
        if !large.join("traces.otf2").exists() {
            report("    peak memory", peak_mib(&tenfold)?, "MiB", Target::None, "");
            continue;
        }
        let (what, limit) =
            (format!("    peak with --memory {BUDGET_MIB}M"), Target::AtMost(BUDGET_MIB + SLACK_MIB));
        match peak_mib(tenfold.arg(format!("--memory={BUDGET_MIB}M"))) {
            Ok(peak) => report(&what, peak, "MiB", limit, ""),
            Err(error) if error.to_string().contains("the limit") => {
                println!("{what}: refused, at its stated limit")
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// 100,000 ranks of 1,000 events each, beside 16 ranks of the same program.
fn wide(scratch: &Path) -> Result<()> {
    let wide = input(scratch, "wide", |folder| runs::ring(folder, 100_000, 125, |_| [1, 0]))?;
    let empty = input(scratch, "wide-empty", |folder| runs::ring(folder, 100_000, 1, |_| [1, 0]))?;
    let deep =
        input(scratch, "events-20000000", |folder| runs::ring(folder, 16, 20_000_000 / 128, |_| [1, 0]))?;
    let [wide_seconds, opening, deep] = race(
        ROUNDS,
        [
            &mut || wall_seconds(&mut command(&wide, "summary .")?),
            &mut || wall_seconds(&mut command(&empty, "info .")?),
            &mut || wall_seconds(&mut command(&deep, "summary .")?),
        ],
    )?;
    println!("100,000 ranks of 1,000 events");
    let times = format!("{wide_seconds:.1} s, of which {opening:.1} s to open the files");
    let ratio = ((wide_seconds - opening) / 100e6) / (deep / 20e6);
    report("  summary, time for each event over 16 ranks'", ratio, "x", Target::AtMost(2.0), &times);
    report(
        "  summary, peak memory",
        peak_mib(&command(&wide, "summary .")?)?,
        "MiB",
        Target::AtMost(2048.0),
        "",
    );
    Ok(())
}
