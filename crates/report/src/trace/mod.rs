//! The views of a trace. One read finds what matters, and a second draws that within fixed budgets.

mod breakdown;
mod flame;
mod focus;
mod regions;
mod timeline;
mod traffic;

use std::collections::BTreeSet;

use proftool_analysis::{Summary, summary_with_timeline};
use proftool_trace::{Definitions, Error, Outcome, Selection, Source, Spill, run};
use serde::Serialize;

use crate::statement::View;
use breakdown::Breakdown;
use flame::{Flame, FlamePass};
use regions::Regions;
use timeline::{Axis, Timeline, TimelinePass};
use traffic::{HeatMap, TrafficPass};

/// The ranks of the costliest findings get a flame graph of their own, and more of the timeline's detail.
const MAX_SUSPECTS: usize = 4;

/// The summary of a trace, and all that a [`Page`](crate::Page) shows of it.
pub struct Evidence<'a> {
    definitions: &'a Definitions,
    summary: Outcome<Summary>,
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
    /// Summarises a trace, and reads it once more for the views. The result is the same at any thread
    /// count. The arguments are as for [`summary_with_timeline`].
    pub fn read(
        source: &'a dyn Source,
        selection: &Selection,
        spill: &Spill,
        progress: &(dyn Fn(u64, u64) + Sync),
    ) -> Result<Self, Error> {
        let definitions = source.definitions();
        let summary = summary_with_timeline(source, selection, spill, &|done, all| progress(done / 2, all))?;
        let mut suspects = BTreeSet::new();
        for rank in summary.output.findings.iter().filter_map(|finding| finding.rank) {
            if suspects.len() < MAX_SUSPECTS && summary.output.profile.ranks.len() > 1 {
                suspects.insert(rank);
            }
        }

        let axis = Axis::new(definitions, &summary);
        let timeline = TimelinePass::new(definitions, &summary.coverage, &suspects);
        let flame = FlamePass::new(definitions, &summary.coverage, &suspects);
        let passes = (timeline, (flame, TrafficPass::new(definitions)));
        let (lanes, (trees, sent)) =
            run(source, selection, &passes, &|done, all| progress(all.midpoint(done), all))?.output;
        let (timeline, (_, traffic)) = passes;

        let regions = Regions::new(definitions, &summary.output);
        let views = Views {
            timeline: timeline.into_timeline(lanes, &summary.output, &axis, &regions),
            breakdown: Breakdown::new(&summary.output, &suspects),
            flames: flame::graphs(trees, &regions),
            traffic: traffic.into_heat_map(sent, selection, &summary.output.findings),
            regions,
        };
        Ok(Self { definitions, summary, axis, views })
    }

    /// The findings and figures, with the problems of the input.
    pub fn summary(&self) -> &Outcome<Summary> {
        &self.summary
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
