//! How long each collective took once its last member was there.

use proftool_trace::{CollectiveKind, Contribution, GroupId, Vocabulary};

use super::{Graph, MeetingId};
use crate::window::Windows;

/// One instance of a collective.
pub(crate) struct Transfer {
    pub(crate) group: GroupId,
    pub(crate) kind: CollectiveKind,
    pub(crate) members: u64,
    /// Whether all members are known to be in the trace. If not, the last to arrive may not be.
    pub(crate) is_whole: bool,
    /// The size of its larger buffer.
    pub(crate) bytes: u64,
    /// From the last arrival to the last departure.
    pub(crate) time_ns: u64,
}

/// What the members of one instance say together.
#[derive(Clone, Copy)]
struct Instance {
    bytes: u64,
    last_arrival: i64,
    last_leave: i64,
    is_selected: bool,
    /// A collective that does not block ends when the program asks, which may be long after its transfer.
    is_blocking: bool,
}

impl Graph<'_> {
    /// Visits the blocking collectives of known size at which any member arrives within the selection.
    pub(crate) fn transfers(
        &self,
        windows: &Windows,
        vocabulary: &dyn Vocabulary,
        mut visit: impl FnMut(Transfer),
    ) {
        for (index, series) in (0..).zip(&self.plan.series).filter(|(_, series)| !series.is_team) {
            let Some(group) = series.group else { continue };
            let (kind, traced) = (series.kind, series.seats.len() as u64);
            let listed = self.definitions[group].ranks.len() as u64;
            let members = traced.max(listed);
            let mut instances: Vec<Option<Instance>> = Vec::new();
            for &seat in series.seats.iter().filter(|_| members > 1) {
                for position in 0..self.plan.seats[seat as usize].parts.count {
                    let number = self.meetings.0[index as usize].number(seat, position);
                    if traced > 1 && self.meetings.get(MeetingId { series: index, number }).is_none() {
                        continue;
                    }
                    let part = self.part(seat, position);
                    let (point, last_arrival) = (part.arrival.point, self.corrected(part.arrival).time);
                    let track = self.track(point.track);
                    let Some(call) = self.paths.region(track.call(point.call).path()) else { continue };
                    let (location, call) = (&self.definitions[track.location], &self.definitions[call]);
                    let contribution = Contribution { location, call, kind, bytes: part.bytes, members };
                    let own = Instance {
                        bytes: vocabulary.buffer_bytes(contribution).unwrap_or(0),
                        last_arrival,
                        last_leave: track.clock.correct(part.leave),
                        is_selected: windows.has_rank(track.rank)
                            && windows.of(point.track).contains(&last_arrival),
                        is_blocking: part.completed == point.call,
                    };
                    instances.resize(instances.len().max(number as usize + 1), None);
                    let instance = &mut instances[number as usize];
                    *instance = Some(instance.map_or(own, |others| others.with(own)));
                }
            }
            for Instance { bytes, last_arrival, last_leave, is_selected, is_blocking } in
                instances.into_iter().flatten()
            {
                if is_selected && is_blocking && bytes > 0 && last_leave > last_arrival {
                    let time_ns = last_leave.abs_diff(last_arrival);
                    visit(Transfer { group, kind, members, is_whole: traced == listed, bytes, time_ns });
                }
            }
        }
    }
}

impl Instance {
    fn with(self, other: Self) -> Self {
        Self {
            bytes: self.bytes.max(other.bytes),
            last_arrival: self.last_arrival.max(other.last_arrival),
            last_leave: self.last_leave.max(other.last_leave),
            is_selected: self.is_selected || other.is_selected,
            is_blocking: self.is_blocking && other.is_blocking,
        }
    }
}
