//! The subcommands. Each turns arguments into library calls, and the result into output.

mod ascend;
mod breakdown;
mod check;
mod comm;
mod convert;
mod critical_path;
mod destination;
mod diff;
mod findings;
mod help;
mod info;
mod otf2;
mod overview;
mod profile;
mod regions;
mod report;
mod stack;
mod summary;
mod tensor;
mod waits;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// What is wrong with this run?
    Summary(summary::Arguments),
    /// What is in this trace?
    Info(info::Arguments),
    /// Where does the time go?
    Profile(profile::Arguments),
    /// Compute, communication or idle?
    Breakdown(breakdown::Arguments),
    /// Who waits for whom?
    Waits(waits::Arguments),
    /// Who sends what?
    Comm(comm::Arguments),
    /// What would shorten the run?
    CriticalPath(critical_path::Arguments),
    /// Can I trust this trace?
    Check(check::Arguments),
    /// What got slower?
    Diff(diff::Arguments),
    /// Write a trace, or a part of it, for another tool
    Convert(convert::Arguments),
    /// Show me: write one offline HTML page
    Report(report::Arguments),
    /// List or edit an OTF2 archive
    #[command(subcommand)]
    Otf2(otf2::Command),
    /// Make MindSpore's tables from raw Ascend profiler output
    #[command(subcommand)]
    Ascend(ascend::Command),
    /// Measure and compare tensor dumps
    #[command(subcommand)]
    Tensor(tensor::Command),
    /// Which line made this node?
    #[command(subcommand)]
    Stack(stack::Command),
    /// Print a script that completes proftool's arguments in a shell
    Completions(help::Completions),
    /// Write a manual page for each command into a folder
    Man(help::ManPages),
}

impl Command {
    /// Whether the output is the work itself and has no verdict, so that the work can end with its reader.
    pub(crate) fn only_streams(&self) -> bool {
        match self {
            Self::Otf2(command) => command.only_streams(),
            Self::Convert(arguments) => arguments.only_streams(),
            _ => false,
        }
    }

    /// Gives failure for a negative verdict, which is no error.
    pub(crate) fn run(self, out: &mut (dyn Write + Send)) -> Result<ExitCode> {
        match self {
            Self::Summary(arguments) => summary::run(&arguments, out)?,
            Self::Info(arguments) => info::run(&arguments, out)?,
            Self::Profile(arguments) => profile::run(&arguments, out)?,
            Self::Breakdown(arguments) => breakdown::run(&arguments, out)?,
            Self::Waits(arguments) => waits::run(&arguments, out)?,
            Self::Comm(arguments) => comm::run(&arguments, out)?,
            Self::CriticalPath(arguments) => critical_path::run(&arguments, out)?,
            Self::Check(arguments) => return check::run(&arguments, out),
            Self::Diff(arguments) => return diff::run(&arguments, out),
            Self::Convert(arguments) => convert::run(&arguments, out)?,
            Self::Report(arguments) => report::run(&arguments, out)?,
            Self::Otf2(command) => command.run(out)?,
            Self::Ascend(command) => return command.run(out),
            Self::Tensor(command) => return command.run(out),
            Self::Stack(command) => return command.run(out),
            Self::Completions(completions) => completions.write(out)?,
            Self::Man(pages) => pages.write()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
