//! The overviews of a run: what is in it, and what is wrong with it.

use proftool_trace::{Error, Outcome, Region, RegionKind, Selection, Source, Spill, run};

use crate::breakdown::Survey;
use crate::counters::{CounterPass, CounterSums};
use crate::critical_path::{ForkPass, walk};
use crate::findings::{Evidence, is_start_up};
use crate::flat::FlatPass;
use crate::times::total;
use crate::traffic::TrafficPass;
use crate::waits::run_with_waits;
use crate::{Breakdown, Finding, Profile, Segment, Traffic, Wait, Waits};

/// What a run did, and what is wrong with it.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The costliest first.
    pub findings: Vec<Finding>,
    /// From the first event of any thread or stream to the last, with clocks brought into line.
    pub duration_ns: u64,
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
}

/// When locations wait, and where the critical path runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timeline {
    /// By location and end: waiting for ranks, threads, launches, other streams and devices.
    pub waits: Vec<Wait>,
    /// From the start of the run to its end.
    pub critical_path: Vec<Segment>,
    pub(crate) latency_ns: u64,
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
    summarise(source, selection, spill, false, progress)
}

/// Like [`summary`], with the timeline too. Every wait is kept in memory, in 32 bytes.
pub fn summary_with_timeline(
    source: &dyn Source,
    selection: &Selection,
    spill: &Spill,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<Summary>, Error> {
    summarise(source, selection, spill, true, progress)
}

fn summarise(
    source: &dyn Source,
    selection: &Selection,
    spill: &Spill,
    has_timeline: bool,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<Summary>, Error> {
    let definitions = source.definitions();
    let survey = Survey::new(definitions, spill);
    let forks = has_timeline.then(|| ForkPass::new(definitions));
    let passes = ((FlatPass(definitions), TrafficPass), (survey.pass(has_timeline), forks));
    let mut outcome = run_with_waits(source, selection, passes, spill, has_timeline, progress)?;
    let Outcome { output, coverage, problems, .. } = &mut outcome;
    let (((rows, traffic), (surveyed, forks)), waits, mut log) = std::mem::take(output);

    let breakdown =
        survey.finish(surveyed, selection, coverage, problems, has_timeline.then_some(&mut log))?;
    let profile = Profile::new(definitions, rows, &CounterSums::default());
    let communication = |is_included: fn(&Region) -> bool| {
        let rows = profile.regions.iter().map(|row| (&definitions[row.region], row.total.exclusive_ns));
        total(
            rows.filter(|(region, _)| region.kind == RegionKind::Communication && is_included(region))
                .map(|row| row.1),
        )
    };
    let (communication_ns, start_up_ns) = (communication(|_| true), communication(is_start_up));
    let mut summary =
        Summary { profile, breakdown, waits, communication_ns, start_up_ns, traffic, ..Summary::default() };
    let spans = summary.waits.spans(definitions, coverage);
    let whole = spans.values().copied().reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    let traced_ns = whole.map_or(coverage.duration_ns(), |(first, last)| last.abs_diff(first));
    // The vendor's table has lengths, but no times.
    summary.duration_ns =
        summary.breakdown.ranks.iter().map(|row| row.total.span_ns).fold(traced_ns, u64::max);
    summary.findings = Evidence { definitions, selection, summary: &summary, problems, spans }.findings();
    if has_timeline {
        log.extend(forks);
        log.sort_by_key(|wait| (wait.location, wait.end_ns));
        let (critical_path, latency_ns) = walk(definitions, coverage, &summary.waits, &log);
        summary.timeline = Timeline { waits: log, critical_path, latency_ns };
    }
    Ok(outcome.map(|_, _| summary))
}

/// Reads and matches all that a trace holds, for its problems alone. The arguments are as for [`summary`].
pub fn check(
    source: &dyn Source,
    selection: &Selection,
    spill: &Spill,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<()>, Error> {
    let counters = CounterPass::new(source.definitions());
    Ok(run_with_waits(source, selection, counters, spill, false, progress)?.map(|_, _| ()))
}

/// Reads a trace for its coverage and problems alone. `progress` is as for [`run`].
pub fn coverage(
    source: &dyn Source,
    selection: &Selection,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<()>, Error> {
    Ok(run(source, selection, &None::<TrafficPass>, progress)?.map(|_, _| ()))
}
