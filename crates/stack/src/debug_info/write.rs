use std::hash::Hash;

use prost::Message;
use rustc_hash::FxHashMap;

use super::{GraphDebugInfo, wire};

impl GraphDebugInfo {
    /// The protobuf message in the new form, with each file, frame and trace stored once. Equal
    /// contents give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (mut traces, mut frames, mut files) = (Numbering::new(), Numbering::new(), Numbering::new());
        let mut message = wire::GraphDebugInfo::default();
        for (key, trace) in self.iter() {
            message.name_to_trace_id.push(wire::NamedTraceId { key: key.into(), id: traces.id(trace) });
        }
        for (id, trace) in (0..).zip(traces.values) {
            let frame_id = trace.iter().map(|frame| frames.id(frame)).collect();
            let trace = wire::StackTrace { file_line_cols: Vec::new(), frame_id };
            message.traces_by_id.push(wire::NumberedTrace { id, trace });
        }
        for (id, frame) in (0..).zip(frames.values) {
            let frame = wire::FileLineCol {
                file_index: files.id(frame.file()) as i32,
                line: frame.line().try_into().unwrap_or(i32::MAX),
                func: frame.function().into(),
            };
            message.frames_by_id.push(wire::NumberedFrame { id, frame });
        }
        message.files = files.values.into_iter().map(String::from).collect();
        message.encode_to_vec()
    }
}

/// Numbers distinct values from 0, in the order that they appear.
struct Numbering<T> {
    ids: FxHashMap<T, u64>,
    values: Vec<T>,
}

impl<T: Copy + Eq + Hash> Numbering<T> {
    fn new() -> Self {
        Self { ids: FxHashMap::default(), values: Vec::new() }
    }

    fn id(&mut self, value: T) -> u64 {
        *self.ids.entry(value).or_insert_with(|| {
            self.values.push(value);
            self.values.len() as u64 - 1
        })
    }
}
