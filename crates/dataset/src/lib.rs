//! The stored form of proftool's Parquet dataset: its tables, and the manifest of each shard.
//!
//! `proftool-export` writes a trace in this form and `proftool-parsers` opens it again. Both take the
//! schema from here.
//!
//! ```
//! use proftool_dataset::{TableFile, TableWriter, rows::Stage};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! let mut writer = TableWriter::new(folder.path(), "stages", "part-0");
//! writer.push(Stage { rank: 4, stage: 1 })?;
//! let entry = writer.finish()?;
//!
//! let file = TableFile::open(folder.path(), entry)?;
//! assert_eq!(file.rows(0..1)?.next_row()?, Some(Stage { rank: 4, stage: 1 }));
//! # Ok::<(), proftool_dataset::Error>(())
//! ```

mod column;
mod error;
pub mod manifest;
mod read;
pub mod rows;
mod write;

pub use column::{ColumnType, Row, Text};
pub use error::Error;
pub use read::{TableFile, TableReader};
pub use write::TableWriter;
