//! The views of a trace. Its summary says what matters, and a second read draws that within fixed budgets.

mod breakdown;
mod flame;
mod focus;
mod regions;
mod timeline;
mod traffic;

use std::collections::BTreeSet;

use proftool_analysis::{Summary, Wait};
use proftool_trace::{Definitions, Error, Outcome, Selection, Source, run};
use serde::Serialize;

use crate::statement::View;
use breakdown::Breakdown;
use flame::{Flame, FlamePass};
use regions::Regions;
use timeline::{Axis, Timeline, TimelinePass};
use traffic::{HeatMap, TrafficPass};

/// The ranks of the costliest findings get a flame graph of their own, and more of the timeline's detail.
const MAX_SUSPECTS: usize = 4;
/// So many findings keep so many of their ranks each in every view, however many others are left out.
const MAX_NAMED: [usize; 2] = [100, 8];

/// All that a [`Page`](crate::Page) shows of a trace.
pub struct Evidence<'a> {
    definitions: &'a Definitions,
    summary: &'a Summary,
    /// For each of the first findings.
    telling_waits: Vec<Option<Wait>>,
    axis: Axis,
    pub(crate) views: Views,
}

#[derive(Serialize)]
pub(crate) struct Views {
    regions: Regions,
    timeline: Option<Timeline>,
    breakdown: Option<Breakdown>,
    flames: Vec<Flame>,
    traffic: Option<HeatMap>,
}

impl<'a> Evidence<'a> {
    /// Reads a trace once more for the views of its `summary`, which must have a timeline. The result is the
    /// same at any thread count.
    pub fn read(
        source: &'a dyn Source,
        selection: &Selection,
        summary: &'a Outcome<Summary>,
        progress: &(dyn Fn(u64, u64) + Sync),
    ) -> Result<Self, Error> {
        let definitions = source.definitions();
        let mut suspects = BTreeSet::new();
        for rank in summary.output.findings.iter().filter_map(|finding| finding.rank) {
            if suspects.len() < MAX_SUSPECTS && summary.output.profile.ranks.len() > 1 {
                suspects.insert(rank);
            }
        }

        let findings = || summary.output.findings.iter().take(MAX_NAMED[0]);
        let telling_waits = Vec::from_iter(
            findings().map(|finding| focus::telling_wait(definitions, &summary.output, finding)),
        );
        let named_lanes =
            BTreeSet::from_iter(telling_waits.iter().flatten().flat_map(|it| [it.location, it.cause]));
        let named_ranks = BTreeSet::from_iter(
            findings()
                .flat_map(|finding| finding.ranks.iter().take(MAX_NAMED[1]).chain(&finding.rank).copied()),
        );

        let axis = Axis::new(definitions, summary);
        let timeline =
            TimelinePass::new(definitions, &summary.coverage, &suspects, &|location, is_busiest| {
                let is_named = definitions[location].rank.is_some_and(|rank| named_ranks.contains(&rank));
                named_lanes.contains(&location) || is_named && is_busiest
            });
        let flame = FlamePass::new(definitions, &summary.coverage, &suspects);
        let passes = (timeline, (flame, TrafficPass::new(definitions)));
        let (lanes, (trees, sent)) = run(source, selection, &passes, progress)?.output;
        let (timeline, (_, traffic)) = passes;

        let regions = Regions::new(definitions, &summary.output);
        let views = Views {
            timeline: timeline.into_timeline(lanes, &summary.output, &axis, &regions),
            breakdown: Breakdown::new(&summary.output, &named_ranks),
            flames: flame::graphs(trees, &regions),
            traffic: traffic.into_heat_map(sent, selection, &summary.output.findings),
            regions,
        };
        Ok(Self { definitions, summary: &summary.output, telling_waits, axis, views })
    }
}

impl Views {
    /// In the order of the page, each with whether it has data.
    pub(crate) fn present(&self) -> [(View, bool); 5] {
        [
            (View::Timeline, self.timeline.is_some()),
            (View::Breakdown, self.breakdown.is_some()),
            (View::Flame, !self.flames.is_empty()),
            (View::Profile, self.regions.has_profile()),
            (View::Traffic, self.traffic.is_some()),
        ]
    }
}
