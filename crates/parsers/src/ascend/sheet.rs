//! CSV tables, read by column name, as the profiler writes them or a spreadsheet saves them again.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt::Display;
use std::io::{self, Read};
use std::path::Path;

use csv::ByteRecord;
use proftool_trace::{ProblemKind, Problems};

use super::number::{self, Fault, LongNumbers};
use super::slices::CUT_RECORD;
use super::{Error, files};
use crate::input;

/// The header is looked for in this many bytes and lines, since a title may have been put above it.
const HEAD_BYTES: u64 = 4 << 20;
const HEAD_LINES: usize = 20;
const MAX_ROW_BYTES: u64 = 8 << 20;

const ROUNDED_TIMES: ProblemKind = ProblemKind::minor(
    "rounded_times",
    "a table's times have only the 15 digits that a spreadsheet keeps, so tasks are shifted, and their overlap and the totals are off",
    "use the table as the profiler wrote it",
);

type Input = io::Take<io::Chain<io::Cursor<Vec<u8>>, input::Input<'static>>>;

/// A table, and the row that was read last.
pub(super) struct Sheet<'a> {
    path: &'a Path,
    reader: csv::Reader<Input>,
    pub(super) header: Vec<String>,
    row: ByteRecord,
    lines_above: u64,
    decimal_mark: u8,
    long_numbers: Cell<LongNumbers>,
}

fn reader<R: Read>(input: R, delimiter: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(input)
}

/// Whether two names of a column differ in no more than case, spaces and punctuation.
fn is_same_name(left: &str, right: &str) -> bool {
    let letters = |name| str::bytes(name).filter(u8::is_ascii_alphanumeric).map(|byte| byte | 0x20);
    letters(left).eq(letters(right))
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
        let (mut rest, mut head) = (files::open(path)?, Vec::new());
        rest.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(Error::io(path))?;
        let mut start = 0;
        let mut lines = (0..).zip(head.split_inclusive(|&byte| byte == b'\n')).take(HEAD_LINES);
        let found = lines.find_map(|(index, line)| {
            let found = b",;\t".iter().find_map(|&delimiter| {
                let cells = reader(line, delimiter).into_byte_records().next()?.ok()?;
                let mut header: Vec<String> =
                    cells.iter().map(|cell| String::from_utf8_lossy(cell).trim().into()).collect();
                header.truncate(header.iter().rposition(|cell| !cell.is_empty())? + 1);
                let has_name = header.iter().any(|cell| names.iter().any(|name| is_same_name(cell, name)));
                has_name.then_some((header, delimiter, index, start))
            });
            start += line.len() as u64;
            found
        });
        let Some((header, delimiter, lines_above, start)) = found else { return Ok(None) };
        let mut head = io::Cursor::new(head);
        head.set_position(start);
        let reader = reader(head.chain(rest).take(0), delimiter);
        // Where a comma marks decimals, a spreadsheet puts semicolons between cells.
        let decimal_mark = if delimiter == b';' { b',' } else { b'.' };
        let mut sheet = Self {
            path,
            reader,
            header,
            row: ByteRecord::new(),
            lines_above,
            decimal_mark,
            long_numbers: Cell::default(),
        };
        sheet.read_row()?;
        Ok(Some(sheet))
    }

    /// The position of the first of these columns that the table has.
    pub(super) fn column(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| self.header.iter().position(|cell| is_same_name(cell, name)))
    }

    pub(super) fn require(&self, names: &[&str]) -> Result<usize, Error> {
        let absent = || Error::malformed(self.path, format_args!("has no column `{}`", names.join("` or `")));
        self.column(names).ok_or_else(absent)
    }

    /// Moves to the next row that is neither blank nor the header again. A last row that ends at or
    /// before the column `last_needed`, and before the header does, was cut.
    pub(super) fn advance(&mut self, last_needed: usize, problems: &mut Problems) -> Result<bool, Error> {
        while self.read_row()? {
            let is_blank = self.row.iter().all(|cell| cell.trim_ascii().is_empty());
            if is_blank || self.text(last_needed) == self.header[last_needed] {
                continue;
            }
            if self.row.len() >= self.header.len().min(last_needed + 2) {
                return Ok(true);
            }
            let short = self.error(format_args!("has {} of {} cells", self.row.len(), self.header.len()));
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
        self.reader.get_mut().set_limit(MAX_ROW_BYTES);
        let has_row = self.reader.read_byte_record(&mut self.row).map_err(|cause| self.error(cause))?;
        match self.reader.get_ref().limit() {
            0 => Err(self.error("the row is longer than 8 MiB; a quote may have been left open")),
            _ => Ok(has_row),
        }
    }

    /// Whether a cell is one of these words, in any case.
    pub(super) fn is(&self, column: usize, words: &[&str]) -> bool {
        let cell = self.row.get(column).unwrap_or_default().trim_ascii();
        words.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
    }

    /// A cell of the current row, without the space around it.
    pub(super) fn text(&self, column: usize) -> Cow<'_, str> {
        String::from_utf8_lossy(self.row.get(column).unwrap_or_default().trim_ascii())
    }

    /// A cell's number times ten to the `power`, or `None` if it is empty or `N/A`.
    pub(super) fn optional_number(&self, column: usize, power: i32) -> Result<Option<i64>, Error> {
        let cell = self.row.get(column).unwrap_or_default().trim_ascii();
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
        // The reader counts a CRLF's second byte with the row after it, so records are counted instead.
        let row = self.lines_above + self.row.position().map_or(0, csv::Position::record) + 1;
        Error::malformed(self.path, format_args!("row {row}: {reason}"))
    }
}
