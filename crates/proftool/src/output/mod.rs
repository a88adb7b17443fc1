//! How results, warnings and progress reach the user.

mod cell;
pub(crate) mod problems;
pub(crate) mod progress;
mod stdout;
mod table;
pub(crate) mod terminal;
pub(crate) mod units;

use std::fmt::Display;
use std::io::{self, Write};

use clap::ValueEnum;
use serde::Serialize;

pub(crate) use cell::Cell;
pub(crate) use stdout::stdout;
pub(crate) use table::Table;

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

pub(crate) fn write_json(out: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

/// Writes a warning or an error to standard error. If that is closed, there is no one left to tell.
pub(crate) fn notify(level: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{level}: {}", terminal::escape(&message.to_string()));
}
