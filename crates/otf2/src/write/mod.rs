//! Writing archives.

mod archive;
pub(crate) mod chunks;
mod events;
mod options;
mod shorthand;

pub use archive::ArchiveWriter;
pub use events::EventWriter;
pub(crate) use events::encode_event;
pub use options::{FlushHooks, WriteOptions};
