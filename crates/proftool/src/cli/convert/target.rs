//! The format to write.

use std::path::Path;

use anyhow::{Context, Result};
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
