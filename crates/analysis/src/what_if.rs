//! How long a run would take with a change.

use proftool_trace::{Error, Outcome, PathId, RegionId, Selection, Source, Spill};

use crate::dependencies::{Graph, RankIndex};
use crate::replay::{Change, Factors, replay};
use crate::study::study_of;
use crate::traffic::TrafficPass;
use crate::workload::Workload;

/// What to do differently. The default changes nothing.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Scenario {
    /// A region whose time, with all that it calls, is multiplied by a factor.
    pub scaled: Option<(RegionId, f64)>,
    /// The ranks on which that is done, or empty for all.
    pub ranks: Vec<std::ops::RangeInclusive<u32>>,
    /// Whether the work is spread evenly over the ranks of each pipeline stage, in every round.
    pub is_balanced: bool,
    /// Whether communication takes no time beyond waiting for the partners.
    pub has_ideal_network: bool,
}

/// The run as it was, and as it would be.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct WhatIf {
    /// From the first event to the last, with clocks brought into line.
    pub base_ns: u64,
    /// The same with the change.
    pub predicted_ns: u64,
    /// The work on the critical path of the changed run, by rank and region. The longest first.
    pub limiters: Vec<Limiter>,
    /// Whether any rank only serves the others. Their work may then be dealt out differently, which a replay cannot know.
    pub has_servers: bool,
}

/// Time that would still decide how long the run takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limiter {
    /// The innermost region, or `None` for the time outside all.
    pub region: Option<RegionId>,
    /// The rank with most of it.
    pub rank: u32,
    /// Over all ranks.
    pub time_ns: u64,
}

/// Replays the whole of a run with changed durations. The other arguments are as for [`summary`](crate::summary).
pub fn what_if(
    source: &dyn Source,
    scenario: &Scenario,
    spill: &Spill,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<WhatIf>, Error> {
    source.definitions().require_events()?;
    let mut on_ranks = Selection::default();
    on_ranks.ranks.clone_from(&scenario.ranks);
    on_ranks.resolve(source.definitions())?;
    let asked = scenario.scaled.map(|(region, _)| region);
    study_of(asked, source, &Selection::default(), None::<TrafficPass>, spill, progress, |_, study| {
        let (graph, mut change) = (study.graph, Change::default());
        let workload = Workload::new(graph, &study.windows);
        if scenario.is_balanced {
            change.balance(graph, &workload);
        }
        if scenario.has_ideal_network {
            change.remove_transfers(graph, &workload);
        }
        if let Some((region, factor)) = scenario.scaled {
            let is_chosen = |rank: RankIndex| on_ranks.has_rank(Some(graph.plan.ranks[rank as usize].number));
            change.scale(
                (0..graph.tracks.len()).filter(|&track| is_chosen(graph.tracks[track].rank)),
                within(graph, region, factor),
            );
        }
        change.traces_critical_path = true;
        let (base_ns, prediction) = (study.duration_ns(), replay(graph, &change)?);
        let predicted_ns = base_ns.saturating_add_signed(prediction.gain_ns.saturating_neg());
        Ok(WhatIf { base_ns, predicted_ns, limiters: prediction.limiters, has_servers: workload.has_servers })
    })
}

fn within(graph: &Graph<'_>, region: RegionId, factor: f64) -> Factors {
    let mut is_within = Vec::new();
    for path in graph.all_paths() {
        is_within.push(
            path != PathId::ROOT
                && (graph.paths.region(path) == Some(region) || is_within[graph.paths.caller(path).index()]),
        );
    }
    graph.all_paths().filter(|path| is_within[path.index()]).map(|path| (path, factor)).collect()
}
