//! The overviews of a run: what is in it, and what is wrong with it.

use proftool_trace::{Error, Outcome, Region, RegionKind, Role, Selection, Source, Spill, run};

use crate::breakdown::Survey;
use crate::counters::{CounterPass, CounterSums};
use crate::findings::{self, Evidence};
use crate::flat::FlatPass;
use crate::hangs;
use crate::study::study;
use crate::sums::Sums;
use crate::times::total;
use crate::traffic::TrafficPass;
use crate::workload::Workload;
use crate::{Breakdown, Finding, Profile, Segment, Traffic, Wait, Waits, causes, critical_path, efficiency};

/// What a run did, and what is wrong with it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// A hang or a mismatch first, and then the costliest.
    pub findings: Vec<Finding>,
    /// Only a log of calls has it, as a trace shows late ranks by their waits.
    pub always_last: Option<crate::AlwaysLast>,
    /// From the first event of any thread or stream to the last, with clocks brought into line.
    pub duration_ns: u64,
    /// The part of that between start-up and shut-down. Shares and thresholds are of this.
    pub run_ns: u64,
    /// The waiting for other ranks within the run, added over the selected ranks.
    pub waiting_ns: u64,
    /// The ranks that wait by design, as they only serve the others.
    pub servers: Vec<u32>,
    /// The flat profile, without counters.
    pub profile: Profile,
    /// What each rank's time goes to.
    pub breakdown: Breakdown,
    /// Who waits for whom.
    pub waits: Waits,
    /// The exclusive time in communication, added over all locations.
    pub communication_ns: u64,
    /// The part of that in `MPI_Init`, which says nothing about the program.
    pub start_up_ns: u64,
    /// The point-to-point messages.
    pub traffic: Traffic,
    /// Only [`summary_with_timeline`] fills it.
    pub timeline: Timeline,
    /// Only [`summary_with_timeline`] and [`summary_to_compare`] fill it. Without it, runs are compared by their totals.
    pub times: Option<crate::RunTimes>,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Findings,
    Comparison,
    Page,
}

/// When locations wait, and where the critical path runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timeline {
    /// By location and end: waiting for ranks, threads, launches, other streams and devices.
    pub waits: Vec<Wait>,
    /// From the start of the run to its end.
    pub critical_path: Vec<Segment>,
    /// For each rank, the longest stretch in which its whole device waits for a launch.
    pub longest_gaps: Vec<Wait>,
    /// The end of start-up and the beginning of shut-down, with clocks in line.
    pub run: [i64; 2],
}

/// Summarises a trace, in one read if the selection is everything.
///
/// What does not fit in the memory of `spill` goes to disk. `progress` is as for [`run`].
pub fn summary(
    source: &dyn Source,
    selection: &Selection,
    spill: &Spill,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<Summary>, Error> {
    summarise(source, selection, spill, Purpose::Findings, progress)
}

/// Like [`summary`], with the times that a comparison needs in place of the findings.
pub fn summary_to_compare(
    source: &dyn Source,
    selection: &Selection,
    spill: &Spill,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<Summary>, Error> {
    summarise(source, selection, spill, Purpose::Comparison, progress)
}

/// Like [`summary`], with the timeline too. Every wait is kept in memory, in 32 bytes.
pub fn summary_with_timeline(
    source: &dyn Source,
    selection: &Selection,
    spill: &Spill,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<Summary>, Error> {
    summarise(source, selection, spill, Purpose::Page, progress)
}

fn summarise(
    source: &dyn Source,
    selection: &Selection,
    spill: &Spill,
    purpose: Purpose,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<Summary>, Error> {
    let definitions = source.definitions();
    if !definitions.call_log.is_empty() {
        return summarise_log(source, selection, progress);
    }
    let survey = Survey::new(definitions, spill);
    let passes = ((FlatPass(definitions), TrafficPass), survey.pass());
    study(source, selection, passes, spill, progress, |((rows, traffic), surveyed), study| {
        let (graph, windows) = (study.graph, &study.windows);
        let mut breakdown = survey.finish(surveyed, study.selection, study.coverage, study.problems)?;
        let workload = Workload::new(graph, windows);
        efficiency::measure(&mut breakdown, graph, windows, &workload);
        // The causes take one thread, so the other work runs beside them.
        let (blame, (devices, profile, efficiency)) = rayon::join(
            || causes::analyse(graph, windows, &workload),
            || {
                (
                    crate::devices::analyse(graph, windows, &workload),
                    Profile::new(definitions, rows, &CounterSums::default()),
                    efficiency::with_transfer(breakdown.efficiency, graph, windows, &workload),
                )
            },
        );
        let blame = blame?;
        breakdown.efficiency = efficiency?;

        let communication = |is_included: fn(&Region) -> bool| {
            let rows = profile.regions.iter().map(|row| (&definitions[row.region], row.total.exclusive_ns));
            total(
                rows.filter(|(region, _)| region.kind == RegionKind::Communication && is_included(region))
                    .map(|row| row.1),
            )
        };
        // The vendor's table has lengths, but no times.
        let reported = breakdown.ranks.iter().filter(|_| !definitions.reported_times.is_empty());
        let reported_ns = reported.map(|row| row.total.span_ns).max().unwrap_or(0);
        let duration_ns = study.duration_ns().max(reported_ns);
        let ranks = || (0..).zip(&graph.plan.ranks).filter(|&(index, _)| windows.has_rank(index));
        let mut summary = Summary {
            waiting_ns: total(ranks().map(|(index, _)| workload.rank(index).waited_ns)),
            servers: ranks()
                .filter(|&(index, _)| workload.rank(index).is_server)
                .map(|(_, rank)| rank.number)
                .collect(),
            findings: Vec::new(),
            always_last: None,
            duration_ns,
            run_ns: Some(study.run_ns().max(reported_ns)).filter(|&ns| ns > 0).unwrap_or(duration_ns),
            communication_ns: communication(|_| true),
            start_up_ns: communication(|region| region.role == Role::StartUp),
            profile,
            breakdown,
            waits: Waits::new(graph, windows, &workload, &blame, &devices),
            traffic,
            timeline: Timeline::default(),
            times: None,
        };
        let sums = Sums::new(definitions, study.coverage);
        if let Some(sums) = &sums {
            (summary.breakdown, summary.waits) = (sums.breakdown(), sums.waits(definitions));
            summary.run_ns = sums.run_ns();
            summary.waiting_ns = total(summary.waits.ranks.iter().map(|row| row.times.for_ranks_ns()));
        }
        if purpose != Purpose::Findings {
            summary.times = Some(crate::RunTimes::new(&study, &workload, &summary));
        }
        if purpose == Purpose::Comparison {
            return Ok(summary);
        }
        let (selection, problems) = (study.selection, &*study.problems);
        let evidence = Evidence {
            definitions,
            selection,
            summary: &summary,
            problems,
            graph,
            windows,
            workload: &workload,
            blame: &blame,
            devices: &devices,
            sums: sums.as_ref(),
        };
        let hangs = hangs::of_trace(source, selection, study.coverage, problems)?.findings;
        summary.findings = hangs.into_iter().chain(findings::find(&evidence)?).collect();
        if purpose == Purpose::Page {
            let waits = graph.tracks.iter().map(|track| track.waits.len()).sum();
            spill.count_table(waits, "waits", size_of::<Wait>() as u64)?;
            summary.timeline = Timeline {
                waits: critical_path::list_waits(&study),
                critical_path: critical_path::walk(&study).0,
                longest_gaps: devices.iter().filter_map(|device| device.longest_gap).collect(),
                run: [windows.run.start, windows.run.end],
            };
        }
        Ok(summary)
    })
}

/// A log of calls has no lengths, and so no waits to measure.
fn summarise_log(
    source: &dyn Source,
    selection: &Selection,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<Summary>, Error> {
    let definitions = source.definitions();
    let outcome = run(source, selection, &(FlatPass(definitions), TrafficPass), progress)?;
    let hangs::Verdict { mut findings, always_last } = hangs::of_log(definitions);
    findings.extend(findings::damage(&outcome.problems));
    Ok(outcome.map(|(rows, traffic), coverage| Summary {
        findings,
        always_last,
        duration_ns: coverage.duration_ns(),
        run_ns: coverage.duration_ns(),
        profile: Profile::new(definitions, rows, &CounterSums::default()),
        traffic,
        ..Summary::default()
    }))
}

/// Reads and matches all that a trace holds, for its problems alone. The arguments are as for [`summary`].
pub fn check(
    source: &dyn Source,
    selection: &Selection,
    spill: &Spill,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<()>, Error> {
    let definitions = source.definitions();
    if !definitions.call_log.is_empty() {
        let mut outcome = coverage(source, selection, progress)?;
        hangs::of_log(definitions).add_to(definitions, &mut outcome.problems);
        return Ok(outcome);
    }
    study(source, selection, CounterPass::new(definitions), spill, progress, |_, study| {
        hangs::of_trace(source, selection, study.coverage, study.problems)?
            .add_to(definitions, study.problems);
        Ok(())
    })
}

/// Reads a trace for its coverage and problems alone. `progress` is as for [`run`].
pub fn coverage(
    source: &dyn Source,
    selection: &Selection,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<()>, Error> {
    Ok(run(source, selection, &None::<TrafficPass>, progress)?.map(|_, _| ()))
}
