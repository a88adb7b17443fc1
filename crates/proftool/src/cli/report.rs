//! `proftool report`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::Args;
use proftool_report::Page;
use proftool_staging::{Error as Refusal, FileOutput, Replace, Role};
use proftool_tensor::Dtype;

use super::arguments::TraceArgs;
use super::destination::is_standard_output;
use super::print::{Receipt, warn};
use super::values::{hinted_type, tolerance};
use crate::Options;
use crate::output::{Cell, units};

#[derive(Args)]
#[command(mut_arg("paths", |paths| paths.help("A trace or a tensor dump: a file, an anchor or a folder")))]
pub(crate) struct Arguments {
    /// The page to write, or - for standard output. It replaces an earlier page
    #[arg(short, long, value_name = "OUT.html")]
    output: PathBuf,

    /// An earlier or good run to compare against
    #[arg(long, value_name = "PATH")]
    base: Option<PathBuf>,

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
    let Arguments { output, base, force, trace: TraceArgs { paths, format, scope }, tensors } = arguments;
    let inputs = &proftool_otf2::staged::inputs(&Vec::from_iter(paths.iter().chain(base)));
    let is_html = output.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("html"));
    let role = if is_html { Role::View } else { Role::Data };
    let replace = if *force { Replace::Any } else { Replace::Own(&Page::is_start_of_one) };
    let file = (!is_standard_output(output)).then_some(FileOutput { path: output, inputs, role, replace });
    file.map(|file| file.check()).transpose().map_err(advise)?;
    let mut options = Options { rtol: tensors.rtol, atol: tensors.atol, ..scope.options()? };
    options.dump.dtypes.clone_from(&tensors.dtype);
    let report = crate::report(paths, base.as_deref(), &options)?;
    drop(options);
    warn(&report.problems);
    let html = report.html().as_bytes();
    let Some(file) = file else { return Ok(out.write_all(html)?) };
    file.write(|file| file.write_all(html).map_err(Refusal::io(output))).map_err(advise)?;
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
