//! Chrome trace JSON, as written by PyTorch's Kineto, torch_npu, msprof, TensorFlow and others.

mod annex;
mod category;
mod collectives;
mod files;
mod header;
mod json;
mod phases;
mod problems;
mod ranks;
mod reader;
mod roles;
mod tracks;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use proftool_annex::Annex;
use proftool_trace::{Problems, Shard, Source};
use rayon::prelude::*;

pub(crate) use category::is_hccl_kernel;
#[cfg(feature = "sqlite")]
pub(crate) use category::source_position;
#[cfg(feature = "sqlite")]
pub(crate) use collectives::size_of_type;
pub(crate) use collectives::{hccl_operation, kind as collective_kind};
use files::TraceFile;
pub(crate) use problems::{
    DAMAGED_FILE, REPEATED_CAPTURE, TRUNCATED_FILE, UNREADABLE_ANNEX, UNREADABLE_FILE,
};
use ranks::{Capture, Guess};
pub(crate) use ranks::{rank_in, report_missing};
pub(crate) use reader::Contents;
use reader::Reader;
use tracks::Dialect;

use crate::Options;
use crate::store::{Budget, Run, Store};

/// The buffers of a file that is being read, with room to spare.
const MEMORY_PER_FILE: u64 = 32 << 20;

/// Why a Chrome trace could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what each field is")]
pub enum Error {
    /// A file cannot be opened or unpacked.
    #[error("{}: cannot be read: {cause}", path.display())]
    Read { path: PathBuf, cause: std::io::Error },

    /// A file is empty, or has nothing with a time.
    #[error("{}: holds no events with a time; check that the profiler was active, and wrote to the end", path.display())]
    NoEvents { path: PathBuf },

    /// The events cannot be put in order.
    #[error(transparent)]
    Sort(#[from] proftool_trace::Error),
}

/// Adds the timeline of one rank to `store`, from one file or from the slices of one. It sets the
/// store's `offset_ns`, and adds to its steps and problems. `advance` hears of the file bytes read.
pub(crate) fn read_rank(
    paths: &[&Path],
    rank: u32,
    store: &mut Store,
    advance: &(dyn Fn(u64) + Sync),
) -> Result<Contents, Error> {
    Ok(Reader::read(paths, store, advance)?.finish(Some(rank)))
}

pub(crate) fn is_at(path: &Path) -> bool {
    files::find(&[path], &mut Problems::default()).is_ok_and(|files| !files.is_empty())
}

/// Opens files and folders of traces as one run, unless they hold none.
pub(crate) fn open(
    paths: &[&Path],
    options: &Options,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Option<Box<dyn Source>>, Error> {
    let mut problems = Problems::default();
    let files = files::find(paths, &mut problems)?;
    if files.is_empty() {
        return Ok(None);
    }
    let guesses = ranks::guess(&files);
    let is_alone = files.len() == 1;
    // A single file may hold many ranks, and is shared out by location.
    let shard = options.shard.filter(|_| !is_alone);
    let (ours, others) = share_out(files.iter().zip(guesses).collect(), shard);

    let (mut captures, mut first_error) = (Vec::new(), None);
    for capture in read_all(&ours, is_alone, &Options { shard, ..options.clone() }, progress) {
        match capture {
            Ok(capture) => captures.push(capture),
            Err(error) if is_alone || matches!(error, Error::Sort(_)) => return Err(error),
            Err(error) => {
                problems.add(problems::UNREADABLE_FILE, || error.to_string());
                first_error.get_or_insert(error);
            }
        }
    }
    if let (true, Some((file, _))) = (captures.is_empty(), ours.first()) {
        return Err(first_error.unwrap_or(Error::NoEvents { path: file.path.clone() }));
    }
    ranks::share_base_time(&mut captures);
    let mut captures = ranks::drop_repeats(captures, &mut problems);
    if let Some(world_size) = captures.iter().filter_map(|capture| capture.contents.header.world_size).max() {
        let read = captures.iter().filter(|capture| capture.is_peer).filter_map(|capture| capture.rank);
        ranks::report_missing(read.chain(others).collect(), world_size, &mut problems);
    }

    let has_peer_ranks = captures.iter().all(|capture| capture.is_peer);
    let creator = captures.iter().find_map(|capture| match capture.contents.dialect {
        Dialect::Plain => None,
        Dialect::Kineto => Some("PyTorch Kineto"),
        Dialect::Ascend => Some("the Ascend profiler"),
        Dialect::TensorFlow => Some("TensorFlow"),
    });
    let annex = Vec::from_iter(captures.iter_mut().filter_map(|capture| capture.contents.annex.take()));
    let mut run = Run::join("chrome", captures.into_iter().map(|capture| capture.part).collect());
    let definitions = &mut run.definitions;
    (definitions.has_peer_ranks, definitions.holds_one_shard) = (has_peer_ranks, shard.is_some());
    definitions.creator = creator.map(String::from);
    annex.iter().for_each(|annex| annex.add_tables_to(definitions));
    definitions.problems.append(problems);
    Ok(Some(Box::new(run)))
}

type Job<'a> = (&'a TraceFile, Guess);

/// The files of a shard, and the ranks of the other shards. All captures of a rank stay together.
fn share_out(mut jobs: Vec<Job<'_>>, shard: Option<Shard>) -> (Vec<Job<'_>>, BTreeSet<u32>) {
    let Some(shard) = shard else { return (jobs, BTreeSet::new()) };
    let mut sizes = BTreeMap::<u32, u64>::new();
    jobs.iter().for_each(|(file, guess)| *sizes.entry(guess.rank).or_default() += file.size);
    let is_ours = shard.pick(&Vec::from_iter(sizes.values().copied()));
    let others =
        BTreeSet::from_iter(sizes.into_keys().zip(is_ours).filter(|(_, is_ours)| !is_ours).map(|it| it.0));
    jobs.retain(|(_, guess)| !others.contains(&guess.rank));
    (jobs, others)
}

/// Reads files side by side, but only so many at once as the budget has buffers for.
fn read_all<'a>(
    jobs: &[Job<'a>],
    is_alone: bool,
    options: &Options,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Vec<Result<Capture<'a>, Error>> {
    let (total, done) = (jobs.iter().map(|(file, _)| file.size).sum(), AtomicU64::new(0));
    let advance = |bytes| progress(done.fetch_add(bytes, Ordering::Relaxed) + bytes, total);
    let (budget, next) = (Budget::new(options), AtomicUsize::new(0));
    let read_next = || {
        let index = next.fetch_add(1, Ordering::Relaxed);
        Some((index, read(*jobs.get(index)?, is_alone, &budget, &advance)))
    };
    let readers = (options.memory_budget / MEMORY_PER_FILE).clamp(1, rayon::current_num_threads() as u64);
    let captures: BTreeMap<_, _> = (0..readers as usize)
        .into_par_iter()
        .with_max_len(1)
        .flat_map_iter(|_| std::iter::from_fn(read_next))
        .collect();
    captures.into_values().collect()
}

fn read<'a>(
    (file, guess): Job<'a>,
    is_alone: bool,
    budget: &Arc<Budget>,
    advance: &(dyn Fn(u64) + Sync),
) -> Result<Capture<'a>, Error> {
    let mut store = Store::new(budget);
    let reader = Reader::read(&[&file.path], &mut store, advance)?;
    let is_one_rank = !is_alone || reader.dialect() != Dialect::Plain;
    let rank = reader.header.rank.or(is_one_rank.then_some(guess.rank));
    let contents = reader.finish(rank);
    if contents.span.is_none() && !contents.annex.as_ref().is_some_and(Annex::has_tables) {
        return Err(Error::NoEvents { path: file.path.clone() });
    }
    Ok(Capture {
        path: &file.path,
        rank: rank.filter(|_| !contents.has_stated_ranks),
        is_peer: match &contents.annex {
            Some(annex) => annex.has_peer_ranks,
            None => guess.is_peer || contents.has_stated_ranks || contents.header.rank.is_some(),
        },
        contents,
        part: store.seal()?,
    })
}
