//! Deals the sorted spans of a track to lanes, so that the spans of each lane nest.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::record::Head;

/// The lanes that are searched for a caller. Later ones hold a span at a time, which keeps the cost
/// of a span low on a track where thousands overlap.
const NESTING_LANES: usize = 32;

/// A span that has not ended.
#[derive(Clone, Copy)]
pub(super) struct Open {
    pub(super) start: i64,
    pub(super) end: i64,
    pub(super) region: u32,
    pub(super) is_frame: bool,
    /// Whether, on an extra lane, it takes along the spans that lie within it.
    takes_children: bool,
}

#[derive(Default)]
pub(super) struct Lanes {
    stacks: Vec<Vec<Open>>,
    /// The end of the last span on each lane past the nesting ones, and that lane.
    overflow: BinaryHeap<Reverse<(i64, usize)>>,
    /// The span that was placed last, if it went to one of those.
    last_overflow: Option<(usize, Open)>,
}

impl Lanes {
    /// The lane for a span, and whether it is there because it overlaps another. It goes under the
    /// innermost span that holds it if it `is_call`.
    #[inline]
    pub(super) fn place(&mut self, head: &Head, is_call: bool, is_frame: bool) -> (usize, bool) {
        let mut open =
            Open { start: head.start, end: head.end, region: head.id, is_frame, takes_children: true };
        self.last_overflow = None;
        if let Some((lane, caller)) = self.around(head).filter(|_| is_call || head.start == head.end) {
            open.takes_children = caller.takes_children;
            self.stacks[lane].push(open);
            return (lane, lane > 0 && !caller.takes_children);
        }
        // What lies within a range that could not be fitted between the frames stays with the call stack.
        let crossed = self.stacks.first().and_then(|stack| stack.last());
        open.takes_children = is_frame || crossed.is_none_or(|crossed| !crossed.is_frame);
        let lane = match self.stacks.iter().position(Vec::is_empty) {
            Some(lane) => {
                self.stacks[lane].push(open);
                lane
            }
            None => self.add_lane(open),
        };
        (lane, lane > 0)
    }

    /// The end of the innermost span of the first lane, if `head` begins in that span and outlasts it.
    #[inline]
    pub(super) fn crossed_end(&mut self, head: &Head) -> Option<i64> {
        let stack = self.stacks.first_mut()?;
        while stack.pop_if(|open| head.is_after(open.end)).is_some() {}
        Some(stack.last()?.end).filter(|&end| end < head.end)
    }

    /// The open spans of the first lane, outermost first. There must be one.
    pub(super) fn main_stack(&mut self) -> &mut Vec<Open> {
        &mut self.stacks[0]
    }

    /// The innermost span that is open at a point, and its lane.
    pub(super) fn at(&mut self, point: &Head) -> Option<(usize, Open)> {
        self.last_overflow.filter(|(_, open)| open.end >= point.end).or_else(|| self.around(point))
    }

    /// Forgets the spans that are over, and finds the one that began last among those that hold `head`.
    #[inline]
    fn around(&mut self, head: &Head) -> Option<(usize, Open)> {
        let mut best: Option<(usize, Open)> = None;
        for (lane, stack) in self.stacks.iter_mut().enumerate() {
            while stack.pop_if(|open| head.is_after(open.end)).is_some() {}
            let Some(&top) = stack.last().filter(|top| top.end >= head.end) else { continue };
            if best.is_none_or(|(_, best)| top.takes_children && top.start > best.start) {
                best = Some((lane, top));
            }
        }
        best
    }

    #[cold]
    fn add_lane(&mut self, open: Open) -> usize {
        if self.stacks.len() < NESTING_LANES {
            self.stacks.push(vec![open]);
            return self.stacks.len() - 1;
        }
        let lane = match self.overflow.peek() {
            Some(&Reverse((end, lane))) if end <= open.start => {
                self.overflow.pop();
                lane
            }
            _ => NESTING_LANES + self.overflow.len(),
        };
        self.overflow.push(Reverse((open.end, lane)));
        self.last_overflow = Some((lane, open));
        lane
    }
}
