//! `proftool report`.

mod tensors;
mod trace;

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use proftool_parsers::Error::Unrecognised;
use proftool_report::Page;
use proftool_trace::{Problems, Wants};
use serde::Serialize;

use super::destination::protect_inputs;
use crate::arguments::TraceArgs;
use crate::output::problems::{self, ProblemJson};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Format, Table, units, write_json};

#[derive(Args)]
#[command(mut_arg("paths", |paths| paths.help("A trace or a tensor dump: a file, an anchor or a folder")))]
pub(crate) struct Arguments {
    /// The page to write. It replaces a file whose name ends in .html
    #[arg(short, long, value_name = "OUT.html")]
    output: PathBuf,

    /// An earlier or good run to compare against
    #[arg(long, value_name = "PATH")]
    base: Option<PathBuf>,

    /// Replace the output whatever its name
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
    let is_page = output.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("html"));
    protect_inputs(paths.iter().chain(base), output, is_page)?;
    if let Ok(found) = output.symlink_metadata() {
        let name = output.display();
        ensure!(
            found.is_file(),
            "{name}: it exists and is not a plain file; name another, as in report.html"
        );
        ensure!(is_page || *force, "{name}: it exists and does not end in .html; pass --force to replace it");
    }
    let finish = |mut page: Page<'_>, found: &Problems| {
        page.add_problems(found);
        let bytes = proftool_staging::write_file(output, |file| {
            page.write(file).and_then(|()| file.stream_position())
        })
        .with_context(|| format!("{}: cannot write it", output.display()))?;
        problems::warn(found);
        announce(out, *format, &output.to_string_lossy(), bytes, found)
    };
    // A run's folder may hold checkpoints beside its trace, so a trace comes first.
    match (scope.open(paths, Wants::MESSAGES | Wants::LINKS, None), &paths[..]) {
        (Ok(source), _) => trace::report(arguments, &*source, finish),
        (Err(error), [path]) if is_dump(&error, path) => tensors::report(arguments, path, finish),
        (Err(error), _) => Err(error),
    }
}

/// Whether a path that did not open as a trace is a tensor dump instead.
fn is_dump(error: &anyhow::Error, path: &Path) -> bool {
    matches!(error.downcast_ref(), Some(Unrecognised { .. })) && proftool_tensor::is_dump(path)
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
