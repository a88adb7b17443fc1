//! The formats that add up time by call path, over all locations.

pub(crate) mod flame;
pub(crate) mod folded;
pub(crate) mod pprof;

use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use proftool_trace::{Definitions, LocationKind, RegionId, Wants};
use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::item::Item;
use crate::job::{Job, Selected};
use crate::{Output, Report};

/// A region, as reached through one chain of callers.
#[derive(Clone, Copy)]
pub(crate) struct Frame {
    region: RegionId,
    depth: usize,
    calls: u64,
    inclusive_ns: u64,
    exclusive_ns: u64,
}

/// Frames with the positions of their callers, which come before them.
#[derive(Default)]
struct Paths {
    frames: Vec<(Option<usize>, Frame)>,
    positions: FxHashMap<(Option<usize>, RegionId), usize>,
}

impl Paths {
    fn child(&mut self, caller: Option<usize>, region: RegionId) -> usize {
        *self.positions.entry((caller, region)).or_insert_with(|| {
            let depth = caller.map_or(0, |caller| self.frames[caller].1.depth + 1);
            self.frames.push((caller, Frame { region, depth, calls: 0, inclusive_ns: 0, exclusive_ns: 0 }));
            self.frames.len() - 1
        })
    }

    fn charge(&mut self, position: usize, calls: u64, inclusive_ns: u64, exclusive_ns: u64) {
        let frame = &mut self.frames[position].1;
        frame.calls += calls;
        frame.inclusive_ns = frame.inclusive_ns.saturating_add(inclusive_ns);
        frame.exclusive_ns = frame.exclusive_ns.saturating_add(exclusive_ns);
    }

    fn of(job: &Job<'_>, selected: &Selected) -> Result<(Self, Report)> {
        let mut paths = Self::default();
        // The position, the start and the children's time of each open call.
        let mut open: Vec<(usize, i64, u64)> = Vec::new();
        let (report, _) = job.read(selected, Wants::REGIONS, |time, item| {
            if let Item::Enter(region) = item {
                open.push((paths.child(open.last().map(|caller| caller.0), region), time, 0));
            } else if let Item::Leave(_) = item
                && let Some((position, start, children_ns)) = open.pop()
            {
                let duration_ns = time.abs_diff(start);
                paths.charge(position, 1, duration_ns, duration_ns - children_ns);
                open.last_mut().into_iter().for_each(|caller| caller.2 += duration_ns);
            }
            Ok(())
        })?;
        Ok((paths, report))
    }

    fn absorb(&mut self, other: Self) {
        let mut moved_to = Vec::with_capacity(other.frames.len());
        for (caller, frame) in other.frames {
            let position = self.child(caller.map(|caller| moved_to[caller]), frame.region);
            self.charge(position, frame.calls, frame.inclusive_ns, frame.exclusive_ns);
            moved_to.push(position);
        }
    }

    /// Depth first, and by name among siblings. Nothing recurses, as a trace can be deeper than a stack.
    fn into_frames(self, definitions: &Definitions) -> Vec<Frame> {
        let mut order: Vec<_> = (0..self.frames.len()).collect();
        order.sort_by_key(|&position| {
            let (caller, frame) = &self.frames[position];
            (*caller, &definitions[frame.region].name)
        });
        let children = |caller: Option<usize>| {
            let first = order.partition_point(|&position| self.frames[position].0 < caller);
            let end = order.partition_point(|&position| self.frames[position].0 <= caller);
            order[first..end].iter().rev().copied()
        };
        let (mut frames, mut pending) = (Vec::new(), Vec::from_iter(children(None)));
        while let Some(position) = pending.pop() {
            frames.push(self.frames[position].1);
            pending.extend(children(Some(position)));
        }
        frames
    }
}

pub(crate) struct Tree<'a> {
    definitions: &'a Definitions,
    frames: Vec<Frame>,
    report: Report,
}

impl<'a> Tree<'a> {
    pub(crate) fn read(job: &Job<'a>) -> Result<Self> {
        let all = Mutex::new(Paths::default());
        let report = job.for_each(|selected| {
            if job.definitions[selected.0].kind == LocationKind::Derived {
                return Ok(Report::default());
            }
            let (paths, report) = Paths::of(job, selected)?;
            all.lock().unwrap_or_else(PoisonError::into_inner).absorb(paths);
            Ok(report)
        })?;
        let frames = all.into_inner().unwrap_or_else(PoisonError::into_inner).into_frames(job.definitions);
        Ok(Self { definitions: job.definitions, frames, report })
    }

    pub(crate) fn write(
        self,
        out: Output<'_>,
        format: fn(&[Frame], &Definitions, &mut dyn Write) -> io::Result<()>,
    ) -> Result<Report> {
        format(&self.frames, self.definitions, out)?;
        Ok(self.report)
    }
}
