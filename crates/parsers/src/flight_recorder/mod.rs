//! The dumps of PyTorch's Flight Recorder, as a [`CallLog`](proftool_trace::CallLog).
//!
//! A dump says when each call was made and not how long it ran, so each is served as a call of no length.

mod dump;
mod files;
mod join;
mod node;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use proftool_trace::{
    Collective, Cursor, Definitions, Flow, LocationId, LoggedCall, Message, Partner, Sink, Source, Wants,
};
use rayon::prelude::*;

use crate::formats::{Opened, Progress};
use crate::problems::{REPEATED_CAPTURE, UNREADABLE_FILE};
use crate::{Error, Options};
use dump::Dump;
use join::Joiner;

pub(crate) const NAME: &str = "PyTorch's Flight Recorder dumps";

/// Dumps are read side by side and joined in order, this many at a time. That bounds what is held unjoined.
const FILES_AT_ONCE: usize = 64;

/// Why one dump is of no use.
pub(crate) struct Failure {
    path: PathBuf,
    cause: String,
}

impl From<Failure> for Error {
    fn from(Failure { path, cause }: Failure) -> Self {
        Self::FlightRecorder { path, cause }
    }
}

pub(crate) fn is_at(path: &Path) -> bool {
    !files::find(&[path]).is_empty()
}

pub(crate) fn open(paths: &[&Path], options: &Options, progress: Progress<'_>) -> Opened<Failure> {
    let found = files::find(paths);
    if found.is_empty() {
        return Ok(None);
    }
    let failure = |path: &Path, cause: String| Failure { path: path.into(), cause };
    let mut joiner = Joiner::new();
    let mut by_rank = BTreeMap::<u32, &(files::Form, PathBuf)>::new();
    for file in &found {
        let rank = files::rank_of(&file.1).or((found.len() == 1).then_some(0)).ok_or_else(|| {
            failure(&file.1, "its name must end with its rank, which the content does not say".into())
        })?;
        let kept = by_rank.entry(rank).or_insert(file);
        if kept.0 == file.0 && kept.1 != file.1 {
            // Which of the two belongs with the other ranks' dumps is not known.
            let mut kind = REPEATED_CAPTURE;
            kind.is_grave = true;
            joiner.definitions.problems.add(kind, || format!("{} is rank {rank} again", file.1.display()));
        }
        joiner.world_size = joiner.world_size.max(rank + 1);
    }

    let jobs = Vec::from_iter(by_rank.into_iter().map(|(rank, file)| (rank, file.1.as_path())));
    let (mut first_error, mut done) = (None, 0);
    for chunk in jobs.chunks(FILES_AT_ONCE) {
        options.cancellation.check().map_err(|error| failure(paths[0], error.to_string()))?;
        let dumps: Vec<_> = chunk.par_iter().map(|&(_, path)| read(path)).collect();
        for (&(rank, path), dump) in chunk.iter().zip(dumps) {
            match dump.map_err(|cause| failure(path, cause)) {
                Ok(dump) => joiner.add(rank, dump),
                // The newest calls are the last in a file, so a part of one would make its rank look behind.
                Err(error) => {
                    joiner
                        .definitions
                        .problems
                        .add(UNREADABLE_FILE, || format!("{}: {}", path.display(), error.cause));
                    first_error.get_or_insert(error);
                }
            }
        }
        done += chunk.len() as u64;
        progress(done, jobs.len() as u64);
    }
    match first_error {
        Some(error) if joiner.is_empty() => Err(error),
        _ => Ok(Some(Box::new(Dumps(joiner.finish())))),
    }
}

fn read(path: &Path) -> Result<Dump, String> {
    let mut bytes = Vec::new();
    let content = crate::input::open(path, &|_| {}).and_then(|mut input| input.read_to_end(&mut bytes));
    content.map_err(|error| error.to_string())?;
    dump::parse(&bytes)
}

struct Dumps(Definitions);

impl Dumps {
    fn serve(&self, call: &LoggedCall, sink: &mut Sink<'_>) {
        let signature = self.0.call_log.signature(call);
        let Some(&operation) = signature.path.last() else { return };
        // Threads take the time before they take their place in the buffer.
        sink.record(call.time_ns.max(sink.now().unwrap_or(0)));
        sink.enter(operation);
        match (call.partner, signature.direction) {
            _ if !sink.wants().contains(Wants::MESSAGES) => {}
            (Partner::Collective(number), _) => {
                let mut collective = Collective::new(signature.kind, call.group);
                (collective.bytes, collective.key) = (call.bytes, Some(number.into()));
                sink.collective(collective);
            }
            (partner, Some(direction)) => {
                let peer = if let Partner::Rank(peer) = partner { Some(peer) } else { None };
                sink.message(Message::new(direction, peer, call.group.index() as u32, 0, call.bytes));
            }
            _ => {}
        }
        sink.leave(operation);
    }
}

impl Source for Dumps {
    fn definitions(&self) -> &Definitions {
        &self.0
    }

    fn cursor(&self, location: LocationId) -> Result<Box<dyn Cursor + '_>, proftool_trace::Error> {
        let calls = self.0[location].rank.and_then(|rank| self.0.call_log.ranks.get(&rank));
        let mut calls = calls.into_iter().flat_map(|calls| calls.iter());
        Ok(Box::new(move |sink: &mut Sink<'_>| {
            while !sink.is_full() {
                let Some(call) = calls.next() else { return Ok(Flow::Finished) };
                self.serve(call, sink);
            }
            Ok(Flow::More)
        }))
    }
}
