//! What to write, and whether it is safe to write it there.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use proftool_export::Format;

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Target {
    /// Perfetto's protobuf (.pftrace)
    #[value(alias = "pftrace")]
    Perfetto,
    /// Chrome trace JSON (.json, or .json.gz to compress it)
    #[value(alias = "chrome")]
    Json,
    /// An OTF2 archive (.otf2)
    Otf2,
    /// A folder of Parquet tables (.parquet)
    Parquet,
    /// Folded stacks (.folded)
    Folded,
    /// A flame graph (.svg)
    #[value(alias = "flamegraph")]
    Svg,
    /// pprof's protobuf (.pb.gz)
    Pprof,
}

pub(super) fn format(target: Option<Target>, output: &Path) -> Result<Format> {
    let Some(target) = target else {
        return Format::of(output).with_context(|| {
            let endings = Vec::from_iter(Format::ENDINGS.iter().map(|(ending, _)| *ending)).join(", ");
            format!("{}: the ending names no format; use --to, or one of {endings}", output.display())
        });
    };
    Ok(match target {
        Target::Perfetto => Format::Perfetto,
        Target::Json if output.extension().is_some_and(|ending| ending == "gz") => Format::JsonGzip,
        Target::Json => Format::Json,
        Target::Otf2 => Format::Otf2,
        Target::Parquet => Format::Parquet,
        Target::Folded => Format::Folded,
        Target::Svg => Format::FlameGraph,
        Target::Pprof => Format::Pprof,
    })
}

/// Refuses an output that would replace an input, or a file that may be part of one.
pub(super) fn protect_inputs(inputs: &[PathBuf], output: &Path, format: Format) -> Result<()> {
    let anchor = PathBuf::from_iter(output.components()).into_os_string();
    let anchor = PathBuf::from([anchor, ".otf2".into()].join("".as_ref()));
    let is_renamed = format == Format::Otf2 && output.extension().is_none_or(|ending| ending != "otf2");
    let Ok(replaced) = (if is_renamed { &anchor } else { output }).canonicalize() else { return Ok(()) };
    let is_no_input_format =
        Format::of(output) == Some(format) && !matches!(format, Format::Json | Format::JsonGzip);
    for input in inputs {
        let Ok(read) = input.canonicalize() else { continue };
        let archive =
            proftool_otf2::find_anchor(&read).ok().filter(|anchor| Format::of(anchor) == Some(Format::Otf2));
        let is_in_archive = archive.as_ref().is_some_and(|anchor| {
            let (folder, definitions) = (anchor.with_extension(""), anchor.with_extension("def"));
            [anchor, &definitions].contains(&&replaced) || replaced.starts_with(folder)
        });
        let is_in_folder = archive.is_none() && !is_no_input_format && replaced.starts_with(&read);
        ensure!(
            !(read.starts_with(&replaced) || is_in_archive || is_in_folder),
            "{}: writing there would replace the input {}, or part of it; choose another name",
            output.display(),
            input.display()
        );
    }
    Ok(())
}
