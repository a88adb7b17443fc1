//! Where in the views the evidence for a finding is.

use std::collections::{BTreeMap, BTreeSet};

use proftool_analysis::{Delay, Finding, FindingKind, Wait};
use proftool_trace::{LocationId, LocationKind};

use super::Evidence;
use crate::statement::Focus;
use crate::statement::View::{self, Breakdown, Flame, Problems, Profile, Timeline, Traffic};

impl Evidence<'_> {
    #[deny(clippy::wildcard_enum_match_arm, reason = "each kind of finding must say where its evidence is")]
    pub(crate) fn locate(&self, finding: &Finding) -> (&'static [View], Focus) {
        let region = finding.region.map(|region| self.views.regions.position(region));
        let mut focus = Focus { rank: finding.rank, region, ..Focus::default() };
        let within_rank = |kind| {
            move |wait: &Wait| {
                let [waiter, cause] = [wait.location, wait.cause].map(|location| &self.definitions[location]);
                (waiter.kind, cause.kind, waiter.rank) == (kind, LocationKind::Thread, cause.rank)
                    && finding.rank.is_none_or(|rank| waiter.rank == Some(rank))
            }
        };
        let views: &[View] = match &finding.kind {
            FindingKind::LateRank { delays, .. } => {
                // The delay gives a time on the clock of the rank that waited, and the wait says which.
                let is_worst = |wait: &Wait, delay: &Delay| wait.start_ns == delay.worst_at_ns;
                focus.range = self.longest_wait(|wait| delays.first().is_some_and(|it| is_worst(wait, it)));
                &[Timeline, Breakdown, Flame, Profile]
            }
            FindingKind::Imbalance { .. }
            | FindingKind::HiddenRank { .. }
            | FindingKind::IoBound
            | FindingKind::InputBound => &[Flame, Profile, Breakdown, Timeline],
            FindingKind::SmallMessages { .. } => &[Traffic, Profile],
            FindingKind::MovingImbalance { .. } | FindingKind::PipelineBubble { .. } => {
                &[Timeline, Breakdown]
            }
            FindingKind::ThreadImbalance { .. }
            | FindingKind::SerialSection { .. }
            | FindingKind::LockContention { .. } => {
                focus.range = self.longest_wait(within_rank(LocationKind::Thread));
                &[Timeline, Flame, Profile]
            }
            FindingKind::Hotspot { .. } | FindingKind::CopyBound { .. } => &[Profile, Timeline, Breakdown],
            FindingKind::StarvedDevice { .. } | FindingKind::HostSync { .. } => {
                // A stream that is seldom used waits longest, and that shows nothing.
                let (busiest, is_starved) = (self.busiest_streams(), within_rank(LocationKind::Stream));
                focus.range = self.longest_wait(|wait| is_starved(wait) && busiest.contains(&wait.location));
                &[Timeline, Breakdown]
            }
            FindingKind::SlowLink(link) => {
                focus.link = Some([link.from, link.to]);
                &[Traffic]
            }
            FindingKind::OutlierStep { step, .. } => {
                (focus.step, focus.range) = (Some(*step), self.axis.step(*step));
                &[Timeline, Breakdown]
            }
            FindingKind::LeastWaiting { .. } | FindingKind::StageImbalance { .. } => &[Breakdown, Timeline],
            FindingKind::Hang(_) | FindingKind::Mismatch(_) => &[Timeline],
            FindingKind::DamagedTrace(_) => &[Problems],
            FindingKind::ScatteredWaiting { .. } | FindingKind::ExposedCommunication { .. } => {
                &[Breakdown, Timeline, Profile]
            }
            _ => &[],
        };
        (views, focus)
    }

    /// One of each rank.
    fn busiest_streams(&self) -> BTreeSet<LocationId> {
        let mut streams = Vec::from_iter(&self.summary.coverage.locations);
        streams.retain(|covered| self.definitions[covered.location].kind == LocationKind::Stream);
        streams.sort_by_key(|covered| covered.records);
        let by_rank =
            streams.iter().map(|covered| (self.definitions[covered.location].rank, covered.location));
        BTreeMap::from_iter(by_rank).into_values().collect()
    }

    fn longest_wait(&self, counts: impl Fn(&Wait) -> bool) -> Option<[u64; 2]> {
        let waits = self.summary.output.timeline.waits.iter().filter(|wait| counts(wait));
        let wait = waits.max_by_key(|wait| wait.end_ns.abs_diff(wait.start_ns))?;
        Some([wait.start_ns, wait.end_ns].map(|ns| self.axis.place(self.definitions[wait.location].rank, ns)))
    }
}
