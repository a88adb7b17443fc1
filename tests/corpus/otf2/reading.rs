//! What the reader finds in the samples.

use proftool_otf2::{Anchor, ByteOrder};
use proftool_tests::listing::assert_same_listing;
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
fn listings_are_those_of_otf2_print() {
    for sample in samples() {
        // In one, otf2-print objects to the types of properties. In the other, it takes the role of a
        // region from the bytes after the record.
        let has_odd_definitions = ["all-records", "otf2-1.1-multichunk"].contains(&&*sample.name);
        assert_same_listing(if has_odd_definitions { &[] } else { &["-A", "-M", "-C"] }, &sample.anchor);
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
        let path = corpus(&format!("otf2/anchors-only/{name}.otf2"));
        assert_same_listing(&["-I"], &path);
        let anchor = Anchor::read(path).unwrap();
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
