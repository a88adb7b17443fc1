//! The stored form of proftool's Parquet dataset: its tables, and the manifest of each shard. **This crate
//! is internal to proftool**: any release may change any of it. The files are what stays compatible.
//!
//! Write a dataset with `proftool-export`, and open it with `proftool-parsers`. Both take the schema from here.

mod column;
mod error;
pub mod manifest;
pub mod names;
mod read;
pub mod rows;
mod write;

pub use column::{ColumnType, Row, Text};
pub use error::Error;
pub use read::{TableFile, TableReader};
pub use write::TableWriter;
