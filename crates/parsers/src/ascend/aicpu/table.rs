//! `output_data_preprocess_aicpu_N.txt`, in both layouts.

use std::io::{self, Write};

use rayon::prelude::*;

use super::Task;
use crate::ascend::Layout;
use crate::ascend::python::{push_escaped, push_general, push_quotient};

const TOTAL_LABEL: &str = "AI CPU Total Time(ms):";
const SPACED_HEADER: &str =
    "serial_number node_type_name total_time(ms) dispatch_time(ms) execution_time(ms) run_start run_end";
const ALIGNED_HEADER: [&str; 6] =
    ["serial_number", "node_type_name", "total_time(ms)", "dispatch_time(ms)", "run_start", "run_end"];
const GAP: usize = 2;

/// The sum of the tasks' total times, added in their order as floats.
#[derive(Default)]
struct Total(f64);

impl Total {
    fn add(&mut self, blocks: &[Vec<Task>]) {
        self.0 = blocks.iter().flatten().fold(self.0, |sum, task| sum + task.total_us as f64 / 1e3);
    }

    fn text(&self) -> String {
        format!("{:.6}", self.0)
    }
}

/// The most characters before a decimal point, and from it on, in each aligned column after the first.
#[derive(Clone, Copy, Default)]
struct Extents([(usize, usize); 5]);

impl Extents {
    #[inline]
    fn widen(&mut self, column: usize, (before, after): (usize, usize)) {
        self.0[column] = (before.max(self.0[column].0), after.max(self.0[column].1));
    }
}

/// Replaces `cell` by a task's text in one of those columns, and gives its extent.
fn aligned_cell(cell: &mut Vec<u8>, task: &Task, column: usize) -> (usize, usize) {
    cell.clear();
    match column {
        0 => push_name(cell, task),
        1 | 2 => {
            push_general(cell, if column == 1 { task.total_us } else { task.dispatch_us });
            let point = cell.iter().position(|byte| matches!(byte, b'.' | b'e')).unwrap_or(cell.len());
            return (point, cell.len() - point);
        }
        _ => push_integer(cell, if column == 3 { task.start_us } else { task.end_us }),
    }
    (cell.len(), 0)
}

#[derive(Default, PartialEq, Eq)]
struct Alignment {
    widths: [usize; 6],
    /// The room from the decimal point on, in the columns after the first.
    decimals: [usize; 5],
}

/// Writes a table a few blocks of rows at a time.
///
/// The widths of an aligned table depend on all its rows. The first rows nearly always show them, so
/// it is written with those, and written [again](Self::again) if a later row proves them wrong.
#[derive(Default)]
pub(super) struct Writer {
    alignment: Option<Alignment>,
    extents: Extents,
    rows: u64,
    total: Total,
}

impl Writer {
    pub(super) fn new(layout: Layout, first_tasks: &[Task]) -> Self {
        if layout == Layout::MindSpore {
            return Self::default();
        }
        let mut trial = Self { alignment: Some(Alignment::default()), ..Self::default() };
        trial.extents = trial.text(1, first_tasks).1;
        Self { alignment: Some(trial.needed_alignment()), ..Self::default() }
    }

    /// A writer for the same rows, if this one's columns did not fit them.
    pub(super) fn again(&self) -> Option<Self> {
        let needed = self.needed_alignment();
        (*self.alignment.as_ref()? != needed).then(|| Self { alignment: Some(needed), ..Self::default() })
    }

    fn needed_alignment(&self) -> Alignment {
        let [name, total, dispatch, start, end] = self.extents.0.map(|(before, after)| before + after);
        let cells = [TOTAL_LABEL.len(), name.max(self.total.text().len()), total, dispatch, start, end];
        let widths = std::array::from_fn(|column| cells[column].max(ALIGNED_HEADER[column].len() + 2));
        Alignment { widths, decimals: self.extents.0.map(|(_, after)| after) }
    }

    pub(super) fn begin(&self, out: &mut impl Write) -> io::Result<()> {
        let Some(Alignment { widths, .. }) = &self.alignment else { return writeln!(out, "{SPACED_HEADER}") };
        let titles: [_; 6] = std::array::from_fn(|column| match (ALIGNED_HEADER[column], widths[column]) {
            (title, width) if column < 2 => format!("{title:<width$}"),
            (title, width) => format!("{title:>width$}"),
        });
        writeln!(out, "{}\n{}", titles.join("  "), widths.map(|width| "-".repeat(width)).join("  "))
    }

    pub(super) fn rows(&mut self, blocks: &[Vec<Task>], out: &mut impl Write) -> io::Result<()> {
        let mut numbered = Vec::new();
        for tasks in blocks {
            numbered.push((self.rows + 1, tasks));
            self.rows += tasks.len() as u64;
        }
        self.total.add(blocks);
        let texts: Vec<_> = numbered.into_par_iter().map(|(first, tasks)| self.text(first, tasks)).collect();
        texts.iter().try_for_each(|(text, extents)| {
            (0..).zip(extents.0).for_each(|(column, extent)| self.extents.widen(column, extent));
            out.write_all(text)
        })
    }

    pub(super) fn end(&self, out: &mut impl Write) -> io::Result<()> {
        let gap = if self.alignment.is_some() { GAP } else { 1 };
        writeln!(out, "{TOTAL_LABEL}{:gap$}{}", "", self.total.text())
    }

    fn text(&self, first_serial: u64, tasks: &[Task]) -> (Vec<u8>, Extents) {
        let (mut text, mut cell, mut extents) =
            (Vec::with_capacity(128 * tasks.len()), Vec::new(), Extents::default());
        for (serial, task) in (first_serial..).zip(tasks) {
            let mut left = text.len();
            push_integer(&mut text, serial);
            match &self.alignment {
                Some(Alignment { widths, decimals }) => {
                    for (column, decimals) in decimals.iter().enumerate() {
                        let extent = aligned_cell(&mut cell, task, column);
                        extents.widen(column, extent);
                        left += widths[column] + GAP;
                        let indent = if column == 0 {
                            0
                        } else {
                            widths[column + 1].saturating_sub(extent.0 + decimals)
                        };
                        text.resize(left + indent, b' ');
                        text.extend_from_slice(&cell);
                    }
                }
                None => push_spaced_cells(&mut text, task),
            }
            text.push(b'\n');
        }
        (text, extents)
    }
}

fn push_spaced_cells(text: &mut Vec<u8>, task: &Task) {
    text.push(b' ');
    push_name(text, task);
    for us in [task.total_us, task.dispatch_us] {
        text.push(b' ');
        push_quotient::<3>(text, us);
    }
    text.extend_from_slice(if task.end_us < task.start_us { b" -" } else { b" " });
    push_quotient::<3>(text, task.end_us.abs_diff(task.start_us));
    let (start, end) =
        task.ticks.unwrap_or((task.start_us.saturating_mul(100), task.end_us.saturating_mul(100)));
    for ticks in [start, end] {
        text.push(b' ');
        push_quotient::<2>(text, ticks);
    }
}

/// MindSpore reads a text log through the `repr` of its bytes, and takes other names as they are.
fn push_name(text: &mut Vec<u8>, task: &Task) {
    match task.stream_and_task {
        Some(_) => text.extend_from_slice(&task.name),
        None => push_escaped(text, &task.name),
    }
}

fn push_integer(text: &mut Vec<u8>, value: u64) {
    text.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}
