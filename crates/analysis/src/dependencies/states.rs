//! Measures the wait states: for how long each call lacked what it needed.

use std::ops::RangeInclusive;

use bytemuck::{CheckedBitPattern, NoUninit};

use super::{Call, Graph, MeetingId, NONE, Need, Point, Track};
use crate::column::Column;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, NoUninit, CheckedBitPattern)]
#[repr(u32)]
pub(crate) enum WaitKind {
    #[default]
    LateSender,
    LateReceiver,
    Collective,
    ThreadBarrier,
    Lock,
    /// A worker waits for its next team.
    Fork,
    /// A thread waits for work from another, or for the end of work that it gave to another.
    HandOff,
    /// A stream waits for the host.
    Launch,
    /// A stream waits for another.
    Stream,
    /// The host waits for a stream.
    Device,
}

impl WaitKind {
    pub(crate) fn is_between_ranks(self) -> bool {
        matches!(self, Self::LateSender | Self::LateReceiver | Self::Collective)
    }

    /// Whether it is time lost. A stream or a helper thread that waits for work may simply have none.
    pub(crate) fn is_loss(self) -> bool {
        self.is_between_ranks() || matches!(self, Self::ThreadBarrier | Self::Lock)
    }

    /// Whether the location is idle from the cause until the end of the call, as from a launch to its kernel.
    pub(crate) fn lasts_to_the_end(self) -> bool {
        matches!(self, Self::Fork | Self::HandOff | Self::Launch | Self::Stream)
    }
}

/// Only one that starts its location can have no length.
#[derive(Clone, Copy, Debug, Default, NoUninit, CheckedBitPattern)]
#[repr(C)]
pub(crate) struct WaitState {
    pub(crate) start: i64,
    pub(crate) end: i64,
    pub(crate) cause: Point,
    /// Its series is [`NONE`] unless the call needed all members of a meeting.
    meeting: MeetingId,
    pub(crate) call: u32,
    pub(crate) kind: WaitKind,
}

impl WaitState {
    pub(crate) fn length_ns(&self) -> u64 {
        self.end.abs_diff(self.start)
    }

    pub(crate) fn meeting(&self) -> Option<MeetingId> {
        Some(self.meeting).filter(|id| id.series != NONE)
    }
}

/// The effects that came before their causes, and by how much in all and at worst.
#[derive(Clone, Copy, Default)]
pub(super) struct Disorder {
    pub(super) count: u64,
    pub(super) total_ns: u64,
    pub(super) worst_ns: u64,
}

impl Disorder {
    pub(super) fn and(self, other: Self) -> Self {
        let total_ns = self.total_ns.saturating_add(other.total_ns);
        Self { count: self.count + other.count, total_ns, worst_ns: self.worst_ns.max(other.worst_ns) }
    }
}

impl<'a> Graph<'a> {
    /// Calls `visit` with each call of a track that ends within `window` and needs anything, and all that it needs.
    #[inline]
    pub(super) fn for_each_need(
        &self,
        track: &Track<'_>,
        window: &RangeInclusive<i64>,
        mut visit: impl FnMut(u32, &Call, &[Need]),
    ) {
        let earlier =
            track.ties.count_before(track.ties.len(), |tie| track.call(tie.call).leave < *window.start());
        let (mut ties, mut needs) = (track.ties.iter_from(earlier), Vec::new());
        while let Some(first) = ties.next() {
            let call = track.call(first.call);
            if call.leave > *window.end() {
                break;
            }
            needs.extend(self.need(first, &call));
            while let Some(tie) = ties.next_if(|tie| tie.call == first.call) {
                needs.extend(self.need(tie, &call));
            }
            if !needs.is_empty() {
                visit(first.call, &call, &needs);
                needs.clear();
            }
        }
    }

    pub(super) fn wait_states(
        &self,
        track: &Track<'_>,
        tolerance_ns: u64,
    ) -> (Column<'a, WaitState>, Disorder) {
        let (mut waits, mut disorder) = (Column::new(self.shelf), Disorder::default());
        self.for_each_need(track, &(i64::MIN..=i64::MAX), |number, call, needs| {
            // A call that waits both ways counts the sender first, and the receiver for what is left.
            let mut latest: [Option<&Need>; 2] = [None; 2];
            for need in needs {
                let early_ns = u64::try_from(need.arrival.time.saturating_sub(call.leave)).unwrap_or(0);
                if need.is_certain && early_ns > tolerance_ns {
                    disorder = disorder.and(Disorder { count: 1, total_ns: early_ns, worst_ns: early_ns });
                }
                let latest = &mut latest[usize::from(need.kind == WaitKind::LateReceiver)];
                *latest = latest.filter(|other| other.arrival.time >= need.arrival.time).or(Some(need));
            }
            let mut start = call.enter;
            for &Need { kind, arrival, all_of, .. } in latest.into_iter().flatten() {
                let end = if kind.lasts_to_the_end() { call.leave } else { arrival.time.min(call.leave) };
                if (arrival.time > start && end > start) || (number == 0 && kind.lasts_to_the_end()) {
                    let meeting = all_of.unwrap_or(MeetingId { series: NONE, number: 0 });
                    waits.push(WaitState { start, end, cause: arrival.point, meeting, call: number, kind });
                    start = end;
                }
            }
        });
        (waits.sealed(), disorder)
    }
}
