//! `proftool convert`, from OTF2 to OTF2.

use std::fs;

use proftool_otf2::{Archive, Event, LocationRef, WriteOptions, local};
use proftool_tests::{assert_contains, data, edit, named, problem_kinds, proftool, scratch_copy};

use crate::planted::sample;

#[test]
fn a_copy_has_the_bytes_of_every_file() {
    let (original, folder) = (data("otf2/planted-snapshots-markers"), tempfile::tempdir().unwrap());
    assert_contains(
        &proftool!("convert", original, "-o", folder.path().join("traces.otf2")).success(),
        &["440 events"],
    );
    for file in [
        "traces.otf2",
        "traces.def",
        "traces.marker",
        "traces.0.thumb",
        "traces/3.evt",
        "traces/3.def",
        "traces/3.snap",
    ] {
        assert!(
            fs::read(folder.path().join(file)).unwrap() == fs::read(original.join(file)).unwrap(),
            "{file}"
        );
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 5);
}

#[test]
fn a_cut_reopens_and_closes_what_crosses_it() {
    let folder = tempfile::tempdir().unwrap();
    let (original, cut) = (data("otf2/planted-snapshots-markers"), folder.path().join("cut.otf2"));
    let report = proftool!(
        "convert", original, "-o", cut, "--rank", "1-2", "--start", "60ms", "--end", "140ms", "--format",
        "json"
    )
    .json();
    // Rank 2 is in `main` and `compute`. Rank 1 is in `main`, `MPI_Allreduce` and its collective.
    assert_eq!(
        (&report["events"], problem_kinds(&report)),
        (&10.into(), vec!["dropped_overviews", "ranks_left_out"])
    );
    let profile = proftool!("profile", cut, "--format", "json").json();
    for (name, rank) in [("compute", 2), ("MPI_Allreduce", 1)] {
        let row = named(&profile["regions"], name);
        assert_eq!((&row["exclusive_ns"], &row["max_rank"]), (&80_000_000.into(), &rank.into()));
    }
    assert_eq!(problem_kinds(&profile), ["ranks_left_out"]);
    assert_eq!(Archive::open(&cut).unwrap().markers().unwrap().len(), 2);
}

#[test]
fn a_cut_falls_on_corrected_time() {
    let folder = tempfile::tempdir().unwrap();
    let mut archive = WriteOptions::new().create(folder.path().join("drifting.otf2")).unwrap();
    let (region, process) = (archive.region("work").unwrap(), archive.process("rank").unwrap());
    let mut thread = archive.thread("main", process).unwrap();
    // The location's clock runs at half speed.
    for (time, offset) in [(0, 0), (1000, 1000)] {
        archive
            .define_local(thread.location(), local::ClockOffset { time, offset, standard_deviation: 0.0 })
            .unwrap();
    }
    thread.enter(0, region).and_then(|()| thread.leave(1000, region)).unwrap();
    drop(thread);
    let cut = folder.path().join("cut.otf2");
    proftool!("convert", archive.finish().unwrap(), "-o", cut, "--start", "301ns", "--end", "1501ns")
        .success();

    let mut events = Archive::open(cut).unwrap().events(LocationRef(0)).unwrap();
    for expected in [(302, Event::Enter { region }), (1500, Event::Leave { region })] {
        assert_eq!(events.next_event().unwrap().map(|record| (record.time, record.event)), Some(expected));
    }
}

#[test]
fn the_trace_of_a_killed_job_is_copied_into_a_whole_archive() {
    let killed = scratch_copy(&sample());
    edit(&killed.path().join("traces/2.evt"), |bytes| bytes.truncate(45));
    fs::remove_file(killed.path().join("traces/1.evt")).unwrap();
    let copy = killed.path().join("new/copy.otf2");
    assert_contains(
        &proftool!("convert", killed.path(), "-o", copy).stderr,
        &["damaged_input (2)", "1.evt", "2.evt"],
    );
    proftool!("otf2", "print", "--silent", copy).success();
    let info = proftool!("info", copy, "--format", "json").json();
    assert_eq!(
        (&info["events"], problem_kinds(&info)),
        (&(2 * 115 + 2).into(), vec!["damaged_input", "enter_without_leave"])
    );
}

#[test]
fn nothing_is_replaced_unasked_and_never_the_input() {
    let input = scratch_copy(&sample());
    let (anchor, copy) = (input.path().join("traces.otf2"), input.path().join("new/copy.otf2"));
    assert_contains(&proftool!("convert", anchor, "-o", copy, "--rank", "7").error(), &["no rank 7"]);
    assert!(!input.path().join("new").exists());
    assert_contains(
        &proftool!("convert", anchor, "-o", input.path().join("out.xyz")).error(),
        &["out.xyz", ".otf2"],
    );
    proftool!("convert", anchor, "-o", copy).success();
    assert_contains(&proftool!("convert", anchor, "-o", copy).error(), &["copy.otf2", "--force"]);
    assert_contains(
        &proftool!("convert", anchor, "-o", copy, "--force", "--rank", "2").success(),
        &["105 events"],
    );
    assert_contains(
        &proftool!("convert", anchor, "-o", anchor, "--force").error(),
        &["would replace the input"],
    );
    assert_eq!(proftool!("info", anchor, "--format", "json").json()["events"], 440);
}
