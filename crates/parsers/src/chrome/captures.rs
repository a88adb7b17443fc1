//! Chooses among the files that were read: one run, and one capture of each of its ranks.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use proftool_trace::Problems;

use super::locations::Dialect;
use super::ranks::Standing;
use super::reader::Contents;
use crate::problems::{MIXED_RUNS, REPEATED_CAPTURE};
use crate::store::{EARLIEST_EPOCH_NS, Part};

/// The clocks of one job's hosts are seconds apart at worst, and its ranks record the same steps.
const MIN_GAP_BETWEEN_RUNS_NS: i64 = 30 * 60 * 1_000_000_000;

/// A file that was read.
pub(super) struct Capture<'a> {
    pub(super) path: &'a Path,
    /// `None` if it is no rank, or its processes have ranks of their own.
    pub(super) rank: Option<u32>,
    pub(super) standing: Standing,
    pub(super) contents: Contents,
    pub(super) part: Part,
}

impl Capture<'_> {
    fn span(&self) -> (i64, i64) {
        let (first, last) = self.contents.span.unwrap_or_default();
        (first.saturating_add(self.part.offset_ns), last.saturating_add(self.part.offset_ns))
    }

    /// Whether its times are those of the calendar. A host's time since its start says nothing about another's.
    fn has_wall_clock(&self) -> bool {
        self.contents.dialect == Dialect::Kineto || self.span().0 >= EARLIEST_EPOCH_NS
    }
}

/// The captures that count. Those that are left out are added to `problems`.
pub(super) fn choose<'a>(mut captures: Vec<Capture<'a>>, problems: &mut Problems) -> Vec<Capture<'a>> {
    share_base_time(&mut captures);
    let captures = of_one_job_size(captures, problems);
    let captures = drop_repeats(drop_unions(captures, problems), problems);
    of_one_time(captures, problems)
}

/// A file that is cut off may have lost its base time, which would put it decades before the others.
fn share_base_time(captures: &mut [Capture<'_>]) {
    let Some(base) = captures.iter().find_map(|capture| capture.contents.header.base_ns) else { return };
    for capture in captures.iter_mut().filter(|capture| capture.contents.header.base_ns.is_none()) {
        if capture.span().0 < base / 2 {
            capture.part.offset_ns = base;
        }
    }
}

/// Of jobs with different numbers of ranks, keeps the one with the most files, or else the later.
fn of_one_job_size<'a>(mut captures: Vec<Capture<'a>>, problems: &mut Problems) -> Vec<Capture<'a>> {
    let size = |capture: &Capture<'_>| capture.contents.header.world_size;
    let mut jobs = BTreeMap::<u32, Vec<&Capture<'_>>>::new();
    for capture in &captures {
        size(capture).into_iter().for_each(|size| jobs.entry(size).or_default().push(capture));
    }
    let Some((&kept, files)) = jobs.iter().max_by_key(|(_, files)| weight(files)) else { return captures };
    let example = files[0].path;
    captures.retain(|capture| {
        let Some(other) = size(capture).filter(|&size| size != kept) else { return true };
        let [path, example] = [capture.path, example].map(Path::display);
        problems.add(MIXED_RUNS, || {
            format!("{path} has world_size {other} and is left out, as {example} has {kept}")
        });
        false
    });
    captures
}

/// Of runs that are far apart in time, keeps the one with the most files, or else the later.
fn of_one_time<'a>(mut captures: Vec<Capture<'a>>, problems: &mut Problems) -> Vec<Capture<'a>> {
    let mut dated = Vec::from_iter(captures.iter().filter(|capture| capture.has_wall_clock()));
    dated.sort_by_key(|capture| capture.span());
    let (mut runs, mut last_end) = (Vec::<Vec<_>>::new(), i64::MIN);
    for capture in dated {
        let (first, last) = capture.span();
        match runs.last_mut() {
            Some(run) if first.saturating_sub(last_end) < MIN_GAP_BETWEEN_RUNS_NS => run.push(capture),
            _ => runs.push(vec![capture]),
        }
        last_end = last_end.max(last);
    }
    let Some(run) = runs.iter().max_by_key(|files| weight(files)) else { return captures };
    let (example, starts) = (run[0].path, run[0].span().0..=run[run.len() - 1].span().0);
    captures.retain(|capture| {
        let start = capture.span().0;
        if !capture.has_wall_clock() || starts.contains(&start) {
            return true;
        }
        let minutes = start.abs_diff(*starts.start()) as f64 / 60e9;
        let side = if start < *starts.start() { "before" } else { "after" };
        let [path, example] = [capture.path, example].map(Path::display);
        problems.add(MIXED_RUNS, || {
            format!("{path} begins {minutes:.0} minutes {side} {example}, and is left out")
        });
        false
    });
    captures
}

fn weight(files: &[&Capture<'_>]) -> (usize, Option<i64>) {
    (files.len(), files.iter().map(|capture| capture.span().0).max())
}

/// Leaves out a file that holds all ranks, where the files that it was made of are there too.
fn drop_unions<'a>(mut captures: Vec<Capture<'a>>, problems: &mut Problems) -> Vec<Capture<'a>> {
    if captures.iter().any(|capture| capture.rank.is_some() && capture.contents.header.rank.is_some()) {
        for union in captures.extract_if(.., |capture| capture.contents.has_stated_ranks) {
            problems.add(REPEATED_CAPTURE, || {
                format!(
                    "{}, a merge or conversion that lies beside the files of the ranks",
                    union.path.display()
                )
            });
        }
    }
    captures
}

/// Keeps one capture of each rank: that nearest to the last moment at which the most were recording.
fn drop_repeats<'a>(mut captures: Vec<Capture<'a>>, problems: &mut Problems) -> Vec<Capture<'a>> {
    let mut edges =
        Vec::from_iter(captures.iter().map(Capture::span).flat_map(|(first, last)| [(first, -1), (last, 1)]));
    edges.sort_unstable();
    let recording = edges.iter().scan(0, |count, &(time, change)| {
        *count -= change;
        Some((*count, time))
    });
    let moment = recording.max().map_or(0, |(_, time)| time);
    let distance = |capture: &Capture<'_>| moment.abs_diff(moment.clamp(capture.span().0, capture.span().1));

    unite_captures_of_one_process(&mut captures);
    let (mut by_rank, mut kept) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for capture in captures {
        match capture.rank {
            Some(rank) => by_rank.entry(rank).or_default().push(capture),
            None => kept.push(capture),
        }
    }
    for (rank, mut captures) in by_rank {
        // Captures that count from their own start tie. Their names have the date.
        captures.sort_by_key(|capture| (distance(capture), Reverse(capture.path)));
        for left_out in &captures[1..] {
            let [left_out, used] = [left_out, &captures[0]].map(|capture| capture.path.display());
            problems.add(REPEATED_CAPTURE, || format!("{left_out}, as rank {rank} is read from {used}"));
        }
        kept.push(captures.swap_remove(0));
    }
    kept
}

/// Files that have only been numbered are one process if they have its id and follow one another, as
/// `step_10.json` and `step_20.json` do. Containers on different hosts share ids too, but run side by side.
fn unite_captures_of_one_process(captures: &mut [Capture<'_>]) {
    let mut by_pid = BTreeMap::<u64, Vec<&mut Capture<'_>>>::new();
    for capture in captures.iter_mut().filter(|capture| capture.standing == Standing::Numbered) {
        if let (Some(pid), Some(_)) = (capture.contents.framework_pid, capture.rank) {
            by_pid.entry(pid).or_default().push(capture);
        }
    }
    for mut captures in by_pid.into_values() {
        captures.sort_by_key(|capture| capture.span());
        if captures.windows(2).all(|pair| pair[0].span().1 < pair[1].span().0) {
            let rank = captures.iter().filter_map(|capture| capture.rank).min();
            captures.iter_mut().for_each(|capture| capture.rank = rank);
        }
    }
}
