//! Puts the events of one capture into a store.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::Path;

use proftool_annex::Annex;
use proftool_annex::json::{ANNEX, FileAnnex, PROBLEMS};
use proftool_trace::{CounterId, EventWait, ProblemKind, RegionId, RegionKind, Step};
use rustc_hash::FxHashMap;

use super::Error;
use super::annex::Export;
use super::header::Header;
use super::json::{self, Consumer, Event};
use super::locations::Dialect;
use super::lost_kernels::LaunchTally;
use super::problems::{
    EVENTS_AT_TIME_ZERO, IMPLAUSIBLE_COUNT, MALFORMED_EVENT, TOTALS_LEFT_OUT, UNUSED_EVENT,
};
use super::processes::is_of_tensor_row;
use super::profiler_options::ProfilerOptions;
use super::times::Times;
use super::tracks::Tracks;
use crate::input::{self, Advance};
use crate::meaning::Category;
use crate::problems::{DAMAGED_FILE, TRUNCATED_FILE};
use crate::store::{Meaning, Store};

/// What a name has become, and what was wrong with it.
pub(super) type Names<T> = FxHashMap<Box<[u8]>, (T, Vec<ProblemKind>)>;

pub(super) struct Reader<'a> {
    pub(super) header: Header,
    pub(super) store: &'a mut Store,
    pub(super) tracks: Tracks,
    pub(super) meanings: FxHashMap<Category, Names<Meaning>>,
    pub(super) instants: Names<RegionId>,
    pub(super) counters: FxHashMap<String, CounterId>,
    pub(super) steps: Vec<StepMark>,
    /// Each with the thread that it was written on.
    pub(super) event_waits: Vec<(usize, EventWait)>,
    pub(super) options: ProfilerOptions,
    /// Whether spans have had correlation ids, which the flows of launches only repeat.
    pub(super) has_correlations: bool,
    pub(super) launches: LaunchTally,
    /// Whether the file is known to be clang's, which says so after its events.
    pub(super) is_clang: bool,
    pub(super) place: Place,
    pub(super) times: Times,
    pub(super) has_events: bool,
    pub(super) export: Option<Export>,
    /// The annex of an export, if it came after events that needed it.
    pub(super) late_annex: Option<FileAnnex>,
    /// Whether there were instants as `proftool convert` writes for messages and collectives, without an annex.
    pub(super) has_pictured_communication: bool,
}

/// A span that marks a training step.
pub(super) struct StepMark {
    pub(super) thread: usize,
    pub(super) number: u64,
    pub(super) start: i64,
    pub(super) end: i64,
}

/// The file that is being read, and the offset of the bytes at hand.
#[derive(Default)]
pub(super) struct Place {
    pub(super) file: String,
    offset: u64,
}

impl Place {
    #[cold]
    pub(super) fn report(&self, store: &mut Store, kind: ProblemKind, event: &Event) {
        self.report_at(store, kind, self.offset + u64::from(event.at));
    }

    pub(super) fn report_at(&self, store: &mut Store, kind: ProblemKind, offset: u64) {
        store.problems.add(kind, || format!("{} at byte {offset}", self.file));
    }
}

/// What a capture turned out to be.
pub(crate) struct Contents {
    /// Whether it has a stream with kernels, copies or collectives.
    pub(crate) has_device_work: bool,
    pub(super) dialect: Dialect,
    /// Its first and last nanosecond on its own clock, unless it has no events with a time.
    pub(super) span: Option<(i64, i64)>,
    /// Whether its processes say which ranks they are, as in a file that was merged or converted.
    pub(super) has_stated_ranks: bool,
    pub(super) ranks: BTreeSet<u32>,
    /// The process of the framework's operators.
    pub(super) framework_pid: Option<u64>,
    pub(super) header: Header,
    /// What it states, if `proftool convert` wrote it.
    pub(super) annex: Option<Annex>,
}

/// Whose the processes of a file are, unless they say so themselves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    Rank(u32),
    /// A process that works beside the ranks of a job.
    NoRank,
    /// Only the processes can tell.
    Unknown,
}

impl<'a> Reader<'a> {
    /// Fills an empty store from a file, or from the slices of one. `advance` hears of the bytes read.
    pub(super) fn read(paths: &[&Path], store: &'a mut Store, advance: Advance<'_>) -> Result<Self, Error> {
        let mut reader = Self::new(store, Tracks::default());
        paths.iter().try_for_each(|path| reader.read_file(path, advance))?;
        // Writers name a process before its spans. A file that was sorted or merged may not.
        let late_annex = reader.late_annex.take();
        let is_clang = reader.header.is_clang;
        if reader.tracks.were_named_late() || late_annex.is_some() || is_clang {
            reader.store.clear();
            reader = Self::new(reader.store, reader.tracks.without_events());
            reader.is_clang = is_clang;
            late_annex.into_iter().for_each(|annex| reader.begin_export(annex));
            paths.iter().try_for_each(|path| reader.read_file(path, &|_| {}))?;
        }
        Ok(reader)
    }

    fn new(store: &'a mut Store, tracks: Tracks) -> Self {
        Self {
            header: Header::default(),
            store,
            tracks,
            meanings: FxHashMap::default(),
            instants: Names::default(),
            counters: FxHashMap::default(),
            steps: Vec::new(),
            event_waits: Vec::new(),
            options: ProfilerOptions::default(),
            has_correlations: false,
            launches: LaunchTally::default(),
            is_clang: false,
            place: Place::default(),
            times: Times::default(),
            has_events: false,
            export: None,
            late_annex: None,
            has_pictured_communication: false,
        }
    }

    fn read_file(&mut self, path: &Path, advance: Advance<'_>) -> Result<(), Error> {
        self.place.file = path.display().to_string();
        let failure = |cause| Error::Read { path: path.into(), cause };
        let input = input::open_with_mark(path, advance).map_err(failure)?;
        let (document, end) = json::feed(input::UntilCancelled(input, self.store.cancellation()), self);
        self.store.cancellation().check()?;
        match end {
            Err(cause) if !document.has_events || cause.kind() == ErrorKind::FileTooLarge => {
                return Err(failure(cause));
            }
            Ok(()) if !document.has_events => return Err(Error::NoEvents { path: path.into() }),
            Err(cause) if cause.kind() != ErrorKind::UnexpectedEof => {
                self.store.problems.add(DAMAGED_FILE, || format!("{}: {cause}", self.place.file));
            }
            Err(_) if !document.is_cut => self.store.problems.add(TRUNCATED_FILE, || self.place.file.clone()),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn dialect(&self) -> Dialect {
        let has = |category| self.meanings.contains_key(&category);
        let is_kineto = self.header.is_kineto || has(Category::Operator) || self.has_correlations;
        match self.tracks.dialect() {
            _ if self.states_ranks() => Dialect::Plain,
            Some(dialect) => dialect,
            None if has(Category::Hccl) || has(Category::Cann) => Dialect::Ascend,
            None if is_kineto => Dialect::Kineto,
            None => Dialect::Plain,
        }
    }

    /// In an export, a process that states no rank has none.
    fn states_ranks(&self) -> bool {
        self.export.is_some() || self.tracks.has_stated_ranks()
    }

    /// Whether the name of any span of this category passes the test.
    fn has_name(&self, category: Category, test: impl Fn(&[u8]) -> bool) -> bool {
        self.meanings.get(&category).is_some_and(|names| names.keys().any(|name| test(name)))
    }

    /// Settles what had to wait for the end.
    pub(super) fn finish(mut self, owner: Owner) -> Contents {
        let dialect = self.dialect();
        let has_stated_ranks = self.states_ranks() || self.tracks.assign_merged_ranks();
        match owner {
            _ if has_stated_ranks => {}
            Owner::Rank(rank) => self.tracks.assign_rank(Some(rank)),
            Owner::NoRank => self.tracks.assign_rank(None),
            Owner::Unknown => {
                let has_tensor_rows = self.has_name(Category::Unknown, is_of_tensor_row);
                self.tracks.assign_ranks_by_process(has_tensor_rows);
                // Each span of a tensor is a stage of its collective, and no thread's work.
                let stages = self.meanings.get(&Category::Unknown).filter(|_| has_tensor_rows);
                for (stage, _) in stages.into_iter().flat_map(|names| names.values()) {
                    self.store.region_mut(stage.region).kind = RegionKind::Communication;
                }
            }
        }
        let begins_graph = |name: &[u8]| memchr::memmem::find(name, b"BeginCapture").is_some();
        self.launches.has_recorded_graph = self.has_name(Category::Runtime, begins_graph);
        self.launches.report(&self.place.file, &mut self.store.problems);
        self.report_missing_annex();
        let has_hccl_process = self.meanings.contains_key(&Category::Hccl);
        let has_device_work = self.tracks.finish(dialect, has_hccl_process, self.store);
        self.header.complete(self.store.groups_mut());
        if let Some(claim) = &self.header.excess {
            self.store.problems.add(IMPLAUSIBLE_COUNT, || format!("{}: {claim}", self.place.file));
        }
        // Times that count from the epoch already need no base.
        let is_relative =
            |&base: &i64| self.times.span_apart_from_zero().is_none_or(|(first, _)| first < base / 2);
        self.store.offset_ns = self.header.base_ns.filter(is_relative).unwrap_or(0);

        let (mut span, at_zero) = (self.times.span(), self.times.at_zero);
        if self.export.is_none() && self.times.is_zero_untimed() {
            self.store.is_zero_untimed = true;
            self.steps.retain(|step| step.start != 0);
            self.store.problems.add(EVENTS_AT_TIME_ZERO, || format!("{at_zero} in {}", self.place.file));
            span = self.times.span_apart_from_zero();
        }
        // Ascend keeps its memory in tables beside the timeline.
        let has_memory = dialect == Dialect::Ascend || self.instants.contains_key(b"[memory]".as_slice());
        self.store.recording_advice =
            self.options.advice(self.meanings.contains_key(&Category::Frame), has_memory);
        let waits = self.event_waits.into_iter();
        self.store
            .event_waits
            .extend(waits.filter_map(|(thread, wait)| Some((self.tracks.rank(thread)?, wait))));
        let mut steps = BTreeMap::new();
        for StepMark { thread, number, start, end } in self.steps {
            let span = steps.entry((self.tracks.rank(thread), number)).or_insert((start, end));
            *span = (span.0.min(start), span.1.max(end));
        }
        let steps =
            steps.into_iter().map(|((rank, number), (start, end))| Step { number, rank, span: start..=end });
        self.store.steps.extend(steps);
        let annex = self.export.map(|export| export.annex);
        let (ranks, framework_pid) = (self.tracks.ranks(), self.tracks.framework_pid);
        Contents {
            has_device_work,
            dialect,
            span,
            has_stated_ranks,
            ranks,
            framework_pid,
            header: self.header,
            annex,
        }
    }

    #[inline]
    fn add(&mut self, event: &Event, bytes: &[u8]) {
        let start = match (event.phase, event.start) {
            (b'M', _) => return self.add_metadata(event, bytes),
            (b'X', Some(0)) if self.is_clang && event.name.of(bytes).starts_with(b"Total ") => {
                self.store.untimed_records += 1;
                return self.place.report(self.store, TOTALS_LEFT_OUT, event);
            }
            (_, Some(start)) => start,
            (_, None) => {
                self.store.untimed_records += 1;
                return self.place.report(self.store, MALFORMED_EVENT, event);
            }
        };
        self.times.add_event(event, start, bytes);
        match event.phase {
            b'X' | b'B' => self.add_span(event, start, bytes),
            b's' | b't' | b'f' => self.add_flow(event, start, bytes),
            b'E' => self.add_end(event, start, bytes),
            b'i' | b'I' | b'R' | b'n' | b'T' | b'p' => self.add_instant(event, start, bytes),
            b'C' => self.add_readings(event, start, bytes),
            b'b' | b'e' | b'S' | b'F' => self.add_async(event, start, bytes),
            _ => {
                self.store.untimed_records += 1;
                self.place.report(self.store, UNUSED_EVENT, event);
            }
        }
    }

    fn add_metadata(&mut self, event: &Event, bytes: &[u8]) {
        self.store.untimed_records += 1;
        if let Some(annex) = self.annex_of(event, bytes) {
            self.add_extent(&annex, event, bytes);
        }
        for (key, value) in json::members(event.args.of(bytes)) {
            let value = json::decode(json::unquote(value), |kind| self.place.report(self.store, kind, event));
            self.tracks.describe(event, bytes, key, &value);
        }
    }
}

impl Consumer for Reader<'_> {
    fn events(&mut self, events: &[Event], bytes: &[u8], offset: u64) {
        self.place.offset = offset;
        self.has_events |= !events.is_empty();
        events.iter().for_each(|event| self.add(event, bytes));
    }

    fn header(&mut self, key: &[u8], value: &[u8], offset: u64) {
        if [ANNEX, PROBLEMS].map(str::as_bytes).contains(&key) {
            return self.add_file_annex(key, value, offset);
        }
        self.header.header(key, value, offset);
    }

    fn problem(&mut self, kind: ProblemKind, offset: u64) {
        self.place.report_at(self.store, kind, offset);
    }
}
