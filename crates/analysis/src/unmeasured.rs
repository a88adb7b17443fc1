//! The waiting that an input cannot show.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use proftool_trace::{RegionId, RegionKind, Role};

use crate::dependencies::{Graph, WaitKind};
use crate::devices::DeviceLoad;
use crate::times::total;
use crate::window::Windows;
use crate::workload::Workload;

/// Calls that only ask for a rank's number or a time have no partner either, but take less than this share.
const MIN_SHARE: f64 = 0.01;
/// Idle time of no known cause is said from the share of the run at which a known cause is a finding.
const MIN_IDLE_SHARE: f64 = 0.1;

/// A kind of waiting that may be in the run, but of which the input says too little.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unmeasured {
    /// For other ranks: there is communication, but no operation has all its ends in the input.
    Ranks,
    /// In calls that name no partner, as polling and one-sided calls do, or whose records the tracer leaves out.
    #[non_exhaustive]
    Calls {
        /// The one that takes longest.
        region: RegionId,
        /// The time in all of them, added over the ranks.
        time_ns: u64,
    },
    /// In calls that wait for other threads or for tasks, with no record of which.
    #[non_exhaustive]
    Threads {
        /// The one that takes longest.
        region: RegionId,
        /// The time in all of them, added over the threads.
        time_ns: u64,
    },
    /// Of devices for their hosts: there are kernels, but no launches.
    Launches,
    /// Of devices that show no work long after it was launched.
    #[non_exhaustive]
    Device {
        /// The least such time of any.
        time_ns: u64,
    },
}

impl Unmeasured {
    /// A stable name in snake case, for scripts.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Ranks => "waiting_for_ranks",
            Self::Calls { .. } => "waiting_in_calls",
            Self::Threads { .. } => "waiting_for_threads",
            Self::Launches => "waiting_for_host",
            Self::Device { .. } => "waiting_on_device",
        }
    }
}

pub(crate) fn unmeasured(
    graph: &Graph<'_>,
    windows: &Windows,
    workload: &Workload,
    devices: &[DeviceLoad],
) -> Vec<Unmeasured> {
    let definitions = graph.definitions;
    let loads =
        || graph.tracks.iter().zip(&workload.tracks).filter(|(track, _)| windows.has_rank(track.rank));
    let least_ns = MIN_SHARE * windows.run_ns(graph) as f64 * graph.plan.ranks.len() as f64;
    let longest = |kind: RegionKind| {
        let mut by_region: BTreeMap<RegionId, u64> = BTreeMap::new();
        for (path, time) in
            loads().flat_map(|(_, load)| &load.paths).filter(|(path, _)| !graph.facts(*path).in_start_up)
        {
            let is_blind = |&region: &RegionId| {
                definitions[region].kind == kind
                    && !matches!(definitions[region].role, Role::DeviceWait | Role::Idle)
            };
            if let Some(sum) =
                graph.paths.region(*path).filter(is_blind).map(|region| by_region.entry(region).or_default())
            {
                *sum = sum.saturating_add(time.unmatched_ns);
            }
        }
        let time_ns = total(by_region.values().copied());
        let (region, _) = by_region.into_iter().min_by_key(|&(_, ns)| Reverse(ns))?;
        (time_ns > 0 && time_ns as f64 >= least_ns).then_some((region, time_ns))
    };
    let is_matched = graph.matched_messages() + graph.meetings.count(graph, |series| !series.is_team) > 0;
    let communicates = loads()
        .any(|(_, load)| load.time_ns(graph, |path| path.is_communication && !path.in_start_up) > 0)
        || definitions.reported_times.iter().any(|row| row.communication_ns > 0);
    let streams = || loads().map(|(track, _)| track).filter(|track| track.facts.is_stream);
    let has_launches = streams().any(|track| {
        track.waits.iter().any(|wait| wait.kind == WaitKind::Launch) || track.facts.has_launches
    });

    let between_ranks = match is_matched {
        true => {
            longest(RegionKind::Communication).map(|(region, time_ns)| Unmeasured::Calls { region, time_ns })
        }
        false => (communicates
            || (definitions.has_peer_ranks && graph.plan.ranks.len() > 1 && !graph.plan.has_shut_down()))
        .then_some(Unmeasured::Ranks),
    };
    let between_threads =
        longest(RegionKind::Wait).map(|(region, time_ns)| Unmeasured::Threads { region, time_ns });
    let for_host = (streams().next().is_some() && !has_launches).then_some(Unmeasured::Launches);
    let on_device = devices.iter().map(|device| device.unexplained_ns).min();
    let on_device = on_device
        .filter(|&ns| ns as f64 > MIN_IDLE_SHARE * windows.run_ns(graph) as f64)
        .map(|time_ns| Unmeasured::Device { time_ns });
    [between_ranks, between_threads, for_host, on_device].into_iter().flatten().collect()
}
