//! Values as people, spreadsheets and scripts read them.

mod cell;
mod cpp_names;
mod json;
pub(crate) mod problems;
mod shell_paths;
mod table;
pub(crate) mod terminal;
pub(crate) mod units;

pub(crate) use cell::Cell;
pub(crate) use cpp_names::shorten_name;
pub(crate) use json::write_json;
pub(crate) use shell_paths::shell_paths;
pub(crate) use table::Table;
