//! Whether a run got slower, and why. The command and the page both show this.

use proftool_analysis::{Basis, Difference, PathGroup, RunTimes, Shift, TimedPath, lasting_name};
use proftool_trace::RegionKind;
use serde::Serialize;

use crate::output::units;
use crate::questions::places::Places;

/// Runs of one program differ by this much for no reason, however steady each of them is.
pub(crate) const RUN_TO_RUN_NOISE: f64 = 0.02;
/// A place that explains less of the change is not called its cause.
const MIN_CAUSE_SHARE: f64 = 0.2;
/// A rank stands out if its work changed this many times as much as that of the median rank.
const STANDS_OUT: i64 = 2;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Trend {
    Slower,
    Faster,
    Same,
    Unknown,
}

#[derive(Serialize)]
pub(super) struct Cause {
    region: String,
    path: Vec<String>,
    file: Option<String>,
    line: Option<u32>,
    function: Option<String>,
    /// The rank whose times these are, or none for the mean rank.
    rank: Option<u32>,
    base_ns: u64,
    new_ns: u64,
    #[serde(skip)]
    place: String,
}

pub(crate) struct Verdict {
    pub(crate) trend: Trend,
    pub(super) cause: Option<Cause>,
    /// The rank whose work changed most, unless that is noise.
    pub(super) rank: Option<u32>,
    /// In sentences.
    pub(crate) text: String,
}

impl Trend {
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Slower => "Slower than the base",
            Self::Faster => "Faster than the base",
            Self::Same => "As fast as the base",
            Self::Unknown => "No verdict",
        }
    }
}

impl Verdict {
    /// A growth below `least_growth` is no change.
    pub(crate) fn new(difference: &Difference, places: [Places<'_>; 2], least_growth: f64) -> Self {
        if let Some(text) = doubt(difference) {
            return Self { trend: Trend::Unknown, cause: None, rank: None, text };
        }
        let time = difference.time;
        let trend = match time.growth() {
            growth if time.is_noise() || growth.abs() < least_growth => Trend::Same,
            growth if growth > 0.0 => Trend::Slower,
            _ => Trend::Faster,
        };
        let mut sentences = vec![describe_time(difference, trend)];
        sentences.extend(describe_sizes(difference));
        if trend == Trend::Same {
            return Self { trend, cause: None, rank: None, text: sentences.join(" ") };
        }

        let towards = |shift: &Shift| shift.change_ns().saturating_mul(time.change_ns().signum());
        let mut ranks = Vec::from_iter(difference.ranks.iter().filter(|_| difference.is_same_size()));
        ranks.sort_by_key(|row| std::cmp::Reverse(towards(&row.work)));
        let explains = |shift: &Shift| towards(shift) as f64 >= MIN_CAUSE_SHARE * towards(&time) as f64;
        let most = ranks.first().filter(|row| ranks.len() > 1 && explains(&row.work) && !row.work.is_noise());
        let alone =
            most.filter(|row| towards(&row.work) / STANDS_OUT > towards(&ranks[ranks.len() / 2].work));
        let is_alike = are_recorded_alike(places);
        let cause =
            is_alike.then(|| find_cause(difference, places, alone.map(|row| row.rank), &explains)).flatten();
        sentences.push(match &cause {
            Some(Cause { place, base_ns, new_ns, rank, .. }) => {
                let whose = match rank {
                    Some(rank) => format!(" on rank {rank}"),
                    None if difference.runs[1].rank_count > 1 => " on the mean rank".into(),
                    None => String::new(),
                };
                let [base, new] = [*base_ns, *new_ns].map(units::time);
                format!("The largest change is in {place}: from {base} to {new}{whose}.")
            }
            None if !is_alike => "Only one of the runs has call stacks, so no place can be named.".into(),
            None => "No one place explains a fifth of that.".into(),
        });
        sentences.extend(most.map(|row| {
            let [own, usual] = [row, &ranks[ranks.len() / 2]].map(|row| units::change(row.work.change_ns()));
            match alone {
                Some(_) => format!(
                    "Rank {} changed most: {own} of work, against {usual} on the median rank.",
                    row.rank
                ),
                None => format!(
                    "No rank stands out: {own} of work on rank {}, and {usual} on the median rank.",
                    row.rank
                ),
            }
        }));
        Self { trend, cause, rank: most.map(|row| row.rank), text: sentences.join(" ") }
    }
}

/// Recording call stacks moves time from operators and annotations to frames.
pub(super) fn are_recorded_alike(places: [Places<'_>; 2]) -> bool {
    let [base, new] =
        places.map(|run| run.definitions.regions().iter().any(|region| region.kind == RegionKind::Frame));
    base == new
}

fn doubt(difference: &Difference) -> Option<String> {
    let doubts =
        ["base", "new"].into_iter().enumerate().filter_map(|(side, run)| match difference.gaps[side] {
            Some(kind) => Some(format!("The {run} run is cut off or partial (`{kind}`).")),
            None => (difference.time.0[side].ns == 0)
                .then(|| format!("What was read of the {run} run has no length.")),
        });
    let doubts = Vec::from_iter(doubts);
    (!doubts.is_empty())
        .then(|| format!("{} The times say nothing of which run is faster.", doubts.join(" ")))
}

fn describe_time(difference: &Difference, trend: Trend) -> String {
    let (time, growth) = (difference.time, 100.0 * difference.time.growth());
    let noise = match trend {
        Trend::Same if time.change_ns() != 0 => ", which is within the noise",
        _ => "",
    };
    if difference.basis == Basis::Step {
        let [base, new] = time.0.map(|step| match step.count {
            1 => format!("{} (1 step)", units::time(step.ns)),
            count => format!("{} ± {} ({count} steps)", units::time(step.ns), units::time(step.spread_ns)),
        });
        return format!("The median step takes {new}, against {base}: {growth:+.1}%{noise}.");
    }
    let [base, new] = time.0.map(|run| units::time(run.ns));
    let unmarked = if difference.runs.iter().any(|run| run.step.is_some()) {
        " Only one of the runs marks steps."
    } else {
        ""
    };
    format!("Without start-up the run takes {new}, against {base}: {growth:+.1}%{noise}.{unmarked}")
}

fn describe_sizes(difference: &Difference) -> Option<String> {
    let size = |run: &RunTimes| match units::counted(run.rank_count as u64, "rank") {
        ranks if run.worker_count == run.rank_count => ranks,
        ranks => format!("{ranks} with {} threads", run.worker_count),
    };
    let [base, new] = difference.runs.each_ref().map(size);
    (!difference.is_same_size()).then(|| format!("It has {new}, and the base {base}."))
}

/// The user's function, or else the region, that changed most in the direction of the whole. Within that, one call
/// path is named if it has most of the change.
fn find_cause(
    difference: &Difference,
    places: [Places<'_>; 2],
    rank: Option<u32>,
    explains: &dyn Fn(&Shift) -> bool,
) -> Option<Cause> {
    let name = |side: usize, region| lasting_name(&places[side].definitions[region]);
    let users_frame = |side: usize, path: &TimedPath| {
        let source = places[side].source(&path.regions)?;
        (places[side].definitions[source.region].kind == RegionKind::Frame).then_some(source.region)
    };
    let key = |side: usize, path: &TimedPath| {
        let region = users_frame(side, path).or(path.regions.last().copied());
        Some((region.map(|region| name(side, region)), path.is_on_device, path.is_work))
    };
    let groups = difference.group(rank, key);
    let mut candidates = groups.iter().filter(|group| explains(&group.time) && !group.time.is_noise());
    // Communication whose partner is not in the trace grows with any delay elsewhere, so work comes first.
    let work = candidates.clone().find(|group| {
        group.example.1.is_work
            && 2 * group.time.change_ns().unsigned_abs() >= difference.time.change_ns().unsigned_abs()
    });
    let group = work.or(candidates.next())?;

    let whole_path = |side: usize, path: &TimedPath| {
        (key(side, path)? == group.key)
            .then(|| Vec::from_iter(path.regions.iter().map(|&region| name(side, region))))
    };
    let paths = difference.group(rank, whole_path);
    let has_most =
        |path: &&PathGroup<'_, _>| path.time.change_ns() as f64 / group.time.change_ns() as f64 > 0.5;
    let main_path = paths.iter().find(has_most);
    let (side, path) = main_path.map_or(group.example, |path| path.example);
    let frame = users_frame(side, path).filter(|_| main_path.is_none());
    let depth = path
        .regions
        .iter()
        .rposition(|&region| Some(region) == frame)
        .map_or(path.regions.len(), |at| at + 1);
    let (places, regions) = (places[side], &path.regions[..depth]);
    let (source, time) = (places.source(regions), main_path.map_or(group.time, |path| path.time));
    Some(Cause {
        region: places
            .named(regions)
            .map_or(crate::questions::places::OUTSIDE, |region| &places.definitions[region].name)
            .into(),
        path: places.names(regions).into_iter().map(String::from).collect(),
        file: source.map(|source| source.file.into()),
        line: source.map(|source| source.line),
        function: source.map(|source| source.function.into()),
        rank,
        base_ns: time.0[0].ns,
        new_ns: time.0[1].ns,
        place: places.describe(regions),
    })
}
