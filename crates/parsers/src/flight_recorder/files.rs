//! Finds the dumps among some paths by their content, and their ranks by their names.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::dump::PICKLE_MARK;

/// Enough for the first keys of a dump, in any order.
const HEAD_BYTES: u64 = 4096;
/// Above any job's size. A larger number in a name is a time or a process id.
pub(super) const MAX_RANKS: u32 = 1 << 20;

/// A pickle comes first, as it has the stacks that JSON lacks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Form {
    Pickle,
    Json,
    /// Named like the dumps beside it, but with too little content to tell.
    Stub,
}

/// The dumps that `paths` are or hold. There are none unless each path gives some.
pub(super) fn find(paths: &[&Path]) -> Vec<(Form, PathBuf)> {
    let mut all = Vec::new();
    for &path in paths {
        let found = match path.is_dir() {
            true => in_folder(path),
            false => Vec::from_iter(form_of(path).map(|form| (form, path.to_path_buf()))),
        };
        if found.is_empty() {
            return found;
        }
        all.extend(found);
    }
    all.sort();
    all
}

/// Those in the folder or else in its subfolders, as of hosts. A profiler's traces in the folder come first.
fn in_folder(folder: &Path) -> Vec<(Form, PathBuf)> {
    let files = |depth| {
        let entries = WalkDir::new(folder).min_depth(depth).max_depth(depth).follow_links(true).into_iter();
        let shown = entries.flatten().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        Vec::from_iter(shown.map(|entry| (form_of(entry.path()), entry.into_path())))
    };
    let has_dumps = |files: &[(Option<Form>, PathBuf)]| files.iter().any(|file| file.0.is_some());
    let mut found = files(1);
    if found
        .iter()
        .any(|(form, path)| form.is_none() && path.is_file() && crate::chrome::is_at(path) && !is_stub(path))
    {
        return Vec::new();
    }
    if !has_dumps(&found) {
        found = files(2);
    }
    let pattern = |path: &Path| name_of(path).replace(|c: char| c.is_ascii_digit(), "");
    let patterns =
        BTreeSet::from_iter(found.iter().filter(|file| file.0.is_some()).map(|file| pattern(&file.1)));
    let with_form = |(form, path): (Option<Form>, PathBuf)| {
        let as_stub = || (patterns.contains(&pattern(&path)) && is_stub(&path)).then_some(Form::Stub);
        Some((form.or_else(as_stub)?, path))
    };
    found.into_iter().filter_map(with_form).collect()
}

fn is_stub(path: &Path) -> bool {
    /// A dump of this length has come to a key that tells it from other files.
    const TELLING_BYTES: u64 = 64;
    path.metadata().is_ok_and(|about| about.is_file() && about.len() < TELLING_BYTES)
}

fn form_of(path: &Path) -> Option<Form> {
    // Reading from a pipe would take its start from the parser whose input it is.
    if !path.is_file() {
        return None;
    }
    let mut head = Vec::new();
    crate::input::open(path, &|_| {}).ok()?.take(HEAD_BYTES).read_to_end(&mut head).ok()?;
    head.retain(|byte| !byte.is_ascii_whitespace());
    let has = |word: &str| memchr::memmem::find(&head, word.as_bytes()).is_some();
    match *head.first()? {
        PICKLE_MARK => (has("pg_config") || has("collective_seq_id") || (has("entries") && has("frames")))
            .then_some(Form::Pickle),
        // Kineto has a `pg_config` too, which is a list.
        b'{' if !has("\"traceEvents\"") => {
            (has("\"collective_seq_id\":") || has("\"pg_config\":{") || has("\"entries\":[{\"frames\":"))
                .then_some(Form::Json)
        }
        _ => None,
    }
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The last number in the file's name, or else the rank that its folder names.
pub(super) fn rank_of(path: &Path) -> Option<u32> {
    let name = name_of(path);
    let last = name.rsplit(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty());
    let plausible = |rank: &u32| *rank < MAX_RANKS;
    let rank = last.and_then(|digits| digits.parse().ok()).filter(plausible);
    rank.or_else(|| crate::ranks::rank_in(path).filter(plausible))
}
