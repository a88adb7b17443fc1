//! A run's paths in a command to copy, which stays short for thousands of files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use wildmatch::WildMatch;

use super::terminal::shell_words;

const MAX_LISTED: usize = 8;

/// All of a few paths. For many, a pattern that gives just those, or else a placeholder.
pub(crate) fn shell_paths(paths: &[PathBuf]) -> String {
    match paths.len() {
        ..=MAX_LISTED => shell_words(paths),
        _ => pattern(paths).unwrap_or_else(|| "PATH...".into()),
    }
}

/// `run/rank*.json`, where the paths differ in one part of one component.
fn pattern(paths: &[PathBuf]) -> Option<String> {
    let texts = paths.iter().map(|path| path.to_str()).collect::<Option<BTreeSet<_>>>()?;
    let (mut head, mut tail) = (*texts.first()?, *texts.first()?);
    for text in &texts {
        head = &head[..shared_bytes(head.chars(), text.chars())];
    }
    for text in &texts {
        tail = &tail[tail.len() - shared_bytes(tail.chars().rev(), text[head.len()..].chars().rev())..];
    }
    let (folder, start) = head.split_at(head.rfind('/').map_or(0, |at| at + 1));
    let (end, below) = tail.split_at(tail.find('/').unwrap_or(tail.len()));
    let wanted = WildMatch::new(&format!("{start}*{end}"));
    let entries = Path::new(if folder.is_empty() { "." } else { folder }).read_dir().ok()?;
    let names = entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    // A shell's star passes over hidden names.
    let matches = names.filter(|name| wanted.matches(name) && !(start.is_empty() && name.starts_with('.')));
    let found = BTreeSet::from_iter(
        matches.map(|name| format!("{folder}{name}{below}")).filter(|path| Path::new(path).exists()),
    );
    let quoted = |part: &str| if part.is_empty() { String::new() } else { shell_words(&[part]) };
    found.iter().eq(texts).then(|| format!("{}*{}", quoted(head), quoted(tail)))
}

fn shared_bytes(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_paths_become_a_pattern_only_if_it_matches_no_others() {
        let folder = tempfile::tempdir().unwrap();
        let paths = Vec::from_iter((0..12).map(|rank| folder.path().join(format!("rank{rank}.json"))));
        paths.iter().for_each(|path| std::fs::write(path, "").unwrap());
        assert_eq!(shell_paths(&paths), format!("{}/rank*.json", folder.path().display()));
        assert_eq!(shell_paths(&paths[1..]), "PATH...");
        assert_eq!(shell_paths(&paths[..2]), format!("{} {}", paths[0].display(), paths[1].display()));
    }
}
