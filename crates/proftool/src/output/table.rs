//! Rows and columns, described once for the terminal, the page, CSV and JSON.

use std::io::{self, Write};

use proftool_report::{Block, ColumnStyle, Line, Sheet};
use serde::ser::{Serialize, Serializer};
use unicode_width::UnicodeWidthStr;

use super::cell::spreadsheet_text;
use super::{Cell, shorten_name, terminal};

const GAP: &str = "  ";
/// Optional columns give way until the last column has this much room, or all that it needs.
const MIN_LAST_WIDTH: usize = 24;
/// The last column overflows the terminal rather than be narrower than this.
const LEAST_ROOM: usize = 8;

/// A table over rows of `T`. It serializes as an array of objects.
pub(crate) struct Table<'a, T> {
    rows: Vec<&'a T>,
    columns: Vec<Column<'a, T>>,
}

struct Column<'a, T> {
    /// The name in JSON and CSV, or empty if it is in neither.
    key: String,
    /// The heading on the terminal, or empty if it is not shown there.
    title: String,
    in_json: bool,
    in_csv: bool,
    /// Of the optional columns, those with the highest number give way first.
    expendability: u8,
    cell: Box<dyn Fn(&'a T) -> Cell<'a> + 'a>,
}

impl<'a, T> Table<'a, T> {
    pub(crate) fn new(rows: &'a [T]) -> Self {
        Self { rows: rows.iter().collect(), columns: Vec::new() }
    }

    /// Adds a column, called `key` in JSON and CSV and `title` on the terminal. An empty name leaves
    /// it out there. On the terminal a last column of text is shortened to fit.
    pub(crate) fn column<C: Into<Cell<'a>>>(
        mut self,
        key: &str,
        title: &str,
        cell: impl Fn(&'a T) -> C + 'a,
    ) -> Self {
        self.columns.push(Column {
            key: key.into(),
            title: title.into(),
            in_json: !key.is_empty(),
            in_csv: !key.is_empty(),
            expendability: 0,
            cell: Box::new(move |row| cell(row).into()),
        });
        self
    }

    /// Lets a narrow terminal drop the column just added, before those with a lower number.
    pub(crate) fn optional(self, expendability: u8) -> Self {
        self.with_last(|column| column.expendability = expendability)
    }

    /// Leaves the column just added out of CSV.
    pub(crate) fn not_in_csv(self) -> Self {
        self.with_last(|column| column.in_csv = false)
    }

    /// Leaves the column just added out of JSON.
    pub(crate) fn not_in_json(self) -> Self {
        self.with_last(|column| column.in_json = false)
    }

    pub(crate) fn row_count(&self) -> usize {
        self.rows.len()
    }

    pub(crate) fn into_rows(self) -> Vec<&'a T> {
        self.rows
    }

    /// Keeps the first `count` rows.
    pub(crate) fn first(mut self, count: usize) -> Self {
        self.rows.truncate(count);
        self
    }

    /// Keeps the rows in which `accepts` holds for the text of one of these columns.
    pub(crate) fn filtered(mut self, keys: &[&str], accepts: impl Fn(&str) -> bool) -> Self {
        let columns = Vec::from_iter(self.columns.iter().filter(|column| keys.contains(&&*column.key)));
        self.rows.retain(|&row| {
            columns.iter().any(|column| match (column.cell)(row) {
                Cell::Text(text) => accepts(&text),
                Cell::Json(text) => accepts(text),
                _ => false,
            })
        });
        self
    }

    /// Sorts by those of these columns that it has: texts rising, numbers falling, and empty cells last.
    pub(crate) fn sorted(mut self, keys: &[&str]) -> Self {
        for key in keys.iter().rev() {
            if let Some(column) = self.columns.iter().find(|column| column.key == *key) {
                self.rows.sort_by(|&a, &b| (column.cell)(a).order(&(column.cell)(b)));
            }
        }
        self
    }

    fn with_last(mut self, change: impl FnOnce(&mut Column<'a, T>)) -> Self {
        self.columns.last_mut().map(change);
        self
    }

    pub(crate) fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let columns = || self.columns.iter().filter(|column| column.in_csv);
        // Cells come with their quotes, since csv would put none around a semicolon.
        let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Never).from_writer(out);
        // The conversion that csv offers hides the kind of error, and with it a closed pipe.
        let unwrap_io = |error: csv::Error| match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        };
        writer.write_record(columns().map(|column| spreadsheet_text(&column.key))).map_err(unwrap_io)?;
        for &row in &self.rows {
            writer.write_record(columns().map(|column| (column.cell)(row).for_csv())).map_err(unwrap_io)?;
        }
        writer.flush()
    }

    /// The terminal's columns, for the page.
    pub(crate) fn to_block(&self) -> Block {
        self.to_block_marking(|_| false)
    }

    /// The same, with the rows whose change matters.
    pub(crate) fn to_block_marking(&self, is_notable: impl Fn(&T) -> bool) -> Block {
        let mut shown =
            Vec::from_iter(self.columns.iter().filter(|column| !column.title.is_empty()).map(|column| {
                let style = self.rows.iter().find_map(|&row| match (column.cell)(row) {
                    Cell::Empty | Cell::Text(_) => None,
                    Cell::Id(_) => Some(ColumnStyle::Id),
                    Cell::Share(_) => Some(ColumnStyle::Share),
                    Cell::Change(_) => Some(ColumnStyle::Change),
                    _ => Some(ColumnStyle::Number),
                });
                (column, style.unwrap_or(ColumnStyle::Text))
            }));
        // A terminal has names last, where they can be cut. A page has room for them first.
        if let Some((names, _)) = shown.pop_if(|(_, style)| *style == ColumnStyle::Text) {
            shown.insert(0, (names, ColumnStyle::Name));
        }
        let line = |&row: &&'a T| Line {
            entries: shown.iter().map(|(column, _)| (column.cell)(row).for_page()).collect(),
            is_notable: is_notable(row),
        };
        let columns = shown.iter().map(|(column, style)| (column.title.trim().into(), *style)).collect();
        Block::Sheet(Sheet::new(columns, self.rows.iter().map(line)))
    }

    pub(crate) fn write_terminal(&self, out: &mut dyn Write) -> io::Result<()> {
        let shown = self.columns.iter().filter(|column| !column.title.is_empty());
        let mut columns: Vec<_> = shown.map(|column| Rendered::new(column, &self.rows)).collect();
        let flexible = columns.pop_if(|last| last.is_text);
        let least_width = flexible.as_ref().map_or(0, |last| last.width.min(MIN_LAST_WIDTH) + GAP.len());
        let width = terminal::width().unwrap_or(usize::MAX);
        let used =
            |columns: &[Rendered]| columns.iter().map(|column| column.width + GAP.len()).sum::<usize>();
        while (used(&columns) + least_width).saturating_sub(GAP.len()) > width
            && let Some(index) = (0..columns.len()).max_by_key(|&index| columns[index].expendability)
            && columns[index].expendability > 0
        {
            columns.remove(index);
        }
        let room = width.saturating_sub(used(&columns)).max(LEAST_ROOM);
        for line in 0..=self.rows.len() {
            let mut row = String::new();
            for column in &columns {
                let text = &*column.lines[line];
                let padding = &*" ".repeat(column.width - text.width());
                row.extend(if column.is_left_aligned { [text, padding, GAP] } else { [padding, text, GAP] });
            }
            row.extend(flexible.iter().map(|last| shorten_name(&last.lines[line], room)));
            writeln!(out, "{}", row.trim_end())?;
        }
        Ok(())
    }
}

/// A column as text: its title, then its cells.
struct Rendered {
    lines: Vec<String>,
    width: usize,
    is_left_aligned: bool,
    is_text: bool,
    expendability: u8,
}

impl Rendered {
    fn new<'a, T>(column: &Column<'a, T>, rows: &[&'a T]) -> Self {
        let cells: Vec<_> = rows.iter().copied().map(&column.cell).collect();
        let title = terminal::escape(&column.title).into_owned();
        let lines: Vec<_> = [title].into_iter().chain(cells.iter().map(Cell::for_terminal)).collect();
        Self {
            width: lines.iter().map(|line| line.width()).max().unwrap_or(0),
            lines,
            is_left_aligned: cells
                .iter()
                .all(|cell| matches!(cell, Cell::Text(_) | Cell::Share(_) | Cell::Empty)),
            is_text: cells.iter().any(|cell| matches!(cell, Cell::Text(_))),
            expendability: column.expendability,
        }
    }
}

impl<T> Serialize for Table<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let columns = || self.columns.iter().filter(|column| column.in_json);
        let object = |row| Cell::Object(columns().map(|column| (&*column.key, (column.cell)(row))).collect());
        serializer.collect_seq(self.rows.iter().copied().map(object))
    }
}
