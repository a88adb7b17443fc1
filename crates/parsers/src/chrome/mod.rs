//! Chrome trace JSON, as written by PyTorch's Kineto, torch_npu, msprof, TensorFlow and others.

mod annex;
mod captures;
mod category;
mod collectives;
mod event_waits;
mod files;
mod header;
mod json;
mod locations;
mod lost_kernels;
mod phases;
mod problems;
mod processes;
mod profiler_options;
mod ranks;
mod reader;
mod roles;
mod times;
mod tracks;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use proftool_annex::Annex;
use proftool_trace::Problems;

use captures::Capture;
use files::TraceFile;
use locations::Dialect;
use problems::NOT_A_RANK;
use ranks::{Guess, Standing};
pub(crate) use reader::Contents;
use reader::{Owner, Reader};

use crate::Options;
use crate::formats::{Opened, Progress};
use crate::input::Advance;
use crate::ranks::{Failure, Job, Share, read_all, report_missing};
use crate::store::{Budget, Run, Settlement, Store, settle};

pub(crate) const NAME: &str = "Chrome JSON from PyTorch, TensorFlow and others";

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

impl Failure for Error {
    fn is_of_temporary_folder(&self) -> bool {
        matches!(self, Self::Sort(_))
    }
}

/// Adds the timeline of one rank to `store`, from one file or from the slices of one. It sets the
/// store's `offset_ns`, and adds to its steps and problems. `advance` hears of the file bytes read.
pub(crate) fn read_rank(
    paths: &[&Path],
    rank: u32,
    store: &mut Store,
    advance: Advance<'_>,
) -> Result<Contents, Error> {
    Ok(Reader::read(paths, store, advance)?.finish(Owner::Rank(rank)))
}

pub(crate) fn is_at(path: &Path) -> bool {
    files::find(&[path], &mut Problems::default()).is_ok_and(|files| !files.is_empty())
}

/// Opens files and folders of traces as one run, unless they hold none.
pub(crate) fn open(paths: &[&Path], options: &Options, progress: Progress<'_>) -> Opened<Error> {
    let mut problems = Problems::default();
    let files = files::find(paths, &mut problems)?;
    if files.is_empty() {
        return Ok(None);
    }
    let share = read_files(&files, options, progress, &mut problems)?;
    let read_count = share.results.len();
    let mut captures = captures::choose(share.results, &mut problems);
    // Files that were left out must not leave gaps among numbers that are only an order.
    let kept_files: Vec<_>;
    let numbers = Vec::from_iter(captures.iter().flat_map(|capture| capture.contents.ranks.iter().copied()));
    if captures.len() < read_count
        && !share.is_shard
        && captures.iter().all(|capture| capture.standing == Standing::Numbered)
        && numbers.iter().any(|&number| number as usize >= numbers.len())
    {
        let kept = BTreeSet::from_iter(captures.drain(..).map(|capture| capture.path));
        kept_files = files.iter().filter(|file| kept.contains(&*file.path)).cloned().collect();
        captures = read_files(&kept_files, options, progress, &mut problems)?.results;
    }
    let of_standing = |standing| captures.iter().filter(move |capture| capture.standing == standing);
    if let Some(world_size) = captures.iter().filter_map(|capture| capture.contents.header.world_size).max() {
        let read = of_standing(Standing::Peer).flat_map(|capture| capture.contents.ranks.iter().copied());
        report_missing(read.chain(share.ranks_of_other_shards).collect(), world_size, &mut problems);
    }
    for bystander in of_standing(Standing::Bystander) {
        problems.add(NOT_A_RANK, || bystander.path.display().to_string());
    }

    let has_peer_ranks = of_standing(Standing::Numbered).next().is_none();
    let node = |capture: &Capture<'_>| Some((capture.rank?, capture.contents.header.host.clone()?));
    let nodes = captures.iter().filter_map(node).collect();
    let creator = captures.iter().find_map(|capture| match capture.contents.dialect {
        Dialect::Plain => None,
        Dialect::Kineto => Some("PyTorch Kineto"),
        Dialect::Ascend => Some("the Ascend profiler"),
        Dialect::TensorFlow => Some("TensorFlow"),
    });
    let annex = Vec::from_iter(captures.iter_mut().filter_map(|capture| capture.contents.annex.take()));
    let groups =
        BTreeSet::from_iter(captures.iter_mut().flat_map(|capture| capture.contents.header.stated_groups()));
    let mut parts = Vec::from_iter(captures.into_iter().map(|capture| capture.part));
    // An export states what was settled for its source.
    let settlement =
        if annex.is_empty() { settle(&mut parts, &groups, has_peer_ranks)? } else { Settlement::default() };
    let mut run = Run::join("chrome", parts);
    let definitions = &mut run.definitions;
    definitions.stages = settlement.stages;
    problems.append(settlement.problems);
    crate::problems::report_unused_patterns(&options.communication, definitions, &mut problems);
    (definitions.has_peer_ranks, definitions.holds_one_shard) = (has_peer_ranks, share.is_shard);
    (definitions.creator, definitions.nodes) = (creator.map(String::from), nodes);
    annex.iter().for_each(|annex| annex.add_tables_to(definitions));
    definitions.problems.append(problems);
    Ok(Some(Box::new(run)))
}

fn read_files<'a>(
    files: &'a [TraceFile],
    options: &Options,
    progress: Progress<'_>,
    problems: &mut Problems,
) -> Result<Share<Capture<'a>>, Error> {
    let jobs = files.iter().zip(ranks::guess(files));
    let jobs = jobs.map(|(file, guess)| Job { input: (file, guess), rank: guess.number, size: file.size });
    read_all(jobs.collect(), options, progress, problems, |&(file, guess), budget, advance| {
        read(file, guess, files.len() == 1, budget, advance)
    })
}

fn read<'a>(
    file: &'a TraceFile,
    guess: Guess,
    is_alone: bool,
    budget: &Arc<Budget>,
    advance: Advance<'_>,
) -> Result<Capture<'a>, Error> {
    let mut store = Store::new(budget);
    let reader = Reader::read(&[&file.path], &mut store, advance)?;
    let owner = match reader.header.rank {
        Some(rank) => Owner::Rank(rank),
        None if guess.standing == Standing::Bystander => Owner::NoRank,
        None if is_alone && reader.dialect() == Dialect::Plain => Owner::Unknown,
        None => Owner::Rank(guess.number),
    };
    let contents = reader.finish(owner);
    if contents.span.is_none() && !contents.annex.as_ref().is_some_and(Annex::has_tables) {
        return Err(Error::NoEvents { path: file.path.clone() });
    }
    Ok(Capture {
        path: &file.path,
        rank: match owner {
            Owner::Rank(rank) if !contents.has_stated_ranks => Some(rank),
            _ => None,
        },
        standing: match &contents.annex {
            Some(annex) if !annex.has_peer_ranks => Standing::Numbered,
            _ if contents.has_stated_ranks || contents.header.rank.is_some() => Standing::Peer,
            _ => guess.standing,
        },
        contents,
        part: store.seal()?,
    })
}
