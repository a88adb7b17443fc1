//! Keeps the outputs of `convert` and `report` apart from their inputs.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use proftool_otf2::Archive;

/// Refuses an output that would replace an input, or a file that may be part of one. `is_foreign` says that
/// the output's name shows it to be no part of a folder of traces or dumps.
pub(super) fn protect_inputs<'a>(
    inputs: impl IntoIterator<Item = &'a PathBuf>,
    output: &Path,
    is_foreign: bool,
) -> Result<()> {
    let Ok(replaced) = output.canonicalize() else { return Ok(()) };
    for input in inputs {
        let Ok(read) = input.canonicalize() else { continue };
        let may_be_in = |folder: &Path| !is_foreign && replaced.starts_with(folder);
        let is_part = match anchor_of(&read) {
            Some(anchor) if anchor.with_extension("def").exists() => {
                let is_named = |ending| replaced == anchor.with_extension(ending);
                replaced == anchor
                    || ["def", "marker"].into_iter().any(is_named)
                    || may_be_in(&anchor.with_extension(""))
            }
            // The anchor was renamed, so any file beside it may be the archive's.
            Some(anchor) => replaced == anchor || anchor.parent().is_some_and(may_be_in),
            None => may_be_in(&read),
        };
        ensure!(
            !(is_part || read.starts_with(&replaced)),
            "{}: writing there would replace the input {}, or part of it; choose another name",
            output.display(),
            input.display()
        );
    }
    Ok(())
}

/// The input folder that will no longer open as it did, now that it holds the trace `written`.
pub(super) fn disturbed_input<'a>(inputs: &'a [PathBuf], written: &Path) -> Option<&'a PathBuf> {
    let written = written.canonicalize().ok()?;
    inputs.iter().find(|input| {
        input.canonicalize().is_ok_and(|folder| written.starts_with(folder))
            && anchor_of(input).is_none_or(|anchor| anchor == written)
    })
}

fn anchor_of(input: &Path) -> Option<PathBuf> {
    Archive::open(input).ok()?.path().canonicalize().ok()
}
