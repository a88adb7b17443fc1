//! The SQLite exports of NVIDIA's Nsight Systems.
//!
//! An export holds the job's whole environment, secrets included. Only the numbers of a few variables are read from it.

mod call_chains;
mod communicators;
mod cuda;
mod header;
mod mpi;
mod nvtx;
mod reader;
mod tables;

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use proftool_trace::Problems;
use rayon::prelude::*;

use crate::captures::{Search, keep_one_run, require_distinct_ranks};
use crate::formats::{Opened, Progress};
use crate::ranks::{Job, rank_in, read_all, report_missing};
use crate::sqlite::Database;
use crate::store::{Run, Store};
use crate::{Error, Options};
use communicators::Communicators;
use header::Header;
use reader::Reader;

pub(crate) const NAME: &str = "the SQLite exports of Nsight Systems";

const SEARCH: Search = Search { has_content, ending: ".sqlite", depth: 1 };
/// Every export has this table, and defines it first.
const STRINGS: &str = "StringIds";
const PROBED_BYTES: u64 = 64 << 10;

fn has_content(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = proftool_input::file(path).and_then(|file| file.take(PROBED_BYTES).read_to_end(&mut start));
    // A file that is cut off does not open, but still shows what it was.
    let shows_table = |_| memchr::memmem::find(&start, STRINGS.as_bytes()).is_some();
    read.is_ok()
        && start.starts_with(b"SQLite format 3\0")
        && Database::open(path).map_or_else(shows_table, |database| database.has(STRINGS))
}

pub(crate) fn is_at(path: &Path) -> bool {
    !SEARCH.find(&[path]).is_empty()
}

pub(crate) fn open(paths: &[&Path], options: &Options, progress: Progress<'_>) -> Opened<Error> {
    let files = SEARCH.find(paths);
    // A folder that has PyTorch's traces too stands for those.
    if files.is_empty() || paths.iter().any(|path| path.is_dir() && crate::chrome::is_at(path)) {
        return Ok(None);
    }
    let mut problems = Problems::default();
    let mut usable =
        crate::ranks::usable(files.par_iter().map(|path| Header::read(path)).collect(), &mut problems)?;
    keep_one_run(&mut usable, |header| &header.capture, &mut problems);
    let communicators = Communicators::join(&usable);

    let numbers = usable.iter().map(|header| header.stated_number.or_else(|| rank_in(&header.capture.path)));
    let stated_numbers = numbers.collect::<Option<Vec<_>>>();
    let jobs = (0..).zip(&usable).map(|(position, header)| {
        let number = stated_numbers.as_ref().map_or(position, |numbers| numbers[position as usize]);
        Job { input: (header, number), rank: number, size: header.size }
    });
    let share =
        read_all(jobs.collect(), options, progress, &mut problems, |&(header, number), budget, advance| {
            let mut store = Store::new(budget);
            let contents = Reader::read(header, &communicators, number, &mut store, advance)?;
            Ok::<_, Error>((header, contents, store.seal()?))
        })?;

    let files = || share.results.iter().map(|(header, contents, _)| (*header, contents));
    require_distinct_ranks(files().map(|(header, contents)| (&*header.capture.path, &*contents.ranks)))?;
    let ranks = BTreeSet::from_iter(files().flat_map(|(_, contents)| contents.ranks.iter().copied()));
    if let Some(world_size) =
        files().filter_map(|(header, contents)| header.world_size(contents.ranks.len())).max()
    {
        report_missing(&ranks | &share.ranks_of_other_shards, world_size, &mut problems);
    }
    let has_peer_ranks = stated_numbers.is_some() || files().any(|(_, contents)| contents.are_peers);
    let nodes = files().flat_map(|(header, contents)| {
        contents.ranks.iter().filter_map(|&rank| Some((rank, header.capture.host.clone()?)))
    });
    let (nodes, creator) = (nodes.collect(), files().find_map(|(header, _)| header.creator.clone()));
    let parts = share.results.into_iter().map(|(.., part)| part).collect();
    let mut run = Run::settle_and_join("nsight", parts, has_peer_ranks, options)?;
    let definitions = &mut run.definitions;
    (definitions.nodes, definitions.creator, definitions.holds_one_shard) = (nodes, creator, share.is_shard);
    definitions.problems.append(problems);
    Ok(Some(Box::new(run)))
}
