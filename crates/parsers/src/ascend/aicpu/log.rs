//! Reads a log in blocks, side by side. A block owns the records that start in it.

use std::path::Path;

use proftool_trace::{ProblemKind, Problems};
use rayon::prelude::*;

use super::{Task, binary, text};
use crate::ascend::slices::{AI_CPU_LOG, Slices};
use crate::ascend::{Error, TaskMap};

/// A whole number of binary records, and few enough bytes to stay in the L2 cache.
const BLOCK_BYTES: u64 = 512 << 10;
/// The blocks whose tasks are in memory together.
const BLOCKS_AT_ONCE: u64 = 16;

pub(in crate::ascend) struct Log<'a> {
    slices: Slices,
    is_binary: bool,
    task_map: &'a TaskMap,
}

/// A record's place: the records before it in its block, and the bytes before it in the log.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) index: u64,
    pub(super) offset: u64,
}

#[derive(Default)]
pub(super) struct Block {
    pub(super) tasks: Vec<Task>,
    pub(super) records: u64,
    pub(super) damage: Vec<(ProblemKind, Place)>,
    /// What ended the reading.
    pub(super) failure: Option<(String, Place)>,
}

impl<'a> Log<'a> {
    pub(in crate::ascend) fn find(
        folder: &Path,
        device: Option<u32>,
        task_map: &'a TaskMap,
    ) -> Result<Option<Self>, Error> {
        let Some(slices) = Slices::find(folder, &AI_CPU_LOG, device)? else { return Ok(None) };
        Ok(Some(Self { is_binary: slices.is_binary()?, slices, task_map }))
    }

    /// The tasks of the first block that has any.
    pub(super) fn first_tasks(&self) -> Result<Vec<Task>, Error> {
        let mut blocks = (0..self.block_count()).map(|index| self.block(index).map(|block| block.tasks));
        blocks.find(|tasks| !tasks.as_ref().is_ok_and(Vec::is_empty)).unwrap_or(Ok(Vec::new()))
    }

    /// Hands all tasks to `consume`, in order and a few blocks at a time, while the next are read.
    pub(in crate::ascend) fn scan(
        &self,
        mut consume: impl FnMut(Vec<Vec<Task>>) -> Result<(), Error> + Send,
    ) -> Result<Problems, Error> {
        let (mut problems, mut records) = (Problems::default(), 0);
        self.slices.report_gaps(&mut problems);
        let read = |first: u64| -> Vec<_> {
            let indices = first..self.block_count().min(first + BLOCKS_AT_ONCE);
            indices.into_par_iter().map(|index| self.block(index)).collect()
        };
        let (mut blocks, mut next) = (read(0), 0);
        while !blocks.is_empty() {
            let mut tasks = Vec::new();
            for block in blocks {
                let block = block?;
                if let Some((reason, place)) = block.failure {
                    return Err(self.slices.error(records + place.index, place.offset, reason));
                }
                for (kind, place) in block.damage {
                    problems.add(kind, || self.slices.place(records + place.index, place.offset));
                }
                records += block.records;
                tasks.push(block.tasks);
            }
            next += BLOCKS_AT_ONCE;
            let (consumed, following) = rayon::join(|| consume(tasks), || read(next));
            consumed?;
            blocks = following;
        }
        Ok(problems)
    }

    fn block_count(&self) -> u64 {
        self.slices.len().div_ceil(BLOCK_BYTES)
    }

    fn block(&self, index: u64) -> Result<Block, Error> {
        let owned = index * BLOCK_BYTES..(index + 1) * BLOCK_BYTES;
        if self.is_binary {
            return Ok(binary::parse(&self.slices.read(owned.clone())?, owned.start, self.task_map));
        }
        let start = owned.start.saturating_sub(text::MARGIN);
        Ok(text::parse(&self.slices.read(start..owned.end + text::MARGIN)?, start, owned))
    }
}
