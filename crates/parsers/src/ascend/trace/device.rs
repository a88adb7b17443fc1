//! Puts what tables and logs say of one rank into a store.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use proftool_trace::{
    Collective, CollectiveKind, Group, Link, Location, LocationKind, RegionKind, Step, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ascend::task_map::type_in_name;
use crate::meaning::{collective_kind, hccl_operation};
use crate::store::{Nesting, Span, Store, TrackId};

/// Where a span belongs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Place {
    /// A stream, or all of them where the input does not tell them apart.
    Stream(Option<u64>),
    /// The collectives of a group, by the last digits of its hash.
    Collectives(String),
    AiCpu(u64),
    /// Kernels that carry out collectives. They repeat their time, if the collectives are listed too.
    Carriers,
    /// Spans that are shown and not counted, by the name of their location.
    Derived(String),
    #[cfg(feature = "sqlite")]
    Thread(u64),
}

/// A span, before its name is a region.
#[derive(Default)]
pub(super) struct Task<'a> {
    pub(super) name: &'a str,
    pub(super) start: i64,
    pub(super) end: i64,
    /// The training step that the input gives it.
    pub(super) step: Option<u64>,
    pub(super) links: &'a [Link],
    pub(super) attributes: &'a [(&'a str, Value<'a>)],
}

impl<'a> Task<'a> {
    pub(super) fn new(name: &'a str, start: i64, end: i64) -> Self {
        Self { name, start, end, ..Self::default() }
    }
}

pub(super) struct Device {
    pub(super) rank: u32,
    pub(super) store: Store,
    /// The sum of the kernels' times, which overlap can only make more than the vendor's figure.
    pub(super) work_ns: u64,
    /// The keys of the collectives so far, so that a second source adds only the others.
    pub(super) instances: FxHashSet<u64>,
    /// The first and last nanosecond of what counts.
    pub(super) span: Option<(i64, i64)>,
    tracks: FxHashMap<Place, TrackId>,
    steps: BTreeMap<u64, (i64, i64)>,
}

impl Device {
    pub(super) fn new(rank: u32, store: Store) -> Self {
        let (instances, tracks, steps) = Default::default();
        Self { rank, store, work_ns: 0, instances, span: None, tracks, steps }
    }

    pub(super) fn add(&mut self, place: Place, kind: RegionKind, task: &Task<'_>) {
        if kind == RegionKind::Work && matches!(place, Place::Stream(_) | Place::AiCpu(_)) {
            self.work_ns = self.work_ns.saturating_add(task.end.abs_diff(task.start));
        }
        self.push(place, kind, task, None);
    }

    /// Adds a communication operator. HCCL's names give its group and instance; `key` is for others.
    pub(super) fn add_collective(
        &mut self,
        place: Option<Place>,
        task: &Task<'_>,
        bytes: u64,
        key: Option<u64>,
    ) {
        let (name, group, kind, key) = match hccl_operation(task.name) {
            Some(operation) => (operation.region, operation.group, operation.kind, operation.key),
            None => (task.name, "", collective_kind(type_in_name(task.name)), key),
        };
        let mut collective = Collective::new(kind, self.store.group(Group::new(group, Vec::new())));
        (collective.bytes, collective.key) = (bytes, key);
        self.instances.extend(key);
        let place = place.unwrap_or_else(|| Place::Collectives(group.into()));
        self.push(place, RegionKind::Communication, &Task { name, ..*task }, Some(collective));
    }

    /// Adds an operator of a MindSpore graph, whose type says whether it communicates.
    pub(super) fn add_operator(&mut self, stream: Option<u64>, task: &Task<'_>) {
        if communicates(task.name) {
            self.add_collective(Some(Place::Stream(stream)), task, 0, None);
        } else {
            self.add(Place::Stream(stream), RegionKind::Work, task);
        }
    }

    /// Makes a step at least as long as `span`.
    pub(super) fn add_step(&mut self, number: u64, span: RangeInclusive<i64>) {
        let (start, end) = self.steps.entry(number).or_insert((*span.start(), *span.start()));
        (*start, *end) = (*span.start().min(start), *span.end().max(end));
    }

    pub(super) fn has(&self, is_wanted: impl Fn(&Place) -> bool) -> bool {
        self.tracks.keys().any(is_wanted)
    }

    pub(super) fn finish(mut self) -> Store {
        if let Some(&track) = self.tracks.get(&Place::Carriers)
            && self.has(|place| matches!(place, Place::Collectives(_)))
        {
            self.store.track_mut(track).location.kind = LocationKind::Derived;
        }
        // A timeline of the host has marked its steps already.
        for step in &mut self.store.steps {
            if let Some((start, end)) = self.steps.remove(&step.number) {
                step.span = start.min(*step.span.start())..=end.max(*step.span.end());
            }
        }
        let step = |(number, (start, end))| Step { number, rank: Some(self.rank), span: start..=end };
        self.store.steps.extend(self.steps.into_iter().map(step));
        self.store
    }

    fn push(&mut self, place: Place, kind: RegionKind, task: &Task<'_>, collective: Option<Collective>) {
        let Task { name, start, end, step, links, attributes } = *task;
        if !matches!(place, Place::Derived(_)) {
            self.span = Some(self.span.map_or((start, end), |span| (span.0.min(start), span.1.max(end))));
        }
        step.inspect(|&number| self.add_step(number, start..=end));
        let track = *self.tracks.entry(place).or_insert_with_key(|place| {
            let (location, nesting) = place.location(self.rank);
            self.store.add_track(location, nesting)
        });
        let region = self.store.region(name, kind);
        self.store.span(track, &Span { collective, links, attributes, ..Span::new(region, start, end) });
    }
}

impl Place {
    fn location(&self, rank: u32) -> (Location, Nesting) {
        let (name, kind, input_id) = match self {
            Self::Stream(Some(id)) => (format!("stream {id}"), LocationKind::Stream, Some(*id)),
            Self::Stream(None) => ("kernels".into(), LocationKind::Stream, None),
            Self::Collectives(group) => {
                (format!("collectives {group}").trim_end().into(), LocationKind::Stream, None)
            }
            Self::AiCpu(id) => (format!("AI CPU {id}"), LocationKind::Stream, Some(*id)),
            Self::Carriers => ("kernels of collectives".into(), LocationKind::Stream, None),
            Self::Derived(name) => (name.clone(), LocationKind::Derived, None),
            #[cfg(feature = "sqlite")]
            Self::Thread(id) => (format!("thread {id}"), LocationKind::Thread, Some(*id)),
        };
        let mut location = Location::new(name, kind, Some(rank));
        location.input_id = input_id;
        // Tables round their times, so that neighbours on a stream may well overlap.
        (location, if kind == LocationKind::Stream { Nesting::Concurrent } else { Nesting::Calls })
    }
}

/// Whether an operator of a MindSpore graph is one of HCCL's. `Gather` and `ReduceSum` are not.
pub(super) fn communicates(name: &str) -> bool {
    use CollectiveKind::{AllGather, AllReduce, AllToAll, ReduceScatter};
    let kind = type_in_name(name);
    matches!(kind, "Broadcast" | "Send" | "Receive")
        || (kind.starts_with("All") || kind.starts_with("ReduceS"))
            && matches!(collective_kind(kind), AllGather | AllReduce | AllToAll | ReduceScatter)
}
