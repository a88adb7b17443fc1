//! The tensors of one iteration's folder, from file names, `mapping.csv` and `statistic.csv`.

use std::path::Path;

use proftool_input::table::SEPARATORS;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{MAPPING_FILE, STATISTIC_FILE, file_name_of, statistics};
use crate::Problem;
use crate::read::{has_tensor_extension, is_checkpoint};
use crate::run::Value;
use crate::run::plain::Loose;
use crate::run::text::{lines, read_text};
use crate::run::walk::Folder;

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
    let (path, has_mapping) = (folder.path.join(MAPPING_FILE), folder.has(MAPPING_FILE));
    let mapping = has_mapping
        .then(|| read_text(&path).map_err(|error| problems.push(Problem::metadata(&path, error))).ok());
    let mapping = mapping.flatten().unwrap_or_default();
    let long_names: FxHashMap<_, _> = lines(&mapping).filter_map(short_and_long_name).collect();
    let (mut records, mut loose) = (Vec::new(), Vec::new());
    for file in &folder.files {
        let short_name = file.to_string_lossy();
        let name = long_names.get(&*short_name).copied().unwrap_or(&short_name);
        let path = || folder.path.join(file).into();
        match from_file_name(name, || Value::File(path())) {
            Some(record) => records.push(record),
            None if has_tensor_extension(name) || is_checkpoint(&folder.path, name) => {
                loose.push((folder.relative.join(name).to_string_lossy().into(), path()))
            }
            None => {}
        }
    }
    // Outside a dump, a long name need not be an operator's, and a number is a name like any other.
    let is_lost = |(name, path): &&Loose| match records.is_empty() {
        true => has_mapping && is_number(name.as_ref()),
        false => is_number(path),
    };
    if let count @ 1.. = loose.iter().filter(is_lost).count() {
        problems.push(Problem::metadata(
            &path,
            format_args!("names no operator for {count} of the numbered files, which are taken last"),
        ));
    }
    if folder.has(STATISTIC_FILE) {
        let path = folder.path.join(STATISTIC_FILE);
        let earlier_problems = problems.len();
        let mut rows = statistics::read(&path, &mut |cause| problems.push((&cause.at(&path)).into()));
        if rows.is_empty() && problems.len() == earlier_problems {
            problems.push(Problem::metadata(&path, "has no rows"));
        }
        let key = |record: &Record| (file_name_of(&record.name), record.is_output, record.slot);
        let saved: FxHashSet<_> = records.iter().map(key).collect();
        rows.retain(|row| !saved.contains(&key(row)));
        records.extend(rows);
    }
    (records, loose)
}

/// A line of `mapping.csv`. The file has no header, so its two columns are known by what they hold, wherever
/// they are. It has no quoting either, so the long name may hold commas and span several cells.
fn short_and_long_name(line: &str) -> Option<(&str, &str)> {
    let is_padding = |c: char| c.is_whitespace() || c == '"' || SEPARATORS.contains(&c);
    let starts = std::iter::once(0).chain(line.match_indices(SEPARATORS).map(|(at, _)| at + 1));
    let cells: Vec<_> = starts.zip(line.split(SEPARATORS)).map(|(at, cell)| at..at + cell.len()).collect();
    let text = |first: usize, last: usize| line[cells[first].start..cells[last].end].trim_matches(is_padding);
    let files = || (0..cells.len()).filter(|&at| has_tensor_extension(text(at, at)));
    let short = files().find(|&at| is_number(text(at, at).as_ref())).or_else(|| files().next())?;
    let last = files().find(|&at| at != short)?;
    let earliest = if short < last { short + 1 } else { 0 };
    let first = (earliest..=last)
        .rfind(|&at| line[cells[at].clone()].trim_start().starts_with('"'))
        .filter(|&at| at == last || !line[cells[at].clone()].trim_end().ends_with('"'))
        .or_else(|| (earliest..=last).find(|&at| starts_with_operator_type(text(at, at))))
        .unwrap_or(earliest);
    Some((text(short, short), text(first, last)))
}

/// Whether a name starts as in `Conv2D.`.
fn starts_with_operator_type(name: &str) -> bool {
    name.split_once('.').is_some_and(|(kind, _)| {
        kind.starts_with(char::is_uppercase) && kind.chars().all(|c| c.is_alphanumeric() || c == '_')
    })
}

fn is_number(path: &Path) -> bool {
    path.file_stem().is_some_and(|stem| stem.as_encoded_bytes().iter().all(u8::is_ascii_digit))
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
