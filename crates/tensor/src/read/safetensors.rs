//! safetensors: a length, a JSON index, then the elements.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use super::{Members, checked_count, require};
use crate::tensor::Storage;
use crate::{Cause, Dtype, Tensor};

/// The format's own limit.
const MAX_HEADER: u64 = 100_000_000;

#[derive(Deserialize)]
struct Entry {
    dtype: String,
    shape: Vec<u64>,
    data_offsets: (u64, u64),
}

pub(super) fn open(path: &Arc<Path>, mut file: File, length: u64) -> Result<Members, Cause> {
    let mut size = [0; 8];
    file.read_exact(&mut size)?;
    let size = u64::from_le_bytes(size);
    if size > MAX_HEADER {
        return Err(Cause::malformed(format!(
            "the header claims {size} bytes, and the limit is {MAX_HEADER}"
        )));
    }
    require(length, 8, size)?;
    let mut text = vec![0; size as usize];
    file.read_exact(&mut text)?;
    let invalid = |error| Cause::malformed(format!("invalid safetensors header: {error}"));
    let mut entries: IndexMap<String, Value> = serde_json::from_slice(&text).map_err(invalid)?;
    entries.shift_remove("__metadata__");
    let tensor = |name: &str, entry| {
        let Entry { dtype, shape, data_offsets: (start, end) } =
            Entry::deserialize(entry).map_err(invalid)?;
        let dtype: Dtype = dtype.parse().map_err(Cause::malformed)?;
        let bytes = (checked_count(&shape, dtype.bits())? * dtype.bits()).div_ceil(8);
        if end.checked_sub(start) != Some(bytes) {
            return Err(Cause::malformed(format!(
                "the shape {shape:?} needs {bytes} bytes, but its offsets are {start} and {end}"
            )));
        }
        require(length, 8 + size, end)?;
        let stored = |dtype, shape| Tensor::packed(path, name, dtype, shape, Storage::File, 8 + size + start);
        Ok(match dtype.bits() {
            ..8 => stored(Dtype::UInt8, vec![bytes]).unpacked(dtype, shape),
            _ => stored(dtype, shape),
        })
    };
    Ok(entries
        .iter()
        .map(|(name, entry)| tensor(name, entry).map_err(|cause| cause.in_member(path, name)))
        .collect())
}
