//! `cargo xtask fuzz`: runs the targets of `xtask/fuzz` under libFuzzer, one after another.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use clap::Args;

use crate::{cargo, require, root, run};

/// What one input may take. Its size is about twice that of the largest seed.
const LIMITS: [&str; 3] = ["-timeout=10", "-rss_limit_mb=1024", "-max_len=16384"];

#[derive(Args)]
pub(crate) struct Arguments {
    /// The targets to run [default: all]
    #[arg(value_name = "TARGET")]
    targets: Vec<String>,

    /// The time for each target
    #[arg(long, value_name = "N", default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: u32,
}

pub(crate) fn fuzz(Arguments { targets, seconds }: &Arguments) -> Result<()> {
    require("cargo", &["fuzz", "--version"], "cargo install cargo-fuzz")?;
    let listing = fuzzer(Path::new("list"))?.stderr(Stdio::inherit()).output()?;
    ensure!(listing.status.success(), "the fuzzer cannot be built");
    let known = Vec::from_iter(str::from_utf8(&listing.stdout)?.lines());
    for name in targets {
        ensure!(known.contains(&&**name), "there is no target `{name}`; there are {}", known.join(", "));
    }
    // Every input is written to a file, which is many times faster in memory.
    let scratch = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir())?;
    for name in known.iter().filter(|&name| targets.is_empty() || targets.iter().any(|asked| asked == name)) {
        eprintln!("Fuzzing {name} for {seconds} s");
        run(fuzzer(Path::new(name))?
            .env("FUZZ_TARGET", name)
            .env("TMPDIR", scratch.path())
            .arg(format!("-max_total_time={seconds}")))?;
    }
    Ok(())
}

/// The fuzzer, with a folder of `target/fuzz` for its corpus and for the inputs that fail.
fn fuzzer(folder: &Path) -> Result<Command> {
    let folder = root().join("target/fuzz").join(folder);
    let corpus = folder.join("corpus");
    fs::create_dir_all(&corpus)?;
    // Sanitizers need a nightly compiler. Overflow checks and debug assertions stay on.
    let mut command = cargo(
        "fuzz run fuzzer --fuzz-dir xtask/fuzz --features libfuzzer --sanitizer none --codegen-units 16",
    );
    command.args(["--target-dir", "target/fuzz"]).arg(&corpus).arg("--").args(LIMITS);
    command.args(["-print_final_stats=1", &format!("-artifact_prefix={}/", folder.display())]);
    command.env("FUZZ_CORPUS", corpus).env("CARGO_PROFILE_RELEASE_LTO", "off");
    Ok(command)
}
