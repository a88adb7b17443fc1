//! The profiler's CSV tables: their numbers, and the rows that were cut or rounded.

use std::cell::Cell;
use std::fmt::Display;
use std::ops::Deref;
use std::path::Path;

use proftool_input::table::Table;
use proftool_trace::{ProblemKind, Problems};

use super::number::{self, Fault, LongNumbers};
use super::slices::CUT_RECORD;
use super::{Error, files};
use crate::input::Input;

const ROUNDED_TIMES: ProblemKind = ProblemKind::minor(
    "rounded_times",
    "a table's times have only the 15 digits that a spreadsheet keeps, so tasks are shifted, and their overlap and the totals are off",
    "use the table as the profiler wrote it",
);

/// A table, and the row that was read last.
pub(super) struct Sheet<'a> {
    path: &'a Path,
    table: Table<Input<'static>>,
    long_numbers: Cell<LongNumbers>,
}

impl Deref for Sheet<'_> {
    type Target = Table<Input<'static>>;

    fn deref(&self) -> &Self::Target {
        &self.table
    }
}

impl<'a> Sheet<'a> {
    /// Opens the table whose header has a column of one of these `names`.
    pub(super) fn open(path: &'a Path, names: &[&str]) -> Result<Self, Error> {
        Self::probe(path, names)?.ok_or_else(|| {
            let reason = format!("has no header with the column `{}`; expected a table in CSV", names[0]);
            Error::malformed(path, reason)
        })
    }

    /// The same, giving `None` for a file with no such header.
    pub(super) fn probe(path: &'a Path, names: &[&str]) -> Result<Option<Self>, Error> {
        let table = Table::find(files::open(path)?, names).map_err(Error::io(path))?;
        Ok(table.map(|table| Self { path, table, long_numbers: Cell::default() }))
    }

    pub(super) fn require(&self, names: &[&str]) -> Result<usize, Error> {
        let absent = || Error::malformed(self.path, format_args!("has no column `{}`", names.join("` or `")));
        self.column(names).ok_or_else(absent)
    }

    /// Moves to the next row that is neither blank nor the header again. A last row that ends at or
    /// before the column `last_needed`, and before the header does, was cut.
    pub(super) fn advance(&mut self, last_needed: usize, problems: &mut Problems) -> Result<bool, Error> {
        while self.read_row()? {
            let is_blank = self.cells().all(<[u8]>::is_empty);
            if is_blank || self.text(last_needed) == self.header[last_needed] {
                continue;
            }
            if self.cells().len() >= self.header.len().min(last_needed + 2) {
                return Ok(true);
            }
            let short = self.error(format_args!("has {} of {} cells", self.cells().len(), self.header.len()));
            if self.read_row()? {
                return Err(short);
            }
            problems.add(CUT_RECORD, || short.to_string());
        }
        if self.long_numbers.take().are_rounded() {
            problems.add(ROUNDED_TIMES, || self.path.display().to_string());
        }
        Ok(false)
    }

    fn read_row(&mut self) -> Result<bool, Error> {
        self.table.read_row().map_err(|cause| self.error(cause))
    }

    /// Whether a cell is one of these words, in any case.
    pub(super) fn is(&self, column: usize, words: &[&str]) -> bool {
        words.iter().any(|word| self.cell(column).eq_ignore_ascii_case(word.as_bytes()))
    }

    /// A cell's number times ten to the `power`, or `None` if it is empty or `N/A`.
    pub(super) fn optional_number(&self, column: usize, power: i32) -> Result<Option<i64>, Error> {
        let cell = self.cell(column);
        if cell.is_empty() || cell.eq_ignore_ascii_case(b"N/A") {
            return Ok(None);
        }
        let mark = if cell.contains(&b'.') { b'.' } else { self.decimal_mark };
        let value = number::scaled(cell, power, mark).map_err(|fault| self.bad_number(column, fault))?;
        self.long_numbers.update(|seen| seen.with(value, power));
        Ok(Some(value))
    }

    pub(super) fn number(&self, column: usize, power: i32) -> Result<i64, Error> {
        self.optional_number(column, power)?.ok_or_else(|| self.bad_number(column, Fault::NotANumber))
    }

    fn bad_number(&self, column: usize, fault: Fault) -> Error {
        let cause = match fault {
            Fault::NotANumber => "is not a plain number of 0 or more, with no grouping of digits",
            Fault::Rounded => {
                "was rounded by a spreadsheet, and its last digits are lost; use the original file"
            }
        };
        let cell: String = self.text(column).chars().take(40).collect();
        self.error(format_args!("`{cell}` in the column `{}` {cause}", self.header[column]))
    }

    /// An error in the current row.
    pub(super) fn error(&self, reason: impl Display) -> Error {
        Error::malformed(self.path, format_args!("row {}: {reason}", self.row_number()))
    }
}
