//! The kernels, copies and collectives of a device, in the order of their starts.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use proftool_trace::{LocationId, PathId, RegionKind, Role};

use crate::dependencies::{Call, Graph, Track, WaitKind};

/// One piece of a stream's work.
#[derive(Clone)]
pub(super) struct Kernel {
    pub(super) stream: LocationId,
    pub(super) time: Range<i64>,
    pub(super) path: PathId,
    pub(super) kind: RegionKind,
    pub(super) role: Role,
    pub(super) launch: Option<Launch>,
}

#[derive(Clone, Copy)]
pub(super) struct Launch {
    pub(super) track: u32,
    pub(super) call: Call,
    pub(super) forward: PathId,
}

/// Reads a stream. Its calls are the gaps between kernels, and the collectives among those.
struct Stream<'g> {
    graph: &'g Graph<'g>,
    track: &'g Track<'g>,
    /// The gap before the next kernel, and the first tie that may be its.
    gap: u32,
    tie: usize,
}

impl Stream<'_> {
    fn kind_and_role(&self, path: PathId) -> Option<(RegionKind, Role)> {
        let region = &self.graph.definitions[self.graph.paths.region(path)?];
        let is_work =
            matches!(region.kind, RegionKind::Work | RegionKind::Communication | RegionKind::Memory);
        (is_work && region.role != Role::Idle).then_some((region.kind, region.role))
    }

    fn launch_after(&mut self, gap: &Call) -> Option<Launch> {
        let mut launch = None;
        while self.tie < self.track.ties.len() && self.track.ties.get(self.tie).call <= self.gap {
            let tie = self.track.ties.get(self.tie);
            self.tie += 1;
            let need = (tie.call == self.gap).then(|| self.graph.need(tie, gap)).flatten();
            if let Some(point) =
                need.filter(|need| need.kind == WaitKind::Launch).map(|need| need.arrival.point)
            {
                let host = self.graph.track(point.track);
                launch = Some(Launch {
                    track: point.track,
                    call: host.call(point.call),
                    forward: host.forward_path(point.call),
                });
            }
        }
        launch
    }

    fn next_kernel(&mut self) -> Option<Kernel> {
        while self.gap + 1 < self.track.call_count() {
            let gap = self.track.call(self.gap);
            let (launch, mut call) = (self.launch_after(&gap), gap);
            // A tracer's filler may follow the kernel, before the next gap.
            let (mut path, mut filler_ns) = (None, 0.0);
            // The last call of a track is no work, so this ends.
            loop {
                self.gap += 1;
                let next = self.track.call(self.gap);
                let segment = self.track.segment(Some(&call), &next);
                self.track.for_each_work(&segment, &(i64::MIN..i64::MAX), |own, ns| {
                    match self.kind_and_role(own) {
                        Some(_) => (path, filler_ns) = (path.or(Some(own)), 0.0),
                        None => filler_ns += ns,
                    }
                });
                call = next;
                if self.kind_and_role(call.path()).is_none() {
                    break;
                }
                (path, filler_ns) = (path.or(Some(call.path())), 0.0);
            }
            if let Some((path, (kind, role))) = path.and_then(|path| Some((path, self.kind_and_role(path)?)))
            {
                let end = call.enter.saturating_sub(filler_ns as i64).max(gap.leave);
                return Some(Kernel {
                    stream: self.track.location,
                    time: gap.leave..end,
                    path,
                    kind,
                    role,
                    launch,
                });
            }
        }
        None
    }
}

/// Calls `visit` with the kernels of these streams. One that takes no time is left out.
pub(super) fn for_each_kernel(graph: &Graph<'_>, streams: &[u32], mut visit: impl FnMut(Kernel)) {
    let mut streams = Vec::from_iter(streams.iter().map(|&track| Stream {
        graph,
        track: graph.track(track),
        gap: 0,
        tie: 0,
    }));
    let mut next = Vec::from_iter(streams.iter_mut().map(Stream::next_kernel));
    let entry = |index: usize, kernel: &Option<Kernel>| Some(Reverse((kernel.as_ref()?.time.start, index)));
    let mut earliest =
        BinaryHeap::from_iter((0..).zip(&next).filter_map(|(index, kernel)| entry(index, kernel)));
    while let Some(Reverse((_, index))) = earliest.pop() {
        let kernel = std::mem::replace(&mut next[index], streams[index].next_kernel());
        earliest.extend(entry(index, &next[index]));
        kernel.into_iter().for_each(&mut visit);
    }
}
