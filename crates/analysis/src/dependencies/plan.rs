//! The ranks of a trace, and which of them share which collectives.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use proftool_trace::{CollectiveKind, Definitions, GroupId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::operations::Route;
use super::record::Recording;

/// The position of a rank in [`Plan::ranks`].
pub(crate) type RankIndex = u32;

#[derive(Default)]
pub(crate) struct Plan {
    /// Every rank of the trace, in order.
    pub(crate) ranks: Vec<Rank>,
    pub(crate) series: Vec<Series>,
    pub(super) seats: Vec<Seat>,
    /// For each route of each track, its seat.
    pub(super) seats_of_routes: Vec<Vec<u32>>,
}

#[derive(Default)]
pub(crate) struct Rank {
    pub(crate) number: u32,
    /// Ranks of one stage do the same work, and can be compared.
    pub(crate) stage: u32,
    pub(crate) tracks: Range<usize>,
    /// The end of its start-up and the beginning of its shut-down, on its own clock.
    pub(super) ready: i64,
    pub(super) done: i64,
}

/// Where the parts of one seat lie among those of their rank.
#[derive(Clone, Copy, Default)]
pub(super) struct Stretch {
    pub(super) rank: RankIndex,
    pub(super) start: u32,
    pub(super) count: u32,
}

/// The collectives of one kind in one group.
pub(crate) struct Series {
    pub(super) group: Option<GroupId>,
    pub(crate) kind: CollectiveKind,
    pub(crate) is_team: bool,
    /// The members that take part in any of them, in the order of their ranks.
    pub(super) seats: Vec<u32>,
}

/// One member of a series.
pub(super) struct Seat {
    pub(super) series: u32,
    pub(super) parts: Stretch,
}

impl Plan {
    /// The recordings are in the order of their ranks, and give up their routes.
    pub(super) fn new(definitions: &Definitions, recordings: &mut [Recording<'_>]) -> Self {
        let numbers =
            BTreeSet::from_iter(definitions.locations().iter().filter_map(|location| location.rank));
        let mut plan = Self::default();
        let mut series_ids = FxHashMap::default();
        let mut first = 0;
        for (index, number) in (0..).zip(numbers) {
            let rank = Some(number);
            let count =
                recordings[first..].iter().take_while(|at| definitions[at.location].rank == rank).count();
            let facts = || recordings[first..first + count].iter().map(|recording| recording.facts);
            let ready = facts()
                .filter_map(|at| at.started_up)
                .min()
                .or(facts().map(|at| at.first).min())
                .unwrap_or(0);
            let done =
                facts().filter_map(|at| at.shut_down).max().or(facts().map(|at| at.last).max()).unwrap_or(0);
            plan.ranks.push(Rank { number, stage: 0, tracks: first..first + count, ready, done });
            let (mut seat_ids, first_seat) = (FxHashMap::default(), plan.seats.len());
            for recording in &mut recordings[first..first + count] {
                let routes = std::mem::take(&mut recording.operations.routes);
                let seat_of = |(Route { group, kind }, count): (Route, u32)| {
                    let team = group.map(|group| &definitions[group]).filter(|group| group.is_team);
                    let new = || Series { group, kind, is_team: team.is_some(), seats: Vec::new() };
                    let series =
                        intern(&mut series_ids, (group, kind, team.and(rank)), &mut plan.series, new);
                    // A communicator of one rank is not shared by the threads that call it.
                    let thread = team.filter(|team| team.ranks.len() != 1).map(|_| recording.location);
                    let new = || Seat { series, parts: Stretch { rank: index, start: 0, count: 0 } };
                    let seat = intern(&mut seat_ids, (series, thread), &mut plan.seats, new);
                    plan.seats[seat as usize].parts.count += count;
                    seat
                };
                let seats = routes.into_iter().map(seat_of).collect();
                plan.seats_of_routes.push(seats);
            }
            let mut next = 0;
            for Seat { parts, .. } in &mut plan.seats[first_seat..] {
                (parts.start, next) = (next, next + parts.count);
            }
            first += count;
        }
        (0..).zip(&plan.seats).for_each(|(id, seat)| plan.series[seat.series as usize].seats.push(id));
        plan.assign_stages(definitions);
        plan
    }

    pub(crate) fn index_of(&self, number: u32) -> Option<RankIndex> {
        self.ranks.binary_search_by_key(&number, |rank| rank.number).ok().map(|index| index as RankIndex)
    }

    pub(crate) fn has_member(&self, series: u32, rank: RankIndex) -> bool {
        let seats = &self.series[series as usize].seats;
        seats.binary_search_by_key(&rank, |&seat| self.seats[seat as usize].parts.rank).is_ok()
    }

    /// Whether ranks meet in shutting down, which shows that their tracer records communication.
    pub(crate) fn has_shut_down(&self) -> bool {
        self.series.iter().any(|series| series.group.is_none() && series.seats.len() > 1)
    }

    pub(crate) fn member_count(&self, series: u32) -> usize {
        self.series[series as usize].seats.len()
    }

    /// Where the input names no stages, they are the places in the groups that pass activations on.
    fn assign_stages(&mut self, definitions: &Definitions) {
        let mut places: BTreeMap<u32, Vec<usize>> = BTreeMap::new();
        for (&rank, &stage) in &definitions.stages {
            places.insert(rank, vec![stage as usize]);
        }
        if places.is_empty() {
            let pipelines = self.series.iter().filter(|series| series.kind == CollectiveKind::SendReceive);
            let distinct =
                FxHashSet::from_iter(pipelines.filter_map(|series| Some(&definitions[series.group?].ranks)));
            for (place, &rank) in distinct.into_iter().flat_map(|ranks| ranks.iter().enumerate()) {
                places.entry(rank).or_default().push(place);
            }
        }
        let (mut ids, mut stages) = (FxHashMap::default(), Vec::new());
        for rank in &mut self.ranks {
            let mut places = places.remove(&rank.number).unwrap_or_default();
            places.sort_unstable();
            rank.stage = intern(&mut ids, places, &mut stages, || ());
        }
    }
}

/// The position in `list` of the entry for `key`, which is `new` if there was none.
fn intern<K: std::hash::Hash + Eq, T>(
    ids: &mut FxHashMap<K, u32>,
    key: K,
    list: &mut Vec<T>,
    new: impl FnOnce() -> T,
) -> u32 {
    *ids.entry(key).or_insert_with(|| {
        list.push(new());
        list.len() as u32 - 1
    })
}
