//! Settles what no file says alone: which kernels communicate, with whom, and in which round.
//!
//! It works on the sealed parts of a run, before they are joined. It changes the kinds of regions, and gives
//! lanes [`Settled`] records, which their cursors serve in place of what the input stated.

mod groups;
mod kernels;
mod messages;
mod rounds;
mod timing;

use std::collections::{BTreeMap, BTreeSet};

use proftool_trace::{
    Collective, CollectiveKind, Error, Group, GroupId, Link, LocationKind, Message, Problems, Wants,
};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use groups::StatedGroup;
use timing::Stay;

use super::Part;
use super::launches::{Asked, Call};
use super::layout::Lane;
use super::record::{Extra, Head, Reader, What};

/// What a span of communication turned out to be.
pub(super) struct Settled {
    /// Its position among the records of its lane.
    pub(super) record: u64,
    pub(super) collective: Option<Collective>,
    pub(super) messages: Vec<Message>,
}

/// What settling found out about the run as a whole.
#[derive(Default)]
pub(crate) struct Settlement {
    pub(crate) stages: BTreeMap<u32, u32>,
    pub(crate) problems: Problems,
}

/// The positions of a part, and of a lane in it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct LaneId {
    part: usize,
    lane: usize,
}

/// One rank's call or kernel that communicates.
struct Exchange {
    lane: LaneId,
    record: u64,
    rank: u32,
    /// The position of its region among those of its part.
    region: u32,
    is_on_host: bool,
    stay: Stay,
    /// Its group is one of the run's [`Groups`], as is the communicator of each message.
    collective: Collective,
    /// If it has any, they take the place of the collective.
    messages: Vec<Message>,
    /// The host call that asked for it, if it is a kernel.
    call: Option<Call>,
    /// Whether it is a host call that leaves the communicating to a kernel.
    only_launches: bool,
}

impl Exchange {
    fn is_collective(&self) -> bool {
        self.messages.is_empty() && !self.only_launches
    }
}

/// The groups of all parts.
#[derive(Default)]
struct Groups {
    all: Vec<Group>,
    ids: FxHashMap<(String, Vec<u32>), GroupId>,
}

impl Groups {
    fn id(&mut self, group: &Group) -> GroupId {
        *self.ids.entry((group.name.clone(), group.ranks.clone())).or_insert_with(|| {
            self.all.push(group.clone());
            GroupId::from_index(self.all.len() - 1)
        })
    }

    fn get(&self, id: GroupId) -> &Group {
        &self.all[id.index()]
    }
}

/// `stated` are the groups that the headers list. Times are compared only between the peers of a whole run.
pub(crate) fn settle(
    parts: &mut [Part],
    stated: &BTreeSet<StatedGroup>,
    are_peers: bool,
) -> Result<Settlement, Error> {
    let mut settlement = Settlement::default();
    let Some(budget) = parts.first().map(|part| part.budget.clone()) else { return Ok(settlement) };
    let ranks =
        BTreeSet::from_iter(parts.iter().flat_map(|part| &part.lanes).filter_map(|lane| lane.location.rank));
    let compares_ranks = are_peers && ranks.len() > 1 && !budget.is_shard;

    let by_operator = kernels::find_communication(parts, compares_ranks, &mut settlement.problems)?;
    if !budget.wants.contains(Wants::MESSAGES) {
        return Ok(settlement);
    }
    let mut groups = Groups::default();
    let mut exchanges = gather(parts, &by_operator, &mut groups)?;
    exchanges.sort_by_key(|exchange| (exchange.rank, exchange.stay.start));
    mark_launching_calls(&mut exchanges);
    settlement.stages = messages::address(&mut exchanges, &groups);
    if compares_ranks {
        groups::recover(&mut exchanges, stated, &mut groups, &mut settlement.problems);
        rounds::align(&mut exchanges, &groups);
    }
    hand_to_lanes(exchanges, &groups, parts);
    Ok(settlement)
}

/// Calls `visit` with the position, the head and the extras of each span of a lane.
fn for_each_span(part: &Part, lane: &Lane, mut visit: impl FnMut(u64, &Head, &[u8])) -> Result<(), Error> {
    part.budget.cancellation.check()?;
    let (mut reader, mut record) = (Reader::new(&part.budget.sealed, &lane.blocks), 0);
    while let Some(head) = reader.next()? {
        if head.what == What::Span {
            visit(record, &head, reader.extras());
        }
        record += 1;
    }
    Ok(())
}

fn launch_of(extras: &[u8]) -> Option<u64> {
    Extra::all(extras)
        .find_map(|extra| if let Extra::Link(Link::Execution(id)) = extra { Some(id) } else { None })
}

fn lanes_where(parts: &[Part], is_wanted: impl Fn(&Lane) -> bool) -> Vec<LaneId> {
    let all = parts
        .iter()
        .enumerate()
        .flat_map(|(part, at)| (0..at.lanes.len()).map(move |lane| LaneId { part, lane }));
    all.filter(|id| is_wanted(&parts[id.part].lanes[id.lane])).collect()
}

/// Lists the exchanges of all lanes. `by_operator` has the kernels that only their operators show to be collectives.
fn gather(
    parts: &[Part],
    by_operator: &FxHashMap<String, CollectiveKind>,
    groups: &mut Groups,
) -> Result<Vec<Exchange>, Error> {
    let unnamed = groups.id(&Group::new("", Vec::new()));
    let ids = Vec::from_iter(
        parts.iter().map(|part| Vec::from_iter(part.groups.iter().map(|group| groups.id(group)))),
    );
    let of_lane = |id: LaneId| {
        let (part, ids) = (&parts[id.part], &ids[id.part]);
        let lane = &part.lanes[id.lane];
        let (rank, is_on_host) = (lane.location.rank, lane.location.kind == LocationKind::Thread);
        let kinds = Vec::from_iter(part.regions.iter().map(|region| by_operator.get(&region.name).copied()));
        let (mut found, mut last_launch) = (Vec::new(), None);
        for_each_span(part, lane, |record, head, extras| {
            let (mut own, mut messages) = (None, Vec::new());
            for extra in Extra::all(extras) {
                match extra {
                    Extra::Collective(collective) => own = Some(collective),
                    Extra::Transfer(message) => messages.push(message),
                    _ => {}
                }
            }
            let implied = kinds[head.id as usize].filter(|_| !is_on_host);
            if own.is_none() && implied.is_none() {
                return;
            }
            let launch = launch_of(extras);
            let asked: Option<&Asked> = launch.and_then(|id| part.requests.get(&(rank, id)));
            let stated = match own {
                Some(own) => Some(asked.map_or(own, |asked| asked.complete(own, &part.groups))),
                None => asked.map(|asked| asked.collective),
            };
            let collective = stated.map_or(
                Collective::new(implied.unwrap_or(CollectiveKind::Other), unnamed),
                |mut it| {
                    it.group = ids[it.group.index()];
                    it
                },
            );
            // Of the kernels of one launch, only the first carries its messages.
            let is_first = std::mem::replace(&mut last_launch, launch) != launch;
            if let Some(asked) = asked.filter(|_| messages.is_empty() && is_first) {
                messages.clone_from(&asked.transfers);
            }
            messages.retain(|_| collective.kind == CollectiveKind::SendReceive);
            for message in &mut messages {
                message.communicator = ids[message.communicator as usize].index() as u32;
            }
            found.push(Exchange {
                lane: id,
                record,
                rank: rank.unwrap_or(0),
                region: head.id,
                is_on_host,
                stay: Stay::new(head, part),
                collective,
                messages,
                call: asked.and_then(|asked| asked.call).map(|call| call.shifted(part.offset_ns)),
                only_launches: false,
            });
        })?;
        Ok(found)
    };
    let lanes = lanes_where(parts, |lane| match lane.location.kind {
        _ if lane.location.rank.is_none() => false,
        LocationKind::Stream => lane.communicates || !by_operator.is_empty(),
        kind => kind == LocationKind::Thread && lane.communicates,
    });
    let found = lanes.into_par_iter().map(of_lane).collect::<Result<Vec<_>, Error>>()?;
    Ok(found.into_iter().flatten().collect())
}

fn mark_launching_calls(exchanges: &mut [Exchange]) {
    let calls = exchanges.iter().filter_map(|kernel| Some((kernel.rank, kernel.call?)));
    let starts =
        FxHashSet::from_iter(calls.flat_map(|(rank, call)| [(rank, call.outermost), (rank, call.innermost)]));
    for exchange in exchanges.iter_mut().filter(|exchange| exchange.is_on_host) {
        exchange.only_launches = starts.contains(&(exchange.rank, exchange.stay.start));
    }
}

fn hand_to_lanes(exchanges: Vec<Exchange>, groups: &Groups, parts: &mut [Part]) {
    let mut local_ids = FxHashMap::default();
    for exchange in exchanges {
        let part = &mut parts[exchange.lane.part];
        let collective = exchange.is_collective().then(|| {
            let mut collective = exchange.collective;
            collective.group =
                *local_ids.entry((exchange.lane.part, collective.group)).or_insert_with(|| {
                    part.groups.push(groups.get(collective.group).clone());
                    GroupId::from_index(part.groups.len() - 1)
                });
            collective
        });
        let Exchange { lane, record, messages, .. } = exchange;
        part.lanes[lane.lane].settled.push(Settled { record, collective, messages });
    }
    for lane in parts.iter_mut().flat_map(|part| &mut part.lanes) {
        lane.settled.sort_by_key(|settled| settled.record);
    }
}
