//! Ends the filling of a store: lays out its tracks side by side, and gathers the results.

use std::sync::{Arc, Mutex, PoisonError};

use proftool_trace::{Counter, Error, Group, GroupId, Problems, Region, Step};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::launches::{Requests, extend_steps};
use super::layout::{Lane, Layout};
use super::sorter::{Bucket, Sorter};
use super::{Budget, Store};

/// A sealed store.
pub(crate) struct Part {
    pub(super) budget: Arc<Budget>,
    pub(super) lanes: Vec<Lane>,
    pub(super) regions: Vec<Region>,
    pub(super) counters: Vec<Counter>,
    pub(super) groups: Vec<Group>,
    pub(super) group_numbers: FxHashMap<GroupId, u64>,
    pub(super) steps: Vec<Step>,
    pub(super) event_waits: Vec<(u32, proftool_trace::EventWait)>,
    pub(super) recording_advice: Option<String>,
    pub(super) problems: Problems,
    /// As of the store.
    pub(crate) offset_ns: i64,
    pub(super) requests: Requests,
}

impl Store {
    /// Sorts the tracks and deals them to lanes. It fails only if a temporary file does.
    pub(crate) fn seal(mut self) -> Result<Part, Error> {
        self.pair_halves()?;
        let mut buckets = self.sorter.finish()?;
        buckets.resize_with(self.tracks.len(), Bucket::default);
        let launches = Mutex::new(Sorter::new(&self.budget));
        self.steps.sort_by_key(|step| (step.rank, *step.span.start()));
        let lay_out = |(bucket, track)| Layout::new(&self, track, &launches).run(bucket);
        let tracks: Vec<_> = buckets
            .into_par_iter()
            .zip(&self.tracks)
            .with_max_len(1)
            .map(lay_out)
            .collect::<Result<_, _>>()?;

        let Self {
            budget, regions, counters, groups, group_numbers, mut steps, mut problems, offset_ns, ..
        } = self;
        let (mut lanes, mut requests, mut untimed) = (Vec::new(), Requests::default(), self.untimed_records);
        for track in tracks {
            lanes.extend(track.lanes);
            requests.extend(track.requests);
            problems.append(track.problems);
            untimed += track.untimed_records;
        }
        if let Some(lane) =
            lanes.iter_mut().filter(|lane| lane.first.is_some()).min_by_key(|lane| lane.location.kind as u8)
        {
            lane.untimed_records = untimed;
        }
        let mut launches = launches.into_inner().unwrap_or_else(PoisonError::into_inner);
        for bucket in launches.finish()? {
            extend_steps(bucket, &budget, &mut steps)?;
        }
        steps.extend(self.settled_steps);
        Ok(Part {
            budget,
            lanes,
            regions,
            counters,
            groups,
            group_numbers,
            steps,
            event_waits: self.event_waits,
            recording_advice: self.recording_advice,
            problems,
            offset_ns,
            requests,
        })
    }
}
