//! The protobuf messages. Maps are spelt as the lists of entries that they are on the wire, so that
//! they are written in a fixed order. `required` makes prost write a zero, as TensorFlow does.

use prost::Message;

#[derive(Message)]
pub(super) struct GraphDebugInfo {
    #[prost(string, repeated, tag = "1")]
    pub(super) files: Vec<String>,
    /// The old form.
    #[prost(message, repeated, tag = "2")]
    pub(super) traces: Vec<NamedTrace>,
    #[prost(message, repeated, tag = "4")]
    pub(super) frames_by_id: Vec<NumberedFrame>,
    #[prost(message, repeated, tag = "5")]
    pub(super) name_to_trace_id: Vec<NamedTraceId>,
    #[prost(message, repeated, tag = "6")]
    pub(super) traces_by_id: Vec<NumberedTrace>,
}

#[derive(Message)]
pub(super) struct StackTrace {
    /// The old form, innermost first.
    #[prost(message, repeated, tag = "1")]
    pub(super) file_line_cols: Vec<FileLineCol>,
    /// Outermost first.
    #[prost(fixed64, repeated, tag = "2")]
    pub(super) frame_id: Vec<u64>,
}

#[derive(Message)]
pub(super) struct FileLineCol {
    #[prost(int32, required, tag = "1")]
    pub(super) file_index: i32,
    #[prost(int32, required, tag = "2")]
    pub(super) line: i32,
    #[prost(string, required, tag = "4")]
    pub(super) func: String,
}

#[derive(Message)]
pub(super) struct NamedTrace {
    #[prost(string, required, tag = "1")]
    pub(super) key: String,
    #[prost(message, optional, tag = "2")]
    pub(super) trace: Option<StackTrace>,
}

#[derive(Message)]
pub(super) struct NumberedFrame {
    #[prost(fixed64, required, tag = "1")]
    pub(super) id: u64,
    #[prost(message, required, tag = "2")]
    pub(super) frame: FileLineCol,
}

#[derive(Message)]
pub(super) struct NamedTraceId {
    #[prost(string, required, tag = "1")]
    pub(super) key: String,
    #[prost(fixed64, required, tag = "2")]
    pub(super) id: u64,
}

#[derive(Message)]
pub(super) struct NumberedTrace {
    #[prost(fixed64, required, tag = "1")]
    pub(super) id: u64,
    #[prost(message, required, tag = "2")]
    pub(super) trace: StackTrace,
}
