//! Follows host calls to the device work that they launch.
//!
//! A step lasts until the last kernel that it launched has ended, and a kernel takes the size and group
//! of its collective from the host call that asked for it.

use std::sync::{Mutex, PoisonError};

use proftool_trace::{Collective, CollectiveKind, Error, Group, Link, Step, Wants};
use rustc_hash::FxHashMap;

use super::record::{Extra, Head, What};
use super::sorter::{Bucket, Sorter};
use super::{Budget, Store};

/// The launches and executions that a track gathers before it takes the lock.
const BATCH_SIZE: usize = 4096;

/// The collectives that the host asked for, by the rank and the id of their launch.
pub(super) type Requests = FxHashMap<(Option<u32>, u64), Collective>;

/// A host span that asks for a collective.
#[derive(Clone, Copy)]
struct OpenRequest {
    collective: Collective,
    end: i64,
}

/// The launches and executions of one track.
pub(super) struct Launches<'a> {
    store: &'a Store,
    rank: Option<u32>,
    /// The steps of the rank, and the position of the first among the store's.
    steps: &'a [Step],
    first_step: usize,
    open_request: Option<OpenRequest>,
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
            requests: Requests::default(),
            batch: Vec::new(),
            sorter,
        }
    }

    /// Takes the extras of a span, or of a link inside it.
    #[inline]
    pub(super) fn follow(&mut self, start: i64, end: i64, extras: &[u8]) {
        // Of two nested requests the outer one names the group, if it says what it is at all.
        let groups = &self.store.groups;
        let is_enough = |outer: &Collective| outer.kind != CollectiveKind::Other && !is_vague(outer, groups);
        for extra in Extra::all(extras) {
            let request = self.open_request.filter(|open| end <= open.end).map(|open| open.collective);
            match extra {
                Extra::Requests(collective) if !request.as_ref().is_some_and(is_enough) => {
                    self.open_request = Some(OpenRequest { collective, end });
                }
                Extra::Link(Link::Launch(id)) => {
                    if let Some(collective) = request.filter(|_| self.store.wants(Wants::MESSAGES)) {
                        self.requests.insert((self.rank, id), collective);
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
pub(super) fn is_vague(collective: &Collective, groups: &[Group]) -> bool {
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
