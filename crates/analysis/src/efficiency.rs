//! The efficiencies of the POP centre of excellence, for the run between start-up and shut-down.

use proftool_trace::Error;

use crate::dependencies::{Graph, RankIndex};
use crate::replay::{Change, estimate};
use crate::times::total;
use crate::window::Windows;
use crate::workload::Workload;
use crate::{Breakdown, Efficiency};

impl Efficiency {
    /// From each rank's useful time, unless none has any.
    pub(crate) fn new(useful_ns: &[u64], run_ns: u64) -> Option<Self> {
        let most = useful_ns.iter().copied().max().filter(|&ns| ns > 0)? as f64;
        let (mean, run) =
            (total(useful_ns.iter().copied()) as f64 / useful_ns.len() as f64, most.max(run_ns as f64));
        Some(Self {
            load_balance: mean / most,
            communication: most / run,
            parallel: mean / run,
            threads: None,
            transfer: None,
        })
    }

    /// The parallel efficiency of ranks and threads together.
    pub fn hybrid(&self) -> Option<f64> {
        Some(self.parallel * self.threads?)
    }

    /// What is left of the communication efficiency on an ideal network: waiting that the order of the program forces.
    pub fn serialisation(&self) -> Option<f64> {
        Some(self.communication / self.transfer?)
    }
}

/// Puts the efficiencies of the run in place of those of the whole trace.
pub(crate) fn measure(breakdown: &mut Breakdown, graph: &Graph<'_>, windows: &Windows, workload: &Workload) {
    let run_ns = windows.run_ns(graph);
    // The vendor's table has lengths but no times, so it can be longer than the run.
    let longest_ns = breakdown.devices.iter().map(|row| row.total.span_ns).max().unwrap_or(0);
    let device_run_ns =
        if graph.definitions.reported_times.is_empty() { run_ns } else { run_ns.max(longest_ns) };
    let of_devices = Vec::from_iter(breakdown.devices.iter().map(|row| row.total.compute_ns));
    breakdown.device_efficiency = Efficiency::new(&of_devices, device_run_ns).map(|all| all.parallel);
    if breakdown.is_of_devices {
        let of_ranks = Vec::from_iter(breakdown.ranks.iter().map(|row| row.total.compute_ns));
        breakdown.efficiency = Efficiency::new(&of_ranks, device_run_ns);
    } else {
        let ranks = || (0..graph.plan.ranks.len() as RankIndex).filter(|&rank| windows.has_rank(rank));
        let outside_communication =
            Vec::from_iter(ranks().filter_map(|rank| outside_communication_ns(graph, workload, rank)));
        breakdown.efficiency = Efficiency::new(&outside_communication, run_ns).map(|efficiency| Efficiency {
            threads: thread_efficiency(graph, workload, ranks()),
            ..efficiency
        });
    }
}

/// Splits the communication efficiency, by a replay on an ideal network.
pub(crate) fn with_transfer(
    efficiency: Option<Efficiency>,
    graph: &Graph<'_>,
    windows: &Windows,
    workload: &Workload,
) -> Result<Option<Efficiency>, Error> {
    let is_matched = graph.matched_messages() + graph.meetings.count(graph, |series| !series.is_team) > 0;
    let Some(whole) = efficiency.filter(|_| is_matched && windows.is_everything && !graph.is_disordered)
    else {
        return Ok(efficiency);
    };
    let mut ideal = Change::default();
    ideal.remove_transfers(graph, workload);
    let transfer = 1.0 - estimate(graph, &ideal)?.gain_ns as f64 / windows.run_ns(graph).max(1) as f64;
    Ok(Some(Efficiency { transfer: Some(transfer.min(1.0).max(whole.communication)), ..whole }))
}

/// Where helper threads communicate, as gloo's do, the main thread's share is the time that it waits for them.
fn outside_communication_ns(graph: &Graph<'_>, workload: &Workload, rank: RankIndex) -> Option<u64> {
    let main = &workload.tracks[workload.main_thread(graph, rank)?];
    let in_calls_ns = main.time_ns(graph, |path| path.is_communication || path.in_start_up);
    let helpers = &workload.tracks[graph.plan.ranks[rank as usize].tracks.clone()];
    let of_all_ns = total(helpers.iter().map(|track| {
        track.waited_for_ranks_ns.saturating_add(track.time_ns(graph, |path| path.is_communication))
    }));
    let communication_ns =
        total([in_calls_ns, main.waited_for_ranks_ns, main.waited_for_threads_ns.min(of_all_ns)]);
    Some(main.span_ns.saturating_sub(communication_ns))
}

/// The share of their rank's time outside communication in which the threads of its teams work.
fn thread_efficiency(
    graph: &Graph<'_>,
    workload: &Workload,
    ranks: impl Iterator<Item = RankIndex>,
) -> Option<f64> {
    let (mut useful_ns, mut available_ns) = (0.0, 0.0);
    for rank in ranks {
        let is_in_team =
            |&track: &usize| graph.tracks[track].facts.is_master || graph.tracks[track].facts.is_worker;
        let team = Vec::from_iter(graph.plan.ranks[rank as usize].tracks.clone().filter(is_in_team));
        if team.len() > 1 {
            useful_ns +=
                total(team.iter().map(|&track| workload.tracks[track].time_ns(graph, |path| path.is_work)))
                    as f64;
            available_ns += team.len() as f64 * outside_communication_ns(graph, workload, rank)? as f64;
        }
    }
    (available_ns > 0.0).then(|| (useful_ns / available_ns).min(1.0))
}
