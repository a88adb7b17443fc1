//! What a user may give as PATH, and what is refused.

use std::fs;

use proftool_tests::{assert_contains, edit, proftool, scratch_copy};

use crate::planted::sample;

#[test]
fn an_archive_opens_by_any_of_its_names() {
    let copy = scratch_copy(&sample());
    let events =
        |path: &str| proftool!("info", copy.path().join(path), "--format", "json").json()["events"].clone();
    for path in ["", "traces.otf2", "traces", "traces/"] {
        assert_eq!(events(path), 440, "{path}");
    }
    fs::rename(copy.path().join("traces.otf2"), copy.path().join("my run.v2")).unwrap();
    for path in ["", "my run.v2"] {
        assert_eq!(events(path), 440, "{path}");
    }
}

#[test]
fn what_is_no_trace_is_an_error_that_names_it() {
    let copy = scratch_copy(&sample());
    let error = |path: &str| proftool!("summary", copy.path().join(path)).error();
    fs::write(copy.path().join("notes.txt"), "hello").unwrap();
    assert_contains(&error("notes.txt"), &["notes.txt", "not a trace"]);
    assert_contains(&error("absent"), &["absent", "No such file"]);
    fs::copy(copy.path().join("traces.otf2"), copy.path().join("other.otf2")).unwrap();
    assert_contains(&error(""), &["several archives", "other.otf2, traces.otf2"]);
    for anchor in ["traces.otf2", "other.otf2"] {
        fs::remove_file(copy.path().join(anchor)).unwrap();
    }
    assert_contains(&error(""), &["no anchor", "stopped"]);
}

#[test]
fn anchors_that_cannot_be_followed_say_why() {
    for (offset, byte, cause) in
        [(28, 2, "SION"), (29, 2, "zlib"), (8, 3, "trace format 3"), (19, 1, "chunk size")]
    {
        let copy = scratch_copy(&sample());
        edit(&copy.path().join("traces.otf2"), |bytes| bytes[offset] = byte);
        assert_contains(&proftool!("info", copy.path()).error(), &["traces.otf2", cause]);
    }
}
