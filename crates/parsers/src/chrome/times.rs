//! The stretch of time that a file covers, and the events that have lost their time.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::json::Event;

const HOUR_NS: i64 = 3_600_000_000_000;
/// A tracer may mark its start with an empty span or two, and a function may call itself at once. More spans
/// at 0 than that were never timed.
const MANY_SPANS: u64 = 4;

/// The times of the events, with those at time 0 apart.
#[derive(Default)]
pub(super) struct Times {
    span: Option<(i64, i64)>,
    pub(super) at_zero: u64,
    empty_spans_at_zero: u64,
    last_end_from_zero: i64,
    /// How many spans begin at 0, by a hash of their thread and name.
    starts_at_zero: FxHashMap<u64, u64>,
}

impl Times {
    #[inline]
    pub(super) fn add_event(&mut self, event: &Event, start: i64, bytes: &[u8]) {
        if start == 0 && matches!(event.phase, b'X' | b'B' | b'b' | b'S') {
            self.count_start_at_zero(event, bytes);
        }
        self.add(start, event.end);
    }

    #[cold]
    fn count_start_at_zero(&mut self, event: &Event, bytes: &[u8]) {
        let key = FxBuildHasher.hash_one((event.pid.0, event.tid.0, event.name.of(bytes)));
        *self.starts_at_zero.entry(key).or_default() += 1;
    }

    #[inline]
    pub(super) fn add(&mut self, start: i64, end: Option<i64>) {
        let last = end.unwrap_or(start);
        if start == 0 {
            self.at_zero += 1;
            self.empty_spans_at_zero += u64::from(end == Some(0));
            self.last_end_from_zero = self.last_end_from_zero.max(last);
        } else {
            self.span = Some(self.span.map_or((start, last), |span| (span.0.min(start), span.1.max(last))));
        }
    }

    /// The first and the last nanosecond of the events that do not start at 0.
    pub(super) fn span_apart_from_zero(&self) -> Option<(i64, i64)> {
        self.span
    }

    /// The first and the last nanosecond of all events.
    pub(super) fn span(&self) -> Option<(i64, i64)> {
        if self.at_zero == 0 {
            return self.span;
        }
        let (first, last) = self.span.unwrap_or_default();
        Some((first.min(0), last.max(self.last_end_from_zero)))
    }

    /// Whether the events at 0 have lost their time. A trace that really starts at 0 does not then stay
    /// empty for longer than all the rest of it takes.
    pub(super) fn is_zero_untimed(&self) -> bool {
        let Some((first, last)) = self.span.filter(|_| self.at_zero > 0) else { return false };
        let gap = first.saturating_sub(self.last_end_from_zero);
        let are_whole_spans_lost =
            gap > last.saturating_sub(first) && (gap > HOUR_NS || self.empty_spans_at_zero >= MANY_SPANS);
        // Such spans end among the others, so their ends leave no gap.
        let are_starts_lost = first > last.max(self.last_end_from_zero).saturating_sub(first)
            && self.starts_at_zero.values().any(|&count| count >= MANY_SPANS);
        are_whole_spans_lost || are_starts_lost
    }
}
