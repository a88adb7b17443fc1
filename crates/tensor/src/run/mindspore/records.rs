//! The tensors of one iteration's folder, from file names, `mapping.csv` and `statistic.csv`.

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{MAPPING_FILE, STATISTIC_FILE, file_name_of};
use crate::dtype::element_count;
use crate::read::has_tensor_extension;
use crate::run::Value;
use crate::run::plain::Loose;
use crate::run::source::read_text;
use crate::run::walk::Folder;
use crate::{Cause, Problem, Stats, Summary};

/// One dumped tensor.
pub(super) struct Record {
    pub(super) kind: String,
    /// The operator, as file names spell it.
    pub(super) name: String,
    pub(super) time: u64,
    pub(super) is_output: bool,
    pub(super) slot: usize,
    pub(super) value: Value,
}

/// The records of a folder, and its tensor files that are not named as MindSpore names them.
pub(super) fn read(folder: &Folder, problems: &mut Vec<Problem>) -> (Vec<Record>, Vec<Loose>) {
    let path = folder.path.join(MAPPING_FILE);
    let mapping = folder
        .has(MAPPING_FILE)
        .then(|| read_text(&path).map_err(|error| problems.push(Problem::metadata(&path, error))).ok());
    let mapping = mapping.flatten().unwrap_or_default();
    let pairs = mapping.split(['\n', '\r']).filter_map(|line| line.split_once([',', ';', '\t']));
    let padding = [' ', '"', ','];
    let long_names: FxHashMap<_, _> =
        pairs.map(|(short, long)| (short.trim_matches(padding), long.trim_matches(padding))).collect();
    let (mut records, mut loose) = (Vec::new(), Vec::new());
    for file in &folder.files {
        let short_name = file.to_string_lossy();
        let name = long_names.get(&*short_name).copied().unwrap_or(&short_name);
        let path = || folder.path.join(file).into();
        match from_file_name(name, || Value::File(path())) {
            Some(record) => records.push(record),
            None if has_tensor_extension(name) => {
                loose.push((folder.relative.join(name).to_string_lossy().into(), path()))
            }
            None => {}
        }
    }
    let is_number = |(_, path): &&Loose| {
        path.file_stem().is_some_and(|stem| stem.as_encoded_bytes().iter().all(u8::is_ascii_digit))
    };
    if let count @ 1.. = loose.iter().filter(|_| !records.is_empty()).filter(is_number).count() {
        problems.push(Problem::metadata(
            &path,
            format_args!("names no operator for {count} of the numbered files, which are taken last"),
        ));
    }
    if folder.has(STATISTIC_FILE) {
        let path = folder.path.join(STATISTIC_FILE);
        let mut rows = from_statistics(&path, &mut |cause| problems.push((&cause.at(&path)).into()));
        let key = |record: &Record| (file_name_of(&record.name), record.is_output, record.slot);
        let saved: FxHashSet<_> = records.iter().map(key).collect();
        rows.retain(|row| !saved.contains(&key(row)));
        records.extend(rows);
    }
    (records, loose)
}

/// Reads `<type>.<name>.<task>.<stream>.<time>.<input|output>.<slot>.<format>[.<dtype>].npy` from both ends.
fn from_file_name(name: &str, value: impl FnOnce() -> Value) -> Option<Record> {
    let (kind, rest) = name.strip_suffix(".npy")?.split_once('.')?;
    let (at, is_output) = [(".input.", false), (".output.", true)]
        .into_iter()
        .filter_map(|(word, is_output)| Some((rest.rfind(word)?, is_output)))
        .max()?;
    let mut before = rest[..at].rsplitn(4, '.');
    let mut number = || before.next()?.parse::<u64>().ok();
    let (time, _stream, _task) = (number()?, number()?, number()?);
    let slot = rest[at + 1..].split('.').nth(1)?.parse().ok()?;
    Some(Record { kind: kind.into(), name: before.next()?.into(), time, is_output, slot, value: value() })
}

/// Columns are found by name, since the configuration chooses them. A bad row is reported and left out.
fn from_statistics(path: &Path, report: &mut dyn FnMut(Cause)) -> Vec<Record> {
    let text = read_text(path).map_err(|error| report(error.into())).unwrap_or_default();
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes());
    let mut rows = reader.records().flatten().filter(|row| row.iter().any(|cell| !cell.is_empty()));
    let Some(header) = rows.next() else { return Vec::new() };
    let columns: FxHashMap<_, _> =
        header.iter().enumerate().map(|(index, name)| (name.to_lowercase(), index)).collect();
    if let Some(name) = ["Op Type", "Op Name", "IO", "Slot", "Shape"]
        .iter()
        .find(|name| !columns.contains_key(&name.to_lowercase()))
    {
        report(Cause::malformed(format!(
            "the first line has no column {name:?}; expected MindSpore's comma-separated header"
        )));
        return Vec::new();
    }
    if !["nan count", "max value", "min value", "l2norm value"].iter().any(|&name| columns.contains_key(name))
    {
        report(Cause::malformed("no column would show a NaN; add max, min or l2norm to statistic_category"));
    }
    let records = rows.filter(|row| *row != header).filter_map(|row| {
        let line = row.position().map_or(0, csv::Position::line);
        from_row(&Row { columns: &columns, row: &row })
            .map_err(|cause| report(Cause::malformed(format!("line {line}: {cause}"))))
            .ok()
    });
    records.collect()
}

struct Row<'a> {
    columns: &'a FxHashMap<String, usize>,
    row: &'a csv::StringRecord,
}

impl Row<'_> {
    /// Empty if the file has no such column.
    fn text(&self, column: &str) -> Result<&str, String> {
        self.columns.get(column).map_or(Ok(""), |&index| {
            self.row.get(index).ok_or_else(|| format!("the row ends before its {column}"))
        })
    }

    fn number(&self, column: &str) -> Result<Option<f64>, String> {
        match &*self.text(column)?.to_lowercase() {
            "" | "null" | "n/a" => Ok(None),
            "true" => Ok(Some(1.0)),
            "false" => Ok(Some(0.0)),
            text => text.parse().map(Some).map_err(|_| format!("the {column} {text:?} is not a number")),
        }
    }

    fn count(&self, column: &str) -> Result<Option<u64>, String> {
        Ok(self.number(column)?.map(|count| count as u64))
    }
}

fn from_row(row: &Row<'_>) -> Result<Record, String> {
    let lengths =
        row.text("shape")?.split(['(', '[', ',', ' ', ']', ')']).filter(|length| !length.is_empty());
    let shape: Vec<u64> = lengths
        .map(str::parse)
        .collect::<Result<_, _>>()
        .map_err(|_| "the shape is not a list of lengths")?;
    let stats = Stats {
        count: element_count(&shape, 1).ok_or("the shape overflows")?,
        nan: row.count("nan count")?,
        pos_inf: row.count("positive inf count")?,
        neg_inf: row.count("negative inf count")?,
        zero: row.count("zero count")?,
        min: row.number("min value")?,
        max: row.number("max value")?,
        mean: row.number("avg value")?,
        l2: row.number("l2norm value")?,
        exact_range: None,
    };
    Ok(Record {
        kind: row.text("op type")?.into(),
        name: row.text("op name")?.into(),
        time: row.count("timestamp")?.unwrap_or(0),
        is_output: match &*row.text("io")?.to_lowercase() {
            "input" => false,
            "output" => true,
            other => return Err(format!("IO is {other:?}, not input or output")),
        },
        slot: row.count("slot")?.ok_or("the slot is missing")? as usize,
        value: Value::Recorded(
            Summary { dtype: row.text("data type")?.parse().ok(), shape, stats, text: None }.into(),
        ),
    })
}
