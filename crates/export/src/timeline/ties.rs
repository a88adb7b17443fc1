//! Finds the events of a track whose order and nesting their times do not tell.
//!
//! A reader of JSON orders events of one time by their length, the longest first, and takes each to be
//! inside the one before. That is wrong for what takes no time: a receive that ends its call would move
//! into a call that begins at that nanosecond. So from the first thing that takes no time, each event of
//! that nanosecond is given a [`Turn`].

use proftool_annex::json::Turn;

#[derive(Default)]
pub(super) struct Ties {
    /// The time of the last event, leaves included.
    now: Option<u64>,
    number: u16,
    /// Whether something that took no time has happened at `now`.
    has_point: bool,
}

/// The turn of a call, which is needed or not depending on when the call ends.
#[derive(Clone, Copy)]
pub(super) struct Tie {
    turn: Turn,
    follows_point: bool,
}

impl Ties {
    /// True if the time was this already.
    #[inline]
    fn move_to(&mut self, time: u64) -> bool {
        let is_tied = self.now == Some(time);
        if !is_tied {
            *self = Self { now: Some(time), ..Self::default() };
        }
        is_tied
    }

    /// A call begins inside `depth` others.
    #[inline]
    pub(super) fn enter(&mut self, time: u64, depth: usize) -> Option<Tie> {
        self.move_to(time).then(|| {
            self.number = self.number.saturating_add(1);
            Tie { turn: Turn { number: self.number, depth: depth as u32 }, follows_point: self.has_point }
        })
    }

    /// The call that began at `start` ends. Gives its turn, if it needs one.
    #[inline]
    pub(super) fn leave(&mut self, time: u64, start: u64, tie: Option<Tie>) -> Option<Turn> {
        self.move_to(time);
        self.has_point |= start == time;
        tie.filter(|tie| tie.follows_point || start == time).map(|tie| tie.turn)
    }

    /// A message or its like happens inside `depth` calls. Gives its turn, if it needs one.
    pub(super) fn point(&mut self, time: u64, depth: usize) -> Option<Turn> {
        let tie = self.enter(time, depth);
        self.leave(time, time, tie)
    }
}
