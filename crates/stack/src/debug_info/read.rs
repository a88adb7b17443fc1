use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use prost::Message;

use super::{Damage, DamageKind, DecodeError, GraphDebugInfo, OpenError, wire};
use crate::{Frame, StackTrace};

/// Far above the few megabytes of the largest graphs.
const MAX_FILE_BYTES: u64 = 512 << 20;
const SAVED_MODEL_GRAPHS: [&str; 2] = ["saved_model.pb", "saved_model.pbtxt"];

impl GraphDebugInfo {
    /// Loads a file of at most 512 MiB, or the one in a SavedModel's folder.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, OpenError> {
        let path = locate(path.as_ref())?;
        let bytes = read_limited(&path)?;
        Self::from_bytes(&bytes).map_err(|cause| {
            match SAVED_MODEL_GRAPHS.iter().any(|name| path.ends_with(name)) {
                true => OpenError::SavedModelGraph { path },
                false => OpenError::Decode { path, cause },
            }
        })
    }

    /// Loads a message in the old form, the new form or both. No bytes at all are the message of an
    /// empty builder; anything else must hold a trace.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        let mut rest = bytes;
        let message = wire::GraphDebugInfo::decode(&mut rest).map_err(|error| {
            let cause = error.to_string().replace("failed to decode Protobuf message: ", "");
            DecodeError::Malformed { offset: bytes.len() - rest.len(), cause }
        })?;
        let info = link(message);
        if info.is_empty() && !bytes.is_empty() { Err(DecodeError::NoTraces) } else { Ok(info) }
    }
}

fn locate(path: &Path) -> Result<PathBuf, OpenError> {
    if !path.is_dir() {
        return Ok(path.into());
    }
    let candidates = [path.join("debug"), path.into()].map(|folder| folder.join("saved_model_debug_info.pb"));
    // A file that cannot be examined is chosen, so that opening it tells why.
    candidates.into_iter().find(|file| file.try_exists().unwrap_or(true)).ok_or_else(|| {
        match SAVED_MODEL_GRAPHS.iter().any(|name| path.join(name).exists()) {
            true => OpenError::NoDebugInfo { path: path.into() },
            false => OpenError::NotASavedModel { path: path.into() },
        }
    })
}

fn read_limited(path: &Path) -> Result<Vec<u8>, OpenError> {
    let io_error = |cause| OpenError::Io { path: path.into(), cause };
    let file = proftool_input::stream(path).map_err(io_error)?;
    let mut bytes = Vec::new();
    // A pipe has no length to check beforehand.
    let fits = path.metadata().map_err(io_error)?.len() <= MAX_FILE_BYTES
        && file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(io_error)? as u64 <= MAX_FILE_BYTES;
    if fits { Ok(bytes) } else { Err(OpenError::TooLarge { path: path.into(), limit: MAX_FILE_BYTES }) }
}

/// Follows the ids of a message. Keys that share a trace in the file share it in memory.
fn link(message: wire::GraphDebugInfo) -> GraphDebugInfo {
    let files = message.files.into_iter().map(Arc::from).collect();
    let mut linker = Linker { files, frames: HashMap::new(), damage: Vec::new() };
    for entry in message.frames_by_id {
        let frame = linker.frame(entry.frame);
        linker.frames.insert(entry.id, frame);
    }
    let by_id: HashMap<_, _> =
        message.traces_by_id.into_iter().map(|entry| (entry.id, linker.trace(entry.trace))).collect();

    let new = message.name_to_trace_id.into_iter().map(|entry| (entry.key, by_id.get(&entry.id).cloned()));
    let old =
        message.traces.into_iter().map(|entry| (entry.key, entry.trace.map(|trace| linker.trace(trace))));
    let old: Vec<_> = old.collect();
    let mut traces = BTreeMap::new();
    // The old form comes last because it wins, as in TensorFlow.
    for (key, trace) in new.chain(old) {
        match trace {
            Some(trace) => drop(traces.insert(key.into(), trace)),
            None => linker.note(DamageKind::MissingTrace, key),
        }
    }
    GraphDebugInfo { traces: Arc::new(traces), damage: linker.damage }
}

struct Linker {
    files: Vec<Arc<str>>,
    frames: HashMap<u64, Frame>,
    damage: Vec<Damage>,
}

impl Linker {
    fn frame(&mut self, frame: wire::FileLineCol) -> Frame {
        let listed = usize::try_from(frame.file_index).ok().and_then(|index| self.files.get(index)).cloned();
        let file = listed.unwrap_or_else(|| {
            self.note(DamageKind::MissingFile, frame.file_index);
            "<UNKNOWN_FILE_NAME>".into()
        });
        Frame::new(file, frame.line.try_into().unwrap_or(0), frame.func)
    }

    fn trace(&mut self, trace: wire::StackTrace) -> StackTrace {
        if !trace.file_line_cols.is_empty() {
            return trace.file_line_cols.into_iter().rev().map(|frame| self.frame(frame)).collect();
        }
        let mut frames = Vec::with_capacity(trace.frame_id.len());
        for id in trace.frame_id {
            match self.frames.get(&id) {
                Some(frame) => frames.push(frame.clone()),
                None => self.note(DamageKind::MissingFrame, id),
            }
        }
        frames.into()
    }

    fn note(&mut self, kind: DamageKind, reference: impl ToString) {
        match self.damage.iter_mut().find(|damage| damage.kind == kind) {
            Some(damage) => damage.count += 1,
            None => self.damage.push(Damage { kind, count: 1, first: reference.to_string() }),
        }
    }
}
