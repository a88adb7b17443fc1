//! `proftool report`.

use std::io::Write;

use anyhow::{Result, bail};
use clap::Args;

#[derive(Args)]
pub(crate) struct Arguments {}

pub(super) fn run(_: &Arguments, _: &mut dyn Write) -> Result<()> {
    bail!("the report is not available yet")
}
