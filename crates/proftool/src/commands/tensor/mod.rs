//! `proftool tensor`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(super) fn run(self, _out: &mut dyn Write) -> Result<ExitCode> {
        match self {}
    }
}
