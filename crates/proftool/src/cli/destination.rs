//! `-o -`, which stands for standard output.

use std::path::Path;

use anyhow::{Result, ensure};

pub(super) fn is_standard_output(output: &Path) -> bool {
    output.as_os_str() == "-"
}

/// Refuses `-` for an output of many files.
pub(super) fn require_path(output: &Path) -> Result<()> {
    ensure!(
        !is_standard_output(output),
        "this output is many files, so it cannot go to standard output; give it a name"
    );
    Ok(())
}
