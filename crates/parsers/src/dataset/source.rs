//! A dataset as a trace.

use std::path::Path;

use proftool_dataset::manifest::{FileEntry, LocationEntry};
use proftool_dataset::{TableFile, rows};
use proftool_trace::{Cursor, Definitions, Location, LocationId, LocationKind, Sink, Source};

use super::Error;
use super::cursor::Replay;
use super::definitions::{self, Ids, named};
use super::shards::{self, Shard};

pub(super) struct Dataset {
    shards: Vec<Shard>,
    definitions: Definitions,
    ids: Ids,
    /// Indexed like the trace's locations.
    places: Vec<Place>,
}

/// A location, and its position in the manifests.
struct Place {
    shard: usize,
    part: usize,
    entry: usize,
    row: rows::Location,
}

/// All that is stored of one location.
#[derive(Clone, Copy)]
pub(super) struct Stored<'a> {
    pub(super) shard: &'a Shard,
    pub(super) files: &'a [TableFile],
    pub(super) entry: &'a LocationEntry,
    pub(super) row: &'a rows::Location,
    pub(super) ids: &'a Ids,
}

impl Stored<'_> {
    /// The number of rows in all tables.
    pub(super) fn size(self) -> u64 {
        self.entry.rows.values().fold(0, |sum, rows| sum.saturating_add(rows.end.saturating_sub(rows.start)))
    }
}

impl Dataset {
    pub(super) fn open(root: &Path) -> Result<Self, Error> {
        let shards = shards::open(root)?;
        let mut places = Vec::new();
        for (index, shard) in shards.iter().enumerate() {
            places.extend(places_of(index, shard)?);
        }
        let first_time = places.iter().filter_map(|place| place.row.start_ns).min();
        let (definitions, ids) = definitions::read(&shards, first_time)?;
        let are_ids_local = shards.iter().any(|shard| shard.manifest.has_own_definitions);
        places.sort_by_key(|Place { row, shard, .. }| {
            (are_ids_local.then_some((row.rank.is_none(), row.rank, *shard)), row.location)
        });
        let mut dataset = Self { shards, definitions, ids, places };
        for index in 0..dataset.places.len() {
            let stored @ Stored { row, .. } = dataset.stored(index);
            let kind =
                named(LocationKind::ALL, LocationKind::name, &row.kind).unwrap_or(LocationKind::Derived);
            let mut location = Location::new(row.name.to_string(), kind, row.rank);
            (location.input_id, location.size) = (row.input_id, stored.size());
            location.device = stored.entry.device;
            dataset.definitions.add_location(location);
        }
        Ok(dataset)
    }

    fn stored(&self, index: usize) -> Stored<'_> {
        let Place { shard, part, entry, ref row } = self.places[index];
        let shard = &self.shards[shard];
        let entry = &shard.manifest.parts[part].locations[entry];
        Stored { shard, files: &shard.parts[part], entry, row, ids: &self.ids }
    }
}

fn places_of(index: usize, shard: &Shard) -> Result<Vec<Place>, Error> {
    let mismatch = || shard.damaged(shard.inconsistent("it does not list the locations of its table"));
    let (mut places, mut rows) = (Vec::new(), shard.rows::<rows::Location>()?.into_iter());
    for (part, listed) in shard.manifest.parts.iter().enumerate() {
        if let Some(file) = listed.files.iter().find(|file| !is_shared_out(file, &listed.locations)) {
            let cause = format!("its locations do not add up to the rows of {}/{}", file.table, file.name);
            return Err(shard.damaged(shard.inconsistent(cause)));
        }
        for (entry, listed) in listed.locations.iter().enumerate() {
            let row = rows.next().filter(|row| row.location == listed.location).ok_or_else(mismatch)?;
            places.push(Place { shard: index, part, entry, row });
        }
    }
    rows.next().map_or(Ok(places), |_| Err(mismatch()))
}

/// Whether each row of the file belongs to one location.
fn is_shared_out(file: &FileEntry, locations: &[LocationEntry]) -> bool {
    let mut ranges = locations.iter().filter_map(|location| location.rows.get(&file.table));
    ranges.try_fold(0, |next, rows| (rows.start == next && !rows.is_empty()).then_some(rows.end))
        == Some(file.rows)
}

impl Source for Dataset {
    fn definitions(&self) -> &Definitions {
        &self.definitions
    }

    fn cursor(&self, location: LocationId) -> Result<Box<dyn Cursor + '_>, proftool_trace::Error> {
        let stored = self.stored(location.index());
        let mut replay = None;
        Ok(Box::new(move |sink: &mut Sink<'_>| {
            let mut fill = || match &mut replay {
                Some(replay) => Replay::fill(replay, sink),
                None => replay.insert(Replay::start(stored, sink)?).fill(sink),
            };
            fill().map_err(|error| proftool_trace::Error::Source(stored.shard.damaged(error).into()))
        }))
    }
}
