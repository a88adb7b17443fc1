//! Compute, communication or idle: what each rank's time goes to.

mod device;
mod host;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use proftool_trace::{
    Coverage, Definitions, Error, LocationKind, Outcome, Pass, ProblemKind, Problems, RegionKind, Role,
    Selection, Source, Spill,
};

use crate::efficiency;
use crate::steps::{StepSpan, Steps, split};
use crate::study::study;
use crate::workload::Workload;
use device::DevicePass;
use host::HostPass;

const UNCUT_TABLE: ProblemKind = ProblemKind::minor(
    "uncut_table",
    "the input gives figures without times, and they count whole although a stretch of time is selected",
    "select steps instead",
);

/// What the ranks' time goes to.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Breakdown {
    /// Whether the figures are of the accelerators, rather than of each rank's host.
    pub is_of_devices: bool,
    /// In order. A rank with several devices has the figures of the busiest.
    pub ranks: Vec<RankBreakdown>,
    /// In order. A run whose hosts pass the messages has these beside the figures of its hosts.
    pub devices: Vec<DeviceBreakdown>,
    /// The POP metrics, if any rank computes.
    pub efficiency: Option<Efficiency>,
    /// The share of the run in which the mean device computes, if any does.
    pub device_efficiency: Option<f64>,
}

/// What one rank's time goes to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RankBreakdown {
    /// The world rank.
    pub rank: u32,
    /// From its first activity to its last.
    pub total: Activity,
    /// The parts of that in each training step.
    pub steps: BTreeMap<u64, Activity>,
}

/// What one device's time goes to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceBreakdown {
    /// The rank that uses it.
    pub rank: u32,
    /// Its number on its host, if the input says.
    pub device: Option<u32>,
    /// From the first activity of any device of that rank to the last.
    pub total: Activity,
}

/// A stretch of time, divided so that span = compute + communication - overlap + memory + idle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Activity {
    /// Its length.
    pub span_ns: u64,
    /// With a compute kernel running; on a host, outside communication.
    pub compute_ns: u64,
    /// With a communication kernel running; on a host, in communication calls.
    pub communication_ns: u64,
    /// With both running.
    pub overlap_ns: u64,
    /// With nothing but copies or fills running.
    pub memory_ns: u64,
    /// With nothing running.
    pub idle_ns: u64,
    /// The idle time before work whose launch call began only after the device ran dry.
    pub host_wait_ns: u64,
    /// The idle time before work that had been launched already.
    pub between_kernels_ns: u64,
}

/// The efficiencies that the POP centre of excellence defines, each from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Efficiency {
    /// The mean compute time of a rank, over the most of any.
    pub load_balance: f64,
    /// The most compute time of any rank, over the time of the run.
    pub communication: f64,
    /// Their product.
    pub parallel: f64,
    /// Where ranks have teams of threads: the share of a rank's time outside communication in which a thread works.
    pub threads: Option<f64>,
    /// The time of the run on an ideal network, over its real time. It takes a replay, so only a whole, matched run has it.
    pub transfer: Option<f64>,
}

impl Activity {
    /// The communication that no compute hides.
    pub fn exposed_communication_ns(&self) -> u64 {
        self.communication_ns.saturating_sub(self.overlap_ns)
    }
}

impl RankBreakdown {
    /// Calls `add` with the length of `stretch` on the total, and with its part in each step on that step.
    #[inline]
    fn book(&mut self, steps: &[StepSpan], stretch: Range<i64>, add: impl Fn(&mut Activity, u64)) {
        add(&mut self.total, stretch.end.abs_diff(stretch.start));
        for (number, ns) in split(steps, stretch) {
            add(self.steps.entry(number).or_default(), ns);
        }
    }
}

/// Divides each rank's time. Kernels that do not fit in the memory of `spill` go to disk.
///
/// `progress` is as for [`run`](proftool_trace::run).
pub fn breakdown(
    source: &dyn Source,
    selection: &Selection,
    spill: &Spill,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<Breakdown>, Error> {
    let survey = Survey::new(source.definitions(), spill);
    study(source, selection, survey.pass(), spill, progress, |surveyed, study| {
        if let Some(sums) = crate::sums::Sums::new(source.definitions(), study.coverage) {
            return Ok(sums.breakdown());
        }
        let mut breakdown = survey.finish(surveyed, study.selection, study.coverage, study.problems)?;
        let (graph, windows) = (study.graph, &study.windows);
        let workload = Workload::new(graph, windows);
        efficiency::measure(&mut breakdown, graph, windows, &workload);
        breakdown.efficiency = efficiency::with_transfer(breakdown.efficiency, graph, windows, &workload)?;
        Ok(breakdown)
    })
}

/// A breakdown in two halves, so that its pass can share a read with others.
pub(crate) struct Survey<'a> {
    definitions: &'a Definitions,
    steps: Steps,
    spill: &'a Spill,
    is_of_devices: bool,
}

type Passes<'a> = (Option<DevicePass<'a>>, Option<HostPass<'a>>);

impl<'a> Survey<'a> {
    pub(crate) fn new(definitions: &'a Definitions, spill: &'a Spill) -> Self {
        let has_devices = has_streams(definitions) || !definitions.reported_times.is_empty();
        Self {
            definitions,
            steps: Steps::new(definitions),
            spill,
            is_of_devices: has_devices && !passes_messages(definitions),
        }
    }

    pub(crate) fn pass(&self) -> Passes<'_> {
        (
            has_streams(self.definitions)
                .then_some(DevicePass { definitions: self.definitions, spill: self.spill }),
            (!self.is_of_devices).then(|| HostPass::new(self.definitions, &self.steps, self.spill)),
        )
    }

    pub(crate) fn finish(
        &self,
        (devices, hosts): <Passes<'_> as Pass>::Output,
        selection: &Selection,
        coverage: &Coverage,
        problems: &mut Problems,
    ) -> Result<Breakdown, Error> {
        let swept = device::sweep_ranks(self.definitions, devices, &self.steps, self.spill)?;
        let mut devices = Vec::from_iter(swept.iter().flat_map(|rank| rank.devices.iter().cloned()));
        let (ranks, run_ns) = if self.is_of_devices {
            let ranks =
                self.with_reported(swept.into_iter().map(|rank| rank.busiest).collect(), selection, problems);
            // The vendor's figures are of a rank's only device.
            let reported = BTreeSet::from_iter(self.definitions.reported_times.iter().map(|row| row.rank));
            devices.retain(|device| !reported.contains(&device.rank));
            let of_vendor = ranks.iter().filter(|row| reported.contains(&row.rank));
            devices.extend(of_vendor.map(|row| DeviceBreakdown {
                rank: row.rank,
                device: None,
                total: row.total,
            }));
            devices.sort_by_key(|row| (row.rank, row.device));
            let longest = ranks.iter().map(|rank| rank.total.span_ns).max();
            (ranks, longest.unwrap_or(0))
        } else {
            (host::ranks(hosts, &self.steps, coverage, self.spill)?, coverage.duration_ns())
        };
        let efficiency =
            Efficiency::new(&Vec::from_iter(ranks.iter().map(|rank| rank.total.compute_ns)), run_ns);
        Ok(Breakdown {
            is_of_devices: self.is_of_devices,
            ranks,
            devices,
            efficiency,
            device_efficiency: None,
        })
    }

    /// Puts the vendor's figures in place of a timeline that is missing or partial.
    fn with_reported(
        &self,
        measured: Vec<RankBreakdown>,
        selection: &Selection,
        problems: &mut Problems,
    ) -> Vec<RankBreakdown> {
        let mut reported: BTreeMap<u32, RankBreakdown> = BTreeMap::new();
        for row in self.definitions.reported_times.iter().filter(|row| selection.includes(row.rank, row.step))
        {
            let rank =
                reported.entry(row.rank).or_insert(RankBreakdown { rank: row.rank, ..Default::default() });
            let busy_ns = row.compute_ns.saturating_add(row.communication_ns).saturating_sub(row.overlap_ns);
            let step = row.step.map(|step| rank.steps.entry(step).or_default());
            for activity in step.into_iter().chain([&mut rank.total]) {
                for (sum, ns) in [
                    (&mut activity.span_ns, busy_ns.saturating_add(row.idle_ns)),
                    (&mut activity.compute_ns, row.compute_ns),
                    (&mut activity.communication_ns, row.communication_ns),
                    (&mut activity.overlap_ns, row.overlap_ns),
                    (&mut activity.idle_ns, row.idle_ns),
                ] {
                    *sum = sum.saturating_add(ns);
                }
            }
        }
        reported
            .keys()
            .for_each(|rank| note_uncut(selection, problems, || format!("the times of rank {rank}")));
        for rank in measured {
            reported.entry(rank.rank).or_insert(rank);
        }
        reported.into_values().collect()
    }
}

/// Says that a table without times was used, if the selection is of a stretch of time.
pub(crate) fn note_uncut(selection: &Selection, problems: &mut Problems, table: impl FnOnce() -> String) {
    if selection.start_ns.is_some() || selection.end_ns.is_some() {
        problems.add(UNCUT_TABLE, table);
    }
}

/// Whether the hosts communicate through MPI or the like, and not through their devices.
pub(crate) fn passes_messages(definitions: &Definitions) -> bool {
    definitions.regions().iter().any(|region| {
        region.kind == RegionKind::Communication
            && matches!(region.role, Role::MessagePassing | Role::StartUp | Role::Probe)
    })
}

fn has_streams(definitions: &Definitions) -> bool {
    definitions.locations().iter().any(|location| location.kind == LocationKind::Stream)
}
