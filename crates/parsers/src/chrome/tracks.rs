//! Processes and threads, and the tracks that they become.

use std::collections::BTreeMap;

use proftool_trace::{Location, LocationKind};
use rustc_hash::FxHashMap;

use super::json::{Event, integer};
use super::roles::{Purpose, Role};
use crate::store::{Nesting, Store, TrackId};

/// The threads that a process is given for its counters and its asynchronous spans.
pub(super) const COUNTERS: u64 = u64::MAX;
pub(super) const ASYNC_SPANS: u64 = u64::MAX - 1;

/// Where a span belongs. Writers mix these on one thread, and each gets a track of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    Host,
    Device,
    Derived,
    /// A collective among the tasks of a stream. It is work only if no HCCL process repeats it.
    HcclKernel,
}

#[derive(Default)]
pub(super) struct Process {
    pub(super) role: Role,
    name: String,
    labels: String,
    rank: Option<u32>,
}

#[derive(Default)]
pub(super) struct Thread {
    name: String,
    purpose: Purpose,
    /// What was known of it at its first span without a category.
    first_known: Option<(Role, Purpose)>,
    /// Whether it has run a kernel, and whether a task that signals to another device.
    pub(super) has_kernels: bool,
    pub(super) has_notifications: bool,
    /// The track of each `B` event that no `E` has followed yet. An `E` does not say what it ends.
    pub(super) begun: Vec<TrackId>,
    process: usize,
    tid: u64,
    tid_text: String,
    stated_kind: Option<LocationKind>,
    /// For each [`Side`].
    tracks: [Option<TrackId>; 4],
    /// The track of the events that come before any span. The first span of the host or device adopts it.
    early_track: Option<TrackId>,
}

/// Who wrote a file, which decides what its processes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    Plain,
    Kineto,
    Ascend,
    TensorFlow,
}

#[derive(Default)]
pub(super) struct Tracks {
    processes: Vec<Process>,
    process_of: BTreeMap<u64, usize>,
    pub(super) threads: Vec<Thread>,
    thread_of: FxHashMap<(u64, u64), usize>,
    /// The process of PyTorch's operators.
    pub(super) framework_pid: Option<u64>,
}

impl Tracks {
    /// The position of a thread of the event's process.
    #[inline]
    pub(super) fn thread(&mut self, event: &Event, tid: u64, bytes: &[u8]) -> usize {
        match self.thread_of.get(&(event.pid.0, tid)) {
            Some(&thread) => thread,
            None => self.add_thread(event.pid.0, tid, event.tid.1.of(bytes)),
        }
    }

    #[cold]
    fn add_thread(&mut self, pid: u64, tid: u64, tid_text: &[u8]) -> usize {
        let process = self.process(pid);
        let tid_text = String::from_utf8_lossy(tid_text).into_owned();
        self.threads.push(Thread { process, tid, tid_text, ..Thread::default() });
        self.thread_of.insert((pid, tid), self.threads.len() - 1);
        self.threads.len() - 1
    }

    /// CANN shows as a process of its own, but its calls are inside the framework's, on the same threads.
    pub(super) fn framework_thread(&self, thread: usize) -> usize {
        let same = |pid| self.thread_of.get(&(pid, self.threads[thread].tid)).copied();
        self.framework_pid.and_then(same).unwrap_or(thread)
    }

    fn process(&mut self, pid: u64) -> usize {
        *self.process_of.entry(pid).or_insert_with(|| {
            self.processes.push(Process::default());
            self.processes.len() - 1
        })
    }

    #[inline]
    pub(super) fn role(&self, thread: usize) -> Role {
        self.processes[self.threads[thread].process].role
    }

    /// What the names so far say of a thread's spans.
    pub(super) fn judge(&mut self, thread: usize) -> (Role, Purpose) {
        let known = self.known(thread);
        self.threads[thread].first_known.get_or_insert(known);
        known
    }

    fn known(&self, thread: usize) -> (Role, Purpose) {
        match self.role(thread) {
            Role::Unknown => Default::default(),
            _ if self.has_stated_kind(thread) => Default::default(),
            role => (role, self.threads[thread].purpose),
        }
    }

    /// Whether spans would have been taken for something else, had all names been known.
    pub(super) fn were_named_late(&self) -> bool {
        self.threads.iter().enumerate().any(|(index, thread)| match (thread.first_known, self.known(index)) {
            // No figure counts a derived track, whatever its spans were taken for.
            (None, _) | (_, (Role::Derived, _)) => false,
            (Some(first), known) if first != known => true,
            (_, (role, _)) => {
                role == Role::Cann
                    && thread.tracks[Side::Host as usize].is_some()
                    && self.framework_thread(index) != index
            }
        })
    }

    /// The same processes and threads, for reading their events again.
    pub(super) fn without_events(mut self) -> Self {
        for thread in &mut self.threads {
            let Thread { name, purpose, process, tid, tid_text, stated_kind, .. } = std::mem::take(thread);
            *thread = Thread { name, purpose, process, tid, tid_text, stated_kind, ..Thread::default() };
        }
        self
    }

    pub(super) fn has_stated_kind(&self, thread: usize) -> bool {
        self.threads[thread].stated_kind.is_some()
    }

    #[inline]
    pub(super) fn span_track(&mut self, thread: usize, side: Side, store: &mut Store) -> TrackId {
        let Thread { tracks, early_track, .. } = &mut self.threads[thread];
        *tracks[side as usize].get_or_insert_with(|| {
            early_track
                .take_if(|_| matches!(side, Side::Host | Side::Device))
                .unwrap_or_else(|| new_track(store))
        })
    }

    /// The track for what has no side of its own: instants, flows and the ends of spans.
    #[inline]
    pub(super) fn point_track(&mut self, thread: usize, store: &mut Store) -> TrackId {
        let Thread { tracks: [host, device, ..], early_track, .. } = &mut self.threads[thread];
        device.or(*host).unwrap_or_else(|| *early_track.get_or_insert_with(|| new_track(store)))
    }

    /// Any track of the thread, for a record that is only counted.
    #[inline]
    pub(super) fn any_track(&mut self, thread: usize, store: &mut Store) -> TrackId {
        let first = self.threads[thread].tracks.into_iter().flatten().next();
        first.unwrap_or_else(|| self.point_track(thread, store))
    }

    /// Takes an argument of a metadata event.
    pub(super) fn describe(&mut self, event: &Event, bytes: &[u8], key: &[u8], value: &str) {
        let (process, value) = (self.process(event.pid.0), value.trim());
        match (event.name.of(bytes), key) {
            (b"process_name", b"name") => {
                self.processes[process].role = Role::new(value);
                self.processes[process].name = value.into();
            }
            (b"process_name", b"rank") => self.processes[process].rank = value.parse().ok(),
            (b"process_labels", b"labels") => self.processes[process].labels = value.into(),
            (b"thread_name", b"name" | b"kind") => {
                let thread = self.thread(event, event.tid.0, bytes);
                match key {
                    b"name" => {
                        self.threads[thread].purpose = Purpose::new(value);
                        self.threads[thread].name = value.into();
                    }
                    _ => {
                        self.threads[thread].stated_kind =
                            LocationKind::ALL.iter().copied().find(|it| it.name() == value)
                    }
                }
            }
            _ => {}
        }
    }

    pub(super) fn has_stated_ranks(&self) -> bool {
        self.processes.iter().any(|process| process.rank.is_some())
    }

    /// The dialect that the names of the processes show, if any.
    pub(super) fn dialect(&self) -> Option<Dialect> {
        self.processes.iter().find_map(|process| match process.role {
            Role::Cann | Role::AscendHardware => Some(Dialect::Ascend),
            Role::TensorFlowHost | Role::TensorFlowDevice => Some(Dialect::TensorFlow),
            _ => None,
        })
    }

    /// Gives each process a rank: `file_rank`, or else a number of its own.
    pub(super) fn assign_ranks(&mut self, file_rank: Option<u32>) {
        let mut is_used = vec![false; self.processes.len()];
        for thread in &self.threads {
            is_used[thread.process] |=
                thread.early_track.is_some() || thread.tracks.iter().any(Option::is_some);
        }
        for (number, &process) in (0..).zip(self.process_of.values().filter(|&&process| is_used[process])) {
            self.processes[process].rank = file_rank.or(Some(number));
        }
    }

    pub(super) fn rank(&self, thread: usize) -> Option<u32> {
        self.processes[self.threads[thread].process].rank
    }

    /// Names the tracks and settles their kinds, now that all metadata is known. True if any is a stream.
    pub(super) fn finish(&self, dialect: Dialect, has_hccl_process: bool, store: &mut Store) -> bool {
        let mut has_streams = false;
        for thread in &self.threads {
            let process = &self.processes[thread.process];
            let sides = [Side::Host, Side::Device, Side::Derived, Side::HcclKernel].map(Some);
            let tracks = sides.into_iter().zip(thread.tracks).chain([(None, thread.early_track)]);
            for (side, track) in tracks.filter_map(|(side, track)| Some((side, track?))) {
                let kind = match side {
                    Some(Side::Derived) => LocationKind::Derived,
                    Some(Side::HcclKernel) if has_hccl_process => LocationKind::Derived,
                    Some(Side::HcclKernel) => LocationKind::Stream,
                    _ => thread.stated_kind.unwrap_or_else(|| kind(process, thread, side, dialect)),
                };
                let is_beside_work = thread.tracks[..2].iter().any(Option::is_some);
                let suffix = match side {
                    Some(Side::Derived) if is_beside_work => " (marks)",
                    Some(Side::HcclKernel) => " (collectives)",
                    _ => "",
                };
                let track = store.track_mut(track);
                track.location =
                    Location::new(name(process, thread, kind, dialect) + suffix, kind, process.rank);
                track.location.input_id =
                    integer(thread.tid_text.as_bytes()).filter(|&tid| tid == thread.tid);
                track.nesting = match kind {
                    _ if thread.tid == ASYNC_SPANS => Nesting::Concurrent,
                    LocationKind::Stream if thread.stated_kind.is_none() && thread.name != "XLA Ops" => {
                        Nesting::Flat
                    }
                    _ => Nesting::Calls,
                };
                has_streams |= kind == LocationKind::Stream;
            }
        }
        has_streams
    }
}

fn new_track(store: &mut Store) -> TrackId {
    store.add_track(Location::new("", LocationKind::Thread, None), Nesting::Calls)
}

fn kind(process: &Process, thread: &Thread, side: Option<Side>, dialect: Dialect) -> LocationKind {
    let is_stream = match (process.role, side) {
        _ if thread.tid == COUNTERS => return LocationKind::Meter,
        _ if dialect == Dialect::Plain && side != Some(Side::Device) => return LocationKind::Thread,
        (Role::Derived, _) | (_, None) => false,
        (Role::Hccl, _) => thread.purpose != Purpose::Plane,
        // A stream that only signals and copies carries out the collectives of the HCCL process.
        (Role::AscendHardware, side) => {
            side == Some(Side::Device) && (thread.has_kernels || !thread.has_notifications)
        }
        (Role::TensorFlowDevice, _) => {
            let is_tpu = process.name.contains("TPU");
            process.name.contains("/stream:")
                || thread.name.starts_with("Stream")
                || is_tpu && thread.name == "XLA Ops"
        }
        (_, Some(Side::Host)) => return LocationKind::Thread,
        _ => true,
    };
    if is_stream { LocationKind::Stream } else { LocationKind::Derived }
}

fn name(process: &Process, thread: &Thread, kind: LocationKind, dialect: Dialect) -> String {
    let own = match thread.tid {
        _ if !thread.name.is_empty() => thread.name.clone(),
        COUNTERS => "counters".into(),
        ASYNC_SPANS => "async".into(),
        _ if thread.tid_text.contains(char::is_alphabetic) => thread.tid_text.clone(),
        _ if thread.tid_text.is_empty() && kind == LocationKind::Derived => "marks".into(),
        _ if kind == LocationKind::Stream => format!("stream {}", thread.tid_text),
        _ => format!("thread {}", thread.tid_text).trim_end().into(),
    };
    let owner = match dialect {
        Dialect::Kineto if process.labels != "CPU" && kind != LocationKind::Thread => &process.labels,
        Dialect::Plain if thread.name.is_empty() => &process.name,
        Dialect::Ascend | Dialect::TensorFlow => &process.name,
        _ => "",
    };
    if owner.is_empty() { own } else { format!("{owner}: {own}") }
}
