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
    /// The lane for a span, which is under the innermost span that holds it if it `is_call`.
    #[inline]
    pub(super) fn place(&mut self, head: &Head, is_call: bool, takes_children: bool) -> usize {
        let open = Open { start: head.start, end: head.end, takes_children };
        let caller = self.around(head).filter(|_| is_call || head.start == head.end);
        let lane = caller.map(|(lane, _)| lane).or_else(|| self.stacks.iter().position(Vec::is_empty));
        self.last_overflow = None;
        match lane {
            Some(lane) => {
                self.stacks[lane].push(open);
                lane
            }
            None => self.add_lane(open),
        }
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
