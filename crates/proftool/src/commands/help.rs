//! `proftool completions` and `proftool man`: the help, in the forms that a system installs.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, CommandFactory};

use crate::Cli;

#[derive(Args)]
pub(crate) struct Completions {
    /// The shell to complete in
    shell: clap_complete::Shell,
}

impl Completions {
    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        // clap_complete panics when a write fails, so it gets a buffer.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "proftool", &mut script);
        out.write_all(&script)
    }
}

#[derive(Args)]
pub(crate) struct ManPages {
    /// Where the pages go, as in ~/.local/share/man/man1
    folder: PathBuf,
}

impl ManPages {
    pub(super) fn write(&self) -> Result<()> {
        fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.folder))
            .with_context(|| self.folder.display().to_string())
    }
}
