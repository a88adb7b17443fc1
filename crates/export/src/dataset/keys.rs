//! Names, ids and times that all shards agree on, although they never talk to each other.

use std::hash::Hasher;

use fnv::FnvHasher;
use proftool_dataset::names::Owner;
use proftool_trace::LocationId;
use rustc_hash::FxHashMap;

use crate::job::Job;

pub(super) struct Keys {
    pub(super) shard: u32,
    pub(super) shards: u32,
    /// A digest of the input and the options.
    pub(super) job: String,
    /// Indexed like the groups and counters of the trace.
    pub(super) groups: Vec<u64>,
    pub(super) counters: Vec<u64>,
    has_own_definitions: bool,
    time_offset: i64,
}

impl Keys {
    pub(super) fn new(job: &Job<'_>) -> Self {
        let (source, shard) = (job.definitions, job.options.selection.shard);
        let (shard, shards) = shard.map_or((0, 1), |shard| (shard.index(), shard.count()));
        let has_own_definitions = source.holds_one_shard;
        let groups = source.groups().iter().map(|group| format!("{} {:?}", group.name, group.ranks));
        let counters =
            source.counters().iter().map(|counter| format!("{} {}", counter.name, counter.is_synchronous));
        Self {
            shard,
            shards,
            job: format!("{:08x}", digest(&describe(job, shards)) as u32),
            groups: ids(groups, has_own_definitions),
            counters: ids(counters, has_own_definitions),
            has_own_definitions,
            time_offset: source.origin_epoch_ns.filter(|_| has_own_definitions).unwrap_or(0),
        }
    }

    /// How the names of the shard's files start.
    pub(super) fn stem(&self) -> String {
        Owner { shard: self.shard, shards: self.shards, job: self.job.clone() }.to_string()
    }

    /// Whether this shard stores the regions, groups and steps that it knows.
    pub(super) fn stores_definitions(&self) -> bool {
        self.has_own_definitions || self.shard == 0
    }

    pub(super) fn location(&self, location: LocationId) -> u64 {
        let index = location.index() as u64;
        if self.has_own_definitions { index * u64::from(self.shards) + u64::from(self.shard) } else { index }
    }

    #[inline]
    pub(super) fn time(&self, time: i64) -> i64 {
        time.saturating_add(self.time_offset)
    }
}

/// All that decides which events a shard holds, and that every shard knows.
fn describe(job: &Job<'_>, shards: u32) -> String {
    let (options, selection) = (job.options, &job.options.selection);
    let inputs = options.inputs.iter().map(|path| path.canonicalize().unwrap_or_else(|_| path.clone()));
    let shared_locations = job.definitions.locations().iter().filter(|_| !job.definitions.holds_one_shard);
    // Shards of release 0.1.0 have no such part, and must still fit in.
    let is_plain = selection.last_step.is_none() && selection.spans.is_empty();
    let further =
        if is_plain { String::new() } else { format!(" {:?} {:?}", selection.last_step, selection.spans) };
    format!(
        "{:?} {:?} {shards} {:?} {:?} {:?} {}{further}",
        Vec::from_iter(inputs.filter(|_| shards > 1)),
        Vec::from_iter(shared_locations.map(|location| location.size)),
        selection.ranks,
        selection.step,
        [selection.start_ns, selection.end_ns],
        options.min_duration_ns
    )
}

/// Positions where all shards have one list, and otherwise digests of what each entry is.
fn ids(descriptions: impl ExactSizeIterator<Item = String>, has_own_list: bool) -> Vec<u64> {
    if !has_own_list {
        return (0..descriptions.len() as u64).collect();
    }
    let mut repeats = FxHashMap::<u64, u64>::default();
    let id = |description: String| {
        // Short enough for a data frame that turns ids into doubles.
        let first = digest(&description) >> 12;
        first + *repeats.entry(first).and_modify(|count| *count += 1).or_default()
    };
    descriptions.map(id).collect()
}

/// Unlike the usual hashers, FNV is the same in every build.
fn digest(text: &str) -> u64 {
    let mut hasher = FnvHasher::default();
    hasher.write(text.as_bytes());
    hasher.finish()
}
