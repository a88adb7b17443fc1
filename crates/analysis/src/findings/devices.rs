//! Accelerators that communicate when they could compute.
//!
//! The cost is the least of any rank. What one rank loses beyond that makes it late, or is spent
//! waiting for a late one, and is judged there.

use proftool_trace::RegionKind;

use super::{Draft, Evidence, Finding, FindingKind};
use crate::Activity;
use crate::replay::Change;
use crate::times::total;

/// The least cost of the finding, as a share of the run.
const MIN_COST: f64 = 0.1;

fn share_of_all(evidence: &Evidence<'_>, part: fn(&Activity) -> u64, whole: fn(&Activity) -> u64) -> f64 {
    let sum = |time: fn(&Activity) -> u64| {
        total(evidence.summary.breakdown.ranks.iter().map(|row| time(&row.total)))
    };
    sum(part) as f64 / sum(whole).max(1) as f64
}

fn only_rank(evidence: &Evidence<'_>) -> Option<u32> {
    let [only] = &evidence.summary.breakdown.ranks[..] else { return None };
    Some(only.rank)
}

pub(super) fn exposed_communication(evidence: &Evidence<'_>) -> Option<Draft> {
    let summary = evidence.summary;
    let ranks = summary.breakdown.ranks.iter();
    let beyond_waiting =
        ranks.map(|row| row.total.exposed_communication_ns().saturating_sub(evidence.waiting_ns(row.rank)));
    let cost_ns = beyond_waiting.min()?;
    // A record of communication alone cannot say what overlaps it.
    summary.breakdown.efficiency.filter(|_| summary.breakdown.is_of_devices)?;
    let mut regions = summary.profile.regions.iter().map(|row| row.region);
    let overlap = share_of_all(evidence, |time| time.overlap_ns, |time| time.communication_ns);
    let region = regions.find(|&region| evidence.definitions[region].kind == RegionKind::Communication);
    let finding =
        Finding::new(FindingKind::ExposedCommunication { overlap }, cost_ns).on_rank(only_rank(evidence));
    evidence.is_material(cost_ns, MIN_COST).then(|| {
        let mut fix = Change::default();
        fix.remove_transfers(evidence.graph, evidence.workload);
        Draft { finding: Finding { region, ..finding }, fix: Some(fix) }
    })
}
