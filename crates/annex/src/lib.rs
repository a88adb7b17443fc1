//! What an export states beyond its format, so that it gives the verdict of its input when read back.
//!
//! Chrome JSON and OTF2 have no place for some things that a verdict needs, such as pipeline stages or
//! the damage that the input had. The writers put them into an *annex*, where viewers do not look, and the
//! parsers read them again. This crate is the schema that both use. Users store these files, so a
//! field may be added, with a default, but never renamed.

mod definitions;
pub mod json;
pub mod otf2;
mod problems;

pub use definitions::Annex;
pub use problems::{DAMAGED_INPUT, LOSSY_CONVERSION, RANKS_LEFT_OUT, StoredProblem};

/// The bound on a stored time, as on a clock's, so that any two have a difference.
pub const MAX_NS: i64 = (1 << 62) - 1;

/// The one of `all` that has this name.
pub fn named<T: Copy>(all: &[T], name_of: fn(T) -> &'static str, name: &[u8]) -> Option<T> {
    all.iter().copied().find(|&candidate| name_of(candidate).as_bytes() == name)
}
