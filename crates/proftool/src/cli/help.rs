//! `proftool completions` and `proftool man`: the help, in the forms that a system installs.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, CommandFactory};
use proftool_staging::{Error, FileSet, Inputs};

use super::Cli;
use super::destination::require_path;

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
        require_path(&self.folder)?;
        let mut root = Cli::command().disable_help_subcommand(true);
        root.build();
        let mut pages = FileSet::new(Inputs::default(), |old, new| title(old) == title(new));
        let mut commands = vec![root];
        while let Some(command) = commands.pop() {
            commands.extend(command.get_subcommands().cloned());
            let page = clap_mangen::Man::new(command);
            let path = self.folder.join(page.get_filename());
            pages.add(&path, |file| page.render(file).map_err(Error::io(&path)))?;
        }
        pages.publish()?;
        Ok(())
    }
}

/// The command that a page is about, from its line `.TH proftool-summary 1 ...`.
fn title(page: &[u8]) -> Option<&[u8]> {
    let heading = page.split(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(b".TH "))?;
    heading.split(|&byte| byte == b' ').next()
}
