//! Charges device work to the place that launched it.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::atomic::{AtomicU32, Ordering};

use proftool_trace::{
    Batch, Definitions, Error, EventKind, Link, LocationId, LocationKind, Pass, Region, RegionId, RegionKind,
    Role, Value, Vocabulary, Wants,
};
use rustc_hash::FxHashMap;

use super::annotations::{self, AnnotationTape, AnnotationWriter};
use super::join::{Partitions, Row, Table, Writer};
use super::sites::{Scope, Site, Sites};

/// In place of a label or a rank.
pub(super) const NONE: u32 = u32::MAX;
/// Arguments such as a learning rate differ in every call, so their texts cannot all be remembered.
const MAX_REMEMBERED_SHAPES: usize = 4096;
/// Between the names and values of attributes.
const SEPARATOR: char = '\0';

/// One kernel, as launched from one place.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Charge {
    pub(super) kernel: RegionId,
    /// The shape that the kernel states itself.
    pub(super) own_shape: Option<u32>,
    /// Empty if the launch was not recorded.
    pub(super) site: Site,
    /// Whether it was launched before the first launch that was recorded.
    pub(super) is_early: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    pub(super) calls: u64,
    pub(super) ns: u64,
}

impl Cost {
    pub(super) fn one(ns: u64) -> Self {
        Self { calls: 1, ns }
    }
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        *self = Self { calls: self.calls + other.calls, ns: self.ns.saturating_add(other.ns) };
    }
}

/// All device work.
#[derive(Default)]
pub(super) struct Charges {
    pub(super) costs: FxHashMap<Charge, Cost>,
    /// For each shape of an operator, the calls of which any kernel ran.
    pub(super) operator_calls: FxHashMap<u32, u64>,
}

pub(super) struct LaunchPass<'a> {
    pub(super) definitions: &'a Definitions,
    pub(super) partitions: &'a Partitions,
    pub(super) sites: &'a Sites,
    pub(super) is_user_frame: &'a [bool],
    /// With it, shapes are read.
    pub(super) vocabulary: Option<&'a dyn Vocabulary>,
    pub(super) has_annotations: bool,
    /// Numbers the calls that have a shape, so that one with several kernels counts once.
    pub(super) shaped_calls: AtomicU32,
}

/// For each region, whether it is a frame with a position that `is_user` accepts.
pub(crate) fn user_frames(definitions: &Definitions, is_user: &dyn Fn(&Region) -> bool) -> Vec<bool> {
    let is_user_frame =
        |region: &Region| region.kind == RegionKind::Frame && region.file.is_some() && is_user(region);
    definitions.regions().iter().map(is_user_frame).collect()
}

/// An open region, with what it inherits from those around it.
#[derive(Clone, Copy)]
struct Call {
    region: RegionId,
    site: Site,
    /// The number of the call whose shape the site has.
    shaped_call: u32,
    /// On the host the arrow that ends here, and on a device the launch.
    link: Option<u64>,
    exclusive_ns: u64,
}

pub(super) struct LaunchState<'a> {
    kind: LocationKind,
    rank: u32,
    open: Vec<Call>,
    now: i64,
    launches: Writer<'a>,
    executions: Writer<'a>,
    flow_starts: Writer<'a>,
    /// If there is one, launches go there first.
    annotations: Option<AnnotationWriter<'a>>,
    unlinked: FxHashMap<Charge, Cost>,
    first_launch: Option<u64>,
    site_numbers: FxHashMap<Site, u32>,
    /// Whether attributes now belong to the innermost call, and those that it has had so far.
    takes_attributes: bool,
    attributes: String,
    shape_numbers: FxHashMap<(RegionId, String), Option<u32>>,
}

#[derive(Default)]
pub(super) struct Ends {
    /// Labelled with the site, the shaped call, and whether the value is the id of a flow.
    launches: Table,
    /// Labelled with the kernel and its own shape. The value is its time.
    executions: Table,
    /// Labelled with the site.
    flow_starts: Table,
    annotations: Vec<AnnotationTape>,
    unlinked: FxHashMap<Charge, Cost>,
    /// For each rank, the least id of a launch. Ids rise with time.
    first_launches: BTreeMap<u32, u64>,
}

impl LaunchPass<'_> {
    fn enter(&self, state: &mut LaunchState<'_>, region: RegionId) {
        let outside = Call { region, site: Site::default(), shaped_call: NONE, link: None, exclusive_ns: 0 };
        let mut call = Call { region, exclusive_ns: 0, ..state.open.last().copied().unwrap_or(outside) };
        let Region { kind, role, .. } = self.definitions[region];
        if role == Role::Module {
            call.site.modules = Some(self.sites.scopes.number(Scope { region, outer: call.site.modules }));
        } else if kind == RegionKind::Work {
            call.site.operator = Some(region);
        } else if self.is_user_frame[region.index()] {
            call.site.frame = Some(region);
        } else if let (RegionKind::Annotation, Some(annotations)) = (kind, &mut state.annotations) {
            annotations.enter(state.now, region);
        }
        state.takes_attributes = matches!(kind, RegionKind::Work | RegionKind::Memory);
        state.open.push(call);
    }

    fn attribute(&self, state: &mut LaunchState<'_>, (name, value): (&str, Value<'_>)) {
        if state.takes_attributes && self.vocabulary.is_some_and(|words| words.describes_shape(name)) {
            // Writing to a string cannot fail.
            _ = match value {
                Value::Text(text) => write!(state.attributes, "{name}{SEPARATOR}{text}{SEPARATOR}"),
                Value::Integer(number) => write!(state.attributes, "{name}{SEPARATOR}{number}{SEPARATOR}"),
                _ => Ok(()),
            };
        }
    }

    /// Gives the innermost call the shape that its attributes state.
    fn take_shape(&self, state: &mut LaunchState<'_>) {
        let attributes = std::mem::take(&mut state.attributes);
        let (Some(call), Some(vocabulary)) = (state.open.last_mut(), self.vocabulary) else { return };
        if state.shape_numbers.len() >= MAX_REMEMBERED_SHAPES {
            state.shape_numbers.clear();
        }
        let shape =
            *state.shape_numbers.entry((call.region, attributes)).or_insert_with_key(|(region, text)| {
                let parts = Vec::from_iter(text.split(SEPARATOR));
                let pairs = Vec::from_iter(parts.as_chunks().0.iter().map(|&[name, value]| (name, value)));
                let shape = vocabulary.shape(&self.definitions[*region], &pairs)?;
                Some(self.sites.shapes.number((*region, shape)))
            });
        if shape.is_some() {
            (call.site.shape, call.shaped_call) = (shape, self.shaped_calls.fetch_add(1, Ordering::Relaxed));
        }
    }

    fn link(&self, state: &mut LaunchState<'_>, link: Link) {
        let (Some(call), rank) = (state.open.last_mut(), state.rank) else { return };
        let mut number =
            |site| *state.site_numbers.entry(site).or_insert_with(|| self.sites.sites.number(site));
        match (state.kind, link) {
            (LocationKind::Stream, Link::Execution(id)) | (LocationKind::Thread, Link::FlowEnd(id)) => {
                call.link = Some(id);
            }
            (LocationKind::Thread, Link::Launch(id)) => {
                let site = number(Site { operator: call.site.operator.or(Some(call.region)), ..call.site });
                let labels = [site, call.shaped_call, call.link.is_some().into()];
                let launch = Row { id, rank, labels, value: call.link.unwrap_or(0) };
                state.first_launch = Some(state.first_launch.map_or(id, |first| first.min(id)));
                match &mut state.annotations {
                    Some(annotations) => annotations.launch(state.now, launch),
                    None => state.launches.push(launch),
                }
            }
            (LocationKind::Thread, Link::FlowStart(id))
                if call.site.frame.is_some() || call.site.modules.is_some() =>
            {
                state.flow_starts.push(Row { id, rank, labels: [number(call.site), NONE, NONE], value: 0 });
            }
            _ => {}
        }
    }

    fn leave(&self, state: &mut LaunchState<'_>) {
        let Some(call) = state.open.pop() else { return };
        if let Some(annotations) = &mut state.annotations {
            let Region { kind, role, .. } = self.definitions[call.region];
            if kind == RegionKind::Annotation && role != Role::Module {
                annotations.leave(state.now);
            }
        }
        if state.kind == LocationKind::Stream {
            let labels = [call.region.index() as u32, call.site.shape.unwrap_or(NONE), NONE];
            let execution =
                Row { id: call.link.unwrap_or(0), rank: state.rank, labels, value: call.exclusive_ns };
            match call.link {
                Some(_) => state.executions.push(execution),
                None => {
                    *state.unlinked.entry(charge(execution, Site::default())).or_default() +=
                        Cost::one(execution.value)
                }
            }
        }
    }
}

fn charge(Row { labels: [kernel, own_shape, _], .. }: Row, site: Site) -> Charge {
    let own_shape = (own_shape != NONE).then_some(own_shape);
    Charge { kernel: RegionId::from_index(kernel as usize), own_shape, site, is_early: false }
}

impl<'a> Pass for LaunchPass<'a> {
    type State = LaunchState<'a>;
    type Output = Ends;

    fn wants(&self) -> Wants {
        if self.vocabulary.is_some() { Wants::LINKS | Wants::DETAILS } else { Wants::LINKS }
    }

    fn begin(&self, id: LocationId) -> LaunchState<'a> {
        let location = &self.definitions[id];
        let has_annotations = self.has_annotations && location.kind == LocationKind::Thread;
        LaunchState {
            kind: location.kind,
            rank: location.rank.unwrap_or(NONE),
            open: Vec::new(),
            now: 0,
            launches: self.partitions.writer(),
            executions: self.partitions.writer(),
            flow_starts: self.partitions.writer(),
            annotations: has_annotations.then(|| AnnotationWriter::new(id, self.partitions.spill())),
            unlinked: FxHashMap::default(),
            first_launch: None,
            site_numbers: FxHashMap::default(),
            takes_attributes: false,
            attributes: String::new(),
            shape_numbers: FxHashMap::default(),
        }
    }

    fn consume(&self, state: &mut LaunchState<'a>, batch: &Batch) {
        for event in batch.events() {
            if let Some(running) = state.open.last_mut() {
                running.exclusive_ns += event.time.abs_diff(state.now);
            }
            state.now = event.time;
            if !state.attributes.is_empty() && !matches!(event.kind, EventKind::Attribute(_)) {
                self.take_shape(state);
            }
            match event.kind {
                EventKind::Enter(region) => self.enter(state, region),
                EventKind::Leave(_) => self.leave(state),
                EventKind::Link(index) => self.link(state, batch.links()[index as usize]),
                EventKind::Attribute(index) => self.attribute(state, batch.attribute(index)),
                EventKind::Instant(_) => state.takes_attributes = false,
                _ => {}
            }
        }
    }

    fn finish(&self, state: LaunchState<'a>) -> Ends {
        Ends {
            launches: state.launches.finish(),
            executions: state.executions.finish(),
            flow_starts: state.flow_starts.finish(),
            annotations: Vec::from_iter(state.annotations.map(AnnotationWriter::finish)),
            unlinked: state.unlinked,
            first_launches: BTreeMap::from_iter(state.first_launch.map(|id| (state.rank, id))),
        }
    }

    fn merge(&self, mut left: Ends, right: Ends) -> Ends {
        left.launches.append(right.launches);
        left.executions.append(right.executions);
        left.flow_starts.append(right.flow_starts);
        left.annotations.extend(right.annotations);
        right
            .unlinked
            .into_iter()
            .for_each(|(charge, cost)| *left.unlinked.entry(charge).or_default() += cost);
        for (rank, id) in right.first_launches {
            left.first_launches.entry(rank).and_modify(|first| *first = id.min(*first)).or_insert(id);
        }
        left
    }
}

impl Ends {
    pub(super) fn join(
        mut self,
        definitions: &Definitions,
        partitions: &Partitions,
        sites: &Sites,
    ) -> Result<Charges, Error> {
        self.launches.append(annotations::place_launches(self.annotations, definitions, partitions, sites)?);
        let (mut costs, mut backward, mut shaped) = (self.unlinked, partitions.writer(), partitions.writer());
        let mut add = |charge, ns| *costs.entry(charge).or_default() += Cost::one(ns);
        partitions.join(self.launches, self.executions, |launch, execution| {
            let Some(Row { labels: [number, shaped_call, has_flow], value: flow, .. }) = launch else {
                let is_early =
                    self.first_launches.get(&execution.rank).is_some_and(|&first| execution.id < first);
                return add(Charge { is_early, ..charge(execution, Site::default()) }, execution.value);
            };
            let site = sites.sites.get(number);
            if let Some(shape) = site.shape {
                shaped.push(Row { id: shaped_call.into(), labels: [shape, NONE, NONE], ..execution });
            }
            // The backward pass runs on a thread without Python frames.
            if has_flow == 1 && (site.frame.is_none() || site.modules.is_none()) {
                let [kernel, own_shape, _] = execution.labels;
                backward.push(Row { id: flow, labels: [kernel, own_shape, number], ..execution });
            } else {
                add(charge(execution, site), execution.value);
            }
        })?;
        partitions.join(self.flow_starts, backward.finish(), |forward, execution| {
            let own = sites.sites.get(execution.labels[2]);
            let forward = forward.map(|forward| sites.sites.get(forward.labels[0])).unwrap_or_default();
            let site =
                Site { frame: own.frame.or(forward.frame), modules: own.modules.or(forward.modules), ..own };
            add(charge(execution, site), execution.value);
        })?;
        let mut operator_calls = FxHashMap::default();
        partitions
            .distinct(shaped.finish(), |call| *operator_calls.entry(call.labels[0]).or_default() += 1)?;
        Ok(Charges { costs, operator_calls })
    }
}
