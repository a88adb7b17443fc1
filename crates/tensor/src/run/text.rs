//! The text files of a dump, which are read whole.

use std::path::Path;
use std::{fs, io};

/// Far above the index of any real dump, and still within the memory of a workstation.
const MAX_BYTES: u64 = 2 << 30;

pub(super) fn read_text(path: &Path) -> io::Result<String> {
    let about = path.metadata()?;
    if !about.is_file() || about.len() > MAX_BYTES {
        return Err(io::Error::other("not a regular file of at most 2 GiB"));
    }
    Ok(proftool_input::text(&fs::read(path)?).into())
}

/// The lines of `text` with their ends, which may be LF, CRLF or CR.
pub(super) fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = text.find(['\n', '\r']).map(|at| at + if text[at..].starts_with("\r\n") { 2 } else { 1 });
        let line;
        (line, text) = text.split_at(end.unwrap_or(text.len()));
        (!line.is_empty()).then_some(line)
    })
}
