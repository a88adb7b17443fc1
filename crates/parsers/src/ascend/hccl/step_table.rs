//! `step_trace_raw_N_detail_time.csv`, which says when each step ran and what its operators are called.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use proftool_trace::Problems;

use crate::ascend::sheet::Sheet;
use crate::ascend::task_map::type_in_name;
use crate::ascend::{Error, files};

#[derive(Default)]
pub(in crate::ascend) struct StepTable {
    /// Each step's number, and its span in ticks.
    pub(in crate::ascend) steps: Vec<(u64, Range<u64>)>,
    pub(in crate::ascend) operators: Vec<String>,
    is_in_order: bool,
}

impl StepTable {
    pub(in crate::ascend) fn new(steps: Vec<(u64, Range<u64>)>, operators: Vec<String>) -> Self {
        Self { is_in_order: steps.is_sorted_by_key(|(_, span)| span.start), steps, operators }
    }

    pub(in crate::ascend) fn file_name(rank: u32) -> String {
        format!("step_trace_raw_{rank}_detail_time.csv")
    }

    pub(in crate::ascend) fn read(path: &Path, problems: &mut Problems) -> Result<Self, Error> {
        let mut sheet = Sheet::open(path, &["step_num"])?;
        let (number, start) = (sheet.require(&["step_num"])?, sheet.require(&["start_point"])?);
        let end = sheet.require(&["end_point"])?;
        let operators = sheet.header.iter().filter_map(|title| operator_in(title));
        let (mut steps, operators) = (Vec::new(), operators.map(String::from).collect());
        while sheet.advance(number.max(start).max(end), problems)? {
            // The other rows hold the mean, whose number is `-`.
            if sheet.text(number).starts_with(|first: char| first.is_ascii_digit()) {
                let cell = |column| sheet.number(column, 0).map(|number| number as u64);
                steps.push((cell(number)?, cell(start)?..cell(end)?));
            }
        }
        match steps.is_empty() {
            true => Err(Error::malformed(path, "has no row with a step number")),
            false => Ok(Self::new(steps, operators)),
        }
    }

    /// The step of a run that starts at `time_us`. One between two steps gives the earlier as an error.
    pub(in crate::ascend) fn step_at(&self, time_us: f64) -> Result<u64, u64> {
        let us = |ticks: u64| ticks as f64 / 100.0;
        let (Some((_, first)), Some((last_number, last))) = (self.steps.first(), self.steps.last()) else {
            return Ok(1);
        };
        if time_us < us(first.start) {
            return Ok(1);
        }
        if time_us >= us(last.end) {
            return Ok(*last_number);
        }
        // Steps as the profiler writes them are in order, and only others need the search below.
        let next = self.steps.partition_point(|(_, span)| us(span.start) <= time_us);
        if let Some((number, span)) = self.steps[..next].last().filter(|_| self.is_in_order)
            && time_us < us(span.end)
        {
            return Ok(*number);
        }
        let mut begun = self.steps.iter().rev().filter(|(_, span)| us(span.start) <= time_us).peekable();
        let latest = begun.peek().map_or(1, |(number, _)| *number);
        begun.find(|(_, span)| time_us < us(span.end)).map(|(number, _)| *number).ok_or(latest)
    }

    /// The operator of each folder. Within a type, folders in the order of their index take the
    /// table's names in turn. A folder that gets none keeps its own.
    pub(in crate::ascend) fn name_folders(&self, folders: &[PathBuf]) -> Vec<String> {
        let mut by_type: HashMap<_, Vec<_>> = HashMap::new();
        for name in self.operators.iter().rev() {
            let kind = type_in_name(name).rsplit(['_', ' ']).next().unwrap_or_default();
            by_type.entry(kind.to_lowercase()).or_default().push(name);
        }
        let mut names: Vec<String> = folders.iter().map(|folder| files::name(folder).into()).collect();
        let mut indexed: Vec<_> = (names.iter().enumerate())
            .filter_map(|(position, name)| {
                let mut fields = name.split('_');
                let kind = fields.next()?.to_lowercase();
                Some((fields.next()?.parse::<u64>().ok()?, position, kind))
            })
            .collect();
        indexed.sort();
        for (_, position, kind) in indexed {
            if let Some(name) = by_type.get_mut(&kind).and_then(Vec::pop) {
                names[position].clone_from(name);
            }
        }
        names
    }
}

/// The operator of a column `NAME_start_point`.
fn operator_in(title: &str) -> Option<&str> {
    let (name, ending) = title.split_at_checked(title.len().checked_sub("_start_point".len())?)?;
    ending.replace(' ', "_").eq_ignore_ascii_case("_start_point").then_some(name)
}
