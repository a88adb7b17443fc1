//! The fields of Perfetto's messages that are written, under their names in its schema.

use prost::Message;

pub(super) const SLICE_BEGIN: i32 = 1;
pub(super) const SLICE_END: i32 = 2;
pub(super) const INSTANT: i32 = 3;
pub(super) const COUNTER: i32 = 4;

pub(super) const SEQ_INCREMENTAL_STATE_CLEARED: u32 = 1;
pub(super) const SEQ_NEEDS_INCREMENTAL_STATE: u32 = 2;

#[derive(Message)]
pub(super) struct TracePacket {
    #[prost(uint64, optional, tag = 8)]
    pub(super) timestamp: Option<u64>,
    #[prost(uint32, tag = 10)]
    pub(super) trusted_packet_sequence_id: u32,
    #[prost(message, optional, boxed, tag = 11)]
    pub(super) track_event: Option<Box<TrackEvent>>,
    #[prost(message, optional, boxed, tag = 12)]
    pub(super) interned_data: Option<Box<InternedData>>,
    #[prost(uint32, tag = 13)]
    pub(super) sequence_flags: u32,
    #[prost(message, optional, boxed, tag = 60)]
    pub(super) track_descriptor: Option<Box<TrackDescriptor>>,
}

#[derive(Message)]
pub(super) struct TrackEvent {
    /// The schema has a list, of which this is the one entry.
    #[prost(uint64, tag = 3)]
    pub(super) category_iid: u64,
    #[prost(message, repeated, tag = 4)]
    pub(super) debug_annotations: Vec<DebugAnnotation>,
    #[prost(int32, tag = 9)]
    pub(super) r#type: i32,
    #[prost(uint64, tag = 10)]
    pub(super) name_iid: u64,
    #[prost(uint64, tag = 11)]
    pub(super) track_uuid: u64,
    #[prost(uint64, tag = 34)]
    pub(super) source_location_iid: u64,
    #[prost(double, optional, tag = 44)]
    pub(super) double_counter_value: Option<f64>,
    #[prost(fixed64, repeated, packed = false, tag = 47)]
    pub(super) flow_ids: Vec<u64>,
    #[prost(fixed64, repeated, packed = false, tag = 48)]
    pub(super) terminating_flow_ids: Vec<u64>,
}

#[derive(Message)]
pub(super) struct DebugAnnotation {
    #[prost(uint64, tag = 1)]
    pub(super) name_iid: u64,
    #[prost(int64, optional, tag = 4)]
    pub(super) int_value: Option<i64>,
    #[prost(double, optional, tag = 5)]
    pub(super) double_value: Option<f64>,
    #[prost(string, optional, tag = 6)]
    pub(super) string_value: Option<String>,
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
