//! The part of a run that a selection asks about, in corrected time.

use std::ops::Range;

use proftool_trace::{Error, Selection};

use crate::dependencies::{Graph, RankIndex};

pub(crate) struct Windows {
    /// For each track, whether or not its rank is selected: an unselected rank can still be a cause.
    tracks: Vec<Range<i64>>,
    is_selected: Vec<bool>,
    /// What lies between start-up and shut-down.
    pub(crate) run: Range<i64>,
    pub(crate) is_everything: bool,
}

impl Windows {
    pub(crate) fn new(graph: &Graph<'_>, selection: &Selection) -> Result<Self, Error> {
        let mut on_all_ranks = selection.clone();
        on_all_ranks.ranks.clear();
        let mut by_location = vec![None; graph.definitions.locations().len()];
        for (location, window) in on_all_ranks.resolve(graph.definitions)? {
            by_location[location.index()] = Some(window);
        }
        let tracks = graph.tracks.iter().map(|track| match &by_location[track.location.index()] {
            Some(window) => track.clock.correct(*window.start())..track.clock.correct(*window.end()),
            None => 0..0,
        });
        let is_selected = graph.plan.ranks.iter().map(|rank| selection.has_rank(Some(rank.number))).collect();
        let run = graph.run().map_or(0..0, |run| *run.start()..*run.end());
        Ok(Self {
            tracks: tracks.collect(),
            is_selected,
            run,
            is_everything: *selection == Selection::default(),
        })
    }

    #[inline]
    pub(crate) fn of(&self, track: u32) -> &Range<i64> {
        &self.tracks[track as usize]
    }

    pub(crate) fn has_rank(&self, rank: RankIndex) -> bool {
        self.is_selected[rank as usize]
    }

    /// The length of the selected part of the run.
    pub(crate) fn run_ns(&self, graph: &Graph<'_>) -> u64 {
        let selected = graph.tracks.iter().zip(&self.tracks).filter(|(track, _)| self.has_rank(track.rank));
        let parts = selected.map(|(track, window)| {
            window.start.max(*track.span().start()).max(self.run.start)
                ..window.end.min(*track.span().end()).min(self.run.end)
        });
        let whole =
            parts.filter(|part| !part.is_empty()).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        whole.map_or(0, |whole| whole.end.abs_diff(whole.start))
    }
}
