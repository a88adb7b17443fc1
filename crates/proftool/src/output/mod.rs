//! How results, warnings and progress reach the user.

mod cell;
mod json;
pub(crate) mod problems;
pub(crate) mod progress;
mod stdout;
mod table;
pub(crate) mod terminal;
pub(crate) mod units;

use std::fmt::Display;
use std::io::{self, Write};

use clap::ValueEnum;

pub(crate) use cell::Cell;
pub(crate) use json::write_json;
pub(crate) use stdout::Stdout;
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

/// Writes a warning or an error to standard error. If that is closed, there is no one left to tell.
pub(crate) fn notify(level: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{level}: {}", terminal::escape(&message.to_string()));
}
