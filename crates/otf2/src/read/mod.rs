//! Reading archives.

mod archive;
mod corrections;
mod definitions;
mod events;
mod merged;
mod ranks;
mod records;
pub(crate) mod stream;
pub(crate) mod timeline;
pub(crate) mod tournament;

pub use archive::Archive;
pub(crate) use corrections::Corrections;
pub use definitions::Definitions;
pub use events::{EventRecord, Events, SnapshotRecord, Snapshots};
pub use merged::MergedEvents;
pub use ranks::Ranks;
