//! A hash join of the two ends of arrows, in partitions that each fit in memory.

use proftool_trace::{Block, Error, Spill};
use rustc_hash::{FxHashMap, FxHashSet};

const BLOCK_SIZE: usize = 8 << 10;
const ROW_SIZE: usize = 32;
/// Each open table buffers a block for each partition.
const MAX_PARTITIONS: u64 = 1024;
/// A table of so many rows stays in the processor's cache, which makes a join several times as fast.
const CACHED_ROWS: u64 = 1 << 15;
/// Partitions for speed alone, whose buffers must stay small beside any budget.
const MAX_CACHED_PARTITIONS: u64 = 128;

/// An id, the rank within which it holds, and what is known of one end of its arrow.
#[derive(Clone, Copy)]
pub(super) struct Row {
    pub(super) id: u64,
    pub(super) rank: u32,
    pub(super) labels: [u32; 3],
    pub(super) value: u64,
}

impl Row {
    fn write(self, bytes: &mut Vec<u8>) {
        let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
        let words =
            [self.id, pair(self.rank, self.labels[0]), pair(self.labels[1], self.labels[2]), self.value];
        words.iter().for_each(|word| bytes.extend_from_slice(&word.to_ne_bytes()));
    }

    fn read(bytes: &[u8; ROW_SIZE]) -> Self {
        let word = |index: usize| u64::from_ne_bytes(bytes.as_chunks().0[index]);
        let labels = [(word(1) >> 32) as u32, word(2) as u32, (word(2) >> 32) as u32];
        Self { id: word(0), rank: word(1) as u32, labels, value: word(3) }
    }
}

/// Where the tables of one join are kept.
pub(super) struct Partitions {
    spill: Spill,
    count: u64,
}

impl Partitions {
    /// Keeps rows in half of `budget`, and leaves the rest for one partition's share of `most_rows`.
    pub(super) fn new(budget: u64, most_rows: u64) -> Self {
        let rows_at_once = (budget / 2 / (2 * ROW_SIZE as u64)).max(1);
        let for_cache = (most_rows / CACHED_ROWS).min(MAX_CACHED_PARTITIONS);
        Self {
            spill: Spill::new(budget / 2),
            count: most_rows.div_ceil(rows_at_once).max(for_cache).clamp(1, MAX_PARTITIONS),
        }
    }

    pub(super) fn writer(&self) -> Writer<'_> {
        Writer { partitions: self, buffers: Vec::new(), table: Table::default() }
    }

    /// Gives each row of `ends`, with the first row of `starts` that has its id and rank.
    pub(super) fn join(
        &self,
        starts: Table,
        ends: Table,
        mut consume: impl FnMut(Option<Row>, Row),
    ) -> Result<(), Error> {
        let (starts, ends) = (self.deal(starts)?, self.deal(ends)?);
        let mut found = FxHashMap::default();
        for (starts, ends) in starts.iter().zip(&ends).filter(|(_, ends)| !ends.is_empty()) {
            found.clear();
            self.read(starts, |row| _ = found.entry((row.id, row.rank)).or_insert(row))?;
            self.read(ends, |row| consume(found.get(&(row.id, row.rank)).copied(), row))?;
        }
        Ok(())
    }

    /// Gives the first row of each id and rank.
    pub(super) fn distinct(&self, table: Table, mut consume: impl FnMut(Row)) -> Result<(), Error> {
        for blocks in self.deal(table)? {
            let mut seen = FxHashSet::default();
            self.read(&blocks, |row| {
                if seen.insert((row.id, row.rank)) {
                    consume(row);
                }
            })?;
        }
        Ok(())
    }

    pub(super) fn spill(&self) -> &Spill {
        &self.spill
    }

    fn deal(&self, table: Table) -> Result<Vec<Vec<Block>>, Error> {
        let mut partitions = Vec::from_iter((0..self.count).map(|_| Vec::new()));
        for (partition, block) in table.0 {
            partitions[partition].push(block?);
        }
        Ok(partitions)
    }

    fn read(&self, blocks: &[Block], mut consume: impl FnMut(Row)) -> Result<(), Error> {
        for block in blocks {
            self.spill.load(block)?.as_chunks().0.iter().map(Row::read).for_each(&mut consume);
        }
        Ok(())
    }
}

/// Blocks of rows, each with its partition.
#[derive(Default)]
pub(super) struct Table(Vec<(usize, Result<Block, Error>)>);

impl Table {
    pub(super) fn append(&mut self, later: Self) {
        self.0.extend(later.0);
    }
}

pub(super) struct Writer<'a> {
    partitions: &'a Partitions,
    buffers: Vec<Vec<u8>>,
    table: Table,
}

impl Writer<'_> {
    pub(super) fn push(&mut self, row: Row) {
        // Ids often rise in even steps, which the multiplication spreads.
        let hash = (row.id ^ u64::from(row.rank)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        let partition = ((hash * self.partitions.count) >> 32) as usize;
        self.buffers.resize_with(self.partitions.count as usize, Vec::new);
        row.write(&mut self.buffers[partition]);
        if self.buffers[partition].len() >= BLOCK_SIZE {
            self.flush(partition);
        }
    }

    pub(super) fn finish(mut self) -> Table {
        (0..self.buffers.len()).for_each(|partition| self.flush(partition));
        self.table
    }

    fn flush(&mut self, partition: usize) {
        let buffer = &mut self.buffers[partition];
        if !buffer.is_empty() {
            self.table.0.push((partition, self.partitions.spill.store(buffer)));
            buffer.clear();
        }
    }
}
