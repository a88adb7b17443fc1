//! Where the time goes: by region, by rank and by call path.

mod annotations;
mod devices;
mod join;
mod launches;
mod shapes;
mod sites;
mod syncs;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use proftool_trace::{
    CounterId, Definitions, Error, LocationKind, Outcome, Region, RegionId, Selection, Source, Vocabulary,
    run,
};
use rayon::prelude::*;

pub use devices::{ClassTime, DeviceProfile, Launches, ScopeTime};
use join::Partitions;
use launches::LaunchPass;
pub(crate) use launches::user_frames;
pub use shapes::ShapeTime;
pub(crate) use sites::Numbering;
use sites::Sites;
use syncs::SyncPass;
pub use syncs::SyncTime;

use crate::counters::{CounterPass, CounterSums, SCALE};
use crate::flat::{FlatPass, FlatRow};
use crate::times::total;
use crate::tree::TreePass;
use crate::{CallPath, Times};

/// The regions that ran, with their calls and times. Derived locations do not count.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Profile {
    /// By exclusive time, the largest first. [Idle time](RegionProfile::idle_ns) does not count for this.
    pub regions: Vec<RegionProfile>,
    /// The ranks that ran any region, in order.
    pub ranks: Vec<u32>,
    /// The counters that were charged to regions.
    pub counters: Vec<CounterId>,
    /// The call paths, depth first, if [`ProfileOptions::has_tree`] asks for them.
    pub tree: Vec<CallPath>,
    /// Host and device apart, if any stream ran anything. Only [`profile`] fills it.
    pub devices: Option<Box<DeviceProfile>>,
}

/// One region, over all locations.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RegionProfile {
    /// The region.
    pub region: RegionId,
    /// The sums over all locations.
    pub total: Times,
    /// The part of its exclusive time that it ran on streams. The rest is the host's.
    pub device_ns: u64,
    /// The part of its exclusive time that is a tracer's filler, or on threads that only sleep or poll.
    pub idle_ns: u64,
    /// In the order of [`Profile::counters`].
    pub counters: Vec<CounterTotal>,
    /// The ranks that ran it, in order.
    pub ranks: Vec<RankProfile>,
    /// How its exclusive time is spread over [`Profile::ranks`], if there are any.
    pub spread: Option<Spread>,
}

/// One region on one rank.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RankProfile {
    /// The rank, or `None` for the locations that have none.
    pub rank: Option<u32>,
    /// The sums over the rank's locations.
    pub times: Times,
    /// How many of its locations ran the region.
    pub locations: usize,
    /// In the order of [`Profile::counters`].
    pub counters: Vec<CounterTotal>,
}

/// How much a counter grew while a region ran.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct CounterTotal {
    /// With the regions that it called.
    pub inclusive: f64,
    /// Without them.
    pub exclusive: f64,
}

/// The exclusive time of a region across ranks. A rank that never ran it counts as zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Spread {
    /// The least of any rank.
    pub min_ns: u64,
    /// The mean, rounded down.
    pub mean_ns: u64,
    /// The most of any rank.
    pub max_ns: u64,
    /// The first rank with that much.
    pub max_rank: u32,
}

impl Spread {
    /// How far the maximum is above the mean, as a fraction of the mean. 0 is perfect balance.
    pub fn imbalance(&self) -> f64 {
        (self.max_ns - self.mean_ns) as f64 / self.mean_ns.max(1) as f64
    }

    fn new(ranks: &[RankProfile], rank_count: usize) -> Option<Self> {
        let times = || ranks.iter().filter_map(|row| Some((row.times.exclusive_ns, Reverse(row.rank?))));
        let (max_ns, Reverse(max_rank)) = times().max()?;
        let min_ns = if times().count() < rank_count { 0 } else { times().min()?.0 };
        let sum: u128 = times().map(|(ns, _)| u128::from(ns)).sum();
        Some(Self { min_ns, mean_ns: (sum / rank_count as u128) as u64, max_ns, max_rank })
    }
}

/// What [`profile`] computes, and with what means.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct ProfileOptions<'a> {
    /// Whether to fill [`Profile::tree`], whose memory grows with the number of distinct call paths.
    pub has_tree: bool,
    /// The bytes of memory for joining launches to kernels. The rest goes to a temporary file.
    pub memory_budget: u64,
    /// Whether a frame is the user's, and not a framework's. By default all are.
    pub is_user_frame: &'a dyn Fn(&Region) -> bool,
    /// A further table of [`Profile::devices`].
    pub detail: Option<Detail<'a>>,
}

/// A table of a [`DeviceProfile`] that takes extra work.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum Detail<'a> {
    /// Device time by annotation.
    Annotations,
    /// Device time by shape. The source must be opened for [`Wants::DETAILS`](proftool_trace::Wants::DETAILS).
    Shapes(&'a dyn Vocabulary),
    /// The hosts' waiting for their devices.
    Syncs(&'a dyn Vocabulary),
}

impl Default for ProfileOptions<'_> {
    fn default() -> Self {
        Self { has_tree: false, memory_budget: 512 << 20, is_user_frame: &|_| true, detail: None }
    }
}

/// Profiles a trace by region and rank, in memory that does not grow with the number of events.
///
/// Kernels are charged to operators if the source was opened for
/// [`Wants::LINKS`](proftool_trace::Wants::LINKS). `progress` is as for [`run`].
pub fn profile(
    source: &dyn Source,
    selection: &Selection,
    options: &ProfileOptions<'_>,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Outcome<Profile>, Error> {
    let definitions = source.definitions();
    let of_kind = |kind| definitions.locations().iter().filter(move |location| location.kind == kind);
    let host_size = of_kind(LocationKind::Thread).map(|location| location.size).fold(0, u64::saturating_add);
    let partitions = Partitions::new(options.memory_budget, host_size);
    let is_user_frame = user_frames(definitions, options.is_user_frame);
    let sites = Sites::default();
    let launches = of_kind(LocationKind::Stream).next().map(|_| LaunchPass {
        definitions,
        partitions: &partitions,
        sites: &sites,
        is_user_frame: &is_user_frame,
        vocabulary: if let Some(Detail::Shapes(vocabulary)) = options.detail {
            Some(vocabulary)
        } else {
            None
        },
        has_annotations: matches!(options.detail, Some(Detail::Annotations)),
        shaped_calls: 0.into(),
    });
    let syncs = match options.detail {
        Some(Detail::Syncs(vocabulary)) => Some(SyncPass::new(definitions, &is_user_frame, vocabulary)),
        _ => None,
    };
    let tree = options.has_tree.then_some(TreePass(definitions));

    let passes = ((FlatPass(definitions), CounterPass::new(definitions)), (tree, (launches, syncs)));
    let mut outcome = run(source, selection, &passes, progress)?;
    let ((rows, mut sums), (tree, (ends, syncs))) = std::mem::take(&mut outcome.output);
    crate::sums::add_counters(definitions, selection, &mut sums);
    let charges = ends.join(definitions, &partitions, &sites)?;
    let side = |is_device| {
        let rows =
            rows.iter().filter(|rows| rows.iter().all(|row| row.is_device == is_device)).cloned().collect();
        Profile::new(definitions, rows, &Default::default())
    };
    let devices = (!charges.costs.is_empty() || !syncs.is_empty()).then(|| {
        let mut devices = DeviceProfile::new(side(false), side(true), &charges, definitions, &sites);
        devices.syncs = syncs::sync_times(syncs);
        if let Some(Detail::Shapes(vocabulary)) = options.detail {
            devices.shapes = shapes::shape_times(&charges, definitions, &sites, vocabulary);
        }
        Box::new(devices)
    });
    let profile =
        Profile { tree: tree.into_paths(definitions), devices, ..Profile::new(definitions, rows, &sums) };
    Ok(outcome.map(|_, _| profile))
}

impl Profile {
    /// The time in any region, added over all locations.
    pub fn total_ns(&self) -> u64 {
        total(self.regions.iter().map(|row| row.total.exclusive_ns))
    }

    pub(crate) fn new(
        definitions: &Definitions,
        mut locations: Vec<Vec<FlatRow>>,
        sums: &CounterSums,
    ) -> Self {
        locations.sort_by_key(|rows| rows.first().map(|row| row.rank));
        let mut ranks = Vec::from_iter(locations.iter().filter_map(|rows| rows.first()?.rank));
        ranks.dedup();
        let mut counts = vec![0; definitions.regions().len()];
        locations.iter().flatten().for_each(|row| counts[row.region.index()] += 1);
        let mut by_region = Vec::from_iter(counts.into_iter().map(Vec::with_capacity));
        locations.into_iter().flatten().for_each(|row| by_region[row.region.index()].push(row));
        let counters = Vec::from_iter(BTreeSet::from_iter(sums.keys().map(|&(.., counter)| counter)));
        let mut profile = Self { ranks, counters, ..Self::default() };
        let reported = definitions.reported_times.iter().map(|row| row.rank);
        let partial = BTreeSet::from_iter(reported.filter(|rank| profile.ranks.binary_search(rank).is_ok()));
        let by_region = by_region.into_par_iter().filter(|rows| !rows.is_empty());
        profile.regions = by_region.map(|rows| profile.region(&rows, sums, &partial)).collect();
        profile.regions.sort_by_key(|row| {
            let busy_ns = row.total.exclusive_ns.saturating_sub(row.idle_ns);
            (Reverse((busy_ns, row.total.exclusive_ns)), &definitions[row.region].name)
        });
        profile
    }

    /// The `partial` ranks have no record of their kernels, so a region that they lack may still have run.
    fn region(&self, rows: &[FlatRow], sums: &CounterSums, partial: &BTreeSet<u32>) -> RegionProfile {
        let device_ns = total(rows.iter().filter(|row| row.is_device).map(|row| row.times.exclusive_ns));
        let idle_ns = total(rows.iter().filter(|row| row.is_idle).map(|row| row.times.exclusive_ns));
        let (total, counters) = self.add_up(rows, sums);
        let by_rank = rows.chunk_by(|a, b| a.rank == b.rank).map(|rows| {
            let (times, counters) = self.add_up(rows, sums);
            RankProfile { rank: rows[0].rank, times, locations: rows.len(), counters }
        });
        let mut ranks = Vec::with_capacity(rows.chunk_by(|a, b| a.rank == b.rank).count());
        ranks.extend(by_rank);
        let partial_with_it = ranks.iter().filter(|row| row.rank.is_some_and(|rank| partial.contains(&rank)));
        let rank_count = self.ranks.len() - partial.len() + partial_with_it.count();
        RegionProfile {
            region: rows[0].region,
            total,
            device_ns,
            idle_ns,
            counters,
            spread: Spread::new(&ranks, rank_count),
            ranks,
        }
    }

    /// Adds up rows of one region that are sorted by rank.
    fn add_up(&self, rows: &[FlatRow], sums: &CounterSums) -> (Times, Vec<CounterTotal>) {
        let mut times = Times::default();
        rows.iter().for_each(|row| times += row.times);
        let counter_total = |&counter: &CounterId| {
            let keys =
                rows.chunk_by(|a, b| a.rank == b.rank).map(|rows| (rows[0].region, rows[0].rank, counter));
            let sum = keys.filter_map(|key| sums.get(&key)).fold([0, 0], |a, b| [a[0] + b[0], a[1] + b[1]]);
            // In two parts, so that a whole count stays whole.
            let [inclusive, exclusive] =
                sum.map(|sum| (sum / SCALE as i128) as f64 + (sum % SCALE as i128) as f64 / SCALE);
            CounterTotal { inclusive, exclusive }
        };
        (times, self.counters.iter().map(counter_total).collect())
    }
}
