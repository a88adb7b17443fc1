//! A frame of the user's, in the columns of a table.

use proftool_trace::{Definitions, Region, RegionId};

use crate::output::{Cell, Table};

/// Adds `file`, `line` and `function` to JSON and CSV.
pub(super) fn source_columns<'a, T>(
    table: Table<'a, T>,
    definitions: &'a Definitions,
    frame: fn(&T) -> Option<RegionId>,
) -> Table<'a, T> {
    table
        .column("file", "", move |row| definitions[frame(row)?].file.as_ref().map(Cell::text))
        .column("line", "", move |row| definitions[frame(row)?].line.map(Cell::id))
        .column("function", "", move |row| Some(Cell::text(function(&definitions[frame(row)?]))))
}

/// `model.py:12`.
pub(super) fn position(definitions: &Definitions, frame: Option<RegionId>) -> Option<String> {
    let frame = &definitions[frame?];
    Some(format!("{}:{}", frame.file.as_ref()?, frame.line?))
}

/// `model.py:12 in forward`.
pub(super) fn source_line(definitions: &Definitions, frame: Option<RegionId>) -> Option<String> {
    Some(format!("{} in {}", position(definitions, frame)?, function(&definitions[frame?])))
}

fn function(frame: &Region) -> &str {
    frame.name.split_once("): ").map_or(&frame.name, |(_, function)| function)
}
