//! What each fix would win, and the late ranks that this shows to be noise.

use proftool_trace::Error;
use rayon::prelude::*;

use super::{Draft, Evidence, Finding, FindingKind};
use crate::replay::{Change, estimate};

/// A late rank that costs less than this share of the run must win at least this part of its cost when it is mended.
const MIN_CLEAR_COST: f64 = 0.1;
const MAX_COST_TO_GAIN: u64 = 3;
/// Each gain takes a replay of the whole run, so only the costliest findings get one.
const MAX_GAINS: usize = 8;
/// A fix that wins this share of the cost has found all of it, give or take jitter.
const MIN_FULL_GAIN: f64 = 0.9;

fn is_late(finding: &Finding) -> bool {
    matches!(finding.kind, FindingKind::LateRank { .. } | FindingKind::HiddenRank { .. })
}

fn wins_little(finding: &Finding) -> bool {
    finding.gain_ns.is_some_and(|ns| ns < finding.cost_ns / MAX_COST_TO_GAIN)
}

fn gain_ns(evidence: &Evidence<'_>, fix: &Change) -> Result<u64, Error> {
    Ok(estimate(evidence.graph, fix)?.gain_ns.max(0) as u64)
}

/// Totals say how much a late rank has to lose, but not when. It may be slow in every round, or in a few.
fn best_gain_ns(evidence: &Evidence<'_>, fix: &Change, finding: &Finding) -> Result<u64, Error> {
    let evenly_ns = gain_ns(evidence, fix)?;
    let is_throughout = matches!(finding.kind, FindingKind::LateRank { slowness: Some(_), .. });
    if !is_late(finding) || is_throughout || evenly_ns as f64 >= MIN_FULL_GAIN * finding.cost_ns as f64 {
        return Ok(evenly_ns);
    }
    Ok(evenly_ns.max(gain_ns(evidence, &fix.cutting_the_longest(evidence.graph))?))
}

/// The drafts are in order, the costliest first.
pub(super) fn predict(evidence: &Evidence<'_>, mut drafts: Vec<Draft>) -> Result<Vec<Finding>, Error> {
    // A replay is of the whole run, and says nothing of a part.
    let can_replay = evidence.windows.is_everything && !evidence.graph.is_disordered;
    let count = if can_replay { MAX_GAINS.min(drafts.len()) } else { 0 };
    drafts[..count].par_iter_mut().try_for_each(|Draft { finding, fix }| {
        finding.gain_ns = fix.as_ref().map(|fix| best_gain_ns(evidence, fix, finding)).transpose()?;
        Ok::<(), Error>(())
    })?;
    drop_noise(evidence, &mut drafts);

    let late = Vec::from_iter(drafts.iter_mut().filter(|draft| is_late(&draft.finding)));
    let fixes = Option::<Vec<_>>::from_iter(late.iter().map(|draft| draft.fix.as_ref()));
    let all = fixes
        .filter(|fixes| fixes.len() > 1)
        .map(|fixes| fixes.into_iter().fold(Change::default(), Change::and));
    if let (Some(all), Some(Draft { finding, .. })) = (all, late.into_iter().next())
        && finding.gain_ns.is_some_and(|ns| (ns as f64) < MIN_FULL_GAIN * finding.cost_ns as f64)
    {
        finding.joint_gain_ns = Some(best_gain_ns(evidence, &all, finding)?);
    }
    Ok(drafts.into_iter().map(|draft| draft.finding).collect())
}

fn drop_noise(evidence: &Evidence<'_>, drafts: &mut Vec<Draft>) {
    let late = Vec::from_iter(drafts.iter().map(|draft| &draft.finding).filter(|finding| is_late(finding)));
    // A small delay whose removal wins next to nothing is noise. But two slow ranks can hide each other's gain.
    if matches!(late[..], [only] if wins_little(only) && !evidence.is_material(only.cost_ns, MIN_CLEAR_COST))
    {
        drafts.retain(|draft| !is_late(&draft.finding));
    }
    // Ranks that are late now and then, but do no more than their peers, are no culprits beside one that does.
    let does_more = |draft: &Draft| match draft.finding.kind {
        FindingKind::LateRank { excess, slowness, .. } => excess.is_some() || slowness.is_some(),
        _ => false,
    };
    if drafts.iter().any(does_more) {
        drafts.retain(|draft| {
            let is_unexplained =
                matches!(draft.finding.kind, FindingKind::LateRank { extra_host_wait_ns: None, .. });
            !(is_unexplained && !does_more(draft) && wins_little(&draft.finding))
        });
    }
}
