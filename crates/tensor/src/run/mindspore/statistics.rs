//! `statistic.csv`. Columns are found by name, since the configuration chooses them.

use std::path::Path;

use csv::StringRecord;

use super::records::Record;
use crate::dtype::element_count;
use crate::run::Value;
use crate::run::text::{SEPARATORS, lines, read_text};
use crate::{Cause, Stats, Summary};

/// The columns that are read. The first five are required, and one of the next four must show a NaN.
const COLUMNS: [&str; 16] = [
    "Op Type",
    "Op Name",
    "IO",
    "Slot",
    "Shape",
    "NaN Count",
    "Max Value",
    "Min Value",
    "L2Norm Value",
    "Avg Value",
    "Positive Inf Count",
    "Negative Inf Count",
    "Zero Count",
    "Timestamp",
    "Data Type",
    "MD5",
];
/// How many lines of titles may come before the header.
const MAX_TITLE_LINES: usize = 100;

/// A bad row is reported and left out.
pub(super) fn read(path: &Path, report: &mut dyn FnMut(Cause)) -> Vec<Record> {
    let text = read_text(path).map_err(|error| report(error.into())).unwrap_or_default();
    // With one kind of line end, the CSV reader counts lines as an editor does.
    let text: String = lines(&text).flat_map(|line| [line.trim_end_matches(['\n', '\r']), "\n"]).collect();
    if text.trim().is_empty() {
        return Vec::new();
    }
    let Some((header, separator, rows)) = find_header(&text) else {
        report(Cause::malformed("no line has the column \"Op Type\"; expected MindSpore's header, in UTF-8"));
        return Vec::new();
    };
    let positions = COLUMNS.map(|name| header.iter().position(|cell| is_column(cell, name)));
    if let Some(at) = positions[..5].iter().position(Option::is_none) {
        report(Cause::malformed(format!("the header has no column {:?}", COLUMNS[at])));
        return Vec::new();
    }
    if positions[5..9].iter().all(Option::is_none) {
        report(Cause::malformed("no column would show a NaN; add max, min or l2norm to statistic_category"));
    }
    let is_data = |cells: &StringRecord| cells.iter().any(|cell| !cell.is_empty()) && *cells != header;
    let records = rows.filter(is_data).filter_map(|cells| {
        let line = cells.position().map_or(0, csv::Position::line);
        let row = Row { positions: &positions, cells: &cells, width: header.len(), separator };
        row.record().map_err(|cause| report(Cause::malformed(format!("line {line}: {cause}")))).ok()
    });
    records.collect()
}

/// The header, its separator, and the rows below it.
fn find_header(text: &str) -> Option<(StringRecord, char, impl Iterator<Item = StringRecord>)> {
    SEPARATORS.into_iter().find_map(|separator| {
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true).trim(csv::Trim::All).delimiter(separator as u8);
        let mut rows = builder.from_reader(text.as_bytes()).into_records().flatten();
        let is_header = |cells: &StringRecord| cells.iter().any(|cell| is_column(cell, COLUMNS[0]));
        Some((rows.by_ref().take(MAX_TITLE_LINES).find(is_header)?, separator, rows))
    })
}

/// Whether a title is that of a column, apart from case, spaces and punctuation.
fn is_column(title: &str, name: &str) -> bool {
    let letters = |text| str::bytes(text).filter(u8::is_ascii_alphanumeric).map(|it| it.to_ascii_lowercase());
    letters(title).eq(letters(name))
}

struct Row<'a> {
    /// Of each of [`COLUMNS`].
    positions: &'a [Option<usize>],
    cells: &'a StringRecord,
    /// The cells in the header.
    width: usize,
    separator: char,
}

impl Row<'_> {
    fn record(&self) -> Result<Record, String> {
        if self.cells.iter().skip(self.width).any(|cell| !cell.is_empty()) {
            return Err("the row has more cells than the header; a shape needs its quotes".into());
        }
        let lengths = self.text("Shape")?.split(['(', '[', ',', ' ', ']', ')']).filter(|it| !it.is_empty());
        let shape: Vec<u64> = lengths
            .map(str::parse)
            .collect::<Result<_, _>>()
            .map_err(|_| "the shape is not a list of lengths")?;
        let stats = Stats {
            count: element_count(&shape, 1).ok_or("the shape overflows")?,
            nan: self.count("NaN Count")?,
            pos_inf: self.count("Positive Inf Count")?,
            neg_inf: self.count("Negative Inf Count")?,
            zero: self.count("Zero Count")?,
            min: self.number("Min Value")?,
            max: self.number("Max Value")?,
            mean: self.number("Avg Value")?,
            l2: self.number("L2Norm Value")?,
            exact_range: None,
        };
        let checksum = Some(self.text("MD5")?).filter(|text| !text.is_empty()).map(Into::into);
        let summary =
            Summary { dtype: self.text("Data Type")?.parse().ok(), shape, stats, text: None, checksum };
        Ok(Record {
            kind: self.text("Op Type")?.into(),
            name: self.text("Op Name")?.into(),
            time: self.count("Timestamp")?.unwrap_or(0),
            is_output: match &*self.text("IO")?.to_lowercase() {
                "input" => false,
                "output" => true,
                other => return Err(format!("IO is {other:?}, not input or output")),
            },
            slot: self.count("Slot")?.ok_or("the slot is missing")? as usize,
            value: Value::Recorded(summary.into()),
        })
    }

    /// Empty if the file has no such column.
    fn text(&self, column: &str) -> Result<&str, String> {
        let position = COLUMNS.iter().position(|name| *name == column).and_then(|at| self.positions[at]);
        position.map_or(Ok(""), |at| {
            self.cells.get(at).ok_or_else(|| format!("the row ends before its {column}"))
        })
    }

    fn number(&self, column: &str) -> Result<Option<f64>, String> {
        let text = self.text(column)?.to_lowercase();
        // Where a comma marks decimals, a spreadsheet puts semicolons between cells.
        match &*if self.separator == ';' { text.replace(',', ".") } else { text } {
            "" | "null" | "n/a" => Ok(None),
            "true" => Ok(Some(1.0)),
            "false" => Ok(Some(0.0)),
            text => text.parse().map(Some).map_err(|_| format!("the {column} {text:?} is not a number")),
        }
    }

    fn count(&self, column: &str) -> Result<Option<u64>, String> {
        match self.number(column)? {
            Some(count) if count < 0.0 || count.fract() != 0.0 => {
                Err(format!("the {column} {count} is not a whole number of at least 0"))
            }
            count => Ok(count.map(|count| count as u64)),
        }
    }
}
