//! The command: it turns arguments into calls of the libraries, and prints their results.
//!
//! It is part of the library so that other programs can carry it. It is no part of the library's promise.

mod arguments;
mod ascend;
mod convert;
mod destination;
mod flags;
mod help;
mod misplaced;
mod otf2;
mod print;
mod progress;
mod questions;
mod report;
#[cfg(unix)]
mod signals;
mod stack;
mod stdout;
mod tensor;
pub mod values;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use arguments::TraceArgs;
pub use arguments::{most_threads, options};
use print::notify;

/// Says which rank, which operation and which line made a parallel job slow, and at what cost.
#[derive(Parser)]
#[command(
    name = "proftool",
    version,
    before_help = "Try:\n  \
        proftool summary run/               what is wrong with this run?\n  \
        proftool report run/ -o run.html    show me\n  \
        proftool tensor diff good/ bad/     where did the numbers go wrong?"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// Runs the command, and gives its exit status. The first argument is the program's name.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let command = Cli::parse_from(arguments).command;
    #[cfg(unix)]
    if let Err(error) = signals::watch() {
        notify("warning", format_args!("an interruption may leave temporary files: {error}"));
    }
    let mut out = stdout::Stdout::new(command.only_streams());
    let result = command.run(out.writer());
    let (has_stopped, finished) = (out.has_stopped(), out.finish());
    match result.and_then(|status| Ok(finished.map(|()| status)?)) {
        Ok(status) => u8::from(status != ExitCode::SUCCESS),
        Err(_) if has_stopped => 0,
        Err(error) => {
            notify("error", flags::message(&error));
            if let Some(note) = flags::remedy(&error).or_else(|| misplaced::explain(&error)) {
                notify("note", note);
            }
            2
        }
    }
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// What is wrong with this run?
    Summary(questions::Summary),
    /// What is in this trace?
    Info(TraceArgs),
    /// Where does the time go?
    Profile(questions::Profile),
    /// What fills the device's memory?
    Memory(questions::Memory),
    /// Compute, communication or idle?
    Breakdown(questions::Breakdown),
    /// Who waits for whom?
    Waits(questions::Waits),
    /// Who sends what?
    Comm(questions::Comm),
    /// What would shorten the run?
    CriticalPath(questions::CriticalPath),
    /// What would a change win?
    WhatIf(questions::WhatIf),
    /// Can I trust this trace?
    Check(questions::Listing),
    /// What got slower?
    Diff(questions::Diff),
    /// What stops it from scaling?
    Scaling(questions::Scaling),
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
            Self::Summary(arguments) => return arguments.run(out),
            Self::Info(trace) => return trace.ask(out, trace.scope.options()?, crate::info),
            Self::Profile(arguments) => return arguments.run(out),
            Self::Memory(arguments) => return arguments.run(out),
            Self::Breakdown(arguments) => return arguments.run(out),
            Self::Waits(arguments) => return arguments.run(out),
            Self::Comm(arguments) => return arguments.run(out),
            Self::CriticalPath(arguments) => return arguments.run(out),
            Self::WhatIf(arguments) => return arguments.run(out),
            Self::Check(arguments) => return arguments.run(out, crate::check),
            Self::Diff(arguments) => return arguments.run(out),
            Self::Scaling(arguments) => return arguments.run(out),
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
