//! When a region runs on each rank, for selecting by it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use proftool_trace::{
    Batch, Definitions, Error, EventKind, LocationId, Pass, RegionId, Selection, Source, Step, run,
};

/// By rank, the outermost calls of a region on the location that has most of them, and that location's last event.
type Calls = BTreeMap<u32, (Vec<RangeInclusive<i64>>, i64)>;

struct CallsPass<'a>(&'a Definitions, RegionId);

#[derive(Default)]
struct CallsState {
    rank: Option<u32>,
    calls: Vec<RangeInclusive<i64>>,
    depth: u32,
    enter: i64,
    last: i64,
}

impl Pass for CallsPass<'_> {
    type State = CallsState;
    type Output = Calls;

    fn begin(&self, location: LocationId) -> CallsState {
        CallsState { rank: self.0[location].rank, ..CallsState::default() }
    }

    fn consume(&self, state: &mut CallsState, batch: &Batch) {
        for event in batch.events() {
            state.last = event.time;
            if event.kind == EventKind::Enter(self.1) {
                (state.enter, state.depth) =
                    (if state.depth == 0 { event.time } else { state.enter }, state.depth + 1);
            } else if event.kind == EventKind::Leave(self.1) {
                state.depth -= 1;
                state.calls.extend((state.depth == 0).then_some(state.enter..=event.time));
            }
        }
    }

    fn finish(&self, state: CallsState) -> Calls {
        state
            .rank
            .filter(|_| !state.calls.is_empty())
            .map(|rank| (rank, (state.calls, state.last)))
            .into_iter()
            .collect()
    }

    fn merge(&self, mut left: Calls, right: Calls) -> Calls {
        for (rank, calls) in right {
            if left.get(&rank).is_none_or(|known| known.0.len() < calls.0.len()) {
                left.insert(rank, calls);
            }
        }
        left
    }
}

fn calls(source: &dyn Source, region: RegionId) -> Result<Calls, Error> {
    let calls =
        run(source, &Selection::default(), &CallsPass(source.definitions(), region), &|_, _| {})?.output;
    match calls.is_empty() {
        true => Err(Error::Selection(format!("no rank runs `{}`", source.definitions()[region].name))),
        false => Ok(calls),
    }
}

/// For [`Selection::spans`]: on each rank that runs a region, from its first call to the end of its last.
pub fn region_spans(
    source: &dyn Source,
    region: RegionId,
) -> Result<BTreeMap<u32, RangeInclusive<i64>>, Error> {
    let hull = |(rank, (calls, _)): (u32, (Vec<RangeInclusive<i64>>, i64))| {
        Some((rank, *calls.first()?.start()..=*calls.last()?.end()))
    };
    Ok(calls(source, region)?.into_iter().filter_map(hull).collect())
}

/// Steps, numbered from 0, that each last from one call of a region to the next.
///
/// Nothing marks the end of the last, so it goes on after its call for as long as the one before it did.
pub fn region_steps(source: &dyn Source, region: RegionId) -> Result<Vec<Step>, Error> {
    let mut steps = Vec::new();
    for (rank, (calls, last)) in calls(source, region)? {
        let mut after_call_ns = 0;
        for (index, call) in calls.iter().enumerate() {
            after_call_ns =
                calls.get(index + 1).map_or(after_call_ns, |next| next.start().abs_diff(*call.end()));
            let end = call.end().saturating_add_unsigned(after_call_ns).min(last);
            steps.push(Step { number: index as u64, rank: Some(rank), span: *call.start()..=end });
        }
    }
    Ok(steps)
}
