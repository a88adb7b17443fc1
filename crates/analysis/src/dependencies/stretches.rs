//! What a track did in a stretch of time.

use std::collections::BTreeMap;
use std::ops::Range;

use proftool_trace::{PathId, RegionId, RegionKind, Role};

use super::{Call, Graph, Track};

/// What a call path is, by the regions on it.
#[derive(Clone, Copy, Default)]
pub(crate) struct PathFacts {
    /// Whether its innermost region is the program's own work, or communicates.
    pub(crate) is_work: bool,
    pub(crate) is_communication: bool,
    /// Whether any region on it has that role.
    pub(crate) in_start_up: bool,
    pub(crate) in_parallel: bool,
    pub(crate) in_io: bool,
    pub(crate) in_input: bool,
    pub(crate) in_collector: bool,
    pub(crate) in_compiler: bool,
    pub(crate) in_dispatch: bool,
}

/// Time by call path, in the order in which the paths were first added. Clearing it costs only what was added.
pub(crate) struct PathSums<T> {
    /// For each path, its position in `rows` if that row is its own.
    slots: Vec<u32>,
    pub(crate) rows: Vec<(PathId, T)>,
}

impl<T: Default> PathSums<T> {
    pub(crate) fn new(graph: &Graph<'_>) -> Self {
        Self { slots: vec![0; graph.path_facts.len()], rows: Vec::new() }
    }

    #[inline(always)]
    pub(crate) fn entry(&mut self, path: PathId) -> &mut T {
        let slot = &mut self.slots[path.index()];
        if self.rows.get(*slot as usize).is_none_or(|row| row.0 != path) {
            *slot = self.rows.len() as u32;
            self.rows.push((path, T::default()));
        }
        &mut self.rows[*slot as usize].1
    }
}

/// The work between two calls.
#[derive(Clone)]
pub(crate) struct Segment {
    pub(crate) time: Range<i64>,
    work: Range<u32>,
}

impl Track<'_> {
    /// The segment that ends with the call `next`.
    #[inline]
    pub(crate) fn segment(&self, previous: Option<&Call>, next: &Call) -> Segment {
        let (start, first) = previous.map_or((*self.span().start(), 0), |call| (call.leave, call.work_end));
        Segment { time: start..next.enter, work: first..next.work_end }
    }

    /// How many calls begin before `time`.
    pub(crate) fn calls_before(&self, time: i64) -> u32 {
        self.calls.count_before(self.calls.len(), |call| self.clock.correct(call.enter) < time) as u32
    }

    /// Calls `add` with each stretch that lies in `within`, whether between calls or in one after its waiting.
    pub(crate) fn for_each_work_within(&self, within: &Range<i64>, mut add: impl FnMut(PathId, f64)) {
        let first = self.calls_before(within.start).saturating_sub(1);
        let mut previous = first.checked_sub(1).map(|index| self.call(index));
        let mut waits =
            self.waits.iter_from(self.waits.count_before(self.waits.len(), |wait| wait.call < first));
        for index in first..self.call_count() {
            let call = self.call(index);
            self.for_each_work(&self.segment(previous.as_ref(), &call), within, &mut add);
            let mut rest = call.enter..call.leave;
            while let Some(wait) = waits.next_if(|wait| wait.call == index) {
                rest.start = wait.end;
            }
            if let ns @ 1.. = overlap_ns(&rest, within) {
                add(call.path(), ns as f64);
            }
            if call.leave >= within.end {
                break;
            }
            previous = Some(call);
        }
    }

    /// Calls `add` with the time on each path in the part of a segment that lies in `within`.
    #[inline(always)]
    pub(crate) fn for_each_work(
        &self,
        segment: &Segment,
        within: &Range<i64>,
        mut add: impl FnMut(PathId, f64),
    ) {
        let rows = segment.work.start as usize..segment.work.end as usize;
        if within.start <= segment.time.start && segment.time.end <= within.end {
            return self.work.for_each_in(rows, |work| add(work.path(), work.ns.into()));
        }
        let entries = rows.map(|index| self.work.get(index));
        let [from, until] =
            [within.start, within.end].map(|time| time.saturating_sub(segment.time.start) as f64);
        let mut start = 0.0;
        for work in entries.take(if overlap_ns(&segment.time, within) > 0 { usize::MAX } else { 0 }) {
            let end = start + f64::from(work.ns);
            let ns = end.min(until) - start.max(from);
            if ns > 0.0 {
                add(work.path(), ns);
            }
            start = end;
        }
    }
}

#[inline]
pub(crate) fn overlap_ns(a: &Range<i64>, b: &Range<i64>) -> u64 {
    let start = a.start.max(b.start);
    a.end.min(b.end).max(start).abs_diff(start)
}

impl Graph<'_> {
    #[inline]
    pub(crate) fn facts(&self, path: PathId) -> PathFacts {
        self.path_facts[path.index()]
    }

    /// The regions of a path, outermost first.
    pub(crate) fn regions_of(&self, path: PathId) -> Vec<RegionId> {
        let mut regions = Vec::from_iter(self.with_callers(path).filter_map(|path| self.paths.region(path)));
        regions.reverse();
        regions
    }

    /// A path and those of its callers, from the inside out and without the root.
    pub(crate) fn with_callers(&self, path: PathId) -> impl Iterator<Item = PathId> {
        std::iter::successors(Some(path), |&path| Some(self.paths.caller(path)))
            .take_while(|&path| path != PathId::ROOT)
    }

    /// The deepest path that has more than half of some times, with all that it calls, and its part of them.
    pub(crate) fn holder_of_most(&self, times: impl Iterator<Item = (PathId, u64)>) -> Option<(PathId, u64)> {
        let (mut sums, mut all_ns) = (BTreeMap::<PathId, u64>::new(), 0u64);
        for (path, ns) in times {
            sums.entry(path).and_modify(|sum| *sum = sum.saturating_add(ns)).or_insert(ns);
            all_ns = all_ns.saturating_add(ns);
        }
        // A path is numbered after its callers, so its sum is complete when it is the last.
        while let Some((path, ns)) = sums.pop_last().filter(|&(path, _)| path != PathId::ROOT) {
            if ns > all_ns / 2 {
                return Some((path, ns));
            }
            sums.entry(self.paths.caller(path)).and_modify(|sum| *sum = sum.saturating_add(ns)).or_insert(ns);
        }
        None
    }

    pub(crate) fn all_paths(&self) -> impl Iterator<Item = PathId> + use<> {
        (0..=self.paths.values().len()).map(PathId::from_index)
    }

    pub(super) fn describe_paths(&mut self) {
        for path in self.all_paths() {
            let facts = self.paths.region(path).map_or(
                PathFacts { is_work: true, ..PathFacts::default() },
                |region| {
                    let (region, caller) = (&self.definitions[region], self.facts(self.paths.caller(path)));
                    let in_start_up =
                        caller.in_start_up || matches!(region.role, Role::StartUp | Role::ShutDown);
                    let is_idle =
                        region.kind == RegionKind::Wait || matches!(region.role, Role::Idle | Role::Lock);
                    let is_communication = region.kind == RegionKind::Communication;
                    PathFacts {
                        is_work: !is_idle && !is_communication && !in_start_up,
                        is_communication,
                        in_start_up,
                        in_parallel: caller.in_parallel || region.role == Role::Parallel,
                        in_io: caller.in_io || region.role == Role::Io,
                        in_input: caller.in_input || region.role == Role::Input,
                        in_collector: caller.in_collector || region.role == Role::GarbageCollection,
                        in_compiler: caller.in_compiler || region.role == Role::Compilation,
                        in_dispatch: caller.in_dispatch || region.role == Role::Dispatch,
                    }
                },
            );
            self.path_facts.push(facts);
        }
    }
}
