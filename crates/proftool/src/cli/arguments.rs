//! The arguments that commands share.

use std::io::Write;
use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use proftool_trace::{Selection, Shard, Source, Wants};

use super::print::{Format, notify};
use super::progress;
use super::values::{rank_range, select_steps, size_bytes, step_range, time_ns};
use crate::questions::focus::focus;
use crate::questions::trace;
use crate::{Answer, Error, Options};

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

/// The limit where there are fewer cores than this. Threads beyond the cores can hide a slow file system, but
/// each idle one searches all the others for work, so thousands never finish.
const MAX_THREADS: usize = 256;

/// The most worker threads that are started.
pub fn most_threads() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get).max(MAX_THREADS)
}

/// The default options, with which answers are worded as the command words them.
pub fn options() -> Options {
    Options { names_flags: true, ..Options::default() }
}

/// The size of the thread pool.
#[derive(Args)]
pub(crate) struct ThreadArgs {
    /// Worker threads [default: one for each core]
    #[arg(long, value_name = "N", help_heading = "Resources")]
    threads: Option<NonZeroUsize>,
}

impl ThreadArgs {
    /// Starts the threads. The options hold the progress bar, so drop them before printing.
    pub(crate) fn options(&self) -> Result<Options> {
        self.apply()?;
        Ok(Options { context: progress::context(), ..options() })
    }

    /// Sizes rayon's global pool. Call it before any parallel work; later calls do nothing.
    pub(crate) fn apply(&self) -> Result<()> {
        static IS_APPLIED: AtomicBool = AtomicBool::new(false);
        if IS_APPLIED.swap(true, Ordering::Relaxed) {
            return Ok(());
        }
        let asked = self.threads.map_or(0, NonZeroUsize::get);
        let most = most_threads();
        if asked > most {
            let note = format_args!("--threads {asked} is more than this machine can use; running {most}");
            notify("note", note);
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

    /// Only these training steps, as in 3 or 3-7, in traces that mark them
    #[arg(long, value_name = "STEPS", value_parser = step_range, help_heading = "Selection")]
    pub(crate) step: Option<RangeInclusive<u64>>,

    /// Let each call of this region begin a step, numbered from 0
    #[arg(long, value_name = "REGION", help_heading = "Selection")]
    step_region: Option<String>,

    /// Only from the first call of this region to the end of its last, on each rank
    #[arg(long, value_name = "REGION", help_heading = "Selection")]
    pub(crate) within: Option<String>,

    /// Count kernels and calls with this in their name as communication; * and ? are wildcards. May be repeated
    #[arg(long, value_name = "PATTERN", value_parser = NonEmptyStringValueParser::new(), help_heading = "Selection")]
    pub(crate) communication: Vec<String>,

    #[command(flatten)]
    pub(crate) resources: ResourceArgs,
}

#[derive(Args)]
pub(crate) struct ResourceArgs {
    #[command(flatten)]
    pub(crate) threads: ThreadArgs,

    /// Memory for sorting events and matching messages, as in 512M; the rest goes to TMPDIR [default: 1G]
    #[arg(long, value_name = "SIZE", value_parser = size_bytes, help_heading = "Resources")]
    memory: Option<u64>,
}

impl ResourceArgs {
    pub(crate) fn options(&self) -> Result<Options> {
        let mut options = self.threads.options()?;
        if let Some(bytes) = self.memory {
            options.context.limit_memory(bytes);
        }
        Ok(options)
    }
}

impl TraceArgs {
    /// Asks a question of the trace, and prints the answer.
    pub(crate) fn ask<A: Answer>(
        &self,
        out: &mut dyn Write,
        options: Options,
        question: impl FnOnce(&[PathBuf], &Options) -> Result<A, Error>,
    ) -> Result<ExitCode> {
        let answer = question(&self.paths, &options)?;
        drop(options);
        self.format.print(out, &answer)
    }
}

impl ScopeArgs {
    pub(crate) fn options(&self) -> Result<Options> {
        let (within, step_region) = (self.within.clone(), self.step_region.clone());
        let communication = self.communication.clone();
        Ok(Options {
            selection: self.selection(),
            communication,
            within,
            step_region,
            ..self.resources.options()?
        })
    }

    /// Opens a trace for passes that want these side tables, showing progress.
    pub(crate) fn open(
        &self,
        paths: &[PathBuf],
        wants: Wants,
        shard: Option<Shard>,
    ) -> Result<(Box<dyn Source>, Selection)> {
        let options = self.options()?;
        let source = trace::open(paths, &options, wants, shard)?;
        Ok(focus(source, &options).map_err(|cause| trace::unreadable(&paths[0], cause))?)
    }

    pub(crate) fn selection(&self) -> Selection {
        let mut selection = Selection::default();
        selection.ranks.clone_from(&self.cut.rank);
        (selection.start_ns, selection.end_ns) = (self.cut.start, self.cut.end);
        select_steps(&mut selection, self.step.as_ref());
        selection
    }
}
