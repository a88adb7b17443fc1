//! Reading archives.

mod archive;
mod corrections;
mod definitions;
mod events;
mod merged;
mod ranks;
mod records;
mod stream;
mod timeline;
mod tournament;

pub use archive::Archive;
pub(crate) use corrections::Corrections;
pub use definitions::Definitions;
pub use events::{EventRecord, Events, SnapshotRecord, Snapshots};
pub use merged::MergedEvents;
pub use ranks::Ranks;
