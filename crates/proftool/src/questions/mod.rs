//! The questions. Each module has a function that asks one, and a result that words its answer.
//!
//! A result keeps what the analysis computed, and makes its tables only when it is written.

pub(crate) mod breakdown;
pub(crate) mod check;
pub(crate) mod comm;
pub(crate) mod critical_path;
pub(crate) mod diff;
pub(crate) mod findings;
pub(crate) mod focus;
pub(crate) mod info;
pub(crate) mod memory;
mod overview;
pub(crate) mod places;
pub(crate) mod profile;
mod regions;
pub(crate) mod scaling;
mod source_lines;
pub(crate) mod summary;
pub(crate) mod trace;
mod user_frames;
pub(crate) mod waits;
pub(crate) mod what_if;
