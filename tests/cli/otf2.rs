//! `proftool otf2 anchor` and `proftool otf2 print`.

use std::fs;

use proftool_tests::{assert_contains, data, edit, proftool, scratch_copy};
use serde_json::json;

use crate::planted::sample;

#[test]
fn properties_are_set_replaced_and_removed() {
    let copy = scratch_copy(&sample());
    let anchor = copy.path().join("traces.otf2");
    let original = fs::read(&anchor).unwrap();
    proftool!("otf2", "anchor", anchor, "--set", "z::last=1", "--set", "a::b=x=y", "--set", "Z::Last=2")
        .success();
    let shown = proftool!("otf2", "anchor", anchor, "--format", "json").json();
    assert_eq!(
        (&shown["creator"], &shown["properties"]),
        (&json!("planted"), &json!({"Z::LAST": "2", "A::B": "x=y"}))
    );
    assert!(
        proftool!("otf2", "anchor", anchor, "--format", "csv").success().ends_with("Z::LAST,2\nA::B,x=y\n")
    );

    proftool!("otf2", "anchor", copy.path(), "--set", "a::b=", "--set", "z::last=").success();
    assert_eq!(fs::read(&anchor).unwrap(), original);
    assert_eq!(copy.path().read_dir().unwrap().count(), 3);
}

#[test]
fn a_bad_name_is_quoted_and_no_edit_is_made() {
    let copy = scratch_copy(&sample());
    let error =
        proftool!("otf2", "anchor", copy.path(), "--set", "good::name=1", "--set", "foo::ba ::baz=1").error();
    assert_contains(&error, &["\"foo::ba ::baz\"", "unchanged"]);
    assert_eq!(
        fs::read(copy.path().join("traces.otf2")).unwrap(),
        fs::read(sample().join("traces.otf2")).unwrap()
    );
}

/// The lines are those of `otf2-print` 3.0.2.
#[test]
fn events_are_listed_with_their_references() {
    let listing =
        proftool!("otf2", "print", sample(), "-L", "0", "--time", "887470437377", "887470437377").success();
    let line = "MPI_SEND                                       0         887470437377  Receiver: 1 (\"Master thread\" <1>), \
                Communicator: \"MPI_COMM_WORLD\" <0>, Tag: 42, Length: 1024\n";
    assert!(listing.ends_with(&format!("-\n{line}")), "{listing}");
    let dangling = proftool!("otf2", "print", data("otf2/all-records")).success();
    assert_contains(
        &dangling,
        &["Receiver: 300 (INVALID), Communicator: INVALID <301>", "{PROCESS, INVALID <0x12c>}"],
    );
    assert_contains(
        &proftool!("otf2", "print", sample(), "-G").success(),
        &["Class: \"node\" <8>, Parent: UNDEFINED"],
    );
    assert_contains(&proftool!("otf2", "print", sample(), "-L", "9").error(), &["no location 9"]);
}

#[test]
fn damage_is_a_warning_in_a_listing_and_fails_a_silent_check() {
    let copy = scratch_copy(&sample());
    assert_eq!(proftool!("otf2", "print", "--silent", copy.path()).success(), "\n=== OTF2-PRINT ===\n");
    edit(&copy.path().join("traces/2.evt"), |bytes| bytes.truncate(41));
    let listing = proftool!("otf2", "print", copy.path());
    assert_contains(&listing.stderr, &["warning", "2.evt"]);
    assert_eq!(listing.success().lines().count(), 5 + 440 - 103);
    assert_contains(&proftool!("otf2", "print", "--silent", copy.path()).error(), &["2.evt", "1 fault"]);
}

#[test]
fn a_callee_that_is_written_before_its_caller_is_put_right_wherever_a_batch_ends() {
    let folder = tempfile::tempdir().unwrap();
    let mut archive = proftool_otf2::WriteOptions::new().create(folder.path().join("traces.otf2")).unwrap();
    let [callee, caller, other] = ["callee", "caller", "other"].map(|name| archive.region(name).unwrap());
    let process = archive.process("rank").unwrap();
    let mut thread = archive.thread("main", process).unwrap();
    // With six events to a round, batches end at different places in it.
    for start in (0..2_000).map(|round| 10 * round) {
        [callee, caller].into_iter().for_each(|region| thread.enter(start, region).unwrap());
        [(2, callee), (5, caller)]
            .into_iter()
            .for_each(|(at, region)| thread.leave(start + at, region).unwrap());
        thread.enter(start + 6, other).and_then(|()| thread.leave(start + 7, other)).unwrap();
    }
    drop(thread);
    archive.finish().unwrap();
    let profile = proftool_tests::ask("profile", folder.path());
    assert_eq!(proftool_tests::named(&profile["regions"], "caller")["exclusive_ns"], 3 * 2_000);
    assert_eq!(proftool_tests::problem_kinds(&profile), [""; 0]);
}
