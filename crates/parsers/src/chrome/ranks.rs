//! Makes one run of many files: whose each is.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::files::TraceFile;
use crate::ranks::rank_in;

/// What a file is taken for if it turns out to state no rank.
#[derive(Clone, Copy)]
pub(super) struct Guess {
    pub(super) number: u32,
    pub(super) standing: Standing,
}

/// What the number of a [`Guess`] means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    /// It is a rank of the job.
    Peer,
    /// No file has a rank, so they are numbered in the order of their names.
    Numbered,
    /// Other files have ranks, so this one is of a process beside them. The number only picks its shard.
    Bystander,
}

/// A rank for each file: from its header, its path, or the order of the workers' names.
pub(super) fn guess(files: &[TraceFile]) -> Vec<Guess> {
    let from_path = |file: &TraceFile| rank_in(&file.path).filter(|_| files.len() > 1);
    let ranks = Vec::from_iter(files.iter().map(|file| file.rank.or_else(|| from_path(file))));
    let first_free = ranks.iter().flatten().max().map_or(0, |last| last.saturating_add(1));
    let standing = if ranks.iter().any(Option::is_some) { Standing::Bystander } else { Standing::Numbered };
    let unranked = files.iter().zip(&ranks).filter(|(_, rank)| rank.is_none());
    let workers = BTreeSet::from_iter(unranked.map(|(file, _)| worker(&file.path)));
    let numbers = BTreeMap::from_iter(workers.into_iter().zip((0..).map(|at| first_free.saturating_add(at))));
    let guess = |(file, rank): (&TraceFile, Option<u32>)| match rank {
        Some(number) => Guess { number, standing: Standing::Peer },
        None => Guess { number: numbers[&worker(&file.path)], standing },
    };
    files.iter().zip(ranks).map(guess).collect()
}

/// A path without what differs between captures. PyTorch names them `WORKER.TIME.pt.trace.json`, and
/// TensorFlow and JAX `plugins/profile/TIME/HOST.trace.json`. Numbers are padded, so that `worker10` follows `worker9`.
fn worker(path: &Path) -> Vec<String> {
    let sessions = path.ancestors().nth(2).filter(|folder| folder.ends_with("plugins/profile"));
    let path: PathBuf =
        sessions.zip(path.file_name()).map_or(path.into(), |(folder, name)| folder.join(name));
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
