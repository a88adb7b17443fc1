//! Makes the frames of a Python stack nest with the ranges that cross them.
//!
//! A `with` statement begins its range inside one call and ends it inside another:
//!
//! ```text
//! recorded   [ __enter__ ]   [ work ]   [ __exit__ ]        kept   [ __en ][ forward                ]
//!                  [ forward                 ]                                  [ work ]   [ __ex ]
//! ```
//!
//! The range stays whole, and a frame is cut where it crosses an end of the range. All time then counts once,
//! and what ran in the range is under it.

use std::collections::BTreeMap;

use super::lanes::Lanes;
use super::record::{Head, Order, What};

/// A profiler's own frames go on for tens of microseconds past the cut, and that time falls to the span around
/// them. A frame that goes on for this long is the program's work, and is resumed.
const MIN_RESUMED_NS: u64 = 1_000_000;
/// A span that outlasts its frame by less than one part in this many was timed by another clock, or stopped
/// with the profiler. It ends with the frame.
const OVERSHOOT_PARTS: u64 = 100;
/// Bounds the work for one span. Past it, crossing spans go to extra lanes like any others.
const MAX_CUT_FRAMES: usize = 256;

/// The frames of one track that were cut, and are to go on.
#[derive(Default)]
pub(super) struct CutFrames {
    /// In the order in which they are due, each with its extras. The number keeps equal ones apart.
    rests: BTreeMap<(Order, u64), (Head, Vec<u8>)>,
    count: u64,
}

impl CutFrames {
    /// The rest of a frame, if one comes before `next`, or before the end of the track.
    #[inline]
    pub(super) fn due(&mut self, next: Option<&Head>) -> Option<(Head, Vec<u8>)> {
        let first = self.rests.first_entry()?;
        next.is_none_or(|next| first.key().0 <= next.order()).then(|| first.remove())
    }

    /// The part of `frame` that comes now, given that the span around it ends at `cut`.
    pub(super) fn fit_frame(&mut self, frame: &Head, extras: &[u8], cut: i64) -> Option<Head> {
        if self.rests.len() >= MAX_CUT_FRAMES {
            return Some(*frame);
        }
        let rest = Head { start: cut, ..*frame };
        if is_long(&rest) && !is_long(&Head { end: cut, ..*frame }) {
            self.put_off(rest, extras);
            return None;
        }
        self.resume(rest);
        Some(Head { end: cut, ..*frame })
    }

    /// Ends the frames that `range` begins in and outlasts, and gives the range. Nothing changes if it
    /// crosses anything but frames.
    pub(super) fn fit_range(&mut self, range: &Head, lanes: &mut Lanes) -> Head {
        let (stack, mut fitted) = (lanes.main_stack(), *range);
        let tolerance = range.end.abs_diff(range.start) / OVERSHOOT_PARTS;
        let mut crossed = 0;
        for open in stack.iter().rev().take_while(|open| open.end < range.end) {
            if !open.is_frame || crossed == MAX_CUT_FRAMES {
                return *range;
            }
            if range.end.abs_diff(open.end) <= tolerance {
                fitted.end = open.end;
                break;
            }
            crossed += 1;
        }
        for frame in stack.drain(stack.len() - crossed..) {
            self.resume(Head { start: range.start, end: frame.end, id: frame.region, depth: 0, ..*range });
        }
        fitted
    }

    fn resume(&mut self, rest: Head) {
        if is_long(&rest) {
            self.put_off(Head { what: What::Implied, has_turn: false, ..rest }, &[]);
        }
    }

    fn put_off(&mut self, rest: Head, extras: &[u8]) {
        self.count += 1;
        self.rests.insert((rest.order(), self.count), (rest, extras.into()));
    }
}

fn is_long(part: &Head) -> bool {
    part.end.abs_diff(part.start) >= MIN_RESUMED_NS
}
