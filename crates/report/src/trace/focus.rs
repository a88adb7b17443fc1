//! Where in the views the evidence for a finding is.

use proftool_analysis::{Finding, FindingKind, Summary, Wait};
use proftool_trace::{Definitions, LocationId, LocationKind};

use super::Evidence;
use crate::statement::View::{
    self, Breakdown, Flame, Operators, Problems, Profile, Stuck, Timeline, Traffic,
};
use crate::statement::{Focus, LaneWait};

impl Evidence<'_> {
    #[deny(clippy::wildcard_enum_match_arm, reason = "each kind of finding must say where its evidence is")]
    pub(crate) fn locate(&self, position: usize) -> (&'static [View], Focus) {
        let finding = &self.summary.findings[position];
        let mut focus = Focus {
            rank: finding.rank,
            region: finding.region.map(|region| self.views.regions.position(region)),
            wait: self.telling_waits.get(position).and_then(|wait| self.in_lanes(wait.as_ref()?)),
            ..Focus::default()
        };
        let views: &[View] = match &finding.kind {
            FindingKind::LateRank { .. } => &[Timeline, Breakdown, Flame, Profile],
            FindingKind::Imbalance { .. }
            | FindingKind::HiddenRank { .. }
            | FindingKind::IoBound
            | FindingKind::InputBound => &[Flame, Profile, Breakdown, Timeline],
            FindingKind::SmallMessages { .. } => &[Traffic, Profile],
            FindingKind::MovingImbalance { .. }
            | FindingKind::LightRanks { .. }
            | FindingKind::LongTask { .. }
            | FindingKind::PipelineBubble { .. }
            | FindingKind::StarvedDevice { .. }
            | FindingKind::HostSync { .. } => &[Timeline, Breakdown],
            FindingKind::ThreadImbalance { .. }
            | FindingKind::SerialSection { .. }
            | FindingKind::LockContention { .. } => &[Timeline, Flame, Profile],
            FindingKind::Hotspot { .. } => &[Operators, Profile, Timeline],
            FindingKind::CopyBound { .. } => &[Profile, Timeline, Breakdown],
            FindingKind::SlowLink(link) => {
                focus.link = Some([link.from, link.to]);
                &[Traffic]
            }
            FindingKind::OutlierStep { step, .. } => {
                (focus.step, focus.range) = (Some(*step), self.axis.step(*step));
                &[Timeline, Breakdown]
            }
            FindingKind::LeastWaiting { .. } | FindingKind::StageImbalance { .. } => &[Breakdown],
            FindingKind::Hang(_) | FindingKind::Mismatch(_) => &[Stuck],
            FindingKind::DamagedTrace(_) => &[Problems],
            FindingKind::ScatteredWaiting { .. } | FindingKind::ExposedCommunication { .. } => {
                &[Breakdown, Timeline, Profile]
            }
            _ => &[],
        };
        (views, focus)
    }

    fn in_lanes(&self, wait: &Wait) -> Option<LaneWait> {
        let timeline = self.views.timeline.as_ref()?;
        let place = |location: LocationId, ns| self.axis.place(self.definitions[location].rank, ns);
        Some(LaneWait {
            lane: timeline.lane_of(wait.location)?,
            start: place(wait.location, wait.start_ns),
            end: place(wait.location, wait.end_ns),
            other: timeline.lane_of(wait.cause)?,
            came: place(wait.cause, wait.cause_ns),
        })
    }
}

/// The wait that shows a finding best: the longest of its kind, with start-up and shut-down left out.
pub(super) fn telling_wait(definitions: &Definitions, summary: &Summary, finding: &Finding) -> Option<Wait> {
    let ends = |wait: &Wait| [wait.location, wait.cause].map(|location| &definitions[location]);
    let longest = |waits: &[Wait], counts: &dyn Fn(&Wait) -> bool| {
        let within_run = |wait: &&Wait| {
            let offset = summary.waits.clock_offset_ns(definitions[wait.location].rank);
            let ([start, end], [first, last]) =
                ([wait.start_ns, wait.end_ns].map(|ns| ns.saturating_add(offset)), summary.timeline.run);
            end.min(last).saturating_sub(start.max(first))
        };
        waits.iter().filter(|wait| counts(wait)).max_by_key(within_run).copied()
    };
    let is_blamed = |wait: &Wait| finding.rank.is_none_or(|rank| ends(wait)[1].rank == Some(rank));
    let between_ranks = |wait: &Wait| ends(wait)[0].rank != ends(wait)[1].rank && is_blamed(wait);
    let within_rank = |kinds: [LocationKind; 2]| {
        move |wait: &Wait| {
            ends(wait)[0].rank == ends(wait)[1].rank
                && ends(wait).map(|end| end.kind) == kinds
                && is_blamed(wait)
        }
    };
    let (waits, gaps) = (&summary.timeline.waits, &summary.timeline.longest_gaps);
    match &finding.kind {
        FindingKind::LateRank { delays, .. } => {
            // Its longest wait may be one that the rank only passed on.
            let is_worst = |wait: &Wait| delays.first().is_some_and(|it| wait.start_ns == it.worst_at_ns);
            longest(waits, &|wait| is_worst(wait) && between_ranks(wait))
                .or_else(|| longest(waits, &between_ranks))
        }
        FindingKind::MovingImbalance { .. }
        | FindingKind::LightRanks { .. }
        | FindingKind::PipelineBubble { .. }
        | FindingKind::ScatteredWaiting { .. } => longest(waits, &between_ranks),
        FindingKind::ThreadImbalance { .. }
        | FindingKind::SerialSection { .. }
        | FindingKind::LockContention { .. } => longest(waits, &within_rank([LocationKind::Thread; 2])),
        FindingKind::StarvedDevice { .. } | FindingKind::InputBound => longest(gaps, &is_blamed),
        FindingKind::HostSync { .. } => {
            longest(waits, &within_rank([LocationKind::Thread, LocationKind::Stream]))
        }
        _ => None,
    }
}
