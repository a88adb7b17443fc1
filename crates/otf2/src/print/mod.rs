//! Lists an archive in the words of `otf2-print`.

mod batch;
mod digits;
pub(crate) mod forms;
mod line;
mod listing;
mod names;
mod show;

pub(crate) use line::Line;
pub use listing::PrintOptions;
pub(crate) use show::Show;
