//! `proftool tensor`.

use std::io::Write;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};
use proftool_tensor::Dtype;

use super::arguments::ThreadArgs;
use super::print::Format;
use super::values::{hinted_type, range, tolerance};
use crate::{Options, tensor};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// What is in these tensors?
    Stats(Stats),
    /// Where did the NaN start?
    Check(Check),
    /// Where did two runs part?
    Diff(Diff),
}

#[derive(Args)]
pub(crate) struct Stats {
    /// An npy, npz, safetensors or .pt file, a folder of them, or a dump
    path: PathBuf,

    /// Bins in the histogram of a single tensor. Giving it also counts every element of a large tensor,
    /// instead of a sample [default: 16]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    bins: Option<u16>,

    #[command(flatten)]
    shared: Shared,
}

#[derive(Args)]
pub(crate) struct Check {
    /// A dump, a folder of tensors, or a tensor file
    path: PathBuf,

    #[command(flatten)]
    shared: Shared,
}

#[derive(Args)]
pub(crate) struct Diff {
    /// The good run: a dump, a folder of tensors, or a tensor file
    base: PathBuf,

    /// The run under test
    new: PathBuf,

    /// An element differs if |new - base| > atol + rtol * |base| [default: by type, 3e-5 for float32]
    #[arg(long, value_name = "X", value_parser = tolerance)]
    rtol: Option<f64>,

    /// The absolute tolerance [default: rtol times the root mean square of the base tensor]
    #[arg(long, value_name = "X", value_parser = tolerance)]
    atol: Option<f64>,

    /// List every tensor and operator in the table, not only the first that differ
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    shared: Shared,
}

/// The arguments of every tensor command.
#[derive(Args)]
struct Shared {
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// What the npy types <V2, <V1 and <f1 stand for: bfloat16, float8_e4m3fn or float8_e5m2
    #[arg(long, value_name = "TYPE", value_delimiter = ',', value_parser = hinted_type)]
    dtype: Vec<Dtype>,

    /// Only these ranks of a dump, as in 0,4-7
    #[arg(long, value_name = "RANKS", value_delimiter = ',', value_parser = range, help_heading = "Selection")]
    rank: Vec<RangeInclusive<u64>>,

    /// Only these iterations of a dump, as in 0,4-7
    #[arg(long, visible_alias = "step", value_name = "ITERATIONS", value_delimiter = ',', value_parser = range)]
    #[arg(help_heading = "Selection")]
    iteration: Vec<RangeInclusive<u64>>,

    #[command(flatten)]
    threads: ThreadArgs,
}

impl Shared {
    fn options(&self) -> Result<Options> {
        let mut options = self.threads.options()?;
        let dump = &mut options.dump;
        (dump.dtypes, dump.ranks, dump.iterations) =
            (self.dtype.clone(), self.rank.clone(), self.iteration.clone());
        Ok(options)
    }
}

impl Command {
    pub(super) fn run(self, out: &mut dyn Write) -> Result<ExitCode> {
        match self {
            Self::Stats(Stats { path, bins, shared }) => {
                let bins = if shared.format == Format::Csv { Some(0) } else { bins };
                let stats = tensor::stats(path, &Options { bins, ..shared.options()? })?;
                shared.format.print(out, &stats)
            }
            Self::Check(Check { path, shared }) => {
                let check = tensor::check(path, &shared.options()?)?;
                shared.format.print(out, &check)
            }
            Self::Diff(Diff { base, new, rtol, atol, all, shared }) => {
                let diff = tensor::diff(
                    base,
                    new,
                    &Options { rtol, atol, top: all.then_some(0), ..shared.options()? },
                )?;
                shared.format.print(out, &diff)
            }
        }
    }
}
