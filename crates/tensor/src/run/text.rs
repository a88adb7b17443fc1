//! The text files of a dump, which are read whole.

use std::path::Path;
use std::{fs, io};

const MAX_BYTES: u64 = 2 << 30;

/// What a spreadsheet may have put between cells.
pub(super) const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];

pub(super) fn read_text(path: &Path) -> io::Result<String> {
    let about = path.metadata()?;
    if !about.is_file() || about.len() > MAX_BYTES {
        return Err(io::Error::other("not a regular file of at most 2 GiB"));
    }
    Ok(String::from_utf8_lossy(&fs::read(path)?).trim_start_matches('\u{feff}').into())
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
