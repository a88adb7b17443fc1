//! libotf2 3.2, as the PyPI wheel holds it, behind a small C driver.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use proftool_bench::output;

use proftool_bench::workload::Plan;

const FIND_LIBRARY: &str =
    "import _otf2, pathlib; print(next(pathlib.Path(_otf2.__file__).parent.glob('*.so')))";

/// The number of events read, and a checksum of their order and contents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tally {
    pub(crate) events: u64,
    pub(crate) checksum: u64,
}

pub(crate) struct Peer(PathBuf);

impl Peer {
    pub(crate) fn build(folder: &Path) -> Result<Self> {
        let library = output(Command::new("python3").args(["-c", FIND_LIBRARY]))?;
        let (source, program) = (folder.join("peer.c"), folder.join("peer"));
        fs::write(&source, include_str!("peer.c"))?;
        output(
            Command::new("cc")
                .args(["-O2", "-Wall", "-Werror", "-o"])
                .args([&program, &source])
                .arg(library.trim()),
        )
        .context("cannot build the C driver; its headers come with `apt-get install libotf2-trace-dev`")?;
        Ok(Self(program))
    }

    /// Writes `plan`, `repeats` times over, as `folder/traces.otf2`, and gives the seconds it took.
    pub(crate) fn write(
        &self,
        folder: &Path,
        plan: &Plan,
        repeats: u64,
        has_corrections: bool,
    ) -> Result<f64> {
        let numbers = [plan.locations, repeats, has_corrections.into()].map(|number| number.to_string());
        Ok(Self::run(Command::new(&self.0).arg("write").args([folder, &plan.file]).args(numbers))?.0)
    }

    /// Reads with the `local` or the `global` reader.
    pub(crate) fn read(&self, reader: &str, anchor: &Path, locations: u64) -> Result<(f64, Tally)> {
        Self::run(Command::new(&self.0).arg(reader).arg(anchor).arg(locations.to_string()))
    }

    fn run(command: &mut Command) -> Result<(f64, Tally)> {
        let line = output(command)?;
        let mut words = line.split_whitespace();
        let mut word = || words.next().context("the C driver printed too little");
        Ok((word()?.parse()?, Tally { events: word()?.parse()?, checksum: word()?.parse()? }))
    }
}
