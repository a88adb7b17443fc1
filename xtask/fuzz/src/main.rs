//! Runs the target that `FUZZ_TARGET` names under libFuzzer, after adding its seeds to the folder
//! `FUZZ_CORPUS`. Without a target it lists them.

#![no_main]

use std::sync::OnceLock;
use std::{env, fs, panic, process};

use proftool_fuzz::{Fixture, TARGETS};

static FIXTURE: OnceLock<Fixture> = OnceLock::new();

libfuzzer_sys::fuzz_target!(init: { FIXTURE.get_or_init(prepare); }, |input: &[u8]| {
    let _ = FIXTURE.wait().run(input);
});

fn prepare() -> Fixture {
    let (Ok(name), Some(corpus)) = (env::var("FUZZ_TARGET"), env::var_os("FUZZ_CORPUS")) else {
        TARGETS.iter().for_each(|target| println!("{}", target.name));
        process::exit(0);
    };
    // libFuzzer's hook stops at any panic, but one of the Parquet decoder is caught and becomes an error. If it were
    // not caught, it would still stop the run.
    let stop = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !info.location().is_some_and(|at| at.file().contains("/parquet-")) {
            stop(info);
        }
    }));
    // With no second thread, an input always takes the same path.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().expect("a new pool");
    let fixture = Fixture::new(TARGETS.iter().find(|target| target.name == name).expect("a known target"));
    for (index, seed) in fixture.seeds.iter().enumerate() {
        fs::write(std::path::Path::new(&corpus).join(format!("seed-{index}")), seed)
            .expect("room for a seed");
    }
    fixture
}
