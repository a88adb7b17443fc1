//! The tables of `proftool profile` that say who launched the device's work.

use proftool_analysis::Launches;
use proftool_stack::{Frame, UserRule};
use proftool_trace::{Definitions, Region, RegionId};

use crate::output::{Cell, Table, units};

/// The modules of Python's library that call into a model, as PyTorch names them.
const PYTHON_CALLERS: [&str; 9] = [
    "asyncio/",
    "concurrent/",
    "contextlib.py",
    "copy.py",
    "functools.py",
    "multiprocessing/",
    "runpy.py",
    "threading.py",
    "typing.py",
];

/// Whether a frame is the user's. PyTorch gives paths relative to the folder that they were imported from.
pub(super) fn is_user_frame(rule: &UserRule, frame: &Region) -> bool {
    let file = frame.file.as_deref().unwrap_or_default().replace('\\', "/");
    if file.starts_with("triton/") || PYTHON_CALLERS.iter().any(|module| file.starts_with(module)) {
        return false;
    }
    let is_absolute = file.starts_with('/') || file.contains(":/");
    rule.is_user(&Frame::new(if is_absolute { file } else { format!("site-packages/{file}") }, 0, ""))
}

/// What the rows of a table are sums over.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum By {
    Kernel,
    Operator,
    Line,
}

pub(super) fn launch_table<'a>(
    definitions: &'a Definitions,
    rows: &'a [Launches],
    by: By,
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
    if by == By::Kernel {
        table = table.column("kernel", "", move |row| name(row.kernel).map(Cell::text));
    }
    if by != By::Line {
        let key = if by == By::Operator { "name" } else { "operator" };
        table = table.column(key, "", move |row| name(row.operator).map(Cell::text));
    }
    if by != By::Operator {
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
    match by {
        By::Operator => table.column("", "Operator", operator),
        By::Line => table.column("", "Source line", move |row| match position(row).zip(function(row)) {
            Some((position, function)) => Cell::text(format!("{position} in {function}")),
            None => Cell::text("(no frame of the user's)"),
        }),
        By::Kernel => {
            let title = if rows.iter().any(|row| row.frame.is_some()) { "Source line" } else { "" };
            table
                .column("", "Operator", operator)
                .column("", title, move |row| position(row).map(Cell::text))
                .optional(2)
                .column("", "Kernel", move |row| name(row.kernel).map(Cell::text))
        }
    }
}
