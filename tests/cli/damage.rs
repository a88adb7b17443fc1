//! Untidy and damaged archives give the rest of the trace, and a named problem.

use std::fs;

use proftool_tests::{assert_contains, data, edit, named, problem_kinds, proftool, scratch_copy};
use proftool_trace::{Selection, Spill};

use crate::planted::sample;

#[test]
fn a_missing_event_file_leaves_the_other_ranks() {
    let copy = scratch_copy(&sample());
    fs::remove_file(copy.path().join("traces/1.evt")).unwrap();
    let run = proftool!("info", copy.path(), "--format", "json");
    assert_contains(&run.stderr, &["warning: missing_file", "1.evt"]);
    let info = run.json();
    assert_eq!((&info["events"], problem_kinds(&info)), (&(440 - 105).into(), vec!["missing_file"]));
}

#[test]
fn a_cut_off_event_file_is_read_up_to_the_cut() {
    // After the 18 bytes of the header, the first two events are enters of 11 and 12 bytes.
    for (length, events) in [(0, 0), (10, 0), (28, 0), (29, 1), (40, 1), (41, 2), (1377, 105)] {
        let copy = scratch_copy(&sample());
        edit(&copy.path().join("traces/2.evt"), |bytes| bytes.truncate(length));
        let run = proftool!("info", copy.path(), "--format", "json");
        assert_contains(&run.stderr, &["truncated_file", &format!("2.evt: cut off at byte {length}")]);
        assert_eq!(run.json()["events"], 440 - 105 + events, "cut at {length}");
    }
}

#[test]
fn zeroed_bytes_do_not_pass_for_the_end_of_a_chunk() {
    let copy = scratch_copy(&sample());
    edit(&copy.path().join("traces/2.evt"), |bytes| bytes[41..].fill(0));
    let run = proftool!("profile", copy.path());
    assert_contains(
        &run.stderr,
        &["damaged_file", "2.evt: byte 41", "103 events", "enter_without_leave (2)"],
    );
    assert_contains(&run.success(), &["compute"]);
}

#[test]
fn damaged_local_definitions_do_not_cost_the_events() {
    let copy = scratch_copy(&sample());
    edit(&copy.path().join("traces/0.def"), Vec::clear);
    let run = proftool!("info", copy.path(), "--format", "json");
    assert_contains(&run.stderr, &["0.def"]);
    assert_eq!(run.json()["events"], 440);
}

#[test]
fn eztrace_has_sparse_ids_duplicates_and_wrong_counts() {
    let halo = data("otf2/eztrace-halo");
    assert_eq!(proftool!("info", halo, "--format", "json").json()["events"], 1524);
    let profile = proftool!("profile", halo, "--format", "json").json();
    // Each of four ranks has a region of its own for it, and sends twice in each of 20 rounds.
    assert_eq!(named(&profile["regions"], "MPI_Isend")["calls"], 160);
    assert_eq!(problem_kinds(&profile), [""; 0]);
}

#[test]
fn no_damaged_byte_or_cut_makes_an_analysis_panic() {
    for (archive, files) in [
        ("otf2/planted-imbalance", &["traces.otf2", "traces.def", "traces/0.def"][..]),
        ("otf2/all-records", &["traces/0.evt"]),
    ] {
        let copy = scratch_copy(&data(archive));
        let mut results = 0;
        for file in files.iter().map(|file| copy.path().join(file)) {
            let clean = fs::read(&file).unwrap();
            for offset in 0..clean.len() {
                let with = |byte| [&clean[..offset], &[byte], &clean[offset + 1..]].concat();
                for bytes in [with(0xFF), with(clean[offset] ^ 4), clean[..offset].to_vec()] {
                    fs::write(&file, bytes).unwrap();
                    let Ok(trace) = proftool_parsers::open(&[copy.path()], &Default::default(), &|_, _| {})
                    else {
                        continue;
                    };
                    proftool_analysis::critical_path(
                        &*trace,
                        &Selection::default(),
                        &Spill::new(u64::MAX),
                        &|_, _| {},
                    )
                    .unwrap();
                    let mut options = proftool_analysis::ProfileOptions::default();
                    options.has_tree = true;
                    proftool_analysis::profile(&*trace, &Selection::default(), &options, &|_, _| {}).unwrap();
                    results += 1;
                }
            }
            fs::write(&file, clean).unwrap();
        }
        assert!(results > 500, "most damage leaves a result, and only {results} cases did");
    }
}
