//! The arguments that commands share, and the parsers of their values.

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use clap::Args;
use proftool_trace::{Outcome, Selection, Shard, Source, Spill, Wants};

use crate::output::{Format, Table, progress, units};

/// The ranks and the stretch of time to work on.
#[derive(Args)]
#[command(next_help_heading = "Selection")]
pub(crate) struct CutArgs {
    /// Only these ranks, as in 0,4-7
    #[arg(long, value_name = "RANKS", value_delimiter = ',', value_parser = rank_range)]
    pub(crate) rank: Vec<RangeInclusive<u32>>,

    /// From this time after the origin of the trace, as in 1.5s, 200ms, 30us or 10ns
    #[arg(long, value_name = "TIME", value_parser = time_ns, allow_hyphen_values = true)]
    pub(crate) start: Option<i64>,

    /// Up to this time
    #[arg(long, value_name = "TIME", value_parser = time_ns, allow_hyphen_values = true)]
    pub(crate) end: Option<i64>,
}

/// How much of a long table to show.
#[derive(Args)]
pub(crate) struct TopArgs {
    /// Rows to show in a table, or 0 for all; JSON and CSV always have all
    #[arg(long, value_name = "N", default_value_t = 20)]
    top: usize,
}

impl TopArgs {
    pub(crate) fn shown(&self, rows: usize) -> usize {
        if self.top == 0 { rows } else { rows.min(self.top) }
    }

    pub(crate) fn cuts(&self, rows: usize) -> bool {
        self.shown(rows) < rows
    }

    /// Writes the first rows of a table, and says how many are left out.
    pub(crate) fn write<T>(&self, out: &mut dyn Write, table: Table<'_, T>) -> io::Result<()> {
        let rows = table.row_count();
        table.first(self.shown(rows)).write_terminal(out)?;
        match rows - self.shown(rows) {
            0 => Ok(()),
            more => writeln!(out, "… and {} more; --top 0 shows all", units::count(more as u64)),
        }
    }
}

/// The limit where there are fewer cores than this. Threads beyond the cores can hide a slow file system, but
/// each idle one searches all the others for work, so thousands never finish.
const MAX_THREADS: usize = 256;

/// The size of the thread pool.
#[derive(Args)]
pub(crate) struct ThreadArgs {
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N", help_heading = "Resources")]
    threads: Option<NonZeroUsize>,
}

impl ThreadArgs {
    /// Sizes rayon's global pool. Call it before any parallel work; later calls do nothing.
    pub(crate) fn apply(&self) -> Result<()> {
        static IS_APPLIED: AtomicBool = AtomicBool::new(false);
        if IS_APPLIED.swap(true, Ordering::Relaxed) {
            return Ok(());
        }
        let asked = self.threads.map_or(0, NonZeroUsize::get);
        let most = std::thread::available_parallelism().map_or(1, NonZeroUsize::get).max(MAX_THREADS);
        if asked > most {
            let note = format_args!("--threads {asked} is more than this machine can use; running {most}");
            crate::output::notify("note", note);
        }
        let pool = rayon::ThreadPoolBuilder::new().num_threads(asked.min(most));
        pool.build_global().context("cannot start the worker threads; try fewer with --threads")
    }
}

/// The arguments of every command that reads a trace.
#[derive(Args)]
pub(crate) struct TraceArgs {
    /// The trace: a file, an anchor or a folder
    #[arg(required = true, value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,

    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    pub(crate) format: Format,

    #[command(flatten)]
    pub(crate) scope: ScopeArgs,
}

/// What part of a trace to read, and with what resources.
#[derive(Args)]
pub(crate) struct ScopeArgs {
    #[command(flatten)]
    pub(crate) cut: CutArgs,

    /// Only this training step, in traces that mark them
    #[arg(long, value_name = "N", help_heading = "Selection")]
    pub(crate) step: Option<u64>,

    #[command(flatten)]
    pub(crate) threads: ThreadArgs,

    /// Memory for sorting events and matching messages, as in 512M; the rest goes to TMPDIR [default: 1G]
    #[arg(long, value_name = "SIZE", value_parser = size_bytes, help_heading = "Resources")]
    memory: Option<u64>,
}

/// Tells how much of how much is done.
type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

impl TraceArgs {
    /// Opens the trace and runs `analysis`, which `wants` these side tables, over the selection.
    pub(crate) fn analyse<T>(
        &self,
        wants: Wants,
        analysis: impl FnOnce(&dyn Source, &Selection, Progress<'_>) -> Result<Outcome<T>, proftool_trace::Error>,
    ) -> Result<(Box<dyn Source>, Outcome<T>)> {
        self.scope.analyse(&self.paths, wants, analysis)
    }
}

impl ScopeArgs {
    /// Opens a trace and runs `analysis`, which `wants` these side tables, over the selection.
    pub(crate) fn analyse<T>(
        &self,
        paths: &[PathBuf],
        wants: Wants,
        analysis: impl FnOnce(&dyn Source, &Selection, Progress<'_>) -> Result<Outcome<T>, proftool_trace::Error>,
    ) -> Result<(Box<dyn Source>, Outcome<T>)> {
        let source = self.open(paths, wants, None)?;
        let selection = self.selection();
        let outcome = progress::show("reading", |report| analysis(&*source, &selection, report));
        Ok((source, outcome.with_context(|| paths[0].display().to_string())?))
    }

    /// Opens a trace for passes that want these side tables, showing progress.
    pub(crate) fn open(
        &self,
        paths: &[PathBuf],
        wants: Wants,
        shard: Option<Shard>,
    ) -> Result<Box<dyn Source>> {
        self.threads.apply()?;
        let mut options = proftool_parsers::Options::default();
        (options.memory_budget, options.wants, options.shard) = (self.memory_budget(), wants, shard);
        Ok(progress::show("opening", |report| proftool_parsers::open(paths, &options, report))?)
    }

    /// Where an analysis keeps what it collects. Most of the budget is the parser's.
    pub(crate) fn spill(&self) -> Spill {
        Spill::new(self.memory_budget() / 8)
    }

    pub(crate) fn memory_budget(&self) -> u64 {
        self.memory.unwrap_or(proftool_parsers::Options::default().memory_budget)
    }

    pub(crate) fn selection(&self) -> Selection {
        let mut selection = Selection::default();
        selection.ranks.clone_from(&self.cut.rank);
        (selection.step, selection.start_ns, selection.end_ns) = (self.step, self.cut.start, self.cut.end);
        selection
    }
}

fn rank_range(text: &str) -> Result<RangeInclusive<u32>, &'static str> {
    rising_range(text).ok_or("expected a rank or a rising range of ranks, as in 3 or 4-7")
}

/// `3` or `4-7`.
pub(crate) fn rising_range<T: FromStr + Ord>(text: &str) -> Option<RangeInclusive<T>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some(first.trim().parse().ok()?..=last.trim().parse().ok()?).filter(|range| !range.is_empty())
}

pub(crate) fn time_ns(text: &str) -> Result<i64, &'static str> {
    const SECOND: i128 = 1_000_000_000;
    let (sign, magnitude) = text.strip_prefix('-').map_or((1, text), |magnitude| (-1, magnitude));
    let ns = quantity(magnitude, |unit| match unit {
        "ns" => Some(1),
        "us" | "µs" | "μs" => Some(1_000),
        "ms" => Some(1_000_000),
        "s" => Some(SECOND),
        "min" => Some(60 * SECOND),
        "h" => Some(3600 * SECOND),
        "" if magnitude == "0" => Some(0),
        _ => None,
    });
    ns.and_then(|ns| (sign * ns).try_into().ok())
        .ok_or("expected a number and a unit (ns, us, ms, s, min or h), as in 1.5s")
}

fn size_bytes(text: &str) -> Result<u64, &'static str> {
    let bytes = quantity(text, |unit| {
        let unit = unit.to_ascii_uppercase();
        let prefix = unit.trim_end_matches('B').trim_end_matches('I');
        ["", "K", "M", "G", "T"].iter().position(|known| *known == prefix).map(|power| 1 << (10 * power))
    });
    bytes.and_then(|bytes| bytes.try_into().ok()).ok_or("expected a size, as in 512M or 2G")
}

/// A decimal number times its unit, computed in integers so that no digit is lost.
fn quantity(text: &str, unit_factor: impl Fn(&str) -> Option<i128>) -> Option<i128> {
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    Some(digits.checked_mul(unit_factor(unit.trim())?)? / 10i128.checked_pow(fraction.len() as u32)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_need_a_unit_and_keep_every_digit() {
        assert_eq!(time_ns("1.5s"), Ok(1_500_000_000));
        assert_eq!(time_ns("1736408883688177.930 us"), Ok(1_736_408_883_688_177_930));
        assert_eq!(time_ns("-2ms"), Ok(-2_000_000));
        assert_eq!(time_ns("0"), Ok(0));
        for bad in ["15", "s", "1,5s", "1.2.3s", "1e3s", "99999999999h", ""] {
            assert!(time_ns(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn sizes_are_binary() {
        for text in ["512M", "512MiB", "512mb", "0.5G", "536870912"] {
            assert_eq!(size_bytes(text), Ok(512 << 20), "{text}");
        }
        assert!(size_bytes("lots").is_err());
    }

    #[test]
    fn ranks_are_single_or_ranges() {
        assert_eq!(rank_range("3"), Ok(3..=3));
        assert_eq!(rank_range("4-7"), Ok(4..=7));
        assert!(rank_range("7-4").is_err());
    }
}
