//! The subcommands. Each turns arguments into library calls, and the result into output.

mod ascend;
mod convert;
mod info;
mod otf2;
mod overview;
mod profile;
mod regions;
mod stack;
mod summary;
mod tensor;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Subcommand};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// What is wrong with this run?
    Summary(summary::Arguments),
    /// What is in this trace?
    Info(info::Arguments),
    /// Where does the time go?
    Profile(profile::Arguments),
    /// Copy a trace, whole or cut down to some ranks and a stretch of time
    Convert(convert::Arguments),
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
    Completions {
        /// The shell to complete in
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// Gives failure for a negative verdict, which is no error.
    pub(crate) fn run(self, out: &mut dyn Write) -> Result<ExitCode> {
        match self {
            Self::Summary(arguments) => summary::run(&arguments, out)?,
            Self::Info(arguments) => info::run(&arguments, out)?,
            Self::Profile(arguments) => profile::run(&arguments, out)?,
            Self::Convert(arguments) => convert::run(&arguments, out)?,
            Self::Otf2(command) => command.run(out)?,
            Self::Ascend(command) => return command.run(out),
            Self::Tensor(command) => return command.run(out),
            Self::Stack(command) => return command.run(out),
            Self::Completions { shell } => {
                // clap_complete panics when a write fails, so it gets a buffer.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut crate::Cli::command(), "proftool", &mut script);
                out.write_all(&script)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
