//! The page's file, which appears whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use proftool_report::Page;

/// Refuses a path that should not be written, before the long work begins.
pub(super) fn check<'a>(
    path: &Path,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
    force: bool,
) -> Result<()> {
    let Ok(found) = path.symlink_metadata() else { return Ok(()) };
    let name = path.display();
    ensure!(found.is_file(), "{name}: it exists and is not a plain file; name another, as in report.html");
    let real = path.canonicalize().with_context(|| name.to_string())?;
    let is_input = inputs.into_iter().any(|input| input.canonicalize().is_ok_and(|input| input == real));
    ensure!(!is_input, "{name}: it is an input; name another file, as in report.html");
    let is_page = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("html"));
    ensure!(is_page || force, "{name}: it exists and does not end in .html; pass --force to replace it");
    Ok(())
}

/// Gives the size of the file.
pub(super) fn write(path: &Path, page: &Page<'_>) -> Result<u64> {
    let write = || -> io::Result<u64> {
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // A temporary file would be private to its owner, and a report is for passing on.
        let staging = tempfile::Builder::new().prefix(".proftool-").tempdir_in(folder)?;
        let staged = staging.path().join("page");
        let mut file = BufWriter::with_capacity(64 << 10, File::create(&staged)?);
        page.write(&mut file)?;
        let bytes = file.into_inner()?.metadata()?.len();
        fs::rename(staged, path)?;
        Ok(bytes)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
