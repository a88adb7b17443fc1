//! Finds the annotations that are open at each launch.
//!
//! Nesting does not tell. The backward pass runs on a thread of its own while the annotated thread waits, and a range
//! that starts in one Python frame and ends in another lies on an extra lane. So a rank's threads are merged by time.

use proftool_trace::{Definitions, Error, LocationId, RegionId, Spill};

use super::join::{Partitions, Row, Table};
use super::launches::NONE;
use super::sites::{Scope, Site, Sites};
use crate::tape::{MergedTapes, Tape, TapeWriter};

/// The first number of each record.
const ENTER: u64 = 0;
const LEAVE: u64 = 1;
const LAUNCH: u64 = 2;

pub(super) struct AnnotationWriter<'a> {
    location: LocationId,
    tape: TapeWriter<'a>,
}

/// The annotations and launches of one thread.
pub(super) struct AnnotationTape {
    location: LocationId,
    tape: Result<Tape, Error>,
}

impl<'a> AnnotationWriter<'a> {
    pub(super) fn new(location: LocationId, spill: &'a Spill) -> Self {
        Self { location, tape: TapeWriter::new(spill) }
    }

    pub(super) fn enter(&mut self, time: i64, region: RegionId) {
        self.record(time, &[ENTER, region.index() as u64]);
    }

    pub(super) fn leave(&mut self, time: i64) {
        self.record(time, &[LEAVE]);
    }

    pub(super) fn launch(&mut self, time: i64, Row { id, labels, value, .. }: Row) {
        self.record(time, &[LAUNCH, id, value, labels[0].into(), labels[1].into(), labels[2].into()]);
    }

    pub(super) fn finish(self) -> AnnotationTape {
        AnnotationTape { location: self.location, tape: self.tape.finish() }
    }

    fn record(&mut self, time: i64, numbers: &[u64]) {
        self.tape.begin_record(time);
        numbers.iter().for_each(|&number| self.tape.put(number));
    }
}

/// The launches, each with the annotations of its own thread or, if it has none, with those of its rank.
pub(super) fn place_launches(
    tapes: Vec<AnnotationTape>,
    definitions: &Definitions,
    partitions: &Partitions,
    sites: &Sites,
) -> Result<Table, Error> {
    let tapes =
        tapes.into_iter().map(|AnnotationTape { location, tape }| Ok((&definitions[location], tape?)));
    let mut tapes = tapes.collect::<Result<Vec<_>, Error>>()?;
    tapes.sort_by_key(|(location, _)| location.rank);
    let mut launches = partitions.writer();
    for threads in tapes.chunk_by(|a, b| a.0.rank == b.0.rank) {
        // The lanes of a thread share its id.
        let is_same_thread = |a: usize, b: usize| {
            a == b || threads[a].0.input_id.is_some_and(|id| threads[b].0.input_id == Some(id))
        };
        let mut records = MergedTapes::new(threads.iter().map(|(_, tape)| tape), partitions.spill())?;
        let mut open: Vec<(usize, RegionId)> = Vec::new();
        while let Some((_, thread, record)) = records.next_record()? {
            match record.get() {
                ENTER => open.push((thread, RegionId::from_index(record.get() as usize))),
                LEAVE => _ = open.iter().rposition(|&(owner, _)| owner == thread).map(|at| open.remove(at)),
                _ => {
                    let (id, value) = (record.get(), record.get());
                    let mut labels = [(); 3].map(|()| record.get() as u32);
                    let has_own = open.iter().any(|&(owner, _)| is_same_thread(owner, thread));
                    let around = open.iter().filter(|&&(owner, _)| !has_own || is_same_thread(owner, thread));
                    let annotations = around
                        .fold(None, |outer, &(_, region)| Some(sites.scopes.number(Scope { region, outer })));
                    labels[0] = sites.sites.number(Site { annotations, ..sites.sites.get(labels[0]) });
                    launches.push(Row { id, rank: threads[thread].0.rank.unwrap_or(NONE), labels, value });
                }
            }
        }
    }
    Ok(launches.finish())
}
