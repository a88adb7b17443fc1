//! `cargo xtask semver`: the libraries keep every public item of the last release.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::{cargo, command, output, require, root, run};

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

const AS_JSON: &str = "-Zunstable-options --output-format=json --document-private-items --document-hidden-items --cap-lints=allow";

pub(crate) fn check() -> Result<()> {
    require("cargo", &["semver-checks", "--version"], "cargo install --locked cargo-semver-checks")?;
    output(command("git", "cat-file -t").arg(RELEASE))
        .context("this clone lacks the released commit; get it with `git fetch --unshallow`")?;
    let folder = root().join("target/semver");
    let (archive, release) = (folder.join("release.tar"), folder.join("release"));
    fs::create_dir_all(&release)?;
    run(command("git", "archive --output").arg(&archive).arg(RELEASE))?;
    run(command("tar", "-xf").arg(&archive).arg("-C").arg(&release))?;
    let (old, new) = (describe(&release, &folder, "old")?, describe(&root(), &folder, "new")?);
    for file in LIBRARIES.iter().map(|library| format!("{}.json", library.replace('-', "_"))) {
        // Left to itself, the tool would allow any break once the version number rises to 0.2.
        let mut checks = cargo("semver-checks --release-type minor --baseline-rustdoc");
        run(checks.arg(old.join(&file)).arg("--current-rustdoc").arg(new.join(&file)))?;
    }
    Ok(())
}

/// Has rustdoc describe a workspace's libraries, and gives the folder of the descriptions. The tool can do that
/// itself, but builds all dependencies anew for each library and each side.
fn describe(workspace: &Path, folder: &Path, name: &str) -> Result<PathBuf> {
    let (build, described) = (folder.join("build"), folder.join(name));
    let in_workspace = |arguments| {
        let mut cargo = cargo(arguments);
        cargo.current_dir(workspace).env("CARGO_TARGET_DIR", &build);
        cargo
    };
    // Both sides have crates of the same names, which Cargo would take for built already.
    run(&mut in_workspace("clean --quiet --workspace"))?;
    let mut rustdoc = in_workspace("doc --quiet --locked --no-deps --lib --all-features");
    rustdoc.args(LIBRARIES.iter().flat_map(|library| ["--package", library]));
    run(rustdoc.env("RUSTC_BOOTSTRAP", "1").env("RUSTDOCFLAGS", AS_JSON))?;
    _ = fs::remove_dir_all(&described);
    fs::rename(build.join("doc"), &described)?;
    Ok(described)
}
