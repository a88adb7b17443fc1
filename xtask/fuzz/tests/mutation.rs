//! The fuzz targets on seeded damage.

use std::panic;

use fastrand::Rng;
use proftool_fuzz::{Fixture, TARGETS};

const ROUNDS: usize = 120;

fn damage(bytes: &mut Vec<u8>, rng: &mut Rng) {
    const MARKS: &[u8] = b"\"\\{}[](),:;-.e09\n\0";
    // The first byte picks the sample.
    let at = rng.usize(1..bytes.len());
    match rng.u8(..6) {
        0 => bytes.truncate(at),
        1 => bytes[at] = rng.u8(..),
        2 => bytes[at] = MARKS[rng.usize(..MARKS.len())],
        3 => bytes[at..].iter_mut().take(8).for_each(|byte| *byte = 0xff),
        4 => drop(bytes.drain(at..bytes.len().min(at + rng.usize(1..64)))),
        _ => drop(bytes.splice(at..at, *b"9999999999")),
    }
}

#[test]
fn damage_gives_a_result_or_an_error_that_names_the_place() {
    // A hang ends the test too.
    #[cfg(unix)]
    rlimit::Resource::CPU.set(300, 300).unwrap();
    for target in TARGETS {
        let (fixture, mut rng) = (Fixture::new(target), Rng::with_seed(1));
        for seed in &fixture.seeds {
            assert_eq!(fixture.run(seed), Ok(()), "sample {} of {}", seed[0], target.name);
        }
        for seed in fixture.seeds.iter().cycle().take(ROUNDS) {
            let mut input = seed.clone();
            damage(&mut input, &mut rng);
            let outcome = panic::catch_unwind(|| fixture.run(&input));
            assert!(outcome.is_ok(), "{} fails on {}", target.name, input.escape_ascii());
        }
    }
}

#[test]
fn a_parquet_page_that_contradicts_itself_is_an_error() {
    let target = TARGETS.iter().find(|target| target.name == "dataset-tables").unwrap();
    let error = Fixture::new(target)
        .run(include_bytes!("../../../tests/data/fuzz/delta-page-without-values"))
        .unwrap_err();
    assert!(error.contains("its pages contradict each other"), "{error}");
}
