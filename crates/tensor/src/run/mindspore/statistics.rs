//! `statistic.csv`. Columns are found by name, since the configuration chooses them.

use std::path::Path;

use proftool_input::table::Table;

use super::records::Record;
use crate::dtype::element_count;
use crate::run::Value;
use crate::run::text::{lines, read_text};
use crate::{Cause, Stats, Summary};

const REQUIRED: [&str; 5] = ["Op Type", "Op Name", "IO", "Slot", "Shape"];
/// A tensor with a NaN shows in any one of these.
const SHOWING_NAN: [&str; 4] = ["NaN Count", "Max Value", "Min Value", "L2Norm Value"];
const OPTIONAL: [&str; 7] =
    ["Avg Value", "Positive Inf Count", "Negative Inf Count", "Zero Count", "Timestamp", "Data Type", "MD5"];

/// A bad row is reported and left out.
pub(super) fn read(path: &Path, report: &mut dyn FnMut(Cause)) -> Vec<Record> {
    let text = read_text(path).map_err(|error| report(error.into())).unwrap_or_default();
    // With one kind of line end, the CSV reader counts lines as an editor does.
    let text: String = lines(&text).flat_map(|line| [line.trim_end_matches(['\n', '\r']), "\n"]).collect();
    if text.trim().is_empty() {
        return Vec::new();
    }
    let Ok(Some(table)) = Table::find(text.as_bytes(), &["Op Type"]) else {
        report(Cause::malformed("no line has the column \"Op Type\"; expected MindSpore's header, in UTF-8"));
        return Vec::new();
    };
    let lacks = |name: &&str| table.column(&[name]).is_none();
    if let Some(name) = REQUIRED.into_iter().find(lacks) {
        report(Cause::malformed(format!("the header has no column {name:?}")));
        return Vec::new();
    }
    if SHOWING_NAN.iter().all(lacks) {
        report(Cause::malformed("no column would show a NaN; add max, min or l2norm to statistic_category"));
    }
    let names = REQUIRED.into_iter().chain(SHOWING_NAN).chain(OPTIONAL);
    let columns = names.filter_map(|name| Some((name, table.column(&[name])?))).collect();
    let (mut row, mut records) = (Row { table, columns }, Vec::new());
    let mut report = |row: &Row<'_>, cause: String| {
        report(Cause::malformed(format!("line {}: {cause}", row.table.line_number())))
    };
    while row.table.read_row().map_err(|error| report(&row, error.to_string())) == Ok(true) {
        if row.is_data() {
            records.extend(row.record().map_err(|cause| report(&row, cause)));
        }
    }
    records
}

/// The current row of the table.
struct Row<'a> {
    table: Table<&'a [u8]>,
    /// The name and position of each known column that the table has.
    columns: Vec<(&'static str, usize)>,
}

impl Row<'_> {
    /// Whether the row is neither blank nor the header again.
    fn is_data(&self) -> bool {
        let Self { table, .. } = self;
        let header = table.header.iter().map(String::as_bytes);
        table.cells().any(|cell| !cell.is_empty()) && !table.cells().take(header.len()).eq(header)
    }

    fn record(&self) -> Result<Record, String> {
        if self.table.cells().skip(self.table.width).any(|cell| !cell.is_empty()) {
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
        match self.columns.iter().find(|(name, _)| *name == column) {
            None => Ok(""),
            Some(&(_, at)) if at >= self.table.cells().len() => {
                Err(format!("the row ends before its {column}"))
            }
            // The table was read from decoded text, so its cells are UTF-8.
            Some(&(_, at)) => Ok(str::from_utf8(self.table.cell(at)).unwrap_or_default().trim()),
        }
    }

    fn number(&self, column: &str) -> Result<Option<f64>, String> {
        let text = self.text(column)?.to_lowercase();
        match &*if self.table.decimal_mark == b',' { text.replace(',', ".") } else { text } {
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
