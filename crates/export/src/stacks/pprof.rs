//! pprof's protobuf: a sample for each call path, with its calls and its exclusive time.

use std::collections::BTreeSet;
use std::io::{self, Write};

use proftool_trace::{Definitions, RegionId};
use prost::Message;

use super::Frame;

/// The start of the string table. The first must be empty.
const STRINGS: [&str; 6] = ["", "calls", "count", "time", "nanoseconds", "trace"];
const MAPPING: u64 = 1;

/// Messages that follow each other are one message, so the profile is written in pieces.
pub(crate) fn write(frames: &[Frame], definitions: &Definitions, out: &mut dyn Write) -> io::Result<()> {
    let id = |region: RegionId| region.index() as u64 + 1;
    let mut profile = Profile {
        sample_type: vec![ValueType { r#type: 1, unit: 2 }, ValueType { r#type: 3, unit: 4 }],
        mapping: vec![Mapping { id: MAPPING, filename: 5, has_functions: true, has_filenames: true }],
        string_table: STRINGS.map(String::from).into(),
        ..Default::default()
    };
    for used in BTreeSet::from_iter(frames.iter().map(|frame| frame.region)) {
        let (id, region) = (id(used), &definitions[used]);
        let mut string = |text: &String| {
            profile.string_table.push(text.clone());
            profile.string_table.len() as u64 - 1
        };
        let (name, filename) = (string(&region.name), region.file.as_ref().map_or(0, string));
        let line = region.line.unwrap_or(0).into();
        profile.function.push(Function { id, name, filename, start_line: line });
        profile.location.push(Location {
            id,
            mapping_id: MAPPING,
            line: vec![Line { function_id: id, line }],
        });
    }
    out.write_all(&profile.encode_to_vec())?;

    let mut stack = Vec::new();
    for frame in frames {
        stack.truncate(frame.depth);
        stack.push(id(frame.region));
        let location_id = stack.iter().rev().copied().collect();
        let value =
            [frame.times.calls, frame.times.exclusive_ns].map(|value| value.min(i64::MAX as u64)).into();
        let piece = Profile { sample: vec![Sample { location_id, value }], ..Default::default() };
        out.write_all(&piece.encode_to_vec())?;
    }
    Ok(())
}

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = 1)]
    sample_type: Vec<ValueType>,
    #[prost(message, repeated, tag = 2)]
    sample: Vec<Sample>,
    #[prost(message, repeated, tag = 3)]
    mapping: Vec<Mapping>,
    #[prost(message, repeated, tag = 4)]
    location: Vec<Location>,
    #[prost(message, repeated, tag = 5)]
    function: Vec<Function>,
    #[prost(string, repeated, tag = 6)]
    string_table: Vec<String>,
}

#[derive(Message)]
struct ValueType {
    #[prost(uint64, tag = 1)]
    r#type: u64,
    #[prost(uint64, tag = 2)]
    unit: u64,
}

#[derive(Message)]
struct Sample {
    /// The innermost first.
    #[prost(uint64, repeated, tag = 1)]
    location_id: Vec<u64>,
    #[prost(uint64, repeated, tag = 2)]
    value: Vec<u64>,
}

/// Says that the names are final, so that pprof looks for no binary.
#[derive(Message)]
struct Mapping {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(uint64, tag = 5)]
    filename: u64,
    #[prost(bool, tag = 7)]
    has_functions: bool,
    #[prost(bool, tag = 8)]
    has_filenames: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(uint64, tag = 2)]
    mapping_id: u64,
    #[prost(message, repeated, tag = 4)]
    line: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = 1)]
    function_id: u64,
    #[prost(uint64, tag = 2)]
    line: u64,
}

/// With no `system_name`, pprof leaves the name as it is.
#[derive(Message)]
struct Function {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(uint64, tag = 2)]
    name: u64,
    #[prost(uint64, tag = 4)]
    filename: u64,
    #[prost(uint64, tag = 5)]
    start_line: u64,
}
