//! CSV tables, read by column name, as a program writes them or a spreadsheet saves them again: with title
//! lines above the header, another separator, or names in another case.

use std::borrow::Cow;
use std::io::{self, Cursor, Read};

use csv::ByteRecord;

/// What a spreadsheet may have put between cells.
pub const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];

/// The header is looked for in this many bytes and lines that are not blank. No title is longer.
const HEAD_BYTES: u64 = 4 << 20;
const HEAD_LINES: usize = 100;
/// A quote that is left open would otherwise make one row of all the rest of the file.
const MAX_ROW_BYTES: u64 = 8 << 20;

/// The bytes that were searched for the header and those after them, limited to the length of one row.
type Content<R> = io::Take<io::Chain<Cursor<Vec<u8>>, R>>;

/// A table, and the row that was read last.
pub struct Table<R> {
    /// The names of the columns, up to the last that has one.
    pub header: Vec<String>,
    /// The cells in the header's line, with or without a name.
    pub width: usize,
    /// The byte between the whole and the fraction of a number.
    pub decimal_mark: u8,
    reader: csv::Reader<Content<R>>,
    row: ByteRecord,
    lines_above: u64,
}

impl<R: Read> Table<R> {
    /// Finds the first line that has a column of one of these `names`, and takes it as the header.
    pub fn find(mut input: R, names: &[&str]) -> io::Result<Option<Self>> {
        let mut head = Vec::new();
        input.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        let Some(Header { mut cells, separator, lines_above, start }) = Header::find(&head, names) else {
            return Ok(None);
        };
        let width = cells.len();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        let mut head = Cursor::new(head);
        head.set_position(start);
        let mut table = Self {
            header: cells,
            width,
            // Where a comma marks decimals, a spreadsheet puts semicolons between cells.
            decimal_mark: if separator == ';' { b',' } else { b'.' },
            reader: reader(head.chain(input).take(0), separator),
            row: ByteRecord::new(),
            lines_above,
        };
        table.read_row()?;
        Ok(Some(table))
    }

    /// The position of the first of these columns that the table has.
    pub fn column(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| self.header.iter().position(|cell| is_same_name(cell, name)))
    }

    /// Moves to the next row, whatever it holds. Gives `false` at the end.
    pub fn read_row(&mut self) -> io::Result<bool> {
        self.reader.get_mut().set_limit(MAX_ROW_BYTES);
        let has_row = self.reader.read_byte_record(&mut self.row)?;
        match self.reader.get_ref().limit() {
            0 => Err(io::Error::other("the row is longer than 8 MiB; a quote may have been left open")),
            _ => Ok(has_row),
        }
    }

    /// The cells of the current row, without the space around them.
    pub fn cells(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.row.iter().map(<[u8]>::trim_ascii)
    }

    /// One of the [`cells`](Self::cells). It is empty if the row ends before it.
    pub fn cell(&self, column: usize) -> &[u8] {
        self.row.get(column).unwrap_or_default().trim_ascii()
    }

    /// A [`cell`](Self::cell) as text.
    pub fn text(&self, column: usize) -> Cow<'_, str> {
        String::from_utf8_lossy(self.cell(column))
    }

    /// The number of the current row from 1, with the lines above the header and without empty lines below.
    pub fn row_number(&self) -> u64 {
        self.lines_above + self.row.position().map_or(0, csv::Position::record) + 1
    }

    /// The line on which the current row starts, if lines end in LF. After a CRLF it is one too low.
    pub fn line_number(&self) -> u64 {
        self.lines_above + self.row.position().map_or(0, csv::Position::line)
    }
}

struct Header {
    cells: Vec<String>,
    separator: char,
    lines_above: u64,
    /// The position of its first byte.
    start: u64,
}

impl Header {
    fn find(head: &[u8], names: &[&str]) -> Option<Self> {
        let lines = head.split_inclusive(|&byte| byte == b'\n').zip(0..);
        let filled = lines.filter(|(line, _)| !line.trim_ascii().is_empty());
        filled.take(HEAD_LINES).find_map(|(line, lines_above)| {
            let start = (line.as_ptr().addr() - head.as_ptr().addr()) as u64;
            SEPARATORS.into_iter().find_map(|separator| {
                let row = reader(line, separator).into_byte_records().next()?.ok()?;
                let cells: Vec<String> =
                    row.iter().map(|cell| String::from_utf8_lossy(cell).trim().into()).collect();
                let has_name = cells.iter().any(|cell| names.iter().any(|name| is_same_name(cell, name)));
                has_name.then_some(Self { cells, separator, lines_above, start })
            })
        })
    }
}

fn reader<R: Read>(input: R, separator: char) -> csv::Reader<R> {
    csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator as u8).from_reader(input)
}

/// Whether two names of a column differ in no more than case, spaces and punctuation.
fn is_same_name(left: &str, right: &str) -> bool {
    let letters = |name| str::bytes(name).filter(u8::is_ascii_alphanumeric).map(|it| it.to_ascii_lowercase());
    letters(left).eq(letters(right))
}
