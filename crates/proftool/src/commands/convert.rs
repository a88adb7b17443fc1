//! `proftool convert`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use clap::{Args, ValueEnum};
use proftool_otf2::{Archive, CopyOptions, CopyReport, Error};
use proftool_trace::{ProblemKind, Problems};
use serde::Serialize;

use crate::arguments::{CutArgs, ThreadArgs};
use crate::output::problems::{self, ProblemJson};
use crate::output::terminal::write_paragraph;
use crate::output::{Cell, Format, Table, progress, units, write_json};

const DAMAGED_INPUT: ProblemKind = ProblemKind::grave(
    "damaged_input",
    "parts of the input are missing or cannot be read, and are not in the copy",
    "run `proftool check` on the input",
);
const DROPPED_OVERVIEWS: ProblemKind = ProblemKind::minor(
    "dropped_overviews",
    "snapshots and thumbnails describe the whole trace, and are left out of a cut",
    "make them anew with `otf2-snapshots`",
);
const EMPTY_COPY: ProblemKind = ProblemKind::minor(
    "empty_copy",
    "the copy has no events",
    "choose ranks and times that `proftool info` lists",
);

#[derive(Args)]
pub(crate) struct Arguments {
    /// An OTF2 archive: its anchor or its folder
    path: PathBuf,

    /// Where to write; the ending picks the format
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// The format to write, whatever the ending
    #[arg(long, value_enum, value_name = "FORMAT")]
    to: Option<Target>,

    /// Replace the output if it exists
    #[arg(short, long, visible_alias = "overwrite")]
    force: bool,

    /// How to print what was written
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    cut: CutArgs,

    #[command(flatten)]
    threads: ThreadArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    /// An OTF2 archive (.otf2)
    Otf2,
}

#[derive(Serialize)]
struct Json<'a> {
    output: &'a str,
    events: u64,
    added_events: u64,
    problems: Vec<ProblemJson<'a>>,
}

pub(super) fn run(arguments: &Arguments, out: &mut dyn Write) -> Result<()> {
    let Arguments { path, output, to, force, format, cut, threads } = arguments;
    ensure!(
        to.is_some() || output.extension().is_some_and(|ending| ending == "otf2"),
        "{}: the ending names no format that can be written; use .otf2",
        output.display()
    );
    threads.apply()?;
    let archive = Archive::open(path)?;
    let mut options = CopyOptions::default();
    options.ranks.clone_from(&cut.rank);
    (options.start_ns, options.end_ns, options.overwrite) = (cut.start, cut.end, *force);
    let report = progress::show("copying", |progress| archive.copy_to(output, &options, progress)).map_err(
        |error| match error {
            Error::ArchiveExists { .. } => anyhow!("{error}; pass --force to replace that archive"),
            other => other.into(),
        },
    )?;

    let problems = problems_of(&archive, &report);
    problems::warn(&problems);
    let (output, events, added_events) =
        (&*report.anchor.to_string_lossy(), report.events, report.added_events);
    match format {
        Format::Json => {
            write_json(out, &Json { output, events, added_events, problems: problems::to_json(&problems) })?
        }
        Format::Csv => Table::new(&[()])
            .column("output", "", |()| Cell::text(output))
            .column("events", "", |()| Cell::Count(events))
            .column("added_events", "", |()| Cell::Count(added_events))
            .write_csv(out)?,
        Format::Table => {
            let added =
                format!(", of which {} reopen or close what crosses the cut", units::count(added_events));
            let text = format!(
                "{output}: {}{}.",
                units::counted(events, "event"),
                if added_events > 0 { &added } else { "" }
            );
            write_paragraph(out, "Wrote ", &text)?;
        }
    }
    Ok(())
}

fn problems_of(source: &Archive, report: &CopyReport) -> Problems {
    let mut problems = Problems::default();
    for damage in &report.damage {
        problems.add(DAMAGED_INPUT, || damage.to_string());
    }
    if report.dropped_overviews {
        problems.add(DROPPED_OVERVIEWS, || source.path().display().to_string());
    }
    if report.events == 0 {
        problems.add(EMPTY_COPY, || report.anchor.display().to_string());
    }
    problems
}
