//! A run's times in a form that compares with those of a run of another length or size.
//!
//! Start-up and waiting are left out. Each time is kept for the whole run and for each step. The threads and streams
//! of a rank run side by side, so a rank's time on a call path is that of the busiest of them.

use std::collections::BTreeMap;
use std::ops::Range;

use proftool_trace::{Definitions, PathId, Region, RegionId, RegionKind, Role, Selection};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::Summary;
use crate::dependencies::{Graph, RankIndex, Track, WaitKind, overlap_ns};
use crate::steps::{StepSpan, Steps, split};
use crate::study::Study;
use crate::sums::{Sums, regions_of};
use crate::workload::Workload;

/// More steps than this are averaged in batches, which bounds the memory for each call path.
const MAX_SAMPLES: usize = 128;
/// The standard deviation of a normal distribution, over its median absolute deviation.
const DEVIATIONS_PER_MAD: f64 = 1.4826;

/// What a time is of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Basis {
    /// All that lies between start-up and shut-down.
    #[default]
    Run,
    /// The median step.
    Step,
}

/// A time that may have been measured several times.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Typical {
    /// The median.
    pub ns: u64,
    /// The standard deviation, estimated so that a few outliers do not count.
    pub spread_ns: u64,
    /// How many measurements there were.
    pub count: usize,
}

/// What [`Comparison`](crate::Comparison) and [`Scaling`](crate::Scaling) need of one run.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RunTimes {
    /// The ranks.
    pub rank_count: usize,
    /// The threads of all teams, with one for each rank that has no team.
    pub worker_count: usize,
    /// The steps of the rank whose median is longest, if the run marks any.
    pub step: Option<Typical>,
    /// The length of each of those.
    pub step_lengths_ns: Vec<u64>,
    pub(crate) run_ns: u64,
    pub(crate) paths: Vec<TimedPath>,
    pub(crate) ranks: Vec<TimedRank>,
    pub(crate) is_whole_trace: bool,
}

/// The time on one call path.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TimedPath {
    /// Outermost first. A kernel follows the calls that launched it, where the trace links them.
    pub regions: Vec<RegionId>,
    /// Whether the time is a stream's.
    pub is_on_device: bool,
    /// Whether it is the program's own work, as against communication.
    pub is_work: bool,
    /// Added over ranks.
    pub(crate) samples: Samples,
    pub(crate) ranks: Vec<(u32, Brief)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct TimedRank {
    pub(crate) number: u32,
    /// Of its busiest stream, or of its busiest thread.
    pub(crate) device_work: Samples,
    pub(crate) host_work: Samples,
    pub(crate) waiting: Samples,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Samples {
    run_ns: u64,
    /// For each step, or the mean step of each batch.
    step_ns: Vec<u64>,
}

/// All that is kept of one rank's samples on one path.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Brief {
    run_ns: u64,
    step_ns: u64,
}

impl Typical {
    pub(crate) fn once(ns: u64) -> Self {
        Self { ns, spread_ns: 0, count: 1 }
    }

    fn of(mut times: Vec<u64>) -> Self {
        fn median(times: &mut [u64]) -> u64 {
            times.sort_unstable();
            times.get(times.len() / 2).map_or(0, |upper| upper.midpoint(times[(times.len() - 1) / 2]))
        }
        let ns = median(&mut times);
        times.iter_mut().for_each(|time| *time = time.abs_diff(ns));
        Self { ns, spread_ns: (DEVIATIONS_PER_MAD * median(&mut times) as f64) as u64, count: times.len() }
    }

    pub(crate) fn shared_among(self, ranks: usize) -> Self {
        let ranks = ranks.max(1) as u64;
        Self { ns: self.ns / ranks, spread_ns: self.spread_ns / ranks, ..self }
    }
}

impl Samples {
    pub(crate) fn on(&self, basis: Basis) -> Typical {
        match basis {
            Basis::Run => Typical::once(self.run_ns),
            Basis::Step => Typical::of(self.step_ns.clone()),
        }
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.combine(other, u64::saturating_add);
    }

    fn combine(&mut self, other: &Self, both: fn(u64, u64) -> u64) {
        self.run_ns = both(self.run_ns, other.run_ns);
        self.step_ns.resize(self.step_ns.len().max(other.step_ns.len()), 0);
        self.step_ns.iter_mut().zip(&other.step_ns).for_each(|(ns, &other)| *ns = both(*ns, other));
    }

    fn brief(&self) -> Brief {
        Brief { run_ns: self.run_ns, step_ns: self.on(Basis::Step).ns }
    }
}

impl Brief {
    pub(crate) fn on(self, basis: Basis) -> u64 {
        if basis == Basis::Run { self.run_ns } else { self.step_ns }
    }
}

/// Says to which samples of one rank a stretch of time belongs.
struct Sampler {
    run: Range<i64>,
    /// Each with the position of its batch as its number.
    steps: Vec<StepSpan>,
    steps_per_batch: usize,
}

impl Sampler {
    /// All ranks use `step_count` steps, so that their samples can be added.
    fn new(run: Range<i64>, steps: &[Range<i64>], step_count: usize) -> Self {
        let steps_per_batch = step_count.div_ceil(MAX_SAMPLES).max(1);
        let in_full_batches = steps.iter().take(step_count - step_count % steps_per_batch).enumerate();
        let steps = in_full_batches.map(|(at, span)| ((at / steps_per_batch) as u64, span.clone()));
        Self { run, steps: steps.collect(), steps_per_batch }
    }

    fn book(&self, samples: &mut Samples, stretch: Range<i64>) {
        samples.run_ns = samples.run_ns.saturating_add(overlap_ns(&stretch, &self.run));
        samples.step_ns.resize(self.steps.len() / self.steps_per_batch, 0);
        for (batch, ns) in split(&self.steps, stretch) {
            samples.step_ns[batch as usize] += ns / self.steps_per_batch as u64;
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    /// On a stream, the path of the launch, or the root if that is not known.
    launch: Option<PathId>,
    path: PathId,
}

type Places = FxHashMap<Place, Samples>;

/// A track's time by place, and its waiting for other ranks.
fn sample_track(graph: &Graph<'_>, track: &Track<'_>, sampler: &Sampler) -> (Places, Samples) {
    let (mut places, mut waiting) = (Places::default(), Samples::default());
    let mut book = |launch, path, stretch: Range<i64>| {
        let facts = graph.facts(path);
        let is_idle =
            (track.facts.is_stream && path == PathId::ROOT) || (track.facts.is_worker && !facts.in_parallel);
        if (facts.is_work || facts.is_communication) && !facts.in_start_up && !is_idle && !stretch.is_empty()
        {
            sampler.book(places.entry(Place { launch, path }).or_default(), stretch);
        }
    };
    let (mut ties, mut waits) = (track.ties.iter(), track.waits.iter());
    let (mut previous, mut launch) = (None, track.facts.is_stream.then_some(PathId::ROOT));
    for index in 0..track.call_count() {
        let call = track.call(index);
        let segment = track.segment(previous.as_ref(), &call);
        if sampler.steps.is_empty() {
            let mut now = segment.time.start.max(sampler.run.start);
            track.for_each_work(&segment, &sampler.run, |path, ns| book(launch, path, advance(&mut now, ns)));
        } else {
            let (mut now, always) = (segment.time.start, i64::MIN..i64::MAX);
            track.for_each_work(&segment, &always, |path, ns| book(launch, path, advance(&mut now, ns)));
        }
        let mut rest = call.enter..call.leave;
        while let Some(wait) = waits.next_if(|wait| wait.call == index) {
            rest.start = wait.end;
            if wait.kind.is_between_ranks() {
                sampler.book(&mut waiting, wait.start..wait.end);
            }
        }
        book(launch, call.path(), rest);
        if track.facts.is_stream && call.path() == PathId::ROOT {
            launch = Some(PathId::ROOT);
        }
        while let Some(tie) = ties.next_if(|tie| tie.call == index) {
            let need = track.facts.is_stream.then(|| graph.need(tie, &call)).flatten();
            if let Some(point) =
                need.filter(|need| need.kind == WaitKind::Launch).map(|need| need.arrival.point)
            {
                launch = Some(graph.track(point.track).call(point.call).path());
            }
        }
        previous = Some(call);
    }
    (places, waiting)
}

fn advance(now: &mut i64, ns: f64) -> Range<i64> {
    let start = std::mem::replace(now, now.saturating_add(ns as i64));
    start..*now
}

fn sample_rank(
    graph: &Graph<'_>,
    workload: &Workload,
    rank: RankIndex,
    sampler: &Sampler,
) -> (TimedRank, Places) {
    let (planned, main_thread) = (&graph.plan.ranks[rank as usize], workload.main_thread(graph, rank));
    let (mut timed, mut busiest) =
        (TimedRank { number: planned.number, ..TimedRank::default() }, Places::default());
    // A thread that only polls takes as long as the run, whatever makes that long.
    let counts = |&index: &usize| graph.tracks[index].facts.has_worked || Some(index) == main_thread;
    for track in planned.tracks.clone().filter(counts).map(|index| &graph.tracks[index]) {
        let ((places, waiting), mut work) = (sample_track(graph, track, sampler), Samples::default());
        for (place, samples) in &places {
            busiest.entry(*place).or_default().combine(samples, u64::max);
            if graph.facts(place.path).is_work {
                work.add(samples);
            }
        }
        let most = if track.facts.is_stream { &mut timed.device_work } else { &mut timed.host_work };
        most.combine(&work, u64::max);
        timed.waiting.combine(&waiting, u64::max);
    }
    (timed, busiest)
}

impl RunTimes {
    pub(crate) fn new(study: &Study<'_>, workload: &Workload, summary: &Summary) -> Self {
        let (graph, windows, all_steps) = (study.graph, &study.windows, Steps::new(study.graph.definitions));
        let is_read = |&rank: &RankIndex| windows.has_rank(rank) && !graph.tracks_of(rank).is_empty();
        let ranks = Vec::from_iter((0..graph.plan.ranks.len() as RankIndex).filter(is_read));
        let window = |rank: RankIndex| windows.of(graph.plan.ranks[rank as usize].tracks.start as u32);
        let selected_steps = |&rank: &RankIndex| {
            let (clock, window) = (&graph.tracks_of(rank)[0].clock, window(rank));
            let steps = all_steps.of(graph.plan.ranks[rank as usize].number).iter();
            let spans = steps.map(|(_, span)| clock.correct(span.start)..clock.correct(span.end));
            Vec::from_iter(
                spans.filter(|span| !span.is_empty() && window.start <= span.start && span.end <= window.end),
            )
        };
        let steps = Vec::from_iter(ranks.iter().map(selected_steps));
        let step_count = steps.iter().map(Vec::len).filter(|&count| count > 0).min().unwrap_or(0);
        let sample = |(&rank, steps): (&RankIndex, &Vec<Range<i64>>)| {
            let (window, ready) = (window(rank), graph.ready_time(rank).unwrap_or(i64::MIN));
            let run = window.start.max(ready)..window.end.min(windows.run.end);
            sample_rank(graph, workload, rank, &Sampler::new(run, steps, step_count))
        };
        let sampled: Vec<_> = ranks.par_iter().zip(&steps).map(sample).collect();

        let mut paths: FxHashMap<Place, TimedPath> = FxHashMap::default();
        for (rank, places) in &sampled {
            for (place, samples) in places {
                let path = paths.entry(*place).or_insert_with(|| TimedPath {
                    regions: place
                        .launch
                        .iter()
                        .chain([&place.path])
                        .flat_map(|&path| graph.regions_of(path))
                        .collect(),
                    is_on_device: place.launch.is_some(),
                    is_work: graph.facts(place.path).is_work,
                    ..TimedPath::default()
                });
                path.samples.add(samples);
                path.ranks.push((rank.number, samples.brief()));
            }
        }
        let mut paths = Vec::from_iter(paths.into_values());
        paths.sort_by(|a, b| (&a.regions, a.is_on_device).cmp(&(&b.regions, b.is_on_device)));
        let team_size = |&rank: &RankIndex| {
            1 + graph.tracks_of(rank).iter().filter(|track| track.facts.is_worker).count()
        };
        let lengths =
            |steps: &Vec<Range<i64>>| steps.iter().map(|span| span.end.abs_diff(span.start)).collect();
        let (step, step_lengths_ns) = longest(steps.iter().map(lengths));
        let times = Self {
            rank_count: ranks.len(),
            worker_count: ranks.iter().map(team_size).sum(),
            step,
            step_lengths_ns,
            run_ns: summary.run_ns,
            paths,
            ranks: sampled.into_iter().map(|(rank, _)| rank).collect(),
            is_whole_trace: *study.selection == Selection::default(),
        };
        if !times.paths.is_empty() {
            return times;
        }
        let mut times = Self::of_tables(summary);
        if let Some(sums) = Sums::new(graph.definitions, study.coverage) {
            times.paths = paths_of_sums(graph.definitions, &sums);
            times.worker_count = sums.0.values().map(|rank| rank.threads.len()).sum();
        }
        times
    }

    /// For an input that has totals and no events, or a summary that was made without its times.
    pub(crate) fn of_tables(summary: &Summary) -> Self {
        let rows = &summary.breakdown.ranks;
        let rank_count = summary.profile.ranks.len().max(rows.len());
        let (step, step_lengths_ns) =
            longest(rows.iter().map(|row| row.steps.values().map(|step| step.span_ns).collect()));
        let samples = |run_ns: u64| Samples {
            run_ns,
            step_ns: Vec::from_iter(step.map(|step| run_ns / step.count as u64)),
        };
        let path = |row: &crate::RegionProfile| TimedPath {
            regions: vec![row.region],
            is_work: true,
            samples: samples(row.total.exclusive_ns),
            ..TimedPath::default()
        };
        let rank = |row: &crate::RankBreakdown| TimedRank {
            number: row.rank,
            host_work: samples(row.total.compute_ns),
            ..TimedRank::default()
        };
        Self {
            rank_count,
            worker_count: rank_count,
            step,
            step_lengths_ns,
            run_ns: summary.run_ns,
            paths: summary.profile.regions.iter().map(path).collect(),
            ranks: rows.iter().map(rank).collect(),
            is_whole_trace: false,
        }
    }

    pub(crate) fn on(&self, basis: Basis) -> Typical {
        self.step.filter(|_| basis == Basis::Step).unwrap_or(Typical::once(self.run_ns))
    }
}

impl Basis {
    /// Steps, if all the runs mark them.
    pub(crate) fn common_to<'a>(mut runs: impl Iterator<Item = &'a RunTimes>) -> Self {
        if runs.all(|run| run.step.is_some()) { Self::Step } else { Self::Run }
    }
}

/// The median step of the rank where that is longest, and all steps of that rank.
fn longest(ranks: impl Iterator<Item = Vec<u64>>) -> (Option<Typical>, Vec<u64>) {
    let medians = ranks.map(|lengths| (Typical::of(lengths.clone()), lengths));
    let longest = medians.filter(|(step, _)| step.ns > 0).max_by_key(|(step, _)| step.ns);
    longest.map(|(step, lengths)| (Some(step), lengths)).unwrap_or_default()
}

/// The call paths of a profile with no events.
fn paths_of_sums(definitions: &Definitions, sums: &Sums) -> Vec<TimedPath> {
    let mut paths = BTreeMap::<PathId, TimedPath>::new();
    for (&rank, load) in &sums.0 {
        let mut busiest = FxHashMap::<(PathId, RegionId), u64>::default();
        for (path, region, ns) in
            load.threads.iter().flat_map(|it| definitions.call_profile.times(it.location))
        {
            let most_ns = busiest.entry((path, region)).or_default();
            *most_ns = ns.max(*most_ns);
        }
        for ((path, region), run_ns) in busiest {
            let Region { kind, role, .. } = definitions[region];
            if kind != RegionKind::Wait && role != Role::StartUp {
                let path = paths.entry(path).or_insert_with(|| TimedPath {
                    regions: regions_of(definitions, path),
                    is_work: kind != RegionKind::Communication,
                    ..TimedPath::default()
                });
                path.samples.add(&Samples { run_ns, ..Samples::default() });
                path.ranks.push((rank, Brief { run_ns, step_ns: 0 }));
            }
        }
    }
    paths.into_values().collect()
}
