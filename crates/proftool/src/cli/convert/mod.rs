//! `proftool convert`.

mod copy;
mod shard;
mod target;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use clap::Args;
use proftool_analysis::align_selection;
use proftool_export::{self as export, Error};
use proftool_trace::Problems;

use super::destination::{is_standard_output, require_path};
use crate::cli::arguments::ScopeArgs;
use crate::cli::print::{Format, Receipt, warn};
use crate::cli::progress;
use crate::cli::values::time_ns;
use crate::output::{Cell, units};
use crate::questions::trace::{dependencies, unreadable};

#[derive(Args)]
#[command(before_help = "Try:\n  \
    proftool convert run/ -o run.pftrace --min-duration 10us    for ui.perfetto.dev\n  \
    proftool convert run/ -o run.svg                            a flame graph\n  \
    srun proftool convert run/ -o run.parquet --shard auto      for Spark or DuckDB")]
pub(crate) struct Arguments {
    /// The trace: a file, an anchor or a folder
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Where to write; the ending picks the format. With --to, - is standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,

    /// The format to write, whatever the ending
    #[arg(long, value_enum, value_name = "FORMAT")]
    to: Option<target::Target>,

    /// Replace the file at OUT, or an earlier archive or dataset there
    #[arg(short, long, visible_alias = "overwrite")]
    force: bool,

    /// How to print what was written
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    scope: ScopeArgs,

    /// Leave out calls that are shorter, as in 10us
    #[arg(long, value_name = "TIME", value_parser = duration_ns, help_heading = "Selection")]
    #[arg(default_value = "0", hide_default_value = true)]
    min_duration: u64,

    /// Take --start and --end on clocks brought into line, as the other commands do. The output keeps each rank's own times
    #[arg(long, help_heading = "Selection", conflicts_with = "shard")]
    align_clocks: bool,

    /// Convert share I of N, from 0; `auto` takes both from Slurm, Open MPI or PMI
    #[arg(long, value_name = "I/N|auto", value_parser = shard::parse, help_heading = "Selection")]
    shard: Option<shard::Choice>,
}

impl Arguments {
    pub(super) fn only_streams(&self) -> bool {
        is_standard_output(&self.output)
    }

    fn options(&self) -> export::Options {
        let mut options = export::Options::default();
        options.selection = self.scope.selection();
        options.selection.shard = self.shard.map(|choice| choice.shard);
        (options.min_duration_ns, options.overwrite) = (self.min_duration, self.force);
        options.inputs.clone_from(&self.paths);
        options
    }
}

fn duration_ns(text: &str) -> Result<u64, &'static str> {
    time_ns(text)?.try_into().map_err(|_| "a duration cannot be negative")
}

#[derive(Default)]
struct Written {
    path: PathBuf,
    events: u64,
    added_events: u64,
    /// A copy does not count them.
    calls: Option<u64>,
    short_calls: u64,
    problems: Problems,
}

pub(super) fn run(arguments: &Arguments, out: &mut (dyn Write + Send)) -> Result<()> {
    let format = target::format(arguments.to, &arguments.output)?;
    check_output(arguments, format)?;
    let written = match (format == export::Format::Otf2).then(|| copy::source(arguments)).flatten() {
        Some(archive) => copy::run(&archive, &arguments.output, arguments)?,
        None => convert(arguments, format, out)?,
    };
    warn(&written.problems);
    if arguments.only_streams() {
        return Ok(());
    }
    let fields = vec![
        ("output", Cell::Text(written.path.to_string_lossy())),
        ("events", Cell::Count(written.events)),
        ("added_events", Cell::Count(written.added_events)),
        ("calls", written.calls.map(Cell::Count).into()),
        ("short_calls", Cell::Count(written.short_calls)),
    ];
    let receipt = Receipt { fields, sentence: sentence(&written, arguments), problems: &written.problems };
    Ok(receipt.print(out, arguments.format)?)
}

fn check_output(arguments: &Arguments, format: export::Format) -> Result<()> {
    let Arguments { output, shard, .. } = arguments;
    if let Some(choice) = shard {
        choice.check(output, format)?;
    }
    if !format.is_one_file() {
        require_path(output)?;
    }
    if !arguments.only_streams() {
        return export::check_output(format, output, &arguments.options()).map_err(advise);
    }
    let is_binary = matches!(format, export::Format::Perfetto | export::Format::Pprof);
    ensure!(!(is_binary && io::stdout().is_terminal()), "this format is binary; pipe it on, or name a file");
    Ok(())
}

fn advise(error: Error) -> anyhow::Error {
    match error {
        Error::Exists { .. } => anyhow!("{error}; pass --force to replace it"),
        Error::OtherDataset { .. } => anyhow!(
            "{error}; to add a shard, repeat the command that wrote the others. --force would delete them all"
        ),
        other => other.into(),
    }
}

fn convert(arguments: &Arguments, format: export::Format, out: &mut (dyn Write + Send)) -> Result<Written> {
    let (Arguments { paths, output, scope, .. }, mut options) = (arguments, arguments.options());
    // Times count from the origin of the whole trace, which a share of its files does not show.
    let is_cut_by_time = scope.cut.start.is_some() || scope.cut.end.is_some();
    let shard = options.selection.shard.filter(|_| !is_cut_by_time && scope.within.is_none());
    let wants = if arguments.align_clocks { format.wants() | dependencies() } else { format.wants() };
    let (source, selection) = scope.open(paths, wants, shard)?;
    options.selection.spans = selection.spans;
    if arguments.align_clocks {
        let context = scope.options()?.context;
        align_selection(&*source, &mut options.selection, &context.spill(), &context.progress("matching"))
            .map_err(|cause| unreadable(&paths[0], cause))?;
    }
    let report = progress::show("writing", |progress| match arguments.only_streams() {
        true => export::export_to_stream(&*source, format, out, &options, progress),
        false => export::export(&*source, format, output, &options, progress),
    });
    let report = report.map_err(|error| match error {
        Error::Trace(_) => anyhow!(error).context(paths[0].display().to_string()),
        other => advise(other),
    })?;
    Ok(Written {
        path: report.path,
        events: report.records,
        calls: Some(report.calls),
        short_calls: report.short_calls,
        problems: report.problems,
        ..Written::default()
    })
}

fn sentence(written: &Written, arguments: &Arguments) -> String {
    let mut text = written.path.display().to_string();
    if let Some(shard::Choice { shard, .. }) = arguments.shard {
        text += &format!(", shard {}/{}", shard.index(), shard.count());
    }
    let calls = written.calls.map(|calls| format!("{} from ", units::counted(calls, "call")));
    text += &format!(": {}{}", calls.unwrap_or_default(), units::counted(written.events, "event"));
    if written.added_events > 0 {
        text += &format!(
            ", of which {} reopen or close what crosses the cut",
            units::count(written.added_events)
        );
    }
    if written.short_calls > 0 {
        let (calls, limit) =
            (units::counted(written.short_calls, "call"), units::time(arguments.min_duration));
        text += &format!(", leaving out {calls} under {limit}");
    }
    text + "."
}
