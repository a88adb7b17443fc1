//! Links and training steps that are slower than their like.

use std::collections::BTreeMap;

use super::{Evidence, Finding, FindingKind, median};
use crate::links::measured_links;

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

pub(super) fn slow_steps(evidence: &Evidence<'_>) -> Vec<Finding> {
    let mut lengths: BTreeMap<u64, u64> = BTreeMap::new();
    for (&step, activity) in evidence.summary.breakdown.ranks.iter().flat_map(|row| &row.steps) {
        let longest = lengths.entry(step).or_default();
        *longest = activity.span_ns.max(*longest);
    }
    let Some(usual_ns) = median(lengths.values().copied()).filter(|_| lengths.len() >= MIN_STEPS) else {
        return Vec::new();
    };
    let outliers = lengths.into_iter().filter(|&(_, ns)| ns as f64 >= MIN_STEP_RATIO * usual_ns as f64);
    outliers
        .map(|(step, ns)| Finding::new(FindingKind::OutlierStep { step, usual_ns }, ns - usual_ns))
        .filter(|finding| evidence.is_material(finding.cost_ns, MIN_COST))
        .collect()
}
