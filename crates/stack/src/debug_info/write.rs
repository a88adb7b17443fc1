use std::hash::Hash;

use indexmap::IndexSet;
use prost::Message;
use rustc_hash::FxBuildHasher;

use super::{GraphDebugInfo, wire};

impl GraphDebugInfo {
    /// The protobuf message in the new form, with each file, frame and trace stored once. Equal
    /// contents give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (mut traces, mut frames, mut files) =
            (IndexSet::default(), IndexSet::default(), IndexSet::default());
        let mut message = wire::GraphDebugInfo::default();
        for (key, trace) in self.iter() {
            message
                .name_to_trace_id
                .push(wire::NamedTraceId { key: key.into(), id: number(&mut traces, trace) });
        }
        for (id, trace) in (0..).zip(traces) {
            let frame_id = trace.iter().map(|frame| number(&mut frames, frame)).collect();
            let trace = wire::StackTrace { file_line_cols: Vec::new(), frame_id };
            message.traces_by_id.push(wire::NumberedTrace { id, trace });
        }
        for (id, frame) in (0..).zip(frames) {
            let frame = wire::FileLineCol {
                file_index: number(&mut files, frame.file()) as i32,
                line: frame.line().try_into().unwrap_or(i32::MAX),
                func: frame.function().into(),
            };
            message.frames_by_id.push(wire::NumberedFrame { id, frame });
        }
        message.files = files.into_iter().map(String::from).collect();
        message.encode_to_vec()
    }
}

/// Numbers distinct values from 0, in the order that they appear.
fn number<T: Eq + Hash>(seen: &mut IndexSet<T, FxBuildHasher>, value: T) -> u64 {
    seen.insert_full(value).0 as u64
}
