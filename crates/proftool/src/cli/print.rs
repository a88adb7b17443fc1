//! Prints results to standard output, and warnings to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::ValueEnum;
use proftool_trace::Problems;

use crate::Answer;
use crate::output::{problems, terminal, write_json};

/// How to print a result.
#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    /// For people
    #[default]
    Table,
    /// For scripts, with times in integer nanoseconds
    Json,
    /// For spreadsheets, with times in integer nanoseconds
    Csv,
}

/// Writes a warning or an error to standard error. If that is closed, there is no one left to tell.
pub(crate) fn notify(level: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{level}: {}", terminal::escape(&message.to_string()));
}

pub(super) fn warn(found: &Problems) {
    problems::warnings(found).iter().for_each(|warning| notify("warning", warning));
}

impl Format {
    /// Prints an answer with its warnings. A negative verdict gives failure, and is no error.
    pub(super) fn print(self, out: &mut dyn Write, answer: &impl Answer) -> Result<ExitCode> {
        answer.warnings().iter().for_each(|warning| notify("warning", warning));
        self.print_alone(out, answer)
    }

    pub(super) fn print_alone(self, out: &mut dyn Write, answer: &impl Answer) -> Result<ExitCode> {
        match self {
            Self::Table => answer.write_text(out)?,
            Self::Json => write_json(out, answer)?,
            Self::Csv => answer.write_csv(out)?,
        }
        Ok(if answer.passes()? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
