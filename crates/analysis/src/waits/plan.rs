//! Joins the routes of all locations: who is matched with whom.

use std::collections::BTreeMap;

use proftool_trace::{CollectiveKind, Definitions, Direction, GroupId, LocationId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::Route;
use super::collect::LocationCalls;
use crate::tape::Tape;

/// The position of a rank in [`Plan::ranks`].
pub(super) type RankIndex = u32;

pub(super) struct Plan<'a> {
    /// Every rank of the trace, in order.
    pub(super) ranks: Vec<Rank<'a>>,
    pub(super) channels: Vec<Channel>,
    pub(super) series: Vec<Series>,
    /// For each member of each series, that series.
    pub(super) seats: Vec<u32>,
}

pub(super) struct Rank<'a> {
    pub(super) number: u32,
    /// Ranks of one stage do the same work, and can be compared.
    pub(super) stage: u32,
    pub(super) locations: Vec<Participant<'a>>,
}

pub(super) struct Participant<'a> {
    pub(super) location: LocationId,
    pub(super) tape: &'a Tape,
    /// For each of its routes.
    pub(super) targets: Vec<Target>,
}

#[derive(Clone, Copy)]
pub(super) enum Target {
    Channel(Direction, u32),
    Seat(u32),
}

/// The messages from one rank to another with one communicator and tag.
pub(super) struct Channel {
    /// World ranks, as far as the input says.
    pub(super) from: Option<u32>,
    pub(super) to: Option<u32>,
    pub(super) tag: u32,
    pub(super) sends: u64,
    pub(super) receives: u64,
}

/// The collectives of one kind in one group.
pub(super) struct Series {
    pub(super) group: GroupId,
    pub(super) kind: CollectiveKind,
    pub(super) is_team: bool,
    /// The members that take part in any of them.
    pub(super) members: usize,
    /// The fewest and the most that any member takes part in.
    pub(super) fewest: u64,
    pub(super) most: u64,
}

impl<'a> Plan<'a> {
    pub(super) fn new(definitions: &Definitions, calls: &'a [LocationCalls]) -> Self {
        let numbers = definitions.locations().iter().filter_map(|location| location.rank);
        let mut ranks: BTreeMap<_, _> =
            numbers.map(|number| (number, Rank { number, stage: 0, locations: Vec::new() })).collect();
        let mut plan =
            Self { ranks: Vec::new(), channels: Vec::new(), series: Vec::new(), seats: Vec::new() };
        let (mut channel_ids, mut series_ids, mut seat_ids) =
            (FxHashMap::default(), FxHashMap::default(), FxHashMap::default());
        let mut seat_counts = Vec::new();
        for &LocationCalls { location, ref routes, ref tape } in calls {
            let rank = definitions[location].rank;
            let target = |&(route, count): &(Route, u64)| match route {
                Route::Messages { direction, peer, communicator, tag } => {
                    let (from, to) = if direction == Direction::Send { (rank, peer) } else { (peer, rank) };
                    let new = Channel { from, to, tag, sends: 0, receives: 0 };
                    let id = intern(&mut channel_ids, (from, to, communicator, tag), &mut plan.channels, new);
                    let Channel { sends, receives, .. } = &mut plan.channels[id as usize];
                    *if direction == Direction::Send { sends } else { receives } += count;
                    Target::Channel(direction, id)
                }
                Route::Collectives { group, kind } => {
                    let is_team = definitions[group].is_team;
                    let new = Series { group, kind, is_team, members: 0, fewest: u64::MAX, most: 0 };
                    let series = intern(
                        &mut series_ids,
                        (group, kind, rank.filter(|_| is_team)),
                        &mut plan.series,
                        new,
                    );
                    // A communicator of one rank is not shared by the threads that call it.
                    let thread = Some(location).filter(|_| definitions[group].ranks.len() > 1 && is_team);
                    let seat = intern(&mut seat_ids, (series, rank, thread), &mut plan.seats, series);
                    seat_counts.resize(plan.seats.len(), 0);
                    seat_counts[seat as usize] += count;
                    Target::Seat(seat)
                }
            };
            if let Some(rank) = rank.and_then(|rank| ranks.get_mut(&rank)) {
                rank.locations.push(Participant {
                    location,
                    tape,
                    targets: routes.iter().map(target).collect(),
                });
            }
        }
        for (&series, count) in plan.seats.iter().zip(seat_counts) {
            let series = &mut plan.series[series as usize];
            (series.members, series.fewest, series.most) =
                (series.members + 1, series.fewest.min(count), series.most.max(count));
        }
        plan.ranks = ranks.into_values().collect();
        plan.assign_stages(definitions);
        plan
    }

    pub(super) fn index_of(&self, rank: u32) -> Option<RankIndex> {
        self.ranks.binary_search_by_key(&rank, |rank| rank.number).ok().map(|index| index as RankIndex)
    }

    /// Where the input names no stages, they are the places in the groups that pass activations on.
    fn assign_stages(&mut self, definitions: &Definitions) {
        let mut places: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
        for (&rank, &stage) in &definitions.stages {
            places.insert(rank, vec![stage as usize]);
        }
        if places.is_empty() {
            let pipelines = self.series.iter().filter(|series| series.kind == CollectiveKind::SendReceive);
            let distinct: FxHashSet<_> = pipelines.map(|series| &definitions[series.group].ranks).collect();
            for (place, &rank) in distinct.into_iter().flat_map(|ranks| ranks.iter().enumerate()) {
                places.entry(rank).or_default().push(place);
            }
        }
        let (mut ids, mut stages) = (FxHashMap::default(), Vec::new());
        for rank in &mut self.ranks {
            let mut places = places.remove(&rank.number).unwrap_or_default();
            places.sort_unstable();
            rank.stage = intern(&mut ids, places, &mut stages, ());
        }
    }
}

/// The position in `list` of the entry for `key`, which is `new` if there was none.
fn intern<K: std::hash::Hash + Eq, T>(ids: &mut FxHashMap<K, u32>, key: K, list: &mut Vec<T>, new: T) -> u32 {
    *ids.entry(key).or_insert_with(|| {
        list.push(new);
        list.len() as u32 - 1
    })
}
