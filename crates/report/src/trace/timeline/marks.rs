//! Stretches that are drawn over a lane: its waits, or its parts of the critical path.

use serde::Serialize;

#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub(super) start: u64,
    pub(super) end: u64,
    /// The lane that is waited for, or that the path comes from.
    pub(super) other: Option<u32>,
    /// When that lane did what was waited for.
    pub(super) came: u64,
}

/// In order: the time since the previous end, the length, the percentage of it that is marked, the other
/// lane or -1, and how long before the end that came or, for joined marks, -1.
#[derive(Default, Serialize)]
pub(super) struct Marks(pub(super) Vec<(u64, u64, u8, i64, i64)>);

impl Marks {
    /// Joins neighbours until about `limit` are left. Long marks and long gaps stay as they are.
    pub(super) fn new(mut marks: Vec<Mark>, limit: u64) -> Self {
        marks.sort_by_key(|mark| mark.start);
        let mut taken_until = 0;
        marks.retain_mut(|mark| {
            mark.start = mark.start.max(taken_until);
            taken_until = taken_until.max(mark.end);
            mark.start < mark.end
        });
        // A group and the first mark of the next span more than this, so there are `limit` at most.
        let reach = match marks.first() {
            Some(first) if marks.len() as u64 > limit => {
                (taken_until - first.start).div_ceil((limit / 2).max(1))
            }
            _ => 0,
        };
        let (mut joined, mut previous_end, mut rest) = (Vec::new(), 0, &marks[..]);
        while let Some(first) = rest.first() {
            let group;
            (group, rest) =
                rest.split_at(rest.partition_point(|mark| mark.end - first.start <= reach).max(1));
            let length = group[group.len() - 1].end - first.start;
            let marked: u64 = group.iter().map(|mark| mark.end - mark.start).sum();
            let percent = (100 * u128::from(marked) / u128::from(length)).max(1) as u8;
            let other = first.other.filter(|_| group.iter().all(|mark| mark.other == first.other));
            let lead = if group.len() == 1 { first.end.saturating_sub(first.came) as i64 } else { -1 };
            joined.push((first.start - previous_end, length, percent, other.map_or(-1, i64::from), lead));
            previous_end = first.start + length;
        }
        Self(joined)
    }
}
