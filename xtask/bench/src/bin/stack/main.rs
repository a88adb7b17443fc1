//! Stack capture beside the `backtrace` crate, and the memory of a builder.
//!
//! With `speed` or `memory` as its argument, it runs that part alone.

use std::collections::HashSet;
use std::hint::black_box;
use std::process::Command;

use anyhow::{Result, bail, ensure};
use backtrace::Backtrace;
use proftool_bench::{ROUNDS, Target, peak_mib, race, report, seconds};
use proftool_stack::{GraphDebugInfoBuilder, StackTrace};

const FRAMES: usize = 30;
const CALLS: usize = 20_000;
/// Each of this many levels calls the next from one of two functions, which makes 256 stacks.
const FORKS: u32 = 8;
const STACKS: usize = 1 << FORKS;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => speed().and_then(|()| memory()),
        ["speed"] => speed(),
        ["memory"] => memory(),
        ["fill", captures, keys] => fill(captures.parse()?, keys.parse()?),
        _ => bail!("expected no argument, `speed` or `memory`"),
    }
}

fn speed() -> Result<()> {
    let has_lines = StackTrace::capture().last().is_some_and(|frame| frame.line() > 0);
    println!("{FRAMES} frames, {} debug information", if has_lines { "with" } else { "without" });
    let [capture, unresolved, resolve, resolved] = race(
        4 * ROUNDS,
        [
            &mut || time_calls(&mut || drop(black_box(StackTrace::capture()))),
            &mut || time_calls(&mut || drop(black_box(Backtrace::new_unresolved()))),
            &mut || time_calls(&mut || _ = black_box(StackTrace::capture().frames())),
            &mut || time_calls(&mut || drop(black_box(Backtrace::new()))),
        ],
    )?;
    let compare = |what, ours: f64, peer: f64, target| {
        let detail = format!("{:.2} µs against {:.2} µs", 1e6 * ours, 1e6 * peer);
        report(what, peer / ours, "x", Target::AtLeast(target), &detail);
    };
    compare("capture / Backtrace::new_unresolved", capture, unresolved, 1.0);
    compare("capture and resolve / Backtrace::new", resolve, resolved, 3.0);
    Ok(())
}

/// The seconds for one `call`, made so that it is the last of `FRAMES` machine frames.
#[inline(never)]
fn time_calls(call: &mut dyn FnMut()) -> Result<f64> {
    if depth() + 1 < FRAMES {
        return black_box(time_calls(call));
    }
    ensure!(depth() + 1 == FRAMES, "the stack is too deep to start with");
    call();
    let total = seconds(|| {
        (0..CALLS).for_each(|_| black_box(&mut *call)());
        Ok(())
    })?;
    Ok(total / CALLS as f64)
}

/// The machine frames down to the caller.
#[inline(always)]
fn depth() -> usize {
    Backtrace::new_unresolved().frames().iter().filter(|frame| !frame.ip().is_null()).count()
}

fn memory() -> Result<()> {
    let peak = |captures: usize, keys: usize| {
        peak_mib(Command::new(std::env::current_exe()?).args([
            "fill",
            &captures.to_string(),
            &keys.to_string(),
        ]))
    };
    let (few, many, all_named) = (peak(1000, STACKS)?, peak(1_000_000, STACKS)?, peak(1_000_000, 1_000_000)?);
    let detail = format!("{many:.1} MiB against {few:.1} MiB");
    report("peak memory, 1,000,000 / 1,000 captures", many / few, "x", Target::AtMost(1.1), &detail);
    let per_key = (all_named - few) * f64::from(1 << 20) / 1e6;
    report(
        "memory for each of 1,000,000 distinct keys",
        per_key,
        "B",
        Target::None,
        &format!("{all_named:.1} MiB"),
    );
    Ok(())
}

/// Accumulates `captures` captures of `STACKS` stacks under `keys` names.
fn fill(captures: usize, keys: usize) -> Result<()> {
    let mut builder = GraphDebugInfoBuilder::new();
    for index in 0..captures {
        builder.accumulate("step", &format!("node{}", index % keys), &fork(index, FORKS));
    }
    let info = builder.build();
    let distinct: HashSet<_> = info.iter().map(|(_, trace)| trace.frames()).collect();
    ensure!((info.len(), distinct.len()) == (keys, STACKS), "{} distinct stacks", distinct.len());
    Ok(())
}

/// A stack of about `FRAMES` frames, chosen by the low bits of `path`.
#[inline(never)]
fn fork(path: usize, levels: u32) -> StackTrace {
    #[inline(never)]
    fn left(path: usize, levels: u32) -> StackTrace {
        black_box((fork(path, levels), 0)).0
    }
    #[inline(never)]
    fn right(path: usize, levels: u32) -> StackTrace {
        black_box((fork(path, levels), 1)).0
    }
    match (levels, path % 2) {
        (0, _) => StackTrace::capture(),
        (_, 0) => black_box(left(path / 2, levels - 1)),
        _ => black_box(right(path / 2, levels - 1)),
    }
}
