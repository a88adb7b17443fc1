//! The binary dialect: records of 128 bytes.

use byteorder::{ByteOrder, LittleEndian as Le};

use super::Task;
use super::log::{Block, Place};
use crate::ascend::TaskMap;
use crate::ascend::slices::{BAD_RECORD, CUT_RECORD, MAGIC};
use crate::ascend::task_map::short_name;

const RECORD_BYTES: usize = 128;
/// The rest is padding, so a last record is whole without it.
const USED_BYTES: usize = 119;

/// Parses the records in `bytes`, which start `offset` bytes into the log.
pub(super) fn parse(bytes: &[u8], offset: u64, task_map: &TaskMap) -> Block {
    let mut block = Block { tasks: Vec::with_capacity(bytes.len() / RECORD_BYTES), ..Block::default() };
    for record in bytes.chunks(RECORD_BYTES) {
        let place = Place { index: block.records, offset: offset + block.records * RECORD_BYTES as u64 };
        if record.len() < USED_BYTES {
            block.damage.push((CUT_RECORD, place));
        } else if record.starts_with(MAGIC) {
            block.tasks.push(task(record, task_map));
        } else {
            block.damage.push((BAD_RECORD, place));
        }
        block.records += 1;
    }
    block
}

fn task(record: &[u8], task_map: &TaskMap) -> Task {
    let (stream, task) = (Le::read_u16(&record[4..]), Le::read_u16(&record[6..]));
    let name = match task_map.get(stream.into(), task.into()) {
        Some(full_name) => short_name(full_name).into(),
        None => [itoa::Buffer::new().format(stream), "_", itoa::Buffer::new().format(task)].concat(),
    };
    Task {
        name: name.into_bytes(),
        start_us: Le::read_u64(&record[8..]),
        end_us: Le::read_u64(&record[48..]),
        ticks: Some((Le::read_u64(&record[16..]), Le::read_u64(&record[56..]))),
        thread_ticks: None,
        dispatch_us: Le::read_u32(&record[108..]).into(),
        total_us: Le::read_u32(&record[112..]).into(),
        thread: Le::read_u32(&record[64..]),
        stream_and_task: Some((stream, task)),
    }
}
