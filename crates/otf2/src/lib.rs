//! Read and write OTF2 trace archives in pure Rust.
//!
//! ```
//! use proftool_otf2::{Archive, Event, WriteOptions};
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let folder = std::env::temp_dir().join(format!("run-{}", std::process::id()));
//!     let path = folder.join("traces.otf2");
//!     let mut archive = WriteOptions::new().creator("my tracer").create(&path)?;
//!     archive.clock(1_000_000_000); // Ticks per second.
//!     let solve = archive.region("solve")?;
//!     let process = archive.process("rank 0")?;
//!
//!     // An event writer is `Send`: give one to each thread.
//!     let mut thread = archive.thread("main thread", process)?;
//!     thread.enter(100, solve)?;
//!     thread.leave(350, solve)?;
//!     thread.finish()?;
//!     archive.finish()?;
//!
//!     let archive = Archive::open(&path)?;
//!     let definitions = archive.definitions()?;
//!     let mut events = archive.merged_events(definitions.locations().map(|location| location.id));
//!     let mut entered = Vec::new();
//!     while let Some(record) = events.next_event()? {
//!         if let Event::Enter { region } = record.event {
//!             let name = definitions.region(region).and_then(|region| definitions.string(region.name));
//!             entered.push((record.time, name));
//!         }
//!     }
//!     assert_eq!(entered, [(100, Some("solve".into()))]);
//!     Ok(std::fs::remove_dir_all(folder)?)
//! }
//! ```
//!
//! | To | Use |
//! | --- | --- |
//! | read one location, or many in parallel | [`Archive::events`] |
//! | read in time order | [`Archive::merged_events`] |
//! | write any record | [`ArchiveWriter::define`] and [`EventWriter::write`] |
//! | edit the properties of an archive | [`Anchor::read`] and [`Anchor::write`] |
//! | list an archive as `otf2-print` does | [`Archive::print`] |
//! | copy an archive, or cut it down | [`Archive::copy_to`] |
//!
//! It reads what OTF2 1.1 to 3.2 wrote, in either byte order, and writes the format of 3.2. Archives
//! in the SION substrate are refused. No input makes it panic.

mod anchor;
mod codec;
mod constants;
mod copy;
mod error;
mod ids;
mod layout;
mod print;
mod properties;
mod read;
mod record;
#[doc(hidden)]
pub mod staged;
mod value;
mod write;

pub use anchor::{Anchor, Version};
pub use codec::ByteOrder;
pub use constants::*;
pub use copy::{CopyLosses, CopyOptions, CopyReport};
pub use error::{Error, Result};
pub use ids::*;
pub use layout::find_anchor;
pub use print::PrintOptions;
pub use properties::Properties;
pub use read::{Archive, Definitions, EventRecord, Events, MergedEvents, Ranks, SnapshotRecord, Snapshots};
pub use record::def::Definition;
pub use record::event::Event;
pub use record::snapshot::Snapshot;
pub use record::{def, local, marker, thumbnail};
pub use value::{Attribute, IdMap, MetricValue, Text, Value};
pub use write::{ArchiveWriter, EventWriter, FlushHooks, WriteOptions};
