//! The messages of XPlane and of XLA's programs, with only the fields that are read.

use prost::{Message, Oneof};

/// The fields of `XSpace`, `XPlane` and `XLine`, which are too large to decode whole.
pub(super) mod field {
    pub(in crate::xplane) const SPACE_PLANE: u64 = 1;
    pub(in crate::xplane) const SPACE_ERROR: u64 = 2;
    pub(in crate::xplane) const SPACE_WARNING: u64 = 3;
    pub(in crate::xplane) const SPACE_HOST: u64 = 4;
    /// Of a plane and of a line alike.
    pub(in crate::xplane) const ID: u64 = 1;
    pub(in crate::xplane) const NAME: u64 = 2;
    pub(in crate::xplane) const PLANE_LINE: u64 = 3;
    pub(in crate::xplane) const PLANE_EVENT_METADATA: u64 = 4;
    pub(in crate::xplane) const PLANE_STAT_METADATA: u64 = 5;
    pub(in crate::xplane) const PLANE_STAT: u64 = 6;
    pub(in crate::xplane) const LINE_TIMESTAMP_NS: u64 = 3;
    pub(in crate::xplane) const LINE_EVENT: u64 = 4;
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Event {
    #[prost(int64, tag = "1")]
    pub(super) metadata_id: i64,
    #[prost(int64, tag = "2")]
    pub(super) offset_ps: i64,
    #[prost(int64, tag = "3")]
    pub(super) duration_ps: i64,
    #[prost(message, repeated, tag = "4")]
    pub(super) stats: Vec<Stat>,
    /// An event that has it sums up others, and has no time.
    #[prost(int64, optional, tag = "5")]
    pub(super) occurrences: Option<i64>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Stat {
    #[prost(int64, tag = "1")]
    pub(super) metadata_id: i64,
    #[prost(oneof = "StatValue", tags = "2, 3, 4, 5, 6, 7")]
    pub(super) value: Option<StatValue>,
}

#[derive(Clone, PartialEq, Oneof)]
pub(super) enum StatValue {
    #[prost(double, tag = "2")]
    Double(f64),
    #[prost(uint64, tag = "3")]
    Unsigned(u64),
    #[prost(int64, tag = "4")]
    Signed(i64),
    #[prost(bytes = "vec", tag = "5")]
    Text(Vec<u8>),
    #[prost(bytes = "vec", tag = "6")]
    Bytes(Vec<u8>),
    /// The id of a stat, whose name is the value.
    #[prost(int64, tag = "7")]
    Reference(i64),
}

/// An entry of either map of metadata.
#[derive(Clone, PartialEq, Message)]
pub(super) struct MetadataEntry {
    #[prost(int64, tag = "1")]
    pub(super) id: i64,
    #[prost(message, required, tag = "2")]
    pub(super) value: Metadata,
}

/// That of a stat has only the name.
#[derive(Clone, PartialEq, Message)]
pub(super) struct Metadata {
    #[prost(bytes = "vec", tag = "2")]
    pub(super) name: Vec<u8>,
    #[prost(bytes = "vec", tag = "4")]
    pub(super) display_name: Vec<u8>,
    #[prost(message, repeated, tag = "5")]
    pub(super) stats: Vec<Stat>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Program {
    #[prost(message, required, tag = "1")]
    pub(super) module: Module,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Module {
    #[prost(message, repeated, tag = "3")]
    pub(super) computations: Vec<Computation>,
    #[prost(message, required, tag = "17")]
    pub(super) stacks: Stacks,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Computation {
    #[prost(message, repeated, tag = "2")]
    pub(super) instructions: Vec<Instruction>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Instruction {
    #[prost(string, tag = "1")]
    pub(super) name: String,
    #[prost(string, tag = "2")]
    pub(super) opcode: String,
    #[prost(message, required, tag = "7")]
    pub(super) origin: Origin,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Origin {
    /// The path to the framework's operation, as `jit(step)/dot_general`.
    #[prost(string, tag = "2")]
    pub(super) operation: String,
    #[prost(string, tag = "3")]
    pub(super) file: String,
    #[prost(uint32, tag = "4")]
    pub(super) line: u32,
    #[prost(uint32, tag = "15")]
    pub(super) frame: u32,
}

/// The ids that refer to these lists count from 1.
#[derive(Clone, PartialEq, Message)]
pub(super) struct Stacks {
    #[prost(string, repeated, tag = "1")]
    pub(super) files: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub(super) functions: Vec<String>,
    #[prost(message, repeated, tag = "3")]
    pub(super) places: Vec<Place>,
    #[prost(message, repeated, tag = "4")]
    pub(super) frames: Vec<Frame>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Place {
    #[prost(uint32, tag = "1")]
    pub(super) file: u32,
    #[prost(uint32, tag = "2")]
    pub(super) function: u32,
    #[prost(uint32, tag = "3")]
    pub(super) line: u32,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Frame {
    #[prost(uint32, tag = "1")]
    pub(super) place: u32,
    #[prost(uint32, tag = "2")]
    pub(super) caller: u32,
}
