//! Charges device work to the operator and the source line that launched it.

use std::cmp::Reverse;

use proftool_trace::{
    Batch, Definitions, Error, EventKind, Link, LocationId, LocationKind, Pass, Region, RegionId, RegionKind,
    Wants,
};
use rustc_hash::FxHashMap;

use super::join::{Partitions, Row, Table, Writer};

/// In place of a region or a rank.
const NONE: u32 = u32::MAX;

/// The device time of one kernel, as launched from one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launches {
    /// The kernel, copy or collective. `None` in a sum over kernels.
    pub kernel: Option<RegionId>,
    /// The innermost operator around the launch, or the launching call if there is none. `None` if the
    /// launch was not recorded, and in a sum over operators.
    pub operator: Option<RegionId>,
    /// The innermost of the user's frames around the launch, or else around the forward operator whose
    /// backward pass this is. `None` if there is neither, and in a sum over frames.
    pub frame: Option<RegionId>,
    /// How often the kernel ran.
    pub calls: u64,
    /// Its exclusive time.
    pub device_ns: u64,
}

/// Calls and time by kernel, operator and frame.
#[derive(Default)]
struct Sums(FxHashMap<[u32; 3], (u64, u64)>);

impl Sums {
    fn add(&mut self, key: [u32; 3], calls: u64, ns: u64) {
        let sum = self.0.entry(key).or_default();
        *sum = (sum.0 + calls, sum.1.saturating_add(ns));
    }

    /// The costliest first.
    fn into_rows(self) -> Vec<Launches> {
        let mut sums = Vec::from_iter(self.0);
        sums.sort_unstable_by_key(|&(key, (_, ns))| (Reverse(ns), key));
        let row = |(key, (calls, device_ns)): ([u32; 3], _)| {
            let [kernel, operator, frame] =
                key.map(|id| (id != NONE).then(|| RegionId::from_index(id as usize)));
            Launches { kernel, operator, frame, calls, device_ns }
        };
        sums.into_iter().map(row).collect()
    }
}

/// Adds up the rows to which `key` gives the same kernel, operator and frame.
pub(super) fn sum_by(rows: &[Launches], key: fn(&Launches) -> [Option<RegionId>; 3]) -> Vec<Launches> {
    let mut sums = Sums::default();
    for row in rows {
        sums.add(key(row).map(|id| id.map_or(NONE, |id| id.index() as u32)), row.calls, row.device_ns);
    }
    sums.into_rows()
}

pub(super) struct LaunchPass<'a> {
    definitions: &'a Definitions,
    partitions: &'a Partitions,
    is_user_frame: &'a [bool],
}

/// For each region, whether it is a frame with a position that `is_user` accepts.
pub(super) fn user_frames(definitions: &Definitions, is_user: &dyn Fn(&Region) -> bool) -> Vec<bool> {
    let is_user_frame =
        |region: &Region| region.kind == RegionKind::Frame && region.file.is_some() && is_user(region);
    definitions.regions().iter().map(is_user_frame).collect()
}

/// An open region, with what it inherits from those around it.
#[derive(Clone, Copy)]
struct Call {
    region: u32,
    operator: u32,
    frame: u32,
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
    unlinked: Sums,
}

#[derive(Default)]
pub(super) struct Ends {
    /// Labelled with the operator, the frame, and whether the value is the id of a flow.
    launches: Table,
    /// Labelled with the kernel. The value is its time.
    executions: Table,
    /// Labelled with the frame.
    flow_starts: Table,
    unlinked: Sums,
}

impl<'a> LaunchPass<'a> {
    pub(super) fn new(
        definitions: &'a Definitions,
        partitions: &'a Partitions,
        is_user_frame: &'a [bool],
    ) -> Self {
        Self { definitions, partitions, is_user_frame }
    }

    fn enter(&self, region: RegionId, caller: Option<&Call>) -> Call {
        let id = region.index() as u32;
        let mut call = Call { region: id, operator: NONE, frame: NONE, link: None, exclusive_ns: 0 };
        if let Some(caller) = caller {
            (call.operator, call.frame, call.link) = (caller.operator, caller.frame, caller.link);
        }
        if self.definitions[region].kind == RegionKind::Work {
            call.operator = id;
        } else if self.is_user_frame[region.index()] {
            call.frame = id;
        }
        call
    }
}

impl LaunchState<'_> {
    fn link(&mut self, link: Link) {
        let (Some(call), rank) = (self.open.last_mut(), self.rank) else { return };
        match (self.kind, link) {
            (LocationKind::Stream, Link::Execution(id)) | (LocationKind::Thread, Link::FlowEnd(id)) => {
                call.link = Some(id);
            }
            (LocationKind::Thread, Link::Launch(id)) => {
                let operator = if call.operator == NONE { call.region } else { call.operator };
                let labels = [operator, call.frame, call.link.is_some().into()];
                self.launches.push(Row { id, rank, labels, value: call.link.unwrap_or(0) });
            }
            (LocationKind::Thread, Link::FlowStart(id)) if call.frame != NONE => {
                self.flow_starts.push(Row { id, rank, labels: [call.frame; 3], value: 0 });
            }
            _ => {}
        }
    }

    fn leave(&mut self) {
        let Some(call) = self.open.pop().filter(|_| self.kind == LocationKind::Stream) else { return };
        let labels = [call.region, NONE, NONE];
        match call.link {
            Some(id) => self.executions.push(Row { id, rank: self.rank, labels, value: call.exclusive_ns }),
            None => self.unlinked.add(labels, 1, call.exclusive_ns),
        }
    }
}

impl<'a> Pass for LaunchPass<'a> {
    type State = LaunchState<'a>;
    type Output = Ends;

    fn wants(&self) -> Wants {
        Wants::LINKS
    }

    fn begin(&self, location: LocationId) -> LaunchState<'a> {
        let location = &self.definitions[location];
        LaunchState {
            kind: location.kind,
            rank: location.rank.unwrap_or(NONE),
            open: Vec::new(),
            now: 0,
            launches: self.partitions.writer(),
            executions: self.partitions.writer(),
            flow_starts: self.partitions.writer(),
            unlinked: Sums::default(),
        }
    }

    fn consume(&self, state: &mut LaunchState<'a>, batch: &Batch) {
        for event in batch.events() {
            if let Some(running) = state.open.last_mut() {
                running.exclusive_ns += event.time.abs_diff(state.now);
            }
            state.now = event.time;
            match event.kind {
                EventKind::Enter(region) => state.open.push(self.enter(region, state.open.last())),
                EventKind::Leave(_) => state.leave(),
                EventKind::Link(index) => state.link(batch.links()[index as usize]),
                _ => {}
            }
        }
    }

    fn finish(&self, state: LaunchState<'a>) -> Ends {
        Ends {
            launches: state.launches.finish(),
            executions: state.executions.finish(),
            flow_starts: state.flow_starts.finish(),
            unlinked: state.unlinked,
        }
    }

    fn merge(&self, mut left: Ends, right: Ends) -> Ends {
        left.launches.append(right.launches);
        left.executions.append(right.executions);
        left.flow_starts.append(right.flow_starts);
        right.unlinked.0.into_iter().for_each(|(key, (calls, ns))| left.unlinked.add(key, calls, ns));
        left
    }
}

impl Ends {
    pub(super) fn join(self, partitions: &Partitions) -> Result<Vec<Launches>, Error> {
        let (mut sums, mut backward) = (self.unlinked, partitions.writer());
        partitions.join(self.launches, self.executions, |launch, execution| {
            let kernel = execution.labels[0];
            match launch {
                // The backward pass runs on a thread without Python frames.
                Some(Row { labels: [operator, NONE, 1], value: flow, .. }) => {
                    backward.push(Row { id: flow, labels: [kernel, operator, NONE], ..execution });
                }
                Some(Row { labels: [operator, frame, _], .. }) => {
                    sums.add([kernel, operator, frame], 1, execution.value)
                }
                None => sums.add(execution.labels, 1, execution.value),
            }
        })?;
        partitions.join(self.flow_starts, backward.finish(), |forward, Row { labels, value, .. }| {
            sums.add([labels[0], labels[1], forward.map_or(NONE, |forward| forward.labels[0])], 1, value);
        })?;
        Ok(sums.into_rows())
    }
}
