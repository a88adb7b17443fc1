//! What the reader finds in the samples.

use proftool_otf2::{Anchor, Archive, ByteOrder};
use proftool_tests::listing::{event_lines, otf2_print};
use proftool_tests::{corpus, proftool};

use super::samples;

#[test]
fn every_archive_has_its_listed_counts() {
    for sample in samples() {
        let info = proftool!("info", sample.anchor.parent().unwrap(), "--format", "json").json();
        assert_eq!(info["events"], sample.events, "{}", sample.name);
        assert_eq!(info["locations"].as_array().unwrap().len(), sample.locations, "{}", sample.name);
    }
}

#[test]
fn merged_events_have_the_order_and_ticks_of_otf2_print() {
    for sample in samples() {
        let archive = Archive::open(&sample.anchor).unwrap();
        let mut events =
            archive.merged_events(archive.definitions().unwrap().locations().map(|location| location.id));
        for line in event_lines(&otf2_print(&[], &sample.anchor)) {
            let record = events.next_event().unwrap().expect("as many events as otf2-print lists");
            assert_eq!((record.location.0, record.time), (line.location, line.time), "{}", sample.name);
            assert!(line.name == record.event.name() || line.name == "UNKNOWN", "{}: {line:?}", sample.name);
        }
        assert_eq!(events.next_event().unwrap(), None, "{}", sample.name);
    }
}

#[test]
fn old_and_big_endian_anchors_are_read() {
    let cases = [
        ("big-endian-format1", ByteOrder::Big, "1.0.0", 0),
        ("big-endian-format2", ByteOrder::Big, "1.1.0", 0x20a4_bc16_b44e_a9f8),
        ("little-endian-format1", ByteOrder::Little, "1.0.0", 0),
    ];
    for (name, order, version, trace_id) in cases {
        let anchor = Anchor::read(corpus(&format!("otf2/anchors-only/{name}.otf2"))).unwrap();
        assert_eq!(
            (anchor.byte_order, &*anchor.version.to_string(), anchor.trace_id),
            (order, version, trace_id)
        );
        assert_eq!(
            (anchor.event_chunk_size, anchor.definition_chunk_size, anchor.location_count),
            (1 << 18, 1 << 22, 3)
        );
    }
}
