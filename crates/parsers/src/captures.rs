//! Finds the files of a format that has one for each host or rank, and keeps those of one run.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use proftool_trace::Problems;
use walkdir::WalkDir;

use crate::Error;
use crate::problems::{MIXED_RUNS, REPEATED_CAPTURE};

/// The wall clocks of two hosts, and the starts of their profilers, are taken to differ by less than this.
const CLOCK_SLACK_NS: i64 = 60_000_000_000;

/// How to know the files of a format.
pub(crate) struct Search {
    pub(crate) has_content: fn(&Path) -> bool,
    /// Beside a file with the content, one with this ending is a damaged one, which must not pass unseen.
    pub(crate) ending: &'static str,
    /// 1 for the files of a folder alone.
    pub(crate) depth: usize,
}

impl Search {
    /// The files that `paths` are or hold, in order. There are none unless each path gives some.
    pub(crate) fn find(&self, paths: &[&Path]) -> Vec<PathBuf> {
        let (mut found, mut seen, mut is_certain) = (Vec::new(), BTreeSet::new(), false);
        for &path in paths {
            let walk = WalkDir::new(path).follow_links(true).max_depth(self.depth).sort_by_file_name();
            let shown = walk.into_iter().filter_entry(|entry| {
                entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
            });
            let mut gives_some = false;
            for file in shown.flatten().filter(|entry| entry.file_type().is_file()) {
                let has_content = (self.has_content)(file.path());
                if has_content || file.file_name().as_encoded_bytes().ends_with(self.ending.as_bytes()) {
                    (gives_some, is_certain) = (true, is_certain || has_content);
                    let is_new = file.path().canonicalize().map_or(true, |real| seen.insert(real));
                    found.extend(is_new.then(|| file.into_path()));
                }
            }
            if !gives_some {
                return Vec::new();
            }
        }
        found.sort_by_cached_key(|path| in_number_order(path));
        if is_certain { found } else { Vec::new() }
    }
}

/// A key that puts `node2` before `node10`.
fn in_number_order(path: &Path) -> Vec<(usize, Vec<u8>)> {
    let runs = path.as_os_str().as_encoded_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run.to_vec())).collect()
}

/// Where and when a file was recorded.
#[derive(Clone, Default)]
pub(crate) struct Capture {
    pub(crate) path: PathBuf,
    pub(crate) host: Option<String>,
    /// In nanoseconds from the Unix epoch.
    pub(crate) time: Option<RangeInclusive<i64>>,
}

/// Keeps the files of the run that the middle one in time belongs to, and names the others.
pub(crate) fn keep_one_run<T>(files: &mut Vec<T>, capture: fn(&T) -> &Capture, problems: &mut Problems) {
    let mut times = Vec::from_iter(files.iter().filter_map(|file| capture(file).time.clone()));
    times.sort_by_key(|time| *time.start());
    let Some(middle) = times.get(times.len() / 2) else { return };
    let meet = |a: &RangeInclusive<i64>, b: &RangeInclusive<i64>, slack_ns: i64| {
        *a.start() <= b.end().saturating_add(slack_ns) && *b.start() <= a.end().saturating_add(slack_ns)
    };
    let distance = |time: &RangeInclusive<i64>| time.start().abs_diff(*middle.start());
    let mut nearest = BTreeMap::<Option<String>, RangeInclusive<i64>>::new();
    for Capture { host, time, .. } in files.iter().map(capture) {
        let Some(time) = time.as_ref().filter(|time| meet(time, middle, CLOCK_SLACK_NS)) else { continue };
        if nearest.get(host).is_none_or(|other| distance(time) < distance(other)) {
            nearest.insert(host.clone(), time.clone());
        }
    }
    files.retain(|file| {
        let Capture { path, host, time: Some(time) } = capture(file) else { return true };
        let kind = match nearest.get(host) {
            Some(kept) if meet(kept, time, 0) => return true,
            Some(_) => REPEATED_CAPTURE,
            None => MIXED_RUNS,
        };
        problems.add(kind, || path.display().to_string());
        false
    });
}

/// Files that state no ranks are numbered as if all had as many. That fails if it gives two the same rank.
pub(crate) fn require_distinct_ranks<'a>(
    files: impl Iterator<Item = (&'a Path, &'a [u32])>,
) -> Result<(), Error> {
    let mut owners = BTreeMap::new();
    for (path, ranks) in files {
        if let Some((rank, other)) = ranks.iter().find_map(|rank| Some((rank, owners.insert(*rank, path)?))) {
            let cause =
                format!("it has rank {rank}, and so has {}; name the files of one run", other.display());
            return Err(Error::unusable(path, cause));
        }
    }
    Ok(())
}
