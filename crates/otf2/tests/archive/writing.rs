//! What the writer refuses, when it flushes, and what it leaves on disk.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use proftool_otf2::*;

use crate::{SMALLEST_CHUNK, create, events_of, sample};

const HERE: LocationRef = LocationRef(0);

#[test]
fn writing_the_records_of_libotf2_gives_its_bytes() {
    for name in ["all-records", "planted-imbalance"] {
        let original = Archive::open(sample(name)).unwrap();
        let (folder, mut archive) = create(WriteOptions::new());
        original
            .definition_records()
            .unwrap()
            .for_each(|definition| archive.define(definition.unwrap()).unwrap());
        let (mut events, mut writer) = (original.events(HERE).unwrap(), archive.event_writer(HERE).unwrap());
        while let Some(record) = events.next_event().unwrap() {
            writer.write_with_attributes(record.time, record.event, record.attributes).unwrap();
        }
        writer.finish().unwrap();
        archive.finish().unwrap();
        for file in ["traces.def", "traces/0.evt", "traces/0.def"] {
            assert_eq!(
                fs::read(folder.path().join(file)).unwrap(),
                fs::read(sample(name).join(file)).unwrap(),
                "{name} {file}"
            );
        }
    }
}

#[test]
fn chunk_sizes_are_validated_before_anything_is_made() {
    let folder = tempfile::tempdir().unwrap();
    for size in [0, SMALLEST_CHUNK - 1, (16 << 20) + 1] {
        for options in
            [WriteOptions::new().event_chunk_size(size), WriteOptions::new().definition_chunk_size(size)]
        {
            assert!(matches!(options.create(folder.path().join("a/b.otf2")), Err(Error::ChunkSize { .. })));
        }
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_refused_record_leaves_the_archive_usable() {
    let (folder, mut archive) = create(WriteOptions::new());
    let too_large = |result| matches!(result, Err(Error::RecordTooLarge { .. }));
    let invalid = |result| matches!(result, Err(Error::InvalidRecord { .. }));
    assert!(too_large(archive.string("x".repeat(300_000)).map(drop)));
    assert!(invalid(archive.string("a\0b").map(drop)));
    assert!(invalid(archive.define(Definition::Unknown { kind: 10, bytes: Vec::new() })));
    assert_eq!(archive.string("fine").unwrap(), StringRef(0));
    archive.define_local(HERE, local::MappingTable::default()).unwrap();
    assert!(invalid(archive.define_local(HERE, local::MappingTable::default())));
    archive.define_local(HERE, local::ClockOffset::default()).unwrap();
    assert!(invalid(archive.define_local(HERE, local::ClockOffset::default())));

    let mut writer = archive.event_writer(HERE).unwrap();
    assert!(matches!(archive.event_writer(HERE), Err(Error::DuplicateWriter { .. })));
    writer.write(10, Event::OmpJoin).unwrap();
    assert!(matches!(
        writer.write(9, Event::OmpJoin),
        Err(Error::TimeGoesBackwards { time: 9, previous: 10, .. })
    ));
    assert!(too_large(
        writer.write(50, Event::ProgramBegin { name: StringRef(0), arguments: &[StringRef(256); 100_000] })
    ));
    assert!(invalid(
        writer.write(50, Event::Metric { metric: MetricRef(0), values: &[MetricValue::U64(0); 256] })
    ));
    assert!(invalid(writer.write(50, Event::Unknown { kind: 5, bytes: &[] })));
    assert!(invalid(writer.write_with_attributes(50, Event::OmpJoin, &[(AttributeRef(1), 1u8.into()); 2])));
    writer.write(11, Event::OmpJoin).unwrap();
    assert_eq!(writer.finish().unwrap(), 2);
    archive.finish().unwrap();
    assert_eq!(events_of(&folder), ["10 OmpJoin", "11 OmpJoin"]);
}

#[test]
fn an_unfinished_archive_has_no_anchor() {
    let (folder, mut archive) = create(WriteOptions::new());
    let writer = archive.event_writer(HERE).unwrap();
    assert!(matches!(archive.finish(), Err(Error::UnfinishedWriter { location: HERE })));
    drop(writer);
    assert!(matches!(Archive::open(&folder), Err(Error::Unfinished { .. })));
}

#[test]
fn an_archive_is_replaced_only_when_asked_and_other_files_stay() {
    let (folder, mut archive) = create(WriteOptions::new());
    archive.event_writer(LocationRef(7)).unwrap();
    let path = archive.finish().unwrap();
    fs::write(folder.path().join("traces/notes.txt"), "mine").unwrap();
    assert!(matches!(WriteOptions::new().create(&path), Err(Error::ArchiveExists { .. })));
    assert_eq!(Archive::open(&path).unwrap().locations_on_disk(), [LocationRef(7)]);

    let archive = WriteOptions::new().overwrite(true).create(&path).unwrap();
    assert!(!path.exists());
    archive.finish().unwrap();
    assert_eq!(Archive::open(&path).unwrap().locations_on_disk(), []);
    assert!(folder.path().join("traces/notes.txt").exists());
}

#[test]
fn the_short_way_fills_in_counts_and_the_clock_from_many_threads() {
    let (folder, mut archive) = create(WriteOptions::new());
    archive.define(def::StringDef { id: StringRef(40), text: "taken".into() }).unwrap();
    let (region, process) = (archive.region("work").unwrap(), archive.process("rank").unwrap());
    assert_eq!((archive.region("work").unwrap(), archive.string("work").unwrap()), (region, StringRef(41)));
    let threads = [1, 2, 3].map(|calls| {
        let mut writer = archive.thread("worker", process).unwrap();
        std::thread::spawn(move || (0..calls).try_for_each(|call| writer.enter(10 + call, region)))
    });
    threads.into_iter().for_each(|thread| thread.join().unwrap().unwrap());
    archive.finish().unwrap();

    let definitions = Archive::open(&folder).unwrap().definitions().unwrap();
    assert_eq!(definitions.locations().map(|location| location.event_count).collect::<Vec<_>>(), [1, 2, 3]);
    let clock = definitions.clock().unwrap();
    assert_eq!((clock.ticks_per_second, clock.global_offset, clock.trace_length), (1_000_000_000, 10, 2));
}

struct Switch(Arc<AtomicBool>);

impl FlushHooks for Switch {
    fn before_flush(&self, _: LocationRef) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    fn after_flush(&self, _: LocationRef) -> Option<u64> {
        Some(777)
    }
}

#[test]
fn hooks_hold_back_chunks_up_to_the_limit_and_record_each_flush() {
    let may_flush = Arc::new(AtomicBool::new(false));
    let (folder, mut archive) =
        create(WriteOptions::new().flush_hooks(Switch(may_flush.clone())).buffer_limit(2 * SMALLEST_CHUNK));
    let on_disk = || folder.path().join("traces/0.evt").metadata().map_or(0, |file| file.len());
    let mut writer = archive.event_writer(HERE).unwrap();
    let large = Event::Unknown { kind: 200, bytes: &[0; 200_000] };
    writer.write(1, large).unwrap();
    writer.write(2, large).unwrap();
    assert!(matches!(writer.write(3, large), Err(Error::BufferFull { .. })));
    assert_eq!(on_disk(), 0);

    may_flush.store(true, Ordering::Relaxed);
    writer.write(3, large).unwrap();
    assert_eq!(on_disk(), 2 * SMALLEST_CHUNK);
    // This one leaves no room for the record of the flush that it causes.
    let largest = vec![0; SMALLEST_CHUNK as usize - 18 - 9 - 10 - 2];
    writer.write(4, Event::Unknown { kind: 200, bytes: &largest }).unwrap();
    assert_eq!(writer.finish().unwrap(), 6);
    archive.finish().unwrap();

    let events: Vec<_> =
        events_of(&folder).iter().map(|line| line.split(" { kind").next().unwrap().to_owned()).collect();
    let flush = |time| format!("{time} BufferFlush {{ stop_time: 777 }}");
    assert_eq!(events, ["1 Unknown", "2 Unknown", &flush(3), "3 Unknown", &flush(4), "4 Unknown"]);
}
