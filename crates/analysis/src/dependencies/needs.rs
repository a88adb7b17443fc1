//! What a tie says that its call needs.

use super::meetings::{MeetingId, Pattern};
use super::{Arrival, Call, Graph, NONE, Point, Tie, TieKind, WaitKind};

/// Something without which a call could not have ended.
#[derive(Clone, Copy)]
pub(crate) struct Need {
    pub(crate) kind: WaitKind,
    pub(crate) arrival: Arrival,
    /// The meeting, if all its members are needed. `arrival` is then that of the last.
    pub(crate) all_of: Option<MeetingId>,
    /// Whether it holds by the rules of the operation, and not just because the times fit. A call that ends before
    /// such a need is met shows that clocks disagree.
    pub(super) is_certain: bool,
}

impl Need {
    fn certain(kind: WaitKind, arrival: Arrival) -> Self {
        Self { kind, arrival, all_of: None, is_certain: true }
    }

    fn likely(kind: WaitKind, arrival: Arrival) -> Self {
        Self { kind, arrival, all_of: None, is_certain: false }
    }
}

impl Graph<'_> {
    /// `call` is the call that `tie` belongs to.
    #[inline(always)]
    pub(crate) fn need(&self, tie: Tie, call: &Call) -> Option<Need> {
        let local = |kind| {
            let point = Point { track: tie.target, call: tie.position };
            Some(Need::likely(kind, Arrival { time: self.track(point.track).call(point.call).enter, point }))
        };
        match tie.kind {
            TieKind::Receive => Some(Need::certain(WaitKind::LateSender, self.other_end(tie)?)),
            TieKind::Probe => {
                let send = self.other_end(tie)?;
                (send.time <= call.leave).then(|| Need::likely(WaitKind::LateSender, send))
            }
            TieKind::Send => {
                // A send that returned before its receive was posted was buffered.
                let receive = self.other_end(tie)?;
                (call.enter < receive.time && receive.time <= call.leave)
                    .then(|| Need::likely(WaitKind::LateReceiver, receive))
            }
            TieKind::Part | TieKind::PartCompleted => self.need_in_meeting(tie, call),
            TieKind::PartPosted => None,
            TieKind::Lock => local(WaitKind::Lock),
            TieKind::Fork => local(WaitKind::Fork),
            TieKind::HandOff => local(WaitKind::HandOff),
            TieKind::Launch => local(WaitKind::Launch),
            TieKind::Stream => local(WaitKind::Stream),
            TieKind::Device => local(WaitKind::Device),
        }
    }

    /// Whether a tie is to a message, or to a meeting of ranks.
    pub(crate) fn is_between_ranks(&self, tie: Tie) -> bool {
        matches!(tie.kind, TieKind::Send | TieKind::Receive)
            || (tie.is_to_meeting() && !self.plan.series[self.meeting_of(tie).series as usize].is_team)
    }

    /// Whether the other end of a tie is in the trace.
    #[inline]
    pub(crate) fn has_partner(&self, tie: Tie) -> bool {
        match tie.kind {
            TieKind::Send | TieKind::Receive | TieKind::Probe => tie.target != NONE,
            _ => !tie.is_to_meeting() || self.meetings.get(self.meeting_of(tie)).is_some(),
        }
    }

    /// The whole meeting at which the call of this tie arrives.
    #[inline]
    pub(crate) fn arrives_at(&self, tie: Tie) -> Option<MeetingId> {
        let id = matches!(tie.kind, TieKind::Part | TieKind::PartPosted).then(|| self.meeting_of(tie))?;
        self.meetings.get(id).map(|_| id)
    }

    #[inline(always)]
    fn other_end(&self, Tie { target, position, time, .. }: Tie) -> Option<Arrival> {
        (target != NONE)
            .then(|| self.corrected(Arrival { time, point: Point { track: target, call: position } }))
    }

    fn meeting_of(&self, tie: Tie) -> MeetingId {
        let series = self.plan.seats[tie.target as usize].series;
        MeetingId { series, number: self.meetings.0[series as usize].number(tie.target, tie.position) }
    }

    fn need_in_meeting(&self, tie: Tie, call: &Call) -> Option<Need> {
        let id = self.meeting_of(tie);
        let (meeting, series) = (self.meetings.get(id)?, &self.meetings.0[id.series as usize]);
        let is_team = self.plan.series[id.series as usize].is_team;
        let kind = if is_team { WaitKind::ThreadBarrier } else { WaitKind::Collective };
        let everyone = Need { kind, arrival: meeting.last, all_of: Some(id), is_certain: !is_team };
        let own = || self.part(tie.target, tie.position);
        match (series.pattern, meeting.root) {
            (Pattern::All, _) => Some(everyone),
            // Between two groups, the root's own group names no root and takes no part.
            (Pattern::FromRoot, Some(root)) => (own().root != NONE).then(|| Need::certain(kind, root)),
            (Pattern::ToRoot, Some(root)) => (own().arrival.point == root.point).then_some(everyone),
            (Pattern::Prefix, _) => {
                Some(Need::certain(kind, series.predecessors.get(&tie.target)?.get(tie.position as usize)))
            }
            _ => (meeting.last.time <= call.leave).then_some(Need { is_certain: false, ..everyone }),
        }
    }
}
