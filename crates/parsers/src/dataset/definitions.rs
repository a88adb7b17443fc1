//! Joins the definitions of all shards.

use std::collections::BTreeMap;

use proftool_annex::{MAX_NS, StoredProblem};
use proftool_dataset::Text;
use proftool_dataset::rows::{self, words};
use proftool_trace::{
    Counter, CounterId, CounterKind, Definitions, Group, GroupId, Region, RegionId, RegionKind,
    ReportedTimes, Step, Transfer,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Error;
use super::shards::Shard;

/// How to get from the names and ids in the tables to the trace's.
#[derive(Default)]
pub(super) struct Ids {
    pub(super) regions: FxHashMap<Box<[u8]>, RegionId>,
    pub(super) counters: FxHashMap<u64, CounterId>,
    pub(super) groups: FxHashMap<u64, GroupId>,
    /// The stored time of the trace's origin.
    origin: i64,
}

impl Ids {
    /// Limited as a clock's times are, so that any two have a difference.
    #[inline]
    pub(super) fn time(&self, stored: i64) -> i64 {
        stored.saturating_sub(self.origin).clamp(-MAX_NS, MAX_NS)
    }
}

/// All but the locations, of which the earliest starts at `first_time`.
pub(super) fn read(shards: &[Shard], first_time: Option<i64>) -> Result<(Definitions, Ids), Error> {
    let (mut definitions, mut ids) = (Definitions::new("parquet"), Ids::default());
    let manifests = || shards.iter().map(|shard| &shard.manifest);
    definitions.creator = manifests().find_map(|manifest| manifest.creator.clone());
    definitions.has_peer_ranks = manifests().all(|manifest| manifest.has_peer_ranks);
    definitions.nodes = manifests().flat_map(|manifest| manifest.nodes.clone()).collect();
    definitions.origin_epoch_ns = manifests().filter_map(|manifest| manifest.origin_epoch_ns).min();
    if manifests().any(|manifest| manifest.has_own_definitions) {
        ids.origin = definitions.origin_epoch_ns.or(first_time).unwrap_or(0);
    }
    let (mut reported, mut steps) = (FxHashSet::default(), FxHashSet::default());
    for shard in shards.iter().filter(|shard| shard.manifest.has_own_definitions || shard.manifest.shard == 0)
    {
        // Every shard meets what is wrong with the input as a whole.
        let mut problems = shard.manifest.problems.clone();
        problems.retain(|problem| reported.insert((problem.kind.clone(), problem.places.clone())));
        definitions.problems.append(StoredProblem::restore(&problems));
        for row in shard
            .rows::<rows::Step>()?
            .into_iter()
            .filter(|row| steps.insert((row.rank, row.step, row.start_ns)))
        {
            let span = ids.time(row.start_ns)..=ids.time(row.end_ns);
            definitions.steps.push(Step { number: row.step, rank: row.rank, span });
        }
        add_names(shard, &mut definitions, &mut ids)?;
        add_summaries(shard, &mut definitions)?;
    }
    Ok((definitions, ids))
}

/// The one of `all` that has this name.
pub(super) fn named<T: Copy>(all: &[T], name_of: fn(T) -> &'static str, name: &Text) -> Option<T> {
    proftool_annex::named(all, name_of, name.as_bytes())
}

fn add_names(shard: &Shard, definitions: &mut Definitions, ids: &mut Ids) -> Result<(), Error> {
    for row in shard.rows::<rows::Region>()? {
        let kind = named(RegionKind::ALL, RegionKind::name, &row.kind).unwrap_or(RegionKind::Work);
        let mut region = Region::new(row.name.to_string(), kind);
        region.role = crate::meaning::role(&region.name, kind);
        (region.file, region.line) = (row.file.map(|file| file.to_string()), row.line);
        ids.regions.insert(row.name.as_bytes().into(), definitions.add_region(region));
    }
    for row in shard.rows::<rows::Counter>()? {
        let kind = match words::position(&words::COUNTER_KINDS, &row.kind) {
            Some(0) => CounterKind::Total,
            Some(1) => CounterKind::Increment,
            _ => CounterKind::Level,
        };
        let mut counter = Counter::new(row.name.to_string(), kind);
        (counter.unit, counter.is_synchronous) = (row.unit.to_string(), row.is_synchronous);
        ids.counters.entry(row.counter).or_insert_with(|| definitions.add_counter(counter));
    }
    let mut members = BTreeMap::<u64, Vec<u32>>::new();
    for row in shard.rows::<rows::GroupMember>()? {
        members.entry(row.group_id).or_default().push(row.rank);
    }
    for row in shard.rows::<rows::Group>()? {
        let mut group = Group::new(row.name.to_string(), members.remove(&row.group_id).unwrap_or_default());
        group.is_team = row.is_team;
        ids.groups.entry(row.group_id).or_insert_with(|| definitions.add_group(group));
    }
    Ok(())
}

fn add_summaries(shard: &Shard, definitions: &mut Definitions) -> Result<(), Error> {
    definitions.stages.extend(shard.rows::<rows::Stage>()?.into_iter().map(|row| (row.rank, row.stage)));
    for row in shard.rows::<rows::Transfer>()? {
        let mut transfer = Transfer::default();
        (transfer.from, transfer.to, transfer.transport) =
            (row.from_rank, row.to_rank, row.transport.to_string());
        (transfer.step, transfer.messages) = (row.step, row.messages);
        (transfer.bytes, transfer.time_ns) = (row.bytes, row.time_ns);
        definitions.transfers.push(transfer);
    }
    for row in shard.rows::<rows::ReportedTimes>()? {
        let mut times = ReportedTimes::default();
        (times.rank, times.step, times.compute_ns) = (row.rank, row.step, row.compute_ns);
        (times.communication_ns, times.overlap_ns) = (row.communication_ns, row.overlap_ns);
        times.idle_ns = row.idle_ns;
        definitions.reported_times.push(times);
    }
    Ok(())
}
