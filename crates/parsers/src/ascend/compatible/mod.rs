//! The files that MindSpore and MindInsight write, byte for byte, since other tools read them.
//!
//! Everything that exists only to agree with them is here: their layouts, Python's spelling of
//! numbers and JSON, their order of additions, and two faults in the HCCL figures.

pub(super) mod aicpu;
pub(super) mod hccl;
pub(super) mod job;
mod python;

use std::io::Write;

use super::aicpu::Task;

/// Whose tables to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// MindInsight 0.5: the AI CPU table is aligned, and the step trace does not name operators.
    MindInsight,
    /// MindSpore 1.x and 2.0: the AI CPU table is separated by spaces, and has execution times.
    MindSpore,
}

impl Layout {
    /// The layout of the tool that can read a log with this task.
    pub(super) fn of(task: &Task) -> Self {
        if task.ticks.is_some() { Self::MindSpore } else { Self::MindInsight }
    }
}

/// Writes CSV as Python does: CRLF, and quotes only where they are needed.
fn csv_writer<W: Write>(out: W) -> csv::Writer<W> {
    csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(out)
}
