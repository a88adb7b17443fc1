//! What is wrong with a run, judged from its profile.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use proftool_trace::{Definitions, RegionId, RegionKind};

use crate::times::total;
use crate::{Profile, RegionProfile, Spread};

/// A rank within this fraction of the mean is timing noise.
const MIN_IMBALANCE: f64 = 0.05;
/// A cost below this fraction of the run is not worth a reader's time.
const MIN_SHARE_OF_RUN: f64 = 0.01;

/// Something that makes the run slower than it need be.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What kind it is.
    pub kind: FindingKind,
    /// The rank at fault.
    pub rank: Option<u32>,
    /// The region at fault.
    pub region: Option<RegionId>,
    /// An estimate of the wall time that removing it would save.
    pub cost_ns: u64,
}

/// The kinds of finding, each with its evidence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FindingKind {
    /// A rank works longer in a region than the others, and they make up for it in communication.
    LateRank {
        /// The region's exclusive time across ranks.
        spread: Spread,
        /// How much longer the other ranks are in communication than this one, on average.
        others_wait_ns: u64,
    },
    /// A rank works longer in a region than the others, with no sign that they wait for it.
    Imbalance {
        /// The region's exclusive time across ranks.
        spread: Spread,
    },
}

impl FindingKind {
    /// A stable name in snake case, for scripts.
    pub fn name(&self) -> &'static str {
        match self {
            Self::LateRank { .. } => "late_rank",
            Self::Imbalance { .. } => "imbalance",
        }
    }
}

/// The imbalanced regions, the costliest first.
pub(crate) fn imbalances(definitions: &Definitions, profile: &Profile, duration_ns: u64) -> Vec<Finding> {
    let of_kind = |kind| profile.regions.iter().filter(move |row| definitions[row.region].kind == kind);
    let mut communication_ns: BTreeMap<u32, u64> = BTreeMap::new();
    for row in of_kind(RegionKind::Communication).flat_map(|row| &row.ranks) {
        let Some(rank) = row.rank else { continue };
        let sum = communication_ns.entry(rank).or_default();
        *sum = sum.saturating_add(row.times.exclusive_ns / row.locations as u64);
    }
    let all_communication_ns = total(communication_ns.values().copied());

    let finding = |row: &RegionProfile| {
        let spread = row.spread.filter(|spread| spread.imbalance() >= MIN_IMBALANCE)?;
        // Processes that are not peers run different code, and comparing that would say nothing.
        if !definitions.has_peer_ranks && spread.min_ns == 0 {
            return None;
        }
        // A rank's threads run side by side, so their added times overstate the wall time.
        let slowest = row.ranks.iter().find(|rank| rank.rank == Some(spread.max_rank))?;
        let cost_ns = (spread.max_ns - spread.mean_ns) / slowest.locations as u64;
        if (cost_ns as f64) < MIN_SHARE_OF_RUN * duration_ns as f64 {
            return None;
        }
        let own_ns = communication_ns.get(&spread.max_rank).copied().unwrap_or(0);
        let others_ns = (all_communication_ns - own_ns) / (profile.ranks.len() as u64 - 1).max(1);
        let kind = match others_ns.saturating_sub(own_ns) {
            others_wait_ns if others_wait_ns > cost_ns / 2 => {
                FindingKind::LateRank { spread, others_wait_ns }
            }
            _ => FindingKind::Imbalance { spread },
        };
        Some(Finding { kind, rank: Some(spread.max_rank), region: Some(row.region), cost_ns })
    };
    let mut findings: Vec<_> = of_kind(RegionKind::Work).filter_map(finding).collect();
    findings.sort_by_key(|finding| Reverse(finding.cost_ns));
    findings
}
