//! OTF2, against `otf2-print` and `otf2-marker` 3.0.2 and the Python package 3.2.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use proftool_otf2::*;
use proftool_tests::listing::{assert_same_listing, event_lines, otf2_print};
use proftool_tests::{assert_contains, assert_same_text, data, proftool, run, scratch_copy};

const EVERYTHING: &[&str] = &["-A", "-M", "-C"];

fn python(action: &str, arguments: &[&OsStr]) -> String {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("interop/peer.py");
    let result = run(Command::new("python3").arg(script).arg(action).args(arguments));
    assert_eq!(result.stderr, "");
    result.success()
}

/// An archive in which libotf2 3.2 wrote every record type, mapping tables and clock offsets.
fn written_by_peer(folder: &Path, seed: &str) -> PathBuf {
    python("write", &[folder.join("peer").as_ref(), seed.as_ref()]);
    folder.join("peer/traces.otf2")
}

/// Decodes every record and encodes it again. Events come out with their corrections applied.
fn rewrite(original: &Path, options: WriteOptions, path: &Path) -> PathBuf {
    let original = Archive::open(original).unwrap();
    let definitions = original.definitions().unwrap();
    let mut archive = options.event_chunk_size(256 << 10).create(path).unwrap();
    definitions.all().iter().for_each(|definition| archive.define(definition.clone()).unwrap());
    for location in definitions.locations() {
        let (mut events, mut writer) =
            (original.events(location.id).unwrap(), archive.event_writer(location.id).unwrap());
        while let Some(record) = events.next_event().unwrap() {
            assert!(!matches!(record.event, Event::Unknown { .. }));
            writer.write_with_attributes(record.time, record.event, record.attributes).unwrap();
        }
    }
    archive.finish().unwrap()
}

#[test]
fn we_list_every_record_type_as_otf2_print_does() {
    let folder = tempfile::tempdir().unwrap();
    let anchor = written_by_peer(folder.path(), "1");
    let flag_sets: [&[&str]; 8] = [
        &[],
        EVERYTHING,
        &["-G"],
        &["-I"],
        &["-M"],
        &["-C"],
        &["--silent"],
        &["-L", "2", "--time", "20000", "30000"],
    ];
    for flags in flag_sets {
        assert_same_listing(flags, &anchor);
    }
    assert_same_listing(&["-A"], &data("otf2/planted-snapshots-markers/traces.otf2"));
    assert_same_listing(&["--timestamps=offset"], &data("otf2/planted-imbalance/traces.otf2"));
}

#[test]
fn both_peers_read_every_record_type_that_we_write_in_either_byte_order() {
    let folder = tempfile::tempdir().unwrap();
    let original = written_by_peer(folder.path(), "2");
    let dump = python("dump", &[original.as_ref()]);
    let types: std::collections::BTreeSet<_> =
        dump.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(types.len(), 83 + 38, "every event and definition type");
    for order in [ByteOrder::Little, ByteOrder::Big] {
        let ours = rewrite(
            &original,
            WriteOptions::new().byte_order(order),
            &folder.path().join(format!("{order:?}.otf2")),
        );
        assert_same_text(&python("dump", &[ours.as_ref()]), &dump, order);
        for flags in [&[][..], &["-G"]] {
            assert_same_text(&otf2_print(flags, &ours), &otf2_print(flags, &original), (order, flags));
        }
        assert_same_listing(EVERYTHING, &ours);
    }
}

#[test]
fn a_copy_prints_the_same_as_its_original() {
    let folder = tempfile::tempdir().unwrap();
    let from_peer = written_by_peer(folder.path(), "3");
    let big_endian =
        rewrite(&from_peer, WriteOptions::new().byte_order(ByteOrder::Big), &folder.path().join("big.otf2"));
    for original in [from_peer, big_endian, data("otf2/planted-snapshots-markers/traces.otf2")] {
        let copy = folder.path().join("copy.otf2");
        proftool!("convert", original, "-o", copy, "--force").success();
        assert_same_text(&otf2_print(EVERYTHING, &copy), &otf2_print(EVERYTHING, &original), &original);
    }
}

struct SlowDisk;

impl FlushHooks for SlowDisk {
    fn after_flush(&self, _: LocationRef) -> Option<u64> {
        Some(1 << 40)
    }
}

#[test]
fn the_short_way_makes_an_archive_that_the_peers_accept_without_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let options = WriteOptions::new().event_chunk_size(256 << 10).creator("a tracer").flush_hooks(SlowDisk);
    let mut archive = options.create(folder.path().join("traces.otf2")).unwrap();
    archive.properties().set("my::setting", "on", false).unwrap();
    let (work, size) = (archive.region("work").unwrap(), archive.attribute("size", Type::UINT64).unwrap());
    let [mut first, mut second] = ["rank 0", "rank 1"].map(|name| {
        let process = archive.process(name).unwrap();
        archive.thread("main", process).unwrap()
    });
    let comm = archive.mpi_world([first.location(), second.location()]).unwrap();
    // 24 bytes a call, so the first chunk fills to within a record of its end.
    for time in (1..24_000).step_by(2) {
        first.enter(time, work).and_then(|()| first.leave(time + 1, work)).unwrap();
    }
    second
        .write_with_attributes(
            5,
            Event::MpiSend { receiver: 0, comm, tag: 1, length: 8 },
            &[(size, 9u64.into())],
        )
        .unwrap();
    let mapping = local::MappingTable { mapping_type: MappingType::REGION, map: IdMap::Sparse(vec![(9, 0)]) };
    archive.define_local(second.location(), mapping).unwrap();
    for (time, offset) in [(0, 100), (1000, 100)] {
        archive
            .define_local(second.location(), local::ClockOffset { time, offset, standard_deviation: 0.5 })
            .unwrap();
    }
    second.enter(6, RegionRef(9)).and_then(|()| second.leave(7, RegionRef(9))).unwrap();
    let severity = MarkerSeverity::HIGH;
    archive
        .mark(marker::MarkerDef { id: MarkerRef(0), group: "g".into(), category: "c".into(), severity })
        .unwrap();
    archive
        .mark(marker::Marker {
            time: 5,
            duration: 6,
            marker: MarkerRef(0),
            text: "look".into(),
            ..Default::default()
        })
        .unwrap();
    drop((first, second));
    let anchor = archive.finish().unwrap();

    let listing = run(Command::new("otf2-print").arg("-Werror").args(EVERYTHING).arg(&anchor));
    assert_eq!(listing.stderr, "");
    assert_contains(
        &listing.stdout,
        &[
            "a tracer",
            "MY::SETTING",
            "Receiver: 0 (\"main\" <0>)",
            "(\"size\" <0>; UINT64; 9)",
            "{9=>0}",
            "Stop Time: 1099511627776",
        ],
    );
    assert_eq!(event_lines(&listing.stdout).count(), 24_000 + 1 + 3);
    let loaded = python("load", &[anchor.as_ref()]);
    assert_eq!(loaded.lines().count(), 24_000 + 1 + 3);
    assert_contains(
        &loaded,
        &["rank 1 105 MpiSend -\n", "rank 1 106 Enter work\n", "rank 0 24000 Leave work\n"],
    );
    let markers = run(Command::new("otf2-marker").arg(&anchor)).success();
    assert_contains(
        &markers,
        &[
            "Group: \"g\", Category: \"c\", Severity: HIGH",
            "Time: 5, Duration 6, Scope: GLOBAL, Text: \"look\"",
        ],
    );
}

#[test]
fn chunks_that_are_filled_to_the_last_byte_are_read() {
    let folder = tempfile::tempdir().unwrap();
    let mut archive =
        WriteOptions::new().event_chunk_size(256 << 10).create(folder.path().join("traces.otf2")).unwrap();
    let (region, process) = (archive.region("work").unwrap(), archive.process("rank").unwrap());
    for gap in 39..70 {
        let mut writer = archive.thread("main", process).unwrap();
        writer.write(1, Event::Unknown { kind: 200, bytes: &vec![0; (256 << 10) - gap] }).unwrap();
        (2..4).try_for_each(|time| writer.enter(time, region)).unwrap();
    }
    assert_eq!(event_lines(&otf2_print(&[], &archive.finish().unwrap())).count(), 31 * 3);
}

#[test]
fn the_peers_open_a_cut_and_an_edited_anchor() {
    let folder = scratch_copy(&data("otf2/planted-snapshots-markers"));
    proftool!("otf2", "anchor", folder.path(), "--set", "site::note=cut me").success();
    let cut = folder.path().join("cut/part.otf2");
    proftool!("convert", folder.path(), "-o", cut, "--rank", "1,2", "--start", "60ms", "--end", "140ms")
        .success();
    let listing = run(Command::new("otf2-print").args(["-Werror", "-A"]).arg(&cut));
    assert_eq!(listing.stderr, "");
    assert_contains(
        &listing.stdout,
        &["SITE::NOTE", "cut me", "Global Offset: 885928570994, Length: 80000000"],
    );
    let loaded = python("load", &[cut.as_ref()]);
    let on_rank_2: Vec<_> = loaded.lines().filter_map(|line| line.strip_prefix("MPI Rank 2 ")).collect();
    let expected = [
        "885928570994 Enter main",
        "885928570994 Enter compute",
        "886008570994 Leave compute",
        "886008570994 Leave main",
    ];
    assert_eq!(on_rank_2, expected);
}
