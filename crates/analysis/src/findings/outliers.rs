//! Links and training steps that are slower than their like.

use std::collections::BTreeMap;
use std::ops::Range;

use proftool_trace::PathId;
use rustc_hash::FxHashMap;

use super::{Cause, Draft, Evidence, Finding, FindingKind, median};
use crate::dependencies::Track;
use crate::links::measured_links;
use crate::steps::Steps;
use crate::workload::{PathTime, TrackLoad};

/// The least cost of a slow link or step, as a share of the run.
const MIN_COST: f64 = 0.01;
/// An outlier takes this many times the median step.
const MIN_STEP_RATIO: f64 = 1.5;
/// With fewer steps, there is no telling which is unusual.
const MIN_STEPS: usize = 3;

pub(super) fn slow_links(evidence: &Evidence<'_>) -> impl Iterator<Item = Finding> {
    measured_links(evidence.definitions, evidence.selection).into_iter().filter_map(|link| {
        let expected_ns = link.traffic.bytes as f64 * 1e9 / link.expected_bandwidth?;
        let cost_ns = link.time_ns?.saturating_sub(expected_ns as u64);
        let from = link.from;
        let finding = Finding::new(FindingKind::SlowLink(link), cost_ns).on_rank(Some(from));
        evidence.is_material(cost_ns, MIN_COST).then_some(finding)
    })
}

/// Leaves out a step that is long because of what a `known` finding names.
pub(super) fn slow_steps(evidence: &Evidence<'_>, known: &[Draft]) -> Vec<Finding> {
    let mut by_step: BTreeMap<u64, Vec<(u64, u32)>> = BTreeMap::new();
    for row in &evidence.summary.breakdown.ranks {
        row.steps
            .iter()
            .for_each(|(&step, time)| by_step.entry(step).or_default().push((time.span_ns, row.rank)));
    }
    // A delay at the end of one rank's step falls in the next step of all the others, and must count once.
    let middle = |(step, mut ranks): (u64, Vec<(u64, u32)>)| {
        let middle = ranks.len() / 2;
        (step, *ranks.select_nth_unstable(middle).1)
    };
    let steps = Vec::from_iter(by_step.into_iter().map(middle));
    let Some(usual_ns) = median(steps.iter().map(|&(_, (ns, _))| ns)).filter(|_| steps.len() >= MIN_STEPS)
    else {
        return Vec::new();
    };
    let spans = Steps::new(evidence.definitions);
    let finding = |&(step, (ns, rank)): &(u64, (u64, u32))| {
        let cost_ns = ns.saturating_sub(usual_ns);
        if (ns as f64) < MIN_STEP_RATIO * usual_ns as f64 || !evidence.is_material(cost_ns, MIN_COST) {
            return None;
        }
        let time = spans.of(rank).iter().find(|&&(number, _)| number == step).map(|(_, time)| time);
        let cause = time.and_then(|time| cause_of_step(evidence, rank, time, steps.len(), cost_ns));
        if cause.as_ref().is_some_and(|cause| known.iter().any(|draft| names(&draft.finding, cause))) {
            return None;
        }
        let region = cause.as_ref().and_then(|cause| cause.path.last().copied());
        let kind = FindingKind::OutlierStep { step, usual_ns };
        Some(Finding { region, causes: Vec::from_iter(cause), ..Finding::new(kind, cost_ns) })
    };
    steps.iter().filter_map(finding).collect()
}

fn names(finding: &Finding, cause: &Cause) -> bool {
    let is_same = |own: &Cause| {
        !own.path.is_empty() && (own.path.starts_with(&cause.path) || cause.path.starts_with(&own.path))
    };
    let is_of_rank = matches!(finding.kind, FindingKind::LateRank { .. }) && finding.rank == cause.rank;
    is_of_rank && finding.causes.iter().any(is_same)
}

/// The call path on which some thread or stream spends most beyond its other steps, if that is half the cost.
/// `time` is on the clock of the world rank `rank`.
fn cause_of_step(
    evidence: &Evidence<'_>,
    rank: u32,
    time: &Range<i64>,
    steps: usize,
    cost_ns: u64,
) -> Option<Cause> {
    let graph = evidence.graph;
    let clock = graph.tracks_of(evidence.index(rank)?).first()?.clock;
    let within = clock.correct(time.start)..clock.correct(time.end);
    let of_track = |(track, load): (&Track<'_>, &TrackLoad)| {
        let mut in_step: FxHashMap<PathId, u64> = FxHashMap::default();
        track.for_each_work_within(&within, |path, ns| *in_step.entry(path).or_default() += ns as u64);
        let extra = |(path, all): &(PathId, PathTime)| {
            let ns = *in_step.get(path).filter(|_| graph.facts(*path).is_work)?;
            Some((*path, ns.saturating_sub(all.ns.saturating_sub(ns) / (steps as u64 - 1))))
        };
        let (path, ns) = graph.holder_of_most(load.paths.iter().filter_map(extra))?;
        Some((ns, track.rank, path)).filter(|_| track.facts.has_worked && ns >= cost_ns / 2)
    };
    let found = Vec::from_iter(graph.tracks.iter().zip(&evidence.workload.tracks).filter_map(of_track));
    let &(ns, _, path) = found.iter().max_by_key(|&&(ns, rank, _)| (ns, rank))?;
    let mut ranks = Vec::from_iter(found.iter().filter(|it| it.2 == path).map(|it| it.1));
    ranks.dedup();
    evidence.causes([(path, ns.min(cost_ns))].into_iter(), &ranks).pop()
}
