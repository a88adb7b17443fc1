//! The fields of Perfetto's messages that are written, under their names in its schema.

use prost::Message;

pub(super) const SLICE_BEGIN: u64 = 1;
pub(super) const SLICE_END: u64 = 2;
pub(super) const INSTANT: u64 = 3;
pub(super) const COUNTER: u64 = 4;

pub(super) const SEQ_INCREMENTAL_STATE_CLEARED: u64 = 1;
pub(super) const SEQ_NEEDS_INCREMENTAL_STATE: u64 = 2;

/// The tags of `Trace`.
pub(super) mod trace {
    pub(crate) const PACKET: u64 = 1;
}

/// The tags of `TracePacket`.
pub(super) mod packet {
    pub(crate) const TIMESTAMP: u64 = 8;
    pub(crate) const TRUSTED_PACKET_SEQUENCE_ID: u64 = 10;
    pub(crate) const TRACK_EVENT: u64 = 11;
    pub(crate) const INTERNED_DATA: u64 = 12;
    pub(crate) const SEQUENCE_FLAGS: u64 = 13;
    pub(crate) const TRACK_DESCRIPTOR: u64 = 60;
}

/// The tags of `TrackEvent`.
pub(super) mod event {
    pub(crate) const CATEGORY_IIDS: u64 = 3;
    pub(crate) const DEBUG_ANNOTATIONS: u64 = 4;
    pub(crate) const TYPE: u64 = 9;
    pub(crate) const NAME_IID: u64 = 10;
    pub(crate) const TRACK_UUID: u64 = 11;
    pub(crate) const SOURCE_LOCATION_IID: u64 = 34;
    pub(crate) const DOUBLE_COUNTER_VALUE: u64 = 44;
    pub(crate) const FLOW_IDS: u64 = 47;
    pub(crate) const TERMINATING_FLOW_IDS: u64 = 48;
}

/// The tags of `DebugAnnotation`.
pub(super) mod annotation {
    pub(crate) const NAME_IID: u64 = 1;
    pub(crate) const INT_VALUE: u64 = 4;
    pub(crate) const DOUBLE_VALUE: u64 = 5;
    pub(crate) const STRING_VALUE: u64 = 6;
}

#[derive(Message)]
pub(super) struct InternedData {
    #[prost(message, repeated, tag = 1)]
    pub(super) event_categories: Vec<InternedName>,
    #[prost(message, repeated, tag = 2)]
    pub(super) event_names: Vec<InternedName>,
    #[prost(message, repeated, tag = 3)]
    pub(super) debug_annotation_names: Vec<InternedName>,
    #[prost(message, repeated, tag = 4)]
    pub(super) source_locations: Vec<SourceLocation>,
}

/// `EventCategory`, `EventName` and `DebugAnnotationName` alike.
#[derive(Message)]
pub(super) struct InternedName {
    #[prost(uint64, tag = 1)]
    pub(super) iid: u64,
    #[prost(string, required, tag = 2)]
    pub(super) name: String,
}

#[derive(Message)]
pub(super) struct SourceLocation {
    #[prost(uint64, tag = 1)]
    pub(super) iid: u64,
    #[prost(string, tag = 2)]
    pub(super) file_name: String,
    #[prost(uint32, optional, tag = 4)]
    pub(super) line_number: Option<u32>,
}

#[derive(Message)]
pub(super) struct TrackDescriptor {
    #[prost(uint64, tag = 1)]
    pub(super) uuid: u64,
    #[prost(string, tag = 2)]
    pub(super) name: String,
    #[prost(message, optional, tag = 3)]
    pub(super) process: Option<ProcessDescriptor>,
    #[prost(message, optional, tag = 4)]
    pub(super) thread: Option<ThreadDescriptor>,
    #[prost(uint64, tag = 5)]
    pub(super) parent_uuid: u64,
    #[prost(message, optional, tag = 8)]
    pub(super) counter: Option<CounterDescriptor>,
}

#[derive(Message)]
pub(super) struct ProcessDescriptor {
    #[prost(uint32, tag = 1)]
    pub(super) pid: u32,
    #[prost(string, tag = 6)]
    pub(super) process_name: String,
}

#[derive(Message)]
pub(super) struct ThreadDescriptor {
    #[prost(uint32, tag = 1)]
    pub(super) pid: u32,
    #[prost(uint32, tag = 2)]
    pub(super) tid: u32,
    #[prost(string, tag = 5)]
    pub(super) thread_name: String,
}

#[derive(Message)]
pub(super) struct CounterDescriptor {
    #[prost(string, tag = 6)]
    pub(super) unit_name: String,
}
