//! The tables of a profile that say who launched the device's work.

use proftool_analysis::Launches;
use proftool_trace::{Definitions, RegionId};

use crate::output::{Cell, Table, units};

/// What the rows of a table are sums over.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Per {
    Kernel,
    Operator,
    Line,
}

pub(super) fn launch_table<'a>(
    definitions: &'a Definitions,
    rows: &'a [Launches],
    per: Per,
    total_ns: u64,
) -> Table<'a, Launches> {
    let name = |region: Option<RegionId>| region.map(|region| &*definitions[region].name);
    let frame = |row: &Launches| row.frame.map(|frame| &definitions[frame]);
    let function =
        move |row: &Launches| frame(row).map(|it| it.name.split_once("): ").map_or(&*it.name, |it| it.1));
    let position = move |row: &Launches| {
        let frame = frame(row)?;
        Some(format!("{}:{}", frame.file.as_ref()?, frame.line?))
    };
    let mut table = Table::new(rows);
    if per == Per::Kernel {
        table = table.column("kernel", "", move |row| name(row.kernel).map(Cell::text));
    }
    if per != Per::Line {
        let key = if per == Per::Operator { "name" } else { "operator" };
        table = table.column(key, "", move |row| name(row.operator).map(Cell::text));
    }
    if per != Per::Operator {
        table = table
            .column("file", "", move |row| frame(row)?.file.as_ref().map(Cell::text))
            .column("line", "", move |row| frame(row)?.line.map(Cell::id))
            .column("function", "", move |row| function(row).map(Cell::text));
    }
    table = table
        .column("kernels", "Kernels", |row| Cell::Count(row.calls))
        .optional(1)
        .column("device_ns", "Device", |row| Cell::Time(row.device_ns))
        .column("", " Share", move |row| Cell::Share(units::share(row.device_ns, total_ns)));
    let operator = move |row: &Launches| Cell::text(name(row.operator).unwrap_or("(launch not recorded)"));
    match per {
        Per::Operator => table.column("", "Operator", operator),
        Per::Line => table.column("", "Source line", move |row| match position(row).zip(function(row)) {
            Some((position, function)) => Cell::text(format!("{position} in {function}")),
            None => Cell::text("(no frame of the user's)"),
        }),
        Per::Kernel => {
            let title = if rows.iter().any(|row| row.frame.is_some()) { "Source line" } else { "" };
            table
                .column("", "Operator", operator)
                .column("", title, move |row| position(row).map(Cell::text))
                .optional(2)
                .column("", "Kernel", move |row| name(row.kernel).map(Cell::text))
        }
    }
}
