//! How a question is asked.

use std::io::{self, Write};
use std::path::PathBuf;

use proftool_trace::{Context, Selection};

use crate::output::{Table, units};
use crate::{Error, ProblemSize};

/// With its heading and legend, a table of so many rows fits a small terminal.
pub(crate) const DEFAULT_TOP: usize = 20;

/// How to ask a question. Start from `default()`. Each question heeds the fields that concern it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The ranks and the stretch of time to read.
    pub selection: Selection,
    /// Only the time from the first call of this region to the end of its last, on each rank.
    pub within: Option<String>,
    /// A region whose calls each begin a step, for a run that marks none.
    pub step_region: Option<String>,
    /// Memory, progress and cancelling.
    pub context: Context,
    /// What a row stands for, where a question has several tables.
    pub by: Option<By>,
    /// Only the rows of a [`profile`](crate::profile) with a name that contains this, in any case. `*` and `?` are
    /// wildcards. Call paths are always all there.
    pub filter: Option<String>,
    /// The order of those rows.
    pub sort: Sort,
    /// The rows that a table shows in the text, or 0 for all. JSON and CSV always have all.
    pub top: Option<usize>,
    /// A source file whose path contains one of these is a library's, and not the user's.
    pub library_paths: Vec<String>,
    /// Kernels and calls of a Chrome trace whose names contain one of these are communication. `*` stands for any
    /// text, and `?` for one character.
    pub communication: Vec<String>,
    /// The percentage beyond which an answer does not [pass](crate::Answer::passes): of growth for a
    /// [`diff`](crate::diff), and of the run for a fault in a [`summary`](crate::summary).
    pub fail_above: Option<f64>,
    /// The ranks and iterations of a tensor dump to read, besides those of `selection`, and its types.
    pub dump: proftool_tensor::Options,
    /// An element of a tensor differs if `|new - base| > atol + rtol * |base|`. The default goes by its type.
    pub rtol: Option<f64>,
    /// The default is `rtol` times the root mean square of the base tensor.
    pub atol: Option<f64>,
    /// The bins in the histogram of a single tensor, or 0 for none. By default 16 count a sample of a large one.
    pub bins: Option<u16>,
    /// Runs of other sizes, for a [`report`](crate::report) to show how the program scales.
    pub scaling_runs: Vec<PathBuf>,
    /// How their problem changes with the size.
    pub problem_size: ProblemSize,
    /// Set by the command alone: the text then says which flag shows more.
    pub(crate) names_flags: bool,
}

/// What a row of a table stands for. Each question says which it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum By {
    /// A rank.
    Rank,
    /// A function, operator or kernel.
    Region,
    /// A training step on one rank.
    Step,
    /// A call path.
    CallPath,
    /// A call path on one rank that makes others wait.
    Cause,
    /// A kernel, with the operator and the source line that launched it.
    Kernel,
    /// A sender and a receiver.
    Link,
    /// A range of message sizes.
    Size,
    /// A kind of collective in one group.
    Collective,
    /// A kind of collective in one group, with a range of sizes.
    Bandwidth,
    /// A class of a neural network's modules.
    Module,
    /// An operator with the shapes of its inputs.
    Shape,
    /// A class of kernels, such as matrix products.
    Class,
    /// A place at which a host waits for its device.
    Sync,
    /// A range that the user or the framework named.
    Annotation,
}

/// The order of a table's rows. A table without such a column stays in the order of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sort {
    /// The most exclusive, device or blocked time first.
    #[default]
    Time,
    /// The most time first, with what is nested inside.
    Inclusive,
    /// The most calls or kernels first.
    Calls,
    /// By name.
    Name,
    /// The most operations a second first, and then the most bytes a second.
    Rate,
}

impl Sort {
    /// The columns to sort by, as JSON names them.
    pub(crate) fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Time => &[],
            Self::Inclusive => &["inclusive_ns"],
            Self::Calls => &["calls", "kernels"],
            Self::Name => &["name", "kernel", "operator", "file"],
            Self::Rate => &["flops_per_second", "bytes_per_second"],
        }
    }
}

impl Options {
    /// The rows that were asked for, among those that a question has. The first is its default.
    pub(crate) fn by_among(&self, known: &'static [By]) -> Result<By, Error> {
        let asked = self.by.unwrap_or(known[0]);
        if known.contains(&asked) { Ok(asked) } else { Err(Error::NoSuchRows { asked, known }) }
    }

    pub(crate) fn top(&self) -> Top {
        Top { rows: self.top, names_flags: self.names_flags }
    }
}

/// How much of a long table the text shows, and how it speaks of the rest.
#[derive(Clone, Copy)]
pub(crate) struct Top {
    rows: Option<usize>,
    pub(crate) names_flags: bool,
}

impl Top {
    /// The most rows to show, which is `default` unless the caller chose.
    pub(crate) fn limit(self, default: usize) -> usize {
        Some(self.rows.unwrap_or(default)).filter(|&rows| rows > 0).unwrap_or(usize::MAX)
    }

    /// The same, with this many rows unless the caller chose.
    pub(crate) fn or(self, rows: usize) -> Self {
        Self { rows: self.rows.or(Some(rows)), ..self }
    }

    /// Words that name a flag. A caller of the library has no flags, and gets nothing.
    pub(crate) fn hint(self, words: &str) -> &str {
        if self.names_flags { words } else { "" }
    }

    /// Writes the first rows of a table, and says how many are left out.
    pub(crate) fn write<T>(self, out: &mut dyn Write, table: Table<'_, T>) -> io::Result<()> {
        let (rows, limit) = (table.row_count(), self.limit(DEFAULT_TOP));
        table.first(rows.min(limit)).write_terminal(out)?;
        match rows.saturating_sub(limit) as u64 {
            0 => Ok(()),
            more => writeln!(out, "… and {} more{}", units::count(more), self.hint("; --top 0 shows all")),
        }
    }
}
