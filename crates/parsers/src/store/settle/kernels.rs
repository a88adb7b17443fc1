//! Finds the kernels that communicate although their names do not say so: by their operators, and by their times.

use std::collections::BTreeMap;

use proftool_trace::{CollectiveKind, Error, LocationKind, Problems, RegionKind};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::timing::{MIN_ROUNDS, Stay, TOGETHER_NS, nearest_end};
use super::{LaneId, for_each_span, lanes_where, launch_of};
use crate::meaning::{Verdict, verdict};
use crate::problems::kinds;
use crate::store::Part;
use crate::store::layout::NAME_SHOWN;

kinds! {
    SUSPECT_KERNEL = minor(
        "suspect_kernel",
        "kernels end together on several ranks while their lengths differ, as collectives do; they count as \
         communication, and no rank is blamed for them",
        "to see who is late, if they are collectives, name them as communication"
    );
}

/// The runs of each kernel that are compared between ranks.
const SAMPLED_RUNS: usize = 64;
/// Lengths differ tellingly if they do so by this many times the distance between the ends.
const TELLING_FACTOR: u64 = 10;
/// For each run that ends apart from the other rank's, there must be so many telling ones.
const TELLING_PER_APART: usize = 4;

/// What one stream shows of one kernel.
#[derive(Clone, Default)]
struct Runs {
    /// Those with a launch of their own. The kernels of a graph share one, and have no operator.
    launched: usize,
    sample: Vec<Stay>,
}

/// A kernel that was launched inside a call that asks for a collective.
struct Requested {
    call: i64,
    region: usize,
    kind: CollectiveKind,
    length_ns: u64,
}

struct Stream<'a> {
    part: &'a Part,
    rank: Option<u32>,
    /// By region.
    runs: Vec<Runs>,
    requested: Vec<Requested>,
}

/// Makes such kernels communication, and gives those among them that are known to be collectives.
pub(super) fn find_communication(
    parts: &mut [Part],
    compares_ranks: bool,
    problems: &mut Problems,
) -> Result<FxHashMap<String, CollectiveKind>, Error> {
    if !compares_ranks && parts.iter().all(|part| part.requests.is_empty()) {
        return Ok(FxHashMap::default());
    }
    let firsts = parts.iter().filter_map(|part| {
        Some(part.lanes.iter().filter_map(|lane| lane.first).min()?.saturating_add(part.offset_ns))
    });
    let all_capture_from = firsts.max().unwrap_or(i64::MIN);
    let lanes = lanes_where(parts, |lane| lane.location.kind == LocationKind::Stream);
    let streams = lanes.into_par_iter().map(|id| Stream::read(parts, id, all_capture_from));
    let streams = streams.collect::<Result<Vec<_>, _>>()?;

    let by_operator = by_operator(&streams);
    let mut suspects = if compares_ranks { by_timing(&streams) } else { BTreeMap::new() };
    suspects.retain(|name, _| !by_operator.contains_key(name));
    for (name, [first, second]) in &suspects {
        let shown = String::from_iter(name.chars().take(NAME_SHOWN));
        problems.add(SUSPECT_KERNEL, || format!("`{shown}`, as on ranks {first} and {second}"));
    }
    for region in parts.iter_mut().flat_map(|part| &mut part.regions) {
        if by_operator.contains_key(&region.name) || suspects.contains_key(&region.name) {
            region.kind = RegionKind::Communication;
        }
    }
    Ok(by_operator)
}

impl<'a> Stream<'a> {
    fn read(parts: &'a [Part], id: LaneId, sampled_from: i64) -> Result<Self, Error> {
        let (part, lane) = (&parts[id.part], &parts[id.part].lanes[id.lane]);
        let rank = lane.location.rank;
        let (mut all_runs, mut requested, mut last_launch) = (Vec::new(), Vec::new(), None);
        for_each_span(part, lane, |_, head, extras| {
            let (region, stay) = (head.id as usize, Stay::new(head, part));
            if all_runs.len() <= region {
                all_runs.resize(region + 1, Runs::default());
            }
            let runs = &mut all_runs[region];
            if runs.sample.len() < SAMPLED_RUNS && stay.end >= sampled_from {
                runs.sample.push(stay);
            }
            if part.requests.is_empty() {
                return;
            }
            let launch = launch_of(extras);
            runs.launched += usize::from(std::mem::replace(&mut last_launch, launch) != launch);
            if let Some(asked) = launch.and_then(|id| part.requests.get(&(rank, id)))
                && let Some(call) = asked.call
            {
                let (call, kind) = (call.outermost, asked.collective.kind);
                requested.push(Requested { call, region, kind, length_ns: stay.length() });
            }
        })?;
        Ok(Self { part, rank, runs: all_runs, requested })
    }

    /// The kernels that count as work.
    fn work(&self) -> impl Iterator<Item = (&'a str, &Runs)> {
        let all = self.part.regions.iter().zip(&self.runs);
        all.filter(|(region, _)| region.kind == RegionKind::Work).map(|(region, runs)| (&*region.name, runs))
    }
}

/// A call that asks for a collective and launches no known one must communicate in its longest kernel. A kernel
/// is a collective if most of its launches are of that sort.
fn by_operator(streams: &[Stream<'_>]) -> FxHashMap<String, CollectiveKind> {
    let mut calls = BTreeMap::<_, Vec<_>>::new();
    for stream in streams {
        for kernel in &stream.requested {
            calls
                .entry((stream.rank, kernel.call))
                .or_default()
                .push((&stream.part.regions[kernel.region], kernel));
        }
    }
    let mut votes = BTreeMap::<&str, (usize, CollectiveKind)>::new();
    for kernels in calls.values() {
        let is_explained = kernels.iter().any(|(region, _)| region.kind == RegionKind::Communication);
        let work = kernels.iter().filter(|(region, _)| region.kind == RegionKind::Work && !is_explained);
        if let Some((region, kernel)) = work.max_by_key(|(_, kernel)| kernel.length_ns) {
            votes.entry(&region.name).or_insert((0, kernel.kind)).0 += 1;
        }
    }
    votes.retain(|name, _| verdict(name) != Some(Verdict::Local));
    let mut launches = FxHashMap::<&str, usize>::default();
    for (name, runs) in streams.iter().flat_map(Stream::work).filter(|(name, _)| votes.contains_key(name)) {
        *launches.entry(name).or_default() += runs.launched;
    }
    votes.retain(|name, (count, _)| 2 * *count > launches.get(name).copied().unwrap_or(0));
    votes.into_iter().map(|(name, (_, kind))| (name.to_owned(), kind)).collect()
}

/// The kernels that wait for another rank, each with two ranks that show it. Neighbours are compared, as they are
/// the likeliest to share a group and a clock.
fn by_timing(streams: &[Stream<'_>]) -> BTreeMap<String, [u32; 2]> {
    let mut samples = FxHashMap::<&str, BTreeMap<u32, Vec<Stay>>>::default();
    for stream in streams {
        for (name, runs) in stream.work().filter(|(_, runs)| !runs.sample.is_empty()) {
            samples
                .entry(name)
                .or_default()
                .entry(stream.rank.unwrap_or(0))
                .or_default()
                .extend(&runs.sample);
        }
    }
    let suspect = |(name, mut ranks): (&str, BTreeMap<u32, Vec<Stay>>)| {
        ranks.values_mut().for_each(|stays| stays.sort_by_key(|stay| stay.end));
        let mut neighbours = ranks.iter().zip(ranks.iter().skip(1));
        let ((&first, _), (&second, _)) =
            neighbours.find(|((_, first), (_, second))| end_together(first, second))?;
        (verdict(name) != Some(Verdict::Local)).then(|| (name.to_owned(), [first, second]))
    };
    samples.into_iter().filter_map(suspect).collect()
}

/// Whether the runs of a kernel on two ranks end together even when they begin apart. Work does not.
fn end_together(first: &[Stay], second: &[Stay]) -> bool {
    let (mut telling, mut apart) = (0, 0);
    for own in first.iter().take(second.len()) {
        let Some(other) = nearest_end(second, own.end, |stay| stay.end).map(|at| second[at]) else {
            continue;
        };
        let (distance, difference) = (own.end.abs_diff(other.end), own.length().abs_diff(other.length()));
        if difference / TELLING_FACTOR >= distance.max(TOGETHER_NS) {
            telling += 1;
        } else if distance > TOGETHER_NS {
            apart += 1;
        }
    }
    telling >= MIN_ROUNDS.max(TELLING_PER_APART * apart)
}
