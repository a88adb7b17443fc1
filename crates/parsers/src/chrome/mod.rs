//! Chrome trace JSON, as written by PyTorch's Kineto, torch_npu, msprof, TensorFlow and others.

mod annex;
mod category;
mod collectives;
mod files;
mod header;
mod json;
mod locations;
mod phases;
mod problems;
mod ranks;
mod reader;
mod roles;
mod tracks;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use proftool_annex::Annex;
use proftool_trace::Problems;

use files::TraceFile;
use locations::Dialect;
use ranks::{Capture, Guess};
pub(crate) use reader::Contents;
use reader::Reader;

use crate::Options;
use crate::formats::{Opened, Progress};
use crate::input::Advance;
use crate::ranks::{Failure, Job, read_all, report_missing};
use crate::store::{Budget, Run, Store};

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
    Ok(Reader::read(paths, store, advance)?.finish(Some(rank)))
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
    let jobs = files.iter().zip(ranks::guess(&files));
    let jobs = jobs.map(|(file, guess)| Job { input: (file, guess), rank: guess.rank, size: file.size });
    let share =
        read_all(jobs.collect(), options, progress, &mut problems, |&(file, guess), budget, advance| {
            read(file, guess, files.len() == 1, budget, advance)
        })?;
    let mut captures = share.results;
    ranks::share_base_time(&mut captures);
    let mut captures = ranks::drop_repeats(captures, &mut problems);
    if let Some(world_size) = captures.iter().filter_map(|capture| capture.contents.header.world_size).max() {
        let read = captures.iter().filter(|capture| capture.is_peer).filter_map(|capture| capture.rank);
        report_missing(read.chain(share.ranks_of_other_shards).collect(), world_size, &mut problems);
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
    (definitions.has_peer_ranks, definitions.holds_one_shard) = (has_peer_ranks, share.is_shard);
    definitions.creator = creator.map(String::from);
    annex.iter().for_each(|annex| annex.add_tables_to(definitions));
    definitions.problems.append(problems);
    Ok(Some(Box::new(run)))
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
