//! Puts the events of one export into a store, and gives its processes their ranks.

use std::collections::{BTreeMap, BTreeSet};

use proftool_trace::{EventWait, Location, LocationKind, RegionKind, Step};
use rusqlite::Row;
use rustc_hash::FxHashMap;

use super::communicators::Communicators;
use super::header::Header;
use super::tables::{Process, Strings, Tables, number, process_of, thread_of};
use crate::Error;
use crate::input::Advance;
use crate::meaning::Category;
use crate::problems::{DAMAGED_FILE, kinds};
use crate::sqlite::text;
use crate::store::{Meaning, Nesting, Span, Store, TrackId};

kinds! {
    MALFORMED_ROW = grave("malformed_row", "rows lack a time, a thread or a name, and are left out", "export the report again");
    SAMPLES_LEFT_OUT = note("samples_left_out", "the export has CPU samples, which have no length and are not read");
}

/// The work of a process, by how surely it shows a rank. A launcher or a data loader has none of the surest.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Work {
    #[default]
    SystemCalls,
    Ranges,
    Device,
}

#[derive(Default)]
pub(super) struct ProcessFacts {
    pub(super) work: Work,
    pub(super) first_device: Option<u32>,
    pub(super) tracks: Vec<TrackId>,
    /// Their ranks are still to be set.
    pub(super) steps: Vec<Step>,
    pub(super) event_waits: Vec<EventWait>,
}

/// What a file turned out to hold.
pub(super) struct Contents {
    pub(super) ranks: Vec<u32>,
    /// Whether its processes communicate, and so are the ranks of one job.
    pub(super) are_peers: bool,
}

/// Which of a thread's tracks a span goes to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Lane {
    Calls,
    /// Ranges that need not nest.
    Ranges,
}

pub(super) struct Reader<'a> {
    pub(super) tables: &'a Tables<'a>,
    pub(super) strings: &'a Strings,
    pub(super) header: &'a Header,
    pub(super) communicators: &'a Communicators,
    pub(super) store: &'a mut Store,
    pub(super) processes: BTreeMap<Process, ProcessFacts>,
    pub(super) communicates: bool,
    /// The greatest end of any span.
    pub(super) last_time: i64,
    pub(super) streams: super::cuda::Streams,
    thread_names: FxHashMap<i64, String>,
    threads: FxHashMap<(i64, Lane), TrackId>,
    meanings: FxHashMap<(Category, i64), Meaning>,
}

impl Reader<'_> {
    /// `number` is that of the file among those of its run.
    pub(super) fn read(
        header: &Header,
        communicators: &Communicators,
        number: u32,
        store: &mut Store,
        advance: Advance<'_>,
    ) -> Result<Contents, Error> {
        let path = &header.capture.path;
        let tables = Tables::open(path)?;
        let strings = Strings::read(&tables)?;
        store.offset_ns = header.offset_ns;
        let mut reader = Reader {
            tables: &tables,
            strings: &strings,
            header,
            communicators,
            store,
            processes: BTreeMap::new(),
            communicates: false,
            last_time: 0,
            streams: FxHashMap::default(),
            thread_names: FxHashMap::default(),
            threads: FxHashMap::default(),
            meanings: FxHashMap::default(),
        };
        let stages = [
            Reader::read_thread_names,
            Reader::read_kernels,
            Reader::read_copies_and_graphs,
            Reader::read_runtime_calls,
            Reader::read_synchronisations,
            Reader::read_mpi,
            Reader::read_system_calls,
            Reader::read_nvtx,
        ];
        for stage in stages {
            reader.store.cancellation().check()?;
            match stage(&mut reader) {
                Err(error @ Error::Unusable { .. }) => {
                    reader.store.problems.add(DAMAGED_FILE, || error.to_string())
                }
                other => other?,
            }
            advance(header.size / stages.len() as u64);
        }
        if reader.processes.is_empty() {
            let cause = reader.store.problems.iter().find_map(|problem| problem.places.first());
            let advice = "record with `nsys profile --trace cuda,nvtx,mpi`";
            return Err(Error::unusable(
                path,
                format!("it has no events that can be read; {}", cause.map_or(advice, |it| it)),
            ));
        }
        Ok(reader.assign_ranks(number))
    }

    fn read_thread_names(&mut self) -> Result<(), Error> {
        self.tables.each("ThreadNames", "globalTid nameId", |row| {
            let name = self.strings.get(number(row, 1)).map(String::from);
            self.thread_names.extend(number(row, 0).zip(name));
        })
    }

    fn read_system_calls(&mut self) -> Result<(), Error> {
        let table = "OSRT_API";
        self.tables.each_of_numbers(table, "start end globalTid nameId", |row| {
            match self.host_call(row, Category::Frame, Work::SystemCalls) {
                // The profiler marks its own start and end on no thread.
                _ if number(row, 2).is_some_and(|thread| thread_of(thread) == 0) => {
                    self.store.untimed_records += 1
                }
                Some((track, span, _)) => self.store.span(track, &Span { depth: u16::MAX - 1, ..span }),
                None => self.report_malformed(table),
            }
        })?;
        self.tables.query("COMPOSITE_EVENTS", "SELECT count(*) FROM COMPOSITE_EVENTS", |row| {
            if let Some(count @ 1..) = number(row, 0) {
                self.store.problems.add_many(
                    SAMPLES_LEFT_OUT,
                    count as u64,
                    [self.header.capture.path.display().to_string()],
                );
            }
        })
    }

    /// The call of a row that begins with a start, an end, a thread and the id of a name.
    #[inline]
    pub(super) fn host_call(
        &mut self,
        row: &[Option<i64>],
        category: Category,
        work: Work,
    ) -> Option<(TrackId, Span<'static>, Meaning)> {
        let (start, end, thread) =
            (number(row, 0)?, number(row, 1)?, number(row, 2).filter(|&id| thread_of(id) != 0)?);
        let meaning = self.meaning(category, number(row, 3)?)?;
        self.last_time = self.last_time.max(end);
        Some((self.thread(thread, Lane::Calls, work), Span::new(meaning.region, start, end), meaning))
    }

    #[inline]
    pub(super) fn meaning(&mut self, category: Category, name: i64) -> Option<Meaning> {
        if let Some(&known) = self.meanings.get(&(category, name)) {
            return Some(known);
        }
        let text = self.strings.get(Some(name))?;
        let meaning = Meaning::new(
            category,
            if category == Category::Runtime { without_version(text) } else { text },
            self.store,
        );
        self.communicates |= self.store.region_mut(meaning.region).kind == RegionKind::Communication;
        self.meanings.insert((category, name), meaning);
        Some(meaning)
    }

    #[inline]
    pub(super) fn thread(&mut self, id: i64, lane: Lane, work: Work) -> TrackId {
        let process = self.processes.entry(process_of(id)).or_default();
        process.work = process.work.max(work);
        *self.threads.entry((id, lane)).or_insert_with(|| {
            let given = self.thread_names.get(&id).map_or(String::new(), |name| format!(" ({name})"));
            let (suffix, nesting) =
                if lane == Lane::Calls { ("", Nesting::Calls) } else { (": ranges", Nesting::Concurrent) };
            let mut location =
                Location::new(format!("thread {}{given}{suffix}", thread_of(id)), LocationKind::Thread, None);
            location.input_id = Some(thread_of(id));
            let track = self.store.add_track(location, nesting);
            process.tracks.push(track);
            track
        })
    }

    #[cold]
    pub(super) fn report_malformed(&mut self, table: &str) {
        self.store.untimed_records += 1;
        self.store.problems.add(MALFORMED_ROW, || format!("{}: {table}", self.header.capture.path.display()));
    }

    /// MPI's ranks where there are any. Else the processes that do the main work, in the order of their devices.
    fn assign_ranks(self, file_number: u32) -> Contents {
        let mut ranks = self.header.mpi_ranks.clone();
        if ranks.is_empty() {
            let main_work = self.processes.values().map(|facts| facts.work).max();
            let working = self.processes.iter().filter(|(_, facts)| Some(facts.work) == main_work);
            let working = BTreeSet::from_iter(working.map(|(&process, facts)| (facts.first_device, process)));
            let first = file_number.saturating_mul(working.len() as u32);
            ranks.extend(working.into_iter().map(|(_, process)| process).zip(first..=u32::MAX));
        }
        for (process, ProcessFacts { tracks, steps, event_waits, .. }) in self.processes {
            let Some(&rank) = ranks.get(&process) else { continue };
            tracks.into_iter().for_each(|track| self.store.track_mut(track).location.rank = Some(rank));
            self.store.steps.extend(steps.into_iter().map(|step| Step { rank: Some(rank), ..step }));
            self.store.event_waits.extend(event_waits.into_iter().map(|wait| (rank, wait)));
        }
        Contents { ranks: ranks.into_values().collect(), are_peers: self.communicates }
    }
}

/// `cudaLaunchKernel_v7000` is `cudaLaunchKernel`. The `_v2` of a driver's call is part of its name.
fn without_version(name: &str) -> &str {
    let is_version = |digits: &str| digits.len() > 2 && digits.bytes().all(|byte| byte.is_ascii_digit());
    name.rsplit_once("_v").filter(|(_, version)| is_version(version)).map_or(name, |(call, _)| call)
}

/// The text of a row that has either a text or the id of one, in two columns.
pub(super) fn text_or_string<'a>(row: &'a Row<'_>, column: usize, strings: &'a Strings) -> &'a str {
    strings.get(number(row, column + 1)).unwrap_or_else(|| text(row, column))
}
