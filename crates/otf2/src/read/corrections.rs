//! Applies a location's mapping tables and clock offsets to its events.

use super::stream::Stream;
use crate::local::{ClockOffset, LocalDefinition};
use crate::{IdMap, MappingType, Result};

const MAPPING_TYPES: usize = MappingType::LOCATION_GROUP.0 as usize + 1;

#[derive(Debug, Default)]
pub(crate) struct Corrections {
    mappings: [Mapping; MAPPING_TYPES],
    /// One for each pair of neighbouring clock offsets.
    segments: Vec<Segment>,
}

impl Corrections {
    pub(crate) fn none() -> &'static Self {
        static NONE: Corrections = Corrections {
            mappings: [const { Mapping { dense: Vec::new(), sparse: Vec::new() } }; MAPPING_TYPES],
            segments: Vec::new(),
        };
        &NONE
    }

    /// Reads a file of local definitions, keeping what comes before an error.
    pub(crate) fn load(&mut self, mut stream: Stream) -> Result<()> {
        let mut is_mapped = [false; 256];
        let mut previous: Option<ClockOffset> = None;
        while let Some((definition, frame)) = stream.next_record()? {
            match definition {
                LocalDefinition::MappingTable(table) => {
                    let index = usize::from(table.mapping_type.0);
                    if std::mem::replace(&mut is_mapped[index], true) {
                        let cause = format!("a second mapping table for {}", table.mapping_type);
                        return Err(stream.bad_record(frame, cause));
                    }
                    if let Some(mapping) = self.mappings.get_mut(index) {
                        *mapping = table.map.into();
                    }
                }
                LocalDefinition::ClockOffset(next) => {
                    if let Some(previous) = previous.replace(next.clone()) {
                        if next.time <= previous.time {
                            return Err(stream.bad_record(frame, "clock offsets are not in time order"));
                        }
                        self.segments.push(Segment::between(&previous, &next));
                    }
                }
                LocalDefinition::Unknown { .. } => {}
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn map(&self, mapping_type: MappingType, id: u64) -> u64 {
        let mapping = &self.mappings[usize::from(mapping_type.0)];
        match usize::try_from(id).ok().and_then(|index| mapping.dense.get(index)) {
            Some(&global) => global,
            None if mapping.sparse.is_empty() => id,
            None => mapping.search(id),
        }
    }

    #[inline(always)]
    pub(crate) fn time(&self, raw: u64) -> u64 {
        match self.segments.as_slice() {
            [] => raw,
            [only] => only.correct(raw),
            [earlier @ .., last] => {
                let index = earlier.partition_point(|segment| segment.end < raw);
                earlier.get(index).unwrap_or(last).correct(raw)
            }
        }
    }
}

#[derive(Debug, Default)]
struct Mapping {
    dense: Vec<u64>,
    /// Sorted by local id.
    sparse: Vec<(u64, u64)>,
}

impl Mapping {
    fn search(&self, id: u64) -> u64 {
        let found = self.sparse.binary_search_by_key(&id, |&(local, _)| local);
        found.map_or(id, |index| self.sparse[index].1)
    }
}

impl From<IdMap> for Mapping {
    fn from(map: IdMap) -> Self {
        let mut sparse = match map {
            IdMap::Dense(dense) => return Self { dense, sparse: Vec::new() },
            IdMap::Sparse(sparse) => sparse,
        };
        sparse.sort_by_key(|&(local, _)| local);
        // Most sparse tables have small ids, and indexing beats a search on every event.
        let size = sparse.last().map_or(0, |&(local, _)| local.saturating_add(1));
        if size > 8 * sparse.len() as u64 + 512 {
            return Self { dense: Vec::new(), sparse };
        }
        let mut dense: Vec<u64> = (0..size).collect();
        for (local, global) in sparse {
            dense[local as usize] = global;
        }
        Self { dense, sparse: Vec::new() }
    }
}

/// The line through two clock offsets.
#[derive(Debug)]
struct Segment {
    start: u64,
    end: u64,
    offset: i64,
    slope: f64,
}

impl Segment {
    fn between(first: &ClockOffset, second: &ClockOffset) -> Self {
        let slope = second.offset.wrapping_sub(first.offset) as f64 / (second.time - first.time) as f64;
        Self { start: first.time, end: second.time, offset: first.offset, slope }
    }

    /// The order of these operations decides the last tick, and is libotf2's.
    #[inline(always)]
    fn correct(&self, raw: u64) -> u64 {
        let drift = self.slope * raw.wrapping_sub(self.start) as i64 as f64;
        raw.wrapping_add_signed(self.offset.wrapping_add(round_ties_even(drift)))
    }
}

/// `f64::round_ties_even` is a library call on baseline x86-64. Adding 1.5 × 2^52 makes the
/// hardware round instead, and leaves the integer in the low bits.
#[inline(always)]
fn round_ties_even(value: f64) -> i64 {
    const SHIFTER: f64 = (3u64 << 51) as f64;
    if value.abs() < (1u64 << 51) as f64 {
        (value + SHIFTER).to_bits() as i64 - SHIFTER.to_bits() as i64
    } else {
        value.round_ties_even() as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_agrees_with_the_standard_library() {
        for value in [0.0, 0.5, 1.5, 2.5, 2.500001, 1e15 + 0.5, 2.25e15, 4.6e15, 1e19, f64::NAN] {
            for value in [value, -value] {
                assert_eq!(round_ties_even(value), value.round_ties_even() as i64, "{value}");
            }
        }
    }
}
