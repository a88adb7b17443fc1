//! Makes one run of many files: whose each is, and which captures count.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proftool_trace::Problems;

use super::files::TraceFile;
use super::reader::Contents;
use crate::problems::REPEATED_CAPTURE;
use crate::ranks::rank_in;
use crate::store::Part;

/// The rank that a file is taken for if it turns out to state none.
#[derive(Clone, Copy)]
pub(super) struct Guess {
    pub(super) rank: u32,
    /// Whether it is a rank of the job, and not just a number.
    pub(super) is_peer: bool,
}

/// A file that was read.
pub(super) struct Capture<'a> {
    pub(super) path: &'a Path,
    /// `None` if its processes have ranks of their own.
    pub(super) rank: Option<u32>,
    pub(super) is_peer: bool,
    pub(super) contents: Contents,
    pub(super) part: Part,
}

/// A rank for each file: from its header, its path, or the order of the workers' names.
pub(super) fn guess(files: &[TraceFile]) -> Vec<Guess> {
    let from_paths: Option<Vec<_>> =
        files.iter().map(|file| file.rank.or_else(|| rank_in(&file.path))).collect();
    if let Some(ranks) = from_paths.filter(|_| files.len() > 1) {
        return ranks.into_iter().map(|rank| Guess { rank, is_peer: true }).collect();
    }
    let unranked = files.iter().filter(|file| file.rank.is_none());
    let workers: BTreeSet<_> = unranked.map(|file| worker(&file.path)).collect();
    let first = files.iter().filter_map(|file| file.rank).max().map_or(0, |last| last + 1);
    let numbers: BTreeMap<_, _> = workers.into_iter().zip(first..).collect();
    let rank = |file: &TraceFile| file.rank.unwrap_or_else(|| numbers[&worker(&file.path)]);
    files.iter().map(|file| Guess { rank: rank(file), is_peer: file.rank.is_some() }).collect()
}

/// A path without what differs between captures. PyTorch names them `WORKER.TIME.pt.trace.json`.
/// Numbers are padded, so that `worker10` follows `worker9`.
fn worker(path: &Path) -> Vec<String> {
    let path = path.to_string_lossy();
    let path = path.strip_suffix(".gz").unwrap_or(&path);
    let stamped = path.strip_suffix(".pt.trace.json").and_then(|stem| stem.rsplit_once('.'));
    let is_time = |text: &str| text.len() >= 10 && text.bytes().all(|byte| byte.is_ascii_digit());
    let name = stamped.filter(|(_, time)| is_time(time)).map_or(path, |(name, _)| name);
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let pad = |run: &[u8]| {
        format!("{:>1$}", String::from_utf8_lossy(run), 20 * usize::from(run[0].is_ascii_digit()))
    };
    runs.map(pad).collect()
}

impl Capture<'_> {
    fn span(&self) -> (i64, i64) {
        let (first, last) = self.contents.span.unwrap_or_default();
        (first.saturating_add(self.part.offset_ns), last.saturating_add(self.part.offset_ns))
    }
}

/// A file that is cut off may have lost its base time, which would put it decades before the others.
pub(super) fn share_base_time(captures: &mut [Capture<'_>]) {
    let Some(base) = captures.iter().find_map(|capture| capture.contents.header.base_ns) else { return };
    for capture in captures.iter_mut().filter(|capture| capture.contents.header.base_ns.is_none()) {
        if capture.span().0 < base / 2 {
            capture.part.offset_ns = base;
        }
    }
}

/// Keeps one capture of each rank: that nearest to the last moment at which the most were recording.
pub(super) fn drop_repeats<'a>(captures: Vec<Capture<'a>>, problems: &mut Problems) -> Vec<Capture<'a>> {
    let mut edges =
        Vec::from_iter(captures.iter().map(Capture::span).flat_map(|(first, last)| [(first, -1), (last, 1)]));
    edges.sort_unstable();
    let recording = edges.iter().scan(0, |count, &(time, change)| {
        *count -= change;
        Some((*count, time))
    });
    let moment = recording.max().map_or(0, |(_, time)| time);
    let distance = |capture: &Capture<'_>| moment.abs_diff(moment.clamp(capture.span().0, capture.span().1));

    let (mut by_rank, mut kept) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    let has_rank_files = captures.iter().any(|capture| capture.contents.header.rank.is_some());
    for capture in captures {
        match capture.rank {
            Some(rank) => by_rank.entry(rank).or_default().push(capture),
            None if has_rank_files => problems.add(REPEATED_CAPTURE, || {
                format!("{}, a conversion that lies beside the files of the ranks", capture.path.display())
            }),
            None => kept.push(capture),
        }
    }
    for (rank, mut captures) in by_rank {
        captures.sort_by_key(distance);
        for left_out in &captures[1..] {
            let [left_out, used] = [left_out, &captures[0]].map(|capture| capture.path.display());
            problems.add(REPEATED_CAPTURE, || format!("{left_out}, as rank {rank} is read from {used}"));
        }
        kept.push(captures.swap_remove(0));
    }
    kept
}
