//! Follows host calls to the device work that they launch.
//!
//! A step lasts until the last kernel that it launched has ended, and a kernel takes the size and group
//! of its collective from the host call that asked for it.

use std::sync::{Mutex, PoisonError};

use proftool_trace::{Collective, CollectiveKind, Error, Group, Link, Message, Step};
use rustc_hash::FxHashMap;

use super::record::{Extra, Head, What};
use super::sorter::{Bucket, Sorter};
use super::{Budget, Store};

/// The launches and executions that a track gathers before it takes the lock.
const BATCH_SIZE: usize = 4096;

/// More sends and receives than any batch has, and a bound on a thread that never launches.
const MAX_BATCHED: usize = 1 << 16;

/// What the host asked for, by the rank and the id of the launch.
pub(super) type Requests = FxHashMap<(Option<u32>, u64), Asked>;

/// The collective that a launch was asked for.
pub(super) struct Asked {
    pub(super) collective: Collective,
    pub(super) transfers: Vec<Message>,
    /// `None` if the request came before the launch, and not around it.
    pub(super) call: Option<Call>,
}

/// The starts of the first and the last of the nested spans that ask for a collective.
#[derive(Clone, Copy)]
pub(super) struct Call {
    pub(super) outermost: i64,
    pub(super) innermost: i64,
}

impl Call {
    pub(super) fn shifted(self, ns: i64) -> Self {
        Self { outermost: self.outermost.saturating_add(ns), innermost: self.innermost.saturating_add(ns) }
    }
}

impl Asked {
    /// A kernel's collective, with what only the host knew.
    pub(super) fn complete(&self, own: Collective, groups: &[Group]) -> Collective {
        let mut asked = self.collective;
        // NCCL carries out an all-to-all, a gather or a scatter with sends and receives.
        let says_its_kind = !matches!(own.kind, CollectiveKind::Other | CollectiveKind::SendReceive);
        let is_doubtful = self.call.is_none() || is_vague(&asked, groups);
        if !is_vague(&own, groups) || (is_doubtful && says_its_kind && asked.kind != own.kind) {
            return own;
        }
        if asked.kind == CollectiveKind::Other {
            asked.kind = own.kind;
        }
        asked
    }
}

/// A host span that asks for a collective.
#[derive(Clone, Copy)]
struct OpenRequest {
    collective: Collective,
    transfer: Option<Message>,
    start: i64,
    end: i64,
    has_launched: bool,
}

/// The launches and executions of one track.
pub(super) struct Launches<'a> {
    store: &'a Store,
    rank: Option<u32>,
    /// The steps of the rank, and the position of the first among the store's.
    steps: &'a [Step],
    first_step: usize,
    open_request: Option<OpenRequest>,
    /// The spans that ask for a collective and were last open, and the end of the outermost.
    call: Option<(Call, i64)>,
    /// The requests that ended without a launch. PyTorch launches a batch of them afterwards, as one kernel.
    batched: Vec<OpenRequest>,
    requests: Requests,
    /// Records for [`extend_steps`], on their way to the sorter that all tracks share.
    batch: Vec<Head>,
    sorter: &'a Mutex<Sorter>,
}

impl<'a> Launches<'a> {
    /// The steps of `store` must be sorted by rank and start.
    pub(super) fn new(store: &'a Store, rank: Option<u32>, sorter: &'a Mutex<Sorter>) -> Self {
        let steps_of = |rank| {
            store.steps.partition_point(|step| step.rank < rank)
                ..store.steps.partition_point(|step| step.rank <= rank)
        };
        let range = if steps_of(rank).is_empty() { steps_of(None) } else { steps_of(rank) };
        let (first_step, steps) = (range.start, &store.steps[range]);
        Self {
            store,
            rank,
            steps,
            first_step,
            open_request: None,
            call: None,
            batched: Vec::new(),
            requests: Requests::default(),
            batch: Vec::new(),
            sorter,
        }
    }

    /// Takes the extras of a span, or of a link inside it.
    #[inline]
    pub(super) fn follow(&mut self, start: i64, end: i64, extras: &[u8]) {
        for extra in Extra::all(extras) {
            match extra {
                Extra::Requests(collective) => self.open(collective, start, end),
                Extra::Transfer(transfer) => {
                    let open =
                        self.open_request.iter_mut().filter(|open| (open.start, open.end) == (start, end));
                    open.for_each(|open| open.transfer = Some(transfer));
                }
                Extra::Link(Link::Launch(id)) => {
                    if self.call.is_some() {
                        self.launch(id, end);
                    }
                    let last_begun =
                        self.steps.partition_point(|step| *step.span.start() <= start).checked_sub(1);
                    if let Some(step) = last_begun.filter(|&step| self.steps[step].span.contains(&start)) {
                        let launch = Head::point(id as i64, What::Link, (self.first_step + step) as u32);
                        self.batch.push(Head { end: i64::MAX, ..launch });
                    }
                }
                Extra::Link(Link::Execution(id)) if !self.steps.is_empty() => {
                    self.batch.push(Head { end, ..Head::point(id as i64, What::Point, 0) });
                }
                _ => {}
            }
        }
        if self.batch.len() >= BATCH_SIZE {
            self.hand_over();
        }
    }

    fn open(&mut self, collective: Collective, start: i64, end: i64) {
        self.close_before(end);
        let around = self.call.filter(|&(_, outer_end)| end <= outer_end);
        let (outermost, outer_end) = around.map_or((start, end), |(call, end)| (call.outermost, end));
        self.call = Some((Call { outermost, innermost: start }, outer_end));
        // Of two nested requests the outer one names the group, if it says what it is at all.
        if !self.open_request.is_some_and(|outer| self.is_specific(&outer.collective)) {
            self.open_request =
                Some(OpenRequest { collective, transfer: None, start, end, has_launched: false });
        }
    }

    fn is_specific(&self, collective: &Collective) -> bool {
        collective.kind != CollectiveKind::Other && !is_vague(collective, &self.store.groups)
    }

    /// Closes the open request, unless it lasts until `time`.
    fn close_before(&mut self, time: i64) {
        let Some(closed) = self.open_request.take_if(|open| open.end < time) else { return };
        if !closed.has_launched && self.is_specific(&closed.collective) && self.batched.len() < MAX_BATCHED {
            self.batched.push(closed);
        }
    }

    fn launch(&mut self, id: u64, end: i64) {
        self.close_before(end);
        self.call.take_if(|(_, outer_end)| *outer_end < end);
        let (batched, call) = (std::mem::take(&mut self.batched), self.call.map(|(call, _)| call));
        let open = self.open_request.as_mut().map(|open| {
            open.has_launched = true;
            *open
        });
        let asked = match (open, batched.last()) {
            (Some(open), last) if last.is_none() || self.is_specific(&open.collective) => {
                Asked { collective: open.collective, transfers: Vec::from_iter(open.transfer), call }
            }
            (_, Some(last)) => {
                let mut collective = last.collective;
                let is_alike = |it: &&OpenRequest| {
                    (it.collective.kind, it.collective.group) == (collective.kind, collective.group)
                };
                collective.bytes = batched
                    .iter()
                    .filter(is_alike)
                    .map(|it| it.collective.bytes)
                    .fold(0, u64::saturating_add);
                Asked { collective, transfers: batched.iter().filter_map(|it| it.transfer).collect(), call }
            }
            _ => return,
        };
        self.requests.insert((self.rank, id), asked);
    }

    pub(super) fn finish(mut self) -> Requests {
        self.hand_over();
        self.requests
    }

    fn hand_over(&mut self) {
        let mut sorter = self.sorter.lock().unwrap_or_else(PoisonError::into_inner);
        // An id is unique only within its rank, so each rank has a bucket, numbered as its first step.
        self.batch.drain(..).for_each(|head| sorter.push(self.first_step as u32, head, |_| {}));
    }
}

/// Whether nothing but a name told of a collective.
fn is_vague(collective: &Collective, groups: &[Group]) -> bool {
    collective.bytes == 0 && groups[collective.group.index()].name.is_empty()
}

/// Extends each step to the end of the work that it launched.
///
/// The sorter joins launches to their executions: both have their shared id as `start`, and a launch has
/// the greatest `end`, so that it comes first. Its `id` is the position of its step.
pub(super) fn extend_steps(launches: Bucket, budget: &Budget, steps: &mut [Step]) -> Result<(), Error> {
    let mut launch = None;
    launches.drain(budget, |head, _| {
        match (head.what, launch) {
            (What::Link, _) => launch = Some((head.start, head.id)),
            (_, Some((id, step))) if id == head.start => {
                let span = &mut steps[step as usize].span;
                *span = *span.start()..=head.end.max(*span.end());
            }
            _ => {}
        }
        Ok(())
    })
}
