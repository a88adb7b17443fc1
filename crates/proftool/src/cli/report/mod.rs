//! `proftool report`.

mod tensors;
mod trace;

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::Args;
use proftool_parsers::Error::Unrecognised;
use proftool_report::Page;
use proftool_staging::{Error as Refusal, FileOutput, Replace, Role, StagedFile};
use proftool_trace::Problems;
use serde::Serialize;

use super::destination::is_standard_output;
use crate::cli::arguments::TraceArgs;
use crate::cli::print::{Format, warn};
use crate::output::problems::{self, ProblemJson};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Table, units, write_json};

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
    tensors: tensors::Arguments,
}

#[derive(Serialize)]
struct Json<'a> {
    output: &'a str,
    bytes: u64,
    problems: Vec<ProblemJson<'a>>,
}

pub(super) fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let Arguments { output, base, force, trace: TraceArgs { paths, format, scope }, .. } = arguments;
    let inputs = &proftool_otf2::staged::inputs(&Vec::from_iter(paths.iter().chain(base)));
    let is_html = output.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("html"));
    let role = if is_html { Role::View } else { Role::Data };
    let replace = if *force { Replace::Any } else { Replace::Own(&Page::is_start_of_one) };
    let file = (!is_standard_output(output)).then_some(FileOutput { path: output, inputs, role, replace });
    file.map(|file| file.check()).transpose().map_err(advise)?;
    let finish = |mut page: Page<'_>, found: &Problems| {
        page.add_problems(found);
        warn(found);
        let Some(file) = file else { return Ok(page.write(out)?) };
        let write = |file: &mut StagedFile| page.write(file).and_then(|()| file.stream_position());
        let bytes = file.write(|file| write(file).map_err(Refusal::io(output))).map_err(advise)?;
        announce(out, *format, &output.to_string_lossy(), bytes, found)
    };
    // A run's folder may hold checkpoints beside its trace, so a trace comes first.
    match (scope.open(paths, crate::questions::summary::wants(), None), &paths[..]) {
        (Ok(source), _) => trace::report(arguments, &*source, finish),
        (Err(error), [path]) if is_dump(&error, path) => tensors::report(arguments, path, finish),
        (Err(error), _) => Err(error),
    }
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

/// Whether a path that did not open as a trace is a tensor dump instead.
fn is_dump(error: &anyhow::Error, path: &Path) -> bool {
    matches!(error.downcast_ref(), Some(crate::Error::Open(Unrecognised { .. })))
        && proftool_tensor::is_dump(path)
}

fn announce(out: &mut dyn Write, format: Format, output: &str, bytes: u64, found: &Problems) -> Result<()> {
    match format {
        Format::Json => write_json(out, &Json { output, bytes, problems: problems::to_json(found) })?,
        Format::Csv => Table::new(&[()])
            .column("output", "", |()| Cell::text(output))
            .column("bytes", "", |()| Cell::Count(bytes))
            .write_csv(out)?,
        Format::Table => write_paragraph(out, "Wrote ", &format!("{output}: {}.", units::bytes(bytes)))?,
    }
    Ok(())
}

/// The name of a run. An anchor is `traces.otf2` in most, and several files are ranks: the folder says more.
fn title(paths: &[PathBuf]) -> String {
    let path = paths[0].canonicalize().unwrap_or_else(|_| paths[0].clone());
    let named: &Path =
        path.parent().filter(|_| paths.len() > 1 || path.ends_with("traces.otf2")).unwrap_or(&path);
    named.file_name().unwrap_or(named.as_os_str()).to_string_lossy().into_owned()
}
