//! Read OTF2 trace archives in pure Rust.

mod anchor;
mod codec;
mod constants;
mod error;
mod ids;
mod layout;
mod properties;
mod read;
mod record;
mod value;

pub use anchor::{Anchor, Version};
pub use codec::ByteOrder;
pub use constants::*;
pub use error::{Error, Result};
pub use ids::*;
pub use layout::find_anchor;
pub use properties::Properties;
pub use read::{Archive, Definitions, EventRecord, Events, MergedEvents, Ranks, SnapshotRecord, Snapshots};
pub use record::def::Definition;
pub use record::event::Event;
pub use record::snapshot::Snapshot;
pub use record::{def, local, marker, thumbnail};
pub use value::{Attribute, IdMap, MetricValue, Text, Value};
