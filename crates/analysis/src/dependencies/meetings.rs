//! Gathers the members of each collective, and finds who came last.

use proftool_trace::CollectiveKind;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::matching::Part;
use super::operations::NO_KEY;
use super::plan::Series;
use super::{Arrival, Graph, NONE};
use crate::column::Column;
use crate::steps::{Steps, step_at};

/// Who needs whom.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pattern {
    /// No one can leave before all have come.
    All,
    FromRoot,
    ToRoot,
    /// Each needs those before it in the group.
    Prefix,
    /// A member needs only those that it exchanges data with, and the trace does not say who they are.
    Loose,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, bytemuck::NoUninit, bytemuck::CheckedBitPattern,
)]
#[repr(C)]
pub(crate) struct MeetingId {
    pub(crate) series: u32,
    pub(crate) number: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct Meeting {
    pub(crate) last: Arrival,
    pub(super) root: Option<Arrival>,
    /// The members that came, and the latest of them to be counted.
    members: u32,
    last_seat: u32,
}

pub(super) struct SeriesMeetings<'a> {
    pub(super) pattern: Pattern,
    pub(super) meetings: Vec<Meeting>,
    /// For each seat, the meeting of each of its parts. Empty where that is simply the part's position.
    numbers: FxHashMap<u32, Vec<u32>>,
    /// In a scan, for each seat and part the last arrival among the members before it.
    pub(super) predecessors: FxHashMap<u32, Column<'a, Arrival>>,
    members: u32,
    /// The parts that no whole meeting took.
    pub(super) unmatched: u64,
}

#[derive(Default)]
pub(crate) struct Meetings<'a>(pub(super) Vec<SeriesMeetings<'a>>);

/// What tells a meeting from the others of its series, where positions do not.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Key(u64),
    Position { step: Option<u64>, position: u32 },
}

impl<'a> Meetings<'a> {
    pub(super) fn new(graph: &Graph<'a>) -> Self {
        let steps = Steps::new(graph.definitions);
        Self(graph.plan.series.par_iter().map(|series| SeriesMeetings::new(graph, series, &steps)).collect())
    }

    pub(crate) fn pattern(&self, series: u32) -> Pattern {
        self.0[series as usize].pattern
    }

    /// `None` if a member never came.
    #[inline]
    pub(crate) fn get(&self, id: MeetingId) -> Option<&Meeting> {
        let series = &self.0[id.series as usize];
        series.meetings.get(id.number as usize).filter(|meeting| meeting.members == series.members)
    }

    /// The whole meetings of the series for which `counts` holds.
    pub(crate) fn count(&self, graph: &Graph<'_>, counts: impl Fn(&Series) -> bool) -> u64 {
        let all = self
            .0
            .iter()
            .zip(&graph.plan.series)
            .filter(|(_, series)| series.group.is_some() && counts(series));
        all.map(|(series, _)| series.whole().count() as u64).sum()
    }
}

impl<'a> SeriesMeetings<'a> {
    fn new(graph: &Graph<'a>, series: &Series, steps: &Steps) -> Self {
        let counts = || series.seats.iter().map(|&seat| graph.plan.seats[seat as usize].parts.count);
        let is_even = counts().min() == counts().max();
        let (meetings, numbers, predecessors) = Default::default();
        let members = series.seats.len() as u32;
        let mut this =
            Self { pattern: pattern(graph, series), meetings, numbers, predecessors, members, unmatched: 0 };
        // Sends and receives pair up in order only if every member has a part in each.
        let is_exchange = series.kind == CollectiveKind::SendReceive;
        if members < 2 || (is_exchange && !is_even) {
            return this;
        }
        let has_keys =
            !is_exchange && series.seats.iter().any(|&seat| graph.parts(seat).any(|part| part.key != NO_KEY));
        let names_roots = series.seats.iter().any(|&seat| graph.part(seat, 0).root != NONE);
        let by_step = !is_even && !graph.definitions.steps.is_empty();
        let mut identities = FxHashMap::default();
        for &seat in &series.seats {
            let rank = graph.plan.ranks[graph.plan.seats[seat as usize].parts.rank as usize].number;
            let (mut numbers, mut predecessors) = (Vec::new(), Column::new(graph.shelf));
            let (mut current_step, mut next_position) = (None, 0);
            for part in graph.parts(seat) {
                // Captures that begin or end at different points line up again at each step.
                let step = if by_step { step_at(steps.of(rank), part.arrival.time) } else { None };
                let position =
                    if std::mem::replace(&mut current_step, step) == step { next_position } else { 0 };
                next_position = position + 1;
                let identity = match part.key {
                    key if has_keys && key != NO_KEY => Some(Identity::Key(key)),
                    _ => (step.is_some() || !by_step).then_some(Identity::Position { step, position }),
                };
                let number = if has_keys || by_step {
                    let next = identities.len() as u32;
                    numbers
                        .push(identity.map_or(NONE, |identity| *identities.entry(identity).or_insert(next)));
                    numbers[numbers.len() - 1]
                } else {
                    position
                };
                let mut arrival = graph.corrected(part.arrival);
                if this.pattern == Pattern::ToRoot && part.root == NONE && names_roots {
                    // Between two groups, the root's own group names no root, and no one waits for it.
                    arrival.time = i64::MIN;
                }
                let last = this.add(number, seat, arrival, part.root == rank);
                if this.pattern == Pattern::Prefix {
                    predecessors.push(last);
                }
            }
            this.numbers.extend((!numbers.is_empty()).then_some((seat, numbers)));
            this.predecessors.extend((predecessors.len() > 0).then(|| (seat, predecessors.sealed())));
        }
        let matched = this.whole().count() as u64 * u64::from(members);
        this.unmatched = counts().map(u64::from).sum::<u64>() - matched;
        this
    }

    /// Counts a member in, and gives the last arrival so far.
    fn add(&mut self, number: u32, seat: u32, arrival: Arrival, is_root: bool) -> Arrival {
        if number as usize == self.meetings.len() {
            self.meetings.push(Meeting { last: arrival, root: None, members: 0, last_seat: NONE });
        }
        let Some(meeting) = self.meetings.get_mut(number as usize) else { return arrival };
        if std::mem::replace(&mut meeting.last_seat, seat) != seat {
            meeting.members += 1;
            meeting.root = meeting.root.or(is_root.then_some(arrival));
            meeting.last = if arrival.time > meeting.last.time { arrival } else { meeting.last };
        }
        meeting.last
    }

    #[inline]
    pub(super) fn number(&self, seat: u32, position: u32) -> u32 {
        self.numbers.get(&seat).map_or(position, |numbers| numbers[position as usize])
    }

    pub(super) fn whole(&self) -> impl Iterator<Item = (u32, &Meeting)> {
        (0..).zip(&self.meetings).filter(|(_, meeting)| meeting.members == self.members)
    }
}

fn pattern(graph: &Graph<'_>, series: &Series) -> Pattern {
    use CollectiveKind::*;
    match series.kind {
        Barrier | AllGather | AllReduce | ReduceScatter => Pattern::All,
        Broadcast | Scatter => Pattern::FromRoot,
        Gather | Reduce => Pattern::ToRoot,
        Scan if series.group.is_some_and(|group| graph.definitions[group].ranks.is_sorted()) => {
            Pattern::Prefix
        }
        _ => Pattern::Loose,
    }
}

impl Graph<'_> {
    /// The longest series in which all tracks wait for each other, and when the last comes to each of its meetings.
    pub(crate) fn meetings_of_all(&self) -> Option<(u32, Vec<i64>)> {
        let is_of_all = |(_, series): &(u32, &SeriesMeetings<'_>)| {
            series.pattern == Pattern::All
                && series.members as usize == self.tracks.len()
                && series.unmatched == 0
                && series.numbers.is_empty()
        };
        let (number, series) =
            (0..).zip(&self.meetings.0).filter(is_of_all).max_by_key(|(_, it)| it.meetings.len())?;
        Some((number, series.meetings.iter().map(|meeting| meeting.last.time).collect()))
    }

    /// For each track, its call in one of those meetings. Nothing unless all of them block.
    pub(crate) fn calls_of_meeting(&self, series: u32, number: u32) -> Option<Vec<u32>> {
        let call = |(track, &seat): (u32, &u32)| {
            let Part { arrival: Arrival { point, .. }, completed, .. } = self.part(seat, number);
            (point.track == track && point.call == completed).then_some(completed)
        };
        (0..).zip(&self.plan.series[series as usize].seats).map(call).collect()
    }

    #[inline]
    pub(super) fn part(&self, seat: u32, position: u32) -> Part {
        let parts = self.plan.seats[seat as usize].parts;
        self.matched[parts.rank as usize].parts.get((parts.start + position) as usize)
    }

    fn parts(&self, seat: u32) -> impl Iterator<Item = Part> {
        (0..self.plan.seats[seat as usize].parts.count).map(move |position| self.part(seat, position))
    }
}
