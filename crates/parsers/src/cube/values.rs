//! The values of one metric, from its index and its data.

use std::io::{self, BufRead, Read};

use byteorder::{BigEndian, ByteOrder, LittleEndian, ReadBytesExt};
use flate2::bufread::ZlibDecoder;

use super::anchor::{Anchor, Call, Metric};
use super::archive::Archive;

const INDEX_MAGIC: &[u8] = b"CUBEX.INDEX";
const DATA_MAGIC: &[u8] = b"CUBEX.DATA";
/// The kind of index that has a row for every call path, and so lists none.
const DENSE: u8 = 0;

/// For each call, its exclusive value on each location. A row that is all zeros may be empty.
#[derive(Default)]
pub(super) struct Values(Vec<Vec<f64>>);

impl Values {
    pub(super) fn read(archive: &Archive, anchor: &Anchor, metric: &Metric) -> io::Result<Self> {
        let mut index = Vec::new();
        let Some(mut member) = archive.member(&format!("{}.index", metric.id))? else {
            return Ok(Self::default());
        };
        member.read_to_end(&mut index)?;
        let data = archive.member(&format!("{}.data", metric.id))?.ok_or(malformed("its data is missing"))?;
        let mut values = match index.strip_prefix(INDEX_MAGIC).and_then(<[u8]>::split_first_chunk) {
            Some(([1, 0, 0, 0], index)) => read_rows::<LittleEndian>(index, data, anchor, metric)?,
            Some(([0, 0, 0, 1], index)) => read_rows::<BigEndian>(index, data, anchor, metric)?,
            _ => return Err(malformed("its index is not one")),
        };
        if metric.kind == "INCLUSIVE" {
            values.subtract_callees(&anchor.calls);
        }
        Ok(values)
    }

    #[inline]
    pub(super) fn get(&self, call: usize, location: usize) -> f64 {
        self.0.get(call).and_then(|row| row.get(location)).copied().unwrap_or(0.0)
    }

    /// The calls that have a row.
    pub(super) fn rows(&self) -> impl Iterator<Item = (usize, &[f64])> {
        self.0.iter().map(Vec::as_slice).enumerate()
    }

    /// A call comes before its callees, so its own row is still inclusive when it is taken from its caller's.
    fn subtract_callees(&mut self, calls: &[Call]) {
        for (at, call) in calls.iter().enumerate() {
            if let Some(Ok([caller, own])) = call.caller.map(|caller| self.0.get_disjoint_mut([caller, at])) {
                caller.iter_mut().zip(own).for_each(|(caller, own)| *caller -= *own);
            }
        }
    }
}

fn malformed(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into())
}

fn read_rows<E: ByteOrder>(
    mut index: &[u8],
    mut data: impl BufRead,
    anchor: &Anchor,
    metric: &Metric,
) -> io::Result<Values> {
    let walk = match metric.kind.as_str() {
        "INCLUSIVE" => inclusive_walk(&anchor.calls),
        "EXCLUSIVE" | "" => Vec::from_iter(0..anchor.calls.len()),
        other => return Err(malformed(format!("it is of the kind {other}"))),
    };
    let (_version, kind) = (index.read_u16::<E>()?, index.read_u8()?);
    let calls = if kind == DENSE { walk } else { listed_calls::<E>(index, &walk)? };
    let (size, decode) = decoder::<E>(&metric.value_type)
        .ok_or_else(|| malformed(format!("its values are of the type {}", metric.value_type)))?;
    let packed_sizes = read_data_header::<E>(&mut data, calls.len())?;

    let (mut rows, mut bytes) =
        (vec![Vec::new(); anchor.calls.len()], vec![0; size * anchor.locations.len()]);
    for (row, call) in calls.into_iter().enumerate() {
        match packed_sizes.as_ref().map(|sizes| sizes[row]) {
            None => data.read_exact(&mut bytes)?,
            Some(0) => continue,
            Some(packed_size) => {
                let mut packed = data.by_ref().take(packed_size);
                ZlibDecoder::new(&mut packed).read_exact(&mut bytes)?;
                io::copy(&mut packed, &mut io::sink())?;
            }
        }
        rows[call] = bytes.chunks_exact(size).map(decode).collect();
    }
    Ok(Values(rows))
}

fn listed_calls<E: ByteOrder>(mut index: &[u8], walk: &[usize]) -> io::Result<Vec<usize>> {
    let count = index.read_u32::<E>()?;
    let call = |_| {
        let position = index.read_u32::<E>()?;
        let call = walk.get(position as usize).copied();
        call.ok_or_else(|| malformed(format!("its index has call path {position}, of {}", walk.len())))
    };
    (0..count).map(call).collect()
}

/// The packed size of each row, if the data is compressed.
fn read_data_header<E: ByteOrder>(data: &mut impl BufRead, rows: usize) -> io::Result<Option<Vec<u64>>> {
    let is_packed = data.fill_buf()?.starts_with(b"Z");
    data.consume(is_packed.into());
    let mut magic = [0; DATA_MAGIC.len()];
    data.read_exact(&mut magic)?;
    if magic != DATA_MAGIC || (is_packed && data.read_u64::<E>()? != rows as u64) {
        return Err(malformed("its data does not fit its index"));
    }
    let packed_size = |_| {
        let mut offsets_and_size = [0; 3];
        data.read_u64_into::<E>(&mut offsets_and_size).map(|()| offsets_and_size[2])
    };
    is_packed.then(|| (0..rows).map(packed_size).collect()).transpose()
}

/// The order of an inclusive metric's rows: all callees of a call, and only then theirs, the first callee's first.
fn inclusive_walk(calls: &[Call]) -> Vec<usize> {
    let mut callees = vec![Vec::new(); calls.len()];
    for (at, call) in calls.iter().enumerate() {
        call.caller.into_iter().for_each(|caller| callees[caller].push(at));
    }
    // The calls are listed depth first, which is the order in which they get their turn.
    let turn = |(at, call): (usize, &Call)| {
        call.caller.is_none().then_some(at).into_iter().chain(callees[at].clone())
    };
    calls.iter().enumerate().flat_map(turn).collect()
}

type Decode = fn(&[u8]) -> f64;

/// The bytes of a value, and how to read it.
fn decoder<E: ByteOrder>(value_type: &str) -> Option<(usize, Decode)> {
    Some(match value_type {
        "DOUBLE" | "FLOAT" => (8, E::read_f64),
        // A counter can wrap below zero, and no real count reaches 2^63.
        "UINT64" | "INT64" | "INTEGER" | "UNSIGNED INTEGER" | "SIGNED INTEGER" => {
            (8, |bytes| E::read_i64(bytes) as f64)
        }
        "UINT32" => (4, |bytes| E::read_u32(bytes).into()),
        "INT32" => (4, |bytes| E::read_i32(bytes).into()),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_inclusive_walk_is_not_breadth_first() {
        // R calls A and B, A calls C, C calls D, and B calls E.
        let (names, callers) = (b"RACDBE", [None, Some(0), Some(1), Some(2), Some(0), Some(4)]);
        let walk = inclusive_walk(&callers.map(|caller| Call { region: 0, caller }));
        assert_eq!(Vec::from_iter(walk.into_iter().map(|at| names[at])), b"RABCDE");
    }
}
