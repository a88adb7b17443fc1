//! The `proftool` command: arguments, progress and printing over the workspace's libraries.

mod arguments;
mod commands;
mod misplaced;
mod output;
#[cfg(unix)]
mod signals;

use std::process::ExitCode;

use clap::Parser;

use commands::Command;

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

fn main() -> ExitCode {
    let command = Cli::parse().command;
    #[cfg(unix)]
    if let Err(error) = signals::watch() {
        output::notify("warning", format_args!("an interruption may leave temporary files: {error}"));
    }
    let mut out = output::Stdout::new(command.only_streams());
    let result = command.run(out.writer());
    let (has_stopped, finished) = (out.has_stopped(), out.finish());
    match result.and_then(|status| Ok(finished.map(|()| status)?)) {
        Ok(status) => status,
        Err(_) if has_stopped => ExitCode::SUCCESS,
        Err(error) => {
            output::notify("error", format_args!("{error:#}"));
            if let Some(note) = misplaced::explain(&error) {
                output::notify("note", note);
            }
            ExitCode::from(2)
        }
    }
}
