//! The tables of a profile that say who launched the device's work.

use proftool_analysis::Launches;
use proftool_trace::{Definitions, RegionId};

use crate::output::{Cell, Table, units};
use crate::questions::source_lines::{position, source_columns, source_line};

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
    let mut table = Table::new(rows);
    if per == Per::Kernel {
        table = table.column("kernel", "", move |row| name(row.kernel).map(Cell::text));
    }
    if per != Per::Line {
        let key = if per == Per::Operator { "name" } else { "operator" };
        table = table.column(key, "", move |row| name(row.operator).map(Cell::text));
    }
    if per != Per::Operator {
        table = source_columns(table, definitions, |row| row.frame);
    }
    table = table
        .column("kernels", "Kernels", |row| Cell::Count(row.calls))
        .optional(1)
        .column("device_ns", "Device", |row| Cell::Time(row.device_ns))
        .column("", " Share", move |row| Cell::Share(units::share(row.device_ns, total_ns)));
    let operator = move |row: &Launches| Cell::text(name(row.operator).unwrap_or("(launch not recorded)"));
    match per {
        Per::Operator => table.column("", "Operator", operator),
        Per::Line => table.column("", "Source line", move |row| {
            Cell::text(source_line(definitions, row.frame).unwrap_or("(no frame of the user's)".into()))
        }),
        Per::Kernel => {
            let title = if rows.iter().any(|row| row.frame.is_some()) { "Source line" } else { "" };
            table
                .column("", "Operator", operator)
                .column("", title, move |row| position(definitions, row.frame).map(Cell::text))
                .optional(2)
                .column("", "Kernel", move |row| name(row.kernel).map(Cell::text))
        }
    }
}
