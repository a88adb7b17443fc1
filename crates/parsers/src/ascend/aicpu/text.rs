//! The text dialects: a `Node` record and then a `Thread` record for each task, each ended by NUL.
//!
//! Fields are read by position, because real logs misspell their labels.

use std::ops::Range;

use memchr::memchr_iter;
use proftool_trace::ProblemKind;

use super::Task;
use super::log::{Block, Place};
use crate::ascend::slices::{BAD_RECORD, CUT_RECORD};
use crate::decimal::digits;

const MAX_RECORD_BYTES: usize = 8 << 10;
/// The bytes on either side of a block that hold the other half of any pair in it.
pub(super) const MARGIN: u64 = 2 * (MAX_RECORD_BYTES as u64 + 2);

const UNPAIRED_RECORD: ProblemKind = ProblemKind::minor(
    "unpaired_record",
    "AI CPU records lack their `Node` or `Thread` half, and give no row",
    "profile a whole step, so that the log has both records of each task",
);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Node,
    Thread,
    Other,
}

#[derive(Clone, Copy)]
struct Record<'a> {
    text: &'a [u8],
    kind: Kind,
    offset: u64,
    has_end: bool,
}

/// Parses the records that start in `owned`. `bytes` start at `offset`, and have a margin around those.
pub(super) fn parse(bytes: &[u8], offset: u64, owned: Range<u64>) -> Block {
    let mut start = 0;
    let records = memchr_iter(0, bytes).chain([bytes.len()]).map(|end| {
        let text = &bytes[start..end];
        let record =
            Record { text, kind: kind(text), offset: offset + start as u64, has_end: end < bytes.len() };
        start = end + 1;
        record
    });
    let mut records = records.peekable();
    let mut block = Block { tasks: Vec::with_capacity(bytes.len() / 256), ..Block::default() };
    let mut follows_node = false;
    while let Some(record) = records.next().filter(|record| record.offset < owned.end) {
        let is_node = record.kind == Kind::Node;
        let is_paired = std::mem::replace(&mut follows_node, is_node);
        if record.offset < owned.start {
            continue;
        }
        let place = Place { index: block.records, offset: record.offset };
        block.records += 1;
        if record.text.len() > MAX_RECORD_BYTES {
            block.failure = Some(("is longer than 8 KiB, so this is no AI CPU log".into(), place));
            break;
        }
        let damage = if is_cut(&record) {
            Some(CUT_RECORD)
        } else if is_node {
            match records.peek() {
                // That record reports itself.
                Some(next) if is_cut(next) => None,
                Some(next) if next.kind == Kind::Thread => match task(&record, next, place) {
                    Ok(Some(task)) => {
                        block.tasks.push(task);
                        None
                    }
                    Ok(None) => Some(BAD_RECORD),
                    Err(failure) => {
                        block.failure = Some(failure);
                        break;
                    }
                },
                _ => Some(UNPAIRED_RECORD),
            }
        } else if record.kind == Kind::Thread {
            (!is_paired).then_some(UNPAIRED_RECORD)
        } else {
            (!record.text.trim_ascii().is_empty()).then_some(BAD_RECORD)
        };
        block.damage.extend(damage.map(|kind| (kind, place)));
    }
    block
}

/// Whether the log ends inside this record. A `Thread` record that lacks only its NUL is whole.
fn is_cut(record: &Record<'_>) -> bool {
    let has_last_field = || fields::<7>(record.text).0[6].windows(2).any(|unit| unit == b" u");
    !record.has_end && !record.text.trim_ascii().is_empty() && !has_last_field()
}

/// The word is near the start, where a plain search finds it sooner than a vectorised one sets up.
fn kind(text: &[u8]) -> Kind {
    match text {
        [b'T', b'h', b'r', b'e', b'a', b'd', b'[', ..] => Kind::Thread,
        _ if text.windows(4).any(|word| word == b"Node") => Kind::Node,
        _ if text.windows(6).any(|word| word == b"Thread") => Kind::Thread,
        _ => Kind::Other,
    }
}

/// The first `N` fields, and the number of all. Commas are too close together for `memchr` to pay, so
/// they are found eight bytes at a time.
#[inline(always)]
fn fields<const N: usize>(record: &[u8]) -> ([&[u8]; N], usize) {
    const LOW_BITS: u64 = u64::from_ne_bytes([0x7f; 8]);
    let (mut fields, mut count, mut start) = ([&record[..0]; N], 0, 0);
    let mut end_field = |end: usize| {
        if let Some(field) = fields.get_mut(count) {
            *field = &record[start..end];
        }
        (count, start) = (count + 1, end + 1);
    };
    let (words, rest) = record.as_chunks();
    for (index, word) in words.iter().enumerate() {
        let difference = u64::from_le_bytes(*word) ^ u64::from_ne_bytes([b','; 8]);
        let mut commas = !(((difference & LOW_BITS) + LOW_BITS) | difference | LOW_BITS);
        while commas != 0 {
            end_field(8 * index + commas.trailing_zeros() as usize / 8);
            commas &= commas - 1;
        }
    }
    (record.len() - rest.len()..record.len()).filter(|&at| record[at] == b',').for_each(&mut end_field);
    end_field(record.len());
    (fields, count)
}

#[inline(always)]
fn after_last(separator: u8, field: &[u8]) -> &[u8] {
    &field[field.iter().rposition(|&byte| byte == separator).map_or(0, |at| at + 1)..]
}

/// Gives `None` for a pair with the wrong number of fields.
fn task(node: &Record<'_>, thread: &Record<'_>, place: Place) -> Result<Option<Task>, (String, Place)> {
    let ([description, _, _, before, after, dispatch, total], 7..) = fields::<7>(thread.text) else {
        return Ok(None);
    };
    let (name, start, end) = match fields::<6>(node.text) {
        ([name, start, end, ..], 3) => (after_last(b':', name), start, end),
        ([path, start, .., end], 6) => {
            let name = path.rsplit(|byte| matches!(byte, b'/' | b':')).next().unwrap_or(path);
            (&name[..name.iter().position(|&byte| byte == b'-').unwrap_or(name.len())], start, end)
        }
        _ => return Ok(None),
    };
    let bad_time = |field: &[u8], place| {
        (format!("the time in `{}` is not a whole number", field.trim_ascii().escape_ascii()), place)
    };
    let stamp = |field| stamps(after_last(b':', field)).ok_or_else(|| bad_time(field, place));
    let thread_place = Place { index: place.index + 1, offset: thread.offset };
    let count = |field| leading_number(after_last(b'=', field)).map(|(count, _)| count);
    let time = |field| count(field).ok_or_else(|| bad_time(field, thread_place));
    let ((start_us, start_ticks), (end_us, end_ticks)) = (stamp(start)?, stamp(end)?);
    let thread_id = description.split(|byte| matches!(byte, b'[' | b']')).nth(1).and_then(leading_number);
    Ok(Some(Task {
        name: name.into(),
        start_us,
        end_us,
        ticks: start_ticks.zip(end_ticks),
        thread_ticks: start_ticks.is_none().then(|| count(before).zip(count(after))).flatten(),
        dispatch_us: time(dispatch)?,
        total_us: time(total)?,
        thread: thread_id.map_or(0, |(id, _)| id as u32),
        stream_and_task: None,
    }))
}

/// Microseconds, and then ticks if there is a second stamp.
fn stamps(value: &[u8]) -> Option<(u64, Option<u64>)> {
    let (us, rest) = leading_number(value)?;
    match rest.trim_ascii_start() {
        [] => Some((us, None)),
        rest => Some((us, Some(leading_number(rest)?.0))),
    }
}

/// The first word as a number, and what follows it.
#[inline(always)]
fn leading_number(text: &[u8]) -> Option<(u64, &[u8])> {
    let text = text.trim_ascii_start();
    let (value, length) = digits(text);
    let is_word = (1..20).contains(&length) && text.get(length).is_none_or(u8::is_ascii_whitespace);
    is_word.then(|| (value, &text[length..]))
}
