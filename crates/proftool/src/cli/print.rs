//! Prints results to standard output, and warnings to standard error.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::ValueEnum;
use proftool_trace::Problems;
use serde::Serialize;

use crate::Answer;
use crate::output::problems::ProblemsAndNotes;
use crate::output::{Cell, Table, problems, terminal, write_json};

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

/// What a command wrote: named values for scripts, and a sentence for people.
pub(super) struct Receipt<'a> {
    pub(super) fields: Vec<(&'static str, Cell<'a>)>,
    pub(super) sentence: String,
    pub(super) problems: &'a Problems,
}

impl Receipt<'_> {
    pub(super) fn print(&self, out: &mut dyn Write, format: Format) -> io::Result<()> {
        #[derive(Serialize)]
        struct Json<'a> {
            #[serde(flatten)]
            fields: Cell<'a>,
            #[serde(flatten)]
            problems: ProblemsAndNotes<'a>,
        }
        match format {
            Format::Table => terminal::write_paragraph(out, "Wrote ", &self.sentence),
            Format::Json => write_json(
                out,
                &Json {
                    fields: Cell::Object(self.fields.clone()),
                    problems: ProblemsAndNotes::new(self.problems),
                },
            ),
            Format::Csv => {
                let columns = self.fields.iter();
                columns
                    .fold(Table::new(&[()]), |table, (key, cell)| table.column(key, "", |()| cell.clone()))
                    .write_csv(out)
            }
        }
    }
}
