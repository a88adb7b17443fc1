//! Reads a location into calls, and the work between them.

use proftool_trace::{
    Batch, Collective, Definitions, Direction, EventKind, Link, LocationId, Message, PathId, Region,
    RegionId, RegionKind, Request, Role,
};

use super::backward::Flows;
use super::local::{Mark, MarkKind};
use super::operations::{Finished, Operations};
use super::paths::OpenPaths;
use super::pending::Pending;
use super::{Call, Work};
use crate::column::{Column, Shelf};

/// Waking another thread takes about this long, so a thread that is silent for less has not waited for one.
const MIN_PAUSE_NS: u64 = 50_000;
/// A loop that polls sleeps for a few milliseconds at most. With longer gaps it is taken to work between its polls.
const MAX_POLL_INTERVAL_NS: u64 = 5_000_000;
/// Bounds the work that is held back until the next call.
const MAX_PENDING_WORK: usize = 1024;

/// What is known of a location as a whole, on its own clock.
#[derive(Clone, Copy, Default)]
pub(crate) struct Facts {
    pub(super) first: i64,
    pub(super) last: i64,
    /// The end of its start-up call, and the beginning of its shut-down call.
    pub(super) started_up: Option<i64>,
    pub(super) shut_down: Option<i64>,
    pub(crate) is_stream: bool,
    /// Whether any of its kernels names its launch.
    pub(crate) has_launches: bool,
    /// Whether it ever computed or communicated. A watchdog's thread does not.
    pub(crate) has_worked: bool,
    /// Whether it forks teams of threads, or is forked into them.
    pub(crate) is_master: bool,
    pub(crate) is_worker: bool,
}

pub(crate) struct Recording<'a> {
    pub(super) definitions: &'a Definitions,
    pub(super) location: LocationId,
    pub(super) calls: Column<'a, Call>,
    pub(super) work: Column<'a, Work>,
    pub(super) operations: Finished<'a>,
    pub(super) marks: Column<'a, Mark>,
    pub(super) flows: Option<Box<Flows<'a>>>,
    pub(super) facts: Facts,
    pub(crate) path_count: usize,
}

/// What the recorder needs to know of a region, in a form that is quick to test.
#[derive(Clone, Copy)]
pub(super) struct Class {
    kind: RegionKind,
    role: Role,
    /// Whether a stay in it may turn out to be a call.
    may_meet: bool,
    is_work: bool,
}

impl Class {
    pub(super) fn new(&Region { kind, role, .. }: &Region) -> Self {
        use {RegionKind::*, Role::*};
        let may_meet = matches!(kind, Communication | Wait | Runtime)
            || matches!(
                role,
                StartUp
                    | ShutDown
                    | Probe
                    | Lock
                    | Unlock
                    | Critical
                    | HandOff
                    | DeviceWait
                    | Readback
                    | Parallel
            );
        let is_work = matches!(kind, RegionKind::Work | Communication | Memory) && role != Idle;
        Self { kind, role, may_meet, is_work }
    }
}

/// What a location is, and what else its rank has.
pub(super) struct Setting {
    pub(super) is_stream: bool,
    pub(super) is_first_thread: bool,
    /// A thread can wait for others of its rank with no region to show it.
    pub(super) has_peers: bool,
    /// With a device or steps, work is asked for by the time at which it ran. Otherwise one sum for each path will do.
    pub(super) keeps_order: bool,
    /// Whether a forward operator can say more of a launch than its own path does.
    pub(super) follows_flows: bool,
}

/// A stay in a region that may turn out to be a call.
struct Stay {
    /// The number of regions around it.
    depth: usize,
    path: PathId,
    class: Class,
    enter: i64,
    /// Where its own time starts in `pending`, and its records in `records`.
    first_work: usize,
    first_record: usize,
    /// For a critical section, whether the lock has been taken.
    is_inside: bool,
}

/// Stays on one path that completed nothing, as those of `MPI_Test`, with no other region between them.
#[derive(Clone, Copy)]
struct Polling {
    path: PathId,
    enter: i64,
    first_work: usize,
    count: u64,
}

/// What makes a stay a call.
#[derive(Clone, Copy)]
enum Record {
    Message(Message),
    Request(Request),
    Collective(Collective),
    Launch(u64),
}

pub(crate) struct Recorder<'a, 'p> {
    location: LocationId,
    setting: Setting,
    open: OpenPaths<'p>,
    stays: Vec<Stay>,
    records: Vec<Record>,
    polling: Option<Polling>,
    pending: Pending,
    now: Option<i64>,
    /// The open regions that are work. A stream with none is idle.
    open_work: u32,
    /// The gap before the latest kernel, whose launch is named only after the kernel has begun.
    gap: Option<Mark>,
    calls: Column<'a, Call>,
    work: Column<'a, Work>,
    marks: Column<'a, Mark>,
    operations: Operations<'a>,
    flows: Option<Box<Flows<'a>>>,
    facts: Facts,
}

impl<'a, 'p> Recorder<'a, 'p> {
    pub(super) fn new(
        location: LocationId,
        setting: Setting,
        open: OpenPaths<'p>,
        shelf: &'a Shelf<'a>,
    ) -> Self {
        Self {
            location,
            open,
            stays: Vec::new(),
            records: Vec::new(),
            polling: None,
            pending: Pending::default(),
            now: None,
            open_work: 0,
            gap: None,
            calls: Column::new(shelf),
            work: Column::new(shelf),
            marks: Column::new(shelf),
            operations: Operations::new(shelf),
            flows: setting.follows_flows.then(|| Flows::new(shelf).into()),
            facts: Facts { is_stream: setting.is_stream, ..Facts::default() },
            setting,
        }
    }

    /// Gives nothing for a location with no events.
    pub(super) fn finish(mut self, definitions: &'a Definitions) -> Option<Recording<'a>> {
        if let Some(last) = self.now {
            self.write_gap_mark();
            self.add_marked_call(PathId::ROOT, last, last, MarkKind::End);
        }
        let path_count = self.open.finish();
        Some(Recording {
            definitions,
            location: self.location,
            facts: Facts { last: self.now?, ..self.facts },
            calls: self.calls.sealed(),
            work: self.work.sealed(),
            operations: self.operations.finish(),
            marks: self.marks.sealed(),
            flows: self.flows,
            path_count,
        })
    }

    #[inline(always)]
    fn spend(&mut self, ns: u64) {
        self.pending.add(self.open.innermost(), self.open.slot(), ns);
    }

    #[inline]
    fn write_pending(&mut self) {
        for &(path, ns) in self.pending.rows() {
            self.work.push(Work { path: path.index() as u32, ns: ns as f32 });
        }
        self.pending.truncate(0);
        (self.pending.merges_from, self.polling) = (0, None);
    }

    /// Ends the work before a call, and gives the call's number. Calls do not nest, so a stay that is still open
    /// can only become one from here on.
    #[inline]
    fn add_call(&mut self, path: PathId, enter: i64, leave: i64) -> u32 {
        self.write_pending();
        self.stays.iter_mut().for_each(|stay| (stay.enter, stay.first_work) = (leave, 0));
        self.calls.push(Call { enter, leave, path: path.index() as u32, work_end: self.work.len() as u32 });
        self.calls.len() as u32 - 1
    }

    fn add_marked_call(&mut self, path: PathId, enter: i64, leave: i64, kind: MarkKind) {
        let call = self.add_call(path, enter, leave);
        self.marks.push(Mark { call, kind, launch: 0 });
    }

    /// Accounts for the time up to an event, on a rank with several locations. That time may be a wait.
    fn advance_among_peers(&mut self, classes: &[Class], before: i64, now: i64, event: EventKind) {
        let entered = if let EventKind::Enter(region) = event { Some(classes[region.index()]) } else { None };
        let is_first = self.calls.len() == 0 && now == self.facts.first && self.open.depth() == 0;
        if self.facts.is_stream {
            if self.open_work == 0
                && let Some(class) = entered.filter(|class| class.is_work)
            {
                return self.end_gap(class, before, now);
            }
        } else if self.setting.has_peers && self.stays.is_empty() {
            if !self.setting.is_first_thread && entered.is_some_and(|class| class.role == Role::Parallel) {
                self.facts.is_worker = true;
                return self.add_marked_call(self.open.innermost(), before, now, MarkKind::TeamStart);
            }
            let is_in_operator = |region: RegionId| {
                !matches!(classes[region.index()].kind, RegionKind::Annotation | RegionKind::Frame)
            };
            let is_pause = now.abs_diff(before) >= MIN_PAUSE_NS
                && !self.open.innermost_region().is_some_and(is_in_operator);
            if is_first || is_pause {
                return self.add_marked_call(self.open.innermost(), before, now, MarkKind::Pause);
            }
        }
        if now > before {
            if self.setting.keeps_order {
                self.pending.merges_from = self.pending.merges_from.max(self.pending.len().saturating_sub(1));
            }
            self.spend(now.abs_diff(before));
        }
    }

    fn end_gap(&mut self, next: Class, before: i64, now: i64) {
        self.write_gap_mark();
        let kind = if next.kind == RegionKind::Memory { MarkKind::GapBeforeCopy } else { MarkKind::Gap };
        self.gap = Some(Mark {
            call: self.add_call(self.open.innermost(), before, now),
            kind,
            launch: Mark::NO_LAUNCH,
        });
    }

    fn write_gap_mark(&mut self) {
        if let Some(gap) = self.gap.take() {
            self.marks.push(gap);
        }
    }

    #[inline(always)]
    fn enter(&mut self, region: RegionId, class: Class, now: i64) {
        if self.stays.last().is_some_and(|stay| stay.depth + 1 == self.open.depth()) {
            self.before_child(now);
        }
        self.open.step(true, region);
        if class.may_meet {
            self.begin_stay(class, now);
        }
    }

    #[inline]
    fn begin_stay(&mut self, class: Class, now: i64) {
        if class.role == Role::Parallel && self.setting.is_first_thread {
            self.facts.is_master = true;
            self.add_marked_call(self.open.innermost(), now, now, MarkKind::Fork);
        }
        let (depth, first_work, first_record) =
            (self.open.depth() - 1, self.pending.len(), self.records.len());
        self.pending.merges_from = first_work;
        self.stays.push(Stay {
            depth,
            path: self.open.innermost(),
            class,
            enter: now,
            first_work,
            first_record,
            is_inside: false,
        });
    }

    /// What runs inside a critical section has the lock, and a launch counts from when it began.
    fn before_child(&mut self, now: i64) {
        let Some(stay) = self.stays.last_mut() else { return };
        let takes_lock = stay.class.role == Role::Critical && !std::mem::replace(&mut stay.is_inside, true);
        let &mut Stay { path, enter, first_work, first_record, .. } = stay;
        if takes_lock || matches!(self.records.get(first_record), Some(Record::Launch(_))) {
            self.pending.truncate(first_work);
            let call = self.add_call(path, enter, now);
            self.apply_records(call, first_record);
            if takes_lock {
                self.marks.push(Mark { call, kind: MarkKind::Lock, launch: 0 });
            }
        }
    }

    #[inline(always)]
    fn leave(&mut self, region: RegionId, class: Class, now: i64) {
        self.open.step(false, region);
        if !self.stays.is_empty() {
            self.leave_within_stay(class, now);
        }
        if let Some(flows) = &mut self.flows {
            flows.leave(self.open.depth());
        }
    }

    #[inline]
    fn leave_within_stay(&mut self, class: Class, now: i64) {
        let depth = self.open.depth();
        if let Some(stay) = self.stays.pop_if(|stay| stay.depth == depth) {
            self.end_stay(&stay, now);
        }
        let pending = self.pending.len();
        let Some(around) = self.stays.last_mut().filter(|stay| stay.depth + 1 == depth) else { return };
        if around.class.role == Role::Critical {
            // The lock may be given up before the tracer notes the end of the section.
            self.add_marked_call(self.open.innermost(), now, now, MarkKind::Release);
        } else if around.class.kind == RegionKind::Wait && class.kind == RegionKind::Work {
            // A thread that runs a task inside a barrier has not arrived yet.
            (around.enter, around.first_work, self.pending.merges_from) = (now, pending, pending);
        }
    }

    #[inline]
    fn end_stay(&mut self, stay: &Stay, now: i64) {
        let has_records = stay.first_record < self.records.len();
        let mark = match stay.class.role {
            Role::Lock => Some(MarkKind::Lock),
            Role::Critical if !stay.is_inside => Some(MarkKind::Lock),
            Role::Unlock => Some(MarkKind::Release),
            Role::HandOff => Some(MarkKind::HandOff),
            Role::DeviceWait => Some(MarkKind::DeviceWait),
            // A trace without the runtime's calls shows only by its length that this has blocked.
            Role::Readback if self.setting.keeps_order && now.abs_diff(stay.enter) >= MIN_PAUSE_NS => {
                Some(MarkKind::DeviceWait)
            }
            _ => (stay.class.kind == RegionKind::Wait && self.setting.has_peers && !has_records)
                .then_some(MarkKind::Pause),
        };
        if !has_records
            && mark.is_none()
            && !matches!(stay.class.role, Role::Probe | Role::StartUp | Role::ShutDown)
        {
            self.pending.merges_from = self.stays.last().map_or(0, |around| around.first_work);
            if stay.class.role == Role::MessagePassing && self.stays.is_empty() {
                self.add_poll(stay);
            }
            if self.stays.is_empty() && self.pending.len() > MAX_PENDING_WORK {
                self.write_pending();
            }
            return;
        }
        let polling = self.polling.and_then(|_| self.polling_completed_by(stay));
        self.pending.truncate(polling.map_or(stay.first_work, |polling| polling.first_work));
        let call = self.add_call(stay.path, polling.map_or(stay.enter, |polling| polling.enter), now);
        self.apply_records(call, stay.first_record);
        mark.into_iter().for_each(|kind| self.marks.push(Mark { call, kind, launch: 0 }));
        match stay.class.role {
            Role::Critical if mark.is_some() => self.add_marked_call(stay.path, now, now, MarkKind::Release),
            Role::Probe => self.operations.probe(call, now.abs_diff(stay.enter)),
            Role::StartUp => _ = self.facts.started_up.get_or_insert(now),
            Role::ShutDown if self.facts.shut_down.is_none() => {
                self.facts.shut_down = Some(stay.enter);
                if !has_records && stay.class.kind == RegionKind::Communication {
                    self.operations.shut_down(call);
                }
            }
            _ => {}
        }
    }

    /// The polls that a stay, which has just ended, goes on with.
    fn polling_before(&self, stay: &Stay) -> Option<Polling> {
        let polling = self.polling.filter(|polling| polling.path == stay.path)?;
        let since = self.pending.rows().get(polling.first_work..)?;
        since.iter().all(|&(path, _)| path == stay.path || path == self.open.innermost()).then_some(polling)
    }

    fn add_poll(&mut self, stay: &Stay) {
        let first = Polling { path: stay.path, enter: stay.enter, first_work: stay.first_work, count: 0 };
        let polling = self.polling_before(stay).unwrap_or(first);
        // Millions of polls take two entries: the time in them, and that between them.
        let mut sums = [(stay.path, 0), (self.open.innermost(), 0)];
        for &(path, ns) in &self.pending.rows()[polling.first_work..] {
            sums[usize::from(path != stay.path)].1 += ns;
        }
        self.pending.truncate(polling.first_work);
        sums.into_iter().for_each(|(path, ns)| self.pending.push(path, ns));
        self.pending.merges_from = polling.first_work;
        self.polling = Some(Polling { count: polling.count + 1, ..polling });
    }

    /// A loop that polls until a request is complete is one call, which began with its first poll.
    #[cold]
    fn polling_completed_by(&self, stay: &Stay) -> Option<Polling> {
        let completes = |record: &Record| match record {
            Record::Message(message) => message.direction == Direction::Receive && message.request.is_some(),
            Record::Collective(collective) => collective.request.is_some(),
            Record::Request(request) => matches!(request, Request::SendCompleted(_)),
            Record::Launch(_) => false,
        };
        let polling = self.polling_before(stay)?;
        let between =
            self.pending.rows()[polling.first_work..].iter().filter(|&&(path, _)| path != stay.path);
        let is_loop = polling.count > 1
            && between.map(|&(_, ns)| ns).sum::<u64>() / polling.count <= MAX_POLL_INTERVAL_NS;
        (is_loop && self.records[stay.first_record..].iter().any(completes)).then_some(polling)
    }

    /// A record outside any region of communication is a call of no length.
    #[inline]
    fn add_record(&mut self, record: Record, now: i64) {
        self.records.push(record);
        let is_launch = matches!(record, Record::Launch(_));
        let holds = |stay: &Stay| match stay.class.kind {
            RegionKind::Runtime | RegionKind::Wait if is_launch => stay.depth + 1 == self.open.depth(),
            RegionKind::Communication | RegionKind::Wait => !is_launch,
            _ => false,
        };
        if !self.stays.last().is_some_and(holds) {
            let call = self.add_call(self.open.innermost(), now, now);
            self.apply_records(call, self.records.len() - 1);
        }
    }

    #[inline]
    fn apply_records(&mut self, call: u32, first: usize) {
        for record in self.records.drain(first..) {
            match record {
                Record::Message(message) => self.operations.message(call, &message),
                Record::Request(request) => self.operations.request(call, request),
                Record::Collective(collective) => self.operations.collective(call, &collective),
                Record::Launch(launch) => {
                    self.marks.push(Mark { call, kind: MarkKind::Launch, launch });
                    self.flows.iter_mut().for_each(|flows| flows.launch(call));
                }
            }
        }
    }

    fn link(&mut self, link: Link, now: i64) {
        match (link, &mut self.gap) {
            (Link::FlowStart(id), _) if let Some(flows) = &mut self.flows => {
                flows.start(id, self.open.innermost())
            }
            (Link::FlowEnd(id), _) if let Some(flows) = &mut self.flows => flows.end(id, self.open.depth()),
            (Link::Launch(id), _) if !self.facts.is_stream => self.add_record(Record::Launch(id), now),
            (Link::Execution(id), Some(gap)) if gap.launch == Mark::NO_LAUNCH => {
                (gap.launch, self.facts.has_launches) = (id, true)
            }
            _ => {}
        }
    }

    pub(super) fn consume(&mut self, classes: &[Class], batch: &Batch) {
        let Some(first) = batch.events().first() else { return };
        let mut before = *self.now.get_or_insert_with(|| {
            self.facts.first = first.time;
            first.time
        });
        let is_alone = !(self.facts.is_stream || self.setting.has_peers || self.setting.keeps_order);
        self.open.reserve(batch.events().len());
        self.pending.reserve(batch.events().len());
        for event in batch.events() {
            let now = event.time;
            let since = std::mem::replace(&mut before, now);
            if is_alone {
                self.spend(now.wrapping_sub(since) as u64);
                // Most events are of plain work, and need no more than this.
                if let EventKind::Enter(region) | EventKind::Leave(region) = event.kind
                    && let Class { may_meet: false, is_work, .. } = classes[region.index()]
                    && self.stays.is_empty()
                {
                    self.facts.has_worked |= is_work;
                    self.open.step(matches!(event.kind, EventKind::Enter(_)), region);
                    continue;
                }
            } else {
                self.advance_among_peers(classes, since, now, event.kind);
            }
            match event.kind {
                EventKind::Enter(region) => {
                    let class = classes[region.index()];
                    self.facts.has_worked |= class.is_work;
                    self.open_work += u32::from(class.is_work);
                    self.enter(region, class, now);
                }
                EventKind::Leave(region) => {
                    let class = classes[region.index()];
                    self.open_work -= u32::from(class.is_work);
                    self.leave(region, class, now);
                }
                EventKind::Message(index) => {
                    self.add_record(Record::Message(batch.messages()[index as usize]), now)
                }
                EventKind::Request(index) => {
                    self.add_record(Record::Request(batch.requests()[index as usize]), now)
                }
                EventKind::Collective(index) => {
                    self.add_record(Record::Collective(batch.collectives()[index as usize]), now);
                }
                EventKind::Link(index) => self.link(batch.links()[index as usize], now),
                _ => {}
            }
        }
        self.now = Some(before);
        if self.stays.is_empty() && self.pending.len() > MAX_PENDING_WORK {
            self.write_pending();
        }
    }
}
