//! `cargo xtask semver`: the libraries keep every public item of the last release.

use anyhow::{Context, Result};

use crate::{cargo, command, output, require, run};

/// The commit of release 0.1.0.
const RELEASE: &str = "b69b3ed79fcbc6ad2f6a979d92d81c4f91bde49b";

/// The libraries that the release published, less the internal ones. A new library is added when it has been
/// released, since there is nothing to compare it with before.
const LIBRARIES: &[&str] = &[
    "proftool-analysis",
    "proftool-export",
    "proftool-otf2",
    "proftool-parsers",
    "proftool-stack",
    "proftool-tensor",
    "proftool-trace",
];

pub(crate) fn check() -> Result<()> {
    require("cargo", &["semver-checks", "--version"], "cargo install --locked cargo-semver-checks")?;
    output(command("git", "cat-file -t").arg(RELEASE))
        .context("this clone lacks the released commit; get it with `git fetch --unshallow`")?;
    // Left to itself, the tool would allow any break once the version number rises to 0.2.
    let mut checks = cargo("semver-checks --release-type minor --all-features --baseline-rev");
    run(checks.arg(RELEASE).args(LIBRARIES.iter().flat_map(|library| ["--package", library])))
}
