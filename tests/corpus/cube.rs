//! Real Cube profiles, against the figures of their `SOURCES.md`.

use proftool_tests::{ask, corpus, named, problem_kinds};
use serde_json::{Value, json};

fn profile(name: &str, options: &str) -> Value {
    ask(&format!("profile{options}"), &corpus(&format!("cubex/{name}.cubex")))
}

/// The exclusive seconds of the regions whose names begin so.
fn seconds(profile: &Value, start: &str) -> f64 {
    let rows = profile["regions"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row["name"].as_str().unwrap().starts_with(start));
    rows.map(|row| row["exclusive_ns"].as_f64().unwrap() / 1e9).sum()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, name: &str) {
    assert!((found - expected).abs() < 2e-6, "{name}: {found} against {expected}");
}

#[test]
fn visits_times_and_bytes_add_up() {
    let expected: [(&str, [u64; 4], [f64; 2]); 6] = [
        ("late-sender", [4, 4, 48, 12], [80.185_937, 51.833_764]),
        ("fastest-16", [16, 16, 31_390_223_034, 1_695_472_556_972], [72_855.861_686, 20_193.098_075]),
        ("blast-big-endian", [64, 64, 6_278_914, 1_265_430_732], [2_869.106_132, 637.291_625]),
        ("bt-mz-bad-checksum", [2, 8, 2_565_089, 303_912_264], [400.532_390, 0.634_350]),
        ("cuda-callsites", [1, 3, 388_089, 0], [0.759_559, 0.0]),
        ("compressed", [1, 1, 5, 0], [0.000_045, 0.0]),
    ];
    for (name, counts, [all, mpi]) in expected {
        let (profile, info) = (profile(name, ""), ask("info", &corpus(&format!("cubex/{name}.cubex"))));
        let rows = || profile["regions"].as_array().unwrap().iter();
        let visits: u64 = rows().map(|row| row["calls"].as_u64().unwrap()).sum();
        let bytes: f64 = rows().filter_map(|row| row["counters"]["bytes_sent"]["exclusive"].as_f64()).sum();
        assert_eq!(
            json!([info["rank_count"], info["location_count"], visits, bytes as u64]),
            json!(counts),
            "{name}"
        );
        assert_near(seconds(&profile, ""), all, name);
        assert_near(seconds(&profile, "MPI_"), mpi, name);
        assert_eq!(profile["problems"], json!([]), "{name}");
    }
}

#[test]
fn the_top_regions_have_their_visits_and_times() {
    let expected = [
        ("late-sender", "foo", 10, 28.351_342),
        ("fastest-16", "sipsol_", 401_856, 21_380.025_549),
        ("fastest-16", "MPI_Waitall", 7_759_888, 11_711.492_067),
        ("blast-big-endian", "Eval_dv_dt", 12_800, 913.515_695),
        ("bt-mz-bad-checksum", "!$omp do @z_solve.f90:51", 51_456, 72.500_255),
        ("cuda-callsites", "COMPUTE IDLE", 610, 0.376_997),
        ("compressed", "init_mat", 2, 0.000_015),
    ];
    for (name, region, visits, time) in expected {
        let profile = profile(name, "");
        let row = named(&profile["regions"], region);
        assert_eq!(row["calls"], visits, "{region}");
        assert_near(row["exclusive_ns"].as_f64().unwrap() / 1e9, time, region);
    }
}

#[test]
fn a_rank_has_its_own_columns() {
    let expected = [
        ("late-sender", 3, 2.224_336, 17.861_088),
        ("fastest-16", 3, 3_112.869_622, 1_440.619_507),
        ("blast-big-endian", 2, 34.652_434, 10.664_240),
        ("bt-mz-bad-checksum", 1, 200.400_836, 0.165_225),
    ];
    for (name, rank, other, mpi) in expected {
        let profile = profile(name, &format!(" --rank {rank}"));
        assert_near(seconds(&profile, "") - seconds(&profile, "MPI_"), other, name);
        assert_near(seconds(&profile, "MPI_"), mpi, name);
        let row = &ask("breakdown", &corpus(&format!("cubex/{name}.cubex")))["ranks"][rank];
        assert_near(row["communication_ns"].as_f64().unwrap() / 1e9, mpi, name);
    }
}

#[test]
fn the_profile_of_a_run_is_that_of_its_trace() {
    let (sums, trace) = (profile("late-sender", ""), ask("profile", &corpus("otf2/scorep-late-sender")));
    assert_eq!(sums["regions"].as_array().unwrap().len(), trace["regions"].as_array().unwrap().len());
    for row in trace["regions"].as_array().unwrap() {
        let name = row["name"].as_str().unwrap();
        assert_eq!(named(&sums["regions"], name)["calls"], row["calls"], "{name}");
        assert_near(seconds(&sums, name), seconds(&trace, name), name);
    }
}

#[test]
fn a_file_with_no_times_says_so() {
    let info = ask("info", &corpus("cubex/value-types.cubex"));
    assert_eq!(
        json!([info["rank_count"], info["location_count"], problem_kinds(&info)]),
        json!([2, 4, ["no_times"]])
    );
}
