//! Calls and times by region and location.

use proftool_trace::{
    Batch, Definitions, EventKind, LocationId, LocationKind, Pass, RegionId, RegionKind, Role,
};

use crate::Times;
use crate::times::total;

/// A monitor or a watchdog does a little between its sleeps.
const MIN_SLEEPING_SHARE: f64 = 0.9;

/// Derived locations give no rows.
pub(crate) struct FlatPass<'a>(pub(crate) &'a Definitions);

/// One region on one location.
#[derive(Clone, Copy)]
pub(crate) struct FlatRow {
    pub(crate) region: RegionId,
    pub(crate) rank: Option<u32>,
    pub(crate) is_device: bool,
    /// Whether the region stands for doing nothing, or the location is a thread that only sleeps or polls.
    pub(crate) is_idle: bool,
    pub(crate) times: Times,
}

pub(crate) struct FlatState {
    location: LocationId,
    rank: Option<u32>,
    kind: LocationKind,
    /// A tally for each region, and a last one for the caller of the outermost regions. A location
    /// uses few of a large program's regions, and the untouched pages of a zeroed array cost nothing.
    tallies: Vec<[u64; 4]>,
    entered: Vec<RegionId>,
    /// That last tally, those of the `depth` open regions, and spare room.
    stack: Vec<usize>,
    depth: usize,
}

impl Pass for FlatPass<'_> {
    type State = FlatState;
    /// By location. One list would be copied again at each level of the merge.
    type Output = Vec<Vec<FlatRow>>;

    fn begin(&self, location: LocationId) -> FlatState {
        let regions = self.0.regions().len();
        let tallies = vec![[0; 4]; regions + 1];
        FlatState {
            location,
            rank: self.0[location].rank,
            kind: self.0[location].kind,
            tallies,
            entered: Vec::new(),
            stack: vec![regions],
            depth: 0,
        }
    }

    fn consume(&self, state: &mut FlatState, batch: &Batch) {
        if state.kind == LocationKind::Derived {
            return;
        }
        let mut depth = state.depth;
        state.stack.resize(state.stack.len().max(depth + batch.events().len() + 1), 0);
        let (tallies, stack) = (state.tallies.as_mut_slice(), state.stack.as_mut_slice());
        // A time is the sum of its ends less the sum of its starts. Enters and leaves then differ only
        // in a sign, and there is no branch between them to mispredict.
        for event in batch.events() {
            let (EventKind::Enter(region) | EventKind::Leave(region)) = event.kind else { continue };
            let leaves = u64::from(matches!(event.kind, EventKind::Leave(_)));
            let time = (2 * leaves).wrapping_sub(1).wrapping_mul(event.time as u64);

            depth -= leaves as usize;
            stack[depth + 1] = region.index();
            let [_, _, callers_exclusive, _] = &mut tallies[stack[depth]];
            *callers_exclusive = callers_exclusive.wrapping_sub(time);
            depth += 1 - leaves as usize;

            let [enters, inclusive, exclusive, left] = &mut tallies[region.index()];
            if *enters == 0 {
                note_first_call(&mut state.entered, region);
            }
            *left += leaves;
            *inclusive = inclusive.wrapping_add(if *enters == *left { time } else { 0 });
            *enters += 1 - leaves;
            *exclusive = exclusive.wrapping_add(time);
        }
        state.depth = depth;
    }

    fn finish(&self, mut state: FlatState) -> Self::Output {
        let paths = self.0.call_profile.totals(state.location);
        for path in paths.into_iter().filter(|_| state.kind != LocationKind::Derived) {
            let [calls, inclusive, exclusive, left] = &mut state.tallies[path.region.index()];
            // By now, a region has been left if it was ever entered.
            if std::mem::replace(left, 1) == 0 {
                state.entered.push(path.region);
            }
            *calls = calls.saturating_add(path.calls);
            *inclusive = inclusive.saturating_add(if path.is_recursive { 0 } else { path.inclusive_ns });
            *exclusive = exclusive.saturating_add(path.exclusive_ns);
        }
        let row = |region: RegionId| {
            let [calls, inclusive_ns, exclusive_ns, _] = state.tallies[region.index()];
            FlatRow {
                region,
                rank: state.rank,
                is_device: state.kind == LocationKind::Stream,
                is_idle: self.0[region].role == Role::Idle,
                times: Times { calls, inclusive_ns, exclusive_ns },
            }
        };
        let mut rows = Vec::from_iter(state.entered.iter().copied().map(row));
        if only_sleeps(self.0, &rows) {
            rows.iter_mut().for_each(|row| row.is_idle = true);
        }
        vec![rows]
    }

    fn merge(&self, mut left: Self::Output, right: Self::Output) -> Self::Output {
        left.extend(right);
        left
    }
}

/// Whether the rows of one location are of a thread that runs no operator, and nearly always sleeps or polls.
fn only_sleeps(definitions: &Definitions, rows: &[FlatRow]) -> bool {
    let is_bare_call =
        |row: &FlatRow| matches!(definitions[row.region].kind, RegionKind::Frame | RegionKind::Runtime);
    let sleeps = rows.iter().filter(|row| definitions[row.region].role == Role::Sleep);
    let sleeping_ns = total(sleeps.map(|row| row.times.exclusive_ns));
    let all_ns = total(rows.iter().map(|row| row.times.exclusive_ns));
    rows.iter().all(is_bare_call) && sleeping_ns as f64 > MIN_SLEEPING_SHARE * all_ns as f64
}

#[cold]
#[inline(never)]
fn note_first_call(entered: &mut Vec<RegionId>, region: RegionId) {
    entered.push(region);
}
