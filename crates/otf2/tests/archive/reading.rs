//! Reading what libotf2 wrote, and bytes assembled from the format's description.

use std::fs;
use std::path::Path;

use proftool_otf2::marker::MarkerRecord;
use proftool_otf2::thumbnail::ThumbnailRecord;
use proftool_otf2::*;

use crate::{SMALLEST_CHUNK, create, events_of, sample};

/// A little-endian chunk of `count` events, the first being number `first`.
fn chunk(first: u64, count: u64, records: &[&[u8]]) -> Vec<u8> {
    [&[3, 0x42][..], &first.to_le_bytes(), &(first + count - 1).to_le_bytes(), &records.concat()].concat()
}

fn stamp(time: u64) -> Vec<u8> {
    [&[5][..], &time.to_le_bytes()].concat()
}

/// An archive with one location, whose files are then replaced.
fn with_files(files: &[(&str, Vec<u8>)]) -> tempfile::TempDir {
    let (folder, mut archive) = create(WriteOptions::new());
    archive.define(def::Location { id: LocationRef(0), ..Default::default() }).unwrap();
    archive.finish().unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

const END: &[u8] = &[2, 1];

#[test]
fn every_event_type_has_its_planted_time_and_values() {
    let events = events_of(sample("all-records"));
    assert_eq!(events.len(), 83);
    assert!(
        events
            .iter()
            .zip(1010..)
            .all(|(line, time)| line.starts_with(&format!("{time} ")) && !line.contains("Unknown"))
    );
    for line in [
        "1015 MpiIsend { receiver: 300, comm: CommRef(301), tag: 302, length: 5000000003, request: 5000000004 }",
        "1031 Metric { metric: MetricRef(300), values: [U64(7), F64(1.5)] }",
        "1072 IoSeek { handle: IoHandleRef(300), offset_request: -3, whence: DATA, offset_result: 5000000003 }",
        "1083 ProgramBegin { name: StringRef(300), arguments: [StringRef(0), StringRef(1)] }",
        "1089 MpiProbe { sender: 300, comm: CommRef(301), tag: 302, message: 5000000003 }",
        "1090 MpiMrecv { message: 5000000000, length: 5000000001 }",
        "1091 MpiImrecvRequest { message: 5000000000, request: 5000000001 }",
        "1092 MpiImrecv { request: 5000000000, length: 5000000001 }",
    ] {
        assert!(events.iter().any(|event| event == line), "{line}");
    }
}

#[test]
fn markers_snapshots_and_thumbnails() {
    let archive = Archive::open(sample("planted-snapshots-markers")).unwrap();
    let [MarkerRecord::MarkerDef(kind), MarkerRecord::Marker(marker)] = &archive.markers().unwrap()[..]
    else {
        panic!()
    };
    assert_eq!((&*kind.category.to_string(), kind.severity), ("imbalance", MarkerSeverity::HIGH));
    assert_eq!(
        (marker.time, marker.duration, marker.scope_kind, marker.scope),
        (885_900_000_000, 100_000_000, MarkerScope::LOCATION, 2)
    );

    let thumbnail = archive.thumbnail(0).unwrap();
    assert!(matches!(&thumbnail[0], ThumbnailRecord::Header(header) if header.sample_count == 4096));
    assert_eq!(thumbnail.len() - 1, 4097);

    let mut records = 0;
    for location in (0..4).map(LocationRef) {
        let mut snapshots = archive.snapshots(location).unwrap().unwrap();
        while let Some(record) = snapshots.next_record().unwrap() {
            assert!(!matches!(record.snapshot, Snapshot::Unknown { .. }));
            records += 1;
        }
    }
    assert_eq!(records, 72);
}

#[test]
fn unknown_records_and_appended_fields_are_skipped_and_copied() {
    let events = chunk(1, 3, &[&stamp(7), &[200, 3, 9, 8, 7], &[87, 4, 1, 5, 0xAA, 0xBB], &[12, 1, 6], END]);
    let location = [14, 8, 0, 0xFF, 1, 1, 3, 0xFF, 0xCC, 0xDD];
    let definitions = chunk(1, 0, &[&[99, 2, 1, 2], &location, END]);
    let folder = with_files(&[("traces/0.evt", events.clone()), ("traces.def", definitions.clone())]);
    let expected = [
        "7 Unknown { kind: 200, bytes: [9, 8, 7] }",
        "7 CommCreate { comm: CommRef(5) }",
        "7 Enter { region: RegionRef(6) }",
    ];
    assert_eq!(events_of(&folder), expected);
    let archive = Archive::open(&folder).unwrap();
    assert_eq!(archive.definitions().unwrap().all()[0], Definition::Unknown { kind: 99, bytes: vec![1, 2] });

    archive.copy_to(folder.path().join("copy/new.otf2"), &CopyOptions::default(), &|_, _| {}).unwrap();
    let copied = |file: &str| fs::read(folder.path().join("copy").join(file)).unwrap();
    assert_eq!((copied("new/0.evt"), copied("new.def")), (events, definitions));
}

#[test]
fn definitions_from_before_a_field_existed_get_its_fallback() {
    let region = [15, 10, 1, 4, 1, 9, 0xFF, 14, 0xFF, 1, 20, 0];
    let group = [18, 7, 0, 0xFF, 6, 1, 1, 1, 8];
    let property = [29, 4, 0, 0, 1, 3];
    let folder = with_files(&[("traces.def", chunk(1, 0, &[&region, &group, &property, END]))]);
    let definitions = Archive::open(&folder).unwrap().definitions().unwrap();
    let [Definition::Region(region), Definition::Group(group), Definition::LocationProperty(property)] =
        definitions.all()
    else {
        panic!()
    };
    assert_eq!(
        (region.canonical_name, region.role, region.paradigm),
        (StringRef(9), RegionRole::BARRIER, Paradigm::OPENMP)
    );
    assert_eq!(
        (group.group_type, group.paradigm, &*group.members),
        (GroupType::COMM_LOCATIONS, Paradigm::MPI, &[8][..])
    );
    assert_eq!(property.value, Value::String(StringRef(3)));
}

#[test]
fn clock_offsets_extend_past_both_ends_and_round_to_even() {
    let (folder, mut archive) = create(WriteOptions::new());
    for (time, offset) in [(100, 0), (104, 2), (200, -94)] {
        archive
            .define_local(LocationRef(0), local::ClockOffset { time, offset, standard_deviation: 0.0 })
            .unwrap();
    }
    let mut writer = archive.event_writer(LocationRef(0)).unwrap();
    for time in [97, 101, 103, 104, 105, 300] {
        writer.write(time, Event::OmpJoin).unwrap();
    }
    drop(writer);
    archive.finish().unwrap();
    assert_eq!(events_of(&folder), [95, 101, 105, 106, 106, 106].map(|time| format!("{time} OmpJoin")));
}

#[test]
fn reading_goes_on_after_a_bad_record_and_after_a_bad_chunk() {
    let huge_list = [83, 6, 0, 4, 0xFF, 0xFF, 0xFF, 0x7F];
    let huge_length = [&[87, 0xFF][..], &[0xFF; 8]].concat();
    let mut bytes = chunk(1, 4, &[&stamp(1), &huge_list, &[25, 0], &huge_length, &[25, 0]]);
    bytes.resize(SMALLEST_CHUNK as usize, 0);
    bytes.extend(chunk(5, 1, &[&stamp(2), &[22, 0], END]));
    let events = events_of(with_files(&[("traces/0.evt", bytes)]).path());
    assert!(events[0].ends_with(
        "0.evt: byte 27: record of type 83: a list claims more entries than the record has bytes"
    ));
    assert!(events[2].ends_with("0.evt: byte 37: a record runs past the end of its chunk"));
    assert_eq!(
        [&events[1], &events[3], &events.len().to_string()],
        ["1 OmpJoin", "2 MpiCollectiveBegin", "4"]
    );
}

#[test]
fn a_merge_orders_by_time_then_location_and_survives_a_missing_file() {
    let (folder, mut archive) = create(WriteOptions::new());
    // More locations than are kept open, with times that tie.
    let mut expected = Vec::new();
    for location in (0..100).map(|index| LocationRef(index << 32)) {
        let mut writer = archive.event_writer(location).unwrap();
        for time in (0..(location.0 >> 32) % 7).map(|step| step * (location.0 % 5)) {
            writer.write(time, Event::OmpJoin).unwrap();
            expected.push((time, location));
        }
    }
    archive.finish().unwrap();
    expected.sort();

    let archive = Archive::open(Path::new(folder.path())).unwrap();
    let mut events =
        archive.merged_events(archive.locations_on_disk().into_iter().rev().chain([LocationRef(1)]));
    assert!(events.next_event().unwrap_err().is_not_found());
    let merged =
        std::iter::from_fn(|| events.next_event().unwrap().map(|record| (record.time, record.location)));
    assert_eq!(merged.collect::<Vec<_>>(), expected);
}
