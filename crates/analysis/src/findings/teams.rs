//! Threads that stand still, to judge by a profile with no events.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use proftool_trace::{Definitions, LocationId, RegionId, RegionKind, Role};

use super::evidence::MAX_CAUSES;
use super::{Cause, Evidence, Finding, FindingKind, MIN_MEAN_WAITING};
use crate::sums::{Load, regions_of};
use crate::times::total;

/// By call path, the time that the mean thread of a team loses.
type Losses = BTreeMap<Vec<RegionId>, u64>;

pub(super) fn find(evidence: &Evidence<'_>) -> Vec<Finding> {
    let uneven = |team: &[Load]| {
        let waited_ns =
            |thread: &&Load| total(in_barriers(evidence.definitions, thread.location).map(|it| it.1));
        FindingKind::ThreadImbalance {
            threads: team.len(),
            slowest: team.iter().min_by_key(waited_ns).map(|it| it.location),
        }
    };
    let serial = |team: &[Load]| FindingKind::SerialSection { threads: team.len() };
    [judge(evidence, barrier_losses, uneven), judge(evidence, serial_losses, serial)]
        .into_iter()
        .flatten()
        .collect()
}

/// One finding for all ranks that lose much, with the evidence of the one that loses most.
fn judge(
    evidence: &Evidence<'_>,
    losses: fn(&Definitions, &[Load]) -> Losses,
    kind: impl Fn(&[Load]) -> FindingKind,
) -> Option<Finding> {
    let teams = evidence.sums?.0.iter().filter(|(_, load)| load.threads.len() > 1);
    let costs = teams.map(|(&rank, load)| {
        (total(losses(evidence.definitions, &load.threads).into_values()), rank, &load.threads)
    });
    let costly =
        Vec::from_iter(costs.filter(|&(cost_ns, ..)| evidence.is_material(cost_ns, MIN_MEAN_WAITING)));
    let &(cost_ns, rank, team) = costly.iter().min_by_key(|(cost_ns, ..)| Reverse(*cost_ns))?;
    let cause = |(path, cost_ns)| Cause { path, rank: Some(rank), cost_ns };
    let mut causes = Vec::from_iter(losses(evidence.definitions, team).into_iter().map(cause));
    causes.sort_by_key(|cause| Reverse(cause.cost_ns));
    causes.truncate(MAX_CAUSES);
    Some(Finding {
        rank: Some(rank),
        ranks: costly.iter().map(|&(_, rank, _)| rank).collect(),
        region: causes.first()?.path.last().copied(),
        causes,
        ..Finding::new(kind(team), cost_ns)
    })
}

/// Each barrier by the path of the loop or the parallel region that it ends.
fn in_barriers(definitions: &Definitions, thread: LocationId) -> impl Iterator<Item = (Vec<RegionId>, u64)> {
    let times = definitions.call_profile.times(thread).filter(|&(_, region, _)| {
        definitions[region].kind == RegionKind::Wait && definitions[region].role == Role::Plain
    });
    times.filter_map(|(path, _, ns)| {
        let mut path = regions_of(definitions, path);
        path.pop();
        is_parallel(definitions, &path).then_some((path, ns))
    })
}

fn is_parallel(definitions: &Definitions, path: &[RegionId]) -> bool {
    path.iter().any(|&region| definitions[region].role == Role::Parallel)
}

fn barrier_losses(definitions: &Definitions, team: &[Load]) -> Losses {
    let mut losses = Losses::new();
    for (path, ns) in team.iter().flat_map(|thread| in_barriers(definitions, thread.location)) {
        let loss = losses.entry(path).or_default();
        *loss = loss.saturating_add(ns / team.len() as u64);
    }
    losses
}

/// All threads but the main one are idle while that works outside parallel regions.
fn serial_losses(definitions: &Definitions, team: &[Load]) -> Losses {
    let (mut losses, mut forks) = (Losses::new(), false);
    for (path, region, ns) in definitions.call_profile.times(team[0].location) {
        let path = regions_of(definitions, path);
        if is_parallel(definitions, &path) {
            forks = true;
        } else if definitions[region].kind == RegionKind::Work {
            let loss = losses.entry(path).or_default();
            *loss = loss.saturating_add(ns - ns / team.len() as u64);
        }
    }
    if forks { losses } else { Losses::new() }
}
