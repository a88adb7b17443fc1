//! `proftool report`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::Args;
use proftool_staging::{Error as Refusal, FileOutput, Replace};
use proftool_tensor::Dtype;

use super::arguments::TraceArgs;
use super::destination::is_standard_output;
use super::print::{Receipt, warn};
use super::values::{hinted_type, tolerance};
use crate::output::{Cell, units};
use crate::{Options, ProblemSize};

#[derive(Args)]
#[command(mut_arg("paths", |paths| paths.help("A trace or a tensor dump: a file, an anchor or a folder")))]
pub(crate) struct Arguments {
    /// The page to write, or - for standard output. It replaces an earlier page
    #[arg(short, long, value_name = "OUT.html")]
    output: PathBuf,

    /// An earlier or good run to compare against
    #[arg(long, value_name = "PATH")]
    base: Option<PathBuf>,

    /// A run of another size, to show how the program scales. May be repeated
    #[arg(long, value_name = "PATH")]
    scaling: Vec<PathBuf>,

    /// The problem grows with the size of a run, as for `scaling`
    #[arg(long)]
    weak: bool,

    /// Replace the output even if it is no page that proftool wrote
    #[arg(short, long, visible_alias = "overwrite")]
    force: bool,

    #[command(flatten)]
    trace: TraceArgs,

    #[command(flatten)]
    tensors: TensorArgs,
}

#[derive(Args)]
#[group(id = "tensors")]
#[command(next_help_heading = "Tensor dumps")]
struct TensorArgs {
    /// The relative tolerance, as for `tensor diff`
    #[arg(long, value_name = "X", value_parser = tolerance, requires = "base")]
    rtol: Option<f64>,

    /// The absolute tolerance, as for `tensor diff`
    #[arg(long, value_name = "X", value_parser = tolerance, requires = "base")]
    atol: Option<f64>,

    /// What the npy types <V2, <V1 and <f1 stand for, as for `tensor diff`
    #[arg(long, value_name = "TYPE", value_delimiter = ',', value_parser = hinted_type)]
    dtype: Vec<Dtype>,
}

pub(super) fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let Arguments { output, base, scaling, weak, force, trace: TraceArgs { paths, format, scope }, tensors } =
        arguments;
    let inputs = &proftool_otf2::staged::inputs(&Vec::from_iter(paths.iter().chain(base).chain(scaling)));
    let file = crate::page::file(output, inputs);
    let file = if *force { FileOutput { replace: Replace::Any, ..file } } else { file };
    let file = (!is_standard_output(output)).then_some(file);
    file.map(|file| file.check()).transpose().map_err(advise)?;
    let mut options = Options { rtol: tensors.rtol, atol: tensors.atol, ..scope.options()? };
    options.dump.dtypes.clone_from(&tensors.dtype);
    options.scaling_runs.clone_from(scaling);
    options.problem_size = if *weak { ProblemSize::Growing } else { ProblemSize::Fixed };
    let report = crate::report(paths, base.as_deref(), &options)?;
    drop(options);
    warn(&report.problems);
    let html = report.html().as_bytes();
    let Some(file) = file else { return Ok(out.write_all(html)?) };
    report.write(&file).map_err(advise)?;
    let (name, bytes) = (output.to_string_lossy(), html.len() as u64);
    let sentence = format!("{name}: {}.", units::bytes(bytes));
    let fields = vec![("output", Cell::Text(name)), ("bytes", Cell::Count(bytes))];
    Ok(Receipt { fields, sentence, problems: &report.problems }.print(out, *format)?)
}

fn advise(refusal: Refusal) -> anyhow::Error {
    match refusal {
        Refusal::Exists { path } => {
            anyhow!(
                "{}: it exists and is no page that proftool wrote; pass --force to replace it",
                path.display()
            )
        }
        other => other.into(),
    }
}
