//! The processes and threads of a file that is being read, and the track that each event goes to.

use std::collections::BTreeMap;

use proftool_trace::{Location, LocationKind};
use rustc_hash::FxHashMap;

use super::json::Event;
use super::roles::{Purpose, Role};
use crate::meaning::Side;
use crate::store::{Nesting, Store, TrackId};

/// The threads that a process is given for its counters and its asynchronous spans.
pub(super) const COUNTERS: u64 = u64::MAX;
pub(super) const ASYNC_SPANS: u64 = u64::MAX - 1;

/// What the names of a process and a thread say of that thread's spans.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Known {
    pub(super) role: Role,
    pub(super) purpose: Purpose,
}

#[derive(Default)]
pub(super) struct Process {
    pub(super) role: Role,
    pub(super) name: String,
    pub(super) pid_text: String,
    pub(super) labels: String,
    pub(super) rank: Option<u32>,
}

#[derive(Default)]
pub(super) struct Thread {
    pub(super) name: String,
    pub(super) purpose: Purpose,
    /// What was known of it at its first span without a category.
    first_known: Option<Known>,
    /// Whether it has run a kernel, and whether a task that signals to another device.
    pub(super) has_kernels: bool,
    pub(super) has_notifications: bool,
    /// The track of each `B` event that no `E` has followed yet. An `E` does not say what it ends.
    pub(super) begun: Vec<TrackId>,
    pub(super) process: usize,
    pub(super) tid: u64,
    pub(super) tid_text: String,
    pub(super) stated_kind: Option<LocationKind>,
    pub(super) stated_device: Option<u32>,
    /// For each [`Side`].
    pub(super) tracks: [Option<TrackId>; 4],
    /// The track of the events that come before any span. The first span of the host or device adopts it.
    pub(super) early_track: Option<TrackId>,
}

#[derive(Default)]
pub(super) struct Tracks {
    pub(super) processes: Vec<Process>,
    pub(super) process_of: BTreeMap<u64, usize>,
    pub(super) threads: Vec<Thread>,
    thread_of: FxHashMap<(u64, u64), usize>,
    /// The process of PyTorch's operators.
    pub(super) framework_pid: Option<u64>,
    /// Whether processes that have nothing else in common were put into one rank.
    pub(super) shares_one_rank: bool,
}

impl Tracks {
    /// The position of a thread of the event's process.
    #[inline]
    pub(super) fn thread(&mut self, event: &Event, tid: u64, bytes: &[u8]) -> usize {
        match self.thread_of.get(&(event.pid.0, tid)) {
            Some(&thread) => thread,
            None => self.add_thread(event, tid, bytes),
        }
    }

    #[cold]
    fn add_thread(&mut self, event: &Event, tid: u64, bytes: &[u8]) -> usize {
        let process = self.process(event, bytes);
        let tid_text = String::from_utf8_lossy(event.tid.1.of(bytes)).into_owned();
        self.threads.push(Thread { process, tid, tid_text, ..Thread::default() });
        self.thread_of.insert((event.pid.0, tid), self.threads.len() - 1);
        self.threads.len() - 1
    }

    /// CANN shows as a process of its own, but its calls are inside the framework's, on the same threads.
    pub(super) fn framework_thread(&self, thread: usize) -> usize {
        let same = |pid| self.thread_of.get(&(pid, self.threads[thread].tid)).copied();
        self.framework_pid.and_then(same).unwrap_or(thread)
    }

    fn process(&mut self, event: &Event, bytes: &[u8]) -> usize {
        *self.process_of.entry(event.pid.0).or_insert_with(|| {
            let pid_text = String::from_utf8_lossy(event.pid.1.of(bytes)).into_owned();
            self.processes.push(Process { pid_text, ..Process::default() });
            self.processes.len() - 1
        })
    }

    #[inline]
    pub(super) fn role(&self, thread: usize) -> Role {
        self.processes[self.threads[thread].process].role
    }

    /// What the names so far say of a thread's spans.
    pub(super) fn judge(&mut self, thread: usize) -> Known {
        let known = self.known(thread);
        self.threads[thread].first_known.get_or_insert(known);
        known
    }

    fn known(&self, thread: usize) -> Known {
        match self.role(thread) {
            Role::Unknown => Known::default(),
            _ if self.has_stated_kind(thread) => Known::default(),
            role => Known { role, purpose: self.threads[thread].purpose },
        }
    }

    /// Whether spans would have been taken for something else, had all names been known.
    pub(super) fn were_named_late(&self) -> bool {
        self.threads.iter().enumerate().any(|(index, thread)| match (thread.first_known, self.known(index)) {
            // No figure counts a derived track, whatever its spans were taken for.
            (None, _) | (_, Known { role: Role::Derived, .. }) => false,
            (Some(first), known) if first != known => true,
            (_, Known { role, .. }) => {
                role == Role::Cann
                    && thread.tracks[Side::Host as usize].is_some()
                    && self.framework_thread(index) != index
            }
        })
    }

    /// The same processes and threads, for reading their events again.
    pub(super) fn without_events(mut self) -> Self {
        for thread in &mut self.threads {
            let Thread { name, purpose, process, tid, tid_text, stated_kind, stated_device, .. } =
                std::mem::take(thread);
            *thread = Thread {
                name,
                purpose,
                process,
                tid,
                tid_text,
                stated_kind,
                stated_device,
                ..Thread::default()
            };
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
        let (process, value) = (self.process(event, bytes), value.trim());
        match (event.name.of(bytes), key) {
            (b"process_name", b"name") => {
                self.processes[process].role = Role::new(value);
                self.processes[process].name = value.into();
            }
            (b"process_name", b"rank") => self.processes[process].rank = value.parse().ok(),
            (b"process_labels", b"labels") => self.processes[process].labels = value.into(),
            (b"thread_name", b"name" | b"kind" | b"device") => {
                let thread = self.thread(event, event.tid.0, bytes);
                match key {
                    b"name" => {
                        self.threads[thread].purpose = Purpose::new(value);
                        self.threads[thread].name = value.into();
                    }
                    b"device" => self.threads[thread].stated_device = value.parse().ok(),
                    _ => {
                        self.threads[thread].stated_kind =
                            LocationKind::ALL.iter().copied().find(|it| it.name() == value)
                    }
                }
            }
            _ => {}
        }
    }
}

fn new_track(store: &mut Store) -> TrackId {
    store.add_track(Location::new("", LocationKind::Thread, None), Nesting::Calls)
}
